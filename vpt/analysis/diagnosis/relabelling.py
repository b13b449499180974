"""Answers that follow from the right one by a fixed rule, such as columns lettered from the other side.

No stage gives such answers, so the fit would put them down to a heap of unrelated findings.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from vpt.analysis.diagnosis.staged import MOST_WEIGHT, Fitted, Staged
from vpt.tasks.trial import Trial

CLEARLY = np.log(1000)  # the Bayes factor by which the rule must beat the likeliest setting
SLIPS = (0.02, 0.15, 0.3)


def relabelling(model: Staged, fit: Fitted, trials: Sequence[Trial], answers: np.ndarray) -> dict[str, str]:
    """The wrong answer that it gives for each right one, commonest first. Empty if the fit does as well."""
    rows, weights = fit.evidence.rows, fit.evidence.weights
    given: dict[str, Counter[str]] = defaultdict(Counter)
    for row, weight in zip(rows.tolist(), weights.tolist(), strict=True):
        given[trials[row].target][trials[row].options[answers[row]]] += weight
    usual = {target: counts.most_common(1)[0][0] for target, counts in given.items()}
    followed = Counter({target: given[target][answer] for target, answer in usual.items()})
    rule = {target: usual[target] for target, _ in followed.most_common() if usual[target] != target}
    if len(rule) < 2 or len(set(rule.values())) <= len(rule) / 2:  # that is a favourite answer
        return {}
    total = weights.sum()
    if sum(followed[target] for target in rule) < total / 2:
        return {}
    options = max(len(trials[row].options) for row in rows)
    by_rule = _log_likelihood(followed.total(), total, options)
    by_fit = fit.evidence.log_likelihood([shares[None] for shares in model.shares(fit.best)]).item()
    # Each entry of the rule was read off the replies, and pays for that.
    log_odds = (by_rule - by_fit) * min(1, MOST_WEIGHT / total) - len(usual) * np.log(options)
    return rule if log_odds > CLEARLY else {}


def _log_likelihood(followed: float, total: float, options: int) -> float:
    """Of replies that follow a rule this often, and otherwise slip to any other option."""
    slipped = total - followed
    return max(followed * np.log(1 - slip) + slipped * np.log(slip / (options - 1)) for slip in SLIPS)
