"""Folders for `datasets` and lmms-eval, and replies that other harnesses gave to anyone's stimuli."""

import csv
import json
import re
import runpy
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from PIL import Image

import vpt
from benchmarks.seeds import scenes
from vpt.cli import main
from vpt.results.importers import import_files

LMMS_LOG = Path(__file__).parent / "lmms_eval_0.7.3"  # its own log; results.json is cut to what is read
CATS = [
    {"file_name": "a.png", "prompt": "Red?", "options": "Yes|No", "target": "Yes", "source": "zoo"},
    {"file_name": "a.png", "prompt": "Blue?", "options": "Yes|No", "target": "No", "source": "zoo"},
    {"file_name": "a.png", "prompt": "Blue?", "options": "Yes|No", "target": "No", "source": "zoo"},
]


def write(folder, flags):
    assert main(["stimuli", *flags.split(), "--out", str(folder)]) == 0
    with (folder / "metadata.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def save(file, rows):
    if file.suffix == ".csv":
        pd.DataFrame(rows).to_csv(file, index=False)
    else:
        file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


def cats(tmp_path, rows=CATS, name="metadata.csv"):
    (folder := tmp_path / "cats").mkdir(exist_ok=True)
    Image.new("RGB", (8, 8), "red").save(folder / "a.png")
    return save(folder / name, rows).parent


def test_no_picture_has_a_name_that_datasets_takes_for_a_split(tmp_path):
    rows = write(tmp_path, "--task rotating --preset smoke --limit 9 --format imagefolder")
    assert {file.name for file in tmp_path.glob("*.png")} == {row["file_name"] for row in rows}
    assert not [file for file in tmp_path.iterdir() if re.search(r"[-._ 0-9]test[-._ 0-9]", file.name)]
    vpt.run("strategy:guess", stimuli=tmp_path, results=tmp_path / "r")
    assert vpt.load_results(tmp_path / "r").stimuli.tolist() == ["vpt"] * 9


def test_a_limit_beyond_the_preset_says_so(tmp_path, capsys):
    write(tmp_path, "--set test_3 --preset smoke --no-images --limit 8")
    assert "is beyond" not in capsys.readouterr().out
    write(tmp_path, "--set test_3 --preset smoke --no-images --limit 9")
    assert "--limit 9 is beyond the smoke preset, which has 8 such trials" in capsys.readouterr().out


def test_seeds_share_no_test_scene_but_the_avatars():
    first, second = (scenes("rotating", "quick", seed) for seed in (0, 1))
    assert not any(first[name] & second[name] for name in ("test_1", "test_2", "test_3"))
    first, second = (scenes("director", "smoke", seed) for seed in (0, 1))
    assert not first["explained"] & second["explained"]
    first, second = (scenes("avatar", "paper", seed) for seed in (0, 1))
    assert first == second and len(set().union(*first.values())) == 64


def test_the_lmms_task_shows_each_trial_and_its_log_imports(tmp_path, monkeypatch):
    """lmms-eval is too large to install here, so this calls the task's functions as it does."""
    rows = write(tmp_path / "s", "--task director --preset smoke --limit 2 --format lmms-eval")
    monkeypatch.setitem(sys.modules, "datasets", SimpleNamespace(Features=dict, Value=str))
    task = runpy.run_path(str(tmp_path / "s/vpt_task.py"))
    assert set(re.findall(r"!function vpt_task\.(\w+)", (tmp_path / "s/vpt.yaml").read_text())) <= set(task)
    assert [len(task["doc_to_visual"](row)) for row in rows] == [1, 0]
    assert task["doc_to_text"](rows[0]) == f"{rows[0]['system']}\n\n{rows[0]['prompt']}"

    def log():
        samples = [
            {"doc_id": place, "filtered_resps": [row["target"]], **task["process_results"](row, [])}
            for place, row in enumerate(rows)
        ]
        return save(tmp_path / "samples.jsonl", samples)

    import_files([log()], tmp_path / "r", "m")
    Image.new("RGB", (8, 8)).save(tmp_path / "s" / rows[0]["file_name"])
    with pytest.raises(vpt.VptError, match=r"line 1: the picture or wording .* --stimuli"):
        import_files([log()], tmp_path / "r", "m")
    import_files([log()], tmp_path / "r", "m", stimuli=tmp_path / "s")
    assert vpt.load_results(tmp_path / "r").groupby("stimuli").correct.sum().to_dict() == {"vpt": 2, "s": 2}


def test_a_real_lmms_log_gives_its_model_raw_replies_and_failures(tmp_path):
    assert "4 added (org/my-model); 1 without a reply" in import_files([LMMS_LOG], tmp_path)
    table = vpt.load_results(tmp_path)
    assert len(table) == 4 and table.trial_id[0] == "rotating-v1-test_2-s0-00002-visual"
    assert table.reply[0] == "<think>Or RIGHT?</think>Let me look.\n\nLEFT"
    assert table.error[table.status == "failed"].str.contains("REQUEST_FAILED").tolist() == [True]


def import_lmms(folder, replies, summary):
    """Imports the real log with other replies, each a text and its output and reasoning tokens."""
    lines = next(LMMS_LOG.glob("*.jsonl")).read_text().splitlines()
    samples = [
        {"doc_id": 0, "vpt_trials": json.loads(line)["vpt_trials"], "filtered_resps": text}
        | {"token_counts": [output and {"output_tokens": output, "reasoning_tokens": thoughts}]}
        for line, (text, output, thoughts) in zip(lines, replies, strict=False)
    ]
    save(folder / "1_results.json", [summary])
    import_files([save(folder / "1_samples_vpt.jsonl", samples)], folder, "m")
    return vpt.load_results(folder)


@pytest.mark.parametrize(
    ("reply", "status", "ending"),
    [
        (("", 1024, 1024), "invalid", "truncated"),
        ((" ", None, None), "invalid", "truncated"),
        (("The answer is 6", 1024, 0), "invalid", "truncated"),
        (("The answer is 6", 4, 1020), "invalid", "truncated"),
        (("6", 1024, 0), "answered", "truncated"),
        (("The answer is 6", 1023, 1000), "answered", ""),
        (("The answer is 6", 2000, 0), "answered", ""),  # so the limit was not the usual one
        (("[LMMS_EVAL_BUDGET_EXCEEDED]", None, None), "failed", "error"),
    ],
)
def test_a_blank_or_cut_off_lmms_reply_is_truncated(reply, status, ending, tmp_path):
    table = import_lmms(tmp_path, [reply], {})
    assert (table.status[0], table.ending.fillna("")[0]) == (status, ending)


def test_an_lmms_log_with_a_higher_limit_replaces_only_the_truncated_replies(tmp_path):
    low = {"configs": {"vpt": {"generation_kwargs": {"max_new_tokens": 16}}}}
    high = low | {"config": {"gen_kwargs": {"max_new_tokens": 99}}}
    first, second = [("Either 9 or", 16, 0), ("u", 1, 0)], [("It is 6.", 50, 0), ("n", 1, 0)]
    assert import_lmms(tmp_path, first, low).correct.tolist() == [False, True]
    for replies, summary in ((second, high), (first, low)):
        assert sorted(import_lmms(tmp_path, replies, summary).reply) == ["It is 6.", "u"]


def test_a_log_of_ones_own_lmms_task_is_matched_by_place_and_checked(tmp_path):
    samples = [{"doc_id": n, "target": row["target"], "filtered_resps": "No"} for n, row in enumerate(CATS)]
    log, folder = save(tmp_path / "log.jsonl", samples), cats(tmp_path)
    with pytest.raises(vpt.VptError, match="does not say which trials"):
        import_files([log], tmp_path, "m")
    import_files([log], tmp_path, "m", stimuli=folder)
    assert vpt.load_results(tmp_path).correct.tolist() == [False, True, True]
    for change, cause in (
        ({"doc_id": 1}, "its target is 'Yes'"),
        ({"doc_id": 3}, "only 3 trials"),
        ({"filtered_resps": [["Yes", "No"]]}, "2 replies"),
    ):
        with pytest.raises(vpt.VptError, match=cause):
            import_files([save(log, [samples[0] | change])], tmp_path, "m", stimuli=folder)


@pytest.mark.parametrize("with_ids", [True, False])
@pytest.mark.parametrize("inside", [True, False])
def test_replies_to_ones_own_folder_are_the_trials_that_a_run_asks(with_ids, inside, tmp_path):
    rows = [row | {"trial_id": f"cat {n}"} for n, row in enumerate(CATS)] if with_ids else CATS
    folder, kept = cats(tmp_path, rows), ["trial_id"] if with_ids else ["file_name", "prompt", "source"]
    replies = [{name: row[name] for name in kept} | {"model": "m", "reply": "No."} for row in rows]
    file = save((folder if inside else tmp_path) / "replies.csv", replies)
    flags = [] if inside else ["--stimuli", str(folder)]
    assert main(["import", str(file), "--results", str(tmp_path), *flags]) == 0
    vpt.run("strategy:perspective", stimuli=folder, results=tmp_path)
    table = vpt.load_results(tmp_path)
    assert table.correct[:3].tolist() == [False, True, True]
    assert table.groupby(["trial_id", "stimuli", "set", "picture_hash"]).size().tolist() == [2, 2, 2]


@pytest.mark.parametrize("name", ["replies.csv", "replies.jsonl"])
def test_rows_that_keep_their_metadata_need_no_folder(name, tmp_path):
    rows = [row | {"source": "", "model": "m", "reply": "No", "angle": 270} for row in CATS]
    for _ in range(2):
        import_files([save(tmp_path / name, rows)], tmp_path)
    table = vpt.load_results(tmp_path)
    assert table.correct.tolist() == [False, True, True]
    assert (set(table.stimuli), set(table.disparity)) == ({"outside"}, {90})


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"trial_id": "cat 9"}, "has no trial 'cat 9'"),
        ({"file_name": "b.png"}, "has no trial of 'b.png'"),
        ({"file_name": "a.png"}, "several trials show 'a.png'"),
        ({"file_name": "a.png", "prompt": "Red?", "target": "No"}, "its target is 'No'"),
        ({"file_name": "a.png", "prompt": "Red?", "source": "humans"}, "its source is 'humans'"),
    ],
)
def test_a_reply_that_fits_no_one_trial_is_refused(row, cause, tmp_path):
    file = save(tmp_path / "replies.csv", [row | {"reply": "No"}])
    with pytest.raises(vpt.VptError, match=f"line 2: .*{cause}"):
        import_files([file], tmp_path, "m", stimuli=cats(tmp_path))


def test_metadata_in_json_lines_gives_the_trials_of_the_same_csv(tmp_path):
    vpt.run("strategy:guess", stimuli=cats(tmp_path), results=tmp_path)
    shutil.rmtree(tmp_path / "cats")
    rows = [row | {"options": ["Yes", "No"], "system": None, "scene": {}} for row in CATS]
    folder = cats(tmp_path, rows, "metadata.jsonl")
    assert vpt.run("strategy:guess", stimuli=folder, results=tmp_path).already_stored == 3
    assert main(["stimuli", "--limit", "1", "--out", str(folder)]) == 1


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"file_name": "a.png", "prompt": "Red?", "options": "Yes|No"}, "it has no target"),
        (CATS[0] | {"options": ["Yes", "No|Never"]}, r"an option holds \|"),
        (CATS[0] | {"scene": '{"a":' * 100_000}, "scene is not a JSON object"),
    ],
)
def test_a_bad_line_of_json_metadata_is_named(row, cause, tmp_path):
    with pytest.raises(vpt.VptError, match=f"metadata.jsonl, line 2: {cause}"):
        vpt.run("strategy:guess", stimuli=cats(tmp_path, [CATS[0], row], "metadata.jsonl"), results=tmp_path)
