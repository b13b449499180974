"""Inspect AI's logs, of our tasks or of Prunty et al.'s."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vpt.answers.tool_markup import is_thought
from vpt.errors import VptError
from vpt.results import cells
from vpt.results.cells import Record
from vpt.results.csv_io import MAX_WHOLE_BYTES, read_text
from vpt.results.importers import prunty
from vpt.results.importers.stored import trial_in
from vpt.results.reply import Reply
from vpt.results.run import Result, Run
from vpt.tasks.trial import Trial

if TYPE_CHECKING:
    from inspect_ai.log import EvalLog, EvalSample

MAX_SAMPLE_BYTES = 200 * 10**6
MAX_PACKING = 100  # how many times its size a large log may unpack to
INVALIDATED = "The sample was invalidated in Inspect."
ENDINGS = {"max_tokens": "truncated", "model_length": "truncated", "content_filter": "refused"}
KEPT_REPLY = ("text", "reasoning", "ending", "transcript")  # what our solver leaves in a sample's store
_AT_ONCE = 200  # samples: a whole log would fill the memory, and each call reads the archive's index again
# Inspect's settings that could change an answer. Others are plumbing, and may hold a key.
_SAMPLING = {"temperature", "top_p", "top_k", "seed", "frequency_penalty", "presence_penalty", "stop_seqs"}
_SAMPLING |= {"reasoning_effort", "reasoning_tokens", "effort", "verbosity", "system_message", "logit_bias"}
_SAMPLING |= {"extra_body", "reasoning_mode", "reasoning_history", "response_schema", "fallback_models"}
_SAMPLING |= {"best_of", "parallel_tool_calls"}
_MODEL_ARGUMENTS = {"provider", "models", "transforms", "reasoning_enabled", "emulate_tools", "revision"}
_MAY_GO_UNSENT = ("temperature", "top_p", "top_k")  # Inspect drops these for models that reject them
_REJECTS_THEM = re.compile(r"(?!.*-chat)(o\d|gpt-([5-9]|\d\d+(?!-turbo)))")  # fixed: runs' ids depend on it

_Sample = tuple[Trial, Reply, int, set[str]]  # with its epoch, and the fields of its logged request


def fault_of(stop_reason: str | None, has_usage: bool) -> str:
    """Says why an output is no reply of the model's, if it is none. Inspect makes outputs of some errors."""
    if stop_reason == "unknown":
        return "The generation broke off"
    if stop_reason in ("content_filter", "model_length") and not has_usage:
        return "The service turned the request away"
    return ""


def read_archive(path: Path) -> Iterator[Result]:
    """Reads a .eval log, finished or not."""
    read: list[_Sample] = []
    with _reading(path):
        _check_archive(path)
        from inspect_ai import log as logs

        log = logs.read_eval_log(path, header_only=True, format="eval")
        keys = [(one.id, one.epoch) for one in logs.read_eval_log_sample_summaries(path, format="eval")]
        for start in range(0, len(keys), _AT_ONCE):
            samples = logs.read_eval_log_samples_by_id(
                path, keys[start : start + _AT_ONCE], resolve_attachments=True, format="eval"
            )
            read += (_read_sample(path, log, sample) for sample in samples)
    return _results(path, log, read)


def read_json(path: Path) -> Iterator[Result]:
    """Reads a log in Inspect's JSON format."""
    with _reading(path):
        _require_inspect(path)
        from inspect_ai.log import read_eval_log

        log = read_eval_log(io.BytesIO(read_text(path).encode()), resolve_attachments=True, format="json")
    return _results(path, log, [_read_sample(path, log, sample) for sample in log.samples or []])


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except VptError:
        raise
    except Exception as error:  # Inspect and each decompressor raise their own
        cause = " ".join(str(error).split())[:200]
        raise VptError(f"{path} is damaged, unfinished or no Inspect log ({cause}). Copy it again.") from None


