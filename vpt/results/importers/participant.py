"""Reads the file that a participant's browser saves. docs/experiment.md describes the format."""

import json
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from vpt.errors import VptError
from vpt.results import cells
from vpt.results.csv_io import read_json_objects
from vpt.results.names import participants_of
from vpt.results.reply import Reply
from vpt.results.run import Result, Run
from vpt.results.study import FORMAT, FORMAT_VERSION, Study, fingerprint, require_count
from vpt.tasks.trial import Trial

_ORIGINAL = "Import the file as the site saved it."
_RESPONSE = ("trial", "answer", "ms", "showings")


def read_participant(path: Path) -> Iterator[Result]:
    """Reads every sitting in the file. If any is damaged or edited, none is read."""
    results: list[Result] = []
    trials: dict[str, dict[str, Trial]] = {}  # sittings share studies
    for line, sitting in read_json_objects(path):
        with cells.at(path, f"line {line}"):
            results += _results(sitting, trials)
    return iter(results)


def sitting_warnings(runs: Collection[Run], new: Iterable[Run]) -> Iterator[str]:
    """Warns of each person with a sitting among the `new` runs who has several of one task."""
    humans = [run for run in runs if run.source == "human"]
    codes = participants_of(run.model for run in humans)
    sittings = defaultdict(set)
    for run in humans:
        sittings[codes[run.model], run.task].add(str(run.settings.get("sitting")))
    imported = {codes.get(run.model) for run in new}
    for (code, task), names in sittings.items():
        if len(names) > 1 and code in imported:
            yield (
                f"Warning: {code!r} has {len(names)} sittings of the {task} task "
                f"({', '.join(sorted(names))}). They count as one person, and all their trials are used. "
                "To leave a sitting out, import the other files into a new results folder."
            )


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
    options = {"sitting": sitting["sitting"], **study.timing}
    run = Run("human:" + code, "human", options, study.prompts, variant=study.variant)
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
