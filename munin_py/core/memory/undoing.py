"""Undoing one change in the feed, as a new change. What was changed after it stays, if it can."""

from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Literal

from munin_py.core.memory.committing import guard
from munin_py.core.memory.deleting import Target, covered, move_to_bin
from munin_py.core.memory.draft import Draft
from munin_py.core.memory.entry import Change, Entry, lineage
from munin_py.core.memory.feed import WRITING
from munin_py.core.memory.reader import Reader, Writer
from munin_py.core.memory.sharing import Place, make_private, place_to_unshare, shared_from
from munin_py.core.memory.versions import (
    history_of,
    rehearse_return,
    rehearse_version,
    restore_id,
    restore_version,
)
from munin_py.core.memory.writing import rehearse, save
from munin_py.ground.errors import Conflict, Denied, NotFound

ADDING = ("write", "log")
DELETING = ("delete", "delete_namespace")
UNDOABLE = (*WRITING, *DELETING)
MOST_LINES_MERGED = 2000


@dataclass(frozen=True)
class Undoing:
    effect: Literal["delete", "bring back", "reword", "make private"]
    entry: Entry
    """As it is now."""
    wanted: Entry | None = None
    """What it would say or, to be made private, what it was before it was shared."""
    takes_later_changes: bool = False
    place: Place | None = None


def rehearse_undo(reader: Reader, entry_id: str, action: str, at: str) -> Undoing:
    """What undoing a row of the feed would do. It refuses as `undo` would."""
    named = reader.entry(entry_id, binned=True) if action in UNDOABLE else None
    entry = named and reader.entry(lineage(reader.db, named)[-1].id, binned=True)
    if named is None or entry is None:
        raise NotFound("That change can no longer be undone.")
    reader.caller.require_write(entry.namespace)
    if action in DELETING:
        if entry.is_live:
            raise Conflict("That is back from the bin already.")
        rehearse_return(reader, entry)
        return Undoing("bring back", entry)
    if not entry.is_live:
        raise Conflict("That is in the bin already.")
    history = history_of(reader, named)
    made = next((v for v in history if v.id == entry_id and v.updated_at <= at), None)
    earlier = next(history, None)
    # What came back from the bin either made no version, or one that follows a deleted one.
    is_rewording = entry.key and made and made.updated_at == at and earlier
    is_return = action == "restore" and (not is_rewording or (earlier and earlier.deleted_at))
    # In the bin, everyone could still read it.
    left = shared_from(reader, named) if action in ADDING else None
    if left and (place := place_to_unshare(reader, entry, left)):
        return Undoing("make private", entry, left, not entry.says_the_same(left), place)
    if made and (action in ADDING or is_return):
        if not covered(reader, Target(id=entry.id)):
            raise Denied("You may delete only what you created.")
        guard(reader, Change("delete", entry, None))
        return Undoing("delete", entry, takes_later_changes=not entry.says_the_same(made))
    if made is None or earlier is None or (entry.kind and not entry.key):
        raise NotFound("What it said before that change is not kept.")
    merged = _without(entry, earlier, made)
    wanted = merged or earlier
    if wanted.says_the_same(entry):
        raise Conflict("There is nothing left of that change to undo.")
    if entry.key:
        rehearse_version(reader, wanted)
    else:
        rehearse(reader, _correction(entry, wanted))
    return Undoing("reword", entry, wanted, takes_later_changes=merged is None)


def undo(writer: Writer, entry_id: str, action: str, at: str, *, seen: str) -> Undoing:
    """`seen` is the `updated_at` of the entry for which the person was shown the effect."""
    undoing = rehearse_undo(writer, entry_id, action, at)
    entry, wanted = undoing.entry, undoing.wanted
    if entry.updated_at != seen:
        raise Conflict("It has been changed again, so nothing was undone. Look at it once more.")
    if undoing.effect == "delete":
        move_to_bin(writer, covered(writer, Target(id=entry.id)))
    elif wanted is None:
        restore_id(writer, entry.id)
    elif undoing.place:
        make_private(writer, entry, undoing.place, wanted.key)
    elif entry.key:
        restore_version(writer, wanted)
    else:
        save(writer, _correction(entry, wanted))
    return undoing


def _correction(log: Entry, wanted: Entry) -> Draft:
    draft = Draft(log.namespace, content=wanted.content, tags=wanted.tags_for_a_copy)
    return draft.in_place_of(log)


def _without(entry: Entry, earlier: Entry, made: Entry) -> Entry | None:
    """An entry less the change from `earlier` to `made`. None if later ones touch its lines."""
    if entry.says_the_same(made) or entry.says_the_same(earlier):
        return earlier
    content = _merged(made.content, earlier.content, entry.content)
    if content is None or not content.strip():
        return None
    kept = [tag for tag in entry.tags if tag in earlier.tags or tag not in made.tags]
    back = [tag for tag in earlier.tags if tag not in made.tags and tag not in kept]
    return replace(
        earlier,
        content=content,
        tags=[*kept, *back],
        untrusted=earlier.untrusted or entry.untrusted,
        valid_until=(earlier if entry.valid_until == made.valid_until else entry).valid_until,
    )


def _merged(base: str, *texts: str) -> str | None:
    """`base` with the lines that each text changes in it, unless two change the same ones."""
    lines = base.split("\n")
    if max(text.count("\n") for text in (base, *texts)) > MOST_LINES_MERGED:
        return None
    edits = {
        (start, stop, tuple(other[first:last]))
        for other in (text.split("\n") for text in texts)
        for kind, start, stop, first, last in SequenceMatcher(None, lines, other).get_opcodes()
        if kind != "equal"
    }
    merged: list[str] = []
    position = 0
    for start, stop, new in sorted(edits):
        if start < position:
            return None
        merged += [*lines[position:start], *new]
        position = stop
    return "\n".join([*merged, *lines[position:]])
