"""Calendars in iCalendar (.ics), one entry for each event, task or journal note."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Any

from munin_py.core.memory.entry import EVENT_TAG
from munin_py.core.memory.reader import Writer
from munin_py.features.transfer.faults import Unreadable
from munin_py.features.transfer.formats._documents import (
    SHORTEST_ID,
    Identities,
    attachment,
    folded_text,
    labelled,
    paragraphs,
)
from munin_py.features.transfer.formats._html import as_markdown, parse_html, take_out_hidden
from munin_py.features.transfer.imported_items import part_mark, version_of
from munin_py.features.transfer.items import Destination, Format, Item, Outcome, Skipped
from munin_py.features.transfer.notes import Note
from munin_py.features.transfer.source import File
from munin_py.ground.errors import Invalid
from munin_py.ground.text.recurrence import read_rule

SOURCE = "calendar"
KINDS = {"VEVENT": "events", "VTODO": "tasks", "VJOURNAL": "notes"}
# Google writes the year 0 in these, which is no reason to leave the event out.
BOOKKEEPING = ("CREATED", "LAST-MODIFIED", "DTSTAMP")
DAY = timedelta(days=1)
# Apple's birthdays of no known year begin in 1604, and no date before 1900 is read as one.
EARLIEST_YEAR, LEAP_YEAR = 1900, 1904
_MARKUP = re.compile(r"<br ?/?>|</(?:a|b|i|u|p|li|div|span|strong|html-blob)>", re.IGNORECASE)
_END = re.compile(r".*^END:VCALENDAR", re.IGNORECASE | re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Event:
    """It is worded when it is stored, since only then is the owner's zone known."""

    place: str
    identity: str | None
    fields: Any
    calendar: Any
    moved: list[date]
    """The days of a series that have an event of their own."""
    size = 500

    @property
    def kind(self) -> str:
        return KINDS[self.fields.name]

    def store(self, writer: Writer, destination: Destination) -> Outcome:
        status = self._status()
        mark = part_mark(destination.namespace, SOURCE, self.identity or "", 0)
        if status == "cancelled" and not version_of(writer.db, mark):
            raise Invalid("The event was cancelled.")
        try:
            times = list(self._times(writer.zone, destination))
            people = [", ".join(map(_person, self._all(n))) for n in ("ORGANIZER", "ATTENDEE")]
            created, changed, exported = map(self._moment, BOOKKEEPING)
        except (ValueError, TypeError, OverflowError):
            raise Invalid("Its dates cannot be read.") from None
        title = " ".join(self._text("SUMMARY").split()) or "Untitled"
        ended = f": {status}" if status in ("cancelled", "completed") else ""
        details = labelled(
            ("Where", self._text("LOCATION")),
            *zip(("Organiser", "With"), people, strict=True),
            ("Status", status if status == "tentative" else None),
            ("Link", self._text("URL")),
        )
        opening = "\n".join(f"{title}: {when}{ended}" for when in times) or title + ended
        private = self._text("CLASS").upper() == "CONFIDENTIAL"
        return Note(
            self.place,
            self.identity or "",
            paragraphs(opening, details, self._description(), self._text("COMMENT")),
            f"{times[0][:10]} {title}" if times else title,
            tags=[
                EVENT_TAG,
                *(["classification:confidential"] if private else []),
                *([f"calendar:{name}"] if (name := self.calendar.get("X-WR-CALNAME")) else []),
                *self.fields.categories,
            ],
            created=created,
            updated=changed or exported,
            revisable_in=SOURCE if self.identity else None,
            # Moving one day of a series changes its text, but not always its date.
            only_if_newer=bool(changed) and not self.moved,
        ).store(writer, destination)

    def _status(self) -> str:
        if str(self.calendar.get("METHOD")).upper() == "CANCEL":
            return "cancelled"
        return self._text("STATUS").lower() or ("completed" if "COMPLETED" in self.fields else "")

    def _description(self) -> str:
        """Google writes HTML here, and Outlook in a field of its own."""
        text = self._text("DESCRIPTION") or self._text("X-ALT-DESC")
        if not _MARKUP.search(text):
            return text
        page = parse_html(text)
        take_out_hidden(page)
        return as_markdown(page)

    def _all(self, name: str) -> list[Any]:
        found = self.fields.get(name, [])
        return found if isinstance(found, list) else [found]

    def _text(self, name: str) -> str:
        return "\n".join(map(str, self._all(name))).strip()

    def _moment(self, name: str) -> Any:
        if name in BOOKKEEPING and name in dict(self.fields.errors):
            return None
        return next((value.dt for value in self._all(name)), None)

    def _times(self, zone: tzinfo, destination: Destination) -> Iterator[str]:
        start = self._moment("DUE") or self._moment("DTSTART")
        if start is None:
            return
        end, duration = self._moment("DTEND"), self._moment("DURATION")
        end = end or (start + duration if duration else start)
        rule = next(iter(self._all("RRULE")), None)
        if self._text("X-MICROSOFT-CDO-ALLDAYEVENT").upper() == "TRUE" and _is_midnight(start):
            start, end = start.date(), _local(end, start.tzinfo).date()
        if rule is None:
            yield _span(start, end, zone) + self._unknown_zone(start)
        else:
            if start.year < EARLIEST_YEAR:
                start = end = start.replace(year=LEAP_YEAR)
            # A series keeps its own zone, in which its weekdays and hours are fixed.
            own = getattr(start, "tzinfo", None) or zone
            named = self._unknown_zone(start) if str(own) == str(zone) else f" ({own})"
            yield _span(start, end, own) + named + self._repeats(rule, start, own, destination)
        for extra in self.fields.rdates:
            yield _span(extra[0], extra[1] or extra[0], zone)

    def _unknown_zone(self, start: date) -> str:
        """The hour is not the owner's, and cannot be turned into that."""
        is_unplaced = isinstance(start, datetime) and not start.tzinfo
        names = [value.params.get("TZID") for value in self._all("DUE") or self._all("DTSTART")]
        return f" ({names[0].replace(': ', ' ')})" if is_unplaced and names[0] else ""

    def _repeats(self, rule: Any, start: date, zone: tzinfo, destination: Destination) -> str:
        first = _local(start, zone)
        parts = {name: ",".join(map(str, values)) for name, values in rule.items()}
        for until in rule.get("UNTIL", ()):
            last = _local(until, zone)
            ends_before_it = isinstance(until, datetime) and last.time() < first.time()
            parts["UNTIL"] = f"{last - DAY if ends_before_it else last:%Y%m%d}"
        written = ";".join(f"{name}={value}" for name, value in parts.items())
        if not read_rule(written, first.date()):
            destination.notice("Some events repeat in an unusual way. Only their first day counts.")
        skipped = sorted({f"{_local(d, zone):%Y%m%d}" for d in [*self.fields.exdates, *self.moved]})
        return f" RRULE:{written}" + (f" EXDATE:{','.join(skipped)}" if skipped else "")


