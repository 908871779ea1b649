"""The restore drill: a backup counts only once it has been restored."""

from datetime import datetime
from pathlib import Path

from munin_py.features.backup.backing_up import database_of, scratch_folder
from munin_py.features.backup.destinations import Destination, destinations
from munin_py.features.backup.faults import BackupFailed, all_of, failures_named
from munin_py.features.backup.record import Copy, read_record, write_record
from munin_py.features.backup.restoring import stage
from munin_py.features.backup.snapshots import opened
from munin_py.features.backup.webhook import announcing
from munin_py.ground.clock import stamp
from munin_py.ground.errors import Refusal
from munin_py.ground.files import file_digest
from munin_py.ground.settings import Settings
from munin_py.ground.settings.store import Store


def drill(settings: Settings, now: datetime, only: str | None = None) -> dict[str, int]:
    """Restore each destination's latest copy to a scratch file. Counts the entries that match."""
    data_dir = database_of(settings).parent
    matched, failures = {}, {}
    with announcing(settings, "drill"), scratch_folder(settings, data_dir) as scratch:
        record = read_record(data_dir)
        for place in destinations(settings, data_dir):
            if (copy := record.copies.get(place.name)) and copy.name and only in (None, place.name):
                try:
                    matched[place.name] = _try_out(settings, place, copy, scratch)
                    copy.drill_error = None
                except Refusal as refusal:
                    failures[place.title] = refusal.message, refusal.details
                    # A drive that is unplugged has a warning of its own, which ends with it.
                    if not place.is_absent():
                        copy.drill_error = refusal.in_full
                        copy.content_digest = None  # so that the next backup replaces it
        if matched or failures:
            record.drilled_at = record.drilled_at if failures else stamp(now)
            write_record(data_dir, record)
        if failures:
            raise all_of(failures)
    return matched


def _try_out(settings: Settings, place: Destination, copy: Copy, scratch: Path) -> int:
    assert copy.name
    fetched, restored = scratch / copy.name, scratch / "restored.db"
    try:
        with failures_named():
            place.fetch(copy.name, fetched)
        if file_digest(fetched) != copy.file_digest:
            raise BackupFailed(f"{copy.name} has changed since it was written.")
        stage(fetched, restored, settings.of(Store))
        return _compare(database_of(settings), restored)
    finally:
        for file in scratch.iterdir():
            file.unlink()


def _compare(live: Path, restored: Path) -> int:
    """An entry that has not been changed since must say the same in both."""
    with opened(live) as db:
        db.execute("ATTACH ? AS restored", (str(restored),))
        same, different = db.execute(
            """
            SELECT total(here.content = there.content), total(here.content != there.content)
            FROM restored.entries there JOIN main.entries here USING (id, updated_at)
            WHERE here.tags NOT LIKE '%"source:synthesis"%'  -- forgetting rewrites these in place
            """
        ).get
    if different:
        raise BackupFailed(f"{different:.0f} entries differ from the live database.")
    return int(same)
