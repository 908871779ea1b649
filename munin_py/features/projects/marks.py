"""Marks: what the views look for in entries, noted on writing so that reading need not scan."""

import re
from collections.abc import Mapping

from munin_py.core.memory.entry import Entry, Opening, entry_from, opening_columns
from munin_py.core.memory.reader import Reader, Writer
from munin_py.ground.text.names import Scope
from munin_py.ground.text.prose import affirmed
from munin_py.ground.text.words import significant_words

NOTABLE = "notable"
DECISION = "decision"
SECOND_THOUGHTS = "second_thoughts"
REVERSAL = "reversal"
PAUSE = "pause"

THEME_CHARACTERS = 2000
_NOTABLE_TAGS = ("decision", "milestone", "blocker", "discovery", "correction")
_CUES = {
    NOTABLE: ("decided", "decision", "milestone", "blocker", "resolved", "discovered", "corrected"),
    DECISION: ("decided", "decision", "agreed to", "settled on", "chose to"),
    REVERSAL: ("reopened", "re-opened", "rolled back"),
    PAUSE: ("paused", "parked", "on hold", "resumed", "unblocked"),
}
_SAYS = {mark: re.compile(rf"\b(?:{'|'.join(cues)})s?\b") for mark, cues in _CUES.items()}
_SECOND_THOUGHTS = re.compile(
    r"\b(?:again|instead|changed|rollback|roll(?:ed|ing)? back|switch(?:ed|ing)"
    r"|(?:revisit|reconsider|defer|revert|revers|rethink|reopen|postpon)(?:e|s|r?ed|r?ing)?)\b"
)
_GENERIC_WORDS = frozenset(
    """
    agreed also better change changed choose chose chosen could decide decided decision decisions
    going good instead keep like made make need needs next picked plan project really reason
    settled since status still thing things think today update used uses using want work
    because between down further once only over same through under until
    """.split()  # noqa: SIM905
)


def marks_of_log(log: Entry) -> list[str]:
    text = log.content.lower()
    marks = {
        mark
        for mark, cues in _CUES.items()
        if any(cue in text for cue in cues) and any(affirmed(_SAYS[mark], text))
    }
    if log.has_tag(*_NOTABLE_TAGS):
        marks.add(NOTABLE)
    if log.has_tag("decision"):
        marks.add(DECISION)
    if DECISION in marks and _SECOND_THOUGHTS.search(text):
        marks.add(SECOND_THOUGHTS)
    return sorted(marks)


def _theme_words(decision: Entry) -> str:
    words = significant_words(decision.content[:THEME_CHARACTERS]) - _GENERIC_WORDS
    return " ".join(sorted(word for word in words if len(word) >= 4 and word.isalpha()))


def set_marks(writer: Writer, entry: Entry, counts: Mapping[str, int]) -> None:
    for mark, count in counts.items():
        if count:
            words = _theme_words(entry) if mark == DECISION else None
            writer.db.execute(
                "INSERT OR REPLACE INTO marks VALUES (?, ?, ?, ?, ?, ?, ?)",
                (mark, entry.namespace, entry.dated_at, entry.seq, entry.level, count, words),
            )


def clear_marks(writer: Writer, entry: Entry) -> None:
    writer.db.execute("DELETE FROM marks WHERE entry = ?", (entry.seq,))


def newest_marked(reader: Reader, scope: Scope, columns: str) -> str:
    """SQL for the visible rows in the :scope with a :mark, dated :since or later, newest first."""
    return f"""
        SELECT {columns} FROM marks
        WHERE mark = :mark AND {scope.sql(bound=True)} AND dated_at >= :since
        AND {reader.caller.sees()} ORDER BY dated_at DESC, entry DESC
        """


def marked_logs(
    reader: Reader, mark: str, scope: Scope, since: str | None, limit: int
) -> list[Entry]:
    """Their openings, newest first."""
    rows = reader.db.execute(
        f"""
        SELECT {opening_columns()} FROM ({newest_marked(reader, scope, "entry")} LIMIT :limit)
        CROSS JOIN {reader.entries} ON seq = entry ORDER BY dated_at DESC, seq DESC
        """,
        {"mark": mark, "scope": scope.name, "since": since or "", "limit": limit},
    )
    return [entry_from(row, Opening) for row in rows]


def count_marks(reader: Reader, mark: str, scope: Scope, since: str | None, also: str = "1") -> int:
    # The plus sign keeps SQLite from the index of dates, which is the long way to all the rows.
    dated_at = "dated_at" if since else "+dated_at"
    count: int = reader.db.execute(
        f"""
        SELECT coalesce(sum(count), 0) FROM marks
        WHERE mark = ? AND {scope.sql()} AND {dated_at} >= ? AND {reader.caller.sees()} AND {also}
        """,
        (mark, since or ""),
    ).get
    return count
