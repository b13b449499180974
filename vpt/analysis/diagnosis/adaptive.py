"""The `adaptive` preset: asks in rounds, each chosen by what the replies so far leave in doubt."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import compress, islice
from typing import Any

import numpy as np
import pandas as pd

from vpt.analysis.diagnosis import controls
from vpt.analysis.diagnosis.doubts import Candidates, Doubt, doubts_of, most_telling, unsettled_in
from vpt.analysis.diagnosis.evidence import is_covered, is_telling
from vpt.analysis.diagnosis.judging import DECLINES, PASS, Judgement
from vpt.analysis.diagnosis.staged import Question, Staged
from vpt.results.reply import Reply
from vpt.results.scoring import score
from vpt.tasks import as_list, get, make_trial, select, take_turns
from vpt.tasks.trial import Trial, TrialId

Ask = Callable[[list[TrialId]], Sequence[str | None]]

OPENING = controls.FEWEST  # trials of each question in the first round, in the preset's own balanced order
ROUND = 10  # trials of each task in a later round, or an eighth of those so far if that is more
AT_FIRST, AHEAD = 96, 12  # scenes of a question to choose from, and how many each round adds
WITHOUT_SCREEN = 400  # the most trials of a task that has no `screen` preset
PATIENCE = 240  # trials of a task, after which none is asked for the sake of a close call
# The least that one trial must do for a doubt, before and after that. Otherwise these trials can't settle it.
LEAST_GAIN, LEAST_LATE_GAIN = 0.025, 0.06
EACH_STEP, EACH_STEP_FOR_YES = 3, 8  # trials of each question on which skipping a step would show
UNANSWERED = 8  # invalid replies to the trials chosen for a doubt, after which it is given up


def rounds(tasks: str | Sequence[str] | None, seed: int, ask: Ask, **chosen: Any) -> None:
    """Asks until the findings are settled, or each task has had as many trials as `screen` gives it.

    `ask` returns the replies' texts in order, with None for a failed call. The same replies always lead to
    the same rounds. `chosen` is as for `vpt.tasks.select`.
    """
    follow(at_most(tasks, seed, **chosen), ask)


def at_most(tasks: str | Sequence[str] | None, seed: int, **chosen: Any) -> list[TrialId]:
    """As many trials, of the same questions, as the rounds can ask."""
    names, limit = as_list(tasks), chosen.pop("limit", None)
    keys = select(names, "smoke", seed, **chosen)
    screened = any(get(key.task).screen for key in keys)
    streams = [select(names, "screen", seed, **chosen)] if screened else []
    # A task with no `screen` is asked only if it is named, or there is no other.
    for name in dict.fromkeys(
        key.task for key in keys if not get(key.task).screen and (names or not screened)
    ):
        examples = list({(key.set, key.question): key for key in keys if key.task == name}.values())
        numbers = range(get(name, examples[0].version).scenes.get("paper", 0))
        every = (key._replace(number=number) for number in numbers for key in examples)
        streams.append(list(islice(every, WITHOUT_SCREEN)))
    return list(islice(take_turns(streams), limit))


def follow(bound: Sequence[TrialId], ask: Ask) -> None:
    """`rounds`, for the trials that `at_most` gave."""
    names = dict.fromkeys(key.task for key in bound)
    inquiries = {name: Inquiry([key for key in bound if key.task == name]) for name in names}
    while keys := list(take_turns([one.next_round() for one in inquiries.values()])):
        texts = ask(keys)
        if all(text is None for text in texts):
            return
        for key, text in zip(keys, texts, strict=True):
            inquiries[key.task].take(key, text)


class Remembering:
    """`ErrorModel.chances`, worked out once for each trial."""

    def __init__(self, chances: Callable[[Sequence[Trial]], np.ndarray]) -> None:
        self._chances = chances
        self._known: dict[str, np.ndarray] = {}

    def __call__(self, trials: Sequence[Trial]) -> np.ndarray:
        if new := [trial for trial in trials if trial.trial_id not in self._known]:
            for trial, chances in zip(new, self._chances(new), strict=True):
                self._known[trial.trial_id] = chances[..., : len(trial.options)]
        known = [self._known[trial.trial_id] for trial in trials]
        widest = max(len(trial.options) for trial in trials)
        stacked = np.zeros((len(trials), *known[0].shape[:-1], widest), np.float32)
        for row, chances in zip(stacked, known, strict=True):
            row[..., : chances.shape[-1]] = chances
        return stacked


class Pool:
    """The `paper` preset's trials of one question that have not been asked. They are made as needed."""

    def __init__(self, model: Staged, example: TrialId) -> None:
        self._model = model
        self._coming = self._distinct(example)
        self._waiting = list(islice(self._coming, AT_FIRST))
        if self._waiting:
            model.error_model.chances(self._waiting)  # many at once are much cheaper

    def in_order(self, count: int) -> list[Trial]:
        self._waiting += islice(self._coming, max(0, count - len(self._waiting)))
        return self.remove(self._waiting[:count])

    def candidates(self) -> Candidates | None:
        self._waiting += islice(self._coming, AHEAD)
        if not self._waiting:
            return None
        chances = self._model.error_model.chances(self._waiting)
        covered = is_covered(self._waiting, chances)
        return Candidates(list(compress(self._waiting, covered)), chances[covered]) if covered.any() else None

    def remove(self, trials: list[Trial]) -> list[Trial]:
        gone = {trial.trial_id for trial in trials}
        self._waiting = [trial for trial in self._waiting if trial.trial_id not in gone]
        return trials

    def _distinct(self, example: TrialId) -> Iterator[Trial]:
        """A repeated picture would tell little."""
        seen = set()
        for number in range(self._model.task.scenes.get("paper", 0)):
            trial = make_trial(example._replace(number=number))
            if (trial.file_name, trial.prompt) not in seen:
                seen.add((trial.file_name, trial.prompt))
                yield trial


