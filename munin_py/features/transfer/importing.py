"""Running an import: items are read on a thread, and stored in short batches."""

import asyncio
import mmap
import time
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, aclosing, asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from munin_py.core.access.caller import IMPORT_APP, Caller
from munin_py.core.memory.forgetting import scrub
from munin_py.core.memory.memory import Memory
from munin_py.core.memory.reader import Writer
from munin_py.core.memory.steps import PAUSE_SECONDS, STEP_SECONDS, in_steps
from munin_py.core.search.calendar import date_plans_again
from munin_py.features.accounts.people.homes import exposed_homes
from munin_py.features.backup.snapshots import copy_database
from munin_py.features.transfer.archives import files_in
from munin_py.features.transfer.items import Skipped
from munin_py.features.transfer.process import RESERVE_BYTES
from munin_py.features.transfer.reading import Placed, read_items
from munin_py.features.transfer.report import REPEATED, Report
from munin_py.features.transfer.runs import State, at_work, begin_run, save_run
from munin_py.features.transfer.scratch import IMPORTING, scratch_folder
from munin_py.ground.errors import Invalid, Refusal, StorageFault
from munin_py.ground.settings.store import Store
from munin_py.ground.store.database import open_database
from munin_py.ground.text.names import clean_namespace

BATCH_ITEMS = 2000
BATCH_CHARACTERS = 2**20
PROGRESS_SECONDS = 1
TOO_LARGE = "It takes more memory than an import has. Import it in parts."

Waiting = deque[tuple[Placed, int]]
"""Each item with how many bytes had been read when it came."""


async def import_path(
    memory: Memory,
    caller: Caller,
    path: Path,
    report: Report,
    *,
    namespace: str | None = None,
    name: str | None = None,
    allow_core: bool = False,
    may_restore: bool = True,
    run: int | None = None,
    progress: Callable[[], None] = lambda: None,
) -> int:
    """Import a file, folder or archive, filling in the report. Gives its number in the list.

    `name` is an upload's own name, and `run` the number if it has been listed already.
    """
    caller.require_owner("import")
    caller.require_writable()
    namespace = clean_namespace(namespace) if namespace else None
    with scratch_folder(memory.data_dir, IMPORTING) as scratch, at_work(memory.data_dir):
        run = run or await memory.write(caller, begin_run, name or path.resolve().name, report)
        state: State = "stopped"
        try:
            saved_at = time.monotonic()
            batches = _batches(
                memory, caller, path, report, scratch, run, namespace, name, allow_core, may_restore
            )
            async with aclosing(batches):
                async for _ in batches:
                    progress()
                    if time.monotonic() > saved_at + PROGRESS_SECONDS:
                        await memory.write(caller, save_run, run, report)
                        saved_at = time.monotonic()
            await scrub(memory)  # in case it held what was made of a forgotten entry
            state, report.bytes_stored = "done", report.bytes_total
        except (Refusal, MemoryError) as error:
            state = "failed"
            refusal = error if isinstance(error, Refusal) else Invalid(TOO_LARGE)
            report.errors.append(refusal.message)
            raise refusal from None
        finally:
            with suppress(StorageFault):
                await memory.write(caller, save_run, run, report, state)
    return run


async def _batches(
    memory: Memory,
    caller: Caller,
    path: Path,
    report: Report,
    scratch: Path,
    run: int,
    namespace: str | None,
    name: str | None,
    allow_core: bool,
    may_restore: bool,
) -> AsyncGenerator[None, None]:
    with ExitStack() as archives, ThreadPoolExecutor(1, "import") as thread, ExitStack() as reading:
        on_thread = partial(_with_reserve, thread)
        files = deque(await on_thread(files_in, path, archives, name, scratch))
        report.bytes_total = sum(file.size for file in files)
        items = read_items(files, report, namespace, allow_core, may_restore=may_restore)
        reading.callback(thread.submit, items.close)
        async with _target(memory, scratch, report.dry_run) as target:
            waiting: Waiting = deque()
            await on_thread(_refill, waiting, items, report)
            while waiting:
                importer = replace(caller, sees_everything=True, app=IMPORT_APP)
                await target.write(importer, _store_batch, waiting, report, run)
                yield
                refilling = on_thread(_refill, waiting, items, report)
                await asyncio.gather(refilling, asyncio.sleep(PAUSE_SECONDS))
            if "revisions" in report.counts:
                await in_steps(partial(target.write, caller), date_plans_again)
            report.notices += await target.read(caller, exposed_homes)
    if not report.formats and not report.errors:
        raise Invalid(f"Nothing in {name or path} is in a format that can be imported.")


def _with_reserve(thread: Executor, job: Callable[..., Any], *given: object) -> Awaitable[Any]:
    """Keep back some of the memory cap. With none left, the event loop could not even fail."""

    def run() -> Any:
        try:
            reserve = mmap.mmap(-1, RESERVE_BYTES, access=mmap.ACCESS_COPY)
        except OSError:
            raise MemoryError from None
        with reserve:
            return job(*given)

    return asyncio.get_running_loop().run_in_executor(thread, run)


@asynccontextmanager
async def _target(memory: Memory, scratch: Path, dry_run: bool) -> AsyncIterator[Memory]:
    """A dry run is the real thing on a copy, so that it reports exactly what would happen."""
    if not dry_run:
        yield memory
        return
    store, copy = memory.settings.of(Store), scratch / "rehearsal.db"
    await asyncio.to_thread(copy_database, store.memory_db_path, copy)
    async with open_database(store.model_copy(update={"memory_db_path": copy})) as database:
        yield Memory(database, memory.settings, memory.clock, memory.load_features)


def _refill(waiting: Waiting, items: Iterator[Placed], report: Report) -> None:
    size = sum(item.size for (_, _, item), _ in waiting)
    while len(waiting) < BATCH_ITEMS and size < BATCH_CHARACTERS and (placed := next(items, None)):
        waiting.append((placed, report.bytes_read))
        size += placed[2].size


def _store_batch(writer: Writer, waiting: Waiting, report: Report, run: int) -> None:
    deadline = time.monotonic() + STEP_SECONDS
    while waiting and time.monotonic() < deadline:
        (name, destination, item), report.bytes_stored = waiting.popleft()
        destination.run = run
        place = f"{name}, {item.place}" if item.place else name
        try:
            if isinstance(item, Skipped):
                report.skip(place, item.reason, item.expected)
            elif (outcome := item.store(writer, destination)) == "repeated":
                report.skip(place, REPEATED, expected=True)
            elif outcome:
                report.count(item.kind, outcome, getattr(item, "part_of", None))
                if destination.is_shown and destination.namespace not in report.namespaces:
                    report.namespaces.append(destination.namespace)
        except StorageFault:
            raise
        except Refusal as refusal:
            report.skip(place, refusal.message)
