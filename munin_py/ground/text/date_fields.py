"""Dates as other programs and people write them. One that could be two days is refused."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from itertools import product

from dateutil import parser

from munin_py.ground.errors import Invalid

LONGEST = 100
# Unix time from 1973 to 2286 in seconds, and from 2001 in milliseconds or microseconds.
TICKS_PER_SECOND = {9: 1, 10: 1, 13: 10**3, 16: 10**6}
# What a spelling leaves out is taken from these, so it reads differently with each.
FILLERS = (datetime.fromisoformat("2000-01-01"), datetime.fromisoformat("2004-03-03"))
ADVICE = "Write it as 2030-01-31 or 2030-01-31T09:05:00+01:00"
_NUMBER = re.compile(r"(\d+)(?:\.\d+)?", re.ASCII)
# JavaScript writes `GMT+0200 (Central European Summer Time)`. dateutil would turn its sign.
_AROUND_OFFSET = re.compile(r"(?:GMT|UTC)(?=[+-])|(?<=[+-]\d{4}) \([^()]*\)$")
_BRACKETED_OFFSET = re.compile(r"\(((?:GMT|UTC)(?:[+-][\d:]+)?)\)$")  # as Notion writes it
_YEAR_FIRST = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d")
_HOURS = re.compile(r" (\d\d?):(\d\d)(?:-| - )(\d\d?):(\d\d)$")


def read_date(text: str) -> datetime | None:
    """None for a blank, or for the 0 that some programs write in place of one."""
    text = text.strip()
    if text in ("", "0", "0.0"):
        return None
    number = _NUMBER.fullmatch(text)
    if number and (ticks := TICKS_PER_SECOND.get(len(number[1]))):
        return datetime.fromtimestamp(float(text) / ticks, UTC)
    if _is_span(text):
        raise Invalid(f"It is a span of time, and not one moment. {ADVICE}.")
    text = _BRACKETED_OFFSET.sub(r"\1", text)
    with suppress(ValueError):
        if not number:
            return datetime.fromisoformat(text)
    readings = _readings(_AROUND_OFFSET.sub("", text)) if len(text) <= LONGEST else set()
    if len(readings) > 1:
        raise Invalid(f"It could be more than one day. {ADVICE}.")
    if not readings:
        raise Invalid(f"It is no date, or its time zone is unknown. {ADVICE}.")
    return readings.pop()


def _is_span(text: str) -> bool:
    """The parsers would take its end for an offset from UTC."""
    times = [int(part) for part in found.groups()] if (found := _HOURS.search(text)) else []
    return times[:2] < times[2:] or len(_YEAR_FIRST.findall(text)) > 1


def _readings(text: str) -> set[datetime]:
    """Each moment that the text means in some country's order of day, month and year."""
    starts_with_year = re.match(r"\d{4}", text)
    orders = [(False, True)] if starts_with_year else [(False, False), (True, False), (False, True)]
    readings = set()
    for (day_first, year_first), filler in product(orders, FILLERS):
        with suppress(ValueError, ArithmeticError):
            readings.add(
                parser.parse(
                    text, default=filler, dayfirst=day_first, yearfirst=year_first, tzinfos=_offset
                )
            )
    return readings


def _offset(zone: str | None, seconds: int | None) -> int | None:
    if zone and seconds is None:
        raise ValueError("A name such as CST stands for several zones.")
    return seconds
