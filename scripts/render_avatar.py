"""Renders the avatar task's pictures into data/avatar. They ship, so only a change to them needs this.

Mitsuba is not a dependency of vpt. From the repository's root:

    python3 -m venv build/render && build/render/bin/pip install mitsuba==3.9.1 matplotlib scipy
    PYTHONPATH=. build/render/bin/python scripts/render_avatar.py

Try changes with `--samples 4 --out DIR`. New pictures are new stimuli: raise the task's VERSION.
Nothing is written unless every object in every scene is whole in the frame and clear of the others.
"""

import argparse
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any

import mitsuba as mi
import numpy as np
from matplotlib import get_data_path
from matplotlib.colors import to_rgb
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont
from scipy.spatial import KDTree

from vpt.tasks.avatar import practice_scenes
from vpt.tasks.avatar import scene as avatar
from vpt.tasks.trial import Scene

mi.set_variant("scalar_rgb")
Place = mi.ScalarTransform4f
Shapes = list[dict[str, Any]]
Ellipsoid = tuple[ArrayLike, ArrayLike]  # centre, and one radius or three

SIZE = 512
CLEARANCE = 4  # pixels between any two objects, and between an object and the frame
HALF_WIDTH, BACK_WALL = 2.9, 3.3
CUBE, SYMBOL_CUBE, SPHERE = 0.46, 0.84, 0.54  # metres across

SKIN, HAIR, EYE, WHITE, LIPS = "#e9b48e", "#5c3a20", "#1d1512", "#f7f7f4", "#9c3b36"
JACKET, CAP, TROUSERS, SOLE = "#c8372d", "#2c7a55", "#3b465a", "#3b3532"
CUBE_COLOUR, SPHERE_COLOUR, INK = "#f6cf3f", "#2f7fe0", "#0a0a0a"
TILES, GROUT, WALL = "#b3ada3", "#9a948b", "#dbe5e8"


def linear(colour: str) -> np.ndarray:
    return np.array(to_rgb(colour)) ** 2.2


def matt(paint: str | np.ndarray) -> dict[str, Any]:
    """A colour, or a texture of linear values."""
    if isinstance(paint, str):
        return {"type": "diffuse", "reflectance": {"type": "rgb", "value": linear(paint).tolist()}}
    texture = {"type": "bitmap", "bitmap": mi.Bitmap(paint.astype("float32")), "raw": True}
    return {"type": "diffuse", "reflectance": texture}


@cache
def globe(rows: int = 32, columns: int = 49) -> tuple[np.ndarray, np.ndarray]:
    """The points and triangles of a unit sphere."""
    down, around = np.meshgrid(np.linspace(0, np.pi, rows), np.linspace(0, 2 * np.pi, columns), indexing="ij")
    points = np.stack([np.sin(down) * np.cos(around), np.sin(down) * np.sin(around), np.cos(down)], axis=-1)
    index = np.arange(rows * columns).reshape(rows, columns)
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    return points.reshape(-1, 3), np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def hull(colour: str, *ellipsoids: Ellipsoid, place: Place) -> mi.Mesh:
    """A smooth skin around some ellipsoids: in each direction, the point of theirs that reaches furthest."""
    normals, faces = globe()
    reaches = []
    for centre, radii in ellipsoids:
        stretched = normals * radii
        reaches.append(centre + stretched * radii / np.linalg.norm(stretched, axis=1, keepdims=True))
    furthest = np.argmax((np.array(reaches) * normals).sum(axis=2), axis=0)
    points = np.array(reaches)[furthest, np.arange(len(normals))]

    surface = mi.Properties()
    surface["bsdf"] = mi.load_dict(matt(colour))
    mesh = mi.Mesh("part", len(points), len(faces), props=surface, has_vertex_normals=True)
    matrix, data = np.array(place.matrix), mi.traverse(mesh)
    data["vertex_positions"] = (points @ matrix[:3, :3].T + matrix[:3, 3]).ravel()
    data["vertex_normals"] = (normals @ matrix[:3, :3].T).ravel()
    data["faces"] = faces.ravel()
    data.update()
    return mesh


