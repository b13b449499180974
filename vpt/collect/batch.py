"""A plan's trials as files of requests, in OpenAI's batch format, which `vllm run-batch` shares.

A round asks each unfinished trial for its next turn, so the think/submit loop takes a few rounds.
"""

import json
import tempfile
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import IO, NamedTuple

from vpt import tasks
from vpt.collect import hosted_runs
from vpt.collect.plan import Item, Plan
from vpt.query import wire
from vpt.query.hosted import Hosted
from vpt.results.store import Pending, Store

MAX_REQUESTS, MAX_BYTES = 50_000, 200_000_000  # in one file


class Request(NamedTuple):
    pending: Pending
    line: bytes
    worst_cost: float


def write_request_files(plan: Plan, store: Store, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    names = (folder / f"requests-{number:03d}.jsonl" for number in count(1))
    for file, included in in_files(requests_for(plan, plan.missing(store), store), MAX_REQUESTS):
        path = next(name for name in names if not name.exists())
        with store.transaction():
            for pending in included:
                store.keep_pending(pending)
        with path.open("wb") as copy:
            copy.writelines(file)
        plan.summary.notes.append(f"Wrote {path}. Run it, then `vpt import` its output.")
    hosted_runs.add_notes(plan, hosted_runs.warnings(plan))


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
                "body": model.request(trial, picture, pending.turns, pending.max_tokens),
            }
            worst = model.worst_cost(model.input_tokens(trial, picture, pending.turns), pending.max_tokens)
            yield Request(pending, json.dumps(request).encode() + b"\n", worst)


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
