"""What a restore takes along from the database that it replaces: all that was ended since.

That database may be damaged or of another format, so it is only read, with plain SQL, and each
step that cannot read its part is named.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import apsw
from apsw import Connection

from munin_py.core.access import owner_keys
from munin_py.core.access.caller import UPKEEP, worker
from munin_py.core.access.levels import Level, set_floor
from munin_py.core.access.rules import destination_of
from munin_py.core.memory.committing import raise_level
from munin_py.core.memory.entry import Entry, lineage, stored_entries, stored_entry
from munin_py.core.memory.feed import feed_end, record_event
from munin_py.core.memory.forgetting import forget, scrub
from munin_py.core.memory.indexes import rebuild
from munin_py.core.memory.memory import REBUILD_SECONDS, Memory
from munin_py.core.memory.reader import Writer
from munin_py.core.memory.sharing import Place, is_shared, make_private
from munin_py.features import installed_features
from munin_py.features.accounts.people.floors import raise_to_floor
from munin_py.features.backup.ownership import memory_id
from munin_py.features.transfer.imported_items import (
    erasures,
    forgetting_mark,
    left_the_bin_corrected,
    moved_to,
    remember,
    remember_erasure,
    was_erased,
    was_forgotten,
)
from munin_py.features.transfer.purge import purge_principal
from munin_py.ground.clock import Clock
from munin_py.ground.settings import Settings
from munin_py.ground.settings.store import Store
from munin_py.ground.store.database import open_database
from munin_py.ground.text.names import Scope

RESTORER = worker("restore", everything=True)
EVERYTHING = "anything revoked, forgotten or raised in level since the backup"
PURGED = "SELECT DISTINCT detail FROM changes WHERE action = 'principal_purge'"
# Where access is ended by deleting a row, with the columns that tell a row from another.
ENDED_BY_DELETING = {
    "sessions": "token_hash",
    "invitations": "token_hash",
    "pairings": "secret_hash",
    "oauth_clients": "id",
    "mind_grants": "grantee, mind, scope",
    "sinks": "name, target",
}
# With no database to say how far the history had come, its ids go on from the time: more than
# it can have reached, at this many changes a second.
CHANGES_PER_SECOND = 10
FIRST_CHANGE = datetime.fromisoformat("2026-01-01T00:00:00Z")
LEAST_JUMP = 10**6


@dataclass
class Carried:
    counts: dict[str, int] = field(default_factory=dict)
    missed: list[str] = field(default_factory=list)
    other_memory: str | None = None
    """The id of the replaced memory, if it is not the backup's."""

    def sentences(self) -> Iterator[str]:
        if self.counts:
            counts = ", ".join(f"{what} ({count})" for what, count in self.counts.items())
            yield f"Carried over from the database that it replaced: {counts}."
        if self.missed:
            yield f"Not carried over, so do these again where needed: {', '.join(self.missed)}."


async def carry_over(settings: Settings, clock: Clock, staged: Path, as_it_was: bool) -> Carried:
    """Change the staged copy of a backup, which is about to replace the database."""
    store = settings.of(Store)
    with ExitStack() as held:
        old = None
        with suppress(apsw.Error):
            file = Connection(str(store.memory_db_path), apsw.SQLITE_OPEN_READONLY)
            old = held.enter_context(closing(file))
        async with open_database(store.model_copy(update={"memory_db_path": staged})) as database:
            memory = Memory(database, settings, clock, installed_features)
            await rebuild(memory, REBUILD_SECONDS)
            carried = await memory.write(RESTORER, _carry, old, as_it_was)
            await scrub(memory)
    return carried


def _carry(writer: Writer, old: Connection | None, as_it_was: bool) -> Carried:
    carried, is_same, is_later = Carried(), False, False
    seconds = (datetime.fromisoformat(writer.now) - FIRST_CHANGE).total_seconds()
    last_id = max(int(seconds * CHANGES_PER_SECOND), feed_end(writer) + LEAST_JUMP)
    with suppress(apsw.Error):
        if old and (replaced := memory_id(old)) != memory_id(writer.db):
            carried.other_memory = replaced
            last_id = max(last_id, _last_id(old))
        elif old:
            is_same, last_id = True, _last_id(old)
            is_later = _continues(old, writer.db)
    # Or a cursor into the replaced history would pass over the next changes.
    last_id = max(last_id, _last_id(writer.db))
    writer.db.execute(
        """
        DELETE FROM sqlite_sequence WHERE name = 'changes';
        INSERT INTO sqlite_sequence VALUES ('changes', ?)
        """,
        (last_id,),
    )
    record_event(writer, "backup_restore", "A backup was restored.")
    if as_it_was or not is_same:
        carried.missed.append(EVERYTHING)
    steps: dict[str, Callable[[Writer, Connection], int]] = {
        "forgotten entries": _forgettings,
        "revoked tokens and people": _revocations,
    }
    # A newer backup knows better about these: what the database lacks may simply be new.
    if is_later:
        steps = {"purged people": _purges, **steps}
        steps["changed rights and passwords"] = _rights
        steps["ended sign-ins, links, apps, grants and sinks"] = _deletions
        steps["raised levels"] = _levels
    for what, step in steps.items() if old and not as_it_was else ():
        assert old
        try:
            with writer.db:
                if count := step(writer, old):
                    carried.counts[what] = count
        except (apsw.CorruptError, apsw.NotADBError, apsw.SQLError, apsw.IOError):
            carried.missed += [what] if is_same else []
    if is_same and not is_later and not as_it_was:
        carried.missed.append(
            "purges and changes of rights, passwords and levels that the backup lacks"
        )
    return carried


