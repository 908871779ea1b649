"""HTML files and saved web pages, also as a single .mhtml file."""

import email
import email.policy
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import PurePosixPath

from munin_py.features.transfer.formats._documents import document, labelled, paragraphs
from munin_py.features.transfer.formats._html import (
    as_markdown,
    decoded,
    garbled,
    parse_html,
    take_out_hidden,
)
from munin_py.features.transfer.items import Format, Item, Skipped
from munin_py.features.transfer.source import File

PLAIN = (".html", ".htm", ".xhtml")
PACKED = (".mhtml", ".mht")


def read(file: File) -> Iterator[Item]:
    address = charset = None
    with file.binary() as stream:
        html = stream.read()
    if file.suffix in PACKED:
        whole = email.message_from_bytes(html, policy=email.policy.default)
        main = next(part for part in whole.walk() if part.get_content_type() == "text/html")
        address, packed = main["Content-Location"], main.get_payload(decode=True)
        assert isinstance(packed, bytes)
        html, charset = packed, main.get_content_charset()
    page = parse_html(decoded(html, charset, is_html=True))
    title = " ".join(page.title.get_text().split()) if page.title else ""
    if canonical := page.find("link", rel="canonical"):
        address = canonical.get("href")
    published = None
    if dated := page.find("meta", property="article:published_time"):
        with suppress(ValueError):
            published = datetime.fromisoformat(str(dated.get("content")))
    for menu in page.find_all("nav"):
        menu.extract()
        yield Skipped("", "A web page's menus are not imported.", expected=True)
    yield from take_out_hidden(page)
    text = as_markdown(page)
    yield from garbled(text)
    heading = f"# {title}" if title and title not in text[: len(title) + 200] else None
    whole_text = paragraphs(heading, labelled(("Address", address)), text) if text else ""
    yield document(file, whole_text, published, None)


def passes_over(file: File) -> str | None:
    """A browser puts the scripts and frames of Page.html in a folder such as Page_files."""
    for folder in file.name.parents:
        for mark in "_-":
            page = str(folder).rpartition(mark)[0]
            is_saved = page and any(PurePosixPath(page + end) in file.listing for end in PLAIN)
            if is_saved and folder.name.rpartition(mark)[2].lower() in _FILES:
                return "It is a script, style or frame of a saved web page."
    return None


# The word is in the browser's language.
_FILES = {"files", "dateien", "fichiers", "archivos", "filer", "bestanden", "file", "pliki"}

FORMAT = Format(
    "documents",
    lambda file: file.suffix in PLAIN + PACKED,
    read,
    fallback=True,
    passes_over=passes_over,
)
