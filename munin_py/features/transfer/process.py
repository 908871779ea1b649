"""An import as a process of its own, which takes only so much memory and gives way to others."""

import asyncio
import os
import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from munin_py.core.access.caller import local_owner
from munin_py.core.access.levels import Level
from munin_py.ground.errors import Refusal
from munin_py.ground.settings import Settings
from munin_py.ground.settings.store import Store

# A profile sizes these for a server. A single pass would only fill them.
SMALL_CACHES = {"MUNIN_SQLITE_MMAP_BYTES": "0", "MUNIN_SQLITE_CACHE_KIB": "4096"}
DATA_PAGES = 5
"""The field of /proc/self/statm that the limit on data counts."""
NICENESS = 5
RESERVE_BYTES = 8 * 2**20
"""Of the cap, and of no use to the reading of files."""


class Order(BaseModel):
    run: int
    path: Path
    name: str
    namespace: str | None
    dry_run: bool
    credential: str
    ceiling: Level
    in_person: bool


@contextmanager
def memory_cap(settings: Settings) -> Iterator[None]:
    """Past the allowance, asking for memory raises MemoryError. Only Linux enforces this."""
    before = soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if sys.platform == "linux":
        in_use = int(Path("/proc/self/statm").read_text().split()[DATA_PAGES])
        allowance = settings.of(Store).import_memory_mb * 2**20
        cap = in_use * resource.getpagesize() + allowance + RESERVE_BYTES
        lower = cap if soft == resource.RLIM_INFINITY else min(cap, soft)
        resource.setrlimit(resource.RLIMIT_DATA, (lower, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


async def _carry_out(order: Order) -> None:
    from munin_py.core.memory.memory import open_memory
    from munin_py.features import installed_features
    from munin_py.features.transfer.importing import import_path
    from munin_py.features.transfer.report import Report

    caller = replace(
        local_owner(order.credential, in_person=order.in_person), ceiling=order.ceiling
    )
    report = Report(dry_run=order.dry_run)
    async with open_memory(Settings(), installed_features) as memory:
        with memory_cap(memory.settings):
            await import_path(
                memory,
                caller,
                order.path,
                report,
                namespace=order.namespace,
                name=order.name,
                may_restore=order.in_person,
                run=order.run,
            )


if __name__ == "__main__":
    os.nice(NICENESS)
    with suppress(OSError):  # if the machine runs short all the same, this goes before the server
        Path("/proc/self/oom_score_adj").write_text("1000")
    try:
        asyncio.run(_carry_out(Order.model_validate_json(sys.stdin.read())))
    except Refusal as refusal:
        print(refusal.message)
