import ast
import contextlib
import io
import json
import re
from dataclasses import replace
from random import Random

import matplotlib as mpl
import pytest
from PIL import Image

from vpt import tasks
from vpt.explorer import Explorer
from vpt.report import outputs
from vpt.results.reply import Reply
from vpt.results.store import Result, Run, Store


class Notebook:
    """A notebook's cells, run in this process.

    `shown` has every text and caption, `figures` each figure's stacked parts, and `names` the variables.
    Drawing takes most of the time, so `draw` may name the only figures to draw.
    """

    def __init__(self, path, edits, draw, parameters):
        self.cells = [cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code"]
        self.sources = ["".join(cell["source"]) for cell in self.cells]
        for old, new in edits:
            assert any(old in source for source in self.sources), f"{path.name} has no {old!r} to edit"
            self.sources = [source.replace(old, new) for source in self.sources]
        self.path, self.draw, self.parameters = path, draw, parameters
        self.shown, self.figures, self.names, self._drawn = [], {}, {}, []
        self.outputs = [self.run(number) for number in range(len(self.cells))]

    def run(self, number):
        """Runs one cell, and gives all that it showed, printed, drew and ended with."""
        start, self._drawn, printed = len(self.shown), [], io.StringIO()
        body = ast.parse(self.sources[number]).body
        last = (
            body.pop().value if isinstance(body[-1], ast.Expr) else ast.Constant(None, lineno=1, col_offset=0)
        )
        with pytest.MonkeyPatch.context() as patch, mpl.rc_context(), contextlib.redirect_stdout(printed):
            patch.setattr(outputs, "display", lambda bundle, raw: self.shown.append(bundle["text/plain"]))
            patch.setattr(outputs.Outputs, "figure", self._figure)
            patch.setattr("IPython.display.display", lambda value, **_: self._drawn.append(_seen(value)))
            exec(compile(ast.Module(body, []), self.path.name, "exec"), self.names)
            value = eval(compile(ast.Expression(last), self.path.name, "eval"), self.names)
        if "parameters" in self.cells[number]["metadata"].get("tags", []):
            self.names |= self.parameters
        return self.shown[start:], printed.getvalue(), self._drawn, _seen(value)

    def axes(self, name):
        return [ax for part in self.figures[name] for ax in part.axes]

    def caption(self, name):
        return next(text for text in self.shown if text.startswith(f"{name}: "))

    def _figure(self, figure, name, *words):
        self.shown.append(" ".join([f"{name}:", *words]))
        if self.draw is None or name in self.draw:
            with outputs.theme():
                if stack := outputs.as_figures(figure):
                    self.figures[name] = stack
                    self._drawn += [
                        _content(artist) for part in stack for artist in part.findobj(_has_content)
                    ]


def _seen(value):
    """What a reader sees of a value, in a form that can be compared."""
    if isinstance(value, Explorer):
        return value.filters.copy(), value.count.value, value.card.value
    if isinstance(value, Image.Image):
        return value.tobytes()
    return value.data if hasattr(value, "_repr_png_") else re.sub(r"0x\w+", "", repr(value))


def _has_content(artist):
    return isinstance(
        artist, mpl.lines.Line2D | mpl.text.Text | mpl.collections.Collection | mpl.patches.Polygon
    )


def _content(artist):
    if isinstance(artist, mpl.text.Text):
        return artist.get_text()
    if isinstance(artist, mpl.collections.Collection):
        return str([artist.get_offsets().tolist(), [path.vertices.tolist() for path in artist.get_paths()]])
    return str((artist.get_xydata() if isinstance(artist, mpl.lines.Line2D) else artist.get_xy()).tolist())


@pytest.fixture
def run_notebook(monkeypatch, tmp_path):
    """Runs a notebook after making edits, which are (old text, new text) pairs."""
    monkeypatch.chdir(tmp_path)
    return lambda path, edits=(), draw=None, **parameters: Notebook(path, edits, draw, parameters)


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """Made-up results: two noisy egocentric models, three people, and a set of the user's own."""
    keys = [key for task in tasks.TASKS for key in tasks.select(task, limit=144)]
    trials = [tasks.make_trial(key) for key in keys]
    own = [t for t in trials if t.set == "test_2"]
    own = [replace(t, trial_id=t.trial_id.replace("test_2", "my_set"), set="my_set") for t in own]
    runs = [Run(name, "measured", {}) for name in ("step-2000", "step-10000")]
    runs += [Run(f"human:PROLIFIC{n}", "human", {"sitting": n}) for n in range(3)]
    folder, random = tmp_path_factory.mktemp("study"), Random(0)

    def reply(trial):
        answers = tasks.predict(trial, "egocentric") if random.random() < 0.7 else trial.options
        return Reply(random.choice(answers), seconds=random.uniform(0.5, 1.5))

    with Store(folder, create=True) as store:
        for run in runs:
            replies = [reply(trial) for trial in trials]
            store.add(Result(run, *pair) for pair in zip(trials, replies, strict=True))
        store.add(Result(runs[0], trial, Reply(random.choice(trial.options))) for trial in own)
    return folder
