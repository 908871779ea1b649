"""Word documents, with their tables, footnotes, comments, headers and footers."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from xml.etree import ElementTree

from munin_py.features.transfer.faults import Unreadable
from munin_py.features.transfer.formats._documents import LOCKED, document, paragraphs
from munin_py.features.transfer.formats._html import HIDDEN, as_markdown, parse_html
from munin_py.features.transfer.items import Format, Item, Skipped
from munin_py.features.transfer.source import File, check_expansion

# Word's old format, which also wraps a document that is locked.
COMPOUND_FILE = bytes.fromhex("d0cf11e0")
_MARGIN = re.compile(r"word/(?:header|footer)\d*\.xml")
_WITH_TEXT = re.compile(r"word/(?:document|header|footer|footnotes|endnotes|comments)\d*\.xml")
NOT_TEXT = "Pictures, charts and objects in a document are not imported."
# The converter drops the first of each pair, with the text in it, and reads the second.
READ_AS = {
    **dict.fromkeys(("fldSimple", "dir", "bdo", "ruby", "rubyBase"), "customXml"),
    "cr": "br",
    "ptab": "tab",
    "dstrike": "strike",
}
_INSERTED = ("word/media/", "word/embeddings/", "word/charts/chart", "word/diagrams/data")


def read(file: File) -> Iterator[Item]:
    import mammoth

    if file.suffix == ".doc":
        raise Unreadable("It is in Word's old format. Save it as .docx, and import that.")
    if file.start.startswith(COMPOUND_FILE):
        raise Unreadable(LOCKED)
    with file.binary() as stream, zipfile.ZipFile(stream) as parts:
        check_expansion(file.size, sum(part.file_size for part in parts.infolist()))
        readable, left_out = _readable(parts)
        converted = mammoth.convert_to_html(
            readable,
            style_map="comment-reference => sup\nbr[type='page'] => br\nbr[type='column'] => br",
            convert_image=mammoth.images.img_element(lambda picture: {}),
        )
        margins = dict.fromkeys(_margins(zipfile.ZipFile(readable)))
        text = paragraphs(as_markdown(parse_html(converted.value)), *margins)
        yield document(file, text, _date(parts, "created"), _date(parts, "modified"))
        yield from left_out
        for name in parts.namelist():
            if name.startswith(_INSERTED) and not name.endswith("/"):
                yield Skipped(name, NOT_TEXT)


def _readable(parts: zipfile.ZipFile) -> tuple[io.BytesIO, list[Skipped]]:
    """A copy in which the converter finds what Word shows, and what is left out of that."""
    copy, left_out = io.BytesIO(), list[Skipped]()
    with zipfile.ZipFile(copy, "w") as written:
        for name in parts.namelist():
            if _WITH_TEXT.fullmatch(name):
                root = ElementTree.fromstring(parts.read(name))
                left_out += _show_as_word_does(root)
                written.writestr(name, ElementTree.tostring(root, encoding="utf-8"))
            elif name.endswith((".xml", ".rels")):
                written.writestr(name, parts.read(name))
    return copy, list(dict.fromkeys(left_out))


def _show_as_word_does(root: ElementTree.Element) -> Iterator[Skipped]:
    space = root.tag[: root.tag.find("}") + 1]
    for run in list(root.iter(f"{space}r")):
        hidden = run.find(f"{space}rPr/{space}vanish")
        if hidden is not None and hidden.get(f"{space}val") not in ("0", "false", "off"):
            if run.findtext(f"{space}t", "").strip():
                yield Skipped("", HIDDEN)
            del run[:]
    for name, known in READ_AS.items():
        for element in root.iter(space + name):
            element.tag = space + known
    for name, place in (("oMath", "equations"), ("altChunk", "inserted files")):
        if root.find(f".//{{*}}{name}") is not None:
            yield Skipped(place, NOT_TEXT)


def _margins(parts: zipfile.ZipFile) -> Iterator[str]:
    for name in filter(_MARGIN.fullmatch, parts.namelist()):
        for paragraph in ElementTree.fromstring(parts.read(name)).iterfind(".//{*}p"):
            shown = (e for e in paragraph.iter() if e.tag.endswith(("}t", "}tab", "}br")))
            yield "".join(element.text or " " for element in shown).strip()


def _date(parts: zipfile.ZipFile, name: str) -> datetime | None:
    with suppress(KeyError, ValueError):
        properties = ElementTree.fromstring(parts.read("docProps/core.xml"))
        return datetime.fromisoformat(properties.findtext(f"{{*}}{name}", ""))
    return None


def passes_over(file: File) -> str | None:
    is_lock = file.name.name.startswith("~$")
    return "Office keeps this file while a document is open." if is_lock else None


FORMAT = Format(
    "documents", lambda file: file.suffix in (".docx", ".doc"), read, passes_over=passes_over
)
