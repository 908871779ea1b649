"""A confirmed replacement, through everything that can happen to its two entries."""

import pytest

from munin_py.core.access.caller import local_owner
from munin_py.core.memory import indexes, sharing
from munin_py.core.memory.replacements import newer_of
from munin_py.features.accounts.people.workspaces import lift

BINS = {"namespace": "home", "key": "bins"}


async def log(client, content, namespace="journal", **more):
    return (await client.call("memory_log", namespace=namespace, content=content, **more))["id"]


def link(newer, older, action="link"):
    return {"action": action, "subject": newer, "predicate": "replaces", "object": older}


@pytest.fixture
def newest(munin):
    """The id of what has replaced an entry, or None."""

    def look(reader, entry_id):
        seq = reader.entry(entry_id).seq
        newer = newer_of(reader, [seq]).get(seq)
        return newer and newer.entry.id

    return lambda entry_id: munin.memory.read(local_owner("test"), look, entry_id)


@pytest.fixture
async def chain(owner):
    """Three entries that share no word, so that nothing is guessed about them."""
    first = (await owner.call("memory_write", **BINS, content="Alpha"))["id"]
    second = await log(owner, "Bravo", replaces=first)
    return first, second, await log(owner, "Charlie", replaces=second)


async def test_a_chain_ends_at_its_newest_entry_and_can_be_undone(owner, chain, newest):
    first, second, third = chain
    assert [await newest(entry) for entry in chain] == [third, third, None]

    await owner.call("memory_fact", **link(third, second, "retract"))
    assert await newest(first) == second
    assert (await owner.call("memory_fact", **link(third, second)))["status"] == "linked"
    assert (await owner.call("memory_fact", **link(third, second)))["status"] == "unchanged"
    assert await newest(first) == third


async def test_the_end_of_a_chain_counts_only_while_it_is_out_of_the_bin(owner, chain, newest):
    first, second, third = chain
    await owner.delete(id=third)
    assert await newest(first) == second
    await owner.call("memory_restore", id=third)
    assert await newest(first) == third


@pytest.mark.parametrize("forever", [False, True])
async def test_removing_the_middle_keeps_the_start_replaced(munin, chain, newest, forever):
    first, second, third = chain
    await (await munin.unrestricted_owner()).delete(id=second, forever=forever)
    assert await newest(first) == third


async def test_a_key_with_a_new_text_is_no_longer_replaced(owner, chain, newest):
    first, _, third = chain
    await owner.call("memory_write", **BINS, patch={"tags_add": ["chores"]})
    assert await newest(first) == third
    await owner.call("memory_write", **BINS, content="Delta")
    assert await newest(first) is None
    await owner.call("memory_write", **BINS, content="Alpha")
    assert await newest(first) == third


async def test_a_corrected_log_keeps_its_place_in_the_chain(owner, chain, newest):
    first, second, third = chain
    seen = await owner.call("memory_get", id=second)
    fixed = await log(
        owner, "Bravissimo", supersedes=second, expected_updated_at=seen["updated_at"]
    )
    assert [await newest(first), await newest(fixed)] == [third, third]


async def test_a_pair_can_be_turned_round_but_a_circle_is_refused(owner, chain, newest):
    first, second, third = chain
    assert await owner.refused("memory_fact", **link(first, third)) == "conflict"
    assert await owner.refused("memory_fact", **link(first, first)) == "validation_error"
    await owner.call("memory_fact", **link(second, third))
    assert [await newest(entry) for entry in chain] == [second, None, second]


async def test_only_someone_who_may_change_an_entry_may_call_it_replaced(munin, owner, newest):
    kim = await munin.member("kim", {"users/kim/*": "rw", "home": "read", "shared/*": "rw"})
    read_only = (await owner.call("memory_write", **BINS, content="Alpha"))["id"]
    hidden, not_hers = await log(owner, "Bravo"), await log(owner, "Charlie", "shared/diary")
    note = {"namespace": "users/kim/notes", "content": "Delta"}

    assert await kim.refused("memory_log", **note, replaces=read_only) == "access_denied"
    assert await kim.refused("memory_log", **note, replaces=not_hers) == "access_denied"
    assert await kim.refused("memory_log", **note, replaces=hidden) == "not_found"
    assert not (await kim.call("memory_query", namespace="users/kim"))["results"]


