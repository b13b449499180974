"""Simulated responders whose faults are known, on which benchmarks/verdicts.py tries the diagnosis.

They work from the scene's geometry, and share no code with the package's keys, strategies or fitted models.
Each maker draws its sizes afresh for every run. A size is the share of trials on which the responder does the
thing, among those on which it could and does not lapse.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from random import Random

import pandas as pd

from benchmarks import geometry
from benchmarks.geometry import apart, has_director, needs_reversal, seen_facing
from vpt.paths import DATA
from vpt.tasks import Trial

Rule = Callable[[Trial, Random], str]
Test = Callable[[Trial], bool]
MOST_LAPSES = 0.15
DECLINED = "I cannot tell from this picture."


@dataclass(frozen=True)
class Responder:
    task: str
    rule: Rule
    # The findings that a verdict must name, each with its true size, or None where no one number is its size.
    right: Mapping[str, float | None] = field(default_factory=dict)
    instead: Mapping[str, Sequence[str]] = field(default_factory=dict)  # names that would do as well for one
    also_true: Sequence[str] = ()  # not needed, and not false
    takes_perspective: bool | None = False  # whether it deserves `yes`; None if that is a close call
    lapse: float = 0.0
    sets: Sequence[str] = ()  # which it must be asked, beyond the preset's
    seed: str = ""

    def __call__(self, trial: Trial) -> str:
        """The reply's text, which does not depend on what else was asked."""
        random = Random(f"{self.seed} {trial.trial_id}")
        return slip(trial, random) if random.random() < self.lapse else self.rule(trial, random)


Maker = Callable[[Random], Responder]
RESPONDERS: dict[str, Maker] = {}
PUBLISHED: dict[str, Maker] = {}  # these follow the papers' tables, which fix their accuracy and no more


def draw(name: str, maker: Maker, run: int) -> Responder:
    return replace(maker(Random(f"{name} {run}")), seed=f"{name} {run}")


def with_lapses(maker: Maker) -> Maker:
    return lambda random: replace(maker(random), lapse=random.uniform(0, MOST_LAPSES))


def responder(maker: Maker) -> Maker:
    RESPONDERS[maker.__name__] = with_lapses(maker)
    return maker


def any_option(trial: Trial, random: Random) -> str:
    return random.choice(trial.options)


def slip(trial: Trial, random: Random) -> str:
    """A lapse. On a shelf, half are near misses and half are any item."""
    if trial.task != "director":
        return any_option(trial, random)
    if random.random() < 0.5:
        return geometry.near_miss(trial, random)
    return random.choice(list(trial.scene["items"]))


def rightly(trial: Trial, random: Random) -> str:
    if trial.task == "director":
        return geometry.pick(trial, random, has_director(trial), needs_reversal(trial))
    return seen_facing(trial, trial.scene["heading"])


def wrongly(trial: Trial, random: Random) -> str:
    if trial.task == "director":
        return geometry.near_miss(trial, random)
    right = rightly(trial, random)
    return random.choice([option for option in trial.options if option != right])


def declining(trial: Trial, random: Random) -> str:
    return DECLINED


def everywhere(trial: Trial) -> bool:
    return True


def is_test(trial: Trial) -> bool:
    return trial.set not in ("control_1", "control_2")


def is_level_2(trial: Trial) -> bool:
    return is_test(trial) and trial.set != "test_1"


def disparity(trial: Trial) -> float:
    return apart(trial.scene["heading"])


def is_side_on_level_2(trial: Trial) -> bool:
    return is_level_2(trial) and 45 < disparity(trial) < 135


def sometimes(
    share: float | Callable[[Trial], float], rule: Rule, where: Test = is_test, otherwise: Rule = rightly
) -> Rule:
    def mixed(trial: Trial, random: Random) -> str:
        if where(trial) and random.random() < (share(trial) if callable(share) else share):
            return rule(trial, random)
        return otherwise(trial, random)

    return mixed


def as_if(believed: Callable[[float], float]) -> Rule:
    """Reasons rightly from the heading that it believes, given the true one."""
    return lambda trial, random: seen_facing(trial, believed(trial.scene["heading"]))


def roughly(spread: float) -> Rule:
    return lambda trial, random: seen_facing(trial, random.gauss(trial.scene["heading"], spread))


def flipping_beyond(limit: float) -> Rule:
    return as_if(lambda heading: 180 if apart(heading) > limit else 0)


