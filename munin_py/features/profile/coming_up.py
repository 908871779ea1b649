"""The next two weeks, what is overdue and the reminders that have come due, in every namespace."""

import json
from dataclasses import dataclass
from datetime import date, timedelta

from munin_py.core.memory.entry import Entry
from munin_py.core.memory.overview import DEMO
from munin_py.core.memory.reader import EVERYWHERE, Reader
from munin_py.core.memory.tracking import STATUS
from munin_py.core.search.calendar import Item, planned
from munin_py.core.search.plan_changes import Certainty, Changed, changes_to, next_day
from munin_py.features.mail.letters import Letter, unread
from munin_py.features.projects.commitments import RECENTLY_OVERDUE, Commitment, CommitmentQuery
from munin_py.features.projects.project_state import ENDED
from munin_py.ground.text.names import Scope
from munin_py.ground.text.times import local_day

DAYS = 14
MOST_PLANS = 24
MOST_OVERDUE = 10
# A brochure or a timetable has many dates, and few of them are the user's.
MOST_FROM_OUTSIDE = 3


@dataclass(frozen=True)
class Event:
    day: date
    item: Item
    entry: Entry
    text: str
    changed_by: tuple[Entry, str] | None
    """A later note, and its words, that may move or cancel it."""
    is_doubted: bool
    """Whether it probably does."""
    days_off: list[date]
    """Later days of a series on which it is surely off."""


@dataclass(frozen=True)
class ComingUp:
    today: date
    events: list[Event]
    unread: int
    """How many more fall in the two weeks."""
    overdue: list[Commitment]
    reminders: list[Letter]


def coming_up(reader: Reader) -> ComingUp:
    today = local_day(reader.now, reader.zone)
    until, ended = today + timedelta(days=DAYS), left_out(reader)
    found = [
        (day, item)
        for trust in ("NOT from_outside", "from_outside")
        for day, item in planned(reader, today, until, f"{trust} AND NOT {DEMO.sql()}")
        if is_news(item, today, ended)
    ]
    # Of too many, keep what happens once: the weekly things are known.
    items = sorted((item for _, item in found), key=lambda item: "WEEKLY" in (item.rule or ""))
    kept = [item for item in items if not item.untrusted][:MOST_PLANS]
    kept += [item for item in items if item.untrusted][:MOST_FROM_OUTSIDE]
    commitments = CommitmentQuery(reader, EVERYWHERE, [], tracked_only=False, ended=ended)
    return ComingUp(
        today,
        events_of(reader, kept, today, until),
        len(found) - len(kept),
        commitments.listed(RECENTLY_OVERDUE, MOST_OVERDUE),
        reminders(reader),
    )


def reminders(reader: Reader) -> list[Letter]:
    return [
        letter for letter in unread(reader, None) if letter.deliver_at > letter.entry.created_at
    ]


def is_news(item: Item, today: date, ended: list[str]) -> bool:
    """ "In May" is no news on every day of May."""
    is_stale = item.is_rough and item.first < today - timedelta(days=6)
    return not (is_stale or item.namespace in ended or Scope("meta").holds(item.namespace))


def left_out(reader: Reader) -> list[str]:
    """The namespaces of the quickstart's examples, and those whose work is over."""
    is_over = " OR ".join(f"""tags LIKE '%"{lifecycle}"%'""" for lifecycle in ENDED)
    query = f"SELECT namespace FROM {reader.entries} WHERE key = '{STATUS}' AND ({is_over})"
    examples = [totals.namespace for totals in reader.totals(DEMO)]
    return [*examples, *(namespace for (namespace,) in reader.db.execute(query))]


def events_of(reader: Reader, items: list[Item], today: date, until: date) -> list[Event]:
    if not items:
        return []
    changes = changes_to(reader, items, Certainty.POSSIBLE)
    quoted = [*items, *(changed.by for changed in changes.values())]
    found = reader.openings(
        "seq IN (SELECT value FROM json_each(?))",
        json.dumps([item.entry for item in quoted]),
        chars=max(item.stop for item in quoted) + 1,
    )
    entries = {entry.seq: entry for entry in found}
    ticked = reader.db.execute(
        """
        SELECT source_entry_id, text FROM commitments
        WHERE source_entry_id IN (SELECT value FROM json_each(?)) AND status = 'done' AND ticked
        """,
        (json.dumps([entry.id for entry in found]),),
    ).fetchall()
    events: dict[object, Event] = {}
    for item in items:
        entry, changed = entries[item.entry], changes.get(item.id)
        text = item.text(entry)
        if any(source == entry.id and str(words) in text for source, words in ticked):
            continue
        day, doubt = next_day(item, changed, today, until)
        if day:
            later = entries[doubt.by.entry] if doubt else None
            by = (later, doubt.by.text(later)) if later and doubt else None
            is_doubted = bool(
                doubt
                and (
                    doubt.certainty is Certainty.PROBABLE or (item.rule and not doubt.by.untrusted)
                )
            )
            off = _days_off(item, changed, day)
            # A status and a log often say the same.
            same = (
                day,
                " ".join(text.lower().split()).rstrip("."),
                entry.key != STATUS and entry.key,
            )
            events.setdefault(same, Event(day, item, entry, text, by, is_doubted, off))
    return sorted(events.values(), key=lambda event: event.day)


def _days_off(item: Item, changed: Changed | None, since: date) -> list[date]:
    if not (item.rule and changed):
        return []
    days = item.days(since, since + timedelta(days=366), 366)
    changes = ((day, changed.on(item, day)) for day in days)
    return [day for day, change in changes if change and change.certainty is Certainty.SURE]
