"""A backup run: one checked snapshot, delivered to each destination that lacks it."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

from munin_py.features.backup.destinations import Destination, destinations, fixed_kinds
from munin_py.features.backup.device_keys import SUFFIX, device_keys, has_recovery_phrase, seal_keys
from munin_py.features.backup.faults import (
    NOT_THERE,
    BackupFailed,
    HeldBack,
    NotConnected,
    all_of,
    failures_named,
)
from munin_py.features.backup.folders import Folder
from munin_py.features.backup.ownership import Holdings, Owners, memory_id
from munin_py.features.backup.record import (
    LOCK,
    Copy,
    Record,
    changing_record,
    read_record,
    restore_advice,
    write_record,
)
from munin_py.features.backup.snapshots import (
    ON_DEVICE,
    content_digest,
    copy_database,
    opened,
    snapshot_name,
    snapshots_among,
    snapshots_in,
)
from munin_py.features.backup.webhook import announcing
from munin_py.ground.clock import stamp
from munin_py.ground.errors import NotFound, Refusal
from munin_py.ground.files import file_digest, write_private
from munin_py.ground.settings import Settings
from munin_py.ground.settings.backup import Backups
from munin_py.ground.settings.store import Store
from munin_py.ground.store.locks import locked

SCRATCH = ".munin-staging-"
MISSING = (
    "Backups have gone there before, so check that it is connected. If it is meant to be empty, "
    "choose Start anew on the Backups page."
)
START_ANEW = "To start anew, you can also run: munin-admin backup --start-anew"


def database_of(settings: Settings) -> Path:
    database = settings.of(Backups).db or settings.of(Store).memory_db_path
    if not database.exists():
        raise NotFound(f"There is no database at {database}.")
    return database


@contextmanager
def scratch_folder(settings: Settings, data_dir: Path) -> Iterator[Path]:
    """A private folder for one run. Runs take turns, so an older one was left by a crash."""
    staging = settings.of(Backups).staging or data_dir / ON_DEVICE
    with failures_named():
        staging.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(data_dir / LOCK, wait=True):
            for leftover in staging.glob(f"{SCRATCH}*"):
                shutil.rmtree(leftover, ignore_errors=True)
            with tempfile.TemporaryDirectory(dir=staging, prefix=SCRATCH) as scratch:
                yield Path(scratch)


class Snapshot:
    """Taken only once some destination turns out to need it."""

    def __init__(self, database: Path, file: Path) -> None:
        self.database, self.file = database, file

    @cached_property
    def files(self) -> list[Path]:
        """The database comes last, so that it is never there without its keys."""
        copy_database(self.database, self.file)
        if not has_recovery_phrase(self.database.parent):
            return [self.file]
        write_private(self.file.with_suffix(SUFFIX), seal_keys(self.database.parent))
        return [self.file.with_suffix(SUFFIX), self.file]


def back_up_to(settings: Settings, folder: Path, now: datetime) -> Path:
    """One more snapshot in a folder of the caller's choice, from which nothing is removed."""
    database = database_of(settings)
    with scratch_folder(settings, database.parent) as scratch:
        name = snapshot_name(now, snapshots_in(folder))
        Folder(folder).deliver(Snapshot(database, scratch / name).files, _id_of(database))
    return folder / name


def back_up(settings: Settings, now: datetime, start_anew: bool = False) -> list[str]:
    """Bring every destination up to date, and name those that needed it."""
    data_dir = database_of(settings).parent
    with announcing(settings, "backup"), failures_named():
        try:
            with scratch_folder(settings, data_dir) as scratch:
                record = replace(read_record(data_dir), error=None, details="")
                try:
                    updated = _update_copies(settings, record, scratch, now, start_anew)
                finally:
                    write_record(data_dir, record)
        except Refusal as refusal:
            failed = replace(read_record(data_dir), error=refusal.message, details=refusal.details)
            write_record(data_dir, failed)
            raise
        if record.errors:
            raise all_of({c.title: (c.error, c.details) for c in record.copies.values() if c.error})
    return updated


def look_for_earlier_memories(settings: Settings) -> None:
    """List each destination once, so that a new memory's owner is told before any backup."""
    database = database_of(settings)
    memory, known = _id_of(database), read_record(database.parent).copies
    # One that was chosen in the console has been listed by its test.
    fixed = fixed_kinds(settings.of(Backups))
    for place in destinations(settings, database.parent):
        if place.kind in fixed and known.get(place.name, Copy(True)).listed_for != memory:
            with suppress(Refusal, OSError):  # the next backup reports it
                owners = place.owners()
                with changing_record(database.parent) as record:
                    copy = record.copies.setdefault(place.name, Copy(True, title=place.title))
                    _note_listing(copy, memory, owners)


