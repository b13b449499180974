"""Draws a Rotating Figure scene: a room from above, a person with an arrow, and symbols on the floor."""

import json
from functools import cache, lru_cache
from itertools import product
from threading import Lock

from matplotlib import get_data_path
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D
from PIL import Image

from vpt.tasks import png
from vpt.tasks.rotating.scene import CENTRE, CONE, SIZE
from vpt.tasks.trial import Scene

WALL = 20
FLOOR, INK, ARROW = "#f4f1ea", "#111111", "#e07000"
TILES = ("#e6d3ae", "#dbc59b")  # the floor of look=other, which is no wall's colour
WALL_COLOURS = {"red": "#d92121", "green": "#1a9c35", "blue": "#1f4fe0", "black": "#000000"}
_SKIN, _HAIR, _SHIRT, _SLEEVE = "#eebb94", "#54331c", "#7d55ad", "#6b4699"
_TROUSERS, _SHOE, _OUTLINE = "#4d5563", "#3a2b22", "#2a2230"

# Shapes are in pixels from the centre of a room of the usual size, y up, with the figure facing up.
Shape = tuple[Path, str, str | None]  # outline, fill, edge
Thing = tuple[list[Shape], Affine2D]  # and where it stands
_rgba = cache(to_rgba)
_DRAWING = Lock()  # there is one canvas


def picture(scene: Scene) -> bytes:
    return _png(json.dumps(scene))


@lru_cache(maxsize=32)  # a scene's two questions are asked one after the other
def _png(scene: str) -> bytes:
    return png.encode(draw(json.loads(scene)))


def draw(scene: Scene, *, cone: bool = False, own_view: bool = False) -> Image.Image:
    """The stimulus. For readers, never for models: `cone` shades the figure's field of view, and
    `own_view` turns the room until the figure faces up."""
    turn = scene["heading"] if own_view else None
    walls = tuple(scene["walls"][side] for side in ("top", "right", "bottom", "left"))
    facing = Affine2D().rotate_deg(-scene["heading"])
    size = scene.get("size", SIZE)
    is_other = "look" in scene
    person = (_other_person if is_other else _person)(scene.get("arrow", True))
    things = [(person if scene.get("person", True) else [_arrow(-45)], facing)]
    if cone:
        wedge = Path.wedge(90 - CONE / 2, 90 + CONE / 2).transformed(Affine2D().scale(CENTRE - WALL))
        things.insert(0, ([(wedge, "#ffe45c99", None)], facing))
    for symbol in scene["symbols"]:
        place = Affine2D().rotate_deg(-symbol["rotation"])
        place.translate(symbol["x"] * SIZE / size - CENTRE, CENTRE - symbol["y"] * SIZE / size)
        things.append(([(_glyph(symbol["glyph"]), INK, None)], place))
    with _DRAWING:
        return _paint(_empty_room(walls, turn, size, is_other).copy(), things, turn)


@lru_cache(maxsize=24)  # the orders of four colours
def _empty_room(colours: tuple[str, ...], turn: float | None, size: int, is_tiled: bool) -> Image.Image:
    inner = CENTRE - WALL
    wall = _polygon((-CENTRE, CENTRE), (CENTRE, CENTRE), (inner, inner), (-inner, inner))
    walls: list[Thing] = [
        ([(wall, WALL_COLOURS[colour], None)], Affine2D().rotate_deg(-90 * side))
        for side, colour in enumerate(colours)
    ]
    tile = Path.unit_rectangle()
    tiles: list[Thing] = [
        ([(tile, TILES[(x + y) % 2], None)], Affine2D().translate(x, y).scale(CENTRE / 4))
        for x, y in product(range(-4, 4), repeat=2)
        if is_tiled
    ]
    return _paint(Image.new("RGB", (size, size), FLOOR), tiles + walls, turn)


def _paint(image: Image.Image, things: list[Thing], turn: float | None) -> Image.Image:
    """Paints things on the image. A turned room is also shrunk, so that its corners stay in the picture."""
    view = Affine2D() if turn is None else Affine2D().rotate_deg(turn).scale(0.7)
    zoom = image.width / SIZE
    view.translate(CENTRE, CENTRE).scale(zoom)
    canvas = _canvas(image.width)
    canvas.clear()
    pen = canvas.new_gc()
    pen.set_snap(False)
    for shapes, place in things:
        transform = (place + view).frozen()
        for path, colour, edge in shapes:
            pen.set_linewidth(1.2 * zoom if edge else 0)
            pen.set_foreground(_rgba(edge or colour), isRGBA=True)
            canvas.draw_path(pen, path, transform, _rgba(colour))
    layer = Image.frombuffer("RGBA", image.size, canvas.buffer_rgba(), "raw", "RGBA", 0, 1)
    box = layer.getbbox()
    inked = layer.crop(box)
    image.paste(inked, box, inked)
    return image


