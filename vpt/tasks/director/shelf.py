"""Stocks a shelf so that four different requests, with four different answers, suit it equally well.

The request is drawn only afterwards. So whatever a guesser notices about the shelf, it is right one
time in four at best, and one time in two if it hears everything but "left" or "right".

From version 2, a shelf's items and their places do not show which matches are hidden. Only the backs do.
"""

from collections.abc import Sequence
from functools import cache
from random import Random
from typing import NamedTuple

from vpt.tasks.director.items import (
    ARGUABLE,
    CATEGORIES,
    COLOURS,
    ITEMS,
    KINDS,
    PATTERNS,
    PROPERTIES,
    SIZES,
    Item,
    fitting,
    kinds_of,
)

COLUMNS, ROWS = "ABCD", "1234"
CELLS = tuple(column + row for row in ROWS for column in COLUMNS)
ITEM_COUNT, CLOSED_COUNT = 14, 6  # the authors' fill of 0.9, and their six backs
CORNERS, MIDDLE = ("A1", "D1", "A4", "D4"), ("B2", "C2", "B3", "C3")

Description = tuple[str, ...]  # tags, the noun first


class Placed(NamedTuple):
    cell: str
    item: Item
    size: int
    closed: bool


class Shelf(NamedTuple):
    contents: tuple[Placed, ...]
    descriptions: tuple[Description, ...]  # four; or two, each with a lone item at both extremes


class _Slot(NamedTuple):
    """An item yet to be chosen and placed."""

    fits: tuple[int, ...]  # which of the descriptions; it fits no other
    ranks: Sequence[int] = ()  # the columns, rows or sizes that it may take
    closed: bool | None = None  # None: either
    unique: bool = False  # it looks like no earlier slot's item


def stock(
    version: int, adjective: str, different: bool, physics: bool, related: int, random: Random
) -> Shelf:
    """Stocks a shelf on which `related` items besides the answer fit the request, or as many as can."""
    nouns = _nouns(physics, random)
    # Size is only ever compared between copies of one picture.
    kinds = {
        noun: [random.choice(kinds_of(noun))] if adjective == "size" else kinds_of(noun) for noun in nouns
    }
    if adjective == "none":
        descriptions, rivals = _unranked_v1(nouns, random) if version == 1 else _unranked(nouns, random)
        slots = [_Slot((which,), closed=False) for which in range(4)]
        slots += rivals if different else []
    else:
        apart = related <= 3  # larger groups only fit on one shelf by sharing members
        descriptions = _apart(nouns, random) if apart else _overlapping(nouns[0], kinds[nouns[0]], random)
        if version == 1:
            groups = [(0,), (1,)] if apart else [(0, 1)]
            slots = _ranked_slots_v1(adjective, different, related, groups, random)
        else:
            slots = _ranked_slots(adjective, different, related)
    slots += [_Slot(())] * (ITEM_COUNT - len(slots))
    items = _choose_items(slots, descriptions, [name for names in kinds.values() for name in names], random)
    cells = _choose_cells(version, slots, adjective, different, random)
    either = [place for place, slot in enumerate(slots) if slot.closed is None]
    closed = random.sample(either, CLOSED_COUNT - sum(slot.closed is True for slot in slots))
    contents = []
    for place, (slot, cell, item) in enumerate(zip(slots, cells, items, strict=True)):
        size = random.choice((slot.ranks or SIZES) if adjective == "size" else (3, 4))
        contents.append(Placed(cell, item, size, slot.closed or place in closed))
    return Shelf(tuple(sorted(contents)), tuple(descriptions))


def _nouns(physics: bool, random: Random) -> list[str]:
    """Two that no item could be taken to share."""
    while True:
        nouns = random.sample(list(PROPERTIES if physics else random.choice([KINDS, CATEGORIES])), 2)
        first, second = ({*kinds_of(noun), *ARGUABLE.get(noun, ())} for noun in nouns)
        if not first & second:
            return nouns


def _overlapping(noun: str, kinds: Sequence[str], random: Random) -> list[Description]:
    """Two descriptions such that an item can fit either, or both."""
    colour, pattern = random.choice(COLOURS), random.choice(PATTERNS)
    if noun in CATEGORIES and len(kinds) > 1 and random.random() < 0.5:
        name = random.choice([name for name in kinds if name not in ARGUABLE])
        return [(noun, colour, pattern), (name, colour)]
    return [(noun, colour), (noun, pattern)]


def _apart(nouns: Sequence[str], random: Random) -> list[Description]:
    """Two descriptions that differ in one word, and that no item fits both of."""
    (colour, other), pattern = random.sample(COLOURS, 2), random.choice(PATTERNS)
    first, second = nouns
    choices: list[list[Description]] = [
        [(first,), (second,)],
        [(first, colour), (second, colour)],
        [(first, colour, pattern), (first, other, pattern)],
        [(first, colour, "plain"), (first, colour, "striped")],
    ]
    return random.choice(choices)


def _unranked(nouns: Sequence[str], random: Random) -> tuple[list[Description], list[_Slot]]:
    """Four descriptions that share no item, and the six hidden rivals of a visual-different shelf."""
    descriptions: list[Description] = [(nouns[0], colour) for colour in random.sample(COLOURS, 2)]
    descriptions += [(nouns[1], pattern) for pattern in PATTERNS]
    # An item of one colour may have only two looks, so those descriptions get one rival each.
    return descriptions, [_Slot((which,), closed=True, unique=True) for which in (0, 1, 2, 2, 3, 3)]


