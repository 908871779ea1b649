"""A note has a title, and is private or shared with the family."""

import html
import json
import re

import pytest

from munin_py.core.access.caller import local_owner
from munin_py.core.access.levels import Level
from munin_py.core.memory.steps import at_once
from munin_py.features.accounts.people.floors import change_floor
from munin_py.ground.text.names import Scope
from tests.features.night.notes import facts, found
from tests.server.console.test_changes import undo, undos

PRIVATE, SHARED = "Private", "Shared with the family"


def choices(form):
    radios = re.findall(
        r'name="namespace" value="([^"]*)"( checked)?>\s*<span>([^<]*)', form.source
    )
    return {label: (html.unescape(value), bool(ticked)) for value, ticked, label in radios}


def id_of(note):
    return note.path.rpartition("/")[2]


def heading(page):
    return html.unescape(re.search(r"<h1>(.*)</h1>", page.source)[1])


async def write(person, title, text, who, **more):
    namespace, _ = choices(await person.get("/new"))[who]
    saved = await person.post("/new", title=title, content=text, namespace=namespace, **more)
    assert saved.status == 200, saved.text
    return saved


async def edit(person, note, who=None, **changes):
    form = await person.get(f"{note.path}/edit")
    text = html.unescape(re.search(r"<textarea[^>]*>\n(.*?)</textarea>", form.source, re.S)[1])
    fields = {"seen": form.value("seen"), "content": text}
    if 'name="title"' in form.source:
        fields["title"] = form.value("title")
    if who:
        fields["namespace"] = choices(form)[who][0]
    return await person.post(f"{note.path}/edit", **{**fields, **changes})


async def all_that_is_shown(person, app, *paths):
    pages = ("/", "/browse", "/browse/shared/notes", "/bin", "/changes", "/search?q=party", *paths)
    calls = [("memory_query", {"query": "party"}), ("memory_history", {}), ("memory_list", {})]
    shown = [(await person.get(path)).source for path in pages]
    return json.dumps([shown, [await app.attempt(tool, **given) for tool, given in calls]]).lower()


TITLES = [
    "My diary",
    "Kim's allergies (2030)",
    "買い物リスト",
    "وصفة الجدة",
    "🎂🎉",
    "C++ / C# notes?",
    "<b>bold</b> & *starred*",
    "Status",
    "x" * 200,
]


async def test_any_title_is_kept_as_it_was_typed(invite):
    kim = await invite("Kim")

    for title in TITLES:
        note = await write(kim, title, "# Not the title\n\nSome text", PRIVATE)
        assert heading(note) == title
        assert "Not the title" in note.text
        assert heading(await edit(kim, note, content="Other text")) == title

    listed = (await kim.get("/browse/users/kim/notes")).text
    assert [title for title in TITLES if title not in listed] == []
    assert "買い物リスト" in (await kim.get("/search", q="買い物")).text


async def test_a_second_note_with_the_same_title_replaces_nothing(console):
    first = await write(console, "Shopping", "Milk", PRIVATE)
    second = await write(console, "Shopping", "", PRIVATE)

    assert (heading(second), second.path == first.path) == ("Shopping", False)
    assert "Milk" in (await console.get(first.path)).text


async def test_a_note_is_found_by_its_new_title_and_other_text_is_left_alone(owner, console):
    place = {"namespace": "projects/shed", "key": "roof-plan"}
    stored = await owner.call("memory_write", **place, content="Felt")
    note = await console.get(f"/entries/{stored['id']}")
    assert heading(note) == "Roof plan"

    await edit(console, note, content="Slate")
    assert (await owner.call("memory_read", **place))["content"] == "Slate"
    await edit(console, note, title="Gutters")

    assert note.path in (await console.get("/search", q="gutters")).links


