import asyncio
import json

import pytest

PLAN = {"namespace": "projects/shed", "key": "roof"}


async def test_a_rewrite_keeps_the_id_and_the_tags(owner):
    first = await owner.call("memory_write", **PLAN, content="Felt", tags=["roof", "Building"])
    second = await owner.call("memory_write", **PLAN, content="Slate")

    entry = await owner.call("memory_read", **PLAN)

    assert (first["status"], second["status"], entry["id"]) == ("created", "updated", first["id"])
    assert entry["content"] == "Slate"
    assert entry["tags"] == ["roof", "Building", "classification:internal"]
    assert entry["created_at"] == first["updated_at"] < entry["updated_at"]


async def test_an_empty_list_clears_the_tags_but_not_a_lifecycle(owner):
    status = {"namespace": "projects/shed", "key": "status"}
    await owner.call("memory_write", **status, content="Built", tags=["Done", "garden"])
    await owner.call("memory_write", **status, content="Built", tags=[])

    tags = (await owner.call("memory_read", **status))["tags"]

    assert tags == ["completed", "classification:internal"]


async def test_a_stale_write_keeps_the_newer_text(owner):
    seen = await owner.call("memory_write", **PLAN, content="Felt")
    newer = await owner.call("memory_write", **PLAN, content="Slate")

    late = await owner.attempt(
        "memory_write", **PLAN, content="Tin", expected_updated_at=seen["updated_at"]
    )

    assert (late["error"], late["current_updated_at"]) == ("conflict", newer["updated_at"])
    assert (await owner.call("memory_read", **PLAN))["content"] == "Slate"


async def test_a_stale_writer_cannot_revive_a_deleted_entry(owner):
    seen = await owner.call("memory_write", **PLAN, content="Felt")
    await owner.delete(**PLAN)

    stale = {"content": "Tin", "expected_updated_at": seen["updated_at"]}

    assert await owner.refused("memory_write", **PLAN, **stale) == "conflict"


async def test_eight_writers_lose_no_increment(owner):
    await owner.call("memory_write", **PLAN, content="0")

    async def increment():
        successes = 0
        for _ in range(10):
            seen = await owner.call("memory_read", **PLAN)
            answer = await owner.attempt(
                "memory_write",
                **PLAN,
                content=str(int(seen["content"]) + 1),
                expected_updated_at=seen["updated_at"],
            )
            assert answer.get("error") in (None, "conflict")
            successes += answer["ok"]
        return successes

    successes = sum(await asyncio.gather(*(increment() for _ in range(8))))

    assert (await owner.call("memory_read", **PLAN))["content"] == str(successes)
    assert successes >= 10


async def test_versions_rise_when_the_clock_goes_back(owner, clock):
    first = await owner.call("memory_write", **PLAN, content="Felt")
    clock.advance(days=-400)
    second = await owner.call("memory_write", **PLAN, content="Slate")
    await owner.delete(**PLAN)
    third = await owner.call("memory_write", **PLAN, content="Tin")

    history = await owner.call("memory_history")

    assert first["updated_at"] < second["updated_at"] < third["updated_at"]
    assert [row["action"] for row in history["entries"]] == ["write", "delete", "update", "write"]


async def test_a_patch_obeys_the_size_limit(owner):
    await owner.call("memory_write", **PLAN, content="x" * 99_999)

    refusal = await owner.attempt("memory_write", **PLAN, patch={"content_append": "y"})

    assert refusal["error"] == "validation_error"
    assert "100001" in refusal["message"]
    assert "100000" in refusal["message"]


async def test_a_patch_keeps_the_expiry_and_a_rewrite_drops_it(owner):
    await owner.call("memory_write", **PLAN, content="Felt", valid_until="2031-01-01T00:00:00Z")
    await owner.call("memory_write", **PLAN, patch={"content_append": "and tar"})
    patched = await owner.call("memory_read", **PLAN)
    await owner.call("memory_write", **PLAN, content="Slate")

    assert (patched["content"], patched["valid_until"][:4]) == ("Felt\nand tar", "2031")
    assert "valid_until" not in await owner.call("memory_read", **PLAN)


@pytest.mark.parametrize(
    "content", ['{"a": 1}', "null", "007", "a\x00b", "one\r\ntwo\r\n", "e\u0301 é", " padded "]
)
async def test_content_is_read_back_exactly(owner, content):
    await owner.call("memory_write", **PLAN, content=content)

    assert (await owner.call("memory_read", **PLAN))["content"] == content


async def test_a_routine_write_gets_a_short_answer(owner):
    written = await owner.call("memory_write", **PLAN, content="The roof is slate.")
    rewritten = await owner.call("memory_write", **PLAN, content="The roof is tin.")
    logged = await owner.call("memory_log", namespace="projects/shed", content="Ordered nails.")

    for answer in (written, rewritten, logged):
        assert len(json.dumps(answer, separators=(",", ":"))) < 250


async def test_a_near_copy_is_pointed_out(owner):
    text = "The gutters drain into the barrel behind the greenhouse through a copper pipe."
    first = await owner.call("memory_write", **PLAN, content=text)

    copy = await owner.call("memory_write", namespace="projects/shed", key="water", content=text)

    assert copy["intake"]["flags"][0]["related_entry_id"] == first["id"]
    assert copy["intake"]["metadata"]["redundancy_flag"] == {
        "existing_key": "roof",
        "similarity": 1,
    }


