"""What a server keeps of the index in memory never changes an answer."""

import asyncio
import random
import threading

import pytest

from munin_py.core.access.caller import local_owner
from munin_py.core.memory.draft import Draft
from munin_py.core.memory.writing import save
from munin_py.core.search.candidates import find_candidates
from munin_py.core.search.comparing import guess
from munin_py.core.search.occurrences import stored_occurrences
from munin_py.core.search.request import Filters
from munin_py.core.search.word_index import stems
from munin_py.ground.text.names import Scope
from tests.core.search.asking import CHORES, found, log

QUERIES = ["smoke alarm battery", "bicycle basket", "swim", "window hedge pool", "house"]
WORDS = [*" ".join(CHORES).split(), "boathouse", "household", "swimsuit", "Fenster", "alarmé"]


async def answers(client):
    asked = [{"query": query} for query in QUERIES] + [{"query": "pool", "tags": ["red"]}]
    return [
        [
            (hit["id"], hit["match"].get("lexical_score"), hit["match"].get("semantic_distance"))
            for hit in (await client.call("memory_query", explain=True, **arguments))["results"]
        ]
        for arguments in asked
    ]


async def change_something(client, draw):
    text = " ".join(draw.choices(WORDS, k=draw.choice([4, 12, 200])))
    place = {"namespace": draw.choice(["notes/home", "notes/boat"]), "key": f"k{draw.randrange(3)}"}
    await client.call("memory_write", **place, content=text, tags=draw.choice([["red"], ["blue"]]))
    match draw.randrange(4):
        case 0:
            await log(client, text[:100])
        case 1:
            await client.delete(**place)
        case 2:
            await client.call("memory_write", **place, content=text, tags=["red", "pool"])


@pytest.mark.parametrize("cost_of_a_vector", [0, 10**6])
async def test_answers_follow_what_this_and_another_process_write(
    model, start, monkeypatch, cost_of_a_vector
):
    monkeypatch.setattr("munin_py.core.search.vectors.COST_OF_A_VECTOR", cost_of_a_vector)
    monkeypatch.setattr("munin_py.core.search.occurrences.MOST_FOLLOWED", 20)
    draw = random.Random(1)
    async with start() as munin, start(MUNIN_SEARCH_CACHE_MB=0) as other:
        for _ in range(16):
            writing = draw.choice([munin, other])
            await change_something(writing.owner, draw)
            await writing.until_embedded()
            kept = await answers(munin.owner)
            assert kept == await answers(other.owner)

    async with start() as restarted:
        await restarted.until_embedded()
        assert all(kept)
        assert await answers(restarted.owner) == kept


async def test_the_first_few_occurrences_of_a_word_follow_what_is_written(munin, monkeypatch):
    monkeypatch.setattr("munin_py.core.search.occurrences.MOST_FOLLOWED", 20)

    def check(reader, filters):
        with find_candidates(reader, filters, searching=False) as candidates:
            for stem in stems(reader.db, list(WORDS)):
                stored = stored_occurrences(reader.db, (stem, stem))
                whole = [passage for passage in stored if candidates.included[passage]]
                for most in (1, 5, 40):
                    assert candidates.occurrences(stem, most=most).tolist() == whole[:most]

    monkeypatch.setattr("munin_py.core.search.candidates.COST_OF_A_TEXT", 10**6)
    draw = random.Random(2)
    for _ in range(30):
        await change_something(munin.owner, draw)
        await munin.memory.scan(local_owner("test"), check, Filters())
        await munin.memory.scan(local_owner("test"), check, Filters(Scope("notes/boat")))


async def test_a_write_that_was_rolled_back_is_not_found_in_what_takes_its_place(munin, owner):
    await log(owner, "The kayak is red.")
    assert await found(owner, "kayak") == ["The kayak is red."]

    def fail(writer):
        guess(writer, save(writer, Draft("notes/home", content="The kayak is blue.")).entry)
        raise OSError

    with pytest.raises(OSError):
        await munin.memory.write(local_owner("test"), fail)
    await log(owner, "Tulips.", tags=["role:assistant"])

    assert await found(owner, "kayak") == ["The kayak is red."]


