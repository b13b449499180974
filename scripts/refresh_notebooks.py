"""Runs notebooks in place with their default parameters, keeping outputs but no timings or widget state.

python scripts/refresh_notebooks.py [NOTEBOOK...]

The default is the notebooks that git tracks, so that a copy beside them keeps its outputs.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from vpt.paths import NOTEBOOKS


def tracked() -> list[Path]:
    names = subprocess.check_output(["git", "ls-files", "*.ipynb"], cwd=NOTEBOOKS, text=True)
    return [NOTEBOOKS / name for name in names.splitlines()]


for path in [Path(name) for name in sys.argv[1:]] or tracked():
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        client = NotebookClient(
            notebook, record_timing=False, store_widget_state=False, coalesce_streams=True
        )
        client.execute(cwd=folder)
    nbformat.write(notebook, path)
    print(path.name)
