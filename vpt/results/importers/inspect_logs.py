"""Inspect AI's logs, of our tasks or of Prunty et al.'s. They are read as JSON, so Inspect need not load."""

import json
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from vpt.answers.tool_markup import is_thought
from vpt.errors import VptError
from vpt.query import catalogue
from vpt.results.importers import cells, prunty
from vpt.results.importers.cells import Row
from vpt.results.importers.stored import trial_in
from vpt.results.reply import Reply
from vpt.results.store import Result, Run
from vpt.tasks.trial import Trial
from vpt.textfiles import MAX_WHOLE_BYTES, line_error, read_json_objects

MAX_SAMPLE_BYTES = 200 * 10**6
MAX_PACKING = 100  # how many times its size a large log may unpack to
INVALIDATED = "The sample was invalidated in Inspect."
ENDINGS = {"max_tokens": "truncated", "model_length": "truncated", "content_filter": "refused"}
KEPT_REPLY = ("text", "reasoning", "ending", "transcript")  # what our solver leaves in a sample's store
# Inspect's settings that could change an answer. Others are plumbing, and may hold a key.
_SAMPLING = {"temperature", "top_p", "top_k", "seed", "frequency_penalty", "presence_penalty", "stop_seqs"}
_SAMPLING |= {"reasoning_effort", "reasoning_tokens", "effort", "verbosity", "system_message", "logit_bias"}
_SAMPLING |= {"extra_body", "reasoning_mode", "reasoning_history", "response_schema", "fallback_models"}
_SAMPLING |= {"best_of", "parallel_tool_calls"}
_MODEL_ARGUMENTS = {"provider", "models", "transforms", "reasoning_enabled", "emulate_tools", "revision"}
_MAY_GO_UNSENT = ("temperature", "top_p", "top_k")  # Inspect drops these for models that reject them


def fault_of(stop_reason: str | None, has_usage: bool) -> str:
    """Why an output is no reply of the model's, if it is none. Inspect makes outputs of some errors."""
    if stop_reason == "unknown":
        return "The generation broke off"
    if stop_reason in ("content_filter", "model_length") and not has_usage:
        return "The service turned the request away"
    return ""


def read_archive(path: Path) -> Iterator[Result]:
    """A .eval log. One that was interrupted has no header yet, but has its start."""
    with suppress(ImportError):
        import zipfile_zstd  # noqa: F401  # before Python 3.14, this teaches zipfile Inspect's compression
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, OSError, NotImplementedError):
        raise VptError(f"{path} is a damaged or unfinished archive. Copy it again.") from None
    with archive:
        names = list(dict.fromkeys(archive.namelist()))
        header = next((name for name in ("header.json", "_journal/start.json") if name in names), None)
        if header is None:
            raise VptError(
                f"{path} is a workbook or a zip archive, not an Inspect log. Save the table as CSV."
            )
        limit = max(MAX_WHOLE_BYTES, MAX_PACKING * path.stat().st_size)
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise VptError(f"{path} is over the limit of {limit / 1e9:.3g} GB, unpacked. Split the eval.")
        sample_names = (name for name in names if name.startswith("samples/") and name.endswith(".json"))
        samples = (_member(path, archive, name) for name in sample_names)
        yield from _read_log(path, _member(path, archive, header), samples)


def read_json(path: Path) -> Iterator[Result]:
    for line, log in read_json_objects(path):
        if not isinstance(samples := log.get("samples") or [], list):
            raise line_error(path, line, "its samples are not a list, so it is not an Inspect log.")
        yield from _read_log(path, log, samples)


