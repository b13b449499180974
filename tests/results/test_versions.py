"""Version 1 stays whole. Everything in release_a7c8c4d/ was made by that release."""

import json
import shutil
from pathlib import Path

import pytest

import vpt
from tests.server import Server
from tests.test_variants import participant_file
from vpt import tasks
from vpt.analysis import gather
from vpt.errors import VptError
from vpt.experiment import build_site
from vpt.explorer import Catalogue
from vpt.explorer.card import views
from vpt.results.importers import import_files
from vpt.tasks.png import pixels_hash

RELEASED = Path(__file__).parent / "release_a7c8c4d"
MODEL = "strategy:egocentric"


@pytest.fixture
def store(tmp_path):
    return shutil.copytree(RELEASED / "store", tmp_path / "store")


def run(store, model=MODEL, limit=4, **options):
    return vpt.run(model, task="director", preset="smoke", limit=limit, results=store, **options)


def versions(store):
    table = vpt.load_results(store)
    return table.trial_id.str.split("-").str[1].groupby(table.model).agg(" ".join).to_dict()


def test_a_run_goes_on_with_the_version_that_it_began_on(store):
    assert "4 already stored, 0 to ask" in str(run(store, dry_run=True))
    again = run(store)
    assert again.already_stored == 4
    assert again.notes == [
        "This run began on version 1 of the director task, and goes on with it. "
        "For the newest, add --task-version 2."
    ]
    run(store, limit=6, shard="1/2")
    run(store, limit=1, variant="steps=on")
    run(store, "strategy:guess", limit=1)
    assert versions(store) == {MODEL: "v1 v1 v1 v1 v1", f"{MODEL} (steps=on)": "v1", "strategy:guess": "v2"}


def test_two_versions_are_kept_apart_and_the_first_command_still_asks_nothing(store):
    run(store, limit=2, task_version=2)
    assert run(store).already_stored == 4
    first, second = MODEL, f"{MODEL} (task_version=2)"
    assert versions(store) == {first: "v1 v1 v1 v1", second: "v2 v2"}
    with pytest.raises(VptError, match="no trial in common"):
        vpt.compare(first, second, store)


def test_a_plain_run_follows_the_variant_that_came_first(tmp_path):
    run(tmp_path, limit=1, task_version=1, variant="turned=on")
    run(tmp_path, limit=1)
    run(tmp_path, limit=1, variant="steps=on")
    assert list(versions(tmp_path).values()) == ["v1"] * 3


def test_a_run_begun_on_the_newest_stays_on_it(tmp_path):
    run(tmp_path, limit=1)
    run(tmp_path, task_version=1)
    assert run(tmp_path).already_stored == 1


def test_requests_that_are_still_out_count_as_begun(tmp_path):
    with Server() as server:
        options = {"model": "m", "base_url": server.url, "api": "chat", "limit": 1}
        run(tmp_path, task_version=1, write_requests=tmp_path / "requests", **options)
        assert "began on version 1" in str(run(tmp_path, dry_run=True, **options))


def test_the_releases_folder_shares_the_releases_replies_and_its_picture_is_redrawn(store):
    assert vpt.run(MODEL, stimuli=RELEASED / "stimuli", results=store).already_stored == 2
    row = Catalogue(vpt.load_results(store)).row(0)
    assert pixels_hash(views(row)[0].file) == pixels_hash(
        (RELEASED / "stimuli" / row["file_name"]).read_bytes()
    )


def test_ids_of_either_version_import(tmp_path):
    keys = [tasks.select("director", limit=1, version=version)[0] for version in (1, None)]
    rows = [{"trial_id": str(key), "model": "m", "reply": tasks.make_trial(key).target} for key in keys]
    (tmp_path / "replies.json").write_text(json.dumps(rows))
    import_files([tmp_path / "replies.json"], tmp_path)
    assert versions(tmp_path) == {"m": "v1", "m (task_version=2)": "v2"}


@pytest.mark.filterwarnings("ignore:No consent text")
def test_the_releases_participant_is_read_and_not_pooled_with_a_new_one(tmp_path, jspsych):
    import_files([RELEASED / "participant.json"], tmp_path)
    assert gather(results=tmp_path).model.tolist() == ["People"] * 2
    site = build_site("director", tmp_path / "site", limit=1, practice=0, jspsych=jspsych)
    import_files([participant_file(site, tmp_path / "p2.json")], tmp_path)
    assert gather(results=tmp_path).model.tolist() == [f"People (task_version={n})" for n in (1, 1, 2)]
