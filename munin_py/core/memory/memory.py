"""The open memory: its database, settings and clock, and the ways into a transaction."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractContextManager, asynccontextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar, cast
from weakref import WeakValueDictionary

from apsw import Connection

from munin_py.core.access.caller import UPKEEP, Caller
from munin_py.core.memory.delivery import deliver_due, is_any_due
from munin_py.core.memory.features import Feature, FeatureLoader
from munin_py.core.memory.indexes import rebuild
from munin_py.core.memory.reader import Reader, Writer
from munin_py.core.memory.unset_clock import has_just_been_set, track_clock
from munin_py.ground.clock import Clock, shifted
from munin_py.ground.errors import StorageFault
from munin_py.ground.settings import Settings
from munin_py.ground.settings.store import Store
from munin_py.ground.store.database import READING_LANES, Database, open_database
from munin_py.ground.store.locks import locked
from munin_py.ground.store.notes import get_note, set_note

P = ParamSpec("P")
T = TypeVar("T")

STORED_SETTINGS = "settings"
# How long opening waits for outdated indexes. A serving process does the rest in the background.
REBUILD_SECONDS = 3


class Memory:
    def __init__(
        self, database: Database, settings: Settings, clock: Clock, load_features: FeatureLoader
    ) -> None:
        self.load_features = load_features
        self.database = database
        self.settings = settings
        self.clock = clock
        self.called_at = 0.0
        """When a tool was last called, by `time.monotonic`, so that long jobs can give way."""
        self.is_rebuilding = False
        """Whether an index was unfinished when this process last looked."""
        self._parts: dict[Any, Any] = {}
        self._written = asyncio.Event()
        self._queues: WeakValueDictionary[object, asyncio.Semaphore] = WeakValueDictionary()

    @cached_property
    def features(self) -> tuple[Feature, ...]:

        return self.load_features()

    @property
    def data_dir(self) -> Path:
        return self.settings.of(Store).data_dir

    def part(self, kind: Callable[["Memory"], T]) -> T:
        """This process's one instance of a feature's working state, made at first use."""
        if kind not in self._parts:
            self._parts.setdefault(kind, kind(self))
        return cast(T, self._parts[kind])

    def turn(self, work: str) -> AbstractContextManager[bool]:
        """Keep other processes from this work meanwhile. Gives False if one is at it already."""
        path = self.settings.of(Store).memory_db_path
        return locked(path.with_name(f"{path.name}-{work}"))

    def queue(self, caller: Caller, work: object, at_once: int = 1) -> asyncio.Semaphore:
        """A credential's jobs wait for each other here, so that others need not wait for all."""
        return self._queues.setdefault((caller.credential, work), asyncio.Semaphore(at_once))

    async def read(
        self, caller: Caller, job: Callable[Concatenate[Reader, P], T], *a: P.args, **k: P.kwargs
    ) -> T:
        """Many reads of one kind take one thread, and no credential's reads take them all."""
        kind = getattr(job, "__code__", None)
        async with self.queue(caller, kind), self.queue(caller, "read", READING_LANES - 1):
            return await self._read(self.database.read, caller, lambda r: job(r, *a, **k))

    async def scan(
        self, caller: Caller, job: Callable[Concatenate[Reader, P], T], *a: P.args, **k: P.kwargs
    ) -> T:
        """Like `read`, for work that may take more than a few milliseconds. A credential's
        scans, which include its searches, go one at a time."""
        async with self.queue(caller, "scan"):
            return await self._read(self.database.scan, caller, lambda r: job(r, *a, **k))

    async def write(
        self, caller: Caller, job: Callable[Concatenate[Writer, P], T], *a: P.args, **k: P.kwargs
    ) -> T:
        """Run a job as one transaction, then its follow-ups. If it raises, nothing changes."""
        follow_ups: list[Callable[[Writer], None]] = []
        result = await self._write(caller, lambda writer: job(writer, *a, **k), follow_ups)
        with suppress(StorageFault):  # The job's changes are saved, and upkeep does the rest.
            while follow_ups:
                await self._write(caller, follow_ups.pop(0), follow_ups)
        return result

    async def _write(
        self, caller: Caller, job: Callable[[Writer], T], follow_ups: list[Callable[[Writer], None]]
    ) -> T:
        def transaction(db: Connection) -> T:
            writer = Writer(db, caller, self._now(db), self, follow_ups)
            track_clock(writer)
            deliver_due(writer)
            return job(writer)

        async with self.queue(caller, "write"):
            result = await self.database.write(transaction)
        self._written.set()
        self._written = asyncio.Event()
        return result

    async def clock_is_set(self) -> bool:
        """Ask before ending anything for its age. The periods that need it are started again."""
        if await self.read(UPKEEP, has_just_been_set):
            await self.write(UPKEEP, track_clock)
        return self.clock.synced()

    def next_write(self) -> asyncio.Event:
        """Set by this process's next write. Other processes' writes must be polled for."""
        return self._written

    async def store_settings(self, values: Mapping[str, str | None]) -> None:
        """Keep values, by variable name, for where the environment is silent. None unsets."""

        def store(db: Connection) -> Settings:
            merged = {**(get_note(db, STORED_SETTINGS) or {}), **values}
            kept = {name: value for name, value in merged.items() if value is not None}
            set_note(db, STORED_SETTINGS, kept)
            return self.settings.with_stored(kept)

        self.settings = await self.database.write(store)

    async def refresh_settings(self) -> None:
        """Take up what has been stored since, perhaps by another process."""
        before = self.settings
        stored = await self.database.read(lambda db: get_note(db, STORED_SETTINGS)) or {}
        if self.settings is before and stored != before.stored:
            self.settings = before.with_stored(stored)

    async def _read(
        self, run: Callable[..., Awaitable[Any]], caller: Caller, job: Callable[[Reader], T]
    ) -> T:
        """An entry whose delivery time has come is delivered first, so that none is ever late."""

        def attempt(db: Connection, *, if_none_due: bool) -> list[T]:
            reader = Reader(db, caller, self._now(db), self)
            return [] if if_none_due and is_any_due(reader) else [job(reader)]

        answers: list[T] = await run(partial(attempt, if_none_due=True))
        if not answers:
            with suppress(StorageFault):
                await self.write(UPKEEP, deliver_due)
            answers = await run(partial(attempt, if_none_due=False))
        return answers[0]

    def _now(self, db: Connection) -> str:
        """A board wakes with its clock in the past. Until it is set, the feed knows better."""
        now = self.clock.stamp()
        if self.clock.synced():
            return now
        latest = db.execute("SELECT at FROM changes ORDER BY id DESC LIMIT 1").get
        return shifted(latest, milliseconds=1) if latest and latest >= now else now


@asynccontextmanager
async def open_memory(
    settings: Settings, load_features: FeatureLoader, clock: Clock | None = None
) -> AsyncIterator[Memory]:
    async with open_database(settings.of(Store)) as database:
        memory = Memory(database, settings, clock or Clock(), load_features)
        await memory.refresh_settings()
        with suppress(StorageFault):  # a full disk must not keep the memory from being read
            await rebuild(memory, REBUILD_SECONDS)
        yield memory
