"""Taking out all that an import brought, and bringing it back."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple

from apsw import Connection

from munin_py.core.access.caller import IMPORT_APP, Caller
from munin_py.core.memory.deleting import BIN_DAYS, move_to_bin
from munin_py.core.memory.draft import Draft
from munin_py.core.memory.entry import Entry, lineage, stored_entry, stored_versions
from munin_py.core.memory.memory import Memory
from munin_py.core.memory.reader import Writer
from munin_py.core.memory.steps import Steps, in_steps
from munin_py.core.memory.versions import restore_unchanged, restore_version
from munin_py.core.memory.writing import save
from munin_py.features.transfer.imported_items import is_known, remember
from munin_py.features.transfer.runs import at_work, close_abandoned, find_run
from munin_py.features.transfer.scratch import IMPORTING, scratch_folder
from munin_py.ground.errors import Conflict, Refusal, StorageFault
from munin_py.ground.text.prose import counted

Removal = Literal["taken", "absent", "kept"]
"""An entry was taken out by the removal, was in the bin already, or had changed and stayed."""


class Brought(NamedTuple):
    run: int
    entry: int
    place: bytes | None
    written_at: str | None
    replaced_id: str | None
    replaced_at: str | None
    removal: Removal | None


async def remove_import(memory: Memory, caller: Caller, run: int) -> str:
    """Says what was done. If it is cut short, running it again goes on."""
    done = await _in_batches(memory, caller, run, removing=True)
    said = f"Moved {counted(done['binned'], 'entry', 'entries')} to the bin, for {BIN_DAYS} days."
    if done["reverted"]:
        reverted = counted(done["reverted"], "entry", "entries")
        said += f" Gave {reverted} back the earlier text."
    if done["kept"]:
        said += f" Kept {counted(done['kept'], 'entry', 'entries')} that changed after the import."
    return said


async def bring_back_import(memory: Memory, caller: Caller, run: int) -> str:
    done = await _in_batches(memory, caller, run, removing=False)
    left = done["left"] and f" Left {done['left']:,} out, as imported again or changed since."
    return f"Brought back {counted(done['back'], 'entry', 'entries')}.{left or ''}"


async def _in_batches(memory: Memory, caller: Caller, run: int, *, removing: bool) -> Counter[str]:
    caller.require_writable()
    with scratch_folder(memory.data_dir, IMPORTING), at_work(memory.data_dir):
        await memory.write(caller, _begin, run, removing)
        worker = replace(caller, sees_everything=True, app=IMPORT_APP)
        return await in_steps(partial(memory.write, worker), lambda w: _steps(w, run, removing))


def _begin(writer: Writer, run: int, removing: bool) -> None:
    close_abandoned(writer)
    found = find_run(writer, run)
    if removing and found.state == "removed":
        raise Conflict("That import has been removed already.")
    if removing and found.report.counts and not found.report.namespaces:
        raise Conflict("A whole memory is merged with this one. Only restoring a backup undoes it.")
    if removing and not found.can_be_removed:
        raise Conflict("That import added nothing that is still here.")
    if not removing and not found.can_be_brought_back:
        raise Conflict("That import has not been removed, or has left the bin for good.")
    writer.db.execute("UPDATE imports SET state = 'changing' WHERE id = ?", (run,))


def _steps(writer: Writer, run: int, removing: bool) -> Steps[Counter[str]]:
    db, done, after = writer.db, Counter[str](), 0
    following = """
        SELECT * FROM import_entries WHERE import = ? AND entry > ? AND (removal IS NULL) = ?
        ORDER BY entry LIMIT 1
    """
    while row := db.execute(following, (run, after, removing)).get:
        brought = Brought._make(row)
        try:
            with db:
                done[(_remove if removing else _bring_back)(writer, brought)] += 1
        except StorageFault:
            raise
        except Refusal:  # something guards the entry
            _note(db, brought, "kept" if removing else None)
            done["kept" if removing else "left"] += 1
        after, writer = brought.entry, (yield)
    ending = ("removed", writer.now) if removing else ("done", None)
    db.execute("UPDATE imports SET state = ?, removed_at = ? WHERE id = ?", (*ending, run))
    return done


def _remove(writer: Writer, brought: Brought) -> str:
    db = writer.db
    members, head, written = _entries(db, brought)
    if head.deleted_at:
        outcome = "absent"
    elif written is None or (head.content, head.tags) != (written.content, written.tags):
        _note(db, brought, "kept")
        return "kept"
    elif brought.place is None:
        move_to_bin(writer, members)
        outcome = "binned"
    else:
        _rewrite(writer, brought, head, _version(db, brought.replaced_id, brought.replaced_at))
        outcome = "reverted"
    db.executemany(
        "DELETE FROM imported WHERE fingerprint = ?", [m[:1] for m in _marks(db, brought)]
    )
    _note(db, brought, "absent" if outcome == "absent" else "taken")
    return outcome


def _bring_back(writer: Writer, brought: Brought) -> str:
    db = writer.db
    _, head, written = _entries(db, brought)
    marks = _marks(db, brought)
    if brought.removal == "kept":
        _note(db, brought, None)
        return "kept"
    if any(is_known(db, mark) for mark, _ in marks):
        return "left"
    is_taken = brought.removal == "taken"
    if is_taken and brought.place is not None:
        earlier = _version(db, brought.replaced_id, brought.replaced_at)
        if head.deleted_at or earlier is None or head.content != earlier.content:
            return "left"
        head = _rewrite(writer, brought, head, written)
    elif is_taken and head.deleted_at:
        head = restore_unchanged(writer, head)
    for mark, names_version in marks:
        remember(db, mark, head if names_version else None)
    _note(db, brought, None)
    return "back" if is_taken else "absent"


def _entries(db: Connection, brought: Brought) -> tuple[list[Entry], Entry, Entry | None]:
    """The entry with its corrections, the last of them, and the version that the import wrote."""
    entry = stored_entry(db, "seq = ?", brought.entry)
    assert entry
    members = lineage(db, entry)
    return members, members[-1], _version(db, entry.id, brought.written_at)


def _version(db: Connection, entry_id: str | None, written_at: str | None) -> Entry | None:
    """With no time, the first."""
    entry = stored_entry(db, "id = ?", entry_id)
    versions = (version for _, version in stored_versions(db, entry)) if entry else ()
    return next((v for v in versions if written_at in (None, v.updated_at)), None)


def _rewrite(writer: Writer, brought: Brought, head: Entry, wanted: Entry | None) -> Entry:
    if wanted is None:
        raise Conflict("That version has been erased.")
    if head.key:
        entry = restore_version(writer, wanted)
    else:
        draft = Draft(head.namespace, content=wanted.content, tags=wanted.tags)
        entry = save(writer, draft.in_place_of(head)).entry
    assert brought.place
    remember(writer.db, brought.place, entry)
    return entry


def _marks(db: Connection, brought: Brought) -> list[tuple[bytes, bool]]:
    sql = "SELECT fingerprint, names_version FROM import_marks WHERE import = ? AND entry = ?"
    rows: list[Any] = db.execute(sql, brought[:2]).fetchall()
    return rows


def _note(db: Connection, brought: Brought, removal: Removal | None) -> None:
    sql = "UPDATE import_entries SET removal = ? WHERE import = ? AND entry = ?"
    db.execute(sql, (removal, *brought[:2]))
