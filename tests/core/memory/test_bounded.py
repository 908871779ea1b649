"""What a call costs follows from what it shows or changes, and long jobs go in steps."""

import asyncio
import json
import random
from functools import partial

import apsw
import pytest

from munin_py.core.access.caller import local_owner
from munin_py.core.access.levels import Level
from munin_py.core.access.principals import add_principal
from munin_py.core.memory.committing import revise
from munin_py.core.memory.draft import Draft
from munin_py.core.memory.indexes import all_indexes, begin, rebuild
from munin_py.core.memory.reader import Reader
from munin_py.core.memory.steps import in_steps
from munin_py.core.memory.writing import save
from munin_py.core.search.models import Models
from munin_py.core.search.query_vector import QueryVector
from munin_py.features.accounts.people.floors import change_floor
from munin_py.features.guard import checking
from munin_py.features.transfer.purge import purge_in_steps
from munin_py.ground.text.names import Scope, Scopes
from tests.costs import peak_megabytes, rows_read_in_write

ADMIN = local_owner("admin")
SHED = "projects/shed"
# With an emoji, Python keeps four bytes for each character.
LONG = "\n🙂".ljust(99_000)
VIEWS = [
    ("memory_orient", {"detail": "full"}),
    ("memory_attention", {}),
    ("memory_commitments", {}),
    ("memory_patterns", {}),
    ("memory_resume", {"opener": "roof"}),
    ("memory_resume", {"namespace": SHED, "opener": "roof"}),
    ("memory_handoff", {"namespace": SHED}),
    ("memory_narrative", {"namespace": SHED}),
    ("memory_list", {"namespace": SHED}),
    ("memory_message", {"action": "inbox"}),
    ("memory_delete", {"namespace": SHED}),
]


async def test_views_do_not_hold_the_whole_of_long_entries(start):
    async with start(MUNIN_ALLOW_NAMESPACE_DELETE="true") as munin:
        owner = munin.owner
        for n in range(9):
            status = {"namespace": f"{SHED}-{n}", "key": "status", "tags": ["active"]}
            await owner.call("memory_write", **status, content=f"Roof {n}{LONG}")
            note = {"namespace": SHED, "key": f"allergies-{n}"}
            await owner.call("memory_write", **note, content=f"Allergic to {n}.{LONG}")
            await owner.call("memory_log", namespace=SHED, content=f"We decided on {n}.{LONG}")
            await owner.call("memory_message", action="send", to=SHED, content=f"Hello {n}{LONG}")
        await munin.until_compared()  # which reads them whole, and would count against a view
        for tool, arguments in VIEWS:
            await owner.call(tool, **arguments)
            with peak_megabytes() as peak:
                await owner.call(tool, **arguments)
                assert peak() < 2.5, tool


async def test_the_end_of_a_long_status_still_counts(owner, clock):
    text = f"## Notes\n{'Nails. ' * 500}\nThe fair is scheduled for 2030-06-20.\n\n"
    text += "## Blockers\nNo slate\n\n## Next Steps\n- Call the quarry"
    await owner.call("memory_write", namespace=SHED, key="status", content=text, tags=["active"])
    clock.advance(days=10)
    loops = (await owner.call("memory_resume", namespace=SHED))["open_loops"]
    assert [loop["summary"] for loop in loops] == [
        "No slate",
        "Call the quarry",
        "The status speaks of 2030-06-20 as still to come.",
    ]
    await owner.call("memory_write", namespace=SHED, key="status", content=text, tags=["blocked"])
    items = (await owner.call("memory_attention"))["items"]
    assert "The work is blocked by: No slate" in [item["reason"] for item in items]


@pytest.mark.parametrize("filler", ["a", "€"])
async def test_the_start_of_a_long_text_goes_on_past_a_null_character(owner, filler):
    text = f"Pasted\0 The key is under the mat. {filler * 20_000}"
    await owner.call("memory_message", action="send", to=SHED, content=text)
    [letter] = (await owner.call("memory_message", action="inbox"))["messages"]
    assert "under the mat" in letter["content"]
    assert letter["truncated"]


