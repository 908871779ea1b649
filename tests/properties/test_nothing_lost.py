"""Every line that a person wrote stays unless it was itself forgotten or left the bin, and every
forgotten line is in no file, unless the answer named the place."""

import asyncio
import copy
import shutil
from random import Random

import pytest
from hypothesis import event, example, given, note
from hypothesis import strategies as st

from tests.properties.household import Household
from tests.properties.runs import sequences

WEIGHTS = {
    Household.any_tool: 8,
    Household.any_job: 2,
    Household.write: 4,
    Household.write_again: 2,
    Household.patch: 4,
    Household.edit: 4,
    Household.cite: 2,
    Household.night: 2,
    Household.decide: 2,
    Household.delete: 4,
    Household.bring_back: 2,
    Household.undo: 2,
    Household.empty_bin: 2,
    Household.forget: 4,
    Household.lift: 1,
    Household.purge: 1,
    Household.import_earlier: 2,
    Household.move_to_a_new_store: 0.3,
    Household.restore_backup: 2,
}
STEPS = 30
# One seed for a whole sequence: given a list of steps, Hypothesis mostly varies an earlier one.
SEEDS = st.integers(0, 2**64)


async def furnish(household):
    async with household.opened:
        await household.open()
        await household.move_in(Random(0))


async def live(household, dice):
    async with household.opened:
        await household.open()
        for step in dice.choices(list(WEIGHTS), WEIGHTS.values(), k=STEPS):
            await step(household, dice)
        household.check_files()


@pytest.fixture
def furnished(monkeypatch, tmp_path):
    monkeypatch.delenv("OPENROUTER_API_KEY", raising=False)
    monkeypatch.setattr("munin_py.features.night.running.QUIET_SECONDS", 0)
    monkeypatch.setattr("munin_py.features.transfer.importing.PAUSE_SECONDS", 0)
    household = Household(tmp_path / "furnished", monkeypatch)
    asyncio.run(furnish(household))
    return household


@sequences(quick=30)
@given(seed=SEEDS)
@example(seed=118078)  # purged, then an earlier export imported, then restored
@example(seed=54270093)  # corrected after a backup, then left the bin, then restored
@example(seed=56988)  # an agent wrote in a synthesis, which was lifted, and then it was purged
@example(seed=4563166061541233152)  # a letter to someone who is then purged returns to its sender
@example(seed=3311052)  # exported, forgotten, restored twice, then imported
@example(seed=1688)  # a machine's note is in an export alone when its source is forgotten
@example(seed=79068868561935)  # deleted, exported, restored from before that, then imported
@example(seed=16620448040195)  # written twice, exported, restored, one forgotten, then imported
@example(seed=772)  # lifted after a backup, its earlier self forgotten, then restored
def test_nothing_is_lost_and_nothing_forgotten_remains(furnished, monkeypatch, tmp_path, seed):
    household = Household(shutil.copytree(furnished.folder, tmp_path / "used"), monkeypatch)
    for name in ("clock", "ledger", "rows", "typed"):
        setattr(household, name, copy.deepcopy(getattr(furnished, name)))
    try:
        asyncio.run(live(household, Random(seed)))
    finally:
        note("\n".join([*furnished.story, "", *household.story]))
        shutil.rmtree(household.folder)
    for tool in household.succeeded:
        event(f"{tool} succeeded")
