"""A run's name is fixed when it is first stored, and no name or label ever costs a second payment."""

import importlib
import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import vpt
from tests.make import make_results
from tests.server import Say, Server, completion, error, is_first_turn, think
from vpt import tasks
from vpt.cli import main
from vpt.query.probes import ask_again
from vpt.results.export import export
from vpt.results.importers import import_files
from vpt.results.run import Run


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
    run(prompts="new.toml", label="reworded")
    run(temperature=1)
    assert names() == {"base": 4, "reworded": 4, "m": 4}
    assert "reworded" not in json.dumps(server.calls)


def test_a_labelled_arm_renames_no_unlabelled_one(run):
    run(temperature=0)
    run(temperature=1, label="hot")
    assert names() == {"m": 4, "hot": 4}


def test_a_second_run_gets_its_difference_in_brackets_and_renames_nothing(run):
    assert run(temperature=0).model == "m"
    assert run(temperature=1).model == "m (temperature=1.0)"
    assert run(temperature=1, variant="steps=on").model == "m (temperature=1.0, steps=on)"
    assert run().model == "m (temperature=default)"
    assert (names()["m"], len(names())) == (4, 4)
    assert set(vpt.load_results("results").plain_model.dropna()) == {"m (temperature=1.0)"}


def test_no_name_holds_an_address_or_a_path_and_two_servers_are_never_merged(run, server):
    with Server() as other:
        run()
        run(base_url=other.url, task="avatar")
        run(base_url=other.url)
        run(base_url=other.url, variant="steps=on")
    run("/home/me/a/model")
    run("/home/me/b/model")
    assert names() == {"m": 4, "m (server 2)": 8, "m (server 2, steps=on)": 4, "model": 4, "model (2)": 4}


def test_trials_whose_ids_give_no_version_stay_in_their_run(tmp_path):
    ours = tasks.make_trial(tasks.select("rotating", limit=1)[0])
    make_results(tmp_path, "m", [ours, replace(ours, trial_id="own-0")])
    assert names(tmp_path) == {"m": 2}


def test_a_mistyped_address_does_not_take_the_name(run):
    with Server(lambda body: error(400, "Flagged.", "invalid_prompt")) as wrong:
        run(base_url=wrong.url)
    assert (run().model, names()) == ("m", {"m": 4})


def test_labelling_an_unfinished_run_keeps_its_turns_and_its_cap(run, server):
    server.respond = lambda body: think("Hm.") if is_first_turn(body) else error(401, "Bad key.")
    money = {"price": "0,1000", "max_tokens": 11, "max_cost": 0.095}
    with pytest.raises(vpt.VptError):
        run(**money)
    server.respond = lambda body: think("Hm.") if is_first_turn(body) else "LEFT"
    assert run(label="base", **money).cost == run(**money).cost == pytest.approx(0.08)
    assert (len(server.calls), names()) == (9, {"base": 4})


@pytest.fixture
def own_module(run, monkeypatch):
    def write(reply):
        Path("mine.py").write_text(f"def answer(question):\n    return {reply!r}\n")
        sys.modules.pop("mine", None)
        return importlib.import_module("mine").answer

    monkeypatch.syspath_prepend(Path.cwd())
    yield write
    sys.modules.pop("mine", None)


COMMAND = [
    "run",
    "--model",
    "python:mine:answer",
    "--label",
    "step-8000",
    "--task",
    "rotating",
    "--limit",
    "4",
]


@pytest.mark.parametrize("command_first", [True, False])
def test_a_label_and_a_name_are_one_run(command_first, own_module, run):
    answer = own_module("6")
    assert not command_first or main(COMMAND) == 0
    assert vpt.run(answer, name="step-8000", task="rotating", limit=6).already_stored == 4 * command_first
    assert main(COMMAND) == 0
    assert run(name="hosted").model == "hosted"
    assert names() == {"step-8000": 6, "hosted": 4}


def test_an_edited_function_is_refused_its_old_name_until_one_of_three_cures(own_module, capsys):
    own_module("6")
    assert main(COMMAND) == 0
    edited = own_module("LEFT")
    with pytest.raises(vpt.VptError, match=r"has changed.*new name.*vpt runs remove.*--same-model"):
        vpt.run(edited, name="step-8000", task="avatar", limit=1)
    assert vpt.run(edited, name="step-9000", task="rotating", limit=4).already_stored == 0
    assert [main(COMMAND), main([*COMMAND, "--same-model"]), main(COMMAND)] == [1, 0, 0]
    own_module("RIGHT!")
    assert [main(["runs", "remove", "step-8000"]), len(names())] == [1, 2]
    assert [main(["runs", "remove", "step-8000", "--yes"]), main(COMMAND)] == [0, 0]
    assert vpt.load_results("results").groupby("model").reply.agg(set).to_dict() == {
        "step-8000": {"RIGHT!"},
        "step-9000": {"LEFT"},
    }


