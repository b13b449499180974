"""The samples log that lmms-eval writes with --log_samples."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vpt import tasks
from vpt.errors import VptError
from vpt.formats.importers import cells
from vpt.formats.importers.answered import Folder, is_our_id
from vpt.formats.importers.cells import Row
from vpt.formats.importers.replies import read_replies
from vpt.results.store import Result
from vpt.tasks.png import pixels_hash
from vpt.textfiles import read_json_objects

PATTERN = "*_samples_vpt.jsonl"
_ROW = "vpt_trials"  # the metric of our task, which is the trial's row
_FAILURE = "[LMMS_EVAL_"  # it logs a failed or unmade call as a reply that begins so


def read_samples(path: Path, model: str | None, folder: Folder | None) -> Iterator[Result]:
    summary = _summary_beside(path)
    settings = {"harness": "lmms-eval"}
    with cells.at(path, "its results.json"):
        if overrides := (summary.get("config") or {}).get("gen_kwargs"):
            settings["gen_kwargs"] = overrides
    return read_replies(path, _rows(path, folder), model or summary.get("model_name"), folder, settings)


def _summary_beside(path: Path) -> Row:
    """Only that file names the model."""
    file = path.with_name(path.name.partition("_samples_")[0] + "_results.json")
    return next(read_json_objects(file), (0, {}))[1] if file.is_file() else {}


def _rows(path: Path, folder: Folder | None) -> Iterator[tuple[int, Row]]:
    drawn: dict[str, str] = {}  # questions share pictures
    for line, sample in read_json_objects(path):
        with cells.at(path, f"line {line}"):
            if _ROW in sample:
                row = dict(sample[_ROW])
                pixels = row.pop("pixels")
                if not folder:
                    _require_unedited(row, pixels, drawn)
            elif folder:
                row = {"trial_id": folder.id_at(cells.count(sample, "doc_id")), "target": sample["target"]}
            else:
                raise VptError(
                    "this lmms-eval log does not say which trials it answers. Give their folder with "
                    "--stimuli, or run the task that `vpt stimuli --format lmms-eval` writes."
                )
            row |= _outcome(sample.get("resps") or sample["filtered_resps"])  # `resps` keeps the thoughts
        yield line, row


def _require_unedited(row: Row, pixels: str, drawn: dict[str, str]) -> None:
    """An edited trial that keeps our id would be pooled with ours."""
    if not is_our_id(cells.text(row, "trial_id")):
        return
    ours = tasks.make_trial(row["trial_id"])
    if ours.file_name not in drawn:
        picture = tasks.picture(ours)
        drawn[ours.file_name] = pixels_hash(picture) if picture else ""
    same_words = all(row[name].split() == getattr(ours, name).split() for name in ("system", "prompt"))
    if pixels != drawn[ours.file_name] or not same_words:
        raise VptError(
            f"the picture or wording of {ours.trial_id} is not ours. Give its folder with --stimuli."
        )


def _outcome(reply: Any) -> dict[str, Any]:
    while isinstance(reply, list) and len(reply) == 1:
        reply = reply[0]
    if isinstance(reply, list):
        raise VptError(f"it has {len(reply)} replies, and a trial takes one. Run lmms-eval without repeats.")
    if isinstance(reply, str) and reply.startswith(_FAILURE):
        return {"reply": None, "error": reply}
    return {"reply": reply}
