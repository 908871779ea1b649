import json
import random
import stat

import pytest

from munin_py.core.memory.replacements import newer_of
from munin_py.features.accounts.people.invitations import invite
from munin_py.features.profile.coming_up import coming_up
from tests.cli.running import admin
from tests.features.transfer.conftest import ADMIN
from tests.harness import OWNER_KEY

SHED = "projects/shed"
TEXTS = ["Tar", "I commit to: paint it by 2031-05-01.", "温室 🌱\r\n\u2028\0\\", " x\n"]


async def random_change(random, client):
    namespace = random.choice([SHED, "projects/pond", "clients/mill"])
    place, content = {"namespace": namespace, "key": random.choice("ab")}, random.choice(TEXTS)
    seen = await client.attempt("memory_read", **place)
    choice = random.randrange(9)
    if choice < 2:
        await client.attempt("memory_write", **place, content=content, tags=["å", content[:1]])
    elif choice == 2:
        await client.attempt("memory_log", namespace=namespace, content=content)
    elif choice == 3:
        await client.attempt(
            "memory_update_status",
            namespace=namespace,
            phase="Build",
            current_work="x",
            blockers="None",
            lifecycle="active",
            next_steps=[f"Step {random.randrange(3)}"],
        )
    elif choice == 4:
        await client.attempt(
            "memory_extract",
            conversation_text=f"We decided to use nail {random.random()}.",
            namespace_hint=namespace,
            persist=True,
        )
    elif choice == 5 or not seen.get("found"):
        await client.attempt("memory_restore", **place)
    elif choice < 8:
        version = {"supersedes": seen["id"], "expected_updated_at": seen["updated_at"]}
        await client.attempt("memory_write", **place, content=content, **version)
    else:
        target = {**place, "forever": random.random() < 0.4}
        token = (await client.attempt("memory_delete", **target)).get("delete_token")
        await client.attempt("memory_delete", **target, delete_token=token)


@pytest.mark.parametrize("seed", range(4))
async def test_export_import_export_gives_the_same(munin, here, elsewhere, folder, tmp_path, seed):
    chance, path = random.Random(seed), tmp_path / "export.jsonl"
    clients = [munin.owner, munin.owner, await munin.member("kim", {"projects/*": "rw"})]
    await here.bring(folder({"note.md": "Imported"}))
    for _ in range(100):
        await random_change(chance, chance.choice(clients))
    exported = here.export(path)
    assert {"revisions", "commitments", "proposals"} <= {line.get("table") for line in exported}

    async with elsewhere() as there:
        for store in (there, there, here):
            report = await store.bring(path)
            assert not report.skipped and not report.errors
            assert store.export() == exported


async def test_an_export_merges_into_a_store_in_use(owner, here, elsewhere, folder, tmp_path):
    await owner.call("memory_write", namespace="imports/notes", key="a", content="Mine")
    async with elsewhere() as there:
        await there.bring(folder({"a.md": "First"}))
        await there.bring(folder({"a.md": "Second"}))
        there.export(tmp_path / "other.jsonl")

    await here.bring(tmp_path / "other.jsonl")
    await owner.call("memory_restore", namespace="imports/notes", key="a-2")

    assert here.texts() == ["Mine", "First"]
    assert [row["key"] for row in here.rows("changes")] == ["a", "a-2", "a-2", "a-2"]


async def test_an_earlier_export_does_not_undo_forgetting(munin, owner, here, tmp_path):
    for content in ("I commit to: hide the zebrafish.", "More zebrafish"):
        await owner.call("memory_write", namespace=SHED, key="zebrafish", content=content)
    here.export(tmp_path / "earlier.jsonl")
    left_by_a_killed_import = munin.memory.data_dir / "importing"
    left_by_a_killed_import.mkdir()
    here.export(left_by_a_killed_import / "copy")
    await owner.delete(namespace=SHED, key="zebrafish", forever=True)
    assert not left_by_a_killed_import.exists()

    await here.bring(tmp_path / "earlier.jsonl")

    assert b"zebrafish" not in munin.bytes_on_disk()


async def test_a_partial_export_holds_nothing_else(munin, owner, here):
    kim = await munin.member("kim", {"users/kim/*": "rw"})
    for client, namespace, word in ((owner, SHED, "walrus"), (kim, "users/kim/a", "otter")):
        for version in "12":
            await client.call("memory_write", namespace=namespace, key=word, content=word + version)

    for selection in ({"namespace": "Users"}, {"principal": "kim"}):
        text = json.dumps(here.export(**selection))
        assert "otter1" in text and "otter2" in text and "walrus" not in text


async def test_a_damaged_export_is_named_and_plants_no_credential(owner, here, elsewhere, tmp_path):
    await owner.call("memory_log", namespace=SHED, content="Fine")
    path = tmp_path / "export.jsonl"
    here.export(path)
    entry = here.rows()[0]
    faults = [{"level": 9}, {"tags": "a"}, {"updated_at": "soon"}, {"namespace": "../"}]
    rows = [{"table": "entries", "row": {**entry, "id": "x", **fault}} for fault in faults]
    rows.append({"table": "credentials", "row": {"id": "x"}})
    path.write_text("\n".join([*path.read_text().splitlines()[:-1], *map(json.dumps, rows)]))

    async with elsewhere() as there:
        report = await there.bring(path)
        assert there.texts() == ["Fine"]
    assert len(report.skipped) == len(rows)
    assert "stops short" in report.errors[0]


