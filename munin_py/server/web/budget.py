"""The memory that requests share. One that does not fit waits, with its body unread."""

import asyncio
import gc
import time
from collections import Counter
from contextlib import suppress

from aiohttp import hdrs, web

from munin_py.core.memory.memory import Memory
from munin_py.ground.heap import resident_bytes, trim_heap
from munin_py.ground.settings.http import Http
from munin_py.server.web.bodies import MAX_BODY_BYTES
from munin_py.server.web.throttle import TooMany

ANSWER_BYTES = 2**20
# Parsed, the three bytes of `{},` take 72, and a tool may need as much again for its work.
BYTES_PER_BODY_BYTE = 40
# The largest requests go one at a time, and leave room for small ones beside them.
LARGEST_SHARE = 5 / 8
CALLERS_SHARE = 1 / 4
SMALL_BODY_BYTES, COLLECT_AFTER_BYTES = 2**14, 2**19
# Much of what the process has grown by is probably holes in the heap.
TRIM_AFTER_BYTES, LOOK_EVERY_SECONDS = 6 * 2**20, 0.1
REST_SECONDS = 0.08
WAIT_SECONDS = 30
ARRIVAL_SECONDS = 0.5
STALLED_SECONDS = 10


class Busy(TooMany):
    def __init__(self) -> None:
        super().__init__(
            "The server is busy with other requests, so nothing was done. Try again shortly.",
            retry_after_seconds=5,
        )


class Budget:
    def __init__(self, memory: Memory) -> None:
        self._size = memory.settings.of(Http).http_request_memory_mb * 2**20
        self._held: Counter[str] = Counter()
        self._freed = asyncio.Event()
        self._uncollected = 0
        self._looked_at, self._least_resident = 0.0, 0
        self.waiting = 0

    @property
    def in_use(self) -> int:
        return self._held.total()

    async def reserve(self, request: web.Request, caller: str, *, streamed: bool = False) -> None:
        """Hold room until the answer has been sent. A `streamed` body goes to disk, and is free."""
        body = 0 if streamed else await _body_size(request)
        cost = min(ANSWER_BYTES + BYTES_PER_BODY_BYTE * body, int(self._size * LARGEST_SHARE))
        if not self._fits(caller, cost):
            await self._wait(caller, cost)
        self._held[caller] += cost
        # aiohttp gives each request a task, which ends when the answer has left.
        task = asyncio.current_task()
        assert task
        watching = _Watch(self, request)

        def finish(_: object) -> None:
            watching.timer.cancel()
            self._tidy(body)
            # Parsing a large body holds up the event loop, so others get it before the next one.
            if body > COLLECT_AFTER_BYTES:
                task.get_loop().call_later(REST_SECONDS, self._release, caller, cost)
            else:
                self._release(caller, cost)

        task.add_done_callback(finish)

    def _release(self, caller: str, cost: int) -> None:
        self._held -= Counter({caller: cost})
        self._freed.set()
        self._freed = asyncio.Event()

    def _tidy(self, body: int) -> None:
        # A refusal's traceback holds its request in a cycle, and Python counts objects, not bytes.
        self._uncollected += body if body > SMALL_BODY_BYTES else 0
        if self._uncollected > COLLECT_AFTER_BYTES:
            self._uncollected = 0
            gc.collect()
            trim_heap()
        elif time.monotonic() > self._looked_at + LOOK_EVERY_SECONDS:
            self._looked_at, resident = time.monotonic(), resident_bytes()
            self._least_resident = min(self._least_resident, resident)
            if resident > self._least_resident + TRIM_AFTER_BYTES:
                trim_heap()
                self._least_resident = resident_bytes()

    def _fits(self, caller: str, cost: int) -> bool:
        own = self._held[caller]
        is_fair = not own or own + cost <= self._size * CALLERS_SHARE
        return is_fair and self.in_use + cost <= self._size

    async def _wait(self, caller: str, cost: int) -> None:
        self.waiting += 1
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                while not self._fits(caller, cost):
                    await self._freed.wait()
        except TimeoutError:
            raise Busy from None
        finally:
            self.waiting -= 1


class _Watch:
    """Cuts off a client that has stopped taking its answer, if others wait for the room."""

    def __init__(self, budget: Budget, request: web.Request) -> None:
        self._budget, self._request = budget, request
        self._look(None)

    def _look(self, earlier: tuple[int, int] | None) -> None:
        transport = self._request.transport
        unsent = transport.get_write_buffer_size() if transport else 0
        progress = (self._request.writer.output_size, unsent)
        if transport and unsent and progress == earlier and self._budget.waiting:
            transport.abort()
        self.timer = asyncio.get_running_loop().call_later(STALLED_SECONDS, self._look, progress)


async def _body_size(request: web.Request) -> int:
    """One that is chunked or compressed counts as the largest, unless it is all here at once."""
    if request.content_length is not None and hdrs.CONTENT_ENCODING not in request.headers:
        return request.content_length
    if not request.can_read_body:
        return 0
    with suppress(TimeoutError, ConnectionError, web.RequestPayloadError):
        async with asyncio.timeout(ARRIVAL_SECONDS):
            await request.content.wait_eof()
            return request.content.total_bytes
    return MAX_BODY_BYTES
