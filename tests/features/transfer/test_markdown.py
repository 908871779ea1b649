"""Notes as Obsidian, Logseq and Bear keep them. The owner's zone is Europe/Stockholm."""

import json
import os

MARCH_5, SAVED = "2024-03-04T23:00:00.000Z", "2020-09-13T12:26:40.000Z"


async def test_a_note_is_dated_by_its_fields_or_its_name(here, folder):
    dated = {
        "a.md": "dateCreated: 2024-03-05",
        "b.md": "Date created: Tuesday, March 5th 2024",
        "c.md": 'created: "[[2024-03-05]]"',
        "2024-03-05.md": "created: 2024-04-01",
        "Talk 2023-01-01.md": "createdAt: 2024-03-05",
    }
    names = ["2024_03_05", "2024-03-05 Tuesday", "202403051030 Idea", "2024/03/05", "Mar 5th, 2024"]
    dated |= {f"{name}.md": "" for name in names}
    undated = {f"{name}.md": "" for name in ("05-03-2024", "Budget 2024", "2024-03", "2024-13-45")}
    source = folder({n: f"---\n{front}\n---\n{n}" for n, front in (dated | undated).items()})
    for name in undated:
        os.utime(source / name, (0, 1_600_000_000))

    await here.bring(source)

    days = {row["content"].split("\n")[-1]: row["created_at"] for row in here.rows()}
    assert days == dict.fromkeys(dated, MARCH_5) | dict.fromkeys(undated, SAVED)


async def test_no_field_or_tag_is_lost(here, folder):
    front = "contact:\n  town: Eastmere\nkids:\n  - name: Alva\nborn: [[Oslo]]\ntags: a b"
    body = (
        "#recipe, #winter/quick #[[slow food]] #smörgås.\n# Method\n"
        "`#no` #12 #ff0000 C#, [[Page #no]] https://example.org/#no\n~~~\n#include\n~~~"
    )
    many = ", ".join(f"t{n}" for n in range(25))
    notes = {"a.md": f"---\n{front}\n---\n{body}", "b.md": f"tags:: {many}\n\n- Text"}

    await here.bring(folder(notes))

    first, second = here.rows()
    fields = "contact: town: Eastmere\nkids: (name: Alva)\nborn: [[Oslo]]"
    assert first["content"] == f"{fields}\n\n{body}"
    tags = ["a", "b", "recipe", "winter/quick", "slow food", "smörgås"]
    assert first["tags"] == tags
    assert len(second["tags"]) == 20 and second["content"].endswith("t23, t24")


async def test_a_sentence_with_a_link_is_no_fact(here, folder):
    lines = [
        "Warm the [[Oven]] for an hour.",
        "See [[Rye]]",
        "bake in the [[Pot]]",
        "needs [[Salt]]",
    ]
    text = "".join(f"- {line}\n" for line in lines) + "## Relations\n- pairs with [[Soup]] (hot)"

    await here.bring(folder({"Bread.md": f"---\npermalink: bread\n---\n{text}"}))

    assert [fact["object"] for fact in here.rows("facts")] == ["Salt", "Soup"]


async def test_trash_and_templates_stay_out(here, folder):
    files = {".obsidian/templates.json": '{"folder": "Forms"}', "Forms/Day.md": "{{date}}"}
    for name, trashed in (("Kept", 0), ("Binned", 1)):
        info = {"trashed": trashed, "creationDate": MARCH_5}
        files[f"{name}.textbundle/info.json"] = json.dumps({"net.shinyfrog.bear": info})
        files[f"{name}.textbundle/text.markdown"] = name

    await here.bring(folder(files))

    assert [(row["key"], row["created_at"]) for row in here.rows()] == [("kept", MARCH_5)]


async def test_a_date_that_lies_ahead_stays_in_the_text(here, folder):
    notes = {"a.md": "---\ndate: 2090-06-20\n---\nVet", "b.md": "---\ndate: 2020-06-20\n---\nWent"}

    await here.bring(folder(notes))

    assert here.live() == ["Went", "date: 2090-06-20\n\nVet"]