def _last_id(db: Connection) -> int:
    return db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'changes'").get or 0


def _continues(old: Connection, backup: Connection) -> bool:
    """Whether it holds the backup's last change. Times cannot say: the clock may be wrong."""
    last = backup.execute(
        """
        SELECT id, at FROM changes WHERE principal NOT IN (SELECT value FROM json_each(?))
        ORDER BY id DESC LIMIT 1
        """,
        # A purge takes its principal's changes out of the history.
        (json.dumps([RESTORER.principal, *(name for (name,) in old.execute(PURGED))]),),
    ).get
    return not last or bool(old.execute("SELECT 1 FROM changes WHERE (id, at) = (?, ?)", last).get)


def _changed(writer: Writer, sql: str, rows: Any) -> int:
    return len(writer.db.executemany(f"{sql} RETURNING 1", rows).fetchall())


def _purges(writer: Writer, old: Connection) -> int:
    """Only a purge takes a principal's row away."""
    remaining = set(old.execute("SELECT uuid FROM principals"))
    here = writer.db.execute("SELECT id, uuid FROM principals")
    purged = [name for name, uuid in here if (uuid,) not in remaining]
    for name in purged:
        purge_principal(writer, name)
    return len(purged)


def _forgettings(writer: Writer, old: Connection) -> int:
    """What only left the bin comes back: that is what a backup is for."""
    forgets = "SELECT entry_id, namespace FROM changes WHERE action = 'forget' AND principal"
    expired = {entry_id for entry_id, _ in old.execute(f"{forgets} = ?", (UPKEEP.principal,))}
    asked = old.execute(f"{forgets} != ?", (UPKEEP.principal,)).fetchall()
    places = {destination_of(str(namespace)) for _, namespace in asked}
    # The history names only the last of a chain of corrections, which comes first here.
    here = writer.db.execute("SELECT id, namespace, superseded_by FROM entries ORDER BY seq DESC")
    # These also hold what an earlier restore carried over, which is in no history.
    gone, erased = set[str](), erasures(old)
    for entry_id, namespace, correction in here:
        if correction in expired:
            expired.add(entry_id)
        is_suspect = entry_id not in expired and destination_of(namespace) in places
        is_erased = bool(erased) and forgetting_mark(entry_id) in erased
        if entry_id in expired and _was_erased_after_moving(old, entry_id):
            gone.add(entry_id)
        if not is_erased and not (is_suspect and was_forgotten(old, entry_id)):
            continue
        stays = old.execute("SELECT 1 FROM entries WHERE id = ?", (entry_id,)).get
        if not stays and not left_the_bin_corrected(old, entry_id):
            gone.add(entry_id)
    chosen = "id IN (SELECT value FROM json_each(?))"
    for entry in stored_entries(writer.db, chosen, json.dumps([*gone])):
        if entry.is_live:
            gone -= _follow_move(writer, old, entry)
    forget(writer, stored_entries(writer.db, chosen, json.dumps([*gone])), guarded=False)
    # Or an export, or another backup, could bring back what this one never held.
    for entry_id, _ in asked:
        remember(writer.db, forgetting_mark(str(entry_id)))
    for mark in erased:
        remember_erasure(writer, mark)
    return len(gone)


def _was_erased_after_moving(old: Connection, entry_id: str) -> bool:
    moved = moved_to(old, entry_id)
    return moved is not None and was_erased(old, moved)


