"""E-mails saved as .eml, one log each."""

import email
import email.policy
import re
from collections.abc import Iterator
from datetime import UTC
from email.headerregistry import HeaderRegistry
from email.message import EmailMessage
from typing import Any

from munin_py.features.transfer.formats._conversations import EXTERNAL
from munin_py.features.transfer.formats._documents import attachment, labelled, paragraphs
from munin_py.features.transfer.formats._html import (
    as_markdown,
    decoded,
    garbled,
    parse_html,
    take_out_hidden,
)
from munin_py.features.transfer.items import Format, Item, Skipped
from munin_py.features.transfer.notes import Note
from munin_py.features.transfer.source import File

HEADERS = ("Subject", "From", "To", "Cc", "Date")
_SOFT_BREAK = re.compile(r"(?<!^--) \r?\n(?![>\r\n])", re.MULTILINE)


def _policy() -> Any:
    """Addresses and ids are read as text, since their parser fails on some that are in use."""
    headers = HeaderRegistry()
    for name in ("from", "to", "cc", "message-id"):
        del headers.registry[name]
    return email.policy.default.clone(header_factory=headers)


def read(file: File) -> Iterator[Item]:
    with file.binary() as stream:
        whole = stream.read().removeprefix(b"\xef\xbb\xbf")
    message = email.message_from_bytes(whole, policy=_policy())
    sent = getattr(message["Date"], "datetime", None)
    pieces = list(_message(message))
    yield Note(
        "",
        str(message["Message-ID"]),
        paragraphs(*(piece for piece in pieces if isinstance(piece, str))).replace("\r\n", "\n"),
        folders=file.name.parent.parts,
        tags=[EXTERNAL, "type:email", f"document:{file.name.name}"],
        created=sent.replace(tzinfo=sent.tzinfo or UTC) if sent else file.modified,
        kind="emails",
    )
    yield from (piece for piece in pieces if isinstance(piece, Skipped))


def _message(message: EmailMessage) -> Iterator[str | Skipped]:
    yield labelled(*((name, " ".join(message.get(name, "").split())) for name in HEADERS))
    yield from _part(message)


def _part(part: Any) -> Iterator[str | Skipped]:
    kind = part.get_content_type()
    if kind == "message/rfc822" and part.is_multipart():
        yield from _message(part.get_payload(0))
    elif kind == "multipart/alternative" and part.is_multipart():
        # The plain form is sometimes only "View this e-mail in your browser".
        yield from max((list(_part(form)) for form in part.iter_parts()), key=_length, default=())
    elif part.is_multipart():
        for inner in part.get_payload():
            yield from _part(inner)
    elif kind in ("text/plain", "text/html") or kind.startswith("multipart/"):
        yield from _text(part, is_html=kind == "text/html")
    else:
        yield attachment("", part.get_filename() or kind)


def _text(part: Any, *, is_html: bool) -> Iterator[str | Skipped]:
    text = decoded(part.get_payload(decode=True), part.get_content_charset(), is_html=is_html)
    if is_html:
        page = parse_html(text)
        yield from take_out_hidden(page)
        text = as_markdown(page)
    elif str(part.get_param("format")).lower() == "flowed":
        text = _SOFT_BREAK.sub("" if str(part.get_param("delsp")).lower() == "yes" else " ", text)
    yield text.strip()
    yield from garbled(text)


def _length(pieces: list[str | Skipped]) -> int:
    return sum(len(piece) for piece in pieces if isinstance(piece, str))


FORMAT = Format("email", lambda file: file.suffix == ".eml", read)
