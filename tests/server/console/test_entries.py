import pytest

ROOF = {"namespace": "projects/shed", "key": "roof"}


async def written(owner, content, **more):
    stored = await owner.call("memory_write", **ROOF, content=content, **more)
    return f"/entries/{stored['id']}", stored["updated_at"]


async def test_a_conflicting_edit_is_shown_and_loses_neither_text(owner, console):
    entry, seen = await written(owner, "Felt")
    await written(owner, "Slate")

    refused = await console.post(f"{entry}/edit", content="Tin", seen=seen)

    assert refused.status == 409
    assert "<del>Slate</del>" in refused.source
    assert "Tin</textarea>" in refused.source
    assert (await owner.call("memory_read", **ROOF))["content"] == "Slate"
    await console.post(f"{entry}/edit", content="Slate or tin", seen=refused.value("seen"))
    assert (await owner.call("memory_read", **ROOF))["content"] == "Slate or tin"


async def test_an_edit_of_something_deleted_meanwhile_keeps_what_was_typed(owner, console):
    entry, seen = await written(owner, "Felt")
    await owner.delete(**ROOF, forever=True)

    refused = await console.post(f"{entry}/edit", content="An hour of typing", seen=seen)

    assert refused.status == 404
    assert "An hour of typing</textarea>" in refused.source


async def test_an_edit_keeps_tags_level_and_expiry(owner, console):
    tags = ["a, b", 'the "best"', "plain"]
    entry, seen = await written(
        owner, "Felt", tags=tags, classification="client-confidential", valid_until="2031-01-01"
    )
    before, form = await owner.call("memory_read", **ROOF), await console.get(f"{entry}/edit")

    await console.post(f"{entry}/edit", content="Tin\r\nroof", tags=form.value("tags"), seen=seen)

    after = await owner.call("memory_read", **ROOF)
    assert after["content"] == "Tin\nroof"
    assert (after["tags"], after["valid_until"]) == (before["tags"], before["valid_until"])


async def test_editing_a_log_corrects_it(owner, console):
    log = await owner.call("memory_log", namespace="projects/shed", content="Paid 400")

    corrected = await console.post(
        f"/entries/{log['id']}/edit", content="Paid 4,000", seen=log["timestamp"]
    )

    original = await owner.call("memory_get", id=log["id"])
    assert original["content"] == "Paid 400"
    assert corrected.path == f"/entries/{original['superseded_by']}"


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"key": "roof"}, "That key exists"),
        ({"namespace": "no spaces"}, "A folder starts with"),
        ({"tags": '"open'}, "close any quotation marks"),
    ],
)
async def test_a_refused_entry_says_why_and_keeps_what_was_typed(owner, console, fields, reason):
    await written(owner, "Felt")

    refused = await console.post("/new", **{"namespace": "projects/shed", **fields}, content="Tin")

    assert reason in refused.text
    assert "Tin</textarea>" in refused.source
    assert (await owner.call("memory_read", **ROOF))["content"] == "Felt"


async def test_restoring_takes_the_chosen_version_though_a_correction_shares_its_time(
    owner, console
):
    entry, at = await written(owner, "Felt")
    first = await owner.call("memory_read", **ROOF)
    await written(owner, "Tin", supersedes=first["id"], expected_updated_at=at, valid_from=at)

    await console.post(f"{entry}/versions/{at}/restore")

    assert (await owner.call("memory_read", **ROOF))["content"] == "Felt"


async def test_a_deleted_entry_comes_back_from_the_bin(owner, console):
    entry, seen = await written(owner, "Felt")

    assert "In the bin" in (await console.post(f"{entry}/delete", seen=seen)).text
    assert not (await owner.call("memory_read", **ROOF))["found"]
    assert entry in (await console.get("/bin")).links
    await console.post(f"{entry}/undelete")

    assert (await owner.call("memory_read", **ROOF))["content"] == "Felt"


async def test_forgetting_erases_every_version_but_only_what_was_seen(munin, owner, console):
    entry, stale = await written(owner, "Quernstone")
    _, seen = await written(owner, "Zarzuela")

    assert (await console.post(f"{entry}/forget", seen=stale)).status == 409
    assert b"Zarzuela" in munin.bytes_on_disk()
    assert "Forgotten for good" in (await console.post(f"{entry}/forget", seen=seen)).text

    on_disk = munin.bytes_on_disk().lower()
    assert b"quernstone" not in on_disk
    assert b"zarzuela" not in on_disk


