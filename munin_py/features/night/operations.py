"""What the night proposes to do with entries. None of it loses an entry's text."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar, Literal

from munin_py.core.memory.draft import Draft
from munin_py.core.memory.entry import Entry
from munin_py.core.memory.reader import Reader, Writer
from munin_py.core.memory.replacements import decide, pairs_of, require_right_to_decide
from munin_py.core.memory.writing import rehearse, save
from munin_py.features.graph.links import RELATED, link, unlink
from munin_py.features.night.finding import gist
from munin_py.features.night.material import may_repeat
from munin_py.features.night.merges import MERGED_INTO, stands_for, would_outdate
from munin_py.features.review.operation import Applied, Explanation, Operation, live_entry
from munin_py.features.review.undoing import next_version, undoable
from munin_py.ground.errors import Conflict, Denied


class Merge(Operation):
    """The duplicate expires: search passes over it for as long as the keeper says the same."""

    action: Literal["merge"] = "merge"
    duplicate_id: str
    keeper_id: str
    about: str
    undoing: bool = False
    valid_until: str | None = None
    """When undoing, the expiry that the duplicate had."""

    def describe(self) -> str:
        if self.undoing:
            return f"Undo the merge of {self.about}."
        return f"Merge {self.about}. Both stay readable, but search will find only the latter."

    def explain(self, reader: Reader) -> Explanation:
        if self.undoing:
            entries = {"Found again": self.duplicate_id, "Stays": self.keeper_id}
            return Explanation("Keep both notes after all", "Searches find both.", entries)
        effect = "Both can still be read, but searches find only the one that stays."
        keeper, duplicate = reader.entry(self.keeper_id), reader.entry(self.duplicate_id)
        if keeper and duplicate and not stands_for(keeper, duplicate):
            effect += " The one that is set aside says something that the other does not."
        entries = {"Is set aside": self.duplicate_id, "Stays": self.keeper_id}
        return Explanation("Keep one of two notes that say the same", effect, entries)

    def alternatives(self, reader: Reader) -> Mapping[str, Operation]:
        keeper, duplicate = reader.entry(self.keeper_id), reader.entry(self.duplicate_id)
        # Whoever could find the one must still find the other.
        if not (keeper and duplicate) or duplicate.level > keeper.level:
            return {}
        turned = {"duplicate_id": keeper.id, "keeper_id": duplicate.id}
        about = f"{gist(keeper)} into {gist(duplicate)}"
        return {"Keep the other one": self.model_copy(update={**turned, "about": about})}

    def check(self, reader: Reader) -> None:
        rehearse(reader, self._draft(reader))

    def apply(self, writer: Writer) -> Applied:
        saved = save(writer, self._draft(writer))
        assert saved.previous
        (unlink if self.undoing else link)(
            writer, saved.entry, live_entry(writer, self.keeper_id), MERGED_INTO
        )
        back = {"duplicate_id": saved.entry.id, "valid_until": saved.previous.valid_until}
        return Applied(saved.entry, self.model_copy(update={**back, "undoing": True}))

    def _draft(self, reader: Reader) -> Draft:
        duplicate, keeper = (live_entry(reader, i) for i in (self.duplicate_id, self.keeper_id))
        if keeper.is_expired(reader.now) and not self.undoing:
            raise Conflict("The entry to keep has expired.")
        if not self.undoing and would_outdate(reader, keeper, duplicate):
            raise Conflict("Searches would then give a note that is out of date.")
        until = self.valid_until if self.undoing else reader.now
        return replace(next_version(duplicate, duplicate.content), valid_until=until)


class Link(Operation):
    action: Literal["link"] = "link"
    origin_id: str
    target_id: str
    about: str
    undoing: bool = False

    def describe(self) -> str:
        return f"{'Unlink' if self.undoing else 'Link'} {self.about}."

    def explain(self, reader: Reader) -> Explanation:
        entries = {"One note": self.origin_id, "The other": self.target_id}
        if self.undoing:
            return Explanation("Remove a link", "Neither note leads to the other.", entries)
        effect = "Each note lists the other as related. No text changes."
        return Explanation("Link two notes", effect, entries)

    def alternatives(self, reader: Reader) -> Mapping[str, Operation]:
        origin, target = reader.entry(self.origin_id), reader.entry(self.target_id)
        if not (origin and target):
            return {}
        older, newer = sorted((origin, target), key=lambda entry: (entry.dated_at, entry.seq))
        return {"The later one replaces the earlier": Replace.of(newer, older)}

    def check(self, reader: Reader) -> None:
        reader.caller.require_write(live_entry(reader, self.origin_id).namespace)
        live_entry(reader, self.target_id)

    def apply(self, writer: Writer) -> Applied:
        origin, target = (live_entry(writer, i) for i in (self.origin_id, self.target_id))
        (unlink if self.undoing else link)(writer, origin, target, RELATED)
        return Applied(undo=self.model_copy(update={"undoing": True}))


class Replace(Operation):
    action: Literal["replace"] = "replace"
    newer_id: str
    older_id: str
    about: str
    undoing: bool = False

    @classmethod
    def of(cls, newer: Entry, older: Entry) -> "Replace":
        about = f"{gist(newer)} replaces {gist(older)}"
        return cls(namespace=newer.namespace, newer_id=newer.id, older_id=older.id, about=about)

    def describe(self) -> str:
        return f"{'Withdraw' if self.undoing else 'Confirm'} that {self.about}."

    def explain(self, reader: Reader) -> Explanation:
        if self.undoing:
            entries = {"Holds again": self.older_id, "Still holds": self.newer_id}
            return Explanation("Let both notes hold", "Neither is marked as outdated.", entries)
        effect = "Searches give the note that holds first, and mark the other. No text changes."
        entries = {"Is out of date": self.older_id, "Holds now": self.newer_id}
        return Explanation("Mark a note as out of date", effect, entries)

    def alternatives(self, reader: Reader) -> Mapping[str, Operation]:
        newer, older = reader.entry(self.newer_id), reader.entry(self.older_id)
        return {"Turn it round": Replace.of(older, newer)} if newer and older else {}

    def check(self, reader: Reader) -> None:
        newer, older = (live_entry(reader, i) for i in (self.newer_id, self.older_id))
        require_right_to_decide(reader.caller, newer, older)

    def apply(self, writer: Writer) -> Applied:
        newer, older = (live_entry(writer, i) for i in (self.newer_id, self.older_id))
        decide(writer, newer, older, confirmed=not self.undoing)
        return Applied(undo=self.model_copy(update={"undoing": True}))

    def declined(self, writer: Writer) -> None:
        """A no is an answer too: the guess must stop marking the older entry."""
        with suppress(Conflict, Denied):
            older = live_entry(writer, self.older_id)
            for pair in pairs_of(writer, [older.seq], least=0):
                if pair.confirmed is None and pair.newer.id == self.newer_id:
                    decide(writer, pair.newer, older, confirmed=False)


def adds_lines(old: str, new: str) -> bool:
    """Leaving lines out of a machine's text does not make it a person's."""
    return not set(new.splitlines()) <= set(old.splitlines())


class Note(Operation):
    """A new entry that takes the level and trust of its sources, and is forgotten with them."""

    tag: ClassVar[str]
    title: ClassVar[str]
    editable: ClassVar[Mapping[str, str]] = {"content": "Text"}

    key: str | None = None
    content: str
    source_ids: list[str]
    in_own_words: bool = False

    def describe(self) -> str:
        return f"{f'Write {self.key}' if self.key else 'Log'}: {self.content}"

    def explain(self, reader: Reader) -> Explanation:
        return Explanation(self.title, "It is stored as a new note.", text=self.content)

    def reworded(self, texts: Mapping[str, str]) -> Operation:
        is_written_in = self.in_own_words or adds_lines(self.content, texts["content"])
        return self.model_copy(update={**texts, "in_own_words": is_written_in})

    def check(self, reader: Reader) -> None:
        rehearse(reader, self._draft(reader))

    def apply(self, writer: Writer) -> Applied:
        return undoable(save(writer, self._draft(writer)))

    def _draft(self, reader: Reader) -> Draft:
        sources = [live_entry(reader, source_id) for source_id in self.source_ids]
        if not all(may_repeat(reader, source, self.namespace) for source in sources):
            raise Denied("Someone who reads this namespace may not read one of the sources.")
        return Draft(
            self.namespace,
            self.key,
            self.content,
            tags=self.tagged(self.tag),
            create_if_absent=self.key is not None,
            sources=sources,
            in_own_words=self.in_own_words,
        )


class NotePattern(Note):
    tag = "pattern"
    title = "Note something that keeps coming up"
    action: Literal["pattern"] = "pattern"


class Distil(Note):
    tag = "distilled"
    title = "Gather notes into one"
    action: Literal["distil"] = "distil"


class Dream(Note):
    tag = "dream"
    title = "Note a connection"
    action: Literal["dream"] = "dream"
