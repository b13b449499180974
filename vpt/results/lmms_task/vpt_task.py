"""The functions that vpt.yaml names. They run inside lmms-eval, and need no vpt."""

import csv
import hashlib
from pathlib import Path
from typing import Any

import datasets  # type: ignore[import-not-found]
from PIL import Image

FOLDER = Path(__file__).resolve().parent
DATA_FILES = {"test": str(FOLDER / "metadata.csv")}
with open(DATA_FILES["test"], encoding="utf-8-sig", newline="") as file:
    # All text: a target of 6 is no number.
    FEATURES = datasets.Features({name: datasets.Value("string") for name in next(csv.reader(file))})


def doc_to_visual(doc: dict[str, str]) -> list[Image.Image]:
    return [Image.open(FOLDER / doc["file_name"]).convert("RGB")] if doc["file_name"] else []


def doc_to_text(doc: dict[str, str], lmms_eval_specific_kwargs: Any = None) -> str:
    """One turn, since many of lmms-eval's models take no system prompt from a task."""
    return "\n\n".join(part for part in (doc["system"], doc["prompt"]) if part)


def doc_to_target(doc: dict[str, str]) -> str:
    return doc["target"]


def process_results(doc: dict[str, str], results: list[str]) -> dict[str, Any]:
    """The samples log keeps only what a metric returns. `vpt import` needs the row, and scores the reply."""
    pixels = ""
    for picture in doc_to_visual(doc):
        pixels = hashlib.sha256(repr(picture.size).encode() + picture.tobytes()).hexdigest()[:16]
    return {"vpt_trials": {**doc, "stimuli": FOLDER.name, "pixels": pixels}}


def count(rows: list[Any]) -> int:
    return len(rows)
