"""memory_fact."""

from typing import Annotated, Literal, NotRequired, TypedDict

from pydantic import Field

from munin_py.core.memory.reader import Reader, Writer
from munin_py.core.memory.replacements import current_entry
from munin_py.core.memory.steps import Steps, in_steps
from munin_py.features.graph.asserting import (
    assert_fact,
    end_fact,
    facts_meant,
    pin_fact,
    retract_fact,
)
from munin_py.features.graph.fact import ALIAS, Claim, Fact
from munin_py.features.graph.fact_answers import ShownFact, show_fact
from munin_py.features.graph.links import RELATED, link, unlink
from munin_py.ground.errors import Invalid
from munin_py.tools.arguments import Arguments, EntryId, Namespace, Since, Until
from munin_py.tools.tool import Call, Effect, tool

Words = Annotated[str, Field(max_length=2000)]

MOST_FOUND_IN_WRITE = 100


class FactArgs(Arguments):
    closed = True

    action: Literal["assert", "retract", "alias", "link", "pin", "unpin"] = "assert"
    namespace: Namespace | None = None
    subject: Words
    predicate: Words | None = None
    object: Words | None = None
    valid_from: Since | None = None
    valid_until: Until | None = None
    confidence: Annotated[float, Field(ge=0, le=1)] = 1
    source_id: EntryId | None = None
    replaces: bool = False
    """End its other values for this predicate."""


class Recorded(TypedDict):
    status: str
    id: NotRequired[str]
    fact: NotRequired[ShownFact]
    facts: NotRequired[list[ShownFact]]
    closed: NotRequired[list[ShownFact]]
    warnings: NotRequired[list[str]]


@tool("memory_fact", Effect.REPLACES)
async def fact(call: Call, args: FactArgs) -> Recorded:
    """Record a fact and when it holds: collector runs_on pi. alias: subject is another name for
    object. link: they are entry ids; predicate replaces marks object as outdated.
    Pinned facts show in memory_orient."""
    if args.namespace:
        call.caller.require_write(args.namespace)
    if args.action == "retract":
        # Finding thousands of values would keep others from writing.
        found = await call.read(_meant, args) if args.predicate and not args.object else []
        many = found if len(found) > MOST_FOUND_IN_WRITE else []
        return await in_steps(call.write, lambda writer: _retract(writer, args, many))
    actions = {"assert": _assert, "alias": _assert, "link": _link}
    return await call.write(actions.get(args.action, _pin), args)


def _assert(writer: Writer, args: FactArgs) -> Recorded:
    source = current_entry(writer, args.source_id, "source_id") if args.source_id else None
    namespace = args.namespace or (source.namespace if source else writer.caller.default_namespace)
    if not namespace:
        raise Invalid("namespace is missing. Say where the fact belongs, as in projects/garden.")
    claim = Claim(
        namespace,
        args.subject,
        ALIAS if args.action == "alias" else args.predicate or "",
        args.object or "",
        args.valid_from,
        args.valid_until,
        args.confidence,
        source,
        args.replaces,
        by_hand=True,
    )
    done = assert_fact(writer, claim)
    shown = show_fact(done.fact, writer.zone)
    recorded: Recorded = {"status": done.status, "id": done.fact.id, "fact": shown}
    if done.closed:
        recorded["closed"] = [show_fact(old, writer.zone) for old in done.closed]
    if done.warnings:
        recorded["warnings"] = done.warnings
    return recorded


def _link(writer: Writer, args: FactArgs) -> Recorded:
    origin, target = (
        current_entry(writer, args.subject, "subject"),
        current_entry(writer, args.object, "object"),
    )
    is_new = link(writer, origin, target, args.predicate or RELATED)
    return {"status": "linked" if is_new else "unchanged"}


def _retract(writer: Writer, args: FactArgs, found: list[Fact]) -> Steps[Recorded]:
    """With valid_until the fact was true and has ended. Without, it was never so."""
    origin, target = writer.entry(args.subject), writer.entry(args.object or "")
    if origin and target and unlink(writer, origin, target, args.predicate):
        return {"status": "unlinked"}
    facts, shown = found or _meant(writer, args), []
    for fact in facts:
        writer.caller.require_write(fact.namespace)
    # A subject can have thousands of values.
    for fact in facts:
        if (log := writer.entry(fact.id)) and log.is_live:
            if args.valid_until:
                fact = end_fact(writer, fact, args.valid_until)
            else:
                retract_fact(writer, fact)
            shown.append(show_fact(fact, writer.zone))
        writer = yield
    return {"status": "ended" if args.valid_until else "retracted", "facts": shown}


def _pin(writer: Writer, args: FactArgs) -> Recorded:
    facts = _meant(writer, args)
    for fact in facts:
        pin_fact(writer, fact, pinned=args.action == "pin")
    status = "pinned" if args.action == "pin" else "unpinned"
    return {"status": status, "facts": [show_fact(fact, writer.zone) for fact in facts]}


def _meant(reader: Reader, args: FactArgs) -> list[Fact]:
    return facts_meant(reader, args.namespace, args.subject, args.predicate, args.object)
