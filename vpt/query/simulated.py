"""A simulated responder that follows one strategy without fail."""

from typing import Any

from vpt import tasks
from vpt.errors import require_choice
from vpt.query.catalogue import FREE, Price
from vpt.results.reply import Reply
from vpt.tasks.trial import Trial


class Strategy:
    source = "simulated"
    price: Price | None = FREE
    max_tokens = None
    is_users_limit = True

    def __init__(self, strategy: str) -> None:
        self.name = f"strategy:{strategy}"
        self.strategy = strategy

    def settings(self, task: str) -> dict[str, Any]:
        if tasks.declared(task).sets:  # otherwise only its trials can tell which strategies it has
            require_choice(f"{task} strategy", self.strategy, tasks.strategies(task))
        return {}

    def ask(self, trial: Trial) -> Reply:
        return Reply(tasks.sample(trial, self.strategy))
