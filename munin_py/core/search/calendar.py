"""What entries put on which day. Plans are noted as each entry is written."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta, tzinfo
from functools import cache
from itertools import islice, pairwise
from typing import Any

from munin_py.core.memory.derivations import moved_from
from munin_py.core.memory.entry import (
    CONTACT_TAG,
    EVENT_TAG,
    ROW_TAG,
    SYNTHESIS_TAG,
    Change,
    Entry,
    lineage,
    stored_entry,
)
from munin_py.core.memory.reader import Reader, Writer
from munin_py.core.memory.revisions import read_texts
from munin_py.core.memory.sameness import is_rewording
from munin_py.core.memory.steps import Steps
from munin_py.ground.text.days import When
from munin_py.ground.text.plans import Plan, dates_in, may_hold_plans, plans_in, subject_words
from munin_py.ground.text.prose import sentence_spans, sentences
from munin_py.ground.text.recurrence import occurrences
from munin_py.ground.text.times import local_day

CHARACTERS_READ = 50_000
MOST_PER_ENTRY = 100
VERSIONS_READ = 100
MOST_REPEATED = 10
# The corrections of a longer log are compared only word for word.
LONGEST_REWORDED = 1000
# What one look at the calendar reads, however large the store.
MOST_SINGLE, MOST_WEEKLY = 150, 40
# Something longer than the first is listed only where it begins, and not if longer than the second.
LONGEST_DAYS, LONGEST_STAY_DAYS = 62, 400
LONGEST_ROW = 200

_REFERS_BACK = re.compile(r"(?:It|That|They|This is|Now|Moved|Due|Cancell?ed|Postponed)\b")
_EVENT_LINE = re.compile(r"^.+: (\d{4}-(?:(?!: ).)+)$", re.MULTILINE)
_CODE = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
# Of an imported contact, who may be called May and live at 20 June Street.
_NAME_OR_ADDRESS = re.compile(r"\A[^\n\d]+(?=\n)|^(?:Name|Address)\b.*", re.MULTILINE)


@dataclass(eq=False, slots=True)
class Item:
    """A row of `plans`."""

    id: int
    entry: int
    start: int
    stop: int
    said_at: str
    kind: str
    first: date
    last: date
    rule: str | None
    is_rough: bool
    change: str | None
    words: frozenset[str]
    untrusted: bool
    namespace: str
    passage: int | None
    owner: str = ""
    people: frozenset[str] = frozenset()
    """Those whose thing it is said to be."""

    @property
    def order(self) -> tuple[str, int]:
        """Only a later note changes a plan, so that a chain of changes always ends."""
        return self.said_at, self.id

    def days(self, since: date, until: date, most: int = 1) -> tuple[date, ...]:
        """The first days on which it falls in a period."""
        since, until = max(since, self.first), min(until, self.last)
        if since > until:
            return ()
        return occurrences(self.rule, self.first, since, until, most) if self.rule else (since,)

    def text(self, entry: Entry) -> str:
        return entry.content[self.start : self.stop].partition(" RRULE:")[0]


def note_plans(writer: Writer, change: Change) -> None:
    before, entry = change.before, change.after
    noted = _take_out(writer, before) if before else {}
    if entry:
        _note(writer, entry, noted if before and before.occurred_at == entry.occurred_at else {})


def move_plans(writer: Writer, old: Entry, new: Entry) -> None:
    _take_out(writer, new)
    _note(writer, new, _take_out(writer, old))


def date_plans_again(writer: Writer) -> Steps[None]:
    """For an import, which brings each entry before the versions that say when a plan was made."""
    revised = """
        SELECT DISTINCT entry FROM plans CROSS JOIN entries ON seq = entry
        WHERE entry IN (SELECT entry FROM revisions) OR supersedes NOT NULL
        OR created_at IN (SELECT deleted_at FROM entries WHERE deleted_at NOT NULL)
    """
    for (seq,) in writer.db.execute(revised).fetchall():
        if entry := stored_entry(writer.db, "seq = ?", seq):
            note_plans(writer, Change("reindex", entry, entry))
        writer = yield


def _take_out(writer: Writer, entry: Entry) -> dict[str, str]:
    """Gives when each plan was said, by its text. That may lie beyond the versions at hand."""
    taking = "DELETE FROM plans WHERE entry = ? RETURNING start, stop, said_at"
    rows: list[Any] = writer.db.execute(taking, (entry.seq,)).fetchall()
    latest_first = sorted(rows, key=lambda row: row[2], reverse=True)
    return {entry.content[start:stop]: said_at for start, stop, said_at in latest_first}


def _note(writer: Writer, entry: Entry, noted: Mapping[str, str]) -> None:
    if entry.kind or not entry.is_live:
        return
    if entry.has_tag(SYNTHESIS_TAG, "role:assistant"):  # A chatbot's suggestion is nobody's plan.
        return
    for start, stop, said_at, plan in islice(_plans(writer, entry, noted), MOST_PER_ENTRY):
        when = plan.when
        days = (when.first.isoformat(), when.last.isoformat(), when.rule) if when else (None,) * 3
        words = subject_words(f"{entry.content[start:stop]} {entry.key or ''}")
        writer.db.execute(
            "INSERT INTO plans VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(entry.seq, start, stop, said_at, plan.kind, *days),
                *(bool(when and when.is_rough), plan.change, " ".join(sorted(words))),
                entry.untrusted,
            ),
        )


def erase_plans(writer: Writer, entries: Sequence[Entry]) -> None:
    writer.db.executemany("DELETE FROM plans WHERE entry = ?", [(entry.seq,) for entry in entries])


def _plans(
    reader: Reader, entry: Entry, noted: Mapping[str, str]
) -> Iterator[tuple[int, int, str, Plan]]:
    text = entry.content[:CHARACTERS_READ]
    if entry.occurred_at and entry.occurred_at > entry.updated_at:
        day = local_day(entry.occurred_at, reader.zone)
        for start, stop in islice(sentence_spans(text), 1):
            yield start, stop, entry.updated_at, Plan("event", When(day, day))
        return
    if entry.has_tag(EVENT_TAG):
        # Only the dates are read: a title such as "Cancel the gym" calls nothing off.
        for line in _EVENT_LINE.finditer(text.partition("\n\n")[0]):
            for plan in plans_in(line[1], local_day(entry.dated_at, reader.zone)):
                yield *line.span(), entry.dated_at, plan
        return
    if not may_hold_plans(text):
        return
    for unread in (_CODE, _NAME_OR_ADDRESS) if entry.has_tag(CONTACT_TAG) else (_CODE,):
        text = unread.sub(lambda found: " " * len(found[0]), text)
    # A table's cell says whose and what only together with the rest of its row.
    row = (0, len(text)) if entry.has_tag(ROW_TAG) and len(text) <= LONGEST_ROW else None
    every = list(sentence_spans(text))
    previous = {start: before for (before, _), (start, _) in pairwise(every)}
    spans: dict[str, list[tuple[int, int]]] = {}
    for start, stop in every:
        if may_hold_plans(sentence := text[start:stop]):
            # "It is on Friday" says what only together with the sentence before.
            opening = previous.get(start, start) if _REFERS_BACK.match(sentence) else start
            spans.setdefault(sentence, []).append(row or (opening, stop))
    # "Swimming on Friday" may be added to a diary a second time, weeks after the first.
    twice = sorted((one for one in spans if spans[one][1:]), key=lambda one: spans[one][-1])
    repeated = {sentence: len(spans[sentence]) for sentence in twice[-MOST_REPEATED:]}
    said_again = first_said(reader, entry, repeated, times=repeated)
    label, month_first = (entry.key or "").lower(), writes_month_first(reader.zone)
    for sentence, since in first_said(reader, entry, spans).items():
        first, last = spans[sentence][0], spans[sentence][-1]
        known = noted.get(entry.content[slice(*first)], since)
        places = {known if entry.occurred_at else min(since, known): first}
        if said_again.get(sentence, since) > since:
            places[said_again[sentence]] = last
        for said_at, span in places.items():
            written = local_day(said_at, reader.zone)
            for plan in plans_in(sentence, written, label, month_first=month_first):
                yield *span, said_at, plan


@cache
def writes_month_first(zone: tzinfo) -> bool:
    """Whether 4/3 is the third of April there, as in the United States."""
    cities = "New_York|Chicago|Denver|Los_Angeles|Phoenix|Anchorage|Detroit|Boise|Indiana|Kentucky"
    return bool(re.match(f"US/|Pacific/Honolulu|America/(?:{cities})", str(zone)))


def first_said(
    reader: Reader, entry: Entry, wanted: Iterable[str], times: Mapping[str, int] | None = None
) -> dict[str, str]:
    """Since when an entry has held each sentence, or held it so many `times`.

    "Next Friday" must not move with every edit.
    """
    said = dict.fromkeys(wanted, entry.dated_at)
    earlier = _earlier_selves(reader, entry) if said else []
    is_dated_by_hand = entry.occurred_at and _written_at(entry, earlier) == entry.occurred_at
    sought = [] if is_dated_by_hand else list(said)
    said.update(dict.fromkeys(sought, entry.updated_at))
    restored, later = set[str](), entry.updated_at
    restores = cache(lambda: _times_restored(reader, entry))
    for at, content in _earlier_texts(reader, entry, earlier) if sought else ():
        held = set(_held_by(content, sought))
        if times:
            held = {one for one in held if content.count(one) >= times[one]}
        if entry.key is None and max(len(content), len(entry.content)) <= LONGEST_REWORDED:
            held.update(_dated_alike(content, set(sought) - held, local_day(at, reader.zone)))
        said.update(dict.fromkeys(held, at))
        # What an undo brought back was said before the versions that lack it.
        missing = set(sought) - held
        restored = missing if missing and later in restores() else missing & restored
        sought, later = [one for one in sought if one in held or one in restored], at
        if not sought:
            break
    return said


def _times_restored(reader: Reader, entry: Entry) -> set[str]:
    query = """
        SELECT at FROM changes
        WHERE entry_id = ? AND coalesce(key, detail) NOT NULL AND action = 'restore'
    """
    return {str(at) for (at,) in reader.db.execute(query, (entry.id,))}


def _dated_alike(text: str, corrected: set[str], written: date) -> list[str]:
    """A corrected log tells of the same event, so a date that it leaves alone stays on its day."""

    def days_in(sentence: str) -> list[tuple[date, date, str | None]]:
        return [(when.first, when.last, when.rule) for when, _ in dates_in(sentence, written)]

    earlier = {sentence: days_in(sentence) for sentence in sentences(text)} if corrected else {}

    def was_said(sentence: str) -> bool:
        days = days_in(sentence)
        alike = (old for old in earlier if earlier[old] == days)
        # "The picnic is cancelled" has no date to be known by.
        return any(days or is_rewording(old, sentence) for old in alike)

    return list(filter(was_said, corrected))


def _held_by(text: str, sought: list[str]) -> Iterator[str]:
    """Each is looked for after the one before, where it mostly is, so the text is read once."""
    start = 0
    for sentence in sought:
        at = _place_of(sentence, text, start)
        if at >= 0 or _place_of(sentence, text, 0) >= 0:
            start = max(at, start)
            yield sentence


def _place_of(sentence: str, text: str, start: int) -> int:
    """As `str.find`, but "50 mg" is not in "250 mg"."""
    while (at := text.find(sentence, start)) >= 0:
        stop = at + len(sentence)
        if not (text[at - 1 : at].isdigit() or text[stop : stop + 1].isdigit()):
            break
        start = stop
    return at


def _earlier_selves(reader: Reader, entry: Entry) -> list[Entry]:
    """What it corrected, and what it left in the bin when it was shared or lifted, newest first."""
    corrected = lineage(reader.db, entry) if entry.supersedes else [entry]
    selves = [*corrected, *moved_from(reader, corrected[:1])]
    return sorted((one for one in selves if one.seq < entry.seq), key=lambda one: -one.seq)


def _written_at(version: Entry, earlier: Sequence[Entry]) -> str:
    """A correction keeps its log's date, but "tomorrow" in it counts from its own day."""
    is_kept = any(one.updated_at == version.occurred_at for one in earlier)
    return version.updated_at if is_kept else version.dated_at


