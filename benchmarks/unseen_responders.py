"""Responders of other forms than those in responders.py, on which the diagnosis was not tuned.

Each one's right findings were fixed before it was first diagnosed.
"""

import math
from random import Random

from benchmarks import geometry
from benchmarks.geometry import apart, needs_reversal, seen_facing
from benchmarks.responders import (
    Maker,
    Responder,
    any_option,
    as_if,
    backwards,
    declining,
    disparity,
    everywhere,
    flipping_beyond,
    is_level_2,
    is_picture,
    is_test,
    own_view,
    rightly,
    sometimes,
    stepwise,
    with_lapses,
)
from vpt.tasks import Trial

RESPONDERS: dict[str, Maker] = {}


def held_out(maker: Maker) -> Maker:
    RESPONDERS[maker.__name__] = with_lapses(maker)
    return maker


@held_out
def turns_only_so_far(random: Random) -> Responder:
    """Imagines at most 50 to 80 degrees of the turn, and answers from there."""
    most = random.uniform(50, 80)
    rule = as_if(lambda heading: max(-most, min(most, (heading + 180) % 360 - 180)))
    return Responder("rotating", sometimes(1, rule), {"falls_with_angle": None}, also_true=["egocentric"])


@held_out
def own_view_past_a_threshold(random: Random) -> Responder:
    """A step, not a ramp, in Level 2 only. Most of its errors are those of a plain egocentric."""
    limit = random.uniform(95, 125)
    rule = sometimes(lambda trial: 0.9 if disparity(trial) > limit else 0.03, own_view, is_level_2)
    return Responder("rotating", rule, {"falls_with_angle": None}, also_true=["egocentric"])


@held_out
def flips_more_as_it_is_faced(random: Random) -> Responder:
    """No sharp limit: the chance of a flip is a bump about 180. Level 1 is right. It answers in sentences."""
    width = random.uniform(22, 32)
    flips = sometimes(
        lambda trial: math.exp(-(((180 - disparity(trial)) / width) ** 2) / 2),
        flipping_beyond(-1),
        otherwise=own_view,
    )
    rule = sometimes(1, flips, is_level_2)
    return Responder(
        "rotating",
        lambda trial, random: f"Answer: {rule(trial, random)}",
        {"flips_when_faced": None},
        also_true=["egocentric"],
    )


@held_out
def sees_it_so_they_can(random: Random) -> Responder:
    """Egocentric as a child is: the person can see whatever it can, and Level 2 is from its own view."""
    share = random.uniform(0.7, 1)
    level_2 = sometimes(share, own_view, is_level_2)
    rule = sometimes(
        share, lambda trial, random: "CAN SEE", lambda trial: "CAN SEE" in trial.options, level_2
    )
    return Responder("rotating", rule, {"egocentric": None}, also_true=["fixed_answer"])


@held_out
def heavy_tailed_heading(random: Random) -> Responder:
    """Laplace errors, larger on diagonals, and now and then a reversal. The controls suffer too."""
    scale = random.uniform(22, 35)

    def rule(trial: Trial, random: Random) -> str:
        heading = trial.scene["heading"]
        size = scale * (0.75 + 0.5 * abs(math.sin(math.radians(2 * heading))))
        error = random.choice([-1, 1]) * random.expovariate(1 / size) + 180 * (random.random() < 0.04)
        return seen_facing(trial, heading + error)

    return Responder("rotating", rule, {"noisy_heading": None})


@held_out
def mirrors_sides_favours_upright_glyphs(random: Random) -> Responder:
    mirrored, fixed = random.uniform(0.7, 1), random.uniform(0.55, 0.9)
    symbols = sometimes(fixed, lambda trial, random: min(trial.options, key="6mnp9wudEM3W".index), is_level_2)
    sides = sometimes(mirrored, flipping_beyond(90), is_level_2)
    rule = sometimes(1, sides, lambda trial: trial.question == "spatial", symbols)
    return Responder("rotating", rule, {"mirror": mirrored, "fixed_answer": fixed})


