"""`--protocol likelihood` for functions, servers and imports. tests/query/test_local.py has local models."""

import json
import math

import pandas as pd
import pytest

import vpt
from tests.server import BatchServer, Fault, Say, Server, completion, error
from vpt import tasks
from vpt.cli import main
from vpt.explorer import load
from vpt.explorer.card import card
from vpt.paths import DATA
from vpt.results.export import export

SIDES = {"task": "rotating", "sets": "test_2", "questions": "spatial", "limit": 4}
COLUMNS = ["trial_id", "reply", "probabilities", "p_target", "option_mass"]


def with_logprobs(*steps):
    """A server's response. A step is its likeliest tokens with their probabilities, the chosen one first."""

    def respond(body):
        sent = completion("/chat/completions", body, Say("".join(next(iter(step)) for step in steps)))
        tops = [[{"token": token, "logprob": math.log(p)} for token, p in step.items()] for step in steps]
        sent["choices"][0]["logprobs"] = {"content": [top[0] | {"top_logprobs": top} for top in tops]}
        return Fault(200, sent)

    return respond


def served(server, folder, **options):
    return vpt.run("m", base_url=server.url, protocol="likelihood", results=folder, **SIDES | options)


def test_a_functions_probabilities_are_scaled_shown_and_kept_through_every_import(tmp_path):
    summary = vpt.run(lambda question: {"LEFT": 0.1, "RIGHT": 0.3}, name="f", results=tmp_path, **SIDES)
    table = vpt.load_results(tmp_path)
    assert set(table.reply) == {"RIGHT"} and list(table.option_mass) == pytest.approx([0.4] * 4)
    assert json.loads(table.probabilities[0]) == pytest.approx({"LEFT": 0.25, "RIGHT": 0.75})
    assert list(table.p_target) == pytest.approx(list(table.target.map({"LEFT": 0.25, "RIGHT": 0.75})))
    assert vpt.accuracy(table).accuracy.item() == 0.5
    assert "In 4 of the replies the options hold under 50%" in str(summary)
    shown = card(load(tmp_path).query("model == 'f'").assign(error_kind="").iloc[0].to_dict())
    assert "RIGHT 75% · LEFT 25%" in shown and "held 40%" in shown

    export(tmp_path, tmp_path / "export.csv")
    table.to_csv(tmp_path / "pandas.csv")
    table[["model", *COLUMNS]].to_csv(tmp_path / "replies.csv")
    for name in ("export", "pandas", "replies"):
        assert main(["import", str(tmp_path / f"{name}.csv"), "--results", str(tmp_path / name)]) == 0
        back = vpt.load_results(tmp_path / name)
        pd.testing.assert_frame_equal(back[COLUMNS[:2] + COLUMNS[3:]], table[COLUMNS[:2] + COLUMNS[3:]])
        assert list(back) == list(table)


def test_another_harness_may_give_probabilities_alone(tmp_path):
    trial_id = str(tasks.select(**SIDES)[0])
    row = {"trial_id": trial_id, "model": "m", "reply": "", "probabilities": {"LEFT": 0.2, "RIGHT": 0.6}}
    (tmp_path / "replies.jsonl").write_text(json.dumps(row))
    assert main(["import", str(tmp_path / "replies.jsonl"), "--results", str(tmp_path)]) == 0
    (row,) = vpt.load_results(tmp_path).itertuples()
    assert (row.answer, row.option_mass) == ("RIGHT", pytest.approx(0.8))


def test_plain_replies_have_no_probabilities_and_a_tie_favours_no_option(tmp_path):
    vpt.run(lambda question: "LEFT", name="words", results=tmp_path, **SIDES)
    vpt.run(lambda q: dict.fromkeys(q.options, 0.5), name="even", results=tmp_path, **SIDES | {"limit": 40})
    words, even = (rows for _, rows in vpt.load_results(tmp_path).groupby("model", sort=False))
    assert words[COLUMNS[2:]].isna().all(axis=None)
    assert 10 <= (even.reply == "LEFT").sum() <= 30