async def test_a_retried_log_points_out_its_twin(owner, clock):
    log = {"namespace": "projects/shed", "content": "Painted the door."}
    first = await owner.call("memory_log", **log)
    retry = await owner.call("memory_log", **log)
    clock.advance(days=1)

    assert retry["duplicate_of"] == first["id"]
    assert "duplicate_of" not in await owner.call("memory_log", **log)


async def test_an_earlier_event_keeps_both_its_dates(owner):
    log = {"namespace": "projects/shed", "content": "Chose the site."}
    logged = await owner.call("memory_log", **log, occurred_at="2030-03-04")

    entry = await owner.call("memory_get", id=logged["id"])

    assert (entry["occurred_at"][:10], entry["created_at"][:10]) == ("2030-03-04", "2030-06-15")
    assert await owner.refused("memory_log", **log, occurred_at="2030-07-01") == "validation_error"


async def test_a_long_entry_is_read_in_parts(owner):
    content = "".join(f"{n}番目の行\n" for n in range(9000))
    await owner.call("memory_write", **PLAN, content=content)

    parts, offset = [], 0
    while offset is not None:
        part = await owner.call("memory_read", **PLAN, offset=offset)
        parts.append(part["content"])
        offset = part.get("next_offset")
    batch = await owner.call("memory_read_batch", reads=[PLAN] * 20)

    assert "".join(parts) == content
    assert max(len(part.encode()) for part in parts) <= 32_000
    assert sum(len(result["content"].encode()) for result in batch["results"]) <= 32_000
    assert all(result["truncated"] for result in batch["results"])


async def test_a_large_namespace_is_listed_in_pages(owner):
    keys = [f"k{n:03}" for n in range(105)]
    for key in keys:
        await owner.call("memory_write", namespace="notes", key=key, content="text")

    first = await owner.call("memory_list", namespace="notes")
    rest = await owner.call("memory_list", namespace="notes", after_key=first["next_after_key"])

    assert [entry["key"] for entry in first["state_entries"] + rest["state_entries"]] == keys


async def test_logs_stay_in_order_after_waking_with_the_clock_in_the_past(owner, clock):
    diary = {"namespace": "diary"}
    await owner.call("memory_log", **diary, content="First")
    clock.advance(days=-400)
    clock.is_synced = False

    for content in ("Second", "Third"):
        await owner.call("memory_log", **diary, content=content)

    recent = (await owner.call("memory_list", **diary))["log_summary"]["recent"]
    assert [log["content_preview"] for log in recent] == ["Third", "Second", "First"]


async def test_a_write_with_something_to_point_out_names_its_writer(owner):
    stored = await owner.call("memory_write", namespace="a/b/c/d", key="deep", content="Slate")

    assert stored["provenance"] == {"principal_id": "owner", "owner_principal_id": "owner"}


async def test_listing_a_parent_names_what_lies_below_it(owner):
    await owner.call("memory_write", **PLAN, content="Slate")

    listed = await owner.call("memory_list", namespace="projects/")

    assert listed["namespaces_below"] == ["projects/shed"]


async def test_a_zero_time_is_refused_by_name(owner):
    refusal = await owner.attempt(
        "memory_log", namespace="diary", content="Dug", occurred_at="0001-01-01T00:00:00Z"
    )

    assert (refusal["error"], refusal["message"][:11]) == ("validation_error", "occurred_at")


async def test_versions_and_history_keep_their_order_across_a_boot_in_the_past(start, clock):
    stamps = []
    for days, is_synced in ((0, True), (-400, False), (500, True)):
        clock.advance(days=days)
        clock.is_synced = is_synced
        async with start() as munin:
            for _ in range(2):
                written = await munin.owner.call("memory_write", **PLAN, content=str(len(stamps)))
                stamps.append(written["updated_at"])
            history = await munin.owner.call("memory_history", namespace="projects", cursor=0)
            said = [await munin.owner.call("memory_read", **PLAN, as_of=at) for at in stamps]

    assert [row["timestamp"] for row in history["entries"]] == stamps == sorted(set(stamps))
    assert [version["content"] for version in said] == list("012345")


async def test_an_event_can_be_dated_while_the_clock_is_behind(owner, clock):
    clock.advance(days=-400)
    clock.is_synced = False

    logged = await owner.call(
        "memory_log", namespace="diary", content="Chose the site.", occurred_at="2030-03-04"
    )

    (hit,) = (await owner.call("memory_query", query="site"))["results"]
    assert (hit["id"], hit["occurred_at"][:10]) == (logged["id"], "2030-03-04")


async def test_a_sentence_without_spaces_is_not_told_that_it_says_little(owner):
    sentence = await owner.call(
        "memory_log", namespace="home", content="明日は東京の歯医者に行きます"
    )
    word = await owner.call("memory_log", namespace="home", content="Yes")

    assert "intake" not in sentence
    assert word["intake"]["flags"][0]["check"] == "low_relevance"


async def test_adding_to_an_expired_entry_says_that_it_will_not_be_found(owner, clock):
    key = {"namespace": "home", "key": "list"}
    await owner.call("memory_write", **key, content="Eggs", valid_until="2030-06-16")
    clock.advance(days=5)

    added = await owner.call("memory_write", **key, patch={"content_append": "Hay"})

    assert "has expired" in added["warnings"][0]
