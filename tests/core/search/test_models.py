"""Fetching, changing and losing the model."""

import asyncio
import json
import shutil
import threading
from pathlib import Path

import apsw
import onnx.parser
import pytest

from munin_py.core.embedding.catalogue import chosen_reranker
from munin_py.core.search.models import Models
from tests.core.search.asking import CHORES, embedding, found, log, previews
from tests.harness import run_command

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr("munin_py.core.search.embedding_work.FIRST_RETRY_SECONDS", 0.01)
    monkeypatch.setattr("munin_py.core.search.embedding_work.LONGEST_RETRY_SECONDS", 0.05)
    monkeypatch.setattr("munin_py.core.search.embedding_work.POLL_SECONDS", 0.05)
    monkeypatch.setattr("munin_py.core.search.model_change.POLL_SECONDS", 0.05)


async def until_health(client, condition):
    async with asyncio.timeout(60):
        while not condition(health := await embedding(client)):
            pass
    return health


async def test_a_missing_model_leaves_writes_and_keywords_working_and_health_says_why(start):
    async with start(MUNIN_EMBEDDINGS_ENABLED=True, MUNIN_EMBEDDINGS_LOCAL_ONLY=True) as munin:
        await log(munin.owner, "Kayak")

        health = await until_health(munin.owner, lambda health: health["stuck"])

        assert await found(munin.owner, "kayak") == ["Kayak"]
        assert "fetch-model" in health["status_reason"]
        assert health["counts"]["pending"] == 1
        assert not (await munin.owner.call("memory_status"))["features"]["embeddings"]
        problems = (await munin.owner.call("memory_health"))["problems"]
        assert "search_by_meaning" in [problem["name"] for problem in problems]


def test_a_file_that_differs_from_its_pin_is_never_run(model, model_cache, onnx_model, tmp_path):
    shutil.copytree(model_cache / onnx_model, tmp_path / "cache" / onnx_model)
    with (tmp_path / "cache" / onnx_model / "onnx/model_quantized.onnx").open("ab") as file:
        file.write(b"\0")

    fetched = run_command(
        *("munin-memory", "fetch-model"),
        MUNIN_EMBEDDINGS_CACHE_DIR=str(tmp_path / "cache"),
        MUNIN_EMBEDDINGS_MODEL=onnx_model,
    )

    assert fetched.returncode == 1
    assert "pinned SHA-256" in fetched.stderr
    assert not list(tmp_path.rglob("weights"))


def test_a_built_graph_that_has_changed_is_never_run(model, model_cache, tmp_path):
    for name in (MINILM, RERANKER):
        shutil.copytree(model_cache / name, tmp_path / "cache" / name)
    [weights] = (tmp_path / "cache" / RERANKER).glob("*/weights")
    with weights.open("r+b") as file:
        file.write(b"damage")

    fetched = run_command(
        "munin-memory", "fetch-model", MUNIN_EMBEDDINGS_CACHE_DIR=str(tmp_path / "cache")
    )

    assert fetched.returncode == 1
    assert "has changed since it was built" in fetched.stderr
    assert not weights.exists()


async def test_a_graph_built_from_safetensors_scores_as_its_makers_publish(model, munin):
    reranker = await munin.memory.part(Models).reranker(chosen_reranker(munin.memory.settings))

    scores = await reranker.judge(
        "How many people live in Berlin?",
        [
            "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 "
            "square kilometers.",
            "Berlin is well known for its museums.",
        ],
    )

    assert scores == pytest.approx([8.61, -4.32], abs=0.4)


async def test_a_deep_search_does_not_wait_for_a_reranker_to_be_downloaded(
    model_cache, start, tmp_path
):
    shutil.copytree(model_cache / MINILM, tmp_path / "data/models" / MINILM)
    async with start(MUNIN_EMBEDDINGS_ENABLED=True, MUNIN_EMBEDDINGS_LOCAL_ONLY=True) as munin:
        await log(munin.owner, "Kayak one.", "Kayak two.")
        await munin.until_embedded()

        answer = await munin.owner.call("memory_query", query="kayak", depth="deep")

    assert answer["returned"] == 2
    assert "has not been downloaded yet" in answer["warning"]


