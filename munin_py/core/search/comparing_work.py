"""When notes are compared: a short one as it is written, and the rest in the background."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from munin_py.core.access.caller import UPKEEP, Caller, local_owner
from munin_py.core.access.credentials import Rights, caller_for
from munin_py.core.access.levels import Level
from munin_py.core.memory.entry import Entry, stored_entries
from munin_py.core.memory.indexes import unfinished
from munin_py.core.memory.memory import Memory
from munin_py.core.memory.reader import Reader, Writer
from munin_py.core.memory.replacements import is_comparable
from munin_py.core.search.edited_notes import as_last_said, begun_at
from munin_py.core.search.index import PASSAGE_BYTES, Span, digest_of, text_to_embed
from munin_py.core.search.models import Models, import_quietly
from munin_py.ground.errors import Refusal

if TYPE_CHECKING:
    from munin_py.core.search.arrays import Floats
    from munin_py.core.search.comparing import Guess

log = logging.getLogger(__name__)

T = TypeVar("T")

COMPARING = "munin_py.core.search.comparing"
# A write waits this long for its vector, and then makes do with words.
EMBEDDING_SECONDS = 1.0
# For this much of that it keeps its transaction open, while other writes and searches wait.
PATIENCE_SECONDS = 0.03
POLL_SECONDS = 5.0
GATHER_SECONDS = 0.2
BATCH, BATCH_BYTES = 64, 2**18
LEAST_STORED = 0.02
# A turn holds the thread that searches use, so it is short, and a rest as long follows it.
TURN_SECONDS = 0.05
# While calls are coming in, the rest is this many times as long.
BUSY_REST = 9
TURNS_PER_COMMIT = 8


class _ModelIsSlow(Exception):
    pass


class NoteVector:
    """A short note's vector, which the model makes while the note is being saved, so that one
    commit stores everything."""

    def __init__(self, memory: Memory) -> None:
        self._embedder = memory.part(Models).embedder
        self._text = ""
        self._vector: Future[Floats] | None = None

    async def during(self, write: Callable[[], Awaitable[T]]) -> T:
        """A write that the model keeps waiting is rolled back, and made again after the wait."""
        while True:
            with suppress(_ModelIsSlow):
                return await write()
            assert self._vector
            try:
                async with asyncio.timeout(EMBEDDING_SECONDS):
                    await asyncio.wrap_future(self._vector)
            except Exception:  # The write makes do with words, whatever the model's trouble.
                self._vector = None

    def begin(self, entry: Entry) -> None:
        if self._embedder and is_short(entry) and is_comparable(entry):
            text = text_to_embed(entry, Span(0, len(entry.content)))
            if text != self._text:
                self._text, self._vector = text, self._embedder.begin_passage(text)

    def store(self, writer: Writer, entry: Entry) -> None:
        """If there is none, the background makes it, and reports any fault of the model."""
        from munin_py.core.search.backlog import Waiting, settle

        if not (self._embedder and self._vector):
            return
        if not wait([self._vector], PATIENCE_SECONDS).done:
            raise _ModelIsSlow
        if not self._vector.exception():
            passage = writer.db.execute("SELECT id FROM passages WHERE entry = ?", (entry.seq,)).get
            waiting = Waiting(
                passage, digest_of(self._text), "", entry.level, self._vector.result()
            )
            settle(writer.db, self._embedder.signature, [waiting])


def compare_now(writer: Writer, entry: Entry, vector: NoteVector) -> list["Guess"]:
    """What a short entry that has just been saved may replace. It runs in that transaction."""
    db = writer.db
    is_waiting = db.execute("SELECT 1 FROM uncompared WHERE entry = ?", (entry.seq,)).get
    if not (is_waiting and is_short(entry)):
        return []
    from munin_py.core.search.backlog import notes_await_vectors

    store_vector = cache(lambda: vector.store(writer, entry))
    guesses = _guesses(writer, entry, store_vector)
    store_vector()
    _finish(writer, [(entry, guesses, notes_await_vectors(db))])
    return guesses


def is_short(entry: Entry) -> bool:
    return len(entry.content[: PASSAGE_BYTES + 1].encode()) <= PASSAGE_BYTES


async def serve(memory: Memory) -> None:
    while True:
        written = memory.next_write()
        with suppress(Refusal):  # A full disk: the entries stay in the queue.
            while await take_turn(memory):
                pass
        with suppress(TimeoutError):
            async with asyncio.timeout(POLL_SECONDS):  # in Python 3.11, wait_for can lose a cancel
                await written.wait()
        await asyncio.sleep(GATHER_SECONDS)


async def take_turn(memory: Memory) -> int:
    """Compare some of the entries that wait, and say how many."""
    models = memory.part(Models)
    expects_vectors = models.chosen.enabled and not models.fault
    waiting = await memory.read(UPKEEP, _waiting, expects_vectors=expects_vectors)
    if not waiting:
        return 0
    await import_quietly(COMPARING)
    with memory.turn("comparing") as is_ours:
        done: list[tuple[Entry, list[Guess], bool]] = []
        for _ in range(TURNS_PER_COMMIT if is_ours else 0):
            if waiting[len(done) :]:
                started = time.monotonic()
                done += await memory.scan(UPKEEP, _compare, waiting[len(done) :])
                is_busy = memory.called_at > started - GATHER_SECONDS / 2
                await asyncio.sleep((time.monotonic() - started) * (BUSY_REST if is_busy else 1))
        if done:
            await memory.write(UPKEEP, _finish, done)
    return len(done)


def _waiting(reader: Reader, *, expects_vectors: bool) -> list[Entry]:
    """None while the entries that they would be compared with are still being read."""
    is_embedding = expects_vectors and reader.db.execute("SELECT 1 FROM unembedded LIMIT 1").get
    if is_embedding or unfinished(reader):
        return []
    latest = "SELECT entry FROM uncompared WHERE done_by_words <= ? LIMIT ?"
    few_enough = f"""
        SELECT seq FROM (
            SELECT seq, total(size) OVER (ORDER BY seq) - size AS earlier
            FROM (SELECT seq, octet_length(content) AS size FROM entries WHERE seq IN ({latest}))
        ) WHERE earlier < {BATCH_BYTES}
    """
    return stored_entries(reader.db, f"seq IN ({few_enough})", expects_vectors, BATCH)


def _guesses(
    reader: Reader, entry: Entry, store_vector: Callable[[], None] | None = None
) -> list["Guess"]:
    from munin_py.core.search.comparing import guess

    try:
        return guess(reader, entry, store_vector)
    except (ValueError, LookupError):  # A guess is never worth a lost write or a stuck queue.
        log.exception("Entry %s could not be compared", entry.id)
        return []


def _compare(reader: Reader, waiting: list[Entry]) -> list[tuple[Entry, list["Guess"], bool]]:
    from munin_py.core.search.backlog import notes_await_vectors

    done, deadline = [], time.monotonic() + TURN_SECONDS
    for entry in waiting:
        author = _author(reader, entry)
        is_due = author and entry.is_live and is_comparable(entry)
        guesses = []
        if author and is_due:
            guesses = _guesses(reader.acting_as(author), as_last_said(reader, entry))
        done.append((entry, guesses, bool(is_due) and notes_await_vectors(reader.db)))
        if time.monotonic() > deadline:
            break
    return done


def _author(reader: Reader, entry: Entry) -> Caller | None:
    """A guess reaches no further than its entry's owner could. Jobs act for the owner."""
    rights = Rights(ceiling=Level.RESTRICTED)
    author = caller_for(reader.db, entry.owner, "comparing", rights, reader.now)
    is_principal = reader.db.execute("SELECT 1 FROM principals WHERE id = ?", (entry.owner,)).get
    return author if is_principal else local_owner("comparing")