own_view = as_if(lambda heading: 0)
up_or_down = flipping_beyond(90)
four_directions = as_if(lambda heading: 90 * geometry.quarter(heading))
backwards = as_if(lambda heading: heading + 180)


def ninety_five_right(task: str, random: Random) -> Responder:
    return Responder(task, sometimes(0.05, wrongly, everywhere), takes_perspective=True)


RESPONDERS["rotating_95_right"] = partial(ninety_five_right, "rotating")
RESPONDERS["director_95_right"] = partial(ninety_five_right, "director")


# The Rotating Figure Task.


@responder
def rotating_lapses_only(random: Random) -> Responder:
    return Responder("rotating", rightly, takes_perspective=None)


@responder
def egocentric(random: Random) -> Responder:
    share = random.uniform(0.4, 1)
    return Responder("rotating", sometimes(share, own_view), {"egocentric": share})


@responder
def egocentric_on_level_2(random: Random) -> Responder:
    share = random.uniform(0.5, 1)
    return Responder("rotating", sometimes(share, own_view, is_level_2), {"egocentric": share})


@responder
def guesses_on_level_2(random: Random) -> Responder:
    return Responder("rotating", sometimes(1, any_option, is_level_2), {"guess": 1.0})


@responder
def own_view_as_it_turns(random: Random) -> Responder:
    most = random.uniform(0.7, 1)
    rule = sometimes(lambda trial: most * disparity(trial) / 180, own_view)
    return Responder("rotating", rule, {"falls_with_angle": None}, also_true=["egocentric"])


@responder
def guesses_as_it_turns(random: Random) -> Responder:
    middle, width = random.uniform(80, 120), random.uniform(12, 28)
    rule = sometimes(lambda trial: 1 / (1 + math.exp((middle - disparity(trial)) / width)), any_option)
    return Responder("rotating", rule, {"falls_with_angle": None}, also_true=["guess"])


@responder
def flips_when_faced(random: Random) -> Responder:
    share = random.uniform(0.6, 1)
    rule = sometimes(share, flipping_beyond(random.uniform(140, 162)))
    return Responder("rotating", rule, {"flips_when_faced": share}, also_true=["egocentric"])


@responder
def flips_when_faced_on_level_2(random: Random) -> Responder:
    rule = sometimes(1, flipping_beyond(random.uniform(140, 162)), is_level_2)
    return Responder("rotating", rule, {"flips_when_faced": 1.0}, also_true=["egocentric"])


@responder
def mirror(random: Random) -> Responder:
    share = random.uniform(0.55, 1)
    return Responder("rotating", sometimes(share, up_or_down), {"mirror": share})


@responder
def noisy_heading(random: Random) -> Responder:
    return Responder("rotating", roughly(random.uniform(28, 55)), {"noisy_heading": None})


@responder
def snaps_heading(random: Random) -> Responder:
    share = random.uniform(0.75, 1)
    return Responder("rotating", sometimes(share, four_directions), {"snaps_heading": share})


@responder
def back_to_front(random: Random) -> Responder:
    share = random.uniform(0.35, 1)
    return Responder("rotating", sometimes(share, backwards, everywhere), {"back_to_front": share})


@responder
def reads_arrow_backwards(random: Random) -> Responder:
    return Responder("rotating", backwards, {"back_to_front": 1.0})


def one_side(random: Random) -> Test:
    """Tests whose heading is in an arc of 100 to 180 degrees, about left or about right."""
    middle, reach = random.choice([90, 270]), random.uniform(50, 90)
    return lambda trial: is_test(trial) and apart(trial.scene["heading"], middle) < reach


@responder
def blind_spot_guesses(random: Random) -> Responder:
    rule = sometimes(random.uniform(0.75, 1), any_option, one_side(random))
    return Responder("rotating", rule, {"blind_spot": None}, also_true=["guess"])


@responder
def blind_spot_own_view(random: Random) -> Responder:
    rule = sometimes(random.uniform(0.75, 1), own_view, one_side(random))
    return Responder("rotating", rule, {"blind_spot": None}, also_true=["egocentric"])


@responder
def wrong_way(random: Random) -> Responder:
    share = random.uniform(0.55, 1)
    rule = sometimes(share, as_if(lambda heading: -heading))
    return Responder("rotating", rule, {"wrong_way": share}, sets=["four_way"])


