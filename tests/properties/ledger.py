"""Who wrote which line where, and which lines have been forgotten.

Every line that a person types holds a mark, a word that occurs nowhere else. The ledger reads the
tables itself, and shares none of the product's reasoning about who wrote what.
"""

import re
from dataclasses import dataclass, field, replace

from munin_py.core.memory.revisions import texts_of

MARK = re.compile(r"zq\d+x")


@dataclass
class Row:
    id: str
    namespace: str
    key: str | None
    kind: str | None
    writer: str
    updated_at: str
    valid_until: str | None
    supersedes: str | None
    superseded_by: str | None
    deleted_at: str | None
    is_machine_made: bool
    is_derived: bool
    content: str
    marks: set[str] = field(default_factory=set)
    """Those in any of its versions."""

    @property
    def is_live(self):
        return not self.superseded_by and not self.deleted_at


def read_rows(db):
    query = """
        SELECT id, namespace, key, kind, writer, updated_at, valid_until, supersedes, superseded_by,
            deleted_at, instr(tags, '"source:synthesis"'),
            EXISTS (SELECT 1 FROM derivations WHERE entry = seq), content, seq
        FROM entries ORDER BY seq
    """
    return {
        row[0]: Row(
            *row[:-1], set(MARK.findall(" ".join([row[-2], *dict(texts_of(db, row[-1])).values()])))
        )
        for row in db.execute(query)
    }


def with_corrections(rows, ids):
    found, waiting = set(), list(ids)
    while waiting:
        if (row := rows.get(waiting.pop())) and row.id not in found:
            found.add(row.id)
            waiting += [row.supersedes, row.superseded_by]
    return found


def in_force(rows):
    """The marks in what live entries say now."""
    return {mark for row in rows.values() if row.is_live for mark in MARK.findall(row.content)}


@dataclass
class Ledger:
    written: dict[tuple[str, str], str] = field(default_factory=dict)
    """The author of each mark in each entry, for as long as it must be kept."""
    forgotten: set[str] = field(default_factory=set)
    """Marks that must be in no file."""
    erased: set[tuple[str, str]] = field(default_factory=set)
    """What was in `written`, and has been forgotten or purged or has left the bin."""
    moved: dict[tuple[str, str], str] = field(default_factory=dict)
    """Where a lifted line stood before, which is where an earlier backup has it."""

    def copy(self):
        return replace(self, **{name: value.copy() for name, value in vars(self).items()})

    def note_writing(self, author, marks, before, rows, stored_id):
        for row in rows.values():
            earlier = before[row.id].marks if row.id in before else set()
            # A fact that a field gave is the machine's copy of it.
            if row.kind != "fact" or row.id == stored_id:
                for mark in marks & row.marks - earlier:
                    self.written[row.id, mark] = author

    def release(self, is_released):
        """These need no longer be kept. Gives their marks."""
        released = {place for place, author in self.written.items() if is_released(*place, author)}
        self.erased |= released
        self.erased |= {
            place for place, author in self.moved.items() if is_released(*place, author)
        }
        self.written = {p: author for p, author in self.written.items() if p not in released}
        return {mark for _, mark in released}

    def note_forgetting(self, marks, named, rows):
        """Each entry that still holds one must have been named, or be made from one that was."""
        for mark in marks:
            holding = [row for row in rows.values() if mark in row.marks]
            is_named = any(row.id in named for row in holding)
            for row in holding:
                assert row.id in named or (is_named and row.is_machine_made), (
                    f"{mark} was forgotten, and is still in {row}, which was not named"
                )
            if not holding:
                self.forgotten.add(mark)

    def check(self, rows):
        for (entry_id, mark), author in self.written.items():
            assert entry_id in rows, f"The entry in which {author} wrote {mark} is gone"
            assert mark in rows[entry_id].marks, f"{author}'s {mark} is gone from {rows[entry_id]}"
        for row in rows.values():
            assert not row.marks & self.forgotten, f"Forgotten text is back in {row}"
