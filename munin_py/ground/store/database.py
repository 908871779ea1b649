"""One database file and its threads: one writes, and others answer quick reads and scans."""

import asyncio
import importlib.util
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import aiosqlite
import apsw
from apsw import Connection

from munin_py.ground.errors import StorageFault
from munin_py.ground.settings.store import Store
from munin_py.ground.store.schema import claim_file, in_use, migrate

T = TypeVar("T")

BUSY_TIMEOUT_MS, RETRY_MS = 30_000, 5
READING_LANES, SCANNING_LANES = 3, 3
SPARE_AFTER_SECONDS = 0.025
WAL_KEPT_BYTES = 16 * 2**20
# Long enough for a search to end, and no more: a backup's read can take minutes.
PATIENCE_MS = 100
SCRUB_ATTEMPTS, SCRUB_PAUSE_SECONDS = 10, 0.2
FAULTS: dict[type[apsw.Error], str] = {
    apsw.FullError: "The disk is full. Free some space and try again.",
    apsw.IOError: "The disk cannot be read or written. Check its free space and its health.",
    apsw.ReadOnlyError: "The database is read-only. Check its permissions and its file system.",
    apsw.CantOpenError: "The database cannot be opened. Check its folder's permissions.",
    apsw.BusyError: "Another process is holding the database. Try again shortly.",
    apsw.CorruptError: "The database is damaged. Keep the file and restore a backup.",
    apsw.NotADBError: "The database is damaged. Keep the file and restore a backup.",
}


def is_damage(fault: StorageFault) -> bool:
    return isinstance(fault.__cause__, apsw.CorruptError | apsw.NotADBError)


@contextmanager
def storage_faults() -> Iterator[None]:
    """Turn SQLite's complaints about the disk into a refusal that says what to do."""
    try:
        yield
    except tuple(FAULTS) as error:
        raise StorageFault(FAULTS[type(error)]) from error


def _try_again(attempts: int) -> bool:
    """SQLite's own way soon asks only ten times a second, and misses an import's pauses."""
    time.sleep(RETRY_MS / 1000)
    return attempts * RETRY_MS < BUSY_TIMEOUT_MS


