"""Reading text files and tables as people really save them, within stated limits."""

import codecs
import csv
import gzip
import io
import re
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple, cast

from vpt.errors import VptError

MAX_FILE_BYTES = 4 * 10**9  # unpacked; an export of four models on the whole battery is about a tenth of it
MAX_WHOLE_BYTES = 10**9  # for a file that is read in one piece, such as JSON
MAX_FIELD_CHARACTERS = 4_000_000
MAX_LINE_CHARACTERS = 4 * MAX_FIELD_CHARACTERS
MAX_ROWS = 2_000_000
MAX_COLUMNS = 1_000
MAX_TITLE_LINES = 100

_DELIMITERS = ",;\t|"
_FORMULA = re.compile(r"'*+(?:[\t\r\n]|[\s\0]*+[-=+@＝＋－＠])")  # apostrophes too, so that it can be undone
_CHUNK = 2**20
_MARKS = {  # UTF-32's first: one of them starts with UTF-16's
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"PAR1": "a Parquet file",
    b"%PDF": "a PDF file",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
}


def read_text(path: Path) -> str:
    with open_text(path, MAX_WHOLE_BYTES) as file:
        return file.read().replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def open_text(path: Path, limit: int = MAX_FILE_BYTES) -> Iterator[IO[str]]:
    """The file's text with its own line endings, whatever its encoding, and unpacked if it is gzipped."""
    try:
        with _open_bytes(path, limit) as file:
            encoding = _encoding(path, file, limit)
            file.seek(0)
            yield io.TextIOWrapper(file, encoding=encoding, newline="")
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise VptError(f"{path} is a damaged or unfinished gzip file. Copy it again.") from None
    except UnicodeError:
        raise VptError(f"{path} is damaged, or in an encoding that is not known. Save it as UTF-8.") from None
    except OSError as error:
        raise VptError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from None


def read_lines(path: Path, file: IO[str]) -> Iterator[str]:
    """The lines of an open file, refusing an endless one before it fills the memory."""
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS + 1), ""), 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise line_error(path, number, f"it is over the limit of {MAX_LINE_CHARACTERS:,} characters.")
        yield line


