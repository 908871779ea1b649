"""Reload, Back and a double click repeat nothing, and an ended session loses nothing."""

import asyncio

from munin_py.core.memory.kept_answers import Answers
from munin_py.features.backup.device_keys import SEALING_KEY
from tests.browser import sign_in

NOTE = 'Kim\'s dose is 5 ml.\n\n<b>Twice</b> a "day" 薬'


async def test_reloading_a_new_recovery_phrase_shows_it_again_and_makes_no_other(munin, page):
    await page.goto("/backups")
    await page.get_by_role("button", name="Make a phrase").click()
    phrase = await page.locator("pre").inner_text()
    key = (munin.memory.data_dir / SEALING_KEY).read_bytes()

    await page.reload()
    assert await page.locator("pre").inner_text() == phrase
    munin.memory.part(Answers).clear()  # as a restart does
    await page.reload()

    assert "no longer kept" in await page.get_by_role("status").inner_text()
    assert (munin.memory.data_dir / SEALING_KEY).read_bytes() == key


async def test_a_double_click_saves_one_log(owner, console):
    form = {"csrf_token": (await console.get("/new")).value("csrf_token"), "namespace": "diary"}

    pages = await asyncio.gather(*(console.send("/new", **form, content="Dug") for _ in "12"))

    assert pages[0].path == pages[1].path
    assert (await owner.call("memory_list", namespace="diary"))["log_summary"]["log_count"] == 1


async def test_a_note_typed_while_the_session_ended_comes_back(owner, page, clock, password):
    await page.goto("/new")
    await page.get_by_label("Shared with the family").check()
    await page.get_by_label("Title").fill("Dose")
    await page.get_by_label("Text").fill(NOTE)
    clock.advance(days=31)

    await page.get_by_role("button", name="Save").click()
    await sign_in(page, "not the password")
    await page.get_by_role("alert").wait_for()
    await sign_in(page, password)
    assert await page.get_by_label("Text").input_value() == NOTE
    await page.get_by_role("button", name="Save").click()
    await page.get_by_role("status").wait_for()

    assert (await owner.call("memory_read", namespace="shared/notes", key="dose"))[
        "content"
    ] == NOTE


async def test_a_form_from_before_signing_in_again_is_shown_but_not_acted_on(
    owner, console, password
):
    stale = (await console.get("/new")).value("csrf_token")
    await console.send("/sign-in", name="owner", password=password)

    page = await console.send("/new", csrf_token=stale, namespace="diary", content="Dug a hole")

    assert (page.status, "Dug a hole" in page.text) == (403, True)
    assert (await owner.call("memory_list"))["namespaces"] == []


async def test_bringing_back_from_the_bin_leaves_a_newer_entry_with_that_key_alone(owner, console):
    roof = {"namespace": "projects/shed", "key": "roof"}
    old = await owner.call("memory_write", **roof, content="Felt")
    await owner.delete(**roof)
    await owner.call("memory_write", **roof, content="Slate")

    page = await console.post(f"/entries/{old['id']}/undelete")

    assert "A newer note has the same name, and both are kept" in page.text
    assert (await owner.call("memory_read", **roof))["content"] == "Slate"
    assert (await owner.call("memory_read", **{**roof, "key": "roof-2"}))["content"] == "Felt"
    assert "The bin is empty" in (await console.get("/bin")).text
