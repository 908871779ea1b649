from datetime import time

from munin_py.clock import shifted
from munin_py.memory.features import Feature, Job
from munin_py.memory.memory import Memory
from munin_py.memory.reader import Reader
from munin_py.night.agenda import agenda
from munin_py.night.faults import note_fault, problems
from munin_py.night.material import NIGHT
from munin_py.night.records import erase_findings, morning_news, note_repairs
from munin_py.settings import Settings
from munin_py.settings.night import Night


def _has_work(reader: Reader) -> bool:
    """Every job is due at a new memory's first start, when there has been no day to sleep on."""
    made_at = reader.db.execute("SELECT min(created_at) FROM principals").get
    is_new = made_at <= reader.now < shifted(made_at, hours=1)
    return not is_new and not agenda(reader).is_empty


async def _run(memory: Memory) -> str | None:
    if not await memory.scan(NIGHT, _has_work):
        await memory.write(NIGHT, note_fault, None)
        return None
    from munin_py.night.running import run_night

    return (await run_night(memory)).summary


def nightly(settings: Settings) -> time | None:
    night = settings.of(Night)
    return night.at if night.enabled else None


FEATURE = Feature(
    followers=[note_repairs],
    erasers=[erase_findings],
    jobs=[Job("night", _run, nightly)],
    checks=[problems],
    orientation=[morning_news],
)
