"""What one model's replies to one task show: its findings, what it can see, and whether it takes the view."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import betainc

from vpt.analysis.accuracy import wilson
from vpt.analysis.diagnosis.controls import Control, controls
from vpt.analysis.diagnosis.evidence import is_telling
from vpt.analysis.diagnosis.findings import Finding, Size, chance_of, findings_of, skill_rate
from vpt.analysis.diagnosis.grid import GUESS, SMALLEST, WRONG
from vpt.analysis.diagnosis.regions import Kind, Region, densest, kinds_of, worst_misfit
from vpt.analysis.diagnosis.relabelling import relabelling
from vpt.analysis.diagnosis.staged import Question, Staged
from vpt.tasks.trial import Trial

PASS = 0.9  # the share of right replies that `yes` asks for
SURELY_ABOVE = 0.83  # where the interval of that share must start
USUAL = 0.95  # a kind of question is below PASS by chance if a responder this good could well have scored so
BY_CHANCE = 0.025  # how often such a responder may be refused `yes` for that
FEWEST = 10  # valid replies to test trials, below which nothing is said
TELLING = 4  # trials on which skipping a step gives a wrong answer, below which that step is untested
LARGE = 0.2
VAGUE = 0.75  # the width of an interval that says nothing
CLUSTERED, DECLINES = np.log(4), np.log(25)  # the log odds at which errors, and invalid replies, have a place


class Judgement:
    """`facts` has a row of the trial table for each trial. An answer is a place among its options, or -1."""

    def __init__(
        self, model: Staged, trials: Sequence[Trial], facts: pd.DataFrame, answers: np.ndarray
    ) -> None:
        self.model, self.trials, self.facts = model, trials, facts
        self.valid = answers >= 0
        self.right = answers == [trial.options.index(trial.target) for trial in trials]
        self.chance = np.array([1 / len(trial.options) for trial in trials])
        self.weights = _weights(trials, self.right)
        self.questions = model.questions(trials)
        self.tests = [one for one in self.questions if not one.is_control]
        self.tested = rows_of(self.tests)
        fits = model.fit(self.questions, trials, answers, self.weights)
        self.relabelled = {
            fit.question: rule
            for fit in fits
            if not fit.question.is_control and (rule := relabelling(model, fit, trials, answers))
        }
        if self.relabelled:  # those questions must not lend their false findings to the others
            others = [question for question in self.questions if question not in self.relabelled]
            fits = model.fit(others, trials, answers, self.weights)
        self.fits = {fit.question: fit for fit in fits}

    def accuracy(self, rows: np.ndarray) -> Size:
        """With Wilson's interval. An invalid reply is wrong."""
        return _share(self.right[rows], self.weights[rows])

    @property
    def is_all_relabelled(self) -> bool:
        return list(self.relabelled) == self.tests

    @cached_property
    def kinds(self) -> list[Kind]:
        return kinds_of(self.model.task, self.facts)

    @cached_property
    def expected(self) -> np.ndarray:
        """The chance that the likeliest setting gets each valid reply right."""
        expected = np.full(len(self.trials), np.nan)
        for fit in self.fits.values():
            expected[fit.evidence.rows] = fit.evidence.expected(self.model.shares(fit.best))
        return expected

    @cached_property
    def findings(self) -> list[Finding]:
        """Largest first."""
        if self.valid[self.tested].sum() < FEWEST:
            return self._declines
        # Errors that cluster somewhere, or are worse than chance, are not guesses.
        patterned = {*self.failures, *self.below_chance}
        # Where it mostly declines, the few answers that it lets slip are not how it lapses.
        declined = {one for one in self.tests if (~self.valid[one.rows]).sum() > 2 * self._errors(one)}
        found = list(self._declines)
        for finding in self._fitted_findings:
            spared = (
                patterned | declined if finding.does == GUESS.does else declined if finding.is_lapse else ()
            )
            questions = [one for one in finding.questions if one not in spared]
            if questions and finding not in self.vague:
                found.append(replace(finding, questions=questions))
        return sorted(found, key=lambda finding: -finding.size)

    @cached_property
    def vague(self) -> list[Finding]:
        """Guessing is what a fit falls back on, so guessing of almost any size is no finding yet."""
        guesses = [found for found in self._fitted_findings if found.does == GUESS.does]
        return [found for found in guesses if found.upper - found.lower > VAGUE]

    @cached_property
    def failures(self) -> dict[Question, Region]:
        """Where the errors lie, for each test question whose errors cluster and have no other finding."""
        found = {}
        for question in self._without_finding:
            region = densest(~self.right, self.weights * self.valid, [question], self.kinds)
            if region and region.log_odds > CLUSTERED and region.rate - region.elsewhere > SMALLEST:
                found[question] = region
        return found

    @cached_property
    def below_chance(self) -> list[Question]:
        """The other such questions, if its answers to them are clearly worse than guesses."""
        answered = {
            one: one.rows[self.valid[one.rows]] for one in self._without_finding if one not in self.failures
        }
        return [one for one, rows in answered.items() if self._is_below_chance(rows)]

    @cached_property
    def shapeless(self) -> list[Question]:
        """The weak questions that are left, with no finding and no pattern in their errors."""
        told = {
            *self.failures,
            *self.below_chance,
            *(one for found in self.findings for one in found.questions),
        }
        return [one for one in self.weak if one in self._without_finding and one not in told]

    @cached_property
    def suspected(self) -> set[str]:
        """The findings that are likelier than not on some question, whether or not they can be named."""
        return {
            name
            for fit in self.fits.values()
            for place, axis in enumerate(self.model.axes)
            for name, chance in zip(axis.findings, chance_of(fit, axis, place), strict=True)
            if chance > 0.5
        }

    @cached_property
    def misfits(self) -> dict[Question, tuple[Kind, float, float]]:
        found = {
            one: worst_misfit(self.right, self.expected, self.weights, one, self.kinds)
            for one in self.tests
            if one in self.fits and one not in self.failures
        }
        return {question: misfit for question, misfit in found.items() if misfit}

    @cached_property
    def declining(self) -> Region | None:
        """Where replies most lack an answer, whether or not that is clear."""
        if self.valid.all():
            return None
        region = densest(~self.valid, self.weights, self.questions, self.kinds)
        return region if region and region.rate - region.elsewhere >= SMALLEST else None

    @cached_property
    def controls(self) -> tuple[Control, ...]:
        """Leaving out the trials that a finding says it will get wrong, since those are not poor sight."""
        counted = self.valid.copy()
        for question in {
            one for finding in self.findings if not finding.is_lapse for one in finding.questions
        }:
            if fit := self.fits.get(question):
                unlapsed = fit.evidence.unlapsed(self.model.shares(fit.best))
                if (unlapsed < 0.8).any():
                    counted[np.setdiff1d(question.rows, fit.evidence.rows[unlapsed >= 0.8])] = False
        task = self.model.task
        skills = np.array(task.skills_tested(self.facts), object)
        return controls(task.skills, skills[counted], self.right[counted], self.chance[counted])

    @cached_property
    def unseen(self) -> list[Question]:
        """The test questions whose scenes it cannot make out: a check that they carry, or else any, fails."""
        faults = {control.skill for control in self.controls if control.state == "fault"}
        sets = self.model.task.sets

        def checks(question: Question) -> set[str]:
            own = sets[question.set].checks.get(question.question) if question.set in sets else None
            return {own} if own else set(self.model.task.skills)

        return [question for question in self.tests if faults & checks(question)]

    @cached_property
    def weak(self) -> list[Question]:
        """The test questions that are below PASS by more than chance: alone, as a level, or on one demand."""
        demands = self.model.task.breakdown.demands
        codes = demands(self.facts).cat.codes.to_numpy() if demands else np.zeros(len(self.trials))
        groups = [([one], one.rows) for one in self.tests]
        for one in self.tests if demands else ():
            groups += [([one], one.rows[codes[one.rows] == code]) for code in np.unique(codes[one.rows])]
        for level in dict.fromkeys(one.level for one in self.tests if one.level):
            together = [one for one in self.tests if one.level == level]
            groups.append((together, rows_of(together)))
        found = []
        for questions, rows in groups:
            right, wrong = self._tally(rows)
            is_rare = self._chance_of_so_few(rows, USUAL) < BY_CHANCE / len(groups)
            if right < PASS * (right + wrong) and is_rare:
                found += questions
        return list(dict.fromkeys(found))

    @cached_property
    def passed(self) -> list[Question]:
        """The test questions that it plainly passes."""
        faulted = {one for finding in self.findings for one in finding.questions}
        scores = {one: self.accuracy(one.rows) for one in self.tests if one not in faulted}
        return [one for one, score in scores.items() if score.size >= PASS and score.lower >= 0.7]

    @cached_property
    def untested(self) -> list[str]:
        """The steps of perspective taking that it could have skipped without giving a wrong answer."""
        fits = [self.fits[one] for one in self.tests if one in self.fits]
        return [
            axis.stage.skill
            for place, axis in enumerate(self.model.axes)
            if fits and axis.stage.skill and axis.findings
            if sum(is_telling(fit.evidence.right, place).sum() for fit in fits) < TELLING
        ]

    @cached_property
    def skills(self) -> list[tuple[str, Question, Size]]:
        """For a task of several steps, how often each is taken on each test question, lapses aside."""
        steps = [(place, axis.stage.skill) for place, axis in enumerate(self.model.axes) if axis.stage.skill]
        rates = [
            (skill, one, skill_rate(self.model, [self.fits[one]], place))
            for one in (self.tests if len(steps) > 1 else ())
            if one in self.fits and one not in self.unseen
            for place, skill in steps
            if is_telling(self.fits[one].evidence.right, place).sum() >= TELLING
        ]
        return [(skill, one, rate) for skill, one, rate in rates if rate.upper - rate.lower < VAGUE]

    @cached_property
    def takes_perspective(self) -> str:
        if self.valid[self.tested].sum() < FEWEST or self.is_all_relabelled:
            return "unknown"
        overall = self.accuracy(self.tested)
        faulted = self.weak or any(finding.size >= LARGE for finding in self.findings)
        if not faulted and overall.size >= PASS:
            is_clear = overall.lower >= SURELY_ABOVE and not self.untested and not self._likely_has_shortcut
            return "yes" if is_clear else "unknown"
        if not faulted and overall.upper >= USUAL:
            return "unknown"
        if any(self._shows_skill(question) for question in self.tests):
            return "partly"
        # A question alone may have too few trials to show a step, so they are also taken together.
        pooled = [(self.accuracy(rows), self.chance[rows].mean()) for rows in self._unfaulted_steps()]
        if any(score.lower > chance + 0.05 for score, chance in pooled):
            return "partly"
        is_open = any(score.upper > (1 + chance) / 2 for score, chance in pooled)
        if is_open and all(finding.is_lapse for finding in self.findings):
            return "unknown"
        mostly_invalid = self.valid[self.tested].mean() < 0.5
        nothing_tested = self.untested and len(self.untested) == sum(
            bool(a.stage.skill) for a in self.model.axes
        )
        blind = self.unseen == self.tests or self.may_be_blind
        return "unknown" if mostly_invalid or nothing_tested or blind else "no"

    @cached_property
    def may_be_blind(self) -> bool:
        """Nothing shows that it makes out the scene: no control, and no error that depends on it."""
        sees = any(control.state == "passed" for control in self.controls)
        return (
            not sees
            and not self.failures
            and all(finding.is_lapse for finding in self.findings)
            and bool(self.findings or self.vague)
        )

    @cached_property
    def _likely_has_shortcut(self) -> bool:
        """Though not surely enough to name it."""
        return any(
            fit.marginals[place] @ (axis.sizes > 2 * LARGE).any(axis=1) > 0.5
            for question, fit in self.fits.items()
            for place, axis in enumerate(self.model.axes[:-1])
            if not question.is_control
        )

    @cached_property
    def _fitted_findings(self) -> list[Finding]:
        found = findings_of(self.model, list(self.fits.values()))
        return [finding for finding in found if finding.name != WRONG.finding]

    @cached_property
    def _declines(self) -> list[Finding]:
        region = self.declining
        if not region or region.log_odds < DECLINES:
            return []
        does = f"gives no answer {region.kind.words}".strip()
        of = "of those trials" if region.kind.words else "of trials"
        size = _share(~self.valid[region.rows], self.weights[region.rows])
        filters = {**region.kind.shown_by, "outcome": "invalid"}
        return [Finding("declines", does, of, region.questions, *size, shown_by=filters)]

    @cached_property
    def _without_finding(self) -> list[Question]:
        """The test questions with errors to explain, and nothing but guessing to explain them."""
        told = {one for found in self._fitted_findings if found.does != GUESS.does for one in found.questions}
        told.update(self.relabelled)
        answered = {one: one.rows[self.valid[one.rows]] for one in self.tests if one not in told}
        return [one for one, rows in answered.items() if len(rows) and self.right[rows].mean() < PASS]

    def _unfaulted_steps(self) -> Iterator[np.ndarray]:
        """For each step with no finding, the replies that test it. With nothing to go on, all valid ones."""
        evidence = [self.fits[one].evidence for one in self.tests if one in self.fits]
        steps = [
            (place, axis) for place, axis in enumerate(self.model.axes) if axis.stage.skill and axis.findings
        ]
        if not (evidence and steps):
            yield self.tested[self.valid[self.tested]]
            return
        found = {finding.name for finding in self.findings if not finding.is_lapse}
        for place, axis in steps:
            rows = np.concatenate([one.rows[is_telling(one.right, place)] for one in evidence])
            if len(rows) and found.isdisjoint(axis.findings):
                yield rows

    def _tally(self, rows: np.ndarray) -> tuple[float, float]:
        """The weighted counts of right replies and of wrong ones."""
        return self.weights[rows] @ self.right[rows], self.weights[rows] @ ~self.right[rows]

    def _chance_of_so_few(self, rows: np.ndarray, accuracy: float) -> float:
        """That a responder of this accuracy gets no more of these right than it did."""
        right, wrong = self._tally(rows)
        return betainc(wrong, right + 1, 1 - accuracy)

    def _is_below_chance(self, rows: np.ndarray) -> bool:
        """Allowing for the number of questions on which a guesser could be unlucky."""
        chance = self.chance[rows].mean()
        is_rare = self._chance_of_so_few(rows, chance) < BY_CHANCE / len(self.tests)
        return is_rare and self.accuracy(rows).upper < chance - 0.02

    def _errors(self, question: Question) -> int:
        return int((self.valid & ~self.right)[question.rows].sum())

    def _shows_skill(self, question: Question) -> bool:
        """Whether it takes some step on a fair share of trials, and beats chance where that step tells."""
        rows = question.rows[self.valid[question.rows]]
        fit = self.fits.get(question)
        if fit is None or not any(axis.stage.skill and axis.findings for axis in self.model.axes):
            return bool(len(rows)) and self.accuracy(rows).lower > (1 + self.chance[rows].mean()) / 2
        for place, axis in enumerate(self.model.axes):
            telling = (
                fit.evidence.rows[is_telling(fit.evidence.right, place)] if axis.stage.skill else rows[:0]
            )
            if len(telling) < TELLING:
                continue
            # Shortcuts can be right too. Those found anywhere in this stage do not count as the skill.
            found = {finding.name for finding in self.findings}
            shortcuts = [one.replaces and one.finding in found for one in axis.stage.error_types]
            taken = 1 - fit.marginals[place] @ axis.shares[:, 1:] @ shortcuts
            score, chance = self.accuracy(telling), self.chance[telling].mean()
            unlapsed = fit.marginals[-1] @ self.model.axes[-1].shares[:, 0]
            if (
                taken * unlapsed > 0.25
                and score.lower > min(chance, 0.15)
                and self.accuracy(rows).lower > chance
            ):
                return True
        return False


def rows_of(questions: Sequence[Question]) -> np.ndarray:
    return np.concatenate([np.zeros(0, int), *(question.rows for question in questions)])


def _share(happened: np.ndarray, weights: np.ndarray) -> Size:
    count, total = min(weights @ happened, weights.sum()), weights.sum()
    return Size(float(count / total), *map(float, wilson(count, total)))


def _weights(trials: Sequence[Trial], right: np.ndarray) -> np.ndarray:
    """Replies to one picture and prompt count for less, the more alike they are. If all alike, for one."""
    shown = [(trial.set, trial.question, trial.file_name or trial.trial_id, trial.prompt) for trial in trials]
    codes: dict[tuple, int] = {}
    picture = np.array([codes.setdefault(key, len(codes)) for key in shown])
    repeats, scored = np.bincount(picture), np.bincount(picture, right)
    pairs, share = (repeats * (repeats - 1)).sum(), right.mean()
    likeness = 1.0
    if pairs and 0 < share < 1:
        likeness = 1 - (scored * (repeats - scored)).sum() / pairs / (share * (1 - share))
    return 1 / (1 + (repeats[picture] - 1) * np.clip(likeness, 0, 1))
