"""Importing from a store that has stayed in use loses no text, and opens none."""

import json
from dataclasses import replace

import pytest

from munin_py.core.access.levels import Level
from munin_py.core.memory.deleting import Target, covered, move_to_bin
from munin_py.core.memory.draft import Draft
from munin_py.core.memory.replacements import newer_of
from munin_py.core.memory.versions import restore_id, versions
from munin_py.core.memory.writing import save
from munin_py.features.accounts.people.invitations import invite
from tests.cli.running import admin_json
from tests.features.transfer.conftest import ADMIN

SHED = {"namespace": "projects/shed"}


@pytest.fixture
def send(tmp_path):
    """Export one store into another, twice over, of which the second must change nothing."""

    async def sending(source, target, **selection):
        source.export(tmp_path / "export.jsonl", **selection)
        report = await target.bring(tmp_path / "export.jsonl")
        assert not report.errors and not report.skipped
        once = target.export()
        again = await target.bring(tmp_path / "export.jsonl")
        assert target.export() == once
        assert not any(counts.added or counts.updated for counts in again.counts.values())
        return report

    return sending


async def write(store, key, content, namespace="projects/shed", **more):
    draft = Draft(namespace, key, content, **more)
    return (await store.memory.write(ADMIN, save, draft)).entry


async def delete(store, entry):
    await store.memory.write(ADMIN, lambda w: move_to_bin(w, covered(w, Target(id=entry.id))))


async def said(store, key):
    return await store.memory.read(
        ADMIN, lambda reader: [v.content for v in versions(reader, "projects/shed", key)]
    )


def live(store):
    return {r["content"] for r in store.rows() if not r["deleted_at"] and not r["superseded_by"]}


@pytest.mark.parametrize("first", ["there", "here"])
async def test_a_key_that_was_edited_in_both_keeps_both_texts(here, elsewhere, send, first):
    async with elsewhere() as there:
        await write(there, "roof", "Felt")
        await send(there, here)
        for store, text in zip((there, here)[:: 1 if first == "there" else -1], "AB", strict=True):
            await write(store, "roof", text)

        await send(there, here)

    assert await said(here, "roof") == ["B", "A", "Felt"]


async def test_deletions_come_along_unless_someone_wrote_here(owner, here, elsewhere, send):
    texts = ("binned", "forgotten", "edited", "corrected")
    entries = {text: await write(here, text, text) for text in texts}
    log = await write(here, None, "log")
    async with elsewhere() as there:
        await send(here, there)
        await write(there, "edited", "edited there")
        version = {"supersedes": entries["corrected"].id}
        version["expected_updated_at"] = entries["corrected"].updated_at
        await write(here, "corrected", "correction", **version)
        await owner.delete(id=log.id)
        for key in texts:
            await owner.delete(**SHED, key=key, forever=key == "forgotten")

        report = await send(here, there)

        assert live(there) == {"edited there"}
        assert all(row["deleted_at"] for row in there.rows() if row["key"] != "edited")
        assert any("edited was deleted there but written here" in n for n in report.notices)
        await owner.call("memory_restore", id=log.id)
        await there.memory.write(ADMIN, restore_id, entries["binned"].id)
        await send(here, there)
        assert live(there) == {"edited there", "log", "binned"}


async def test_an_earlier_export_neither_deletes_nor_brings_back(owner, here, tmp_path):
    kept, gone = [await write(here, None, text) for text in ("kept", "gone")]
    await delete(here, kept)
    here.export(tmp_path / "earlier.jsonl")
    await owner.call("memory_restore", id=kept.id)
    await delete(here, gone)
    before = here.export()

    await here.bring(tmp_path / "earlier.jsonl")

    assert (live(here), here.export()) == ({"kept"}, before)


