"""After any sequence of changes, no file holds a word that only forgotten entries had.

The stores are large enough for pages to split and be rebalanced and for the word index to merge.
"""

import os
import random
import re

import pytest

from munin_py.core.access.caller import local_owner
from munin_py.core.memory.deleting import move_to_bin
from munin_py.core.memory.draft import Draft
from munin_py.core.memory.entry import stored_entries, stored_versions
from munin_py.core.memory.forgetting import forget, scrub
from munin_py.core.memory.writing import save
from munin_py.core.search import word_index
from munin_py.ground.store.notes import set_note

SEQUENCES = int(os.environ.get("PROPERTY_SEQUENCES", 2))
SEED = int(os.environ.get("PROPERTY_SEED", 1))
ADMIN = local_owner("admin", in_person=True, may_forget=True)
# The index stores only where a word differs from the one before, so a mark is known by its end.
MARK_END = re.compile(rb"qz[b-x]{7}zq")
COMMON = ["garden", "school", "doctor", "window", "ferry", "market", "letter", "kitchen", "and"]


class Writing:
    def __init__(self, seed):
        self.random, self.marks, self.drawn = random.Random(seed), {}, set()

    def mark(self, key=None):
        """A word that only this key's entry has. With no key, it is a new key."""
        end = f"qz{''.join(self.random.choices('bcdfghjklmnprtvwx', k=7))}zq"
        if end in self.drawn:
            return self.mark(key)
        self.drawn.add(end)
        mark = "".join(self.random.choices("abcdefghijklmnop", k=4)) + end
        self.marks.setdefault(key or mark, set()).add(end.encode())
        return mark

    def line(self, key):
        """Words that differ only at the end make the index label a page with nearly all of one."""
        mark = self.mark(key)
        words = [f"{mark}{n}" for n in range(self.random.randint(1, 4))]
        return " ".join([*self.random.choices(COMMON, k=self.random.randint(0, 12)), *words])

    def change(self, writer, longest):
        is_new = not self.marks or self.random.random() < 0.6
        key = self.mark() if is_new else self.random.choice([*self.marks])
        entry = writer.state("notes", key)
        if entry and self.random.random() < 0.15:
            move_to_bin(writer, [entry])
            return
        lines = entry.content.split("\n") if entry and self.random.random() < 0.6 else []
        at, count = self.random.randint(0, len(lines)), self.random.choice([1] * 40 + [5, longest])
        lines[at : at + self.random.randint(0, 1)] = [self.line(key) for _ in range(count)]
        save(writer, Draft("notes", key=key, content="\n".join(lines[:900]), tags=[self.mark(key)]))

    def forget_some(self, writer):
        keys = self.random.sample(
            [*self.marks], min(len(self.marks), self.random.choice([1, 3, 20]))
        )
        forget(writer, [e for key in keys for e in stored_entries(writer.db, "key = ?", key)])
        return set().union(*map(self.marks.pop, keys))


def marks_in_use(db):
    """Also has FTS5 compare the index with the passages."""
    db.execute("INSERT INTO passage_words (passage_words, rank) VALUES ('integrity-check', 1)")
    versions = (v for entry in stored_entries(db, "1") for _, v in stored_versions(db, entry))
    return {m for v in versions for m in MARK_END.findall(f"{v.key} {v.tags} {v.content}".encode())}


# In this one a passage is marked as deleted, written again and then erased.
MARKED_THEN_ERASED = 47


@pytest.mark.parametrize("seed", sorted({*range(SEED, SEED + SEQUENCES), MARKED_THEN_ERASED}))
async def test_forgetting_leaves_no_trace(munin, monkeypatch, seed):
    memory, writing, forgotten = munin.memory, Writing(seed), set()
    monkeypatch.setattr(word_index, "MOST_REBUILT", writing.random.choice([400, 1000]))
    monkeypatch.setattr(word_index, "MERGED_PAGES", writing.random.choice([5, 1000]))
    # Every other sequence stays with changes that are small enough to be erased where they lie.
    longest, at_once = (300, 40) if seed % 2 else (5, 5)

    def change_some(writer, count):
        for _ in range(count):
            writing.change(writer, longest)
        # As in a large index, where a merge takes many writes.
        writer.db.execute(
            "INSERT INTO passage_words (passage_words, rank) VALUES ('usermerge', 2), ('merge', ?)",
            (writing.random.choice([0, 0, 1]),),
        )

    for _ in range(15):
        changes = 0
        while changes < 80:
            changes += (count := writing.random.choice([1, 1, at_once]))
            await memory.write(ADMIN, change_some, count)
        forgotten |= await memory.write(ADMIN, writing.forget_some)
        assert await scrub(memory)
        assert not forgotten.intersection(MARK_END.findall(munin.bytes_on_disk()))
        await memory.write(ADMIN, change_some, 3)
        assert not forgotten.intersection(MARK_END.findall(munin.bytes_on_disk()))

    assert await memory.database.write(marks_in_use) == set().union(*writing.marks.values())


async def test_rebalancing_pages_leaves_no_copy_of_a_row(munin):
    """SQLite 3.40 fails this, and only rewriting the whole file made up for that."""
    chance, live = random.Random(SEED), {}

    def churn(db):
        for number in range(30_000):
            name = str(chance.randrange(1 + number // 4))
            live[name] = f"qz{number:07}zq"
            set_note(db, name, live[name] * (1 + int(chance.random() ** 3 * 80)))

    await munin.memory.database.write(churn)
    assert await munin.memory.database.scrub()

    assert set(re.findall(r"qz\d{7}zq", munin.bytes_on_disk().decode("latin-1"))) == {
        *live.values()
    }
