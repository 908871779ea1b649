"""Search by meaning, with the real model."""

import json
import tomllib
from pathlib import Path

import pytest

from munin_py.core.access.caller import local_owner
from munin_py.core.search.searching import similar
from tests.core.search.asking import CHORES, found, log, previews

pytestmark = pytest.mark.usefixtures("model")

WORKSHOP = tomllib.loads(Path(__file__).with_name("workshop.toml").read_text(encoding="utf-8"))
DECISION = "Chose Postgres because invoices need transactions"


async def test_a_mixed_technical_memory_answers_its_questions_and_admits_the_rest(munin, owner):
    answers = {}
    for namespace, key, content, *questions in WORKSHOP["entries"]:
        tool, place = ("memory_write", {"key": key}) if key else ("memory_log", {})
        stored = await owner.call(tool, namespace=namespace, content=content, **place)
        answers |= dict.fromkeys(questions, stored["id"])
    await munin.until_embedded()

    ranks = []
    for question, answer in answers.items():
        ids = [hit["id"] for hit in (await owner.call("memory_query", query=question))["results"]]
        ranks.append(ids.index(answer) + 1 if answer in ids else 99)
    admitted = 0
    for question in WORKSHOP["unanswered"]:
        hits = (await owner.call("memory_query", query=question))["results"]
        admitted += len(hits) <= 3 and all(hit.get("weak") for hit in hits)

    assert sum(rank == 1 for rank in ranks) / len(ranks) >= 0.65
    assert sum(rank <= 5 for rank in ranks) / len(ranks) >= 0.9
    assert admitted >= len(WORKSHOP["unanswered"]) - 2


@pytest.mark.parametrize(
    ("question", "answer", "decoy"),
    [
        ("which database did we pick?", DECISION, "Pick the plums before the wasps do."),
        ("when does the car get serviced", "The Volvo is due at the garage in May.", "Get milk."),
        ("who cuts my hair", "My barber is Enzo, by the station.", "Cut the cake in twelve."),
        ("what medicine do I take", "Prescribed 20 mg of omeprazole daily.", "Take the bins out."),
    ],
)
async def test_a_stray_shared_word_does_not_beat_the_meaning(munin, owner, question, answer, decoy):
    await log(owner, answer, decoy, *CHORES)
    await munin.until_embedded()

    assert (await found(owner, question))[0] == answer


async def test_type_and_age_only_break_ties(owner, clock):
    await log(owner, DECISION)
    clock.advance(days=400)
    for number, chore in enumerate([*CHORES, *CHORES, "Pick up the parcel."]):
        await owner.call("memory_write", namespace="projects/x", key=f"k{number}", content=chore)
    old = await log(owner, "The gate code is 1234.", occurred_at="2029-01-01")
    new = await log(owner, "The gate code is 1234.", namespace="notes/gate")

    tied = await owner.call("memory_query", query="gate code")

    assert (await found(owner, "why did we pick Postgres?"))[0] == DECISION
    assert [hit["id"] for hit in tied["results"][:2]] == [new, old]


async def test_facts_logged_together_each_find_themselves(owner):
    things = [
        "boiler",
        "car",
        "bicycle",
        "piano",
        "roof",
        "laptop",
        "fridge",
        "boat",
        "mower",
        "TV",
    ]
    facts = [f"The {thing} was repaired for {n + 1}00 euros." for n, thing in enumerate(things)]
    await log(owner, *facts)

    for thing, fact in zip(things, facts, strict=True):
        assert (await found(owner, f"what did the {thing} repair cost?"))[0] == fact


async def test_a_long_document_is_found_by_other_words_at_the_right_passage(munin, owner):
    filler = " ".join(f"{chore} That was item {n}." for n, chore in enumerate(CHORES * 230))
    assert len(filler) > 80_000
    await log(owner, *CHORES, f"{filler} The dog's veterinarian is on Mill Road.")
    await munin.until_embedded()

    assert "veterinarian" in (await found(owner, "pet's doctor"))[0]


@pytest.mark.parametrize(
    ("old", "new", "question"),
    [
        ("Kim lives in Malmö.", "Kim moved to Uppsala.", "where does Kim live now"),
        ("Lives in Malmö", "moved to Uppsala", "where do they live now"),
    ],
)
async def test_a_question_about_the_present_gets_the_newer_fact_first(owner, old, new, question):
    await log(owner, old, occurred_at="2027-03-01")
    await log(owner, new, occurred_at="2029-09-01")
    await log(owner, *CHORES)

    hits = (await owner.call("memory_query", query=question))["results"]

    dated = [(hit["content_preview"], hit["occurred_at"][:4]) for hit in hits[:2]]
    assert dated == [(new, "2029"), (old, "2027")]


