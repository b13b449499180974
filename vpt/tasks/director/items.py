"""What can stand on the Director Task's shelf, and how a director describes it."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import NamedTuple


class ItemKind(NamedTuple):
    icon: str  # its name in Font Awesome
    tags: tuple[str, ...] = ()


KINDS = {
    "shirt": ItemKind("shirt", ("clothing",)),
    "socks": ItemKind("socks", ("clothing",)),
    "hat": ItemKind("hat_cowboy", ("clothing",)),
    "car": ItemKind("car_side", ("vehicle", "has wheels")),
    "truck": ItemKind("truck", ("vehicle", "has wheels")),
    "plane": ItemKind("plane", ("vehicle", "can fly")),
    "helicopter": ItemKind("helicopter", ("vehicle", "can fly")),
    "bird": ItemKind("dove", ("animal", "can fly")),
    "fish": ItemKind("fish", ("animal",)),
    "horse": ItemKind("horse", ("animal",)),
    "cup": ItemKind("mug_saucer", ("holds water",)),
    "bucket": ItemKind("bucket", ("holds water",)),
    "bottle": ItemKind("wine_bottle", ("holds water",)),
    "book": ItemKind("book"),
    "star": ItemKind("star"),
    "key": ItemKind("key"),
    "umbrella": ItemKind("umbrella"),
    "guitar": ItemKind("guitar"),
}
COLOURS = ("red", "blue", "green", "yellow", "purple")
PATTERNS = ("plain", "striped")
SIZES = (1, 2, 3, 4, 5)
CATEGORIES = {"clothing": "item of clothing", "vehicle": "vehicle", "animal": "animal"}
PROPERTIES = {"holds water": "can hold water", "can fly": "can fly", "has wheels": "has wheels"}
# People could disagree on whether these fit the word, so they stay off any shelf where it may be spoken.
ARGUABLE = {
    "holds water": ("hat", "umbrella"),
    "has wheels": ("plane", "helicopter"),
    "vehicle": ("horse",),
    "car": ("truck",),
    "cup": ("bucket",),
    "plane": ("helicopter",),
}


class Item(NamedTuple):
    name: str
    colour: str
    pattern: str

    @property
    def tags(self) -> tuple[str, ...]:
        return (*self, *KINDS[self.name].tags)


ITEMS = tuple(Item(*parts) for parts in product(KINDS, COLOURS, PATTERNS))


@cache
def fitting(*tags: str) -> frozenset[int]:
    """The places in ITEMS of those that have all these tags."""
    if len(tags) > 1:
        return fitting(tags[0]) & fitting(*tags[1:])
    return frozenset(place for place, item in enumerate(ITEMS) if set(tags) <= set(item.tags))


@cache
def kinds_of(noun: str) -> tuple[str, ...]:
    return tuple(name for name, kind in KINDS.items() if noun == name or noun in kind.tags)


def describe(tags: Sequence[str], superlative: str | None) -> str:
    """Such as "rightmost blue, non-striped item of clothing"."""
    looks = [tag for tag in tags if tag in COLOURS]
    looks += ["non-striped" if tag == "plain" else tag for tag in tags if tag in PATTERNS]
    nouns = ["pair of socks" if tag == "socks" else tag for tag in tags if tag in KINDS]
    nouns += [CATEGORIES[tag] for tag in tags if tag in CATEGORIES]
    clauses = [f"that {PROPERTIES[tag]}" for tag in tags if tag in PROPERTIES]
    return " ".join(filter(None, [superlative, ", ".join(looks), (nouns or ["item"])[0], *clauses]))
