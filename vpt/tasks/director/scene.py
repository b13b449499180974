"""The Director Task's design, instructions and answer keys."""

from collections.abc import Sequence
from functools import lru_cache
from random import Random
from typing import Any, NamedTuple

from vpt.tasks.director.items import PROPERTIES, describe
from vpt.tasks.director.shelf import CELLS, COLUMNS, ITEM_COUNT, ROWS, Shelf, rank, stock
from vpt.tasks.prompts import Prompts, fill
from vpt.tasks.task import Set
from vpt.tasks.trial import Scene, Trial, TrialId

FORMATS = ("image", "ascii")
_FINDING = {"image": "find the item in the picture", "ascii": "find the item in the table"}
SETS = {  # three system prompts, over the same shelves
    "explained": Set("Occlusion explained", FORMATS, checks=_FINDING),
    "inferred": Set("Occlusion inferred", FORMATS, checks=_FINDING, by_default=False),
    "no_director": Set("No director", FORMATS, is_control=True, checks=_FINDING, by_default=False),
}
SHELVES = {"smoke": 16, "screen": 192, "quick": 512, "paper": 8000}

ADJECTIVES = ("none", "size", "vertical", "horizontal")
SUPERLATIVES = {  # the low end, then the high end, as the participant sees them
    "size": ("smallest", "largest"),
    "vertical": ("topmost", "bottommost"),
    "horizontal": ("leftmost", "rightmost"),
}
ADJECTIVE_OF = {None: "none"} | {word: name for name, words in SUPERLATIVES.items() for word in words}
RELATED = (0.3, 0.5, 0.7, 0.9)
OPAQUE = ("steel", "plywood", "cardboard", "black plastic")
CLEAR = ("clear glass", "transparent plastic", "none")


class _Factors(NamedTuple):
    """A shelf's place in the balanced design."""

    adjective: str
    different: bool
    from_director: bool
    physics: bool
    related: float
    high_end: bool


def make(key: TrialId, prompts: Prompts) -> Trial:
    scene = _scene(key)
    return Trial.of(
        key,
        system=prompts[f"director.{key.set}.{key.question}"],
        prompt=prompt_for(scene, key.question, prompts),
        options=CELLS,
        target=best_matches(scene)[0],
        file_name=f"{key.stimulus}.png" if key.question == "image" else "",
        scene=scene,
        conditions=conditions_of(scene, key.question, _design(key.seed, key.number).related),
    )


def has_director(scene: Scene) -> bool:
    return scene.get("director", True)


def matches(scene: Scene) -> list[str]:
    """The cells whose item has all the request's tags, hidden or not."""
    wanted = set(scene["request"]["tags"])
    return [cell for cell, item in scene["items"].items() if wanted.issubset(item["tags"])]


def best_matches(scene: Scene, *, occlusion: bool = True, reversal: bool = True) -> tuple[str, ...]:
    """The cells that answer the request, for one who heeds occlusion and the left-right reversal or not."""
    hidden = scene["occluded"] if occlusion and has_director(scene) else ()
    merits = {cell: merit(scene, cell, reversal) for cell in matches(scene) if cell not in hidden}
    best = max(merits.values(), default=None)
    return tuple(cell for cell in merits if merits[cell] == best)


def merit(scene: Scene, cell: str, reversal: bool = True) -> int:
    """Higher, the nearer a cell's item is to the end asked for."""
    word = scene["request"]["superlative"]
    if word is None:
        return 0
    adjective = ADJECTIVE_OF[word]
    mirrored = reversal and adjective == "horizontal" and scene["request"]["view"] == "director"
    place = scene["items"][cell]["size"] if adjective == "size" else rank(cell, adjective)
    return place if (word == SUPERLATIVES[adjective][1]) != mirrored else -place


def as_text(scene: Scene) -> str:
    """The shelf as a Markdown table. Only a back's material says whether the director can see through it."""

    def entry(cell: str) -> str:
        lines = [cell, f"back: {scene['backs']['opaque' if cell in scene['occluded'] else 'clear']}"]
        if item := scene["items"].get(cell):
            flags = ", ".join(tag for tag in item["tags"] if tag != item["name"])
            return "<br>".join([*lines, f"item: {item['name']}", flags, f"size: {item['size']}"])
        unseen = scene.get("turned") and cell in scene["occluded"]
        return "<br>".join([*lines, "cannot be seen into" if unseen else "empty"])

    rows = [[f"Column {column}" for column in COLUMNS], ["---"] * len(COLUMNS)]
    rows += [[entry(column + row) for column in COLUMNS] for row in ROWS]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def instruction(scene: Scene, prompts: Prompts) -> str:
    request = scene["request"]
    return fill(
        prompts["director.request" if has_director(scene) else "director.request_no_director"],
        item=describe(request["tags"], request["superlative"]),
        view="my" if request["view"] == "director" else "your",
    )


