"""The full-text index of passages, kept so that forgetting leaves none of their words in it.

FTS5's secure delete takes a passage out of the index where it lies, at a cost for each word. Past
a few passages in one transaction that would hold up other writes. The rest are then only marked as
deleted, and if their entry is ever forgotten, the index is merged, which drops what is marked.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import islice
from typing import cast

import apsw
from apsw import Connection

from munin_py.core.memory.entry import Entry
from munin_py.core.memory.follow_ups import waiting_for
from munin_py.core.memory.indexes import unfinished
from munin_py.core.memory.memory import Memory
from munin_py.core.memory.reader import Reader, Writer
from munin_py.ground.store.notes import get_note, set_note
from munin_py.ground.text.words import words

# These two are the same as the index's, in 0097_erasable_words.sql.
TOKENIZER = ("porter", ["ascii", "tokenchars", "_+#~@^"])
SEGMENTS_MERGED = 8
# On one level of the index: FTS5's default, and what it is raised to during a large change.
SEGMENTS_MERGED_AT_ONCE, MOST_SEGMENTS = 16, 500
MOST_ERASED = 32
MERGE_DUE = "merge_due"
MERGED_PAGES = 1000
MOST_REBUILT = 1000
# The name under which a long entry's words are put off.
WORDS = "words"
# FTS5 merges as it writes, in proportion. Past this many characters that is done afterwards.
LARGE_CHANGE_CHARS = 50_000
SEGMENTS_BEHIND, MOST_MERGE_STEPS = 12, 30
END_WORDS, TELLING_LETTERS = 8, 8


def stems(db: Connection, words: list[str]) -> list[str]:
    """Each word as the index holds it."""
    tokenize, text = db.fts5_tokenizer(*TOKENIZER), " ".join(words).encode()
    found = tokenize(text, apsw.FTS5_TOKENIZE_QUERY, None, include_offsets=False)
    return [stem for (stem,) in cast(list[tuple[str]], found)]


def set_words(writer: Writer, seq: int, texts: Mapping[int, str | None]) -> None:
    """Index these passages of an entry under their new texts. None takes one out."""
    db = writer.db
    query = "SELECT t.* FROM json_each(?) CROSS JOIN passage_texts t ON t.id = value"
    stored: dict[int, str] = dict(db.execute(query, (json.dumps(sorted(texts)),)))
    outdated = {passage: text for passage, text in stored.items() if text != texts[passage]}
    added = {at: text for at, text in sorted(texts.items()) if text and text != stored.get(at)}
    is_large = sum(map(len, [*outdated.values(), *added.values()])) > LARGE_CHANGE_CHARS
    with merging_afterwards(writer) if is_large else nullcontext():
        if outdated:
            _delete(writer, seq, outdated)
        db.executemany(
            """
            INSERT INTO passage_texts VALUES (:id, :words);
            INSERT INTO passage_words (rowid, words) VALUES (:id, :words)
            """,
            [{"id": passage, "words": text} for passage, text in added.items()],
        )
    if _is_merge_behind(db):
        _order_merging_ahead(writer)


@contextmanager
def merging_afterwards(writer: Writer) -> Iterator[None]:
    """For a large change. The merging that it causes is left to further transactions."""
    db = writer.db
    _command(db, "automerge", 0)
    _command(db, "crisismerge", MOST_SEGMENTS)
    yield  # If it raises, the rollback puts these back.
    _command(db, "flush")
    _command(db, "automerge", SEGMENTS_MERGED)
    _command(db, "crisismerge", SEGMENTS_MERGED_AT_ONCE)
    if _is_merge_due(db):
        _order_merging_ahead(writer)


def _order_merging_ahead(writer: Writer) -> None:
    if _merge_ahead not in writer.follow_ups:
        writer.follow_ups.insert(0, _merge_ahead)


def _is_merge_due(db: Connection) -> bool:
    return any(segments >= SEGMENTS_MERGED for _, segments in _levels(db))


def _is_merge_behind(db: Connection) -> bool:
    """Short writes merge little. At 16 segments on a level, one of them would have to do it all."""
    return any(merging and segments >= SEGMENTS_BEHIND for merging, segments in _levels(db))


def _merge_ahead(writer: Writer, steps: int = MOST_MERGE_STEPS) -> None:
    _command(writer.db, "usermerge", SEGMENTS_MERGED)
    _command(writer.db, "merge", MERGED_PAGES)
    if steps > 1 and _is_merge_due(writer.db):
        writer.follow_ups.insert(0, partial(_merge_ahead, steps=steps - 1))


class Erasures:
    """Counts the passages that the transaction under way has deleted."""

    def __init__(self, memory: Memory) -> None:
        self._transaction = self._count = 0

    def add(self, db: Connection, count: int) -> int:
        if (transaction := db.data_version()) != self._transaction:
            self._transaction, self._count = transaction, 0
        self._count += count
        return self._count


def _delete(writer: Writer, seq: int, texts: dict[int, str]) -> None:
    db = writer.db
    # Erasing a row that was once only marked can take the mark too, and bring back the old words.
    marked = "SELECT 1 FROM json_each(?) CROSS JOIN marked_passages m ON m.id = value LIMIT 1"
    was_marked = db.execute(marked, (json.dumps(list(texts)),)).get
    erase = not was_marked and writer.memory.part(Erasures).add(db, len(texts)) <= MOST_ERASED
    _delete_rows(db, texts, erase=erase)
    db.executemany("DELETE FROM passage_texts WHERE id = ?", zip(texts))
    if not erase:
        db.execute("INSERT OR IGNORE INTO lingering_words VALUES (?)", (seq,))
        db.executemany("REPLACE INTO marked_passages VALUES (?, 0)", zip(texts))


def _delete_rows(db: Connection, texts: dict[int, str], *, erase: bool) -> None:
    if db.execute("SELECT v FROM passage_words_config WHERE k = 'secure-delete'").get != erase:
        _command(db, "secure-delete", erase)
    db.executemany(
        "INSERT INTO passage_words (passage_words, rowid, words) VALUES ('delete', ?, ?)",
        texts.items(),
    )
    # A row that is added again before a flush keeps a mark for each word. In SQLite 3.55.0 it
    # even damages the index, if word_occurrences is read in between.
    _command(db, "flush")


def _command(db: Connection, name: str, value: int | None = None) -> None:
    db.execute("INSERT INTO passage_words (passage_words, rank) VALUES (?, ?)", (name, value))


def entries_like(reader: Reader, lines: set[str]) -> set[int]:
    """Those with the words of either end of a line: a changed letter leaves one end whole."""
    db, ends = reader.db, set[str]()
    if unfinished(reader):
        return {seq for (seq,) in db.execute("SELECT seq FROM entries")}
    for found in map(words, lines):
        count = min(max((len(found) - 1) // 2, 1), END_WORDS)
        for end in (found[:count], found[-count:]):
            # One short word would find much of the store.
            is_telling = count > 1 or len("".join(end)) >= TELLING_LETTERS
            longest = sorted(end if is_telling else found, key=len)[-END_WORDS // 2 :]
            ends.add(" ".join(f'"{word}"' for word in longest))
    query = "SELECT entry FROM passage_words (?) w CROSS JOIN passages p ON p.id = w.rowid"
    unindexed = waiting_for(reader, WORDS)
    return unindexed | {seq for end in ends - {""} for (seq,) in db.execute(query, (end,))}


def order_merge(db: Connection, forgotten: Sequence[Entry]) -> None:
    """Have the index merged if any word of these entries is only marked as deleted."""
    lingering = "SELECT 1 FROM json_each(?) CROSS JOIN lingering_words ON entry = value LIMIT 1"
    if db.execute(lingering, (json.dumps([entry.seq for entry in forgotten]),)).get:
        db.execute("DELETE FROM lingering_words; UPDATE marked_passages SET merging = 1")
        set_note(db, MERGE_DUE, True)


def merge_some(writer: Writer) -> bool:
    """Do a little of the merging that forgetting needs. False if none is left.

    A merge that is under way must end too: until then it keeps pages that it has already read.
    """
    db = writer.db
    if under_way := [merging for merging, _ in _levels(db) if merging]:
        # With a higher number, a few new segments could keep FTS5 from going on.
        _command(db, "usermerge", min(max(min(under_way), 2), 16))
        _command(db, "merge", MERGED_PAGES)
    elif not get_note(db, MERGE_DUE):
        db.execute("DELETE FROM marked_passages WHERE merging")
        return False
    elif not db.execute("SELECT 1 FROM passage_texts LIMIT 1 OFFSET ?", (MOST_REBUILT,)).get:
        _command(db, "rebuild")
        set_note(db, MERGE_DUE, None)
    else:
        # FTS5 drops the marks only if it finds segments on two levels, so this adds one.
        db.execute("INSERT INTO passage_words (rowid, words) VALUES (0, '@')")
        _command(db, "flush")
        levels = [merging for merging, segments in _levels(db) if segments]
        _command(db, "merge", -MERGED_PAGES)
        _delete_rows(db, {0: "@"}, erase=True)
        if len(levels) > 1 and not any(levels):
            set_note(db, MERGE_DUE, None)
    return True


def _levels(db: Connection) -> Iterator[tuple[int, int]]:
    """How many segments of each are being merged, and how many it has.

    The top of SQLite's fts5_index.c describes this "structure record".
    """
    numbers = _varints(db.execute("SELECT block FROM passage_words_data WHERE id = 10").get[4:])
    levels, _, _ = islice(numbers, 3)
    for _ in range(levels):
        merging, segments = islice(numbers, 2)
        list(islice(numbers, 3 * segments))
        yield merging, segments


def _varints(data: bytes) -> Iterator[int]:
    number = 0
    for byte in data:
        number = number << 7 | byte & 0x7F
        if byte < 0x80:
            yield number
            number = 0
