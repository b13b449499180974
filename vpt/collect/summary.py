"""How a run went."""

import math
import shlex
from collections import Counter
from dataclasses import dataclass, field

import pandas as pd

from vpt.analysis.scorecard import card, marks, scores
from vpt.results.reply import Reply
from vpt.results.scoring import score
from vpt.results.store import Result, Run
from vpt.results.table import results_table
from vpt.tasks.trial import Trial


@dataclass
class Summary:
    """Counts every trial asked for, whether this call answered it or an earlier one did."""

    model: str
    source: str
    trials: int
    already_stored: int = 0
    cost: float | None = None  # US dollars; None where no price is known
    notes: list[str] = field(default_factory=list)
    estimate: str = ""  # a dry run's
    verdict: str = ""  # an adaptive run's, which is shown in place of its accuracy
    results: str = "results"  # the folder, for the command to try next
    requested: str = ""  # the name that a server was asked for
    _invalid: Counter[str] = field(default_factory=Counter)  # how those replies begin
    _counts: Counter[str] = field(default_factory=Counter)  # of statuses and endings
    _unmarked: list[Result] = field(default_factory=list)
    _marks: list[pd.DataFrame] = field(default_factory=list)
    _errors: Counter[str] = field(default_factory=Counter)
    _versions: set[str] = field(default_factory=set)
    _lowest_limit: float = math.inf
    _has_uncounted_tokens: bool = False

    @property
    def replies(self) -> int:
        return self._counts["answered"] + self._counts["invalid"]

    @property
    def complete(self) -> bool:
        return self.replies == self.trials

    def count(self, trial: Trial, reply: Reply, screen: bool = False) -> None:
        _, status = score(reply, trial.options, prompt=trial.prompt)
        self._counts.update([status, reply.ending])
        self._unmarked.append(Result(Run(self.model, self.source, {}), trial, reply, screen))
        if len(self._unmarked) == 1000:
            self._mark()
        if reply.cost is not None:
            self.cost = (self.cost or 0) + reply.cost
        if reply.cost and reply.input_tokens is None:
            self._has_uncounted_tokens = True
        if status == "invalid":
            self._invalid[(reply.text or "").strip()[:100]] += 1
        if reply.error:
            self._errors[reply.error] += 1
        if reply.model_version:
            self._versions.add(reply.model_version)
        if reply.ending == "truncated":
            self._lowest_limit = min(self._lowest_limit, reply.max_tokens or math.inf)

    def _mark(self) -> None:
        """Reduces the waiting results to their marks, so that a long run keeps no trial in memory."""
        if self._unmarked:
            self._marks.append(marks(results_table(self._unmarked)).assign(model=self.model))
            self._unmarked = []

    def __repr__(self) -> str:
        if self.estimate:
            return "\n".join([self.estimate, *self.notes])
        lines = [
            f"{self.model} ({self.source}): {self.replies:,} of {self.trials:,} trials have a reply; "
            f"{self.already_stored:,} were already stored."
        ]
        if self.replies and not self.verdict:
            self._mark()
            lines.append(card(scores(pd.concat(self._marks)), named=False))
        cost = "not known (no price; see --price)" if self.cost is None else f"${self.cost:,.4f}"
        if self._has_uncounted_tokens:
            cost += " (an estimate: some replies came without token counts)"
        lines += [f"Cost: {cost}.", *self._warnings(), *self.notes]
        if self.verdict:
            lines += ["", self.verdict]
        elif self.replies and self.complete:  # otherwise the next thing to do is to run again
            lines.append(f"Next, to see why it errs: {self._next_command()}")
        return "\n".join(lines)

    def _next_command(self) -> str:
        folder = [] if self.results == "results" else ["--results", self.results]
        return shlex.join(["vpt", "diagnose", *folder])

    def _warnings(self) -> list[str]:
        warnings = []
        if 5 * self._invalid.total() > self.replies:
            ((text, count),) = self._invalid.most_common(1)
            warnings.append(
                f"{self._invalid.total():,} replies name no option. The commonest ({count:,}) is: {text!r}"
            )
        if refused := self._counts["refused"]:
            warnings.append(f"{refused:,} refused, and counted as invalid.")
        if truncated := self._counts["truncated"]:
            warnings.append(
                f"{truncated:,} truncated by the limit of {self._lowest_limit:,} tokens, and counted as "
                "invalid unless the reply is a bare answer. Raise --max-tokens and run again: only those "
                "are asked again."
            )
        if unfinished := self._counts["unfinished"]:
            warnings.append(f"{unfinished:,} never submitted an answer within the loop's bound.")
        if self._errors:
            warnings.append(
                f"{self._counts['failed']:,} failed and are not scored; run again to ask them. "
                f"The commonest cause: {self._errors.most_common(1)[0][0]}"
            )
        versions = ", ".join(sorted(self._versions)[:5])
        if len(self._versions) == 1 and self.requested not in ("", versions):
            warnings.append(f"The server says that {versions!r} answered, where {self.requested} was asked.")
        if len(self._versions) > 1:
            warnings.append(
                f"Several versions of the model answered ({versions}). The results keep them apart."
            )
        return warnings
