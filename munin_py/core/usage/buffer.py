"""How often entries were shown and used. It is stored in batches, so reading writes nothing."""

import asyncio
import json
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from apsw import Connection

from munin_py.core.access.caller import Caller
from munin_py.core.memory.entry import Entry
from munin_py.core.memory.memory import Memory
from munin_py.core.memory.reader import EVERYWHERE, Reader
from munin_py.core.memory.tracking import tracked_scopes
from munin_py.ground.clock import shifted
from munin_py.ground.errors import StorageFault
from munin_py.ground.settings.usage import Statistics
from munin_py.ground.text.names import Scope, any_scope

OUTCOME_MINUTES = 5
FLUSH_SECONDS = 900
FLUSH_SIZE = 500
UNUSED_DAYS = 30
UNUSED_AFTER_SHOWN = 5
# Keeping them longer than this is keeping them for good, and the date stays a valid one.
CENTURY_DAYS = 36_500


@dataclass
class Retrieval:
    at: str
    credential: str
    mode: str
    milliseconds: float
    shown: dict[int, str]
    """The namespace of each entry shown, by `seq`."""
    outcome: str | None = None
    opened: set[int] = field(default_factory=set)
    followed: set[int] = field(default_factory=set)


class Usage:
    """Call its methods on the event loop."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self._latest: dict[str, Retrieval] = {}
        self._closed: list[Retrieval] = []
        self._redactions: Counter[str] = Counter()
        self.unstored_openings: Counter[int] = Counter()
        """By `seq`. A database thread may look one up."""
        self._full = asyncio.Event()
        self.revision = 0
        """Rises whenever a search or its outcome is noted."""

    def retrieved(
        self, caller: Caller, mode: str, shown: Sequence[Entry], milliseconds: float
    ) -> None:
        if (open_one := self.latest(caller)) and open_one.outcome is None:
            open_one.outcome = "reformulated"
        if earlier := self._latest.get(caller.credential):
            self._closed.append(earlier)
        namespaces = {entry.seq: entry.namespace for entry in shown}
        self._latest[caller.credential] = Retrieval(
            self.memory.clock.stamp(), caller.credential, mode, milliseconds, namespaces
        )
        self.revision += 1
        if len(self._closed) >= FLUSH_SIZE:
            self._full.set()

    def opened(self, caller: Caller, entry: Entry) -> None:
        if retrieval := self.latest(caller):
            retrieval.outcome = "opened"
            self.unstored_openings[entry.seq] += entry.seq not in retrieval.opened
            retrieval.opened.add(entry.seq)
            retrieval.followed.add(entry.seq)
            self.revision += 1

    def acted(self, caller: Caller, namespace: str) -> None:
        if retrieval := self.latest(caller):
            retrieval.outcome = retrieval.outcome or "acted"
            retrieval.followed.update(s for s, n in retrieval.shown.items() if n == namespace)
            self.revision += 1

    def redacted(self, count: int = 1) -> None:
        if count and self.memory.settings.of(Statistics).redaction_log_enabled:
            self._redactions[self.memory.clock.stamp()[:10]] += count

    def latest(self, caller: Caller) -> Retrieval | None:
        """The credential's last search, while it is recent enough to have an outcome."""
        retrieval = self._latest.get(caller.credential)
        return retrieval if retrieval and retrieval.at >= self._horizon() else None

    def unstored(self) -> list[Retrieval]:
        """What reports must add to the tables. Safe to call from a database thread."""
        return [*self._closed, *list(self._latest.values())]

    def unstored_redactions(self) -> int:
        return sum(list(self._redactions.values()))

    async def flush(self, *, everything: bool = False) -> None:
        horizon = self._horizon()
        over = [c for c, r in self._latest.items() if everything or r.at < horizon]
        batch, self._closed = [*self._closed, *map(self._latest.pop, over)], []
        self.unstored_openings = Counter(s for r in self._latest.values() for s in r.opened)
        redactions, self._redactions = self._redactions, Counter()
        if batch or redactions:
            # Statistics are not worth piling up in memory while the disk is full.
            with suppress(StorageFault):
                await self.memory.database.write(lambda db: _store(db, batch, redactions))

    async def serve(self) -> None:
        try:
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(FLUSH_SECONDS):
                        await self._full.wait()
                self._full.clear()
                await self.flush()
        finally:
            await self.flush(everything=True)

    def _horizon(self) -> str:
        return shifted(self.memory.clock.stamp(), minutes=-OUTCOME_MINUTES)