@lru_cache(maxsize=1)
def _canvas(size: int) -> RendererAgg:
    return RendererAgg(size, size, dpi=72)


@cache
def _glyph(character: str) -> Path:
    """Centred on its ink, from matplotlib's own copy of the font, so that no system font is used."""
    if character == "E":
        return _prongs()
    font = FontProperties(fname=f"{get_data_path()}/fonts/ttf/DejaVuSans.ttf")
    outline = TextPath((0, 0), character, size=47, prop=font)
    box = outline.get_extents()
    centred = outline.vertices - [(box.x0 + box.x1) / 2, (box.y0 + box.y1) / 2]
    return Path(centred, outline.codes)


def _prongs() -> Path:
    """An E of two equal bows. No font's E would do: upside down it is no 3, and on its side no M or W."""
    # The upper half, from the notch in its back to the tip of its middle prong.
    outside = [(-9, 0), (-14, 2.5), (-14, 10), (-14, 18), (-5, 18), (14, 18)]
    inside = [(14, 13), (-5, 13), (-9, 13), (-9, 7.75), (-9, 2.5), (-5, 2.5), (11, 2.5)]
    bow, line = [Path.CURVE3] * 4, Path.LINETO
    upper, steps = outside + inside, [*bow, line, line, line, *bow, line]
    lower = [(x, -y) for x, y in reversed(upper)]
    return Path(upper + lower, [Path.MOVETO, *steps, line, *reversed(steps)])


def _arrow(tail: float) -> Shape:
    return _polygon((-3, tail), (3, tail), (3, 98), (12, 98), (0, 120), (-12, 98), (-3, 98)), ARROW, None


@cache
def _person(arrow: bool) -> list[Shape]:
    """Symmetric about the line of sight, so that nothing on the body marks its left or its right."""
    return [
        *_both(19, 40, 19, 42, -8, _SHOE),
        *_both(17, 16, 25, 40, -4, _TROUSERS),
        *_both(44, 53, 6, 13, 35, _SKIN),  # thumbs
        *_both(52, 55, 16, 23, 6, _SKIN),
        *_both(55, 32, 15, 42, 6, _SKIN),
        *_both(53, 6, 24, 48, -8, _SLEEVE),
        (_oval(0, -5, 118, 50), _SHIRT, _OUTLINE),
        *([_arrow(38)] if arrow else []),
        *_both(23, 3, 9, 14, 0, _SKIN),  # ears
        (_oval(0, 30, 9, 14), _SKIN, _OUTLINE),  # nose
        (_oval(0, 4, 45, 54), _SKIN, _OUTLINE),
        *_both(9, 23, 5, 3.5, -20, _OUTLINE),  # eyes
        (_oval(0, -4, 46, 44), _HAIR, _OUTLINE),
    ]


@cache
def _other_person(arrow: bool) -> list[Shape]:
    """The person of look=other: in a yellow coat, with hands held together and grey hair in a bun."""
    skin, hair, coat = "#8a5a3c", "#d9d9de", "#f2c230"
    return [
        *_both(13, 36, 17, 36, 0, "#f7f7f7"),  # shoes
        *_both(27, 39, 16, 50, 42, coat),  # forearms
        *_both(10, 58, 15, 19, 42, skin),
        *_both(43, 10, 21, 42, 0, coat),
        (_oval(0, -4, 100, 46), coat, _OUTLINE),
        *([_arrow(38)] if arrow else []),
        (_oval(0, 28, 10, 13), skin, _OUTLINE),  # nose
        (_oval(0, 3, 44, 52), skin, _OUTLINE),
        *_both(9, 21, 6, 4, -20, "#ffffff"),  # eyes
        (_oval(0, -5, 48, 42), hair, _OUTLINE),
        (_oval(0, -31, 22, 20), hair, _OUTLINE),
    ]


def _both(x: float, y: float, width: float, height: float, lean: float, colour: str) -> list[Shape]:
    return [(_oval(side * x, y, width, height, side * lean), colour, _OUTLINE) for side in (-1, 1)]


def _oval(x: float, y: float, width: float, height: float, lean: float = 0) -> Path:
    return Path.unit_circle().transformed(
        Affine2D().scale(width / 2, height / 2).rotate_deg(lean).translate(x, y)
    )


def _polygon(*corners: tuple[float, float]) -> Path:
    return Path([*corners, corners[0]], closed=True)
