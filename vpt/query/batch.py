"""Takes a plan through OpenAI's Batch API, in such a way that it can be stopped and resumed."""

import json
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any, TypeVar

from vpt.errors import VptError
from vpt.query import openai_format, providers
from vpt.query.batch_files import MAX_REQUESTS, Request, in_files, requests_for, take_output
from vpt.query.budget import Budget
from vpt.query.conversation import ATTEMPTS, backoff
from vpt.query.faults import EmptyReply, NotFound, QueueFull, Rejected, RetryableError, classify, rejected
from vpt.query.hosted import Hosted
from vpt.query.plan import Plan
from vpt.query.workers import FAILURES_IN_A_ROW

FRUITLESS_ROUNDS = 3
LONGEST_POLL = 60  # seconds
_OVER = ("completed", "failed", "expired", "cancelled")

T = TypeVar("T")


def run_batches(plan: Plan, budget: Budget) -> None:
    assert isinstance(plan.model, Hosted)
    if providers.split(plan.model.name, plan.model.service.address)[0]:
        raise VptError(f"--batch works only with OpenAI's Batch API. Run {plan.model.name} without it.")
    already_stored = len(plan.items) - len(plan.missing(plan.items))
    try:
        _Batches(plan, plan.model, budget.max_cost).run()
    finally:
        plan.already_stored = already_stored


