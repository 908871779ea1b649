"""The passages that are waiting for a vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from apsw import Connection

from munin_py.core.access.levels import Level
from munin_py.core.memory.entry import Entry, stored_entry
from munin_py.core.search.arrays import Floats
from munin_py.core.search.index import Span, text_to_embed
from munin_py.core.search.threads import measure_cohesion
from munin_py.core.search.vectors import store_vector, stored_space


@dataclass
class Waiting:
    passage: int
    digest: bytes
    text: str
    level: Level
    vector: Floats | None = None
    set_aside: str | None = None
    """Why it gets no vector: it "failed", or it is "withheld" from an endpoint."""


def next_batch(db: Connection, size: int) -> list[Waiting]:
    """The newest go first, so that today's note does not wait behind an import."""
    return read_batch(
        db, "unembedded CROSS JOIN passages ON id = passage ORDER BY passage DESC", size
    )


def read_batch(db: Connection, passages: str, size: int) -> list[Waiting]:
    """The first of the passages that this piece of SQL gives, in order of id."""
    query = f"SELECT id, entry, start, stop, digest FROM {passages} LIMIT ?"
    rows: list[Any] = db.execute(query, (size,)).fetchall()
    entry: Entry | None = None
    batch = []
    for passage, seq, start, stop, digest in sorted(rows):
        entry = entry if entry and entry.seq == seq else stored_entry(db, "seq = ?", seq)
        assert entry
        batch.append(Waiting(passage, digest, text_to_embed(entry, Span(start, stop)), entry.level))
    return batch


def notes_await_vectors(db: Connection) -> bool:
    """Whether any short entry has no vector yet. In a long backlog, some are taken to."""
    query = """
        SELECT count(*) = 64 OR total(NOT EXISTS (
            SELECT 1 FROM passages other WHERE other.entry = p.entry AND other.id != p.id
        )) FROM (SELECT passage FROM unembedded LIMIT 64) CROSS JOIN passages p ON p.id = passage
    """
    return bool(db.execute(query).get)


def count_waiting(db: Connection) -> int:
    count: int = db.execute("SELECT count(*) FROM unembedded").get
    return count


def settle(db: Connection, signature: str, batch: Sequence[Waiting]) -> None:
    """Store a batch's outcome, except where a passage or the model has changed meanwhile."""
    space = stored_space(db)
    if not space or space.signature != signature:
        return
    embedded = []
    for waiting in batch:
        db.execute(
            """
            DELETE FROM unembedded
            WHERE passage = ?1 AND (SELECT digest FROM passages WHERE id = ?1) = ?2
            """,
            (waiting.passage, waiting.digest),
        )
        if not db.changes():
            continue
        if waiting.vector is None:
            db.execute("INSERT INTO set_aside VALUES (?, ?)", (waiting.passage, waiting.set_aside))
        else:
            store_vector(db, space, waiting.passage, waiting.vector)
            embedded.append((waiting.passage, waiting.vector))
    measure_cohesion(db, embedded)
    db.execute(
        """
        UPDATE vector_space SET replacing = 0
        WHERE replacing AND NOT EXISTS (SELECT * FROM unembedded)
        """
    )