async def test_an_opening_cannot_be_stored_in_place_of_its_entry(munin, owner):
    await owner.call("memory_write", namespace=SHED, key="long", content=LONG)

    def store_opening(writer):
        [opening] = writer.openings("key = 'long'")
        revise(writer, writer.whole(opening), opening)

    with pytest.raises(AssertionError, match="rest of its text"):
        await munin.memory.write(ADMIN, store_opening)


async def test_a_field_costs_the_same_however_many_values_its_subject_has(munin, owner):
    def write(n):
        fields = "".join(f"[[house]] [holds:: thing {n} {m}]\n" for m in range(30))
        return owner.call("memory_write", namespace=SHED, key=f"list-{n}", content=fields)

    rows = [await rows_read_in_write(munin, write(n)) for n in range(5)]
    assert rows[-1] < 1.2 * rows[1]


async def test_a_status_gives_only_so_many_commitments(munin, owner):
    await owner.call("memory_update_status", namespace=SHED, next_steps=list(map(hex, range(2000))))
    count = "SELECT count(*) FROM commitments"
    assert await munin.memory.database.read(lambda db: db.execute(count).get) == 500


async def test_a_thousand_people_or_patterns_break_no_view(munin, owner):
    def add_people(db):
        for n in range(1100):
            add_principal(db, f"agent{n}", "agent", (), now="2030-01-01T00:00:00.000Z")

    await munin.memory.database.write(add_people)
    patterns = json.dumps({"tracked_patterns": [f"area{n}/*" for n in range(1100)]})
    await owner.call("memory_write", namespace="meta/config", key="config", content=patterns)
    await owner.call("memory_update_status", namespace="area7/shed", next_steps=["Buy slate"])
    for to in ("area7/shed", "agent7"):
        await owner.call("memory_message", action="send", to=to, content="Hello")
    resumed = await owner.call("memory_resume")
    assert [loop["summary"] for loop in resumed["open_loops"]] == ["Buy slate"]
    assert [letter["namespace"] for letter in resumed["waiting_mail"]] == ["area7/shed"]


@pytest.mark.parametrize("more", [0, 100])
async def test_scopes_together_hold_what_each_holds(munin, more):
    scopes = [Scope("a/b"), Scope("c", below=False), Scope("d", itself=False), Scope("å'/ü")]
    scopes += [Scope(f"x/{n}", n % 2 == 0, n % 2 == 1 or n % 3 == 0) for n in range(more)]
    names = ["a", "a/b", "a/bc", "a/b/c", "c", "c/d", "d", "d/e", "de", "å'/ü/x", "x"]
    names += [f"x/{n}{below}" for n in range(12) for below in ("", "/y")]
    held = [name for name in names if any(scope.holds(name) for scope in scopes)]
    query = f"SELECT value FROM json_each(?) WHERE {Scopes(scopes).sql('value')}"
    rows = await munin.memory.database.read(lambda db: list(db.execute(query, [json.dumps(names)])))
    assert [name for (name,) in rows] == held == list(filter(Scopes(scopes).holds, names))


@pytest.fixture
def smallest_steps(monkeypatch):
    for module in ("steps", "indexes"):
        monkeypatch.setattr(f"munin_py.core.memory.{module}.STEP_SECONDS", 0)
        monkeypatch.setattr(f"munin_py.core.memory.{module}.PAUSE_SECONDS", 0)
    monkeypatch.setenv("MUNIN_ALLOW_NAMESPACE_DELETE", "true")


async def seen_meanwhile(munin, work, query):
    """The answers to a query, asked as another caller's writes for as long as the work goes on."""
    working, seen = asyncio.ensure_future(work), []
    while not working.done():
        seen.append(
            await munin.memory.write(local_owner("other"), lambda w: w.db.execute(query).get)
        )
    await working
    return {*seen, await munin.memory.database.read(lambda db: db.execute(query).get)}


