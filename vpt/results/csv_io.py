"""Reads text files and tables as people really save them, within stated limits."""

import csv
import gzip
import io
import json
import math
import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice, takewhile, zip_longest
from pathlib import Path
from typing import IO, Any, NamedTuple

import charset_normalizer

from vpt.errors import VptError

MAX_FILE_BYTES = 4 * 10**9  # an export of four models on the whole battery is about a tenth of it
MAX_WHOLE_BYTES = 10**9  # for a file that is read in one piece, such as JSON, or is gzipped
MAX_FIELD_CHARACTERS = 4_000_000
MAX_LINE_CHARACTERS = 4 * MAX_FIELD_CHARACTERS
MAX_ROWS = 2_000_000
MAX_COLUMNS = 1_000
MAX_TITLE_LINES = 100
SAMPLE_BYTES = 16_000_000  # a file's encoding is told from this much of it

_FORMULA = re.compile(r"'*+(?:[\t\r\n]|[\s\0]*+[-=+@＝＋－＠])")  # apostrophes too, so that it can be undone
_JSON_VALUE = re.compile(r"[^\s,\[\]\ufeff]")  # past line breaks, a list's marks and joined files' BOMs
_DOCUMENTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf", b"%PDF", b"PAR1", b"\x89PNG", b"\xff\xd8\xff")
_ANY_LENGTH = 2**31 - 1  # the most that `csv` takes on Windows
_LONG_FIELD = f"a cell is over the limit of {MAX_FIELD_CHARACTERS:,} characters. Is a quotation mark open?"
_CUT_SHORT = "If the file was cut short or edited, get it again as it was saved."
_OPEN_QUOTE = "a quoted cell is not closed properly. Double each quotation mark inside a cell."

Rows = Iterator[tuple[int, dict[str, str]]]  # each row's first line, and its cells by lower_snake column name


def read_text(path: Path) -> str:
    with open_text(path, MAX_WHOLE_BYTES) as file:
        return file.read().replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def open_text(path: Path, limit: int = MAX_FILE_BYTES) -> Iterator[IO[str]]:
    """Opens a text file, gzipped or not, in whatever encoding it has. Line endings are left as they are."""
    try:
        with _open_bytes(path, limit) as file:
            sample = _sample(file)
            if sample.startswith(_DOCUMENTS):
                raise VptError(f"{path} is a workbook, document or picture. Save it as CSV or plain text.")
            file.seek(0)
            yield io.TextIOWrapper(file, _encoding(sample), newline="")
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise VptError(f"{path} is a damaged or unfinished gzip file. Copy it again.") from None
    except UnicodeError:
        raise VptError(f"{path} is damaged, or in a mixed or unknown encoding. Save it as UTF-8.") from None
    except OSError as error:
        raise VptError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from None


def read_lines(path: Path, file: IO[str], first: int = 1) -> Iterator[str]:
    """Yields the lines of an open file, refusing an endless one before it fills the memory."""
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS + 1), ""), first):
        if len(line) > MAX_LINE_CHARACTERS:
            raise line_error(path, number, f"it is over the limit of {MAX_LINE_CHARACTERS:,} characters.")
        yield line


def read_json_objects(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yields each object's first line and the object, whether they follow one another or are a JSON list."""
    text, decoder = read_text(path).rstrip(), json.JSONDecoder()
    if re.match(r"\s*\[", text) and not text.endswith("]"):
        raise line_error(path, text.count("\n") + 1, f"the JSON list is not closed. {_CUT_SHORT}")
    line, start, end = 1, 0, 0
    while found := _JSON_VALUE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            problem = f"it is not valid JSON ({error.msg}, column {error.colno})"
            raise line_error(path, error.lineno, f"{problem}. {_CUT_SHORT}") from None
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            raise line_error(path, line, "it is not a JSON object that can be read. Correct or remove it.")
        yield line, value


def read_table(path: Path, required: Sequence[str], verbatim: Collection[str] = ()) -> Rows:
    """Yields the rows below the first line that has the `required` columns.

    Cells are trimmed, except in the `verbatim` columns.
    """
    with open_table(path, [required], verbatim) as (_, rows):
        yield from rows


@contextmanager
def open_table(
    path: Path,
    layouts: Sequence[Sequence[str]],
    verbatim: Collection[str] = (),
    any_length: Sequence[str] = (),
) -> Iterator[tuple[Sequence[str], Rows]]:
    """Opens a table that has any of several layouts, and gives the first layout that fits, and the rows.

    The layout `any_length` is one that vpt writes, and so must read back however long its cells are.
    """
    with open_text(path) as file:
        header = _find_header(path, islice(read_lines(path, file), MAX_TITLE_LINES + 1), layouts)
        longest = _ANY_LENGTH if header.required == any_length else MAX_FIELD_CHARACTERS
        csv.field_size_limit(max(csv.field_size_limit(), longest))
        below_header = file.tell()
        _require_few_rows(path, header, file)
        file.seek(below_header)
        lines = file if longest == _ANY_LENGTH else read_lines(path, file, header.line + 1)
        yield header.required, _rows(path, header, lines, verbatim, longest)


def line_error(path: Path, line: int, problem: object) -> VptError:
    return VptError(f"{path}, line {line}: {problem}")


def column_name(heading: str) -> str:
    """Spells `Trial ID`, `trial-id` and `trialId` as `trial_id`."""
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading).casefold()
    return "_".join(re.findall(r"[^\W_]+", words))


