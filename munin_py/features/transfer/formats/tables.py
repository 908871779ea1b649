"""CSV files, one entry a row."""

import csv
import io
import re
from collections import Counter
from collections.abc import Container, Iterator
from datetime import datetime
from functools import partial
from itertools import islice, zip_longest

from munin_py.core.memory.entry import ROW_TAG
from munin_py.features.transfer.faults import Unreadable
from munin_py.features.transfer.formats._documents import labelled, paragraphs
from munin_py.features.transfer.items import Format, Item, Skipped
from munin_py.features.transfer.json_text import MAX_RECORD
from munin_py.features.transfer.namesakes import plain_name
from munin_py.features.transfer.notes import Note
from munin_py.features.transfer.source import File
from munin_py.features.transfer.tidying import slug
from munin_py.ground.errors import Invalid
from munin_py.ground.text.date_fields import read_date

# Where two fit as well, the first is taken: a comma may be part of a number.
DELIMITERS = "\t;,|"
ROWS_EXAMINED = 30
LONGEST_HEADING = 80
# What a column is for, by its heading in small letters without spaces.
TEXT = ("content", "text", "memory", "note", "body", "message")
TITLE = ("title", "name")
TAGS = ("tags", "tag", "labels")
WRITTEN = ("created", "createdat", "createdtime", "timestamp")
DATED = (*WRITTEN, "date")
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\r?\n')
_NUMERIC_DAY = re.compile(r"(\d\d?)[./-](\d\d?)[./-](\d{4})\b")
_FIGURE = re.compile(r"[\W\d]*\d[\W\d]*")

Row = tuple[int, list[str]]
"""The number of its line, and its cells."""


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    read = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    stream, line = io.StringIO(text), 0
    while (start := stream.tell()) < len(text):
        reader = read(stream, strict=True)
        try:
            cells = next(reader)
            line += reader.line_num
        except csv.Error:  # a stray quote must not draw the rows below into its cell
            stream.seek(start)
            cells = next(read([stream.readline()]))
            line += 1
        filled = [cell.strip() for cell in cells]
        if any(filled):
            yield line, filled


def _usual_width(rows: list[Row]) -> tuple[int, int]:
    """How many rows have the commonest number of cells above one, and that number."""
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 1))


def _layout(text: str) -> tuple[str, Row | None]:
    """The delimiter, and the row of headings, above which there may be a title."""
    hint = _EXCEL_HINT.match(text)
    tried = {
        d: list(islice(_rows(text, d), ROWS_EXAMINED)) for d in (hint and hint[1]) or DELIMITERS
    }
    delimiter = max(tried, key=lambda delimiter: _usual_width(tried[delimiter]))
    rows = tried[delimiter][bool(hint) :]
    if rows and len(rows[0][1]) == 1 and rows[0][1][0].lower() in TEXT:
        return "\0", rows[0]  # one column, whose commas are part of the text
    return delimiter, _headings(rows)


def _headings(rows: list[Row]) -> Row | None:
    filled = [sum(map(bool, cells)) for _, cells in rows]
    fullest = max(filled, default=0)
    if fullest <= 1:
        return None
    at = next(number for number, count in enumerate(filled) if count > min(fullest / 2, 2))
    widest = filled.index(fullest)
    if _figures(rows[at][1]) and not _figures(rows[widest][1]) and widest < len(rows) - 1:
        at = widest  # a bank writes the account and the period above its table
    cells, below = rows[at][1], [cells for _, cells in rows[at + 1 :]]
    if _column(cells, TEXT) is not None:
        return rows[at]
    is_named = _column(cells, TITLE + DATED) is not None
    # A form's headings are its questions, which may be long.
    is_prose = any(len(cell) > LONGEST_HEADING and not cell.endswith("?") for cell in cells)
    is_data = _FIGURE.fullmatch(cells[0]) or (not is_named and (is_prose or _is_like(cells, below)))
    return None if is_data or not below else rows[at]


def _figures(cells: list[str]) -> list[int]:
    return [number for number, cell in enumerate(cells) if _FIGURE.fullmatch(cell)]