async def test_a_search_does_not_wait_for_a_long_one_and_neither_disturbs_the_other(model, munin):
    def long_search(reader):
        with find_candidates(reader, Filters(), searching=True) as candidates:
            before = candidates.cards["entry"].copy()
            began.set()
            assert may_end.wait(60)
            return (candidates.cards["entry"] == before).all()

    began, may_end, draw = threading.Event(), threading.Event(), random.Random(3)
    await log(munin.owner, *CHORES)
    long = asyncio.create_task(munin.memory.scan(local_owner("long"), long_search))
    await asyncio.to_thread(began.wait)
    try:
        for _ in range(6):
            await change_something(munin.owner, draw)
        await munin.until_embedded()
        meanwhile = await answers(munin.owner)
    finally:
        may_end.set()

    assert await long
    assert all(meanwhile[:-1])
    assert await answers(munin.owner) == meanwhile


async def test_more_changes_than_are_listed_are_found_too(start):
    async with start() as munin, start() as other:
        await log(munin.owner, "Kayak")
        assert await found(munin.owner, "kayak") == ["Kayak"]

        await log(other.owner, "Kayak paddle")
        for _ in range(7):
            await log(other.owner, "Row your boat. " * 6000)
        await log(other.owner, "Kayak rack")

        assert set(await found(munin.owner, "kayak")) == {"Kayak", "Kayak paddle", "Kayak rack"}


async def test_a_small_project_is_searched_by_its_own_texts_as_by_the_index(start, monkeypatch):
    texts = [
        "The keys to the boathouse are hidden; hoping the key fits. Keying it in on 3 May 2025.",
        "Set max_pool_size on 10.0.0.7, and getUserName in C++ or C#. Happy, happier, happiness.",
        "Die Häuser an der Hauptstraße. Ein Haus. 東京都に住んでいます。 Книги и книга.",
        "Anna: I always prefer rowing. " * 40,
    ]
    queries = ["key", "house", "hope boat", "pool size", "10.0.0.7", "user name c++", "happy row"]
    queries += [
        "Haus Straße",
        "東京",
        "都",
        "книгами",
        "3 May 2025",
        "boathuose",
        "advice for Anna",
    ]

    async def in_project(client):
        asked = {"namespace": "notes/boat", "tags": ["red"], "explain": True}
        return [
            [(hit["id"], hit["match"].get("lexical_score")) for hit in answer["results"]]
            for answer in [await client.call("memory_query", query=q, **asked) for q in queries]
        ]

    async with start(MUNIN_LANGUAGES="en,de,ru") as munin:
        await log(munin.owner, *texts, namespace="notes/boat", tags=["red"])
        await log(munin.owner, *texts, *CHORES, tags=["red"])
        monkeypatch.setattr("munin_py.core.search.candidates.COST_OF_A_TEXT", 10**6)
        by_index = await in_project(munin.owner)
        monkeypatch.setattr("munin_py.core.search.candidates.COST_OF_A_TEXT", 0)

        assert all(by_index)
        assert await in_project(munin.owner) == by_index


async def test_past_a_limit_the_commonest_word_is_left_out_whatever_is_hidden(munin, monkeypatch):
    monkeypatch.setattr("munin_py.core.search.occurrences.PIECE", 3)
    monkeypatch.setattr("munin_py.core.search.terms.MOST_OCCURRENCES", 8)
    member = await munin.member("kim", {"shared/*": "rw"})
    await log(munin.owner, *(f"Red kayak {n}" for n in range(9)))
    await log(member, "Red kayak", "Blue kayak", "Red sail", "Red oar", namespace="shared/boat")
    assert await found(member, "red kayak") == ["Red kayak"]

    await log(member, *(f"Red buoy {n}" for n in range(9)), namespace="shared/boat")

    assert set(await found(member, "red kayak")) == {"Red kayak", "Blue kayak"}
    assert len(await found(member, "red")) == 8
