"""The database, backup, export and vault that Munin 1.0 wrote still give all that they held."""

import hashlib
import json
import os
import shutil
from contextlib import closing

import apsw
import pytest

from munin_py.core.access.caller import worker
from munin_py.core.access.device_key import key_fingerprint
from munin_py.core.memory import indexes
from munin_py.core.memory.entry import LIVE, Change, stored_entries
from munin_py.core.memory.memory import Memory
from munin_py.core.memory.reader import Writer
from munin_py.features import declared_tables, installed_features
from munin_py.ground.settings import Settings
from munin_py.ground.settings.store import Store
from munin_py.ground.store.database import open_database
from munin_py.ground.store.schema import FORMAT, MIGRATIONS
from munin_py.ground.store.tables import Derived
from tests.cli.running import admin, admin_json
from tests.core.search.asking import embedding, found
from tests.manual.reading import ROOT
from tests.server.web.apps import App, send, works

SHED = {"namespace": "projects/shed"}
ROOF = "Slate on the roof, from the quarry in Grythyttan."
ALARM = "The smoke alarm has a new battery since yesterday."
GIFT = {"namespace": "users/kim/notes", "key": "gift"}
# What each index stores for the frozen entries, by its name and version.
INDEX_DIGESTS = {
    ("marks", 3): "144dbffc8cc37cd1",
    ("plans", 1): "3ca3217e1aaac9fd",
    ("plans", 2): "ec13178fbaffa3ad",
    ("profile", 1): "cf1cbb66a638b486",
    ("intake", 2): "55e22c8dc8e8b2ec",
    ("marks", 2): "144dbffc8cc37cd1",
    ("mentions", 1): "5a65932731c892af",
    ("replacements", 1): "cf1cbb66a638b486",
    ("search", 1): "2ca262beb10eda59",
    ("search", 2): "557001a5533e60ea",
    ("search", 3): "666e783d5d5b4e05",
    ("search", 4): "48d1ed746cb07f67",
}


@pytest.fixture(params=["opened", "restored", "imported"])
async def way(request, frozen):
    """Leaves the memory of 1.0 where the server will find it, by each of the three ways."""
    if request.param != "opened":
        shutil.rmtree(frozen.database.parent)
    if request.param == "restored":
        phrase = ("--phrase-file", "-")
        await admin_json("restore", frozen.backup, "--yes", *phrase, stdin=frozen["phrase"])
    elif request.param == "imported":
        report = await admin_json("--init", "import", frozen.export)
        assert (report["skipped"], report["errors"]) == ({}, [])
        assert not [notice for notice in report["notices"] if "unknown" in notice]
    return request.param


async def test_content_access_and_search_are_as_they_were(way, frozen, start):
    async with start() as munin:
        if way == "imported":  # an export holds no credentials
            kim, elsa = [await munin.token_for(name) for name in ("kim", "elsa")]
            wren = await munin.token_for("wren", toolsets=("core", "mind"))
        else:
            kim, elsa, wren = [munin.client(frozen[name]) for name in ("kim", "elsa", "wren")]
        await check_content(munin.owner, wren)
        await check_access(kim, elsa)
        await check_search(munin.owner)
        if way != "imported":
            await check_credentials(munin, frozen)


async def check_content(owner, wren):
    async def says(client, tool, **arguments):
        return json.dumps(await client.call(tool, **arguments), ensure_ascii=False)

    roof = await owner.call("memory_read", **SHED, key="roof")
    assert (roof["content"], roof["tags"][:2]) == (ROOF, ["building", "å"])
    earlier = await owner.call("memory_read", **SHED, key="roof", as_of=roof["created_at"])
    assert earlier["content"] == "Felt on the roof."
    assert not (await owner.call("memory_read", **SHED, key="binned"))["found"]
    await owner.call("memory_restore", **SHED, key="binned")
    assert await found(owner, "zebrafish") == ["The binned zebrafish."]
    assert "Order the door" in await says(owner, "memory_commitments", **SHED)
    assert "laptop" in await says(owner, "memory_graph", action="about", subject="printer")
    assert "No MongoDB" in await says(owner, "memory_check", **SHED, text="import mongoose")
    assert "copper nails" in await says(owner, "memory_review", action="list", **SHED)
    assert "I keep my word." in await says(wren, "mind_identity", action="read")
    assert "Count the swallows." in await says(wren, "mind_carry", action="list")


