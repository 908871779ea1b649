"""What holds now comes first, and what was never stored is said to be missing."""

import asyncio
import threading

import pytest

from munin_py.core.embedding.local import Network
from munin_py.features.night.running import run_night

DOSE = "Kim takes levetiracetam 250 mg twice a day."
RAISED = "The doctor put the levetiracetam up to 375 mg."
ASKED = "how much levetiracetam does Kim take"


async def log(client, content, namespace="family", **more):
    return await client.call("memory_log", namespace=namespace, content=content, **more)


async def state(client, key, content, namespace="family", **more):
    return await client.call("memory_write", namespace=namespace, key=key, content=content, **more)


async def hits(client, query, **more):
    return (await client.call("memory_query", query=query, **more))["results"]


def texts(found):
    return [hit["content_preview"] for hit in found]


async def until_marked(client, entry):
    async with asyncio.timeout(30):
        while "newer" not in (read := await client.call("memory_get", id=entry["id"])):
            await asyncio.sleep(0.05)
    return read


@pytest.fixture
async def ready(model, munin):
    await munin.until_embedded()
    return munin.owner


@pytest.fixture(params=["ready", "owner"], ids=["by meaning", "by words"])
def either(request):
    return request.getfixturevalue(request.param)


async def test_a_logged_change_is_hinted_at_and_comes_first(either):
    old = await state(either, "kim-medicine", DOSE)

    new = await log(either, RAISED)

    assert new["may_replace"] == [{"id": old["id"], "content_preview": DOSE}]
    assert "memory_fact" in new["to_confirm"]
    first, second = await hits(either, ASKED)
    assert (first["id"], second["id"]) == (new["id"], old["id"])
    assert not {"weak", "newer"} & first.keys()
    assert second["newer"] == {"id": new["id"], "at": new["timestamp"], "confirmed": False}


async def test_a_question_in_the_older_notes_very_words_gets_the_newer(ready):
    await state(ready, "rate", "Day rate 760 EUR net.")
    await log(ready, "Day rate up to 820.")

    assert texts(await hits(ready, "what is our day rate"))[0] == "Day rate up to 820."


async def test_a_dose_is_never_guessed_to_replace_that_of_another_medicine(either):
    statin = await state(either, "statin", "Dad takes atorvastatin 20 mg at bedtime.")
    await log(either, "Dad's amlodipine went up to 10 mg at bedtime.")
    old = await state(either, "sugar", "Dad takes metformin 500 mg with breakfast.")
    new = await log(either, "His HbA1c came back high, so the metformin went up to 850 mg.")

    assert "newer" not in await either.call("memory_get", id=statin["id"])
    assert old["id"] in [hint["id"] for hint in new["may_replace"]]


def before_each_embedding(patch, act):
    run = Network.run
    patch.setattr(Network, "run", lambda *given: (act(), run(*given))[1])


async def test_a_slow_model_holds_up_only_the_write_that_waits_for_it(ready, monkeypatch):
    old = await state(ready, "kim-medicine", DOSE)
    began, may_go_on = threading.Event(), threading.Event()
    monkeypatch.setattr("munin_py.core.search.comparing_work.EMBEDDING_SECONDS", 60)
    before_each_embedding(monkeypatch, lambda: (began.set(), may_go_on.wait(60)))

    waiting = asyncio.create_task(log(ready, RAISED))
    await asyncio.to_thread(began.wait)
    await state(ready, "manual", "A long text. " * 100)
    assert not waiting.done()
    may_go_on.set()

    assert [hint["id"] for hint in (await waiting)["may_replace"]] == [old["id"]]
    assert texts(await hits(ready, "levetiracetam", search_mode="lexical")).count(RAISED) == 1


async def test_a_failing_model_loses_no_write_and_no_hint(ready, monkeypatch):
    old = await state(ready, "kim-medicine", DOSE)
    before_each_embedding(monkeypatch, lambda: 1 / 0)

    assert [hint["id"] for hint in (await log(ready, RAISED))["may_replace"]] == [old["id"]]


async def test_a_note_that_still_lacks_its_vector_can_be_replaced(ready, monkeypatch):
    may_go_on = threading.Event()
    with monkeypatch.context() as patch:
        patch.setattr("munin_py.core.search.comparing_work.EMBEDDING_SECONDS", 0)
        before_each_embedding(patch, lambda: may_go_on.wait(60))
        old = await state(ready, "kim-medicine", DOSE)
    may_go_on.set()

    new = await log(ready, RAISED)

    assert [hint["id"] for hint in new["may_replace"]] == [old["id"]]


async def test_a_change_is_found_among_many_notes_with_its_common_words(either, monkeypatch):
    monkeypatch.setattr("munin_py.core.search.comparing.TOO_COMMON", 5)
    old = await state(either, "kim-medicine", DOSE)
    for place in ("letter", "parcel", "coat", "ladder", "poster", "tent", "shelf", "umbrella"):
        await log(either, f"The doctor put up the {place}.")

    assert (await log(either, RAISED))["may_replace"][0]["id"] == old["id"]


