import csv
import io
from dataclasses import replace

import pytest

from vpt import load_results, tasks
from vpt.errors import VptError
from vpt.results.export import export
from vpt.results.importers import import_files
from vpt.results.reply import Reply
from vpt.results.store import Result, Run, Store
from vpt.tasks.trial import Trial

AWKWARD = [
    "=1+1",
    "+x",
    "-6",
    "@a",
    "\tx",
    "\rx",
    "\n=x",
    " =x",
    "'",
    "'left'",
    "'=x",
    "''=x",
    "a\0b",
    "a\rb",
]
AWKWARD += ["a\r\nb\n", " left ", "", " ", "None", "NA", '"', "é𝒳\u2028", "007", "x" * 200_000]
RUN = Run("=model", "measured", {"temperature": 0.5}, prompts={"loop.system": "a\nb"})


@pytest.fixture
def results(tmp_path):
    (tmp_path / "own.png").write_bytes(b"picture")
    conditions = {"block": "007", "n": 1, "size": 1.0, "note": "", "gone": None, "flag": True, "sum": "=A1"}
    own = Trial(
        "-1",
        "own",
        "s",
        "q",
        "",
        " Which? ",
        ("-1", "+1"),
        "-1",
        "own.png",
        {},
        conditions,
        tmp_path / "own.png",
    )
    trials = map(tasks.make_trial, tasks.select(preset="smoke", limit=len(AWKWARD)))
    full = Reply("-1", "=why", "truncated", "", "v1", 10, 0, 5, 100, 1e-7, 0.1 + 0.2, '[{"text": "a"}]')
    found = [Result(RUN, trial, Reply(text)) for trial, text in zip(trials, AWKWARD, strict=True)]
    found += [Result(RUN, own, full, screen=True)]
    found += [Result(Run("p1", "human", {}), found[0].trial, Reply(None, ending="timeout"))]
    with Store(tmp_path / "a", create=True) as store:
        store.add(found)
    export(tmp_path / "a", tmp_path / "a.csv")
    return found


def test_an_export_comes_back_without_loss(results, tmp_path):
    import_files([tmp_path / "a.csv"], tmp_path / "b")
    with Store(tmp_path / "b") as store:
        assert [(r.run.model, r.run.settings, *r[1:]) for r in store.results()] == [
            (r.run.model, r.run.settings, replace(r.trial, picture_file=None), *r[2:]) for r in results
        ]
    again = io.TextIOWrapper(io.BytesIO(), encoding="ascii", newline="\r\n", write_through=True)
    export(tmp_path / "b", again)
    assert again.buffer.getvalue() == (tmp_path / "a.csv").read_bytes()
    assert load_results(tmp_path / "a.csv").equals(load_results(tmp_path / "a"))


def test_importing_into_the_same_folder_changes_nothing(results, tmp_path):
    before = (tmp_path / "a/results.sqlite").read_bytes()
    assert f"0 added (=model, p1); {len(results)} already there" in import_files(
        [tmp_path / "a.csv"], tmp_path / "a"
    )
    assert (tmp_path / "a/results.sqlite").read_bytes() == before


@pytest.mark.parametrize("source", ["a.csv", "a", "a/results.sqlite"])
def test_a_run_on_own_pictures_resumes_from_what_was_imported(results, tmp_path, source):
    import_files([tmp_path / source], tmp_path / "b")
    with Store(tmp_path / "b") as store:
        assert [store.reply(store.placed(r)[1], r.trial) for r in results] == [r.reply for r in results]


def test_no_cell_is_a_formula(results, tmp_path):
    csv.field_size_limit(10**7)
    with open(tmp_path / "a.csv", encoding="utf-8", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert "'=1+1" in cells
    assert [cell for cell in cells if cell.lstrip(" ").startswith(tuple("=+-@\t\r"))] == []


def test_an_export_that_was_cut_off_is_refused(results, tmp_path):
    whole = (tmp_path / "a.csv").read_bytes()
    for lost in (4, 8, 40, 90):
        (tmp_path / "cut.csv").write_bytes(whole[:-lost])
        with pytest.raises(VptError, match=r"cut\.csv, line \d+"):
            import_files([tmp_path / "cut.csv"], tmp_path / "b")
        with pytest.raises(VptError, match=r"cut\.csv, line \d+"):
            load_results(tmp_path / "cut.csv", task="own")


def test_a_table_that_pandas_saved_keeps_its_conditions(tmp_path):
    trials = map(tasks.make_trial, tasks.select(preset="smoke", limit=6))
    with Store(tmp_path / "a", create=True) as store:
        store.add(Result(RUN, trial, Reply(trial.target, input_tokens=3)) for trial in trials)
    table = load_results(tmp_path / "a")
    table.to_csv(tmp_path / "pandas.csv")
    assert load_results(tmp_path / "pandas.csv").equals(table)


def test_an_empty_store_exports_its_header(tmp_path):
    with Store(tmp_path, create=True):
        export(tmp_path, written := io.StringIO())
    assert written.getvalue().startswith("trial_id,task,") and written.getvalue().count("\n") == 1


@pytest.mark.parametrize("source", ["a", "a.csv"])
def test_one_task_is_read_alone(results, tmp_path, source):
    directors = [r.trial.trial_id for r in results if r.trial.task == "director"]
    assert 0 < len(directors) < len(results)
    assert load_results(tmp_path / source, task="director").trial_id.tolist() == directors
    assert load_results(tmp_path / source, task="absent").empty
