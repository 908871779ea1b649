"""Keeping the marks and the commitments in step with the statuses and logs they come from."""

import uuid
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from munin_py.core.access.levels import Level
from munin_py.core.memory.entry import Change, Entry
from munin_py.core.memory.reader import Writer
from munin_py.core.memory.tracking import STATUS
from munin_py.features.projects.marks import clear_marks, marks_of_log, set_marks
from munin_py.features.projects.promises import (
    DATED,
    LONG_AGO,
    NEXT_STEP,
    Promise,
    Promises,
    is_put_off,
    promises_in,
    wording,
)
from munin_py.ground.clock import shifted
from munin_py.ground.errors import Invalid, NotFound
from munin_py.ground.text.plans import subject_words
from munin_py.ground.text.words import overlap, split

DONE_LISTED_DAYS = 14
SAME_STEP_OVERLAP = 0.5
# Past this many comparisons the list has been replaced rather than reworded.
MOST_COMPARISONS = 2500
MOST_REOPENABLE = 50
MOST_PUT_OFF = 20


def follow(writer: Writer, change: Change) -> None:
    """Runs in every namespace: which are tracked differs by caller, and can change later.

    Commitments of an entry in the bin stay as they are, unseen, in case it is restored.
    """
    before, after, promises = change.before, change.after, _note_marks(writer, change)
    if after and promises is not None and (before or after.key or promises.found):
        reconcile(writer, after, promises, before)
        if before and before.id != after.id:  # A correction.
            move_ticks(writer, before, after)


def _note_marks(writer: Writer, change: Change) -> Promises | None:
    """Returns the promises that were read on the way, if the entry is a status or a log."""
    before, after = change.before, change.after
    if before and before.key in (None, STATUS):
        clear_marks(writer, before)
    if after is None or after.kind or after.key not in (None, STATUS):
        return None
    promises = promises_in(writer, after) if after.level < Level.RESTRICTED else Promises()
    marks = marks_of_log(after) if after.key is None else []
    set_marks(writer, after, {**dict.fromkeys(marks, 1), **promises.excluded})
    return promises


class Row(NamedTuple):
    id: str
    source_type: str
    text: str
    status: str
    ticked: bool


def reconcile(writer: Writer, entry: Entry, promises: Promises, before: Entry | None) -> None:
    """Make an entry's open commitments the ones that its text now holds."""
    if before and before.id != entry.id:
        _close(writer, entry, _open_rows(writer, before), steps_are_done=False)
    if before and entry.level > before.level:
        writer.db.execute(
            "UPDATE commitments SET level = max(level, ?) WHERE source_entry_id = ?",
            (entry.level, entry.id),
        )
    vanished = {row.id: row for row in _open_rows(writer, entry)}
    if not vanished and not promises.found:
        return
    ticked = _rows(writer, entry, "status = 'done' AND ticked")
    rows = (*_just_done(writer, entry), *vanished.values(), *ticked)
    known = {wording(row.text): row for row in rows}
    forgotten = shifted(writer.now, days=-LONG_AGO.days)
    new = []
    for words, promise in promises.found.items():
        if row := known.get(words):
            if not row.ticked:
                vanished.pop(row.id, None)
                _store(writer, entry, promise, row.id)
        # What an old log or an imported chat promised for last year is no use as a reminder.
        elif promise.source_type != DATED or (promise.due_at or "") > forgotten:
            new.append(promise)
    reworded = _rewordings(list(vanished.values()), new)
    for promise in new:
        row = reworded.get(promise)
        _store(writer, entry, promise, vanished.pop(row.id).id if row else str(uuid.uuid4()))
    gone = list(vanished.values())
    put_off = [subject_words(sentence) for sentence in promises.put_off[:MOST_PUT_OFF] if gone]
    dropped = [row for row in gone if any(_is_about(row, words) for words in put_off)]
    _close(writer, entry, dropped, steps_are_done=False)
    gone = [row for row in gone if row not in dropped]
    _close(writer, entry, gone, steps_are_done=promises.lists_steps)


def _is_about(row: Row, words: set[str]) -> bool:
    own = subject_words(row.text)
    return len(own & words) >= max(len(own) * SAME_STEP_OVERLAP, 1)


def tick_off(writer: Writer, named: str, *, done: bool = True) -> None:
    """Mark a commitment as done, or as open again, without changing the text that it is in.

    It is named by its id, or by that of an entry which holds no other.
    """
    rows = writer.db.execute(
        f"""
        SELECT id, source_entry_id FROM commitments c WHERE {writer.caller.sees("c")}
        AND (id = ?1 AND (status = 'open' OR ticked) OR source_entry_id = ?1 AND status = 'open')
        """,
        (named,),
    ).fetchall()
    source = writer.entry(str(rows[0][1])) if rows else None
    if source is None:
        raise NotFound("No open commitment has that id. memory_commitments lists them.")
    if len(rows) > 1:
        raise Invalid("That entry holds several commitments. memory_commitments gives their ids.")
    writer.caller.require_write(source.namespace)
    writer.db.execute(
        """
        UPDATE commitments SET status = iif(?1, 'done', 'open'), ticked = ?1, updated_at = ?2,
            resolved_at = iif(?1, ?2, NULL)
        WHERE id = ?3 AND ticked != ?1
        """,
        (done, writer.now, rows[0][0]),
    )