def _read_log(path: Path, log: Row, samples: Iterable[Row]) -> Iterator[Result]:
    """One sample's request shows what all of them sent, so the runs are named once all have been read."""
    read, sent = [], None
    for place, sample in enumerate(samples, 1):
        with cells.at(path, f"sample {place}"):
            spec, ours = log["eval"], "vpt" in (sample.get("metadata") or {})
            reply = _reply(sample, ours)
            if ours:
                trial = trial_in(sample["metadata"]["vpt"])
                reply = _checked(reply, sample, spec["metadata"]["vpt"].get("protocol"))
                reply = replace(reply, max_tokens=_token_limit(_config(log), sample, reply))
                sent = sent or _fields_sent(sample)
            else:
                trial = _their_trial(spec, sample, reply)
            epoch = {"epoch": sample["epoch"]} if sample.get("epoch", 1) > 1 else {}
            read.append((place, ours, trial, reply, epoch))
    for place, ours, trial, reply, epoch in read:
        with cells.at(path, f"sample {place}"):
            name = cells.model_name(spec, None).removeprefix("openai/")
            settings = _settings(log, name, sent) if ours else prunty.SETTINGS
            run = Run(name, "simulated" if name.startswith("mockllm/") else "measured", settings | epoch)
            screen = (spec.get("task_args") or {}).get("preset") == "screen"
        yield Result(run, trial, reply, screen)


def _settings(log: Row, model: str, sent: set[str] | None) -> dict[str, Any]:
    spec, config = log["eval"], _config(log)
    sampling = {name: value for name, value in config.items() if name in _SAMPLING}
    reasons = catalogue.reasons(model) and config.get("reasoning_effort") != "none"
    for name in _MAY_GO_UNSENT:
        was_sent = not reasons if sent is None else name.replace("_", "") in sent
        if not was_sent:
            sampling.pop(name, None)
    arguments = {
        name: value for name, value in (spec.get("model_args") or {}).items() if name in _MODEL_ARGUMENTS
    }
    further = {"model_args": arguments} if arguments else {}
    return {"harness": "inspect", **sampling, **further, **spec["metadata"]["vpt"]}


def _model_events(sample: Row) -> list[Row]:
    return [event for event in sample.get("events") or [] if event.get("event") == "model"]


def _fields_sent(sample: Row) -> set[str] | None:
    """The fields of a logged request, spelt so that top_p and topP are one. None if none was logged."""

    def fields_of(request: Row) -> Iterator[str]:
        for name, value in request.items():
            if value is not None:
                yield name.replace("_", "").lower()
            if isinstance(value, dict):  # Google's and Amazon's settings are a level down
                yield from fields_of(value)

    requests = filter(None, ((event.get("call") or {}).get("request") for event in _model_events(sample)))
    return next((set(fields_of(request)) for request in requests), None)


def _token_limit(config: Row, sample: Row, reply: Reply) -> int | None:
    """The user's, or else the provider's default, or else the server's own, if the reply ran into it."""
    for layer in (config, *(event.get("config") or {} for event in _model_events(sample))):
        if layer.get("max_tokens"):
            return cells.count(layer, "max_tokens")
    usage = (sample.get("output") or {}).get("usage") or {}
    if reply.ending == "truncated" and usage.get("output_tokens"):
        return cells.count(usage, "output_tokens")
    return None


def _checked(reply: Reply, sample: Row, protocol: str | None) -> Reply:
    """An earlier release's solver kept replies that were none."""
    if reply.text is None:
        return reply
    output = sample.get("output") or {}
    choice = (output.get("choices") or [{}])[0]
    fault = fault_of(choice.get("stop_reason"), bool(output.get("usage")))
    submitted = (choice.get("message") or {}).get("tool_calls") and not reply.ending
    if protocol == "tools" and is_thought(reply.text) and not submitted and reply.ending != "truncated":
        fault = "The reply was a call to think"
    return replace(reply, text=None, ending="error", error=f"{fault}.") if fault else reply


def _member(path: Path, archive: zipfile.ZipFile, name: str) -> Row:
    too_large = f"over the limit of {MAX_SAMPLE_BYTES // 10**6} MB"
    if archive.getinfo(name).file_size > MAX_SAMPLE_BYTES:
        raise VptError(f"{path}: {name} is {too_large}.")
    try:
        with archive.open(name) as member:  # zipfile unpacks all of a read before it heeds the stated size
            return json.loads(b"".join(iter(lambda: member.read(4096), b"")))
    except NotImplementedError:
        raise VptError(
            f"{path} is packed with Zstandard. Run `make setup EXTRAS=inspect`, or install that extra."
        ) from None
    except Exception as error:  # each decompressor raises its own
        raise VptError(f"{path}: {name} is damaged, or {too_large} ({error!r:.99}). Copy it again.") from None


