"""What has been promised in tracked namespaces: on track, at risk, overdue or done."""

import json
from collections.abc import Sequence
from datetime import UTC
from typing import Any, NotRequired, TypedDict, cast

from munin_py.core.access.levels import LABELS, Level
from munin_py.core.memory.entry_answers import Trust
from munin_py.core.memory.reader import EVERYWHERE, Reader
from munin_py.core.memory.tracking import tracked_scopes
from munin_py.features.projects.marks import count_marks
from munin_py.features.projects.project_state import Project, View, find_projects, note_redactions
from munin_py.features.projects.promises import (
    BASE_CONFIDENCE,
    DUPLICATE,
    NEXT_STEP,
    PLAIN_STEPS,
    RETROSPECTIVE,
)
from munin_py.features.projects.reconciling import DONE_LISTED_DAYS
from munin_py.ground.clock import shifted, stamp
from munin_py.ground.text.names import Scope, any_scope
from munin_py.ground.text.times import local_time
from munin_py.ground.text.trust import quote_preview
from munin_py.ground.text.words import shorten

DUE_SOON_DAYS = 3
DOUBTFUL_BELOW = 0.6
LONGEST_TEXT = 300
EXCERPT = 150

_BASE = " ".join(f"WHEN '{kind}' THEN {base}" for kind, base in BASE_CONFIDENCE.items())
# The base fades while the source goes unchanged; what the wording added to it does not.
_CONFIDENCE = f"""round(c.confidence - CASE c.source_type {_BASE} ELSE 0 END * CASE
    WHEN e.updated_at < :two_months THEN 0.5 WHEN e.updated_at < :month THEN 0.3 ELSE 0 END, 2)"""
_LIVE = "c.status = 'open' AND c.namespace NOT IN (SELECT value FROM json_each(:ended))"
_IN_BLOCKED = "c.namespace IN (SELECT value FROM json_each(:blocked))"
_RISKY = f"""(c.listed_by <= :soon OR {_IN_BLOCKED} OR {_CONFIDENCE} < {DOUBTFUL_BELOW}
    OR c.namespace IN (SELECT value FROM json_each(:outdated)))"""

OVERDUE = f"{_LIVE} AND c.listed_by < :now"
RECENTLY_OVERDUE = f"""{OVERDUE} AND c.listed_by >= :two_months
    AND (c.listed_by >= :fortnight OR c.source_type = '{NEXT_STEP}')"""
"""Most promises in logs are kept without anyone saying so, and are soon best left alone."""
AT_RISK = f"{_LIVE} AND c.listed_by >= :now AND {_RISKY}"
ON_TRACK = f"{_LIVE} AND c.listed_by > :soon AND NOT {_RISKY}"
AHEAD = f"{_LIVE} AND c.listed_by >= :now AND c.listed_by < 'undated'"
UNDATED = f"{_LIVE} AND c.listed_by = 'undated'"
BLOCKED = f"{_LIVE} AND {_IN_BLOCKED}"
PRESSING = f"{_LIVE} AND (c.listed_by <= :soon OR {_IN_BLOCKED})"
DONE = """c.status = 'done' AND c.listed_by >= :fortnight
    AND c.namespace NOT IN (SELECT value FROM json_each(:ended))"""
TICKED = f"{DONE} AND c.ticked"


class Commitment(Trust):
    id: str
    namespace: str
    text: str
    due_at: str | None
    status: str
    confidence: float
    source_type: str
    source_entry_id: str
    source_key: str | None
    source_excerpt: str
    source_classification: str
    created_at: str
    updated_at: str
    resolved_at: str | None
    reason: NotRequired[str]


# The SQL for each field that is read as it stands.
_FIELDS = {
    "id": "c.id",
    "namespace": "c.namespace",
    "due_at": "c.due_at",
    "status": "c.status",
    "confidence": _CONFIDENCE,
    "source_type": "c.source_type",
    "source_entry_id": "e.id",
    "source_key": "e.key",
    "created_at": "c.created_at",
    "updated_at": "c.updated_at",
    "resolved_at": "c.resolved_at",
}


