"""What models are called, and the order in which they are listed."""

from collections.abc import Iterable

from natsort import natsorted

PAPER_MODELS = ("gpt-4o-mini", "gpt-4o", "o4-mini", "o3")  # the first is the regressions' reference level
PEOPLE = "People"


def is_simulated(model: str) -> bool:
    return model.startswith("strategy:")


def on_any_stimuli(model: str) -> str:
    """The name without the stimuli that it was asked on."""
    return model.partition(" (stimuli=")[0]


def ordered(models: Iterable[str]) -> list[str]:
    """Each once: the paper's models, then others (step-2000 before step-10000), people and strategies."""

    def place(model: str) -> tuple[bool, bool, int, str]:
        name = on_any_stimuli(model)
        in_paper = PAPER_MODELS.index(name) if name in PAPER_MODELS else len(PAPER_MODELS)
        return is_simulated(model), model == PEOPLE, in_paper, model

    return natsorted(sorted(set(models)), key=place)


def display_name(model: str) -> str:
    """What a table, a legend or a sentence calls a model."""
    if is_simulated(model):
        return f"{model.removeprefix('strategy:').replace('_', ' ')} (simulated)"
    if on_any_stimuli(model) in ("gpt-4o-mini", "gpt-4o"):
        return model.replace("gpt", "GPT", 1)
    return model