class _Batches:
    """Each step is recorded before the next is taken, so that a run can be killed between any two."""

    def __init__(self, plan: Plan, model: Hosted, max_cost: float) -> None:
        self._plan, self._model, self._store, self._max_cost = plan, model, plan.store, max_cost
        self._service = model.service
        self._owner = json.dumps([model.name, model.service.address])
        self._size, self._singly = MAX_REQUESTS, False
        self._has_progressed = self._has_succeeded = False  # in this round, and in any

    def run(self) -> None:
        self._collect()
        fruitless = 0
        while fruitless < FRUITLESS_ROUNDS and self._submit():
            self._collect()
            fruitless, self._has_progressed = 0 if self._has_progressed else fruitless + 1, False

    def _submit(self) -> bool:
        """Submits the next round, and says whether there was anything to ask."""
        submitted = False
        for file, included in in_files(self._affordable_requests(), self._size):
            token = uuid.uuid4().hex
            upload = self._call(partial(self._upload, token, file))
            state = {"owner": self._owner, "file": upload, "size": len(included), "alone": self._singly}
            with self._store.transaction():
                self._record(token, state)
                for pending in included:
                    self._store.keep_pending(pending._replace(batch=token))
            submitted = True
            if not self._create(token, state, may_exist=False) or self._singly:
                break
        return submitted

    def _affordable_requests(self) -> Iterator[Request]:
        """Under a cap, money is held back for each trial's second turn too, so that it can be finished."""
        budget, held = Budget(max_cost=self._max_cost), 0.0
        budget.count_stored(self._plan.costs(self._plan.items).values())
        for request in requests_for(self._plan):
            if budget.spent + held + request.worst_cost > self._max_cost:
                if not held:
                    raise budget.cap_reached(request.worst_cost)
                return
            pending = request.pending
            opens_loop = pending.run.options["protocol"] == "tools" and not openai_format.in_use(
                pending.turns
            )
            held += request.worst_cost * (2 if opens_loop else 1)
            yield request

    def _upload(self, token: str, file: IO[bytes]) -> str:
        file.seek(0)
        return self._service.client.files.create(file=(f"vpt-{token}.jsonl", file.read()), purpose="batch").id

    def _create(self, token: str, state: dict[str, Any], may_exist: bool) -> bool:
        """Makes the batch of an uploaded file. False if the account's queue has no room for it."""
        batches = self._service.client.batches
        endpoint: Any = f"/v1{openai_format.PATHS[self._model.api]}"

        def find_or_create() -> str:
            """An earlier request may have got through though no answer came, so look before repeating it."""
            nonlocal may_exist
            for batch in batches.list(limit=100) if may_exist else []:
                if batch.input_file_id == state["file"]:
                    return batch.id
            may_exist = True
            try:
                with self._service.translating():
                    return batches.create(
                        input_file_id=state["file"], endpoint=endpoint, completion_window="24h"
                    ).id
            except (VptError, Rejected) as fault:
                self._forget(token)  # refused outright, so nothing is under way
                if isinstance(fault, QueueFull) and self._shrink(state):  # Azure refuses it at once
                    return ""
                raise

        if batch_id := self._call(find_or_create):
            state["id"] = batch_id
            self._record(token, state)
        return bool(batch_id)

    def _shrink(self, state: dict[str, Any]) -> bool:
        """The account may queue only so many tokens, and does not say how many. False at a single request."""
        if state["alone"]:
            self._size = max(1, state["size"] // 2)
        self._singly = self._has_progressed = True
        return state["size"] > 1 or not state["alone"]

    def _collect(self) -> None:
        """Waits for this model's batches, and takes in their output."""
        faults: list[Exception] = []
        for token, packed in self._store.execute("SELECT token, state FROM batches ORDER BY rowid"):
            state = json.loads(packed)
            if state["owner"] == self._owner and (
                "id" in state or self._create(token, state, may_exist=True)
            ):
                faults += self._take_batch(token, state)
        empty = [fault for fault in faults if isinstance(fault, EmptyReply)]
        if len(empty) >= FAILURES_IN_A_ROW:  # another round would only pay for them again
            raise VptError(f"Stopped after {len(empty):,} trials failed, the last with: {empty[-1]}")
        for fault in faults:
            if isinstance(fault, VptError):
                raise fault
            if isinstance(fault, Rejected) and not self._has_succeeded and not self._plan.already_stored:
                raise rejected(fault)

    def _take_batch(self, token: str, state: dict[str, Any]) -> list[Exception]:
        batch, faults = self._wait_for(state["id"]), list[Exception]()
        for file_id in filter(None, [batch.output_file_id, batch.error_file_id]):
            lines = self._download(file_id)
            with self._store.transaction():
                outcomes = [take_output(line, self._store, self._model, token)[1] for line in lines]
            faults += filter(None, outcomes)
            if None in outcomes:
                self._has_progressed = self._has_succeeded = True
        self._forget(token)
        for error in (batch.errors.data or []) if batch.errors and batch.status == "failed" else []:
            fault = classify(400, error.to_dict())
            if not (isinstance(fault, QueueFull) and self._shrink(state)):
                faults.append(fault)
        if batch.status == "cancelled":
            faults.append(VptError(f"Batch {batch.id} was cancelled. Run again to ask what it left."))
        return faults

    def _wait_for(self, batch_id: str) -> Any:
        def retrieve() -> tuple[Any, str]:
            batch = self._service.client.batches.retrieve(batch_id)
            return batch, batch.status

        pause, told = 0.1, ""
        while True:
            try:
                batch, status = self._call(retrieve)
            except NotFound:
                raise VptError(
                    f"The service does not know batch {batch_id}. Use the key that submitted it. If it is "
                    "gone for good, `vpt import` this results folder into a new one, and go on there."
                ) from None
            if status in _OVER:
                return batch
            if status != told:
                print(
                    f"Batch {batch_id} is {status}. It is safe to stop, and to run again later.",
                    file=sys.stderr,
                )
            time.sleep(pause)
            pause, told = min(LONGEST_POLL, pause * 1.5), status

    def _download(self, file_id: str) -> list[str]:
        try:
            text = self._call(lambda: self._service.client.files.content(file_id).text)
        except NotFound:
            return []  # output is kept for 30 days; after that its trials can only be asked again
        return [line for line in self._service.redact(text).split("\n") if line.strip()]

    def _call(self, action: Callable[[], T]) -> T:
        for attempt in range(1, ATTEMPTS + 1):
            try:
                with self._service.translating():
                    return action()
            except Rejected as fault:
                raise rejected(fault) from None
            except VptError:
                raise
            except (
                RetryableError,
                ValueError,
                AttributeError,
            ) as fault:  # the last two: a 200 that is no reply
                cause = fault
                time.sleep(getattr(fault, "wait", None) or backoff(attempt))
        raise VptError(f"The Batch API keeps failing ({cause}). Run again later; nothing is submitted twice.")

    def _record(self, token: str, state: dict[str, Any]) -> None:
        self._store.execute("INSERT OR REPLACE INTO batches VALUES (?, ?)", token, json.dumps(state))

    def _forget(self, token: str) -> None:
        with self._store.transaction():
            self._store.execute("UPDATE pending SET batch = NULL WHERE batch = ?", token)
            self._store.execute("DELETE FROM batches WHERE token = ?", token)