class Inquiry:
    """One task's rounds."""

    def __init__(self, bound: Sequence[TrialId]) -> None:
        self._model = Staged(get(bound[0].task, bound[0].version))
        self._model.error_model = replace(
            self._model.error_model, chances=Remembering(self._model.error_model.chances)
        )
        self._most, self._asked, self._settled = len(bound), 0, False
        examples = {(key.set, key.question): key for key in bound}
        self._pools = {name: Pool(self._model, examples[name]) for name in sorted(examples)}
        self._out: dict[str, Trial] = {}  # this round's
        self._trials: list[Trial] = []
        self._answers: list[int] = []
        self._chosen_for: dict[str, tuple[str, str]] = {}  # by trial: a question, and a finding in doubt
        self._unanswered: Counter[tuple[str, str]] = Counter()

    def next_round(self) -> list[TrialId]:
        room = self._most - self._asked
        trials = [] if self._settled or not room else self._choose()[:room]
        self._settled = not trials
        self._asked += len(trials)
        self._out = {trial.trial_id: trial for trial in trials}
        return [TrialId.parse(trial.trial_id) for trial in trials]

    def take(self, key: TrialId, text: str | None) -> None:
        if text is not None:
            trial = self._out[str(key)]
            answer, _ = score(Reply(text), trial.options, prompt=trial.prompt)
            self._trials.append(trial)
            self._answers.append(-1 if answer is None else trial.options.index(answer))
            if answer is None and trial.trial_id in self._chosen_for:
                self._unanswered[self._chosen_for[trial.trial_id]] += 1

    def _choose(self) -> list[Trial]:
        if not self._asked:
            further = self._model.task.screen_sets  # these matter only through the doubts that they settle
            counts = {name: 2 if name[0] in further else OPENING for name in self._pools}
            return list(take_turns(self._pools[name].in_order(count) for name, count in counts.items()))
        if not self._trials:
            return []
        facts = pd.DataFrame(
            {"set": one.set, "question": one.question, "target": one.target, **one.conditions}
            for one in self._trials
        )
        so_far = Judgement(self._model, self._trials, facts, np.array(self._answers))
        size = max(ROUND, self._asked // 8)
        if telling := self._for_each_step(so_far) + self._telling(so_far, size):
            return telling
        questions = _close_calls(so_far) if self._asked < PATIENCE else []
        return list(take_turns(self._pool(one).in_order(-(-size // len(questions))) for one in questions))

    def _for_each_step(self, so_far: Judgement) -> list[Trial]:
        """Trials on which skipping a step would show, for each test question that has had too few."""
        least = EACH_STEP_FOR_YES if _is_faultless(so_far) else EACH_STEP
        steps = [place for place, axis in enumerate(self._model.axes) if axis.stage.skill and axis.findings]
        chosen: list[Trial] = []
        for question in (one for one in so_far.tests if one in so_far.fits):
            asked = [so_far.trials[row] for row in question.rows]
            for place in steps:
                lacking = least - self._shows_step(asked, place).sum()
                if lacking > 0 and (found := self._pool(question).candidates()):
                    showing = compress(found.trials, self._shows_step(found.trials, place))
                    asked += self._pool(question).remove(list(islice(showing, lacking)))
            chosen += asked[len(question.rows) :]
        return chosen

    def _shows_step(self, trials: list[Trial], place: int) -> np.ndarray:
        targets = [trial.options.index(trial.target) for trial in trials]
        return is_telling(
            self._model.error_model.chances(trials)[np.arange(len(trials)), ..., targets], place
        )

    def _telling(self, so_far: Judgement, size: int) -> list[Trial]:
        fits = list(so_far.fits.values())
        candidates, doubts = {}, {}
        for place, fit in enumerate(fits):
            unsettled = list(unsettled_in(self._model, fits, fit, _is_faultless(so_far)))
            if unsettled and (found := self._pool(fit.question).candidates()):
                own = doubts_of(self._model, fit, unsettled, found)
                if live := [one for one in own if self._is_worth_asking(fit.question, one)]:
                    candidates[place], doubts[place] = found, live
        chosen = []
        for place, number, finding in most_telling(doubts, size):
            question, trial = fits[place].question, candidates[place].trials[number]
            chosen += self._pool(question).remove([trial])
            self._chosen_for[trial.trial_id] = question.name, finding
        return chosen

    def _is_worth_asking(self, question: Question, doubt: Doubt) -> bool:
        least = LEAST_GAIN if self._asked < PATIENCE else LEAST_LATE_GAIN
        return doubt.gain >= least and self._unanswered[question.name, doubt.finding] < UNANSWERED

    def _pool(self, question: Question) -> Pool:
        return self._pools[question.set, question.question]


def _is_faultless(so_far: Judgement) -> bool:
    """Whether it may be heading for `yes`."""
    return not so_far.suspected and so_far.valid.mean() >= PASS


def _close_calls(so_far: Judgement) -> list[Question]:
    """The questions on which ordinary trials would settle something that the staged model leaves out."""
    if so_far.valid.mean() < 0.2:
        return []
    declining = so_far.declining
    if declining and (~so_far.valid).sum() > 1 and -2 < declining.log_odds < DECLINES + 1:
        return so_far.tests
    if so_far.vague:
        return so_far.vague[0].questions
    if not so_far.findings and not so_far.relabelled and so_far.takes_perspective != "yes":
        return so_far.weak or so_far.tests
    doubtful = {control.skill for control in so_far.controls if control.state == "doubtful"}
    sets = so_far.model.task.sets
    return [one for one in so_far.questions if sets[one.set].checks.get(one.question) in doubtful]
