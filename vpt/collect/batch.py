"""A plan's trials as files of requests, and the output that comes back: OpenAI's batch format, which
`vllm run-batch` shares. A round asks each unfinished trial for its next turn, so the loop takes a few rounds.
"""

import json
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

from vpt import tasks
from vpt.collect.plan import Item, Plan
from vpt.errors import VptError
from vpt.query import catalogue, loop, wire
from vpt.query.catalogue import Price
from vpt.query.faults import Passing, Refused, Rejected, classify
from vpt.query.hosted import Hosted
from vpt.query.reply import Reply
from vpt.results.store import Pending, Result, Store
from vpt.textfiles import line_error, open_text, read_lines

MAX_REQUESTS, MAX_BYTES = 50_000, 200_000_000  # in one file


class Request(NamedTuple):
    pending: Pending
    line: bytes
    worst_cost: float


def write_request_files(plan: Plan, store: Store, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    requests, written = requests_for(plan, plan.missing(store), store), []
    for file, included in in_files(requests, MAX_REQUESTS):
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
                    counts[absorb(line, store, None)[0]] += 1
            except VptError as error:
                raise line_error(path, number, error) from None
    said = f"{counts['replied']:,} added, {counts['unchanged']:,} already stored, {counts['failed']:,} failed"
    again = counts["continuing"] + counts["failed"]
    return f"{said}; write the requests again for the {again:,} unfinished" if again else said


def requests_for(plan: Plan, missing: Sequence[Item], store: Store) -> Iterator[Request]:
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
            yield Request(pending, json.dumps(request).encode() + b"\n", worst)


def in_files(requests: Iterator[Request], size: int) -> Iterator[tuple[IO[bytes], list[Pending]]]:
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


def absorb(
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
        if isinstance(fault, Rejected):  # perhaps for the model's own earlier turn, so start afresh
            store.keep_pending(pending._replace(turns=[]))
        return "failed", fault
    listed = catalogue.price(run.model)
    turn["cost"] = loop.cost_of(turn, price or (listed and listed.halved()), len(trial.prompt) / 4)
    turns: list[Any] = [*pending.turns, turn]
    if reply := loop.conclude(trial, run.settings["protocol"], turns, max_tokens):
        store.add([Result(run, trial, reply, pending.screen)])
        return "replied", None
    store.keep_pending(pending._replace(turns=turns, batch=None))
    return "continuing", None
