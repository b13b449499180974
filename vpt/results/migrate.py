"""Brings what format 1 stored, in a store or an export, up to format 2.

Format 1 worked out each run's name at every load, and mended rows before every run. That is done here, once.
"""

import json
import sys
from collections import defaultdict
from dataclasses import astuple, replace
from itertools import groupby
from typing import Any

from vpt.answers import exact_answer
from vpt.answers.tool_markup import is_thought
from vpt.results.database import Database
from vpt.results.names import Runs, bracketed, difference, free_name, is_one_run, server_number
from vpt.results.reply import Reply
from vpt.results.run import Result, Run, without_path
from vpt.results.schema import FORMAT_VERSION, REPLY_COLUMNS, RUNS_TABLE, write_run
from vpt.tasks.trial import Trial, twin_of, variant_in, variant_name, version_in

_SAMPLING = ("temperature", "top_p", "reasoning_effort")


def migrate(db: Database) -> None:
    """Takes format 1 to 2, inside the caller's transaction. Run ids stay, since batches name them."""
    query = "SELECT id, model, source, settings FROM runs"
    old_runs = {
        run_id: Run.from_settings(model, source, json.loads(packed), id=run_id)
        for run_id, model, source, packed in db.execute(query)
    }
    trials = {key: _without_scene(packed) for _, key, packed in db.in_pages("id, row FROM trials")}
    rows = db.execute(f"SELECT rowid, run, trial, {REPLY_COLUMNS} FROM results ORDER BY rowid")
    old = [Result(old_runs[run], trials[trial], Reply(*reply)) for _, run, trial, *reply in rows]
    new = upgrade(old)
    for table in ("results", "set_aside"):
        db.execute(f"ALTER TABLE {table} ADD COLUMN copied INTEGER")
        db.execute(f"ALTER TABLE {table} ADD COLUMN run_key INTEGER")
    runs = Runs(enumerate({id(result.run): result.run for result in new}.values(), 1))
    keys = {id(run): key for key, run in runs.by_key.items()}
    for (rowid, *_), before, (run, _, reply, _, copied) in zip(rows, old, new, strict=True):
        if reply.text != before.reply.text:  # the original is kept, with its cost
            db.execute("INSERT INTO set_aside SELECT * FROM results WHERE rowid = ?", rowid)
            reply = replace(reply, cost=None, input_tokens=None, cached_tokens=None, output_tokens=None)
        values = *astuple(reply), copied, keys[id(run)]
        update = f"SET ({REPLY_COLUMNS}, copied, run_key) = ({', '.join('?' * len(values))})"
        db.execute(f"UPDATE results {update} WHERE rowid = ?", *values, rowid)
    # A run that was labelled left its unfinished trials behind, as copies.
    db.execute(
        """DELETE FROM pending WHERE turns != '[]' AND run NOT IN (SELECT run FROM results)
        AND EXISTS (SELECT 1 FROM pending AS later WHERE (later.trial_id, later.turns) = (pending.trial_id,
        pending.turns) AND later.rowid > pending.rowid)"""
    )
    for run, trial in db.execute("SELECT run, trial FROM pending ORDER BY rowid"):
        runs.place(Result(_as_sent(old_runs[run]), trials[trial], Reply(None)))
    db.execute("DROP TABLE runs")
    db.execute(RUNS_TABLE)
    for key, run in runs.by_key.items():
        write_run(db, key, run)
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def upgrade(results: list[Result]) -> list[Result]:
    """The same results in the same order: named, with copies marked, and with what was no reply `failed`."""
    named = _named(results)
    by_run = defaultdict(list)
    for result in named:
        by_run[result.run.id, result.run.task].append(result.reply)
    all_blank = {run for run, replies in by_run.items() if _nearly_all_blank(replies)}
    plain = {(one.run.request, one.trial.trial_id): one for one in named if not one.run.variant}
    runs = {id(one.run): one.run for one in named}
    plain_requests = {key: replace(run.plain(), stimuli="").request for key, run in runs.items()}
    upgraded = []
    for result in named:
        twin = plain.get((plain_requests[id(result.run)], twin_of(result.trial.trial_id)))
        reply = _mended(result, (result.run.id, result.run.task) in all_blank)
        upgraded.append(result._replace(reply=reply, copied=_is_copy(result, twin)))
    return upgraded


def _as_sent(run: Run) -> Run:
    """Format 1 stored a setting that --extra-body left out. Now such a setting is simply absent."""
    options = dict(run.options)
    if isinstance(extra := options.pop("extra_body", {}), dict):
        unsent = [name for name in _SAMPLING if name in extra and extra[name] is None]
        options = {name: value for name, value in options.items() if name not in unsent}
        extra = {name: value for name, value in extra.items() if name not in unsent}
    return replace(run, options=options | ({"extra_body": extra} if extra else {}))


def _without_scene(packed: str) -> Trial:
    """As much of a stored trial as the migration reads, in little memory."""
    row: dict[str, Any] = json.loads(packed) | {"scene": "{}"}
    return Trial.from_row({name: sys.intern(cell) for name, cell in row.items() if isinstance(cell, str)})


