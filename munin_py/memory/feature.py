"""The core's own upkeep and health."""

from datetime import time, timedelta

from munin_py.memory import health
from munin_py.memory.emptying import empty_bin
from munin_py.memory.features import Feature, Job
from munin_py.memory.forgetting import finish_scrub
from munin_py.memory.intake import keep_words
from munin_py.memory.scheduler import Scheduler

FEATURE = Feature(
    followers=[keep_words],
    jobs=[
        Job("empty_bin", empty_bin, lambda _: time(2, 30)),
        Job("scrub", finish_scrub, lambda _: timedelta(minutes=10)),
    ],
    services=[lambda memory: memory.part(Scheduler).serve(), health.probe_storage],
    health={
        "size": health.size,
        "classification": health.classification,
        "storage": health.storage,
        "jobs": health.jobs,
    },
    checks=[health.store_problems],
)
