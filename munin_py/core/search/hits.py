"""What a search found: packed hits, the entries behind them, their reasons and later pages."""

import math
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from enum import IntFlag, auto
from operator import attrgetter
from typing import Generic, NotRequired, Self, TypedDict, TypeVar

import numpy as np

from munin_py.core.access.caller import Caller
from munin_py.core.memory.entry import COLUMNS, OPENING_CHARS, Entry, entry_from
from munin_py.core.memory.memory import Memory
from munin_py.core.memory.reader import Reader
from munin_py.core.memory.replacements import NewerMark
from munin_py.core.memory.versions import version_at
from munin_py.core.search.arrays import Floats, Ints, Mask, Records, among, as_json, select_ids
from munin_py.core.search.cache import Cards
from munin_py.core.search.index import Span, milliseconds
from munin_py.core.search.periods import Period
from munin_py.core.search.request import Mode
from munin_py.ground.clock import shifted
from munin_py.ground.errors import Invalid

EXCERPT_CHARS = 500
HALF_LIFE_MS = 30 * 86_400_000

HIT = np.dtype(
    [
        ("entry", "i8"),
        ("passage", "i8"),
        ("dated", "i8"),
        ("replies_to", "u4"),  # in a thread, the entry just before if that asks something
        ("score", "f4"),
        ("lexical", "f4"),
        ("cosine", "f4"),  # NaN where no vector was compared
        ("tie_break", "f4"),  # the part of the score that only breaks near-ties
        ("reasons", "u2"),
    ],
    align=True,
)

Asked = TypeVar("Asked")

KEPT_MINUTES = 5
# Nearly every search has a second page, so one client's burst must not evict much. Each is 23 KB.
KEPT_FOR_EACH_PRINCIPAL = 32


class Reason(IntFlag):
    WORDS = auto()
    PHRASE = auto()
    MEANING = auto()
    NEIGHBOUR = auto()
    PERIOD = auto()
    LATEST = auto()
    EARLIER = auto()
    USED_BEFORE = auto()
    RERANKED = auto()
    PULLED_IN = auto()
    CONNECTED = auto()
    WEAK = auto()
    PLANNED = auto()


@dataclass(frozen=True)
class Hit:
    entry: Entry
    """Only the opening of a long one, unless the search was asked for whole entries."""
    span: Span
    """Where in the content the excerpt lies: from the start of the best passage."""
    text: str
    """What lies there."""
    total_chars: int
    score: float
    reasons: Reason

    @classmethod
    def of(
        cls, entry: Entry, start: int, score: float, reasons: Reason, *, whole: bool = False
    ) -> Self:
        """A passage with as much of what follows as an excerpt has room for."""
        chars = len(entry.content)
        start = start if chars > EXCERPT_CHARS else 0
        span = Span(start, min(start + EXCERPT_CHARS, chars))
        kept = entry if whole or chars <= OPENING_CHARS else entry.opening()
        return cls(kept, span, entry.content[start : span.stop], chars, score, reasons)

    @property
    def is_weak(self) -> bool:
        return Reason.WEAK in self.reasons

    @property
    def excerpt(self) -> str:
        """The best passage, with "..." where the entry goes on, and safe to show."""
        start, stop = self.span
        before, after = "..." if start else "", "..." if stop < self.total_chars else ""
        return self.entry.quoted(before + self.text + after)


@dataclass
class Ranking:
    hits: Records
    mode: Mode | None
    """How the search was really made. None for a browse."""
    made_at: str
    fallback_reason: str | None = None
    truncated: bool = False
    relaxed: bool = False
    """No entry had every word, so any word was enough."""
    reranked: bool = False
    shortlist: Records | None = None
    """For a reranker: the best hits by score alone, weak ones included."""
    expired: int = 0
    withheld: int = 0
    period: Period | None = None
    period_applied: bool = False
    days: dict[int, date] = field(default_factory=dict)
    """By `seq`: the day on which what an entry plans will be."""
    corrections: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    paths: dict[int, Sequence[Mapping[str, object]]] = field(default_factory=dict)
    """By `seq`: the steps through the graph that led to an entry."""
    newer: dict[int, NewerMark] = field(default_factory=dict)
    """By `seq`: what has replaced an entry."""
    leading: dict[int, int] = field(default_factory=dict)
    """By `seq`: the entry of its chain that stands before it, as the better answer."""

    @property
    def none_in_period(self) -> bool:
        return not with_reason(self.hits, Reason.PERIOD).any()

    @property
    def only_weak(self) -> bool:
        return bool(len(self.hits) and with_reason(self.hits, Reason.WEAK).all())


