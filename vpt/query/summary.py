"""How a command went, read back from the store."""

import shlex
from collections.abc import Container
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import pandas as pd

from vpt.analysis.score import card, marks, scores
from vpt.query.hosted import Hosted
from vpt.query.plan import Plan
from vpt.query.tool_loop import AMPLE_TOKENS
from vpt.results.table import results_table

LOW_MASS = 0.5
_AT_ONCE = 1000  # results, so that memory does not grow with a run
_DETAILS = ["ending", "error", "model_version", "max_tokens", "copied", "option_mass"]


@dataclass(repr=False, eq=False)
class Summary:
    """Counts every trial asked for, whether this call answered it or an earlier one did."""

    model: str  # the run's name
    source: str
    trials: int
    already_stored: int = 0
    replies: int = 0
    cost: float | None = None  # US dollars; None where no price is known
    notes: list[str] = field(default_factory=list)
    estimate: str = ""  # a dry run's
    marks: pd.DataFrame | None = None  # of the replies, for the card
    verdict: str = ""  # an adaptive run's
    results: str = "results"  # the folder, for the command to try next

    @property
    def complete(self) -> bool:
        return self.replies == self.trials

    @cached_property
    def card(self) -> str:
        return card(scores(self.marks), named=False) if self.marks is not None and self.replies else ""

    def __repr__(self) -> str:
        if self.estimate:
            return "\n".join([self.estimate, *self.notes])
        cost = "not known (no price; see --price)" if self.cost is None else f"${self.cost:,.4f}"
        lines = [
            f"{self.model} ({self.source}): {self.replies:,} of {self.trials:,} trials have a reply; "
            f"{self.already_stored:,} were already stored.",
            *([self.card] if self.card else []),
            f"Cost: {cost}.",
            *self.notes,
        ]
        if self.verdict:
            lines += ["", self.verdict]
        elif self.replies and self.complete:  # otherwise the next thing to do is to run again
            folder = [] if self.results == "results" else ["--results", self.results]
            lines.append(f"Next, to see why it errs: {shlex.join(['vpt', 'diagnose', *folder])}")
        return "\n".join(lines)


def summarise(plan: Plan) -> Summary:
    model, costs = plan.model, plan.costs(plan.items)
    rows = _marked(plan, costs)
    name = " and ".join(dict.fromkeys(run.name for run in plan.runs.values())) or model.name
    summary = Summary(
        name, model.source, len(plan.items), plan.already_stored, results=str(plan.store.file.parent)
    )
    if model.price is not None or any(costs.values()):
        summary.cost = sum(costs.values())
    if rows is not None:
        summary.replies = int((rows["status"] != "failed").sum())
        summary.marks = rows.assign(model=name)
        summary.notes += _on_replies(rows, model.requested if isinstance(model, Hosted) else None)
        if model.may_raise_limit and rows["max_tokens"].eq(AMPLE_TOKENS).any():
            summary.notes.append(f"Our token limit cut off a thought, so it was raised to {AMPLE_TOKENS:,}.")
    summary.notes += [*_on_unanswered(plan, costs), *plan.notes]
    return summary


def _marked(plan: Plan, wanted: Container[tuple[str, str]]) -> pd.DataFrame | None:
    """A narrow row for each stored result that is wanted, by its run's and its trial's ids."""
    stored = plan.store.results({run.id for run in plan.runs.values()})
    results, parts = (one for one in stored if (one.run.id, one.trial.trial_id) in wanted), []
    while some := list(islice(results, _AT_ONCE)):
        table = results_table(some)
        invalid = table["reply"].where(table["status"] == "invalid").str.strip().str[:100]
        uncounted = (table["cost"] > 0) & table["input_tokens"].isna()
        parts.append(marks(table).join(table[_DETAILS]).assign(invalid=invalid, uncounted=uncounted))
    return pd.concat(parts, ignore_index=True) if parts else None


def _on_replies(rows: pd.DataFrame, requested: str | None) -> list[str]:
    notes, endings, failed = [], rows["ending"].value_counts(), rows["status"] == "failed"
    invalid = rows["invalid"].value_counts()
    if 5 * invalid.sum() > (~failed).sum():
        commonest = f"The commonest ({invalid.iloc[0]:,}) is: {invalid.index[0]!r}"
        notes.append(f"{invalid.sum():,} of the replies name no option. {commonest}")
    if low := (rows["option_mass"] < LOW_MASS).sum():
        notes.append(
            f"In {low:,} of the replies the options hold under {LOW_MASS:.0%} of the probability "
            f"(option_mass, median {rows['option_mass'].median():.2f}). The model would mostly have said "
            "something else, so the likeliest option is weak evidence."
        )
    if "refused" in endings:
        notes.append(f"{endings['refused']:,} refused, and counted as invalid.")
    if "truncated" in endings:
        notes.append(
            f"{endings['truncated']:,} truncated by the token limit, and counted as invalid unless the reply "
            "is a bare answer. Raise --max-tokens and run again: only those are asked again."
        )
    if "unfinished" in endings:
        notes.append(f"{endings['unfinished']:,} never submitted an answer within the loop's bound.")
    if failed.any():
        cause = rows.loc[failed, "error"].mode().iloc[0]
        notes.append(
            f"{failed.sum():,} failed and are not scored; run again to ask them. The commonest cause: {cause}"
        )
    if copies := rows["copied"].sum():
        notes.append(f"{copies:,} trials are the same request as another run's, and take its replies unpaid.")
    if rows["uncounted"].any():
        notes.append(
            "The server gave no token counts, so the cost, and any --max-cost, are an estimate from the "
            "length of the text. The bill may be far higher."
        )
    versions = sorted(set(rows["model_version"]) - {""})
    if len(versions) > 1:
        notes.append(
            f"Several versions of the model answered ({', '.join(versions[:5])}), and are kept apart."
        )
    elif requested and versions not in ([], [requested]):
        notes.append(f"The server says that {versions[0]!r} answered, where {requested} was asked.")
    return notes


def _on_unanswered(plan: Plan, costs: dict[tuple[str, str], float]) -> list[str]:
    notes, lost, in_batches = [], 0.0, 0
    for run in plan.runs.values():
        calls = plan.store.rows_of(run, "set_aside", "ending, cost")
        lost += sum(
            cost for trial_id, ending, cost in calls if ending == "lost" and (run.id, trial_id) in costs
        )
        in_batches += sum(bool(batch) for _, batch in plan.store.rows_of(run, "pending", "batch"))
    if lost:
        notes.append(f"That includes ${lost:,.4f} that calls whose answers never came may have cost.")
    if in_batches:
        notes.append(f"{in_batches:,} trials are in a batch. Run with --batch to collect them.")
    return notes
