"""Taking a plan through OpenAI's Batch API, in such a way that it can be stopped and resumed."""

import json
import sys
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO, Any, TypeVar

from vpt.collect import blanks, hosted_runs, mistaken
from vpt.collect.batch import MAX_REQUESTS, Request, in_files, requests_for
from vpt.collect.plan import Plan
from vpt.errors import VptError
from vpt.query import providers, wire
from vpt.query.faults import Passing, QueueFull, Rejected, Withheld, classify
from vpt.query.hosted import ATTEMPTS, Hosted, backoff, rejected
from vpt.query.pace import cap_reached
from vpt.results.importers.batch_output import absorb
from vpt.results.store import Store

FRUITLESS_ROUNDS = 3
LONGEST_POLL = 60  # seconds
_OVER = ("completed", "failed", "expired", "cancelled")

T = TypeVar("T")


def run_batches(plan: Plan, store: Store, max_cost: float | None) -> None:
    assert isinstance(plan.model, Hosted)
    if providers.split(plan.model.name, plan.model.service.address)[0]:
        raise VptError(f"--batch works only with OpenAI's Batch API. Run {plan.model.name} without it.")
    with store.claims.hold(f"batches of {plan.model.name}"):
        before = len(plan.items) - len(plan.missing(store))
        try:
            _Batches(plan, store, max_cost).run()
        finally:
            plan.summary.already_stored = before
            hosted_runs.recount(plan, store)
            hosted_runs.count_unfinished(plan, plan.items, store)
            hosted_runs.add_notes(plan, hosted_runs.warnings(plan))


