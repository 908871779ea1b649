"""The answers to the latest requests, for those that are sent again.

One may hold an entry's text or a secret that is shown once, so they are kept in memory only.
"""

import asyncio
from collections.abc import Sequence
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from munin_py.core.memory.entry import Entry
from munin_py.core.memory.memory import Memory
from munin_py.core.memory.reader import Writer
from munin_py.core.memory.receipts import REQUEST_HOURS, Receipt
from munin_py.ground.clock import shifted

ANSWERS_KEPT = 64
GROUP_BYTES = 2**20


class AnswerGroup(NamedTuple):
    """An answer makes way only for later ones in the same group."""

    holder: str = ""
    holds_entries: bool = True
    """Whether its answers may quote an entry, and so must go when anything is forgotten."""


TOOL_CALLS = AnswerGroup()


class _Kept(NamedTuple):
    until: str
    answer: Any
    size: int


class Answers:
    """The answers to this process's latest requests."""

    def __init__(self, memory: Memory) -> None:
        self._clock = memory.clock
        self._groups: dict[AnswerGroup, dict[bytes, _Kept]] = {}
        self._turns: WeakValueDictionary[bytes, asyncio.Lock] = WeakValueDictionary()

    def turn(self, receipt: Receipt) -> asyncio.Lock:
        """Held during an attempt, so that a second one waits for the first's answer."""
        return self._turns.setdefault(receipt.mark, asyncio.Lock())

    def keep(
        self, mark: bytes, answer: object, group: AnswerGroup = TOOL_CALLS, size: int = 0
    ) -> None:
        earlier = list(self._groups.get(group, {}).items())[1 - ANSWERS_KEPT :]
        while earlier and size + sum(kept.size for _, kept in earlier) > GROUP_BYTES:
            del earlier[0]
        until = shifted(self._clock.stamp(), hours=REQUEST_HOURS)
        self._groups[group] = {**dict(earlier), mark: _Kept(until, answer, size)}

    def given(self, mark: bytes, holder: str = "") -> Any:
        for holds_entries in (True, False):
            kept = self._groups.get(AnswerGroup(holder, holds_entries), {}).get(mark)
            if kept and kept.until > self._clock.stamp():
                return kept.answer
        return None

    def clear(self) -> None:
        self._groups = {}

    def erase_entries(self) -> None:
        for group in list(self._groups):
            if group.holds_entries:
                self._groups.pop(group, None)


def erase_answers(writer: Writer, entries: Sequence[Entry]) -> None:
    writer.memory.part(Answers).erase_entries()