def _is_like(cells: list[str], below: list[list[str]]) -> bool:
    """Whether its only figure is one like those under it. Headings such as years come in a run."""
    figures = _figures(cells)
    if len(figures) != 1 or re.fullmatch(r"(?:19|20)\d\d", cells[figures[0]]):
        return False
    first, *others = (re.sub(r"\d+", "0", _cell(row, figures[0])) for row in [cells, *below])
    return first in others


def _column(headings: list[str], names: tuple[str, ...]) -> int | None:
    plain = [re.sub(r"[\W_]", "", heading.lower()) for heading in headings]
    return next((plain.index(name) for name in names if name in plain), None)


def _day_first(dates: Iterator[str]) -> bool | None:
    """One row with 31/01 tells how to read the 01/02 of another."""
    days = [(int(found[1]), int(found[2])) for found in map(_NUMERIC_DAY.match, dates) if found]
    first, second = (any(day[place] > 12 for day in days) for place in (0, 1))
    return None if first == second else first


def _date(written: str, day_first: bool | None) -> datetime | None:
    if day_first is not None and (found := _NUMERIC_DAY.match(written)):
        day, month = (found[1], found[2]) if day_first else (found[2], found[1])
        written = f"{found[3]}-{month:0>2}-{day:0>2}{written[found.end() :]}"
    return read_date(written)


def read(file: File, pages: Container[str] = ()) -> Iterator[Item]:
    """A row whose first cell is the slug of one of `pages` is imported from there instead."""
    csv.field_size_limit(MAX_RECORD)
    text = file.whole_text()
    delimiter, header = _layout(text)
    header_line, headings = header or (0, [])
    if not text.strip():
        raise Unreadable("It is empty.")
    body, title, tags, dated = (_column(headings, names) for names in (TEXT, TITLE, TAGS, DATED))
    taken = {body, tags, _column(headings, WRITTEN)}
    day_first = _day_first(_cell(cells, dated) for _, cells in _rows(text, delimiter))
    seen = Counter[int]()
    # Statements for two months may overlap, while two children's tables may have equal rows.
    table = re.sub(r"[\W\d_]", "", plain_name(file.name.name).rpartition(".")[0].lower())
    for line, cells in _rows(text, delimiter):
        place = f"line {line}"
        if line < header_line:
            yield Skipped(place, "The line stands above the table's headings.")
        if line <= header_line:
            continue
        if pages and slug(cells[0]) in pages:
            yield Skipped(place, "The row is imported from its own page.", expected=True)
            continue
        try:
            created = _date(_cell(cells, dated), day_first)
        except Invalid as error:
            if dated in taken:
                shown = f"{place}: {_cell(cells, dated)[:40]!r}"
                yield Skipped(shown, f"The row's date cannot be read. {error.message}")
                continue
            created = None  # it stays in the text
        fields = [
            (heading or f"Column {number + 1}", cell)
            for number, (heading, cell) in enumerate(zip_longest(headings, cells))
            if number not in taken
        ]
        labels = [tag for tag in re.split("[,;|]", _cell(cells, tags)) if tag.strip()]
        content = (
            paragraphs(_cell(cells, body), labelled(*fields))
            if headings
            else ", ".join(filter(None, cells))
        )
        # Two doses or two fares on one day are two rows.
        seen[said := hash((created, content))] += 1
        # Often only the file's name says whose figures these are.
        of_row = [ROW_TAG, f"document:{file.name.name}"]
        is_a_note = _cell(cells, body) and created
        yield Note(
            place,
            f"{'' if is_a_note else table}/{created}/{seen[said]}",
            content,
            _cell(cells, title) or None,
            file.name.parent.parts,
            tags=labels if is_a_note else [*of_row, *labels],
            created=created,
            kind="rows",
        )


def _cell(cells: list[str], column: int | None) -> str:
    return cells[column] if column is not None and column < len(cells) else ""


FORMAT = Format("tables", lambda file: file.suffix in (".csv", ".tsv"), read, fallback=True)
