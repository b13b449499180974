"""Two models on the trials that both answered. A variant's trial pairs with its plain twin."""

from itertools import combinations
from typing import NamedTuple

import pandas as pd

from vpt.analysis.differences import Difference
from vpt.analysis.names import ordered
from vpt.analysis.proportions import pictures
from vpt.errors import VptError, require_choice
from vpt.tasks.trial import twin_of, version_in

_SAME_SCENE = ["task", "twin"]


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
            f"{100 * self.upper:+.1f}; p {'< 0.001' if self.p < 0.001 else f'= {self.p:.3f}'})."
        )


def sides_of(
    table: pd.DataFrame, model_a: str, model_b: str, *, failed: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each model's rows for the trials to which both replied, in one order. `failed` keeps failed calls."""
    first, second = (_replies(table[table["model"] == model], failed) for model in (model_a, model_b))
    rows_a, rows_b = _matched(first, second)
    return first.iloc[rows_a].reset_index(drop=True), second.iloc[rows_b].reset_index(drop=True)


def pairs_of(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """A row for each pair of these sides, with `correct_a` and `correct_b`.

    Its other columns are those of the trial that was shown more plainly, or else of the first model's.
    """
    use_second = _departures(second) < _departures(first)
    pairs = pd.concat([first[~use_second], second[use_second]]).sort_index()
    return pairs.assign(
        correct_a=first["correct"].fillna(False).astype(bool),
        correct_b=second["correct"].fillna(False).astype(bool),
        failed_a=first["status"] == "failed",
        failed_b=second["status"] == "failed",
        stimuli_a=first["stimuli"],
        stimuli_b=second["stimuli"],
        screen=first["screen"] | second["screen"],
        picture=pictures(pairs.reindex(columns=["trial_id", "file_name"])),
    )


def _matched(first: pd.DataFrame, second: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """The places of the rows that pair. One of our ids names a scene for good, but anyone's trial may be
    "1": so two such must have one key in one folder, or in two folders one file name or prompt."""
    columns = [*_SAME_SCENE, "stimuli", "target", "file_name", "prompt"]
    a, b = (rows.reindex(columns=columns).assign(row=range(len(rows))) for rows in (first, second))
    both = a.merge(b, on=_SAME_SCENE, suffixes=("_a", "_b"))

    def same(column: str) -> pd.Series:
        return (both[f"{column}_a"] == both[f"{column}_b"]) & (both[f"{column}_a"] != "")

    ours = both["twin"].map(version_in).notna()
    alike = same("target").where(same("stimuli"), same("file_name") | same("prompt"))
    both = both.assign(apart=~same("stimuli"))[ours | alike].sort_values("apart", kind="stable")
    both = both.drop_duplicates("row_a").drop_duplicates("row_b")
    return both["row_a"], both["row_b"]


def _departures(rows: pd.DataFrame) -> pd.Series:
    """How many changes lie between each trial and our plain one."""
    return rows["trial_id"].astype(str).str.count("--") + (rows["stimuli"] != "vpt")


def shared_trials(table: pd.DataFrame, model_a: str, model_b: str) -> pd.DataFrame:
    """The rows of two models for the trials to which both replied."""
    first, second = (_replies(table[table["model"] == model]) for model in (model_a, model_b))
    rows_a, rows_b = _matched(first, second)
    return pd.concat([first.iloc[rows_a], second.iloc[rows_b]])


def require_two(table: pd.DataFrame, model_a: str, model_b: str) -> None:
    for model in (model_a, model_b):
        require_choice("model", model, ordered(table["model"].unique()))
    if model_a == model_b:
        raise VptError(f"Both models are {model_a!r}. Name two different ones.")


def compare(table: pd.DataFrame, model_a: str, model_b: str) -> Comparison:
    """The difference in accuracy, with a 95% interval and a test that allow for repeated pictures.

    An invalid reply is wrong. All trials in `table` are pooled, controls too, so filter it first.
    """
    require_two(table, model_a, model_b)
    pairs = pairs_of(*sides_of(table, model_a, model_b))
    if pairs.empty:
        raise VptError(
            f"{model_a} and {model_b} have answered no trial in common. "
            "Run both with one preset, seed and task version."
        )
    difference = Difference.of(pairs["correct_b"], pairs["correct_a"], pairs["picture"])
    lower, upper = difference.interval()
    return Comparison(
        model_a=model_a,
        model_b=model_b,
        trials=len(pairs),
        screen=int(pairs["screen"].sum()),
        accuracy_a=float(pairs["correct_a"].mean()),
        accuracy_b=float(pairs["correct_b"].mean()),
        only_a=difference.gained,
        only_b=difference.lost,
        difference=difference.estimate,
        lower=lower,
        upper=upper,
        p=difference.p,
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
    folder = rows["stimuli"].where(rows["twin"].map(version_in).isna(), "")  # our ids pair across folders
    trial = rows.groupby([*_SAME_SCENE, folder], sort=False).ngroup()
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


def _replies(table: pd.DataFrame, failed: bool = False) -> pd.DataFrame:
    rows = table[table["status"] != "failed"]
    if failed:
        rows = pd.concat([rows, table[table["status"] == "failed"]])
    rows = rows.assign(twin=rows["trial_id"].map(twin_of).astype(str))
    return rows.drop_duplicates(["model", "stimuli", *_SAME_SCENE])
