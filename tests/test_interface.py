"""The public names, and the rule that keeps the package thin."""

import ast
import re
from importlib import import_module
from pathlib import Path

import pytest

import vpt
from vpt import tasks
from vpt.paths import NOTEBOOKS
from vpt.report.build import SLOWEST_FIRST

PACKAGE = Path(vpt.__file__).parent
DOCS = PACKAGE.parent / "docs"
PACKAGES = ["vpt", *(f"vpt.{file.parent.name}" for file in sorted(PACKAGE.glob("[a-z]*/__init__.py")))]
PUBLIC = {package: set(import_module(package).__all__) for package in PACKAGES}
# A task's own folder, the list of tasks, the strategies and the account that two of them share, and
# the two papers' own analyses and files.
MAY_KNOW_A_TASK = re.compile(r"tasks/(\w+/|__init__|heading)|prunty|leonard|papers/|published|inspect_tasks")


@pytest.mark.parametrize("package", [package for package in PACKAGES if PUBLIC[package]])
def test_one_page_lists_every_public_name(package):
    section = (DOCS / "reference.md").read_text("utf-8").split(f"### `{package}`\n")[1].partition("\n##")[0]
    first_cells = "".join(re.findall(r"^\| (.*?) \| ", section, re.MULTILINE))
    assert set(re.findall(r"`(\w+)[`(]", first_cells)) == PUBLIC[package]
    assert all(hasattr(import_module(package), name) for name in PUBLIC[package])


def test_no_generic_code_names_a_task_set_or_strategy():
    names = {
        name for task in map(tasks.get, tasks.TASKS) for name in (task.name, *task.sets, *task.strategies)
    }
    found = {}
    for file in PACKAGE.rglob("*.py"):
        if not MAY_KNOW_A_TASK.search(path := file.relative_to(PACKAGE).as_posix()):
            constants = [
                node for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.Constant)
            ]
            if named := names & {node.value for node in constants}:
                found[path] = named
    assert not found


def test_the_docs_say_where_each_of_the_36_outputs_comes_from():
    rows = re.findall(r"^\| (`.*?`) \| (\d\d) \|", (DOCS / "papers.md").read_text("utf-8"), re.MULTILINE)
    listed = [(name, number) for names, number in rows for name in re.findall(r"`(\w+)`", names)]
    assert len(set(listed)) == 36
    for name, number in listed:
        author, kind, count = re.fullmatch(r"(\w+)_(fig|table)(\d+)", name).groups()
        title = f"{author.title()} et al., {'Figure' if kind == 'fig' else 'Table'} {int(count)}."
        (notebook,) = (NOTEBOOKS / f"{stem}.ipynb" for stem in SLOWEST_FIRST if stem.startswith(number))
        assert title in notebook.read_text("utf-8")
