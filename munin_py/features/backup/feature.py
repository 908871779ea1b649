"""Backups as the server sees them: the nightly job, and telling the owner how they stand."""

import asyncio
from collections.abc import Iterator
from datetime import time, timedelta
from functools import partial

from munin_py.core.access.device_key import KEY_FILE as DEVICE_KEY
from munin_py.core.memory.features import Feature, Job, Problem
from munin_py.core.memory.memory import Memory
from munin_py.core.memory.reader import Reader
from munin_py.features.backup.chosen import FILE as CHOSEN
from munin_py.features.backup.device_keys import has_recovery_phrase
from munin_py.features.backup.ownership import Holdings, memory_id, owners_in
from munin_py.features.backup.record import Copy, Record, read_record, restore_advice
from munin_py.features.backup.snapshots import (
    ON_DEVICE,
    REPLACED,
)
from munin_py.ground.clock import days_between, shifted
from munin_py.ground.errors import Refusal
from munin_py.ground.settings import Settings
from munin_py.ground.settings.backup import Backups

FIRST_NIGHT_HOURS = 6
OVERDUE_DAYS = 3
WEEK = timedelta(days=7)


async def back_up_now(memory: Memory) -> str | None:
    from munin_py.features.backup.backing_up import back_up

    updated = await asyncio.to_thread(back_up, memory.settings, memory.clock.now())
    return f"backed up to {', '.join(updated)}" if updated else None


async def nightly(memory: Memory) -> str | None:
    """A job also runs at a new memory's first start, when there is nothing to keep yet."""
    began = await memory.database.read(
        lambda db: db.execute("SELECT at FROM changes ORDER BY id LIMIT 1").get
    )
    is_new = not began or began > shifted(memory.clock.stamp(), hours=-FIRST_NIGHT_HOURS)
    return await (look_around(memory) if is_new else back_up_now(memory))


async def look_around(memory: Memory) -> str | None:
    from munin_py.features.backup.backing_up import look_for_earlier_memories

    await asyncio.to_thread(look_for_earlier_memories, memory.settings)
    return None


async def weekly_drill(memory: Memory) -> str | None:
    from munin_py.features.backup.drill import drill

    if not read_record(memory.data_dir).copies:
        return None
    matched = await asyncio.to_thread(drill, memory.settings, memory.clock.now())
    return f"restored {len(matched)} copies and compared them"


def _unless_by_timer(schedule: time | timedelta, settings: Settings) -> time | timedelta | None:
    return None if settings.of(Backups).by_timer else schedule


def _if_set_up(settings: Settings) -> timedelta | None:
    given = settings.of(Backups)
    return timedelta(hours=1) if given.dir or given.host or given.restic_repository else None


def earlier_memories(reader: Reader, record: Record) -> dict[str, Problem]:
    """By destination, another memory's backups that wait for a decision."""
    folder, memory = reader.memory.data_dir / ON_DEVICE, memory_id(reader.db)
    here = Copy(False, title="This device", listed_for=memory)
    here.others = Holdings.of(memory, owners_in(folder)).others
    return {
        place: Problem(
            "backup_unrestored",
            f"{copy.title or place} holds an earlier memory.",
            "On the Backups page, restore it, or choose Start anew to go on with this one.",
            "error",
            restore_advice(copy, place, name),
        )
        for place, copy in {**record.copies, str(folder): here}.items()
        if copy.listed_for == memory and (name := record.earlier(copy.others))
    }


def failing(memory: Memory, record: Record) -> dict[str, Problem]:
    """By destination, what keeps backups from it now. The key "" is for all of them."""
    failed = "The last backup failed."
    found = {
        place: Problem(
            "backup_failed", failed, f"{c.title or place}: {c.error}", "error", c.details
        )
        for place, c in record.copies.items()
        if c.error and not c.is_held_back
    }
    if record.error:
        found = {"": Problem("backup_failed", failed, record.error, "error", record.details)}
    if _if_set_up(memory.settings) or (memory.data_dir / CHOSEN).exists():
        _look_at_destinations(memory, record, found)
    return found


