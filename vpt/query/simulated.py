"""A simulated responder that follows one strategy without fail."""

from random import Random
from typing import Any

from vpt import tasks
from vpt.query.reply import Reply
from vpt.tasks.trial import Trial


class Strategy:
    source = "simulated"
    max_tokens = None

    def __init__(self, strategy: str) -> None:
        self.strategy = strategy

    def settings(self, task: str) -> dict[str, Any]:
        return {}

    def ask(self, trial: Trial) -> Reply:
        answers = tasks.predict(trial, self.strategy)
        if len(answers) == 1:
            return Reply(answers[0])
        return Reply(Random(f"{self.strategy}-{trial.trial_id}").choice(answers))