async def test_a_model_in_a_folder_is_prepared_by_the_server(model_cache, onnx_model, start):
    folder = model_cache / onnx_model
    settings = {"MUNIN_EMBEDDINGS_MODEL": folder, "MUNIN_EMBEDDINGS_DIMENSIONS": 200}
    async with start(
        MUNIN_EMBEDDINGS_ENABLED=True, MUNIN_RERANKER_ENABLED=False, **settings
    ) as munin:
        await log(munin.owner, *CHORES)
        await munin.until_embedded()

        first, *_ = await found(munin.owner, "fire detector")
        assert first == "The smoke alarm has a new battery."
        assert (await munin.owner.call("memory_status"))["features"]["hybrid_search"]


IN_OTHER_WORDS = {
    "how big is the garden": "The plot measures 340 m2.",
    "how old is my uncle": "Tobias was born in 1951.",
    "who is my boss": "I report to Henrietta.",
    "what car do I have": "Picked up the Octavia today.",
    "what do I earn": "Offer signed at 52k.",
    "which bank do I use": "Everything is with Santander.",
    "what is my job": "Twelve years as a radiographer.",
    "what pet do we have": "Brought a beagle home.",
    "where do I live": "Last boxes carried into 4 Mill Lane.",
    "who is my doctor": "Registered at Elm Surgery with Okafor.",
    "which editor do I use": "Went over to Helix for good.",
    "where is the site hosted": "Cutover to Hetzner is done.",
    "what is my diet": "Gave up meat and fish in May.",
    "who does my taxes": "Omar files the return.",
    "what is the rent": "The landlord wants 940 from June.",
    "which phone do I have": "Unboxed the Pixel 9.",
}


async def test_a_store_of_1_0_changes_over_to_a_model_that_knows_notes(model, onnx_model, start):
    async def answered(owner):
        return sum(
            [
                (await found(owner, question, search_mode="semantic"))[:1] == [note]
                for question, note in IN_OTHER_WORDS.items()
            ]
        )

    async with start(MUNIN_EMBEDDINGS_MODEL=onnx_model) as munin:
        await log(munin.owner, *IN_OTHER_WORDS.values(), *CHORES)
        await munin.until_embedded()
        before = await answered(munin.owner)

    async with start(MUNIN_EMBEDDINGS_MODEL="") as munin:
        models = munin.memory.part(Models)
        await until_health(munin.owner, lambda _: models.embedder and not models.changing)

        assert models.embedder.chosen.model == MINILM
        assert await answered(munin.owner) > before


async def test_another_model_embeds_everything_anew(model, start, endpoint):
    async with start() as munin:
        await log(munin.owner, "The car is blue.", *CHORES)
        await munin.until_embedded()

    async with start(**endpoint.settings) as munin:
        assert (await found(munin.owner, "car"))[0] == "The car is blue."
        await munin.until_embedded()

        assert (await found(munin.owner, "automobile"))[0] == "The car is blue."
        assert all(chore in "".join(endpoint.seen) for chore in CHORES)
        assert endpoint.keys == {"Bearer endpoint-key"}

    endpoint.seen.clear()
    async with start() as munin:
        await munin.until_embedded()
        assert not any(chore in "".join(endpoint.seen) for chore in CHORES)


