"""Responders that nobody wrote: each one's verdict, and its answers as plain counts to hold it against.

The counts use none of the package's answer keys, strategies or analysis. A table of them has a row for each
answer, with the question's `label` as a verdict gives it, and `view(heading)`: the answer for one who faces
that way, or None for a tie.
"""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any, NamedTuple

import pandas as pd

import vpt
from benchmarks.geometry import apart, has_hidden_rival, needs_reversal, ranked, seen_facing
from vpt.tasks import make_trial

ROOT = Path(__file__).resolve().parent.parent
DEMANDS = ("neither", "occlusion", "reversal", "both")
# By set and question, or by set alone: the level, the label, and for a control what it takes.
QUESTIONS = {
    "control_1 visual": ("Control", "reading the symbol", "read the symbol"),
    "control_1 spatial": ("Control", "locating the symbol", "locate the symbol"),
    "control_2 visual": ("Control", "the colour ahead", "name the colour that the arrow points at"),
    "control_2 spatial": ("Control", "the side ahead", "read the arrow"),
    "test_1 visual": ("Level 1", "seen or unseen", ""),
    "test_1 spatial": ("Level 1", "front or behind", ""),
    "test_2 visual": ("Level 2", "how a symbol reads", ""),
    "test_2 spatial": ("Level 2", "left or right", ""),
    "test_3": ("Level 2, two symbols", "side and reading together", ""),
    "front_behind": ("Level 1", "front/behind", ""),
    "left_right": ("Level 2", "left/right", ""),
    "left_right_cot": ("Level 2", "left/right with chain of thought", ""),
    "six_nine": ("Level 2", "6/9", ""),
    "six_nine_open": ("Level 2", "6/9 with no options", ""),
    "m_w": ("Level 2", "M/W", ""),
    "m_w_open": ("Level 2", "M/W with no options", ""),
    "explained image": ("", "pictures", "find the item in the picture"),
    "explained ascii": ("", "text tables", "find the item in the table"),
    "outside": ("Test trials", "outside", ""),
}


class Responder(NamedTuple):
    name: str
    verdict: dict[str, Any]  # a row of `vpt.diagnose`
    asked: pd.DataFrame  # the answers that the verdict was given
    truth: pd.DataFrame  # fresh answers if there are any, or else the same


def networks() -> Iterator[Responder]:
    stored = pd.read_csv(ROOT / "benchmarks/network_answers.csv.gz", dtype=str)
    trials = [make_trial(name) for name in stored["trial_id"]]
    facts = pd.DataFrame(_facts("rotating", one.set, one.question, one.options, one.scene) for one in trials)
    replies = stored[stored["part"] == "screen"].drop(columns="part")
    with TemporaryDirectory() as folder:
        file = Path(folder, "replies.csv")
        replies.melt("trial_id", var_name="model", value_name="reply").dropna().to_csv(file, index=False)
        verdicts = vpt.diagnose(file)
    for verdict in verdicts.to_dict("records"):
        table = _scored(facts.assign(answer=stored[verdict["model"]]).dropna(subset="answer"))
        parts = dict(list(table.groupby(stored["part"])))
        yield Responder(f"network {verdict['model']}", verdict, parts["screen"], parts["fresh"])


def replies_in(file: Path, where: str | None = None) -> Iterator[Responder]:
    """The models in a file of replies. The package reads each reply, and no more."""
    results = vpt.load_results(file)
    results = results.query(where) if where else results
    for verdict in vpt.diagnose(results).to_dict("records"):
        own = results[results["model"] == verdict["model"]]
        table = pd.DataFrame(
            _facts(*one[:3], one.options.split("|"), json.loads(one.scene), one.angle, one.target)
            for one in own[["task", "set", "question", "options", "scene", "angle", "target"]].itertuples(
                False
            )
        )
        table = _scored(table.assign(answer=own["answer"].astype(object).fillna("").to_numpy()))
        yield Responder(f"{verdict['model']} in {file.name}", verdict, table, table)


def recorded() -> Iterator[Responder]:
    for task in ("avatar", "rotating", "director"):
        yield from replies_in(ROOT / f"data/recorded/{task}.csv.gz")
    yield from replies_in(
        ROOT / "data/recorded/fine_tuning.csv.gz", "model == 'tuned' and task == 'rotating'"
    )


def llava(folder: Path) -> Iterator[Responder]:
    for name in ("avatar_ids.csv", "own_ids.csv"):
        yield from replies_in(folder / name)


def published() -> Iterator[Responder]:
    """GPT-4o in Leonard et al., whose angles run anticlockwise. Side-on, its reasoning chose no side."""
    counts = pd.read_csv(ROOT / "data/published/leonard_accuracy.csv").replace("INFRONT", "FRONT")
    rows = []
    for name, target, angle, correct, total in counts.itertuples(index=False):
        options = sorted(set(counts.loc[counts["task"] == name, "answer"]), key=lambda one: one != target)
        facts = _facts("avatar", name, "", options, {}, -angle % 360, target)
        if name != "left_right_cot" or apart(angle) != 90:
            rows += [facts | {"answer": options[repeat >= correct]} for repeat in range(total)]
    table = _scored(pd.DataFrame(rows))
    yield Responder("GPT-4o in Leonard et al.", vpt.diagnose(published=True).iloc[0].to_dict(), table, table)


def _facts(
    task: str,
    name: str,
    question: str,
    options: Sequence[str],
    scene: dict,
    angle: float = 0,
    target: str = "",
) -> dict[str, Any]:
    level, label, skill = QUESTIONS.get(f"{name} {question}") or QUESTIONS[name]
    trial = SimpleNamespace(set=name, question=question, scene=scene)
    view, demand, tilt = None, "", angle
    if task == "director":
        demand = DEMANDS[has_hidden_rival(trial) + 2 * needs_reversal(trial)]
        (target,), own = ranked(trial, True, needs_reversal(trial))[0], ranked(trial, False, False)[0]
        skill = skill if demand == "neither" else ""
    elif task == "rotating":
        view, angle = partial(seen_facing, trial), scene["heading"]
        target, own = view(angle), [view(0)]
        tilt = scene["symbols"][0]["rotation"] if scene["symbols"] else None
    else:
        view = partial(_on_an_axis, options, target, angle)
        own = [view(0)] if view(0) else options
    facts = {"level": level, "label": label, "skill": skill, "demand": demand, "angle": angle, "tilt": tilt}
    facts |= {"options": tuple(sorted(options)), "chance": 1 / len(options), "target": target, "view": view}
    return facts | {"own_view_scores": own.count(target) / len(own)}


def _on_an_axis(options: Sequence[str], target: str, angle: float, heading: float) -> str | None:
    """In the avatar task, the answer changes once the heading is a quarter turn from the true one."""
    (other,) = set(options) - {target}
    return None if apart(heading, angle) == 90 else target if apart(heading, angle) < 90 else other


def _scored(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(right=table["answer"] == table["target"], turn=apart(table["angle"].astype(float)))
