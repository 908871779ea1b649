"""A memory in other languages than English, and changing its model while it is in use."""

import asyncio
import shutil

import pytest
from sentencepiece import SentencePieceProcessor

from munin_py.core.embedding.unigram import UnigramTokenizer, write_tables
from munin_py.core.search import model_change
from munin_py.ground.errors import BadSetting
from munin_py.ground.settings import Settings
from munin_py.ground.settings.search import Searching
from tests.core.search.asking import CHORES, embedding, found, log, previews

GERMAN = [
    "Der Ersatzschlüssel liegt unter dem blauen Blumentopf.",
    "Die Heizung wird im Oktober vom Monteur gewartet.",
    "Oma hat eine Allergie gegen Penizillin und darf es nicht nehmen.",
]
ALARM = "The smoke alarm has a new battery."


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(model_change, "POLL_SECONDS", 0.02)


@pytest.fixture
def paused(monkeypatch):
    """Holds a change of model after its first batch, until `go_on` is set."""

    class Pause:
        reached, go_on, batches = asyncio.Event(), asyncio.Event(), 0

    async def embed_batch(embedder, batch, embed=model_change.embed_batch):
        if Pause.batches:
            Pause.reached.set()
            await Pause.go_on.wait()
        Pause.batches += 1
        await embed(embedder, batch)

    monkeypatch.setattr(model_change, "embed_batch", embed_batch)
    monkeypatch.setenv("MUNIN_EMBEDDINGS_BATCH_SIZE", "4")
    return Pause


async def speak(munin, languages):
    await munin.memory.store_settings({"MUNIN_LANGUAGES": languages})


async def first_by_meaning(client, query):
    answer = await client.call("memory_query", query=query)
    assert "search_mode_actual" not in answer
    return previews(answer)[0]


def test_languages_are_codes(monkeypatch):
    monkeypatch.setenv("MUNIN_LANGUAGES", "EN-gb, de_AT,nb,de")
    assert Settings().of(Searching).languages == ("en", "de", "no")

    monkeypatch.setenv("MUNIN_LANGUAGES", "english,german")
    with pytest.raises(BadSetting, match=r"MUNIN_LANGUAGES.*en,de"):
        Settings()


def test_tokens_are_those_that_sentencepiece_gives(multilingual_cache, tmp_path):
    [vocabulary] = multilingual_cache.glob("ibm-granite/*/sentencepiece.bpe.model")
    write_tables(vocabulary, tmp_path)
    ours, theirs = UnigramTokenizer(tmp_path), SentencePieceProcessor(model_file=str(vocabulary))

    for text in [
        *GERMAN,
        "",
        " a\tb\r\nｃ ",
        "烟雾报警器的电池，好。",
        "สวัสดี नमस्ते",
        "𓀀𓀀 ½ <s> 👍🏽",
    ]:
        expected = [piece + 1 if piece else 3 for piece in theirs.encode(text)]
        assert ours.encode(text, None).ids == [0, *expected, 2]
    assert len(ours.encode("why " * 500, "好" * 5000).ids) == 200


async def test_a_note_is_found_from_another_language(multilingual, start):
    async with start(MUNIN_LANGUAGES="en,de,es,zh") as munin:
        await log(munin.owner, *CHORES, *GERMAN)
        await munin.until_embedded()

        for query, note in [
            ("where is the spare key", GERMAN[0]),
            ("¿A qué medicamento es alérgica la abuela?", GERMAN[2]),
            ("Hat der Rauchmelder eine neue Batterie?", ALARM),
            ("烟雾报警器的电池", ALARM),
        ]:
            answer = await munin.owner.call("memory_query", query=query)
            assert previews(answer)[0] == note
            assert not answer["results"][0].get("weak")
            assert "reads only English" not in answer.get("warning", "")


@pytest.mark.parametrize(
    ("language", "query", "note", "other"),
    [
        ("de", "Häusern", "Das Haus ist gelb.", "Die Haut ist trocken."),
        ("de", "Medikamenten", "Das Medikament steht oben.", "Die Medien berichten."),
        ("sv", "bilarna", "Bilen är röd.", "Bilden är fin."),
        ("es", "vacunaciones", "La vacunación fue ayer.", "La vaca come."),
        ("ru", "книгами", "Книга на столе.", "Кнопка сломана."),
        ("tr", "anahtarları", "Anahtar masada.", "Anadolu büyük."),
        ("fi", "talossa", "Talon katto vuotaa.", "Talvi tulee."),
    ],
)
async def test_a_keyword_is_found_with_another_ending(start, language, query, note, other):
    async with start() as munin:
        await log(munin.owner, note, other)
        await speak(munin, f"en,{language}")

        answer = await munin.owner.call("memory_query", query=query)

        assert previews(answer) == [note]
        assert "corrected" not in answer


