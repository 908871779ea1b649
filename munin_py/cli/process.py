"""Running a long-lived process: its log, and stopping cleanly on a signal."""

import asyncio
import ctypes
import gc
import logging
import signal
import sys
import traceback
from collections.abc import Awaitable, Callable
from typing import Any

from munin_py.core.memory.memory import Memory
from munin_py.core.memory.serving import serve_memory
from munin_py.features import installed_features
from munin_py.features.backup.snapshots import newest_on_device
from munin_py.ground.errors import StorageFault
from munin_py.ground.settings import Settings
from munin_py.ground.settings.store import Store
from munin_py.ground.store.database import is_damage

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8
LARGE_BLOCK_BYTES = 2**20
# With less, each search of a large store would fetch its working memory anew, page by page.
KEPT_FREE_BYTES = 4 * 2**20
# A read gives up the interpreter's lock at every row. At Python's default of 5 ms, winning it back
# from a thread that computes would make a read of twenty rows take a tenth of a second.
SWITCH_SECONDS = 0.00003
# When the imports are done: soon on a laptop, and much later on a small board.
IMPORTED_AFTER_SECONDS = (3, 180)


class DiscreetFormatter(logging.Formatter):
    """An exception's message may quote a memory, so only its type and place are logged."""

    def formatException(self, ei: Any) -> str:
        kind, _, trace = ei
        return "".join([*traceback.format_tb(trace), kind.__name__])


def _give_back_large_blocks() -> None:
    """Left to itself, glibc keeps twice the largest block ever freed, in each thread's arena.

    One password check would then cost 7 MB for good, and the next search as much again.
    """
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES)
        mallopt(M_TRIM_THRESHOLD, KEPT_FREE_BYTES)
        # Or each thread gets a heap of its own, whose free space no other can use.
        mallopt(M_ARENA_MAX, 1)


def _exempt_from_collection() -> None:
    """A full collection would walk every module's objects again, and hold up all threads."""
    gc.collect()
    gc.freeze()
    gc.enable()


def run_until_stopped(serve: Callable[[Memory, asyncio.Event], Awaitable[None]]) -> None:
    """Open the memory and run `serve`, which returns once its event is set."""
    _give_back_large_blocks()
    sys.setswitchinterval(SWITCH_SECONDS)
    handler = logging.StreamHandler()
    handler.setFormatter(DiscreetFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("munin_py").setLevel(logging.INFO)

    async def main() -> None:
        loop, stop = asyncio.get_running_loop(), asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, stop.set)
        for seconds in IMPORTED_AFTER_SECONDS:
            loop.call_later(seconds, _exempt_from_collection)
        async with serve_memory(Settings(), installed_features) as memory:
            await serve(memory, stop)

    try:
        asyncio.run(main())
    except StorageFault as fault:
        if is_damage(fault) and (backup := newest_on_device(Settings().of(Store).data_dir)):
            offer = f"For the last verified one, run: munin-admin restore {backup}"
            raise StorageFault(f"{fault.message} {offer}") from None
        raise
