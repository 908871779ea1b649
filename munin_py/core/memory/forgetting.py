"""Erasing for good: the entries, what a machine made of them, and every byte they occupied.

Only text that is wholly a machine's goes with its source. Text that someone has written in stays,
loses its quotations, and is named to the caller.
"""

import json
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from munin_py.core.access.caller import UPKEEP
from munin_py.core.memory.committing import commit, guard, notify
from munin_py.core.memory.derivations import (
    authorship,
    has_written_version,
    is_machine_made,
    made_from,
    moved_from,
)
from munin_py.core.memory.entry import (
    SYNTHESIS_TAG,
    Change,
    Entry,
    lineage,
    stored_entries,
    stored_entry,
    update_entry,
)
from munin_py.core.memory.feed import feed_end, record_change
from munin_py.core.memory.memory import Memory
from munin_py.core.memory.quotations import Quotations, all_said, entries_repeating, lines_of
from munin_py.core.memory.reader import Reader, Writer
from munin_py.core.memory.revisions import rewrite
from munin_py.ground.clock import shifted
from munin_py.ground.errors import StorageFault
from munin_py.ground.store.notes import get_note, set_note

SCRUB_DUE = "scrub_due"
WITHDRAWN = "Withdrawn: this was made from an entry that has been forgotten."
MOST_NAMED = 50
# Characters of one entry's past that are looked for in other entries.
MOST_COMPARED = 2_000_000


@dataclass
class Forgotten:
    """What is needed to tell where forgotten text may remain. It must never be stored."""

    count: int = 0
    lines: set[str] = field(default_factory=set)
    related: set[int] = field(default_factory=set)
    """The `seq` of each entry that stays although it was made from one, or stands in for one."""

    def add(self, more: "Forgotten") -> None:
        self.count += more.count
        self.lines |= more.lines
        self.related |= more.related


def forget(
    writer: Writer,
    entries: Sequence[Entry],
    *,
    guarded: bool = True,
    rewritten: Sequence[tuple[Entry, set[str]]] = (),
) -> Forgotten:
    """Remove entries from every table. Call `scrub` once the transaction has committed.

    Those `rewritten` stay. The caller has erased the lines given with each from its versions.
    """
    if not entries and not rewritten:
        return Forgotten()
    db = writer.db
    if guarded:
        for entry in entries:
            guard(writer, Change("forget", entry, None))
    entries = [*entries, *moved_from(writer, entries)]
    lines = _lines_said(writer, entries)
    lines.update(*(lost for _, lost in rewritten))

    related = _take_out_of_use(writer, entries)
    made, edited, citing = _made_from(writer, entries, [e for e, lost in rewritten if lost])
    related |= _take_out_of_use(writer, made)
    erased = [*entries, *made]
    gone = {entry.seq for entry in erased}
    staying = [entry for entry in (*edited, *(e for e, _ in rewritten)) if entry.seq not in gone]
    for feature in writer.memory.features:
        for erase in feature.erasers:
            erase(writer, [*erased, *staying])
    if staying:
        machine_lines = lines_of(
            version
            for entry in (*made, *edited)
            for _, version, is_written in authorship(db, entry)
            if not is_written
        )
        quotations = Quotations({entry.id for entry in erased}, lines, machine_lines)
        cut = {entry.seq for entry in edited}
        for entry in _reloaded(writer, staying):
            _store_again(writer, entry, quotations if entry.seq in cut else None)
    related |= _delete(writer, erased)
    set_note(db, SCRUB_DUE, (get_note(db, SCRUB_DUE) or 0) + 1)
    related |= {entry.seq for entry in (*edited, *citing)}
    return Forgotten(len(gone), lines, related - gone)


