import hashlib
import io
import json
import re
from collections import Counter
from random import Random

import numpy as np
import pytest
from PIL import Image

from vpt import tasks
from vpt.analysis import director_guessers
from vpt.analysis.papers.director_audit import BACK_BLIND, BLIND, FIXED, LIMITS, SIDELESS
from vpt.errors import VptError
from vpt.tasks import director
from vpt.tasks.director import change
from vpt.tasks.director.shelf import stock
from vpt.tasks.director.variants import PROBE, SWAP
from vpt.tasks.prompts import default_prompts
from vpt.tasks.trial import TrialId

MEANINGS = {
    "clothing": {"shirt", "socks", "hat"},
    "vehicle": {"car", "truck", "plane", "helicopter"},
    "animal": {"bird", "fish", "horse"},
    "holds water": {"cup", "bucket", "bottle"},
    "can fly": {"bird", "plane", "helicopter"},
    "has wheels": {"car", "truck"},
}
HUES = {"red": 0, "yellow": 46, "green": 138, "blue": 215, "purple": 283}


def trials(preset="quick", seed=0, **choices):
    return [tasks.make_trial(key) for key in tasks.select("director", preset, seed, **choices)]


@pytest.fixture(scope="module")
def paper():
    return trials("paper")


@pytest.fixture(scope="module")
def version_1():
    return trials("paper", limit=4096, version=1)


def solve(scene, see_through=False, stay_put=False):
    """Walks round to the speaker's side, then sweeps the shelf from the end named until something fits."""
    request = scene["request"]
    left_to_right = "DCBA" if request["view"] == "director" and not stay_put else "ABCD"
    rows = [[column + row for column in left_to_right] for row in "1234"]
    columns = list(zip(*rows, strict=True))
    by_size = [[] for _ in range(10)]
    for cell, item in scene["items"].items():
        by_size[item["size"]].append(cell)
    sweep = {
        None: [scene["items"]],
        "topmost": rows,
        "bottommost": rows[::-1],
        "leftmost": columns,
        "rightmost": columns[::-1],
        "smallest": by_size,
        "largest": by_size[::-1],
    }[request["superlative"]]
    blocked = [] if see_through or scene.get("director") is False else scene["occluded"]
    seen = {cell: item["tags"] for cell, item in scene["items"].items() if cell not in blocked}
    for line in sweep:
        if found := {c for c in line if c in seen and all(tag in seen[c] for tag in request["tags"])}:
            return found
    return set()


def test_all_keys_agree_with_an_independent_solver(paper, version_1):
    assert len({trial.trial_id for trial in paper}) == 16_000
    assert paper[0].trial_id.startswith("director-v2-")
    for trial in paper + version_1:
        assert solve(trial.scene) == {trial.target}, trial.trial_id


@pytest.mark.parametrize("seed", [1, 2, 2**63])
def test_keys_and_strategies_agree_on_other_seeds_and_in_every_set(seed):
    for trial in trials(seed=seed, sets=director.SETS, questions="image"):
        assert solve(trial.scene) == {trial.target}
        for strategy, see_through, stay_put in [
            ("ignores_occlusion", True, False),
            ("ignores_reversal", False, True),
            ("egocentric", True, True),
        ]:
            assert set(tasks.predict(trial, strategy)) == solve(trial.scene, see_through, stay_put)


def test_each_condition_needs_the_skill_that_it_names(paper, version_1):
    for trial in paper[::2] + version_1[::2]:
        visual, adjective, view = (trial.conditions[name] for name in ("visual", "adjective", "view"))
        ignoring_occlusion = solve(trial.scene, see_through=True)
        assert (ignoring_occlusion == {trial.target}) == (visual == "shared")
        if visual == "different" and adjective != "none":
            assert len(ignoring_occlusion) == 1 and ignoring_occlusion < set(trial.scene["occluded"])
        reversed_ = adjective == "horizontal" and view == "director"
        assert (trial.target not in solve(trial.scene, stay_put=True)) == reversed_
        if reversed_:
            assert trial.target not in solve(trial.scene, see_through=True, stay_put=True)


def test_counts_are_the_same_on_every_shelf(paper):
    scenes = [trial.scene for trial in paper[::2]]
    counts = {(len(s["items"]), len(s["occluded"]), len(s["items"].keys() & s["occluded"])) for s in scenes}
    assert counts == {(14, 6, 6)}


