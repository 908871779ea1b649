"""Merges, patterns and links: what a new entry has in common with its nearest neighbours."""

import heapq
import json
import math
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import islice

from munin_py.core.access.levels import Level
from munin_py.core.memory.bulk import is_bulk
from munin_py.core.memory.entry import Entry, lineage
from munin_py.core.memory.reader import Reader
from munin_py.core.memory.replacements import REPLACES, pairs_of
from munin_py.core.memory.syntheses import SYNTHESIS
from munin_py.core.memory.tracking import STATUS
from munin_py.core.search.searching import similar
from munin_py.features.night.finding import Finding, Lead, finding, gist, was_raised
from munin_py.features.night.material import addressee, material
from munin_py.features.night.merges import stands_for, would_outdate
from munin_py.features.night.operations import Link, Merge, NotePattern, Replace
from munin_py.features.synthesis.extractive import OPENING, day_of, quoted_line
from munin_py.ground.text.english import STOP_WORDS
from munin_py.ground.text.prose import first_line
from munin_py.ground.text.words import overlap, split, terms, words

NEIGHBOURS = 16
WORDS_LOOKED_UP = 30
PASSAGES_PER_WORD = 500
LEAST_TERMS = 3
# Likeness is the closeness of two vectors or, where that is more, shared words times this.
WORDS_WEIGHT = 1.5
# Logs are embedded behind their namespace's name, which alone brings two short ones this close.
SAME_PLACE = 0.25
LINK_LIKENESS = 0.6
PATTERN_LIKENESS = 0.75
PATTERN_DAYS = 3
PATTERN_LINES = 8
MERGE_OVERLAP = 0.6
WORTH_ASKING = 0.3
"""The chance from which a guessed replacement is proposed."""


@dataclass(frozen=True)
class Neighbour:
    entry: Entry
    terms: set[str]
    overlap: float
    likeness: float


def find_alike(reader: Reader, seq: int) -> list[Finding]:
    entry = reader.at(seq)
    caller = addressee(reader, [entry]) if entry else None
    if entry is None or caller is None:
        return []
    # Level by level, so that nothing above an app's ceiling takes the place of what it would see.
    in_use = "SELECT DISTINCT level FROM totals WHERE level BETWEEN ? AND ? ORDER BY level"
    for (level,) in list(reader.db.execute(in_use, (entry.level, caller.ceiling))):
        if found := _alike(reader, reader.acting_as(replace(caller, ceiling=Level(level))), entry):
            return found
    return []


def _alike(reader: Reader, as_addressee: Reader, entry: Entry) -> list[Finding]:
    own = Neighbour(entry, terms(entry.content[:OPENING]), 1, 1)
    replacement = _replacement(as_addressee, entry)
    if len(own.terms) < LEAST_TERMS:
        return replacement
    neighbours = _neighbours(as_addressee, own)
    peers = [n for n in neighbours if _are_peers(entry, n.entry)]
    recurring = [own, *(n for n in peers if not entry.key and n.likeness >= PATTERN_LIKENESS)]
    if len({day_of(reader, n.entry.dated_at) for n in recurring}) >= PATTERN_DAYS:
        return _pattern(reader, recurring)
    merges = _merges(reader, [own, *(n for n in peers if n.overlap >= MERGE_OVERLAP)])
    return merges or replacement or _link(reader, entry, neighbours)


def _neighbours(reader: Reader, own: Neighbour) -> list[Neighbour]:
    """Likest first. They are found by meaning, or by word if the entry has no vector."""
    entry = own.entry
    near = [(found.entry, found.closeness) for found in similar(reader, entry, NEIGHBOURS)]
    near = near or [(other, 0.0) for other in _sharing_words(reader, own.entry)]
    usable = reader.db.execute(
        f"""
        SELECT seq FROM entries
        WHERE seq IN (SELECT value FROM json_each(?)) AND {material(reader)}
        """,
        (json.dumps([other.seq for other, _ in near if other.seq != entry.seq]),),
    ).fetchall()
    neighbours = []
    for other, closeness in near:
        if (
            (other.seq,) in usable
            and not is_bulk(reader, other)
            and addressee(reader, [entry, other])
        ):
            theirs = terms(other.content[:OPENING])
            shared = overlap(own.terms, theirs)
            if other.namespace == entry.namespace and not (entry.key or other.key):
                closeness = (closeness - SAME_PLACE) / (1 - SAME_PLACE)
            likeness = min(max(closeness, shared * WORDS_WEIGHT), 1)
            neighbours.append(Neighbour(other, theirs, shared, likeness))
    return sorted(neighbours, key=lambda neighbour: -neighbour.likeness)


def _sharing_words(reader: Reader, entry: Entry) -> list[Entry]:
    """Those that share most of its opening words, rare ones counting most."""
    telling = dict.fromkeys(w for w in words(entry.content[:OPENING]) if w not in STOP_WORDS)
    weights: dict[object, float] = defaultdict(float)
    for word in islice(telling, WORDS_LOOKED_UP):
        passages = reader.db.execute(
            f"""
            SELECT p.id FROM passage_words (?) w CROSS JOIN passages p ON p.id = w.rowid
            CROSS JOIN {reader.entries} ON seq = p.entry ORDER BY w.rowid DESC LIMIT ?
            """,
            (f'"{word}"', PASSAGES_PER_WORD),
        ).fetchall()
        for (passage,) in passages:
            weights[passage] += 1 / math.log(1 + len(passages))
    best = heapq.nlargest(NEIGHBOURS, weights, key=weights.__getitem__)
    of_passages = "SELECT entry FROM passages WHERE id IN (SELECT value FROM json_each(?))"
    return reader.select(f"seq IN ({of_passages})", json.dumps(best))