def figure(place: Place) -> list[mi.Mesh]:
    """Facing +y. Left and right are mirror images, so nothing on the body gives a side away."""
    head = place.translate([0, 0.01, 1.23]).rotate([1, 0, 0], 17)  # chin up, to show a high camera the face
    cap = head.rotate([1, 0, 0], 8)
    parts = []

    def middle(colour: str, *ellipsoids: Ellipsoid, on: Place = place) -> None:
        parts.append(hull(colour, *ellipsoids, place=on))

    def pair(colour: str, *ellipsoids: Ellipsoid, on: Place = place) -> None:
        for side in (-1, 1):
            middle(colour, *[(np.multiply(at, (side, 1, 1)), radii) for at, radii in ellipsoids], on=on)

    pair(SOLE, ((0.1, -0.02, 0.015), (0.068, 0.07, 0.015)), ((0.12, 0.15, 0.015), (0.078, 0.1, 0.015)))
    pair(WHITE, ((0.1, -0.01, 0.07), (0.062, 0.07, 0.06)), ((0.12, 0.15, 0.045), (0.07, 0.09, 0.04)))
    pair(TROUSERS, ((0.1, 0, 0.12), (0.064, 0.068, 0.02)), ((0.085, 0, 0.6), (0.083, 0.095, 0.08)))
    middle(JACKET, ((0, 0, 0.62), (0.18, 0.12, 0.04)), ((0, 0, 0.93), (0.2, 0.125, 0.1)))
    middle(WHITE, ((0, 0.085, 0.62), (0.07, 0.045, 0.035)), ((0, 0.075, 0.95), (0.1, 0.06, 0.07)))  # shirt
    for height in (0.69, 0.78, 0.87):
        middle(TROUSERS, ((0, 0.132, height), (0.016, 0.008, 0.016)))  # buttons
    pair(JACKET, ((0.185, 0, 0.945), 0.066), ((0.25, 0, 0.74), 0.054))
    pair(JACKET, ((0.25, 0, 0.74), 0.054), ((0.245, 0.17, 0.69), (0.047, 0.025, 0.047)))
    pair(SKIN, ((0.245, 0.19, 0.685), 0.034), ((0.24, 0.27, 0.67), (0.028, 0.055, 0.045)))
    pair(SKIN, ((0.24, 0.22, 0.7), 0.02), ((0.225, 0.26, 0.735), 0.016))  # thumbs
    middle(SKIN, ((0, 0, 1), 0.06), ((0, 0, 1.1), 0.06))

    middle(SKIN, ((0, 0, 0), (0.175, 0.18, 0.18)), ((0, 0.06, -0.09), (0.11, 0.1, 0.1)), on=head)
    middle(SKIN, ((0, 0.17, 0), 0.014), ((0, 0.2, -0.03), 0.024), on=head)  # nose
    pair(SKIN, ((0.178, 0.01, -0.025), (0.02, 0.03, 0.042)), on=head)  # ears
    pair(WHITE, ((0.07, 0.145, 0.015), (0.037, 0.024, 0.036)), on=head)
    pair(EYE, ((0.071, 0.161, 0.015), (0.022, 0.014, 0.025)), on=head)
    pair(HAIR, ((0.04, 0.163, 0.07), 0.007), ((0.1, 0.135, 0.068), 0.007), on=head)  # eyebrows
    pair(LIPS, ((0, 0.166, -0.112), 0.012), ((0.052, 0.154, -0.095), 0.008), on=head)
    middle(HAIR, ((0, -0.04, 0), (0.19, 0.178, 0.17)), ((0, -0.1, -0.13), (0.18, 0.125, 0.07)), on=head)
    middle(HAIR, ((0, -0.22, -0.05), 0.06), ((0, -0.3, -0.28), 0.03), on=head)  # ponytail
    middle(CAP, ((0, 0.005, 0.1), (0.172, 0.178, 0.115)), on=cap)
    middle(WHITE, ((0, 0.005, 0.213), (0.02, 0.02, 0.012)), on=cap)
    middle(CAP, ((0, 0.08, 0.095), (0.16, 0.1, 0.014)), ((0, 0.2, 0.1), (0.125, 0.09, 0.012)), on=cap)
    return parts


def symbol_texture(glyph: str) -> np.ndarray:
    """Centred on its ink, in matplotlib's own copy of DejaVu Sans."""
    font = ImageFont.truetype(f"{get_data_path()}/fonts/ttf/DejaVuSans.ttf", 460)
    sheet = Image.new("L", (1024, 1024))
    ImageDraw.Draw(sheet).text((200, 200), glyph, 255, font, stroke_width=4)
    left, top, right, bottom = sheet.getbbox()
    x, y = (left + right) // 2, (top + bottom) // 2
    ink = np.array(sheet.crop((x - 256, y - 256, x + 256, y + 256)))[::-1, :, None] / 255  # v runs up
    return ink * linear(INK) + (1 - ink) * linear(CUBE_COLOUR)


def objects(scene: Scene) -> dict[str, list[Any]]:
    def standing(name: str, height: float, turn: float = scene["heading"]) -> Place:
        return Place().translate([*scene[name], height]).rotate([0, 0, 1], -turn)

    side = SYMBOL_CUBE if "symbol" in scene else CUBE
    cube = [
        {"type": "cube", "to_world": standing("cube", side / 2).scale(side / 2), "bsdf": matt(CUBE_COLOUR)}
    ]
    found = {"figure": figure(standing("figure", 0)), "cube": cube}
    if symbol := scene.get("symbol"):
        top = standing("cube", side + 0.001, symbol["rotation"]).scale(side / 2)
        cube.append({"type": "rectangle", "to_world": top, "bsdf": matt(symbol_texture(symbol["glyph"]))})
    else:
        ball = standing("sphere", SPHERE / 2).scale(SPHERE / 2)
        found["sphere"] = [{"type": "sphere", "to_world": ball, "bsdf": matt(SPHERE_COLOUR)}]
    return found


