"""The notebook on made-up replies whose gains and rotations are known."""

import csv

import pytest

from tests.notebooks.reading import titles
from vpt import VptError, tasks
from vpt.analysis import applied_rotation, gather, one_model, recorded_variants
from vpt.cli import main
from vpt.paths import NOTEBOOKS
from vpt.results.reply import Reply
from vpt.results.store import Result, Run, Store

NOTEBOOK = NOTEBOOKS / "11_what_helps.ipynb"


def add(folder, model, strategy, name, variant=None, preset="quick", **settings):
    """Where the strategy is None, it always gives the first option in the alphabet."""
    run = Run.from_settings(model, "measured", settings | ({"variant": variant} if variant else {}))
    trials = map(tasks.make_trial, tasks.select("rotating", preset, sets=name, variant=variant))
    with Store(folder, create=True) as store:
        store.add(
            Result(
                run,
                one,
                Reply(tasks.predict(one, strategy)[0] if strategy else min(one.options)),
                preset == "screen",
            )
            for one in trials
        )


def follow_up_rows():
    """In the authors' format, whose angles run anticlockwise from facing right."""
    for stored in range(0, 360, 10):
        for turns, target in enumerate("mew3"):
            rotation = (stored - 90 + 90 * turns) % 360
            viewers = round(rotation / 90)
            wrong_way = round((rotation + stored - 90) / 90)
            for model, reading in (("own-view", viewers), ("wrong-way", wrong_way)):
                yield {
                    **{"stimulus_set": "level_2_rotations", "question_type": "visual", "model": model},
                    **{"sample_id": f"{stored}_{turns}", "filename": f"{stored}_{turns}.jpg"},
                    **{"figure_rotation": stored, "number_rotation": rotation, "number_appearance": target},
                    **{"target": target, "model_answer": "mew3"[reading % 4]},
                }


def test_it_finds_known_gains_and_rotations(run_notebook, tmp_path):
    for name in ("test_2", "four_way"):
        add(tmp_path, "m", "egocentric", name)
    for variant in ("turned=on", "told=heading", "mirrored=on"):
        add(tmp_path, "m", "egocentric", "test_2", variant)
    add(tmp_path, "m", "perspective", "test_2", "arrow=off, size=256")
    add(tmp_path, "m", "perspective", "test_2", "steps=on", temperature=1)  # so it pairs with nothing
    add(tmp_path, "m", "perspective", "mental_rotation")
    add(tmp_path, "another", "perspective", "test_2")
    ran = run_notebook(NOTEBOOK, results=tmp_path)
    gains = ran.names["gains"].set_index(["question", "arm"]).loc["spatial"]
    assert gains.gain.to_dict() == pytest.approx(
        {"Told the heading": 0, "Scene turned": 0.5, "arrow=off, size=256": 0.5}, abs=0.03
    )
    assert list(gains.lower > 0) == [False, True, True] and set(gains.pairs) == {96}
    assert any(text.endswith("in these arms: Asked for steps.") for text in ran.shown)
    assert list(ran.names["consistency"].query("measure == 'Consistent'").accuracy) == [1]
    assert list(ran.names["no_person_gains"].varied) == [1, 1]
    assert set(ran.names["four_way"].applied) == {0}
    assert len(ran.figures) == 6


def test_wider_bins_and_no_facets_keep_a_perfect_model_right(run_notebook, tmp_path):
    for name, variant in (("test_2", None), ("test_2", "turned=on"), ("four_way", None)):
        add(tmp_path, "m", "perspective", name, variant)
    edits = [
        ("bin_width = 45", "bin_width = 90"),
        ('.facet(col="asks")', ""),
        ('"No person"})', '"No person"}).query("angle > 180")'),
    ]
    ran = run_notebook(NOTEBOOK, edits, ["what_helps_gains", "four_way_rotation"], results=tmp_path)
    assert set(ran.names["shares"].verdict) == {"Right"} and "90°" in ran.caption("four_way_rotation")
    assert titles(ran.axes("what_helps_gains")) == [""]
    plain = ran.names["trials"].query("set == 'test_2' and variant == 'plain'")
    assert ran.names["gains"].pairs.sum() == (plain.angle > 180).sum()  # a turned scene has its twin's angle


