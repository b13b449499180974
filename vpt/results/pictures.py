"""Other people's pictures, as a person sees them: services and Pillow ignore much of what a viewer heeds."""

import io
import warnings
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps

from vpt.errors import VptError

FORMATS = ("PNG", "JPEG", "WEBP", "GIF")  # what the services take
MAX_PIXELS = 50_000_000
UNREADABLE = (OSError, SyntaxError, ValueError, ImageCms.PyCMSError)


class SeenPicture(NamedTuple):
    file: bytes
    changes: tuple[str, ...]  # none, if `file` is the one given


class ChangedPicture(type(Path())):  # type: ignore[misc]  # Path itself has no subclasses before Python 3.12
    """The path of a picture that `as_seen` changes. Whoever reads it gets the changed one."""

    def read_bytes(self) -> bytes:
        return as_seen(super().read_bytes()).file


def open_picture(file: bytes, name: str = "The picture") -> Image.Image:
    """Reads a picture's header, and refuses one that would fill the memory."""
    ignoring = warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning)
    with ignoring, suppress(Image.DecompressionBombError):  # Pillow's own limits are higher
        picture = Image.open(io.BytesIO(file), formats=FORMATS)
        if picture.width * picture.height <= MAX_PIXELS:
            return picture
    raise VptError(f"{name} is over the limit of {MAX_PIXELS:,} pixels. Shrink it.")


def as_seen(file: bytes) -> SeenPicture:
    """Makes a picture still, upright, opaque and 8-bit. Once changed it is a PNG, unless it was a JPEG."""
    picture = open_picture(file)
    is_jpeg, changes = picture.format in ("JPEG", "MPO"), []  # a phone's JPEG may hold further pictures
    if not is_jpeg and getattr(picture, "is_animated", False):
        changes.append("first frame")
    picture.load()
    if picture.getexif().get(ExifTags.Base.Orientation) in range(2, 9):
        picture = ImageOps.exif_transpose(picture)
        changes.append("upright")
    if picture.mode.startswith("I"):
        picture = _in_eight_bits(picture)
        changes.append("8 bits")
    if picture.mode == "CMYK":
        picture = _from_inks(picture)
        changes.append("RGB")
    if picture.has_transparency_data and not _is_all_255(picture.convert("RGBA").getchannel("A")):
        # A white drawing would vanish on white.
        ground = "black" if _is_all_255(_laid_on(picture, "white")) else "white"
        picture = _laid_on(picture, ground)
        changes.append(f"on {ground}")
    if not changes:
        return SeenPicture(file, ())
    plain, saved = picture.convert("RGB"), io.BytesIO()
    plain.info = {}
    profile = None if "RGB" in changes or picture.mode != "RGB" else picture.info.get("icc_profile")
    plain.save(saved, "JPEG" if is_jpeg else "PNG", quality=95, subsampling=0, icc_profile=profile)
    return SeenPicture(saved.getvalue(), tuple(changes))


def _is_all_255(picture: Image.Image) -> bool:
    return bool((np.asarray(picture) == 255).all())


def _in_eight_bits(grey: Image.Image) -> Image.Image:
    """Scales 16-bit greys down. Pillow would clip, and leave nearly all of it white."""
    levels = np.asarray(grey)
    opacity = np.where(levels == grey.info.get("transparency", -1), 0, 255)
    return Image.fromarray(np.dstack([levels >> 8, opacity]).astype(np.uint8))


def _from_inks(picture: Image.Image) -> Image.Image:
    if profile := picture.info.get("icc_profile"):
        screen = ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(picture, io.BytesIO(profile), screen, outputMode="RGB") or picture
    return picture.convert("RGB")


def _laid_on(picture: Image.Image, ground: str) -> Image.Image:
    sheet = Image.new("RGBA", picture.size, ground)
    return Image.alpha_composite(sheet, picture.convert("RGBA")).convert("RGB")