async def test_the_lite_toolset_confirms_and_denies(munin, newest):
    lite = await munin.token_for("owner", toolsets=("lite",))
    pair = {"older": await log(lite, "Alpha"), "newer": await log(lite, "Bravo")}
    await lite.call("memory_replace", **pair)
    assert await newest(pair["older"]) == pair["newer"]
    await lite.call("memory_replace", **pair, still_true=True)
    assert await newest(pair["older"]) is None


async def test_reading_a_replaced_entry_shows_what_holds_now(munin, owner, chain, clock):
    _, second, third = chain
    read = await owner.call("memory_read", **BINS)
    assert (read["content"], read["newer_preview"]) == ("Alpha", "Charlie")
    assert (read["newer"]["id"], read["newer"]["confirmed"]) == (third, True)

    then = (await owner.call("memory_get", id=second))["updated_at"]
    assert (await owner.call("memory_read", **BINS, as_of=then))["newer"]["id"] == second


async def test_a_chain_does_not_run_through_what_the_reader_may_not_see(munin, owner):
    kim = await munin.member("kim", {"home": "read"})
    first = (await owner.call("memory_write", **BINS, content="Alpha"))["id"]
    await log(owner, "Charlie", "home", replaces=await log(owner, "Bravo", replaces=first))
    assert "newer" not in await kim.call("memory_read", **BINS)


async def test_age_alone_does_not_make_an_entry_stale(owner, clock):
    texts = {"birthday": "Born on 3 May", "roof": "Waiting for the roofer", "status": "Building"}
    for key, content in texts.items():
        await owner.call("memory_write", namespace="home", key=key, content=content)
    clock.advance(days=15)
    read = {key: await owner.call("memory_read", namespace="home", key=key) for key in texts}
    assert [key for key in texts if read[key].get("stale")] == ["roof", "status"]


OLD_DOSE = "Kim takes levetiracetam 250 mg twice a day."
NEW_DOSE = "The doctor put Kim's levetiracetam up to 375 mg."


@pytest.mark.parametrize("confirmed", [True, False])
async def test_only_a_line_on_the_same_subject_ends_a_replacement(owner, clock, newest, confirmed):
    key = {"namespace": "journal", "key": "kim"}
    old = (await owner.call("memory_write", **key, content=OLD_DOSE))["id"]
    clock.advance(days=3)
    new = await log(owner, NEW_DOSE, replaces=old if confirmed else None)

    around = {"content_prepend": "# Levetiracetam", "content_append": "Kim's pharmacy is Boots."}
    assert "may_replace" not in await owner.call("memory_write", **key, patch=around)
    assert await newest(old) == new
    await owner.call("memory_write", **key, patch={"content_append": "500 mg since Monday."})
    assert await newest(old) is None


async def test_mending_a_typo_does_not_make_an_old_dose_the_latest(owner, clock, newest):
    typo = await owner.call("memory_log", namespace="journal", content=OLD_DOSE[:-2] + "i.")
    clock.advance(days=3)
    new = await log(owner, NEW_DOSE)
    mended = await log(
        owner, OLD_DOSE, supersedes=typo["id"], expected_updated_at=typo["timestamp"]
    )
    assert [await newest(mended), await newest(new)] == [new, None]
    listed = (await owner.call("memory_list", namespace="journal"))["log_summary"]
    assert [each["id"] for each in listed["recent"]] == [new, mended]
    assert listed["earliest"] == typo["timestamp"]


async def rebuild(munin):
    def begin(writer):
        for index in indexes.all_indexes(munin.memory):
            indexes.begin(writer.db, index)

    await munin.memory.write(local_owner("test"), begin)
    await indexes.rebuild(munin.memory)
    await munin.until_compared()