def test_a_label_is_refused_to_another_function_of_the_same_code(own_module, capsys):
    own_module("6")
    assert main(COMMAND) == 0
    sys.modules["mine"].later = sys.modules["mine"].answer
    assert main([word.replace(":answer", ":later") for word in COMMAND]) == 1
    assert "taken by a run of python:mine:answer" in capsys.readouterr().err


def test_a_renamed_function_frees_its_old_name(own_module):
    answer, chosen = own_module("6"), {"task": "rotating", "limit": 4}
    vpt.run(answer, name="step-8000", **chosen)
    assert main(["runs", "rename", "step-8000", "base"]) == 0
    assert [vpt.run(answer, name=name, **chosen).already_stored for name in ("step-8000", "base")] == [0, 4]
    assert names() == {"base": 4, "step-8000": 4}


def test_a_harmless_edit_and_a_first_label_ask_nothing_again(own_module):
    own_module("6")
    assert main([word for word in COMMAND if word not in ("--label", "step-8000")]) == 0
    own_module("LEFT")
    assert main([*COMMAND, "--same-model"]) == 0
    assert vpt.load_results("results").groupby("model").reply.agg(set).to_dict() == {"step-8000": {"6"}}


def test_runs_are_listed_and_a_renamed_one_is_still_found(run, server, capsys):
    run(price="0,1000", task=["rotating", "avatar"])
    run(label="hot", temperature=1)
    run(label="hot", temperature=1, variant="steps=on")
    export("results", "before.csv")
    assert [main(["runs", "rename", *pair]) for pair in (["m", "hot"], ["m", "a"], ["hot", "b"])] == [1, 0, 0]
    run(task=["rotating", "avatar"])
    run(label="b", temperature=1, variant="steps=on")
    import_files(["before.csv"], "results")
    assert (len(server.calls), names()) == (12, {"a": 4, "b": 4, "b (steps=on)": 4})
    capsys.readouterr()
    assert main(["runs", "--json"]) == 0
    first = json.loads(capsys.readouterr().out)[0]
    assert (first["name"], first["model"], first["replies"], first["cost"]) == ("a", "m", 4, 0.04)
    assert main(["runs"]) == 0
    assert "b (steps=on)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"temperature": 1}, "temperature=default"),
        ({"prompts": "new.toml"}, "prompts=default"),
        ({"model": "n", "task": "avatar"}, "a run of m"),
        ({"variant": "steps=on", "protocol": "direct"}, "protocol=tools"),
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
    assert "The run m is now called base" in str(run(label="base"))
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
    run(label="step-2")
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
    with pytest.raises(vpt.VptError, match="taken by a run of n"):
        run(label="n")
    run(label="o")
    run("o")
    assert names() == {"n": 4, "o": 4, "o (model=o)": 4}


@pytest.mark.parametrize("label", ["", " a", "a\nb", "x" * 201, "People", "human:p1", "strategy:mirror", 7])
def test_a_label_that_would_mislead_is_refused(label, run):
    with pytest.raises(vpt.VptError, match="label"):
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
    assert main(["import", "output.jsonl"]) == 0


def test_request_files_keep_their_label_and_survive_a_labelling(run, server):
    run(label="cold", temperature=0, write_requests="a")
    answer_requests("a/requests-001.jsonl")
    run(write_requests="b")
    run(label="base", write_requests="c")
    answer_requests("b/requests-001.jsonl")
    assert run(label="base").already_stored == 4
    assert (server.calls, names()) == ([], {"cold": 4, "base": 4})


def test_probes_of_two_labels_are_kept_apart(run, server):
    run(label="step-1")
    settings = json.loads(vpt.load_results("results").settings[0])
    trial = tasks.make_trial(tasks.select("rotating", limit=1)[0])
    for label in ("step-1", "step-2", "step-1"):
        ask_again(trial, Run.from_settings("m", "measured", settings | {"label": label}), Path("probes"))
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