async def test_the_commands_move_a_memory_in_a_private_file(munin, owner, tmp_path):
    await owner.call("memory_log", namespace=SHED, content="Fine")
    await munin.token_for("owner")
    path = tmp_path / "export.jsonl"

    await admin("export", path)
    written = path.read_text()
    again = await admin("export", path)
    imported = await admin("--db", tmp_path / "new" / "m.db", "--init", "import", path)

    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert OWNER_KEY not in written and "token_hash" not in written
    assert again.returncode == 1 and path.read_text() == written
    assert "entries: 1 added" in imported.stdout


async def test_a_purge_erases_what_a_principal_wrote_and_keeps_the_rest(munin, owner, here):
    kim = await munin.member("kim", {"projects/*": "rw"})
    await kim.call("memory_log", namespace=SHED, content="I commit to: feed the zebrafish.")
    for key, writers in {"a": (owner, kim), "b": (kim, owner)}.items():
        for client in writers:
            content = "zebrafish" if client is kim else f"Walrus {key}"
            await client.call("memory_write", namespace=SHED, key=key, content=content)
    latest = await kim.call("memory_write", namespace=SHED, key="c", content="zebrafish")
    for client, content in ((owner, "Walrus c"), (kim, "zebrafish")):
        version = {"supersedes": latest["id"], "expected_updated_at": latest["updated_at"]}
        latest = await client.call(
            "memory_write", namespace=SHED, key="c", content=content, **version
        )

    assert (await admin("principals", "purge", "kim")).returncode == 1
    assert len(here.rows()) == 6
    purged = await admin("principals", "purge", "kim", "--confirm", "kim")

    assert purged.returncode == 0, purged.stderr
    assert here.texts() == ["Walrus a", "Walrus b", "Walrus c"]
    assert len((await owner.call("memory_query", query="walrus"))["results"]) == 3
    assert [row["id"] for row in here.rows("principals")] == ["owner"]
    assert b"zebrafish" not in munin.bytes_on_disk()


@pytest.mark.parametrize("arriving", ["the home", "the reader"])
async def test_an_import_that_opens_a_private_home_says_so(
    munin, here, elsewhere, tmp_path, arriving
):
    await munin.member("scout", {"*": "read"}, "agent")
    async with elsewhere() as there:
        await there.memory.write(ADMIN, invite, "Kim")
        source, target = (there, here) if arriving == "the home" else (here, there)
        source.export(tmp_path / "export.jsonl")

        report = await target.bring(tmp_path / "export.jsonl")

    (notice,) = report.notices
    assert notice.startswith("users/kim is no longer private, since scout may read *.")


async def test_what_was_said_about_replacements_travels(owner, here, elsewhere, tmp_path):
    older = await owner.call("memory_log", namespace=SHED, content="Felt")
    newer = await owner.call("memory_log", namespace=SHED, content="Slate", replaces=older["id"])
    here.export(tmp_path / "export.jsonl")

    def replacement(reader):
        [found] = newer_of(reader, [reader.entry(older["id"]).seq]).values()
        return found.entry.id, found.confirmed

    async with elsewhere() as there:
        await there.bring(tmp_path / "export.jsonl")
        assert await there.memory.read(ADMIN, replacement) == (newer["id"], True)


async def test_a_principals_export_holds_others_words_only_where_it_may_read_them(
    munin, owner, here, elsewhere, tmp_path
):
    kim = await munin.member("kim", {"projects/*": "rw", "suggestions": "write"})
    for key in ("open", "raised", "lowered"):
        await kim.call("memory_write", namespace=SHED, key=key, content=f"Kim's {key}")
    for key in ("alone", "answered"):
        await kim.call("memory_write", namespace="suggestions", key=key, content=f"Kim's {key}")
    secret = {"content": "zebrafish", "classification": "client-confidential"}
    await owner.call("memory_write", namespace=SHED, key="open", content="Walrus")
    await owner.call("memory_write", namespace=SHED, key="raised", **secret)
    await owner.call("memory_write", namespace=SHED, key="lowered", **secret)
    lowered = {"content": "Seal", "classification": "internal"}
    await owner.call("memory_write", namespace=SHED, key="lowered", **lowered)
    answered = {"namespace": "suggestions", "key": "answered"}
    await owner.call("memory_write", **answered, content="zebrafish")
    await kim.call("memory_write", **answered, patch={"content_append": "And this."})
    first = await kim.call("memory_log", namespace=SHED, content="Kim's log")
    correction = {"supersedes": first["id"], "expected_updated_at": first["timestamp"]}
    await owner.call("memory_log", namespace=SHED, **secret, **correction)

    assert "zebrafish" not in str(here.export(tmp_path / "kim.jsonl", principal="kim"))
    assert sorted(here.texts(principal="kim")) == ["Kim's alone", "Kim's log", "Seal", "Walrus"]
    assert "Kim's open" in here.texts(table="revisions", principal="kim")
    async with elsewhere() as there:
        assert not (await there.bring(tmp_path / "kim.jsonl")).skipped
        assert sorted(there.texts()) == ["Kim's alone", "Kim's log", "Seal", "Walrus"]


async def test_a_date_in_an_edited_note_arrives_on_its_day(owner, clock, here, elsewhere, tmp_path):
    key = {"namespace": "home", "key": "sweep"}
    await owner.call("memory_write", **key, content="The sweep is coming next Friday.")
    clock.advance(days=3)
    await owner.call("memory_write", **key, patch={"content_append": "He wants cash."})
    here.export(tmp_path / "all.jsonl")

    async with elsewhere() as there:
        await there.bring(tmp_path / "all.jsonl")
        [event] = (await there.memory.read(ADMIN, coming_up)).events
    assert str(event.day) == "2030-06-21"
