"""The Director Task for people, who click a cell."""

from collections.abc import Iterator

from vpt.tasks.director.render import cell_box, picture
from vpt.tasks.director.scene import has_director, make
from vpt.tasks.director.shelf import CELLS
from vpt.tasks.director.variants import VARIANTS
from vpt.tasks.people import practice_ids, without_format
from vpt.tasks.prompts import Prompts
from vpt.tasks.task import People, Practice
from vpt.tasks.trial import Trial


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