def _lines_said(writer: Writer, entries: Sequence[Entry]) -> set[str]:
    """All of them if a quotation may have to be cut, and otherwise each entry's latest."""
    db, lines = writer.db, set[str]()
    for entry in entries:
        is_quoted = db.execute(
            "SELECT 1 FROM derivations WHERE source = ?", (entry.seq,)
        ).fetchone()
        pieces, size = deque[str](), 0
        for piece in all_said(db, entry):
            pieces.append(piece)
            size += len(piece)
            while size > MOST_COMPARED and not is_quoted:
                size -= len(pieces.popleft())
        lines |= lines_of(replace(entry, content=text) for text in (*pieces, entry.content))
    return lines


def _reloaded(writer: Writer, entries: Iterable[Entry]) -> list[Entry]:
    numbers = json.dumps([entry.seq for entry in entries])
    return stored_entries(writer.db, "seq IN (SELECT value FROM json_each(?))", numbers)


def _take_out_of_use(writer: Writer, entries: Sequence[Entry]) -> set[int]:
    """Tell the followers, and give the entries that they brought into use in these ones' place."""
    db, live = writer.db, [entry for entry in _reloaded(writer, entries) if entry.is_live]
    before = feed_end(writer)
    # All at once, so that no follower falls back on one that is about to go too.
    db.executemany(
        "UPDATE entries SET deleted_at = ? WHERE seq = ?", [(writer.now, e.seq) for e in live]
    )
    for entry in live:
        notify(writer, Change("forget", entry, None))
    changed = "id IN (SELECT entry_id FROM changes WHERE id > ?)"
    return {entry.seq for entry in stored_entries(db, changed, before)}


def _made_from(
    writer: Writer, entries: Sequence[Entry], reworded: Sequence[Entry]
) -> tuple[list[Entry], list[Entry], list[Entry]]:
    """At any remove: what is wholly a machine's, what has been edited, and records that only cite.

    A record, such as a fact, has no quotation to cut. It goes only if its source's text does.
    """
    db, seen = writer.db, {entry.seq for entry in entries}
    made, edited, citing = list[Entry](), list[Entry](), dict[int, Entry]()
    going, staying = list(entries), list(reworded)
    while going or staying:
        found = [(entry, True) for entry in made_from(db, going)]
        found += [(entry, False) for entry in made_from(db, staying)]
        going, staying = [], []
        for entry, loses_source in found:
            if entry.seq in seen:
                continue
            is_machines = is_machine_made(db, entry)
            if entry.kind and not (is_machines and loses_source):
                citing[entry.seq] = entry
                # Unless an earlier version was a machine's, which is erased like any other.
                if not loses_source or all(written for *_, written in authorship(db, entry)):
                    continue
            seen.add(entry.seq)
            (edited if has_written_version(db, entry) else made).append(entry)
            (going if is_machines else staying).append(entry)
    return made, edited, list(citing.values())


def _store_again(writer: Writer, entry: Entry, quotations: Quotations | None) -> None:
    """A new version even if the text stays, so that followers make again what was erased."""
    db, renewed = writer.db, entry
    if quotations and is_machine_made(db, entry):
        renewed = replace(entry, content=WITHDRAWN, tags=[SYNTHESIS_TAG])
    elif quotations:
        renewed = quotations.cut_from(entry, WITHDRAWN)
    # Barely later, since a log is dated by this.
    renewed = replace(renewed, updated_at=shifted(entry.updated_at, milliseconds=1))
    if entry.is_live:
        commit(writer, Change("update", entry, renewed))
    if quotations:
        written = {revision for revision, _, is_written in authorship(db, renewed) if is_written}

        def cut(revision: int, text: str) -> str | None:
            kept = quotations.cut_from(replace(entry, content=text), WITHDRAWN)
            return kept.content if revision in written else None

        rewrite(db, entry.seq, cut)
    if not entry.is_live:
        update_entry(db, renewed)


