"""A restore brings back what was lost, and not what was forgotten or revoked on purpose."""

import json
import shutil
from pathlib import Path

import pytest

from munin_py.core.access.caller import local_owner
from munin_py.core.memory.sharing import is_shared, make_private, other_place, share
from tests.cli.running import admin, admin_json
from tests.server.web.apps import PASSWORD, App, browser_of, send, works

SHED = {"namespace": "projects/shed"}


@pytest.fixture
def back_up(tmp_path):
    async def taken():
        return Path((await admin_json("backup", "--to", tmp_path / "stick"))["file"])

    return taken


async def reads(client, key):
    return (await client.call("memory_read", **SHED, key=key)).get("content")


async def opens(munin, client):
    return await works(munin, {"access_token": client.token})


async def test_what_was_forgotten_stays_forgotten_and_the_rest_returns(start, back_up, clock):
    async with start() as munin:
        owner, kim = munin.owner, await munin.member("kim", {"projects/*": "rw"})
        for key in ("zebrafish", "expired", "shared", "overwritten"):
            await owner.call("memory_write", **SHED, key=key, content=f"The {key}")
        await kim.call("memory_write", **SHED, key="shared", content="Kim's walrus")
        backup = await back_up()
        await owner.delete(**SHED, key="zebrafish", forever=True)
        await owner.delete(**SHED, key="expired")
        await owner.call("memory_write", **SHED, key="overwritten", content="Ruined")
        clock.advance(days=31)
        await munin.run_job("empty_bin")
    await admin_json("principals", "purge", "kim", "--confirm", "kim")
    await admin_json("log", "diary", "After the backup")

    done = await admin_json("restore", backup, "--yes")

    shutil.rmtree(done["replacedKeptIn"])
    assert done["notCarriedOver"] == []
    async with start() as munin:
        for key in ("expired", "shared", "overwritten"):
            assert await reads(munin.owner, key) == f"The {key}"
        assert not await opens(munin, kim)
        stored = munin.bytes_on_disk()
        assert b"zebrafish" not in stored and b"walrus" not in stored


async def test_a_forgetting_outlasts_one_restore_after_another(start, back_up, clock, tmp_path):
    async with start() as munin:
        owner, export = munin.owner, tmp_path / "export.jsonl"
        before = await back_up()
        first = await owner.call("memory_log", **SHED, content="The zebrafish")
        same = {"supersedes": first["id"], "expected_updated_at": first["timestamp"]}
        second = await owner.call("memory_log", **SHED, content="The zebrafish, corrected", **same)
        clock.advance(days=1)
        holding = await back_up()
        await admin("export", export)
        await owner.delete(id=second["id"], forever=True)

    for backup in (before, before, holding):
        shutil.rmtree((await admin_json("restore", backup, "--yes"))["replacedKeptIn"])
        await admin_json("import", export)

        async with start() as munin:
            assert b"zebrafish" not in munin.bytes_on_disk()


async def test_access_that_was_ended_stays_ended(start, back_up):
    async with start() as munin:
        stolen, kept = [await munin.token_for("owner") for _ in range(2)]
        kim, elsa, sam = [
            await munin.member(n, {"projects/*": "rw"}) for n in ("kim", "elsa", "sam")
        ]
        for key in ("roof", "dose"):
            await munin.owner.call("memory_write", **SHED, key=key, content=key)
        browser, app = await browser_of(munin), await App.register(munin)
        first = await app.connect(browser)
        backup = await back_up()
        second = (await app.refresh(first)).json
        raised = {"content": "dose", "classification": "client-confidential"}
        await munin.owner.call("memory_write", **SHED, key="dose", **raised)
        listed = await admin_json("tokens", "list", "--principal", "owner")
        await admin_json("tokens", "revoke", next(t["id"] for t in listed if t["label"] == "test"))
        await admin_json("principals", "suspend", "elsa")
        await admin_json("principals", "update", "sam", "--rules", "[]")
        await admin_json("password", stdin="another long password")

    await admin_json("restore", backup, "--yes")

    async with start() as munin:
        stolen, kept, kim, elsa, sam = (
            munin.client(c.token) for c in (stolen, kept, kim, elsa, sam)
        )
        assert [await opens(munin, client) for client in (stolen, elsa, kept)] == [
            False,
            False,
            True,
        ]
        assert [await reads(kim, "roof"), await reads(kim, "dose")] == ["roof", None]
        assert await reads(sam, "roof") is None
        assert (await send(munin, "GET", "/", headers=browser)).status != 200
        for password, is_right in ((PASSWORD, False), ("another long password", True)):
            form = {"name": "owner", "password": password}
            assert ((await send(munin, "POST", "/sign-in", data=form)).status == 303) == is_right
        app.munin = munin
        assert await works(munin, (await app.refresh(second)).json)