def hits_for(cards: Cards, passages: Ints) -> Records:
    hits = np.zeros(len(passages), HIT)
    hits["entry"], hits["dated"] = cards["entry"][passages], cards["dated"][passages]
    hits["passage"], hits["cosine"] = passages, np.nan
    return hits


def joined(*parts: Records) -> Records:
    """As bytes, since numpy would compare the fields of each part, and copy them one by one."""
    hits: Records = np.concatenate([part.view(np.uint8) for part in parts]).view(HIT)
    return hits


def with_reason(hits: Records, reason: Reason) -> Mask:
    has: Mask = (hits["reasons"] & reason.value) != 0
    return has


def mark(hits: Records, chosen: Mask, reason: Reason, *, strong: bool = False) -> None:
    """Give a reason, which may be enough to make a weak match strong."""
    hits["reasons"][chosen] |= reason.value
    if strong:
        hits["reasons"][chosen] &= (~Reason.WEAK).value


def freshness(dated: Ints, now: str) -> Floats:
    """1 for something of this moment, halving every 30 days."""
    return 0.5 ** (np.maximum(milliseconds(now) - dated, 0) / HALF_LIFE_MS)


def in_order(hits: Records) -> Records:
    """By score, then the newer, so that equal calls give equal order."""
    keys = hits["passage"], -hits["entry"], -hits["dated"], -hits["score"]
    return hits.take(np.lexsort(keys))


def by_score(hits: Records) -> Records:
    """Those of equal score keep their order."""
    return hits.take(np.argsort(-hits["score"], kind="stable"))


def open_hits(reader: Reader, hits: Records, *, whole: bool = False) -> list[Hit]:
    """Read the entries, through the visibility rule. Those no longer there are left out."""
    rows = reader.db.execute(
        "SELECT entry, id, start FROM passages WHERE id IN (SELECT value FROM json_each(?))",
        (as_json(hits["passage"]),),
    )
    starts = {(seq, passage): start for seq, passage, start in rows}
    wanted = {seq: rest for seq, *rest in hits[["entry", "passage", "score", "reasons"]].tolist()}
    query = f"SELECT {COLUMNS} FROM {reader.entries} WHERE seq IN (SELECT value FROM json_each(?))"
    opened = {}
    # One at a time, since fifty long entries would take 20 MB.
    for entry in map(entry_from, reader.db.execute(query, (as_json(hits["entry"]),))):
        passage, score, reasons = wanted[entry.seq]
        start = starts.get((entry.seq, passage), 0)
        opened[entry.seq] = Hit.of(entry, start, score, Reason(reasons), whole=whole)
    return [opened[seq] for seq in wanted if seq in opened]


def as_they_were(reader: Reader, hits: list[Hit], as_of: str) -> list[Hit]:
    """Each state with the text that it had then. It was matched by its text of today."""
    earlier = []
    for hit in hits:
        entry = hit.entry
        if entry.key is None or entry.valid_from <= as_of:
            earlier.append(hit)
        elif version := version_at(reader, entry.namespace, entry.key, as_of):
            earlier.append(Hit.of(replace(version, seq=entry.seq), 0, hit.score, hit.reasons))
    return earlier


WORDING = {
    Reason.WORDS: "has words of the query",
    Reason.PHRASE: "has the phrase word for word",
    Reason.MEANING: "is near in meaning",
    Reason.NEIGHBOUR: "continues or leads up to a log that matches",
    Reason.PERIOD: "is from the period named, or names it",
    Reason.LATEST: "is the latest on the subject",
    Reason.EARLIER: "is what held before a hit replaced it",
    Reason.USED_BEFORE: "was opened after earlier searches",
    Reason.RERANKED: "was judged by the reranker",
    Reason.PULLED_IN: "is what this kind of request needs",
    Reason.CONNECTED: "is connected to what the query names or finds",
    Reason.PLANNED: "plans, moves or cancels something that is still to come",
    Reason.WEAK: "is only a weak match",
}


