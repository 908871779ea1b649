"""Facts and edges as answers give them, with untrusted words quoted, and the pinned facts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import tzinfo
from itertools import islice
from typing import NotRequired, TypedDict

from munin_py.core.access.principals import places_of_others
from munin_py.core.memory.entry import Entry
from munin_py.core.memory.entry_answers import Trust, trust
from munin_py.core.memory.outdated_copies import newer_of_facts
from munin_py.core.memory.reader import Reader
from munin_py.core.memory.replacements import NewerMark, newer_of
from munin_py.features.graph.beliefs import Beliefs
from munin_py.features.graph.edges import Edge
from munin_py.features.graph.fact import Fact
from munin_py.features.graph.names import is_entry_id
from munin_py.ground.text.names import any_scope
from munin_py.ground.text.times import local_time
from munin_py.ground.text.trust import quote_preview

PREVIEW_CHARS = 160
PINS_SHOWN = 12


class ShownFact(Trust):
    id: str | None
    """None for an edge that is not a fact."""
    subject: str
    predicate: str
    object: str
    valid_from: str | None
    valid_until: str | None
    source_id: str | None
    namespace: NotRequired[str]
    recorded_at: NotRequired[str]
    retracted_at: NotRequired[str]
    confidence: NotRequired[float]
    pinned: NotRequired[bool]
    newer: NotRequired[NewerMark]
    """What has replaced the note that it was taken from."""


class ShownEntry(Trust):
    id: str
    namespace: str
    key: str | None
    content_preview: str
    newer: NotRequired[NewerMark]
    path: NotRequired[list[ShownFact]]


class Thing(TypedDict):
    name: str
    mentions: int


def safe(text: str, *, untrusted: bool) -> str:
    return quote_preview(text) if untrusted and not is_entry_id(text) else text


def show_fact(fact: Fact, zone: tzinfo) -> ShownFact:
    shown = _triple(Edge.of(fact))
    shown.update({"id": fact.id, "namespace": fact.namespace, "recorded_at": fact.recorded_at})
    shown["valid_from"] = fact.valid_from and _with_offset(fact.valid_from, zone)
    shown["valid_until"] = fact.valid_until and _with_offset(fact.valid_until, zone)
    if fact.retracted_at:
        shown["retracted_at"] = fact.retracted_at
    if fact.confidence < 1:
        shown["confidence"] = fact.confidence
    if fact.pinned:
        shown["pinned"] = True
    return shown


def show_facts(reader: Reader, facts: Sequence[Fact], as_of: str | None = None) -> list[ShownFact]:
    """For an answer that gives them as true."""
    newer = newer_of_facts(reader, (fact.seq for fact in facts), as_of=as_of)
    shown = [show_fact(fact, reader.zone) for fact in facts]
    for fact, item in zip(facts, shown, strict=True):
        if fact.seq in newer:
            item["newer"] = newer[fact.seq].mark
    return shown


def show_edge(edge: Edge, zone: tzinfo) -> ShownFact:
    return show_fact(edge.fact, zone) if edge.fact else _triple(edge)


def show_entry(reader: Reader, entry: Entry) -> ShownEntry:
    shown: ShownEntry = {
        "id": entry.id,
        "namespace": entry.namespace,
        "key": entry.key,
        "content_preview": entry.preview(PREVIEW_CHARS),
        **trust(entry),  # type: ignore[typeddict-item]
    }
    if newer := newer_of(reader, [entry.seq]).get(entry.seq):
        shown["newer"] = newer.mark
    return shown


def entries_in(reader: Reader, edges: Iterable[Edge]) -> list[Entry]:
    """The entries that these edges name by id."""
    ends = dict.fromkeys(end for edge in edges for end in (edge.subject, edge.object))
    return [entry for end in ends if is_entry_id(end) and (entry := reader.entry(end))]


def _with_offset(at: str, zone: tzinfo) -> str:
    """In UTC, a fact from 11 August could seem to be from the 10th."""
    return local_time(at, zone).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _triple(edge: Edge) -> ShownFact:
    shown: ShownFact = {
        "id": None,
        "subject": safe(edge.subject, untrusted=edge.untrusted),
        "predicate": safe(edge.predicate, untrusted=edge.untrusted),
        "object": safe(edge.object, untrusted=edge.untrusted),
        "valid_from": None,
        "valid_until": None,
        "source_id": edge.source_id,
    }
    if edge.untrusted:
        shown["untrusted_content"] = True
    return shown


def pinned(reader: Reader) -> Iterator[Fact]:
    """Those that hold now, newest first. What others pin in their own homes is for them."""
    if not reader.db.execute("SELECT 1 FROM facts WHERE pinned LIMIT 1").get:
        return iter(())
    elsewhere = any_scope(places_of_others(reader.db, reader.caller.principal), "e.namespace")
    condition = f"f.entry IN (SELECT entry FROM facts WHERE pinned) AND NOT {elsewhere}"
    return (fact for fact in Beliefs(reader).where(condition) if fact.is_true_at(reader.now))


def pinned_facts(reader: Reader) -> Mapping[str, object]:
    true = pinned(reader)
    first = list(islice(true, PINS_SHOWN))
    shown = show_facts(reader, first) if first else []
    more = {"pinned_facts_not_shown": count} if (count := sum(1 for _ in true)) else {}
    return {"pinned_facts": shown, **more} if shown else {}
