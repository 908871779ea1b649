"""A memory that several people use at random, with each step checked against the ledger."""

import asyncio
import re
from contextlib import AsyncExitStack, suppress
from dataclasses import replace

from munin_py.core.access.caller import local_owner
from munin_py.core.access.credentials import Rights, caller_for
from munin_py.core.access.levels import Level
from munin_py.core.access.principals import add_principal
from munin_py.core.access.rules import Rule
from munin_py.core.memory.deleting import BIN_DAYS
from munin_py.core.memory.forgetting import scrub, still_holding
from munin_py.core.memory.memory import open_memory
from munin_py.core.memory.scheduler import Scheduler
from munin_py.features import installed_features
from munin_py.features.accounts.people.workspaces import lift
from munin_py.features.backup.snapshots import REPLACED, copy_database
from munin_py.features.mind.administration import add_mind
from munin_py.features.transfer.export import Selection, export_chunks
from munin_py.features.transfer.importing import import_path
from munin_py.features.transfer.purge import purge_principal
from munin_py.features.transfer.report import Report
from munin_py.features.transfer.restoring import restore
from munin_py.ground.clock import shifted
from munin_py.ground.errors import Refusal
from munin_py.ground.settings import Settings
from munin_py.ground.text.names import Scope
from munin_py.tools.dispatch import dispatch
from munin_py.tools.registry import TOOLSETS, tools_in
from munin_py.tools.tool import Call, Effect
from tests.harness import TestClock
from tests.properties.ledger import MARK, Ledger, in_force, read_rows, with_corrections

ADMIN = local_owner("admin", in_person=True, may_forget=True)
RIGHTS = Rights(transport="local", ceiling=Level.RESTRICTED, may_forget=True, toolsets=TOOLSETS)
WRITING_TOOLS = [tool for tool in tools_in(TOOLSETS).values() if tool.effect is not Effect.READS]
JOBS = [job.name for feature in installed_features() for job in feature.jobs]
SHED = "projects/shed"
KEYS = ("roof", "door", "status", "synthesis")
THINGS = (
    "gutter",
    "ladder",
    "kettle",
    "bicycle",
    "piano",
    "orchard",
    "compost",
    "lantern",
    "quilt",
)
FAR_AHEAD = "2090-01-01"