def _rows(writer: Writer, entry: Entry, condition: str, *values: str | int) -> list[Row]:
    rows = writer.db.execute(
        f"""
        SELECT id, source_type, text, status, ticked FROM commitments
        WHERE source_entry_id = ? AND {condition}
        """,
        (entry.id, *values),
    )
    return list(map(Row._make, rows))


def _open_rows(writer: Writer, entry: Entry) -> list[Row]:
    return _rows(writer, entry, "status = 'open'")


def _just_done(writer: Writer, entry: Entry) -> list[Row]:
    """A step that comes back, as after an undo, was not done after all."""
    return _rows(
        writer,
        entry,
        "status = 'done' AND listed_by >= ? ORDER BY listed_by DESC LIMIT ?",
        shifted(writer.now, days=-DONE_LISTED_DAYS),
        MOST_REOPENABLE,
    )


def _rewordings(vanished: list[Row], new: list[Promise]) -> dict[Promise, Row]:
    """New steps that each resemble exactly one vanished step, which resembles no other."""
    if len(vanished) * len(new) > MOST_COMPARISONS:
        return {}
    old_steps = [(row, _step_words(row.text)) for row in vanished if row.source_type == NEXT_STEP]
    new_steps = [(p, _step_words(p.text)) for p in new if p.source_type == NEXT_STEP]
    alike = [
        (promise, row)
        for promise, new_words in new_steps
        for row, old_words in old_steps
        if overlap(new_words, old_words) >= SAME_STEP_OVERLAP
        or (len(old_words) > 1 and old_words <= new_words)
        or (new_words & old_words and is_put_off(promise.text))
    ]
    matches = Counter(side for pair in alike for side in pair)
    return {promise: row for promise, row in alike if matches[promise] == matches[row] == 1}


def _step_words(step: str) -> set[str]:
    """Without its date, so that a step with a later one is still the same step."""
    words = subject_words(step) | {word for word in split(step)[:1] if word.isalpha()}
    return {word.rstrip("'") for word in words}


def _store(writer: Writer, entry: Entry, promise: Promise, commitment_id: str) -> None:
    writer.db.execute(
        """
        INSERT INTO commitments
        VALUES (:id, :namespace, :source, :type, :text, :due_at, 'open', :confidence,
                :level, :untrusted, :at, :at, NULL, 0)
        ON CONFLICT (id) DO UPDATE
        SET source_type = :type, text = :text, due_at = :due_at, confidence = :confidence,
            level = :level, untrusted = :untrusted, updated_at = :at,
            status = 'open', resolved_at = NULL
        WHERE (source_type, text, status, level, untrusted)
           != (:type, :text, 'open', :level, :untrusted) OR due_at IS NOT :due_at
        """,
        {
            "id": commitment_id,
            "namespace": entry.namespace,
            "source": entry.id,
            "type": promise.source_type,
            "text": promise.text,
            "due_at": promise.due_at,
            "confidence": promise.confidence,
            "level": entry.level,
            "untrusted": entry.untrusted,
            "at": entry.updated_at,
        },
    )


def _close(writer: Writer, cause: Entry, rows: list[Row], *, steps_are_done: bool) -> None:
    for row in rows:
        status = "done" if steps_are_done and row.source_type == NEXT_STEP else "cancelled"
        writer.db.execute(
            "UPDATE commitments SET status = ?1, resolved_at = ?2, updated_at = ?2 WHERE id = ?3",
            (status, cause.updated_at, row.id),
        )


def move_ticks(writer: Writer, old: Entry, new: Entry) -> None:
    writer.db.execute(
        """
        UPDATE commitments AS moved SET status = 'done', ticked = 1, resolved_at = was.resolved_at
        FROM commitments AS was WHERE was.source_entry_id = ? AND was.ticked
            AND moved.source_entry_id = ? AND moved.text = was.text
        """,
        (old.id, new.id),
    )


def erase_commitments(writer: Writer, entries: Sequence[Entry]) -> None:
    """A tick outlasts this if its words stay: in an entry that holds them and quotes nothing."""
    writer.db.executemany(
        """
        DELETE FROM commitments WHERE source_entry_id = ?1 AND NOT (ticked AND EXISTS (
            SELECT 1 FROM entries WHERE id = ?1 AND instr(content, commitments.text)
            AND NOT EXISTS (SELECT 1 FROM derivations WHERE entry = seq)
        ))
        """,
        [(entry.id,) for entry in entries],
    )