@pytest.mark.parametrize("touch", ["tag", "line", "undo", "lift", "private"])
async def test_a_guess_is_made_again_though_the_older_key_is_dated_later(
    munin, owner, clock, newest, touch
):
    key = {"namespace": "projects/health", "key": "kim"}
    old = (await owner.call("memory_write", **key, content=OLD_DOSE))["id"]
    clock.advance(days=3)
    new = await log(owner, NEW_DOSE, "projects/health")
    clock.advance(days=3)
    if touch == "lift":
        old = (await munin.memory.write(local_owner("test"), lift, old)).id
    elif touch == "private":

        def make_private(writer):
            entry = writer.entry(old)
            return sharing.make_private(writer, entry, sharing.Place("me", entry.level), "kim")

        old = (await munin.memory.write(local_owner("test"), make_private)).id
    elif touch == "undo":
        await owner.call("memory_write", **key, content="oops")
        await owner.call("memory_restore", **key)
    else:
        line = {"content_append": "Kim's pharmacy is Boots."}
        await owner.call(
            "memory_write", **key, patch=line if touch == "line" else {"tags_add": ["a"]}
        )

    await munin.until_compared()
    assert [await newest(old), await newest(new)] == [new, None]
    await rebuild(munin)
    assert [await newest(old), await newest(new)] == [new, None]


async def test_a_dose_that_went_back_is_not_replaced_by_the_earlier_change(
    munin, owner, clock, newest
):
    key = {"namespace": "journal", "key": "kim"}
    old = (await owner.call("memory_write", **key, content=OLD_DOSE))["id"]
    await log(owner, NEW_DOSE)
    for text in (OLD_DOSE.replace("250", "375"), OLD_DOSE):
        clock.advance(days=3)
        await owner.call("memory_write", **key, content=text)
    await rebuild(munin)
    assert await newest(old) is None


async def test_a_key_from_the_bin_is_older_than_what_was_logged_meanwhile(
    munin, owner, clock, newest
):
    key = {"namespace": "journal", "key": "kim"}
    old = (await owner.call("memory_write", **key, content=OLD_DOSE))["id"]
    await owner.delete(**key)
    new = await log(owner, NEW_DOSE)
    clock.advance(days=3)
    await owner.call("memory_restore", **key)
    await munin.until_compared()
    assert [await newest(old), await newest(new)] == [new, None]


async def test_a_lifted_entry_still_replaces_what_it_did(munin, owner, newest):
    old = await log(owner, "Alpha", "projects/shed")
    new = await log(owner, "Bravo", "projects/shed", replaces=old)
    lifted = await munin.memory.write(local_owner("test"), lift, new)
    assert await newest(old) == lifted.id


async def test_a_fact_is_in_doubt_if_its_note_is_replaced_on_that_subject(owner, clock):
    fields = "[levetiracetam_dose:: 250 mg] [school:: Oakfield]"
    old = await owner.call("memory_write", namespace="journal", key="Kim", content=fields)
    clock.advance(days=3)
    new = await log(owner, NEW_DOSE, replaces=old["id"])

    first, *rest = (await owner.call("memory_query", query="Kim levetiracetam dose"))["results"]
    assert first["id"] == new
    assert all("newer" in hit for hit in rest if "250" in hit["content_preview"])
    facts = (await owner.call("memory_graph", subject="Kim"))["facts"]
    [doubted] = [fact for fact in facts if "newer" in fact]
    assert (len(facts), doubted["object"]) == (2, "250 mg")
    assert (await owner.call("memory_get", id=doubted["id"]))["newer"]["id"] == new


async def test_a_synthesis_is_in_doubt_until_it_has_taken_a_replacement_in(munin, owner, clock):
    shed = "projects/shed"
    await owner.call("memory_update_status", namespace=shed, phase="Roof", lifecycle="active")
    texts = (
        "Felt for the roof.",
        "Timber walls.",
        "Concrete footings.",
        "A red door.",
        "One window.",
    )
    old, *_ = [await log(owner, f"Decided: {text}", shed, tags=["decision"]) for text in texts]

    async def doubts():
        [card] = (await owner.call("memory_orient", detail="standard"))["dashboard"]["active"]
        read = await owner.call("memory_read", namespace=shed, key="synthesis")
        hits = (await owner.call("memory_query", query="felt roof"))["results"]
        is_marked = any("newer" in hit for hit in hits if hit["key"] == "synthesis")
        return {card["synthesis"].get("stale", False), "newer" in read, is_marked}

    await munin.run_job("night")
    await log(owner, "Decided: tin instead.", shed, replaces=old, tags=["decision"])
    assert await doubts() == {True}
    clock.advance(days=1)
    await munin.run_job("night")
    assert await doubts() == {False}
