"""Imports point one way. The source is read, not run, so an import inside a function counts too."""

import ast
from pathlib import Path

import vpt

# From the bottom up. A part may import itself and those in earlier rows, but not the others in its own row.
LAYERS = [
    {"errors", "paths", "__version__"},
    {"answers"},
    {"tasks"},
    {"results"},
    {"analysis"},
    {"query"},
    {"report"},
    {"explorer", "experiment"},
    {"cli"},
    {"__main__", "__init__"},
]
HEIGHTS = {part: height for height, parts in enumerate(LAYERS) for part in parts}
PACKAGE = Path(vpt.__file__).parent


def imported_parts(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        yield from (name.split(".")[1] for name in names if name.startswith("vpt."))


def test_every_import_points_down():
    wrong = set()
    for file in PACKAGE.rglob("*.py"):
        importer = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for part in set(imported_parts(file)) - {importer}:
            if HEIGHTS[part] >= HEIGHTS[importer]:
                wrong.add(f"{file.relative_to(PACKAGE)} imports {part}")
    assert not wrong
