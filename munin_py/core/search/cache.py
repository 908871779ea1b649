"""What every search reads of the index, kept in memory: cards, sketches and where words occur.

It is the same for all callers, and knows nothing of who may see what: candidates.py decides that.
"""

import json
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from typing import Any, Self

import numpy as np
from apsw import Connection
from numpy.typing import NDArray

from munin_py.core.memory.memory import Memory
from munin_py.core.search.arrays import Floats, Ints, Records
from munin_py.core.search.index import BLOCK, CARD_FIELDS, read_records
from munin_py.core.search.occurrences import WordCache
from munin_py.ground.settings.search import Searching

Cards = Mapping[str, NDArray[Any]]
"""An array for each field of a card, by passage id."""
Sketches = NDArray[np.uint64]
"""A row for each 64 bits and a column for each passage, since numpy is slow along a short axis."""

CARD = np.dtype([(name, f"<{code}") for name, code in CARD_FIELDS.items()])

# Enough to make numpy's calls few, and little enough to stay in the processor's cache.
BLOCKS_AT_ONCE = 16
SKETCHES_AT_ONCE = BLOCKS_AT_ONCE * BLOCK
CHANGES_REMEMBERED = 64
SAMPLES_KEPT = 4
# Of the cache's memory. The cards take what they need, and the sketches what is left.
SHARE_FOR_WORDS = 0.1
# Cards that take more than this are not copied for a spare.
SHARE_FOR_A_SPARE = 0.25
SPARE_AFTER_SECONDS = 0.01


class IndexCache:
    def __init__(self, memory: Memory) -> None:
        self._bytes = memory.settings.of(Searching).search_cache_mb * 2**20
        self._in_use, self._changing = threading.RLock(), threading.Lock()
        self._clear()

    def _clear(self) -> None:
        self.cards = {name: np.zeros(0, code) for name, code in CARD_FIELDS.items()}
        self.words = WordCache(int(self._bytes * SHARE_FOR_WORDS))
        self._sketches: dict[int, Sketches] = {}
        self._samples: dict[bytes, Floats] = {}
        self._followed: deque[Any] = deque(maxlen=CHANGES_REMEMBERED)

    @contextmanager
    def as_in(self, db: Connection) -> Iterator[Self]:
        """Gives a cache that holds what this transaction sees, and that no other thread uses."""
        has_room = len(self.cards["entry"]) * CARD.itemsize <= self._bytes * SHARE_FOR_A_SPARE
        if not self._in_use.acquire(timeout=SPARE_AFTER_SECONDS if has_room else -1):
            spare = self._spare()
            spare._catch_up(db)
            yield spare
            return
        try:
            with self._changing:
                try:
                    self._catch_up(db)
                except BaseException:
                    self._clear()
                    raise
            yield self
        finally:
            self._in_use.release()

    def _spare(self) -> Self:
        """For one search that a long one would keep waiting. It keeps only the cards."""
        spare = copy(self)
        spare._bytes = 0
        spare._clear()
        with self._changing:
            spare.cards = {name: field.copy() for name, field in self.cards.items()}
            spare._followed = self._followed.copy()
        return spare

    def sketches_that_fit(self, rows: int) -> int:
        room = self._bytes * (1 - SHARE_FOR_WORDS) - len(self.cards["entry"]) * CARD.itemsize
        return int(max(room, 0) // (SKETCHES_AT_ONCE * rows * 8)) * SKETCHES_AT_ONCE

    def sketches(self, db: Connection, start: int, rows: int) -> Sketches:
        """Those from `start`, a multiple of SKETCHES_AT_ONCE, to the next."""
        most = self.sketches_that_fit(rows) // SKETCHES_AT_ONCE
        while len(self._sketches) > most:
            self._sketches.popitem()
        if (sketches := self._sketches.get(start)) is None:
            sketches = _read_sketches(db, start, SKETCHES_AT_ONCE, rows).copy()
            if len(self._sketches) < most:
                self._sketches[start] = sketches
        return sketches[:, : len(self.cards["entry"]) - start]

    def sample(self, passages: Ints, read: Callable[[Ints], Floats]) -> Floats:
        """Their vectors. Until the index changes, searches of one place take the same sample."""
        if (key := passages.tobytes()) not in self._samples:
            if len(self._samples) == SAMPLES_KEPT:
                del self._samples[next(iter(self._samples))]
            self._samples[key] = read(passages)
        return self._samples[key]

    def _catch_up(self, db: Connection) -> None:
        changed = self._changed_passages(db)
        if changed == set():
            return
        self._samples.clear()
        blocks = (db.execute("SELECT max(id) FROM passages").get or 0) // BLOCK + 1
        if changed is None:
            self._clear()
            last = db.execute("SELECT max(id) FROM index_changes").get
            self._followed.extend(_changes_from(db, last - CHANGES_REMEMBERED))
        known = len(self.cards["entry"]) // BLOCK
        if blocks > known:
            for name, field in self.cards.items():
                self.cards[name] = np.pad(field, (0, (blocks - known) * BLOCK))
        outdated = {passage // BLOCK for passage in changed or ()}.intersection(range(known))
        for block in outdated:
            self._read_cards(db, block, 1)
        for block in range(known, blocks, BLOCKS_AT_ONCE):
            self._read_cards(db, block, min(BLOCKS_AT_ONCE, blocks - block))
        for block in outdated.union(range(known, blocks)):
            self._renew_sketches(db, block * BLOCK)
        if changed:
            self.words.changes.add(changed)

    def _changed_passages(self, db: Connection) -> set[int] | None:
        """None if that cannot be told. A change that was followed may be missing here: it was
        rolled back, or this transaction began before it."""
        followed, changed = self._followed, set[int]()
        rows = _changes_from(db, followed[-1][0]) if followed else []
        if followed and rows[:1] != [followed[-1]]:
            rows = _changes_from(db, followed[0][0])
        while followed and followed[-1] not in rows[:CHANGES_REMEMBERED]:
            changed.add(followed.pop()[1])
        if not followed:
            return None
        since = rows[rows.index(followed[-1]) + 1 :]
        followed.extend(since)
        return changed | {passage for _, passage, _ in since}

    def _read_cards(self, db: Connection, block: int, count: int) -> None:
        first, cards = block * BLOCK, read_cards(db, block, count)
        for name, field in self.cards.items():
            field[first : first + len(cards)] = cards[name]

    def _renew_sketches(self, db: Connection, first: int) -> None:
        at = first % SKETCHES_AT_ONCE
        if (sketches := self._sketches.get(first - at)) is not None:
            sketches[:, at : at + BLOCK] = _read_sketches(db, first, BLOCK, len(sketches))


def _changes_from(db: Connection, first: int) -> list[list[int]]:
    query = """
        SELECT json_group_array(json_array(id, passage, mark)) FROM index_changes WHERE id >= ?
    """
    return sorted(json.loads(db.execute(query, (first,)).get))


def read_cards(db: Connection, first_block: int, blocks: int) -> Records:
    cards = np.zeros(blocks * BLOCK, CARD)
    read_records(db, "cards", first_block, cards.view(np.uint8).data, CARD.itemsize)
    return cards


def _read_sketches(db: Connection, start: int, count: int, rows: int) -> Sketches:
    stored = np.zeros((count, rows), np.uint64)
    read_records(db, "sketches", start // BLOCK, stored.data.cast("B"), stored[0].nbytes)
    return stored.T
