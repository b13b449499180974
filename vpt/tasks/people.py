"""For a task's version for people: a model's wording less how to write a reply, and trials to practise on."""

import re
from collections.abc import Iterator
from itertools import count

from vpt.tasks.trial import Trial, TrialId

FIRST_PRACTICE = 2**20  # past the end of every preset, and at the start of each design's cycle


def context_and_question(prompt: str) -> tuple[str, str]:
    """The sentences before a prompt's question, and the question. What follows it is left out."""
    found = re.match(r"(?s)((?:[^?]*[.!]\s+)?)([^?]*\?)", prompt)
    return (found[1].strip(), found[2]) if found else ("", prompt)


def without_format(trial: Trial) -> str:
    return re.sub(r"(?s)\s*Give your answer\b.*", "", trial.system)


def practice_ids(scored: Trial) -> Iterator[TrialId]:
    """Trials that ask the same question, and that no preset has."""
    key = TrialId.parse(scored.trial_id)
    return (key._replace(number=number) for number in count(FIRST_PRACTICE))
