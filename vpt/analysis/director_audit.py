"""Tries to cheat at the Director Task: how well do guessers do that never take the director's perspective?"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pandas as pd

from vpt.tasks.director import CELLS, matches
from vpt.tasks.director.shelf import rank
from vpt.tasks.trial import Scene, Trial

BLIND, SIDELESS, FIXED = "Never reads the instruction", "Ignores left and right", "Always one cell"
LIMITS = {BLIND: 0.35, SIDELESS: 0.55, FIXED: 0.10}

Guesser = Callable[[Scene], Sequence[str]]  # the cells among which it tosses a coin
Clues = dict[str, tuple[Any, ...]]  # what a learner notices about each cell that it might choose


def director_guessers(trials: Sequence[Trial]) -> pd.DataFrame:
    """A row for each guesser: its kind, its accuracy `overall`, in its `best` visual condition or adjective
    and in the best crossing of the two, and the `limit` that we set for its kind."""
    scores = audit(trials)
    conditions = by_condition(scores)
    crossed = scores.groupby(["visual", "adjective"]).mean().max()
    table = pd.DataFrame({"overall": conditions["overall"], "best": conditions.max(axis="columns")})
    table["best crossed"] = crossed.reindex(table.index).fillna(crossed[FIXED].max())
    table = table.reset_index()
    return table.assign(limit=table["kind"].map(LIMITS))


def audit(trials: Sequence[Trial]) -> pd.DataFrame:
    """Each guesser's chance of being right on each trial: a row a trial, and a column a guesser."""
    horizontal = {n: trial for n, trial in enumerate(trials) if trial.conditions["adjective"] == "horizontal"}
    scores: dict[tuple[str, str], dict[int, float]] = {}
    for kind, guessers, clues, chosen in (
        (BLIND, _BLIND_GUESSERS, _shelf_clues, dict(enumerate(trials))),
        (SIDELESS, _SIDELESS_GUESSERS, _end_clues, horizontal),
    ):
        for name, guess in guessers.items():
            scores[kind, name] = {n: _chance(guess(trial.scene), trial) for n, trial in chosen.items()}
        scores[kind, "A learner that is told the condition"] = _learn(chosen, clues)
    for cell in CELLS:
        scores[FIXED, cell] = {n: float(trial.target == cell) for n, trial in enumerate(trials)}
    index = pd.MultiIndex.from_frame(pd.DataFrame([t.conditions for t in trials])[["visual", "adjective"]])
    return pd.DataFrame(scores).sort_index().set_axis(index).rename_axis(columns=["kind", "guesser"])


def by_condition(scores: pd.DataFrame) -> pd.DataFrame:
    """Each guesser's accuracy: overall, for each visual condition, and for each adjective."""
    parts = [scores.groupby(level=level, sort=False).mean().T for level in ("visual", "adjective")]
    table = pd.concat([scores.mean().rename("overall"), *parts], axis=1)
    fixed = table.index.get_level_values("kind") == FIXED
    luckiest = table[fixed].max().to_frame((FIXED, "The luckiest cell")).T
    return pd.concat([table[~fixed], luckiest]).rename_axis(["kind", "guesser"])


def _chance(cells: Sequence[str], trial: Trial) -> float:
    return (trial.target in cells) / len(cells) if cells else 1 / len(CELLS)


def _learn(trials: dict[int, Trial], notice: Callable[[Scene], Clues]) -> dict[int, float]:
    """Learns from half of the trials how often each set of clues marks the answer; tested on the rest."""
    clues = {n: notice(trial.scene) for n, trial in trials.items()}
    # Halves, not alternate trials, which differ in their conditions.
    half = {n: 2 * place >= len(trials) for place, n in enumerate(trials)}
    told = {n: (trial.conditions["visual"], trial.conditions["adjective"]) for n, trial in trials.items()}
    seen: Counter[Any] = Counter()
    right: Counter[Any] = Counter()
    for n, trial in trials.items():
        seen.update((half[n], told[n], clue) for clue in clues[n].values())
        right[half[n], told[n], clues[n][trial.target]] += 1
    scores = {}
    for n, trial in trials.items():
        keys = {cell: (not half[n], told[n], clue) for cell, clue in clues[n].items()}
        scores[n] = _chance(_best({cell: right[key] / (seen[key] + 2) for cell, key in keys.items()}), trial)
    return scores


def _best(values: dict[str, Any]) -> list[str]:
    top = max(values.values(), default=None)
    return [cell for cell, value in values.items() if value == top]


def _open(scene: Scene, cells: Iterable[str]) -> list[str]:
    return [cell for cell in cells if cell not in scene["occluded"]]


def _groups(scene: Scene, labels: Callable[[list[str]], Iterable[Any]]) -> list[list[str]]:
    """The cells that share each label, largest group first. Tags run: name, colour, pattern, the rest."""
    groups = defaultdict(list)
    for cell, item in scene["items"].items():
        for label in labels(item["tags"]):
            groups[label].append(cell)
    return sorted(groups.values(), key=len, reverse=True)


def _look(tags: list[str]) -> list[Any]:
    return [(tags[0], tags[1])]


def _pairs(tags: list[str]) -> list[Any]:
    return [(noun, look) for noun in (tags[0], *tags[3:]) for look in tags[1:3]]


def _lone_extremes(scene: Scene, cells: Sequence[str], scales: Sequence[str] = ()) -> list[str]:
    """The open cells that stand alone at an end of the columns, the rows or the sizes."""
    cells, found = _open(scene, cells), []
    for scale in scales or ("horizontal", "vertical", "size"):
        ranks = [scene["items"][cell]["size"] if scale == "size" else rank(cell, scale) for cell in cells]
        ends = (min(ranks), max(ranks)) if cells else ()
        found += [cells[ranks.index(end)] for end in ends if ranks.count(end) == 1]
    return list(dict.fromkeys(found))


def _with_hidden_twin(scene: Scene) -> list[str]:
    hidden = Counter(pair for cell in scene["occluded"] for pair in _pairs(scene["items"][cell]["tags"]))
    items = scene["items"]
    return _best({c: max(hidden[pair] for pair in _pairs(items[c]["tags"])) for c in _open(scene, items)})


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
