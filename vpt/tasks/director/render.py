"""Draws a Director Task scene: a shelf in perspective, its items, and the director on the far side.

Pictures have one fixed palette, and are pasted together from cached parts: encoding a PNG of one byte
a pixel is what keeps a run of thousands fast.
"""

from functools import cache, lru_cache
from threading import Lock
from typing import Any

import numpy as np
from fonticon_fa6 import FA6S
from PIL import Image, ImageChops, ImageColor, ImageDraw, ImageFont

from vpt.errors import require_choice
from vpt.tasks import png
from vpt.tasks.director.items import COLOURS, KINDS
from vpt.tasks.director.shelf import CELLS, COLUMNS, ROWS
from vpt.tasks.trial import Scene

WIDTH, HEIGHT = 640, 768
CELL, BOARD = 124, 10
LEFT, TOP = 57, 192  # of cell A1's opening
DEPTH = 0.9  # the back of the shelf, as a share of the front
EYE = (WIDTH / 2, TOP + 100)  # the vanishing point
PIXELS = {1: 38, 2: 50, 3: 65, 4: 85, 5: 111}  # an item's longer side: each size is 1.3 times the last

PAINT = {"red": "#ee2b2b", "blue": "#1f7bff", "green": "#19b347", "yellow": "#f5bd00", "purple": "#b43fe0"}
WALL, FLOOR, DARK, INK, WHITE = "#e9f1f4", "#d8d4cc", "#50535a", "#17171b", "#ffffff"
_WOOD, _WOOD_EDGE, _SIDE, _LEDGE = "#b98d5a", "#7a5a35", "#dcc5a2", "#ecdcc0"
_DARK_SIDE, _DARK_LEDGE = "#43454b", "#63666d"
_SKIN, _HAIR, _JACKET, _TROUSERS = "#e8b48c", "#4a2f1b", "#3aa6a6", "#2f8f9d"  # no item's colour, and no grey
_GLASS = 0.78  # how far a clear back fades what is behind it, so that items stand out from the director
_FINE = 3  # parts are drawn this many times too large, then reduced, to smooth their edges
_DARK_INDEX = 0  # in the palette
# Without it each of a run's threads would draw the 60 MB oversized room before any had cached it, and
# would share a palette whose look-up table Pillow fills as it goes.
_DRAWING = Lock()

Box = tuple[int, int, int, int]


def picture(scene: Scene) -> bytes:
    with _DRAWING:
        image = _paste_up(scene, from_behind=False)
    return png.encode(image)


def draw(scene: Scene, *, from_behind: bool = False) -> Image.Image:
    """The stimulus. For readers, never for models: `from_behind` is what the director sees."""
    with _DRAWING:
        return _paste_up(scene, from_behind).convert("RGB")


@cache
def cell_box(cell: str, *, from_behind: bool = False, size: int = WIDTH) -> Box:
    """The left, top, right and bottom of a cell's opening, in a picture `size` pixels wide."""
    require_choice("cell", cell, CELLS)
    column = (COLUMNS[::-1] if from_behind else COLUMNS).index(cell[0])
    left, top = LEFT + column * (CELL + BOARD), TOP + ROWS.index(cell[1]) * (CELL + BOARD)
    return _scaled(size / WIDTH, left, top, left + CELL, top + CELL)


def _paste_up(scene: Scene, from_behind: bool) -> Image.Image:
    width = scene.get("size", WIDTH)
    # A turned scene is already the director's view, and its cells are named from that side.
    mirrored = from_behind and not scene.get("turned")
    from_behind = from_behind or scene.get("turned", False)
    pixels = _room(scene.get("director", True) and not from_behind, mirrored, False, width).copy()
    for cell in scene["occluded"]:
        left, top, right, bottom = cell_box(cell, from_behind=mirrored, size=width)
        opening = np.s_[top:bottom, left:right]
        pixels[opening] = _DARK_INDEX if from_behind else _room(False, False, True, width)[opening]
    for cell, item in scene["items"].items():
        closed = cell in scene["occluded"]
        if closed and from_behind:
            continue
        colour = next(tag for tag in item["tags"] if tag in COLOURS)
        sprite, mask = _sprite(item["name"], item["size"], colour, "striped" in item["tags"], closed, width)
        if from_behind:
            sprite, mask = np.fliplr(sprite), np.fliplr(mask)
        left, _, right, bottom = cell_box(cell, from_behind=mirrored, size=width)
        tall, wide = sprite.shape
        x, ledge = (left + right - wide) // 2, bottom - round(5 * width / WIDTH)
        np.copyto(pixels[ledge - tall : ledge, x : x + wide], sprite, where=mask)
    image = Image.fromarray(pixels)
    image.putpalette(_palette().getpalette() or ())
    return image