async def check_access(kim, elsa):
    assert (await kim.call("memory_read", **GIFT))["content"] == "A kayak."
    assert not (await elsa.call("memory_read", **GIFT))["found"]
    assert await found(elsa, "kayak") == await found(kim, "slate") == []
    assert await found(elsa, "bins") == ["Bins go on Tuesday."]
    inbox = json.dumps(await kim.call("memory_message", action="inbox"))
    assert "Dinner is at six." in inbox and "Reykjavik" not in inbox


async def check_search(owner):
    assert await found(owner, "Grythyttan") == [ROOF]
    assert await found(owner, "ladder") == ["The ladder is six metres long."]
    assert await found(owner, "トマト") == ["温室のトマトが赤くなった 🌱"]
    assert "oil the hinges" in (await found(owner, "hinges"))[0]
    listed = await owner.call("memory_query", tags=["building"])
    assert [hit["key"] for hit in listed["results"]] == ["roof"]


async def check_credentials(munin, frozen):
    tablet = munin.client(frozen["tablet"])
    assert not await works(munin, {"access_token": frozen["stolen"]})
    assert await tablet.refused("memory_log", **SHED, content="No")
    assert "Levetiracetam" not in json.dumps(await tablet.call("memory_query", query="dose"))
    app = App(munin, frozen["oauth"]["client_id"], frozen["oauth"]["client_secret"])
    assert await works(munin, (await app.refresh(frozen["oauth"])).json)
    assert (await send(munin, "GET", "/", headers=frozen["browser"])).status == 200
    form = {"name": "kim", "password": frozen["password"]}
    assert (await send(munin, "POST", "/sign-in", data=form)).status == 303
    assert (await send(munin, "GET", f"/join/{frozen['invitation']}")).status == 200
    assert key_fingerprint(munin.memory.data_dir) == frozen["fingerprint"]


async def test_the_vectors_still_find_by_meaning(model, frozen, start):
    async with start() as munin:
        await munin.until_embedded()
        assert (await found(munin.owner, "fire detector"))[0] == ALARM
        assert not (await embedding(munin.owner))["reembed_in_progress"]


async def test_forgetting_leaves_no_word_or_vector_in_the_file(model, frozen, start):
    def vectors(db):
        query = """
            SELECT vector FROM entries JOIN passages p ON entry = seq JOIN vectors ON passage = p.id
            WHERE key = 'roof'
        """
        return [vector[:40] for (vector,) in db.execute(query)]

    with closing(apsw.Connection(str(frozen.database))) as db:
        traces = [b"rythyttan", b"Felt on the roof", *vectors(db)]
    shutil.rmtree(frozen.database.with_name("backups"), ignore_errors=True)
    async with start() as munin:
        assert all(trace in munin.bytes_on_disk() for trace in traces[:2])
        await munin.until_embedded()
        traces += await munin.memory.database.read(vectors)
        assert len(traces) == 4
        assert traces[-1] in munin.bytes_on_disk()

        await munin.owner.delete(**SHED, key="roof", forever=True)

        assert [trace for trace in traces if trace in munin.bytes_on_disk()] == []


def rows_of(db, table, columns="*"):
    if db.table_exists("main", f"{table}_idx"):  # full text, which keeps only its words
        words = f"fts5vocab (main, {table}, instance)"
        table = f"temp.{table}_seen"
        db.execute(f"CREATE VIRTUAL TABLE IF NOT EXISTS {table} USING {words}")
    return set(db.execute(f"SELECT {columns} FROM {table}"))


