import gzip
import json

import pytest

from tests.make import read_results
from vpt import load_results, tasks
from vpt.errors import VptError
from vpt.results import csv_io
from vpt.results.export import export
from vpt.results.importers import import_files
from vpt.results.reply import Reply
from vpt.results.store import Result, Run, Store

TRIALS = [tasks.make_trial(key) for key in tasks.select(preset="smoke", limit=4)]
IDS = [trial.trial_id for trial in TRIALS]
REPLIES = [f"**{TRIALS[0].target}**.", "None", "NA", ""]
RECORDS = [{"trial_id": key, "model": "m", "reply": reply} for key, reply in zip(IDS, REPLIES, strict=True)]
TABLE = "trial_id,model,reply\n" + "".join(",".join(record.values()) + "\n" for record in RECORDS)


@pytest.fixture
def bring(tmp_path):
    def bring(*contents, model=None):
        files = [tmp_path / f"file{number}" for number in range(len(contents))]
        for file, content in zip(files, contents, strict=True):
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return import_files(files, tmp_path / "results", model)

    return bring


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        gzip.compress(TABLE.encode()),
        f"[Run 3]\n\n{TABLE}".replace(",", ";").replace("trial_id", "Trial ID").encode("utf-16"),
        "\n".join(map(json.dumps, RECORDS)),
        json.dumps(RECORDS, indent=1).replace('""', "null"),
    ],
    ids=["csv", "gzip", "spreadsheet", "json lines", "json list"],
)
def test_replies_are_scored_afresh(bring, tmp_path, content):
    assert bring(content).endswith("4 added (m); 1 without a reply, and so not scored.")
    table = load_results(tmp_path / "results")
    assert table.trial_id.tolist() == IDS
    assert table.reply[:3].tolist() == REPLIES[:3]
    assert table.status.tolist() == ["answered", "invalid", "invalid", "failed"]
    assert table.correct[:3].tolist() == [True, False, False]


def test_importing_twice_changes_nothing(bring, tmp_path):
    bring(TABLE)
    before = (tmp_path / "results/results.sqlite").read_bytes()
    assert "0 added (m); 4 already there" in bring(TABLE)
    assert (tmp_path / "results/results.sqlite").read_bytes() == before


def test_a_second_reply_is_set_aside_but_fills_a_gap(bring, tmp_path):
    summary = bring(TABLE + f"{IDS[0]},m,other\n{IDS[3]},m,late\n")
    assert "5 added (m); 1 set aside" in summary
    expected = [*REPLIES[:3], "late"]
    assert load_results(tmp_path / "results").reply.tolist() == expected
    assert [result.reply.text for result in read_results(tmp_path / "file0")] == expected


def test_the_model_can_be_given_and_other_prompts_stay_apart(bring, tmp_path):
    bring(f"trial_id\treply\tprompt\n{IDS[0]}\t6\t{TRIALS[0].prompt}\n{IDS[0]}\t9\tWhich?\n", model="m")
    table = load_results(tmp_path / "results")
    assert table.model.tolist() == ["m", "m (prompts=outside)"]
    assert table.prompt.tolist() == [TRIALS[0].prompt, "Which?"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TABLE + "trial 7,m,left", "line 6: 'trial 7' is not one of vpt's trial ids"),
        (TABLE + f"{IDS[0].replace('-v1', '-v99')},m,left", "line 6: .* version 99"),
        (TABLE + f"{IDS[0]},,left", "line 6: no model is named"),
        (TABLE + f"{IDS[0]},m,{'x' * 1_000_001}", "line 6: the reply is over the limit of 1,000,000"),
        (f"trial_id,model,reply,target\n{IDS[0]},m,6,Q", "line 2: its target is 'Q'"),
        (f"trial_id,model,reply,source\n{IDS[0]},m,6,humans", "line 2: its source is 'humans'"),
        (TABLE.replace("reply", "answer"), "line 1: the header has no column called reply"),
        ("trial_id,model,reply\n", "holds no results"),
        (json.dumps(RECORDS[0]) + '\n{"trial_id": ', "line 2: it is not valid JSON"),
        (json.dumps(RECORDS[0]) + "\n[1]", "line 2: it is not a JSON object"),
        (json.dumps(RECORDS[0] | {"reply": ["a"]}), "line 1: the reply must be text"),
        ('{"a": ' + "[" * 100_000, "line 1: it is not a JSON object"),
        ('{"id": 1}', "line 1: it has no trial_id"),
        (b"PK\x03\x04", "damaged, unfinished or no Inspect log"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_bad_file_is_refused_whole_with_those_beside_it(bring, tmp_path, content, message):
    bring(f"trial_id,model,reply\n{IDS[0]},earlier,6")
    with pytest.raises(VptError, match=message):
        bring(TABLE, content)
    assert load_results(tmp_path / "results").model.tolist() == ["earlier"]


def test_a_table_over_the_row_limit_is_refused_before_its_first_row_is_used(bring, monkeypatch):
    monkeypatch.setattr(csv_io, "MAX_ROWS", 5)
    with pytest.raises(VptError, match="over the limit of 5 rows"):
        bring("trial_id,model,reply\n" + "no such trial,m,left\n" * 6)
    assert "1 added" in bring("trial_id,model,reply\n" + f'{IDS[0]},m,"one\nrow"\n' * 5)


def test_an_export_is_read_back_however_long_a_reply_is(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_io, "MAX_FIELD_CHARACTERS", 10_000)
    monkeypatch.setattr(csv_io, "MAX_LINE_CHARACTERS", 40_000)
    reply = "x" * 1_000_001
    with Store(tmp_path / "a", create=True) as store:
        store.add([Result(Run("m", "measured", {}), TRIALS[0], Reply(reply))])
    export(tmp_path / "a", tmp_path / "a.csv")
    import_files([tmp_path / "a.csv"], tmp_path / "b")
    assert [result.reply.text for result in read_results(tmp_path / "b")] == [reply]


def test_shards_merge(bring, tmp_path):
    header, *rows = TABLE.splitlines()
    for shard in (0, 1):
        (tmp_path / "part").write_text("\n".join([header, *rows[shard::2]]))
        import_files([tmp_path / "part"], tmp_path / f"shard{shard}")
    summary = import_files([tmp_path / "shard0", tmp_path / "shard1"], tmp_path / "shard0")
    assert "the results folder itself" in summary
    assert sorted(load_results(tmp_path / "shard0").trial_id) == sorted(IDS)


def test_a_wrong_path_makes_no_folder(tmp_path):
    for path, message in ((tmp_path / "absent.csv", "Cannot read"), (tmp_path, "not a results folder")):
        with pytest.raises(VptError, match=message):
            import_files([path], tmp_path / "results")
    assert not (tmp_path / "results").exists()
