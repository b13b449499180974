"""How a run went."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from vpt.query.reply import Reply
from vpt.results.intervals import wilson
from vpt.results.scoring import score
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
    _tasks: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    _errors: Counter[str] = field(default_factory=Counter)
    _versions: set[str] = field(default_factory=set)
    _lowest_limit: float = math.inf

    @property
    def replies(self) -> int:
        return self._total("answered") + self._total("invalid")

    @property
    def complete(self) -> bool:
        return self.replies == self.trials

    def count(self, trial: Trial, reply: Reply) -> None:
        answer, status = score(reply, trial.options)
        self._tasks[trial.task].update({status: 1, reply.ending: 1, "correct": answer == trial.target})
        if reply.cost is not None:
            self.cost = (self.cost or 0) + reply.cost
        if reply.error:
            self._errors[reply.error] += 1
        if reply.model_version:
            self._versions.add(reply.model_version)
        if reply.ending == "truncated":
            self._lowest_limit = min(self._lowest_limit, reply.max_tokens or math.inf)

    def __repr__(self) -> str:
        if self.estimate:
            return "\n".join([self.estimate, *self.notes])
        lines = [
            f"{self.model} ({self.source}): {self.replies:,} of {self.trials:,} trials have a reply; "
            f"{self.already_stored:,} were already stored."
        ]
        for task, counts in sorted(self._tasks.items()):
            scored = counts["answered"] + counts["invalid"]
            accuracy = f"accuracy {_proportion(counts['correct'], scored)}" if scored else "no replies"
            lines.append(f"  {task}: {accuracy}; {counts['invalid']:,} invalid, {counts['failed']:,} failed")
        cost = "not known (no price; see --price)" if self.cost is None else f"${self.cost:,.4f}"
        return "\n".join([*lines, f"Cost: {cost}.", *self._warnings(), *self.notes])

    def _warnings(self) -> list[str]:
        warnings = []
        if refused := self._total("refused"):
            warnings.append(f"{refused:,} refused, and counted as invalid.")
        if truncated := self._total("truncated"):
            warnings.append(
                f"{truncated:,} truncated by the limit of {self._lowest_limit:,} tokens, and counted as "
                "invalid unless the reply is a bare answer. Raise --max-tokens and run again: only those "
                "are asked again."
            )
        if unfinished := self._total("unfinished"):
            warnings.append(f"{unfinished:,} never submitted an answer within the loop's bound.")
        if self._errors:
            warnings.append(
                f"{self._total('failed'):,} failed and are not scored; run again to ask them. "
                f"The commonest cause: {self._errors.most_common(1)[0][0]}"
            )
        if len(self._versions) > 1:
            versions = ", ".join(sorted(self._versions)[:5])
            warnings.append(
                f"Several versions of the model answered ({versions}). The results keep them apart."
            )
        return warnings

    def _total(self, kind: str) -> int:
        return sum(counts[kind] for counts in self._tasks.values())


def _proportion(correct: int, total: int) -> str:
    lower, upper = wilson(correct, total)
    return f"{correct / total:.3f} (95% interval {lower:.3f} to {upper:.3f}, n = {total:,})"
