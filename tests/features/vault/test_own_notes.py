"""The vault in a folder of notes that someone already has."""

import json
import os
import shutil

import pytest

from munin_py.features.vault import commands

ROOF = "projects/shed/roof.md"
LIST = "Lists/Shopping.md"
OATS = "Oat milk, lentils, rye flour and two lemons"


async def texts(vault):
    """Each live entry's text by its key, apart from the fixture's."""
    sql = "SELECT key, content FROM entries WHERE deleted_at IS NULL AND key != 'roof'"
    return await vault.munin.memory.database.read(lambda db: dict(list(db.execute(sql))))


async def found(vault, query):
    boss = await vault.munin.unrestricted_owner()
    return [hit["key"] for hit in (await boss.call("memory_query", query=query))["results"]]


def on_disk(vault):
    return {
        path: ((vault.root / path).read_bytes(), (vault.root / path).stat().st_mtime_ns)
        for path in vault.paths()
    }


async def test_ordinary_notes_are_all_stored_and_none_is_touched(vault):
    notes = {
        "Tuesday.md": "- 08:45 dentist",
        "C.md": "Pointers decay",
        "C++.md": "Prefer unique_ptr",
        "C#.md": "Use records",
        "Song.md": "---\nkey: D minor\nclassification: folk\nvalid_until: soon\n---\nCapo",
        "Film.md": '---\ndirector: "[[Mira Holt]]"\n---\n',
        "Broken.md": "---\ntitle: a: b\n---\nText",
        "Rule.md": "---\nNote: this is no front matter",
        "Untitled.md": "Draft",
        "🗂️ Inbox/❤️.md": " ".join(f"#tag{n}" for n in range(30)),
        "People/Ines.md": "---\naliases: [Nessie]\n---\nMet at the allotments",
    }
    for path, text in notes.items():
        vault.save(path, text)
    before = on_disk(vault)

    await vault.sync()

    stored = await texts(vault)
    assert (len(stored), await vault.faults()) == (len(notes), {})
    assert stored["Song"] == "key: D minor\nclassification: folk\nvalid_until: soon\n\nCapo"
    assert stored["Film"] == "director: [[Mira Holt]]"
    assert (await found(vault, "Nessie"))[0] == "Ines"
    assert await vault.sync() == "nothing to do"
    assert on_disk(vault) == before


async def test_a_note_above_the_ceiling_comes_in_and_nothing_above_it_goes_out(vault, munin):
    boss, place = await munin.unrestricted_owner(), {"namespace": "notes", "key": "Diary"}
    vault.save("Diary.md", "---\nprivate: true\n---\nMine")
    await vault.sync()
    vault.save("Diary.md", "Mine still")
    await vault.sync()
    entry = await boss.call("memory_read", **place)
    assert (entry["content"], entry["classification"]) == ("Mine still", "client-confidential")

    await boss.call("memory_write", **place, content="Not for the folder")
    await vault.sync()
    assert vault.text("Diary.md") == "Mine still"

    vault.save("Diary.md", "Mine again")
    await vault.sync()
    assert (await texts(vault))["Diary"] == "Not for the folder"
    (question,) = (await boss.call("memory_review", action="list"))["proposals"]
    await boss.call("memory_review", action="approve", proposal_id=question["id"])
    await vault.sync()
    assert (await texts(vault), await vault.faults()) == ({"Diary": "Mine again"}, {})
    assert (vault.text("Diary.md"), vault.kept()) == ("Mine again", [])


async def test_text_that_came_from_the_memory_leaves_when_it_is_raised(vault, munin):
    vault.save("Plan.md", "Mine")
    await vault.sync()
    await vault.write("An assistant's", "Plan", "notes")
    await vault.sync()
    raised = {"content": "An assistant's", "classification": "client-confidential"}
    boss = await munin.unrestricted_owner()
    await boss.call("memory_write", namespace="notes", key="Plan", **raised)
    await vault.sync()
    assert vault.paths() == [ROOF]


