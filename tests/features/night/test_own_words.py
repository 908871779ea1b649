"""What a person wrote does not go with something else, and what was hidden comes back."""

import re

import pytest

from munin_py.core.access.caller import local_owner
from munin_py.core.memory.forgetting import scrub, still_holding
from munin_py.core.memory.sharing import make_private, other_place, share
from munin_py.features.accounts.people.workspaces import lift
from munin_py.features.profile.lines import pin, profile
from munin_py.features.projects.reconciling import tick_off
from munin_py.features.transfer.purge import purge_principal
from tests.features.night.notes import (
    DIARY,
    ROOF,
    SHED,
    approve,
    assert_fact,
    correct,
    facts,
    found,
    kinds,
    log,
    twins,
    undo,
)

ADMIN = local_owner("admin", in_person=True, may_forget=True)
SUMMARY = {"namespace": SHED, "key": "synthesis"}
FIG = "We decided to plant a zanzibar fig by the gate."
MINE = "Elsa has the spare key."


async def text_of(client, **place):
    return (await client.call("memory_read", **place))["content"]


@pytest.fixture
async def fig(owner, sleep):
    """The id of a log that the night has quoted in a synthesis."""
    ids = [await log(owner, text) for text in (*DIARY, FIG)]
    await sleep()
    assert "zanzibar" in await text_of(owner, **SUMMARY)
    return ids[-1]


async def as_format_1_stored_it(munin):
    """There a machine's text kept its tag when someone added to it."""
    tagged = """UPDATE entries SET tags = '["source:synthesis"]' WHERE key = 'synthesis'"""
    await munin.memory.database.write(lambda db: db.execute(tagged).fetchall())


@pytest.mark.parametrize("is_old", [False, True])
async def test_a_line_added_to_a_synthesis_outlives_a_log_that_leaves_the_bin(
    munin, owner, clock, fig, is_old
):
    before = (await owner.call("memory_read", **SUMMARY))["updated_at"]
    await owner.call("memory_write", **SUMMARY, patch={"content_append": MINE})
    if is_old:
        await as_format_1_stored_it(munin)
    written = await text_of(owner, **SUMMARY)
    await owner.delete(id=fig)
    clock.advance(days=31)

    assert (await munin.run_job("empty_bin")).result == "erased 1 from the bin"

    assert await text_of(owner, **SUMMARY) == written
    assert await text_of(owner, **SUMMARY, as_of=before)


@pytest.mark.parametrize("is_old", [False, True])
async def test_forgetting_cuts_its_quotation_out_and_keeps_an_added_line(munin, owner, fig, is_old):
    await owner.call("memory_write", **SUMMARY, patch={"content_append": MINE})
    if is_old:
        await as_format_1_stored_it(munin)
    lines = (await text_of(owner, **SUMMARY)).split("\n")

    answer = await owner.delete(id=fig, forever=True)

    assert (await text_of(owner, **SUMMARY)).split("\n") == [s for s in lines if "fig" not in s]
    assert b"zanzibar" not in munin.bytes_on_disk()
    assert f"{SHED}/synthesis" in answer["copies_remain"][1]


@pytest.mark.parametrize("by_correction", [False, True])
@pytest.mark.parametrize(
    ("old", "new", "left"),
    [
        ("timber", "tinber", "tinber"),
        ("decided to plant", "decided to plan", "timber"),
        ("by the gate", "by the gates", "timber"),
        ("the gate.", f"the gate. {MINE}", MINE),
    ],
)
async def test_an_edit_does_not_shield_a_quotation_from_forgetting(
    munin, owner, fig, by_correction, old, new, left
):
    seen = await owner.call("memory_read", **SUMMARY)
    correction = {"supersedes": seen["id"], "expected_updated_at": seen["updated_at"]}
    edited = seen["content"].replace(old, new)
    await owner.call(
        "memory_write", **SUMMARY, content=edited, **(correction if by_correction else {})
    )

    await owner.delete(id=fig, forever=True)

    assert b"zanzibar" not in munin.bytes_on_disk()
    assert left in await text_of(owner, **SUMMARY)
    assert "hinges" in await text_of(owner, **SUMMARY)


async def test_a_reworded_quotation_is_kept_and_named(owner, fig):
    reworded = (await text_of(owner, **SUMMARY)).replace("zanzibar fig", "zanzibar lime")
    stored = await owner.call("memory_write", **SUMMARY, content=reworded)

    answer = await owner.delete(id=fig, forever=True)

    assert await text_of(owner, **SUMMARY) == reworded
    assert [entry["id"] for entry in answer["repeated_in"]] == [stored["id"]]


