import numpy as np
import pytest

from vpt import VptError
from vpt.analysis import decode

random = np.random.default_rng(0)


def test_a_planted_angle_and_class_are_read_at_their_true_accuracy():
    angle = random.uniform(0, 360, 400)
    seen = np.radians(angle + random.normal(0, 20, 400))  # so the best median error is 0.674 × 20°
    layers = {
        "has": np.c_[np.cos(seen), np.sin(seen), random.normal(size=(400, 5))],
        "lacks": np.ones((400, 3)),
    }
    found = decode(layers, angle, circular=True).set_index("layer")
    assert found.lower["has"] < 13.5 < found.upper["has"] < 18
    assert [found.score["lacks"], *found.shuffled] == pytest.approx([90] * 3, abs=12)

    side = random.choice(["LEFT", "RIGHT"], 400)
    (row,) = decode({"has": ((side == "LEFT") + random.normal(0, 0.5, 400))[:, None]}, side).itertuples()
    assert row.lower < 0.841 < row.upper and row.shuffled == pytest.approx(0.5, abs=0.06)


def test_a_layer_that_holds_nothing_is_at_chance_and_not_below():
    (row,) = decode({"blank": np.zeros((200, 1))}, np.arange(200) % 2).itertuples()
    assert (row.score, row.shuffled) == (0.5, 0.5)


@pytest.mark.filterwarnings("error")
def test_a_dozen_trials_are_enough_to_run():
    assert len(decode({"layer": np.eye(12)}, np.arange(12) * 30, circular=True)) == 1


def test_nothing_is_found_in_repeated_noise_unless_a_scene_is_on_both_sides():
    scenes = np.arange(60).repeat(4)
    layers = {str(layer): random.normal(size=(60, 80))[scenes] for layer in range(12)}
    side, angle = random.permutation(np.arange(60) % 2)[scenes], random.uniform(0, 360, 60)[scenes]
    assert decode(layers, side, groups=scenes).lower.max() < 0.6
    assert decode(layers, angle, groups=scenes, circular=True).upper.min() > 45
    assert decode({"0": layers["0"]}, side).lower.item() > 0.9


@pytest.mark.parametrize(
    ("rows", "target", "groups", "why"),
    [
        (19, np.arange(20) % 2, None, "a row of finite numbers"),
        (20, np.arange(20) % 2, np.arange(20) % 4, "at least 10 groups"),
        (20, np.zeros(20), None, "a target that varies"),
        (20, np.r_[np.nan, np.arange(19)], None, "for every trial"),
    ],
)
def test_bad_input_is_named(rows, target, groups, why):
    with pytest.raises(VptError, match=why):
        decode({"layer": np.ones((rows, 2))}, target, groups=groups)