async def test_nothing_matching_is_said_plainly(owner):
    await log(owner, DECISION, *CHORES)

    answer = await owner.call("memory_query", query="the orbital period of a comet")

    assert answer["returned"] <= 3
    assert all(hit["weak"] for hit in answer["results"])
    assert not answer["results"] or "Weak matches only" in answer["warning"]


async def test_in_a_conversation_a_reply_is_found_through_its_question(munin, owner):
    subjects = ["tomato plants", "tax return", "guitar strings", "ski trip", "kitchen tiles"]
    openings = ["News on the", "I worry about the", "More about the", "Good luck with the"]
    turns = [f"{opening} {s}, part {n}." for s in subjects for n in "ab" for opening in openings]
    reply = "We went with Biscuit in the end."
    exchange = ["What did you name the new puppy?", reply]
    await log(owner, *turns[:16], *exchange, *turns[16:], namespace="chats/talk")
    scattered = [turns[n * 17 % len(turns)] for n in range(len(turns))]
    await log(owner, *scattered[:16], *exchange, *scattered[16:], namespace="chats/mixed")
    await munin.until_embedded()

    async def reasons(namespace):
        answer = await owner.call(
            "memory_query", query="name of the puppy", namespace=namespace, explain=True
        )
        return {h["content_preview"]: " ".join(h["match"]["reasons"]) for h in answer["results"]}

    in_thread = await reasons("chats/talk")
    assert reply in list(in_thread)[:2]
    assert "continues" in in_thread[reply]
    assert "continues" not in "".join((await reasons("chats/mixed")).values())


async def test_each_mode_ranks_by_its_own_evidence(owner):
    clock = "The cuckoo clock needs winding."
    await log(owner, clock, *CHORES)

    semantic = await owner.call(
        "memory_query", query="timepiece", search_mode="semantic", explain=True
    )
    hybrid = await owner.call("memory_query", query="cuckoo", explain=True)

    assert previews(semantic)[0] == clock
    assert semantic["results"][0]["match"]["semantic_rank"] == 1
    assert "lexical_rank" not in semantic["results"][0]["match"]
    assert {"lexical_rank", "semantic_distance", "hybrid_score"} <= set(
        hybrid["results"][0]["match"]
    )
    assert await found(owner, "timepiece", require_lexical_match=True) == []
    assert await found(owner, "timepiece", search_mode="keyword") == []


async def test_a_page_of_short_hits_is_mostly_not_bookkeeping(owner):
    await log(
        owner,
        "The kayak needs a new paddle, and the shop by the harbour has one in the right length.",
        "Took the kayak round the lighthouse at dawn, and two seals followed it all the way back.",
        "A kayak on the roof rack adds about a litre of petrol for every hundred kilometres.",
        "Insurance for the kayak is part of the household policy, up to eight hundred pounds.",
        "Kim learnt to roll a kayak in the swimming pool, after five evenings of swallowing water.",
        "Mice have nested in the kayak twice, so its cockpit gets a cover during the winter.",
        "Fibreglass is what the kayak is made of, which means that epoxy will mend a crack.",
        "Grandfather built his own kayak from canvas and ash, and a photograph of it survives.",
        "The ferry takes a kayak free of charge, provided that it is carried aboard by hand.",
        "Lunch travels in the kayak's rear hatch, which is the only one that has never leaked.",
    )

    hits = (await owner.call("memory_query", query="kayak"))["results"]

    assert len(hits) == 10
    for hit in hits:
        assert not {"created_at", "valid_from", "provenance", "classification"} & hit.keys()
        assert len(json.dumps(hit, separators=(",", ":"))) - len(hit["content_preview"]) < 180


async def test_entries_that_read_alike_are_found_from_stored_vectors(munin, owner):
    await log(owner, *CHORES, "We use PostgreSQL for the billing data.")
    await log(owner, "Postgres holds the invoices.", namespace="notes/elsewhere")
    entry = await log(owner, DECISION)
    await munin.until_embedded()

    alike = await munin.memory.scan(
        local_owner("test"), lambda reader: similar(reader, reader.entry(entry), limit=3)
    )

    assert ["Postgre" in other.entry.content for other in alike] == [True, True, False]
    assert alike[0].closeness > 0.5 > alike[2].closeness


async def test_an_english_model_offers_nothing_for_being_in_the_same_script(model, munin, owner):
    for text in (
        "Купить молоко и хлеб",
        "Ремонт крыши в мае",
        "東京の歯医者は火曜日です",
        "猫の餌を買う",
    ):
        await owner.call("memory_log", namespace="notes/home", content=text)
    await munin.until_embedded()

    for query, count in (("молоко", 1), ("歯医者", 1), ("пароль роутера", 0)):
        assert len((await owner.call("memory_query", query=query))["results"]) == count
