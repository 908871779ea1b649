"""What recurs across entries: themes of decisions, promises that slip, habits of filing."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import NotRequired

from munin_py.core.memory.bulk import looks_like_bulk
from munin_py.core.memory.entry import Entry
from munin_py.core.memory.entry_answers import Trust, trust
from munin_py.core.memory.reader import EVERYWHERE, Reader
from munin_py.core.memory.tracking import STATUS
from munin_py.core.usage.buffer import unused_in_tracked
from munin_py.features.projects.attention import entry_count, untracked_clusters
from munin_py.features.projects.commitments import BLOCKED, OVERDUE, UNDATED, CommitmentQuery
from munin_py.features.projects.marks import DECISION, THEME_CHARACTERS, newest_marked
from munin_py.features.projects.project_state import View, find_projects, note_redactions
from munin_py.features.projects.recent import recent_notes
from munin_py.ground.clock import shifted
from munin_py.ground.text.names import Scope
from munin_py.ground.text.trust import quote_preview
from munin_py.ground.text.words import significant_words

DECISIONS_READ = 200
COMMITMENTS_READ = 50
MOST_SOURCES = 6
PREVIEW = 160
# Among many decisions some words recur by chance.
LEAST_THEME_SHARE = 0.2
WORDS_TRIED = 10
UNUSED_AFTER_DAYS = 30
_NAME = re.compile(r"(?<=[a-z,] )[A-Z]\w+")
_SEARCHED = """concat_ws(
    char(10), namespace, (SELECT group_concat(value, char(10)) FROM json_each(tags)), content
)"""

ADVICE = {
    "decision_theme": "Write these concerns down as a principle, and weigh them early next time.",
    "undated_next_steps": "Give the steps that matter a date, so that a slip can be seen.",
    "commitment_slip": "Move or drop the overdue commitments before making new ones.",
    "blocked_followthrough": "Clear the blockers before adding next steps.",
    "untracked_namespace": (
        "If this is ongoing work, add it to tracked_patterns in meta/config, key config."
    ),
}


@dataclass(frozen=True)
class Recurrence:
    kind: str
    summary: str
    count: int
    """How many entries show it."""
    sources: list[Entry]

    @property
    def confidence(self) -> float:
        return round(min(0.5 + 0.08 * self.count, 0.95 if self.kind in ADVICE else 0.7), 2)


class Pattern(Trust):
    kind: str
    summary: str
    confidence: float
    source_entry_ids: list[str]
    source_namespaces: list[str]


class Heuristic(Trust):
    summary: str
    rationale: str
    source_entry_ids: list[str]


class SupportingSource(Trust):
    entry_id: str
    namespace: str
    key: str | None
    preview: str
    updated_at: str


class Patterns(View):
    patterns: list[Pattern]
    heuristics: list[Heuristic]
    supporting_sources: list[SupportingSource]
    reason: NotRequired[str]


def patterns(
    reader: Reader,
    scope: Scope = EVERYWHERE,
    *,
    topic: str | None = None,
    since: str | None = None,
    limit: int = 5,
) -> Patterns:
    topic = topic and topic.strip().casefold()
    found = [*_theme(reader, scope, topic, since), *_follow_through(reader, scope, topic, since)]
    if reader.caller.is_owner:
        found += _unused(reader, scope, topic, since)
        if scope == EVERYWHERE and not topic:
            found += _untracked(reader, limit)
    found = sorted(found, key=lambda recurrence: -recurrence.confidence)[:limit]
    sources = {entry.id: entry for recurrence in found for entry in recurrence.sources}
    answer: Patterns = {
        "patterns": [_pattern(recurrence) for recurrence in found],
        "heuristics": [_heuristic(recurrence) for recurrence in found if recurrence.kind in ADVICE],
        "supporting_sources": [_supporting(entry) for entry in sources.values()],
    }
    if not found:
        answer["reason"] = (
            "Nothing recurs yet. A pattern takes three decisions on one theme, or commitments "
            "from two entries that are overdue, blocked or long undated."
        )
    return note_redactions(answer, reader, scope)


def _entries(reader: Reader, seqs: list[int]) -> list[Entry]:
    return [entry for seq in seqs[:MOST_SOURCES] for entry in reader.openings("seq = ?", seq)]


def _about(reader: Reader, topic: str | None) -> Callable[[int], bool]:
    """A test of whether an entry holds the topic. It may be put to every decision there is."""
    query = f"SELECT {_SEARCHED} FROM {reader.entries} WHERE seq = ?"
    return lambda seq: not topic or topic in (reader.db.execute(query, (seq,)).get or "").casefold()


def _theme(
    reader: Reader, scope: Scope, topic: str | None, since: str | None
) -> Iterator[Recurrence]:
    rows = reader.db.execute(
        newest_marked(reader, scope, "entry, words"),
        {"mark": DECISION, "scope": scope.name, "since": since or ""},
    )
    is_about = _about(reader, topic)
    on_topic = ((seq, words.split()) for seq, words in rows if is_about(seq))
    decisions = dict(islice(on_topic, DECISIONS_READ))
    rows.close()
    entries = reader.openings(
        "seq IN (SELECT value FROM json_each(?))", json.dumps(list(decisions))
    )
    entries = [entry for entry in entries if not looks_like_bulk(entry)]
    # The names of projects, people and products say what was decided about, not why.
    text = " ".join(entry.content[:THEME_CHARACTERS] for entry in entries)
    names = significant_words(" ".join([*_NAME.findall(text), *(e.namespace for e in entries)]))
    kept = {entry.seq for entry in entries}
    decisions = {s: [w for w in ws if w not in names] for s, ws in decisions.items() if s in kept}
    if not (recurring := _recurring_together(list(decisions.values()))):
        return
    shared = {seq: sum(word in words for word in recurring) for seq, words in decisions.items()}
    seqs = sorted((s for s in shared if recurring[0] in decisions[s]), key=lambda s: -shared[s])
    # Each word that is shown has a source, whose trust the pattern takes.
    witnesses = [next(seq for seq in seqs if word in decisions[seq]) for word in recurring]
    sources = _entries(reader, list(dict.fromkeys([*witnesses, *seqs])))
    words = ", ".join(recurring)
    shown = quote_preview(words) if trust(*sources) else words
    summary = f"{len(seqs)} decisions return to: {shown}"
    yield Recurrence("decision_theme", summary, len(seqs), sources)


def _recurring_together(decisions: list[list[str]]) -> list[str]:
    """A word that many decisions have, and up to two that go with it in most of those."""
    counts = Counter(word for words in decisions for word in words)
    for word, count in counts.most_common(WORDS_TRIED):
        if count < max(3, LEAST_THEME_SHARE * len(decisions)):
            break
        beside = Counter(other for words in decisions if word in words for other in words)
        del beside[word]
        if companions := [other for other, n in beside.most_common(2) if 2 * n > count]:
            return [word, *companions]
    return []


def _follow_through(
    reader: Reader, scope: Scope, topic: str | None, since: str | None
) -> Iterator[Recurrence]:
    query = CommitmentQuery(reader, scope, find_projects(reader, scope), since)

    def recurring(kind: str, condition: str, state: str) -> list[Recurrence]:
        ids = query.sources(condition, COMMITMENTS_READ, topic)
        if len(ids) < 2:
            return []
        sources = [entry for id_ in ids[:MOST_SOURCES] for entry in reader.openings("id = ?", id_)]
        count = f"At least {len(ids)}" if len(ids) == COMMITMENTS_READ else len(ids)
        places = ", ".join(dict.fromkeys(entry.namespace for entry in sources))
        summary = f"{count} entries hold commitments {state}, as in {places}."
        return [Recurrence(kind, summary, len(ids), sources)]

    waiting = f"{UNDATED} AND c.created_at < :fortnight"
    yield from recurring("undated_next_steps", waiting, "that have waited two weeks with no date")
    yield from recurring("commitment_slip", OVERDUE, "that are overdue") or recurring(
        "blocked_followthrough", BLOCKED, "in blocked projects"
    )


def _unused(
    reader: Reader, scope: Scope, topic: str | None, since: str | None
) -> Iterator[Recurrence]:
    seqs = list(filter(_about(reader, topic), unused_in_tracked(reader, scope, since)))
    old = shifted(reader.now, days=-UNUSED_AFTER_DAYS)
    seqs = [seq for seq in seqs if reader.openings("seq = ? AND updated_at < ?", seq, old)]
    if len(seqs) >= 2:
        summary = (
            f"{len(seqs)} old entries keep turning up in searches and are never used. Correct or "
            "delete those that are out of date."
        )
        yield Recurrence("retrieved_unused", summary, len(seqs), _entries(reader, seqs))


def _untracked(reader: Reader, limit: int) -> Iterator[Recurrence]:
    clusters = sorted(untracked_clusters(reader).items(), key=lambda pair: -entry_count(pair[1]))
    # Tracking does nothing for a collection of notes with no status.
    clusters = [c for c in clusters if any(reader.state(t.namespace, STATUS) for t in c[1])]
    for prefix, members in clusters[:limit]:
        newest = (recent_notes(reader, totals.namespace, MOST_SOURCES) for totals in members)
        sources = list(islice(chain.from_iterable(newest), MOST_SOURCES))
        count = entry_count(members)
        summary = f"{count} entries lie under {prefix}, which has a status but is not tracked."
        yield Recurrence("untracked_namespace", summary, count, sources)


def _pattern(recurrence: Recurrence) -> Pattern:
    return {
        "kind": recurrence.kind,
        "summary": recurrence.summary,
        "confidence": recurrence.confidence,
        "source_entry_ids": [entry.id for entry in recurrence.sources],
        "source_namespaces": sorted({entry.namespace for entry in recurrence.sources}),
        **trust(*recurrence.sources),
    }


def _heuristic(recurrence: Recurrence) -> Heuristic:
    return {
        "summary": ADVICE[recurrence.kind],
        "rationale": recurrence.summary,
        "source_entry_ids": [entry.id for entry in recurrence.sources],
        **trust(*recurrence.sources),
    }


def _supporting(entry: Entry) -> SupportingSource:
    return {
        "entry_id": entry.id,
        "namespace": entry.namespace,
        "key": entry.key,
        "preview": entry.preview(PREVIEW),
        "updated_at": entry.updated_at,
        **trust(entry),
    }
