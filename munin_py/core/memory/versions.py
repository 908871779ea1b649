"""Everything a key has ever said, and bringing an earlier version or a binned entry back."""

from collections.abc import Iterator
from dataclasses import replace

from munin_py.core.memory.committing import commit, guard, next_stamp, notify
from munin_py.core.memory.derivations import sources_of, tie
from munin_py.core.memory.entry import (
    COLUMNS,
    Change,
    Entry,
    entry_from,
    free_key,
    insert_revision,
    lineage,
    stored_entries,
    stored_revision,
    stored_state,
    update_entry,
)
from munin_py.core.memory.feed import record_change
from munin_py.core.memory.reader import Reader, Writer
from munin_py.core.memory.replacements import compare_again
from munin_py.ground.errors import Conflict, Denied, Invalid, NotFound

_ENTRY = f"SELECT {COLUMNS} FROM entries WHERE seq = ?"


def _timeline(reader: Reader, namespace: str, key: str, until: str) -> Iterator[Entry | None]:
    """The versions in force up to a time, newest first. None stands for a hidden one."""
    sees = reader.caller.sees("e")
    within = "e.key = :key AND e.namespace = :namespace"
    order = reader.db.execute(
        f"""
        SELECT e.seq, NULL, e.valid_from, e.updated_at, {sees} FROM entries e
        WHERE {within} AND e.valid_from <= :until
        UNION ALL
        SELECT e.seq, r.id, r.valid_from, r.updated_at, {sees} AND r.level <= :ceiling
        FROM entries e JOIN revisions r ON r.entry = e.seq
        WHERE {within} AND r.valid_from <= :until
        ORDER BY 3 DESC, 4 DESC
        """,
        {"namespace": namespace, "key": key, "until": until, "ceiling": reader.caller.ceiling},
    ).fetchall()
    for seq, revision, _, _, visible in order:
        if not visible:
            yield None
        elif isinstance(revision, int):
            yield stored_revision(reader.db, revision)
        else:
            yield entry_from(reader.db.execute(_ENTRY, (seq,)).get)


def versions(reader: Reader, namespace: str, key: str) -> Iterator[Entry]:
    """Every visible version of a key, newest first, those in the bin included."""
    return filter(None, _timeline(reader, namespace, key, "9999"))


def history_of(reader: Reader, entry: Entry) -> Iterator[Entry]:
    """Newest first. A log is never overwritten, so its history is its corrections."""
    if entry.key:
        return versions(reader, entry.namespace, entry.key)
    chain = (reader.entry(member.id, binned=True) for member in lineage(reader.db, entry)[::-1])
    return filter(None, chain)


def version_at(reader: Reader, namespace: str, key: str, moment: str) -> Entry | None:
    version = next(_timeline(reader, namespace, key, moment), None)
    if version is None or (version.deleted_at and version.deleted_at <= moment):
        return None
    return version


def is_lost_period(reader: Reader, namespace: str, key: str, moment: str) -> bool:
    """Whether the key existed then but its text was not kept, as in the original's databases."""
    if next(_timeline(reader, namespace, key, moment), False) is not False:
        return False
    return bool(
        reader.db.execute(
            f"""
            SELECT count(*) FROM entries
            WHERE key = ? AND namespace = ? AND created_at <= ? AND {reader.caller.sees()}
            """,
            (key, namespace, moment),
        ).get
    )


def restore_key(writer: Writer, namespace: str, key: str, as_of: str | None = None) -> Entry:
    """Bring back the version at a time; with none, the one before the latest change."""
    writer.caller.require_write(namespace)
    current = writer.state(namespace, key)
    if as_of:
        wanted = version_at(writer, namespace, key, as_of)
    else:
        earlier = versions(writer, namespace, key)
        wanted = next((v for v in earlier if not (current and current.says_the_same(v))), None)
    if wanted is None:
        _explain_ceiling(writer, "key = ? AND namespace = ?", key, namespace)
        raise NotFound("That key has no such earlier version, and nothing in the bin.")
    return restore_version(writer, wanted)


def restore_id(writer: Writer, entry_id: str, as_of: str | None = None) -> Entry:
    entry = writer.entry(entry_id, binned=True)
    if entry is None:
        _explain_ceiling(writer, "id = ?", entry_id)
        raise NotFound("No entry has that id. What has been forgotten cannot be restored.")
    writer.caller.require_write(entry.namespace)
    if entry.key is None:
        if not entry.deleted_at:
            raise Invalid("That log is not in the bin. To correct it, log with supersedes.")
        return _out_of_bin(writer, entry)
    if entry.deleted_at and not as_of:
        _make_way(writer, entry)
    if entry.is_live or as_of:
        return restore_key(writer, entry.namespace, entry.key, as_of)
    return restore_version(writer, entry)


