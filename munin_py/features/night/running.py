"""One night, taken in steps so small that no caller waits long behind one."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from munin_py.core.access.caller import local_owner
from munin_py.core.memory.memory import Memory
from munin_py.core.memory.reader import Reader, Writer
from munin_py.features.llm.model import LanguageModel
from munin_py.features.llm.shapes import ModelFailure, Unreadable
from munin_py.features.night import dreams, learning
from munin_py.features.night.distilling import find_distillations, next_extract, settle_extract
from munin_py.features.night.fact_checks import find_conflicts
from munin_py.features.night.filing import file_best
from munin_py.features.night.finding import Finding, keep
from munin_py.features.night.material import NIGHT, READ_UP_TO, Agenda, agenda
from munin_py.features.night.records import note_fault
from munin_py.features.night.repair import find_repairs
from munin_py.features.night.report import Item, items_of
from munin_py.features.night.similar_entries import find_alike
from munin_py.ground.errors import AboveCeiling, Conflict, Refusal, StorageFault, Unavailable
from munin_py.ground.settings.night import Night, Pass
from munin_py.ground.store.notes import set_note
from munin_py.ground.text.prose import counted

log = logging.getLogger(__name__)

S = TypeVar("S")
T = TypeVar("T")

QUIET_SECONDS = 0.2
MOST_REQUESTS = 25
MOST_DREAMS = 2
DREAMS_TRIED = 10


@dataclass
class Outcome:
    night: str
    entries_read: int = 0
    proposed: int = 0
    promoted: int = 0
    syntheses: list[str] = field(default_factory=list)
    logs_for_model: int = 0
    fault: str | None = None
    """Why some of the work was left undone."""
    items: list[Item] = field(default_factory=list)
    """The owner's share of what was found."""

    @property
    def summary(self) -> str:
        done = (
            f"read {self.entries_read}, proposed {self.proposed}, promoted "
            f"{counted(self.promoted, 'fact')}, summed up {counted(len(self.syntheses), 'project')}"
        )
        return f"{done}. {self.fault}" if self.fault else done


class _RehearsedError(Exception):
    """Rolls back a dry run."""


async def run_night(memory: Memory, *, dry_run: bool = False) -> Outcome:
    """A dry run changes nothing and sends nothing to the model."""
    async with memory.queue(NIGHT, run_night):  # Two at once would do all of it twice.
        return await _Run(memory, dry_run).run()


