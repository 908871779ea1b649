"""The passages that one search may consider: visible to the caller and past every filter."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
from apsw import Connection
from numpy.typing import NDArray

from munin_py.core.access.levels import Level
from munin_py.core.memory.overview import DEMO, finished_tasks
from munin_py.core.memory.reader import Reader
from munin_py.core.search.arrays import (
    NO_IDS,
    Floats,
    Ints,
    Mask,
    Number,
    among,
    as_json,
    best,
    distinct,
    merged,
    rows_for,
    select_ids,
)
from munin_py.core.search.cache import Cards, IndexCache
from munin_py.core.search.index import IN_CHAT, Trait, milliseconds, tag_term
from munin_py.core.search.occurrences import TermRange, Texts, stored_occurrences
from munin_py.core.search.request import Filters
from munin_py.ground.text.names import fold_tag

FEW_SHELVES = 8
# Reading a passage's text costs as much as the word index takes for this many in the store.
COST_OF_A_TEXT = 300
LEVEL_TAGS = {f"classification:{level.label}": level for level in Level}


@dataclass(frozen=True)
class Candidates:
    """Arrays are indexed by passage id. Every statistic of ranking is taken within `included`."""

    db: Connection
    index: IndexCache
    included: Mask
    expired: Mask
    """These are included too, so that those that match can be counted."""
    readable_shelves: Mask
    withheld: int = 0
    """For the owner: how many entries pass the filters but lie above the ceiling."""

    @property
    def cards(self) -> Cards:
        return self.index.cards

    @cached_property
    def size(self) -> int:
        return int(np.count_nonzero(self.included))

    @cached_property
    def rows(self) -> Ints | slice:
        """Reaches every candidate. Work done on these alone is small for a small project."""
        return rows_for(self.included)

    def by_id(self, of_rows: NDArray[Number]) -> NDArray[Number]:
        """What was worked out for `rows`, with zeros elsewhere."""
        if isinstance(self.rows, slice):
            return of_rows
        spread = np.zeros(len(self.included), of_rows.dtype)
        spread[self.rows] = of_rows
        return spread

    def where(self, of_rows: Mask) -> Mask:
        """The candidates that meet a condition which was worked out for `rows`."""
        return self.included & self.by_id(of_rows)

    def best(self, scores: NDArray[Any], chosen: Mask, count: int) -> Ints:
        """Of these candidates, those with the highest scores, in no order."""
        places = best(scores[self.rows], chosen[self.rows], count)
        return places if isinstance(self.rows, slice) else self.rows[places]

    @cached_property
    def firsts(self) -> Mask:
        """One passage of each entry."""
        return self.where(self.have(Trait.FIRST, self.rows))

    @cached_property
    def chats(self) -> Mask:
        return self.where(self.have(IN_CHAT, self.rows))

    @cached_property
    def mean_words(self) -> float:
        words = self.cards["words"][self.rows] * self.included[self.rows]
        return max(1.0, float(words.sum()) / self.size)

    @cached_property
    def mean_entry_words(self) -> float:
        return self.mean_words * self.size / int(np.count_nonzero(self.firsts))

    @cached_property
    def notes_and_chats(self) -> "tuple[Candidates, Candidates] | None":
        """If there are both. Each is ranked by its own statistics, since an import of chats may
        be a hundred times the size of the notes, and must not change the order among them."""
        chats = self.chats
        if not 0 < np.count_nonzero(chats) < self.size:
            return None
        return replace(self, included=self.included & ~chats), replace(self, included=chats)

    @property
    def notes(self) -> "Candidates":
        """Without the chats, unless there is nothing else."""
        return self.notes_and_chats[0] if self.notes_and_chats else self

    def whole(self, entries: Ints) -> Mask:
        """All the passages of these entries."""
        return self.where(among(entries, self.cards["entry"][self.rows]))

    def firsts_of(self, entries: Ints) -> Ints:
        """One passage for each of these entries that is a candidate and has not expired."""
        return (self.whole(entries) & self.firsts & ~self.expired).nonzero()[0]

    def mask(self, sets: Iterable[Ints]) -> Mask:
        """The passages that are in any of these sets."""
        having = np.zeros(len(self.included), np.bool_)
        for passages in sets:
            having[passages] = True
        return having

    def having_all(self, sets: list[Ints]) -> Ints:
        """The entries that have a passage in each of these sets."""
        rarest, *others = sorted(sets, key=len) or [NO_IDS]
        entries = distinct(self.entries_of(rarest))
        for passages in others:
            if len(entries):
                entries = entries[among(self.entries_of(passages), entries)]
        return entries

    def have(self, trait: Trait, passages: Ints | slice) -> Mask:
        has: Mask = (self.cards["traits"][passages] & trait.value) != 0
        return has

    def are_whole(self, passages: Ints) -> Mask:
        """Whether each is all of its entry."""
        whole: Mask = self.cards["words"][passages] == self.cards["entry_words"][passages]
        return whole

    def are_states(self, passages: Ints) -> Mask:
        shelves = self.cards["shelf"][passages].astype(np.intp)
        source = "json_each(?) CROSS JOIN shelves ON shelves.id = value WHERE entry_type = 'state'"
        return among(select_ids(self.db, "value", source, as_json(shelves)), shelves)

    def occurrences(self, *terms: str | TermRange, most: int = sys.maxsize) -> Ints:
        """A passage id for each time that one of these occurs in a candidate, in order."""
        if not terms:
            return NO_IDS
        ranges, pieces = _ranges(terms), []
        if self._texts:
            stored = self._texts.pieces(self.db, *ranges)
        else:
            stored = self.index.words.pieces(self.db, *ranges, enough=most)
        for piece in stored:
            pieces.append(self.within(piece)[:most])
            if not (most := most - len(pieces[-1])):
                break
        return merged(pieces)

    @cached_property
    def _texts(self) -> Texts | None:
        if self.size * COST_OF_A_TEXT > len(self.included):
            return None
        return Texts(self.db, self.included.nonzero()[0])

    def entries_of(self, passages: Ints) -> Ints:
        return self.cards["entry"].take(passages).astype(np.intp)

    def within(self, passages: Ints) -> Ints:
        return passages[self.included.take(passages)]

    def any_readable(self, *terms: str | TermRange) -> bool:
        """Whether the caller may see a passage with one of these, whatever the filters."""
        shelf = self.cards["shelf"]
        passages = stored_occurrences(self.db, *_ranges(terms))
        return any(self.readable_shelves[shelf[passage]] for passage in passages)

    def length_ratio(self, passages: Ints) -> Floats:
        ratio: Floats = self.cards["words"].take(passages) / np.float32(self.mean_words)
        return ratio


def _ranges(terms: Iterable[str | TermRange]) -> list[TermRange]:
    return [(term, term) if isinstance(term, str) else term for term in terms]


@contextmanager
def find_candidates(reader: Reader, filters: Filters, *, searching: bool) -> Iterator[Candidates]:
    """They hold until the block ends."""
    db = reader.db
    with reader.memory.part(IndexCache).as_in(db) as index:
        shelf = index.cards["shelf"]
        wanted = _shelves(db, *_shelf_filter(reader, filters, searching))
        readable = _shelves(db, reader.caller.sees())
        nothing = np.zeros(len(shelf), np.bool_)

        def passing_on(shelves: Mask) -> Candidates:
            return _passing(Candidates(db, index, _on(shelves, shelf), nothing, readable), filters)

        candidates = passing_on(wanted & readable)
        if reader.caller.is_owner and (above := wanted & ~readable).any():
            above &= _shelves(db, reader.caller.may_read())
            withheld = int(np.count_nonzero(passing_on(above).firsts))
            candidates = replace(candidates, withheld=withheld)
        if not filters.include_expired:
            at = filters.as_of or reader.now
            if len(expired := select_ids(db, "seq", "entries WHERE valid_until <= ?", at)):
                candidates = replace(candidates, expired=candidates.whole(expired))
        yield candidates


def _on(shelves: Mask, shelf: NDArray[np.uint32]) -> Mask:
    """Comparing with a few shelves, those chosen or those not, is far quicker than a look-up."""
    are_most = bool(np.count_nonzero(shelves) > len(shelves) / 2)
    fewer = (shelves != are_most).nonzero()[0]
    if len(fewer) > FEW_SHELVES:
        return shelves[shelf]
    on_fewer = np.zeros(len(shelf), np.bool_)
    for each in fewer.tolist():
        on_fewer |= shelf == each
    return ~on_fewer if are_most else on_fewer


def _shelves(db: Connection, condition: str, *values: object) -> Mask:
    """By shelf id. Shelf 0, that of an empty card, is never chosen."""
    chosen = np.zeros((db.execute("SELECT max(id) FROM shelves").get or 0) + 1, np.bool_)
    chosen[select_ids(db, "id", f"shelves WHERE {condition}", *values)] = True
    return chosen


def _shelf_filter(reader: Reader, filters: Filters, searching: bool) -> tuple[str, ...]:
    """A condition on shelves, followed by its values."""
    conditions, values = [filters.scope.sql()], []
    if filters.entry_type:
        conditions.append("entry_type = ?")
        values.append(str(filters.entry_type))
    conditions += [
        f"level = {LEVEL_TAGS[tag]:d}" for tag in map(fold_tag, filters.tags) if tag in LEVEL_TAGS
    ]
    if searching and filters.is_broad:
        conditions.append(f"NOT {DEMO.sql()} AND namespace NOT IN (SELECT value FROM json_each(?))")
        values.append(json.dumps(list(finished_tasks(reader))))
    return (" AND ".join(conditions), *values)


def _passing(candidates: Candidates, filters: Filters) -> Candidates:
    passing, dated = [], candidates.cards["dated"]
    if filters.since:
        passing.append(candidates.where(dated[candidates.rows] >= milliseconds(filters.since)))
    if filters.until:
        passing.append(candidates.where(dated[candidates.rows] <= milliseconds(filters.until)))
    for tag in filters.tags:
        if fold_tag(tag) not in LEVEL_TAGS:
            tagged = candidates.entries_of(candidates.occurrences(tag_term(tag)))
            passing.append(candidates.whole(tagged))
    return replace(candidates, included=reduce(np.logical_and, passing)) if passing else candidates
