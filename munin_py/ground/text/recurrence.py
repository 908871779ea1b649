"""The days on which something repeats, by its iCalendar rule."""

import re
from datetime import date, datetime, time
from functools import lru_cache
from itertools import islice

from munin_py.ground.text.days import UNIT_DAYS, moved

UNITS = {"DAILY": "day", "WEEKLY": "week", "MONTHLY": "month", "YEARLY": "year"}
MOST_COUNTED = 1000
_DAY = "(?:MO|TU|WE|TH|FR|SA|SU)"
_MONTH = "(?:[1-9]|1[012])"
_EVERY = "(?:;INTERVAL=[1-9][0-9]?)?"
_PLACED = rf"(?:\+?[1-4]|-1){_DAY}"
# Only rules that are sure to have a next day: dateutil looks for one until the year 9999.
_SAFE = re.compile(
    rf"FREQ=(?:DAILY{_EVERY}|WEEKLY{_EVERY}(?:;BYDAY={_DAY}(?:,{_DAY})*(?:;WKST={_DAY})?)?"
    rf"|MONTHLY{_EVERY}(?:;BYDAY={_PLACED}(?:,{_PLACED})*|;BYMONTHDAY=(?:-1|[12]?[1-9]|[12]0))?"
    rf"|MONTHLY;BYMONTHDAY=3[01]"
    rf"|YEARLY{_EVERY}(?:;BYMONTH={_MONTH}(?:,{_MONTH})*(?:;BYDAY={_PLACED})?)?)"
)


def read_rule(written: str, first: date) -> tuple[str, date] | None:
    """An RRULE as `occurrences` takes it, and its last day. None if it is not understood."""
    parts = dict(part.partition("=")[::2] for part in written.upper().split(";"))
    frequency = parts.get("FREQ")
    if "BYSETPOS" in parts:
        parts["BYDAY"] = parts["BYSETPOS"] + parts.get("BYDAY", "")
    if frequency == "DAILY" and "BYDAY" in parts and parts.get("INTERVAL", "1") == "1":
        parts["FREQ"] = "WEEKLY"
    if frequency == "YEARLY" and "BYDAY" not in parts:  # The first day says as much.
        if parts.get("BYMONTH", "").lstrip("0") == str(first.month):
            del parts["BYMONTH"]
        if parts.get("BYMONTHDAY", "").lstrip("0") in (str(first.day), "-1"):
            del parts["BYMONTHDAY"]
        if "BYMONTH" in parts and first.day > 28:
            return None
    if parts.get("INTERVAL") == "1":
        del parts["INTERVAL"]
    # The day that begins a week decides only which days belong to the weeks that are left out.
    if frequency != "WEEKLY" or "INTERVAL" not in parts or "," not in parts.get("BYDAY", ""):
        parts.pop("WKST", None)
    names = ("FREQ", "INTERVAL", "BYMONTH", "BYDAY", "BYMONTHDAY", "BYYEARDAY", "BYWEEKNO", "WKST")
    rule = ";".join(f"{name}={parts[name]}" for name in names if name in parts)
    if not _SAFE.fullmatch(rule):
        return None
    try:
        if "COUNT" in parts and (count := int(parts["COUNT"])) <= MOST_COUNTED:
            return rule, occurrences(rule, first, first, date.max, count)[-1]
        return rule, date.fromisoformat(parts["UNTIL"][:8]) if "UNTIL" in parts else date.max
    except (ValueError, IndexError):
        return None


@lru_cache(maxsize=1024)
def occurrences(rule: str, first: date, since: date, until: date, most: int) -> tuple[date, ...]:
    """The first `most` days from `since` to `until` of a rule that counts from `first`."""
    from dateutil.rrule import rrulestr

    rule, _, skipped = rule.partition(" EXDATE:")
    parts = dict(part.split("=") for part in rule.split(";"))
    unit, interval = UNITS[parts["FREQ"]], int(parts.get("INTERVAL", 1))
    if unit == "year" and "BYDAY" not in parts and (first.month, first.day) == (2, 29):
        rule += ";BYMONTH=2;BYMONTHDAY=-1"
    elif unit == "month" and "BY" not in rule:
        rule += f";BYMONTHDAY={first.day}"
    # Starting near `since` spares walking through every week since the first.
    longest = {"month": 31, "year": 366}.get(unit, UNIT_DAYS[unit])
    start = moved(first, max(0, (since - first).days // (longest * interval)) * interval, unit)
    moments = rrulestr(f"{rule};UNTIL={until:%Y%m%d}", dtstart=datetime.combine(start, time.min))
    days = (moment.date() for moment in moments)
    return tuple(islice((d for d in days if d >= since and f"{d:%Y%m%d}" not in skipped), most))
