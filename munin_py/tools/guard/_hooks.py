"""What hooks ask, each in one request. They are in no toolset, so no model is offered them."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict

from pydantic import Field

from munin_py.core.memory.reader import Reader, Writer
from munin_py.core.memory.replacements import NewerMark
from munin_py.core.memory.steps import Steps, in_steps
from munin_py.core.search.request import Filters, Request
from munin_py.features.briefing.text import briefing_text
from munin_py.features.guard import briefing, checking
from munin_py.features.guard.anchor import in_force
from munin_py.features.guard.changing import person_behind
from munin_py.features.mail import letters
from munin_py.features.review.extraction import Conversation, extract
from munin_py.features.review.filing import Filing, propose_once
from munin_py.features.review.proposed import Log
from munin_py.features.review.suggesting import plain
from munin_py.ground.code.rules import Verdict
from munin_py.ground.settings.owner import Owner
from munin_py.ground.settings.store import Store
from munin_py.ground.text.diffs import pieces_of
from munin_py.ground.text.names import Scope
from munin_py.ground.text.times import local_day
from munin_py.ground.text.trust import quote
from munin_py.ground.text.words import one_line
from munin_py.tools.arguments import Arguments, Namespace
from munin_py.tools.guard.anchors import Text
from munin_py.tools.registry import tools_of
from munin_py.tools.tool import Call, Effect, tool

if TYPE_CHECKING:
    from munin_py.core.search.hits import Hit

MATCHES_SHOWN = 3
SHORTEST_PROMPT_WORDS = 2
# Apps cut a hook's text at about 10,000 characters.
MOST_CHARS = 9700
MOST_DECISIONS = 50
CHARS_READ_FOR_DECISIONS = 20_000


class ProjectArgs(Arguments):
    namespace: Namespace


class DeliveredArgs(ProjectArgs):
    letters: Annotated[list[str], Field(max_length=letters.PAGE)]


class PromptArgs(ProjectArgs):
    prompt: Annotated[str, Field(max_length=2000)]
    session: Annotated[str, Field(max_length=200)] = ""


class TextArgs(ProjectArgs):
    text: Text


class StopArgs(TextArgs):
    """`text` and `prompt` are the last answer and what it answered."""

    prompt: Text = ""
    session: Annotated[str, Field(max_length=200)] = ""
    turns: Annotated[list[dict[str, Any]], Field(max_length=100)] = []  # noqa: RUF012
    """The transcript's new lines."""
    jobs: Annotated[list[Literal["propose", "remember"]], Field(max_length=2)] = ["propose"]  # noqa: RUF012


class Context(TypedDict):
    context: str


class Guarded(Context):
    hardened: list[checking.Portable]
    """For the hook to go by when the server gives no answer."""


class Briefing(Guarded):
    letters: list[str]
    """To confirm once the context has been handed over."""


class Judged(Guarded):
    verdict: Verdict
    notice: str


@tool("memory_read", Effect.READS)
async def session_start(call: Call, args: ProjectArgs) -> Briefing:
    parts = [await call.read(briefing_text, args.namespace)]
    has_mail = "memory_message" in tools_of(call)
    unread = await call.read(letters.unread, Scope(args.namespace)) if has_mail else []
    reserved = call.memory.part(briefing.ReservedLetters).reserve(
        unread, MOST_CHARS - len(parts[0])
    )
    parts += map(briefing.letter_text, reserved)
    if len(reserved) < len(unread):
        parts.append("More mail may wait: take it with memory_message.")
    return {
        "context": "\n\n".join(parts),
        "letters": [letter.entry.id for letter in reserved],
        "hardened": await call.read(checking.hardened_in, args.namespace),
    }


@tool("memory_message", Effect.ADDS)
async def delivered(call: Call, args: DeliveredArgs) -> dict[str, int]:
    return {"taken": len(await call.write(letters.take, Scope(args.namespace), only=args.letters))}


