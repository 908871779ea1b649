"""Private and shared notes: who can read a place, and moving a note from one to the other."""

import uuid
from dataclasses import dataclass, replace
from functools import cache

from munin_py.core.access.caller import OWNER, worker
from munin_py.core.access.closed import closed_to
from munin_py.core.access.credentials import as_caller
from munin_py.core.access.levels import Level
from munin_py.core.access.passwords import BROWSER_RIGHTS
from munin_py.core.access.principals import Principal, all_principals, find_principal
from munin_py.core.access.rules import SHARED
from munin_py.core.memory.committing import commit, guard, next_stamp, raise_level
from munin_py.core.memory.deleting import move_to_bin
from munin_py.core.memory.derivations import made_from, moved_from, sources_of, tie, untie
from munin_py.core.memory.draft import Draft
from munin_py.core.memory.entry import (
    SYNTHESIS_TAG,
    Change,
    Entry,
    free_key,
    insert_entry,
    insert_revision,
    lineage,
    stored_versions,
)
from munin_py.core.memory.forgetting import forget
from munin_py.core.memory.places import is_writable, private_root
from munin_py.core.memory.reader import Reader, Writer
from munin_py.core.memory.syntheses import SYNTHESIS
from munin_py.core.memory.tracking import STATUS
from munin_py.core.memory.writing import rehearse, save
from munin_py.ground.text.names import Scope

USUAL_FOLDER = "notes"


@dataclass(frozen=True)
class Place:
    namespace: str
    level: Level


def readers_of(reader: Reader, namespace: str, level: Level) -> list[Principal]:
    """Everyone else who would come across a note there, now or once a suspension is lifted.

    Opening a home by name does not count.
    """
    found = []
    # Working out what is closed to each of many people would take time by their number squared.
    is_closed_to_some = closed_to(reader.db, worker("")).holds(namespace)
    for other in all_principals(reader.db):
        has_left = other.status(reader.now) in ("revoked", "expired")
        if has_left or other.id == reader.caller.principal or other.ceiling < level:
            continue
        caller = as_caller(reader.db, other, "", BROWSER_RIGHTS, reader.now)
        if not caller.can_read(namespace):
            continue
        if not (is_closed_to_some and closed_to(reader.db, caller).holds(namespace)):
            found.append(other)
    return found


def usable_place(reader: Reader, namespace: str) -> Place | None:
    is_usable = reader.caller.can_read(namespace) and is_writable(reader, namespace)
    return Place(namespace, reader.floor(namespace)) if is_usable else None


def shared_place(reader: Reader, folder: str = USUAL_FOLDER) -> Place | None:
    return usable_place(reader, f"{SHARED}/{folder}")


def private_place(reader: Reader, folder: str = USUAL_FOLDER) -> Place | None:
    """If another person's rules reach it, as `*` does, its level is above what they may see."""
    root = private_root(reader.caller)
    place = usable_place(reader, f"{root}/{folder}") if root else None
    if place is None:
        return None
    others = readers_of(reader, place.namespace, place.level)
    ceilings = [other.ceiling for other in others if other.type not in (OWNER, "agent")]
    if not ceilings:
        return place
    is_possible = max(ceilings) < reader.caller.ceiling
    return Place(place.namespace, Level(max(ceilings) + 1)) if is_possible else None


def place_at(reader: Reader, namespace: str) -> Place | None:
    """Where a note meant for a namespace goes. A member's rules reach only below the roots."""
    for root, below in ((SHARED, shared_place), (private_root(reader.caller), private_place)):
        if root and Scope(root).holds(namespace):
            return below(reader, _folder_in(root, namespace))
    return usable_place(reader, namespace)


def _folder_in(root: str, namespace: str) -> str:
    return namespace.removeprefix(root).lstrip("/") or USUAL_FOLDER


def is_bound(entry: Entry) -> bool:
    """A record, a status, a summary or a setting, which means something only as and where it is."""
    is_special = entry.key in (STATUS, SYNTHESIS) or entry.has_tag(SYNTHESIS_TAG)
    return bool(entry.kind) or is_special or "meta" in entry.namespace.split("/")


def is_shared(namespace: str) -> bool:
    return Scope(SHARED, itself=False).holds(namespace)


def other_place(reader: Reader, entry: Entry) -> Place | None:
    """Where a shared note goes if made private, and any other if shared, if the caller may."""
    caller = reader.caller
    creator = find_principal(reader.db, entry.owner)
    is_theirs = entry.owner == caller.principal or (
        caller.is_owner and (creator is None or creator.type == "agent")
    )
    if not is_theirs or is_bound(entry):
        return None
    roots = filter(None, (SHARED, private_root(caller)))
    root = next((root for root in roots if Scope(root).holds(entry.namespace)), "")
    folder = _folder_in(root, entry.namespace)
    if not is_shared(entry.namespace):
        return shared_place(reader, folder)
    place = private_place(reader, folder)
    return place and replace(place, level=max(place.level, entry.level))