async def test_a_level_that_was_raised_in_either_store_guards_all_versions(
    munin, here, elsewhere, send
):
    kim = await munin.member("kim", {"projects/*": "rw"})
    await admin_json("classification", "set-floor", "projects/pond", "client-confidential")
    async with elsewhere() as there:
        log = await write(there, None, "zebrafish")
        await send(there, here)
        version = {"supersedes": log.id, "expected_updated_at": log.updated_at}
        await write(there, None, "zebrafish again", level=Level.CONFIDENTIAL, **version)
        for text in ("zebrafish one", "zebrafish two"):
            await write(there, "zebrafish", text, "projects/pond")

        await send(there, here)

    seen = [
        await kim.call("memory_get", id=log.id),
        await kim.call("memory_history"),
        await kim.call("memory_list", namespace="projects/pond"),
    ]
    assert "zebrafish" not in json.dumps(seen)
    assert {row["level"] for table in ("entries", "revisions") for row in here.rows(table)} == {2}


@pytest.mark.parametrize("part", [{}, {"namespace": "users/kim"}, {"principal": "kim"}])
async def test_a_private_home_does_not_open_to_a_namesake(munin, here, elsewhere, send, part):
    await munin.memory.write(ADMIN, invite, "Kim")
    local = await munin.token_for("kim")
    await local.call("memory_write", namespace="users/kim/notes", key="diary", content="Mine")
    async with elsewhere() as there:
        await there.memory.write(ADMIN, invite, "Kim")
        as_kim = replace(ADMIN, principal="kim", sees_everything=True)
        await there.memory.write(as_kim, save, Draft("users/kim/notes", "diary", "zebrafish"))

        report = await send(there, here, **part)

    assert "the imported kim is kim-2 here, with the home users/kim-2" in report.notices[0]
    for client, found in ((local, 0), (munin.owner, 0), (await munin.token_for("kim-2"), 1)):
        assert len((await client.call("memory_query", query="zebrafish"))["results"]) == found
    assert "Mine" not in json.dumps(await client.call("memory_query", query="mine diary"))
    assert {row["owner"] for row in here.rows() if row["content"] == "zebrafish"} == {"kim-2"}


async def test_records_follow_a_later_export_and_not_an_earlier(
    owner, here, elsewhere, send, tmp_path
):
    terms = {"kind": "prohibition", "statement": "No MongoDB", "violation_signal": ["mongoose"]}
    declared = await owner.call("memory_anchor", action="declare", **SHED, **terms)
    talk = {"conversation_text": "We decided to use nails.", "namespace_hint": "projects/shed"}
    await owner.call("memory_extract", **talk, persist=True)
    async with elsewhere() as there:
        here.export(tmp_path / "earlier.jsonl")
        await send(here, there)
        await owner.call("memory_anchor", action="harden", id=declared["id"])
        await owner.call(
            "memory_review", action="approve", proposal_id=here.rows("proposals")[0]["id"]
        )

        await send(here, there)
        await there.bring(tmp_path / "earlier.jsonl")

        for table in ("anchors", "proposals"):
            assert there.rows(table) == here.rows(table)


async def test_a_replacement_arrives_as_it_stands_now(owner, here, elsewhere, tmp_path):
    def replaced(reader):
        newer = newer_of(reader, (entry.seq for entry in reader.select("1")))
        return {reader.at(seq).content: found.entry.content for seq, found in newer.items()}

    file = tmp_path / "all.jsonl"
    dose = await owner.call("memory_write", **SHED, key="dose", content="250 mg")
    first = await owner.call("memory_log", **SHED, content="Alpha")
    second = await owner.call("memory_log", **SHED, content="Bravo", replaces=first["id"])
    here.export(file)
    async with elsewhere() as there:
        await there.bring(file)
        await owner.call("memory_log", **SHED, content="Charlie", replaces=dose["id"])
        turned = {"subject": first["id"], "predicate": "replaces", "object": second["id"]}
        await owner.call("memory_fact", action="link", **turned)
        await there.memory.write(ADMIN, save, Draft("projects/shed", "dose", "500 mg"))
        here.export(file)
        for _ in range(2):
            await there.bring(file)
            assert await there.memory.read(ADMIN, replaced) == {"Bravo": "Alpha"}