async def test_no_migration_drops_or_alters_a_stored_row(frozen):
    kept = [table for table in declared_tables() if not isinstance(table, Derived)]
    async with open_database(Settings().of(Store)):
        pass

    with (
        closing(apsw.Connection(str(frozen.backup))) as old,
        closing(apsw.Connection(str(frozen.database))) as new,
    ):
        for table in filter(lambda table: old.table_exists("main", table.name), kept):
            listed = old.execute("SELECT name FROM pragma_table_info(?)", (table.name,))
            columns = {name for (name,) in listed} - set(getattr(table, "retired", ()))
            before, after = (rows_of(db, table.name, ", ".join(columns)) for db in (old, new))
            assert before, table.name
            assert before - after == set(), table.name


async def test_an_index_that_stores_something_else_has_another_version(frozen, clock):
    def digests(db):
        found = {}
        for index in indexes.all_indexes(memory):
            rows = repr([sorted(map(repr, rows_of(db, table))) for table in index.tables])
            found[index.name, index.version] = hashlib.sha256(rows.encode()).hexdigest()[:16]
        return found

    # With no server, whose upkeep would change the entries first.
    def rebuild(db):
        writer = Writer(db, worker("reindex"), frozen["now"], memory)
        for index in indexes.all_indexes(memory):
            indexes.begin(db, index)
            for entry in stored_entries(db, LIVE + " ORDER BY seq"):
                index.follower(writer, Change("reindex", entry, entry))
        while writer.follow_ups:
            writer.follow_ups.pop(0)(writer)

    async with open_database(Settings().of(Store)) as database:
        memory = Memory(database, Settings(), clock, installed_features)
        await database.write(rebuild)
        stored = await database.write(digests)

    changed = dict(stored.items() - INDEX_DIGESTS.items())
    assert not changed, "Raise the version of each in its feature.py, and add it to INDEX_DIGESTS."


async def test_the_vault_goes_on_where_it_was(frozen, start):
    roof = frozen.root / "vault/projects/shed/roof.md"
    roof.write_text(roof.read_text().replace("Slate", "Tin"))
    for note in frozen.root.glob("vault/**/*.md"):
        os.utime(note, (1, 1))  # long enough ago to be read

    async with start() as munin:
        ids = "SELECT id FROM entries"
        before = await munin.memory.database.read(lambda db: db.execute(ids).get)
        assert not (await munin.run_job("vault")).failing_since
        assert await found(munin.owner, "Grythyttan") == [ROOF.replace("Slate", "Tin")]
        assert await munin.memory.database.read(lambda db: db.execute(ids).get) == before
    assert (await admin("vault", "lint")).returncode == 0


async def test_an_import_names_each_field_that_it_does_not_know(frozen):
    lines = [json.loads(line) for line in frozen.export.read_text().splitlines()]
    lines[0]["signature"] = "x"
    for table, field in (("entries", "mood"), ("facts", "weight")):
        [line for line in lines if line.get("table") == table][-1]["row"][field] = 1
    frozen.export.write_text("\n".join(map(json.dumps, lines)))

    shown = (
        await admin("--db", frozen.root / "new/m.db", "--init", "import", frozen.export)
    ).stdout

    for field in ("'signature' of the export", "'mood' of entries", "'weight' of facts"):
        assert shown.count(f"{field} is unknown") == 1


def test_released_migrations_are_never_edited():
    for pinned in ROOT.glob("tests/formats/*/migrations.sha256"):
        for digest, name in map(str.split, pinned.read_text().splitlines()):
            text = MIGRATIONS[name.removesuffix(".sql")].read_bytes()
            assert hashlib.sha256(text).hexdigest() == digest, name


async def test_the_status_the_export_and_the_manual_give_one_format(owner, tmp_path):
    await admin("export", tmp_path / "export.jsonl")
    header = json.loads((tmp_path / "export.jsonl").read_text().splitlines()[0])

    assert (await owner.call("memory_status"))["schema_version"] == header["version"] == FORMAT
    assert f"\n| {FORMAT} |" in (ROOT / "docs/formats.md").read_text()