async def test_following_the_shared_notes_leads_to_a_note_that_members_see(console, invite):
    kim, sam = await invite("Kim"), await invite("Sam")
    [shared] = [link for link in (await console.get("/people")).links if "shared" in link]

    for person, title in ((console, "Bin days"), (kim, "Wifi")):
        [new] = [link for link in (await person.get(shared)).links if link.startswith("/new")]
        namespace, is_ticked = choices(await person.get(new))[SHARED]
        note = await person.post("/new", title=title, content="Tuesday", namespace=namespace)

        assert is_ticked
        assert heading(await sam.get(note.path)) == title
        assert title in (await sam.get("/browse")).text
    assert "You, the owner and Sam can see it." in note.text


async def test_a_new_note_is_private_unless_the_person_says_otherwise(munin, console, invite):
    kim, sam = await invite("Kim"), await invite("Sam")

    for person in (console, kim):
        assert choices(await person.get("/new"))[PRIVATE][1]
        note = await write(person, "Party", "A zeppelin", PRIVATE, folder="Plans & Ideas")
        assert "Only you can see it." in note.text
        assert (await sam.get(note.path)).status == 404

    assert "zeppelin" not in await all_that_is_shown(sam, await munin.token_for("sam"))
    assert note.path not in (await console.get("/search", q="zeppelin")).links


async def test_a_private_note_is_kept_from_someone_who_may_read_everything(munin, console):
    partner = await munin.member("partner", {"*": "rw"})

    note = await write(console, "Party", "A zeppelin", PRIVATE)

    assert "Only you can see it." in note.text
    assert not (await partner.call("memory_query", query="zeppelin"))["results"]


async def test_a_private_note_is_kept_from_someone_who_is_only_suspended(munin, console):
    sam = await munin.member("sam", {"*": "rw"})
    await console.post("/people/sam/suspend")
    await write(console, "Gift", "A zeppelin", PRIVATE)

    await console.post("/people/sam/resume")

    assert not await found(sam, "zeppelin")


async def test_saving_says_so_if_the_family_cannot_see_a_shared_note(munin, console, invite):
    await invite("Kim")
    floor = Scope.of_pattern("shared/*"), Level.CONFIDENTIAL
    await munin.memory.write(local_owner("admin"), lambda w: at_once(w, change_floor(w, *floor)))

    assert "Nobody else can see it yet." in (await write(console, "Wifi", "x", SHARED)).text


@pytest.mark.parametrize("author", ["owner", "Kim"])
async def test_sharing_a_note_shares_neither_its_drafts_nor_its_old_title(
    munin, console, invite, author
):
    person, sam = console if author == "owner" else await invite(author), await invite("Sam")
    note = await write(person, "Zeppelin", "Sam would hate a zeppelin", PRIVATE)

    shared = await edit(person, note, SHARED, title="Party", content="Saturday at six")

    assert "Saturday at six" in (await sam.get(shared.path)).text
    assert "zeppelin" not in await all_that_is_shown(sam, await munin.token_for("sam"), shared.path)
    assert note.path in (await person.get("/bin")).links

    private = await edit(person, shared, PRIVATE)
    first = [link for link in private.links if "/versions/" in link][-1]
    assert "hate a zeppelin" in (await person.get(first)).text


@pytest.mark.parametrize("title", ["Zeppelin party", ""])
async def test_making_a_note_private_leaves_no_trace_and_keeps_its_history(munin, invite, title):
    kim, sam = await invite("Kim"), await invite("Sam")
    note = await write(kim, title, "A zeppelin party\n\nColour:: zeppelin grey", SHARED)
    later = await edit(kim, note, content="The zeppelin party is on Saturday")
    app = await munin.token_for("sam")
    assert "zeppelin" in await all_that_is_shown(sam, app)

    private = await edit(kim, later, PRIVATE)

    assert "Only you can see it." in private.text
    assert "zeppelin" not in await all_that_is_shown(sam, app, note.path, later.path, private.path)
    first = [link for link in private.links if "/versions/" in link][-1]
    assert "zeppelin grey" in (await kim.get(first)).text
    assert private.path in (await kim.get("/search", q="saturday")).links


