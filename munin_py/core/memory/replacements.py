"""Which entries have been replaced by later ones, as one reader sees it.

A replacement is confirmed by a person or an assistant, or guessed by search/comparing.py. It
changes no text. A chain runs only through entries that the reader may see.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict, cast

from munin_py.core.access.caller import Caller
from munin_py.core.access.closed import private_homes
from munin_py.core.memory.entry import SYNTHESIS_TAG, Change, Entry
from munin_py.core.memory.feed import ADMINISTRATION, record_event
from munin_py.core.memory.reader import Reader, Writer
from munin_py.core.memory.sameness import checksum, is_rewording, still_says
from munin_py.core.memory.tracking import STATUS
from munin_py.ground.errors import Conflict, Denied, Invalid, NotFound
from munin_py.ground.text.names import Scope
from munin_py.ground.text.words import shorten

REPLACES = "replaces"
PROBABLE = 0.6
"""From this chance up, a guess counts as a replacement until somebody denies it."""
# Bounds one walk. A value logged daily for ten years stays within it.
MAX_STEPS = 5000
PREVIEW_CHARS = 200
MOST_COMPARED_AGAIN = 500

# A guess gives way to anything said about the pair, in either direction.
UNDECIDED = """NOT EXISTS (
    SELECT 1 FROM replacements r WHERE NOT r.lapsed AND (
        r.older = g.older AND r.newer = g.newer
        OR r.older = g.newer AND r.newer = g.older AND r.confirmed
    )
)"""


class NewerMark(TypedDict):
    id: str
    at: str
    confirmed: bool


@dataclass(frozen=True)
class Newer:
    """The newest entry of a chain."""

    entry: Entry
    confirmed: bool
    """Whether every step to it was confirmed."""
    start: int = 0
    """Where in its text the change is told."""

    @property
    def preview(self) -> str:
        return self.entry.quoted(shorten(self.entry.content[self.start :], PREVIEW_CHARS))

    @property
    def mark(self) -> NewerMark:
        return {"id": self.entry.id, "at": self.entry.dated_at, "confirmed": self.confirmed}


class Step(NamedTuple):
    """From an entry to one that replaces it, both by `seq`."""

    older: int
    newer: int
    confirmed: bool
    start: int = 0


@dataclass(frozen=True)
class Pair:
    older: Entry
    newer: Entry
    confirmed: bool | None
    """None for a guess, and False if it was denied."""
    chance: float


def newer_of(
    reader: Reader,
    seqs: Iterable[int],
    *,
    as_of: str | None = None,
    accepted: Collection[Step] = (),
    rejected: Collection[Step] = (),
) -> dict[int, Newer]:
    """For each of these entries that has been replaced, by `seq`: what holds now, or at `as_of`.

    A search, which has a question to go by, overrules guesses with `accepted` and `rejected`.
    """
    wanted = set(seqs)
    steps = _steps(reader, [*wanted, *(step.newer for step in accepted)])
    steps = (steps | set(accepted)) - set(rejected)
    if not steps:
        return {}
    into: dict[int, list[Step]] = defaultdict(list)
    for step in sorted(steps):
        into[step.newer].append(step)
    # An entry in the bin, or one that has expired, joins a chain together but cannot end it.
    holding = [
        seq
        for (seq,) in reader.db.execute(
            f"""
            SELECT seq FROM json_each(?1) CROSS JOIN {reader.entries} ON seq = value
            WHERE coalesce(valid_until > ?2, 1) AND coalesce(dated_at <= ?3, 1)
            ORDER BY dated_at DESC, seq DESC
            """,
            (json.dumps(list(into)), as_of or reader.now, as_of),
        )
    ]
    replaced = set(_before(into, holding, set()))
    found: dict[int, Newer] = {}
    claimed: set[int] = set()
    for last in (seq for seq in holding if seq not in replaced):
        if (chain := wanted.intersection(_before(into, [last], claimed))) and (
            entry := reader.at(last)
        ):
            certain = set(_before(into, [last], set(), confirmed_only=True))
            found |= {seq: Newer(entry, seq in certain, into[last][0].start) for seq in chain}
    return found


def standing(reader: Reader, entries: Sequence[Entry]) -> list[Entry]:
    """Those of the entries that have not been replaced."""
    replaced = newer_of(reader, (entry.seq for entry in entries))
    return [entry for entry in entries if entry.seq not in replaced]


def pairs_of(
    reader: Reader, seqs: Iterable[int], least: float = PROBABLE, *, openings: bool = False
) -> list[Pair]:
    """What was said or guessed with one of these entries at either end, oldest first."""
    rows: list[Any] = reader.db.execute(
        f"""
        WITH given (seq) AS (SELECT value FROM json_each(?1))
        SELECT older, newer, confirmed, confirmed FROM replacements
        WHERE (older IN given OR newer IN given) AND NOT lapsed
        UNION ALL SELECT older, newer, NULL, chance FROM replacement_guesses g
        WHERE (older IN given OR newer IN given) AND chance >= ?2 AND {UNDECIDED}
        """,
        (json.dumps(list(seqs)), least),
    ).fetchall()
    ends = json.dumps([seq for row in rows for seq in row[:2]])
    select = reader.openings if openings else reader.select
    seen = {e.seq: e for e in select("seq IN (SELECT value FROM json_each(?))", ends)}
    pairs = [
        Pair(seen[older], seen[newer], None if said is None else bool(said), chance)
        for older, newer, said, chance in rows
        if older in seen and newer in seen
    ]
    return sorted(pairs, key=lambda pair: (pair.newer.dated_at, pair.older.dated_at))


def may_mark(caller: Caller, entry: Entry) -> bool:
    """Whether a caller who sees an entry may call it replaced: it could also rewrite it."""
    is_theirs = caller.is_owner or entry.key is not None or entry.owner == caller.principal
    return is_theirs and caller.can_write(entry.namespace) and not caller.read_only


def current_entry(reader: Reader, entry_id: str | None, argument: str) -> Entry:
    entry = reader.entry((entry_id or "").strip())
    if entry is None or not entry.is_live:
        raise NotFound(f"{argument} must be the id of a current entry.")
    return entry


def require_right_to_decide(caller: Caller, newer: Entry, older: Entry) -> None:
    caller.require_write(newer.namespace)
    caller.require_write(older.namespace)
    if not may_mark(caller, older):
        raise Denied("You may mark only logs that you created as replaced.")


def decide(writer: Writer, newer: Entry, older: Entry, *, confirmed: bool) -> bool:
    """Confirm or deny that one entry replaces another. False if that was said already."""
    require_right_to_decide(writer.caller, newer, older)
    if newer.seq == older.seq:
        raise Invalid("An entry cannot replace itself.")
    if newer.kind or older.kind:
        raise Invalid("Only notes and logs replace one another. This one has a tool of its own.")
    if confirmed:
        _clear_the_way(writer, newer, older)
    writer.db.execute(
        """
        INSERT INTO replacements VALUES (?, ?, ?, ?, 0, ?) ON CONFLICT DO UPDATE
        SET confirmed = excluded.confirmed, checksum = excluded.checksum, lapsed = 0,
            created_at = excluded.created_at
        WHERE lapsed OR confirmed != excluded.confirmed
        """,
        (older.seq, newer.seq, confirmed, checksum(older.content), writer.now),
    )
    return record_link(writer, "link" if confirmed else "unlink", newer, older)


def record_link(writer: Writer, action: str, origin: Entry, target: Entry) -> bool:
    """Audit the last statement, which linked or unlinked two entries. False if it did nothing."""
    if not writer.db.changes():
        return False
    # A row in either of two namespaces would tell its readers of an entry in the other.
    namespace = origin.namespace if origin.namespace == target.namespace else ADMINISTRATION
    # Nor is the owner told what is done in a private home.
    homes = [Scope(home) for home in private_homes(writer.db).values()]
    ends = (origin.namespace, target.namespace)
    namespace = next((end for end in ends if any(home.holds(end) for home in homes)), namespace)
    level = max(origin.level, target.level)
    record_event(writer, action, f"{origin.id} to {target.id}", namespace=namespace, level=level)
    return True


def is_comparable(entry: Entry) -> bool:
    """Whether guesses are made about it. A status and a synthesis are rewritten, not replaced."""
    return not (entry.kind or entry.key == STATUS or entry.has_tag(SYNTHESIS_TAG))


def follow(writer: Writer, change: Change) -> None:
    """What was said or guessed is about a text, so a new text is compared afresh."""
    db, before, after = writer.db, change.before, change.after
    if after is None:
        return
    if before and before.seq != after.seq:
        hand_over(writer, before, after)
    elif before and before.content == after.content and change.action != "reindex":
        return
    values = {"seq": after.seq}
    note_lapses(writer, after)
    if before and change.action != "reindex":
        db.execute("DELETE FROM replacement_guesses WHERE newer = :seq", values)
        guessed = "FROM replacement_guesses WHERE older = :seq"
        denied = "FROM replacements WHERE newer = :seq AND NOT confirmed"
        has_any = db.execute(f"SELECT 1 {guessed} UNION ALL SELECT 1 {denied} LIMIT 1", values).get
        if has_any and not _says_as_before(before, after):
            db.execute(f"DELETE {guessed}; DELETE {denied}", values)
    if is_comparable(after):
        db.execute("REPLACE INTO uncompared VALUES (:seq, 0)", values)


def compare_again(writer: Writer, returned: Entry, since: str) -> None:
    """What was written while an entry's text was away could not be found to replace it."""
    if is_comparable(returned):
        writer.db.execute(
            """
            REPLACE INTO uncompared SELECT seq, 0 FROM entries
            WHERE dated_at >= ? AND kind IS NULL AND deleted_at IS NULL ORDER BY dated_at LIMIT ?
            """,
            (since, MOST_COMPARED_AGAIN),
        )