async def test_a_second_forgetting_still_reaches_an_edited_distillation(munin, owner, sleep):
    choices = ("use quartzite tiles", "paint it ochre", "skip the zanzibar window")
    ids = [await log(owner, f"We decided to {choice}.") for choice in choices]
    note = (await approve(owner, *await sleep()))["applied_entry_id"]
    seen = await owner.call("memory_get", id=note)
    place = {"namespace": SHED, "key": seen["key"]}
    await owner.call("memory_write", **place, content=seen["content"].replace("ochre", "ocher"))

    for log_id in (ids[0], ids[2]):
        await owner.delete(id=log_id, forever=True)

    assert "ocher" in await text_of(owner, **place)
    assert b"zanzibar" not in munin.bytes_on_disk()
    assert b"quartzite" not in munin.bytes_on_disk()


async def test_the_night_does_not_advise_retiring_what_someone_has_written_in(owner, sleep, fig):
    await owner.call("memory_write", **SUMMARY, content=MINE)
    await owner.delete(id=fig)

    assert not [p for p in await sleep() if p["summary"].startswith("Retire")]


async def test_forgetting_a_lifted_entry_reaches_its_copy_in_the_bin(munin, owner, fig):
    lifted = await munin.memory.write(ADMIN, lift, fig)

    await owner.delete(id=lifted.id, forever=True)

    assert b"zanzibar" not in munin.bytes_on_disk()


async def test_a_copy_that_someone_made_is_named_only_to_those_who_see_it(munin, owner):
    kim = await munin.member("kim", {"projects/*": "rw"}, may_forget=True)
    retyped = f"Hm\n- {FIG.replace('plant', 'plan')}"
    copy = await owner.call("memory_write", namespace="notes", key="garden", content=retyped)
    await owner.call("memory_write", namespace="notes", key="garden", content="Rewritten")

    for client, named in ((owner, [copy["id"]]), (kim, [])):
        answer = await client.delete(id=await log(client, FIG), forever=True)
        assert [entry["id"] for entry in answer.get("repeated_in", ())] == named


async def purge(munin, name):
    purged = await munin.memory.write(ADMIN, purge_principal, name)
    assert await scrub(munin.memory)
    return purged, await munin.memory.read(ADMIN, still_holding, purged.forgotten)


@pytest.mark.parametrize("patch", [{"tags_add": ["seen"]}, {"content_append": "A zanzibar line."}])
async def test_a_purge_keeps_a_fact_that_cites_a_note_which_the_agent_touched(munin, owner, patch):
    scout = await munin.member("scout", {"projects/*": "rw"}, "agent")
    note = {"namespace": SHED, "key": "kim"}
    stored = await owner.call("memory_write", **note, content="Kim is allergic to penicillin.")
    await assert_fact(owner, "Kim", "allergic_to", "penicillin", source_id=stored["id"])
    await scout.call("memory_write", **note, patch=patch)

    await purge(munin, "scout")

    assert await facts(owner, "Kim") == ["allergic_to penicillin"]
    assert await text_of(owner, **note) == "Kim is allergic to penicillin."
    assert b"zanzibar" not in munin.bytes_on_disk()


async def test_a_purge_counts_what_went_along_and_names_what_repeats_it(munin, owner):
    scout = await munin.member("scout", {"projects/*": "rw"}, "agent")
    await assert_fact(owner, "garden", "has", "fig", source_id=await log(scout, "A fig."))
    note = {"namespace": SHED, "key": "garden"}
    await scout.call("memory_write", **note, content=FIG)
    await owner.call("memory_write", **note, patch={"content_append": MINE})

    purged, holding = await purge(munin, "scout")

    assert (purged.forgotten.count, purged.shared) == (2, 1)
    assert [entry.key for entry in holding] == ["garden"]


async def test_a_fact_in_ones_own_words_outlives_the_note_that_it_cites(owner):
    visit = await log(owner, "Took Kim to the doctor about the rash.")
    await assert_fact(owner, "Kim", "allergic_to", "penicillin", source_id=visit)

    answer = await owner.delete(id=visit, forever=True)

    assert await facts(owner, "Kim") == ["allergic_to penicillin"]
    assert len(answer["repeated_in"]) == 1


async def keys_found(client):
    return sorted(hit["key"] for hit in await found(client, "roof leaks"))