async def logs(client, namespace=SHED, count=6):
    for n in range(count):
        await client.call("memory_log", namespace=namespace, content=f"Nail number {n}")


async def test_others_write_while_a_floor_is_raised(smallest_steps, munin, owner):
    await logs(owner)
    raising = partial(change_floor, scope=Scope(SHED), level=Level.CONFIDENTIAL)
    work = in_steps(partial(munin.memory.write, ADMIN), raising)
    below = f"SELECT count(*) FROM entries WHERE level < {Level.CONFIDENTIAL:d}"
    assert await seen_meanwhile(munin, work, below) >= {4, 2, 0}


async def test_forgetting_names_a_copy_while_another_process_rebuilds_the_index(munin, owner):
    secret = "The spare key is under the blue flowerpot."
    for key in ("original", "copy"):
        await owner.call("memory_write", namespace=SHED, key=key, content=secret)
    [search] = [index for index in all_indexes(munin.memory) if index.name == "search"]
    await munin.memory.database.write(lambda db: begin(db, search))
    eraser = await munin.unrestricted_owner()
    answer = await eraser.delete(namespace=SHED, key="original", forever=True)
    assert [entry["key"] for entry in answer.get("repeated_in", ())] == ["copy"]


@pytest.mark.parametrize("forever", [False, True])
async def test_others_write_while_a_namespace_is_deleted(smallest_steps, munin, owner, forever):
    await logs(owner)
    work = (await munin.unrestricted_owner()).delete(namespace=SHED, forever=forever)
    live = "SELECT count(*) FROM entries WHERE deleted_at IS NULL"
    assert await seen_meanwhile(munin, work, live) >= {4, 2, 0}


async def test_a_note_changed_while_its_namespace_is_erased_stays(smallest_steps, munin, owner):
    await logs(owner, count=30)
    note = {"namespace": SHED, "key": "last"}
    await owner.call("memory_write", **note, content="Before")
    eraser = await munin.unrestricted_owner()
    erasing = asyncio.ensure_future(eraser.delete(namespace=SHED, forever=True))
    left = "SELECT count(*) FROM entries"
    while await munin.memory.database.read(lambda db: db.execute(left).get) > 30:
        pass
    await owner.call("memory_write", **note, content="After")
    assert (await erasing)["deleted_count"] == 30
    assert (await owner.call("memory_read", **note))["content"] == "After"


async def test_others_write_while_the_bin_is_emptied(smallest_steps, munin, owner, clock):
    await logs(owner)
    await owner.delete(namespace=SHED)
    clock.advance(days=31)
    work = munin.run_job("empty_bin")
    assert await seen_meanwhile(munin, work, "SELECT count(*) FROM entries") >= {4, 2, 0}


async def test_others_write_while_a_principal_is_purged(smallest_steps, munin):
    await logs(await munin.member("kim", {"users/kim/*": "rw"}), "users/kim/shed", 26)
    purging = in_steps(partial(munin.memory.write, ADMIN), partial(purge_in_steps, name="kim"))
    work = asyncio.ensure_future(purging)
    assert await seen_meanwhile(munin, work, "SELECT count(*) FROM entries") >= {24, 22, 0}
    assert work.result().forgotten.count == 26


async def test_others_write_while_an_index_is_rebuilt(smallest_steps, munin, owner):
    await logs(owner)
    [intake] = [index for index in all_indexes(munin.memory) if index.name == "intake"]
    await munin.memory.database.write(lambda db: begin(db, intake))
    filled = "SELECT count(*) FROM intake_words"
    assert await seen_meanwhile(munin, rebuild(munin.memory), filled) >= {2, 4, 6}