def note_lapses(writer: Writer, older: Entry) -> None:
    """What was said about an entry holds for as long as it says what it said then."""
    said = writer.db.execute(
        "SELECT DISTINCT checksum FROM replacements WHERE older = ?", (older.seq,)
    )
    for (then,) in said.fetchall():
        writer.db.execute(
            "UPDATE replacements SET lapsed = ? WHERE older = ? AND checksum = ?",
            (not still_says(older.content, cast(int, then)), older.seq, then),
        )


def hand_over(writer: Writer, before: Entry, after: Entry) -> None:
    """A corrected log tells of the same event, while a corrected state has a new value."""
    values = {
        "before": before.seq,
        "after": after.seq,
        "sum": None if after.key else checksum(after.content),
    }
    writer.db.execute(
        """
        UPDATE OR IGNORE replacements SET older = :after, checksum = coalesce(:sum, checksum)
        WHERE older = :before;
        UPDATE OR IGNORE replacements SET newer = :after WHERE newer = :before
        """,
        values,
    )
    if _says_as_before(before, after):
        writer.db.execute(
            "UPDATE OR IGNORE replacement_guesses SET older = :after WHERE older = :before", values
        )


def close_gaps(writer: Writer, entries: Sequence[Entry]) -> None:
    """Forgetting the middle of a chain must not bring its start back as the present."""
    writer.db.executemany(
        """
        INSERT OR IGNORE INTO replacements
        SELECT a.older, b.newer, 1, a.checksum, a.lapsed, b.created_at
        FROM replacements a JOIN replacements b ON b.older = a.newer
        WHERE a.newer = :seq AND a.confirmed AND b.confirmed AND NOT b.lapsed
            AND a.older != b.newer;
        REPLACE INTO uncompared SELECT newer, 0 FROM replacement_guesses WHERE older = :seq
        """,
        [{"seq": entry.seq} for entry in entries],
    )


