import pytest

from tests.features.night.notes import (
    DIARY,
    ROOF,
    SHED,
    approve,
    assert_fact,
    correct,
    decline,
    facts,
    forget,
    found,
    kinds,
    log,
    twins,
    undo,
)


async def synthesis(client, namespace=SHED):
    return await client.call("memory_read", namespace=namespace, key="synthesis")


async def test_a_merge_keeps_both_originals_and_can_be_undone(owner, sleep):
    await twins(owner)
    [merge] = await sleep()
    assert len(await found(owner, "roof leaks")) == 2

    await approve(owner, merge)

    assert [hit["key"] for hit in await found(owner, "roof leaks")] == ["first"]
    assert (await owner.call("memory_read", namespace=SHED, key="second"))["content"] == ROOF
    assert await sleep() == []
    await undo(owner, merge)
    assert len(await found(owner, "roof leaks")) == 2
    assert await sleep() == []


async def test_no_merge_brings_back_what_the_duplicate_replaced(owner, sleep):
    old = await log(owner, "Alpha")
    await twins(owner)
    [merge] = await sleep()
    await owner.call("memory_write", namespace=SHED, key="third", content=ROOF, replaces=old)
    second = await owner.call("memory_read", namespace=SHED, key="second")
    link = {"subject": second["id"], "predicate": "replaces", "object": old}
    await owner.call("memory_fact", action="link", **link)

    approval = {"action": "approve", "proposal_id": merge["id"]}
    assert await owner.refused("memory_review", **approval) == "target_conflict"
    assert "merge" not in kinds(p for p in await sleep() if p["id"] != merge["id"])


async def test_a_log_is_merged_into_the_fuller_one(owner, sleep):
    short = await log(owner, ROOF)
    full = await log(owner, f"{ROOF} Buckets help.")
    [merge] = await sleep()

    await approve(owner, merge)

    assert [hit["id"] for hit in await found(owner, "roof leaks")] == [full]
    assert (await owner.call("memory_get", id=short))["content"] == ROOF
    await undo(owner, merge)
    assert await sleep() == []


@pytest.mark.parametrize(
    ("one", "other"),
    [("is 8080", "is 8081"), ("is open", "is not open"), ("is with Anna", "is with Maria")],
)
async def test_notes_that_differ_in_a_particular_are_not_merged(owner, sleep, one, other):
    for ending in (one, other):
        await log(owner, f"The garden camera's streaming port behind the kitchen router {ending}.")

    assert kinds(await sleep()) == ["replace"]


async def test_entries_that_mean_the_same_are_linked_in_other_words(model, munin, owner, sleep):
    roof = await log(owner, "Rain is leaking through the roof of the shed.")
    drip = await log(owner, "Water drips from the shed's ceiling during storms.", "notes/garden")
    await log(owner, "The quarterly tax return has been filed.", "notes/money")
    await munin.until_embedded()
    [link] = await sleep()

    await approve(owner, link)

    related = await owner.call("memory_graph", action="relate", subject=roof, other=drip)
    assert related["paths"][0][0]["predicate"] == "related_to"


async def test_what_recurs_is_noted_once_and_never_again_if_declined(owner, sleep, clock):
    for _ in range(4):
        await log(owner, "The backup failed because the disk was full.")
        clock.advance(days=1)
    [pattern] = await sleep()
    assert pattern["operation_type"] == "pattern"

    await decline(owner, pattern)
    await log(owner, "The backup failed because the disk was full.")

    assert await sleep() == []


async def test_decisions_are_distilled_and_forgotten_with_a_source(munin, owner, sleep):
    choices = ("use slate tiles", "paint it ochre", "skip the zanzibar window")
    ids = [await log(owner, f"Long day. We decided to {choice}.") for choice in choices]
    [distil] = await sleep()

    applied = await approve(owner, distil)

    note = (await owner.call("memory_get", id=applied["applied_entry_id"]))["content"]
    assert note.splitlines()[0] == "- 2030-06-15: We decided to use slate tiles."
    await forget(munin, id=ids[2])
    assert b"zanzibar" not in munin.bytes_on_disk()


