"""Operations that take back what any feature's proposal did to an entry. They hold no text."""

from dataclasses import replace
from typing import Literal

from munin_py.core.memory.committing import guard
from munin_py.core.memory.deleting import Target, covered, move_to_bin
from munin_py.core.memory.derivations import is_machine_made, sources_of
from munin_py.core.memory.draft import Draft
from munin_py.core.memory.entry import Change, Entry
from munin_py.core.memory.reader import Reader, Writer
from munin_py.core.memory.versions import restore_id, restore_version, versions
from munin_py.core.memory.writing import Saved, save
from munin_py.features.review.operation import Applied, Explanation, Operation, live_entry
from munin_py.ground.errors import Conflict, Denied


def next_version(entry: Entry, content: str) -> Draft:
    """A draft that keeps the entry as an earlier version, and keeps a log's date."""
    occurred_at = None if entry.key else entry.dated_at
    return Draft(entry.namespace, entry.key, content, occurred_at=occurred_at).in_place_of(entry)


class OnEntry(Operation):
    entry_id: str
    expected_updated_at: str | None = None

    def unchanged_entry(self, reader: Reader) -> Entry:
        entry = live_entry(reader, self.entry_id)
        if self.expected_updated_at not in (None, entry.updated_at):
            raise Conflict("The entry has been changed since.")
        return entry


class MoveToBin(OnEntry):
    action: str = "bin"

    def describe(self) -> str:
        return "Move an entry to the bin."

    def explain(self, reader: Reader) -> Explanation:
        effect = "It goes to the bin, from which it can be brought back for 30 days."
        return Explanation("Remove a note", effect, {"Goes to the bin": self.entry_id})

    def check(self, reader: Reader) -> None:
        entry = self.unchanged_entry(reader)
        if not covered(reader, Target(id=entry.id)):
            raise Denied("You may remove only entries that you created.")
        guard(reader, Change("delete", entry, None))

    def apply(self, writer: Writer) -> Applied:
        move_to_bin(writer, covered(writer, Target(id=self.entry_id)))
        return Applied(undo=BringBack(namespace=self.namespace, entry_id=self.entry_id))


class BringBack(OnEntry):
    action: str = "bring_back"

    def describe(self) -> str:
        return "Bring an entry back."

    def explain(self, reader: Reader) -> Explanation:
        return Explanation("Bring back", "It holds again.", {"Comes back": self.entry_id})

    def check(self, reader: Reader) -> None:
        entry = reader.entry(self.entry_id, binned=True)
        if entry is None or not entry.deleted_at:
            raise Conflict("The entry has been brought back or erased already.")

    def apply(self, writer: Writer) -> Applied:
        return Applied(restore_id(writer, self.entry_id))


class Revert(OnEntry):
    """Let an entry say again what an earlier version of it said."""

    action: Literal["revert"] = "revert"
    earlier_id: str
    earlier_updated_at: str

    def describe(self) -> str:
        return "Give an entry its earlier text again."

    def explain(self, reader: Reader) -> Explanation:
        entries = {"Gets its earlier text": self.entry_id}
        return Explanation("Go back to the earlier text", "Both versions are kept.", entries)

    def check(self, reader: Reader) -> None:
        self._earlier(reader)

    def apply(self, writer: Writer) -> Applied:
        earlier = self._earlier(writer)
        if earlier.key:
            return Applied(restore_version(writer, earlier))
        draft = replace(
            next_version(self.unchanged_entry(writer), earlier.content),
            tags=earlier.tags,
            sources=sources_of(writer.db, earlier),
            in_own_words=not is_machine_made(writer.db, earlier),
        )
        return Applied(save(writer, draft).entry)

    def _earlier(self, reader: Reader) -> Entry:
        entry, wanted = self.unchanged_entry(reader), (self.earlier_id, self.earlier_updated_at)
        known = (
            versions(reader, entry.namespace, entry.key)
            if entry.key
            else filter(None, [reader.entry(self.earlier_id)])
        )
        for version in known:
            if (version.id, version.updated_at) == wanted:
                return version
        raise Conflict("The earlier version is gone.")


def undoable(saved: Saved) -> Applied:
    entry, earlier = saved.entry, saved.previous
    undo = MoveToBin(
        namespace=entry.namespace, entry_id=entry.id, expected_updated_at=entry.updated_at
    )
    if earlier is None:
        return Applied(entry, undo)
    target = undo.model_dump(exclude={"action"})
    return Applied(
        entry, Revert(**target, earlier_id=earlier.id, earlier_updated_at=earlier.updated_at)
    )
