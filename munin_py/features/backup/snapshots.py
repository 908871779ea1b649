"""Taking and checking one snapshot, and choosing which old ones to keep."""

import hashlib
import re
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import date, datetime, timedelta
from itertools import count
from pathlib import Path

import apsw
from apsw import Connection

from munin_py.features import declared_tables
from munin_py.features.backup.faults import BackupFailed
from munin_py.ground.errors import Invalid, NotFound
from munin_py.ground.store.database import BUSY_TIMEOUT_MS
from munin_py.ground.store.schema import is_munin_database
from munin_py.ground.store.tables import Derived

ON_DEVICE = "backups"
REPLACED = "replaced"
DAMAGED = "damaged"
"""A file that is there from a power cut until the database has passed a check, with the verdict."""
NAME = re.compile(r"memory-(\d{4}-\d\d-\d\d)-\d{4}(?:\d\d)?\.db")
ROOM_FACTOR = 1.2
SUNDAY = 6


def snapshot_name(now: datetime, taken: Collection[str]) -> str:
    """Named to the minute or, if that has a snapshot already, to the next free second."""
    minute = f"memory-{now:%Y-%m-%d-%H%M}"
    if not any(name.startswith(minute) for name in taken):
        return f"{minute}.db"
    by_second = (f"memory-{now + timedelta(seconds=n):%Y-%m-%d-%H%M%S}.db" for n in count())
    return next(name for name in by_second if name not in taken)


def snapshots_among(names: Iterable[str]) -> list[str]:
    """Newest first. Other files are nobody's business here."""
    return sorted(filter(NAME.fullmatch, names), reverse=True)


def snapshots_in(folder: Path) -> list[str]:
    return snapshots_among(path.name for path in folder.glob("memory-*.db"))


def newest_on_device(data_dir: Path) -> Path | None:
    """A snapshot gets its name only once it has been checked, so any found here is whole."""
    names = snapshots_in(data_dir / ON_DEVICE)
    return data_dir / ON_DEVICE / names[0] if names else None


def surplus(names: list[str], fresh: str, newest: int, sundays: int = 0) -> list[str]:
    """What to prune. By count and never by age, since the clock may be wrong."""
    older = [name for name in names if name != fresh]
    last_of_sunday = {_day(name): name for name in sorted(names) if _day(name).weekday() == SUNDAY}
    kept_sundays = sorted(last_of_sunday.values(), reverse=True)[:sundays]
    return [name for name in older[newest - 1 :] if name not in kept_sundays]


def _day(name: str) -> date:
    return date.fromisoformat(name.removeprefix("memory-")[:10])


@contextmanager
def opened(path: Path) -> Iterator[Connection]:
    """A Munin database, read-only and not migrated. Damage found while reading is refused."""
    if not path.is_file():
        raise NotFound(f"There is no file {path}.")
    try:
        if not is_munin_database(path):
            raise Invalid(
                f"{path} is not a Munin database. For one of Munin Memory (TypeScript), or an "
                "export, use `munin-admin import`."
            )
        with closing(Connection(str(path), apsw.SQLITE_OPEN_READONLY)) as db:
            db.set_busy_timeout(BUSY_TIMEOUT_MS)
            yield db
    except (apsw.CorruptError, apsw.NotADBError) as error:
        raise Invalid(f"{path} is damaged, or is not a database.", details=f"{error}.") from None
    except (apsw.FullError, apsw.IOError, apsw.CantOpenError) as error:
        raise BackupFailed(f"{path} could not be copied: {error}.") from None


def require_intact(db: Connection, *, quick: bool = False) -> None:
    """A quick check reads every page, but does not compare indexes with their tables."""
    if (verdict := db.pragma("quick_check" if quick else "integrity_check", 1)) != "ok":
        raise apsw.CorruptError(verdict)


def copy_database(source: Path, target: Path) -> None:
    """Copy a database as it is at one moment, while it may be in use, into one checked file."""
    with opened(source) as db:
        needed = db.pragma("page_count") * db.pragma("page_size") * ROOM_FACTOR
        if shutil.disk_usage(target.parent).free < needed:
            raise BackupFailed(f"{target.parent} needs {needed / 1e6:.0f} MB of free space.")
        target.touch(mode=0o600)
        with closing(Connection(str(target))) as copy:
            with copy.backup("main", db, "main") as backup:
                backup.step()
            copy.pragma("journal_mode", "delete")
            require_intact(copy)


def content_digest(path: Path) -> str:
    """Changes when anything worth backing up does: not with indexes or the record of job runs."""
    digest = hashlib.sha256()
    with opened(path) as db, db:
        for table in declared_tables():
            if not isinstance(table, Derived) and db.table_exists("main", table.name):
                wanted = "name NOT LIKE 'job:%' ORDER BY name" if table.name == "notes" else "1"
                for row in db.execute(f"SELECT * FROM {table.name} WHERE {wanted}"):
                    digest.update(repr(row).encode())
    return digest.hexdigest()