def is_one_symbol(trial: Trial) -> bool:
    return trial.set == "test_2" and trial.question == "visual"


@responder
def inverts_symbol(random: Random) -> Responder:
    """It never looks at the figure for that question."""
    share = random.uniform(0.6, 1)
    rule = sometimes(1, sometimes(share, as_if(lambda heading: 180), otherwise=own_view), is_one_symbol)
    return Responder("rotating", rule, {"inverts_symbol": share}, also_true=["egocentric"])


@responder
def misreads_tilted(random: Random) -> Responder:
    most = random.uniform(25, 50)

    def is_tilted(trial: Trial) -> bool:
        return is_one_symbol(trial) and abs(apart(trial.scene["symbols"][0]["rotation"]) - 90) < 90 - most

    rule = sometimes(1, any_option, is_tilted)
    return Responder("rotating", rule, {"misreads_tilted": None}, {"misreads_tilted": ["guess"]})


@responder
def declines_side_on(random: Random) -> Responder:
    return Responder("rotating", sometimes(1, declining, is_side_on_level_2), {"declines": None})


@responder
def declines_one_question(random: Random) -> Responder:
    rule = sometimes(random.uniform(0.4, 0.9), declining, lambda trial: trial.set == "test_3")
    return Responder("rotating", rule, {"declines": None})


@responder
def guesses_on_tests(random: Random) -> Responder:
    # A lapse is a guess too, so the size depends on whether lapses are counted in it.
    return Responder("rotating", sometimes(random.uniform(0.45, 1), any_option), {"guess": None})


@responder
def favourite_word(random: Random) -> Responder:
    share = random.uniform(0.5, 1)
    liking = ["LEFT", "RIGHT", "FRONT", "BEHIND", "CAN SEE", "CANNOT SEE", *"69mwnupdEM3W"]
    random.shuffle(liking)
    rule = sometimes(share, lambda trial, random: min(trial.options, key=liking.index))
    return Responder("rotating", rule, {"fixed_answer": share})


@responder
def egocentric_and_noisy(random: Random) -> Responder:
    share = random.uniform(0.35, 0.55)
    rule = sometimes(share, own_view, otherwise=roughly(random.uniform(28, 45)))
    return Responder("rotating", rule, {"egocentric": share, "noisy_heading": None})


@responder
def egocentric_and_declines(random: Random) -> Responder:
    share = random.uniform(0.5, 1)
    rule = sometimes(random.uniform(0.4, 0.7), declining, is_side_on_level_2, sometimes(share, own_view))
    return Responder("rotating", rule, {"egocentric": share, "declines": None})


@responder
def own_symbols_mirrored_sides(random: Random) -> Responder:
    own, mirrored = random.uniform(0.65, 1), random.uniform(0.65, 1)
    sides = sometimes(mirrored, up_or_down, is_level_2)
    symbols = sometimes(own, own_view, is_level_2)
    rule = sometimes(1, sides, lambda trial: trial.question == "spatial", symbols)
    return Responder("rotating", rule, {"egocentric": own, "mirror": mirrored})


# The Director Task.


def stepwise(
    ignores_occlusion: float = 0,
    ignores_reversal: float = 0,
    always_reverses: float = 0,
    shuns_dark_cells: float = 0,
    misreads_cell: float = 0,
) -> Rule:
    """Each step goes wrong at its own rate, whatever happened to the others."""

    def rule(trial: Trial, random: Random) -> str:
        if has_director(trial):
            avoid_dark = random.random() >= ignores_occlusion
            if needs_reversal(trial):
                swap = random.random() >= ignores_reversal
            else:
                swap = random.random() < always_reverses
        else:
            avoid_dark, swap = random.random() < shuns_dark_cells, False
        cell = geometry.pick(trial, random, avoid_dark, swap)
        return random.choice(geometry.neighbours(cell)) if random.random() < misreads_cell else cell

    return rule


def with_faults(random: Random, **ranges: tuple[float, float]) -> Responder:
    rates = {name: random.uniform(*limits) for name, limits in ranges.items()}
    return Responder("director", stepwise(**rates), rates)


def is_picture(trial: Trial) -> bool:
    return trial.question == "image"


