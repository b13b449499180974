"""`look=other` and `wording`, and worked answers, each checked by a second route from the scene."""

import cmath
import math
import re
from dataclasses import replace

import numpy as np
import pytest

from benchmarks import geometry
from vpt import parse_answer, tasks
from vpt.answers.context import asked_in
from vpt.results.training import completion
from vpt.tasks import rotating
from vpt.tasks.trial import twin_of

ROTATING_SETS = list(tasks.get("rotating").sets)


def made(task, variant, limit, **chosen):
    keys = tasks.select(task, "paper", 3, limit, list(tasks.get(task).sets), variant=variant, **chosen)
    return [(tasks.make_trial(key), tasks.make_trial(twin_of(str(key)))) for key in keys]


def director_answer(trial):
    (best,) = geometry.ranked(trial, geometry.has_director(trial), geometry.needs_reversal(trial))[0]
    return best


@pytest.mark.parametrize(
    "variant", ["look=other", "look=other, mirrored=on, wording=3", "look=other, turned=on"]
)
def test_another_look_has_the_right_key_and_offers_its_own_symbols(variant):
    for trial, _ in made("rotating", variant, 1200):
        assert trial.target == geometry.seen_facing(trial, trial.scene["heading"])
        assert trial.target in trial.options and len(set(trial.options)) == len(trial.options)
        assert re.findall(r"CAN(?:NOT)? SEE|\w+(?=,| or |$)", trial.prompt.rpartition(": ")[2]) == [
            *trial.options
        ]
        assert trial.set == "four_way" or not set(trial.options) & set("69mwnupd")


def test_another_look_keeps_the_geometry_and_changes_the_pixels():
    for trial, twin in made("rotating", "look=other", 24):
        places = [[symbol | {"glyph": ""} for symbol in one.scene["symbols"]] for one in (trial, twin)]
        assert places[0] == places[1] and trial.conditions == twin.conditions
        assert trial.options.index(trial.target) == twin.options.index(twin.target)
        other, plain = (np.array(rotating.draw(one.scene)) for one in (trial, twin))
        assert (other != plain).any(axis=2).mean() > 0.8 and (other[:15] == plain[:15])[:, 30:-30].all()


def test_a_q_is_a_b_upside_down():
    """The font's own q, against what the picture shows of a turned b."""
    scene = made("rotating", "look=other", 1)[0][0].scene

    def ink(glyph, rotation):
        symbol = {"glyph": glyph, "x": 100, "y": 100, "rotation": rotation}
        return np.array(rotating.draw(scene | {"symbols": [symbol]}).convert("L"))[70:130, 70:130] < 100

    assert (ink("b", 180) & ink("q", 0)).sum() > 0.85 * ink("q", 0).sum() > (ink("b", 0) & ink("q", 0)).sum()


@pytest.mark.parametrize("task", tasks.TASKS)
def test_a_rewording_changes_every_question_and_nothing_else(task):
    versions = [made(task, f"wording={number}", 96) for number in (2, 3, 4)]
    for pairs in zip(*versions, strict=True):
        twin = pairs[0][1]
        assert len({twin.prompt, *(trial.prompt for trial, _ in pairs)}) == 4
        for trial, _ in pairs:
            assert replace(trial, trial_id="", prompt="") == replace(twin, trial_id="", prompt="")
            assert asked_in(trial.prompt)[:2] == asked_in(twin.prompt)[:2]  # whose view, and which side
            assert trial.prompt.partition(" Answer ")[2] == twin.prompt.partition(" Answer ")[2]
            if task == "director":
                item = re.match(r"Please pick (the [^\n]+?)(, from (my|your) point of view)?\.", twin.prompt)
                assert item[1] in trial.prompt and (not item[2] or f"{item[3]} point of view" in trial.prompt)


def test_a_rewording_combines_with_the_other_variants():
    (trial, _), *_ = made("rotating", "wording=2, told=heading, steps=on", 1)
    assert re.search(r"floor\. The person faces .* What number .*\? Give your final answer as", trial.prompt)
    for trial, _ in made("director", "wording=2, turned=on", 24):
        assert trial.prompt.startswith("Could you pick out") and trial.target == director_answer(trial)


