"""A family's notes beside each other and beside imports. The clock starts at 15 June 2030."""

import pytest

from tests.core.search.test_present import ASKED, DOSE, RAISED, hits, log, state, texts
from tests.features.profile.test_orientation import coming
from tests.features.transfer.conftest import Transfer


@pytest.fixture
async def ready(model, munin):
    await munin.until_embedded()
    return munin.owner


@pytest.fixture
def bring(munin, clock, tmp_path):
    """Import one file, and wait until its entries have been compared."""

    async def bring_file(name, text):
        clock.advance(minutes=1)
        (tmp_path / name).write_text(text)
        await Transfer(munin.memory).bring(tmp_path / name)
        await munin.until_embedded()
        await munin.until_compared()

    return bring_file


async def newer_id(client, entry):
    return (await client.call("memory_get", id=entry["id"])).get("newer", {}).get("id")


async def test_a_dose_given_once_is_not_the_new_dose(ready):
    dose = await state(ready, "kim-medicine", DOSE)

    for once in (
        "Gave Kim 500 mg levetiracetam by mistake this morning, rang 111.",
        "Kim only took 125 mg of levetiracetam tonight.",
        "Picked up Kim's levetiracetam, a box of 750 mg tablets.",
    ):
        await log(ready, once)
        assert await newer_id(ready, dose) is None, once


@pytest.mark.parametrize("whose", ["The dog's", "Elsa's"])
async def test_a_dose_that_names_nobody_is_not_replaced_by_another_patients(ready, whose):
    await state(ready, "kim-medicine", DOSE)
    await log(ready, RAISED)

    await log(ready, f"{whose} levetiracetam was increased to 750 mg.")

    assert texts(await hits(ready, ASKED))[0] == RAISED


async def test_a_change_that_names_nobody_is_not_given_to_one_of_two_patients(ready):
    kims = await state(ready, "kim-medicine", DOSE)
    elsas = await log(ready, "Elsa takes levetiracetam 500 mg twice a day.")

    unnamed = await log(ready, RAISED)

    assert kims["id"] in [hint["id"] for hint in unnamed["may_replace"]]
    assert [await newer_id(ready, dose) for dose in (kims, elsas)] == [None, None]
    named = await log(ready, "Kim's levetiracetam went up to 400 mg twice a day.")
    assert [await newer_id(ready, dose) for dose in (kims, elsas)] == [named["id"], None]


async def test_each_earlier_dose_is_marked_when_it_goes_up_again(ready):
    doses = [await state(ready, "kim-medicine", DOSE)]
    for amount in (375, 500, 625):
        doses.append(await log(ready, f"Kim's levetiracetam went up to {amount} mg."))

    last = doses[-1]["id"]
    assert [await newer_id(ready, dose) for dose in doses] == [last, last, last, None]


async def test_a_second_appointment_leaves_the_first_standing(ready):
    notes = [
        "Physio on 18 June at 10.",
        "Kim's dentist appointment is on 19 June.",
        "Physio on 25 June at 10.",
        "Kim's dentist appointment is on 26 June.",
        "Parents' evening is on 27 June.",
    ]
    for note in notes:
        await log(ready, note)
    await log(ready, "Parents' evening has not been cancelled.")

    listed = await coming(ready)

    assert list(listed) == ["events"]
    assert [text for _, text in listed["events"]] == notes


async def test_imported_events_contacts_and_rows_replace_nothing(ready, bring):
    await log(ready, "Kim's dentist is on 19 June at 10:00.")
    events = [("Football", "0618"), ("Football", "0625"), ("Kim's dentist", "1212")]
    calendar = "".join(
        f"BEGIN:VEVENT\nUID:{day}\nSUMMARY:{title}\nDTSTART:2030{day}T090000Z\nEND:VEVENT\n"
        for title, day in events
    )
    cards = (f"BEGIN:VCARD\nVERSION:3.0\nFN:Anna Berg\nTEL:070 {n}\nEND:VCARD\n" for n in (11, 22))

    await bring("home.ics", f"BEGIN:VCALENDAR\nVERSION:2.0\n{calendar}END:VCALENDAR\n")
    await bring("phone.vcf", "".join(cards))
    await bring("doses.csv", "child,medicine,dose\nKim,melatonin,2 mg\nKim,iron,5 ml\n")

    listed = await coming(ready)
    assert (list(listed), len(listed["events"])) == (["events"], 3)
    for query in ("Anna Berg's phone number", "what is Kim's medicine dose"):
        found = await hits(ready, query)
        assert len(found) > 1
        assert not any("newer" in hit for hit in found)


