"""What the readers of documents share."""

import io
import re
from collections import Counter
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import PurePosixPath

from munin_py.features.transfer.formats._conversations import EXTERNAL
from munin_py.features.transfer.items import Skipped
from munin_py.features.transfer.notes import Note
from munin_py.features.transfer.source import File

LOCKED = "It is locked with a password. Save a copy without one, and import that."
# Some programs number their items 1, 2, 3, and the next file does the same.
SHORTEST_ID = 12
_FOLD_IN_LETTER = re.compile(rb"\r?\n[ \t](?=[\x80-\xbf])")


def document(file: File, text: str, created: datetime | None, updated: datetime | None) -> Note:
    """A whole file as one entry. Anyone may have written it, so it is marked as from outside."""
    return Note(
        "",
        str(file.name),
        text,
        file.name.stem,
        file.name.parent.parts,
        tags=[EXTERNAL, f"document:{file.name.name}"],
        created=created,
        updated=updated or created or file.modified,
        revisable_in=file.source,
        kind="documents",
    )


def attachment(place: str, name: str | None) -> Skipped:
    reason = "Attachments are not imported. Save those that you want as files, and import them."
    return Skipped(", ".join(filter(None, [place, name])), reason)


def folded_text(file: File) -> str:
    """Calendars and contacts wrap their lines by bytes, at times in the middle of a letter."""
    with file.binary() as stream:
        mended = _FOLD_IN_LETTER.sub(b"", stream.read())
    return replace(file, name=PurePosixPath(), opener=partial(io.BytesIO, mended)).whole_text()


def labelled(*fields: tuple[str, object]) -> str:
    return "\n".join(f"{name}: {value}" for name, value in fields if value)


def paragraphs(*texts: str | None) -> str:
    return "\n\n".join(text for text in texts if text and text.strip())


class Identities(Counter[str]):
    """Two items of one file are two items, even if they claim the same id."""

    def distinct(self, identity: str) -> str:
        self[identity] += 1
        return identity if self[identity] == 1 else f"{identity}/{self[identity]}"