class CommitmentQuery:
    """The commitments that one caller can see in a scope, given its projects."""

    def __init__(
        self,
        reader: Reader,
        scope: Scope,
        known: list[Project],
        since: str | None = None,
        *,
        tracked_only: bool = True,
        ended: Sequence[str] = (),
    ) -> None:
        self._reader, self._scope, self._since = reader, scope, since
        self._tracked = tracked_scopes(reader) if tracked_only else (EVERYWHERE,)
        self._blocked = [s.status.namespace for s in known if s.is_blocked]
        self._outdated = [s.status.namespace for s in known if s.outdated]
        self._ended = [*ended, *(s.status.namespace for s in known if s.has_ended)]
        # Due dates are days in the owner's zone, so they are compared with the owner's clock.
        now = stamp(local_time(reader.now, reader.zone).replace(tzinfo=UTC))
        self._values = {
            "scope": scope.name,
            "now": now,
            "instant": reader.now,
            "soon": shifted(now, days=DUE_SOON_DAYS),
            "fortnight": shifted(reader.now, days=-DONE_LISTED_DAYS),
            "month": shifted(reader.now, days=-30),
            "two_months": shifted(reader.now, days=-60),
            "since": since or "",
            "blocked": json.dumps(self._blocked),
            "outdated": json.dumps(self._outdated),
            "ended": json.dumps(self._ended),
        }

    def listed(
        self, condition: str, limit: int, offset: int = 0, *, latest_first: bool = False
    ) -> list[Commitment]:
        """Those that meet one of this module's conditions: by due date, or the latest first."""
        order = "DESC" if latest_first or condition in (DONE, TICKED, RECENTLY_OVERDUE) else "ASC"
        rows = self._reader.db.execute(
            f"""
            SELECT c.text, substr(e.content, 1, {EXCERPT + 1}), max(c.level, e.level),
                   c.untrusted OR e.untrusted, {", ".join(_FIELDS.values())}
            FROM {self._visible()} AND {condition}
            ORDER BY c.listed_by {order}, c.rowid {order} LIMIT :limit OFFSET :offset
            """,
            {**self._values, "limit": limit, "offset": offset},
        )
        return [self._shown(*row) for row in rows]

    def count(self, condition: str) -> int:
        query = f"SELECT count(*) FROM {self._visible()} AND {condition}"
        return int(self._reader.db.execute(query, self._values).get)

    def sources(self, condition: str, limit: int, topic: str | None) -> list[str]:
        """The ids of entries with such commitments, if their text holds a case-folded topic."""
        rows = self._reader.db.execute(
            f"""
            SELECT e.id, c.text FROM {self._visible()} AND {condition}
            ORDER BY c.listed_by, c.rowid
            """,
            self._values,
        )
        ids: dict[str, None] = {}
        for entry_id, text in rows:
            if not topic or topic in text.casefold():
                ids[entry_id] = None
            if len(ids) == limit:
                break
        rows.close()
        return list(ids)

    def exclusions(self) -> dict[str, int]:
        """How many candidates are not listed, by reason."""
        tracked = any_scope(self._tracked, "+namespace")
        counts = {
            reason: count_marks(self._reader, reason, self._scope, self._since, tracked)
            for reason in (RETROSPECTIVE, PLAIN_STEPS, DUPLICATE)
        }
        if self._ended:
            ended = self._reader.db.execute(
                f"""
                SELECT iif(e.key IS NULL, 'resolved_namespace', 'terminal_lifecycle'), count(*)
                FROM {self._visible()} AND c.status = 'open'
                AND c.namespace IN (SELECT value FROM json_each(:ended)) GROUP BY 1
                """,
                self._values,
            )
            counts.update((reason, count) for reason, count in ended)
        return {reason: count for reason, count in counts.items() if count}

    def _visible(self) -> str:
        return f"""
            commitments c CROSS JOIN {self._reader.entries} e ON e.id = c.source_entry_id
            WHERE {self._scope.sql("c.namespace", bound=True)}
            AND {any_scope(self._tracked, "+c.namespace")}
            AND {self._reader.caller.sees("c")} AND max(c.level, e.level) < {Level.RESTRICTED:d}
            AND e.dated_at >= :since AND (
                e.key NOT NULL OR c.status != 'open'
                OR e.seq NOT IN (SELECT older FROM replacements) OR NOT EXISTS (
                    WITH RECURSIVE later (seq) AS (
                        SELECT e.seq UNION SELECT newer FROM later
                        CROSS JOIN replacements ON older = later.seq
                        CROSS JOIN entries n ON n.seq = newer
                        WHERE confirmed AND NOT lapsed AND {self._reader.caller.sees("n")}
                    )
                    SELECT 1 FROM later CROSS JOIN {self._reader.entries} n USING (seq)
                    WHERE n.seq != e.seq AND coalesce(n.valid_until > :instant, 1)
                )
            )
            """

    def _shown(self, text: str, excerpt: str, level: int, untrusted: bool, *row: Any) -> Commitment:
        shown = cast(Commitment, dict(zip(_FIELDS, row, strict=True)))
        shown["text"] = shorten(text, LONGEST_TEXT)
        shown["source_excerpt"] = shorten(excerpt, EXCERPT)
        shown["source_classification"] = LABELS[level]
        if untrusted:
            shown["text"] = quote_preview(shown["text"])
            shown["source_excerpt"] = quote_preview(shown["source_excerpt"])
            shown["untrusted_content"] = True
        if shown["status"] == "open" and (reason := self._reason_for_concern(shown)):
            shown["reason"] = reason
        return shown

    def _reason_for_concern(self, commitment: Commitment) -> str | None:
        due_at, namespace = commitment["due_at"], commitment["namespace"]
        if due_at and due_at < self._values["now"]:
            return f"Overdue since {due_at[:10]}."
        if namespace in self._blocked:
            return "The project is blocked."
        if due_at and due_at <= self._values["soon"]:
            return f"Due on {due_at[:10]}."
        if namespace in self._outdated:
            return "The project's status needs attention."
        if commitment["confidence"] < DOUBTFUL_BELOW:
            return "Its source has gone unchanged for long, so it may no longer hold."
        return None