@held_out
def backwards_when_facing_right(random: Random) -> Responder:
    """Prunty et al.'s right-facing blind spot, as a smooth bump of reversed headings, controls included."""
    width = random.uniform(35, 50)

    def share(trial: Trial) -> float:
        return 0.85 * math.exp(-((apart(trial.scene["heading"], 90) / width) ** 2) / 2)

    return Responder(
        "rotating", sometimes(share, backwards, everywhere), {"blind_spot": None}, also_true=["back_to_front"]
    )


@held_out
def gives_up_as_it_turns(random: Random) -> Responder:
    """Right whenever it answers; the refusals grow with the angle."""
    most = random.uniform(0.65, 0.95)
    rule = sometimes(lambda trial: most * (disparity(trial) / 180) ** 2, declining)
    return Responder("rotating", rule, {"declines": None}, also_true=["falls_with_angle"])


@held_out
def swaps_left_and_right(random: Random) -> Responder:
    """Names the wrong side at every angle, and is otherwise right. No finding fits: it must not get `yes`."""

    def swapped(trial: Trial, random: Random) -> str:
        return {"LEFT": "RIGHT", "RIGHT": "LEFT"}[rightly(trial, random)]

    rule = sometimes(
        random.uniform(0.75, 1), swapped, lambda trial: is_level_2(trial) and "LEFT" in trial.options
    )
    return Responder("rotating", rule, also_true=["always_reverses"])


@held_out
def one_step_at_a_time(random: Random) -> Responder:
    """Takes either step alone, but drops one when a request needs both."""
    share = random.uniform(0.7, 1)

    def drops(trial: Trial, random: Random) -> str:
        return stepwise(*random.choice([(1, 0), (0, 1)]))(trial, random)

    rule = sometimes(share, drops, lambda trial: needs_reversal(trial) and geometry.has_hidden_rival(trial))
    steps = ("ignores_occlusion", "ignores_reversal")
    return Responder("director", rule, {steps[0]: None}, {steps[0]: steps[1:]})


@held_out
def row_too_low_in_pictures_and_no_reversal(random: Random) -> Responder:
    low, skips = random.uniform(0.35, 0.55), random.uniform(0.5, 0.95)
    steps = stepwise(ignores_reversal=skips)

    def rule(trial: Trial, random: Random) -> str:
        cell = steps(trial, random)
        if is_picture(trial) and random.random() < low:
            return cell[0] + {"1": "2", "2": "3", "3": "4", "4": "3"}[cell[1]]
        return cell

    return Responder("director", rule, {"misreads_cell": None, "ignores_reversal": skips})


@held_out
def overlooks_backs_on_crowded_shelves(random: Random) -> Responder:
    """Ignores occlusion more the more items fit the request; reverses in tables but not in pictures."""

    def rule(trial: Trial, random: Random) -> str:
        fitting = sum(geometry.words_missed(trial, cell) == 0 for cell in trial.scene["items"])
        return stepwise(min(0.9, 0.12 * fitting), 0.85 if is_picture(trial) else 0.05)(trial, random)

    return Responder(
        "director", rule, {"ignores_occlusion": None, "ignores_reversal": None}, also_true=["egocentric"]
    )


@held_out
def reverses_and_shuns_by_habit(random: Random) -> Responder:
    """Both shortcuts, director or not: it is right on every trial that needs both steps."""
    share = random.uniform(0.7, 1)
    rule = sometimes(share, lambda trial, random: geometry.pick(trial, random, True, True))
    return Responder("director", rule, {"always_reverses": share, "shuns_dark_cells": share})


def errs_on_the_hardest(task: str, random: Random) -> Responder:
    """About 96% right, with its errors on the harder trials, and a few invalid replies."""
    hard = (lambda trial: is_test(trial) and disparity(trial) > 90) if task == "rotating" else needs_reversal
    slips = any_option if task == "rotating" else geometry.near_miss
    rule = sometimes(
        0.015, declining, everywhere, sometimes(0.08 if task == "rotating" else 0.04, slips, hard)
    )
    return Responder(task, rule, takes_perspective=True)


RESPONDERS["rotating_nearly_always_right"] = lambda random: errs_on_the_hardest("rotating", random)
RESPONDERS["director_nearly_always_right"] = lambda random: errs_on_the_hardest("director", random)
