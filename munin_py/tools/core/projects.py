"""memory_resume, memory_handoff, memory_commitments, memory_narrative and memory_patterns."""

from typing import Annotated

from munin_py.core.memory.reader import Reader
from munin_py.core.memory.tracking import resolve_project
from munin_py.features.briefing.handoff import Handoff, handoff
from munin_py.features.briefing.resume import Resume, resume
from munin_py.features.projects.commitments import Commitments, commitments
from munin_py.features.projects.narrative import Narrative, narrative
from munin_py.features.projects.patterns import Patterns, patterns
from munin_py.ground.text.names import Scope
from munin_py.tools.arguments import Arguments, NamespaceFilter, Since, clamped
from munin_py.tools.core._views import audited
from munin_py.tools.tool import Call, Effect, tool


class ResumeArgs(Arguments):
    namespace: NamespaceFilter | None = None
    project: str | None = None
    """Its name, if the namespace is not known."""
    opener: str | None = None
    """The user's first words, to rank by."""
    limit: Annotated[int, clamped(10)] = 6
    include_history: bool = False
    include_attention: bool = True


def _resume(reader: Reader, args: ResumeArgs) -> Resume:
    target = args.namespace or (resolve_project(reader, args.project) if args.project else None)
    return resume(
        reader,
        target,
        opener=args.opener,
        limit=args.limit,
        history=args.include_history,
        attention=args.include_attention,
    )


@tool("memory_resume", Effect.READS)
async def resume_(call: Call, args: ResumeArgs) -> Resume:
    """Pick up a project: its status, what is due, latest logs, anchors and mail. With none named,
    what the user was last doing."""
    return audited(call, await call.read(_resume, args))


class HandoffArgs(Arguments):
    namespace: NamespaceFilter
    since: Since | None = None
    limit: Annotated[int, clamped(10)] = 5


@tool("memory_handoff", Effect.READS)
async def handoff_(call: Call, args: HandoffArgs) -> Handoff:
    """Brief another person or assistant on a namespace: state, decisions, open loops and who
    worked on it."""
    return audited(call, await call.read(handoff, args.namespace, args.since, args.limit))


class CommitmentsArgs(Arguments):
    namespace: NamespaceFilter | None = None
    since: Since | None = None
    limit: Annotated[int, clamped(25)] = 10


@tool("memory_commitments", Effect.READS)
async def commitments_(call: Call, args: CommitmentsArgs) -> Commitments:
    """Next steps and promises in tracked projects: open, at risk, overdue and recently done.
    A step is done once out of its status, a promise once a memory_log `completes` it."""
    return audited(
        call, await call.read(commitments, Scope.of_filter(args.namespace), args.since, args.limit)
    )


class NarrativeArgs(Arguments):
    namespace: NamespaceFilter
    since: Since | None = None
    limit: Annotated[int, clamped(20)] = 8
    include_sources: bool = False


@tool("memory_narrative", Effect.READS)
async def narrative_(call: Call, args: NarrativeArgs) -> Narrative:
    """How a project has gone: a timeline, with signs of old blockers, silence and reversed
    decisions."""
    return audited(
        call,
        await call.read(
            narrative, args.namespace, args.since, args.limit, with_sources=args.include_sources
        ),
    )


class PatternsArgs(Arguments):
    namespace: NamespaceFilter | None = None
    topic: str | None = None
    """Text that the sources must contain."""
    since: Since | None = None
    limit: Annotated[int, clamped(10)] = 5


@tool("memory_patterns", Effect.READS)
async def patterns_(call: Call, args: PatternsArgs) -> Patterns:
    """For a review: what recurs in decisions and commitments, with sources."""
    scope = Scope.of_filter(args.namespace)
    # A topic is looked for in the text of every decision.
    run = call.scan if args.topic else call.read
    return audited(
        call, await run(patterns, scope, topic=args.topic, since=args.since, limit=args.limit)
    )
