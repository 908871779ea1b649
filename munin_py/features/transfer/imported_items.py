"""The record of what imports have brought in, which makes a second run add nothing."""

import hashlib
from collections.abc import Sequence

from apsw import Connection

from munin_py.core.access.caller import UPKEEP
from munin_py.core.memory.entry import Entry, lineage
from munin_py.core.memory.reader import Writer


def fingerprint(*parts: object) -> bytes:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=12).digest()


def part_mark(namespace: str, source: str | None, identity: str, number: int) -> bytes:
    """Names a part of a note whatever it says, so that a later text finds the entry it became."""
    return fingerprint(namespace, source, identity, number)


def is_known(db: Connection, mark: bytes) -> bool:
    return bool(db.execute("SELECT count(*) FROM imported WHERE fingerprint = ?", (mark,)).get)


def remember(db: Connection, mark: bytes, entry: Entry | None = None) -> None:
    version = (entry.id, entry.updated_at) if entry else (None, None)
    db.execute("INSERT OR REPLACE INTO imported VALUES (?, ?, ?)", (mark, *version))


def version_of(db: Connection, mark: bytes) -> tuple[str, str] | None:
    """The id and updated_at of the entry that an item last became."""
    sql = "SELECT entry_id, updated_at FROM imported WHERE fingerprint = ?"
    version: tuple[str, str] | None = db.execute(sql, (mark,)).get
    return version


def note_added(db: Connection, run: int | None, seq: int) -> None:
    if run is not None:
        db.execute("INSERT OR IGNORE INTO import_entries (import, entry) VALUES (?, ?)", (run, seq))


def note_updated(
    db: Connection, run: int | None, entry: Entry, place: bytes, replaced: tuple[str, str]
) -> None:
    """Of several texts in one run, the last is noted as replacing what was there before it."""
    if run is not None:
        db.execute(
            """
            INSERT INTO import_entries VALUES (?1, ?2, ?3, ?4, ?5, ?6, NULL)
            ON CONFLICT DO UPDATE SET written_at = ?4
            """,
            (run, entry.seq, place, entry.updated_at, *replaced),
        )


def tie_mark(db: Connection, mark: bytes, seq: int, *, names_version: bool = False) -> None:
    """Let a mark go when the import that gave the entry its text is removed."""
    db.execute(
        """
        INSERT OR IGNORE INTO import_marks SELECT ?, import, entry, ? FROM import_entries
        WHERE entry = ? AND removal IS NULL ORDER BY import DESC LIMIT 1
        """,
        (mark, names_version, seq),
    )


def came_in(db: Connection, run: int | None, mark: bytes) -> bool:
    sql = "SELECT count(*) FROM import_marks WHERE fingerprint = ? AND +import = ?"
    return bool(db.execute(sql, (mark, run)).get)


def forgetting_mark(entry_id: str) -> bytes:
    return fingerprint("forgotten", entry_id)


def remember_forgotten(writer: Writer, entries: Sequence[Entry]) -> None:
    """An export made earlier must not bring these back."""
    is_asked = writer.caller.principal != UPKEEP.principal
    for entry in entries:
        if is_asked and not moved_to(writer.db, entry.id):
            remember_erasure(writer, forgetting_mark(entry.id))
        else:
            remember(writer.db, forgetting_mark(entry.id))
        if entry.superseded_by and not is_asked:
            remember(writer.db, fingerprint("left the bin", entry.id))


def remember_erasure(writer: Writer, mark: bytes) -> None:
    """A mark of what someone had erased on purpose. Only these have a time and no entry."""
    writer.db.execute("INSERT OR REPLACE INTO imported VALUES (?, NULL, ?)", (mark, writer.now))


def erasures(db: Connection) -> set[bytes]:
    sql = "SELECT fingerprint FROM imported WHERE entry_id IS NULL AND updated_at NOT NULL"
    return {mark for (mark,) in db.execute(sql)}


def was_erased(db: Connection, entry_id: str) -> bool:
    """Whether it was forgotten on purpose, and did not just move or leave the bin."""
    version = version_of(db, forgetting_mark(entry_id))
    return bool(version and version[1])


def left_the_bin_corrected(db: Connection, entry_id: str) -> bool:
    """The history tells this only of an entry's last correction."""
    return is_known(db, fingerprint("left the bin", entry_id))


def was_forgotten(db: Connection, entry_id: str) -> bool:
    return is_known(db, forgetting_mark(entry_id))


def remember_move(writer: Writer, old: Entry, new: Entry) -> None:
    """A move may forget the entry where it was, which a restore must not take for its end."""
    for member in lineage(writer.db, old):
        remember(writer.db, fingerprint("moved", member.id), new)


def moved_to(db: Connection, entry_id: str) -> str | None:
    """The id that an entry has after its last move, if it was moved."""
    last = None
    while version := version_of(db, fingerprint("moved", last or entry_id)):
        last = version[0]
    return last


def taken_mark(entry_id: str, updated_at: str) -> bytes:
    """Names a version that an import gave to an entry that was here already."""
    return fingerprint("taken", entry_id, updated_at)


def is_restored(db: Connection, mark: bytes) -> bool:
    return bool(db.execute("SELECT count(*) FROM restored WHERE fingerprint = ?", (mark,)).get)


def restored_number(db: Connection, mark: bytes) -> int:
    return db.execute("SELECT number FROM restored WHERE fingerprint = ?", (mark,)).get or 0


def note_restored(db: Connection, mark: bytes, number: int | None = None) -> None:
    db.execute("INSERT OR IGNORE INTO restored VALUES (?, ?)", (mark, number))
