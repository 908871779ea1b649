"""Which earlier entry a note from a file is. A note may have moved, and unrelated files share
a name, so its text decides where its place does not."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count, pairwise, takewhile

from apsw import Connection

from munin_py.core.memory.entry import Entry, stored_entries, stored_entry
from munin_py.core.memory.reader import Writer
from munin_py.features.transfer.imported_items import (
    fingerprint,
    is_known,
    part_mark,
    remember,
    tie_mark,
    version_of,
)
from munin_py.features.transfer.items import Destination, Outcome
from munin_py.features.transfer.notes import Note
from munin_py.features.transfer.source import File
from munin_py.features.transfer.tidying import slug
from munin_py.ground.text.names import Scope
from munin_py.ground.text.words import split

COMPARED_CHARACTERS = 20_000
SHORT_TEXT = 80
"""Notes of different names may say something this short, such as "Gym", and be two notes."""
MOST_TWINS = 10
# What a browser or an exporter adds to a name: "notes (1).zip", "notes copy.zip", a date.
_COPY = re.compile(
    r"(?: ?\(\d+\)|(?: -)? [Cc]opy(?: \d+)?|[-_ ]?20\d\d-?\d\d-?\d\d[-_TZ\d]*)(?=\.)"
)

Marks = Callable[[int], bytes]
"""Gives the mark of a note's first part, its second, and so on."""


@dataclass
class Taken:
    """The entries whose own files are in this import, so that no other file is taken for them."""

    met: set[str] = field(default_factory=set)
    listed: set[str] = field(default_factory=set)
    surveyed: set[tuple[object, ...]] = field(default_factory=set)

    def survey(self, db: Connection, namespace: str, file: File) -> None:
        if (namespace, file.archive) not in self.surveyed:
            self.surveyed.add((namespace, file.archive))
            sources = {file.source, plain_name(file.source)}
            marks = (part_mark(namespace, s, str(n), 0) for n in file.listing for s in sources)
            self.listed.update(version[0] for mark in marks if (version := version_of(db, mark)))


@dataclass(frozen=True)
class Filed:
    """A note whose source is the file, folder or archive that is being imported."""

    note: Note
    file: File
    taken: Taken

    @property
    def place(self) -> str:
        return self.note.place

    @property
    def kind(self) -> str:
        return self.note.kind

    @property
    def size(self) -> int:
        return self.note.size

    @property
    def part_of(self) -> tuple[str, str] | None:
        return self.note.part_of

    def store(self, writer: Writer, destination: Destination) -> Outcome:
        db, namespace = writer.db, destination.namespace
        source = destination.sources[self.note.identity] = self._source(db, namespace)
        note = replace(self.note, revisable_in=source)
        if note.identity != str(self.file.name):  # one of many in its file, with a name of its own
            return note.store(writer, destination)
        own = partial(part_mark, namespace, source, note.identity)
        if not version_of(db, own(0)) and (earlier := self._elsewhere(writer, destination)):
            _copy_marks(db, earlier, own)
            _add_mark(db, note.text_mark(destination), earlier(0))
        outcome = note.store(writer, destination)
        if version := version_of(db, own(0)):
            self.taken.met.add(version[0])
            self._remember_text(db, namespace, own, version[0])
        return outcome

    def _source(self, db: Connection, namespace: str) -> str:
        """A path on this machine is one note for good. An upload or a file in an archive is the
        next version of a namesake only if it keeps most of its text."""
        file, note = self.file, self.note
        if not file.is_upload and file.archive is None:
            return file.source
        best, best_share, forgotten = None, 0.5, None
        for name in dict.fromkeys([file.source, plain_name(file.source)]):
            # Namesakes are kept as the sources notes.md, notes.md/2, notes.md/3 and so on.
            for number in count(1):
                source = name if number == 1 else f"{name}/{number}"
                if not (version := version_of(db, part_mark(namespace, source, note.identity, 0))):
                    break
                if version[0] in self.taken.met and note.identity == str(file.name):
                    continue
                if not (earlier := stored_entry(db, "id = ?", version[0])):
                    forgotten = source  # nothing is left to compare, and it must not come back
                elif (share := _share_kept(earlier.content, note.content)) > best_share:
                    best, best_share = source, share
        return best or forgotten or source

    def _twins(self, namespace: str) -> Iterator[Marks]:
        """Where the entries that were imported with this text are noted."""
        note = self.note
        title = note.title if len(note.gist) < SHORT_TEXT else None
        text = fingerprint(namespace, "text", title, note.created, note.gist)
        return (partial(fingerprint, text, twin) for twin in range(MOST_TWINS))

    def _remember_text(self, db: Connection, namespace: str, own: Marks, entry_id: str) -> None:
        versions = [(twin, version_of(db, twin(0))) for twin in self._twins(namespace)]
        same = (twin for twin, version in versions if version and version[0] == entry_id)
        free = (twin for twin, version in versions if version is None)
        if twin := next(same, None) or next(free, None):
            _copy_marks(db, own, twin)

    def _elsewhere(self, writer: Writer, destination: Destination) -> Marks | None:
        """The marks of an entry that came with the same text from a place that is gone."""
        db = writer.db
        for twin in self._twins(destination.namespace):
            version = version_of(db, twin(0))
            if version and self._is_free(db, destination, version[0]):
                return twin
            if not version and (entry := self._unmarked_twin(writer, destination)):
                remember(db, twin(0), entry)
                return twin
            if not version:
                break
        return None

    def _unmarked_twin(self, writer: Writer, destination: Destination) -> Entry | None:
        """Munin 1.0 noted only a note's place. Its entry is found by its key and text."""
        found = stored_entries(
            writer.db,
            f"""key = ? AND {Scope(destination.namespace, below=True).sql()} AND content = ?
            AND seq NOT IN (SELECT entry FROM import_entries) LIMIT {MOST_TWINS}""",
            slug(self.note.title or ""),
            next(self.note.parts(writer), ""),
        )
        return next((e for e in found if self._is_free(writer.db, destination, e.id)), None)

    def _is_free(self, db: Connection, destination: Destination, entry_id: str) -> bool:
        self.taken.survey(db, destination.namespace, self.file)
        return entry_id not in self.taken.met and entry_id not in self.taken.listed


def plain_name(source: str) -> str:
    folder, slash, name = source.rpartition("/")
    return folder + slash + _COPY.sub("", name)


def _copy_marks(db: Connection, original: Marks, copy: Marks) -> None:
    for number in takewhile(lambda number: is_known(db, original(number)), count()):
        _add_mark(db, copy(number), original(number), names_version=True)


def _add_mark(db: Connection, mark: bytes, like: bytes, *, names_version: bool = False) -> None:
    version = version_of(db, like)
    assert version
    wanted = version if names_version else (None, None)
    if version_of(db, mark) != wanted:
        db.execute("INSERT OR REPLACE INTO imported VALUES (?, ?, ?)", (mark, *wanted))
        seq = db.execute("SELECT seq FROM entries WHERE id = ?", (version[0],)).get
        tie_mark(db, mark, seq, names_version=names_version)


def _share_kept(old: str, new: str) -> float:
    """By pairs of words, of which unrelated texts share few, however long they are."""
    before, after = (set(pairwise(["", *split(t[:COMPARED_CHARACTERS])])) for t in (old, new))
    return len(before & after) / (len(before) or 1)
