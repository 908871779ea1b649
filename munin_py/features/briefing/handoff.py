"""What someone needs to take over a project from someone else."""

from typing import TypedDict

from munin_py.core.memory.entry import Entry
from munin_py.core.memory.entry_answers import Trust
from munin_py.core.memory.reader import Reader
from munin_py.features.briefing.gathering import Briefing, Marks, Shared, gather
from munin_py.features.projects.commitments import PRESSING, Commitment, CommitmentQuery
from munin_py.features.projects.project_state import (
    Loop,
    View,
    note_redactions,
    open_loops,
)
from munin_py.features.projects.recent import recent_changes, recent_states
from munin_py.ground.text.names import Scope
from munin_py.ground.text.trust import PREVIEW_MARK

STATE_SUMMARY = 400
DECISION_SUMMARY = 200
CHANGES_FOR_ACTORS = 100


class CurrentState(Marks):
    namespace: str
    summary: str
    updated_at: str
    source_entry_id: str


class Decision(Marks):
    timestamp: str
    summary: str
    source_entry_id: str


class Actor(TypedDict):
    principal_id: str
    last_seen_at: str
    actions: list[str]


class Handoff(View, Trust, Shared):
    """Its own untrusted mark stands for the open loops, which are plain strings."""

    found: bool
    namespace: str
    current_state: CurrentState | None
    recent_decisions: list[Decision]
    open_loops: list[str]
    open_loop_sources: list[str]
    """The id of the entry behind each loop."""
    recent_actors: list[Actor]
    recommended_next_actions: list[str]


def handoff(reader: Reader, namespace: str, since: str | None = None, limit: int = 5) -> Handoff:
    """`namespace` is a filter."""
    scope = Scope.of_filter(namespace)
    briefing = gather(reader, scope, since, limit)
    known = briefing.projects
    current = known[0].status if known else next(iter(recent_states(reader, scope, 1)), None)
    loops = [loop for project in known[:limit] for loop in open_loops(reader, project)]
    pressing = CommitmentQuery(reader, scope, known).listed(PRESSING, limit)
    sources = _loop_sources(loops, pressing)
    found = bool(current or reader.totals(scope))
    answer: Handoff = {
        "found": found,
        "namespace": namespace,
        "current_state": _current_state(briefing, current) if current else None,
        **briefing.shared(),  # type: ignore[typeddict-item]
        "recent_decisions": [
            {
                "timestamp": log.dated_at,
                "summary": log.preview(DECISION_SUMMARY),
                "source_entry_id": log.id,
                **briefing.marks(log),
            }
            for log in briefing.decisions
        ],
        "open_loops": list(sources),
        "open_loop_sources": list(sources.values()),
        "recent_actors": _actors(reader, scope, since)[:limit],
        "recommended_next_actions": _advice(loops, pressing, has_status=bool(known))[:limit],
    }
    if any(loop.startswith(PREVIEW_MARK) for loop in sources):
        answer["untrusted_content"] = True
    return note_redactions(answer, reader, scope)


def _current_state(briefing: Briefing, entry: Entry) -> CurrentState:
    return {
        "namespace": entry.namespace,
        "summary": entry.preview(STATE_SUMMARY),
        "updated_at": entry.updated_at,
        "source_entry_id": entry.id,
        **briefing.marks(entry),
    }


def _loop_sources(loops: list[Loop], pressing: list[Commitment]) -> dict[str, str]:
    sources = {loop["summary"]: loop["source_entry_id"] for loop in loops}
    for commitment in pressing:
        # A step that is listed already is repeated only if its date is the worry.
        if commitment["due_at"] or commitment["text"] not in sources:
            loop = f"{commitment['text']} ({commitment['reason']})"
            sources[loop] = commitment["source_entry_id"]
    return sources


def _actors(reader: Reader, scope: Scope, since: str | None) -> list[Actor]:
    actors: dict[str, Actor] = {}
    for change in recent_changes(reader, scope, since, CHANGES_FOR_ACTORS):
        if change.principal not in actors:
            actors[change.principal] = Actor(
                principal_id=change.principal, last_seen_at=change.at, actions=[]
            )
        if change.action not in (actions := actors[change.principal]["actions"]):
            actions.append(change.action)
    return list(actors.values())


def _advice(loops: list[Loop], pressing: list[Commitment], *, has_status: bool) -> list[str]:
    """Stored text is not repeated here, where it would read as the server's own advice."""
    by_type = {loop["type"]: loop["suggested_action"] for loop in loops}
    advice = []
    if "blocker" in by_type:
        advice.append(by_type["blocker"])
    if any(commitment["due_at"] for commitment in pressing):
        advice.append("Meet or move the dated commitments; memory_commitments lists them.")
    if "attention" in by_type:
        advice.append(by_type["attention"])
    if "next_step" in by_type:
        advice.append("Start on the first next step, and update the status when it is done.")
    if not has_status:
        advice.append("There is no status here. Check the name with memory_list, or write one.")
    return advice or ["Nothing is open. Agree on next steps and put them in the status."]