async def test_only_its_author_can_take_a_note_from_the_family(console, invite):
    kim, sam = await invite("Kim"), await invite("Sam")
    note = await write(kim, "Wifi", "On the router", SHARED)

    for person, own in ((sam, "users/sam/notes"), (console, "me/notes")):
        assert not choices(await person.get(f"{note.path}/edit"))
        assert (await edit(person, note, content="Mine", namespace=own)).status == 409

    assert "On the router" in (await kim.get(note.path)).text


@pytest.mark.parametrize("how", ["delete", "forget"])
async def test_a_note_deleted_during_an_edit_can_be_saved_again(console, invite, how):
    kim = await invite("Kim")
    note = await write(console, "Wifi", "On the router", SHARED)
    seen = (await kim.get(f"{note.path}/edit")).value("seen")
    await console.post(f"{note.path}/{how}", seen=seen)
    typed = {"title": "Wifi", "content": "An hour of typing", "namespace": "shared/notes"}

    again = await kim.post(f"{note.path}/edit", seen=seen, **typed)

    assert "save it as a new note" in again.text
    assert 'action="/new"' in again.source
    assert "An hour of typing</textarea>" in again.source
    assert (again.value("title"), choices(again)[SHARED]) == ("Wifi", ("shared/notes", True))


async def test_bringing_back_twice_undoes_nothing(console):
    note = await edit(console, await write(console, "Wifi", "Old", PRIVATE), content="New")
    await console.post(f"{note.path}/delete", seen=note.value("seen"))

    for _ in range(2):
        assert "New" in (await console.post(f"{note.path}/undelete")).text


@pytest.mark.parametrize(("start_as", "move_to"), [(PRIVATE, SHARED), (SHARED, PRIVATE)])
async def test_what_was_settled_about_a_note_moves_with_it(owner, console, start_as, move_to):
    text = "Kim takes 250 mg. I will ring the doctor by 20 June."
    note = await write(console, "", text, start_as)
    old, place = note.path.removeprefix("/entries/"), {"namespace": "shared/health"}
    newer = await owner.call("memory_log", **place, content="375 mg", replaces=old, completes=old)
    related = await owner.call("memory_log", **place, content="The chemist shuts at five.")
    link = {"subject": old, "predicate": "related_to", "object": related["id"]}
    await owner.call("memory_fact", action="link", **link)

    moved = await edit(console, note, move_to)

    assert "This is out of date" in moved.text
    assert {f"/entries/{newer['id']}", f"/entries/{related['id']}"} <= set(moved.links)
    assert "Done" not in re.findall(r"<button[^>]*>(\w+)", (await console.get("/due")).source)


async def test_a_line_struck_from_the_profile_stays_struck_when_its_note_moves(console):
    note = await write(console, "Profile", "I am allergic to penicillin.", PRIVATE)
    [strike] = re.findall(r'action="([^"]*/strike)"', (await console.get("/profile")).source)
    await console.post(strike)

    await edit(console, note, SHARED)

    assert "/strike" not in (await console.get("/profile")).source


@pytest.mark.parametrize("title", ["Zeppelin party", ""])
async def test_sharing_is_one_change_whose_undo_makes_the_note_private_again(munin, invite, title):
    kim, sam = await invite("Kim"), await invite("Sam")
    note = await write(kim, title, "A zeppelin party", PRIVATE, folder="Plans")
    shared = await edit(kim, note, SHARED)
    changes = await kim.get("/changes")
    assert ("You shared" in changes.text, "You deleted" in changes.text) == (True, False)

    undone = await kim.post(undos(changes)[0], seen=changes.value("seen"))

    assert "it is private again" in undone.text
    assert "zeppelin" not in await all_that_is_shown(sam, await munin.token_for("sam"), shared.path)
    assert "A zeppelin party" in (await kim.get("/browse/users/kim/plans")).text


async def test_undoing_a_share_warns_of_what_others_have_added_and_keeps_it(invite):
    kim, sam = await invite("Kim"), await invite("Sam")
    shared = await edit(kim, await write(kim, "Party", "Cake", PRIVATE), SHARED)
    await edit(sam, shared, content="Cake and candles")
    [address] = [link for link in undos(await kim.get("/changes")) if "change=write" in link]

    looked, _ = await undo(kim, address)

    assert "This would be private again" in looked.text
    assert "changed since" in looked.text
    assert "Cake and candles" in (await kim.get("/browse/users/kim/notes")).text