def _look_at_destinations(memory: Memory, record: Record, found: dict[str, Problem]) -> None:
    """A drive that has gone, or has come back, need not wait for the next run to be noticed."""
    from munin_py.features.backup.destinations import destinations
    from munin_py.features.backup.folders import UNPLUGGED
    from munin_py.features.backup.presence import Presence

    try:
        places = destinations(memory.settings, memory.data_dir)
    except Refusal as mistake:
        found[""] = Problem(
            "backup_failed", "Backups cannot be taken.", mistake.message, "error", mistake.details
        )
        return
    copies = {place: record.copies.get(place.name, Copy(True)) for place in places[1:]}
    # A folder is made by its first backup.
    watched = [place for place, copy in copies.items() if copy.name or place.kind == "drive"]
    absent = memory.part(Presence).absent(watched)
    for place in watched:
        if place.name in absent:
            fix = UNPLUGGED if place.kind == "drive" else "Is the drive that it is on connected?"
            message = f"{place.title} is not there, so backups cannot go to it."
            found[place.name] = Problem("backup_failed", message, fix, "error")
        elif copies[place].was_absent:
            found.pop(place.name, None)


def problems(reader: Reader) -> Iterator[Problem]:
    data_dir = reader.memory.data_dir
    record = read_record(data_dir)
    faults = [*earlier_memories(reader, record).values(), *failing(reader.memory, record).values()]
    yield from faults
    for place, copy in record.copies.items():
        if copy.drill_error:
            fix = (
                f"{copy.title or place} gave back no sound copy. Choose Back up now to replace it."
            )
            message = "A backup could not be restored."
            yield Problem("drill_failed", message, fix, "error", copy.drill_error)
    current = [copy.current_at for copy in record.copies.values() if copy.current_at]
    if current and not faults and (days := days_between(min(current), reader.now)) > OVERDUE_DAYS:
        yield Problem(
            "backup_overdue",
            f"There has been no complete backup for {days:.0f} days.",
            "Choose Back up now on the Backups page.",
            details="Or run `munin-admin backup`, and check that its timer is on.",
        )
    if current and not any(copy.is_off_device for copy in record.copies.values()):
        yield Problem(
            "backup_on_device_only",
            "Backups are only on this machine's own disk, and would be lost with it.",
            "Add a destination on the Backups page.",
        )
    elif current and (data_dir / DEVICE_KEY).exists() and not has_recovery_phrase(data_dir):
        yield Problem(
            "no_recovery_phrase",
            "Backups lack the device's keys, so a restore would mean pairing every device again.",
            "Make a recovery phrase on the Backups page, and keep it away from this machine.",
            details="Or run `munin-admin recovery-phrase`.",
        )


def section(reader: Reader) -> dict[str, object]:
    record = read_record(reader.memory.data_dir)
    return {
        "ok": not any(problem.severity == "error" for problem in problems(reader)),
        "copies": [
            {
                "destination": place,
                "file": copy.name,
                "current_at": copy.current_at,
                "error": copy.error and f"{copy.error} {copy.details}".rstrip(),
            }
            for place, copy in record.copies.items()
        ],
        "drilled_at": record.drilled_at,
    }


def copies(reader: Reader) -> Iterator[str]:
    if not reader.caller.is_owner:
        return
    for place, copy in read_record(reader.memory.data_dir).copies.items():
        if copy.name:
            yield f"Backups in {place}, until they are pruned."
    if (replaced := reader.memory.data_dir / REPLACED).exists():
        yield f"Databases that a restore replaced, in {replaced}."


FEATURE = Feature(
    jobs=[
        Job("backup", nightly, partial(_unless_by_timer, time(3)), has_own_check=True),
        Job("backup_listing", look_around, _if_set_up, has_own_check=True),
        Job("restore_drill", weekly_drill, partial(_unless_by_timer, WEEK), has_own_check=True),
    ],
    health={"backups": section},
    checks=[problems],
    copies=[copies],
)