def _earlier_texts(
    reader: Reader, entry: Entry, earlier: Sequence[Entry]
) -> Iterator[tuple[str, str]]:
    """Newest first."""
    latest = "SELECT id, updated_at FROM revisions WHERE entry = ? ORDER BY id DESC LIMIT ?"
    for version in (entry, *earlier):
        if version is not entry:
            yield _written_at(version, earlier), version.content
        if version.key:
            times: dict[int, str] = dict(
                reader.db.execute(
                    f"SELECT * FROM ({latest}) ORDER BY 2 DESC", (version.seq, VERSIONS_READ)
                )
            )
            yield from zip(times.values(), read_texts(reader.db, times), strict=True)


def select_plans(reader: Reader, condition: str, *values: Any) -> list[Item]:
    rows = reader.db.execute(
        f"""
        SELECT p.*, namespace, (
            SELECT id FROM passages WHERE entry = p.entry AND start <= p.start ORDER BY start DESC
        ), owner
        FROM plans p CROSS JOIN {reader.entries} ON seq = p.entry
        WHERE coalesce(valid_until > ?, 1) AND {condition}
        """,
        (reader.now, *values),
    )
    items = [Item(*row) for row in rows]
    for item in items:
        row: Any = (item.first, item.last, item.words)
        item.first = date.fromisoformat(row[0]) if row[0] else date.min
        item.last = date.fromisoformat(row[1]) if row[1] else date.max
        item.words = frozenset(row[2].split())
        if "'" in row[2]:
            item.people = frozenset(word[:-1] for word in item.words if word[-1] == "'")
    return items