def _drop_reverse(writer: Writer, newer: Entry, older: Entry) -> None:
    """If each is guessed to replace the other, the one that was begun later does."""
    if older.dated_at <= newer.dated_at and newer.created_at == newer.updated_at:
        return
    reverse, pair = "FROM replacement_guesses WHERE older = ? AND newer = ?", (newer.seq, older.seq)
    is_guessed = writer.db.execute(f"SELECT 1 {reverse}", pair).get
    if is_guessed and begun_at(writer, older) < begun_at(writer, newer):
        writer.db.execute(f"DELETE {reverse}", pair)


def _finish(writer: Writer, done: list[tuple[Entry, list["Guess"], bool]]) -> None:
    """Store guesses in place of any earlier ones, except where a text has changed meanwhile."""
    db = writer.db
    for entry, guesses, by_words in done:
        same = "SELECT 1 FROM entries WHERE seq = ? AND content = ?"
        if not db.execute(same, (entry.seq, entry.content)).get:
            continue
        kept = [g for g in guesses if g.acted_on and g.chance >= LEAST_STORED]
        db.execute("DELETE FROM replacement_guesses WHERE newer = ?", (entry.seq,))
        for each in kept:
            _drop_reverse(writer, entry, each.older)
        db.executemany(
            """
            INSERT INTO replacement_guesses SELECT seq, ?2, round(?3, 4), ?4 FROM entries
            WHERE seq = ?1 AND content = ?5
            AND NOT EXISTS (SELECT 1 FROM replacement_guesses WHERE older = ?2 AND newer = ?1)
            """,
            [(g.older.seq, entry.seq, g.chance, g.start, g.older.content) for g in kept],
        )
        leaving = (
            "UPDATE uncompared SET done_by_words = 1" if by_words else "DELETE FROM uncompared"
        )
        db.execute(f"{leaving} WHERE entry = ?", (entry.seq,))