def _local(moment: date, zone: tzinfo) -> datetime:
    if not isinstance(moment, datetime):
        return datetime.combine(moment, time())
    return moment.astimezone(zone) if moment.tzinfo else moment


def _is_midnight(moment: date) -> bool:
    return isinstance(moment, datetime) and moment.time() == time()


def _span(start: date, end: date, zone: tzinfo) -> str:
    first, last = _local(start, zone), _local(end, zone)
    if not isinstance(start, datetime):  # whole days end on the day after
        return f"{first.date()}" + (
            f" to {(last - DAY).date()}" if (last - DAY).date() > first.date() else ""
        )
    if last.date() > first.date():
        # What ends at midnight does not reach into the next day.
        day, hour = (
            ((last - DAY).date(), "24:00") if _is_midnight(last) else (last.date(), f"{last:%H:%M}")
        )
        if day == first.date():
            return f"{day} {first:%H:%M}-{hour}"
        return f"{first.date()} to {day}, from {first:%H:%M} until {hour}"
    return f"{first.date()} {first:%H:%M}" + (
        f"-{last:%H:%M}" if last.time() > first.time() else ""
    )


def _person(address: Any) -> str:
    name = re.sub("(?i)^mailto:", "", str(address.params.get("CN") or address))
    return f"{name} (declined)" if address.params.get("PARTSTAT") == "DECLINED" else name


def _day_replaced(fields: Any) -> date | None:
    """The day of a series in whose place this event stands."""
    is_readable = "RECURRENCE-ID" in fields and "RECURRENCE-ID" not in dict(fields.errors)
    return fields["RECURRENCE-ID"].dt if is_readable else None


def read(file: File) -> Iterator[Item]:
    from icalendar import Calendar

    whole = _END.match(folded_text(file))  # a web server may add lines of its own
    with warnings.catch_warnings(action="ignore"):  # that /mozilla.org/Europe/Oslo is Oslo
        calendars = Calendar.from_ical(whole[0].encode(), multiple=True) if whole else []
    if not calendars:
        raise Unreadable("It is cut short, or holds no calendar.")
    found: list[Any] = [(c, part) for c in calendars for part in c.walk() if part.name in KINDS]
    moved, identities = defaultdict(list), Identities()
    for _, fields in found:
        if once := _day_replaced(fields):
            moved[str(fields.get("UID"))].append(once)
    for number, (calendar, fields) in enumerate(found, 1):
        place, uid, once = f"event {number}", str(fields.get("UID", "")), _day_replaced(fields)
        identity = identities.distinct(f"{uid}/{once or ''}") if len(uid) >= SHORTEST_ID else None
        yield Event(place, identity, fields, calendar, [] if once else moved.get(uid, []))
        if once and "RANGE" in fields["RECURRENCE-ID"].params:
            yield Skipped(place, "A change to all later days of a series counts only for one.")
        if "ATTACH" in fields:
            yield attachment(place, None)
        if any(name not in BOOKKEEPING for name, _ in fields.errors):
            yield Skipped(place, "A line of the event cannot be read.")


FORMAT = Format(
    "calendar",
    lambda file: file.suffix in (".ics", ".ical") or file.start.startswith(b"BEGIN:VCALENDAR"),
    read,
)
