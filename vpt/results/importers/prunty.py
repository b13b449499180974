"""The result files of Prunty et al. 2026, in our columns and conventions. docs/importing.md lists them."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

from vpt.answers import exact_answer, parse_answer
from vpt.errors import VptError
from vpt.results import cells
from vpt.results.cells import Record
from vpt.results.reply import Reply
from vpt.results.run import Result, Run
from vpt.tasks import rotating
from vpt.tasks.director.shelf import CELLS
from vpt.tasks.rotating.scene import CENTRE, SIZE
from vpt.tasks.trial import Scene, Trial, angle_columns

SETTINGS = {"stimuli": "prunty-2026"}
ROTATING = ("stimulus_set", "question_type", "figure_rotation", "target", "model_answer")
DIRECTOR = ("sample_type", "selection_rule_type", "is_reversed", "target", "model_answer")
DIRECTOR_EXPORTED = ("sample_type", "selection_rule_type", "is_reversed", "target", "output")

_SETS = {"control_1": "control_1", "control_2": "control_2", "level_2_rotations": "follow_up"}
_SETS |= {f"{word}_{n}": f"test_{n}" for word in ("level", "test") for n in (1, 2, 3)}
_WALLS = {"top": "blue", "right": "green", "bottom": "black", "left": "red"}
_PAIRS = (("6", "9"), ("u", "n"), ("p", "d"), ("m", "w"))  # the glyph that they draw, and its other reading
_PICTURE, _GLYPH = 400, (14, 20)  # pixels; the glyph's size is estimated from their result rows
_ADJECTIVES = {
    "none": "none",
    "size_related": "size",
    "spatial_same_perspective": "vertical",
    "spatial_different_perspective": "horizontal",
}
_MIRRORED = {"leftmost": "rightmost", "rightmost": "leftmost"}


def read_rows(path: Path, rows: Iterable[tuple[int, Record]], model: str | None) -> Iterator[Result]:
    run_of = cache(lambda name: Run.from_settings(name.removeprefix("openai/"), "measured", SETTINGS))
    trials: dict[tuple[str, ...], Trial] = {}  # each model's rows describe the same pictures again
    for line, row in rows:
        with cells.at(path, f"line {line}"):
            reply = Reply(cells.reply_text(row["model_answer" if "model_answer" in row else "output"]))
            if "stimulus_set" in row:
                key = tuple(cell for name, cell in row.items() if name not in ("model", "model_answer"))
                trial = trials[key] = trials.get(key) or rotating_trial(row)
            else:
                trial = director_trial(row, reply)
            run = run_of(cells.model_name(row, model or _implied_model(path, row)))
        yield Result(run, trial, reply)


def _implied_model(path: Path, row: Record) -> str | None:
    """Names the model after the log that ends a sample's id, since their exporter names none."""
    if "model" in row:
        return None
    log = re.fullmatch(r"[^_]*_(.*)\.eval", cells.text(row, "sample_id"))
    return PureWindowsPath(log[1]).name if log else path.stem


def rotating_trial(row: Record) -> Trial:
    name = cells.choice(row, "stimulus_set", _SETS)
    question = cells.choice(row, "question_type", {"visual": "visual", "spatial": "spatial"})
    if name == "test_3":  # the paper reports only the first of these
        name, question = ("test_3", "visuospatial") if question == "visual" else ("test_3_spatial", question)
    # Theirs runs anticlockwise from facing right, and ours clockwise from facing up.
    conditions: dict[str, Any] = angle_columns(90 - cells.number(row, "figure_rotation"))
    options = _rotating_options(row, name, question)
    if (target := exact_answer(re.sub(r"[][\"']", "", str(row["target"])), options)) is None:
        raise VptError(
            f"its target is {str(row['target'])[:80]!r}, which is not one of {', '.join(options)}."
        )
    if name == "control_1" and question == "visual" and _key_is_inverted(row, target):
        target, conditions["key_corrected"] = dict(_PAIRS)[target], True
    picture = _tail(cells.text(row, "filename") or cells.text(row, "image_path"), 1)
    identity = [picture or cells.filled(row, "sample_id"), conditions["angle"], target]
    return Trial(
        trial_id=_trial_id("rotating", name, identity, question),
        task="rotating",
        set=name,
        question=question,
        system=cells.text(row, "system"),
        prompt=cells.text(row, "prompt"),
        options=options,
        target=target,
        file_name=picture,
        scene=_rotating_scene(row, name, conditions["angle"]),
        conditions=conditions,
    )


