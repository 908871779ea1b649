"""PDF files, one entry a page, so that a hit says where to look."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import datetime
from typing import Any

from munin_py.features.transfer.faults import Unreadable
from munin_py.features.transfer.formats._conversations import EXTERNAL
from munin_py.features.transfer.formats._documents import LOCKED, attachment, paragraphs
from munin_py.features.transfer.items import Format, Item, Skipped
from munin_py.features.transfer.notes import Note
from munin_py.features.transfer.source import File

SCAN = "It has no text, only pictures of it. Run it through text recognition (OCR) first."
NAME_IN_KEY = 60
# PDFium marks where it joined a hyphenated word, and passes on control codes of odd fonts.
_NOT_TEXT = re.compile("[\0-\x08\x0b-\x1f\ufffe]")


def read(file: File) -> Iterator[Item]:
    import pypdfium2

    with file.binary() as stream:
        try:
            pdf = pypdfium2.PdfDocument(stream)
        except pypdfium2.PdfiumError as error:
            if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
                raise Unreadable(LOCKED) from None
            raise
        with closing(pdf):
            pdf.init_forms()
            yield from _pages(file, pdf)


def _pages(file: File, pdf: Any) -> Iterator[Item]:
    written = _date(pdf.get_metadata_value("CreationDate")) or file.modified
    blank = []
    for number in range(1, len(pdf) + 1):
        file.position = file.size * number // len(pdf)
        with closing(pdf[number - 1]) as page, closing(page.get_textpage()) as layer:
            typed = dict.fromkeys(_typed_on(page, pdf.formenv))  # each button of a choice says it
            text = _NOT_TEXT.sub("", paragraphs(layer.get_text_range(), *typed)).strip()
        if not text:
            blank.append(Skipped(f"page {number}", "The page is blank, or a picture with no text."))
            continue
        yield Note(
            f"page {number}",
            f"{file.digest}/{number}",
            f"{file.name.name}, page {number}\n\n{text}",
            f"{file.name.stem[:NAME_IN_KEY]} page {number}",
            file.name.parent.parts,
            tags=[EXTERNAL, f"document:{file.name.name}", f"page:{number}"],
            created=written,
            essence=text,
            kind="pages",
            part_of=("documents", file.digest),
        )
    if len(blank) == len(pdf):
        raise Unreadable(SCAN)
    yield from blank
    for number in range(pdf.count_attachments()):
        yield attachment("", pdf.get_attachment(number).get_name())


def _typed_on(page: Any, form: Any) -> Iterator[str]:
    """Comments, and what was filled in on a form. They are not part of the page's text."""
    from pypdfium2 import raw

    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        mark = raw.FPDFPage_GetAnnot(page, number)
        try:
            kind = raw.FPDFAnnot_GetSubtype(mark)
            if raw.FPDFAnnot_GetFlags(mark) & raw.FPDF_ANNOT_FLAG_HIDDEN:
                continue
            if kind == raw.FPDF_ANNOT_WIDGET:
                yield _filled_in(mark, form)
            elif kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
                yield _text(raw.FPDFAnnot_GetStringValue, mark, b"Contents")
        finally:
            raw.FPDFPage_CloseAnnot(mark)


def _filled_in(mark: Any, form: Any) -> str:
    """A choice, or a field that is shown twice, has its name and value only in the form."""
    from pypdfium2 import raw

    def field(of_form: Callable[..., int], own: bytes) -> str:
        return _text(of_form, form, mark) or _text(raw.FPDFAnnot_GetStringValue, mark, own)

    value = field(raw.FPDFAnnot_GetFormFieldValue, b"V")
    label = field(raw.FPDFAnnot_GetFormFieldAlternateName, b"TU")
    name = label or field(raw.FPDFAnnot_GetFormFieldName, b"T") or "Filled in"
    return "" if value in ("", "Off") else f"{name.rstrip(': ')}: {value}"


def _text(getter: Callable[..., int], *asked: object) -> str:
    import ctypes

    size = getter(*asked, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(*asked, buffer, size)
    return bytes(buffer)[:-2].decode("utf-16-le", errors="replace").replace("\r", "\n")


def _date(written: str) -> datetime | None:
    """A PDF writes D:20300131090500+01'00'."""
    digits = written.removeprefix("D:").replace("'", "")
    with suppress(ValueError):
        return datetime.fromisoformat(f"{digits[:8]}T{digits[8:].partition('Z')[0] or '00'}")
    return None


FORMAT = Format(
    "documents", lambda file: file.suffix == ".pdf" or file.start.startswith(b"%PDF-"), read
)
