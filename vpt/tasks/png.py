"""PNG without row filters. Pillow tries every filter on every row, which for these flat pictures takes
most of a trial's CPU time and gives a larger file."""

import hashlib
import io
import struct
import zlib
from functools import lru_cache

from PIL import Image


def encode(picture: Image.Image) -> bytes:
    """For an RGB picture."""
    # Each row starts with a zero, for no filter. Pillow can only put one at the end of each.
    rows = b"\0" + memoryview(picture.tobytes("raw", "RGB", 3 * picture.width + 1))[:-1]
    header = struct.pack(">IIBBBBB", *picture.size, 8, 2, 0, 0, 0)  # 8 bits, true colour, not interlaced
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(rows, 2), b"IEND"]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


@lru_cache(maxsize=64)
def pixels_hash(file: bytes) -> str:
    """The same for any two files of one picture, however they are compressed."""
    picture = Image.open(io.BytesIO(file)).convert("RGB")
    return hashlib.sha256(repr(picture.size).encode() + picture.tobytes()).hexdigest()[:16]
