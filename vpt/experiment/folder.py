"""The folder of a site, which may hold an earlier build that people are part-way through."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from vpt.errors import VptError
from vpt.results.csv_io import read_text
from vpt.results.study import FORMAT, Study, fingerprint

PAGE = Path(__file__).parent / "page"
_BEFORE, _AFTER = "const STUDY = ", ";\n"


def require_free(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise VptError(f"{out} is a file. Give a folder for the site.")
    taken = [name for name in (*(file.name for file in PAGE.iterdir()), "study.js") if (out / name).exists()]
    if taken and not ("study.js" in taken and FORMAT in read_text(out / "study.js")[:100]):
        raise VptError(f"{out} already has a {taken[0]} that vpt did not write. Choose another folder.")


def study_in(out: Path) -> dict[str, Any] | None:
    """Reads what the site in this folder asks, if there is a whole one."""
    try:
        script = (out / "study.js").read_text("utf-8")
        return dict(json.loads(script.removeprefix(_BEFORE).removesuffix(_AFTER))["header"]["study"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def continuing(study: Study, built: dict[str, Any] | None) -> Study:
    """Puts the study on the version of its task that was `built`, if nothing else has changed.

    A browser files a sitting under the study's id, which a newer version would change.
    """
    for version in study.declared.versions:
        if study.described | {"version": version} == built:
            return replace(study, version=version)
    return study


def write_site(out: Path, page: dict[str, Any], assets: dict[str, bytes]) -> None:
    # A script, not JSON: a page that is opened from a file may not fetch. Written first, it marks our folder.
    files = {"study.js": f"{_BEFORE}{json.dumps(page)}{_AFTER}".encode(), **assets}
    files |= {file.name: file.read_bytes() for file in PAGE.iterdir()}
    # After a rebuild, a browser must not mix the files that it has cached with new ones.
    build = fingerprint({name: fingerprint(content) for name, content in files.items()})
    files["index.html"] = files["index.html"].replace(b"?BUILD", f"?{build}".encode())
    try:
        for name, content in files.items():
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (out / name).write_bytes(content)
        for old in out.glob("pictures/*"):  # an earlier build's
            if re.fullmatch(r"[0-9a-f]{16}\.(png|jpg)", old.name) and f"pictures/{old.name}" not in files:
                old.unlink()
    except OSError as error:
        raise VptError(f"Cannot write the site in {out}: {error.strerror}. Choose another folder.") from None
