"""How the latest backups went. Kept in a file, so that noting it does not change the database."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from munin_py.features.backup.faults import HeldBack, NotConnected
from munin_py.ground.errors import Refusal
from munin_py.ground.files import write_private
from munin_py.ground.store.locks import locked

FILE = "backups.json"
LOCK = "backups.lock"


@dataclass
class Copy:
    """The latest snapshot at one destination."""

    is_off_device: bool
    name: str | None = None
    content_digest: str | None = None
    file_digest: str | None = None
    current_at: str | None = None
    """When it was last known to hold all that the memory held."""
    error: str | None = None
    details: str = ""
    was_absent: bool = False
    """The error was only that its drive or folder was not there."""
    is_held_back: bool = False
    """The error was only that an earlier memory waits for the owner's decision."""
    drill_error: str | None = None
    title: str = ""
    snapshots: dict[str, str | None] = field(default_factory=dict)
    """What it held when it was last listed, and whose each is."""
    others: dict[str, str] = field(default_factory=dict)
    """The newest snapshot there of each other memory, by its id."""
    listed_for: str | None = None
    """The memory that they are others to."""
    is_missing: bool = False
    """It has been used, and now shows no backup."""
    start_anew: bool = False
    """The owner has said to go on despite either of those."""

    def note(self, failure: Refusal | None) -> None:
        self.error, self.details = (failure.message, failure.details) if failure else (None, "")
        self.was_absent = isinstance(failure, NotConnected)
        self.is_held_back = isinstance(failure, HeldBack)


@dataclass
class Record:
    copies: dict[str, Copy] = field(default_factory=dict)
    error: str | None = None
    """Why the latest run could not even begin."""
    details: str = ""
    drilled_at: str | None = None
    used: list[str] = field(default_factory=list)
    """The destinations elsewhere that have been given a copy, also those that are not set now."""
    left_behind: list[str] = field(default_factory=list)
    """The other memories that the owner knows of, and does not want back."""

    def earlier(self, others: dict[str, str]) -> str | None:
        """The newest snapshot among these that the owner has yet to decide about."""
        return next((name for of, name in others.items() if of not in self.left_behind), None)

    @property
    def errors(self) -> list[str]:
        return [self.error] if self.error else [c.error for c in self.copies.values() if c.error]


def restore_advice(copy: Copy, place: str, name: str) -> str:
    file = name if copy.is_off_device else shlex.quote(f"{place}/{name}")
    return (
        f"To get the earlier memory back, run `munin-admin restore {file}`. If you meant to start "
        "anew, say so on the Backups page, or run `munin-admin backup --start-anew`."
    )


@cache
def _adapter() -> TypeAdapter[Record]:
    return TypeAdapter(Record)


def read_record(data_dir: Path) -> Record:
    try:
        text = (data_dir / FILE).read_bytes()
        return _adapter().validate_json(text)
    except (FileNotFoundError, ValidationError):
        return Record()


@contextmanager
def changing_record(data_dir: Path) -> Iterator[Record]:
    with locked(data_dir / LOCK, wait=True):
        record = read_record(data_dir)
        yield record
        write_record(data_dir, record)


def write_record(data_dir: Path, record: Record) -> None:
    write_private(data_dir / FILE, _adapter().dump_json(record, indent=2))
