"""Carrying out a request once, however often it is sent.

That it was carried out is stored, so it is known after a crash. kept_answers.py has its answer.
"""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from munin_py.core.memory.entry import Entry
from munin_py.core.memory.feed import feed_end
from munin_py.core.memory.reader import Reader, Writer
from munin_py.core.memory.steps import UNFINISHED
from munin_py.ground.clock import shifted

T = TypeVar("T")

REQUEST_HOURS = 1


class AlreadyDone(Exception):
    """The request has a receipt. Nothing was changed."""


@dataclass
class Receipt:
    mark: bytes
    hours: int = REQUEST_HOURS
    is_stored: bool = False
    """Whether this attempt was the one that stored it."""
    began_after: int | None = None
    """Where the feed ended before this attempt's first change."""


def mark_of(*request: object) -> bytes:
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).digest()[:16]


def is_done(reader: Reader, receipt: Receipt) -> bool:
    query = "SELECT count(*) FROM receipts WHERE mark = ? AND kept_until > ?"
    return bool(reader.db.execute(query, (receipt.mark, reader.now)).get)


def entry_changed_by(reader: Reader, receipt: Receipt) -> Entry | None:
    query = "SELECT entry_id FROM receipts WHERE mark = ?"
    return reader.entry(reader.db.execute(query, (receipt.mark,)).get or "", binned=True)


def store_receipt(writer: Writer, receipt: Receipt, entry_id: str | None = None) -> None:
    writer.db.execute(
        """
        DELETE FROM receipts WHERE kept_until <= ?;
        INSERT OR REPLACE INTO receipts VALUES (?, ?, ?)
        """,
        (writer.now, receipt.mark, shifted(writer.now, hours=receipt.hours), entry_id),
    )
    receipt.is_stored = True


def write_once(writer: Writer, receipt: Receipt, job: Callable[[Writer], T]) -> T:
    """Run a job and store its receipt in one transaction. One that changes nothing gets none.

    A job in steps gets it with the last, so that one cut short goes on when it is sent again.
    """
    db = writer.db
    if not receipt.is_stored and is_done(writer, receipt):
        raise AlreadyDone
    changes, end = db.total_changes(), feed_end(writer)
    result = job(writer)
    if db.total_changes() > changes and receipt.began_after is None:
        receipt.began_after = end
    if receipt.began_after is not None and result is not UNFINISHED and not receipt.is_stored:
        first = "SELECT entry_id FROM changes WHERE id > ? ORDER BY id LIMIT 1"
        store_receipt(writer, receipt, db.execute(first, (receipt.began_after,)).get)
    return result