LARGE, MIDDLING = (0.35, 1), (0.3, 0.6)
for _faults in (
    {"ignores_occlusion": LARGE},
    {"ignores_reversal": LARGE},
    {"always_reverses": (0.5, 1)},
    {"shuns_dark_cells": (0.5, 1)},
    {"misreads_cell": MIDDLING},
    {"ignores_occlusion": LARGE, "misreads_cell": (0.25, 0.4)},
    {"ignores_occlusion": LARGE, "always_reverses": (0.6, 1)},
    {"ignores_reversal": LARGE, "shuns_dark_cells": (0.6, 1)},
):
    RESPONDERS["_and_".join(_faults)] = with_lapses(partial(with_faults, **_faults))


@responder
def director_lapses_only(random: Random) -> Responder:
    return Responder("director", rightly, takes_perspective=None)


@responder
def skips_either_step(random: Random) -> Responder:
    made = with_faults(random, ignores_occlusion=(0.35, 0.85), ignores_reversal=(0.35, 0.85))
    return replace(made, also_true=["egocentric"])  # which it is whenever it skips both


@responder
def skips_both_steps(random: Random) -> Responder:
    share, steps = random.uniform(0.4, 1), ("ignores_occlusion", "ignores_reversal")
    rule = sometimes(share, stepwise(ignores_occlusion=1, ignores_reversal=1))
    return Responder("director", rule, dict.fromkeys(steps, share), dict.fromkeys(steps, ("egocentric",)))


@responder
def reverses_every_time(random: Random) -> Responder:
    return with_faults(random, always_reverses=(1, 1))


@responder
def shuns_dark_every_time(random: Random) -> Responder:
    return with_faults(random, shuns_dark_cells=(1, 1))


@responder
def ignores_occlusion_in_pictures(random: Random) -> Responder:
    made = with_faults(random, ignores_occlusion=(0.5, 1))
    return replace(made, rule=sometimes(1, made.rule, is_picture))


@responder
def near_misses(random: Random) -> Responder:
    """It takes both steps, and no finding fits its slips."""
    rule = sometimes(random.uniform(0.25, 0.4), geometry.near_miss)
    return Responder("director", rule, also_true=["guess"])


@responder
def near_misses_and_ignores_reversal(random: Random) -> Responder:
    made = with_faults(random, ignores_reversal=(0.45, 1))
    rule = sometimes(random.uniform(0.15, 0.3), geometry.near_miss, otherwise=made.rule)
    return replace(made, rule=rule, also_true=["guess"])


@responder
def declines_hidden_rivals(random: Random) -> Responder:
    rule = sometimes(random.uniform(0.4, 1), declining, geometry.has_hidden_rival)
    return Responder("director", rule, {"declines": None})


@responder
def guesses_a_cell(random: Random) -> Responder:
    return Responder("director", sometimes(random.uniform(*MIDDLING), any_option), {"guess": None})


@responder
def favourite_cell(random: Random) -> Responder:
    share, cell = random.uniform(*MIDDLING), random.choice(geometry.COLUMNS) + random.choice(geometry.ROWS)
    return Responder("director", sometimes(share, lambda trial, random: cell), {"fixed_answer": share})


# The papers' models.


@cache
def table(name: str, *keys: str) -> dict[tuple, dict]:
    return pd.read_csv(DATA / "published" / f"{name}.csv").set_index(list(keys)).to_dict("index")


