"""Reads and checks the values in a file's row, with errors that say where they are."""

import json
import math
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vpt.errors import VptError, require_choice
from vpt.results.reply import MAX_REPLY_CHARACTERS

Record = Mapping[str, Any]  # a file's row: text from a table, or values from JSON

_TRUTH = {
    **dict.fromkeys(["true", "t", "1", "1.0", "yes", "y"], True),
    **dict.fromkeys(["false", "f", "0", "0.0", "no", "n"], False),
}


@contextmanager
def at(path: Path, place: str) -> Iterator[None]:
    """Names the file and the line in whatever goes wrong there."""
    try:
        yield
    except VptError as error:
        raise VptError(f"{path}, {place}: {error}") from None
    except KeyError as error:
        raise VptError(f"{path}, {place}: it has no {error.args[0]}. Restore that column or field.") from None
    except (TypeError, ValueError, AttributeError, IndexError, OverflowError, RecursionError) as error:
        raise VptError(f"{path}, {place}: it is not in the format's usual shape ({error}).") from None


def text(row: Record, name: str) -> str:
    """Reads an optional cell, which is empty if it is absent, or missing as pandas and R write that."""
    value = str(row.get(name)).strip()
    return "" if value in ("None", "nan", "NaN", "NA") else value


def filled(row: Record, name: str) -> str:
    if row[name] is None or not (value := str(row[name]).strip()):
        raise VptError(f"{name} is empty. Fill it in, or remove the row.")
    return value


def choice(row: Record, name: str, meanings: Mapping[str, Any]) -> Any:
    value = str(row[name]).strip().lower()[:80]
    require_choice(name, value, meanings)
    return meanings[value]


def truth(row: Record, name: str) -> bool:
    if (value := _TRUTH.get(str(row[name]).strip().lower())) is None:
        raise VptError(f"{name} is {str(row[name])[:80]!r}. Write True or False.")
    return value


def number(row: Record, name: str) -> float:
    """Reads a number. None in these formats has a thousands separator, so a comma is a decimal comma."""
    try:
        value = float(str(row[name]).replace(",", ".").replace("−", "-").removesuffix("°"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise VptError(f"{name} is {str(row[name])[:80]!r}, which is not a number. Correct it.")
    return value


def count(row: Record, name: str) -> int:
    whole, _, fraction = str(row[name]).strip().replace(",", ".").partition(".")
    if not (whole.isdecimal() and len(whole) < 19 and fraction in ("", "0", "00")):
        raise VptError(f"{name} is {str(row[name])[:80]!r}. Write a whole number, with no separators.")
    return int(whole)


def json_object(row: Record, name: str) -> dict[str, Any]:
    try:
        value = json.loads(row[name])
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise VptError(f"{name} is not a JSON object. A spreadsheet may have cut it; use the original file.")
    return value


def reply_text(value: Any) -> str:
    if not isinstance(value, str | int) or isinstance(value, bool):
        raise VptError(f"the reply must be text, not {str(value)[:80]}.")
    if len(reply := str(value)) > MAX_REPLY_CHARACTERS:
        raise VptError(f"the reply is over the limit of {MAX_REPLY_CHARACTERS:,} characters. Shorten it.")
    return reply


def model_name(row: Record, fallback: str | None) -> str:
    name = str(row.get("model") or "").strip() or (fallback or "").strip()
    if not name:
        raise VptError("no model is named. Fill in a model column, or give --model.")
    if len(name) > 300 or not " ".join(name.split()).isprintable() or "\n" in name:
        raise VptError(f"{name[:80]!r} is not a model's name. Check that the columns have not shifted.")
    return unicodedata.normalize("NFC", name)
