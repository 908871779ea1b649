"""Which entries a text was made from, and which of its versions are still wholly a machine's.

Wherever the text goes, the ties must follow: edited or not, it may quote its sources.
"""

import json
from collections.abc import Iterator, Sequence

from apsw import Connection

from munin_py.core.memory.entry import (
    SYNTHESIS_TAG,
    Entry,
    lineage,
    stored_entries,
    stored_entry,
    stored_versions,
)
from munin_py.core.memory.reader import Reader


def tie(db: Connection, entry: Entry, sources: Sequence[Entry]) -> None:
    db.executemany(
        "INSERT OR IGNORE INTO derivations VALUES (?, ?)",
        [(source.seq, entry.seq) for source in sources],
    )


def untie(db: Connection, entry: Entry, sources: Sequence[Entry]) -> None:
    db.executemany(
        "DELETE FROM derivations WHERE (source, entry) = (?, ?)",
        [(source.seq, entry.seq) for source in sources],
    )


def sources_of(db: Connection, entry: Entry) -> list[Entry]:
    return stored_entries(db, "seq IN (SELECT source FROM derivations WHERE entry = ?)", entry.seq)


def made_from(db: Connection, entries: Sequence[Entry]) -> list[Entry]:
    """What was made directly from any of these."""
    return stored_entries(
        db,
        "seq IN (SELECT entry FROM json_each(?) CROSS JOIN derivations ON source = value)",
        json.dumps([entry.seq for entry in entries]),
    )


def moved_from(reader: Reader, entries: Sequence[Entry]) -> Iterator[Entry]:
    """An entry that was moved left its earlier self in the bin, at the moment of its making."""
    db, seen, waiting = reader.db, {entry.seq for entry in entries}, list(entries)
    for entry in waiting:
        same_moment = "deleted_at = ? AND superseded_by IS NULL AND namespace != ?"
        for earlier in stored_entries(db, same_moment, entry.created_at, entry.namespace):
            if earlier.content == next(stored_versions(db, entry))[1].content:
                members = [member for member in lineage(db, earlier) if member.seq not in seen]
                seen.update(member.seq for member in members)
                waiting += members
                yield from members


def authorship(db: Connection, entry: Entry) -> Iterator[tuple[int | None, Entry, bool]]:
    """Each of `stored_versions`, and whether a person or an assistant wrote any of its text."""
    earlier, written = stored_entry(db, "id = ?", entry.supersedes), set[int]()
    for revision, version in stored_versions(db, entry):
        is_written = (
            not version.has_tag(SYNTHESIS_TAG)
            or hash(version.content) in written
            or _was_added_to(db, earlier, version)
        )
        if is_written:
            written.add(hash(version.content))
        yield revision, version, is_written
        earlier = version


def _was_added_to(db: Connection, earlier: Entry | None, version: Entry) -> bool:
    """In stores and exports of format 1, a machine's text kept its tag when someone patched it."""
    if earlier is None or version.kind or not earlier.has_tag(SYNTHESIS_TAG):
        return False
    has_grown = earlier.content in version.content and earlier.content != version.content
    query = "SELECT count(*) FROM principals WHERE id = ?"
    return has_grown and bool(db.execute(query, (version.writer,)).get)


def has_written_version(db: Connection, entry: Entry) -> bool:
    return any(is_written for _, _, is_written in authorship(db, entry))


def is_machine_made(db: Connection, entry: Entry) -> bool:
    """Whether what it says now is wholly a machine's."""
    return not [is_written for _, _, is_written in authorship(db, entry)][-1]
