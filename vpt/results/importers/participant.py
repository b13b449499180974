"""Reads the file that a participant's browser saves. docs/experiment.md describes the format."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import median
from typing import Any

from vpt.errors import VptError
from vpt.results.codes import participants_of
from vpt.results.reply import Reply
from vpt.results.scoring import score
from vpt.results.store import Result, Run
from vpt.results.study import FORMAT, FORMAT_VERSION, Study, fingerprint, require_count
from vpt.tasks.trial import Trial
from vpt.textfiles import line_error, read_json_objects

_ORIGINAL = "Import the file as the site saved it."
_CUT_SHORT = "It was cut short or edited, and can't be mended by hand. Ask for the file again, as saved."
_RESPONSE = ("trial", "answer", "ms", "showings")


def read_participant(path: str | Path) -> Iterator[Result]:
    """The results of every sitting in the file. If any is damaged or edited, there are none."""
    results: list[Result] = []
    trials: dict[str, dict[str, Trial]] = {}  # sittings share studies
    for line, sitting in read_json_objects(Path(path), _CUT_SHORT):
        try:
            results += _results(sitting, trials)
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise line_error(Path(path), line, _explain(error)) from None
    if not trials:
        raise VptError(f"{path} holds no sitting. {_ORIGINAL}")
    return iter(results)


def describe_sittings(results: Iterable[Result]) -> list[str]:
    """A line for each person and task in these results, then a warning for each who sat a task twice."""
    distinct: dict[tuple[str, str], Result] = {}  # a finished file repeats its unfinished one
    for result in results:
        if result.run.source == "human":
            distinct.setdefault((result.run.id, result.trial.trial_id), result)
    codes = participants_of(result.run.model for result in distinct.values())
    people: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in distinct.values():
        people[codes[result.run.model], result.trial.task].append(result)
    lines, warnings = [], []
    for (code, task), theirs in people.items():
        shown = code if code.isprintable() else repr(code)
        lines.append(f"{shown}, {task}: {_performance(theirs)}.")
        sittings = sorted({str(result.run.settings.get("sitting")) for result in theirs})
        if len(sittings) > 1:
            warnings.append(
                f"Warning: {shown} has {len(sittings)} sittings of the {task} task ({', '.join(sittings)}). "
                "They count as one person, and all their trials are used. To leave a sitting out, import "
                "the other files into a new results folder."
            )
    return lines + warnings


def _performance(results: list[Result]) -> str:
    """As in the notebooks, a time-out is not scored."""
    answered = [result for result in results if result.reply.text is not None]
    parts = ["1 trial" if len(results) == 1 else f"{len(results):,} trials"]
    if missed := len(results) - len(answered):
        parts[0] += f" ({missed:,} timed out, and not scored)"
    if answered:
        right = sum(score(reply, trial.options)[0] == trial.target for _, trial, reply, _ in answered)
        parts.append(f"accuracy {right / len(answered):.3f}")
    if times := [result.reply.seconds for result in answered if result.reply.seconds is not None]:
        parts.append(f"median time {1000 * median(times):,.0f} ms")
    return ", ".join(parts)


def _results(sitting: dict[str, Any], trials: dict[str, dict[str, Trial]]) -> Iterator[Result]:
    if sitting.get("format") != FORMAT:
        raise VptError(f'it is not a participant\'s file, which has "format": "{FORMAT}". {_ORIGINAL}')
    if type(version := sitting["format_version"]) is int and version > FORMAT_VERSION:
        raise VptError(f"its format is {version}, and this release reads {FORMAT_VERSION}. Upgrade vpt.")
    code = sitting["participant"]
    responses = [[response[field] for field in _RESPONSE] for response in sitting["responses"]]
    signed = [fingerprint(sitting["study"]), code, sitting["sitting"], responses]
    checksum = zlib.crc32(json.dumps(signed, separators=(",", ":")).encode())
    if version != FORMAT_VERSION or sitting["checksum"] != f"{checksum:08x}":
        raise VptError(f"it has been changed since the site saved it: its checksum is wrong. {_ORIGINAL}")
    study = Study(**sitting["study"])
    if study.id not in trials:
        trials[study.id] = study.trials()
    settings = {"sitting": sitting["sitting"], **study.timing}
    if study.prompts:
        settings["prompts"] = study.prompts
    if study.variant:
        settings["variant"] = study.variant
    run = Run("human:" + code, "human", settings)
    unasked = dict(trials[study.id])
    for position, (name, answer, ms, showings) in enumerate(responses, 1):
        if (trial := unasked.pop(name, None)) is None:
            raise VptError(
                f"response {position} repeats a trial, or is to one that this release does not make. "
                "Use the release that built the site."
            )
        transcript = json.dumps({"position": position, "showings": showings})
        if answer is None:
            yield Result(run, trial, Reply(None, ending="timeout", transcript=transcript))
        elif answer in trial.options:
            require_count(f"the ms of response {position}", ms, 0, 10**12)
            yield Result(run, trial, Reply(answer, seconds=ms / 1000, transcript=transcript))
        else:
            raise VptError(
                f"response {position} is {answer!r:.40}, which its trial does not offer. {_ORIGINAL}"
            )


def _explain(error: Exception) -> str:
    if isinstance(error, VptError):
        return str(error)
    if isinstance(error, KeyError):
        return f"the field {error} is missing. {_ORIGINAL}"
    return f"its fields are not those that the site writes ({error}). {_ORIGINAL}"
