"""Our stimulus folders once they have been edited."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import vpt
from tests.server import Server
from vpt.cli import main

RELEASED = Path(__file__).parent / "release_a7c8c4d"
MODEL = "strategy:egocentric"


def write(folder, flags="--task rotating --preset smoke --limit 9"):
    assert main(["stimuli", *flags.split(), "--out", str(folder)]) == 0
    return pd.read_csv(folder / "metadata.csv", dtype=str, keep_default_na=False)


@pytest.fixture
def reworded(tmp_path):
    """A folder in which only the five test trials' prompts are edited."""
    rows = write(tmp_path / "mine")
    rows.loc[rows["set"].str.startswith("test"), "prompt"] += " Take care."
    rows.to_csv(tmp_path / "mine/metadata.csv", index=False)
    return tmp_path / "mine"


def test_a_partly_edited_folder_is_one_run_whichever_part_is_asked_first(reworded, tmp_path):
    for part in ({"sets": "control_1"}, {"shard": "3/9"}, {"limit": 1}, {}):
        vpt.run(MODEL, stimuli=reworded, results=tmp_path, **part)
    table = vpt.load_results(tmp_path)
    assert table.groupby(["model", "stimuli"]).size().to_dict() == {(MODEL, "mine"): 9}
    assert table.is_control.sum() == 4


def test_unedited_rows_are_not_paid_for_twice_and_both_runs_are_whole(reworded, tmp_path):
    with Server() as server:
        options = {"base_url": server.url, "results": tmp_path, "price": "1,1", "protocol": "direct"}
        vpt.run("m", task="rotating", preset="smoke", limit=9, **options)
        assert "4 already stored, 5 to ask" in str(vpt.run("m", stimuli=reworded, dry_run=True, **options))
        assert len(vpt.load_results(tmp_path)) == 9
        summary = vpt.run("m", stimuli=reworded, **options)
    assert len(server.calls) == 14
    assert "4 trials are the same request as another run" in str(summary)
    table = vpt.load_results(tmp_path)
    assert table.groupby("stimuli").size().to_dict() == {"vpt": 9, "mine": 9}
    assert ((table.cost > 0).sum(), table.copied.sum()) == (14, 4)


def test_edited_pictures_keep_their_twins_and_conditions(tmp_path):
    chosen = {"task": "avatar", "preset": "smoke", "limit": 4}
    for name in write(tmp_path / "turned", "--task avatar --preset smoke --limit 4").file_name.unique():
        Image.open(tmp_path / "turned" / name).rotate(180).save(tmp_path / "turned" / name)
    vpt.run(MODEL, results=tmp_path, **chosen)
    assert vpt.run(MODEL, stimuli=tmp_path / "turned", results=tmp_path).already_stored == 0
    table = vpt.load_results(tmp_path).set_index(["stimuli", "twin"]).sort_index()
    assert table.model.nunique() == 2
    design = ["trial_id", "angle", "repeat", "is_control", "target", "scene"]
    pd.testing.assert_frame_equal(table.loc["turned", design], table.loc["vpt", design])
    assert table.repeat.dtype == "int64"
    assert main(["compare", *table.model.unique(), "--results", str(tmp_path)]) == 0


def test_a_run_that_the_release_split_in_two_opens_and_is_joined_without_asking(tmp_path):
    store = shutil.copytree(RELEASED / "edited_store", tmp_path / "store")
    assert vpt.load_results(store).stimuli.value_counts().to_dict() == {"vpt": 2, "edited": 1}
    for _ in range(2):
        assert vpt.run(MODEL, stimuli=RELEASED / "edited", results=store).already_stored == 3
    assert vpt.load_results(store).stimuli.value_counts().to_dict() == {"vpt": 2, "edited": 3}


def test_a_picture_as_release_ab35b41_compressed_it_is_unchanged(tmp_path):
    rows = write(tmp_path / "old", "--task rotating --set test_2 --limit 2")
    rows.loc[0, "prompt"] += " Take care."
    rows.to_csv(tmp_path / "old/metadata.csv", index=False)
    vpt.run(MODEL, task="rotating", sets="test_2", limit=2, results=tmp_path)
    vpt.run(MODEL, stimuli=tmp_path / "old", results=tmp_path)
    table = vpt.load_results(tmp_path)
    for file_hash, unchanged in [("497df6b2866aba92", 1), ("0" * 16, 0)]:
        table.loc[table.stimuli == "old", "picture_hash"] = file_hash
        assert vpt.compare(*table.model.unique(), table).unchanged.item() == unchanged