@pytest.mark.parametrize(
    ("change", "left"),
    [
        ("delete", ["second"]),
        ("forget", ["second"]),
        ({"content": "Paint the door."}, ["second"]),
        ({"content": ROOF, "valid_until": "2030-06-16"}, ["second"]),
        ({"patch": {"content_append": "That was wrong."}}, ["first", "second"]),
        ({"patch": {"content_append": "Buckets help."}}, ["first"]),
        ({"key": "second", "patch": {"content_append": MINE}}, ["first", "second"]),
    ],
)
async def test_a_merge_lasts_only_while_the_keeper_says_it_all(owner, sleep, clock, change, left):
    await twins(owner)
    await approve(owner, *await sleep())
    keeper = {"namespace": SHED, "key": "first"}

    if isinstance(change, dict):
        await owner.call("memory_write", **{**keeper, **change})
    else:
        answer = await owner.delete(**keeper, forever=change == "forget")
        assert ("second" in str(answer)) == (change == "forget")

    clock.advance(days=2)
    assert await keys_found(owner) == left


async def move(munin, how, namespace, key):
    def moving(writer):
        entry = writer.state(namespace, key)
        how(writer, entry, other_place(writer, entry), key)

    await munin.memory.write(local_owner("admin"), moving)


@pytest.mark.parametrize(
    ("how", "namespace", "key"), [(make_private, "shared/shed", "first"), (share, SHED, "second")]
)
async def test_a_merge_ends_when_one_of_its_notes_moves(munin, owner, sleep, how, namespace, key):
    sam = await munin.member("sam", {"shared/*": "rw"})
    await twins(owner, namespace=namespace)
    await approve(owner, *await sleep())

    await move(munin, how, namespace, key)

    assert await keys_found(sam) == ["second"]


async def test_a_source_that_is_shared_is_not_taken_for_deleted(munin, owner, sleep):
    note = await owner.call("memory_write", namespace=SHED, key="dad", content="Dad likes kites")
    words = {"subject": "Dad", "predicate": "likes", "object": "kites"}
    await owner.call("memory_fact", namespace=SHED, **words, source_id=note["id"])

    await move(munin, share, SHED, "dad")

    assert await sleep() == []


async def test_a_merged_log_comes_back_with_its_date_when_the_keeper_is_corrected(owner, sleep):
    await log(owner, ROOF)
    full = await log(owner, f"{ROOF} Buckets help.")
    await approve(owner, *await sleep())

    await correct(owner, full, "The gutter is blocked.")

    [hit] = [hit for hit in await found(owner, "roof leaks") if not hit.get("weak")]
    assert (hit["content_preview"], hit["occurred_at"][:10]) == (ROOF, "2030-06-15")


async def test_the_night_ends_a_merge_that_format_1_left_without_a_keeper(munin, owner, sleep):
    await twins(owner)
    await approve(owner, *await sleep())
    reworded = "UPDATE entries SET content = 'Gone', updated_at = '2030-06-17' WHERE key = 'first'"
    await munin.memory.database.write(lambda db: db.execute(reworded).fetchall())

    await sleep()

    assert "second" in await keys_found(owner)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Add retry logic to the uploader", 'Revert "Add retry logic to the uploader"'),
        (ROOF, f"{ROOF} This reverts that."),
        ("Elsa owes the neighbour forty crowns", "The neighbour owes Elsa forty crowns"),
        (ROOF, ROOF.replace("north", "south")),
        ("Give the tablets before dinner each day", "Give the tablets after dinner each day"),
    ],
)
async def test_texts_that_say_different_things_are_not_merged(owner, sleep, one, other):
    await log(owner, one)
    await log(owner, other)

    assert "merge" not in kinds(await sleep())


async def test_the_same_words_about_another_day_or_child_are_not_merged(owner, sleep, clock):
    for child in ("kim", "elsa"):
        dose = "Levetiracetam 250 mg twice daily with food."
        await owner.call("memory_write", namespace=SHED, key=f"{child}-dose", content=dose)
        await log(owner, "Gave Kim the evening inhaler.")
        clock.advance(days=1)

    assert "merge" not in kinds(await sleep())


@pytest.mark.parametrize("predicate", ["allergic_to", "has_child", "takes", "är allergisk mot"])
async def test_two_values_are_no_conflict_unless_there_can_be_only_one(owner, sleep, predicate):
    for other in ("Elsa", "Bo", "Ida"):
        await assert_fact(owner, other, predicate, f"thing of {other}")
    for value in ("penicillin", "peanuts"):
        await assert_fact(owner, "Kim", predicate, value)

    assert await sleep() == []