def test_the_audit_limits_hold_overall_and_in_each_condition(paper):
    worst = director_guessers(paper[::2]).groupby("kind").max()
    assert worst.best[BLIND] <= 0.35 and worst.best[SIDELESS] <= 0.55 and worst.best[FIXED] <= 0.10
    assert worst.overall[BACK_BLIND] <= 0.60
    assert all(worst["best crossed"][kind] <= LIMITS[kind] for kind in (BLIND, SIDELESS))


def test_the_audit_catches_a_task_that_leaks(paper):
    """Only ever asking for the viewer's left is such a task."""
    left = [
        trial
        for trial in paper[:4000:2]
        if (trial.scene["request"]["superlative"], trial.conditions["view"])
        in [("leftmost", "participant"), ("rightmost", "director")]
    ]
    worst = director_guessers(left).groupby("kind").overall.max()
    assert all(worst[kind] > LIMITS[kind] for kind in (BLIND, SIDELESS, FIXED))


def test_the_audit_catches_version_1_giving_its_backs_away(version_1):
    scores = director_guessers(version_1[::2]).set_index(["kind", "guesser"]).overall[BACK_BLIND]
    assert scores["The best match, hidden or not"] == pytest.approx(0.53, abs=0.005)
    assert scores["The best of the rarest-looking matches"] == pytest.approx(0.81, abs=0.02)
    assert scores.filter(like="learner").min() > 0.60


@pytest.mark.parametrize("adjective", ["size", "vertical", "horizontal"])
@pytest.mark.parametrize("related", [3, 6, 9, 11])
def test_only_the_backs_tell_a_visual_different_shelf_from_a_shared_one(adjective, related):
    """So no guesser that is blind to the backs can be right on both."""
    for seed in range(20):
        pair = [
            stock(2, adjective, different, seed % 2, related, Random(seed)) for different in (False, True)
        ]
        parts = 3 if adjective == "size" else 2  # otherwise sizes are drawn afterwards, each on its own
        shared, different = ([placed[:parts] for placed in shelf.contents] for shelf in pair)
        assert shared == different and pair[0].descriptions == pair[1].descriptions


def test_with_no_adjective_the_answer_and_its_rivals_all_look_different(paper):
    for trial in paper[::2]:
        if trial.conditions["adjective"] == "none":
            looks = [
                tuple(trial.scene["items"][cell]["tags"]) for cell in solve(trial.scene, see_through=True)
            ]
            assert len(set(looks)) == len(looks)


@pytest.mark.parametrize("version", [1, 2])
def test_the_related_proportion_is_reached_or_recorded(paper, version_1, version):
    ceilings = {  # on visual-shared and visual-different shelves
        1: {"none": (0, 3), "size": (11, 11), "vertical": (9, 7), "horizontal": (9, 7)},
        2: {"none": (0, 2), "size": (9, 9), "vertical": (5, 5), "horizontal": (5, 5)},
    }[version]
    for trial in (paper if version == 2 else version_1)[::2]:
        wanted, given = set(trial.scene["request"]["tags"]), trial.conditions
        others = sum(wanted <= set(item["tags"]) for item in trial.scene["items"].values()) - 1
        asked = {0.3: 3, 0.5: 6, 0.7: 9, 0.9: 11}[given["related"]]
        ceiling = ceilings[given["adjective"]][given["visual"] == "different"]
        if ceiling == 2 and wanted & set(HUES):
            ceiling = 1
        assert others == min(asked, ceiling)
        assert given["related_reached"] == pytest.approx(others / 13, abs=0.001)


