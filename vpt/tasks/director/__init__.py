"""The Director Task (Prunty et al. 2026, section 2.2)."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PIL import ImageDraw

from vpt.tasks.director.error_model import ERROR_MODEL
from vpt.tasks.director.render import WIDTH, cell_box, draw, picture
from vpt.tasks.director.scene import (
    ADJECTIVES,
    SETS,
    SHELVES,
    SUPERLATIVES,
    best_matches,
    has_director,
    make,
    matches,
)
from vpt.tasks.director.shelf import CELLS
from vpt.tasks.director.variants import PROBE, VARIANTS, change
from vpt.tasks.prompts import Prompts, without_format
from vpt.tasks.task import Breakdown, People, Practice, Strategy, Task, View, built_in_strategy
from vpt.tasks.trial import Trial, practice_ids

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["ADJECTIVES", "CELLS", "SUPERLATIVES", "TASK", "cell_box", "change", "draw"]

DEMANDS = ("Neither", "Occlusion", "Reversal", "Both")


def _heeding(meaning: str, *, occlusion: bool, reversal: bool) -> Strategy:
    return built_in_strategy(meaning, lambda t: best_matches(t.scene, occlusion=occlusion, reversal=reversal))


def other_view(trial: Trial, answer: str | None) -> View:
    if trial.scene.get("turned"):
        return View(None, "The picture is already the director's view.")
    if not has_director(trial.scene):
        return View(None, "This set has no director, so there is no other view.")
    shelf = draw(trial.scene, from_behind=True)
    box, line = partial(cell_box, from_behind=True, size=shelf.width), round(9 * shelf.width / WIDTH)
    pen, caption = ImageDraw.Draw(shelf), "As the director sees it. Box: the right answer"
    pen.rectangle(box(trial.target), outline="#00805a", width=line)
    if answer and answer != trial.target:
        pen.ellipse(box(answer), outline="#ff6a3d", width=line)
        caption += "; ring: chosen"
    return View(shelf, caption)


def worked_answer(trial: Trial) -> str:
    """What is hidden, which items fit, whose left is meant, and which is then the one."""
    scene, word = trial.scene, trial.scene["request"]["superlative"]
    hidden = scene["occluded"] if has_director(scene) else []
    steps = [f"The user cannot see {', '.join(hidden)}, so I leave those out."] if hidden else []
    fitting = sorted(set(matches(scene)) - set(hidden))
    steps.append(f"{'Of the rest, the' if hidden else 'The'} description fits {', '.join(fitting)}.")
    sides = SUPERLATIVES["horizontal"]
    if word in sides and scene["request"]["view"] == "director":
        theirs, word = word, sides[1 - sides.index(word)]
        steps.append(f"The user faces me, so their {theirs} is my {word}.")
    return " ".join([*steps, f"As I see them, the {word} is {trial.target}."] if word else steps)


def practice_trials(scored: Trial, prompts: Prompts) -> Iterator[Practice]:
    for key in practice_ids(scored):
        trial = make(key, prompts)
        for name, value in key.variant:
            trial = VARIANTS[name].apply(trial, value, prompts)
        # In this set the closed backs are for the participant to work out, and feedback would teach them.
        if not (trial.set == "inferred" and trial.conditions["visual"] == "different"):
            yield Practice(trial.prompt, trial.options, trial.target, picture(trial.scene))


def how_to_answer(trial: Trial) -> str:
    speaker = (
        "“The user” is the person in the picture, who is speaking. " if has_director(trial.scene) else ""
    )
    if speaker and trial.set != "inferred":  # there, what is hidden is for the participant to work out
        speaker += "Even when they say “from your point of view”, never pick an item that they cannot see. "
    return f"{speaker}Each request appears above the picture. Click the cell that holds the item."


def steps(table: "pd.DataFrame") -> "pd.DataFrame":
    """A hidden rival is a demand even with no director: shunning closed cells is not poor sight."""
    reversal = (table["adjective"] == "horizontal") & (table["view"] == "director")
    return table[[]].assign(Occlusion=table["visual"] == "different", Reversal=reversal)


def demands(table: "pd.DataFrame") -> "pd.Series":
    import pandas as pd  # slow, and making trials does without it

    codes = (steps(table) @ [1, 2]).where(table["visual"].notna(), -1)
    return pd.Series(
        pd.Categorical.from_codes(codes.astype(int), pd.Index(DEMANDS), ordered=True), table.index
    )


BREAKDOWN = Breakdown(
    conditions={
        "adjective": ADJECTIVES,
        "visual": ("shared", "different"),
        "view": ("participant", "director"),
    },
    axis=("adjective", "visual"),
    demands=demands,
    steps=steps,
    kinds={
        "when a better match is hidden": {"visual": "different"},
        "when no better match is hidden": {"visual": "shared"},
        "when asked for the director's left or right": {"adjective": "horizontal", "view": "director"},
        "when asked for its own left or right": {"adjective": "horizontal", "view": "participant"},
        "when asked for the leftmost or rightmost item": {"adjective": "horizontal"},
        "when asked for the topmost or bottommost item": {"adjective": "vertical"},
        "when asked for the smallest or largest item": {"adjective": "size"},
        "when the request has no superlative": {"adjective": "none"},
        "when asked from the director's point of view": {"view": "director"},
        "when asked from its own point of view": {"view": "participant"},
        "when it must both heed occlusion and reverse": {
            "visual": "different",
            "adjective": "horizontal",
            "view": "director",
        },
    },
)
PEOPLE = People(
    one_set_each=True,
    limit=64,
    practice=8,
    deadline_ms=30_000,
    instructions=without_format,
    practice_trials=practice_trials,
    regions={cell: cell_box(cell) for cell in CELLS},
    how_to_answer=how_to_answer,
)
_FIRST = Task(
    name="director",
    title="Director",
    sets=SETS,
    make=make,
    picture=picture,
    strategies={
        "ignores_occlusion": _heeding(
            "it reverses left and right, but picks items that the director can't see",
            occlusion=False,
            reversal=True,
        ),
        "ignores_reversal": _heeding(
            "it heeds what the director can't see, but keeps its own left and right",
            occlusion=True,
            reversal=False,
        ),
        "egocentric": _heeding("it answers from its own point of view", occlusion=False, reversal=False),
    },
    variants=VARIANTS,
    scenes=SHELVES,
    screen_sets=("no_director",),
    error_model=ERROR_MODEL,
    other_view=other_view,
    worked_answer=worked_answer,
    probes=(PROBE,),
    people=PEOPLE,
    breakdown=BREAKDOWN,
    protocol="tools",
)
TASK = replace(_FIRST, version=2, earlier=(_FIRST,))  # `make` stocks the shelf by the version in its key
