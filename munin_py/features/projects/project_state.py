"""Each tracked namespace's status: its lifecycle, what is wrong with it and what it leaves open."""

import re
from dataclasses import dataclass
from datetime import tzinfo
from typing import Literal, NamedTuple, TypedDict, TypeVar

from munin_py.core.memory.entry import LIVE, OPENING_CHARS, WITHOUT_TEXT, Entry, Opening, entry_from
from munin_py.core.memory.entry_answers import STALE_DAYS, Trust, trust
from munin_py.core.memory.reader import EVERYWHERE, Reader
from munin_py.core.memory.tracking import STATUS, lifecycles_in, tracked_scopes
from munin_py.core.search.calendar import Item, plans_of
from munin_py.ground.clock import days_between, shifted
from munin_py.ground.text.names import Scope, any_scope
from munin_py.ground.text.prose import first_line
from munin_py.ground.text.status import Status, parse_status
from munin_py.ground.text.times import local_day
from munin_py.ground.text.words import shorten

Severity = Literal["high", "medium", "low"]
SEVERITIES: tuple[Severity, ...] = ("high", "medium", "low")
ENDED = ("completed", "stopped", "archived")
SOON_DAYS = 7
SETTLED_DAYS = 3

_LOOKS_AHEAD = re.compile(
    r"\b(?:going to|plan(?:s|ned|ning)?|scheduled|upcoming|attending|(?:presenting|speaking) at"
    r"|travell?ing|joining)\b",
    re.IGNORECASE,
)
STEPS_SHOWN = 2
SUMMARY = 200

LoopType = Literal["blocker", "next_step", "attention"]
MOST_NAMED = 20


class Issue(NamedTuple):
    category: str
    severity: Severity
    reason: str
    action: str


@dataclass(slots=True)
class Project:
    status: Entry
    """Its opening."""
    lifecycles: list[str]
    outdated: Issue | None
    """How time has overtaken the status. With one, it needs attention."""

    @property
    def lifecycle(self) -> str | None:
        return self.lifecycles[0] if self.lifecycles else None

    @property
    def is_blocked(self) -> bool:
        return self.lifecycle == "blocked"

    @property
    def has_ended(self) -> bool:
        return self.lifecycle in ENDED

    @property
    def headline(self) -> str:
        return self.status.quoted(shorten(first_line(self.status.content), 100))


class _Cutoffs(NamedTuple):
    stale: str
    settled: str
    now: str
    soon: str


def find_projects(
    reader: Reader, scope: Scope = EVERYWHERE, *, tracked_only: bool = True
) -> list[Project]:
    """The statuses that the caller can see, newest first."""
    tracked = any_scope(tracked_scopes(reader)) if tracked_only else "1"
    rows = reader.db.execute(
        f"""
        SELECT {WITHOUT_TEXT}, substr(content, 1, {OPENING_CHARS})
        FROM entries INDEXED BY status_openings
        WHERE key = '{STATUS}' AND {LIVE} AND {reader.visible}
        AND {scope.sql(bound=True)} AND {tracked}
        """,
        {"scope": scope.name},
    )
    statuses = [entry_from(row, Opening) for row in rows]
    statuses.sort(key=lambda status: (status.updated_at, status.seq), reverse=True)
    now = reader.now
    cutoffs = _Cutoffs(
        stale=shifted(now, days=-STALE_DAYS),
        settled=shifted(now, days=-SETTLED_DAYS),
        now=now,
        soon=shifted(now, days=SOON_DAYS),
    )
    plans: dict[int, list[Item]] = {}
    for item in plans_of(reader, (status.seq for status in statuses if status.has_tag("active"))):
        plans.setdefault(item.entry, []).append(item)
    found = []
    for status in statuses:
        lifecycles = lifecycles_in(status.tags)
        outdated = _expiry(status, cutoffs, reader.zone)
        if outdated is None and lifecycles[:1] == ["active"]:
            outdated = _staleness(reader, status, cutoffs, plans.get(status.seq, []))
        found.append(Project(status, lifecycles, outdated))
    return found