def planned(
    reader: Reader,
    since: date,
    until: date,
    where: str = "1",
    *,
    most: int = MOST_SINGLE,
    most_weekly: int = MOST_WEEKLY,
) -> list[tuple[date, Item]]:
    """What falls in a period, each with its first day there, soonest first.

    `where` is an SQL condition on the entry, and on the plan as `p`.
    """
    first, last = since.isoformat(), until.isoformat()
    single = select_plans(
        reader,
        f"""
        {where} AND rule IS NULL AND p.kind != 'former' AND last_day BETWEEN ?2 AND ?3
        AND first_day <= ?4 AND first_day >= min(?2, date(last_day, '-{LONGEST_DAYS} days'))
        ORDER BY last_day LIMIT {most}
        """,
        *(first, (until + timedelta(days=LONGEST_STAY_DAYS)).isoformat(), last),
    )
    # A birthday outside the period is passed over without working out its rule.
    in_year = "AND" if since.year == until.year else "OR"
    on_its_day = f"substr(first_day, 6) >= substr(?2, 6) {in_year} substr(first_day, 6) <= ?4"
    repeating = [
        item
        for test, limit in (("NOT LIKE", most), ("LIKE", most_weekly))
        for item in select_plans(
            reader,
            f"""
            {where} AND rule IS NOT NULL AND p.kind != 'former' AND rule {test} 'FREQ=WEEKLY%'
            AND +last_day >= ?2 AND +first_day <= ?3
            AND (rule != 'FREQ=YEARLY' OR {(until - since).days >= 365} OR ({on_its_day}))
            ORDER BY said_at DESC LIMIT {limit}
            """,
            *(first, last, last[5:].replace("02-28", "02-29")),
        )
    ]
    found = [(day, item) for item in (*single, *repeating) for day in item.days(since, until)]
    return sorted(found, key=lambda pair: (pair[0], pair[1].id))


def plans_of(reader: Reader, entries: Iterable[int]) -> list[Item]:
    among = "p.entry IN (SELECT value FROM json_each(?)) AND p.kind != 'former'"
    return select_plans(reader, f"{among} LIMIT {MOST_SINGLE}", json.dumps(list(entries)))
