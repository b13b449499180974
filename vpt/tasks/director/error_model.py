"""How an answer to the Director Task comes about: set aside what is hidden, find the end, name the cell."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from vpt.tasks.director.scene import ADJECTIVE_OF, has_director, matches, merit
from vpt.tasks.director.shelf import CELLS, COLUMNS
from vpt.tasks.error_model import ErrorModel, ErrorType, Stage
from vpt.tasks.trial import Scene, Trial

_PLACES = {cell: place for place, cell in enumerate(CELLS)}
_shuns = partial(
    ErrorType,
    "shuns_dark_cells",
    "avoids dark cells even with no director",
    rates=(0.35, 0.65, 1),
    weight=0.2,
    shown_by={"visual": "different"},
    needs=("no_director",),
)
OCCLUSION = Stage(
    (
        ErrorType(
            "ignores_occlusion",
            "picks items that the director can't see",
            rates=(0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 1),
            shown_by={"visual": "different"},
        ),
        _shuns(),  # if every match is dark, it takes any light cell
        _shuns(),  # or it gives in
    ),
    skill="heeds occlusion",
)
REVERSAL = Stage(
    (
        ErrorType(
            "ignores_reversal",
            "keeps its own left and right when asked for the director's",
            rates=(0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 1),
            shown_by={"adjective": "horizontal", "view": "director"},
        ),
        ErrorType(
            "always_reverses",
            "swaps left and right even when asked for its own",
            rates=(0.2, 0.4, 0.6, 0.8, 1),
            weight=0.5,
            beside="ignores_reversal",
            shown_by={"adjective": "horizontal", "view": "participant"},
        ),
    ),
    skill="reverses left and right",
)
_near_miss = partial(ErrorType, "guess", "picks another item like the one described")
NAMING = Stage(
    (
        ErrorType(
            "misreads_cell", "finds the item but names a cell beside it", (0.05, 0.12, 0.25, 0.4, 0.6, 0.9)
        ),
        _near_miss((0.15, 0.5, 1), 0.25),  # any that fits the description
        _near_miss((0.15, 0.4), 0.25),  # one that fits all but a word
        _near_miss((0.07, 0.17, 0.32, 0.55), 0.5),  # that, or the runner-up
    )
)


def _neighbours() -> np.ndarray:
    """The chance of naming each cell in place of each other. A diagonal slip is the rarer."""
    row, column = np.divmod(np.arange(len(CELLS)), len(COLUMNS))
    distance = (row[:, None] - row) ** 2 + (column[:, None] - column) ** 2
    weights = (distance == 1) + 0.15 * (distance == 2)
    return weights / weights.sum(axis=1, keepdims=True)


def _chances(trials: Sequence[Trial]) -> np.ndarray:
    allowed = np.zeros((len(trials), 4, 1, len(CELLS)), bool)  # by the way that occlusion goes
    merits = np.zeros((len(trials), 1, 3, len(CELLS)))  # by the way that reversal goes
    similar = np.zeros((len(trials), 1, 1, len(CELLS)), bool)
    for place, trial in enumerate(trials):
        if trial.options == CELLS:
            with suppress(LookupError, TypeError, ValueError):  # other people's scenes can hold anything
                similar[place] = _similar(trial.scene)
                allowed[place, :, 0], merits[place, 0] = _considered(trial.scene)
    best = _best(allowed, merits)
    picks, alike, second = _evenly(best), _evenly(similar), _evenly(_best(allowed & ~best, merits))
    alike = np.where(alike.any(axis=-1, keepdims=True), alike, picks)
    second = np.where(second.any(axis=-1, keepdims=True), second, alike)
    named = np.broadcast_arrays(picks, picks @ _neighbours(), _evenly(allowed), alike, (alike + second) / 2)
    chances = np.stack(named, axis=3, dtype=np.float32)
    for place, trial in enumerate(trials):
        if not trial.scene and trial.options == CELLS:
            chances[place] = _right_or_wrong(trial)
    return chances


def _best(allowed: np.ndarray, merits: np.ndarray) -> np.ndarray:
    ranked = np.where(allowed, merits, -np.inf)
    return allowed & (ranked == ranked.max(axis=-1, keepdims=True))


def _similar(scene: Scene) -> list[bool]:
    wanted, items = set(scene["request"]["tags"]), scene["items"]
    return [cell in items and len(wanted.difference(items[cell]["tags"])) == 1 for cell in CELLS]


def _evenly(marks: np.ndarray) -> np.ndarray:
    return marks / np.maximum(marks.sum(axis=-1, keepdims=True), 1)


def _considered(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """The cells that each treatment of occlusion leaves, and their merit for each treatment of the sides."""
    fitting, dark, own = np.zeros(len(CELLS), bool), np.zeros(len(CELLS), bool), np.zeros(len(CELLS))
    for cell in matches(scene):
        fitting[_PLACES[cell]], own[_PLACES[cell]] = True, merit(scene, cell, reversal=False)
    dark[[_PLACES[cell] for cell in scene["occluded"]]] = True
    light = fitting & ~dark
    shunning = [light, light] if light.any() else [~dark, fitting]
    request = scene["request"]
    swapped = -own if ADJECTIVE_OF[request["superlative"]] == "horizontal" else own
    return (
        np.array([light if has_director(scene) else fitting, fitting, *shunning]),
        np.array([swapped if request["view"] == "director" else own, own, swapped]),
    )


def _right_or_wrong(trial: Trial) -> np.ndarray:
    """Without the shelf, the conditions still say which slips give a wrong answer, though not which one."""
    conditions = trial.conditions
    right = np.ones((4, 3, 1 + len(NAMING.error_types), 1))
    right[:, :, 1:] = 1 / len(CELLS)  # it cannot be told from a guess
    if conditions.get("visual") == "different":
        right[[2, 3] if trial.set == "no_director" else 1, :, 0] = 0
    if conditions.get("adjective") == "horizontal":
        right[:, 1 if conditions.get("view") == "director" else 2, 0] = 0
    is_target = np.array(CELLS) == trial.target
    return right * is_target + (1 - right) * _evenly(~is_target)


ERROR_MODEL = ErrorModel(
    (OCCLUSION, REVERSAL, NAMING),
    _chances,
    names={
        ("explained", "image"): "pictures",
        ("explained", "ascii"): "text tables",
        ("inferred", "image"): "pictures with the backs unexplained",
        ("inferred", "ascii"): "text tables with the backs unexplained",
        ("no_director", "image"): "pictures with no director",
        ("no_director", "ascii"): "text tables with no director",
    },
)
