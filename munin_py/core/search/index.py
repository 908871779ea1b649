"""The search index: entries cut into passages, kept in step inside their own transactions.

docs/search-index.md describes the tables.
"""

import hashlib
import json
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from enum import IntFlag, auto
from itertools import islice
from typing import Literal, NamedTuple

from apsw import Connection

from munin_py.core.memory.entry import Change, Entry
from munin_py.core.memory.follow_ups import put_off
from munin_py.core.memory.reader import Writer
from munin_py.core.search import cues
from munin_py.core.search.word_index import WORDS, order_merge, set_words
from munin_py.ground.text import words as analysis
from munin_py.ground.text.dates import full_dates
from munin_py.ground.text.english import SAYS_WHEN, STOP_WORDS
from munin_py.ground.text.names import fold_tag

# Sizes are UTF-8 bytes, which follow a model's token count better than characters do.
PASSAGE_BYTES = 500
OVERLAP = 0.25

# Where to cut, best first: after a paragraph, a line, a sentence, a word.
BREAKS = [re.compile(mark) for mark in (r"\n\r?\n", r"\n", r"[.!?]\s|[。！？]", r"\s")]
SPACE = re.compile(r"\s*")

Table = Literal["cards", "sketches", "next_sketches"]

BLOCK = 1024

# Each field of a card, with its type as both struct and numpy spell it.
# The time is in milliseconds, and the counts of words stop at what their types hold.
CARD_FIELDS = {
    "dated": "q",
    "entry": "I",
    "shelf": "I",
    "entry_words": "H",
    "words": "B",
    "traits": "H",
}
CARD = struct.Struct("<" + "".join(CARD_FIELDS.values()))

OPENING_MARK = "^"
OPENING_WORDS = 3
# Stands between the parts of a passage's index text, so that no phrase matches across them.
DIVIDER = "@"

# Indexed in one transaction. The longest entry has about as many in prose, and 100,000 in Chinese.
TERMS_AT_ONCE = 20_000
USUAL_TERMS = 100  # of a passage

INDEX_TABLES = (
    *("shelves", "passages", "cards", "sketches", "vectors", "unembedded", "set_aside"),
    *("next_vectors", "next_sketches", "index_changes"),
)
# During a change of model, the passages that the new one has yet to read.
NOT_YET_CHANGED = "id > (SELECT coalesce(max(passage), 0) FROM next_vectors)"


class Span(NamedTuple):
    start: int
    stop: int