def _follow_move(writer: Writer, old: Connection, entry: Entry) -> set[str]:
    """A note that was made private is made so again. Gives the ids that were only moved."""
    # If it has left the bin since, the history still says where it was.
    now_at = """
        SELECT namespace, key, level, created_at FROM entries WHERE id = ?1
        UNION ALL SELECT namespace, key, level, at FROM changes WHERE entry_id = ?1 LIMIT 1
    """
    moved = moved_to(old, entry.id)
    found = moved and not was_erased(old, moved) and old.execute(now_at, (moved,)).get
    if not found:
        return set()
    namespace, key, level, moved_at = found
    ids = {member.id for member in lineage(writer.db, entry)}
    if is_shared(entry.namespace) and not is_shared(namespace):
        # At the time of the move, since the clock may not be set yet.
        author = replace(writer, caller=replace(RESTORER, principal=entry.owner), now=moved_at)
        make_private(
            author, entry, Place(namespace, Level(level)), entry.key and (key or entry.key)
        )
    return ids


def _revocations(writer: Writer, old: Connection) -> int:
    return sum(
        _changed(writer, update, old.execute(ended))
        for update, ended in {
            "UPDATE credentials SET revoked_at = ? WHERE id = ? AND revoked_at IS NULL": (
                "SELECT revoked_at, id FROM credentials WHERE revoked_at NOT NULL"
            ),
            "UPDATE principals SET revoked_at = ? WHERE uuid = ? AND revoked_at IS NULL": (
                "SELECT revoked_at, uuid FROM principals WHERE revoked_at NOT NULL"
            ),
            # An owner's key that has been rotated.
            "UPDATE credentials SET expires_at = ?1 WHERE id = ?2 AND ifnull(expires_at > ?1, 1)": (
                f"SELECT expires_at, id FROM credentials WHERE kind = '{owner_keys.KIND}'"
                " AND expires_at NOT NULL"
            ),
        }.items()
    )


def _rights(writer: Writer, old: Connection) -> int:
    """Those that the backup knows have the rights and the passwords that they had last."""
    count = 0
    for table, key, columns in (
        ("principals", "uuid", ["rules", "ceiling", "expires_at", "suspended_at"]),
        ("credentials", "id", ["ceiling", "read_only", "may_forget"]),
    ):
        names, marks = ", ".join(columns), ", ".join(f"?{n + 2}" for n in range(len(columns)))
        differs = f"{key} = ?1 AND ({names}) IS NOT ({marks})"
        rows = old.execute(f"SELECT {key}, {names} FROM {table}")
        count += _changed(writer, f"UPDATE {table} SET ({names}) = ({marks}) WHERE {differs}", rows)
    hashes = "SELECT id, hash FROM principals LEFT JOIN passwords ON principal = id"
    latest = old.execute(hashes).fetchall()
    count += _changed(
        writer,
        "DELETE FROM passwords WHERE principal = ? AND hash IS NOT ?",
        latest,
    )
    adding = "INSERT OR IGNORE INTO passwords SELECT id, ?2 FROM principals WHERE id = ?1"
    writer.db.executemany(adding, [row for row in latest if row[1]])
    return count


def _deletions(writer: Writer, old: Connection) -> int:
    count = 0
    for table, key in ENDED_BY_DELETING.items():
        rows = f"SELECT {key} FROM {table}"
        ended = set(writer.db.execute(rows)) - set(old.execute(rows))
        marks = ", ".join("?" * len(key.split()))
        count += _changed(writer, f"DELETE FROM {table} WHERE ({key}) = ({marks})", list(ended))
    # An app has traded its tokens for new ones since, and those that it gave up must stay dead.
    columns = "credential, token_hash, kind, expires_at, used_at, redirect_uri, code_challenge"
    writer.db.execute("DELETE FROM oauth_tokens")
    writer.db.executemany(
        f"INSERT INTO oauth_tokens ({columns}) "
        "SELECT credential, ?2, ?3, ?4, ?5, ?6, ?7 FROM oauth_grants WHERE credential = ?1",
        old.execute(f"SELECT {columns} FROM oauth_tokens"),
    )
    writer.db.executemany(
        "UPDATE credentials SET expires_at = ? WHERE id = ?",
        old.execute("SELECT expires_at, id FROM credentials JOIN oauth_grants ON credential = id"),
    )
    return count


def _levels(writer: Writer, old: Connection) -> int:
    count = 0
    for pattern, level in old.execute("SELECT pattern, level FROM floors"):
        scope = Scope.of_pattern(pattern)
        if level > writer.floor(pattern):
            set_floor(writer.db, scope, Level(level), now=writer.now)
            count += raise_to_floor(writer, scope, Level(level))
    # A level may also have risen by a correction, which the backup lacks; that raised its past too.
    for entry_id, level in old.execute("SELECT id, level FROM entries WHERE level"):
        if entry := stored_entry(writer.db, "id = ? AND level < ?", entry_id, level):
            raise_level(writer, entry, Level(level))
            count += 1
    return count
