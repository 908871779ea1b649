"""The owner's zone is Europe/Stockholm, two hours ahead of UTC in July."""

import os

from tests.features.transfer.samples import document

EVENING, MIDNIGHT = "2024-07-31T19:00:00.000Z", "2024-07-30T22:00:00.000Z"
SPELLINGS = {
    "2024-07-31T19:00:00z": EVENING,
    "2024-07-31 19:00:00+00": EVENING,
    "2024-07-31 19:00:00 UTC": EVENING,
    "2024-07-31 21:00": EVENING,
    "2024/07/31 21:00": EVENING,
    "31/07/2024 21:00": EVENING,
    "7/31/2024 9:00 PM": EVENING,
    "July 31, 2024 at 9:00 pm": EVENING,
    "Wed, 31 Jul 2024 19:00:00 GMT": EVENING,
    "Wed Jul 31 2024 21:00:00 GMT+0200 (Central European Summer Time)": EVENING,
    "July 31, 2024 9:00 PM (GMT+2)": EVENING,
    "2024-07-31 12:00-07:00": EVENING,
    "20240731210000": EVENING,
    "1722452400": EVENING,
    1722452400: EVENING,
    1722452400_000: EVENING,
    1722452400_000_000: EVENING,
    " 2024-07-31 ": MIDNIGHT,
    "31.07.2024": MIDNIGHT,
    "31 July 2024": MIDNIGHT,
    20240731: MIDNIGHT,
    "2024/07/01": "2024-06-30T22:00:00.000Z",
}
AMBIGUOUS = ["01/07/2024", "1.7.24", "July 2024", 2024]
NO_DATES = [
    *("yesterday", "2024-02-30", "31 juli 2024", 45504, True),
    *("2024-07-31 14:00 CST", "2024-07-31 14:00 (CST)", "7/31/2024 9:00 PM (Pacific Time)"),
]


def mem0(dates, field="created_at"):
    records = [{"id": n, "memory": f"Fact {n}", field: date} for n, date in enumerate(dates)]
    return {"all.json": document({"results": records})}


async def test_a_date_with_one_meaning_is_kept_however_it_is_spelt(here, folder):
    report = await here.bring(folder(mem0(SPELLINGS)))

    assert not report.skipped
    found = [row["created_at"] for row in here.rows()]
    assert dict(zip(SPELLINGS, found, strict=True)) == SPELLINGS


async def test_a_span_is_not_taken_for_a_moment_in_another_zone(here, folder):
    spans = ["date: 2024-07-29 - 2024-07-31\n", "date: 2024-07-31 14:00-15:00\n"]

    await here.bring(folder({f"{n}.md": f"---\n{span}---\nAway" for n, span in enumerate(spans)}))

    assert here.live() == [f"{span}\nAway" for span in spans]


async def test_a_record_with_an_unclear_date_is_named_and_arrives_once_mended(here, folder):
    report = await here.bring(folder(mem0([*AMBIGUOUS, *NO_DATES])))

    assert here.rows() == []
    (first, ambiguous), (second, others) = report.skipped.items()
    assert "'created_at'" in first and "more than one day" in first and "no date" in second
    assert (ambiguous.count, others.count) == (len(AMBIGUOUS), len(NO_DATES))
    assert ambiguous.places[0] == "all.json, record 1: '01/07/2024'"

    await here.bring(folder(mem0(["2024-07-31"])))
    assert [row["created_at"] for row in here.rows()] == [MIDNIGHT]


async def test_a_date_that_is_left_out_loses_no_text(here, folder):
    await here.bring(folder(mem0([None, "", 0, float("nan")], "expiration_date")))

    assert [row["valid_until"] for row in here.rows()] == [None] * 4


async def test_a_date_in_the_future_is_reported(here, folder):
    report = await here.bring(folder(mem0(["2042-07-31"])))

    assert "in the future" in report.notices[0]


async def test_a_note_with_an_unclear_date_keeps_it_as_text_and_says_so(here, folder):
    source = folder(
        {
            "a.md": "---\nCreated: July 31, 2024\nvalid_until: 2024-07-31T19:00:00Z\n---\nClear",
            "b.md": "---\ndate: 01/07/2024\n---\nUnclear",
        }
    )
    os.utime(source / "b.md", (0, 1722452400))

    report = await here.bring(source)

    assert [(row["content"], row["created_at"], row["valid_until"]) for row in here.rows()] == [
        ("Clear", MIDNIGHT, EVENING),
        ("date: 01/07/2024\n\nUnclear", EVENING, None),
    ]
    (notice,) = report.notices
    assert notice.startswith("b.md: Its 'date'") and "more than one day" in notice
