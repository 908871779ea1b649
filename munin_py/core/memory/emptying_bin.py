"""Erasing what has been in the bin for long enough, without what was made from it."""

import json
from collections.abc import Sequence
from functools import partial

from munin_py.core.access.caller import UPKEEP
from munin_py.core.memory.deleting import BIN_DAYS
from munin_py.core.memory.derivations import (
    has_written_version,
    made_from,
)
from munin_py.core.memory.entry import (
    Entry,
    lineage,
    stored_entries,
    stored_entry,
)
from munin_py.core.memory.forgetting import forget, scrub
from munin_py.core.memory.memory import Memory
from munin_py.core.memory.reader import Writer
from munin_py.core.memory.steps import Steps, in_steps
from munin_py.core.memory.syntheses import SYNTHESIS
from munin_py.core.memory.unset_clock import counted_from
from munin_py.ground.clock import shifted


async def empty_bin(memory: Memory) -> str | None:
    if not await memory.clock_is_set():
        return None

    def erase_overdue(writer: Writer) -> Steps[int]:
        is_overdue = f"deleted_at <= ?1 AND {counted_from('deleted_at')} <= ?1"
        cutoff = shifted(writer.now, days=-BIN_DAYS)
        listed = f"SELECT json_group_array(seq) FROM entries WHERE {is_overdue}"
        overdue = json.loads(writer.db.execute(listed, (cutoff,)).get)
        for seq in overdue:
            if entry := stored_entry(writer.db, f"{is_overdue} AND seq = ?2", cutoff, seq):
                numbers = json.dumps([member.seq for member in lineage(writer.db, entry)])
                among = f"{is_overdue} AND seq IN (SELECT value FROM json_each(?2))"
                leaving = stored_entries(writer.db, among, cutoff, numbers)
                _untie_dependants(writer, leaving)
                forget(writer, leaving, guarded=False)
            writer = yield
        return len(overdue)

    count = await in_steps(partial(memory.write, UPKEEP), erase_overdue)
    await scrub(memory)
    return f"erased {count} from the bin" if count else None


def _untie_dependants(writer: Writer, leaving: Sequence[Entry]) -> None:
    """Untie facts and notes from sources that leave the bin: nobody asked to erase them.

    They are tied to the sources' own sources instead, so that forgetting those still reaches
    them. Only a synthesis that nobody has written in goes along: the machine writes it anew.
    """
    going, along = {entry.seq for entry in leaving}, list(leaving)
    while along := [
        entry
        for entry in made_from(writer.db, along)
        if entry.key == SYNTHESIS
        and entry.seq not in going
        and not has_written_version(writer.db, entry)
    ]:
        going.update(entry.seq for entry in along)
    writer.db.execute(
        """
        WITH RECURSIVE going (seq) AS (SELECT value FROM json_each(:going)),
        ties (source, entry) AS (
            SELECT source, entry FROM derivations WHERE source IN going AND entry NOT IN going
            UNION SELECT earlier.source, ties.entry
            FROM ties JOIN derivations earlier ON earlier.entry = ties.source
            WHERE ties.source IN going
        )
        INSERT OR IGNORE INTO derivations SELECT * FROM ties WHERE source NOT IN going;
        WITH going (seq) AS (SELECT value FROM json_each(:going))
        DELETE FROM derivations WHERE source IN going AND entry NOT IN going
        """,
        {"going": json.dumps([*going])},
    )
