"""Tries to cheat at the Director Task: how well do guessers do that never take the director's perspective?"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import pandas as pd

from vpt.tasks.director import CELLS
from vpt.tasks.director.scene import matches, merit
from vpt.tasks.director.shelf import rank
from vpt.tasks.trial import Scene, Trial

BLIND, SIDELESS, FIXED = "Never reads the instruction", "Ignores left and right", "Always one cell"
BACK_BLIND = "Never looks at the backs"
# The last is overall only: half of the trials are visual-shared, and those do not need the backs.
LIMITS = {BLIND: 0.35, SIDELESS: 0.55, FIXED: 0.10, BACK_BLIND: 0.60}

_TOLD = "A learner that is told the condition"

Guesser = Callable[[Any], Sequence[str]]  # from what it is shown, the cells among which it tosses a coin
Clues = dict[str, tuple[Any, ...]]  # what a learner notices about each cell that it might choose


class _Match(NamedTuple):
    """What can be seen of an item that fits the request, without looking at any back."""

    order: int  # 0 at the end asked for, 1 for the next column, row or size that has a match, and so on
    copies: int  # how many matches look just like it, itself included
    size: int
    wording: tuple[Any, ...]  # of the request


def director_guessers(trials: Sequence[Trial]) -> pd.DataFrame:
    """A row for each guesser: its kind, its accuracy `overall`, in its `best` visual condition or adjective
    and in the best crossing of the two, and the `limit` that we set for its kind. Guessers that never look
    at the backs are judged overall only."""
    scores = _scores(trials)
    table = pd.DataFrame({"overall": scores.mean()})
    table["best"] = pd.concat(scores.groupby(name).mean() for name in ("visual", "adjective")).max()
    table["best crossed"] = scores.groupby(["visual", "adjective"]).mean().max()
    table.loc[(FIXED, "The luckiest cell"), :] = table.xs(FIXED).max()
    table = table.drop(list(CELLS), level="guesser").reset_index()
    table.loc[table["kind"] == BACK_BLIND, ["best", "best crossed"]] = None
    return table.assign(limit=table["kind"].map(LIMITS))


def _scores(trials: Sequence[Trial]) -> pd.DataFrame:
    """Each guesser's chance of being right on each trial: a row a trial, and a column a guesser."""
    scenes = {n: trial.scene for n, trial in enumerate(trials)}
    horizontal = {n: scenes[n] for n in scenes if trials[n].conditions["adjective"] == "horizontal"}
    seen_without_backs = {
        n: _look_at_matches(scene["items"], scene["request"]) for n, scene in scenes.items()
    }
    scores: dict[tuple[str, str], dict[int, float]] = {}
    for kind, guessers, learners, shown, told in (
        (BACK_BLIND, _BACK_BLIND_GUESSERS, _BACK_BLIND_LEARNERS, seen_without_backs, ["adjective"]),
        (BLIND, _BLIND_GUESSERS, {_TOLD: _shelf_clues}, scenes, ["visual", "adjective"]),
        (SIDELESS, _SIDELESS_GUESSERS, {_TOLD: _end_clues}, horizontal, ["visual", "adjective"]),
    ):
        for name, guess in guessers.items():
            scores[kind, name] = {n: _chance(guess(seen), trials[n]) for n, seen in shown.items()}
        for name, notice in learners.items():
            scores[kind, name] = _learn(trials, {n: notice(seen) for n, seen in shown.items()}, told)
    for cell in CELLS:
        scores[FIXED, cell] = {n: float(trial.target == cell) for n, trial in enumerate(trials)}
    index = pd.MultiIndex.from_frame(pd.DataFrame([t.conditions for t in trials])[["visual", "adjective"]])
    return pd.DataFrame(scores).sort_index().set_axis(index).rename_axis(columns=["kind", "guesser"])


def _chance(cells: Sequence[str], trial: Trial) -> float:
    return (trial.target in cells) / len(cells) if cells else 1 / len(CELLS)


def _learn(trials: Sequence[Trial], clues: dict[int, Clues], told: Sequence[str]) -> dict[int, float]:
    """Learns from half of the trials how often each set of clues marks the answer; tested on the rest."""
    # Halves, not alternate trials, which differ in their conditions.
    half = {n: 2 * place >= len(clues) for place, n in enumerate(clues)}
    condition = {n: tuple(trials[n].conditions[name] for name in told) for n in clues}
    seen = Counter((half[n], condition[n], clue) for n in clues for clue in clues[n].values())
    right = Counter((half[n], condition[n], clues[n][trials[n].target]) for n in clues)
    scores = {}
    for n in clues:
        keys = {cell: (not half[n], condition[n], clue) for cell, clue in clues[n].items()}
        rates = {cell: right[key] / (seen[key] + 2) for cell, key in keys.items()}
        scores[n] = _chance(_best(rates), trials[n])
    return scores


def _best(values: dict[str, Any]) -> list[str]:
    top = max(values.values(), default=None)
    return [cell for cell, value in values.items() if value == top]


def _open(scene: Scene, cells: Iterable[str]) -> list[str]:
    return [cell for cell in cells if cell not in scene["occluded"]]