@tool("memory_query", Effect.READS)
async def prompt(call: Call, args: PromptArgs) -> Context:
    from munin_py.core.search.searching import search

    lines = await call.read(briefing.pinned_lines, args.namespace)
    if len(args.prompt.split()) >= SHORTEST_PROMPT_WORDS or not args.prompt.isascii():
        request = Request(args.prompt, Filters(Scope(args.namespace)), waits=False)
        found = await search(call.memory, call.caller, request)
        # Letters come once, at the start.
        strong = [h for h in found.hits if not h.is_weak and h.entry.kind != letters.KIND]
        # What was kept of this very conversation is no news to it.
        strong = [h for h in strong if not h.entry.has_tag(f"conversation:{args.session}")]
        marks = found.ranking.newer
        strong = [h for h in strong if not _is_settled(marks.get(h.entry.seq), strong)]
        for hit in strong[:MATCHES_SHOWN]:
            entry, words = hit.entry, hit.text
            day = local_day(entry.dated_at, call.memory.settings.of(Owner).display_timezone)
            newer = marks.get(entry.seq)
            outdated = f", likely outdated by {newer['id']}" if newer else ""
            lines.append(f"{day}, id {entry.id}{outdated}: {one_line(words, briefing.LINE_CHARS)}")
    quoted = quote("\n".join(lines))
    return {"context": f"From Munin, in case it helps:\n{quoted}" if lines else ""}


def _is_settled(newer: NewerMark | None, hits: Sequence["Hit"]) -> bool:
    """Whether an entry was surely replaced by one of these, and so needs no line."""
    return bool(newer and newer["confirmed"] and any(h.entry.id == newer["id"] for h in hits))


def _judge(reader: Reader, args: TextArgs) -> Judged:
    anchors = in_force(reader, args.namespace)
    matches = checking.matches_in(pieces_of(args.text, None), anchors, only_new=True)
    return {
        "verdict": checking.verdict_of(matches),
        "context": briefing.warning_text(matches),
        "notice": briefing.notice_text(matches),
        "hardened": checking.hardened_in(reader, args.namespace),
    }


@tool("memory_check", Effect.READS)
async def pre_tool(call: Call, args: TextArgs) -> Judged:
    return await call.read(_judge, args)


def _propose(writer: Writer, decisions: list[Filing]) -> Steps[int]:
    proposed = 0
    for decision in decisions:
        filing = replace(decision, related=(), principal=person_behind(writer.caller))
        words = plain(decision.excerpt)
        proposed += bool(propose_once(writer, filing, decision.operation.namespace, words))
        writer = yield
    return proposed


@tool("memory_extract", Effect.ADDS)
async def stop(call: Call, args: StopArgs) -> dict[str, int]:
    from munin_py.features.transfer import sessions

    said = await asyncio.to_thread(
        sessions.messages_in, args.turns, args.session, prompt=args.prompt, answer=args.text
    )
    done = {"proposed": 0, "remembered": 0}
    if said and "propose" in args.jobs:
        text = "\n\n".join(message.text for message in said)
        if len(text) > CHARS_READ_FOR_DECISIONS:
            text = text[-CHARS_READ_FOR_DECISIONS:].partition("\n")[2] or "."
        found = await call.read(extract, Conversation(text, args.namespace), MOST_DECISIONS)
        decisions = [filing for filing in found.suggestions if isinstance(filing.operation, Log)]
        if decisions:
            done["proposed"] = await in_steps(call.write, lambda w: _propose(w, decisions))
    # Last, since what is stored already is not proposed.
    if said and "remember" in args.jobs:
        longest = call.memory.settings.of(Store).memory_max_content_size
        parts = await asyncio.to_thread(sessions.in_parts, said, longest)
        done["remembered"] = await in_steps(
            call.write, lambda w: sessions.remember(w, args.namespace, args.session, parts)
        )
    return done


# Each bears the name of the tool that a credential must have to use it.
HOOKS = {
    "session-start": session_start,
    "delivered": delivered,
    "prompt": prompt,
    "pre-tool": pre_tool,
    "stop": stop,
}
