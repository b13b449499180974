"""Other people's pictures reach a model as a person sees them."""

import base64
import io
import json
import re

import numpy as np
import pytest
from PIL import ExifTags, Image

import vpt
from tests.server import Server
from vpt.explorer.card import views
from vpt.results.pictures import as_seen
from vpt.results.reply import Reply
from vpt.results.stimulus_folder import read_folder, rows_of
from vpt.results.store import Result, Store
from vpt.tasks.prompts import default_prompts

WHITE, RED, BLACK = (255, 255, 255), (255, 0, 0), (0, 0, 0)


def halves(mode, left, right):
    picture = Image.new(mode, (32, 16), right)
    picture.paste(Image.new(mode, (16, 16), left))
    return picture


def saved(picture, kind="PNG", **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def oriented(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif


def palette():
    picture = halves("P", 1, 0)
    picture.putpalette([*BLACK, *RED])
    return picture


PLAIN, CLEAR = halves("RGB", RED, WHITE), halves("RGBA", (*RED, 255), (0, 0, 0, 0))
DEEP = Image.fromarray(np.repeat([[0x4000] * 16 + [0xC000] * 16], 16, axis=0).astype(np.uint16))
# The file, and the colours that a person sees on its left and its right.
CASES = {
    "transparent": (saved(CLEAR), RED, WHITE),
    "transparent webp": (saved(CLEAR, "WEBP", lossless=True), RED, WHITE),
    "black on nothing": (saved(halves("LA", (0, 255), (0, 0))), BLACK, WHITE),
    "white on nothing": (saved(halves("RGBA", (*WHITE, 255), (*WHITE, 0))), WHITE, BLACK),
    "half transparent": (saved(halves("RGBA", (0, 0, 0, 128), (0, 0, 0, 0))), (127,) * 3, WHITE),
    "one clear colour": (saved(halves("RGB", RED, BLACK), transparency=BLACK), RED, WHITE),
    "palette": (saved(palette(), transparency=0), RED, WHITE),
    "gif": (saved(palette(), "GIF", transparency=0), RED, WHITE),
    "animated": (saved(PLAIN, "GIF", save_all=True, append_images=[PLAIN.rotate(180)]), RED, WHITE),
    "16 bits": (saved(DEEP), (64,) * 3, (192,) * 3),
    "16 bits, one clear": (saved(DEEP, transparency=0xC000), (64,) * 3, WHITE),
    "cmyk": (saved(halves("CMYK", (0, 255, 255, 0), (0, 0, 0, 0)), "JPEG"), RED, WHITE),
    "mirrored": (saved(PLAIN.rotate(180), "JPEG", exif=oriented(2)), RED, WHITE),
    "upside down": (saved(PLAIN.rotate(180), "JPEG", exif=oriented(3)), RED, WHITE),
    "on its side": (saved(PLAIN.rotate(90, expand=True), "JPEG", exif=oriented(6)), RED, WHITE),
    "png on its side": (saved(PLAIN.rotate(-90, expand=True), exif=oriented(8)), RED, WHITE),
}


def folder_of(folder, files):
    rows = [f"{number}.img,Red?,Yes|No,Yes\n" for number in range(len(files))]
    (folder / "metadata.csv").write_text("file_name,prompt,options,target\n" + "".join(rows))
    for number, file in enumerate(files):
        (folder / f"{number}.img").write_bytes(file)
    return folder


def assert_shows(picture, left, right):
    assert (picture.mode, picture.size) == ("RGB", (32, 16))
    assert ExifTags.Base.Orientation not in picture.getexif()  # or a service would turn it again
    np.testing.assert_allclose([picture.getpixel((4, 8)), picture.getpixel((28, 8))], [left, right], atol=4)


@pytest.mark.parametrize("case", CASES)
def test_each_kind_of_file_is_made_plain(case):
    file, left, right = CASES[case]
    assert_shows(Image.open(io.BytesIO(as_seen(file).file)), left, right)


def test_a_plain_file_is_sent_untouched():
    opaque = PLAIN.convert("RGBA")
    for file in (saved(PLAIN, "JPEG", exif=oriented(1)), saved(opaque), saved(palette()), saved(PLAIN)):
        assert as_seen(file) == (file, ())


def test_a_service_and_a_function_are_shown_the_same(tmp_path):
    folder, given = folder_of(tmp_path, [CASES["transparent"][0], CASES["on its side"][0]]), []
    with Server() as server:
        vpt.run("m", stimuli=folder, base_url=server.url, results=tmp_path)
    vpt.run(lambda asked: given.append(asked.image) or "Yes", name="f", stimuli=folder, results=tmp_path)
    for data in re.findall(r"base64,([^\"]+)", json.dumps(server.calls)):
        given.append(Image.open(io.BytesIO(base64.b64decode(data))))
    assert len(given) == 4
    for picture in given:
        assert_shows(picture, RED, WHITE)
    assert set(vpt.load_results(tmp_path).picture_changes) == {"on white", "upright"}


def test_a_jpeg_that_is_cut_short_is_refused(tmp_path):
    whole = saved(Image.radial_gradient("L"), "JPEG")
    with pytest.raises(vpt.VptError, match=r"0\.img is damaged or cut short"):
        read_folder(folder_of(tmp_path, [whole[: len(whole) // 2]]), default_prompts())


def test_replies_to_a_picture_that_was_sent_unchanged_are_kept(tmp_path):
    folder = folder_of(tmp_path, [CASES["transparent"][0]])
    vpt.run("strategy:guess", stimuli=folder, results=tmp_path / "new")
    with Store(tmp_path / "new") as new, Store(tmp_path / "old", create=True) as old:
        run = next(new.results()).run
        old.add([Result(run, rows_of(folder, default_prompts())[1][0], Reply("No"))])
    summary = vpt.run("strategy:guess", stimuli=folder, results=tmp_path / "old")
    assert summary.already_stored == 1


def test_the_explorer_shows_what_was_sent(tmp_path):
    (tmp_path / "a.png").write_bytes(CASES["transparent"][0])
    shown = views({"stimuli": "theirs", "file_name": "a.png"}, tmp_path)[0]
    assert_shows(Image.open(io.BytesIO(shown.file)), RED, WHITE)