async def test_a_daily_note_keeps_its_day_through_edits_and_renames(vault):
    vault.save(".obsidian/daily-notes.json", '{"format": "DD-MM-YYYY"}')
    vault.save("05-03-2024.md", "Mended the gate")
    await vault.sync()
    vault.save("05-03-2024.md", "Mended the gate and the fence")
    await vault.sync()
    vault.move("05-03-2024.md", "Gate.md")
    await vault.sync()

    sql = "SELECT occurred_at FROM entries WHERE key = '05-03-2024'"
    day = await vault.munin.memory.database.read(lambda db: db.execute(sql).get)
    assert day == "2024-03-04T23:00:00.000Z"  # midnight in Stockholm


async def test_templates_and_excluded_files_are_left_alone(vault):
    settings = {
        "templates": {"folder": "Meta/Forms"},
        "daily-notes": {"template": "Day"},
        "app": {"userIgnoreFilters": ["archive/", r"/\.draft\.md$/", "/(/"]},
        "plugins/templater-obsidian/data": {"templates_folder": "Scripts"},
    }
    for name, values in settings.items():
        vault.save(f".obsidian/{name}.json", json.dumps(values))
    vault.save("graph/logseq/config.edn", ';; :hidden ["pages"]\n{:hidden ["/old"]}')
    left = ["Meta/Forms/a", "Day", "Archive/b", "c.draft", "Scripts/d", "graph/logseq/bak/e"]
    for path in (*left, "graph/old/f", "Daylight", "Meta/Formsheet", "graph/pages/g"):
        vault.save(f"{path}.md", "Text")

    await vault.sync()

    assert set(await texts(vault)) == {"Daylight", "Formsheet", "g"}
    assert await vault.faults() == {}


@pytest.mark.parametrize("new_name", ["Lists/April.md", "Winter/Shopping.md", "Zebra.md"])
@pytest.mark.parametrize("edited", ["", " and salt"])
async def test_a_renamed_note_stays_its_entry_and_its_old_name_is_free(vault, new_name, edited):
    vault.save(LIST, OATS)
    await vault.sync()
    vault.move(LIST, new_name)
    vault.save(new_name, OATS + edited)
    vault.save(LIST, "Light bulbs")

    await vault.sync()

    assert await texts(vault) == {"Shopping": OATS + edited, "Shopping-2": "Light bulbs"}
    assert "Shopping" in await found(vault, new_name.rpartition("/")[2].removesuffix(".md"))
    assert (vault.text(new_name), await vault.questions()) == (OATS + edited, [])


async def test_the_name_of_one_of_munins_notes_can_be_used_again(vault):
    for old, new in ((ROOF, "projects/shed/zinc.md"), ("projects/shed/zinc.md", "Attic.md")):
        vault.move(old, new)
        vault.save(old, f"New at {old}")
        await vault.sync()
    assert (await vault.read())["content"] == "Felt"
    assert set(await texts(vault)) == {"roof-2", "zinc"}
    assert (await found(vault, "attic"))[0] == "roof"


async def test_own_notes_that_swap_names_keep_their_entries(vault):
    vault.save("a.md", "One")
    vault.save("b.md", "Two")
    await vault.sync()
    for path, to in (("a.md", "x.md"), ("b.md", "a.md"), ("x.md", "b.md")):
        vault.move(path, to)
    await vault.sync()
    assert (await texts(vault), await vault.questions()) == ({"a": "One", "b": "Two"}, [])


@pytest.mark.parametrize("how", ["removed first", "moved over"])
async def test_a_note_in_the_place_of_a_removed_one_does_not_replace_it(vault, how):
    vault.save(LIST, OATS)
    await vault.sync()
    if how == "removed first":
        (vault.root / LIST).unlink()
    vault.save("Other.md", "Light bulbs")
    await vault.sync()
    vault.move("Other.md", LIST)
    await vault.sync()

    assert await texts(vault) == {"Shopping": OATS, "Other": "Light bulbs"}
    await vault.answer("approve")
    assert (await texts(vault), vault.text(LIST)) == ({"Other": "Light bulbs"}, "Light bulbs")