async def test_while_entries_are_embedded_anew_all_works_and_health_says_so(start, endpoint):
    async with start(**endpoint.settings) as munin:
        await munin.until_embedded()
    async with start(MUNIN_EMBEDDINGS_ENABLED=False) as munin:
        await log(munin.owner, "The slow ferry leaves at noon.")

    async with start(**{**endpoint.settings, "MUNIN_EMBEDDINGS_MODEL": "another"}) as munin:
        health = await until_health(munin.owner, lambda health: health["reembed_in_progress"])
        await log(munin.owner, "The car is blue.")

        assert "embedded anew" in health["status_reason"]
        assert await found(munin.owner, "ferry") == ["The slow ferry leaves at noon."]
        assert (await found(munin.owner, "car"))[0] == "The car is blue."

        endpoint.go_on.set()
        await munin.until_embedded()
        assert not (await embedding(munin.owner))["reembed_in_progress"]


async def test_health_is_not_ok_until_the_database_is_set_up_for_the_model(
    start, endpoint, monkeypatch
):
    monkeypatch.setattr("munin_py.core.embedding.models.UNRELATED", ["One.", "Two.", "A slow one."])
    async with start(**endpoint.settings) as munin:
        health = await until_health(munin.owner, lambda health: health["embedding_available"])
        assert "not set up" in health["status_reason"]

        endpoint.go_on.set()
        await until_health(munin.owner, lambda health: health["status_reason"] == "ok")


async def test_a_write_and_an_edit_are_found_before_they_are_embedded(start, endpoint):
    note = {"namespace": "notes/x", "key": "k"}
    async with start(**endpoint.settings) as munin:
        await log(munin.owner, *CHORES)
        await munin.until_embedded()

        for boat in ("ferry", "barge"):
            await munin.owner.call("memory_write", **note, content=f"The slow {boat}.")
            answer = await munin.owner.call("memory_query", query=boat)

            assert previews(answer)[0] == f"The slow {boat}."
            assert "search_mode_actual" not in answer
            assert (await embedding(munin.owner))["counts"]["pending"] == 1


async def test_only_the_changed_passages_of_a_long_entry_are_embedded_again(start, endpoint):
    note = {"namespace": "notes/x", "key": "k"}
    async with start(**endpoint.settings) as munin:
        text = "".join(f"Line {n} of the diary.\n" for n in range(500))
        await munin.owner.call("memory_write", **note, content=text)
        await munin.until_embedded()
        endpoint.seen.clear()

        await munin.owner.call("memory_write", **note, patch={"content_append": "The end."})
        await munin.until_embedded()

        assert 1 <= len(endpoint.seen) <= 3


async def test_an_endpoint_is_not_sent_what_is_confidential(start, endpoint):
    async with start(**endpoint.settings, MUNIN_RERANKER_URL=endpoint.url) as munin:
        await log(munin.owner, "Merger one.", "Merger two.")
        await log(munin.owner, "Merger with Acme.", namespace="clients/acme")
        await munin.until_embedded()

        assert "Merger with Acme." in await found(munin.owner, "merger", depth="deep")
        assert (await embedding(munin.owner))["counts"]["withheld"] == 1
        assert not any("Acme" in text for text in endpoint.seen)


async def test_a_passage_that_the_model_refuses_holds_up_no_other(start, endpoint):
    async with start() as munin:
        await log(munin.owner, "Rat poison.", *CHORES)

    async with start(**endpoint.settings) as munin:
        await munin.until_embedded()

        counts = (await embedding(munin.owner))["counts"]
        assert (counts["failed"], counts["generated"]) == (1, len(CHORES))


@pytest.mark.parametrize("fault", ["down", "garbled"])
async def test_search_outlasts_a_failing_endpoint_and_recovers(start, endpoint, fault):
    async with start(**endpoint.settings) as munin:
        owner = munin.owner
        await munin.until_embedded()
        setattr(endpoint, fault, True)
        await log(owner, "The car is blue.")

        await until_health(owner, lambda health: health["circuit_breaker"] == "tripped")
        answer = await owner.call("memory_query", query="car")
        assert (previews(answer), answer["search_mode_actual"]) == (["The car is blue."], "lexical")

        setattr(endpoint, fault, False)
        await munin.until_embedded()
        assert await found(owner, "automobile") == ["The car is blue."]


