"""memory_graph."""

from collections.abc import Sequence
from itertools import islice
from typing import Annotated, Literal, TypedDict

from munin_py.core.memory.entry import Entry
from munin_py.core.memory.reader import Reader
from munin_py.core.search.request import Filters, Request
from munin_py.features.graph.edges import Graph, shortest_paths
from munin_py.features.graph.fact_answers import (
    ShownEntry,
    ShownFact,
    Thing,
    entries_in,
    show_edge,
    show_entry,
    show_fact,
    show_facts,
)
from munin_py.features.graph.names import MAX_OBJECT, clean_name
from munin_py.features.graph.prose import ProseGraph
from munin_py.features.graph.subjects import (
    MOST_FACTS,
    MOST_MENTIONS,
    aliases_of,
    history_of,
    surroundings,
    true_of,
    undescribed,
    unlinked,
)
from munin_py.ground.errors import Invalid
from munin_py.ground.text.names import Scope
from munin_py.tools.arguments import Arguments, AsOf, NamespaceFilter, checked
from munin_py.tools.tool import Call, Effect, tool

SURFACED = 5
GAPS_SHOWN = 20

Name = Annotated[str, checked(lambda text: clean_name(text, "It", MAX_OBJECT))]


class GraphArgs(Arguments):
    closed = True

    action: Literal["about", "timeline", "relate", "surface", "gaps"] = "about"
    subject: Name | None = None
    namespace: NamespaceFilter | None = None
    other: Name | None = None
    as_of: AsOf | None = None
    """What was true then."""
    known_at: AsOf | None = None
    """What we believed then."""

    @property
    def scope(self) -> Scope:
        return Scope.of_filter(self.namespace, subtree=True)

    def graph(self, reader: Reader) -> Graph:
        return Graph(reader, as_of=self.as_of, known_at=self.known_at, scope=self.scope)


class Walked(TypedDict, total=False):
    facts: list[ShownFact]
    retracted: list[ShownFact]
    aliases: list[str]
    links: list[ShownFact]
    paths: list[list[ShownFact]]
    entries: list[ShownEntry]
    """Those that `links` and `paths` name by id."""
    closest: list[ShownEntry]
    less_obvious: list[ShownEntry]
    neighbours: list[str]
    undescribed: list[Thing]
    unlinked: list[ShownEntry]
    truncated: bool


@tool("memory_graph", Effect.READS)
async def walk(call: Call, args: GraphArgs) -> Walked:
    """Ask the facts and links. about: what holds for subject; timeline: its history; relate: paths
    to other; surface: what lies near a topic; gaps: what is undescribed or unlinked."""
    if args.action == "gaps":
        return await call.scan(_gaps, args)
    if not args.subject:
        raise Invalid(f"{args.action} needs a subject: a name or the id of an entry.")
    if args.action == "relate":
        return await call.scan(_relate, args, args.subject)
    if args.action == "surface":
        from munin_py.core.search.searching import search

        request = Request(args.subject, Filters(args.scope))
        found = await search(call.memory, call.caller, request, SURFACED, whole=True)
        closest = [hit.entry for hit in found.hits if not hit.is_weak]
        return await call.scan(_surface, args, args.subject, closest)
    return await call.read(_about if args.action == "about" else _timeline, args, args.subject)


def _about(reader: Reader, args: GraphArgs, subject: str) -> Walked:
    graph = args.graph(reader)
    facts = true_of(graph, subject)
    ties = list(islice(graph.ties(graph.node(subject)), MOST_MENTIONS + 1))
    return {
        "facts": show_facts(reader, facts[:MOST_FACTS], args.as_of),
        "aliases": aliases_of(graph, subject),
        "links": [show_edge(edge, reader.zone) for edge in ties[:MOST_MENTIONS]],
        "entries": [
            show_entry(reader, entry) for entry in entries_in(reader, ties[:MOST_MENTIONS])
        ],
        "truncated": len(facts) > MOST_FACTS or len(ties) > MOST_MENTIONS,
    }


def _timeline(reader: Reader, args: GraphArgs, subject: str) -> Walked:
    graph = args.graph(reader)
    facts, retracted = history_of(graph, subject), history_of(graph, subject, retracted=True)
    return {
        "facts": [show_fact(fact, reader.zone) for fact in facts[-MOST_FACTS:]],
        "retracted": [show_fact(fact, reader.zone) for fact in retracted[-MOST_FACTS:]],
        "truncated": max(len(facts), len(retracted)) > MOST_FACTS,
    }


def _relate(reader: Reader, args: GraphArgs, subject: str) -> Walked:
    if not args.other:
        raise Invalid("relate needs other: the name or entry id to find a way to.")
    graph = args.graph(reader)
    start, goal = graph.node(subject), graph.node(args.other)
    if start == goal:
        return {"paths": [], "aliases": aliases_of(graph, subject)}
    paths = shortest_paths(graph, start, goal)
    entries = entries_in(reader, (edge for path in paths.found for edge in path))
    return {
        "paths": [[show_edge(edge, reader.zone) for edge in path] for path in paths.found],
        "entries": [show_entry(reader, entry) for entry in entries],
        "truncated": paths.gave_up,
    }


def _surface(reader: Reader, args: GraphArgs, topic: str, closest: Sequence[Entry]) -> Walked:
    graph = ProseGraph(reader, as_of=args.as_of, known_at=args.known_at, scope=args.scope)
    around = surroundings(graph, topic, closest, SURFACED)
    return {
        "closest": [show_entry(reader, entry) for entry in closest],
        "less_obvious": [
            {**show_entry(reader, entry), "path": [show_edge(edge, reader.zone) for edge in path]}
            for entry, path in around.entries
        ],
        "neighbours": around.names,
    }


def _gaps(reader: Reader, args: GraphArgs) -> Walked:
    graph = args.graph(reader)
    return {
        "undescribed": undescribed(graph, GAPS_SHOWN),
        "unlinked": [show_entry(reader, entry) for entry in unlinked(graph, GAPS_SHOWN)],
    }
