"""Where words occur: by the word index for the whole store, or by the texts of a few passages."""

import json
import os
import sys
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from apsw import Connection
from numpy.typing import NDArray

from munin_py.core.search.arrays import Ints, among, as_json, merged, select_ids
from munin_py.core.search.word_index import stems

TermRange = tuple[str, str]
"""The first and the last of some terms of the word index."""

MOST_KEPT = 1000
# A word that is not looked for while this many passages change is read again, which costs less.
MOST_FOLLOWED = 256
OPENING_BYTES = 8
# So many occurrences are read at once. A word that has more is not kept.
PIECE = 400_000
# For whoever wants only the first few, each piece is this many times as long as the last.
GROWTH = 8
EVERY_PASSAGE = sys.maxsize
_STORED = "word_occurrences WHERE term BETWEEN ? AND ?"


def stored_occurrences(db: Connection, *ranges: TermRange) -> Iterator[int]:
    """One at a time, for whoever needs only the first few."""
    for terms in ranges:
        yield from (passage for (passage,) in db.execute(f"SELECT doc FROM {_STORED}", terms))


def start_of(stem: str) -> str:
    """What every word with this stem begins with. The stem of "key" is "kei"."""
    return stem[:-1]


def _opening(first: str, last: str) -> str:
    """What every word begins with whose term lies in this range."""
    return start_of(first if first == last else os.path.commonprefix([first, last]))  # noqa: RUF071


def _in_range(db: Connection, words: Iterable[str], first: str, last: str) -> set[str]:
    written = list(set(words))
    terms = stems(db, written) if written else []
    return {word for word, term in zip(written, terms, strict=True) if first <= term <= last}


class Texts:
    """The indexed words of a few passages, which the word index cannot be asked about alone."""

    def __init__(self, db: Connection, passages: Ints) -> None:
        """Give them in order."""
        query = """
            SELECT t.id, CAST(words AS BLOB)
            FROM json_each(?) CROSS JOIN passage_texts t ON t.id = value
        """
        rows: list[Any] = db.execute(query, (as_json(passages),)).fetchall()
        texts = [text for _, text in rows]
        self._text = b" ".join([b"", *texts, bytes(OPENING_BYTES)])
        self._spaces = (np.frombuffer(self._text, np.uint8) == ord(" ")).nonzero()[0]
        # The first bytes of each word as one number, so that numpy can compare them all at once.
        numbers = np.ndarray(len(self._text) - OPENING_BYTES, "<u8", self._text, 1, (1,))
        self._openings = numbers[self._spaces[:-1]]
        self._passages = np.array([passage for passage, _ in rows], np.intp)
        self._ends = np.array([len(text) + 1 for text in texts], np.intp).cumsum()

    def pieces(self, db: Connection, *ranges: TermRange) -> Iterator[Ints]:
        """A passage id for each time that a term in these ranges occurs."""
        for terms in ranges:
            if places := self._places(db, *terms):
                yield self._passages[self._ends.searchsorted(places, "right")]

    def _places(self, db: Connection, first: str, last: str) -> list[int]:
        opening = _opening(first, last).encode()
        compared = 256 ** min(len(opening), OPENING_BYTES) - 1
        alike = self._openings & compared == int.from_bytes(opening, "little") & compared
        if not len(likely := alike.nonzero()[0]):
            return []
        spans = zip(self._spaces[likely].tolist(), self._spaces[likely + 1].tolist(), strict=True)
        words = {at: self._text[at + 1 : end].decode() for at, end in spans if end > at + 1}
        wanted = _in_range(db, words.values(), first, last)
        return [at for at, word in words.items() if word in wanted]


class Kept(NamedTuple):
    gaps: NDArray[Any]
    """From each passage id to the next, which mostly fits two bytes."""
    version: int
    end: int
    """It tells of the passages before this one."""


