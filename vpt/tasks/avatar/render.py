"""An avatar scene from above, which shows a reader why an answer is right. No model is shown it."""

import math

from PIL import Image, ImageDraw, ImageFont

from vpt.tasks.trial import Scene

SIZE = 512
_FINE = 2 * SIZE  # drawn large and then reduced, since Pillow does not smooth its edges
_METRE = _FINE / 6.6
_FLOOR, _INK, _CUBE, _SPHERE = "#f4f1ea", "#111111", "#f6cf3f", "#2f7fe0"
_JACKET, _CAP = "#c8372d", "#2c7a55"


def draw(scene: Scene) -> Image.Image:
    """The plan, turned until the figure faces up."""
    plan = Image.new("RGB", (_FINE, _FINE), _FLOOR)
    pen = ImageDraw.Draw(plan)
    up = scene["heading"]

    def at(centre: list[float], right: float = 0, ahead: float = 0) -> tuple[float, float]:
        """The pixel that is so many metres from `centre`, in the figure's own directions."""
        x, y = _turned(right, ahead, scene["heading"])
        x, y = _turned(centre[0] + x, centre[1] + y, -up)
        return _FINE / 2 + x * _METRE, _FINE / 2 - y * _METRE

    figure, cube, half = scene["figure"], scene["cube"], 0.45 if "symbol" in scene else 0.25
    corners = [at(cube, x * half, y * half) for x, y in ((-1, -1), (-1, 1), (1, 1), (1, -1))]
    pen.polygon(corners, _CUBE, _INK, 3)
    if symbol := scene.get("symbol"):
        ink = Image.new("L", plan.size)
        ImageDraw.Draw(ink).text(at(cube), symbol["glyph"], 255, _font(120), "mm")
        plan.paste(_INK, mask=ink.rotate(up - symbol["rotation"], Image.Resampling.BICUBIC, center=at(cube)))
    else:
        pen.circle(at(scene["sphere"]), 0.27 * _METRE, _SPHERE, _INK, 3)

    pen.line([at(figure), at(figure, 0, 0.8)], _INK, 7)
    pen.polygon([at(figure, -0.11, 0.75), at(figure, 0, 1), at(figure, 0.11, 0.75)], _INK)
    shoulders = [at(figure, side * 0.25) for side in (-1, 1)]
    pen.line(shoulders, _JACKET, round(0.3 * _METRE))
    for shoulder in shoulders:
        pen.circle(shoulder, 0.15 * _METRE, _JACKET)
    pen.circle(at(figure, 0, 0.17), 0.15 * _METRE, _CAP, _INK, 3)
    pen.circle(at(figure), 0.2 * _METRE, _CAP, _INK, 3)
    for side, word in ((-1, "left"), (1, "right")):
        pen.text(at(figure, side * 0.8), word, _INK, _font(36), "mm")
    pen.text(at([0, -2.88]), "camera", "#6b6b6b", _font(32), "mm")
    return plan.reduce(2)


def _turned(x: float, y: float, clockwise: float) -> tuple[float, float]:
    sin, cos = math.sin(math.radians(clockwise)), math.cos(math.radians(clockwise))
    return x * cos + y * sin, y * cos - x * sin


def _font(size: int) -> ImageFont.FreeTypeFont:
    from matplotlib import get_data_path  # slow, and reading results does without it

    return ImageFont.truetype(f"{get_data_path()}/fonts/ttf/DejaVuSans.ttf", size)