def _config(log: Row) -> dict[str, Any]:
    """The model's settings, overridden by the task's and the command line's."""
    layers = (log["eval"].get("model_generate_config"), (log.get("plan") or {}).get("config"))
    return {name: value for layer in layers for name, value in (layer or {}).items() if value is not None}


def _their_trial(spec: Row, sample: Row, reply: Reply) -> Trial:
    metadata, arguments = sample.get("metadata") or {}, spec.get("task_args") or {}
    system = [_said(m["content"], sample) for m in sample.get("messages") or [] if m["role"] == "system"]
    asked = sample.get("input") or ""
    row = {
        **metadata,
        "sample_id": sample["id"],
        "target": sample["target"],
        "system": "\n\n".join(system),
        "prompt": _said(asked if isinstance(asked, str) else asked[0]["content"], sample),
    }
    if "stimulus_metadata" in metadata:
        return prunty.rotating_trial(metadata["stimulus_metadata"] | row)
    if "selection_rule_type" not in metadata:
        raise VptError(f"the task {spec.get('task')} is neither one of vpt's nor one of Prunty et al.'s.")
    row |= {
        "task_name": spec.get("task"),
        "image_path": metadata.get("grid_image"),
        "dataset_path": arguments.get("dataset_path"),
        "ascii_image": arguments.get("use_ascii_image", False),
    }
    return prunty.director_trial(row, reply)


def _reply(sample: Row, ours: bool) -> Reply:
    output = sample.get("output") or {}
    choices = output.get("choices") or []
    usage = list((sample.get("model_usage") or {}).values())

    def tokens(*names: str) -> int | None:
        return sum(cells.count(u, name) for u in usage for name in names if u.get(name)) if usage else None

    details: dict[str, Any] = {
        "model_version": str(output.get("model") or "") if choices else "",
        "input_tokens": tokens("input_tokens", "input_tokens_cache_read", "input_tokens_cache_write"),
        "cached_tokens": tokens("input_tokens_cache_read"),
        "output_tokens": tokens("output_tokens"),
        "seconds": cells.number(sample, "working_time") if sample.get("working_time") else None,
    }
    kept = (sample.get("store") or {}).get("vpt") or {}
    if sample.get("invalidation"):
        return Reply(None, ending="error", error=INVALIDATED, **details)
    if sample.get("error") or not (kept if ours else choices):
        # Inspect's message may quote the whole request, or a key, so it stays in the log.
        return Reply(None, ending="error", error="No reply: the Inspect log says why.", **details)
    if ours:
        details |= {name: _said(kept[name], sample) for name in KEPT_REPLY}
        return Reply(cells.reply_text(details.pop("text")), **details)
    text = _said(output["completion"] if "completion" in output else choices[0]["message"]["content"], sample)
    turns = [message for message in sample.get("messages") or [] if message["role"] == "assistant"]
    thoughts = (thought for turn in turns for thought in _thoughts(turn, sample) if thought not in ("", text))
    ending = ENDINGS.get(choices[0].get("stop_reason"), "")
    return Reply(cells.reply_text(text), "\n\n".join(thoughts), ending, **details)


def _thoughts(turn: Row, sample: Row) -> Iterator[str]:
    """All that a turn says on the way to the reply."""
    for part in turn["content"] if isinstance(turn["content"], list) else []:
        if part["type"] == "reasoning":
            yield _said(part.get("summary" if part.get("redacted") else "reasoning") or "", sample)
    yield _said(turn["content"], sample)
    for call in turn.get("tool_calls") or []:
        if call["function"] == "think":
            yield from (_said(str(thought), sample) for thought in call["arguments"].values())


def _said(content: str | list[Row], sample: Row) -> str:
    """A message's text. Inspect moves long text into the sample's attachments."""
    if isinstance(content, str):
        attachments = sample.get("attachments") or {}
        moved = content.startswith("attachment://")
        return attachments.get(content.removeprefix("attachment://"), content) if moved else content
    return "\n".join(_said(part["text"], sample) for part in content if part["type"] == "text")
