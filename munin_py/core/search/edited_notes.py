"""An edit, a correction or a move dates a note anew, but what it goes on saying is no newer."""

from dataclasses import replace

from munin_py.core.memory.entry import Entry
from munin_py.core.memory.reader import Reader
from munin_py.core.memory.sameness import CHARACTERS_COMPARED, bears_on
from munin_py.core.search.calendar import first_said
from munin_py.ground.text.prose import sentences

MAY_BE_OLDER = f"""
    +occurred_at IS NULL AND length(content) <= {CHARACTERS_COMPARED} AND (
        supersedes NOT NULL
        OR EXISTS (SELECT 1 FROM revisions r WHERE r.entry = seq AND r.updated_at < ?2)
        OR created_at IN (SELECT deleted_at FROM entries WHERE deleted_at NOT NULL)
    )
"""
"""The SQL condition for an entry whose words may date from before the time `?2`."""


def as_last_said(reader: Reader, entry: Entry) -> Entry:
    """Dated when its newest sentence was written."""
    return replace(entry, updated_at=max(_said(reader, entry).values(), default=entry.updated_at))


def begun_at(reader: Reader, entry: Entry) -> str:
    """When its oldest sentence was written."""
    return min(_said(reader, entry).values(), default=entry.dated_at)


def as_it_was(reader: Reader, entry: Entry, moment: str) -> Entry | None:
    """With the sentences that it had then, unless something added since bears on them."""
    said = _said(reader, entry)
    kept = " ".join(sentence for sentence in said if said[sentence] < moment)
    added = "\n".join(sentence for sentence in said if said[sentence] >= moment)
    if not kept or bears_on(added, kept):
        return None
    return replace(entry, content=kept) if added else entry


def _said(reader: Reader, entry: Entry) -> dict[str, str]:
    is_short = len(entry.content) <= CHARACTERS_COMPARED
    return first_said(reader, entry, sentences(entry.content)) if is_short else {}