async def test_the_small_words_of_a_question_are_those_of_its_own_language(start):
    async with start(MUNIN_LANGUAGES="en,de,es") as munin:
        notes = ["Wo ist das denn?", "Kind: Zimmer 4.", "Son: size 9.", "Daughter: size 7."]
        await log(munin.owner, *notes)

        assert await found(munin.owner, "Wo ist das Kind?") == ["Kind: Zimmer 4."]
        assert await found(munin.owner, "son size") == ["Son: size 9."]


async def test_a_search_says_when_much_is_in_a_language_that_the_model_does_not_read(model, munin):
    async def warning(client):
        return (await client.call("memory_query", query="battery")).get("warning", "")

    kim = await munin.member("kim", {"users/kim/*": "rw"})
    await log(munin.owner, *CHORES, GERMAN[0])
    assert "reads only English" not in await warning(munin.owner)

    await log(munin.owner, *GERMAN[1:])

    assert "Much of this memory is in German" in await warning(munin.owner)
    assert "German" not in await warning(kim)


async def test_search_by_meaning_goes_on_through_a_change_of_model(multilingual, paused, munin):
    owner, note = munin.owner, {"namespace": "notes/home", "key": "pet"}
    await owner.call("memory_write", **note, content="We have a goldfish.")
    await log(owner, "The boiler was serviced.")
    await log(owner, *CHORES, *GERMAN)
    await munin.until_embedded()

    await speak(munin, "en,de")
    await paused.reached.wait()
    health = await embedding(owner)
    assert (health["reembed_in_progress"], health["counts"]["pending"]) == (True, 7)
    assert await first_by_meaning(owner, "fire detector") == ALARM
    await owner.call("memory_write", **note, content="Our puppy is a beagle.")

    paused.go_on.set()
    while (await embedding(owner))["reembed_in_progress"]:
        assert await first_by_meaning(owner, "smoke detector") == ALARM
    await munin.until_embedded()

    assert await first_by_meaning(owner, "where is the spare key") == GERMAN[0]
    assert await first_by_meaning(owner, "Hund") == "Our puppy is a beagle."
    assert (await embedding(owner))["counts"]["generated"] == 11


async def test_a_change_goes_on_after_a_restart_and_the_old_model_answers(
    multilingual, paused, start
):
    async with start() as munin:
        await log(munin.owner, *CHORES, *GERMAN)
        await munin.until_embedded()
        await speak(munin, "en,de")
        await paused.reached.wait()

    paused.reached.clear()
    async with start() as munin:
        await paused.reached.wait()
        assert (await embedding(munin.owner))["counts"]["pending"] == 5
        assert await first_by_meaning(munin.owner, "fire detector") == ALARM

        paused.go_on.set()
        await munin.until_embedded()
        assert await first_by_meaning(munin.owner, "where is the spare key") == GERMAN[0]


async def test_a_change_can_be_taken_back(multilingual, paused, munin):
    await log(munin.owner, *CHORES, *GERMAN)
    await munin.until_embedded()
    await speak(munin, "en,de")
    await paused.reached.wait()

    await speak(munin, "en")
    paused.go_on.set()

    kept = "SELECT count(*) FROM next_vectors"
    async with asyncio.timeout(30):
        while await munin.memory.database.read(lambda db: db.execute(kept).get):
            assert await first_by_meaning(munin.owner, "fire detector") == ALARM
    assert (await embedding(munin.owner))["status_reason"] == "ok"


async def test_the_old_model_stays_while_the_new_one_cannot_be_had(model_cache, start, tmp_path):
    english = "sentence-transformers"
    shutil.copytree(model_cache / english, tmp_path / "data/models" / english)
    offline = {"MUNIN_EMBEDDINGS_LOCAL_ONLY": True, "MUNIN_RERANKER_ENABLED": False}
    async with start(MUNIN_EMBEDDINGS_ENABLED=True, **offline) as munin:
        await log(munin.owner, "We have a goldfish.")
        await munin.until_embedded()

    async with start(MUNIN_LANGUAGES="en,de") as munin:
        await log(munin.owner, *CHORES)
        async with asyncio.timeout(30):
            while "still in use" not in (await embedding(munin.owner))["status_reason"]:
                pass

        assert await first_by_meaning(munin.owner, "fire detector") == ALARM
        problems = (await munin.owner.call("memory_health"))["problems"]
        [problem] = [problem for problem in problems if problem["name"] == "search_model"]
        assert "fetch-model" in problem["fix"]