@pytest.mark.parametrize(
    ("limit", "factors", "cells"),
    [
        (16, ("format", "visual", "adjective"), 16),
        (16, ("view",), 2),
        (16, ("physics",), 2),
        (16, ("related",), 4),
        (32, ("format", "visual", "adjective", "view"), 32),
        (256, ("format", "visual", "adjective", "view", "physics", "related"), 256),
        (16_000, ("format", "visual", "adjective", "view", "physics"), 64),
        (16_000, ("related",), 4),
    ],
)
def test_a_run_cut_short_is_balanced(paper, limit, factors, cells):
    counts = Counter(tuple(trial.conditions[name] for name in factors) for trial in paper[:limit])
    assert len(counts) == cells and set(counts.values()) == {limit // cells}


def test_the_instruction_says_what_the_scene_requests(paper):
    phrases = {"non-striped": "plain", "can hold water": "holds water", "can fly": "can fly"}
    phrases |= {"has wheels": "has wheels"}
    for trial in paper[:4000:2]:
        request = trial.scene["request"]
        text, whose = re.fullmatch(
            r"Please pick the (.+), from (my|your) point of view\.", trial.prompt
        ).groups()
        assert whose == {"director": "my", "participant": "your"}[request["view"]]
        words = re.findall("|".join([*phrases, r"\w+"]), text)
        heard = [phrases.get(word, word) for word in words if word not in ("item", "of", "that", "pair")]
        assert sorted(heard) == sorted(filter(None, [request["superlative"], *request["tags"]]))
        assert trial.conditions["physics"] == (" that " in text)


def test_no_request_can_be_read_two_ways(paper):
    doubtful = {"has wheels": {"plane", "helicopter"}, "holds water": {"hat", "umbrella"}, "car": {"truck"}}
    for trial in paper[::2]:
        items, wanted = trial.scene["items"].values(), set(trial.scene["request"]["tags"])
        for item in items:
            meanings = {tag for tag, names in MEANINGS.items() if item["name"] in names}
            assert meanings == set(item["tags"]) & set(MEANINGS)
            assert not any(item["name"] in doubtful.get(tag, ()) for tag in wanted)
        if trial.conditions["adjective"] == "size":
            assert len({item["name"] for item in items if wanted <= set(item["tags"])}) == 1


def test_the_text_version_holds_the_scene(paper):
    for picture_trial, trial in zip(paper[:1000:2], paper[1:1000:2], strict=True):
        assert trial.scene == picture_trial.scene and tasks.picture(trial) is None
        instruction, table = trial.prompt.split("\n\n")
        assert instruction == picture_trial.prompt
        assert not re.search("block|occlu|hidden|opaque", table, re.IGNORECASE)
        items, occluded = {}, set()
        for row, line in zip("1234", table.splitlines()[2:], strict=True):
            for column, entry in zip("ABCD", line[2:-2].split(" | "), strict=True):
                cell, back, *rest = entry.split("<br>")
                assert cell == column + row
                if not re.search("glass|transparent|none", back):
                    occluded.add(cell)
                if rest != ["empty"]:
                    name = rest[0].removeprefix("item: ")
                    items[cell] = {
                        "name": name,
                        "size": int(rest[2][-1]),
                        "tags": [name, *rest[1].split(", ")],
                    }
        assert items == trial.scene["items"] and occluded == set(trial.scene["occluded"])


def test_the_sets_share_their_shelves_and_the_control_has_no_director():
    made = trials(sets=director.SETS, questions="image")
    dark = Counter()
    for explained, inferred, control in zip(made[::3], made[1::3], made[2::3], strict=True):
        assert explained.scene == inferred.scene and explained.system != inferred.system
        assert all(control.scene[part] == explained.scene[part] for part in ("items", "occluded"))
        assert control.scene["director"] is False and "point of view" not in control.prompt
        assert control.conditions["physics"] == explained.conditions["physics"]
        is_dark = control.target in control.scene["occluded"]
        assert is_dark == (control.conditions["visual"] == "different")
        assert control.conditions["visual"] == explained.conditions["visual"]
        if explained.conditions["visual"] == "shared":
            assert control.target == explained.target
        dark[is_dark] += 1
    assert dark[True] == dark[False] == 256


def read_cell(image, box):
    """Whether a cell is dark, and its item's colour, stripes, extent and shape, from the pixels alone."""
    hue, saturation, value = np.asarray(image.crop(box).convert("HSV"), float).transpose(2, 0, 1)
    dark = np.median(value[:5]) < 128
    paint = (saturation > 150) & (value > 150)
    if not paint.any():
        return dark, None
    colour = min(HUES, key=lambda name: abs(HUES[name] - np.median(hue[paint]) * 360 / 255))
    white = (saturation < 6) & (value > 250)
    rows, columns = np.nonzero(paint | white)
    shape = (paint | white)[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    outline = np.asarray(Image.fromarray(shape).convert("L").resize((12, 12), Image.Resampling.BOX), float)
    return dark, (
        colour,
        "striped" if white.sum() > 0.1 * paint.sum() else "plain",
        max(shape.shape),
        outline,
    )


def test_the_pictures_show_the_scene(paper):
    extents, shapes = {}, {}
    for trial in paper[:96:2]:
        image = Image.open(io.BytesIO(tasks.picture(trial))).convert("RGB")
        for cell in trial.options:
            left, top = 57 + 134 * "ABCD".index(cell[0]), 192 + 134 * "1234".index(cell[1])
            assert director.cell_box(cell) == (left, top, left + 124, top + 124)
            dark, seen = read_cell(image, director.cell_box(cell))
            assert dark == (cell in trial.scene["occluded"])
            assert (seen is None) == (cell not in trial.scene["items"])
            if item := trial.scene["items"].get(cell):
                assert {seen[0], seen[1]} < set(item["tags"])
                extents.setdefault(item["size"], []).append(seen[2])
                shapes.setdefault(item["name"], []).append(seen[3])
    assert all(min(extents[size + 1]) > 1.15 * max(extents[size]) for size in range(1, 5))
    typical = {name: np.mean(found, axis=0) for name, found in shapes.items()}
    assert len(typical) >= 12
    for name, found in shapes.items():
        assert all(
            min(typical, key=lambda other: np.abs(typical[other] - one).sum()) == name for one in found
        )


def test_the_director_sees_the_shelf_mirrored_and_nothing_behind_a_back(paper):
    for trial in paper[:16:2]:
        behind = director.draw(trial.scene, from_behind=True)
        for cell, item in trial.scene["items"].items():
            box = director.cell_box(cell, from_behind=True)
            assert box == director.cell_box(across(cell))
            dark, seen = read_cell(behind, box)
            assert dark == (seen is None) == (cell in trial.scene["occluded"])
            assert dark or seen[0] in item["tags"]


def across(cell):
    return "DCBA"["ABCD".index(cell[0])] + cell[1]


@pytest.mark.parametrize("version", [1, 2])
def test_a_turned_trial_asks_for_the_same_item_from_the_other_side(version):
    choices = {"limit": 1536, "sets": director.SETS, "version": version}
    for plain, trial in zip(trials(**choices), trials(**choices, variant="turned=on"), strict=True):
        assert trial.conditions == plain.conditions
        if trial.set == "no_director":
            assert trial.row() == plain.row() | {"trial_id": trial.trial_id}
            continue
        scene = json.loads(trial.row()["scene"])
        assert solve(scene) == solve(scene, True, True) == {trial.target} == {across(plain.target)}
        assert set(scene["occluded"]) == set(map(across, plain.scene["occluded"]))
        assert scene["items"] == {
            across(cell): item
            for cell, item in plain.scene["items"].items()
            if cell not in plain.scene["occluded"]
        }
        assert "beside you" in trial.system and "point of view" not in trial.prompt
        assert (scene["request"]["superlative"] or "") in trial.prompt.partition("\n")[0]
        if trial.question == "ascii":
            entries = {entry[:2]: entry for entry in re.findall(r"[A-D]\d<br>[^|]*", trial.prompt)}
            assert {cell for cell in entries if "cannot be seen" in entries[cell]} == set(scene["occluded"])
            assert {cell for cell in entries if "item:" in entries[cell]} == set(scene["items"])
            assert all(f"item: {item['name']}<" in entries[cell] for cell, item in scene["items"].items())


@pytest.mark.parametrize("variant", ["turned=on", "size=401", "size=900,turned=on"])
def test_a_variant_can_be_answered_from_its_pixels(variant):
    for trial in trials("smoke", variant=variant, questions="image"):
        image = Image.open(io.BytesIO(tasks.picture(trial))).convert("RGB")
        width = int(re.search(r"size=(\d+)|$", variant)[1] or 640)
        assert image.size == (width, round(1.2 * width))
        seen = {"occluded": [], "items": {}, "request": trial.scene["request"]}
        for cell in trial.options:
            left, top = 57 + 134 * "ABCD".index(cell[0]), 192 + 134 * "1234".index(cell[1])
            box = tuple(round(edge * width / 640) for edge in (left, top, left + 124, top + 124))
            assert director.cell_box(cell, size=width) == box
            dark, item = read_cell(image, box)
            seen["occluded"] += [cell] if dark else []
            if item:
                size = 1 + np.abs(np.log(item[2] * 640 / width / np.array([35, 47, 62, 82, 108]))).argmin()
                name, _, _, *kind = trial.scene["items"][cell]["tags"]
                seen["items"][cell] = {"name": name, "size": size, "tags": [name, *item[:2], *kind]}
        assert seen["items"] == trial.scene["items"] and set(seen["occluded"]) == set(trial.scene["occluded"])
        assert solve(seen) == {trial.target}


def test_a_turned_picture_is_the_directors_view_with_its_columns_named_again():
    plain, trial = (trials("smoke", variant=variant)[0] for variant in (None, "turned=on"))
    front, behind = director.draw(plain.scene), director.draw(plain.scene, from_behind=True)
    turned, shelf = director.draw(trial.scene), (0, 182, 640, 768)
    assert turned.crop(shelf) == behind.crop(shelf)
    for label in ((104, 152, 134, 178), (506, 152, 536, 178)):
        assert turned.crop(label) == front.crop(label) != behind.crop(label)
    assert director.TASK.other_view(trial, None).picture is None
    with pytest.raises(VptError, match="plain twin"):
        PROBE.apply(trial, "A1", default_prompts())


def test_people_practise_on_the_variant_and_version_that_they_are_scored_on():
    for version in (1, 2):
        scored = trials("smoke", variant="turned=on,size=320", version=version)[0]
        practice = next(director.TASK.people.practice_trials(scored, default_prompts()))
        expected = tasks.make_trial(TrialId.parse(scored.trial_id)._replace(number=2**20))
        assert practice == (expected.prompt, expected.options, expected.target, tasks.picture(expected))


def test_a_size_changes_only_the_picture():
    for plain, trial in zip(trials("smoke"), trials("smoke", variant="size=640"), strict=True):
        assert (trial.system, trial.prompt, trial.target) == (plain.system, plain.prompt, plain.target)
        assert tasks.picture(trial) == tasks.picture(plain)


def test_only_the_control_lacks_the_director():
    explained, _, control = (director.draw(t.scene) for t in trials("smoke", sets=director.SETS)[:6:2])
    above = (0, 0, 640, 140)
    assert len(control.crop(above).getcolors()) == 1 < len(explained.crop(above).getcolors())


def test_a_change_is_keyed_again_or_refused(paper):
    outcomes = Counter()
    for trial in paper[:64]:
        before = json.dumps(trial.scene)
        for cell in (None, *trial.options):
            expected = json.loads(before)
            if cell:
                expected["occluded"] = list(set(expected["occluded"]) ^ {cell})
            else:
                expected["request"]["view"] = ({"director", "participant"} - {trial.conditions["view"]}).pop()
            if len(answers := solve(expected)) == 1:
                changed = change(trial, default_prompts(), toggle_back=cell, swap_view=not cell)
                assert {changed.target} == answers
                assert (changed.prompt != trial.prompt) == (not cell or trial.question == "ascii")
                assert (changed.conditions["visual"] == "shared") == (solve(expected, True) == answers)
                outcomes[changed.target == trial.target] += 1
            else:
                with pytest.raises(VptError, match="no single answer"):
                    PROBE.apply(trial, cell, default_prompts())
                outcomes["refused"] += 1
        assert json.dumps(trial.scene) == before
    assert len(outcomes) == 3


def test_a_shelf_with_no_director_offers_no_swap():
    control = trials("smoke", sets="no_director")[0]
    assert SWAP not in PROBE.choices(control).values()
    with pytest.raises(VptError, match="no director"):
        change(control, default_prompts(), swap_view=True)
    with pytest.raises(VptError, match="A1, B1"):
        change(control, default_prompts(), toggle_back="E5")


def test_an_unknown_format_names_the_known_ones():
    with pytest.raises(VptError, match="image, ascii"):
        tasks.make_trial(TrialId("director", 1, "explained", 0, 0, "visual"))


def test_version_1_has_the_trials_of_release_ab35b41():
    rows = [trial.row() for trial in trials("quick", sets=director.SETS, limit=416, version=1)]
    assert hashlib.sha256("".join(map(json.dumps, rows)).encode()).hexdigest()[:16] == "79c56672231c6290"
