import gzip
from itertools import product
from random import Random

import pytest

from vpt.errors import VptError
from vpt.results import csv_io
from vpt.results.csv_io import defuse, read_table, read_text, restore

CLEAN = 'trial_id,reply\na,None\nb,"Café, “left”"\nc,NA\n'
ROWS = [
    {"trial_id": key, "reply": reply}
    for key, reply in zip("abc", ["None", "Café, “left”", "NA"], strict=True)
]
SAVED = {
    "clean": CLEAN.encode(),
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-32", "cp1252")},
    "utf-16-be": f"\ufeff{CLEAN}".encode("utf-16-be"),
    "windows lines": CLEAN.replace("\n", "\r\n").encode(),
    "old mac lines": CLEAN.replace("\n", "\r").encode(),
    "semicolons": "trial_id;reply\na;None\nb;Café, “left”\nc;NA".encode(),
    "tabs": "trial_id\treply\na\tNone\nb\tCafé, “left”\nc\tNA".encode(),
    "spaces": 'trial_id, reply\na , None\nb, "Café, “left”"\nc, NA'.encode(),
    "headings": CLEAN.replace("trial_id,reply", " Trial ID ,REPLY").encode(),
    "camel case": CLEAN.replace("trial_id", "TrialID").encode(),
    "title": f'sep=,\n"Replies; run 3, trial_id by trial_id\n\n{CLEAN}'.encode(),
    "empty rows": CLEAN.replace("\n", "\n\n,\n").encode(),
    "empty columns": CLEAN.replace("\n", ",,\n").encode(),
    "joined files": CLEAN.replace("c,NA", "\ufefftrial_id,reply\nc,NA").encode(),
}


@pytest.fixture
def table(tmp_path):
    def read(content, **options):
        (tmp_path / "table.csv").write_bytes(content)
        return list(read_table(tmp_path / "table.csv", ["trial_id", "reply"], **options))

    return read


@pytest.mark.parametrize("name", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(table, name):
    assert [row for _, row in table(SAVED[name])] == ROWS


def test_no_gibberish_changes_the_encoding(tmp_path):
    words = ["Café", "90°", "→", "左", "😀", "Ã©", "aBaB", "\0", "\x1b[0m", "charset=cp1252"]
    for number in range(200):
        text = "trial_id,reply\na," + "".join(Random(number).choices(words, k=number % 20))
        for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32"):
            (file := tmp_path / f"{number}.{encoding}").write_bytes(text.encode(encoding))
            assert read_text(file) == text


@pytest.mark.parametrize(
    ("encoding", "late"),
    [("cp1252", "Café “left”"), ("utf-8", "左" * 50_000), ("utf-16", "😀" * 50_000)],
    ids=lambda value: value[:9],
)
def test_a_long_file_may_show_its_encoding_only_at_the_end(tmp_path, encoding, late):
    text = "a,b\n" * 50_000 + f"c,d{late}\n" + "a,b\n" * 50_000
    (tmp_path / "long").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "long") == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32", "cp1252"])
def test_the_start_that_shows_the_encoding_may_end_inside_a_character(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(csv_io, "SAMPLE_BYTES", 64)
    for length in range(10, 63):
        text = "a" * length + ("é“" if encoding == "cp1252" else "左😀😀") + "b" * 99
        (tmp_path / "long").write_bytes(text.encode(encoding))
        assert read_text(tmp_path / "long") == text


def test_windows_text_that_shows_only_after_the_start_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_io, "SAMPLE_BYTES", 64)
    (tmp_path / "long").write_bytes(("a" * 99 + "é").encode("cp1252"))
    with pytest.raises(VptError, match="Save it as UTF-8"):
        read_text(tmp_path / "long")


@pytest.mark.parametrize(("first", "last"), [("cp1252", "utf-8"), ("utf-8", "cp1252")])
def test_encodings_mixed_far_apart_are_refused(tmp_path, first, last):
    far = b"a,b\n" * 600_000
    (tmp_path / "long").write_bytes(
        "é\n".encode(first) + far + "é\n".encode(first) + far + "é\n".encode(last)
    )
    with pytest.raises(VptError, match=r"Save .* as UTF-8"):
        read_text(tmp_path / "long")


def test_rows_know_their_first_line_and_verbatim_cells_are_untouched(table):
    rows = table(b'Title\ntrial_id,reply\n a ," x\r\n\0y "\n\nb,z\n', verbatim={"reply"})
    assert rows == [(3, {"trial_id": "a", "reply": " x\r\n\0y "}), (6, {"trial_id": "b", "reply": "z"})]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"Title\ntrial_id,answer\na,b", "line 2: the header has no column called reply"),
        (b"trial_id,reply,Reply\na,b,c", "line 1: two columns are called reply"),
        (b"trial_id,reply\na,b\nc,left, I think", "line 3: the header has 2 cells, and it has 3"),
        (b"trial_id,reply\na,b\nc", "line 3: the header has 2 cells, and it has 1"),
        (b'trial_id,reply\na,"b\nc,d\n', "line 2: a quoted cell is not closed"),
        (b"trial_id,reply\na,\xc3\xa9\nb,\xe9\n", "in a mixed or unknown encoding"),
        (CLEAN.encode("utf-16-le"), "unknown encoding. Save it as UTF-8"),
        (b"PK\x03\x04", "is a workbook"),
        (SAVED["gzip"][:-9], "unfinished gzip"),
        (SAVED["utf-16"][:-1], "is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_table_is_refused_with_its_line_and_cause(table, content, message):
    with pytest.raises(VptError, match=message):
        table(content)


@pytest.mark.parametrize("start", [b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf1", b"%PDF"])
def test_a_document_given_for_a_text_is_refused(start, tmp_path):
    (tmp_path / "consent").write_bytes(start)
    with pytest.raises(VptError, match=r"document .* or plain text"):
        csv_io.read_text(tmp_path / "consent")


def test_limits(table, tmp_path, monkeypatch):
    assert len(table(b"trial_id,reply\na," + b"x" * 4_000_000)[0][1]["reply"]) == 4_000_000
    with pytest.raises(VptError, match="line 2: a cell is over the limit"):
        table(b"trial_id,reply\na," + b"x" * 4_000_001)
    with pytest.raises(VptError, match="line 1: it is over the limit of 16,000,000 characters"):
        table(b"x" * 16_000_001)
    monkeypatch.setattr(csv_io, "MAX_ROWS", 5)
    with pytest.raises(VptError, match="limit of 5 rows"):
        table(b"trial_id,reply" + b"\n" * 7)
    monkeypatch.setattr(csv_io, "MAX_WHOLE_BYTES", 1000)
    for content in (b" " * 1001, gzip.compress(b" " * 1001)):
        (tmp_path / "large").write_bytes(content)
        with pytest.raises(VptError, match="over the limit"):
            read_text(tmp_path / "large")


def test_text_is_decoded_and_a_wrong_path_is_explained(tmp_path):
    (tmp_path / "a").write_bytes("é\r\nb".encode("utf-16"))
    assert read_text(tmp_path / "a") == "é\nb"
    with pytest.raises(VptError, match="Cannot read"):
        read_text(tmp_path / "b")
    with pytest.raises(VptError, match="is a folder"):
        read_text(tmp_path)


def test_a_defused_cell_is_no_formula_and_comes_back():
    for cell in map("".join, product(["", *"'=+-@ \t\r\na"], repeat=5)):
        assert not defuse(cell).lstrip(" ").startswith(("=", "+", "-", "@")), cell
        assert not defuse(cell).startswith(("\t", "\r")), cell
        assert restore(defuse(cell)) == cell