def _draft_at(reader: Reader, entry: Entry, place: Place, key: str | None) -> Draft:
    return Draft(
        place.namespace,
        key and free_key(reader.db, place.namespace, key),
        entry.content,
        tags=entry.tags_for_a_copy,
        level=place.level,
        valid_until=entry.valid_until,
        occurred_at=entry.occurred_at if key else entry.dated_at,
    )


def hand_over(writer: Writer, old: Entry, new: Entry) -> None:
    tie(writer.db, new, sources_of(writer.db, old))
    for feature in writer.memory.features:
        for follow in feature.movers:
            follow(writer, old, new)


def share(writer: Writer, entry: Entry, place: Place, key: str | None) -> Entry:
    """Only what it says now is shared. Its earlier versions go to the bin, where it was."""
    return move(writer, entry, _draft_at(writer, entry, place, key))


def move(writer: Writer, entry: Entry, draft: Draft) -> Entry:
    """Store the draft in the entry's stead, and put the entry in the bin."""
    # The very moment at which the other enters the bin, by which `moved_from` knows them as one.
    at = next_stamp(writer, entry.namespace, entry.key, entry)
    new = save(writer, replace(draft, written_at=at, created_at=at)).entry
    moved = lineage(writer.db, entry)
    # Forgetting must still reach all that quotes it.
    for made in made_from(writer.db, moved):
        tie(writer.db, made, [new])
    hand_over(writer, entry, new)
    move_to_bin(writer, moved)
    return new


def shared_from(reader: Reader, entry: Entry) -> Entry | None:
    """What `share` left in the caller's bin when it made this entry."""
    if not is_shared(entry.namespace):
        return None
    left = next((one for one in moved_from(reader, [entry]) if not one.superseded_by), None)
    return left and reader.entry(left.id, binned=True)


def place_to_unshare(reader: Reader, entry: Entry, left: Entry) -> Place | None:
    """Where a shared note goes to be private again, if the caller may take it there."""
    place = other_place(reader, entry) and place_at(reader, left.namespace)
    if place is None or is_shared(place.namespace):
        return None
    place = replace(place, level=max(place.level, left.level, entry.level))
    guard(reader, Change("forget", entry, None))
    rehearse(reader, _draft_at(reader, entry, place, left.key))
    return place


def make_private(writer: Writer, entry: Entry, place: Place, key: str | None) -> Entry:
    """Its history comes along, and where it was it is forgotten: others can read the bin."""
    db = writer.db
    private = rehearse(writer, _draft_at(writer, entry, place, key)).entry
    *corrected, _ = moved = lineage(db, entry)
    # If it was shared a while ago, what it said before that is still in the bin.
    left = sorted(moved_from(writer, moved), key=lambda member: member.created_at)
    if not key:
        corrected = [*(member for member in left if member.superseded_by), *corrected]
    ids = [None, *(str(uuid.uuid4()) for _ in corrected), private.id]
    private.supersedes = ids[-2]

    def carried(version: Entry) -> Entry:
        level = max(version.level, place.level)
        return replace(
            version, namespace=private.namespace, key=private.key, level=level, deleted_at=None
        )

    copies = [
        replace(carried(member), id=str(new), supersedes=earlier, superseded_by=later)
        for member, earlier, new, later in zip(corrected, ids, ids[1:], ids[2:], strict=False)
    ]
    for copy in copies:
        insert_entry(db, copy)
    commit(writer, Change("write" if key else "log", None, private))
    for member in (*left, *moved) if key else ():
        for revision, version in stored_versions(db, member):
            if revision or member.deleted_at or member.seq == entry.seq:
                insert_revision(db, replace(carried(version), seq=private.seq))
    hand_over(writer, entry, private)
    _keep_private_copies(writer, [*left, *moved], private)
    forget(writer, moved)
    return private


def _keep_private_copies(writer: Writer, leaving: list[Entry], private: Entry) -> None:
    """What was made from a note is forgotten with it only where it has other readers."""

    @cache
    def readers(namespace: str, level: Level) -> set[str]:
        return {other.id for other in readers_of(writer, namespace, level)}

    def is_as_private(made: Entry) -> bool:
        is_own = writer.caller.can_read(made.namespace) and not is_shared(made.namespace)
        allowed = readers(private.namespace, private.level)
        return is_own and readers(made.namespace, made.level) <= allowed

    db, kept, sources = writer.db, dict[int, Entry](), leaving
    while sources:
        found, sources = [made for made in made_from(db, sources) if made.seq not in kept], []
        for made in found:
            if is_as_private(made):
                kept[made.seq] = made
                sources.append(made)
            else:  # It may quote the note by way of one that is kept.
                tie(db, made, leaving[-1:])
    for made in kept.values():
        untie(db, made, leaving)
        tie(db, made, [private])
        raise_level(writer, made, private.level)