def _delete(writer: Writer, erased: Sequence[Entry]) -> set[int]:
    """Gives the entries that are in force again, because what had corrected them is gone."""
    db, chains, seen = writer.db, list[list[str]](), set[str]()
    db.execute(
        """
        UPDATE changes SET key = NULL, detail = iif(detail GLOB 'raised from *', detail, NULL)
        WHERE entry_id IN (SELECT value FROM json_each(?)) AND coalesce(key, detail) NOT NULL
        """,
        (json.dumps([entry.id for entry in erased]),),
    )
    erased = _reloaded(writer, erased)
    for entry in erased:
        if (entry.supersedes or entry.superseded_by) and entry.id not in seen:
            chains.append([member.id for member in lineage(db, entry)])
            seen.update(chains[-1])
    for entry in erased:
        db.execute("DELETE FROM entries WHERE seq = ?", (entry.seq,))
        if not entry.superseded_by:
            record_change(writer, "forget", replace(entry, key=None))
    return {entry.seq for chain in chains for entry in _relink(writer, chain)}


def _relink(writer: Writer, members: list[str]) -> Iterator[Entry]:
    """Close the gaps in a chain of corrections. The last that remains is in force again."""
    db = writer.db
    left = [entry for member in members if (entry := stored_entry(db, "id = ?", member))]
    ids = [None, *(entry.id for entry in left), None]
    for entry, earlier, later in zip(left, ids, ids[2:], strict=False):
        db.execute(
            "UPDATE entries SET supersedes = ?, superseded_by = ? WHERE seq = ?",
            (earlier, later, entry.seq),
        )
        relinked = replace(entry, supersedes=earlier, superseded_by=later)
        if relinked.is_live and not entry.is_live:
            record_change(writer, "restore", relinked)
            notify(writer, Change("restore", None, relinked))
            yield relinked


async def scrub(memory: Memory) -> bool:
    """Clear forgotten text out of the file. False if that must wait; upkeep then tries again."""
    database = memory.database
    due = await database.read(lambda db: get_note(db, SCRUB_DUE))
    if not due:
        return True
    try:
        for feature in memory.features:
            for step in feature.scrubbers:
                while await memory.write(UPKEEP, step):
                    pass
        if not await database.scrub():
            return False
        # Something forgotten meanwhile has raised the number, and needs a scrub of its own.
        await database.write(
            lambda db: set_note(db, SCRUB_DUE, (get_note(db, SCRUB_DUE) or due) - due or None)
        )
    except StorageFault:
        return False
    return True


def still_holding(reader: Reader, forgotten: Forgotten) -> list[Entry]:
    """The visible entries that may repeat forgotten text."""
    numbers = json.dumps([*forgotten.related, *entries_repeating(reader, forgotten.lines)])
    among = f"seq IN (SELECT value FROM json_each(?)) AND {reader.visible} ORDER BY seq LIMIT ?"
    return stored_entries(reader.db, among, numbers, MOST_NAMED + 1)


def remaining_copies(reader: Reader, entries: Sequence[Entry] = ()) -> list[str]:
    """Where forgotten text may still be found. The entries are those `still_holding` it."""
    places = ["Backups and exports made before now still hold it."]
    for entry in entries[:MOST_NAMED]:
        name = f"{entry.namespace}/{entry.key}" if entry.key else f"a log in {entry.namespace}"
        where = " in the bin" if entry.deleted_at else ""
        places.append(
            f"The entry {entry.id}{where} ({name}), or an earlier version of it, may repeat it. "
            "Read it, and forget it too if it does."
        )
    if len(entries) > MOST_NAMED:
        places.append("More entries repeat it. Search for its words to find them.")
    for feature in reader.memory.features:
        for copies in feature.copies:
            places += copies(reader)
    return places


async def finish_scrub(memory: Memory) -> str | None:
    if not await memory.database.read(lambda db: get_note(db, SCRUB_DUE)):
        return None
    if not await scrub(memory):
        raise StorageFault("Forgotten text is still in the file: the disk is full or in use.")
    return "cleared forgotten text from the file"
