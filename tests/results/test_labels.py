"""`--label`: a name that no other run changes, and that never costs a second payment."""

import json
import shutil
from pathlib import Path

import pytest

import vpt
from tests.server import Say, Server, completion
from vpt import tasks
from vpt.cli import main
from vpt.collect.again import ask_again
from vpt.results.export import export
from vpt.results.importers import import_files
from vpt.results.store import Store


@pytest.fixture(scope="module")
def one_server():
    with Server() as server:
        yield server


@pytest.fixture
def server(one_server):
    one_server.calls.clear()
    one_server.respond = lambda body: "LEFT"
    return one_server


@pytest.fixture
def run(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("new.toml").write_text('[rotating.control_1]\nvisual = "Which symbol is it?"')
    usual = {"task": "rotating", "limit": 4, "base_url": server.url}
    return lambda model="m", **options: vpt.run(model, **usual | options)


def names(path="results"):
    return vpt.load_results(path).model.value_counts().to_dict()


def test_a_second_arm_renames_no_labelled_one_and_the_label_is_not_sent(run, server):
    assert run(label="base", temperature=0).model == "base"
    said = str(run(prompts="new.toml", label="reworded")) + str(run(temperature=1))
    assert names() == {"base": 4, "reworded": 4, "m": 4}
    assert "renames" not in said and "reworded" not in json.dumps(server.calls)


def test_a_labelled_arm_renames_no_unlabelled_one(run):
    run(temperature=0)
    assert "renames" not in str(run(temperature=1, label="hot"))
    assert names() == {"m": 4, "hot": 4}


def test_renaming_an_unlabelled_arm_is_foretold(run):
    run(temperature=0)
    for dry_run in (True, False):
        said = str(run(temperature=1, dry_run=dry_run))
        assert "renames m to m (temperature=0.0)" in said and "--label" in said
    assert "renames" not in str(run(temperature=1))
    assert "renames m (temperature=1.0) to m " in str(run(temperature=0, label="cold"))


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"temperature": 1}, "no temperature"),
        ({"prompts": "new.toml"}, "no prompts"),
        ({"model": "n"}, "not those of n"),
        ({"task": "avatar", "temperature": 1}, "no temperature"),
        ({"variant": "steps=on", "protocol": "direct"}, "protocol=tools"),
        ({"variant": "steps=on", "task": "avatar"}, "no plain avatar run"),
    ],
)
def test_a_label_is_refused_to_other_settings(other, message, run, server):
    run(label="base")
    with pytest.raises(vpt.VptError, match=f"{message}.*Choose another --label"):
        run(label="base", **other)
    assert (len(server.calls), names()) == (4, {"base": 4})


def test_a_label_spans_tasks_whose_papers_differ(run):
    run(label="base")
    run(label="base", task="avatar", max_tokens=99)
    assert names() == {"base": 8}


def test_a_run_that_only_failed_does_not_hold_its_label(run):
    vpt.run(lambda question: None, name="f", label="base", task="rotating", limit=2)
    run(label="base")
    assert names()["base"] == 4


def test_labelling_a_stored_run_pays_nothing_even_without_the_label_later(run, server):
    run(limit=6)
    before, file = vpt.load_results("results"), Path("results/results.sqlite").read_bytes()
    assert "0 to ask" in str(run(label="base", dry_run=True))
    assert Path("results/results.sqlite").read_bytes() == file
    assert "6 stored replies of m with these settings now have the label base" in str(run(label="base"))
    same = before.columns.drop(["model", "settings"])
    assert vpt.load_results("results")[same].equals(before[same])
    assert "goes on under that label" in str(run(limit=7))
    assert (len(server.calls), names()) == (7, {"base": 7})


@pytest.mark.parametrize("both_stored", [False, True])
def test_arms_that_share_a_task_both_keep_its_replies(both_stored, run, server):
    both = {"task": ["rotating", "director"]}
    run(**both)
    if both_stored:
        run(prompts="new.toml", **both)
    run(prompts="new.toml", label="reworded", **both)
    assert names() == {"m": 4, "reworded": 4}
    run(prompts="new.toml", label="reworded", task="director", limit=2)
    assert names() == {"m": 4, "reworded": 4}
    run(label="base", **both)
    assert (len(server.calls), names()) == (6, {"base": 4, "reworded": 4})


