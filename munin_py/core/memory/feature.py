"""The core's own upkeep and health."""

from datetime import time, timedelta

from munin_py.core.memory import health, indexes, replacements
from munin_py.core.memory.emptying_bin import empty_bin
from munin_py.core.memory.features import Feature, Index, Job
from munin_py.core.memory.follow_ups import finish_writes
from munin_py.core.memory.forgetting import finish_scrub
from munin_py.core.memory.intake import keep_words
from munin_py.core.memory.kept_answers import erase_answers
from munin_py.core.memory.scheduler import Scheduler
from munin_py.ground.store.tables import Derived, Exported, Secret

FEATURE = Feature(
    tables=[
        Derived("migrations"),
        Secret("notes"),  # settings made in the console may hold keys
        Exported("principals", principal="id", json=("rules",)),
        Exported("floors"),
        Secret("credentials"),
        Secret("passwords"),
        Secret("sessions"),
        Exported("entries", namespace="namespace", principal="owner", json=("tags",)),
        Exported(
            "revisions",
            json=("tags",),
            identity=("entry", "updated_at"),
            internal=("base", "step", "packed"),
        ),
        Exported("derivations"),
        Exported("replacements"),
        Derived("replacement_guesses"),
        Derived("uncompared"),
        Exported(
            "changes",
            namespace="namespace",
            principal="principal",
            entry_ids=("entry_id",),
            identity=("at", "action", "namespace", "entry_id"),
        ),
        Derived("unset_clock"),
        Derived("deliveries"),
        Derived("receipts"),
        Derived("follow_ups"),
        Derived("totals"),
        Derived("record_totals"),
        Derived("intake_words"),
    ],
    followers=[replacements.follow, keep_words],
    movers=[replacements.hand_over],
    erasers=[replacements.close_gaps, erase_answers],
    indexes=[
        Index("replacements", 1, ["replacement_guesses"], replacements.follow),
        Index("intake", 2, ["intake_words"], keep_words),
    ],
    jobs=[
        Job("empty_bin", empty_bin, lambda _: time(2, 30)),
        Job("scrub", finish_scrub, lambda _: timedelta(minutes=10)),
        Job("finish_writes", finish_writes, lambda _: timedelta(minutes=1)),
    ],
    services=[lambda memory: memory.part(Scheduler).serve(), health.probe_storage, indexes.rebuild],
    health={
        "size": health.size,
        "classification": health.classification,
        "storage": health.storage,
        "jobs": health.jobs,
    },
    checks=[health.store_problems, indexes.problems],
)