def _groups(scene: Scene, labels: Callable[..., Iterable[Any]]) -> list[list[str]]:
    """The cells that share each label, largest group first."""
    groups = defaultdict(list)
    for cell, item in scene["items"].items():
        for label in labels(*item["tags"]):
            groups[label].append(cell)
    return sorted(groups.values(), key=len, reverse=True)


def _look(name: str, colour: str, *rest: str) -> list[Any]:
    return [(name, colour)]


@cache
def _pairs(name: str, colour: str, pattern: str, *rest: str) -> list[Any]:
    return [(noun, look) for noun in (name, *rest) for look in (colour, pattern)]


def _lone_extremes(scene: Scene, cells: Sequence[str], scales: Sequence[str] = ()) -> list[str]:
    """The open cells that stand alone at an end of the columns, the rows or the sizes."""
    cells, found = _open(scene, cells), []
    for scale in scales or ("horizontal", "vertical", "size"):
        ranks = [scene["items"][cell]["size"] if scale == "size" else rank(cell, scale) for cell in cells]
        ends = (min(ranks), max(ranks)) if cells else ()
        found += [cells[ranks.index(end)] for end in ends if ranks.count(end) == 1]
    return list(dict.fromkeys(found))


def _with_hidden_twin(scene: Scene) -> list[str]:
    pairs = {cell: _pairs(*item["tags"]) for cell, item in scene["items"].items()}
    hidden = Counter(pair for cell in scene["occluded"] for pair in pairs[cell])
    return _best({cell: max(hidden.get(pair, 0) for pair in pairs[cell]) for cell in _open(scene, pairs)})


def _shelf_clues(scene: Scene) -> Clues:
    groups = [group for group in _groups(scene, _pairs) if len(group) > 1][:4]
    extreme = Counter(cell for group in groups for cell in _lone_extremes(scene, group))
    twinned, items = _with_hidden_twin(scene), scene["items"]
    return {
        cell: (cell, extreme[cell] > 0, cell in twinned, items[cell]["size"]) for cell in _open(scene, items)
    }


def _ends(scene: Scene) -> list[str]:
    return _lone_extremes(scene, matches(scene), ["horizontal"])


def _end_clues(scene: Scene) -> Clues:
    hidden = [cell[0] for cell in matches(scene) if cell in scene["occluded"]]
    return {cell: (cell[0], hidden.count(cell[0]), scene["request"]["view"]) for cell in _ends(scene)}


def _end_nearest_hidden(scene: Scene) -> list[str]:
    hidden = [rank(cell, "horizontal") for cell in matches(scene) if cell in scene["occluded"]]
    return _best(
        {end: -sum(abs(rank(end, "horizontal") - other) for other in hidden) for end in _ends(scene)}
    )


def _look_at_matches(items: dict[str, Any], request: dict[str, Any]) -> dict[str, _Match]:
    scene = {"items": items, "request": request}
    merits = {cell: merit(scene, cell) for cell in matches(scene)}
    levels = sorted(set(merits.values()), reverse=True)
    looks = [items[cell]["tags"] for cell in merits]
    wording = (request["superlative"], request["view"], len(request["tags"]))
    return {
        cell: _Match(levels.index(merits[cell]), looks.count(look), items[cell]["size"], wording)
        for cell, look in zip(merits, looks, strict=True)
    }


def _prefers(liking: Callable[[_Match], Any]) -> Guesser:
    return lambda found: _best({cell: liking(match) for cell, match in found.items()})


def _look_clues(found: dict[str, _Match]) -> Clues:
    most = max(match.copies for match in found.values())
    return {cell: (match.order, match.copies, most, len(found)) for cell, match in found.items()}


def _place_clues(found: dict[str, _Match]) -> Clues:
    return {cell: (match.order, cell, match.size) for cell, match in found.items()}


def _request_clues(found: dict[str, _Match]) -> Clues:
    return {cell: (match.order, match.size, len(found), match.wording) for cell, match in found.items()}


_BACK_BLIND_GUESSERS: dict[str, Guesser] = {
    "The best match, hidden or not": _prefers(lambda match: -match.order),
    "The second from the end asked for": _prefers(lambda match: -abs(match.order - 1)),
    "The best of the rarest-looking matches": _prefers(lambda match: (-match.copies, -match.order)),
    "The best of the commonest-looking matches": _prefers(lambda match: (match.copies, -match.order)),
}
_BACK_BLIND_LEARNERS: dict[str, Callable[[Any], Clues]] = {
    "A learner of rank and look-alikes": _look_clues,
    "A learner of rank, cell and size": _place_clues,
    "A learner of rank, number and wording": _request_clues,
}
_BLIND_GUESSERS: dict[str, Guesser] = {
    "Any open item": lambda scene: _open(scene, scene["items"]),
    "An open extreme of the commonest name and colour": lambda s: _lone_extremes(s, _groups(s, _look)[0]),
    "An open extreme of the commonest pair of tags": lambda s: _lone_extremes(s, _groups(s, _pairs)[0]),
    "The open item with the most hidden twins": _with_hidden_twin,
}
_SIDELESS_GUESSERS: dict[str, Guesser] = {
    "An end with a lone open match": _ends,
    "The end nearest to the hidden matches": _end_nearest_hidden,
}
