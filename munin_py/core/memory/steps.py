"""Work that is too long for one transaction, done in several with room for others between them."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from munin_py.core.memory.reader import Writer

T = TypeVar("T")

STEP_SECONDS = 0.1
# Another process that waits to write asks every 5 ms, so it gets its turn in this.
PAUSE_SECONDS = 0.026
# What a transaction gives when its job has more steps to go.
UNFINISHED: Any = object()

Steps = Generator[None, Writer, T]
"""A job that says `writer = yield` wherever the store is in order and a commit may come.

Others may have written by then, so it reads afresh what it is about to change.
"""


async def in_steps(
    write: Callable[[Callable[[Writer], Any]], Awaitable[Any]], job: Callable[[Writer], Steps[T]]
) -> T:
    """A short job takes one transaction. If a long one fails, its earlier steps stay."""
    steps: Steps[T] | None = None

    def advance(writer: Writer) -> Any:
        nonlocal steps
        began = time.monotonic()
        deadline = began + STEP_SECONDS
        try:
            if steps is None:
                next(steps := job(writer))
            else:
                steps.send(writer)
            # A long entry takes most of the time by itself, and the next is probably as long.
            while (now := time.monotonic()) + (now - began) < deadline and not writer.follow_ups:
                began = now
                steps.send(writer)
        except StopIteration as end:
            return end.value
        return UNFINISHED

    while (result := await write(advance)) is UNFINISHED:
        await asyncio.sleep(PAUSE_SECONDS)
    value: T = result
    return value


@contextmanager
def between_transactions(writer: Writer) -> Iterator[None]:
    """Commit, and begin anew afterwards. It lets other processes write, and not this one."""
    writer.db.execute("COMMIT")
    try:
        yield
    finally:
        time.sleep(PAUSE_SECONDS)
        writer.db.execute("BEGIN IMMEDIATE")


def at_once(writer: Writer, steps: Steps[T]) -> T:
    """Run a job within the transaction that is under way."""
    try:
        next(steps)
        while True:
            steps.send(writer)
    except StopIteration as end:
        value: T = end.value
        return value
