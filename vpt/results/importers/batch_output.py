"""The output of a batch of our requests, in OpenAI's format, which `vllm run-batch` shares."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from vpt.errors import VptError
from vpt.query import catalogue, loop, wire
from vpt.query.catalogue import Price
from vpt.query.faults import Passing, Rejected, Withheld, classify
from vpt.results.csv_io import line_error, open_text, read_lines
from vpt.results.reply import Reply
from vpt.results.store import Result, Store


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


def absorb(
    line: str, store: Store, price: Price | None, token: str | None = None
) -> tuple[str, Exception | None]:
    """Takes in one line of output. Says what became of its trial, and what went wrong if anything did."""
    try:
        output = json.loads(line)
        run_id, turn_number, limit, trial_id = output["custom_id"].split(":", 3)
        number, max_tokens, response = int(turn_number), int(limit), output.get("response") or {}
        status, body = int(response.get("status_code", 200)), response.get("body")
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise VptError(
            "it is not the output of a request that vpt wrote. Import the whole output file."
        ) from None
    if "body" in output:
        raise VptError("it is a request. Import the output file that running it gives.")
    pending = store.pending(run_id, trial_id)
    answered = "SELECT 1 FROM results WHERE run = ? AND trial_id = ?"
    if not pending and not store.execute(answered, run_id, trial_id):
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
    except (Passing, Rejected, VptError) as fault:
        store.add([Result(run, trial, Reply(None, ending="error", error=str(fault)), pending.screen)])
        if isinstance(fault, Rejected):  # perhaps for the model's own earlier turn, so start afresh
            store.keep_pending(pending._replace(turns=loop.dropped(pending.turns)))
        return "failed", fault
    listed = catalogue.price(run.model)
    turn["cost"] = loop.cost_of(turn, price or (listed and listed.halved()), len(trial.prompt) / 4)
    turns: list[Any] = [*pending.turns, turn]
    if reply := loop.conclude(trial, run.settings["protocol"], turns, max_tokens):
        if failure := loop.withheld(reply, turns):
            store.add([Result(run, trial, failure, pending.screen)])
            store.keep_pending(pending._replace(turns=loop.dropped(turns), batch=None))
            return "failed", Withheld(failure.error)
        store.add([Result(run, trial, reply, pending.screen)])
        return "replied", None
    store.keep_pending(pending._replace(turns=turns, batch=None))
    return "continuing", None