def read_table(
    path: Path, required: Sequence[str], verbatim: Collection[str] = ()
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's first line number, and its cells as text by lower_snake column name.

    The header is the first line that has the `required` columns. Cells are trimmed, except in the
    `verbatim` columns.
    """
    with open_table(path, [required], verbatim) as (_, rows):
        yield from rows


@contextmanager
def open_table(
    path: Path, layouts: Sequence[Sequence[str]], verbatim: Collection[str] = ()
) -> Iterator[tuple[Sequence[str], Iterator[tuple[int, dict[str, str]]]]]:
    """Like `read_table`, for a table that may have any of several layouts: the first that fits, and rows."""
    with open_text(path) as file:
        lines = read_lines(path, file)
        top = list(islice(lines, MAX_TITLE_LINES + 1))
        header = _find_header(path, top, layouts)
        yield header.required, _rows(path, header, chain(top[header.line :], lines), verbatim)


def line_error(path: Path, line: int, problem: object) -> VptError:
    return VptError(f"{path}, line {line}: {problem}")


def column_name(heading: str) -> str:
    """`Trial ID`, `trial-id` and `trialId` are all `trial_id`."""
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading).casefold()
    return "_".join(re.findall(r"[^\W_]+", words))


def defuse(cell: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula. `restore` undoes it."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def restore(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _open_bytes(path: Path, limit: int) -> IO[bytes]:
    if path.exists() and not path.is_file():
        raise VptError(f"{path} is a {'folder' if path.is_dir() else 'pipe or device'}. Give a saved file.")
    if path.stat().st_size > limit:
        raise _too_large(path, limit)
    with path.open("rb") as file:
        packed = file.read(2) == b"\x1f\x8b"
    return cast(IO[bytes], gzip.open(path)) if packed else path.open("rb")


def _too_large(path: Path, limit: int) -> VptError:
    return VptError(f"{path} is over the limit of {limit / 1e9:g} GB, unpacked. Split it into smaller files.")


def _encoding(path: Path, file: IO[bytes], limit: int) -> str:
    """Reads to the end, since Windows-1252 may differ from UTF-8 only there, and gzip hides a file's size."""
    start = file.read(64)
    for magic, kind in _NOT_TEXT.items():
        if start.startswith(magic):
            raise VptError(f"{path} is {kind}, not a text file. Save the table as CSV.")
    declared = next((name for mark, name in _MARKS.items() if start.startswith(mark)), None)
    for name, high_bytes in (("utf-16-le", start[1::2]), ("utf-16-be", start[::2])):
        if high_bytes.count(0) > len(start) // 4 and start.count(0) < len(start) * 0.6:
            declared = declared or name
    file.seek(0)
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    narrow = declared in (None, "utf-8-sig")
    line, run, bad_line, has_utf8 = 1, 0, 0, bool(declared)
    while True:
        chunk = file.read(_CHUNK)
        if file.tell() > limit:
            raise _too_large(path, limit)
        run = 0 if b"\n" in chunk or b"\r" in chunk else run + len(chunk)
        if limit == MAX_FILE_BYTES and run > 4 * MAX_LINE_CHARACTERS:
            raise line_error(path, line, f"it is over the limit of {MAX_LINE_CHARACTERS:,} characters.")
        if narrow and not (text := decoder.decode(chunk, final=not chunk)).isascii():
            has_utf8 = has_utf8 or bool(re.search("[\x80-\ud7ff\ue000-\U0010ffff]", text))
            if not bad_line and (bad := re.search("[\udc80-\udcff]", text)):
                bad_line = line + text.count("\n", 0, bad.start())
        if bad_line and has_utf8:
            raise line_error(path, bad_line, "it is not UTF-8, as the rest is. Save the whole file as UTF-8.")
        if not chunk:
            return declared or ("cp1252" if bad_line else "utf-8")
        line += chunk.count(b"\n")


class _Header(NamedTuple):
    line: int
    names: list[str]
    required: Sequence[str]
    delimiter: str
    padded: bool  # a space follows each delimiter

    @property
    def missing(self) -> list[str]:
        return [name for name in self.required if name not in self.names]


def _find_header(path: Path, lines: list[str], layouts: Sequence[Sequence[str]]) -> _Header:
    nearest: _Header | None = None
    for number, line in enumerate(lines, 1):
        if len(line) > 100 * MAX_COLUMNS or re.fullmatch(r'(?i)"?sep=.[\W_]*|[\W_]*', line):
            continue
        readings = [_read_header(number, line, mark, layout) for layout in layouts for mark in _DELIMITERS]
        if complete := [header for header in readings if not header.missing]:
            header = max(
                (h for h in complete if h.required == complete[0].required), key=lambda h: len(h.names)
            )
            named = [name for name in header.names if name]
            if len(named) > MAX_COLUMNS:
                raise line_error(path, number, f"it is over the limit of {MAX_COLUMNS:,} columns.")
            if twice := [name for name in named if named.count(name) > 1]:
                raise line_error(path, number, f"two columns are called {twice[0]}. Rename or remove one.")
            return header
        nearest = max(
            [nearest, *readings] if nearest else readings,
            key=lambda h: (1 - len(h.missing) / len(h.required), -h.line, -len(h.required), len(h.names)),
        )
    if nearest is None:
        raise VptError(f"{path} is empty, or has no header in its first {MAX_TITLE_LINES} lines.")
    raise line_error(
        path,
        nearest.line,
        f"the header has no column called {' or '.join(nearest.missing)}. "
        f"It needs {', '.join(nearest.required)}, and has {', '.join(nearest.names)[:200]!r}.",
    )


def _read_header(number: int, line: str, delimiter: str, required: Sequence[str]) -> _Header:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    spellings = {name.replace("_", ""): name for name in required}
    names = [spellings.get(name.replace("_", ""), name) for name in map(column_name, cells)]
    return _Header(number, names, required, delimiter, padded=f"{delimiter} " in line)


def _rows(
    path: Path, header: _Header, lines: Iterator[str], verbatim: Collection[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FIELD_CHARACTERS))
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=header.padded, strict=True)
    names, line = header.names, header.line + 1
    needed = 1 + max(map(names.index, header.required), default=0)
    try:
        for count, cells in enumerate(reader, 1):
            if count > MAX_ROWS:
                raise line_error(path, line, f"it is over the limit of {MAX_ROWS:,} rows. Split the file.")
            # Files joined end to end repeat their header.
            if any(map(str.strip, cells)) and not _repeats(header, cells):
                if problem := _shape_problem(cells, names, needed):
                    raise line_error(path, line, problem)
                row = dict(zip(names, chain(cells, [""] * len(names)), strict=False))
                yield line, {k: v if k in verbatim else v.strip() for k, v in row.items() if k}
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise line_error(path, line, _LONG_FIELD) from None
        raise line_error(
            path, line, "a quoted cell is not closed properly. Double each quotation mark inside a cell."
        ) from None


_LONG_FIELD = (
    f"a cell is over the limit of {MAX_FIELD_CHARACTERS:,} characters. Is a quotation mark left open?"
)


def _repeats(header: _Header, cells: list[str]) -> bool:
    return len(cells) == len(header.names) and all(
        len(cell) < 100 and column_name(cell).replace("_", "") == name.replace("_", "")
        for cell, name in zip(cells, header.names, strict=True)
    )


def _shape_problem(cells: list[str], names: list[str], needed: int) -> str | None:
    if max(map(len, cells)) > MAX_FIELD_CHARACTERS:  # another library may have raised csv's own limit
        return _LONG_FIELD
    width = max(place for place, name in enumerate(names, 1) if name)
    if len(cells) < needed or any(map(str.strip, cells[width:])):
        return (
            f"it has {len(cells)} cell{'s' * (len(cells) > 1)} and the header has {width}. "
            "Put quotation marks round a cell that holds the separator or a line break."
        )
    return None