@pytest.mark.parametrize("by", ["undo", "retract", "delete"])
async def test_an_ended_fact_holds_again_when_its_reason_goes(owner, sleep, by):
    await assert_fact(owner, "Kim", "lives_in", "Lund")
    await assert_fact(owner, "Kim", "lives_in", "Ystad")
    [conflict] = await sleep()
    newer = (await approve(owner, conflict))["applied_entry_id"]
    assert await facts(owner, "Kim") == ["lives_in Ystad"]

    if by == "undo":
        await undo(owner, conflict)
    elif by == "retract":
        await owner.call("memory_fact", action="retract", subject=newer)
    else:
        await owner.delete(id=newer)

    assert "lives_in Lund" in await facts(owner, "Kim")
    assert await sleep() == []


async def test_a_retirement_can_be_undone(owner, sleep):
    source = await log(owner, "The collector runs on the laptop.")
    await assert_fact(owner, "collector", "runs_on", "laptop", source_id=source)
    await owner.delete(id=source)
    [repair] = await sleep()
    await approve(owner, repair)

    await undo(owner, repair)

    assert await facts(owner, "collector") == ["runs_on laptop"]


async def test_a_purge_does_not_hide_an_entry_again_that_was_merged_once(munin, owner, sleep):
    scout = await munin.member("scout", {"projects/*": "rw"}, "agent")
    await twins(owner)
    await approve(owner, *await sleep())
    await scout.call("memory_write", namespace=SHED, key="second", patch={"content_append": FIG})
    await owner.delete(namespace=SHED, key="first")

    await purge(munin, "scout")

    assert await keys_found(owner) == ["second"]


async def test_forgetting_reaches_what_quoted_an_entry_before_it_was_lifted(
    munin, owner, clock, fig
):
    await owner.call("memory_write", **SUMMARY, patch={"content_append": MINE})
    lifted = await munin.memory.write(ADMIN, lift, fig)
    clock.advance(days=31)
    await munin.run_job("empty_bin")

    await owner.delete(id=lifted.id, forever=True)

    assert b"zanzibar" not in munin.bytes_on_disk()


@pytest.mark.parametrize("later", [{}, {"deliver_at": "2030-07-01"}])
async def test_a_purge_returns_the_letters_of_others_to_their_senders(munin, owner, clock, later):
    await munin.member("kim", {"users/kim/*": "rw"})
    sam = await munin.member("sam", {"users/sam/*": "rw", "users/kim/*": "letter"})
    await sam.call("memory_message", action="send", to="kim", content=MINE, **later)

    purged, _ = await purge(munin, "kim")
    namesake = await munin.member("kim", {"users/kim/*": "rw"})
    clock.advance(days=20)

    assert purged.forgotten.count == 0
    [letter] = (await sam.call("memory_message", action="inbox"))["messages"]
    assert MINE in letter["content"]
    assert await found(namesake, "spare key") == []
    assert letter["id"] not in str(await namesake.call("memory_history"))


async def test_a_purge_keeps_what_others_pinned_and_ticked_in_a_note_it_touched(munin, owner):
    scout = await munin.member("scout", {"projects/*": "rw"}, "agent")
    note = {"namespace": SHED, "key": "status"}
    steps = {"phase": "Roof", "lifecycle": "active", "next_steps": ["Order the slate"]}
    stored = await owner.call("memory_update_status", namespace=SHED, **steps)
    await munin.memory.write(ADMIN, pin, stored["id"])
    await munin.memory.write(ADMIN, tick_off, stored["id"])
    await scout.call("memory_write", **note, patch={"tags_add": ["seen"]})

    await purge(munin, "scout")

    promised = await owner.call("memory_commitments")
    assert re.findall(r"'status': '(\w+)'", str(promised)) == ["done"]
    assert [line.pinned_id for line in await munin.memory.read(ADMIN, profile)] == [stored["id"]]


@pytest.mark.parametrize("forever", [False, True])
async def test_a_namespace_goes_whole_though_deleting_one_entry_changes_another(
    munin, owner, sleep, fig, forever
):
    await munin.memory.store_settings({"MUNIN_ALLOW_NAMESPACE_DELETE": "true"})
    await owner.call("memory_write", **SUMMARY, patch={"content_append": MINE})
    await twins(owner)
    await owner.call("memory_write", namespace=SHED, key="tools", content="[[shed]] [holds:: rake]")
    await approve(owner, *await sleep())

    await (await munin.unrestricted_owner()).delete(namespace=SHED, forever=forever)

    listed = await owner.call("memory_list", namespace=SHED)
    assert [entry["key"] for entry in listed["state_entries"]] == []
    assert not listed.get("record_count")
    assert (MINE.encode() in munin.bytes_on_disk()) != forever
