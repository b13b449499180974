"""Files of requests and of their output, in OpenAI's batch format, which `vllm run-batch` shares.

A round asks each unfinished trial for its next turn, so the think/submit loop takes a few rounds.
"""

import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import IO, NamedTuple

from vpt import tasks
from vpt.errors import VptError
from vpt.query import catalogue, openai_format
from vpt.query.faults import EmptyReply, Rejected, RetryableError, classify
from vpt.query.hosted import Hosted
from vpt.query.plan import Plan
from vpt.query.tool_loop import Step, dropped, step
from vpt.results.csv_io import line_error, open_text
from vpt.results.reply import Reply
from vpt.results.run import Result
from vpt.results.store import Pending, Store

MAX_REQUESTS, MAX_BYTES = 50_000, 200_000_000  # in one file


class Request(NamedTuple):
    pending: Pending
    line: bytes
    worst_cost: float


def write_request_files(plan: Plan, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    names = (folder / f"requests-{number:03d}.jsonl" for number in count(1))
    for file, included in in_files(requests_for(plan), MAX_REQUESTS):
        path = next(name for name in names if not name.exists())
        with plan.store.transaction():
            for pending in included:
                plan.store.keep_pending(pending)
        with path.open("wb") as copy:
            copy.writelines(file)
        plan.notes.append(f"Wrote {path}. Run it, then `vpt import` its output.")


def requests_for(plan: Plan) -> Iterator[Request]:
    """The next request of each trial that has no reply, and is in no batch."""
    model = plan.model
    assert isinstance(model, Hosted)
    for pending in map(plan.start, plan.missing(plan.items)):
        if pending and not pending.batch:
            run, trial, turns, limit, *_ = pending
            picture = tasks.picture(trial)
            request = {
                "custom_id": f"{run.id}:{len(turns)}:{limit}:{trial.trial_id}",
                "method": "POST",
                "url": f"/v1{openai_format.PATHS[model.api]}",
                "body": model.request(run, trial, picture, turns, limit),
            }
            worst_cost = model.worst_cost(model.input_tokens(run, trial, picture, turns), limit)
            yield Request(pending, json.dumps(request).encode() + b"\n", worst_cost)


def in_files(requests: Iterator[Request], size: int) -> Iterator[tuple[IO[bytes], list[Pending]]]:
    request = next(requests, None)
    while request:
        with tempfile.TemporaryFile() as file:
            included: list[Pending] = []
            while request and len(included) < size:
                if included and file.tell() + len(request.line) > MAX_BYTES:
                    break
                file.write(request.line)
                included.append(request.pending)
                request = next(requests, None)
            file.seek(0)
            yield file, included


def import_output(path: Path, store: Store) -> str:
    """Takes in a batch's output or error file, and says what it held."""
    counts: Counter[str] = Counter()
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    counts[take_output(line, store)[0]] += 1
            except VptError as error:
                raise line_error(path, number, error) from None
    said = f"{counts['replied']:,} added, {counts['unchanged']:,} already stored, {counts['failed']:,} failed"
    again = counts["continuing"] + counts["failed"]
    return f"{said}; write the requests again for the {again:,} unfinished" if again else said


def take_output(
    line: str, store: Store, model: Hosted | None = None, token: str | None = None
) -> tuple[str, Exception | None]:
    """Takes in one line of output. Says what became of its trial, and what went wrong if anything did."""
    try:
        output = json.loads(line)
        run_id, turn_number, limit, trial_id = output["custom_id"].split(":", 3)
        asked, response = (int(turn_number), int(limit)), output.get("response") or {}
        status, body = int(response.get("status_code", 200)), response.get("body")
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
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
    if not pending or asked != (len(pending.turns), pending.max_tokens) or pending.batch not in (None, token):
        return "unchanged", None  # it has been taken in, or another batch will answer it
    fault: Exception | None
    try:
        if output.get("error") or status != 200:
            raise classify(status, output.get("error") or body)
        pending, reply, fault = _step(pending, body, model)
    except (RetryableError, Rejected, VptError) as error:
        reply, fault = None, error
        if isinstance(error, Rejected):  # perhaps for the model's own earlier turn, so start afresh
            pending = pending._replace(turns=dropped(pending.turns))
    reply = Reply(None, ending="error", error=str(fault)) if fault else reply
    store.keep_pending(pending._replace(batch=None))
    if reply is None:
        return "continuing", None
    store.add([Result(pending.run, pending.trial, reply, pending.screen)])
    return ("replied", None) if reply.text is not None else ("failed", fault or EmptyReply(reply.error))


def _step(pending: Pending, body: object, model: Hosted | None) -> Step:
    api, listed = pending.run.options["api"], catalogue.price(pending.run.model)
    turn = openai_format.read_turn(api, body)
    price = model.price if model else listed and listed.halved()
    turn["cost"] = openai_format.cost_of(turn, price, len(pending.trial.prompt) / 4)
    return step(pending, turn, may_trim=api == "chat", may_raise_limit=bool(model and model.may_raise_limit))
