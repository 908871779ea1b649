"""When one entry can stand for another, and ending a merge once it no longer can.

A merged duplicate is expired, and linked to its keeper at that same moment.
"""

import re
from dataclasses import replace
from typing import Any

from munin_py.core.memory.committing import revise
from munin_py.core.memory.entry import (
    Change,
    Entry,
    lineage,
    stored_entry,
    stored_versions,
    update_entry,
)
from munin_py.core.memory.reader import Reader, Writer
from munin_py.core.memory.replacements import pairs_of
from munin_py.ground.text.prose import DENIAL, sentences

MERGED_INTO = "merged_into"
_ARTICLES = {"a", "an", "the"}
# Signs stay, since "-5" is not "5", and a question is not a statement.
_WORD_OR_SIGN = re.compile(r"\w+|[^\w\s.,!]")
_TAKING_BACK = re.compile(
    r"\b(?:revert|revers|undo|undid|cancel|retract|withdr[ae]w|roll(?:ed)?.?back|stopp|instead"
    r"|wrong|mistake|correction|obsolete|outdated|supersed|replac)",
    re.IGNORECASE,
)


def _statements(text: str) -> list[str]:
    found = (_WORD_OR_SIGN.findall(sentence.casefold()) for sentence in sentences(text))
    return [" ".join(word for word in words if word not in _ARTICLES) for words in found]


def stands_for(keeper: Entry, duplicate: Entry) -> bool:
    """It has the other's sentences together and in order, and takes none of them back.

    One word can turn a sentence round, so nearly the same words are not enough.
    """
    kept, gone = ("\n".join(["", *_statements(e.content), ""]) for e in (keeper, duplicate))
    adds_doubt = any(
        len(cue.findall(keeper.content)) != len(cue.findall(duplicate.content))
        for cue in (DENIAL, _TAKING_BACK)
    )
    return gone in kept and not adds_doubt and keeper.level <= duplicate.level


def would_outdate(reader: Reader, keeper: Entry, duplicate: Entry) -> bool:
    """An entry that is set aside replaces nothing, and one that is replaced stands for nothing."""
    pairs = pairs_of(reader, [keeper.seq, duplicate.seq], openings=True)
    steps = {(pair.older.seq, pair.newer.seq) for pair in pairs if pair.confirmed is not False}
    return any(
        (newer == duplicate.seq and (older, keeper.seq) not in steps)
        or (older == keeper.seq and (duplicate.seq, newer) not in steps)
        for older, newer in steps
    )


def reconsider_merges(writer: Writer, change: Change) -> None:
    entry = change.after or change.before
    if entry and (change.before or change.action == "restore"):
        end_lapsed_merges(writer, entry.seq)


def end_merges_of_moved(writer: Writer, old: Entry, new: Entry) -> None:
    """The graph has handed the links to the new entry by now."""
    end_lapsed_merges(writer, new.seq)


def lapsed_merges(reader: Reader, seq: int | None = None) -> list[tuple[int, int, str]]:
    """The links of the merges whose reason has gone: one entry's, or all."""
    query = f"""
        SELECT origin, target, created_at FROM links
        WHERE predicate = ?1 AND {"(origin = ?2 OR target = ?2)" if seq else "?2 IS NULL"}
    """
    links: list[Any] = reader.db.execute(query, (MERGED_INTO, seq)).fetchall()
    return [link for link in links if _has_lapsed(reader, *link)]


def end_lapsed_merges(writer: Writer, seq: int | None = None) -> None:
    db = writer.db
    for origin, target, merged_at in lapsed_merges(writer, seq):
        db.execute(
            "DELETE FROM links WHERE origin = ? AND target = ? AND predicate = ?",
            (origin, target, MERGED_INTO),
        )
        if duplicate := stored_entry(db, "seq = ? AND valid_until = ?", origin, merged_at):
            unmerged = replace(duplicate, valid_until=_expiry_before(writer, duplicate))
            if duplicate.is_live:
                revise(writer, duplicate, unmerged)
            else:
                update_entry(db, unmerged)


def _has_lapsed(reader: Reader, origin: int, target: int, merged_at: str) -> bool:
    duplicate, keeper = (stored_entry(reader.db, "seq = ?", seq) for seq in (origin, target))
    assert duplicate and keeper
    if duplicate.valid_until != merged_at:
        return False  # someone has undone it, or made the link by hand
    if keeper.namespace != duplicate.namespace:
        return True  # whoever finds the one may no longer find the other
    if not keeper.is_live or keeper.valid_until not in (None, _expiry_before(reader, duplicate)):
        return True
    has_changed = max(keeper.updated_at, duplicate.updated_at) > merged_at
    return has_changed and not stands_for(keeper, duplicate)


def _expiry_before(reader: Reader, duplicate: Entry) -> str | None:
    expiries = [
        version.valid_until
        for member in lineage(reader.db, duplicate)
        for _, version in stored_versions(reader.db, member)
    ]
    merged = expiries.index(duplicate.valid_until)
    return expiries[merged - 1] if merged else None