class Changes:
    """The passages that changed last, by which what was kept earlier is brought up to date."""

    def __init__(self) -> None:
        self.version = self._oldest_version = 0
        # In the order of their latest changes. The texts are read when they are first needed.
        self._passages: list[int] = []
        self._versions: list[int] = []
        self._texts: list[str] = []

    def add(self, passages: set[int]) -> None:
        self.version += 1
        for passage in passages.intersection(self._passages):
            self._drop(slice(at := self._passages.index(passage), at + 1))
        self._passages += passages
        self._versions += [self.version] * len(passages)
        if len(self._passages) > MOST_FOLLOWED:
            self._oldest_version = self._versions[-MOST_FOLLOWED - 1]
            self._drop(slice(len(self._passages) - MOST_FOLLOWED))

    def _drop(self, places: slice) -> None:
        del self._passages[places], self._versions[places], self._texts[places]

    def reach_back_to(self, version: int) -> bool:
        return version >= self._oldest_version

    def applied(
        self, db: Connection, ranges: tuple[TermRange, ...], passages: Ints, version: int, end: int
    ) -> Ints | None:
        """Where these terms occur before `end`, given where they did at that version.
        None if it is as it was."""
        start = bisect_right(self._versions, version)
        since = self._passages[start:]
        if (first_changed := min(since, default=end)) >= end:
            return None
        texts, added = self._read_texts(db)[start:], []
        for first, last in ranges:
            opening = f" {_opening(first, last)}"
            likely = [
                (passage, word)
                for passage, text in zip(since, texts, strict=True)
                if passage < end and opening in text
                for rest in text.split(opening)[1:]
                if (word := opening[1:] + rest.partition(" ")[0])
            ]
            wanted = _in_range(db, (word for _, word in likely), first, last)
            added += [passage for passage, word in likely if word in wanted]
        # Most changes are new passages, which come after all that were kept.
        later = passages[(at := passages.searchsorted(first_changed)) :]
        is_changed = among(np.array(since), later) if len(later) else np.zeros(0, np.bool_)
        if not (added or is_changed.any()):
            return None
        return np.concatenate(
            [passages[:at], merged([later[~is_changed], np.array(added, np.intp)])]
        )

    def _read_texts(self, db: Connection) -> list[str]:
        if unread := self._passages[len(self._texts) :]:
            query = "SELECT words FROM json_each(?) LEFT JOIN passage_texts t ON t.id = value"
            rows = db.execute(query, (json.dumps(unread),))
            self._texts += [f" {text or ''}" for (text,) in rows]
        return self._texts


class WordCache:
    """Where in the store the words that were last looked for occur."""

    def __init__(self, room: int) -> None:
        self._room, self._size = room, 0
        self._kept: OrderedDict[Hashable, Kept] = OrderedDict()
        self.changes = Changes()

    def pieces(self, db: Connection, *ranges: TermRange, enough: int) -> Iterator[Ints]:
        """A passage id for each time that a term in these ranges occurs, a piece at a time.

        The caller may stop after `enough`, so of a single term hardly more are read at first.
        """
        if enough < PIECE and len(ranges) == 1 and ranges[0][0] == ranges[0][1]:
            yield from self._first_few(db, ranges[0], enough + enough // 8 + 1)
        elif kept := self._current(db, ranges, ranges):
            yield kept[0]
        else:
            pieces: list[Ints] = []
            total = 0
            for piece in _stored_pieces(db, ranges, PIECE):
                total += len(piece)
                pieces = [*pieces, piece] if total < PIECE else []
                yield piece
            if total < PIECE:
                self._keep(ranges, merged(pieces), EVERY_PASSAGE)

    def _first_few(self, db: Connection, term: TermRange, count: int) -> Iterator[Ints]:
        """Only the first piece is kept. New passages leave that of a common word as it is."""
        if not (kept := self._current(db, (term, count), (term,))):
            read = next(_stored_pieces(db, (term,), count))
            end = int(read[-1]) if len(read) == count else EVERY_PASSAGE
            self._keep((term, count), *(kept := (read[read < end], end)))
        passages, end = kept
        yield passages
        if end != EVERY_PASSAGE:
            for piece in _stored_pieces(db, (term,), GROWTH * count):
                yield piece[piece >= end]

    def _current(
        self, db: Connection, key: Hashable, ranges: tuple[TermRange, ...]
    ) -> tuple[Ints, int] | None:
        """What is kept, brought up to date, and its end."""
        if not ((kept := self._kept.get(key)) and self.changes.reach_back_to(kept.version)):
            return None
        passages = kept.gaps.cumsum(dtype=np.intp)
        changed = self.changes.applied(db, ranges, passages, kept.version, kept.end)
        if changed is None:
            self._kept[key] = Kept(kept.gaps, self.changes.version, kept.end)
            self._kept.move_to_end(key)
        else:
            self._keep(key, passages := changed, kept.end)
        return passages, kept.end

    def _keep(self, key: Hashable, passages: Ints, end: int) -> None:
        gaps = passages.copy()
        gaps[1:] -= passages[:-1]
        gaps = gaps.astype(np.min_scalar_type(gaps.max(initial=0)))
        if outdated := self._kept.pop(key, None):
            self._size -= outdated.gaps.nbytes
        self._size += gaps.nbytes
        self._kept[key] = Kept(gaps, self.changes.version, end)
        while self._size > self._room or len(self._kept) > MOST_KEPT:
            self._size -= self._kept.popitem(last=False)[1].gaps.nbytes


def _stored_pieces(db: Connection, ranges: tuple[TermRange, ...], first: int) -> Iterator[Ints]:
    source = f"(SELECT doc FROM {_STORED} LIMIT ? OFFSET ?)"
    for terms in ranges:
        passed, size = 0, min(first, PIECE)
        while len(piece := select_ids(db, "doc", source, *terms, size, passed)) == size:
            yield piece
            passed, size = passed + size, min(GROWTH * size, PIECE)
        yield piece