def test_two_labels_for_one_server_are_two_checkpoints(run, server):
    run(label="step-1")
    server.respond = lambda body: "RIGHT"
    assert "kept apart" in str(run(label="step-2"))
    replies = vpt.load_results("results").groupby("model").reply.agg(set)
    assert replies.to_dict() == {"step-1": {"LEFT"}, "step-2": {"RIGHT"}}
    with pytest.raises(vpt.VptError, match=r"several labels \(step-1, step-2\)"):
        run()


def test_a_variant_has_its_own_label_or_joins_a_plain_one(run):
    run(label="base")
    assert run(label="base", variant="turned=on").model == "base (turned=on)"
    assert run(label="stepwise", variant="steps=on").model == "stepwise"
    assert names() == {"base": 4, "base (turned=on)": 4, "stepwise": 4}
    for variant in (None, "turned=on"):
        with pytest.raises(vpt.VptError, match="the variant steps=on"):
            run(label="stepwise", variant=variant)


def test_a_later_version_of_the_model_is_kept_apart_and_renames_nothing(run, server):
    for version, limit in (("v1", 4), ("v2", 6)):
        server.respond = lambda body, version=version: Say("LEFT", version=version)
        run(label="base", protocol="direct", limit=limit)
    assert names() == {"base": 4, "base (version=v2)": 2}


def test_a_label_takes_no_name_that_is_in_use_and_gives_up_none(run):
    run("n")
    with pytest.raises(vpt.VptError, match="Other results in this folder are called 'n'"):
        run(label="n")
    run(label="o")
    run("o")
    assert names() == {"n": 4, "o": 4, "o (unlabelled)": 4}


@pytest.mark.parametrize("label", ["", " a", "a\nb", "x" * 201, "People", "human:p1", "strategy:mirror", 7])
def test_a_label_that_would_mislead_is_refused(label, run):
    with pytest.raises(vpt.VptError, match="--label"):
        run(label=label)


def test_labels_travel_in_shards_and_exports(run, server):
    for shard in (1, 2):
        run(label="=base", shard=f"{shard}/2", results=f"shard{shard}")
    run(label="=base", temperature=1, results="namesake")
    import_files(["shard1", "shard2", "namesake"], "merged")
    export("merged", "all.csv")
    import_files(["all.csv"], "results")
    assert names("merged") == names("all.csv") == names() == {"=base": 4, "=base (temperature=1.0)": 4}
    assert run(label="=base").already_stored == 4
    assert len(server.calls) == 8


def answer_requests(file):
    with open("output.jsonl", "w") as output:
        for request in map(json.loads, Path(file).read_text().splitlines()):
            response = {"status_code": 200, "body": completion(request["url"], request["body"], "LEFT")}
            print(json.dumps({"custom_id": request["custom_id"], "response": response}), file=output)
    import_files(["output.jsonl"], "results")


def test_request_files_keep_their_label_and_survive_a_labelling(run, server):
    run(label="cold", temperature=0, write_requests="a")
    answer_requests("a/requests-001.jsonl")
    run(write_requests="b")
    run(label="base", write_requests="c")
    answer_requests("b/requests-001.jsonl")
    assert run(label="base").already_stored == 4
    assert (server.calls, names()) == ([], {"cold": 4, "base": 4})


def test_a_batch_under_way_is_collected_before_it_is_labelled(run):
    run(write_requests="a")
    with Store("results") as store:
        store.execute("UPDATE pending SET batch = 'token'")
    with pytest.raises(vpt.VptError, match="Collect it first"):
        run(label="base", batch=True)


def test_probes_of_two_labels_are_kept_apart(run, server):
    run(label="step-1")
    settings = json.loads(vpt.load_results("results").settings[0])
    trial = tasks.make_trial(tasks.select("rotating", limit=1)[0])
    for label in ("step-1", "step-2", "step-1"):
        ask_again(trial, "m", settings | {"label": label}, Path("probes"))
    assert (len(server.calls), names("probes")) == (6, {"step-1": 1, "step-2": 1})


def test_a_store_of_the_first_release_keeps_its_names_and_takes_a_label(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "release_a7c8c4d" / "store", tmp_path / "old")
    assert names(folder) == {"strategy:egocentric": 4}
    same = {"task": "director", "limit": 4, "results": folder}
    assert vpt.run("strategy:egocentric", label="own view", **same).already_stored == 4
    assert names(folder) == {"own view": 4}


def test_the_flag(run, capsys):
    assert main(["run", "--model", "strategy:mirror", "--label", "mine", "--limit", "2"]) == 0
    assert "mine" in capsys.readouterr().out
    assert names() == {"mine": 2}