def _ranked_slots(adjective: str, different: bool, related: int) -> list[_Slot]:
    """Each description gets an outer and an inner item towards both ends. The outer ones are hidden on a
    visual-different shelf and the inner ones on a visual-shared shelf. Further items fit both."""
    if adjective == "size":
        outer, inner = (1, 5), (2, 4)
        between, room = _Slot((0, 1), (3,)), ITEM_COUNT - 8
    else:
        outer, inner = (0, 3), (1, 2)
        # These share a line with an inner item, so each needs a back when that item is the answer.
        between, room = _Slot((0, 1), inner, closed=different), CLOSED_COUNT - 4
    slots = [_Slot((which,), (rank,), closed=different) for which in (0, 1) for rank in outer]
    slots += [_Slot((which,), (rank,), closed=not different) for which in (0, 1) for rank in inner]
    return slots + [between] * min(related - 3, room)


def _unranked_v1(nouns: Sequence[str], random: Random) -> tuple[list[Description], list[_Slot]]:
    """Two descriptions of each noun, which share three hidden rivals."""
    descriptions = [one for noun in nouns for one in _overlapping(noun, kinds_of(noun), random)]
    return descriptions, [_Slot(pair, closed=True) for pair in ((0, 1), (2, 3))] * 3


def _ranked_slots_v1(
    adjective: str, different: bool, related: int, groups: Sequence[tuple[int, ...]], random: Random
) -> list[_Slot]:
    """Each description gets a lone open item at both extremes, and on a visual-different shelf a lone
    hidden one beyond each of them. Its other items go between."""
    if adjective == "size":
        low, high, between = 2, 4, _Slot((), (3,))
        room = ITEM_COUNT - 4 - 2 * different
    elif different:
        low, high, between = 1, 2, _Slot((), (1, 2), closed=True)
        room = CLOSED_COUNT - 2
    else:
        low, high = random.choice([(0, 2), (1, 3)]) if related <= 3 else (0, 3)
        between, room = _Slot((), range(low + 1, high)), 4 * (high - low - 1)
    slots = [_Slot((which,), (rank,), closed=False) for which in (0, 1) for rank in (low, high)]
    for group in groups:
        if different:
            slots += [_Slot(group, (rank,), closed=True) for rank in (low - 1, high + 1)]
        slots += [between._replace(fits=group)] * min(related - 1 - 2 * different, room)
    return slots


def _choose_items(
    slots: Sequence[_Slot], descriptions: Sequence[Description], kinds: Sequence[str], random: Random
) -> list[Item]:
    """Half of the items that fit no description miss one by a single word, so every word matters."""
    fit = [fitting(*description) for description in descriptions]
    allowed = frozenset().union(*map(fitting, kinds))
    arguable = (fitting(name) for noun, *_ in descriptions for name in ARGUABLE.get(noun, ()))
    others = fitting().difference(*fit, *arguable)
    misses = [
        pool
        for tags in descriptions
        for skip in range(len(tags))
        if (pool := fitting(*tags[:skip], *tags[skip + 1 :]) & others)
    ]
    pools: dict[tuple[int, ...], list[int]] = {(): sorted(others)}
    for slot in slots:
        if slot.fits not in pools:
            inside = allowed.intersection(*(fit[which] for which in slot.fits))
            outside = (items for which, items in enumerate(fit) if which not in slot.fits)
            pools[slot.fits] = sorted(inside.difference(*outside))
    chosen: list[int] = []
    for place, slot in enumerate(slots):
        some = pools[slot.fits] if slot.fits or place % 2 else sorted(random.choice(misses))
        chosen.append(random.choice([item for item in some if item not in chosen] if slot.unique else some))
    return [ITEMS[item] for item in chosen]


def _choose_cells(
    version: int, slots: Sequence[_Slot], adjective: str, different: bool, random: Random
) -> list[str]:
    cells: list[str] = []
    if adjective in ("horizontal", "vertical"):
        for slot in slots:
            cells.append(random.choice([cell for cell in _lines(adjective, slot.ranks) if cell not in cells]))
        return cells
    # Spatial answers lean to the middle when something hidden lies beyond them, and otherwise to the
    # corners. These answers lean away, to keep every cell's share even.
    crowded = MIDDLE if different else CORNERS
    if version == 1:
        leaning = [(4, crowded)]  # how many slots, in their order, lean away from which cells
    elif adjective == "none":
        leaning = [(sum(bool(slot.fits) for slot in slots), crowded)]  # rivals too, or their place would tell
    else:
        leaning = [(4, CORNERS), (4, MIDDLE)]  # the outer and the inner items, whichever are the answers
    for count, shunned in leaning:
        avoided = cells + random.sample(shunned, 2)
        cells += random.sample([cell for cell in CELLS if cell not in avoided], count)
    return cells + random.sample([cell for cell in CELLS if cell not in cells], len(slots) - len(cells))


@cache
def _lines(adjective: str, ranks: Sequence[int]) -> list[str]:
    """The cells in these columns or rows, or in all if none is named."""
    return [cell for cell in CELLS if not ranks or rank(cell, adjective) in ranks]


def rank(cell: str, adjective: str) -> int:
    """A cell's column or row, counted from the participant's top left."""
    return COLUMNS.index(cell[0]) if adjective == "horizontal" else ROWS.index(cell[1])