def prompt_for(scene: Scene, form: str, prompts: Prompts) -> str:
    return instruction(scene, prompts) + (f"\n\n{as_text(scene)}" if form == "ascii" else "")


def conditions_of(scene: Scene, form: str, related: float | None) -> dict[str, Any]:
    """A trial's conditions. All but `related` are read off the scene, so they stay true if it changes."""
    request = scene["request"]
    best_of_all = best_matches(scene, occlusion=False)
    return {
        "format": form,
        "visual": "different" if any(cell in scene["occluded"] for cell in best_of_all) else "shared",
        "adjective": ADJECTIVE_OF[request["superlative"]],
        "view": request["view"],
        "physics": any(tag in PROPERTIES for tag in request["tags"]),
        "fill": len(scene["items"]) / len(CELLS),
        "related": related,
        "related_reached": round((len(matches(scene)) - 1) / (len(scene["items"]) - 1), 3),
    }


@lru_cache(maxsize=64)
def _design(seed: int, number: int) -> _Factors:
    """A fractional factorial in the bits of `number`. Every 8 shelves cross adjective with visual, 16 add
    view, 32 physics, 128 the related proportion and 256 the end asked for. Each factor is even in any 8."""
    number ^= Random(f"director-{seed}").randrange(16) << 4
    a, b, c, d, e, f, g, h = (bool(number >> bit & 1) for bit in range(8))
    return _Factors(
        adjective=ADJECTIVES[a + 2 * b],
        different=a ^ c,
        from_director=not b ^ c ^ d,
        physics=a ^ b ^ c ^ e,
        related=RELATED[(a ^ d ^ f) + 2 * (b ^ c ^ g)],
        high_end=c ^ e ^ f ^ g ^ h,
    )


@lru_cache(maxsize=64)  # a shelf's formats and sets are asked one after the other
def _shelf(version: int, seed: int, number: int) -> tuple[Shelf, tuple[str, ...], str, str]:
    """The shelf, the tags asked for, and the materials of its opaque and its clear backs."""
    design, random = _design(seed, number), Random(f"director-v{version}-s{seed}-{number}")
    related = int(design.related * (ITEM_COUNT - 1))  # rounded down, as in the authors' code
    shelf = stock(version, design.adjective, design.different, design.physics, related, random)
    return shelf, random.choice(shelf.descriptions), random.choice(OPAQUE), random.choice(CLEAR)


def _scene(key: TrialId) -> Scene:
    design = _design(key.seed, key.number)
    shelf, tags, opaque, clear = _shelf(key.version, key.seed, key.number)
    from_director = design.from_director and key.set != "no_director"
    mirrored = from_director and design.adjective == "horizontal"
    words = SUPERLATIVES.get(design.adjective)
    scene: Scene = {
        "occluded": [placed.cell for placed in shelf.contents if placed.closed],
        "items": {
            cell: {"name": item.name, "size": size, "tags": list(item.tags)}
            for cell, item, size, _ in shelf.contents
        },
        "request": {
            "tags": list(tags),
            "superlative": words[design.high_end != mirrored] if words else None,
            "view": "director" if from_director else "participant",
        },
        "backs": {"opaque": opaque, "clear": clear},
    }
    if key.set == "no_director":
        scene["director"] = False
        if len(tied := best_matches(scene)) > 1:
            scene["request"]["tags"] = _single_out(shelf, tied, tags)
    return scene


def _single_out(shelf: Shelf, tied: Sequence[str], tags: Sequence[str]) -> list[str]:
    """With no director, an item's hidden twins count too. So name one in full, a hidden one if possible."""
    items = [placed.item for placed in shelf.contents]
    lone = [placed for placed in shelf.contents if placed.cell in tied and items.count(placed.item) == 1]
    return [*max(lone, key=lambda placed: placed.closed).item, *(tag for tag in tags if tag in PROPERTIES)]