@lru_cache(maxsize=1800)  # all there are of one width, at about 10 kB each
def _sprite(
    name: str, size: int, colour: str, striped: bool, closed: bool, width: int
) -> tuple[np.ndarray, np.ndarray]:
    outline, body, stripes, mask = _layers(name, size, width / WIDTH)
    image = Image.new("RGB", outline.size, DARK if closed else WALL)
    image.paste(INK, mask=outline)
    image.paste(PAINT[colour], mask=body)
    if striped:
        image.paste(WHITE, mask=stripes)
    return _quantize(image), mask


@lru_cache(maxsize=360)
def _layers(name: str, size: int, zoom: float) -> tuple[Image.Image, Image.Image, Image.Image, np.ndarray]:
    """How much of each pixel the outline, the body and the stripes cover, and which pixels are touched."""
    glyph, pixels = getattr(FA6S, KINDS[name].icon)[-1], round(zoom * PIXELS[size])
    stroke = round(_FINE * (0.9 * zoom + pixels / 100))
    font = ImageFont.truetype(FA6S.__font_file__, 200, layout_engine=ImageFont.Layout.BASIC)
    inked = font.getmask(glyph).getbbox()
    font = font.font_variant(
        size=200 * (_FINE * pixels - 2 * stroke) // max(inked[2] - inked[0], inked[3] - inked[1])
    )
    side = 2 * _FINE * pixels
    outline, body = Image.new("L", (side, side)), Image.new("L", (side, side))
    for layer, width in ((outline, stroke), (body, 0)):
        ImageDraw.Draw(layer).text((side / 2, side / 2), glyph, 255, font, "mm", stroke_width=width)
    box = outline.getbbox()
    outline, body = outline.crop(box), body.crop(box)
    # Upright stripes: no icon has any of its own, as a book has lines across it and a bottle a slanted label.
    period = _FINE * (4 * zoom + pixels / 11)
    bands = np.broadcast_to(np.arange(body.width) % period < 0.36 * period, (body.height, body.width))
    stripes = ImageChops.multiply(body, Image.fromarray(bands).convert("L"))
    outline, body, stripes = (layer.reduce(_FINE) for layer in (outline, body, stripes))
    return outline, body, stripes, np.asarray(outline) > 40


@lru_cache(maxsize=16)
def _room(director: bool, from_behind: bool, closed: bool, width: int) -> np.ndarray:
    """An empty shelf with every back clear, or every back closed."""
    from matplotlib import get_data_path  # slow, and reading results does without it

    image = Image.new("RGB", (WIDTH * _FINE, HEIGHT * _FINE), WALL)
    pen = ImageDraw.Draw(image)
    pen.rectangle(_fine(0, 560, WIDTH, HEIGHT), FLOOR)
    if director:
        _director(pen)
    right, bottom = cell_box("D4")[2:]
    front = image.copy()
    image = Image.blend(image, Image.new("RGB", image.size, WALL), _GLASS)
    pen = ImageDraw.Draw(image)
    frame = ImageDraw.Draw(front)
    frame.rectangle(_fine(LEFT - BOARD, TOP - BOARD, right + BOARD, bottom + BOARD), _WOOD, _WOOD_EDGE, _FINE)
    for x in (LEFT - BOARD, right - 2 * BOARD):
        frame.rectangle(_fine(x, bottom + BOARD, x + 3 * BOARD, bottom + BOARD + 14), _WOOD_EDGE)
    for cell in CELLS:
        box = cell_box(cell)
        _recess(pen, box, closed)
        front.paste(image.crop(_fine(*box)), _fine(*box)[:2])
        frame.rectangle(_fine(box[0] - 1, box[1] - 1, box[2] + 1, box[3] + 1), None, _WOOD_EDGE, _FINE)
    font = ImageFont.truetype(f"{get_data_path()}/fonts/ttf/DejaVuSans-Bold.ttf", 28 * _FINE)
    for column, row in zip(COLUMNS, ROWS, strict=True):
        left, top, _, _ = cell_box(column + row, from_behind=from_behind)
        x = left + CELL // 2
        frame.rounded_rectangle(
            _fine(x - 20, TOP - 44, x + 20, TOP - BOARD), 4 * _FINE, WHITE, _WOOD_EDGE, _FINE
        )
        frame.text(_fine(x, TOP - 27), column, INK, font, "mm")
        frame.text(_fine(LEFT - 32, top + CELL / 2), row, INK, font, "mm")
    if width == WIDTH:
        return _quantize(front.reduce(_FINE))  # `resize` would round a few pixels differently
    return _quantize(front.resize(_scaled(width / WIDTH, WIDTH, HEIGHT), Image.Resampling.HAMMING))