def director_trial(row: Record, reply: Reply) -> Trial:
    targets = re.findall(r"\w+", str(row["target"]).upper())
    if not targets or not set(targets) <= set(CELLS):
        raise VptError(f"its target is {str(row['target'])[:80]!r}, which is not a cell from A1 to D4.")
    run_as = cells.text(row, "task_name") or _tail(cells.text(row, "sample_id"), 1)
    control = bool(re.search("control[-_]task", run_as)) or len(targets) > 1
    control = control or "inventory" in cells.text(row, "block_description").lower()
    form = None
    if cells.text(row, "ascii_image"):
        form = "ascii" if cells.truth(row, "ascii_image") else "image"
    has_rule = row["selection_rule_type"] not in ("", None)
    conditions = {
        "format": form,
        "visual": cells.choice(row, "sample_type", {"control": "shared", "test": "different"}),
        "adjective": cells.choice(row, "selection_rule_type", _ADJECTIVES) if has_rule else "none",
        "view": "director" if cells.truth(row, "is_reversed") and not control else "participant",
    }
    picture = cells.text(row, "image_path")
    grid = [_tail(cells.text(row, "dataset_path"), 2), _tail(picture, 3) or cells.filled(row, "sample_id")]
    identity = [*grid, sorted(targets), *conditions.values(), cells.text(row, "block_description")]
    if cells.text(row, "is_physics"):
        conditions["physics"] = cells.truth(row, "is_physics")
    # The control task accepts any of several cells, but a trial has one target: the one chosen, if any was.
    chosen = parse_answer(reply.text or "", CELLS)
    name = "no_director" if control else "explained"
    return Trial(
        trial_id=_trial_id("director", name, identity, form or "unknown"),
        task="director",
        set=name,
        question=form or "unknown",
        system=cells.text(row, "system"),
        prompt=cells.text(row, "prompt") or cells.text(row, "full_question"),
        options=CELLS,
        target=chosen if chosen and chosen in targets else targets[0],
        file_name="" if form == "ascii" else _tail(picture, 1),
        scene=_director_scene(row, conditions["view"], control),
        conditions=conditions,
    )


def _rotating_options(row: Record, name: str, question: str) -> tuple[str, ...]:
    if name == "follow_up":
        return ("M", "E", "W", "3")
    if words := rotating.WORDS.get(("test_2" if name == "test_3_spatial" else name, question)):
        return words
    present = {re.sub(r"\W", "", cells.text(row, key)).lower() for key in ("target", "alternate_number")}
    pairs = [pair for pair in _PAIRS if present & set(pair)]
    if len(pairs) != (2 if name == "test_3" else 1):  # their CSV does not say what the second symbol was
        pairs = list(_PAIRS)
    return tuple(reading for pair in pairs for reading in pair)


def _key_is_inverted(row: Record, target: str) -> bool:
    """Tells a Control 1 key that their generator turned over twice, leaving the upright glyph."""
    keyed_as_the_other = dict(_PAIRS).get(target) == cells.text(row, "number_appearance")
    if keyed_as_the_other and cells.text(row, "number_rotation"):
        return 90 < cells.number(row, "number_rotation") % 360 < 270
    return False


def _rotating_scene(row: Record, name: str, heading: float) -> Scene:
    """Builds the scene at our scale. Test 3 has none: nothing records where its second symbol is."""
    scene = {"heading": heading, "centre": [CENTRE, CENTRE], "walls": _WALLS, "symbols": []}
    if name == "control_2":
        return scene
    appearance = cells.text(row, "number_appearance").lower()
    glyph = "M" if name == "follow_up" else next((pair[0] for pair in _PAIRS if appearance in pair), None)
    measures = ("number_position_x", "number_position_y", "number_rotation")
    if name.startswith("test_3") or glyph is None or not all(cells.text(row, column) for column in measures):
        return {}
    left, top, anticlockwise = (cells.number(row, column) for column in measures)
    if glyph == "u":  # we draw that pair from its other member
        glyph, anticlockwise = "n", anticlockwise - 180
    symbol = {
        "glyph": glyph,
        "x": round((left + _GLYPH[0] / 2) * SIZE / _PICTURE),
        "y": round((top + _GLYPH[1] / 2) * SIZE / _PICTURE),
        "rotation": angle_columns(-anticlockwise)["angle"],
    }
    return scene | {"symbols": [symbol]}


def _director_scene(row: Record, view: str, control: bool) -> Scene:
    """Builds the scene, if the row is from a log: only those describe the shelf."""
    if not isinstance(row.get("items"), list) or not isinstance(row.get("question"), dict):
        return {}
    places = {f"{'ABCD'[p['position']['x']]}{p['position']['y'] + 1}": p for p in row["items"]}
    items = {cell: place["item"] for cell, place in places.items() if place["item"]}
    if not all(isinstance(item, dict) and "boolean_properties" in item for item in items.values()):
        return {}
    word = row["question"]["selection_rule"]  # in the viewer's frame; ours is the word that was spoken
    scene: Scene = {
        "occluded": sorted(cell for cell, place in places.items() if place["is_blocked"]),
        "items": {
            cell: {
                "name": item["name"],
                "size": item.get("scalar_properties", {}).get("size", 1),
                "tags": [tag for tag, has in item["boolean_properties"].items() if has],
            }
            for cell, item in items.items()
        },
        "request": {
            "tags": [tag for tag, wanted in row["question"]["filter_criteria"].items() if wanted],
            "superlative": _MIRRORED.get(word, word) if view == "director" else word,
            "view": view,
        },
    }
    return scene | {"director": False} if control else scene


def _tail(path: str, parts: int) -> str:
    """Returns the end of a path, which is the same on each machine that ran their tasks."""
    return "/".join(re.split(r"[/\\]", path)[-parts:])


def _trial_id(task: str, name: str, identity: list[Any], question: str) -> str:
    """Makes an id from a trial's content. Their own ids start again in each dataset."""
    return f"prunty-{task}-{name}-{hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:12]}-{question}"