def _require_inspect(path: Path) -> None:
    if not find_spec("inspect_ai"):
        raise VptError(
            f"Reading {path} needs Inspect. Run `make setup EXTRAS=inspect`, or install that extra."
        )


def _check_archive(path: Path) -> None:
    """Refuses an archive that is no log, or is too large: Inspect unpacks a sample whatever its size."""
    with suppress(ImportError):
        import zipfile_zstd  # noqa: F401  # before Python 3.14, this teaches zipfile Inspect's compression
    with zipfile.ZipFile(path) as archive:
        if not {"header.json", "_journal/start.json"} & set(archive.namelist()):
            raise VptError(f"{path} is a workbook or a zip archive, not an Inspect log. Save it as CSV.")
        _require_inspect(path)
        limit = max(MAX_WHOLE_BYTES, MAX_PACKING * path.stat().st_size)
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise VptError(f"{path} is over the limit of {limit / 1e9:.3g} GB, unpacked. Split the eval.")
        too_large = f"over the limit of {MAX_SAMPLE_BYTES // 10**6} MB"
        for member in archive.infolist():
            if member.filename.startswith("samples/") and member.file_size > MAX_SAMPLE_BYTES:
                raise VptError(f"{path}: {member.filename} is {too_large}.")
            try:
                with archive.open(member) as file:  # a stated size that is wrong fails the checksum
                    while file.read(4096):
                        pass
            except zipfile.BadZipFile:
                raise VptError(f"{path}: {member.filename} is damaged, or {too_large}.") from None


def _read_sample(path: Path, log: EvalLog, sample: EvalSample) -> _Sample:
    with cells.at(path, f"sample {sample.id}"):
        reply = _reply(log, sample)
        trial = trial_in(sample.metadata["vpt"]) if _ours(log) else _their_trial(log, sample, reply)
    calls = (event.call for event in sample.events if event.event == "model")
    request = next((call.request for call in calls if call and call.request), {})
    return trial, reply, sample.epoch, set(_fields(request))


def _results(path: Path, log: EvalLog, samples: list[_Sample]) -> Iterator[Result]:
    """Inspect logs only some requests, and one shows what all sent, so runs are named after reading."""
    sent = next((fields for *_, fields in samples if fields), None)
    with cells.at(path, "its header"):
        name = cells.model_name({"model": log.eval.model}, None).removeprefix("openai/")
    source = "simulated" if name.startswith("mockllm/") else "measured"
    settings = _settings(log, name, sent) if _ours(log) else prunty.SETTINGS
    is_first_release = "vpt_version" not in (log.eval.metadata or {})
    was_chosen = is_first_release and log.eval.task_args.get("preset") == "screen"  # it picked hard trials
    for trial, reply, epoch, _ in samples:
        run = Run.from_settings(name, source, settings | ({"epoch": epoch} if epoch > 1 else {}))
        yield Result(run, trial, reply, was_chosen)


def _ours(log: EvalLog) -> dict[str, Any]:
    """Returns the settings that our task recorded, which are never empty; or none, for another's task."""
    return (log.eval.metadata or {}).get("vpt", {})


def _settings(log: EvalLog, model: str, sent: set[str] | None) -> dict[str, Any]:
    config = log.eval.model_generate_config.merge(log.plan.config)
    sampling = config.model_dump(mode="json", include=_SAMPLING, exclude_none=True)
    rejects = _REJECTS_THEM.match(model) and config.reasoning_effort != "none"
    for name in _MAY_GO_UNSENT:
        if rejects if sent is None else name.replace("_", "") not in sent:
            sampling.pop(name, None)
    arguments = {name: value for name, value in log.eval.model_args.items() if name in _MODEL_ARGUMENTS}
    if arguments:
        sampling["model_args"] = arguments
    return {"harness": "inspect", **sampling, **_ours(log)}


def _fields(request: Record) -> Iterator[str]:
    """Yields the fields of a request, spelt so that top_p and topP are one."""
    for name, value in request.items():
        if value is not None:
            yield name.replace("_", "").lower()
        if isinstance(value, dict):  # Google's and Amazon's settings are a level down
            yield from _fields(value)