def test_it_leaves_out_missing_arms_and_draws_the_authors_follow_up(run_notebook, tmp_path):
    add(tmp_path, "m", None, "test_2")
    add(tmp_path, "m", None, "test_2", "mirrored=on")
    rows = list(follow_up_rows())
    with open(tmp_path / "vpt_follow_up.csv", "w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    assert main(["import", file.name, "--results", str(tmp_path)]) == 0
    ran = run_notebook(NOTEBOOK, results=tmp_path)
    assert list(ran.names["consistency"].query("measure == 'Consistent'").accuracy) == [0]
    assert {"what_helps_mirrored", "four_way_rotation"} <= set(ran.figures)
    assert not {"what_helps_gains", "what_helps_mental_rotation"} & set(ran.figures)
    counts = ran.names["counts"]
    assert list(counts.idxmax(axis="columns")) == ["no turn", "wrong way"]
    assert list(counts.max(axis="columns")) == list(counts.sum(axis="columns")) == [40, 40]


def test_it_runs_on_imported_replies_with_a_reworded_prompt_and_no_arm(run_notebook, tmp_path):
    trials = map(tasks.make_trial, tasks.select("rotating", "smoke", sets="test_2"))
    with open(tmp_path / "replies.csv", "w", newline="") as file:
        rows = [(trial.trial_id, "m", f"Look closely. {trial.prompt}", trial.target) for trial in trials]
        csv.writer(file).writerows([("trial_id", "model", "prompt", "reply"), *rows])
    assert main(["import", file.name, "--results", str(tmp_path)]) == 0
    assert '"prompts": "outside"' in gather("rotating", tmp_path).settings[0]
    assert set(run_notebook(NOTEBOOK, results=tmp_path).figures) == {"what_helps_arms", "four_way_stimuli"}


def test_hard_trials_pair_against_a_baseline_in_the_authors_layout(run_notebook, tmp_path):
    for variant in ("layout=authors", "layout=authors, turned=on", "steps=on"):
        add(tmp_path, "m", "egocentric", "test_2", variant, preset="screen")
    ran = run_notebook(NOTEBOOK, draw=[], results=tmp_path, baseline="layout=authors")
    assert set(ran.names["gains"].arm) == {"Scene turned"} and set(ran.names["gains"].varied) == {1}
    assert ran.names["gains"].pairs.sum() == len(tasks.select("rotating", "screen", sets="test_2"))
    assert any("chosen to be hard" in text for text in ran.shown)
    with pytest.raises(VptError, match="No model here has Rotating Figure replies"):
        run_notebook(NOTEBOOK, draw=[], results=tmp_path, only="another")


def test_a_model_is_chosen_by_name_and_models_are_never_mixed(tmp_path):
    add(tmp_path, "a", "egocentric", "four_way")
    add(tmp_path, "b", "perspective", "four_way")
    table = gather("rotating", tmp_path)
    chosen = one_model(table, "b")
    assert (applied_rotation(chosen) == (chosen.angle / 90).round() % 4 * 90).all()
    with pytest.raises(VptError, match="a, b"):
        one_model(table, "c")


def test_a_variant_with_its_own_label_joins_its_plain_run(tmp_path):
    add(tmp_path, "m", "egocentric", "test_2", preset="smoke")
    add(tmp_path, "m", "egocentric", "test_2", "turned=on", preset="smoke", label="turned")
    chosen = one_model(gather("rotating", tmp_path))
    assert set(zip(chosen.model, chosen.variant, strict=True)) == {("m", "plain"), ("m", "turned=on")}


def test_the_recorded_trials_are_those_that_we_make():
    recorded = recorded_variants().query("variant != 'plain' or set in ['four_way', 'mental_rotation']")
    assert recorded.groupby(["set", "variant"]).ngroups == 6
    for row in recorded.to_dict("records"):
        made = tasks.make_trial(row["trial_id"]).row()
        assert made == {column: row[column] for column in made}