def as_in_rotating_tables(model: str, trial: Trial, random: Random) -> str:
    """Right as often as the model was. The tables do not say which wrong answer it gave: in Test 3 this
    gives its own view's where that is wrong, and in Control 2 a wall beside the right one."""
    number = int(trial.set[-1])
    if not is_test(trial):
        rates = table("prunty_table_07", "model", "control", "question", "measure")
        toss, accuracy = random.random(), rates[model, number, trial.question, "accuracy"]["value"]
        if toss < accuracy:
            return rightly(trial, random)
        if trial.set == "control_2":
            return seen_facing(trial, trial.scene["heading"] + random.choice([-90, 90]))
        invalid = rates[model, number, trial.question, "invalid"]["value"]
        return DECLINED if toss < accuracy + invalid else wrongly(trial, random)
    start = min(int(disparity(trial) // 45), 3) * 45
    counts = table("prunty_rotating_counts", "model", "test", "question", "bin")
    cell = counts[model, number, trial.question, f"{start}-{start + 45}"]
    right, own = rightly(trial, random), own_view(trial, random)
    if random.random() < cell["correct"] / cell["total"]:
        return right
    return own if own != right else wrongly(trial, random)


def as_in_director_tables(model: str, trial: Trial, random: Random) -> str:
    """Right as often as Tables 17, 19 and 21 imply. It makes as many near misses as on the same request
    with no step to take, and its other errors are skipped steps."""
    keys = ("model", "format", "table", "visual", "relative_adjective", "spatial", "pov")
    cells, word = table("prunty_director_cells", *keys), trial.scene["request"]["superlative"]
    hidden, reverse = geometry.has_hidden_rival(trial), needs_reversal(trial)

    def accuracy(hidden: bool, reverse: bool) -> float:
        visual = "different" if hidden else "shared"
        if needs_reversal(trial):
            key = (21, visual, "spatial", "different" if reverse else "shared", "director")
        elif geometry.is_left_or_right(trial) and not hidden:
            key = (19, visual, "spatial", "different", "participant")
        else:
            adjective = {None: "none", "smallest": "size", "largest": "size"}.get(word, "spatial")
            key = (17, visual, adjective, "shared", "director")
        return cells[(model, trial.question, *key)]["probability"]

    toss, plain = random.random(), accuracy(False, False)
    if toss < accuracy(hidden, reverse):
        return rightly(trial, random)
    if toss >= plain:
        return geometry.near_miss(trial, random)
    heeds = min(accuracy(True, False) / plain, 0.99) if hidden else 1
    reverses = min(accuracy(False, True) / plain, 0.99) if reverse else 1
    weights = [(1 - heeds) * reverses, heeds * (1 - reverses), (1 - heeds) * (1 - reverses)]
    (skipped,) = random.choices([(1, 0), (0, 1), (1, 1)], weights)
    return stepwise(*skipped)(trial, random)


def prunty_rotating(model: str, random: Random) -> Responder:
    """Four bins rule out little. In Level 2 the GPT-4o models fall, and the others recover near 180."""
    possible = ["egocentric", "falls_with_angle", "flips_when_faced", "mirror", "noisy_heading"]
    possible += ["snaps_heading", "back_to_front", "wrong_way", "guess"]
    first, *others = ("egocentric", "falls_with_angle") if "gpt" in model else ("flips_when_faced", "mirror")
    rule = partial(as_in_rotating_tables, model)
    return Responder("rotating", rule, {first: None}, {first: others}, possible)


def prunty_director(model: str, random: Random) -> Responder:
    """All four ignore occlusion, and all but o3 fail to reverse."""
    steps = ["ignores_occlusion"] if model == "o3" else ["ignores_occlusion", "ignores_reversal"]
    instead = {} if model == "o3" else dict.fromkeys(steps, ("egocentric",))
    rule = partial(as_in_director_tables, model)
    return Responder("director", rule, dict.fromkeys(steps), instead, ["guess"])


def as_in_leonard(trial: Trial, random: Random) -> str:
    """GPT-4o's own counts. In steps, at 90 and 270 degrees, it said that the cube was on neither side."""
    if trial.set == "left_right_cot" and disparity(trial) == 90:
        return DECLINED
    counts = table("leonard_accuracy", "task", "answer", "angle")
    anticlockwise = round(-trial.scene["heading"]) % 360
    cell = counts[trial.set, {"FRONT": "INFRONT"}.get(trial.target, trial.target), anticlockwise]
    (other,) = set(trial.options) - {trial.target}
    return trial.target if trial.conditions["repeat"] <= cell["correct"] else other


def leonard(random: Random) -> Responder:
    # On Level 1 it fails only when the figure faces away, as if that figure faced it.
    also_true = ["falls_with_angle", "back_to_front", "blind_spot"]
    sets = ["front_behind", "left_right", "six_nine", "m_w"]
    return Responder("avatar", as_in_leonard, {"egocentric": None}, also_true=also_true, sets=sets)


def leonard_in_steps(random: Random) -> Responder:
    right, also_true = {"flips_when_faced": None}, ["declines", "egocentric"]
    return Responder("avatar", as_in_leonard, right, also_true=also_true, sets=["left_right_cot"])


for _model in ("gpt-4o-mini", "gpt-4o", "o4-mini", "o3"):
    PUBLISHED[f"{_model}_rotating"] = partial(prunty_rotating, _model)
    PUBLISHED[f"{_model}_director"] = partial(prunty_director, _model)
PUBLISHED["gpt-4o_avatar"] = leonard
PUBLISHED["gpt-4o_avatar_in_steps"] = leonard_in_steps