class Diagnostics(TypedDict):
    matched_but_excluded: int
    reason_counts: dict[str, int]


class Commitments(View):
    open: list[Commitment]
    at_risk: list[Commitment]
    overdue: list[Commitment]
    completed_recently: list[Commitment]
    exclusion_diagnostics: NotRequired[Diagnostics]
    reason: NotRequired[str]


def commitments(
    reader: Reader, scope: Scope = EVERYWHERE, since: str | None = None, limit: int = 10
) -> Commitments:
    query = CommitmentQuery(reader, scope, find_projects(reader, scope), since)
    lists = [query.listed(which, limit) for which in (ON_TRACK, AT_RISK, OVERDUE, DONE)]
    answer = Commitments(
        open=lists[0], at_risk=lists[1], overdue=lists[2], completed_recently=lists[3]
    )
    if excluded := query.exclusions():
        answer["exclusion_diagnostics"] = {
            "matched_but_excluded": sum(excluded.values()),
            "reason_counts": excluded,
        }
    if not any(lists):
        tracked = ", ".join(scope.pattern for scope in tracked_scopes(reader))
        answer["reason"] = (
            "Nothing is promised here. Commitments come from the next steps of statuses, and from "
            'sentences such as "We agreed to ..." or "I will send it by Friday" in statuses '
            f"and logs, in tracked namespaces ({tracked}) whose work has not ended."
        )
    return note_redactions(answer, reader, scope, tracked_only=True)