def cut(content: str) -> Iterator[Span]:
    """Passages in order. A short entry is one passage, and a long one's passages overlap."""
    start = 0
    while (limit := _reach(content, start)) < len(content):
        # Near the end, leave the last passage a fair share.
        stop = _end(content, start, min(limit, start + (len(content) - start) * 2 // 3))
        yield Span(start, stop)
        start = _skip_space(content, _overlap(content, start, stop))
    if start == 0 or start < len(content):
        yield Span(start, len(content))


def _reach(content: str, start: int) -> int:
    fitting = content[start : start + PASSAGE_BYTES].encode()[:PASSAGE_BYTES]
    return start + len(fitting.decode(errors="ignore"))


def _end(content: str, start: int, limit: int) -> int:
    for mark in BREAKS:
        if found := list(mark.finditer(content, (start + limit) // 2, limit)):
            return found[-1].end()
    return limit


def _overlap(content: str, start: int, stop: int) -> int:
    """The next passage repeats this one's last lines or sentences, unless a paragraph ended."""
    if content.endswith(("\n\n", "\n\r\n"), start, stop):
        return stop
    earliest = stop - int((stop - start) * OVERLAP)
    for mark in BREAKS:
        if found := mark.search(content, earliest, stop - 1):
            return found.end()
    return earliest


def _skip_space(content: str, start: int) -> int:
    space = SPACE.match(content, start)
    return space.end() if space else start


def put_record(db: Connection, table: Table, passage: int, record: bytes) -> None:
    """Write in place, which changes one page of the file and not the whole row."""
    block, slot = divmod(passage, BLOCK)
    if not db.execute(f"SELECT 1 FROM {table} WHERE block = ?", (block,)).get:
        db.execute(f"INSERT INTO {table} VALUES (?, zeroblob(?))", (block, BLOCK * len(record)))
    with db.blob_open("main", table, "records", block, True) as records:
        records.seek(slot * len(record))
        records.write(record)
    if table != "next_sketches":
        _note_change(db, passage)


def _note_change(db: Connection, passage: int) -> None:
    """For the copy that each process keeps in memory."""
    db.execute("INSERT INTO index_changes (passage) VALUES (?)", (passage,))


def clear_record(db: Connection, table: Table, passage: int) -> None:
    """An empty slot is all zeros."""
    size = db.execute(
        f"SELECT length(records) FROM {table} WHERE block = ?", (passage // BLOCK,)
    ).get
    if size:
        put_record(db, table, passage, bytes(size // BLOCK))


def read_records(
    db: Connection, table: Table, first_block: int, into: memoryview, size: int
) -> None:
    """Fill zeroed memory with the records, of `size` bytes each, from the start of a block on."""
    length = BLOCK * size
    # As one row, since each costs the interpreter's lock, which a busy thread is slow to return.
    blocks, records = db.execute(
        f"""
        SELECT json_group_array(block - ?1), CAST(group_concat(records, '') AS BLOB)
        FROM {table} WHERE block >= ?1 AND block < ?1 + ?2
        """,
        (first_block, len(into) // length),
    ).get
    for place, block in enumerate(json.loads(blocks)):
        record = memoryview(records)[place * length : (place + 1) * length]
        into[block * length : (block + 1) * length] = record


class Trait(IntFlag):
    FIRST = auto()
    """It opens its entry."""
    SHORT_LOG = auto()
    """It is the whole of a log."""
    ASKS = auto()
    SAYS_WHEN = auto()
    FIRST_PERSON = auto()
    NUMBER = auto()
    NAME = auto()
    BY_USER = auto()
    """It is from the person's side of a chat with an assistant."""
    BY_ASSISTANT = auto()


IN_CHAT = Trait.BY_USER | Trait.BY_ASSISTANT
ROLES = {"role:user": Trait.BY_USER, "role:assistant": Trait.BY_ASSISTANT}


class Analysed(NamedTuple):
    text: str
    words: list[str]
    traits: Trait


def follow(writer: Writer, change: Change) -> None:
    if change.before and not (change.after and change.after.seq == change.before.seq):
        _unindex(writer, change.before.seq)
    if change.after and change.after.is_live:
        index(writer, change.after, same_text=change.action == "reindex")


def erase(writer: Writer, entries: Sequence[Entry]) -> None:
    db = writer.db
    for entry in entries:
        _unindex(writer, entry.seq)
    order_merge(db, entries)
    db.executemany(
        """
        DELETE FROM shelves WHERE namespace = ?1 AND NOT EXISTS (
            SELECT 1 FROM entries CROSS JOIN passages ON entry = seq WHERE namespace = ?1
        )
        """,
        {(entry.namespace,) for entry in entries},
    )


def index(writer: Writer, entry: Entry, *, same_text: bool) -> None:
    """Index an entry or its new version. Passages that read the same keep their vectors.

    With `same_text`, a vector that an earlier release made serves until it has been replaced.
    """
    db = writer.db
    stored = _passages_of(db, entry.seq)
    spans = list(cut(entry.content))
    digests = [digest_of(text_to_embed(entry, span)) for span in spans]
    if same_text:
        rows = db.execute("SELECT start, stop, id FROM passages WHERE entry = ?", (entry.seq,))
        by_span = {Span(start, stop): passage for start, stop, passage in rows}
        unchanged = [by_span.get(span) for span in spans]
    else:
        by_digest = {digest: passage for passage, digest in stored.items()}
        unchanged = [by_digest.pop(digest, None) for digest in digests]
    first = db.execute("SELECT id FROM passages WHERE entry = ? AND start = 0", (entry.seq,)).get
    unworded = _unworded(db, entry.seq) if stored else {}
    spare = stored.copy()
    for passage in filter(None, unchanged):
        del spare[passage]

    analyses = [_analysed(entry, span) for span in spans]
    entry_words = min(sum(len(analysed.words) for analysed in analyses), 65_535)
    of_entry = (milliseconds(entry.dated_at), entry.seq, _shelf(db, entry), entry_words)
    reworded: dict[int, Analysed] = {}
    room = TERMS_AT_ONCE - USUAL_TERMS * len(spare)  # Taking words out costs as much.
    for span, digest, kept, analysed in zip(spans, digests, unchanged, analyses, strict=True):
        # Ids are used again, or a status rewritten daily would leave a trail of empty cards.
        reused = kept or (spare.popitem()[0] if spare else None)
        if reused and not kept:
            _drop_vector(db, reused)
        db.execute(
            "REPLACE INTO passages VALUES (?, ?, ?, ?, ?)", (reused, entry.seq, *span, digest)
        )
        passage = db.last_insert_rowid()
        # Only the first passage is found by more than its own text.
        if same_text or not kept or span.start == 0 or kept == first or kept in unworded:
            reworded[passage] = analysed
        card = CARD.pack(*of_entry, min(len(analysed.words), 255), analysed.traits)
        put_record(db, "cards", passage, card)
        if kept:  # Its level may have changed, and with it whether it may be sent away.
            retry_set_aside(db, passage)
        if not kept or stored[kept] != digest:
            db.execute("INSERT OR IGNORE INTO unembedded VALUES (?)", (passage,))
    indexed = _first_index_texts(writer, entry, reworded.items(), room)
    set_words(writer, entry.seq, dict.fromkeys([*reworded, *spare]) | indexed)
    _drop_passages(db, spare)


def add_words(writer: Writer, entry: Entry, _: object) -> None:
    """Index more of the passages whose words were put off."""
    spans = _unworded(writer.db, entry.seq)
    waiting = ((passage, _analysed(entry, span)) for passage, span in spans.items())
    indexed = _first_index_texts(writer, entry, waiting, TERMS_AT_ONCE)
    set_words(writer, entry.seq, indexed)
    for passage in indexed:
        _note_change(writer.db, passage)


def _unworded(db: Connection, seq: int) -> dict[int, Span]:
    query = """
        SELECT id, start, stop FROM passages p
        WHERE entry = ? AND NOT EXISTS (SELECT 1 FROM passage_texts WHERE id = p.id)
    """
    return {passage: Span(start, stop) for passage, start, stop in db.execute(query, (seq,))}


def _first_index_texts(
    writer: Writer, entry: Entry, passages: Iterable[tuple[int, Analysed]], room: int
) -> dict[int, str]:
    """Until they have this many terms, and at least the one with the tags. The rest wait."""
    texts: dict[int, str] = {}
    for passage, analysed in passages:
        if texts and room < 0:
            put_off(writer, WORDS, entry.seq)
            break
        texts[passage] = _index_text(entry, *analysed)
        room -= texts[passage].count(" ")
    return texts


def _analysed(entry: Entry, span: Span) -> Analysed:
    text = entry.content[span.start : span.stop]
    words = analysis.words(text)
    return Analysed(text, words, _traits(entry, span, text, words))


def retry_set_aside(db: Connection, passage: int | None = None) -> None:
    """Queue one passage, or all, that had been passed over for embedding."""
    which = "1" if passage is None else f"passage = {passage:d}"
    db.execute(f"INSERT INTO unembedded SELECT passage FROM set_aside WHERE {which}")
    if db.changes():
        db.execute(f"DELETE FROM set_aside WHERE {which}")


def text_to_embed(entry: Entry, span: Span) -> str:
    return with_place(entry, entry.content[span.start : span.stop])


def with_place(entry: Entry, text: str) -> str:
    """A note is often about where it is kept without saying so, so that name goes in front.

    What is said in a conversation is not: it may be about anything.
    """
    place = entry.namespace.split("/")[-2:]
    if entry.key is not None:
        return f"{' '.join(place)} {entry.key}: {text}"
    is_said = _role(entry) or cues.SPEAKER.match(entry.content)
    return text if is_said else f"{' '.join(place)}: {text}"


def digest_of(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=8).digest()


def milliseconds(at: str) -> int:
    return round(datetime.fromisoformat(at).timestamp() * 1000)


def tag_term(tag: str) -> str:
    """The word under which a tag is indexed for exact filtering. Digits are never stemmed."""
    return f"@t{int.from_bytes(digest_of(fold_tag(tag)))}"


def date_term(day: date) -> str:
    """The word under which a written date is indexed, whichever way it was written."""
    return f"@d{day.toordinal():07}"


def _traits(entry: Entry, span: Span, text: str, words: list[str]) -> Trait:
    traits = Trait.FIRST if span.start == 0 else Trait(0)
    if entry.key is None and span == (0, len(entry.content)):
        traits |= Trait.SHORT_LOG
    if "?" in text or "？" in text:
        traits |= Trait.ASKS
    if SAYS_WHEN.search(" ".join(words)):
        traits |= Trait.SAYS_WHEN
    if cues.FIRST_PERSON.search(text):
        traits |= Trait.FIRST_PERSON
    said = text[speaker.end() :] if (speaker := cues.SPEAKER.match(text)) else text
    if cues.DIGIT.search(said):
        traits |= Trait.NUMBER
    if cues.NAME.search(said):
        traits |= Trait.NAME
    return traits | _role(entry)


def _role(entry: Entry) -> Trait:
    return next((ROLES[tag] for tag in map(fold_tag, entry.tags) if tag in ROLES), Trait(0))


def _index_text(entry: Entry, text: str, words: list[str], traits: Trait) -> str:
    terms = [*words, DIVIDER, *analysis.other_forms(text, words)]
    terms += map(date_term, full_dates(analysis.fold(text)))
    if Trait.FIRST in traits:
        labels = " ".join([entry.namespace, entry.key or "", *entry.tags])
        label_words = analysis.words(labels)
        terms += [DIVIDER, *label_words, *map(tag_term, entry.tags)]
        if entry.key:
            terms += analysis.other_forms(entry.key, analysis.words(entry.key))
    if Trait.SHORT_LOG in traits:
        content_words = (word for word in words if word not in STOP_WORDS and word.isalpha())
        terms += [OPENING_MARK + word for word in islice(content_words, OPENING_WORDS)]
    return " ".join(terms)


def _shelf(db: Connection, entry: Entry) -> int:
    place = (entry.namespace, entry.level, entry.entry_type)
    shelf: int | None = db.execute(
        "SELECT id FROM shelves WHERE (namespace, level, entry_type) = (?, ?, ?)", place
    ).get
    if shelf is None:
        db.execute("INSERT INTO shelves (namespace, level, entry_type) VALUES (?, ?, ?)", place)
    return shelf or db.last_insert_rowid()


def _passages_of(db: Connection, seq: int) -> dict[int, bytes]:
    rows = db.execute("SELECT id, digest FROM passages WHERE entry = ?", (seq,))
    return {passage: digest for passage, digest in rows}  # noqa: C416


def _unindex(writer: Writer, seq: int) -> None:
    passages = _passages_of(writer.db, seq)
    set_words(writer, seq, dict.fromkeys(passages))
    _drop_passages(writer.db, passages)


def _drop_passages(db: Connection, passages: dict[int, bytes]) -> None:
    for passage in passages:
        db.execute("DELETE FROM passages WHERE id = ?", (passage,))
        clear_record(db, "cards", passage)
        _drop_vector(db, passage)


def _drop_vector(db: Connection, passage: int) -> None:
    for table in ("unembedded", "set_aside", "vectors"):
        db.execute(f"DELETE FROM {table} WHERE passage = ?", (passage,))
    if db.changes():
        clear_record(db, "sketches", passage)
    db.execute("DELETE FROM next_vectors WHERE passage = ?", (passage,))
    if db.changes():
        clear_record(db, "next_sketches", passage)