def _says_as_before(before: Entry, after: Entry) -> bool:
    is_mended = after.key is None and is_rewording(before.content, after.content)
    return is_mended or still_says(after.content, checksum(before.content))


def _steps(reader: Reader, seqs: Sequence[int]) -> set[Step]:
    """Every confirmed or probable step onward from these entries."""
    # Most entries have no step, and are passed over far sooner here than below.
    starts = reader.db.execute(
        f"""
        SELECT json_group_array(value) FROM json_each(?)
        WHERE value IN (SELECT older FROM replacements)
        OR EXISTS (SELECT 1 FROM replacement_guesses WHERE older = value AND chance >= {PROBABLE})
        """,
        (json.dumps(sorted(seqs)),),
    ).get
    if starts == "[]":
        return set()
    seen = f"superseded_by IS NULL AND {reader.visible}"
    rows = reader.db.execute(
        f"""
        WITH RECURSIVE steps (older, newer, confirmed, start) AS (
            SELECT NULL, value, 0, 0 FROM json_each(?)
            UNION SELECT r.older, r.newer, 1, 0 FROM steps s
            CROSS JOIN replacements r ON r.older = s.newer CROSS JOIN entries ON seq = r.newer
            WHERE r.confirmed AND NOT r.lapsed AND {seen}
            UNION SELECT g.older, g.newer, 0, g.start FROM steps s
            CROSS JOIN replacement_guesses g ON g.older = s.newer
            CROSS JOIN entries ON seq = g.newer
            WHERE g.chance >= {PROBABLE} AND {UNDECIDED} AND {seen}
            LIMIT ?
        )
        SELECT * FROM steps WHERE older NOT NULL
        """,
        (starts, len(seqs) + MAX_STEPS),
    )
    return {Step(older, newer, bool(confirmed), start) for older, newer, confirmed, start in rows}


def _before(
    into: Mapping[int, list[Step]], ends: list[int], met: set[int], *, confirmed_only: bool = False
) -> Iterator[int]:
    """The entries from which steps lead to these, except through those `met`, which it adds to."""
    waiting = list(ends)
    while waiting:
        for step in into.get(waiting.pop(), ()):
            if step.older not in met and (step.confirmed or not confirmed_only):
                met.add(step.older)
                waiting.append(step.older)
                yield step.older


def _clear_the_way(writer: Writer, newer: Entry, older: Entry) -> None:
    """Two entries may be turned round. A longer circle is refused, or loses its guesses."""
    db = writer.db
    db.execute("DELETE FROM replacements WHERE older = ? AND newer = ?", (newer.seq, older.seq))
    into: dict[int, list[Step]] = defaultdict(list)
    for step in _steps(writer, [newer.seq]):
        into[step.newer].append(step)
    if newer.seq in _before(into, [older.seq], set(), confirmed_only=True):
        raise Conflict(
            f"{older.id} replaces {newer.id} already, through other entries. Retract that first."
        )
    in_circle = {older.seq, *_before(into, [older.seq], set())}
    db.executemany(
        "DELETE FROM replacement_guesses WHERE older = ? AND newer = ?",
        [step[:2] for seq in in_circle for step in into.get(seq, ())],
    )