async def test_a_denied_guess_marks_nothing(ready):
    old, new = await state(ready, "kim-medicine", DOSE), await log(ready, RAISED)

    denial = {"subject": new["id"], "predicate": "replaces", "object": old["id"]}
    await ready.call("memory_fact", action="retract", **denial)

    assert not any("newer" in hit for hit in await hits(ready, ASKED))


async def test_what_is_no_change_marks_nothing(either):
    pairs = [
        ("Elsa is allergic to hazelnuts.", "Elsa is allergic to wasp stings.", "Elsa allergic"),
        ("We have a red Volvo.", "We also have a Fiat for the school run.", "Volvo"),
        ("Kim's melatonin dose is 2 mg.", "Nils's melatonin dose went up to 4 mg.", "melatonin"),
        (
            "The broadband is with Telia.",
            "Thinking about moving broadband to Bahnhof.",
            "broadband",
        ),
        ("Paid the gardener 400 kr.", "Paid the gardener 650 kr.", "gardener"),
    ]
    for older, newer, query in pairs:
        await log(either, older)
        await log(either, newer)

        assert not any("newer" in hit for hit in await hits(either, query)), newer


async def test_the_end_of_a_confirmed_chain_leads_though_it_shares_no_word(owner, clock):
    first = await state(owner, "doctor", "Our doctor is Lindgren.")
    clock.advance(days=40)
    second = await log(owner, "Signed on with Berg.", "journal", replaces=first["id"])
    clock.advance(days=40)
    third = await log(owner, "Off to Holm.", "journal", replaces=second["id"])

    found = await hits(owner, "who is our doctor")
    assert [hit["id"] for hit in found] == [third["id"], first["id"]]
    assert found[1]["newer"]["confirmed"]

    then = await hits(owner, "who is our doctor", as_of=second["timestamp"])
    assert [hit["id"] for hit in then] == [second["id"], first["id"]]
    [within] = await hits(owner, "who is our doctor", namespace="family")
    assert within["newer"]["id"] == third["id"]


@pytest.mark.parametrize(
    "query",
    [
        "who was our doctor before",
        "our previous doctor",
        "our doctor in June 2030",
        "who was our doctor last summer",
        "who was our doctor to begin with",
    ],
)
async def test_a_question_about_the_past_gets_the_older_entry(owner, clock, query):
    old = await log(owner, "Registered with Lindgren.")
    clock.advance(days=90)
    await log(owner, "Our doctor is Berg.", replaces=old["id"])

    first, *_ = await hits(owner, query)

    assert first["id"] == old["id"]
    assert "newer" in first


async def guessed(munin, older, newer, chance):
    """For the rules that follow a guess, whatever the model makes of these two notes."""
    row = "REPLACE INTO replacement_guesses SELECT a.seq, b.seq, ?, 0 FROM entries a, entries b"
    values = (chance, older["id"], newer["id"])
    await munin.memory.database.write(
        lambda db: db.execute(f"{row} WHERE a.id = ? AND b.id = ?", values).fetchall()
    )


async def test_a_question_about_the_past_also_gets_what_was_perhaps_replaced(munin, owner):
    old = await log(owner, "Registered with Lindgren.")
    new = await log(owner, "Our doctor is Berg.")
    await guessed(munin, old, new, 0.2)

    assert [hit["id"] for hit in await hits(owner, "who is our doctor")] == [new["id"]]
    found = await hits(owner, "who was our doctor before")
    assert [hit["id"] for hit in found] == [new["id"], old["id"]]
    assert "newer" not in found[1]


async def test_a_confirmed_change_is_not_overruled_by_an_unsure_guess(ready, munin):
    old = await state(ready, "rent", "The rent is 395 euros a month.")
    new = await log(ready, "The landlord wants 430 from now on.", replaces=old["id"])
    other = await log(ready, "The garage rent went up to 60 euros a month.")
    await guessed(munin, old, other, 0.55)

    found = {hit["id"]: hit for hit in await hits(ready, "how much is the rent")}

    assert found[old["id"]]["newer"] == {"id": new["id"], "at": new["timestamp"], "confirmed": True}


@pytest.mark.parametrize("are_rare", [True, False])
async def test_a_faint_guess_draws_a_hint_only_where_hints_are_rare(owner, are_rare):
    old = await state(owner, "car", "Our plumber is Gus.")
    for number in range(30):
        await log(owner, "Fine day." if are_rare else f"The pool fee is now {number} kr.")

    hinted = (await log(owner, "Rivera is the plumber to ring.")).get("may_replace", [])

    assert [hint["id"] for hint in hinted[:1]] == [old["id"]] * are_rare


async def test_hidden_entries_do_not_sway_whether_a_faint_guess_draws_a_hint(munin, owner):
    kim = await munin.member("kim", {"family": "rw"})
    old = await state(kim, "car", "Our plumber is Gus.")
    for writer, place, count in (kim, "family", 30), (owner, "private", 100):
        for _ in range(count):
            await log(writer, "Fine day.", place)

    hinted = (await log(kim, "Rivera is the plumber to ring."))["may_replace"]

    assert hinted[0]["id"] == old["id"]


