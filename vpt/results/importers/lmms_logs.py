"""The samples log that lmms-eval writes with --log_samples."""

from collections.abc import Iterator
from pathlib import Path

from vpt import tasks
from vpt.errors import VptError
from vpt.results import cells
from vpt.results.cells import Record
from vpt.results.csv_io import read_json_objects
from vpt.results.importers.replies import StimulusFolder, is_our_id, read_replies
from vpt.results.reply import Reply
from vpt.results.run import Result
from vpt.tasks.png import pixels_hash

PATTERN = "*_samples_vpt.jsonl"
_ROW = "vpt_trials"  # the metric of our task, which is the trial's row
_FAILURE = "[LMMS_EVAL_"  # it logs a failed or unmade call as a reply that begins so
_USUAL_LIMIT = 1024  # of tokens, in our task and in lmms-eval's API models


def read_samples(path: Path, model: str | None, folder: StimulusFolder | None) -> Iterator[Result]:
    time, _, task = path.stem.partition("_samples_")
    beside = path.with_name(f"{time}_results.json")  # only that file names the model and the token limit
    summary = next(read_json_objects(beside), (0, {}))[1] if beside.is_file() else {}
    with cells.at(path, "its results.json"):
        overrides = dict((summary.get("config") or {}).get("gen_kwargs") or {})
        used = summary.get("configs", {}).get(task, {}).get("generation_kwargs", {}) | overrides
        limit = cells.count(used, "max_new_tokens") if "max_new_tokens" in used else None
    overrides.pop("max_new_tokens", None)  # so that a higher limit mends the same run
    settings = {"harness": "lmms-eval"} | ({"gen_kwargs": overrides} if overrides else {})
    rows = _rows(path, folder, limit)
    return read_replies(path, rows, model or summary.get("model_name"), folder, settings)


def _rows(path: Path, folder: StimulusFolder | None, limit: int | None) -> Iterator[tuple[int, Record]]:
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
            row["reply"] = _reply(sample, limit)
        yield line, row


def _require_unedited(row: Record, pixels: str, drawn: dict[str, str]) -> None:
    """Refuses an edited trial that keeps our id, and so would be pooled with ours."""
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


def _reply(sample: Record, limit: int | None) -> Reply:
    reply = sample.get("resps") or sample["filtered_resps"]  # `resps` keeps the thoughts
    while isinstance(reply, list) and len(reply) == 1:
        reply = reply[0]
    if isinstance(reply, list):
        raise VptError(f"it has {len(reply)} replies, and a trial takes one. Run lmms-eval without repeats.")
    if (text := cells.reply_text("" if reply is None else reply)).startswith(_FAILURE):
        return Reply(None, ending="error", error=text)
    counts = (sample.get("token_counts") or [None])[0] or {}
    output, thoughts = counts.get("output_tokens") or 0, counts.get("reasoning_tokens") or 0
    tokens = output + thoughts if thoughts > output else output  # Gemini's output leaves its thoughts out
    is_cut = not text.strip() or (tokens >= limit if limit else tokens == _USUAL_LIMIT)
    return Reply(text, ending="truncated" if is_cut else "", max_tokens=limit or _USUAL_LIMIT)