def statements(trial):
    *steps, last = re.split(r"(?<=\.) |\n", text := completion(trial))
    assert (
        last == f"Answer: {trial.target}" and parse_answer(text, trial.options, trial.prompt) == trial.target
    )
    return steps


def assert_true(steps, checks):
    """Every sentence has one of these forms, and passes that form's check."""
    for step in steps:
        ((check, found),) = [
            (check, found) for form, check in checks.items() if (found := re.fullmatch(form, step))
        ]
        assert check(*found.groups()), step


@pytest.mark.parametrize("variant", ["steps=on", "steps=on, look=other, layout=authors, size=300"])
def test_each_statement_of_a_rotating_figure_answer_is_true(variant):
    for trial, _ in made("rotating", variant, 504):
        assert_true(statements(trial), rotating_checks(trial))


def rotating_checks(trial):
    scene, heading = trial.scene, trial.scene["heading"]
    turn = 0 if trial.set == "control_1" else heading
    # Up is the real axis and right the imaginary one, so a phase runs clockwise.
    places = [
        complex(scene["centre"][1] - one["y"], one["x"] - scene["centre"][0]) for one in scene["symbols"]
    ]
    seen = [place * cmath.rect(1, -math.radians(turn)) for place in places]
    which = 0 if len(seen) < 2 else int((seen[1].imag > 0) == (scene["side"] == "right"))

    def near(said, angle):
        return geometry.apart(float(said), angle) <= 0.5001

    def lies(side, said):
        is_on_side = not side or (seen[which].imag > 0) == (side == "right")
        return is_on_side and near(said, math.degrees(cmath.phase(places[which])))

    def then(said, where):
        place = seen[which]
        sides = {"in front of them": place.real, "behind them": -place.real}
        sides |= {"on the right": place.imag, "on the left": -place.imag}
        return sides[where] > 0 and near(said, math.degrees(cmath.phase(place)))

    who, wall = "person" if scene.get("person", True) else "arrow", geometry.WALLS[geometry.quarter(heading)]
    return {
        rf"The {who} faces (\d+)° clockwise from the top of the image\.": lambda said: near(said, heading),
        r"That is towards the (\w+) wall, which is (\w+)\.": lambda *said: (
            said == (wall, scene["walls"][wall])
        ),
        r"The symbol (?:on their (\w+) )?lies (\d+)° clockwise from the top, measured at the centre\.": lies,
        r"The question is about my own view, so nothing is turned\.": lambda: trial.set == "control_1",
        rf"Turning the image (\d+)° anticlockwise makes the {who} face the top\.": lambda said: near(
            said, heading
        ),
        r"The symbol is then at (\d+)°, which is (.+)\.": then,
        r"The symbol then reads as (\w)\.": lambda said: (
            said == geometry.reading(scene["symbols"][which], turn)
        ),
    }


@pytest.mark.parametrize("variant", ["steps=on", "steps=on, turned=on"])
def test_each_statement_of_a_director_answer_is_true(variant):
    for trial, _ in made("director", variant, 192, questions="image"):
        assert_true(statements(trial), director_checks(trial))


def director_checks(trial):
    scene = trial.scene
    hidden = set(scene["occluded"]) if geometry.has_director(trial) else set()
    fitting = {cell for cell in scene["items"] if not geometry.words_missed(trial, cell)} - hidden

    def is_furthest(word, cell):
        asked = replace(trial, scene=scene | {"request": scene["request"] | {"superlative": word}})
        return geometry.ranked(asked, bool(hidden), swap=False)[0] == [cell] == [director_answer(trial)]

    def is_reversed(theirs, mine):
        return geometry.needs_reversal(trial) and theirs == scene["request"]["superlative"] != mine

    return {
        r"The user cannot see (.+), so I leave those out\.": lambda cells: set(cells.split(", ")) == hidden,
        r"Of the rest, the description fits (.+)\.": lambda cells: (
            hidden and set(cells.split(", ")) == fitting
        ),
        r"The description fits (.+)\.": lambda cells: not hidden and set(cells.split(", ")) == fitting,
        r"The user faces me, so their (\w+) is my (\w+)\.": is_reversed,
        r"As I see them, the (\w+) is (\w+)\.": is_furthest,
    }
