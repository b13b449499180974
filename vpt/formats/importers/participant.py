"""Reads the file that a participant's browser saves. docs/experiment.md describes the format."""

import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vpt.errors import VptError
from vpt.formats.study import FORMAT, FORMAT_VERSION, Study, fingerprint, require_count
from vpt.query.reply import Reply
from vpt.results.store import Result, Run
from vpt.tasks.trial import Trial
from vpt.textfiles import line_error, read_text

_ORIGINAL = "Import the file as the site saved it."
_RESPONSE = ("trial", "answer", "ms", "showings")
_GAP = re.compile(r"[\s,\[\]\ufeff]*")  # between sittings: JATOS's line breaks, or a JSON list's marks


def read_participant(path: str | Path) -> Iterator[Result]:
    """The results of every sitting in the file. If any is damaged or edited, there are none."""
    path = Path(path)
    text, decoder = read_text(path), json.JSONDecoder()
    results: list[Result] = []
    trials: dict[str, dict[str, Trial]] = {}  # sittings share studies
    start = _skip_gap(text, 0)
    if start == len(text):
        raise VptError(f"{path} holds no sitting. {_ORIGINAL}")
    while start < len(text):
        try:
            sitting, end = decoder.raw_decode(text, start)
            results += _results(sitting, trials)
        except json.JSONDecodeError as error:
            problem = f"it is cut short or is not JSON ({error.msg}, column {error.colno}). {_ORIGINAL}"
            raise line_error(path, error.lineno, problem) from None
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise line_error(path, text.count("\n", 0, start) + 1, _explain(error)) from None
        start = _skip_gap(text, end)
    return iter(results)


def _results(sitting: Any, trials: dict[str, dict[str, Trial]]) -> Iterator[Result]:
    if not isinstance(sitting, dict) or sitting.get("format") != FORMAT:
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
    run = Run("human:" + code, "human", settings | ({"prompts": study.prompts} if study.prompts else {}))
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


def _skip_gap(text: str, start: int) -> int:
    gap = _GAP.match(text, start)
    return gap.end() if gap else start