async def test_a_newer_backup_keeps_its_own_rights(back_up, tmp_path):
    rules = json.dumps([{"pattern": "shared/*", "permissions": "rw"}])
    standby = ("--db", tmp_path / "standby/munin.db")
    await admin_json("--init", "principals", "add", "kim", "--type", "family", "--rules", rules)
    await admin_json(*standby, "restore", await back_up(), "--yes")
    await admin_json("principals", "update", "kim", "--rules", "[]")
    await admin_json(*standby, "log", "diary", "Tried the standby")

    await admin_json(*standby, "restore", await back_up(), "--yes")

    assert "shared" not in json.dumps(await admin_json(*standby, "principals", "show", "kim"))


@pytest.mark.parametrize("fate", ["readable", "lost", "garbled", "as it was"])
async def test_a_history_cursor_goes_on_and_what_was_not_carried_is_said(
    fate, start, back_up, tmp_path
):
    async with start() as munin:
        await munin.owner.call("memory_write", **SHED, key="roof", content="Felt")
        backup = await back_up()
        for number in range(5):
            await munin.owner.call("memory_log", **SHED, content=f"Nail {number}")
        await munin.owner.delete(**SHED, key="roof", forever=True)
        cursor = (await munin.owner.call("memory_history"))["sync_cursor"]
    if fate == "lost":
        shutil.rmtree(tmp_path / "data")
    elif fate == "garbled":
        (tmp_path / "data/munin.db").write_bytes(b"garbage" * 1000)

    done = await admin("restore", backup, "--yes", *["--as-it-was"] * (fate == "as it was"))

    assert ("Not carried over" in done.stdout) == (fate != "readable")
    async with start() as munin:
        assert await reads(munin.owner, "roof") == (None if fate == "readable" else "Felt")
        new = await munin.owner.call("memory_log", **SHED, content="After")
        since = await munin.owner.call("memory_history", cursor=cursor)
        assert new["id"] in [row["entry_id"] for row in since["entries"]]


def move(writer, entry_id):
    entry = writer.entry(entry_id)
    how = make_private if is_shared(entry.namespace) else share
    return how(writer, entry, other_place(writer, entry), entry.key).id


@pytest.mark.parametrize("key", ["party", None])
@pytest.mark.parametrize("moves", [1, 2, 3])
async def test_a_note_made_private_since_is_neither_lost_nor_shared(start, back_up, key, moves):
    async def finds(client):
        return len((await client.call("memory_query", query="zeppelin"))["results"])

    async with start() as munin:
        await munin.member("sam", {"shared/*": "rw"})
        note = {
            "namespace": "shared/notes",
            "content": "A zeppelin",
            **({"key": key} if key else {}),
        }
        note_id = (await munin.owner.call("memory_write" if key else "memory_log", **note))["id"]
        backup = await back_up()
        for _ in range(moves):
            note_id = await munin.memory.write(local_owner("admin"), move, note_id)

    await admin_json("restore", backup, "--yes")

    async with start() as munin:
        sam = await munin.token_for("sam")
        assert (await finds(munin.owner), await finds(sam)) == (1, moves == 2)


async def test_a_moved_note_returns_unless_it_was_forgotten(start, back_up, clock):
    """Once the bin has emptied, only the record of the move ties it to the backup's entry."""
    async with start() as munin:
        owner, mine = munin.owner, {"namespace": "me/notes"}
        wrong = await owner.call("memory_log", **mine, content="A zeppelin")
        same = {"supersedes": wrong["id"], "expected_updated_at": wrong["timestamp"]}
        notes = [
            await owner.call("memory_log", **mine, content="Two zeppelins", **same),
            await owner.call("memory_write", namespace="shared/a", key="b", content="My zeppelin"),
        ]
        backup = await back_up()
        shared, private = [await munin.memory.write(local_owner("a"), move, n["id"]) for n in notes]
        await owner.delete(id=private)
        clock.advance(days=31)
        await munin.run_job("empty_bin")
        await owner.delete(id=shared, forever=True)

    await admin_json("restore", backup, "--yes")

    async with start() as munin:
        hits = (await munin.owner.call("memory_query", query="zeppelin"))["results"]
        assert [(hit["namespace"], hit["key"]) for hit in hits] == [("me/a", "b")]