async def test_a_copy_that_is_written_in_becomes_an_entry_of_its_own(vault):
    vault.save("Monday.md", vault.text(ROOF) + "Descaled the kettle")
    await vault.sync()
    vault.move("Monday.md", "Tuesday.md")
    await vault.sync()
    vault.edit("Tuesday.md", "kettle", "iron")
    await vault.sync()

    assert await texts(vault) == {"Monday": "Felt\nDescaled the iron"}
    assert ((await vault.read())["content"], await vault.faults()) == ("Felt", {})


async def test_a_change_from_the_memory_keeps_the_notes_form(vault):
    front = "---\ntitle: Syrup\n# ask first\ndose: 5 ml\nfor:\n  - Alva\n---\n"
    vault.save("Syrup.md", f"{front}At night #cough\n".replace("\n", "\r\n"))
    (vault.root / "Syrup.md").chmod(0o644)
    await vault.sync()
    text = (await texts(vault))["Syrup"].replace("5 ml", "7 ml") + "\nWith food"

    await vault.write(text, "Syrup", "notes", tags=["cough", "medicine"])
    await vault.sync()

    front = front.replace("5 ml", '"7 ml"').replace("Alva\n", 'Alva\ntags: ["medicine"]\n')
    written = f"{front}At night #cough\nWith food\n".replace("\n", "\r\n")
    assert (vault.root / "Syrup.md").read_bytes() == written.encode()
    assert (vault.root / "Syrup.md").stat().st_mode & 0o777 == 0o644
    vault.edit("Syrup.md", "food", "milk")
    await vault.sync()
    assert (await texts(vault))["Syrup"] == text.replace("food", "milk")
    assert await vault.questions() == []


async def test_a_vault_that_is_moved_or_started_again_doubles_nothing(vault, munin, tmp_path):
    for path, text in {LIST: OATS, "Same.md": "Same", "Readme.md": "About my notes"}.items():
        vault.save(path, text)
    await vault.sync()
    await commands.stop(munin.memory)
    vault.root = shutil.move(vault.root, tmp_path / "moved")
    vault.save(LIST, f"{OATS} and salt")
    vault.save("Readme.md", "Something else")

    await commands.start(munin.memory, vault.root, None)
    await vault.sync()
    vault.settle(ROOF)  # it was too fresh for the first sync
    await vault.sync()

    assert await texts(vault) == {
        "Shopping": f"{OATS} and salt",
        "Same": "Same",
        "Readme": "About my notes",
        "Readme-2": "Something else",
    }
    assert (await vault.questions(), vault.paths()) == (
        [],
        [LIST, "Readme.md", "Same.md", "notes/Readme.md", ROOF],
    )


@pytest.mark.parametrize("moved", [False, True])
async def test_a_forgotten_note_does_not_come_back(vault, munin, moved):
    vault.save("Quince.md", "---\nsort: quince\n---\nA tree")
    await vault.sync()
    if moved:
        vault.move("Quince.md", "Pear.md")
    await (await munin.unrestricted_owner()).delete(namespace="notes", key="Quince", forever=True)

    await vault.sync()

    assert (await texts(vault), vault.paths(), vault.kept()) == ({}, [ROOF], [])


async def test_the_day_of_an_appointment_is_kept_also_once_it_has_passed(vault):
    vault.save("Dentist.md", "---\ndate: 2031-02-03\n---\nCheck-up\n")
    await vault.sync()
    assert await texts(vault) == {"Dentist": "date: 2031-02-03\n\nCheck-up"}

    vault.edit("Dentist.md", "Check-up", "Went")
    os.utime(vault.root / "Dentist.md", (2e9, 2e9))
    await vault.sync()
    assert await texts(vault) == {"Dentist": "date: 2031-02-03\n\nWent"}

    await vault.write("date: 2031-02-03\n\nNo holes", key="Dentist", namespace="notes")
    await vault.sync()

    assert vault.text("Dentist.md") == "---\ndate: 2031-02-03\n---\nNo holes\n"