class Match(TypedDict):
    heuristic_score: float
    freshness_score: float
    reasons: list[str]
    lexical_rank: NotRequired[int]
    lexical_score: NotRequired[float]
    semantic_rank: NotRequired[int]
    semantic_distance: NotRequired[float]
    hybrid_score: NotRequired[float]
    path: NotRequired[Sequence[Mapping[str, object]]]


def explain(ranking: Ranking, seq: int) -> Match:
    hits = ranking.hits
    [hit] = hits[hits["entry"] == seq]
    reasons = [WORDING[reason] for reason in Reason(int(hit["reasons"]))]
    match: Match = {
        "heuristic_score": _rounded(hit["tie_break"]),
        "freshness_score": _rounded(float(freshness(hit["dated"], ranking.made_at))),
        "reasons": reasons or ["passes the filters"],
    }
    if hit["lexical"] > 0:
        match["lexical_rank"] = 1 + int((hits["lexical"] > hit["lexical"]).sum())
        match["lexical_score"] = _rounded(hit["lexical"])
    if not math.isnan(hit["cosine"]):
        match["semantic_rank"] = 1 + int((hits["cosine"] > hit["cosine"]).sum())
        match["semantic_distance"] = _rounded(math.sqrt(max(0, 2 - 2 * hit["cosine"])))
    if ranking.mode == "hybrid":
        match["hybrid_score"] = _rounded(hit["score"])
    if seq in ranking.paths:
        match["path"] = ranking.paths[seq]
    return match


def _rounded(number: float) -> float:
    return round(float(number), 4)


@dataclass(frozen=True)
class Page:
    hits: list[Hit]
    total: int
    next_place: int | None


@dataclass
class Snapshot(Generic[Asked]):
    caller: Caller
    asked: Asked
    ranking: Ranking
    expires_at: str
    places: dict[str, int] = field(default_factory=dict)
    """By cursor. A cursor is random, so it says nothing and cannot be altered into another."""

    def cursor_at(self, place: int) -> str:
        known = next((cursor for cursor, at in self.places.items() if at == place), None)
        cursor = known or secrets.token_urlsafe(12)
        self.places[cursor] = place
        return cursor


class Snapshots(Generic[Asked]):
    """Call its methods on the event loop."""

    def __init__(self, memory: Memory) -> None:
        self._clock = memory.clock
        self._kept: list[Snapshot[Asked]] = []

    def keep(self, caller: Caller, asked: Asked, ranking: Ranking) -> Snapshot[Asked]:
        now = self._clock.stamp()
        own = [kept for kept in self._kept if kept.caller.principal == caller.principal]
        evicted = own[0] if len(own) >= KEPT_FOR_EACH_PRINCIPAL else None
        snapshot = Snapshot(caller, asked, ranking, shifted(now, minutes=KEPT_MINUTES))
        self._kept = [k for k in self._kept if k.expires_at > now and k is not evicted] + [snapshot]
        return snapshot

    def find(self, caller: Caller, cursor: str) -> Snapshot[Asked]:
        now = self._clock.stamp()
        for kept in self._kept:
            if cursor in kept.places and kept.expires_at > now and _same_sight(kept.caller, caller):
                return kept
        raise Invalid(
            f"cursor: It is unknown or over {KEPT_MINUTES} minutes old. Search again without it."
        )


def later_page(
    reader: Reader, ranking: Ranking, place: int, limit: int, *, include_expired: bool
) -> Page:
    """Entries that have since been deleted, hidden or have expired are passed over."""
    hits = ranking.hits
    present = select_ids(
        reader.db,
        "seq",
        f"""
        {reader.entries} WHERE seq IN (SELECT value FROM json_each(?))
        AND (? OR valid_until IS NULL OR valid_until > ?)
        """,
        *(as_json(hits["entry"]), include_expired, reader.now),
    )
    places = among(present, hits["entry"]).nonzero()[0]
    ahead = places[places >= place]
    next_place = int(ahead[limit]) if len(ahead) > limit else None
    return Page(open_hits(reader, hits[ahead[:limit]]), len(places), next_place)


def _same_sight(first: Caller, second: Caller) -> bool:
    sight = attrgetter("principal", "ceiling", "rules", "is_owner_direct")
    return bool(sight(first) == sight(second))