def _note_listing(copy: Copy, memory: str, owners: Owners) -> Holdings:
    if copy.name and copy.snapshots.get(copy.name) and not owners.get(copy.name):
        copy.content_digest = None  # it can no longer be read, so the next backup replaces it
    # One that has been damaged since is not therefore another memory's.
    owners = {name: owner or copy.snapshots.get(name) for name, owner in owners.items()}
    holdings = Holdings.of(memory, owners)
    copy.snapshots, copy.others, copy.listed_for = owners, holdings.others, memory
    return holdings


def _id_of(database: Path) -> str:
    with opened(database) as db:
        return memory_id(db)


def _listed(place: Destination, copy: Copy, record: Record) -> Owners:
    """One that has been used is never made anew: it may be a drive that has fallen off."""
    copy.is_missing = place.name in record.used and not copy.start_anew
    if not copy.is_missing:
        place.create()
        return place.owners()
    try:
        owners, cause = place.owners(), BackupFailed("It shows no backup.")
    except BackupFailed as failure:
        # A drive that is unplugged or a machine that is off is no reason to start anew.
        copy.is_missing = failure.message == NOT_THERE
        if not copy.is_missing:
            raise
        owners, cause = {}, failure
    if not owners:
        fault = NotConnected if place.is_absent() else BackupFailed
        raise fault(f"{cause.message} {MISSING}", details=f"{cause.details} {START_ANEW}".strip())
    copy.is_missing = False
    return owners


def _update_copies(
    settings: Settings, record: Record, scratch: Path, now: datetime, start_anew: bool
) -> list[str]:
    database = database_of(settings)
    data_dir, memory = database.parent, _id_of(database)
    places = destinations(settings, data_dir)
    given = (name for name, copy in record.copies.items() if copy.name and copy.is_off_device)
    record.used = sorted({*record.used, *given})
    record.copies = {p.name: record.copies.get(p.name, Copy(p.is_off_device)) for p in places}
    held, taken = dict[Destination, Holdings](), set[str]()
    for place in places:
        copy = record.copies[place.name]
        copy.title = place.title
        copy.start_anew |= start_anew
        with _noting_failure(copy):
            owners = _listed(place, copy, record)
            taken.update(owners)
            held[place] = _note_listing(copy, memory, owners)
            if copy.start_anew:
                record.left_behind = sorted({*record.left_behind, *copy.others})
    with opened(database) as db:
        is_empty = not db.execute("SELECT 1 FROM entries LIMIT 1").get
    # Read before the snapshot is taken: a change in between is then only backed up twice.
    state = json.dumps([content_digest(database), device_keys(data_dir)])
    digest = hashlib.sha256(state.encode()).hexdigest()
    snapshot = Snapshot(database, scratch / snapshot_name(now, taken))
    earlier = {place: record.earlier(holdings.others) for place, holdings in held.items()}
    found = [
        restore_advice(record.copies[p.name], p.name, name) for p, name in earlier.items() if name
    ]
    updated = []
    for place, holdings in held.items():
        copy, name = record.copies[place.name], snapshot.file.name
        with _noting_failure(copy):
            # Ours would be the newest, and so the one that a restore offers.
            if found and is_empty:
                raise HeldBack("This memory is empty, so it was not backed up.", details=found[0])
            if (lost := earlier[place]) and place.is_off_device and not holdings.own:
                advice = restore_advice(copy, place.name, lost)
                raise HeldBack("It holds an earlier memory, so nothing was sent.", details=advice)
            if copy.content_digest != digest or copy.name not in holdings.own:
                place.deliver(snapshot.files, memory)
                copy.name, copy.file_digest = name, file_digest(snapshot.file)
                place.prune(snapshots_among([name, *holdings.own]), name)
                copy.content_digest, copy.drill_error = digest, None
                _note_listing(copy, memory, place.owners())
                updated.append(place.name)
            copy.current_at = stamp(now)
            copy.note(None)
    for copy in record.copies.values():
        copy.start_anew = False
    return updated


@contextmanager
def _noting_failure(copy: Copy) -> Iterator[None]:
    try:
        with failures_named():
            yield
    except Refusal as refusal:
        copy.note(refusal)