def room() -> Shapes:
    """Walls and floor are symmetric about the camera's axis too."""
    joint = (np.arange(1200) + 1) % 100 < 2
    tiles = np.where((joint[:, None] | joint)[..., None], linear(GROUT), linear(TILES))
    shapes = [{"type": "rectangle", "to_world": Place().scale(4.35), "bsdf": matt(tiles)}]
    for colour, height, depth in ((WALL, 2.6, 0.01), (WHITE, 0.14, 0.04)):  # the second is skirting board
        # Light only grazes the side walls, so their paint stands in for what would bounce onto them.
        sides = [((side * HALF_WIDTH, 0), (depth, BACK_WALL), 2.3) for side in (-1, 1)]
        for centre, half, brightness in [*sides, ((0, BACK_WALL), (HALF_WIDTH, depth), 1)]:
            box = Place().translate([*centre, height / 2]).scale([*half, height / 2])
            paint = np.tile(linear(colour) * brightness, (2, 2, 1))
            shapes.append({"type": "cube", "to_world": box, "bsdf": matt(paint)})
    return shapes


def lights() -> Shapes:
    """A wide lamp overhead for soft shadows, and one at the camera that fills them and lights the face."""
    overhead = Place().look_at([0, -0.5, 14], [0, 0, 0], [0, 1, 0]).scale(2.2)
    glow = {"type": "area", "radiance": {"type": "rgb", "value": 19}}
    return [
        {"type": "rectangle", "to_world": overhead, "emitter": glow},
        {"type": "point", "position": avatar.CAMERA["position"], "intensity": {"type": "rgb", "value": 215}},
    ]


def load(shapes: list[Any], scene: Scene, samples: int) -> mi.Scene:
    camera = scene["camera"]
    sensor = {
        "type": "perspective",
        "fov": camera["fov"],
        "to_world": Place().look_at(camera["position"], camera["target"], [0, 0, 1]),
        "film": {"type": "hdrfilm", "width": SIZE, "height": SIZE, "rfilter": {"type": "tent"}},
        "sampler": {"type": "ldsampler", "sample_count": samples},
    }
    return mi.load_dict({"type": "scene", "sensor": sensor} | {f"s{i}": s for i, s in enumerate(shapes)})


def silhouette(shapes: list[Any], scene: Scene) -> np.ndarray:
    """The pixels that an object would cover if it were alone, as (x, y) rows."""
    depth = mi.render(load(shapes, scene, 4), integrator=mi.load_dict({"type": "depth"}))
    return np.argwhere(np.array(depth)[..., 0].T > 0)


def clearance(scene: Scene) -> float:
    """The smallest gap in pixels between two objects, or between an object and the frame."""
    masks = [silhouette(shapes, scene) for shapes in objects(scene).values()]
    gaps = [min(mask.min(), SIZE - 1 - mask.max()) for mask in masks]
    gaps += [KDTree(one).query(other)[0].min() for one, other in combinations(masks, 2)]
    return min(gaps)


def render(scene: Scene, samples: int) -> Image.Image:
    shapes = room() + [shape for shapes in objects(scene).values() for shape in shapes]
    direct = mi.load_dict({"type": "direct", "emitter_samples": 1, "bsdf_samples": 0})
    # One lamp at a time: choosing between them at random is most of a render's noise.
    # Only the one that casts shadows needs many rays.
    light = sum(
        np.array(mi.render(load([*shapes, lamp], scene, rays), integrator=direct))
        for lamp, rays in zip(lights(), (samples, max(4, samples // 4)), strict=True)
    )
    return Image.fromarray((np.clip(light, 0, 1) ** (1 / 2.2) * 255).round().astype("uint8"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--samples", type=int, default=16, help="rays a pixel: 4, 16, 64, ...")
    parser.add_argument("--out", type=Path, default=avatar.PICTURES)
    parser.add_argument("--practice", action="store_true", help="those on which people practise, not the 64")
    options = parser.parse_args()

    scenes = practice_scenes() if options.practice else avatar.scenes()
    gaps = {name: clearance(scene) for name, scene in scenes.items()}
    if crowded := [name for name, gap in gaps.items() if gap < CLEARANCE]:
        raise SystemExit(f"Objects touch each other or the frame in {', '.join(crowded)}. Move the camera.")
    print(f"The smallest gap in {len(gaps)} scenes is {min(gaps.values()):.0f} pixels.", flush=True)
    for name, scene in scenes.items():
        (options.out / name).parent.mkdir(parents=True, exist_ok=True)
        render(scene, options.samples).save(options.out / name, quality=92, subsampling=0, optimize=True)


if __name__ == "__main__":
    main()
