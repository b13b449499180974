"""The files here are made up, in the authors' formats. One test reads a real one."""

import csv
import json
import math
import sys
import zipfile
from importlib.util import find_spec

import pytest

from tests.make import read_results
from vpt import load_results, tasks
from vpt.errors import VptError
from vpt.results.importers import import_files
from vpt.tasks import director

needs_inspect = pytest.mark.skipif(not find_spec("inspect_ai"), reason="needs the inspect extra")

ROW = {
    **{"stimulus_set": "level_2", "question_type": "visual", "sample_id": "s0", "filename": "a.jpg"},
    **{"figure_rotation": 0, "number_rotation": 270, "number_position_x": 300, "number_position_y": 150},
    **{"number_appearance": "u", "target": "u", "model_answer": "U", "model": "openai/o3"},
}
GRID = {
    **{"model": "openai/o3", "model_answer": "C1", "target": "['C1']", "ascii_image": False},
    **{"task_name": "directors_task", "block_description": "", "dataset_path": "/x/d3/d.json"},
    **{"image_path": "/x/d3/images/0.png", "sample_type": "test", "is_reversed": True},
    "selection_rule_type": "spatial_different_perspective",
}


@pytest.fixture
def save(tmp_path):
    def save(*rows):
        with open(tmp_path / "theirs.csv", "w", newline="") as file:
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
        return tmp_path / "theirs.csv"

    return save


def test_their_real_rows(shared, tmp_path):
    file = shared("outside/prunty/follow_up_sample.csv")
    import_files([file], tmp_path)
    table, rows = load_results(tmp_path), list(csv.DictReader(file.read_text().splitlines()))
    assert table.correct.tolist() == [row["model_answer"].lower() == row["target"] for row in rows]
    assert (table.status == "invalid").tolist() == [len(row["model_answer"]) > 1 for row in rows]
    for row in table.itertuples():  # the glyph is ahead of the figure, and reads from there as the key says
        [symbol] = json.loads(row.scene)["symbols"]
        bearing = math.degrees(math.atan2(symbol["x"] - 256, 256 - symbol["y"]))
        assert abs((bearing - row.angle + 180) % 360 - 180) < 32
        assert "MEW3"[round((row.angle - symbol["rotation"]) / 90) % 4] == row.target


def test_their_angles_become_ours(save):
    table = load_results(save(*(ROW | {"figure_rotation": angle} for angle in (90, 0, 270, 180, "100,5"))))
    assert table.angle.tolist() == [0, 90, 180, 270, 349.5]
    assert table.disparity.tolist() == [0, 90, 180, 90, 10.5]
    assert set(zip(table.model, table.stimuli, table.set, strict=True)) == {("o3", "prunty-2026", "test_2")}


@pytest.mark.parametrize(
    ("changes", "egocentric"),
    [
        ({"number_rotation": 280}, "u"),
        ({"number_rotation": 80, "number_appearance": "9", "target": "9"}, "6"),
        ({"question_type": "spatial", "target": "left"}, "RIGHT"),
        ({"stimulus_set": "level_1", "target": "can see", "number_position_y": 220}, "CANNOT SEE"),
    ],
)
def test_our_own_rules_find_their_key_in_the_scene(save, changes, egocentric):
    [result] = read_results(save(ROW | changes))
    assert tasks.predict(result.trial, "perspective") == (result.trial.target,)
    assert tasks.predict(result.trial, "egocentric") == (egocentric,)


def test_test_3s_unreported_question_stays_apart(save):
    three = ROW | {"stimulus_set": "level_3"}
    table = load_results(
        save(three | {"model_answer": "6"}, three | {"question_type": "spatial", "target": "left"})
    )
    assert table[["set", "question", "status"]].to_numpy().tolist() == [
        ["test_3", "visuospatial", "answered"],
        ["test_3_spatial", "spatial", "invalid"],
    ]


def test_only_a_key_that_was_inverted_twice_is_corrected(save, tmp_path):
    control = ROW | {"stimulus_set": "control_1", "number_appearance": "n", "number_rotation": 175}
    summary = import_files([save(control, control | {"filename": "b.jpg", "target": "n"})], tmp_path / "r")
    assert "1 with a Control 1 answer key" in summary
    assert load_results(tmp_path / "r").target.tolist() == ["n", "n"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (ROW | {"figure_rotation": "nan"}, "figure_rotation is 'nan'"),
        (ROW | {"stimulus_set": "level_9"}, "Unknown stimulus_set"),
        (ROW | {"target": "left"}, "its target is 'left'"),
        (GRID | {"target": "E1"}, "its target is 'E1'"),
        (GRID | {"is_reversed": "maybe"}, "is_reversed is 'maybe'"),
    ],
)
def test_a_bad_row_is_named(save, row, message):
    with pytest.raises(VptError, match=f"line 2: {message}"):
        read_results(save(row))