def restore_unchanged(writer: Writer, binned: Entry) -> Entry:
    """Undo a deletion without making a new version, so that the entry keeps its date."""
    if binned.key:
        _make_way(writer, binned)
    return _out_of_bin(writer, binned)


def _make_way(writer: Writer, binned: Entry) -> None:
    """If a newer entry has taken its key, it gets another, so that both are kept."""
    assert binned.key
    key = free_key(writer.db, binned.namespace, binned.key)
    if key == binned.key:
        return
    _refuse_taken_place(writer, binned)
    for member in lineage(writer.db, binned):
        writer.db.execute("UPDATE entries SET key = ? WHERE seq = ?", (key, member.seq))
    binned.key = key


def _refuse_taken_place(reader: Reader, binned: Entry) -> None:
    if binned.kind and binned.key and stored_state(reader.db, binned.namespace, binned.key):
        raise Conflict(f"A newer {binned.kind} has taken its place. Delete that one first.")


def _authorize_return(reader: Reader, head: Entry) -> None:
    reader.caller.require_ceiling(head.level)
    if not reader.caller.is_owner and head.owner != reader.caller.principal:
        raise Denied("You may take only entries that you created out of the bin.")


def rehearse_return(reader: Reader, binned: Entry) -> None:
    """Refuse as bringing an entry back from the bin would, changing nothing."""
    head = lineage(reader.db, binned)[-1]
    reader.caller.require_write(head.namespace)
    _refuse_taken_place(reader, head)
    _authorize_return(reader, head)
    guard(reader, Change("restore", None, replace(head, deleted_at=None)))


def rehearse_version(reader: Reader, wanted: Entry) -> None:
    """Refuse as `restore_version` would, changing nothing."""
    assert wanted.key
    current = stored_state(reader.db, wanted.namespace, wanted.key)
    reader.caller.require_write(wanted.namespace)
    if current is None:
        _authorize_return(reader, lineage(reader.db, wanted)[-1])
    else:
        reader.caller.require_ceiling(current.level)
        guard(reader, Change("restore", current, _revised(reader, current, wanted)))


def _explain_ceiling(writer: Writer, condition: str, *values: str) -> None:
    """The owner must not be told that something is gone when it is only out of reach."""
    for entry in stored_entries(writer.db, condition, *values):
        if writer.caller.is_told_of(entry.namespace):
            writer.caller.require_ceiling(entry.level)


def restore_version(writer: Writer, wanted: Entry) -> Entry:
    """Make one of a key's `versions` current again."""
    assert wanted.key
    rehearse_version(writer, wanted)
    current = stored_state(writer.db, wanted.namespace, wanted.key)
    if current is None:
        binned = writer.entry(wanted.id, binned=True)
        assert binned
        restored = _out_of_bin(writer, binned, wanted)
    else:
        restored = _revised(writer, current, wanted)
        commit(writer, Change("restore", current, restored))
    if current and current.content != wanted.content:
        compare_again(writer, restored, wanted.updated_at)
    # The version may be that of an entry which this one corrected or took the key of.
    tie(writer.db, restored, sources_of(writer.db, wanted))
    return restored


def _revised(reader: Reader, entry: Entry, wanted: Entry) -> Entry:
    at = next_stamp(reader, entry.namespace, entry.key, entry)
    return replace(
        entry,
        content=wanted.content,
        tags=wanted.tags,
        untrusted=wanted.untrusted,
        valid_until=wanted.valid_until,
        level=max(entry.level, wanted.level),
        writer=reader.caller.principal,
        updated_at=at,
        valid_from=at,
        deleted_at=None,
    )


def _out_of_bin(writer: Writer, entry: Entry, wanted: Entry | None = None) -> Entry:
    """A state entry returns saying `wanted`; a log never changes, so it returns as it was."""
    *corrected, head = lineage(writer.db, entry)
    _authorize_return(writer, head)
    restored = _revised(writer, head, wanted) if wanted else replace(head, deleted_at=None)
    change = Change("restore", None, restored)
    guard(writer, change)
    if wanted:
        insert_revision(writer.db, head)
    for member in (*corrected, restored):
        update_entry(writer.db, replace(member, deleted_at=None))
    record_change(writer, change.action, restored)
    notify(writer, change)
    compare_again(writer, restored, head.deleted_at or writer.now)
    return restored