async def test_the_writer_is_free_while_a_reported_diff_is_checked(munin, owner, monkeypatch):
    anchor = {"kind": "prohibition", "statement": "No Redis", "violation_signal": ["redis"]}
    await owner.call("memory_anchor", action="declare", namespace=SHED, **anchor)
    diff = "".join(f"+++ b/{n}.py\n@@ -0,0 +1 @@\n+import redis\n" for n in range(30))
    monkeypatch.setattr("munin_py.ground.code.rules.MOST_HITS", 20)
    in_force, threads = checking.in_force, []

    def noting(reader, namespace):
        threads.append(type(reader))
        return in_force(reader, namespace)

    monkeypatch.setattr(checking, "in_force", noting)
    assert (await owner.call("memory_anchor", action="report", namespace=SHED, diff=diff))[
        "matches"
    ]
    assert threads == [Reader]
    assert (await owner.call("memory_anchor", action="list"))["anchors"][0]["hit_count"] == 20


async def test_a_flood_of_lesser_hits_does_not_hide_a_grave_one(owner, monkeypatch):
    monkeypatch.setattr("munin_py.ground.code.rules.MOST_HITS", 5)
    declare = partial(owner.call, "memory_anchor", action="declare", namespace=SHED)
    await declare(kind="decision", statement="No Redis", violation_signal=["redis"])
    locked = await declare(kind="prohibition", statement="Leave it", affects=["29.py"])
    await owner.call("memory_anchor", action="harden", id=locked["id"])
    diff = "".join(f"+++ b/{n}.py\n@@ -0,0 +1 @@\n+import redis\n" for n in range(30))
    assert (await owner.call("memory_check", namespace=SHED, text=diff))["verdict"] == "deny"


async def test_updates_of_one_status_at_once_all_count(munin, owner):
    fields = {"phase": "Roof", "current_work": "Slates", "blockers": "Rain", "notes": "Wet"}
    clients = [await munin.token_for("owner") for _ in fields]
    await asyncio.gather(
        *(
            client.call("memory_update_status", namespace=SHED, **{name: text})
            for client, (name, text) in zip(clients, fields.items(), strict=True)
        )
    )
    status = await owner.call("memory_read", namespace=SHED, key="status")
    assert all(text in status["content"] for text in fields.values())


async def test_others_write_while_all_values_of_a_subject_are_retracted(
    smallest_steps, munin, owner
):
    claim = {"namespace": SHED, "subject": "shed", "predicate": "holds"}
    for n in range(6):
        await owner.call("memory_fact", **claim, object=f"rake {n}")
    work = owner.call("memory_fact", action="retract", **claim)
    retracted = "SELECT count(superseded_by) FROM entries"
    assert await seen_meanwhile(munin, work, retracted) >= {2, 4, 6}


async def test_long_signals_cost_only_as_much_as_a_command_matches(owner):
    for n in range(5):
        signals = [f"s{n}x{m}" + ".a" * 95 for m in range(50)]
        rule = {"kind": "decision", "statement": "None of these", "violation_signal": signals}
        await owner.call("memory_anchor", action="declare", namespace=SHED, **rule)
    await owner.call("memory_check", namespace=SHED, text="ls")
    with peak_megabytes() as peak:
        checked = await owner.call("memory_check", namespace=SHED, text=f"run {signals[7]}")
        assert peak() < 3
    assert checked["verdict"] == "warn"


async def test_a_query_s_vector_is_there_as_soon_as_it_is_made_however_busy_the_loop(
    model, start, monkeypatch
):
    monkeypatch.setattr("munin_py.core.search.query_vector.PATIENCE_SECONDS", 30)
    async with start() as munin:
        await munin.until_embedded()
        _, by_word = QueryVector(munin.memory.part(Models).embedder, "roof").result()
    assert list(by_word) == ["roof"]


def chinese(start):
    return "".join(chr(0x4E00 + (start + n) * 7919 % 20_000) for n in range(60_000))


def fields(numbers):
    return "".join(f"[[shed]] [holds:: tool{n}]\n" for n in numbers)


async def held(munin):
    query = """
        SELECT object FROM facts CROSS JOIN entries ON seq = entry
        WHERE superseded_by IS NULL AND deleted_at IS NULL
    """
    return sorted(await munin.memory.database.read(lambda db: db.execute(query).fetchall()))


def tools(numbers):
    return sorted((f"tool{n}",) for n in numbers)


