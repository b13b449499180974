"""What the two reports share: where their notebooks read, and how their files reach the user's folder."""

import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from vpt.results.importers import import_into
from vpt.results.store import Store


def as_folder(results: Path, scratch: Path) -> str:
    """Says now, and once, if they cannot be read. A file is read into a store, which opens much faster."""
    if results.is_file():
        with Store(scratch / "results", create=True) as store:
            import_into(store, results)
        return str(scratch / "results")
    with Store(results):
        return str(results.resolve())


def files_in(folders: Iterable[Path]) -> dict[str, Path]:
    """The figures and tables that notebooks have written, by their names in the output folder."""
    return {
        file.relative_to(folder).as_posix(): file
        for folder in folders
        for pattern in ("*.png", "*.pdf", "tables/*")
        for file in folder.glob(pattern)
    }


def listed_in(out: Path, listing: str) -> list[str]:
    return (out / listing).read_text("utf-8", "replace").splitlines() if (out / listing).is_file() else []


def publish(made: Mapping[str, Path], out: Path, listing: str) -> None:
    """The file `listing` says what a build wrote, so that the next removes nothing of the user's."""
    earlier = listed_in(out, listing)
    for name, file in made.items():
        (out / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(file, out / name)
    for name in set(earlier) - set(made):
        if re.fullmatch(r"[\w-]+\.(png|pdf)|tables/[\w-]+\.(csv|tex)", name):
            (out / name).unlink(missing_ok=True)
    (out / listing).write_bytes("".join(f"{name}\n" for name in sorted(made)).encode())
