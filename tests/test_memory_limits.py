"""Small files that would unpack to gigabytes, given to the command with 4 GB of address space."""

import gzip
import io
import struct
import sys
import zipfile
import zlib
from importlib.util import find_spec

import pytest
from PIL import Image

from tests.process import Command
from vpt.explorer.card import views

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
CAP = "import resource; resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9, 4 * 10**9))"
SPACES = b" " * 10**7
DEFLATE, ZSTANDARD = 8, 93


def refusal(folder, *arguments):
    status, _, complaint = Command(*arguments, before=f"{CAP}; import os; os.chdir({str(folder)!r})").finish()
    assert (status, len(complaint.splitlines())) == (1, 1), complaint
    return complaint


def packed_spaces(method, tens_of_megabytes):
    if method == ZSTANDARD:
        frame = pytest.importorskip("zstandard").ZstdCompressor(level=1).compressobj()
        return b"".join(frame.compress(SPACES) for _ in range(tens_of_megabytes)) + frame.flush()
    stream = zlib.compressobj(wbits=-15)
    return (stream.compress(SPACES) + stream.flush(zlib.Z_FULL_FLUSH)) * tens_of_megabytes + stream.flush()


def test_a_gzip_file(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"trial_id,reply\n") + gzip.compress(SPACES) * 300)
    assert "over the limit of 1 GB, unpacked" in refusal(tmp_path, "import", "a.csv.gz")


@pytest.mark.skipif(not find_spec("inspect_ai"), reason="needs the inspect extra")
@pytest.mark.parametrize(
    ("method", "members", "tens_of_megabytes", "stated_size", "limit"),
    [
        (DEFLATE, 1, 50, 5 * 10**8, "200 MB"),
        (DEFLATE, 1, 500, 1000, "200 MB"),
        (ZSTANDARD, 1, 500, 1000, "200 MB"),
        (DEFLATE, 300, 1, 10**7, "1 GB"),
        (ZSTANDARD, 300, 1, 10**7, "1 GB"),
    ],
)
def test_an_inspect_log(method, members, tens_of_megabytes, stated_size, limit, tmp_path):
    packed = packed_spaces(method, tens_of_megabytes)
    with zipfile.ZipFile(tmp_path / "a.eval", "w") as archive:
        archive.writestr("header.json", '{"eval": {}}')
        for number in range(members):
            archive.writestr(f"samples/{number}.json", packed)
            entry = archive.infolist()[-1]  # the archive's index is written last, from these
            entry.compress_type, entry.file_size = method, stated_size
    assert f"over the limit of {limit}" in refusal(tmp_path, "import", "a.eval")


@pytest.mark.parametrize("side", [13_000, 30_000])
def test_a_picture(side, tmp_path):
    Image.new("1", (1, 1)).save(small := io.BytesIO(), "PNG")
    png = small.getvalue()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    (tmp_path / "a.png").write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    (tmp_path / "metadata.csv").write_text("file_name,prompt,options,target\na.png,Red?,Yes|No,No\n")
    limit = "is over the limit of 50,000,000 pixels"
    assert f"line 2: a.png {limit}" in refusal(tmp_path, "run", "--model", "strategy:guess", "--stimuli", ".")
    assert limit in views({"stimuli": "theirs", "file_name": "a.png"}, tmp_path)[0].caption