async def test_a_hidden_entry_shows_in_no_hint_hit_or_mark(munin, owner):
    kim = await munin.member("kim", {"family": "rw"})
    old = await state(kim, "kim-medicine", DOSE)
    await log(owner, RAISED, "private", replaces=old["id"])

    [only] = await hits(kim, ASKED)
    assert "newer" not in only
    hinted = (await log(kim, "The levetiracetam went up to 500 mg."))["may_replace"]
    assert [hint["id"] for hint in hinted] == [old["id"]]


async def test_no_guess_is_made_about_what_the_writer_could_not_change(munin, owner):
    guest = await munin.member("guest", {"family": "read", "guests": "rw"})
    old = await state(owner, "kim-medicine", DOSE)

    assert "may_replace" not in await log(guest, RAISED, "guests")
    assert "may_replace" not in await log(owner, RAISED, tags=["untrusted"])
    assert "newer" not in await owner.call("memory_get", id=old["id"])


async def test_a_long_entry_is_compared_in_the_background(ready):
    old = await state(ready, "kim-medicine", DOSE)
    waiting = "We sat in the waiting room and read old magazines about boats.\n\n" * 20

    new = await log(ready, waiting + RAISED)

    assert "may_replace" not in new
    assert (await until_marked(ready, old))["newer"]["id"] == new["id"]
    assert "375 mg" in texts(await hits(ready, ASKED))[0]


async def test_guesses_are_made_again_for_a_store_that_has_none(start):
    async with start() as munin:
        old = await state(munin.owner, "kim-medicine", DOSE)
        await log(munin.owner, RAISED)
        forget = "DELETE FROM replacement_guesses; DELETE FROM notes WHERE name LIKE 'index:%'"
        await munin.memory.database.write(lambda db: db.execute(forget).fetchall())
    async with start() as munin:
        assert (await until_marked(munin.owner, old))["newer_preview"] == RAISED


async def test_the_wrong_person_or_a_name_alone_is_no_answer(either):
    await state(either, "elsa-allergy", "Elsa is allergic to hazelnuts.")
    await state(either, "kim-birthday", "Kim's birthday is on 3 May.")
    await state(either, "bins", "The bins go out on Tuesday.")

    for query, about in [
        ("is Kim allergic to anything", "Kim allergic to anything"),
        ("What is Kim's blood type?", "Kim's blood type"),
    ]:
        answer = await either.call("memory_query", query=query)
        assert all(hit["weak"] for hit in answer["results"]), query
        assert answer["nothing_about"] == about
        assert f'Nothing was found about "{about}"' in answer["warning"]
    answer = await either.call("memory_query", query="is Elsa allergic to anything")
    assert "weak" not in answer["results"][0]
    assert "nothing_about" not in answer


async def test_odd_text_is_stored_and_searched(owner):
    for text in ("½ ² ٣ 1,2,3.4:5", "'s", "9" * 400, "¨ ́ A", "東京 = ?"):
        await log(owner, f"Kim: {text}")
        assert await hits(owner, f"Kim {text}")


async def test_a_reversed_decision_is_left_out_of_what_is_made_from_it(munin, owner):
    shed = "projects/shed"
    felt = await log(owner, "We decided on felt for the roof.", shed)
    for text in ("Poured the base.", "Raised the walls.", "Hung the door.", "Glazed a window."):
        await log(owner, text, shed)
    await run_night(munin.memory)
    assert "felt" in (await owner.call("memory_read", namespace=shed, key="synthesis"))["content"]
    assert (await hits(owner, "felt roof"))[0]["id"] == felt["id"]

    slate = await log(owner, "Slate it is.", "journal", replaces=felt["id"])
    await log(owner, "Painted the trim.", shed)
    await run_night(munin.memory)

    synthesis = await owner.call("memory_read", namespace=shed, key="synthesis")
    assert "felt" not in synthesis["content"]
    signals = (await owner.call("memory_narrative", namespace=shed))["signals"]
    [reversal] = [signal for signal in signals if signal["category"] == "reversal_pattern"]
    assert reversal["source_entry_ids"] == [slate["id"]]


@pytest.mark.parametrize("action", ["approve", "decline"])
async def test_the_night_asks_whether_one_replaces_the_other(munin, owner, action):
    old = await state(owner, "bins", "The bins go out on Tuesday.")
    await log(owner, "The bins go out on Thursday.")
    await run_night(munin.memory)

    [proposal] = (await owner.call("memory_review", action="list"))["proposals"]
    assert proposal["operation_type"] == "replace"
    reason = {"reason": "Both days."} if action == "decline" else {}
    await owner.call("memory_review", action=action, proposal_id=proposal["id"], **reason)

    newer = (await owner.call("memory_get", id=old["id"])).get("newer")
    assert newer["confirmed"] if action == "approve" else newer is None
