"""The functions that the first release's notebook 06 calls."""

import io
from dataclasses import replace

import pytest

from vpt.analysis import avatar
from vpt.results.reply import Reply
from vpt.results.store import Result, Run
from vpt.results.table import results_table
from vpt.tasks import make_trial, select

LEVEL_2 = ["left_right", "six_nine", "m_w"]


def answers(model, reply, sets, limit=16, source="measured", **settings):
    run = Run(model, source, settings)
    trials = [make_trial(key) for key in select("avatar", limit=limit, sets=sets)]
    return [
        Result(run, trial, Reply(reply(trial), seconds=1 + trial.conditions["angle"])) for trial in trials
    ]


def table(results):
    return avatar.with_origin(results_table(results).astype({"correct": bool}))


def right(trial):
    return trial.target


def test_published_angles_are_turned_clockwise():
    counts = avatar.count_by_picture(table([])).set_index(["set", "target", "angle"]).correct
    assert len(counts) == 80
    # The paper's Level 1 fails at its 315 degrees, and it has 2 of 10 for "right" at its 90.
    assert (counts["front_behind", "FRONT", 45], counts["front_behind", "FRONT", 315]) == (0, 10)
    assert (counts["left_right", "RIGHT", 270], counts["left_right", "RIGHT", 90]) == (2, 0)
    times = avatar.response_times(table([])).set_index(["set", "angle"]).seconds
    assert times["six_nine", 225] == 0.951


def test_origins_stay_apart_and_a_model_keeps_its_name():
    trials = table(
        answers("gpt-4o", right, "m_w", 32)
        + answers("gpt-4o", lambda _: "M", "m_w", stimuli="leonard-2024")
        + answers("gpt-4o", right, "m_w", stimuli="holiday snaps")
        + answers("strategy:mirror", right, "m_w", source="simulated")
    )
    counts = avatar.count_by_picture(trials).query("set == 'm_w'")
    assert {key: avatar.score(rows) for key, rows in counts.groupby(["origin", "model"])} == {
        ("published", "gpt-4o"): (80, 160),
        ("ours", "gpt-4o"): (32, 32),
        ("originals", "gpt-4o"): (8, 16),
        ("simulated", "strategy:mirror"): (16, 16),
    }
    assert avatar.by_disparity(counts).set_index("Model").loc["GPT-4o, original pictures", "45°"] == "2/4"


def test_other_settings_still_tell_runs_apart():
    trials = table(
        answers("m", right, "m_w", top_p=1, protocol="direct")
        + answers("m", right, "m_w", top_p=0.5, protocol="tools", stimuli="leonard-2024")
    )
    assert set(trials.model) == {"m (protocol=direct, top_p=1)", "m (protocol=tools, top_p=0.5)"}


def test_only_peoples_right_answers_are_timed():
    trials = table(answers("p", lambda _: "6", "six_nine", source="human") + answers("m", right, "six_nine"))
    trials.loc[~trials.correct, "seconds"] = 999
    times = avatar.response_times(trials).query("origin == 'ours'")
    assert set(times.model) == {"People"} and list(times.seconds) == [1 + angle for angle in avatar.ANGLES]


def test_open_replies_are_tallied_as_given():
    def reply(trial):
        return {0: "m", 90: " **E**.", 270: "'E'", 180: ""}.get(trial.conditions["angle"], trial.target)

    trials = table(answers("m", reply, "m_w_open"))
    tally = avatar.tally(trials).set_index("Reply")
    assert set(tally.index) == {"E", "M", "W", "m", "(empty)"}
    assert list(tally.loc["E", "0°":]) == [0, 0, 4, 0, 0]
    short = avatar.tally(trials, most=2)
    assert list(short.Reply) == ["E", "M", "(other)"] and short.loc[:, "0°":].sum().sum() == 16


@pytest.mark.parametrize("limit", [0, 1])
def test_figures_draw_what_there_is(limit):
    results = answers("$odd_{name$", right, LEVEL_2, limit) if limit else []
    results += [result._replace(run=replace(result.run, source="human", model="p")) for result in results]
    trials = table(results)
    counts = avatar.count_by_picture(trials)
    figure = avatar.accuracy_figure(counts, LEVEL_2, avatar.response_times(trials))
    assert len(figure.axes) == (9 if limit else 6)
    assert [1, 1, 0, 0, 0, 0, 0.2, 1] in [list(line.get_ydata()) for line in figure.axes[0].lines]
    if limit == 1:
        figure.savefig(io.BytesIO(), dpi=30)
    cells = avatar.picture_map(counts, LEVEL_2).axes[0].collections
    assert sum(len(row.get_offsets()) for row in cells) == 16 + 2 * limit
    # The upper row is "left", which GPT-4o gets right at 270 degrees. It has 2 of 10 for "right".
    upper = next(row for row in cells if row.get_offsets()[0, 1] < 0)
    colours = dict(zip(upper.get_offsets()[:, 0], map(tuple, upper.get_facecolors()), strict=True))
    assert colours[270] == colours[0] != colours[180]


def test_the_artefact_is_marked_on_figure_4_alone():
    counts = avatar.count_by_picture(table([]))
    for name, marked in (("left_right_cot", [90, 270]), ("left_right", [])):
        (ax,) = avatar.accuracy_figure(counts, [name]).axes
        assert [stripe.get_center()[0] for stripe in ax.patches] == marked