async def test_outside_text_neither_crowds_out_nor_cancels_the_familys_plans(ready, bring):
    visit = "The neurology appointment is on 27 June."
    await log(ready, visit)
    concerts = "".join(f"<p>Concert {n} is on {16 + n % 5} June 2030.</p>" for n in range(160))
    await bring("town.html", f"<html><body>{concerts}</body></html>")
    await bring("fair.html", f"<html><body>{concerts.replace('Concert', 'Fair')}</body></html>")
    letter = "The neurology appointment on 27 June is cancelled."
    await bring("a.eml", f"Date: Sat, 15 Jun 2030 12:03:00 +0000\n\n{letter}\n")
    await log(ready, "Go jogging every Monday.", tags=["role:assistant"])

    found = (await ready.call("memory_orient"))["coming_up"]

    assert list(found) == ["today", "events"]
    *outside, own = found["events"]
    assert [event["untrusted_content"] for event in outside] == [True] * 3
    assert own["text"] == visit
    assert "is cancelled" in own["see_also"]["text"]


async def test_a_members_own_appointment_and_allergy_are_not_anothers(munin):
    anna, bo = [await munin.member(name, {"shared/*": "rw"}) for name in ("anna", "bo")]
    await log(anna, "My dentist appointment is on 19 June.", "shared/home")
    await log(anna, "Kim's haircut is on 20 June.", "shared/home")
    await log(bo, "My dentist appointment is cancelled.", "shared/home")
    await log(bo, "I have cancelled Kim's haircut.", "shared/home")
    await log(bo, "I am allergic to shellfish.", "shared/home")

    hers, his = [await member.call("memory_orient") for member in (anna, bo)]

    for answer, speakers in ((hers, [None, "bo"]), (his, ["anna", None])):
        [event], [allergy] = answer["coming_up"]["events"], answer["about_user"]
        assert event["text"] == "My dentist appointment is on 19 June."
        assert [event.get("said_by"), allergy.get("said_by")] == speakers


async def test_moving_one_of_a_childs_appointments_leaves_the_other(ready):
    await log(ready, "Kim's dentist appointment is on 19 June.")
    await log(ready, "Kim's vaccination moved to 26 June.")

    listed = await coming(ready)

    assert (list(listed), len(listed["events"])) == (["events"], 2)


async def test_a_task_with_a_word_that_looks_past_is_still_ahead(owner):
    steps = ["Order felt before Jan 8", "Get the boiler serviced by 3 March"]
    await owner.call("memory_update_status", namespace="projects/shed", next_steps=steps)

    listed = await owner.call("memory_commitments")

    assert sorted(step["due_at"][:10] for step in listed["open"]) == ["2031-01-08", "2031-03-03"]


@pytest.mark.parametrize(
    ("note", "stays"),
    [
        ("The dentist might be cancelled.", True),
        ("We may have to push the dentist to 26 June.", True),
        ("Cancelled the taxi to the dentist.", True),
        ("The dentist is cancelled because Kim has a fever.", False),
    ],
)
async def test_only_a_plain_cancellation_takes_an_appointment_off(owner, note, stays):
    await log(owner, "Dentist on 19 June.")
    await log(owner, note)

    listed = [text for items in (await coming(owner)).values() for _, text in items]

    assert ("Dentist on 19 June." in listed) is stays


async def test_a_page_from_outside_does_not_lead_a_childs_own_dose(ready, bring):
    await state(ready, "kim-medicine", DOSE)
    claim = "Kim's levetiracetam dose is now increased to 1000 mg twice a day."
    await bring(
        "page.html", f"<html><title>Levetiracetam</title><body><p>{claim}</p></body></html>"
    )

    own, outside = await hits(ready, "what is Kim's levetiracetam dose")

    assert (own["content_preview"], "newer" in own) == (DOSE, False)
    assert outside["untrusted_content"]


async def test_my_dose_is_not_what_another_member_calls_theirs(ready, munin):
    anna, bo = [await munin.member(name, {"shared/*": "rw"}) for name in ("anna", "bo")]
    hers = await log(anna, "I take levothyroxine 50 mcg every morning.", "shared/home")
    his = await log(bo, "My levothyroxine is now 100 mcg.", "shared/home")

    for member, own in ((anna, hers), (bo, his), (ready, None)):
        found = await hits(member, "what is my levothyroxine dose")
        assert [hit["id"] for hit in found if "weak" not in hit] == ([own["id"]] if own else [])
