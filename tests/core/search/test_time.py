"""Periods in queries and filters. The clock stands at Saturday 15 June 2030, in Stockholm."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from munin_py.core.search.periods import find_period
from tests.core.search.asking import found, log, previews

TODAY = date(2030, 6, 15)


@pytest.mark.parametrize(
    ("query", "first", "last"),
    [
        ("what did i decide in march", "2030-03-01", "2030-03-31"),
        ("in october", "2029-10-01", "2029-10-31"),
        ("last june", "2029-06-01", "2029-06-30"),
        ("february 2028", "2028-02-01", "2028-02-29"),
        ("on 2026-11-05", "2026-11-05", "2026-11-05"),
        ("on the 3rd of may", "2030-05-03", "2030-05-03"),
        ("nov 5, 2026?", "2026-11-05", "2026-11-05"),
        ("in 2027", "2027-01-01", "2027-12-31"),
        ("last week", "2030-06-03", "2030-06-09"),
        ("this week", "2030-06-10", "2030-06-16"),
        ("last month", "2030-05-01", "2030-05-31"),
        ("last year", "2029-01-01", "2029-12-31"),
        ("yesterday", "2030-06-14", "2030-06-14"),
        ("three days ago", "2030-06-12", "2030-06-12"),
        ("7 months ago", "2029-11-01", "2029-11-30"),
        ("the last 10 days", "2030-06-05", "2030-06-15"),
        ("on tuesday", "2030-06-11", "2030-06-11"),
        ("last weekend", "2030-06-08", "2030-06-09"),
        ("since april", "2030-04-01", "2030-06-15"),
        ("after april", "2030-05-01", "2030-06-15"),
        ("between march and may", "2030-03-01", "2030-05-31"),
        ("from 2030-01-05 to 2030-02-10", "2030-01-05", "2030-02-10"),
        ("from november to february", "2029-11-01", "2030-02-28"),
    ],
)
def test_a_time_phrase_names_whole_days(query, first, last):
    period = find_period(query, TODAY)

    assert (period.first.isoformat(), period.last.isoformat()) == (first, last)


@pytest.mark.parametrize(
    "query", ["we may march on", "cve-2024-01-02x", "port 2024", "on 31 february", "v2030-01-02"]
)
def test_other_words_are_not_taken_for_a_period(query):
    assert find_period(query, TODAY) is None


PIECES = """
in on since before after from to between and last this the of may 29 feb 2028 1900 999 years ago
"""


@given(st.lists(st.sampled_from(PIECES.split())), st.dates(date(2000, 1, 1), date(2099, 1, 1)))
def test_any_phrase_gives_a_period_that_runs_forward_or_none(words, today):
    period = find_period(" ".join(words), today)

    assert period is None or period.first <= period.last


@pytest.fixture
async def diary(owner):
    await log(owner, "Decided to sell the boat.", occurred_at="2030-02-28T23:30:00")
    await log(owner, "Chose slate for the roof.", occurred_at="2030-03-01T00:30:00")
    await log(owner, "The fence is painted.", occurred_at="2030-03-31T23:30:00")
    await log(owner, "Decided to keep the hens.", occurred_at="2030-04-01T00:30:00")
    return owner


async def test_a_query_is_held_to_its_period_and_the_answer_names_it(either_mode, diary):
    answer = await diary.call("memory_query", query="what did I decide in March")

    assert set(previews(answer)) == {"Chose slate for the roof.", "The fence is painted."}
    assert answer["period"] == {
        "phrase": "in march",
        "since": "2030-03-01",
        "until": "2030-03-31",
        "applied": True,
    }


@pytest.mark.parametrize(
    ("phrase", "day", "since", "until"),
    [
        ("last week", "2030-06-05", "2030-06-03", "2030-06-09"),
        ("on 2026-11-05", "2026-11-05", "2026-11-05", "2026-11-05"),
    ],
)
async def test_a_week_or_a_day_is_a_period_too(either_mode, diary, phrase, day, since, until):
    await log(diary, "Decided to buy a goat.", occurred_at=day)

    for query in (phrase, f"what did I decide {phrase}"):
        answer = await diary.call("memory_query", query=query)

        assert previews(answer) == ["Decided to buy a goat."]
        assert answer["period"] == {
            "phrase": phrase,
            "since": since,
            "until": until,
            "applied": True,
        }


async def test_with_no_match_in_the_period_other_times_are_given_and_that_is_said(diary):
    answer = await diary.call("memory_query", query="the hens in March")

    assert previews(answer) == ["Decided to keep the hens."]
    assert not answer["period"]["applied"]
    assert "period" in answer["warning"]


async def test_asked_what_went_wrong_then_its_notes_answer_but_not_any_question(either_mode, diary):
    await log(diary, "A pipe burst and flooded the cellar.", occurred_at="2030-03-10")

    answer = await diary.call("memory_query", query="what went wrong in March")
    assert answer["period"]["applied"]
    assert "nothing_about" not in answer
    assert "A pipe burst and flooded the cellar." in previews(answer)
    assert "nothing_about" in await diary.call("memory_query", query="which concert in March")


async def test_a_date_is_found_however_it_was_written(owner):
    await log(owner, "The inspection is on November 5th, 2026.", "Other inspection: 2026-05-11.")

    assert (await found(owner, "inspection 2026-11-05"))[0].startswith("The inspection")
    assert (await found(owner, "inspection on 11 May 2026"))[0].startswith("Other")


async def test_since_and_until_take_whole_days_in_the_owners_zone(diary):
    answer = await diary.call("memory_query", since="2030-03-01", until="2030-03-31")

    assert previews(answer) == ["The fence is painted.", "Chose slate for the roof."]