def _store(db: Connection, batch: list[Retrieval], redactions: Counter[str]) -> None:
    db.executemany(
        "INSERT INTO retrievals VALUES (NULL, ?, ?, ?, ?, ?)",
        [(r.at, r.credential, r.mode, r.milliseconds, r.outcome) for r in batch],
    )
    db.executemany(
        """
        INSERT INTO impressions SELECT seq, ?2, 1, ?3, ?4 FROM entries WHERE seq = ?1
        ON CONFLICT DO UPDATE SET shown = shown + 1, opened = opened + ?3, followed = followed + ?4
        """,
        [(seq, r.at[:10], seq in r.opened, seq in r.followed) for r in batch for seq in r.shown],
    )
    db.executemany(
        "INSERT INTO redactions VALUES (?1, ?2) ON CONFLICT DO UPDATE SET count = count + ?2",
        list(redactions.items()),
    )


@dataclass(slots=True)
class Tally:
    shown: int = 0
    opened: int = 0
    followed: int = 0


def unstored_tallies(reader: Reader) -> dict[int, Tally]:
    tallies: defaultdict[int, Tally] = defaultdict(Tally)
    for retrieval in reader.memory.part(Usage).unstored():
        for seq in retrieval.shown:
            tally = tallies[seq]
            tally.shown += 1
            tally.opened += seq in retrieval.opened
            tally.followed += seq in retrieval.followed
    return dict(tallies)


def add_stored(reader: Reader, tallies: dict[int, Tally], first_day: str = "") -> None:
    rows = reader.db.execute(
        """
        SELECT entry, shown, opened, followed FROM impressions
        WHERE entry IN (SELECT value FROM json_each(?)) AND day >= ?
        """,
        (json.dumps(list(tallies)), first_day),
    )
    for seq, shown, opened, followed in rows:
        tallies[seq].shown += shown
        tallies[seq].opened += opened
        tallies[seq].followed += followed


class Unused:
    """Entries that searches keep showing and nobody uses, worked out only when counts change."""

    def __init__(self, memory: Memory) -> None:
        self._usage = memory.part(Usage)
        self._stored: tuple[object, set[int]] = None, set()
        self._all: tuple[object, set[int]] = None, set()

    def seqs(self, reader: Reader) -> Collection[int]:
        first_day = shifted(reader.now, days=-UNUSED_DAYS)[:10]
        stored_at = first_day, reader.db.execute("SELECT max(id) FROM retrievals").get
        at = stored_at, self._usage.revision
        if self._stored[0] != stored_at:
            rows = reader.db.execute(
                """
                SELECT entry FROM impressions WHERE day >= ?
                GROUP BY entry HAVING sum(shown) >= ? AND sum(followed) = 0
                """,
                (first_day, UNUSED_AFTER_SHOWN),
            )
            self._stored = stored_at, {seq for (seq,) in rows}
        if self._all[0] != at:
            recent = unstored_tallies(reader)
            add_stored(reader, recent, first_day)
            unused = {
                seq
                for seq, tally in recent.items()
                if tally.shown >= UNUSED_AFTER_SHOWN and not tally.followed
            }
            self._all = at, unused | (self._stored[1] - recent.keys())
        return self._all[1]


def visible_among(reader: Reader, seqs: Collection[int], condition: str, *values: str) -> list[int]:
    rows = reader.db.execute(
        f"""
        SELECT seq FROM (SELECT value FROM json_each(?)) CROSS JOIN {reader.entries} ON seq = value
        WHERE {condition} ORDER BY seq
        """,
        (json.dumps(list(seqs)), *values),
    )
    return [seq for (seq,) in rows]


def unused_in_tracked(
    reader: Reader, scope: Scope = EVERYWHERE, since: str | None = None
) -> list[int]:
    """The `seq` of each visible, tracked entry that is shown often and never used."""
    seqs = reader.memory.part(Unused).seqs(reader)
    if not seqs:
        return []
    tracked = any_scope(tracked_scopes(reader))
    return visible_among(
        reader, seqs, f"{tracked} AND {scope.sql()} AND dated_at >= ?", since or ""
    )


async def purge_old_statistics(memory: Memory) -> str | None:
    if not memory.clock.synced():
        return None
    kept, now = memory.settings.of(Statistics), memory.clock.stamp()
    searches = shifted(now, days=-min(kept.analytics_retention_days, CENTURY_DAYS))
    redactions = shifted(now, days=-min(kept.redaction_log_retention_days, CENTURY_DAYS))

    def purge(db: Connection) -> int:
        before = db.total_changes()
        db.execute("DELETE FROM retrievals WHERE at < ?", (searches,))
        db.execute("DELETE FROM feedback WHERE at < ?", (searches,))
        db.execute("DELETE FROM impressions WHERE day < ?", (searches[:10],))
        db.execute("DELETE FROM redactions WHERE day < ?", (redactions[:10],))
        return db.total_changes() - before

    purged = await memory.database.write(purge)
    return f"removed {purged} old records of usage" if purged else None