def test_the_analysed_director_file(save, tmp_path):
    control = {"task_name": "", "block_description": "For the inventory.", "target": "['A1', 'C1']"}
    other_dataset = {
        "dataset_path": "/x/d5/d.json",
        "image_path": "/x/d5/images/0.png",
        "sample_type": "control",
    }
    file = save(
        GRID,
        GRID,
        GRID | {"ascii_image": True, "model_answer": "A1 or C1"},
        GRID | control,
        GRID | other_dataset,
    )
    assert "4 added (o3); 1 already there" in import_files([file], tmp_path / "r")
    table = load_results(tmp_path / "r")
    assert table[["set", "format", "visual", "adjective", "view", "correct"]].to_numpy().tolist() == [
        ["explained", "image", "different", "horizontal", "director", True],
        ["explained", "ascii", "different", "horizontal", "director", False],
        ["no_director", "image", "different", "horizontal", "participant", True],
        ["explained", "image", "shared", "horizontal", "director", True],
    ]
    assert load_results(file).equals(table)


def test_the_exported_director_file_names_no_model(save):
    row = {"sample_id": "0_logs/first_a.eval", "score": "C", "target": "C2", "sample_type": "control"}
    row |= {"selection_rule_type": "size_related", "is_physics": True, "is_reversed": False, "output": "Th"}
    file = save(row, row | {"sample_id": "0_logs/second.eval", "output": "C2"})
    table = load_results(file)
    assert table[["model", "status", "adjective"]].to_numpy().tolist() == [
        ["first_a", "invalid", "size"],
        ["second", "answered", "size"],
    ]
    assert table.format.isna().all()
    assert [result.run.model for result in read_results(file, "o3")] == ["o3", "o3"]


def write_interrupted_log(file, task, samples):
    spec = {"task": task, "model": "openai/o3", "task_args": {"dataset_path": "d3/d.json"}}
    spec |= {"created": "2026-01-01T00:00:00Z", "dataset": {}, "config": {}}
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_journal/start.json", json.dumps({"version": 2, "eval": spec, "plan": {}}))
        archive.writestr("_journal/summaries/1.json", json.dumps([one | {"error": None} for one in samples]))
        for sample in samples:
            archive.writestr(f"samples/{sample['id']}_epoch_{sample['epoch']}.json", json.dumps(sample))


@needs_inspect
def test_other_logs_are_refused(tmp_path):
    write_interrupted_log(tmp_path / "a.eval", "mmlu", [{"id": 1, "epoch": 1, "input": "?", "target": "A"}])
    with pytest.raises(VptError, match="sample 1: the task mmlu is neither"):
        read_results(tmp_path / "a.eval")
    (tmp_path / "a.json").write_text('{"eval": 1, "samples": [2]}')
    with pytest.raises(VptError, match="no Inspect log"):
        read_results(tmp_path / "a.json")


def test_a_log_needs_the_extra_and_a_workbook_does_not(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "inspect_ai", None)
    write_interrupted_log(tmp_path / "a.eval", "directors_task", [])
    (tmp_path / "a.json").write_text('{"eval": {}}')
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as workbook:
        workbook.writestr("xl/workbook.xml", "")
    for name, message in {"a.eval": "EXTRAS=inspect", "a.json": "EXTRAS=inspect", "a.xlsx": "as CSV"}.items():
        with pytest.raises(VptError, match=message):
            read_results(tmp_path / name)


@needs_inspect
def test_a_director_log_gives_a_scene_and_is_the_same_result_as_its_row(save, tmp_path):
    book = {
        "name": "book",
        "boolean_properties": {"book": True, "red": False},
        "scalar_properties": {"size": 1},
    }
    items = [
        {"position": {"x": x, "y": 0}, "is_blocked": x == 3, "item": book if x != 1 else None}
        for x in range(4)
    ]
    question = {"selection_rule": "rightmost", "filter_criteria": {"book": True}}
    metadata = {name: GRID[name] for name in ("sample_type", "selection_rule_type", "is_reversed")}
    metadata |= {"items": items, "question": question, "grid_image": "C:\\y\\d3\\images\\0.png"}
    output = {"model": "o3-1", "choices": [{"message": {"role": "assistant", "content": "C1"}}]}
    sample = {"id": 0, "epoch": 1, "input": "Pick.", "target": "C1", "metadata": metadata, "output": output}
    failed = sample | {"epoch": 2, "error": {"message": "429", "traceback": "", "traceback_ansi": ""}}
    write_interrupted_log(tmp_path / "log.eval", "directors_task", [sample, failed])
    first, second = read_results(tmp_path / "log.eval")
    assert first.trial.scene["request"] == {"tags": ["book"], "superlative": "leftmost", "view": "director"}
    assert director.best_matches(first.trial.scene) == ("C1",)
    assert (first.reply.text, second.reply.text, second.run.settings["epoch"]) == ("C1", None, 2)
    assert "0 added (o3); 1 already there" in import_files(
        [tmp_path / "log.eval", save(GRID)], tmp_path / "r"
    )
