"""Imports point one way. The source is read, not run, so an import inside a function counts too."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import vpt
from vpt._compat import OLD_PATHS

# From the bottom up. A part may import itself and those in earlier rows, but not the others in its own row.
LAYERS = [
    {"errors", "paths", "lazy"},
    {"textfiles", "answers"},
    {"tasks"},
    {"query"},
    {"results"},
    {"formats"},
    {"collect", "analysis"},
    {"running"},
    {"report"},
    {"explorer", "experiment"},
    {"cli", "inspect_tasks"},
    {"__main__"},
]
HEIGHTS = {part: height for height, parts in enumerate(LAYERS) for part in parts}
PACKAGE = Path(vpt.__file__).parent


def imported_names(source, package):
    """The dotted names that the source imports, or names in a string, as `_HOMES` does."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Constant) and is_module_of_ours(node.value):
            yield node.value


def is_module_of_ours(value):
    if not isinstance(value, str) or not all(word.isidentifier() for word in value.split(".")):
        return False
    return value.startswith("vpt.") and value.split(".")[1] in {*HEIGHTS, "_compat"}


def is_allowed(importer, name):
    """Whether a part of the package, such as "tasks", may import a name, such as "vpt.query.reply.Reply"."""
    top, _, rest = name.partition(".")
    if top != "vpt" or rest == "__version__":
        return True
    if any(f"{name}.".startswith(f"{old}.") for old in OLD_PATHS):
        return False
    part = rest.partition(".")[0]
    if part == "_compat":
        return importer == "__init__"
    if importer == "__init__":
        return True
    # A bare `import vpt`, or one of its public names, could lead anywhere: so it counts as the top.
    return part == importer or HEIGHTS.get(part, HEIGHTS["cli"] - 0.5) < HEIGHTS[importer]


def test_every_import_points_down():
    wrong = []
    for file in sorted(PACKAGE.rglob("*.py")):
        path = file.relative_to(PACKAGE.parent)
        importer = path.parts[1].removesuffix(".py")
        if importer == "_compat":
            continue
        assert importer in {*HEIGHTS, "__init__"}, f"Give {importer} a place in LAYERS."
        names = imported_names(file.read_text(encoding="utf-8"), ".".join(path.parent.parts))
        wrong += [f"{path} imports {name}" for name in names if not is_allowed(importer, name)]
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize(
    ("importer", "source"),
    [
        ("formats", "def late():\n    from vpt.collect.batch import requests_for"),
        ("collect", "import vpt.analysis.glmm"),
        ("analysis", "from vpt import collect"),
        ("explorer", "from ..experiment import site"),
        ("experiment", "_HOMES = {'Explorer': 'vpt.explorer.widget'}"),
        ("results", "from vpt import load_results"),
        ("cli", "from vpt._compat import OLD_PATHS"),
        ("cli", "from vpt.results import importers"),
    ],
)
def test_a_wrong_import_is_caught(importer, source):
    (name,) = imported_names(source, f"vpt.{importer}")
    assert not is_allowed(importer, name)