class _Batches:
    """Each step is recorded before the next is taken, so that a run can be killed between any two."""

    def __init__(self, plan: Plan, store: Store, max_cost: float | None) -> None:
        assert isinstance(plan.model, Hosted)
        self._plan, self._model, self._store, self._max_cost = plan, plan.model, store, max_cost
        self._service = plan.model.service
        self._owner = json.dumps([self._model.name, self._service.address])
        self._size, self._singly = MAX_REQUESTS, False

    def run(self) -> None:
        self._collect()
        fruitless, size = 0, self._size
        while fruitless < FRUITLESS_ROUNDS and self._submit():
            fruitless = 0 if self._collect() or self._size < size else fruitless + 1
            size = self._size
        if blank := mistaken.stored_blanks(self._plan, self._store):
            mistaken.set_aside(mistaken.as_mistakes(blank), self._store)
            raise blanks.stop_for(blank)

    def _submit(self) -> bool:
        missing = self._plan.missing(self._store)
        requests = requests_for(
            self._plan, hosted_runs.begun_first(self._plan, missing, self._store), self._store
        )
        submitted = False
        for file, included in in_files(self._affordable(requests), self._size):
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

    def _affordable(self, requests: Iterable[Request]) -> Iterator[Request]:
        """Under a cap, money is held back for each trial's second turn too, so that it can be finished."""
        held, spent = 0.0, sum(self._plan.costs)
        for request in requests:
            if self._max_cost is not None and spent + held + request.worst_cost > self._max_cost:
                if not held:
                    dearest = max(self._plan.costs, default=0)
                    raise cap_reached(self._max_cost, spent, request.worst_cost, dearest)
                return
            pending = request.pending
            opens_loop = pending.run.settings["protocol"] == "tools" and not wire.in_use(pending.turns)
            held += request.worst_cost * (2 if opens_loop else 1)
            yield request

    def _upload(self, token: str, file: IO[bytes]) -> str:
        file.seek(0)
        return self._service.client.files.create(file=(f"vpt-{token}.jsonl", file.read()), purpose="batch").id

    def _create(self, token: str, state: dict[str, Any], may_exist: bool) -> bool:
        """An earlier request may have got through though no answer came, so look before repeating it."""
        batches = self._service.client.batches

        def find_or_create() -> str:
            nonlocal may_exist
            for batch in batches.list(limit=100) if may_exist else []:
                if batch.input_file_id == state["file"]:
                    return batch.id
            may_exist = True
            endpoint: Any = f"/v1{wire.PATHS[self._model.api]}"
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
        self._singly = True
        return state["size"] > 1 or not state["alone"]

    def _collect(self) -> bool:
        """Waits for this model's batches and takes in their output. Says whether that got anywhere."""
        advanced, faults = False, []
        for token, packed in self._store.execute("SELECT token, state FROM batches ORDER BY rowid"):
            if (state := json.loads(packed))["owner"] != self._owner:
                continue
            if "id" not in state and not self._create(token, state, may_exist=True):
                continue
            batch = self._wait_for(state["id"])
            for file_id in filter(None, [batch.output_file_id, batch.error_file_id]):
                lines = self._call(partial(self._download, file_id))
                with self._store.transaction():
                    outcomes = [absorb(line, self._store, self._model.price, token) for line in lines]
                advanced |= any(fault is None for _, fault in outcomes)
                faults += [fault for _, fault in outcomes if fault]
            self._forget(token)
            for error in (batch.errors.data or []) if batch.errors else []:
                if error.code == "token_limit_exceeded" and self._shrink(state):
                    advanced = True
                elif batch.status == "failed":
                    faults.append(classify(400, error.to_dict()))
            if batch.status == "cancelled":
                faults.append(VptError(f"Batch {batch.id} was cancelled. Run again to ask what it left."))
        withheld = [fault for fault in faults if isinstance(fault, Withheld)]
        if len(withheld) >= blanks.FEWEST:  # another round would only pay for them again
            raise VptError(f"Stopped after {len(withheld):,} trials failed, the last with: {withheld[-1]}")
        for fault in faults:
            if isinstance(fault, VptError):
                raise fault
            if isinstance(fault, Rejected) and not advanced and not self._plan.summary.replies:
                raise rejected(fault)
        return advanced

    def _retrieve(self, batch_id: str) -> Any:
        with self._service.translating():
            try:
                batch = self._service.client.batches.retrieve(batch_id)
            except Exception as error:
                if getattr(error, "status_code", None) != 404:
                    raise
                raise VptError(
                    f"The service does not know batch {batch_id}. Use the key that submitted it. If it is "
                    "gone for good, `vpt import` this results folder into a new one, and go on there."
                ) from None
        if not getattr(batch, "status", None):
            raise Passing("HTTP 200 without a batch")
        return batch

    def _wait_for(self, batch_id: str) -> Any:
        pause, told = 0.1, ""
        while (batch := self._call(partial(self._retrieve, batch_id))).status not in _OVER:
            if batch.status != told:
                told = batch.status
                advice = "It is safe to stop, and to run again later."
                print(f"Batch {batch_id} is {told}. {advice}", file=sys.stderr)
            time.sleep(pause)
            pause = min(LONGEST_POLL, pause * 1.5)
        return batch

    def _download(self, file_id: str) -> list[str]:
        try:
            with self._service.translating():
                text = self._service.client.files.content(file_id).text
        except VptError as error:
            if "HTTP 404" in str(error):
                return []  # output is kept for 30 days; after that its trials can only be asked again
            raise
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
            except (Passing, ValueError, AttributeError) as fault:  # the last two: a 200 that is no reply
                cause = fault
                time.sleep(getattr(fault, "wait", None) or backoff(attempt))
        raise VptError(f"The Batch API keeps failing ({cause}). Run again later; nothing is submitted twice.")

    def _record(self, token: str, state: dict[str, Any]) -> None:
        self._store.execute("INSERT OR REPLACE INTO batches VALUES (?, ?)", token, json.dumps(state))

    def _forget(self, token: str) -> None:
        with self._store.transaction():
            self._store.execute("UPDATE pending SET batch = NULL WHERE batch = ?", token)
            self._store.execute("DELETE FROM batches WHERE token = ?", token)
