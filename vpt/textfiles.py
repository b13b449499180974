"""Reading text files as people really save them."""

from pathlib import Path

from vpt.errors import VptError


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise VptError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