def _recess(pen: ImageDraw.ImageDraw, box: Box, closed: bool) -> None:
    """A cell's inner walls, running back towards the vanishing point."""
    left, top, right, bottom = box
    near = [(left, top), (right, top), (right, bottom), (left, bottom)]
    far = [(EYE[0] + (x - EYE[0]) * DEPTH, EYE[1] + (y - EYE[1]) * DEPTH) for x, y in near]
    if closed:
        pen.rectangle(_fine(*box), DARK)
    seen = (far[0][1] > top, far[1][0] < right, far[2][1] < bottom, far[3][0] > left)
    for wall in (0, 2, 1, 3):
        if seen[wall]:
            corners = (near[wall], near[(wall + 1) % 4], far[(wall + 1) % 4], far[wall])
            shades = (_DARK_LEDGE, _DARK_SIDE) if closed else (_LEDGE, _SIDE)
            pen.polygon([_fine(*corner) for corner in corners], shades[wall != 2])


def _director(pen: ImageDraw.ImageDraw) -> None:
    """Faces the viewer over the top of the shelf. Symmetric, so that nothing marks a left or a right."""
    x, line = WIDTH / 2, 2 * _FINE

    def oval(offset: float, y: float, width: float, height: float, colour: str) -> None:
        for centre in {x - offset, x + offset}:
            pen.ellipse(_fine(centre - width / 2, y - height / 2, centre + width / 2, y + height / 2), colour)

    def limb(inner: float, outer: float, top: float, bottom: float, colour: str, radius: int) -> None:
        for left, right in ((x - outer, x - inner), (x + inner, x + outer)):
            pen.rounded_rectangle(_fine(left, top, right, bottom), radius * _FINE, colour)

    limb(9, 62, 380, 690, _TROUSERS, 12)
    oval(89, 404, 28, 42, _SKIN)
    limb(74, 104, 150, 392, _JACKET, 15)
    limb(-50, 62, 140, 400, _JACKET, 14)
    pen.rounded_rectangle(_fine(x - 104, 124, x + 104, 225), 38 * _FINE, _JACKET)
    pen.polygon(_fine(x - 28, 123, x + 28, 123, x, 176), WHITE)
    oval(0, 118, 36, 50, _SKIN)
    oval(0, 52, 92, 88, _HAIR)
    oval(42, 70, 15, 24, _SKIN)
    oval(0, 72, 80, 92, _SKIN)
    pen.chord(_fine(x - 42, 14, x + 42, 74), 180, 360, _HAIR)
    oval(17, 67, 18, 12, WHITE)
    oval(17, 67, 9, 9, INK)
    limb(8, 27, 54, 57, _HAIR, 1)
    pen.arc(_fine(x - 7, 74, x + 7, 86), 20, 160, _WOOD_EDGE, line)
    pen.arc(_fine(x - 17, 80, x + 17, 102), 30, 150, _HAIR, line)


def _fine(*values: float) -> Any:
    return _scaled(_FINE, *values)


def _scaled(zoom: float, *values: float) -> Any:
    return tuple(round(zoom * value) for value in values)


def _quantize(image: Image.Image) -> np.ndarray:
    """Each pixel's place in the palette. Arrays paste several times as fast as Pillow's images."""
    return np.asarray(image.quantize(palette=_palette(), dither=Image.Dither.NONE))


@cache
def _palette() -> Image.Image:
    """Every flat colour, and the blends that smooth the edges between them. DARK comes first."""

    def blend(first: str, second: str, share: float) -> tuple[int, ...]:
        pairs = zip(ImageColor.getrgb(first), ImageColor.getrgb(second), strict=True)
        return tuple(round(a + (b - a) * share) for a, b in pairs)

    edges = [(DARK, INK), (WALL, INK), (WHITE, INK), (_DARK_SIDE, _DARK_LEDGE), (_WOOD, _WOOD_EDGE)]
    edges += [(_SIDE, _LEDGE), (_LEDGE, WALL), (_SKIN, _HAIR), (_SKIN, WALL), (_JACKET, WALL), (_HAIR, WALL)]
    edges += [(_TROUSERS, FLOOR), (_WOOD_EDGE, WHITE)]
    edges += [(paint, other) for paint in PAINT.values() for other in (INK, WHITE)]
    colours = [blend(first, second, step / 6) for first, second in edges for step in range(7)]
    colours += [blend(behind, WALL, _GLASS) for behind in (FLOOR, _SKIN, _JACKET, _TROUSERS)]
    image = Image.new("P", (1, 1))
    image.putpalette([channel for colour in dict.fromkeys(colours) for channel in colour])
    return image
