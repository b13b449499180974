"""What one model's replies to one task show: its levels, the word for them, where it errs, and why."""

from functools import cached_property

import numpy as np
import pandas as pd

from vpt.analysis.diagnosis.findings import Finding, findings_of
from vpt.analysis.diagnosis.levels import Level, Word, levels_of, word_for
from vpt.analysis.diagnosis.likelihood import AskedQuestion, Evidence, Fitted, Grid
from vpt.analysis.diagnosis.priors import GUESS, SMALLEST
from vpt.analysis.diagnosis.residuals import Cluster, densest, misfit, subsets_of
from vpt.analysis.score import is_uneven, marks
from vpt.analysis.selection import fair_sample

LARGEST_Z = 3.2  # of a misfit, in an account that reproduces the answers
LARGE = 0.2  # a finding of this size rules out `yes`
FEWEST = 8  # valid replies to a question, below which it gets no finding
FEWEST_IN_A_CLUSTER = 5
VAGUE = 0.6  # the width of a size's interval that says nothing
CLUSTERED = np.log(10)  # the log odds at which errors are said to lie in one place
DECLINES = np.log(25)  # and invalid replies, which is a finding


class Verdict:
    """`rows` are one model's rows of the results table, for the grid's task."""

    def __init__(self, grid: Grid, rows: pd.DataFrame) -> None:
        has_failed = rows["status"] == "failed"
        self.grid, self.failed = grid, rows[has_failed]
        table = rows[fair_sample(rows, has_failed) & ~has_failed].reset_index(drop=True)
        self.table = table.assign(**marks(table)[["picture", "baseline"]])
        self.right = table["correct"].to_numpy(bool)
        self.valid = (table["status"] == "answered").to_numpy()
        self.questions = grid.questions(table)
        self.tests = [question for question in self.questions if not question.is_control]
        self.subsets = subsets_of(grid.task, table)
        self.weights = _weights(self.table, self.right)

    @cached_property
    def overall(self) -> Level:
        tests = self.table[~self.table["is_control"]]
        asked = pd.concat([tests, self.failed[~self.failed["is_control"]]])
        return Level.of("Test trials", tests, by_question=is_uneven(asked))

    @cached_property
    def levels(self) -> list[Level]:
        return levels_of(self.grid.task, self.overall.rows) if self.tests else []

    @cached_property
    def word(self) -> Word:
        if not self.tests:
            return Word("unknown", "all failed" if len(self.failed) else "no tests")
        is_faulted = any(finding.size >= LARGE for finding in self.findings)
        is_faulted |= any(self.right[cluster.rows].mean() < 0.5 for cluster in self.clusters)
        return word_for(self.levels, self.overall, self.failed[~self.failed["is_control"]], is_faulted)

    @cached_property
    def clusters(self) -> list[Cluster]:
        """Where each test question's errors lie, if clearly in one place. It describes, so repeats count."""
        each = np.ones(len(self.table))
        found = (densest(~self.right, each, [question], self.subsets) for question in self.tests)
        clear = (one for one in found if one and one.log_odds > CLUSTERED)
        return [one for one in clear if one.excess >= SMALLEST and len(one.rows) >= FEWEST_IN_A_CLUSTER]

    @cached_property
    def evidence(self) -> dict[AskedQuestion, Evidence]:
        """For the questions that the error model covers."""
        found = {one: self.grid.evidence(one, self.table, self.weights) for one in self.questions}
        return {question: evidence for question, evidence in found.items() if evidence}

    @cached_property
    def fits(self) -> dict[AskedQuestion, Fitted]:
        """The questions whose answers the error model reproduces. The others lend nothing to their fit."""
        evidence = dict(self.evidence)
        logs = {question: self.grid.log_likelihood(one) for question, one in evidence.items()}
        while True:
            fits = {fit.question: fit for fit in self.grid.fit(evidence, logs)}
            misfits = {question: self._misfit(fit) for question, fit in fits.items()}
            if max(misfits.values(), default=0) <= LARGEST_Z:
                return fits
            del evidence[max(misfits, key=misfits.__getitem__)]  # one at a time: it may have misled the rest

    @cached_property
    def findings(self) -> list[Finding]:
        """Largest first."""
        fits = [fit for fit in self.fits.values() if len(fit.evidence.rows) >= FEWEST]
        found, fitted = self._declines(), findings_of(self.grid, fits)
        explained = {question for one in fitted if one.does != GUESS.does for question in one.questions}
        uneven = {cluster.questions[0] for cluster in self.clusters} - explained
        for finding in fitted:
            # Guessing is what a fit falls back on, so it needs a clear size, and errors that lie all over.
            is_clear = finding.upper - finding.lower < VAGUE and uneven.isdisjoint(finding.questions)
            if finding.does != GUESS.does or is_clear:
                found.append(finding.scaled(self._share_valid(finding)))
        return sorted((one for one in found if one.size >= SMALLEST), key=lambda finding: -finding.size)

    @cached_property
    def unexplained(self) -> list[AskedQuestion]:
        """The test questions that have no finding."""
        explained = {question for finding in self.findings for question in finding.questions}
        return [one for one in self.tests if one not in explained]

    @cached_property
    def fitted_accuracy(self) -> np.ndarray:
        """The chance that the fit gets each valid reply right, where there is a fit."""
        chances = np.where(self.valid, np.nan, 0)
        for fit in self.fits.values():
            targets = [trial.options.index(trial.target) for trial in fit.evidence.trials]
            chances[fit.evidence.rows] = self.grid.expected(fit)[np.arange(len(targets)), targets]
        return chances

    def _misfit(self, fit: Fitted) -> float:
        """Checks how often it gives the right answer, the likeliest and each word, on each subset."""
        evidence, chances = fit.evidence, self.grid.expected(fit)
        words = list(dict.fromkeys(option for trial in evidence.trials for option in trial.options))[:32]
        observed = np.zeros((len(chances), 2 + len(words)))
        expected = np.full(observed.shape, np.nan)
        for row, (trial, answer) in enumerate(zip(evidence.trials, evidence.answers, strict=True)):
            likeliest = trial.options[chances[row].argmax()] if chances[row].max() > 0.6 else None
            for column, word in enumerate([trial.target, likeliest, *words]):
                if word in trial.options:
                    place = trial.options.index(word)
                    observed[row, column], expected[row, column] = answer == place, chances[row, place]
        weights = np.array([subset.rows[evidence.rows] for subset in self.subsets]) * evidence.weights
        return misfit(observed, expected, weights)

    def _share_valid(self, finding: Finding) -> float:
        """Of the replies that could show the finding. The fit sees no others."""
        rows = np.concatenate([question.rows for question in finding.questions])
        kind = next((one for one in self.subsets if one.shown_by == finding.shown_by), self.subsets[0])
        return float(self.valid[rows[kind.rows[rows]]].mean()) if kind.rows[rows].any() else 0

    def _declines(self) -> list[Finding]:
        cluster = (
            None if self.valid.all() else densest(~self.valid, self.weights, self.questions, self.subsets)
        )
        if not cluster or cluster.log_odds < DECLINES or cluster.excess < SMALLEST:
            return []
        rows = self.table.iloc[np.concatenate([question.rows for question in cluster.questions])]
        share = Level.of("", rows.assign(correct=rows["status"] == "invalid"))
        does = f"gives no answer{cluster.subset.words and ', mostly '}{cluster.subset.words}"
        filters = {**cluster.subset.shown_by, "outcome": "invalid"}
        return [
            Finding("declines", does, cluster.questions, share.accuracy, share.lower, share.upper, filters)
        ]


def _weights(table: pd.DataFrame, right: np.ndarray) -> np.ndarray:
    """Replies to one picture and prompt count for less, the more alike they are. If all alike, for one."""
    shown = table.groupby(["set", "question", "picture", "prompt"], observed=True).ngroup().to_numpy()
    repeats, scored = np.bincount(shown), np.bincount(shown, right)
    pairs, likeness = (repeats * (repeats - 1)).sum(), 1.0
    if pairs and 0 < (share := right.mean()) < 1:
        likeness = 1 - (scored * (repeats - scored)).sum() / pairs / (share * (1 - share))
    return 1 / (1 + (repeats[shown] - 1) * np.clip(likeness, 0, 1))