def _their_trial(log: EvalLog, sample: EvalSample, reply: Reply) -> Trial:
    row = {
        **sample.metadata,
        "sample_id": sample.id,
        "target": sample.target,
        "system": "\n\n".join(message.text for message in sample.messages if message.role == "system"),
        "prompt": sample.input if isinstance(sample.input, str) else sample.input[0].text,
    }
    if "stimulus_metadata" in row:
        return prunty.rotating_trial(row["stimulus_metadata"] | row)
    if "selection_rule_type" not in row:
        raise VptError(f"the task {log.eval.task} is neither one of vpt's nor one of Prunty et al.'s.")
    row |= {
        "task_name": log.eval.task,
        "image_path": row.get("grid_image"),
        "dataset_path": log.eval.task_args.get("dataset_path"),
        "ascii_image": log.eval.task_args.get("use_ascii_image", False),
    }
    return prunty.director_trial(row, reply)


def _reply(log: EvalLog, sample: EvalSample) -> Reply:
    output, kept, usages = sample.output, sample.store.get("vpt"), sample.model_usage.values()
    details: dict[str, Any] = {
        "model_version": output.model if output.choices else "",
        "seconds": sample.working_time or None,
        "max_tokens": _token_limit(log, sample) if _ours(log) else None,
    }
    if usages:
        cached = sum(usage.input_tokens_cache_read or 0 for usage in usages)
        fresh = sum(usage.input_tokens + (usage.input_tokens_cache_write or 0) for usage in usages)
        written = sum(usage.output_tokens for usage in usages)
        details |= {"input_tokens": fresh + cached, "cached_tokens": cached, "output_tokens": written}
    if sample.invalidation:
        return Reply(None, ending="error", error=INVALIDATED, **details)
    if sample.error or not output.choices or (_ours(log) and not kept):
        # Inspect's message may quote the whole request, or a key, so it stays in the log.
        return Reply(None, ending="error", error="No reply: the Inspect log says why.", **details)
    if not kept:
        text = cells.reply_text(output.completion)
        thoughts = "\n\n".join(thought for thought in _thoughts(sample) if thought not in ("", text))
        return Reply(text, thoughts, ENDINGS.get(output.stop_reason, ""), **details)
    details |= {name: kept[name] for name in KEPT_REPLY} | {"text": cells.reply_text(kept["text"])}
    # The first release's solver kept faults and calls to think as replies.
    fault = fault_of(output.stop_reason, output.usage is not None)
    is_final = (output.message.tool_calls and not kept["ending"]) or kept["ending"] == "truncated"
    if _ours(log)["protocol"] == "tools" and is_thought(kept["text"]) and not is_final:
        fault = "The reply was a call to think"
    if fault:
        details |= {"text": None, "ending": "error", "error": f"{fault}."}
    return Reply(**details)


def _token_limit(log: EvalLog, sample: EvalSample) -> int | None:
    """Returns the user's limit, or else the provider's default, or else where the server cut the reply."""
    configs = [log.plan.config, log.eval.model_generate_config]
    configs += [event.config for event in sample.events if event.event == "model"]
    usage, is_cut = sample.output.usage, sample.store.get("vpt", {}).get("ending") == "truncated"
    limits = [*(config.max_tokens for config in configs), usage.output_tokens if usage and is_cut else None]
    return next(filter(None, limits), None)


def _thoughts(sample: EvalSample) -> Iterator[str]:
    """Yields all that the model says on the way to its reply."""
    for turn in (message for message in sample.messages if message.role == "assistant"):
        for part in turn.content if isinstance(turn.content, list) else []:
            if part.type == "reasoning":
                yield (part.summary if part.redacted else part.reasoning) or ""
        yield turn.text
        for call in turn.tool_calls or []:
            if call.function == "think":
                yield from map(str, call.arguments.values())