def _expiry(status: Entry, cutoffs: _Cutoffs, zone: tzinfo) -> Issue | None:
    if status.valid_until is None or status.valid_until > cutoffs.soon:
        return None
    day = local_day(status.valid_until, zone)
    action = "Review the status, then move or clear valid_until."
    if status.is_expired(cutoffs.now):
        return Issue("expired", "high", f"The status expired on {day}.", action)
    return Issue("expiring_soon", "medium", f"The status expires on {day}.", action)


def _staleness(reader: Reader, status: Entry, cutoffs: _Cutoffs, plans: list[Item]) -> Issue | None:
    if status.updated_at < cutoffs.stale:
        totals = reader.totals(Scope(status.namespace, below=False), records=False)
        if not any(total.last_activity_at >= cutoffs.stale for total in totals):
            days = int(days_between(status.updated_at, cutoffs.now))
            return Issue(
                "active_but_stale",
                "medium",
                f"Active, but not updated for {days} days.",
                "Update the status, or change its lifecycle if the work has stopped.",
            )
    if not (plans := [plan for plan in plans if not plan.rule]):
        return None
    today, soon = (local_day(at, reader.zone) for at in (cutoffs.now, cutoffs.soon))
    near = [plan.first for plan in plans if today <= plan.first < soon and not plan.is_rough]
    if near and status.updated_at <= cutoffs.settled:
        written = local_day(status.updated_at, reader.zone)
        return Issue(
            "upcoming_event_stale",
            "high",
            f"{min(near)} is near, and the status dates from {written}.",
            "Check that the status still holds before that day.",
        )
    past = [plan for plan in plans if plan.last < today]
    if any(plan.stop > len(status.content) for plan in past):
        status = reader.whole(status)
    for plan in past:
        if _LOOKS_AHEAD.search(plan.text(status)):
            return Issue(
                "temporal_stale",
                "medium",
                f"The status speaks of {plan.last} as still to come.",
                "Rewrite the status to say what happened.",
            )
    return None


class Loop(Trust):
    namespace: str
    type: LoopType
    summary: str
    suggested_action: str
    source_entry_id: str


def open_loops(reader: Reader, project: Project, *, attention: bool = True) -> list[Loop]:
    entry = project.status

    def loop(kind: LoopType, summary: str, action: str) -> Loop:
        return {
            "namespace": entry.namespace,
            "type": kind,
            "summary": entry.quoted(shorten(summary, SUMMARY)),
            "suggested_action": action,
            "source_entry_id": entry.id,
            **trust(entry),
        }

    status = parse_status(reader.whole(entry).content) or Status()
    loops = []
    if status.blocker or project.is_blocked:
        blocker = status.blocker or "Blocked, with no reason given."
        loops.append(loop("blocker", blocker, "Clear the blocker, or update the status."))
    for step in status.next_steps[:STEPS_SHOWN]:
        loops.append(loop("next_step", step, "Do it, then take it out of the next steps."))
    if attention and project.outdated:
        loops.append(loop("attention", project.outdated.reason, project.outdated.action))
    return loops


class RedactedSources(TypedDict):
    count: int
    reason: str
    namespaces: list[str]


class View(TypedDict, total=False):
    redacted_sources: RedactedSources


V = TypeVar("V", bound=View)


def note_redactions(
    view: V, reader: Reader, scope: Scope = EVERYWHERE, *, tracked_only: bool = False
) -> V:
    withheld = reader.withheld(scope)
    if withheld and tracked_only:
        tracked = tracked_scopes(reader)
        withheld = {name: n for name, n in withheld.items() if any(s.holds(name) for s in tracked)}
    if withheld:
        view["redacted_sources"] = {
            "count": sum(withheld.values()),
            "reason": reader.caller.ceiling_advice,
            # Only names that it can see anyway.
            "namespaces": [t.namespace for t in reader.totals(scope) if t.namespace in withheld][
                :MOST_NAMED
            ],
        }
    return view
