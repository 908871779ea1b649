"""A fact or a summary that repeats a note's words is in doubt once that note is replaced."""

import json
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from munin_py.core.memory.entry import SYNTHESIS_TAG, Entry, lineage, stored_entry
from munin_py.core.memory.reader import Reader
from munin_py.core.memory.replacements import Newer, Step, newer_of
from munin_py.core.memory.sameness import CHARACTERS_COMPARED
from munin_py.ground.text.clues import clues_of
from munin_py.ground.text.prose import sentences


def newer_of_facts(
    reader: Reader,
    seqs: Iterable[int],
    *,
    as_of: str | None = None,
    accepted: Collection[Step] = (),
    rejected: Collection[Step] = (),
) -> dict[int, Newer]:
    """As `newer_of`, for the facts among these. What was confirmed was only about the note."""
    rows: list[Any] = reader.db.execute(
        f"""
        SELECT entry, source FROM json_each(?) CROSS JOIN entries ON seq = value
        CROSS JOIN derivations ON entry = seq
        WHERE kind = 'fact' AND tags LIKE '%"{SYNTHESIS_TAG}"%'
        """,
        (json.dumps(list(seqs)),),
    ).fetchall()
    heads = {source: _corrected_to(reader, source) for source in {source for _, source in rows}}
    newer = newer_of(reader, heads.values(), as_of=as_of, accepted=accepted, rejected=rejected)
    found = {}
    for seq, source in rows:
        later = newer.get(heads[source])
        fact, note = (reader.at(seq), reader.at(heads[source])) if later else (None, None)
        if later and fact and note and _is_affected(fact, note, later):
            found[seq] = replace(later, confirmed=False)
    return found


def newer_of_summary(reader: Reader, summary: Entry) -> Newer | None:
    """The latest replacement of one of its sources that it has not taken in."""
    listed = f"SELECT seq FROM derivations CROSS JOIN {reader.entries} ON seq = source"
    sources = {seq for (seq,) in reader.db.execute(f"{listed} WHERE entry = ?", (summary.seq,))}
    missed = [one for one in newer_of(reader, sources).values() if one.entry.seq not in sources]
    latest = max(missed, key=lambda one: one.entry.dated_at, default=None)
    return latest and replace(latest, confirmed=False)


def _corrected_to(reader: Reader, seq: int) -> int:
    corrected = stored_entry(reader.db, "seq = ? AND superseded_by NOT NULL", seq)
    return lineage(reader.db, corrected)[-1].seq if corrected else seq


def _is_affected(fact: Entry, note: Entry, newer: Newer) -> bool:
    """A note may state several things, and what replaces it may state the fact again."""
    stated = clues_of(fact.content)
    now = clues_of(newer.entry.content[newer.start :][:CHARACTERS_COMPARED])
    said = note.content[:CHARACTERS_COMPARED]
    says_one_thing = len(list(sentences(said))) == 1 and said.count("::") <= 1
    is_restated = stated.roots <= now.roots and not {"change", "end"} & now.classes
    shared = (stated.roots & now.roots) - stated.names - now.names
    return not is_restated and (says_one_thing or bool(shared))
