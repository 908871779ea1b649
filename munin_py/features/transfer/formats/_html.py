"""The text that a reader sees in HTML: a web page, an e-mail, a note or a converted document."""

import codecs
import re
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

from munin_py.features.transfer.items import Skipped

if TYPE_CHECKING:
    from bs4 import BeautifulSoup, Tag

HIDDEN = "Text that is hidden from its reader is not imported."
GARBLED = "Some letters are not in the file's character set. Save it as UTF-8, and import that."
NOT_SHOWN = ["head", "script", "style", "template", "noscript", "svg"]
# The converter would run these together with their neighbours.
BLOCKS = [
    *("address", "aside", "button", "center", "details", "fieldset", "figure", "footer"),
    *("form", "header", "legend", "main", "summary"),
]
# The converter recurses, and tags that are never closed nest without end.
DEEPEST = 150
LONGEST_REPEATED = 200
# Programs name a character set and write a wider one. Browsers read them so too.
WIDER = {
    "ascii": "utf-8",
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "tis-620": "cp874",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "euc_kr": "cp949",
    "shift_jis": "cp932",
}
OTHER_NAMES = {"windows-874": "cp874", "iso-8859-8-i": "iso-8859-8"}
_HIDING = re.compile(r"(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_RAISED = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
_EXPONENT = re.compile("[-+−]?[0-9]+")


def decoded(data: bytes, charset: str | None, *, is_html: bool) -> str:
    """By the character set that it came with or names, and otherwise as UTF-8."""
    from bs4.dammit import EncodingDetector

    data, marked = EncodingDetector.strip_byte_order_mark(data)
    own = is_html and EncodingDetector.find_declared_encoding(data, True, True)
    # What could be found as ASCII is not in UTF-16, whatever it says.
    named = marked or charset or (own if own and not own.startswith("utf-16") else "utf-8")
    try:
        name = codecs.lookup(OTHER_NAMES.get(named, named)).name
        return data.decode(WIDER.get(name, name), errors="replace")
    except LookupError:
        return data.decode(errors="replace")


def garbled(text: str) -> list[Skipped]:
    return [Skipped("", GARBLED)] if "\ufffd" in text else []


def parse_html(html: str) -> "BeautifulSoup":
    from bs4 import BeautifulSoup, UnusualUsageWarning

    with warnings.catch_warnings(action="ignore", category=UnusualUsageWarning):
        return BeautifulSoup(html, "lxml")


def take_out_hidden(page: "BeautifulSoup") -> list[Skipped]:
    """A page may hide its whole body until a script has run, so that stays."""
    hidden = [
        tag.extract()
        for tag in page.find_all()
        if tag.name not in ("html", "body")
        and (
            tag.get("hidden") not in (None, "until-found") or _HIDING.search(str(tag.get("style")))
        )
    ]
    return [Skipped("", HIDDEN)] if any(tag.get_text(strip=True) for tag in hidden) else []


def box(is_ticked: bool) -> str:
    return "[x] " if is_ticked else "[ ] "


def as_markdown(page: "BeautifulSoup") -> str:
    """Of a picture, its description is kept, and of a form what is filled in."""
    from markdownify import MarkdownConverter

    for unseen in page.find_all(NOT_SHOWN):
        unseen.extract()
    for shown in page.find_all(["img", "input", "select"]):
        shown.replace_with(_in_words(shown))
    for drawn in page.select("div.checkbox-on:empty, div.checkbox-off:empty"):  # by Notion
        drawn.replace_with(box("checkbox-on" in drawn["class"]))
    for link in page.find_all("a"):
        if not str(link.get("href")).startswith(("http:", "https:", "mailto:")):
            link.attrs.clear()
    for raised in page.find_all("sup"):  # or 10³ would be 103
        if _EXPONENT.fullmatch(raised.get_text()):
            raised.string = raised.get_text().translate(_RAISED)
    for block in page.find_all(BLOCKS):
        block.name = "div"
    _flatten(page, DEEPEST)
    for table in page.find_all("table"):
        if table.get("role") == "presentation" or table.find("table"):  # only lays out the page
            for part in [table, *_rows(table), *(c for row in _rows(table) for c in _cells(row))]:
                part.name = "div"
        elif table.find(rowspan=True):
            _repeat_merged_cells(page, table)
    converter = MarkdownConverter(
        heading_style="atx",
        bullets="-",
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
        strip=["video"],
    )
    return str(converter.convert_soup(page)).replace("\xa0", " ").strip()


def _in_words(tag: "Tag") -> str:
    kind = str(tag.get("type")).lower()
    if tag.name == "select":
        return ", ".join(option.get_text() for option in tag.select("option[selected]"))
    if tag.name == "img":
        return str(tag.get("alt") or "")
    if kind in ("checkbox", "radio"):
        return box(tag.has_attr("checked"))
    return "" if kind in ("hidden", "password") else str(tag.get("value") or "")


def _flatten(tag: "Tag", levels: int) -> None:
    for inner in tag.find_all(recursive=False):
        if levels:
            _flatten(inner, levels - 1)
        else:
            inner.replace_with(f"\n{inner.get_text(chr(10))}\n")


def _rows(table: "Tag") -> list["Tag"]:
    return [row for row in table.find_all("tr") if row.find_parent("table") is table]


def _cells(row: "Tag") -> Iterator["Tag"]:
    return iter(row.find_all(["td", "th"], recursive=False))


def _span(cell: "Tag", name: str) -> int:
    written = str(cell.get(name))
    return max(1, int(written)) if re.fullmatch("[0-9]{1,3}", written) else 1


def _repeat_merged_cells(page: "BeautifulSoup", table: "Tag") -> None:
    """Markdown has no cell that spans rows, and those below would slip into the wrong column."""
    above: dict[int, tuple[Tag, int]] = {}  # by column: the cell, and the last row that it covers
    for number, row in enumerate(_rows(table)):
        own, column = _cells(row), 0
        while True:
            merged, last = above.get(column, (row, -1))
            if last >= number:
                cell = page.new_tag("td", colspan=str(_span(merged, "colspan")))
                text = merged.get_text(" ", strip=True)
                cell.string = text if len(text) <= LONGEST_REPEATED else ""
            elif following := next(own, None):
                cell = following
                above[column] = cell, number + _span(cell, "rowspan") - 1
            else:
                break
            row.append(cell)
            column += _span(cell, "colspan")
