"""`about_user`, `coming_up` and `namespaces_in_use` of memory_orient, which share one budget."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from typing import Any, NamedTuple

from pydantic_core import to_json

from munin_py.core.memory.entry import Entry
from munin_py.core.memory.features import Essentials
from munin_py.core.memory.overview import DEMO
from munin_py.core.memory.reader import Reader
from munin_py.features.profile.coming_up import ComingUp, Event, coming_up
from munin_py.features.profile.lines import LONGEST_LINE, Line, profile
from munin_py.ground.text.clues import clues_of
from munin_py.ground.text.times import local_day
from munin_py.ground.text.words import one_line

CHARACTERS = 3000
# For the fields' own names, today's date and the counts of what was left out.
FRAME = 230
TEXT, NEWER_TEXT = 160, 100
MOST_NAMES, NAMES_CHARACTERS = 25, 280
# Added to the rank of what comes from untrusted text, so that it gets only the room that is left.
FROM_OUTSIDE = 100
LISTS = ("reminders", "overdue", "events", "weekly", "perhaps_changed")


class Part(NamedTuple):
    rank: float
    """Parts are taken from the lowest rank up, for as long as there is room."""
    field: str
    shown: Any


def orientation(reader: Reader) -> dict[str, object]:
    ahead = coming_up(reader)
    lines = [line for line in profile(reader) if not line.is_struck]
    parts = [*_about(reader, lines), *_ahead(reader, ahead)]
    names = _namespaces(reader)
    room, left_out = CHARACTERS - FRAME - _size(names), Counter({"coming_up": ahead.unread})
    taken = set()
    for at in sorted(range(len(parts)), key=lambda at: parts[at].rank):
        if (size := _size(parts[at].shown) + 1) <= room:
            room -= size
            taken.add(at)
        else:
            left_out["about_user" if parts[at].field == "about_user" else "coming_up"] += 1
    lists: dict[str, list[object]] = {name: [] for name in ("about_user", *LISTS)}
    for at in sorted(taken):
        lists[parts[at].field].append(parts[at].shown)
    days = Essentials(
        today=_day(ahead.today), **{name: lists[name] for name in LISTS if lists[name]}
    )
    answer: dict[str, object] = {
        "about_user": lists["about_user"],
        "coming_up": days,
        "namespaces_in_use": names,
    }
    return answer | {"left_out": dict(+left_out)} if +left_out else answer


def _size(value: object) -> int:
    return len(to_json(value).decode())


def _day(day: date) -> str:
    return f"{('Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun')[day.weekday()]} {day}"


def _quote(entry: Entry, text: str, length: int = TEXT) -> dict[str, object]:
    quoted: dict[str, object] = {"text": entry.quoted(one_line(text, length)), "id": entry.id}
    return quoted | {"untrusted_content": True} if entry.untrusted else quoted


def _author(reader: Reader, entry: Entry, text: str) -> dict[str, object]:
    """Who "I" is, if not the caller."""
    is_anothers = entry.owner != reader.caller.principal and "self" in clues_of(text).classes
    return {"said_by": entry.owner} if is_anothers else {}


def _about(reader: Reader, lines: list[Line]) -> Iterator[Part]:
    """Who it is comes first to read. Pins and allergies come first to be kept."""
    first_rank = {"pinned": 0, "safety": 0, "identity": 1, "preference": 5}
    seen: Counter[str] = Counter()
    for line in _joined(sorted(lines, key=lambda line: line.topic != "identity")):
        entry, newer = line.entry, line.newer
        if newer and line.topic == "preference":
            continue
        shown = _quote(entry, line.text, LONGEST_LINE) | _author(reader, entry, line.text)
        if line.topic in ("safety", "pinned") and "/" in entry.namespace:
            shown["namespace"] = entry.namespace  # It may be all that says whose allergy it is.
        elif line.topic in ("safety", "pinned") and entry.key:
            shown["key"] = entry.key
        if newer:
            shown["newer"] = _quote(newer.entry, newer.entry.content[newer.start :], NEWER_TEXT)
        step = 0.3 if first_rank[line.topic] == 0 else 1
        yield Part(first_rank[line.topic] + step * seen[line.topic], "about_user", shown)
        seen[line.topic] += 1


def _joined(lines: list[Line]) -> list[Line]:
    """Sentences of one entry share a line as far as they fit, since each line costs an id."""
    joined: list[Line] = []
    for line in lines:
        last = joined[-1] if joined else None
        text = f"{last.text} {line.text}" if last else ""
        if (
            last
            and (last.entry, last.topic) == (line.entry, line.topic)
            and len(text) <= LONGEST_LINE
        ):
            joined[-1] = replace(last, text=text)
        else:
            joined.append(line)
    return joined


def _ahead(reader: Reader, ahead: ComingUp) -> Iterator[Part]:
    for at, letter in enumerate(ahead.reminders):
        due = _day(local_day(letter.deliver_at, reader.zone))
        yield Part(1 + at, "reminders", {"due": due, **_quote(letter.entry, letter.entry.content)})
    for at, commitment in enumerate(ahead.overdue):
        shown: dict[str, object] = {
            "due": _day(date.fromisoformat((commitment["due_at"] or "")[:10])),
            "text": one_line(commitment["text"], TEXT),
            "id": commitment["source_entry_id"],
        }
        if commitment.get("untrusted_content"):
            shown["untrusted_content"] = True
        yield Part(2 + at + FROM_OUTSIDE * ("untrusted_content" in shown), "overdue", shown)
    for event in ahead.events:
        is_weekly = "WEEKLY" in (event.item.rule or "")
        rank = 2 + (event.day - ahead.today) / timedelta(days=4) + 1.5 * is_weekly
        rank += FROM_OUTSIDE * event.entry.untrusted
        shown = _event(reader, event, _author(reader, event.entry, event.text))
        if event.changed_by:
            shown["newer" if event.is_doubted else "see_also"] = _quote(
                *event.changed_by, NEWER_TEXT
            )
        if event.is_doubted:
            yield Part(rank + 2 + 4 * is_weekly, "perhaps_changed", shown)
        else:
            yield Part(rank, "weekly" if is_weekly else "events", shown)


def _event(reader: Reader, event: Event, author: dict[str, object]) -> dict[str, object]:
    item, entry = event.item, event.entry
    shown: dict[str, object] = {"due" if item.kind == "deadline" else "on": _day(event.day)}
    if not item.rule and item.last > event.day:
        shown["by" if item.is_rough else "until"] = _day(item.last)
    if "WEEKLY" in (item.rule or ""):  # Routines end without anyone saying so.
        shown["noted"] = local_day(item.said_at, reader.zone).isoformat()
    shown |= _quote(entry, event.text) | author
    # "Born on 3 May" and "Send the plans" do not say whose birthday, or for which project.
    if "/" in entry.namespace and (entry.key or len(event.text) < len(entry.content)):
        shown["namespace"] = entry.namespace
    elif item.kind == "birthday" and entry.key:
        shown["key"] = entry.key
    return shown


def _namespaces(reader: Reader) -> list[str]:
    """The most recently used. Of many, those below one name are counted under it."""
    totals = [t for t in reader.totals(records=False) if not DEMO.holds(t.namespace)]
    names = [t.namespace for t in sorted(totals, key=lambda t: t.last_activity_at, reverse=True)]
    if len(names) > MOST_NAMES or _size(names) > NAMES_CHARACTERS:
        tops = Counter(name.partition("/")[0] for name in names)
        only = {name.partition("/")[0]: name for name in names}
        names = [only[top] if count == 1 else f"{top}/ ({count})" for top, count in tops.items()]
    shown = names[:MOST_NAMES]
    while _size(shown) > NAMES_CHARACTERS:
        shown.pop()
    return [*sorted(shown), *([f"and {len(names) - len(shown)} more"] * (shown != names))]