async def test_a_full_disk_leaves_search_by_meaning_working(start, endpoint, monkeypatch):
    def refuse(*_):
        refused.set()
        raise apsw.FullError

    refused = threading.Event()
    async with start(**endpoint.settings) as munin:
        await log(munin.owner, "The car is blue.")
        await munin.until_embedded()
        with monkeypatch.context() as full_disk:
            full_disk.setattr("munin_py.core.search.backlog.store_vector", refuse)
            await log(munin.owner, "The boat is red.")
            assert await asyncio.to_thread(refused.wait, 30)

            assert (await found(munin.owner, "automobile"))[0] == "The car is blue."

        await munin.until_embedded()


async def test_another_processes_write_is_found_and_embedded(start, endpoint):
    async with start(**endpoint.settings) as munin:
        await munin.until_embedded()
        await asyncio.to_thread(run_command, "munin-admin", "log", "notes/x", "The car is blue.")

        assert await found(munin.owner, "car") == ["The car is blue."]
        await munin.until_embedded()
        assert await found(munin.owner, "automobile") == ["The car is blue."]


async def test_a_deep_search_is_reranked_and_survives_the_reranker(start, endpoint):
    async with start(MUNIN_RERANKER_URL=endpoint.url) as munin:
        await log(munin.owner, "Kayak winner.", "Kayak one.", "Kayak two.")

        deep = await munin.owner.call("memory_query", query="kayak", depth="deep")
        endpoint.down = True
        unaided = await munin.owner.call("memory_query", query="kayak", depth="deep")

        assert (previews(deep)[0], deep["retrieval"]["reranked"]) == ("Kayak winner.", True)
        assert (previews(unaided)[0], unaided["retrieval"]["reranked"]) == ("Kayak two.", False)
        assert "not reranked" in unaided["warning"]


@pytest.mark.parametrize("logits", ["score", "against, score"])
async def test_a_reranker_in_a_folder_reads_each_passage_after_the_query(
    model_cache, start, tmp_path, logits
):
    """This one counts the word "winner" in the second text of a pair, in one class or two."""
    folder = tmp_path / "reranker"
    (folder / "onnx").mkdir(parents=True)
    tokenizer = Path(shutil.copy(model_cache / MINILM / "tokenizer.json", folder))
    winner = json.loads(tokenizer.read_bytes())["model"]["vocab"]["winner"]
    graph = f"""
        <ir_version: 8, opset_import: ["" : 12]>
        count (int64[1, n] input_ids, int64[1, n] token_type_ids) => (float[1, classes] logits) {{
            winner = Constant <value = int64 {{{winner}}}> ()
            second_text = Mul (input_ids, token_type_ids)
            found = Equal (second_text, winner)
            ones = Cast <to = 1> (found)
            score = ReduceSum <axes = [1]> (ones)
            against = Neg (score)
            logits = Concat <axis = 1> ({logits})
        }}
    """
    onnx.save(onnx.parser.parse_model(graph), folder / "onnx/model_quantized.onnx")

    async with start(MUNIN_RERANKER_MODEL=folder) as munin:
        await log(munin.owner, "Kayak winner.", "Kayak one.", "Kayak two.")

        usual = await munin.owner.call("memory_query", query="kayak")
        deep = await munin.owner.call("memory_query", query="kayak", depth="deep")

    assert (previews(usual)[-1], usual["retrieval"]["reranked"]) == ("Kayak winner.", False)
    assert (previews(deep)[0], deep["retrieval"]["reranked"]) == ("Kayak winner.", True)


async def test_a_model_that_is_no_reranker_is_reported(model, start):
    async with start(MUNIN_RERANKER_MODEL=MINILM) as munin:
        await log(munin.owner, "Kayak one.", "Kayak two.")

        answer = await munin.owner.call("memory_query", query="kayak", depth="deep")

        assert answer["returned"] == 2
        assert "not reranked" in answer["warning"]
