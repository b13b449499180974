import json
from dataclasses import replace
from random import Random
from types import SimpleNamespace

import matplotlib as mpl
import pytest

from vpt import tasks
from vpt.report import outputs
from vpt.results.reply import Reply
from vpt.results.store import Result, Run, Store


@pytest.fixture
def run_notebook(monkeypatch, tmp_path):
    """Runs a notebook's cells in this process, after making edits that are (old text, new text) pairs.

    Drawing takes most of the time, so `draw` may name the only figures to draw. `plots` has all, undrawn.
    """

    def run(path, edits=(), draw=None, **parameters):
        cells = [cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code"]
        sources = ["".join(cell["source"]) for cell in cells]
        for old, new in edits:
            assert any(old in source for source in sources), f"{path.name} has no {old!r} to edit"
            sources = [source.replace(old, new) for source in sources]
        shown, figures, plots, names = [], {}, {}, {}
        save = outputs.Outputs.figure

        def keep(self, figure, name, *words):
            plots[name] = figure
            shown.append(" ".join(words))
            if draw is not None and name not in draw:
                return
            if self.out:
                save(self, figure, name, *words)
                return
            with outputs.theme():
                if drawn := outputs.as_figure(figure):
                    figures[name] = drawn

        with monkeypatch.context() as patch, mpl.rc_context():
            patch.chdir(tmp_path)
            patch.setattr(outputs, "display", lambda bundle, raw: shown.append(bundle["text/plain"]))
            patch.setattr(outputs.Outputs, "figure", keep)
            for cell, source in zip(cells, sources, strict=True):
                exec(compile(source, path.name, "exec"), names)
                if "parameters" in cell["metadata"].get("tags", []):
                    names |= parameters
        return SimpleNamespace(shown=shown, figures=figures, plots=plots, names=names)

    return run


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
