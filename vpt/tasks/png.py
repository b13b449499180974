"""PNG without row filters. Pillow tries every filter on every row, which for these flat pictures takes
most of a trial's CPU time and gives a larger file."""

import hashlib
import io
import struct
import zlib
from functools import lru_cache
from types import ModuleType

from PIL import Image
from zlib_ng import zlib_ng


def encode(picture: Image.Image, library: ModuleType = zlib_ng) -> bytes:
    """The PNG file of a picture that has a palette, or is RGB."""
    is_indexed = picture.mode == "P"
    # Each row starts with a zero, for no filter. Pillow can only put one at the end of each.
    stride = picture.width * len(picture.getbands()) + 1
    rows = memoryview(picture.tobytes("raw", picture.mode, stride))[:-1]
    deflate = library.compressobj(2)
    data = deflate.compress(b"\0") + deflate.compress(rows) + deflate.flush()
    header = struct.pack(">IIBBBBB", *picture.size, 8, 3 if is_indexed else 2, 0, 0, 0)  # 8 bits a channel
    palette = [b"PLTE" + bytes(picture.getpalette() or ())] if is_indexed else []
    chunks = [b"IHDR" + header, *palette, b"IDAT" + data, b"IEND"]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib_ng.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def has_hash(file: bytes, known: str) -> bool:
    """Whether a picture's file has this hash in a stimulus folder: today's, or one that 0.1.0 wrote."""
    if hashlib.sha256(file).hexdigest()[:16] == known:
        return True
    earlier = encode(Image.open(io.BytesIO(file)).convert("RGB"), zlib)
    return hashlib.sha256(earlier).hexdigest()[:16] == known


@lru_cache(maxsize=64)
def pixels_hash(file: bytes) -> str:
    """A hash of a file's pixels, however they are compressed."""
    picture = Image.open(io.BytesIO(file)).convert("RGB")
    return hashlib.sha256(repr(picture.size).encode() + picture.tobytes()).hexdigest()[:16]
