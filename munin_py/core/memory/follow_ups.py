"""Work that a follower leaves for further transactions, so that no write holds up the others.

`Memory.write` runs them before it returns. The work is noted along with the entry, so whatever a
crash or a full disk cuts short is finished by a job.
"""

import json
from functools import partial
from typing import TYPE_CHECKING, Any

from munin_py.core.access.caller import UPKEEP, Caller, worker
from munin_py.core.memory.entry import stored_entry
from munin_py.core.memory.reader import Reader, Writer

if TYPE_CHECKING:
    from munin_py.core.memory.memory import Memory


def put_off(writer: Writer, work: str, seq: int, rest: object = ()) -> None:
    """Have the finisher of this name called with the entry and `rest`, which must hold no text."""
    writer.db.execute("REPLACE INTO follow_ups VALUES (?, ?, ?)", (seq, work, json.dumps(rest)))
    writer.follow_ups.append(partial(_go_on, work=work, seq=seq, caller=writer.caller))


def take_back(writer: Writer, work: str, seq: int) -> Any:
    """The `rest` that was put off, which is now the caller's to do, or None."""
    taking = "DELETE FROM follow_ups WHERE entry = ? AND work = ? RETURNING rest"
    return json.loads(writer.db.execute(taking, (seq, work)).get or "null")


def waiting_for(reader: Reader, work: str) -> set[int]:
    """The entries for which this work is not finished."""
    rows = reader.db.execute("SELECT entry FROM follow_ups WHERE work = ?", (work,))
    return {seq for (seq,) in rows}


def _go_on(writer: Writer, work: str, seq: int, caller: Caller) -> None:
    rest, entry = take_back(writer, work, seq), stored_entry(writer.db, "seq = ?", seq)
    if entry and rest is not None:
        [finish] = (f.finishers[work] for f in writer.memory.features if work in f.finishers)
        finish(writer.acting_as(caller), entry, rest)


async def finish_writes(memory: "Memory") -> str | None:
    query = "SELECT work, seq, writer FROM follow_ups CROSS JOIN entries ON seq = entry"
    left: list[Any] = await memory.database.read(lambda db: db.execute(query).fetchall())
    for work, seq, principal in left:
        await memory.write(UPKEEP, _go_on, work, seq, worker(principal, everything=True))
    return f"finished {len(left)} cut short" if left else None