class _Run:
    def __init__(self, memory: Memory, dry_run: bool) -> None:
        self._memory, self._dry_run = memory, dry_run
        self._model = memory.part(LanguageModel)
        self._settings = memory.settings.of(Night)
        self._outcome = Outcome(memory.clock.stamp())
        self._found: list[Finding] = []

    async def run(self) -> Outcome:
        todo = await self._memory.scan(NIGHT, agenda)
        if todo.is_empty:
            return self._outcome
        self._outcome.entries_read = len(todo.entries) + len(todo.facts)
        self._outcome.logs_for_model = len(todo.unread_logs)
        await self._look(find_repairs, todo.repairs, "repair")
        await self._look(find_alike, todo.entries, "merges", "links", "patterns")
        await self._look(find_distillations, todo.namespaces, "distillations")
        await self._look(find_conflicts, todo.facts, "conflicts")
        if self._settings.synthesis != "off":
            for namespace in todo.namespaces:
                await self._sum_up(namespace)
        if self._model.is_configured and not self._dry_run:
            await self._ask_model(todo)
        with suppress(_RehearsedError):
            await self._memory.write(NIGHT, self._settle, todo)
        return self._outcome

    async def _step(self, job: Callable[[Reader, S], T], subject: S) -> T | None:
        """Let a caller who has just been here go first. One bad entry does not end the night."""
        await asyncio.sleep(self._memory.called_at + QUIET_SECONDS - time.monotonic())
        try:
            return await self._memory.scan(NIGHT, job, subject)
        except StorageFault:
            raise
        except Exception:
            log.exception("The night passed over something in %s", job.__name__)
            self._outcome.fault = f"The step {job.__name__} failed. The server's log says why."
            return None

    async def _look(
        self, find: Callable[[Reader, S], list[Finding]], subjects: Sequence[S], *passes: Pass
    ) -> None:
        wanted = [name for name in passes if self._settings.mode(name) != "off"]
        for subject in subjects if wanted else ():
            for found in await self._step(find, subject) or ():
                if found.name in wanted and not self._repeats_pattern(found):
                    self._found.append(found)

    def _repeats_pattern(self, found: Finding) -> bool:
        """Each log of a pattern finds it, with slightly different company."""
        return found.name == "patterns" and any(
            earlier.name == "patterns"
            and earlier.level <= found.level
            and earlier.entries.keys() & found.entries.keys()
            for earlier in self._found
        )

    async def _sum_up(self, namespace: str) -> None:
        extract = await self._step(next_extract, namespace)
        if extract is None:
            return
        written = self._settings.synthesis == "on"
        if not self._dry_run:
            try:
                written = await self._memory.write(
                    NIGHT, settle_extract, self._outcome.night, extract
                )
            except StorageFault:
                raise
            except Refusal as refusal:
                log.warning("The night's synthesis was refused: %s", refusal.code)
                self._outcome.fault = f"A synthesis was refused with {refusal.code}."
                return
        if written:
            self._outcome.syntheses.append(namespace)

    async def _ask_model(self, todo: Agenda) -> None:
        """It ends when the model's breaker opens or its budget is spent. Unread logs wait."""
        batches = await self._step(learning.batches, todo.unread_logs) or []
        try:
            for batch in batches[:MOST_REQUESTS]:
                await self._learn(batch)
            if self._settings.dreams != "off":
                await self._dream(todo.entries)
        except Unavailable as stop:
            self._outcome.fault = stop.message

    async def _learn(self, batch: list[int]) -> None:
        reading = await self._step(learning.prepare_reading, batch)
        if reading is None:
            await self._memory.write(NIGHT, learning.note_reading, batch, is_done=True)
            return
        try:
            reply = await self._model.ask(reading.prompt, learning.read_facts, 2048)
        except (Conflict, AboveCeiling):
            return  # A log changed just now.
        except ModelFailure as failure:
            self._outcome.fault = failure.message
            if isinstance(failure, Unreadable):
                await self._memory.write(NIGHT, learning.note_reading, batch, is_done=False)
            return
        self._outcome.promoted += await self._memory.write(
            NIGHT, learning.take_in, self._outcome.night, reading.logs, reply.value
        )

    async def _dream(self, entries: list[int]) -> None:
        drawn = [await self._step(dreams.prepare_dream, seq) for seq in entries[:DREAMS_TRIED]]
        for prompt in list(filter(None, drawn))[:MOST_DREAMS]:
            try:
                connection = (await self._model.ask(prompt, dreams.read_dream, 1024)).value
            except (Conflict, AboveCeiling):
                continue  # An entry changed just now.
            except ModelFailure as failure:
                self._outcome.fault = failure.message
                continue
            if connection:
                self._found += await self._memory.read(
                    NIGHT, dreams.dream_finding, prompt.sources, connection
                )

    def _settle(self, writer: Writer, todo: Agenda) -> None:
        outcome = self._outcome
        for found in self._found:
            keep(writer, outcome.night, found)
        writer.db.executemany(
            "DELETE FROM night_repairs WHERE entry = ?", [(seq,) for seq in todo.repairs]
        )
        outcome.proposed = file_best(writer, outcome.night)
        set_note(writer.db, READ_UP_TO, todo.up_to)
        note_fault(writer, outcome.fault)
        outcome.items = items_of(writer.acting_as(local_owner("night")), outcome.night)
        if self._dry_run:
            raise _RehearsedError
