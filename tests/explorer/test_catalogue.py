import pytest

from vpt import tasks
from vpt.analysis import bin_middles
from vpt.errors import VptError
from vpt.explorer import Catalogue, load
from vpt.results.export import export
from vpt.results.reply import Reply
from vpt.results.store import Result, Run, Store


@pytest.fixture(scope="module")
def catalogue(table):
    return Catalogue(table)


@pytest.mark.parametrize(
    ("filters", "query"),
    [
        ({"task": "rotating", "angle": "180°–210°"}, "task == 'rotating' and 180 < angle <= 210"),
        ({"task": "avatar", "angle": "180°"}, "task == 'avatar' and angle == 180"),
        ({"task": "rotating", "angle": "100-260"}, "task == 'rotating' and 100 < angle <= 260"),
        ({"task": "rotating", "angle": "300°–45°"}, "task == 'rotating' and (angle > 300 or angle <= 45)"),
        ({"task": "avatar", "angle": "90-180"}, "task == 'avatar' and 90 <= angle <= 180"),
        ({"task": "avatar", "angle": "315-405"}, "task == 'avatar' and (angle >= 315 or angle <= 45)"),
        ({"angle": "45-135, 225-315"}, "45 <= angle <= 135 or 225 <= angle <= 315"),
        ({"where": ["test_2 visual"]}, "set == 'test_2' and question == 'visual' and not screen"),
        ({"where": ["left_right", "m_w"]}, "set in ['left_right', 'm_w']"),
        ({"angle": "0-360"}, "angle >= 0"),
        ({"adjective": "size", "question": "ascii"}, "adjective == 'size' and format == 'ascii'"),
        ({"outcome": "wrong", "model": None}, "status != 'failed' and answer != target"),
        ({"outcome": "right", "model": "strategy:guess"}, "answer == target and model == 'strategy:guess'"),
        ({"outcome": "failed"}, "error == 'HTTP 500'"),
        ({"outcome": "invalid"}, "reply == '=1+1'"),
        ({"error": "invalid"}, "reply == '=1+1'"),
        ({"preset": "screen only"}, "screen"),
    ],
)
def test_filters_find_what_a_plain_query_finds(table, catalogue, filters, query):
    expected = list(table.query(query).index)
    assert expected and list(catalogue.select(**filters).index) == expected


def test_an_angle_on_an_edge_is_in_the_bin_where_the_figures_count_it(table):
    edges = table[table.task == "rotating"][:12].assign(angle=range(0, 360, 30))
    catalogue = Catalogue(edges)
    for name in catalogue.values("angle"):
        middle = int(name.partition("°")[0]) + 15
        expected = edges.angle[bin_middles(edges.angle, 30, start=-90) % 360 == middle]
        assert list(catalogue.select(angle=name).angle) == list(expected)
    assert list(catalogue.select(angle="60-90").angle) == list(catalogue.select(angle="90").angle) == [90]
    assert len(catalogue.select(angle="0-360")) == 12


def test_a_strategys_errors_include_those_that_others_predict_too(table, catalogue):
    wrong = table.query("model == 'strategy:egocentric' and task == 'rotating' and answer != target")
    found = catalogue.select(model="strategy:egocentric", task="rotating", error="egocentric")
    assert list(found.index) == list(wrong.index) and "egocentric|mirror" in set(found.error_kind)


def test_others_are_everyone_else_on_the_same_trial(catalogue):
    (number,) = catalogue.find({"outcome": "failed"})
    others = catalogue.others(number)
    assert [other["model"] for other in others] == ["strategy:egocentric", "strategy:guess"]
    assert {other["trial_id"] for other in others} == {catalogue.row(number)["trial_id"]}


def test_one_id_in_two_stimulus_sets_is_two_trials(table):
    rows = table[table.trial_id == table.trial_id[0]].assign(stimuli=["vpt", "theirs"])
    assert Catalogue(rows).others(0) == []


def test_bad_input_names_the_fix(table, catalogue):
    with pytest.raises(VptError, match="Choose one of: right, wrong"):
        catalogue.select(outcome="bad")
    with pytest.raises(VptError, match="Unknown filter 'colour'"):
        catalogue.select(colour="red")
    for angle in ("behind", "0-400", "-30"):
        with pytest.raises(VptError, match="Give degrees"):
            catalogue.select(angle=angle)
    with pytest.raises(VptError, match="no trials"):
        Catalogue(table[:0])
    with pytest.raises(VptError, match="load_results"):
        Catalogue(table[["model"]])


def test_load_keeps_failed_and_screen_only_trials_of_an_export(tmp_path):
    first, second = map(tasks.make_trial, tasks.select("rotating", limit=2))
    run = Run("mine", "measured", {})
    with Store(tmp_path, create=True) as store:
        store.add([Result(run, first, Reply(None, ending="error")), Result(run, second, Reply("?"), True)])
    export(tmp_path, tmp_path / "mine.csv")
    loaded = load(tmp_path / "mine.csv")
    mine = loaded[loaded.model == "mine"]
    assert list(zip(mine.status, mine.screen, strict=True)) == [("failed", False), ("invalid", True)]
    assert set(loaded[loaded.source == "simulated"].task) == set(tasks.TASKS)
    assert set(loaded[loaded.recorded].source) == {"measured"} and not mine.recorded.any()