def _are_peers(one: Entry, other: Entry) -> bool:
    has_a_role = {one.key, other.key} & {STATUS, SYNTHESIS}
    return (one.namespace, one.entry_type) == (other.namespace, other.entry_type) and not has_a_role


def _pair(reader: Reader, one: Entry, other: Entry) -> list[str]:
    """By their first versions, so that a correction does not bring a declined proposal back."""
    return sorted(lineage(reader.db, entry)[0].id for entry in (one, other))


def _pattern(reader: Reader, recurring: list[Neighbour]) -> list[Finding]:
    logs = sorted((n.entry for n in recurring), key=lambda log: log.dated_at)
    level = max(log.level for log in logs)
    if any(was_raised(reader, NotePattern, "patterns", log, level) for log in logs):
        return []
    cited = logs[-PATTERN_LINES:]
    lines = [quoted_line(reader, log, first_line(log.content[:OPENING])) for log in cited]
    note = NotePattern(
        namespace=logs[0].namespace,
        content="\n".join(["This keeps coming up:", *lines]),
        source_ids=[log.id for log in cited],
    )
    reason = f"{len(logs)} logs since {day_of(reader, logs[0].dated_at)} say much the same."
    strength = sum(n.likeness for n in recurring[1:]) / len(recurring[1:])
    # By its words, since the logs that show a pattern change from night to night.
    common = sorted(set.intersection(*(n.terms for n in recurring))) or [logs[0].id]
    return finding(
        reader, "patterns", Lead(note, reason, strength, [note.namespace, *common]), cited
    )


def _merges(reader: Reader, twins: list[Neighbour]) -> list[Finding]:
    """Into the one that is most trusted, most widely seen, fullest and oldest."""
    kept = min(twins, key=lambda n: (n.entry.untrusted, n.entry.level, -len(n.terms), n.entry.seq))
    keeper, found = kept.entry, []
    for twin in twins:
        duplicate = twin.entry
        if twin is kept or not _is_duplicate(reader, keeper, duplicate):
            continue
        merge = Merge(
            namespace=keeper.namespace,
            duplicate_id=duplicate.id,
            keeper_id=keeper.id,
            about=f"{gist(duplicate)} into {gist(keeper)}",
        )
        reason = "The one that stays has every sentence of the other."
        lead = Lead(
            merge, reason, overlap(twin.terms, kept.terms), _pair(reader, duplicate, keeper)
        )
        found += finding(reader, "merges", lead, [duplicate, keeper])
    return found


def _is_duplicate(reader: Reader, keeper: Entry, duplicate: Entry) -> bool:
    """The same words on two days are two events, and under kim-dose and elsa-dose two doses."""
    if keeper.key and duplicate.key:
        one, other = set(split(keeper.key)), set(split(duplicate.key))
        is_another = bool(one & other and one - other and other - one)
    else:
        is_another = day_of(reader, keeper.dated_at) != day_of(reader, duplicate.dated_at)
    lasts = keeper.valid_until in (None, duplicate.valid_until)
    is_same = lasts and not is_another and stands_for(keeper, duplicate)
    return is_same and not would_outdate(reader, keeper, duplicate)


def _replacement(reader: Reader, entry: Entry) -> list[Finding]:
    """About the entry that this one most likely replaces, unless that has been settled."""
    pairs = [p for p in pairs_of(reader, [entry.seq], WORTH_ASKING) if p.newer.seq == entry.seq]
    guesses = [p for p in pairs if p.confirmed is None and not is_bulk(reader, p.older)]
    if not guesses or any(pair.confirmed for pair in pairs):
        return []
    likeliest = max(guesses, key=lambda pair: pair.chance)
    older = likeliest.older
    operation = Replace.of(entry, older)
    reason = "The later one reads like a change. Decline if both still hold."
    lead = Lead(operation, reason, likeliest.chance, [REPLACES, *_pair(reader, entry, older)])
    return finding(reader, "links", lead, [entry, older])


def _link(reader: Reader, entry: Entry, neighbours: list[Neighbour]) -> list[Finding]:
    """To the likest, unless one is the status of the other's project."""
    for neighbour in neighbours:
        other = neighbour.entry
        is_own_status = other.namespace == entry.namespace and STATUS in (entry.key, other.key)
        if is_own_status or neighbour.likeness < LINK_LIKENESS:
            continue
        is_linked = reader.db.execute(
            "SELECT count(*) FROM links WHERE origin IN (?1, ?2) AND target IN (?1, ?2)",
            (entry.seq, other.seq),
        ).get
        pairs = pairs_of(reader, [entry.seq], WORTH_ASKING)
        if is_linked or any(other.seq in (pair.older.seq, pair.newer.seq) for pair in pairs):
            return []
        link = Link(
            namespace=entry.namespace,
            origin_id=entry.id,
            target_id=other.id,
            about=f"{gist(entry)} and {gist(other)}",
        )
        lead = Lead(link, "They read alike.", neighbour.likeness, _pair(reader, entry, other))
        return finding(reader, "links", lead, [entry, other])
    return []
