"""A plan's trials as batch files: for OpenAI's Batch API, or for `vllm run-batch`.

A round asks each unfinished trial for its next turn, so the think/submit loop takes a few rounds.
"""

import json
import sys
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

from vpt import tasks
from vpt.errors import VptError
from vpt.query import catalogue, loop, wire
from vpt.query.catalogue import Price
from vpt.query.faults import Passing, Refused, Rejected, classify
from vpt.query.hosted import ATTEMPTS, Hosted, backoff, rejected
from vpt.query.pace import cap_reached
from vpt.query.reply import Reply
from vpt.results.claims import claims_in
from vpt.results.plan import Item, Plan
from vpt.results.store import Pending, Result, Store
from vpt.textfiles import line_error, open_text, read_lines

MAX_REQUESTS, MAX_BYTES = 50_000, 200_000_000  # in one file
FRUITLESS_ROUNDS = 3
LONGEST_POLL = 60  # seconds
_OVER = ("completed", "failed", "expired", "cancelled")

T = TypeVar("T")


class _Request(NamedTuple):
    pending: Pending
    line: bytes
    worst_cost: float


def write_request_files(plan: Plan, store: Store, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    requests, written = _requests(plan, plan.missing(store), store), []
    for file, included in _files(requests, MAX_REQUESTS):
        numbers = (folder / f"requests-{number:03d}.jsonl" for number in range(1, sys.maxsize))
        written.append(next(path for path in numbers if not path.exists()))
        with store.transaction():
            for pending in included:
                store.keep_pending(pending)
        with written[-1].open("wb") as copy:
            copy.writelines(file)
    plan.summary.notes += [f"Wrote {path}. Run it, then `vpt import` its output." for path in written]


def import_output(path: Path, store: Store) -> str:
    """Takes in a batch's output or error file, whole or not at all."""
    counts: Counter[str] = Counter()
    with open_text(path) as file, store.transaction():
        for number, line in enumerate(read_lines(path, file), 1):
            try:
                if line.strip():
                    counts[_absorb(line, store, None)[0]] += 1
            except VptError as error:
                raise line_error(path, number, error) from None
    said = f"{counts['replied']:,} added, {counts['unchanged']:,} already stored, {counts['failed']:,} failed"
    again = counts["continuing"] + counts["failed"]
    return f"{said}; write the requests again for the {again:,} unfinished" if again else said


def run_batches(plan: Plan, store: Store, max_cost: float | None) -> None:
    with claims_in(store.file.parent) as claims, claims.hold(f"batches of {plan.model.name}", time.sleep):
        before = len(plan.items) - len(plan.missing(store))
        try:
            _Batches(plan, store, max_cost).run()
        finally:
            plan.count_failures(plan.missing(store), store)
            plan.summary.already_stored = before


class _Batches:
    """Each step is recorded before the next is taken, so that a run can be killed between any two."""

    def __init__(self, plan: Plan, store: Store, max_cost: float | None) -> None:
        assert isinstance(plan.model, Hosted)
        self._plan, self._model, self._store, self._max_cost = plan, plan.model, store, max_cost
        self._service = plan.model.service
        self._owner = json.dumps([self._model.name, self._service.address])
        self._size, self._one_at_a_time = MAX_REQUESTS, False

    def run(self) -> None:
        self._collect()
        fruitless = 0
        while fruitless < FRUITLESS_ROUNDS and self._submit():
            fruitless = 0 if self._collect() else fruitless + 1

    def _submit(self) -> bool:
        requests = _requests(self._plan, self._plan.missing(self._store), self._store)
        submitted = False
        for file, included in _files(self._affordable(requests), self._size):
            token = uuid.uuid4().hex
            upload = self._call(partial(self._upload, token, file))
            state = {"owner": self._owner, "file": upload, "size": len(included)}
            with self._store.transaction():
                self._record(token, state)
                for pending in included:
                    self._store.keep_pending(pending._replace(batch=token))
            self._create(token, state, may_exist=False)
            submitted = True
            if self._one_at_a_time:
                break
        return submitted

    def _affordable(self, requests: Iterable[_Request]) -> Iterator[_Request]:
        held, spent = 0.0, sum(self._plan.costs)
        for request in requests:
            if self._max_cost is not None and spent + held + request.worst_cost > self._max_cost:
                if not held:
                    raise cap_reached(self._max_cost, spent, request.worst_cost)
                return
            held += request.worst_cost
            yield request

    def _upload(self, token: str, file: IO[bytes]) -> str:
        file.seek(0)
        return self._service.client.files.create(file=(f"vpt-{token}.jsonl", file.read()), purpose="batch").id

    def _create(self, token: str, state: dict[str, Any], may_exist: bool) -> None:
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
            except (VptError, Rejected):
                self._forget(token)  # refused outright, so nothing is under way
                raise

        state["id"] = self._call(find_or_create)
        self._record(token, state)

    def _collect(self) -> bool:
        """Waits for this model's batches and takes in their output. Says whether that got anywhere."""
        advanced, faults = False, []
        for token, packed in self._store.execute("SELECT token, state FROM batches ORDER BY rowid"):
            if (state := json.loads(packed))["owner"] != self._owner:
                continue
            if "id" not in state:
                self._create(token, state, may_exist=True)
            batch = self._wait_for(state["id"])
            for file_id in filter(None, [batch.output_file_id, batch.error_file_id]):
                lines = self._call(partial(self._download, file_id))
                with self._store.transaction():
                    outcomes = [_absorb(line, self._store, self._model.price, token) for line in lines]
                advanced |= any(fault is None for _, fault in outcomes)
                faults += [fault for _, fault in outcomes if fault]
            self._forget(token)
            for error in (batch.errors.data or []) if batch.errors else []:
                if error.code == "token_limit_exceeded" and state["size"] > 1:
                    # The account may queue only so many tokens, and does not say how many.
                    self._size = min(self._size, state["size"] // 2 if self._one_at_a_time else state["size"])
                    self._one_at_a_time = advanced = True
                elif batch.status == "failed":
                    faults.append(classify(400, error.to_dict()))
            if batch.status == "cancelled":
                faults.append(VptError(f"Batch {batch.id} was cancelled. Run again to ask what it left."))
        for fault in faults:
            if isinstance(fault, VptError):
                raise fault
            if isinstance(fault, Rejected) and not advanced and not self._plan.summary.replies:
                raise rejected(fault)
        return advanced

    def _wait_for(self, batch_id: str) -> Any:
        pause, told = 0.1, ""
        while (
            batch := self._call(partial(self._service.client.batches.retrieve, batch_id))
        ).status not in _OVER:
            if batch.status != told:
                told = batch.status
                print(
                    f"Batch {batch_id} is {told}. It is safe to stop, and to run again later.",
                    file=sys.stderr,
                )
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
            except (Rejected, Refused) as fault:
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


def _requests(plan: Plan, missing: Sequence[Item], store: Store) -> Iterator[_Request]:
    model = plan.model
    assert isinstance(model, Hosted)
    for item in missing:
        if (pending := plan.visit(item, store)) and not pending.batch:
            trial, picture = pending.trial, tasks.picture(pending.trial)
            request = {
                "custom_id": f"{pending.run.id}:{len(pending.turns)}:{pending.max_tokens}:{trial.trial_id}",
                "method": "POST",
                "url": f"/v1{wire.PATHS[model.api]}",
                "body": model.request(trial, picture, pending.turns),
            }
            worst = model.worst_cost(model.input_tokens(trial, picture, pending.turns))
            yield _Request(pending, json.dumps(request).encode() + b"\n", worst)


def _files(requests: Iterator[_Request], size: int) -> Iterator[tuple[IO[bytes], list[Pending]]]:
    request = next(requests, None)
    while request:
        with tempfile.TemporaryFile() as file:
            included: list[Pending] = []
            while (
                request
                and len(included) < size
                and (not included or file.tell() + len(request.line) <= MAX_BYTES)
            ):
                file.write(request.line)
                included.append(request.pending)
                request = next(requests, None)
            file.seek(0)
            yield file, included


def _absorb(
    line: str, store: Store, price: Price | None, token: str | None = None
) -> tuple[str, Exception | None]:
    """Takes in one line of output. Says what became of its trial, and what went wrong if anything did."""
    try:
        output = json.loads(line)
        run_id, turn_number, limit, trial_id = output["custom_id"].split(":", 3)
        number, max_tokens, response = int(turn_number), int(limit), output.get("response") or {}
        status, body = int(response.get("status_code", 200)), response.get("body")
    except (ValueError, KeyError, TypeError, AttributeError):
        raise VptError(
            "it is not the output of a request that vpt wrote. Import the whole output file."
        ) from None
    if "body" in output:
        raise VptError("it is a request. Import the output file that running it gives.")
    pending = store.pending(run_id, trial_id)
    if not pending and not store.execute(
        "SELECT 1 FROM results WHERE run = ? AND trial_id = ?", run_id, trial_id
    ):
        raise VptError(f"{trial_id} was not requested from this results folder. Give the one that wrote it.")
    if not pending or (number, max_tokens) != (len(pending.turns), pending.max_tokens):
        return "unchanged", None
    if pending.batch and pending.batch != token:
        return "unchanged", None  # the batch that is under way will answer it
    run, trial = pending.run, pending.trial
    try:
        if output.get("error") or status != 200:
            raise classify(status, output.get("error") or body)
        turn = wire.read_turn(run.settings["api"], body)
    except Refused as refusal:
        turn = loop.refusal(str(refusal))
    except (Passing, Rejected, VptError) as fault:
        store.add([Result(run, trial, Reply(None, ending="error", error=str(fault)), pending.screen)])
        return "failed", fault
    listed = catalogue.price(run.model)
    turn["cost"] = loop.cost_of(turn, price or (listed and listed.halved()), len(trial.prompt) / 4)
    turns: list[Any] = [*pending.turns, turn]
    if reply := loop.conclude(trial, run.settings["protocol"], turns, max_tokens):
        store.add([Result(run, trial, reply, pending.screen)])
        return "replied", None
    store.keep_pending(pending._replace(turns=turns, batch=None))
    return "continuing", None