def defuse(cell: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula. `restore` undoes it."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def restore(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _open_bytes(path: Path, limit: int) -> io.BufferedReader | gzip.GzipFile:
    if path.exists() and not path.is_file():
        raise VptError(f"{path} is a {'folder' if path.is_dir() else 'pipe or device'}. Give a saved file.")
    with path.open("rb") as file:
        size, is_packed = path.stat().st_size, file.read(2) == b"\x1f\x8b"
    if is_packed:
        with gzip.open(path) as unpacked:  # measured first, as gzip hides a size
            size, limit = unpacked.seek(MAX_WHOLE_BYTES + 1), MAX_WHOLE_BYTES
    if size > limit:
        raise VptError(f"{path} is over the limit of {limit / 1e9:g} GB, unpacked. Split the file.")
    return gzip.open(path) if is_packed else path.open("rb")


def _sample(file: io.BufferedIOBase) -> bytes:
    """Reads the start of a file, to the end of a character."""
    rest = takewhile(lambda four: not four.isascii(), iter(lambda: file.read(4), b""))
    return file.read(SAMPLE_BYTES) + b"".join(islice(rest, 100_000))


def _encoding(sample: bytes) -> str:
    """Returns the first of four encodings that fits. A reply may be gibberish, so the text is not judged."""
    match = charset_normalizer.from_bytes(
        sample,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    # These would be garbled in silence: UTF-16 without its mark, and UTF-8 with a stray byte.
    if not match or "\0" in str(match)[:4]:
        raise UnicodeError
    if match.encoding == "cp1252" and not sample.decode(errors="ignore").isascii():
        raise UnicodeError
    return match.encoding.replace("utf_8", "utf_8_sig")


class _Header(NamedTuple):
    line: int
    names: list[str]
    required: Sequence[str]
    dialect: dict[str, Any]

    @property
    def missing(self) -> list[str]:
        return [name for name in self.required if name not in self.names]


def _find_header(path: Path, lines: Iterable[str], layouts: Sequence[Sequence[str]]) -> _Header:
    near_misses: list[_Header] = []
    for number, line in enumerate(lines, 1):
        if len(line) > 100 * MAX_COLUMNS or re.fullmatch(r'(?i)"?sep=.[\W_]*|[\W_]*', line):
            continue
        for layout in layouts:
            readings = [_read_header(number, line, delimiter, layout) for delimiter in ",;\t|"]
            header = min(readings, key=lambda reading: (len(reading.missing), -len(reading.names)))
            if not header.missing:
                _check_names(path, header)
                return header
            near_misses.append(header)
    if not near_misses:
        raise VptError(f"{path} is empty, or has no header in its first {MAX_TITLE_LINES} lines.")
    nearest = min(near_misses, key=lambda h: (len(h.missing) / len(h.required), h.line, len(h.required)))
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
    dialect = {"delimiter": delimiter, "skipinitialspace": f"{delimiter} " in line}
    return _Header(number, names, required, dialect)


def _check_names(path: Path, header: _Header) -> None:
    named = [name for name in header.names if name]
    if len(named) > MAX_COLUMNS:
        raise line_error(path, header.line, f"it is over the limit of {MAX_COLUMNS:,} columns.")
    if twice := [name for name in named if named.count(name) > 1]:
        raise line_error(path, header.line, f"two columns are called {twice[0]}. Rename or remove one.")


def _require_few_rows(path: Path, header: _Header, file: IO[str]) -> None:
    """Counts the rows before any is used, which takes far longer."""
    with suppress(csv.Error):  # `_rows` says where
        if next(islice(csv.reader(file, **header.dialect), MAX_ROWS, None), None) is not None:
            raise VptError(f"{path} is over the limit of {MAX_ROWS:,} rows. Split the file.")


def _rows(path: Path, header: _Header, lines: Iterable[str], verbatim: Collection[str], longest: int) -> Rows:
    """Reads the rows with `csv`: pandas gives no line numbers, and pads a short row in silence."""
    reader = csv.reader(lines, strict=True, **header.dialect)
    names, line = header.names, header.line + 1
    needed = 1 + max(map(names.index, header.required), default=0)
    width = max(place for place, name in enumerate(names, 1) if name)
    try:
        for cells in reader:
            if any(map(str.strip, cells)) and not _is_header(cells, names):
                if problem := _shape_problem(cells, needed, width, longest):
                    raise line_error(path, line, problem)
                row = zip_longest(names, cells, fillvalue="")
                yield line, {name: cell if name in verbatim else cell.strip() for name, cell in row if name}
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise line_error(path, line, _LONG_FIELD if "field limit" in str(error) else _OPEN_QUOTE) from None


def _is_header(cells: list[str], names: list[str]) -> bool:
    """Tells a header that is repeated, as in files joined end to end."""
    return len(cells) == len(names) and all(
        len(cell) < 100 and re.sub(r"[\W_]+", "", cell).casefold() == name.replace("_", "")
        for cell, name in zip(cells, names, strict=True)
    )


def _shape_problem(cells: list[str], needed: int, width: int, longest: int) -> str | None:
    if max(map(len, cells)) > longest:  # csv's own limit may have been raised
        return _LONG_FIELD
    if len(cells) < needed or any(map(str.strip, cells[width:])):
        return (
            f"the header has {width} cells, and it has {len(cells)}. "
            "Put quotation marks round a cell that holds the separator or a line break."
        )
    return None
