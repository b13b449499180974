"""jsPsych and its plugins, pinned: from a folder, the cache or the user's npm, and always checked by hash."""

import hashlib
import os
import shutil
import subprocess
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vpt.errors import VptError


class Pin(NamedTuple):
    package: str
    version: str
    sha256: str
    path: str = "dist/index.browser.min.js"  # in the package


PINS = {
    "jspsych.css": Pin(
        "jspsych",
        "8.3.0",
        "c12a72534d1676abd0e6a78c5040a78deae5798ee646284290d3be465291a3a4",
        "css/jspsych.css",
    ),
    "jspsych.js": Pin("jspsych", "8.3.0", "b58c69e607f2ddbd282f2daec43d882cac18d9e3efdad816215b818d1406d6ce"),
    "plugin-html-button-response.js": Pin(
        "@jspsych/plugin-html-button-response",
        "2.1.0",
        "d4df2ebfd7dfac1451198dcb2b3ea45ad810eda7aa24e45e6851e1b531cbf0c9",
    ),
    "plugin-html-keyboard-response.js": Pin(
        "@jspsych/plugin-html-keyboard-response",
        "2.2.0",
        "f3f127aab754316df5b91b550df3b996b914f8ff2032af25961f29ec9221af01",
    ),
    "plugin-preload.js": Pin(
        "@jspsych/plugin-preload", "2.1.0", "57bc73acd351c42f73069611acaff8f65fb4c1d5754af7d6f9657051ce8dee66"
    ),
}
PACKAGES = list(dict.fromkeys(f"{pin.package}@{pin.version}" for pin in PINS.values()))
FETCH_SECONDS = 180
_BY_FOLDER = (
    f"on any machine with npm, run `npm pack {' '.join(PACKAGES)}` in an empty folder, and give that folder "
    "as --jspsych DIR. A site that vpt has built will also do."
)


def library(folder: str | Path | None = None) -> dict[str, bytes]:
    """Returns each pinned file's content, by its name in a site."""
    if folder is not None:
        return _take(Path(folder), str(folder))
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vpt" / "jspsych"
    with suppress(VptError):
        return _take(cache, "The cache")
    files = _fetch()
    with suppress(OSError):  # without a cache, the next build fetches again
        cache.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (cache / name).write_bytes(content)
    return files


def _fetch() -> dict[str, bytes]:
    npm = shutil.which("npm")
    if npm is None:
        raise VptError(
            f"jsPsych is fetched with npm, which is not installed. Install Node.js; or, {_BY_FOLDER}"
        )
    with tempfile.TemporaryDirectory() as folder:
        command = [npm, "pack", "--ignore-scripts", "--loglevel=error", "--fetch-retries=0", *PACKAGES]
        try:
            subprocess.run(command, cwd=folder, capture_output=True, check=True, timeout=FETCH_SECONDS)
        except (subprocess.SubprocessError, OSError) as error:
            said = (getattr(error, "stderr", None) or b"no reply").decode(errors="replace").strip()
            raise VptError(
                f"npm could not fetch jsPsych ({'; '.join(said.splitlines()[:2])[:200]}). "
                f"Check the connection and `npm config get registry`; or, {_BY_FOLDER}"
            ) from None
        return _take(Path(folder), "What npm fetched")


def _take(folder: Path, called: str) -> dict[str, bytes]:
    files = {}
    for name, pin in PINS.items():
        by_hash = {hashlib.sha256(content).hexdigest(): content for content in _copies(folder, name, pin)}
        if pin.sha256 not in by_hash:
            problem = "has a changed copy, or another version, of" if by_hash else "has no readable copy of"
            raise VptError(
                f"{called} {problem} {pin.package} {pin.version} ({pin.path}, SHA-256 {pin.sha256[:12]}...). "
                f"To get the pinned files, {_BY_FOLDER}"
            )
        files[name] = by_hash[pin.sha256]
    return files


def _copies(folder: Path, name: str, pin: Pin) -> Iterator[bytes]:
    """Reads the file wherever a site, `npm install` or `npm pack` would have put it."""
    installed = Path(pin.package, pin.path)
    for path in (name, Path("jspsych", name), installed, "node_modules" / installed):
        with suppress(OSError):
            yield (folder / path).read_bytes()
    packed = folder / f"{pin.package.lstrip('@').replace('/', '-')}-{pin.version}.tgz"
    with suppress(OSError, EOFError, KeyError, tarfile.TarError, zlib.error), tarfile.open(packed) as archive:
        if member := archive.extractfile(f"package/{pin.path}"):
            yield member.read()
