"""The accounts of the M shape, against geometry worked out one scene at a time."""

import math
from random import Random
from statistics import mean

import pytest

from benchmarks.geometry import seen_facing
from vpt.analysis.papers import published
from vpt.analysis.papers.m_shape import ACCOUNTS, fit_published, strategy_accuracies
from vpt.tasks import Trial


def symbol_in_wedge(glyph, heading, aside, random):
    while True:  # a point of the floor, until one falls in the wedge
        x, up = random.uniform(-175, 175), random.uniform(-175, 175)
        off = (math.degrees(math.atan2(x, up)) - heading - aside + 180) % 360 - 180
        if abs(off) < 30 and 40 < math.hypot(x, up) < 240:
            return {"glyph": glyph, "x": x, "y": -up, "rotation": heading + random.uniform(-20, 20)}


@pytest.mark.parametrize(
    ("test", "question"), [(1, "spatial"), (2, "spatial"), (2, "visual"), (3, "visuospatial")]
)
def test_simulated_accuracies_agree_with_single_scenes(test, question):
    random, expected = Random(0), strategy_accuracies(test, question)
    for place, name in enumerate(expected.index):
        own, mirrored = [], []
        for step in range(800):
            heading, side = 45 * (place + (step + 0.5) / 800), 35 if step % 2 else -35
            wedges = {1: [180 * (step % 2)], 2: [side], 3: [side, -side]}[test]
            symbols = [symbol_in_wedge(g, heading, w, random) for g, w in zip("6m", wedges, strict=False)]
            scene = {"centre": [0, 0], "symbols": symbols, "side": "right" if side > 0 else "left"}
            trial = Trial("", "rotating", f"test_{test}", question, "", "", (), "", "", scene)
            own.append(seen_facing(trial, 0) == seen_facing(trial, heading))
            mirrored.append(seen_facing(trial, 180 * (heading > 90)) == seen_facing(trial, heading))
        found = expected.loc[name, ["egocentric", "mirror"]].tolist()
        assert found == pytest.approx([mean(own), mean(mirrored)], abs=0.035)


@pytest.mark.parametrize(
    ("account", "accuracies"),
    [
        # A lean of up to 20 degrees takes a symbol across a bin's edge on 1 trial in 9.
        ("Mirrors, guesses tilted symbols", [17 / 18, 10 / 18, 10 / 18, 17 / 18]),
        ("Flips when faced", [1, 8 / 9, 1 / 9, 1]),
        ("Guesses side-on", [1, 0.5, 0.5, 1]),
    ],
)
def test_each_rival_reads_symbols_as_geometry_gives(account, accuracies):
    assert list(strategy_accuracies(2, "visual", account)["mirror"]) == pytest.approx(accuracies, abs=0.005)


def test_o3s_counts_do_not_tell_mirroring_from_guessing_and_no_rejected_fit_is_explained():
    counts = published.read("prunty_rotating_counts").query("test == 2 and model == 'o3'")
    fits, cells = fit_published(counts, rivals=True)
    assert len(cells) == len(counts) * len(ACCOUNTS)
    gaps = fits.set_index(["question", "account"])["gap"]
    assert gaps["spatial", "Guesses side-on"] == pytest.approx(gaps["spatial", "Mirrors"], abs=0.001)
    assert gaps["visual", "Mirrors"] == pytest.approx(0.134, abs=0.002)
    assert gaps["visual", "Mirrors, guesses tilted symbols"] == pytest.approx(0.052, abs=0.002)
    assert (fits["p"] < 0.05).all()
    assert not fits["explained"].any()
