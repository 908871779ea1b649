from datetime import time

from munin_py.core.access.caller import UPKEEP
from munin_py.core.memory.features import Feature, Job
from munin_py.core.memory.memory import Memory
from munin_py.core.memory.reader import Reader
from munin_py.features.night.material import NIGHT, agenda
from munin_py.features.night.merges import (
    end_lapsed_merges,
    end_merges_of_moved,
    lapsed_merges,
    reconsider_merges,
)
from munin_py.features.night.records import (
    erase_findings,
    morning_news,
    note_fault,
    note_repairs,
    problems,
)
from munin_py.ground.clock import shifted
from munin_py.ground.settings import Settings
from munin_py.ground.settings.night import Night
from munin_py.ground.store.tables import Derived


def _has_work(reader: Reader) -> bool:
    """Every job is due at a new memory's first start, when there has been no day to sleep on."""
    made_at = reader.db.execute("SELECT min(created_at) FROM principals").get
    is_new = made_at <= reader.now < shifted(made_at, hours=1)
    return not is_new and not agenda(reader).is_empty


async def _run(memory: Memory) -> str | None:
    # A follower ends each merge as it lapses, but one may have come so from an import or format 1.
    if await memory.scan(UPKEEP, lapsed_merges):
        await memory.write(UPKEEP, end_lapsed_merges)
    if not await memory.scan(NIGHT, _has_work):
        await memory.write(NIGHT, note_fault, None)
        return None
    from munin_py.features.night.running import run_night

    return (await run_night(memory)).summary


def nightly(settings: Settings) -> time | None:
    night = settings.of(Night)
    return night.at if night.enabled else None


def proposal_kinds() -> list[type]:
    from munin_py.features.night.fact_operations import AssertFact, EndFact, Reinstate, Retire
    from munin_py.features.night.operations import Distil, Dream, Link, Merge, NotePattern, Replace
    from munin_py.features.night.repair import Repair

    of_facts = [AssertFact, EndFact]
    return [Merge, Link, Replace, NotePattern, Distil, Dream, Retire, Reinstate, *of_facts, Repair]


FEATURE = Feature(
    proposal_kinds=proposal_kinds,
    tables=[Derived("night_*")],
    followers=[reconsider_merges, note_repairs],
    movers=[end_merges_of_moved],
    erasers=[erase_findings],
    jobs=[Job("night", _run, nightly)],
    checks=[problems],
    orientation=[morning_news],
)
