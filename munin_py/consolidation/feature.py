from datetime import timedelta

from munin_py.consolidation import health
from munin_py.consolidation.backlog import erase_progress
from munin_py.consolidation.worker import Consolidator
from munin_py.memory.features import Feature, Job
from munin_py.settings import Settings
from munin_py.settings.llm import Consolidation


def _schedule(settings: Settings) -> timedelta | None:
    consolidation = settings.of(Consolidation)
    return timedelta(milliseconds=consolidation.interval_ms) if consolidation.enabled else None


FEATURE = Feature(
    erasers=[erase_progress],
    jobs=[Job("consolidation", lambda memory: memory.part(Consolidator).run(), _schedule)],
    health={"consolidation": health.health},
    checks=[health.problems],
    chores=[health.chores],
    abilities=[lambda memory: {"consolidation": memory.part(Consolidator).is_available}],
)
