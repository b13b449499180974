import pandas as pd
import pytest
from scipy.stats import binomtest

from vpt.analysis import paired_tests
from vpt.analysis.paired import compare
from vpt.errors import VptError

STATUS = {"1": "answered", "0": "answered", "i": "invalid", "f": "failed"}


def table(**outcomes):
    """A character a trial: right (1), wrong (0), invalid, failed, or not asked (-)."""
    rows = [
        {"model": model, "trial_id": str(n), "status": STATUS[c], "correct": None if c == "f" else c == "1"}
        for model, text in outcomes.items()
        for n, c in enumerate(text)
        if c != "-"
    ]
    frame = pd.DataFrame(rows).assign(task="rotating", stimuli="vpt", target="6", screen=False)
    return frame.astype({"correct": "boolean"}).sample(frac=1, random_state=0)


def test_only_trials_with_two_replies_count_and_invalid_is_wrong():
    found = compare(
        table(a="1" * 12 + "0" * 5 + "1f1", b="0" * 8 + "i111" + "11000" + "f1-", c="0"), "a", "b"
    )
    assert (found.trials, found.only_a, found.only_b) == (17, 9, 2)
    assert found.difference == pytest.approx(7 / 17) == pytest.approx(found.accuracy_a - found.accuracy_b)
    assert found.p == pytest.approx(binomtest(2, 11).pvalue)
    reach = 1.96 * ((13 * 19 - 7**2) / 19**3) ** 0.5  # with one trial added to each side: 10 and 3 of 19
    assert (found.lower, found.upper) == pytest.approx((7 / 19 - reach, 7 / 19 + reach), abs=1e-4)
    assert "+41.2 points" in str(found)


def test_models_that_never_differ_still_get_an_interval():
    found = compare(table(a="1100", b="1100").assign(screen=True), "a", "b")
    assert found.p == 1 and found.lower < 0 < found.upper
    assert "4 from the screen preset" in str(found)


@pytest.mark.parametrize("other, why", [("b", "no trial in common"), ("a", "two different"), ("z", "model")])
def test_an_impossible_comparison_says_why(other, why):
    with pytest.raises(VptError, match=why):
        compare(table(a="11--", b="--00"), "a", other)


def test_one_id_in_two_sets_of_stimuli_is_two_trials():
    rows = table(a="11", b="00")
    with pytest.raises(VptError, match="no trial in common"):
        compare(rows.assign(stimuli=rows["model"]), "a", "b")


def gathered(**outcomes):
    rows = table(**outcomes)
    sources = rows["model"].map({"People": "human", "sim": "simulated"}).fillna("measured")
    return rows.assign(source=sources, recorded=rows["model"].str.startswith("rec"))


@pytest.mark.parametrize(
    "outcomes, named, pair",
    [
        ({"rec1": "11--", "rec2": "--11", "rec3": "10--"}, (), ("rec1", "rec3")),
        ({"rec1": "1111", "rec2": "1111", "x": "10--", "y": "1---"}, (), ("x", "y")),
        (
            {"rec1": "11--", "rec2": "11--", "People": "1111", "x": "10--", "y": "--11"},
            (),
            ("x", "rec1"),
        ),
        ({"x": "1---", "y": "1111", "z": "1010"}, (), ("y", "z")),
        ({"rec1": "1111", "x": "1---", "y": "1111"}, (None, "rec1"), ("rec1", "y")),
        ({"rec1": "11", "rec2": "11", "sim": "1-"}, (), ("sim", "rec1")),
        ({"x": "11", "y": "10"}, ("y", "x"), ("y", "x")),
    ],
)
def test_the_pair_compared_shares_trials_and_is_the_users_first(outcomes, named, pair):
    assert paired_tests(gathered(**outcomes), *named)["rotating"][:2] == pair


@pytest.mark.parametrize(
    "named, why",
    [
        ((), "No two models"),
        (("x",), "shares a trial with x"),
        (("x", "y"), "share no trial"),
        (("x", "x"), "two different"),
        (("x", "People"), "People answer one trial many times"),
        (("z",), "Unknown model"),
    ],
)
def test_a_pair_that_cannot_be_compared_says_why(named, why):
    with pytest.raises(VptError, match=why):
        paired_tests(gathered(x="11--", y="--11", People="1111"), *named)
