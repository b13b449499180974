"""Replies marked right or wrong, with no more of their trials than a scorecard needs."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import jiter

from vpt.results.card import Facts, facts_of
from vpt.results.labels import Arm, names_of
from vpt.results.reply import Reply
from vpt.results.scoring import score
from vpt.results.store import Result, Run, Store, _hash
from vpt.tasks.trial import Trial

_AT_ONCE = 500  # trials read from a store


class Mark(NamedTuple):
    facts: Facts
    status: str
    correct: bool
    screen: bool


class Marked(NamedTuple):
    """One arm's marks, under the columns that name it in the results table."""

    model: str
    model_name: str
    source: str
    task: str
    trial_id: str  # of any one of its trials, which tells their version and variant
    marks: list[Mark]


class _Key(NamedTuple):
    """What is kept of a trial."""

    trial_id: str
    task: str
    prompt: str
    options: tuple[str, ...]
    target: str
    facts: Facts

    @classmethod
    def of(cls, trial: Trial) -> "_Key":
        return cls(trial.trial_id, trial.task, trial.prompt, trial.options, trial.target, facts_of(trial))


class MarkingStore(Store):
    """`results` keeps every scene in memory, which for a whole battery takes longer than all the rest."""

    def marked(self, scoring: str) -> list[Marked]:
        with self.transaction("DEFERRED"):
            runs = self.all_runs()
            rows = self.execute(
                "SELECT run, trial_id, trial, screen, text, ending, model_version FROM results ORDER BY rowid"
            )
        keys = dict(self._keys())
        replies: dict[tuple, Reply] = {}  # most are one of a few words
        answers = []
        for run, trial_id, trial, screen, text, ending, version in rows:
            if run not in runs or trial not in keys:
                raise self._damaged("results", run=run, trial_id=trial_id)
            if (said := (text, ending, version)) not in replies:
                replies[said] = self._reply([text, "", ending, "", version], run, trial_id)
            answers.append((run, keys[trial], replies[said], bool(screen)))
        return _marked(answers, runs, scoring)

    def _keys(self) -> Iterator[tuple[str, _Key]]:
        """A stored trial never changes, so this need not keep others from writing."""
        query, last = f"SELECT rowid, id, row FROM trials WHERE rowid > ? ORDER BY rowid LIMIT {_AT_ONCE}", 0
        while rows := self.execute(query, last):
            last = rows[-1][0]
            for _, key, packed in rows:
                if not isinstance(packed, str) or _hash(packed) != key:
                    raise self._damaged("trials", id=key)
                yield key, _Key.of(_trial_in(packed))


def _trial_in(packed: str) -> Trial:
    """In a third of the time of the store's own way. `conditions` keeps the other fields too."""
    try:
        row = jiter.from_json(packed.encode())
    except ValueError:  # it refuses half a surrogate pair, which a file's name can leave
        row = json.loads(packed)
    return Trial(
        trial_id=row["trial_id"],
        task=row["task"],
        set=row["set"],
        question=row["question"],
        system=row["system"],
        prompt=row["prompt"],
        options=tuple(row["options"].split("|")),
        target=row["target"],
        file_name=row["file_name"],
        scene=row["scene"],
        conditions=row,
    )


def marked(results: Iterable[Result], scoring: str) -> list[Marked]:
    results = list(results)
    trials = {id(result.trial): result.trial for result in results}  # models share trials
    keys = {place: _Key.of(trial) for place, trial in trials.items()}
    answers = [(run.id, keys[id(trial)], reply, screen) for run, trial, reply, screen in results]
    return _marked(answers, {result.run.id: result.run for result in results}, scoring)


def _marked(
    answers: list[tuple[str, _Key, Reply, bool]], runs: Mapping[str, Run], scoring: str
) -> list[Marked]:
    marks: dict[Arm, list[Mark]] = defaultdict(list)
    examples, answered = {}, {}
    for run, key, reply, screen in answers:
        arm = Arm.of(run, key.task, reply.model_version, key.trial_id)
        answer, status = score(reply, key.options, scoring, key.prompt)
        marks[arm].append(Mark(key.facts, status, answer == key.target, screen))
        examples[arm] = key.trial_id
        if reply.text is not None:
            answered[arm] = True
    names = names_of([*answered, *marks], runs)
    return [
        Marked(names[arm], runs[arm.run].model, runs[arm.run].source, arm.task, examples[arm], of_arm)
        for arm, of_arm in marks.items()
    ]
