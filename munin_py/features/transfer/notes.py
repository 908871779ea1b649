"""A text from another program, on its way through the write path."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import count

from munin_py.core.memory.draft import Draft
from munin_py.core.memory.entry import LIVE, free_key, stored_entry
from munin_py.core.memory.reader import Writer
from munin_py.core.memory.steps import between_transactions
from munin_py.core.memory.writing import MAX_TAGS, rehearse, save
from munin_py.features.transfer.imported_items import (
    came_in,
    fingerprint,
    is_known,
    note_added,
    note_updated,
    part_mark,
    remember,
    tie_mark,
    version_of,
)
from munin_py.features.transfer.items import Destination, Outcome
from munin_py.features.transfer.tidying import extra_tags, slug, stamp_of, storable, storable_tags
from munin_py.ground.clock import shifted
from munin_py.ground.errors import Conflict, Invalid
from munin_py.ground.settings.store import Store
from munin_py.ground.text.names import MAX_NAME
from munin_py.ground.text.secrets import MASK

EMPTIED = "(The text has become shorter, and no longer reaches this part.)"


@dataclass(frozen=True)
class Note:
    """A state if it has a title, which becomes its key; otherwise a log."""

    place: str
    identity: str
    """What its source knows it by, the same in every export."""
    content: str
    title: str | None = None
    folders: Sequence[str] = ()
    tags: Sequence[str] = ()
    created: datetime | None = None
    updated: datetime | None = None
    expires: datetime | None = None
    revisable_in: str | None = None
    """Set if a later export of the source with this name may give it a newer text."""
    essence: str | None = None
    """What tells a second run that it is unchanged, where the content holds more than that."""
    only_if_newer: bool = False
    """Its `updated` can be trusted, so an older export does not take a later one's place."""
    kind: str = "memories"
    part_of: tuple[str, str] | None = None
    """The kind and identity of what it is a part of, such as a chat, which is counted too."""

    @property
    def size(self) -> int:
        return len(self.content)

    @property
    def gist(self) -> str:
        return (self.essence or self.content).strip()

    def text_mark(self, destination: Destination) -> bytes:
        return fingerprint(destination.namespace, self.identity, self.gist)

    def store(self, writer: Writer, destination: Destination) -> Outcome:
        mark = self.text_mark(destination)
        if is_known(writer.db, mark) and not self._was_changed_back(writer, destination):
            return "repeated" if came_in(writer.db, destination.run, mark) else "known"
        if self._is_outdated(writer, destination):
            return "known"
        is_long = self.size > writer.settings.of(Store).memory_max_content_size
        with _giving_way(writer, destination) if is_long else nullcontext():
            parts = list(self.parts(writer))
        if not parts:
            raise Invalid("It holds no text.")
        draft = self._draft(writer, destination.namespace)
        if len(parts) == 1:
            outcome, seq = self._store_part(writer, destination, draft, 0, parts[0])
        else:
            outcome, seq = self._store_parts(writer, destination, draft, parts)
        if outcome == "updated":
            self._empty_parts(writer, destination, draft, len(parts))
        remember(writer.db, mark)
        tie_mark(writer.db, mark, seq)
        if any(MASK in part for part in parts) and MASK not in self.content:
            destination.notice("Secrets were masked in some of the texts.")
        if (stamp_of(writer, self.updated or self.created) or "") > writer.now:
            destination.notice("Some dates lie in the future, and became the time of the import.")
        return outcome

    def _is_outdated(self, writer: Writer, destination: Destination) -> bool:
        updated = stamp_of(writer, self.updated) if self.only_if_newer else None
        version = updated and version_of(writer.db, self._part_mark(destination, 0))
        return bool(updated and version and updated < version[1])

    def _was_changed_back(self, writer: Writer, destination: Destination) -> bool:
        """A known text is news if its source returned to it after the version that is here."""
        updated = stamp_of(writer, self.updated)
        if self.revisable_in is None or updated is None:
            return False
        version = version_of(writer.db, self._part_mark(destination, 0))
        if version is None or updated <= version[1]:
            return False
        entry = stored_entry(writer.db, f"id = ? AND updated_at = ? AND {LIVE}", *version)
        return entry is not None and entry.content.strip() != next(self.parts(writer), "").strip()

    def parts(self, writer: Writer) -> Iterator[str]:
        text = storable(self.content).strip("\n").rstrip()
        if text and len(self.tags) > MAX_TAGS and (extra := extra_tags(self.tags)):
            text += f"\n\nMore tags: {', '.join(extra)}"
        return cut_text(text, writer.settings.of(Store).memory_max_content_size)

    def _part_mark(self, destination: Destination, number: int) -> bytes:
        return part_mark(destination.namespace, self.revisable_in, self.identity, number)

    def _draft(self, writer: Writer, namespace: str) -> Draft:
        created, updated, expires = (
            stamp_of(writer, moment) for moment in (self.created, self.updated, self.expires)
        )
        written = min(max(created or "", updated or "") or writer.now, writer.now)
        began = created if created and created < written else None
        below = "/".join([namespace, *(slug(folder) for folder in self.folders)])
        return Draft(
            namespace=below[:MAX_NAME],
            key=None if self.title is None else slug(self.title),
            tags=storable_tags(self.tags, writer.floor(below[:MAX_NAME])),
            valid_until=expires,
            written_at=written,
            created_at=began,
            occurred_at=began if self.title is None else None,
        )

    def _store_parts(
        self, writer: Writer, destination: Destination, draft: Draft, parts: list[str]
    ) -> tuple[Outcome, int]:
        """All are checked first. Each then has its own commit, and a mark to go on from."""
        db, whole = writer.db, self.text_mark(destination)
        marks = [fingerprint(whole, number) for number in range(len(parts))]
        left = [(n, part) for n, part in enumerate(parts) if not is_known(db, marks[n])]
        with _giving_way(writer, destination):
            for number, part in left:
                rehearse(writer, self._of_part(writer, destination, draft, number, part)[0])
        stored = []
        for number, part in left:
            with _giving_way(writer, destination):
                pass
            stored.append(self._store_part(writer, destination, draft, number, part))
            remember(db, marks[number])
            tie_mark(db, marks[number], stored[-1][1])
        for table in ("imported", "import_marks"):
            db.executemany(f"DELETE FROM {table} WHERE fingerprint = ?", zip(marks))
        return stored[0]

    def _empty_parts(
        self, writer: Writer, destination: Destination, draft: Draft, first: int
    ) -> None:
        """Those of a longer version. As an update, this is undone with the rest of the import."""
        for number in count(first):
            if not version_of(writer.db, self._part_mark(destination, number)):
                return
            with suppress(Conflict):  # it was edited or deleted here
                self._store_part(writer, destination, draft, number, EMPTIED)

    def _of_part(
        self, writer: Writer, destination: Destination, draft: Draft, number: int, text: str
    ) -> tuple[Draft, bytes | None, tuple[str, str] | None]:
        """Its draft, the mark of its place, and the version that it replaces."""
        draft = replace(draft, content=text)
        if number and draft.written_at:
            draft = replace(draft, written_at=shifted(draft.written_at, milliseconds=number))
        mark = None if self.revisable_in is None else self._part_mark(destination, number)
        if mark and (earlier := version_of(writer.db, mark)):
            return _revising(writer, draft, *earlier), mark, earlier
        if draft.key:
            draft = replace(draft, key=free_key(writer.db, draft.namespace, draft.key))
        return draft, mark, None

    def _store_part(
        self, writer: Writer, destination: Destination, draft: Draft, number: int, text: str
    ) -> tuple[Outcome, int]:
        db = writer.db
        draft, mark, earlier = self._of_part(writer, destination, draft, number, text)
        entry = save(writer, draft).entry
        if mark and earlier:
            note_updated(db, destination.run, entry, mark, earlier)
        else:
            note_added(db, destination.run, entry.seq)
        if mark:
            remember(db, mark, entry)
        if mark and not earlier:
            tie_mark(db, mark, entry.seq, names_version=True)
        return "updated" if earlier else "added", entry.seq


def _giving_way(writer: Writer, destination: Destination) -> AbstractContextManager[None]:
    """An import has a process of its own, and the server waits while it holds the writer."""
    return nullcontext() if destination.run is None else between_transactions(writer)


def _revising(writer: Writer, draft: Draft, entry_id: str, updated_at: str) -> Draft:
    entry = stored_entry(writer.db, "id = ?", entry_id)
    if entry is None or entry.deleted_at:
        raise Conflict("It has changed, but you deleted it here after an earlier import.")
    if entry.superseded_by or entry.updated_at != updated_at:
        raise Conflict("It has changed both there and here. The text here was kept.")
    return replace(draft, namespace=entry.namespace, key=entry.key).in_place_of(entry)


def cut_text(text: str, longest: int) -> Iterator[str]:
    """A text too long for one entry is cut, at the end of a line where there is one."""
    start = 0
    while start < len(text):
        end = start + longest
        if end < len(text):
            end = text.rfind("\n", start + longest // 2, end) + 1 or end
        if not text[start:end].isspace():
            yield text[start:end]
        start = end