def _named(results: list[Result]) -> list[Result]:
    def key_of(result: Result) -> tuple[str, str, int | None]:
        return result.run.id, result.trial.task, version_in(result.trial.trial_id)

    first_versions: dict[tuple, str] = {}  # a failed call has no version, and joins the first
    for result in results:
        first_versions[key_of(result)] = first_versions.get(key_of(result)) or result.reply.model_version
    keys = [(*key_of(one), one.reply.model_version or first_versions[key_of(one)]) for one in results]
    runs: dict[tuple, Run] = {}
    for key, result in sorted(zip(keys, results, strict=True), key=lambda pair: pair[1].reply.text is None):
        if key not in runs:
            variant = variant_name(variant_in(result.trial.trial_id))
            runs[key] = replace(result.run, task=key[1], task_version=key[2], model_version=key[3])
            runs[key] = replace(runs[key], variant=variant)
    everyone, named = list(runs.values()), dict[tuple, Run]()
    for key, run in sorted(runs.items(), key=lambda pair: not pair[1].label):  # labels keep their names
        run = _as_sent(replace(run, name=_shown_name(run, everyone)))
        if any(
            (other.name, other.task) == (run.name, run.task) and not is_one_run(other, run)
            for other in named.values()
        ):
            unlabelled = "" if run.label else f"{run.name} (unlabelled)"
            run = replace(run, name=free_name(replace(run, name=unlabelled), named.values()))
        named[key] = run
    return [result._replace(run=named[key]) for key, result in zip(keys, results, strict=True)]


def _shown_name(run: Run, everyone: list[Run]) -> str:
    """The name that release ab35b41 showed, with `server N` in place of an address where one is needed."""
    group = [other for other in everyone if (other.label, other.task) == (run.label, run.task)]
    ours, variant = _described(run), [run.variant] if run.variant else []
    if run.label:  # how it differs from the label's first plain run
        first = min(group, key=lambda other: bool(other.variant))
        rivals, variant = [first], variant if run.variant != first.variant else []
        keys = [
            key for key in sorted(ours | _described(first)) if ours.get(key) != _described(first).get(key)
        ]
    else:  # whatever it has that one of its rivals has not
        rivals = [other for other in group if other.model == run.model and other.variant in ("", run.variant)]
        keys = [
            key for key in sorted(ours) if any(_described(other).get(key) != ours[key] for other in rivals)
        ]
        if len({other.model_version for other in rivals if other.id == run.id}) < 2:
            keys = [key for key in keys if key != "version"]
        if len({other.task_version for other in rivals} - {None}) < 2:
            keys = [key for key in keys if key != "task_version"]
    parts = [difference(key, ours.get(key)) for key in keys if key != "base_url"]
    anywhere = {"base_url": None, "version": None}
    alike = [other for other in rivals if _described(other) | anywhere == ours | anywhere]
    number = server_number(run, everyone)
    server = [f"server {number}"] if any(server_number(other, everyone) < number for other in alike) else []
    return bracketed(run.label or without_path(run.model), server + parts + variant)


def _described(run: Run) -> dict[str, Any]:
    own = {"model": run.model, "source": run.source, "version": run.model_version}
    return run.settings | own | {"variant": None, "task_version": run.task_version}


def _is_copy(result: Result, plain: Result | None) -> bool:
    """A copy bore no mark. It is an unchanged trial with its twin's reply, in the same time and tokens."""
    if plain is None or plain is result or result.reply.text is None:
        return False
    ours, theirs = result.trial, plain.trial
    # A folder's picture may be edited under the same name, so there only a real call's timing can tell.
    same_picture = (
        bool(result.reply.input_tokens) if result.run.stimuli else ours.file_name == theirs.file_name
    )
    is_unchanged = same_picture and (ours.system, ours.prompt) == (theirs.system, theirs.prompt)
    return is_unchanged and replace(result.reply, cost=None) == replace(plain.reply, cost=None)


def _mended(result: Result, all_blank: bool) -> Reply:
    """A hosted reply that was never the model's answer becomes a failed call, and is asked again."""
    reply, options = result.reply, result.run.options
    if reply.text is None or options.get("api") not in ("chat", "responses"):
        return reply
    last: dict[str, Any] = (
        json.loads(reply.transcript)[-1] if reply.transcript else {"reasoning": reply.reasoning}
    )
    is_empty, calls = not reply.text.strip(), [call["name"] for call in last.get("calls", [])]
    was_unbilled = list(last) == ["reasoning"] if reply.transcript else reply.input_tokens == 0
    was_blocked = was_unbilled and not reply.model_version and "Stopped by the service" not in reply.reasoning
    is_uncut_thought = reply.ending not in ("truncated", "refused") and is_thought(reply.text)
    if reply.ending == "refused" and is_empty and was_blocked:
        why = "The service's content filter blocked the request."
    elif options.get("protocol") == "tools" and is_uncut_thought and "submit" not in calls:
        why = "The stored reply was a call to think."
    elif is_empty and not reply.ending and last.get("reasoning", "").strip() and not calls:
        why = "The stored reply was empty, with text only in its reasoning."
    elif all_blank and _is_blank(reply):
        why = "Nearly all the replies were blank."
    else:
        used_limit = not reply.ending and reply.max_tokens and reply.output_tokens == reply.max_tokens
        is_cut = used_limit and not reply.transcript and not exact_answer(reply.text, result.trial.options)
        return replace(reply, ending="truncated") if is_cut else reply
    said = "\n\n".join(filter(None, [reply.reasoning, reply.text]))
    return replace(reply, text=None, reasoning=said, ending="error", error=why)


def _is_blank(reply: Reply) -> bool:
    """Empty, or one character repeated."""
    characters = "".join((reply.text or "").split())
    is_repeated = len(characters) >= 4 and len(list(groupby(characters))) == 1
    return is_repeated or (not characters and reply.ending != "truncated")


def _nearly_all_blank(replies: list[Reply]) -> bool:
    blank = [_is_blank(reply) for reply in replies if reply.text is not None]
    return len(blank) >= 10 and sum(blank) >= 0.9 * len(blank)