class Household:
    def __init__(self, folder, monkeypatch):
        self.folder, self.monkeypatch = folder, monkeypatch
        self.clock, self.ledger, self.rows = TestClock(), Ledger(), {}
        self.typed, self.story, self.expired_by_hand = 0, [], {None}
        self.backups, self.exports, self.stores = [], [], 0
        # By export: the lines that people had ended by then. And the exports made before a restore.
        self.ended, self.rewound = {}, set()
        self.given_up = set()  # what was written after a backup that has since been restored
        self.succeeded, self.left_the_bin, self.opened = set(), set(), AsyncExitStack()

    @property
    def database(self):
        return self.folder / f"data{self.stores}" / "munin.db"

    async def open(self):
        await self.opened.aclose()
        self.monkeypatch.setenv("MUNIN_MEMORY_DB_PATH", str(self.database))
        opening = open_memory(Settings(), installed_features, self.clock)
        self.memory = await self.opened.enter_async_context(opening)

    async def move_in(self, dice):
        """People, and enough text for the night to have summed up, gathered and merged."""

        def add_people(writer):
            for name, kind in (("kim", "family"), ("scout", "agent")):
                areas = ("projects/*", "shared/*", f"users/{name}/*")
                rules = tuple(Rule(Scope.of_pattern(area), "rw") for area in areas)
                add_principal(writer.db, name, kind, rules, now=writer.now)
            add_mind(writer, "wren")

        await self.memory.write(ADMIN, add_people)
        for who in ("owner", "owner", "owner", "kim", "scout"):
            await self.call(who, "memory_log", namespace=SHED, content=self.line(dice))
        text = self.line(dice)
        for key in ("roof", "copy"):
            await self.call("owner", "memory_write", namespace=SHED, key=key, content=text)
        await self.run_job("night")
        waiting = await self.call("owner", "memory_review", action="list", status="pending")
        for proposal in waiting["proposals"]:
            await self.call("owner", "memory_review", action="approve", proposal_id=proposal["id"])
        assert any(row.key == "synthesis" for row in self.rows.values())
        assert any(row.valid_until for row in self.rows.values())

    def mark(self):
        self.typed += 1
        return f"zq{self.typed}x"

    def line(self, dice):
        return f"We decided on {self.mark()} for the {' and the '.join(dice.sample(THINGS, 2))}."

    def person(self, dice):
        return dice.choice(("owner", "owner", "owner", "kim", "scout"))

    def place(self, dice, who):
        return dice.choice((SHED, SHED, SHED, SHED, "shared/shed", f"users/{who}"))

    def pick(self, dice, wanted=lambda row: row.is_live):
        rows = [row for row in self.rows.values() if wanted(row)] or list(self.rows.values())
        return dice.choice(rows)

    async def look(self):
        """Read the store again, and give what it held before."""
        before, self.rows = self.rows, await self.memory.database.read(read_rows)
        return before

    async def call(self, who, tool, /, **arguments):
        """Call a tool, confirm if it asks for that, and check what it did."""
        self.story.append(f"{who}: {tool} {arguments}")
        now = self.clock.stamp()
        caller = await self.memory.database.read(lambda db: caller_for(db, who, who, RIGHTS, now))
        if caller is None:
            return {"ok": False, "proposals": []}
        call = Call(self.memory, caller)
        answer = (await dispatch(call, tool, arguments)).answer
        if tokens := {name: value for name, value in answer.items() if name.endswith("_token")}:
            answer = (await dispatch(call, tool, {**arguments, **tokens})).answer
        self.story[-1] += f" -> {answer.get('error', 'ok')} {answer.get('id', '')}"
        assert answer.get("error") != "internal_error"
        if answer["ok"]:
            self.succeeded.add(tool)
        before = await self.look()
        typed = set(MARK.findall(str(arguments)))
        if "copies_remain" in answer:
            await self.after_forgetting(caller, answer, before)
        elif tool == "memory_restore":
            restored = self.rows.get(answer.get("id"))
            if restored and restored.valid_until != before[restored.id].valid_until:
                self.expired_by_hand.add(restored.valid_until)
        else:
            edited = before.get(answer.get("supersedes"))
            self.ledger.note_writing(
                who,
                typed - (edited.marks if edited else set()),
                before,
                self.rows,
                answer.get("id"),
            )
        self.check()
        return answer

    async def after_forgetting(self, caller, answer, before):
        named = [
            row.id
            for row in before.values()
            if all(
                answer.get(name, value) == value
                for name, value in vars(row).items()
                if name in ("id", "namespace", "key")
            )
        ]
        gone = with_corrections(before, named) - self.rows.keys()
        marks = self.ledger.release(lambda entry_id, *_: entry_id in gone)
        self.release_copies(marks, before)
        said = set(re.findall(r"[0-9a-f-]{36}", " ".join(answer["copies_remain"])))
        # What the caller may not see must not be named to it.
        unseen = await self.memory.read(
            caller, lambda reader: {i for i in self.rows if not reader.entry(i, binned=True)}
        )
        self.ledger.note_forgetting(marks, said | unseen, self.rows)
        self.check_in_force(before, {mark for i in gone for mark in before[i].marks})
        self.check_files()

    def release_copies(self, marks, before):
        """A forgotten line is also cut from what was made from it, whoever typed it there."""
        derived = {row.id for row in before.values() if row.is_derived}
        self.ledger.release(lambda i, mark, _: mark in marks and i in derived)

    def check(self):
        self.ledger.check(self.rows)
        # An expiry in the past is a merge's, unless someone went back to an expired version.
        notes = [row for row in self.rows.values() if row.is_live and not row.kind]
        hidden = [row for row in notes if (row.valid_until or FAR_AHEAD) < FAR_AHEAD[:3]]
        found = in_force({row.id: row for row in notes if row not in hidden})
        for row in hidden:
            if row.valid_until in self.expired_by_hand:
                continue
            assert set(MARK.findall(row.content)) <= found, f"Search no longer finds {row}"

    def check_in_force(self, before, excused=frozenset()):
        """After a step that nobody aimed at them, people's lines stand, and not just in history."""
        own = {
            mark
            for entry_id, mark in self.ledger.written
            if (row := before.get(entry_id)) and row.is_live and mark in row.content
            if not row.namespace.startswith("minds/")  # a mind's moods and scratch values fade
        }
        lost = own - excused - in_force(self.rows)
        assert not lost, f"{lost} is no longer in force"

    def check_files(self):
        """Backups and replaced databases are among the places that are always named."""
        for path in self.database.parent.rglob("*"):
            if path.is_file() and not {"backups", str(REPLACED)} & set(path.parts):
                found = {mark.decode() for mark in re.findall(rb"zq\d+x", path.read_bytes())}
                assert not found & self.ledger.forgotten, (
                    f"{found & self.ledger.forgotten} in {path.name}"
                )

    async def run_job(self, name):
        self.story.append(f"job {name}")
        scheduler = self.memory.part(Scheduler)
        run = await scheduler.run_now(name)
        is_off = scheduler.jobs[name].schedule(self.memory.settings) is None
        assert is_off or not run.failing_since, run
        before = await self.look()
        overdue = shifted(self.clock.stamp(), days=-BIN_DAYS)
        left = {
            i
            for i, row in before.items()
            if i not in self.rows and (row.deleted_at or "9") <= overdue
        }
        self.ledger.release(lambda entry_id, *_: entry_id in left)
        self.left_the_bin |= left
        self.check()
        self.check_in_force(before)

    def arguments_for(self, schema, dice, who):
        """Made from the schema alone, so that a new tool is called without being named here."""
        required = schema.get("required", ())
        usual = ("action", "namespace", "key", "content", "predicate", "object", "to", "statement")
        return {
            name: value
            for name, shape in schema["properties"].items()
            if name in required or dice.random() < (0.85 if name in usual else 0.15)
            if (value := self.value_for(name, shape, dice, who)) is not None
        }

    def value_for(self, name, shape, dice, who):
        kind = shape.get("type")
        if "enum" in shape:
            return dice.choice(shape["enum"])
        if kind == "object":
            return self.arguments_for({"properties": {}, **shape}, dice, who)
        if kind == "array":
            return [self.mark() if "tags" not in name else "decision"]
        if kind != "string":
            return dice.random() < 0.5 if kind == "boolean" else 1
        if name.endswith(("until", "after")):
            return FAR_AHEAD
        if name.endswith(("_at", "_from", "as_of")):
            return self.pick(dice).updated_at
        if name.endswith("id") or name in ("supersedes", "replaces", "newer", "older"):
            return self.pick(dice, lambda row: True).id
        fixed = {"key": dice.choice(KEYS), "to": "kim", "mind": "wren", "subject": "Elsa"}
        fixed |= {"predicate": "lives_in", "namespace": self.place(dice, who)}
        if name.endswith("_token"):
            return None
        return fixed.get(name.removesuffix("_hint")) or self.line(dice)

    # Each method from here on is a kind of step.

    async def any_tool(self, dice):
        tool = dice.choice(WRITING_TOOLS)
        who = "wren" if "mind" in tool.schema["properties"] else self.person(dice)
        await self.call(who, tool.name, **self.arguments_for(tool.schema, dice, who))

    async def any_job(self, dice):
        self.clock.advance(days=dice.choice((0, 1, 20)))
        await self.run_job(dice.choice(JOBS))

    async def write(self, dice):
        who = self.person(dice)
        key = {"key": dice.choice(KEYS)} if dice.random() < 0.5 else {}
        text = dice.choice(
            (self.line(dice), self.line(dice), f"[[Elsa]] [lives_in:: {self.mark()}]")
        )
        tool = "memory_write" if key else "memory_log"
        await self.call(who, tool, namespace=self.place(dice, who), content=text, **key)

    async def write_again(self, dice):
        row = self.pick(dice, lambda row: row.is_live and not (row.kind or row.is_derived))
        if not row.is_derived and not row.kind:
            key = {"key": f"copy{len(self.story)}"} if row.key else {}
            tool = "memory_write" if key else "memory_log"
            await self.call("owner", tool, namespace=row.namespace, content=row.content, **key)

    async def patch(self, dice):
        row = self.pick(dice, lambda row: row.is_live and row.key)
        patch = dice.choice(({"tags_add": ["seen"]}, *[{"content_append": self.line(dice)}] * 3))
        await self.call(
            self.person(dice), "memory_write", namespace=row.namespace, key=row.key, patch=patch
        )

    async def edit(self, dice):
        """Change a letter, drop a line or add one: by a correction, or in place."""
        is_derived = dice.random() < 0.6
        row = self.pick(
            dice, lambda row: row.is_live and not row.kind and row.is_derived == is_derived
        )
        lines = row.content.split("\n")
        at = dice.randrange(len(lines))
        lines[at] = dice.choice(
            (
                lines[at].replace(" for ", " far "),
                self.line(dice),
                f"{lines[at]}\n{self.line(dice)}",
            )
        )
        draft = {"namespace": row.namespace, "content": "\n".join(lines)}
        if not row.key or dice.random() < 0.4:
            draft |= {"supersedes": row.id, "expected_updated_at": row.updated_at}
        tool, key = ("memory_write", {"key": row.key}) if row.key else ("memory_log", {})
        await self.call(self.person(dice), tool, **draft, **key)

    async def cite(self, dice):
        fact = {"subject": "Elsa", "predicate": "lives_in", "object": self.mark()}
        await self.call(self.person(dice), "memory_fact", **fact, source_id=self.pick(dice).id)

    async def night(self, dice):
        self.clock.advance(days=1)
        await self.run_job("night")

    async def decide(self, dice):
        who, is_undo = self.person(dice), dice.random() < 0.2
        listed = await self.call(
            who, "memory_review", action="list", status="approved" if is_undo else "pending"
        )
        for proposal in dice.sample(listed["proposals"], min(2, len(listed["proposals"]))):
            action = "prepare_undo" if is_undo else "approve"
            await self.call(
                who, "memory_review", action=action, proposal_id=proposal["id"], reason="No"
            )

    async def delete(self, dice):
        await self.call(self.person(dice), "memory_delete", id=self.pick(dice).id)

    async def bring_back(self, dice):
        row = self.pick(dice, lambda row: row.deleted_at)
        if row.deleted_at:
            if row.key and dice.random() < 0.5:
                place = {"namespace": row.namespace, "key": row.key}
                await self.call("owner", "memory_write", **place, content=self.line(dice))
            before = self.rows
            await self.call(self.person(dice), "memory_restore", id=row.id)
            self.check_in_force(before)

    async def undo(self, dice):
        row = self.pick(dice, lambda row: row.key)
        await self.call(self.person(dice), "memory_restore", namespace=row.namespace, key=row.key)

    async def empty_bin(self, dice):
        self.clock.advance(days=BIN_DAYS + 1)
        await self.run_job("empty_bin")

    async def forget(self, dice):
        row = self.pick(dice, lambda row: True)
        by_key = row.key and dice.random() < 0.5
        target = {"namespace": row.namespace, "key": row.key} if by_key else {"id": row.id}
        await self.call(self.person(dice), "memory_delete", **target, forever=True)

    async def lift(self, dice):
        row = self.pick(dice)
        self.story.append(f"lift {row.id}")
        with suppress(Refusal):
            lifted = await self.memory.write(ADMIN, lift, row.id)
            # It has moved, and its earlier self is no more than a copy.
            moved = with_corrections(self.rows, [row.id])
            for entry_id, mark in list(self.ledger.written):
                if entry_id in moved:
                    author = self.ledger.written.pop((entry_id, mark))
                    self.ledger.moved[entry_id, mark] = author
                    # A derived note stays tied to its earlier self, so a line stays its author's.
                    if mark in lifted.content:
                        self.ledger.written[lifted.id, mark] = author if row.is_derived else "owner"
        await self.look()
        self.check()

    async def purge(self, dice):
        name = dice.choice(("scout", "scout", "kim", "wren"))
        self.story.append(f"purge {name}")
        try:
            purged = await self.memory.write(ADMIN, purge_principal, name)
        except Refusal:
            return
        assert await scrub(self.memory)
        holding = await self.memory.read(
            replace(ADMIN, sees_everything=True), still_holding, purged.forgotten
        )
        before = await self.look()
        marks = self.ledger.release(lambda _, __, author: author == name)
        self.release_copies(marks, before)
        self.ledger.note_forgetting(marks, {entry.id for entry in holding}, self.rows)
        self.check()
        self.check_files()

    async def export(self, dice):
        self.story.append("export")
        self.exports.append(self.folder / f"export{len(self.exports)}.jsonl")
        self.exports[-1].write_bytes(b"".join(export_chunks(self.memory, ADMIN, Selection(), {})))
        ever = {mark for _, mark in (*self.ledger.written, *self.ledger.erased)}
        self.ended[self.exports[-1]] = ever - in_force(self.rows)

    async def bring_in(self, path):
        await import_path(self.memory, ADMIN, path, Report(dry_run=False))
        before = await self.look()
        # Someone wrote the same line a second time, and only the first entry was forgotten.
        for entry_id, mark in self.given_up - self.ledger.erased:
            if entry_id in self.rows.keys() - before.keys():
                self.ledger.forgotten.discard(mark)
        self.check()
        # A restore undid what people had deleted or overwritten, and the export says so again.
        self.check_in_force(before, self.ended[path] if path in self.rewound else frozenset())
        self.check_files()

    async def import_earlier(self, dice):
        if not self.exports:
            return await self.export(dice)
        path = dice.choice(self.exports)
        self.story.append(f"import {path.name}")
        return await self.bring_in(path)

    async def move_to_a_new_store(self, dice):
        await self.export(dice)
        self.story.append("import into a new store")
        self.stores, self.backups = self.stores + 1, []
        await self.open()
        await self.bring_in(self.exports[-1])

    async def back_up(self, dice):
        self.story.append("back up")
        path = self.folder / f"backup{len(self.story)}.db"
        copy_database(self.database, path)
        self.backups.append((path, self.ledger.copy()))

    async def restore_backup(self, dice):
        """What was written since is given up, but what was forgotten since stays forgotten."""
        if not self.backups:
            return await self.back_up(dice)
        path, then = dice.choice(self.backups)
        self.story.append(f"restore {path.name}")
        self.rewound.update(self.exports)
        await self.opened.aclose()
        await asyncio.to_thread(restore, Settings(), path, None, self.clock)
        await self.open()
        await self.look()
        self.given_up |= {place for place in self.ledger.written if place[0] not in self.rows}
        # A copy that had left the bin was in the backup alone, which is always named.
        for entry_id in self.left_the_bin & self.rows.keys():
            self.ledger.forgotten -= self.rows[entry_id].marks
        erased = {mark for _, mark in self.ledger.erased}
        self.ledger.written = {p: who for p, who in then.written.items() if p[1] not in erased}
        self.check()
        return self.check_files()
