"""Which model a folder holds, as a hash of its files."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

_WEIGHTS = {".json", ".safetensors", ".bin"}
_WORDING = (
    "*.jinja",
    "additional_chat_templates/*.jinja",
    "merges.txt",
    "vocab.txt",
    "*.model",
    "*.tiktoken",
)


def revision_of(folder: Path) -> str:
    """A hash of the weights and configuration; then "+" and one of any chat template and vocabulary."""
    weights = [file for file in folder.iterdir() if file.suffix in _WEIGHTS]
    wording = [file for pattern in _WORDING for file in folder.glob(pattern)]
    return f"sha256:{_hash(weights)}+{_hash(wording)[:8]}" if wording else f"sha256:{_hash(weights)}"


def _hash(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in sorted(filter(Path.is_file, files)):
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:16]