async def is_found(owner, query):
    return bool((await owner.call("memory_query", query=query, entry_type="state"))["results"])


async def test_others_write_while_a_long_text_is_indexed_and_it_is_found_once_saved(munin, owner):
    note = {"namespace": SHED, "key": "long"}
    await owner.call("memory_write", **note, content=chinese(0) + " walnut")
    assert await is_found(owner, "walnut")
    assert not await is_found(owner, "juniper")

    work = asyncio.ensure_future(
        owner.call("memory_write", **note, content=chinese(77) + " juniper")
    )
    assert len(await seen_meanwhile(munin, work, "SELECT count(*) FROM passage_texts")) > 2
    assert await is_found(owner, "juniper")
    assert not await is_found(owner, "walnut")


async def test_others_write_while_many_fields_become_facts(munin, owner):
    note = {"namespace": SHED, "key": "stock"}
    await owner.call("memory_write", **note, content=fields(range(70)))
    work = asyncio.ensure_future(owner.call("memory_write", **note, content=fields(range(35, 105))))
    assert len(await seen_meanwhile(munin, work, "SELECT count(*) FROM entries")) > 2
    assert await held(munin) == tools(range(35, 105))


@pytest.mark.parametrize("then", ["upkeep", "the same again", "another text", "deleting"])
async def test_a_write_that_was_cut_short_is_finished(munin, owner, then):
    def save_and_no_more(writer):
        save(writer, Draft(SHED, "stock", content=text))
        writer.follow_ups.clear()

    note = {"namespace": SHED, "key": "stock"}
    text, stated = fields(range(20, 60)) + chinese(0) + " walnut", range(20, 60)
    await owner.call("memory_write", **note, content=fields(range(40)))
    await munin.memory.write(ADMIN, save_and_no_more)
    assert not await is_found(owner, "walnut")
    assert await held(munin) == tools(range(40))

    if then == "upkeep":
        await munin.run_job("finish_writes")
    elif then == "the same again":
        await owner.call("memory_write", **note, content=text)
    elif then == "another text":
        stated = [*range(10), *range(50, 55)]
        await owner.call("memory_write", **note, content=fields(stated) + "walnut")
    else:
        stated = []
        await owner.delete(**note)

    assert await held(munin) == tools(stated)
    assert await is_found(owner, "walnut") == (then != "deleting")


async def test_forgetting_finds_a_copy_in_a_text_whose_indexing_was_cut_short(munin, owner):
    def save_and_no_more(writer):
        save(writer, Draft(SHED, "long", content=f"{chinese(0)}\n{line}"))
        writer.follow_ups.clear()

    line = "The spare key lies under the third flowerpot by the gate."
    logged = await owner.call("memory_log", namespace=SHED, content=line)
    await munin.memory.write(ADMIN, save_and_no_more)

    assert "long" in json.dumps(await owner.delete(id=logged["id"], forever=True))


async def test_no_write_is_left_to_merge_the_words_of_many_long_ones(munin, owner):
    def count_page(change, database, table, row):
        pages[-1] += (change, table) == (apsw.SQLITE_INSERT, "passage_words_data")

    def count_pages(db):
        db.set_update_hook(count_page)
        db.set_commit_hook(lambda: pages.append(0) or False)

    pages, chance = [0], random.Random(1)
    await munin.memory.database.write(count_pages)
    for _ in range(10):
        text = " ".join("".join(chance.choices("aeioubdgklm", k=40)) for _ in range(2400))
        await owner.call("memory_log", namespace=SHED, content=text)
    for numbers in (range(200), range(200, 400)):
        await owner.call("memory_log", namespace=SHED, content=fields(numbers))

    assert 1000 <= max(pages) < 2500


async def test_all_of_a_subject_s_many_values_are_retracted(munin, owner):
    await owner.call("memory_write", namespace=SHED, key="stock", content=fields(range(120)))

    answer = await owner.call("memory_fact", action="retract", subject="shed", predicate="holds")

    assert len(answer["facts"]) == 120
    assert await held(munin) == []
