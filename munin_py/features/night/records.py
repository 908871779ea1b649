"""The night's own records: keeping them in step with the entries, their news, and its faults.

A night goes on past a failing model or a bad entry, and notes the fault. If its job failed
instead, it would be run again every hour.
"""

import json
from collections.abc import Iterator, Sequence

from apsw import format_sql_value

from munin_py.core.memory.entry import Change, Entry, lineage
from munin_py.core.memory.features import Problem
from munin_py.core.memory.reader import Reader, Writer
from munin_py.core.memory.syntheses import SYNTHESIS
from munin_py.features.graph.fact import KIND as FACT
from munin_py.features.review.proposal import IS_OPEN
from munin_py.ground.clock import shifted
from munin_py.ground.settings.night import Night
from munin_py.ground.store.notes import get_note, set_note
from munin_py.ground.text.prose import counted
from munin_py.ground.text.times import local_day

NEWS_HOURS = 24
FAULT = "night_fault"


def is_callers(reader: Reader) -> str:
    """The SQL condition for a finding `f` of the caller's that it may see, with all its entries."""
    caller = reader.caller
    principal = format_sql_value(caller.principal)
    return f"""
        f.principal = {principal} AND {caller.sees("f")} AND NOT EXISTS (
            SELECT 1 FROM night_sources s CROSS JOIN entries e ON e.seq = s.entry
            WHERE s.finding = f.id AND NOT {caller.sees("e")}
        )
    """


def _still_says(after: Entry, before: Entry) -> bool:
    """Adding to a state takes nothing back, but a correction may quote what it denies."""
    return before.content in after.content if before.key else before.content == after.content


def note_repairs(writer: Writer, change: Change) -> None:
    """List what was derived from an entry that no longer says what it did."""
    before, after = change.before, change.after
    if before is None and after and change.action == "restore":
        writer.db.execute("DELETE FROM night_repairs WHERE source = ?", (after.seq,))
    if before is None or change.action == "forget" or writer.settings.of(Night).repair == "off":
        return
    if after and _still_says(after, before):
        return
    versions = lineage(writer.db, before) if before.supersedes else [before]
    # A synthesis is also made from the status and from itself, which move on all the time.
    # A source that has only moved went to the bin as its successor was made: see `moved_from`.
    writer.db.execute(
        f"""
        INSERT OR IGNORE INTO night_repairs
        SELECT e.seq, ?1 FROM json_each(?2) CROSS JOIN derivations ON source = value
        CROSS JOIN entries e ON e.seq = entry
        WHERE e.seq NOT IN (SELECT value FROM json_each(?2)) AND e.superseded_by IS NULL
            AND e.deleted_at IS NULL AND coalesce(e.kind, '{FACT}') = '{FACT}'
            AND iif(e.key IS '{SYNTHESIS}', NOT ?3, NOT EXISTS (
                SELECT 1 FROM derivations d CROSS JOIN entries moved ON moved.seq = d.source
                CROSS JOIN entries binned ON binned.seq = ?1 WHERE d.entry = e.seq
                AND moved.created_at = binned.deleted_at AND moved.namespace != binned.namespace
            ))
        """,
        (before.seq, json.dumps([version.seq for version in versions]), before.key is not None),
    )


def erase_findings(writer: Writer, entries: Sequence[Entry]) -> None:
    writer.db.execute(
        """
        DELETE FROM night_findings WHERE id IN (
            SELECT finding FROM json_each(?) CROSS JOIN night_sources ON entry = value
        )
        """,
        (json.dumps([entry.seq for entry in entries]),),
    )


def morning_news(reader: Reader) -> dict[str, str]:
    rows = reader.db.execute(
        f"""
        SELECT state, count(DISTINCT outcome) FROM night_findings f
        WHERE state IN ('proposed', 'promoted', 'written') AND night > ? AND {is_callers(reader)}
            AND (state != 'proposed' OR EXISTS (
                SELECT 1 FROM proposals WHERE id = outcome AND {IS_OPEN}
            ))
        GROUP BY state
        """,
        (shifted(reader.now, hours=-NEWS_HOURS),),
    )
    counts = {state: count for state, count in rows}  # noqa: C416
    wording = {
        "promoted": ("learnt {} from new logs", "fact"),
        "written": ("summed up {}", "project"),
        "proposed": ("left {} in memory_review", "proposal"),
    }
    done = [
        phrase.format(counted(counts[state], noun))
        for state, (phrase, noun) in wording.items()
        if state in counts
    ]
    return {"overnight": f"The night {', and '.join(done)}."} if done else {}


def note_fault(writer: Writer, fault: str | None) -> None:
    """Keep the latest night's fault and when the run of them began. None ends the run."""
    since = (get_note(writer.db, FAULT) or {}).get("since", writer.now)
    set_note(writer.db, FAULT, {"since": since, "fault": fault} if fault else None)


def problems(reader: Reader) -> Iterator[Problem]:
    if (noted := get_note(reader.db, FAULT)) and reader.settings.of(Night).enabled:
        since = local_day(noted["since"], reader.zone)
        yield Problem("night", f"The night has left work undone since {since}.", noted["fault"])