def _checkpoint(db: Connection, mode: int) -> bool:
    """False if a read is in the way for longer than other writes should wait.

    SQLite would wait for an old read's lock even once new reads, which are not in the way, have
    taken it over. So each attempt gives up at once, and the next looks afresh.
    """
    db.set_busy_handler(None)
    try:
        for _ in range(PATIENCE_MS // RETRY_MS):
            with suppress(apsw.BusyError):
                db.wal_checkpoint("main", mode)
                return True
            time.sleep(RETRY_MS / 1000)
    finally:
        db.set_busy_handler(_try_again)
    return False


class Checkpoints:
    """Called after each commit with the WAL's length in pages, to keep that bounded.

    SQLite's own checkpoints never wait, so while reads keep overlapping the WAL never starts over.
    """

    def __init__(self, page_bytes: int) -> None:
        # Every write changes the same few pages, and each checkpoint copies them once more.
        self._every = WAL_KEPT_BYTES * 9 // 10 // page_bytes
        self._grace = self._every // 4
        self._insist_at = self._every + self._grace

    def __call__(self, db: Connection, name: str, pages: int) -> int:
        # The commit has succeeded, whatever becomes of this.
        with suppress(apsw.Error):
            if pages < self._every:
                self._insist_at = self._every + self._grace
            elif pages < self._insist_at:
                db.wal_checkpoint(name)
            else:
                # Soon at first, and seldom once it is clear that a long read is in the way.
                overdue = pages - self._every - self._grace
                self._insist_at = pages + min(max(overdue, self._grace // 8), self._grace)
                _checkpoint(db, apsw.SQLITE_CHECKPOINT_RESTART)
        return apsw.SQLITE_OK


def connect(path: Path, store: Store) -> Connection:
    db = Connection(str(path), statementcachesize=200)
    db.set_busy_handler(_try_again)
    # Importing sqlite_vec would load numpy, which short commands have no use for.
    package = importlib.util.find_spec("sqlite_vec")
    assert package and package.origin
    db.enable_load_extension(True)
    db.load_extension(str(Path(package.origin).with_name("vec0")))
    db.enable_load_extension(False)
    # Or a statement with a bound LIMIT or range, FTS5's own among them, is compiled at every run.
    # So a partial index serves only a query that spells out its condition.
    db.config(apsw.SQLITE_DBCONFIG_ENABLE_QPSG, 1)
    db.pragma("synchronous", "full")
    db.pragma("fullfsync", True)  # a plain fsync on macOS stops short of the disk
    db.pragma("foreign_keys", True)
    db.pragma("secure_delete", True)
    db.pragma("journal_size_limit", WAL_KEPT_BYTES)
    db.set_wal_hook(Checkpoints(db.pragma("page_size")))
    db.pragma("cache_size", -store.sqlite_cache_kib)
    db.pragma("mmap_size", store.sqlite_mmap_bytes)
    return db


class Lane(aiosqlite.Connection):
    """A connection on a thread of its own."""

    def __init__(self, opener: Callable[[], Connection]) -> None:
        super().__init__(cast(Any, opener), iter_chunk_size=64)

    async def __aenter__(self) -> Self:
        try:
            await self
        except Exception:
            # aiosqlite stops its thread without waiting, which then reports to a closed loop.
            await asyncio.to_thread(self._thread.join)
            raise
        return self

    async def run(self, job: Callable[[Connection], T]) -> T:
        with storage_faults():
            return cast(T, await self._execute(job, self._conn))  # type: ignore[no-untyped-call]

    async def transact(self, begin: str, job: Callable[[Connection], T]) -> T:
        """Run a whole transaction in one hop, so that two can never interleave."""

        def transaction(db: Connection) -> T:
            db.execute(begin)
            try:
                result = job(db)
                db.execute("COMMIT")
            finally:
                if db.in_transaction:
                    db.execute("ROLLBACK")
            return result

        return await self.run(transaction)


class ReadingLanes:
    """One lane at first. A spare is opened when a read is kept waiting by a long one."""

    def __init__(self, first: Lane, open_spare: Callable[[], Awaitable[Lane]], most: int) -> None:
        self._open_spare, self._unopened = open_spare, most - 1
        # The last to be used has the warmest cache.
        self._free: asyncio.LifoQueue[Lane] = asyncio.LifoQueue()
        self._free.put_nowait(first)

    async def transact(self, begin: str, job: Callable[[Connection], T]) -> T:
        lane = await self._take() if self._free.empty() else self._free.get_nowait()
        try:
            return await lane.transact(begin, job)
        finally:
            self._free.put_nowait(lane)

    async def _take(self) -> Lane:
        with suppress(TimeoutError):
            async with asyncio.timeout(SPARE_AFTER_SECONDS):
                return await self._free.get()
        if self._unopened:
            self._unopened -= 1
            with suppress(StorageFault), storage_faults():
                return await self._open_spare()
        return await self._free.get()


class Database:
    def __init__(self, writing: Lane, reading: ReadingLanes, scanning: ReadingLanes) -> None:
        self._writing, self._reading, self._scanning = writing, reading, scanning
        self._write_fault: StorageFault | None = None
        self._damage: StorageFault | None = None

    @property
    def fault(self) -> StorageFault | None:
        """Damage, once any has been met; or why the latest write failed, until one succeeds."""
        return self._damage or self._write_fault

    async def write(self, job: Callable[[Connection], T]) -> T:
        """Commit all of a job's changes, synced to the disk, or none."""

        def counted(db: Connection) -> tuple[T, bool]:
            before = db.total_changes()
            return job(db), db.total_changes() > before

        try:
            result, changed = await self._transact(self._writing, "BEGIN IMMEDIATE", counted)
        except StorageFault as fault:
            self._write_fault = fault
            raise
        # A commit that wrote nothing proves nothing about the disk.
        if changed:
            self._write_fault = None
        return result

    async def read(self, job: Callable[[Connection], T]) -> T:
        return await self._transact(self._reading, "BEGIN", job)

    async def scan(self, job: Callable[[Connection], T]) -> T:
        """A read that may take a while, kept out of the way of the quick ones."""
        return await self._transact(self._scanning, "BEGIN", job)

    async def _transact(
        self, lane: Lane | ReadingLanes, begin: str, job: Callable[[Connection], T]
    ) -> T:
        try:
            return await lane.transact(begin, job)
        except StorageFault as fault:
            if is_damage(fault):
                self._damage = fault
            raise

    async def scrub(self) -> bool:
        """Empty the WAL, which holds pages as they were. False if a long read keeps it in use.

        No deleted byte is left in the file itself: secure_delete zeroes it, and also the copies
        that rebalancing pages left behind in older versions of SQLite than we allow.
        """
        for _ in range(SCRUB_ATTEMPTS):
            if await self._writing.run(lambda db: _checkpoint(db, apsw.SQLITE_CHECKPOINT_TRUNCATE)):
                return True
            await asyncio.sleep(SCRUB_PAUSE_SECONDS)
        return False


@asynccontextmanager
async def open_database(store: Store) -> AsyncIterator[Database]:
    path = store.memory_db_path

    def open_writing() -> Connection:
        db = connect(path, store)
        migrate(db)
        return db

    def open_reading() -> Connection:
        db = connect(path, store)
        db.pragma("query_only", True)
        return db

    async with AsyncExitStack() as lanes:
        with storage_faults():
            claim_file(path)
            lanes.enter_context(in_use(path))
            writing, reading, scanning = [
                await lanes.enter_async_context(Lane(opener))
                for opener in (open_writing, open_reading, open_reading)
            ]

        def open_spare() -> Awaitable[Lane]:
            return lanes.enter_async_context(Lane(open_reading))

        yield Database(
            writing,
            ReadingLanes(reading, open_spare, READING_LANES),
            ReadingLanes(scanning, open_spare, SCANNING_LANES),
        )
