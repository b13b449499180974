"""Two models on the trials that both answered. A variant's trial pairs with its plain twin."""

import math
from itertools import combinations
from typing import NamedTuple

import pandas as pd

from vpt.analysis.names import ordered
from vpt.errors import VptError, require_choice
from vpt.results.intervals import Z
from vpt.tasks.trial import twin_of

_SAME_TRIAL = ["task", "stimuli", "twin"]


class Comparison(NamedTuple):
    model_a: str
    model_b: str
    trials: int
    screen: int  # how many of them only the `screen` preset asked, of either model
    accuracy_a: float
    accuracy_b: float
    only_a: int  # trials that this model alone got right
    only_b: int
    difference: float  # a less b
    lower: float
    upper: float
    p: float

    def __str__(self) -> str:
        hard = f" ({self.screen:,} from the screen preset, so harder than the paper's)" if self.screen else ""
        return (
            f"On the {self.trials:,} trials that both answered{hard}, {self.model_a} scored "
            f"{self.accuracy_a:.1%} and {self.model_b} {self.accuracy_b:.1%}: a difference of "
            f"{100 * self.difference:+.1f} points (95% interval {100 * self.lower:+.1f} to "
            f"{100 * self.upper:+.1f}; exact McNemar p {'< 0.001' if self.p < 0.001 else f'= {self.p:.3f}'})."
        )


def shared_trials(table: pd.DataFrame, model_a: str, model_b: str) -> pd.DataFrame:
    """The rows of two models for the trials to which both replied."""
    rows = _replies(table[table["model"].isin([model_a, model_b])])
    # A variant may change the key. One id with two keys is two trials of other people's stimuli.
    clashing = rows.groupby(["task", "stimuli", "trial_id"], observed=True)["target"].transform("nunique") > 1
    return rows[rows.duplicated(_SAME_TRIAL, keep=False) & ~clashing]


def compare(table: pd.DataFrame, model_a: str, model_b: str) -> Comparison:
    """McNemar's exact test, and the difference in accuracy with Bonett and Price's (2012) 95% interval.

    An invalid reply is wrong. All tasks in `table` are pooled, so filter it to compare on one.
    """
    from statsmodels.stats.contingency_tables import mcnemar  # slow to import

    for model in (model_a, model_b):
        require_choice("model", model, sorted(table["model"].unique()))
    if model_a == model_b:
        raise VptError(f"Both models are {model_a!r}. Name two different ones.")
    rows = shared_trials(table, model_a, model_b).sort_values(_SAME_TRIAL)
    if rows.empty:
        raise VptError(
            f"{model_a} and {model_b} have answered no trial in common. "
            "Run both with one preset, seed and task version."
        )
    first, second = (rows[rows["model"] == model] for model in (model_a, model_b))
    a, b = first["correct"].to_numpy(bool), second["correct"].to_numpy(bool)
    trials, only_a, only_b = len(a), int((a & ~b).sum()), int((b & ~a).sum())
    gain, loss = (only_a + 1) / (trials + 2), (only_b + 1) / (trials + 2)
    reach = Z * math.sqrt((gain + loss - (gain - loss) ** 2) / (trials + 2))
    return Comparison(
        model_a=model_a,
        model_b=model_b,
        trials=trials,
        screen=int((first["screen"].to_numpy() | second["screen"].to_numpy()).sum()),
        accuracy_a=float(a.mean()),
        accuracy_b=float(b.mean()),
        only_a=only_a,
        only_b=only_b,
        difference=(only_a - only_b) / trials,
        lower=max(-1.0, gain - loss - reach),
        upper=min(1.0, gain - loss + reach),
        p=float(mcnemar([[0, only_a], [only_b, 0]], exact=True).pvalue),
    )


def paired_tests(
    table: pd.DataFrame, model_a: str | None = None, model_b: str | None = None
) -> dict[str, Comparison]:
    """Two models, compared on each task of which they share trials.

    A model that is not named is chosen from those that share trials: the user's before the `recorded` ones,
    real ones before strategies, and then by the number shared.
    """
    named = [model for model in (model_a, model_b) if model]
    for model in named:
        require_choice("model", model, ordered(table["model"].unique()))
    people = table["source"] == "human"
    if table.loc[people, "model"].isin(named).any():
        raise VptError(
            "People answer one trial many times, so they can't be paired with a model. Name two models."
        )
    if len(named) > len(set(named)):
        raise VptError(f"Both models are {model_a!r}. Name two different ones.")
    first, second = named if len(named) == 2 else _best_pair(table[~people], named)
    shared = shared_trials(table, first, second)
    if shared.empty:
        raise VptError(f"{first} and {second} share no trial. Name two models run with one preset and seed.")
    return {str(task): compare(rows, first, second) for task, rows in shared.groupby("task", sort=False)}


def _best_pair(table: pd.DataFrame, named: list[str]) -> list[str]:
    rows = _replies(table).astype({"model": str})
    trial = rows.groupby(_SAME_TRIAL, sort=False).ngroup()
    replied = rows.groupby([trial, "model"]).size().unstack(fill_value=0).clip(upper=1).astype(float)
    shared = (replied.T @ replied).to_dict()
    distance = 2 * rows.get("recorded", 0) + (
        rows["source"] == "simulated"
    )  # from the user's own real models
    rank = distance.groupby(rows["model"]).max().to_dict()
    pairs = [(a, b) for a, b in combinations(ordered(shared), 2) if shared[a][b] and set(named) <= {a, b}]
    if not pairs:
        whom = f"No other model shares a trial with {named[0]}" if named else "No two models share a trial"
        raise VptError(f"{whom}. Run two with one preset and seed.")
    best = min(pairs, key=lambda pair: (rank[pair[0]] + rank[pair[1]], -shared[pair[0]][pair[1]]))
    return sorted(best, key=lambda model: (model not in named, rank[model]))


def _replies(table: pd.DataFrame) -> pd.DataFrame:
    rows = table[table["status"] != "failed"]
    return rows.assign(twin=rows["trial_id"].map(twin_of)).drop_duplicates(["model", *_SAME_TRIAL])
