"""Sending requests at once, and seeing what that does to the server and to another caller."""

import asyncio
import gc
import re
import resource
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp
import click
from driving import PROJECTS, Server

from worst.texts import SIGNAL

AT_ONCE = 8
CAP_MB = 320
PROBE_SECONDS = 0.03
PATIENCE_SECONDS = 45
PROBES = [
    ("read", "tools/memory_read", {"key": "status"}),
    ("hook", "hooks/pre-tool", {"text": f"npm install {SIGNAL}"}),
    ("prompt hook", "hooks/prompt", {"prompt": "what did we say about the cache"}),
]


@dataclass
class Result:
    name: str
    megabytes: float = 0
    """The server's own."""
    importer_megabytes: float = 0
    milliseconds: dict[str, float] = field(default_factory=dict)
    statuses: list[int] = field(default_factory=list)


def _megabytes(pid: int | str) -> dict[str, float]:
    status = Path(f"/proc/{pid}/status").read_text()
    return {name: int(kb) / 1024 for name, kb in re.findall(r"(\w+):\s+(\d+) kB", status)}


def _peak(pid: int | str) -> float:
    """The kernel's own high-water mark, less the files that it could drop."""
    try:
        sizes = _megabytes(pid)
        return sizes["VmHWM"] - sizes["RssFile"]
    except (OSError, KeyError):  # it has ended
        return 0


class Bursts:
    def __init__(self, server: Server, folder: Path, other: aiohttp.ClientSession, only: str):
        self.server, self.other, self.only = server, other, only
        self.results: list[Result] = []
        self._jobs = (folder / "jobs").open()
        self._pid = server.process.pid

    def _processor_time(self) -> float:
        return time.clock_gettime(~self._pid << 3 | 2)  # as clock_getcpuclockid gives it

    def _cap(self) -> None:
        """The kernel's limit also counts what is reserved and untouched, such as stacks."""
        sizes = _megabytes(self._pid)
        most = int((CAP_MB + sizes["VmData"] - sizes["RssAnon"]) * 2**20)
        resource.prlimit(self._pid, resource.RLIMIT_DATA, (most, resource.RLIM_INFINITY))

    async def _probe(self, result: Result) -> None:
        """A delay counts only as far as the server was at work, and not other programs."""
        for name, path, given in PROBES:
            arguments = {"namespace": PROJECTS[1], **given}
            wall, work = time.perf_counter(), self._processor_time()
            async with self.other.post(f"/api/v1/{path}", json=arguments) as reply:
                await reply.read()
            if reply.status != 200:
                raise click.ClickException(f"During {result.name}, a {name} got {reply.status}.")
            delay = min(time.perf_counter() - wall, self._processor_time() - work)
            self._note(result, f"another's {name}", delay)
        children = Path(f"/proc/{self._pid}/task/{self._pid}/children").read_text().split()
        result.importer_megabytes = max([result.importer_megabytes, *map(_peak, children)])

    def _note(self, result: Result, name: str, seconds: float) -> None:
        result.milliseconds[name] = max(result.milliseconds.get(name, 0), seconds * 1000)

    async def send(self, name: str, requests: Iterable[Callable[[], Awaitable[int]]]) -> None:
        """Each request gives its HTTP status."""
        if not re.search(self.only, name):
            return
        result = Result(name)
        Path(f"/proc/{self._pid}/clear_refs").write_text("5")  # starts the high-water mark anew
        self._cap()
        self._jobs.read()
        burst = asyncio.gather(*(request() for request in requests))
        gc.disable()  # This process's own pauses, of up to 0.1 s, would count as the server's.
        while not burst.done():
            await self._probe(result)
            await asyncio.wait([burst], timeout=PROBE_SECONDS)
        gc.enable()
        result.statuses, result.megabytes = burst.result(), _peak(self._pid)
        for where, seconds in map(str.split, self._jobs.readlines()):
            self._note(result, where, float(seconds))
        self.results.append(result)
        click.echo(row(result), err=True)


COLUMNS = ("write", "another's read", "another's hook", "another's prompt hook", "read", "loop")
HEADING = "    MB  writer  a read  a hook  prompt | longest read, loop turn (ms)"


def row(result: Result) -> str:
    times = [f"{result.milliseconds.get(name, 0):7.0f}" for name in COLUMNS]
    statuses = ",".join(map(str, sorted(set(result.statuses))))
    importer = f" (importer {result.importer_megabytes:.0f} MB)" * bool(result.importer_megabytes)
    return (
        f"{result.megabytes:6.0f} {' '.join(times[:4])} | {' '.join(times[4:])}  "
        f"{result.name}: {statuses}{importer}"
    )


async def status_of(request: Awaitable[aiohttp.ClientResponse]) -> int:
    """0 if it goes on for long, as the night does while others are served."""
    with suppress(TimeoutError):
        async with asyncio.timeout(PATIENCE_SECONDS), await request as reply:
            async for _ in reply.content.iter_any():
                pass
            return reply.status
    return 0
