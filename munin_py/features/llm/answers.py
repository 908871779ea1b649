"""Answering a question from memory, citing the entries that the answer rests on."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from munin_py.core.access.caller import Caller
from munin_py.core.memory.entry import Entry
from munin_py.core.memory.memory import Memory
from munin_py.core.memory.replacements import NewerMark
from munin_py.core.search.hits import Hit
from munin_py.core.search.request import Filters, Request
from munin_py.core.search.searching import search
from munin_py.features.llm.model import LanguageModel
from munin_py.features.llm.prompt import Prompt, masked_part
from munin_py.ground.errors import Conflict, Invalid
from munin_py.ground.settings.owner import Owner
from munin_py.ground.text.secrets import mask_secrets
from munin_py.ground.text.times import local_day

LONGEST_QUESTION = 2000
SOURCES = 8
AROUND_PASSAGE = 600
CITATION = re.compile(r"\[(\d{1,3}(?:, ?\d{1,3}){0,20})\]")
INSTRUCTIONS = (
    "Answer the question from the numbered sources alone, in a few plain sentences, in the "
    "language of the question and without Markdown. After each claim put the number of its source "
    "in square brackets, as in [2]. Where sources disagree, prefer the later one and say so. If "
    "they do not answer the question, say that and do not guess. Today is {today}."
)


@dataclass(frozen=True)
class Answer:
    parts: list[str | int]
    """The text, with the number of a source wherever one is cited."""
    sources: dict[int, Entry]
    """All that the model was shown. Empty if search found nothing, so that it was not asked."""
    newer: Mapping[int, NewerMark] = field(default_factory=dict)
    """For each source that is outdated, by `seq`."""

    @property
    def cited(self) -> dict[int, Entry]:
        return {number: entry for number, entry in self.sources.items() if number in self.parts}


def _parts(text: str, sources: dict[int, Entry]) -> list[str | int]:
    """A number that names no source stays text, and so leads nowhere."""
    parts: list[str | int] = []
    for place, piece in enumerate(CITATION.split(text)):
        if place % 2 == 0:
            parts.append(piece)
        else:
            parts += (n if n in sources else f"[{n}]" for n in map(int, piece.split(",")))
    return parts


def _around_passage(hit: Hit) -> str:
    # Masks are not as long as their secrets, so those before the passage move it.
    start = len(mask_secrets(hit.entry.content[: hit.span.start]))
    stop = start + hit.span.stop - hit.span.start
    return masked_part(hit.entry, max(0, start - AROUND_PASSAGE), stop + AROUND_PASSAGE)


def _prompt(
    question: str, hits: Sequence[Hit], newer: Mapping[int, NewerMark], today: date
) -> Prompt:
    prompt = Prompt(INSTRUCTIONS.format(today=today))
    for number, hit in enumerate(hits, 1):
        prompt.add_entry(
            hit.entry, _around_passage(hit), role=f"source {number}", newer=newer.get(hit.entry.seq)
        )
    prompt.add_text("question", question)
    return prompt


async def answer(memory: Memory, caller: Caller, question: str) -> Answer:
    """The model sees only what both the caller and the endpoint may see."""
    if not 0 < len(question.strip()) <= LONGEST_QUESTION:
        raise Invalid(f"Ask a question of at most {LONGEST_QUESTION:,} characters.")
    model = memory.part(LanguageModel)
    request = Request(question, Filters(), "hybrid")
    found = await search(memory, model.within_ceiling(caller), request, SOURCES, whole=True)
    if not found.hits:
        return Answer([], {})
    today = local_day(memory.clock.stamp(), memory.settings.of(Owner).display_timezone)
    prompt = await asyncio.to_thread(_prompt, question, found.hits, found.ranking.newer, today)
    sources = dict(enumerate(prompt.sources, 1))
    reply = await model.ask(
        prompt,
        lambda text: _parts(text, sources),
        # An answer that cites nothing may be a refusal, and deserves another try.
        worth_keeping=lambda parts: bool(Answer(parts, sources).cited),
    )
    # The model takes long enough for a source to be forgotten or made private.
    if await memory.read(
        caller, lambda reader: any(not reader.entry(e.id) for e in prompt.sources)
    ):
        raise Conflict("A note was removed while the answer was being made. Ask again.")
    return Answer(reply.value, sources, found.ranking.newer)