async def test_the_older_of_two_conflicting_facts_is_ended(owner, sleep):
    await assert_fact(owner, "collector", "runs_on", "laptop", valid_from="2030-01-01")
    await assert_fact(owner, "collector", "runs_on", "pi", valid_from="2030-03-01")
    for library in ("numpy", "sqlite"):
        await assert_fact(owner, "collector", "uses", library)
    [conflict] = await sleep()

    await approve(owner, conflict)

    assert await facts(owner, "collector") == ["runs_on pi", "uses numpy", "uses sqlite"]
    then = await owner.call("memory_graph", action="about", subject="laptop", as_of="2030-02-01")
    assert len(then["facts"]) == 1
    assert await sleep() == []


async def test_every_line_of_a_busy_projects_synthesis_quotes_one_of_its_logs(munin, owner, sleep):
    logs = {await log(owner, text): text for text in DIARY}
    await log(owner, "Too quiet to sum up.", "projects/fence")
    await log(owner, "A note from the web.", tags=["untrusted"])
    await log(await munin.unrestricted_owner(), "The price.", classification="client-restricted")
    await sleep()

    read = await synthesis(owner)

    assert read["source_ids"] == list(logs)
    for line, text in zip(read["content"].splitlines(), DIARY, strict=True):
        assert line.removeprefix("- 2030-06-15: ") in text
    assert not (await synthesis(owner, "projects/fence"))["found"]
    assert (await owner.call("memory_orient"))["overnight"] == "The night summed up 1 project."


async def test_the_synthesis_follows_corrections_and_forgetting(munin, owner, sleep):
    ids = [await log(owner, text) for text in [*DIARY, "Planted a zanzibar fig."]]
    await sleep()
    await correct(owner, ids[3], "Hung the gate instead.")

    assert await sleep() == []
    content = (await synthesis(owner))["content"]
    assert "gate" in content
    assert "hinges" not in content
    await forget(munin, id=ids[5])
    assert b"zanzibar" not in munin.bytes_on_disk()
    await sleep()
    assert "gate" in (await synthesis(owner))["content"]


@pytest.mark.parametrize("change", [{"content": "Mine."}, {"patch": {"content_append": "Mine."}}])
async def test_a_synthesis_that_someone_wrote_in_is_left_alone(owner, sleep, change):
    for text in DIARY:
        await log(owner, text)
    await sleep()
    await owner.call("memory_write", namespace=SHED, key="synthesis", **change)
    await log(owner, "We decided to add a porch.")

    await sleep()

    assert (await synthesis(owner))["content"].endswith("Mine.")


async def test_consolidation_still_takes_in_quoted_logs_and_keeps_the_key(munin, owner, sleep, llm):
    await munin.memory.store_settings({"MUNIN_NIGHT_FACTS": "off"})
    for text in DIARY:
        await log(owner, text)
    await sleep()
    await munin.memory.store_settings({"MUNIN_CONSOLIDATION_ENABLED": "true"})
    llm.script = [{"status_content": "The shed stands."}]

    assert (await munin.run_job("consolidation")).result == "took in 5 logs"
    await munin.memory.store_settings({"MUNIN_CONSOLIDATION_ENABLED": None})
    await log(owner, "We decided to add a porch.")
    await sleep()
    assert (await synthesis(owner))["content"] == "The shed stands."


async def test_a_proposal_goes_to_the_one_who_owns_its_sources(munin, owner, sleep):
    kim = await munin.member("kim", {"users/kim/*": "rw", "shared/*": "rw"})
    await twins(kim, namespace="users/kim/notes")
    for client in (kim, owner):
        await log(client, "Bring the blue ladder back to the library.", "shared/house")

    assert await sleep() == []
    assert "overnight" not in await owner.call("memory_orient")
    [merge] = await sleep(kim)
    assert merge["target_namespace"] == "users/kim/notes"
    await approve(kim, merge)


async def test_a_proposal_takes_the_highest_level_of_its_sources(munin, sleep):
    trusted, plain = await munin.unrestricted_owner(), await munin.token_for("owner")
    await log(trusted, ROOF)
    await log(trusted, ROOF, "clients/acme")

    [link] = await sleep(trusted)

    assert link["classification"] == "client-confidential"
    assert "overnight" not in await plain.call("memory_orient")
    assert (await plain.call("memory_review", action="list"))["proposals"] == []


async def test_letters_are_not_material(owner, sleep):
    for _ in range(2):
        await owner.call("memory_message", action="send", to=SHED, content=ROOF)
    await log(owner, ROOF)

    assert await sleep() == []