async def test_forgetting_from_the_bin_spares_a_newer_entry_with_that_key(owner, console):
    old, seen = await written(owner, "Felt")
    await owner.delete(**ROOF)
    await written(owner, "Slate")

    await console.post(f"{old}/forget", seen=seen)

    assert (await console.get(old)).status == 404
    assert (await owner.call("memory_read", **ROOF))["content"] == "Slate"


async def test_browsing_reaches_every_entry_of_a_long_namespace(owner, console):
    logs = [await owner.call("memory_log", namespace="resor/öland", content=n) for n in range(35)]

    assert "Öland 35 notes" in (await console.get("/browse/resor")).text
    first = await console.get("/browse/resor/öland")
    second = await console.get("/browse/resor/öland?log=30")

    assert "?log=30" in first.links
    shown = [link for link in first.links + second.links if link.startswith("/entries/")]
    assert shown == [f"/entries/{log['id']}" for log in reversed(logs)]


async def test_search_filters_and_marks_words_in_any_form(owner, console):
    await written(owner, f"{'Nothing much. ' * 200}Die Hauptstraße was painted. 東京の屋根")
    await owner.call("memory_log", namespace="projects/fence", content="Painting next week")

    found = await console.get("/search", q="painting hauptstrasse 東京", namespace="projects/shed")

    for marked in ("painted", "Hauptstraße", "東", "京"):
        assert f"<mark>{marked}</mark>" in found.source
    assert "<mark>屋" not in found.source
    assert "Fence" not in found.text


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/search?q=x&since=soon", 400),
        ("/search?q=x&cursor=spent", 400),
        ("/browse/%20", 400),
        ("/browse?inside=" + "9" * 40, 200),
        ("/bin?from=-1", 200),
        ("/entries/none/versions/none", 404),
        ("/review/none", 404),
        ("/people/none", 404),
        ("/connect/none", 404),
        ("/ask", 404),
    ],
)
async def test_a_bad_address_gets_a_page_that_says_so(console, path, status):
    reply = await console.get(path)

    assert reply.status == status
    assert ('role="alert"' in reply.source) == (status != 200)


@pytest.mark.parametrize(
    "content",
    [
        f"[a]: http://example.org/{'x' * 20_000}\n\n{'[a]' * 5000}",
        "|a" * 250 + "\n" + "|-" * 250 + "\n" + "|b\n" * 250,
        "- a\n" * 20_000,
        "> " * 30 + "deep",
        "".join(f"{'  ' * depth}- level\n" for depth in range(30)) + "  " * 30 + "- deep",
    ],
    ids=["references", "cells", "items", "quotes", "lists"],
)
async def test_intricate_markdown_makes_a_page_no_larger_than_itself_and_loses_nothing(
    owner, console, content
):
    entry, _ = await written(owner, content)

    page = await console.get(entry)

    assert len(page.source) < len(content) + 20_000
    assert content.split()[-1] in page.text


async def test_a_guessed_change_is_shown_and_can_be_confirmed_or_denied(owner, console):
    older = await owner.call("memory_write", **ROOF, content="The roofer comes on Tuesday.")
    newer = await owner.call("memory_log", namespace="home", content="The roofer comes on Friday.")
    page, pair = f"/entries/{older['id']}", {"newer": newer["id"], "older": older["id"]}
    assert "May be replaced by" in (await console.get(page)).text

    await console.post(f"{page}/replaces", answer="yes", **pair)
    assert "This is out of date" in (await console.get(page)).text
    for listing in ("/search?q=roofer", f"/browse/{ROOF['namespace']}"):
        assert "out of date" in (await console.get(listing)).text
    [listed] = (await owner.call("memory_list", namespace=ROOF["namespace"]))["state_entries"]
    assert listed["newer"]["id"] == newer["id"]

    await console.post(f"{page}/replaces", answer="no", **pair)
    assert "out of date" not in (await console.get(page)).text
