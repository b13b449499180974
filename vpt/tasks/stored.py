"""What a task from a file leaves with each of its trials, so that its results need no file."""

import json
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from vpt.errors import VptError
from vpt.tasks.task import Answers, NoPrediction, Set, Strategy, Task
from vpt.tasks.trial import DECLARATION, Trial

_UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def declaration_of(task: Task, set_name: str, answers: dict[str, Answers]) -> str:
    """As JSON: a trial's set, and each strategy's meaning and `answers`."""
    strategies = {
        name: {"meaning": strategy.meaning, "answers": answers[name]}
        for name, strategy in task.strategies.items()
    }
    one = task.sets[set_name]
    described = {name: getattr(one, name) for name in ("title", "level", "is_control", "questions", "checks")}
    return json.dumps({"title": task.title, "sets": {set_name: described}, "strategies": strategies})


def rebuilt(name: str, declarations: Iterable[Any] = ()) -> Task:
    """The task, as far as its trials tell. It can predict their answers, but cannot make or draw one."""

    def absent(*_: Any) -> NoReturn:
        raise VptError(f"The task {name!r} is not loaded. Give its file to --task, or to vpt.tasks.load.")

    title, sets, strategies = name, dict[str, Set](), dict[str, Strategy]()
    for text in declarations:
        try:
            said = json.loads(text)
            sets |= {key: _set(**one) for key, one in said["sets"].items()}
            for key, one in said["strategies"].items():
                strategies[key] = Strategy(str(one["meaning"]), partial(stored_answers, strategy=key))
            title = str(said["title"])
        except _UNREADABLE:
            continue  # a user's own column of that name
    return Task(name=name, title=title, sets=sets, make=absent, picture=absent, strategies=strategies)


def stored_answers(trial: Trial, strategy: str) -> Answers:
    with suppress(*_UNREADABLE):
        answers = tuple(json.loads(trial.conditions[DECLARATION])["strategies"][strategy]["answers"])
        if answers and set(answers) <= set(trial.options):  # a stimulus folder's options can be edited
            return answers
    raise NoPrediction(f"{trial.trial_id} has no stored answer of the {strategy} strategy. Choose another.")


def _set(title: Any, questions: Any, level: Any, is_control: Any, checks: Any) -> Set:
    skills = {question: str(skill) for question, skill in checks.items()}
    return Set(str(title), tuple(questions), str(level) if level else None, bool(is_control), skills)