async def test_text_typed_while_making_a_note_private_is_never_shared(munin, invite):
    kim, sam = await invite("Kim"), await invite("Sam")
    note = await write(kim, "Party", "On Saturday", SHARED)

    await edit(kim, note, PRIVATE, title="Zeppelin", content="Ride:: a zeppelin party")

    assert "zeppelin" not in await all_that_is_shown(sam, await munin.token_for("sam"), note.path)


async def test_sharing_a_confidential_note_says_that_it_no_longer_is(console):
    note = await write(console, "Will", "x", PRIVATE, classification=Level.CONFIDENTIAL.label)

    assert "It is no longer confidential." in (await edit(console, note, SHARED)).text


async def test_a_confidential_note_deleted_during_an_edit_stays_so_as_a_new_one(
    console, invite, page
):
    kim = await invite("Kim")
    note = await write(console, "Will", "x", SHARED, classification=Level.CONFIDENTIAL.label)
    await page.goto(f"{note.path}/edit")
    await page.get_by_label("Text").fill("The zeppelin goes to Sam")
    await console.post(f"{note.path}/forget", seen=note.value("seen"))

    await page.get_by_role("button", name="Save").click()
    await page.get_by_text("save it as a new note").wait_for()
    await page.get_by_role("button", name="Save").click()

    await page.get_by_role("status").wait_for()
    assert "zeppelin" not in (await kim.get("/browse/shared/notes")).text


@pytest.mark.parametrize(("start_as", "move_to"), [(PRIVATE, SHARED), (SHARED, PRIVATE)])
async def test_a_note_keeps_its_title_when_moved_beside_another_of_that_title(
    console, start_as, move_to
):
    await write(console, "Shopping", "Milk", move_to)
    note = await write(console, "Shopping", "Nails", start_as)

    moved = await edit(console, note, move_to)

    assert (heading(moved), "Nails" in moved.text) == ("Shopping", True)


async def test_making_a_note_private_is_listed_as_that(invite):
    kim = await invite("Kim")
    await edit(kim, await write(kim, "Party", "Cake", SHARED), PRIVATE)

    changes = await kim.get("/changes")

    assert "You stopped sharing Party" in changes.text
    assert ("forgot" in changes.text, undos(changes)) == (False, [])


async def test_raising_a_shared_note_raises_what_sharing_left_in_the_bin(munin, console):
    app, note = await munin.token_for("owner"), await write(console, "Will", "A zeppelin", PRIVATE)
    shared = await edit(console, note, SHARED)

    await edit(console, shared, classification=Level.CONFIDENTIAL.label)

    assert "zeppelin" not in str(await app.call("memory_history"))
    assert await app.refused("memory_restore", id=id_of(note)) == "classification_error"


async def test_making_a_note_private_again_loses_nothing_that_is_private(munin, owner, console):
    sam = await munin.member("sam", {"shared/*": "rw"})
    note = await write(console, "", "Dad likes kites", PRIVATE)
    note = await edit(console, note, content="Dad likes kites and zeppelins")
    likes = {"subject": "Dad", "predicate": "likes"}
    await owner.call(
        "memory_fact", namespace="me", **likes, object="zeppelins", source_id=id_of(note)
    )
    shared = await edit(console, note, SHARED)
    await owner.call(
        "memory_fact", namespace="shared/dad", **likes, object="kites", source_id=id_of(shared)
    )

    private = await edit(console, shared, PRIVATE)

    assert (await facts(owner, "Dad"), await facts(sam, "Dad")) == (["likes zeppelins"], [])
    corrected = (await owner.call("memory_get", id=id_of(private)))["supersedes"]
    assert (await owner.call("memory_get", id=corrected))["content"] == "Dad likes kites"
    await owner.delete(id=id_of(private), forever=True)
    assert await facts(owner, "Dad") == []
