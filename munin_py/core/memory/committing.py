"""The end of the write path: a checked change, its revision and its feed row, together."""

from dataclasses import replace

from munin_py.core.access.levels import Level
from munin_py.core.memory.derivations import moved_from
from munin_py.core.memory.entry import (
    Change,
    Entry,
    insert_entry,
    insert_revision,
    stored_entries,
    update_entry,
)
from munin_py.core.memory.feed import RAISE, record_change
from munin_py.core.memory.reader import Reader, Writer
from munin_py.ground.clock import shifted


def guard(reader: Reader, change: Change) -> None:
    for feature in reader.memory.features:
        for check in feature.guards:
            check(reader, change)


def notify(writer: Writer, change: Change) -> None:
    for feature in writer.memory.features:
        for follow in feature.followers:
            follow(writer, change)


def next_stamp(
    reader: Reader, namespace: str, key: str | None, previous: Entry | None, at: str | None = None
) -> str:
    """Now, or just after the key's latest change: versions rise even if the clock does not."""
    latest = previous.updated_at if previous else None
    if key is not None and (previous is None or previous.deleted_at):
        latest = reader.db.execute(
            "SELECT max(deleted_at) FROM entries WHERE key = ? AND namespace = ?", (key, namespace)
        ).get
    at = at or reader.now
    return at if latest is None or at > latest else shifted(latest, milliseconds=1)


def commit(writer: Writer, change: Change) -> None:
    """Store a new entry, a correction, or a new version of an entry."""
    before, after = change.before, change.after
    assert after
    if before and before.id == after.id:
        insert_revision(writer.db, before)
        update_entry(writer.db, after)
    else:
        if before:
            writer.db.execute(
                "UPDATE entries SET superseded_by = ? WHERE seq = ?", (after.id, before.seq)
            )
        insert_entry(writer.db, after)
    is_raised = before is not None and before.id == after.id and after.level > before.level
    record_change(writer, change.action, after, before.level if before and is_raised else None)
    notify(writer, change)
    if before and is_raised:
        _raise_copies(writer, after)
    elif before:
        raise_level(writer, replace(before, superseded_by=after.id), after.level)


def revise(writer: Writer, entry: Entry, changed: Entry, action: str = "update") -> None:
    """Store the server's own change to a live entry as its next version, with no checks."""
    at = next_stamp(writer, entry.namespace, entry.key, entry)
    commit(writer, Change(action, entry, replace(changed, updated_at=at, valid_from=at)))


def raise_level(writer: Writer, entry: Entry, level: Level) -> None:
    """Raise an entry where it lies, with no new version, and its history and copies with it."""
    if entry.level < level:
        _raise_copies(writer, _raise_one(writer, entry, level))


def _raise_one(writer: Writer, entry: Entry, level: Level) -> Entry:
    raised = replace(entry, level=level)
    writer.db.execute("UPDATE entries SET level = ? WHERE seq = ?", (level, entry.seq))
    record_change(writer, RAISE, raised, entry.level)
    if entry.is_live:
        notify(writer, Change(RAISE, entry, raised))
    return raised


def _raise_copies(writer: Writer, raised: Entry) -> None:
    """Its earlier versions, what it corrected or was moved from, and all made from any of them."""
    db, level, pending = writer.db, raised.level, [raised]
    lower = "(id = ? OR seq IN (SELECT entry FROM derivations WHERE source = ?)) AND level < ?"
    while pending:
        entry = pending.pop()
        db.execute(
            """
            UPDATE revisions SET level = max(level, :level) WHERE entry = :seq;
            UPDATE changes SET level = max(level, :level)
            WHERE namespace = :namespace AND entry_id = :id
            """,
            {"level": level, "seq": entry.seq, "id": entry.id, "namespace": entry.namespace},
        )
        copies = stored_entries(db, lower, entry.supersedes, entry.seq, level)
        # A correction of a copy may repeat it.
        copies += stored_entries(db, "id = ? AND level < ?", entry.superseded_by, level)
        pending += [_raise_one(writer, copy, level) for copy in copies]
        left = [earlier for earlier in moved_from(writer, [entry]) if earlier.level < level]
        pending += [_raise_one(writer, earlier, level) for earlier in left]