@pytest.mark.parametrize(
    ("returned", "why"),
    [
        ({"left": 1}, "not one of the options"),
        ({"LEFT": -0.1, "RIGHT": -2.3}, "not logits"),
        ({"LEFT": 0.9, "RIGHT": 0.9}, "at most 1"),
        ({"LEFT": math.nan}, "not probabilities"),
        ({"LEFT": None}, "not probabilities"),
        ({}, "not all 0"),
        ("LEFT", "must return a dict"),
    ],
)
def test_what_is_not_probabilities_is_a_failed_call(returned, why, tmp_path):
    summary = vpt.run(lambda question: returned, name="f", protocol="likelihood", results=tmp_path, **SIDES)
    assert summary.replies == 0 and why in str(summary)


@pytest.mark.parametrize("batch", [False, True])
def test_a_server_is_asked_for_logprobs_and_the_likeliest_option_is_the_reply(batch, tmp_path):
    respond = with_logprobs({"Answer": 0.5, " RI": 0.2, "RIGHT": 0.1, " LEFT": 0.1, "LEFTY": 0.05}, {":": 1})
    with (BatchServer if batch else Server)(respond) as server:
        assert served(server, tmp_path, batch=batch).complete
    table = vpt.load_results(tmp_path)
    assert set(table.reply) == {"RIGHT"} and table.option_mass[0] == pytest.approx(0.4)
    assert json.loads(table.probabilities[0])["RIGHT"] == pytest.approx(0.75)
    if not batch:
        sent = server.calls[0]
        assert (sent["logprobs"], sent["top_logprobs"], sent["temperature"]) == (True, 20, 0)
        assert "tools" not in sent


@pytest.mark.parametrize(
    ("chosen", "steps", "expected"),
    [
        (
            {"sets": "test_1", "questions": "visual"},
            [{"CAN": 0.9}, {"NOT": 0.6, " SEE": 0.3}, {" SEE": 0.5}, {".": 0.1}],
            {"CAN SEE": 0.27, "CANNOT SEE": 0.27},
        ),
        (
            {"task": "director", "sets": None, "questions": "ascii"},
            [{" ": 1}, {"A": 0.5, "B": 0.4}, {"1": 0.8, "2": 0.2}],
            {"A1": 0.4, "A2": 0.1, "B1": 0.1, "B2": 0.1, "B3": 0.1, "B4": 0.1},
        ),
    ],
)
def test_options_of_several_tokens_are_followed(chosen, steps, expected, tmp_path):
    with Server(with_logprobs(*steps)) as server:
        served(server, tmp_path, **chosen, limit=1)
    (row,) = vpt.load_results(tmp_path).itertuples()
    found = {option: p * row.option_mass for option, p in json.loads(row.probabilities).items() if p}
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    ("response", "why"),
    [("LEFT", "gave no logprobs"), (error(400, "logprobs are not supported"), "refused to give logprobs")],
)
def test_a_server_that_ignores_or_refuses_them_stops_the_run(response, why, tmp_path):
    with Server(lambda body: response) as server, pytest.raises(vpt.VptError, match=why):
        served(server, tmp_path, concurrency=1)
    assert len(server.calls) == 1 and vpt.load_results(tmp_path).empty


def test_the_recorded_likelihoods_agree_with_the_recorded_bare_replies():
    scored = vpt.load_results(DATA / "recorded/likelihood.csv.gz")
    assert len(scored.groupby(["model", "task"])) == 4 and set(scored.status) == {"answered"}
    both = vpt.load_results(DATA / "recorded/rotating.csv.gz").merge(scored, on=["trial_id", "model_name"])
    bare = both[both.reply_x.str.strip(" .") == both.answer_x]
    # The replies were in float32 and the likelihoods in bfloat16, so a near tie may go either way.
    clear = bare[bare.probabilities_y.map(lambda found: max(json.loads(found).values()) > 0.6)]
    assert len(clear) > 100 and (clear.answer_x == clear.answer_y).all()
