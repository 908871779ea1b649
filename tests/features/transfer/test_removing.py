"""An import can be taken out as a whole, brought back, and made again."""

import asyncio
import io
import json
import os
import zipfile

import pytest

from munin_py.features.transfer.runs import find_run
from munin_py.features.transfer.uploads import Uploads
from munin_py.ground.errors import Refusal
from tests.features.transfer.conftest import ADMIN
from tests.features.transfer.samples import SAMPLES, chat, document


@pytest.mark.parametrize("name", ["chatgpt", "claude", "basic-memory", "mcp-memory"])
async def test_an_import_is_removed_brought_back_and_made_again(owner, here, folder, name):
    source = folder(SAMPLES[name][0])
    await owner.call("memory_log", namespace=f"imports/{name}", content="Mine")
    first, run = await here.bring(source), here.latest
    imported, rows = here.live(), here.rows()

    await here.remove(run)
    assert here.live() == ["Mine"]

    await here.bring_back(run)
    assert here.rows() == rows
    assert not any(counts.added for counts in (await here.bring(source)).counts.values())

    await here.remove(run)
    assert (await here.bring(source)).counts == first.counts
    await here.bring_back(run)
    assert here.live() == imported


async def test_what_was_changed_stays_and_what_was_deleted_can_come_again(owner, here, folder):
    source = folder({"a.md": "Apples", "b.md": "Beans", "c.md": "Chard", "d.md": "Dill"})
    await here.bring(source)
    await owner.call("memory_write", namespace="imports/notes", key="a", content="Apples, ripe")
    await owner.delete(namespace="imports/notes", key="b")
    await owner.delete(namespace="imports/notes", key="c", forever=True)

    said = await here.remove()
    assert said.startswith("Moved 1 entry") and "Kept 1 entry" in said
    await here.bring_back()
    assert here.live() == ["Apples, ripe", "Dill"]

    await here.remove()
    await here.bring(source)
    assert here.live() == ["Apples, ripe", "Beans", "Dill"]


@pytest.mark.parametrize("as_logs", [False, True])
async def test_removing_a_later_import_gives_back_the_earlier_text(here, folder, as_logs):
    async def bring(text):
        memories = document({"results": [{"id": "1", "memory": text}]})
        await here.bring(folder({"m.json": memories} if as_logs else {"dose.md": text}))
        return here.latest

    first, second = await bring("Takes 5 mg"), await bring("Takes 50 mg")

    await here.remove(second)
    assert here.live() == ["Takes 5 mg"]
    await here.bring_back(second)
    assert here.live() == ["Takes 50 mg"]
    await here.remove(second)
    third = await bring("Takes 50 mg")
    assert here.live() == ["Takes 50 mg"]
    await here.remove(third)
    await here.remove(first)
    assert here.live() == []


async def test_a_whole_memory_is_not_removed(owner, here, elsewhere, tmp_path):
    await owner.call("memory_log", namespace="journal", content="Rain")
    here.export(tmp_path / "all.jsonl")

    async with elsewhere() as there:
        await there.bring(tmp_path / "all.jsonl")
        with pytest.raises(Refusal, match="restoring a backup"):
            await there.remove()


async def test_forgetting_a_note_takes_its_name_off_the_list(munin, owner, here, folder):
    await here.bring(folder({"Zygomycosis.md": "---\na: b: c\n---\nBad news"}) / "Zygomycosis.md")

    await owner.delete(namespace="imports/notes", key="zygomycosis", forever=True)

    assert b"Zygomycosis" not in munin.bytes_on_disk()


@pytest.fixture
def rest(munin):
    async def send(method, path="", data=None, headers=None):
        url, headers = f"{munin.url}/api/v1/imports{path}", headers or munin.owner.headers
        async with munin.http.request(method, url, data=data, headers=headers) as reply:
            status, answer = reply.status, await reply.json()
        return await send("GET", f"/{answer['id']}") if status == 202 else answer

    return send


async def test_a_file_is_imported_and_removed_by_rest(here, rest):
    done = await rest("POST", "?name=c.json", json.dumps([chat("c", ["Hi", "Hello"])]))

    assert (done["state"], done["summary"]) == ("done", "Added 1 chat and 2 messages.")
    assert (await rest("POST", f"/{done['id']}/remove"))["state"] == "removed"
    assert here.live() == []
    assert (await rest("POST", f"/{done['id']}/undo"))["message"] == "Brought back 2 entries."
    assert [run["name"] for run in (await rest("GET"))["imports"]] == ["c.json"]


async def test_a_key_sees_only_its_own_imports_and_brings_no_people(here, rest, folder, tmp_path):
    await here.bring(folder({"Diagnosis.md": "Gout"}))
    here.export(tmp_path / "all.jsonl")

    assert (await rest("GET"))["imports"] == []
    assert (await rest("POST", f"/{here.latest}/remove"))["error"] == "not_found"
    whole = await rest("POST", "?name=all.jsonl", (tmp_path / "all.jsonl").read_bytes())
    assert "in the console" in whole["report"]["errors"][0]


async def test_a_file_that_needs_too_much_memory_is_refused_by_name(here, rest, monkeypatch):
    monkeypatch.setenv("MUNIN_IMPORT_MEMORY_MB", "64")
    wide = '[{"mapping": {}, "x": [' + "{}," * 3_000_000 + "{}]}]"

    ended = await rest("POST", "?name=wide.json", io.BytesIO(wide.encode()))

    assert ended["report"]["errors"] == [
        "wide.json: Reading it takes more memory than an import has."
    ]


async def test_an_archive_whose_listing_uses_up_the_memory_is_refused(here, rest, monkeypatch):
    monkeypatch.setenv("MUNIN_IMPORT_MEMORY_MB", "64")
    with zipfile.ZipFile(upload := io.BytesIO(), "w") as archive:
        for number in range(60_000):
            archive.writestr(f"{number}.md", "")
    upload.seek(0)

    async with asyncio.timeout(60):
        ended = await rest("POST", "?name=many.zip", upload)

    assert ended["report"]["errors"] == [
        "It takes more memory than an import has. Import it in parts."
    ]


async def test_a_stopped_upload_says_so_and_leaves_no_copy(munin):
    async def receive(path):
        path.write_text(json.dumps([chat(str(n), ["Buzz"] * 20) for n in range(2000)]))

    uploads = munin.memory.part(Uploads)
    run = await uploads.start(ADMIN, receive, "c.json", "", False)
    assert (await munin.memory.read(ADMIN, find_run, run)).state == "running"
    with pytest.raises(Refusal, match="Another import"):
        await uploads.start(ADMIN, receive, "c.json", "", False)

    await uploads.stop(run)

    assert (await munin.memory.read(ADMIN, find_run, run)).state == "stopped"
    assert not (munin.memory.data_dir / "uploading").exists()


async def test_a_text_that_comes_back_has_its_dates_on_their_days(owner, here, folder, clock):
    for text in ("The sweep is coming next Friday.", "Nothing is booked."):
        source = folder({"sweep.md": text})
        os.utime(source / "sweep.md", (clock.now().timestamp(),) * 2)
        await here.bring(source)
        clock.advance(days=2)

    await here.remove()

    [event] = (await owner.call("memory_orient"))["coming_up"]["events"]
    assert event["on"] == "Fri 2030-06-21"
