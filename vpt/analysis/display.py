"""How models are shown: what a reader calls them, and the order in which they are listed."""

import re
from collections import Counter
from collections.abc import Iterable

import pandas as pd
from natsort import natsorted

from vpt.tasks import TASKS
from vpt.tasks.trial import variant_in, variant_name, version_in

PAPER_MODELS = ("gpt-4o-mini", "gpt-4o", "o4-mini", "o3")  # the first is the regressions' reference level
PEOPLE = "People"


def is_simulated(model: str) -> bool:
    return model.startswith("strategy:")


def pooled_names(table: pd.DataFrame) -> pd.Series:
    """Names each row's model, with all people as one, unless they took another version or a variant."""
    names = table["model"].astype(str)
    coded = (table["source"] == "human") & ~names.str.startswith(PEOPLE)
    asked = list(zip(table.loc[coded, "task"], table.loc[coded, "trial_id"], strict=True))
    versions = Counter(task for task, version in {(task, version_in(key)) for task, key in asked} if version)

    def name(task: str, trial_id: str) -> str:
        version = version_in(trial_id) if versions[task] > 1 else None
        parts = [f"task_version={version}" if version else "", variant_name(variant_in(trial_id))]
        return f"{PEOPLE} ({', '.join(filter(None, parts))})" if any(parts) else PEOPLE

    names[coded] = [name(*trial) for trial in asked]
    return names


def ordered(models: Iterable[str]) -> list[str]:
    """Lists each once: the paper's models, others (step-2000 before step-10000), people, then strategies."""

    def place(model: str) -> tuple[bool, bool, int, str]:
        name = model.split(" ")[0]  # a variant is listed beside its plain run
        in_paper = PAPER_MODELS.index(name) if name in PAPER_MODELS else len(PAPER_MODELS)
        return is_simulated(model), name == PEOPLE, in_paper, model

    return natsorted(sorted(set(models)), key=place)


def task_order(task: str) -> tuple[int, str]:
    """Sorts the built-in tasks first, in their usual order."""
    return TASKS.index(task) if task in TASKS else len(TASKS), task


def display_name(model: str) -> str:
    """Gives what a table, a legend or a sentence calls a model."""
    if is_simulated(model):
        return f"{model.removeprefix('strategy:').replace('_', ' ')} (simulated)"
    return re.sub(r"^gpt(?=-4o(-mini)?( |$))", "GPT", model)


def printable(text: str) -> str:
    """Masks control characters. Names come from outside, and must not steer a terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)


def checkpoints(models: Iterable[str]) -> pd.DataFrame:
    """Gives `model`, `series` and `step` for each name that ends in `step-N`.

    "lora-step-2000" is step 2000 of the series "lora-step-N".
    """
    matches = (re.fullmatch(r"(.*step-)([0-9]+)", model) for model in ordered(map(str, models)))
    rows = [(match[0], f"{match[1]}N", float(match[2])) for match in matches if match]
    return pd.DataFrame(rows, columns=["model", "series", "step"]).astype({"step": float})
