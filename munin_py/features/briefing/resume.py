"""The few entries worth reading to pick up a project."""

from dataclasses import dataclass
from typing import Literal, NotRequired, TypedDict

from munin_py.core.memory.entry import Entry
from munin_py.core.memory.entry_answers import trust
from munin_py.core.memory.feed import FeedRow
from munin_py.core.memory.reader import EVERYWHERE, Reader
from munin_py.features.briefing.gathering import NOT_A_CONVERSATION, Briefing, Marks, Shared, gather
from munin_py.features.projects.guide import Document, telos
from munin_py.features.projects.marks import NOTABLE, marked_logs
from munin_py.features.projects.project_state import (
    Loop,
    Project,
    View,
    note_redactions,
    open_loops,
)
from munin_py.features.projects.recent import describe_change, recent_changes, recent_states
from munin_py.ground.text.names import Scope
from munin_py.ground.text.prose import counted
from munin_py.ground.text.times import local_day
from munin_py.ground.text.words import significant_words

PREVIEW = 200
BRIEF_TELOS = 2000
STATES_SHOWN = 4
CHANGES_SHOWN = 3
CANDIDATES_FOR_OPENER = 30
MATCHED_CHARACTERS = 2000

Category = Literal["status", "log", "decision_log", "state", "history"]
ACTIONS: dict[Category, str] = {
    "status": "Read the status before changing it.",
    "log": "Open it to go on from there.",
    "decision_log": "Open it for the reasons.",
    "state": "Read it if it bears on the task.",
    "history": "See memory_history for more.",
}


class Item(Marks):
    namespace: str
    category: Category
    preview: str
    updated_at: str
    reason: str
    suggested_action: str
    key: NotRequired[str]
    entry_id: NotRequired[str]


class SuggestedRead(TypedDict):
    tool: str
    reason: str
    namespace: NotRequired[str]
    key: NotRequired[str]
    id: NotRequired[str]


class Resume(View, Shared):
    summary: str
    items: list[Item]
    open_loops: list[Loop]
    suggested_reads: list[SuggestedRead]
    why_this_set: list[str]
    target_namespace: NotRequired[str]
    telos: NotRequired[Document]


@dataclass(frozen=True)
class Pick:
    category: Category
    entry: Entry
    reason: str


class Opener:
    """The words with which the conversation began."""

    def __init__(self, text: str | None) -> None:
        self.words = significant_words((text or "")[:MATCHED_CHARACTERS])

    def matches(self, entry: Entry) -> int:
        if not self.words:
            return 0
        name = entry.namespace.partition("/")[2]
        text = f"{name} {entry.key or ''} {entry.content[:MATCHED_CHARACTERS]}"
        return len(self.words & significant_words(text))

    def lifted(self, picks: list[Pick]) -> list[Pick]:
        return sorted(picks, key=lambda pick: -self.matches(pick.entry))


def resume(
    reader: Reader,
    target: str | None = None,
    *,
    opener: str | None = None,
    limit: int = 6,
    history: bool = False,
    attention: bool = True,
) -> Resume:
    """`target` is a namespace filter. Without one, it leads with the latest work."""
    scope, asked = Scope.of_filter(target), Opener(opener)
    briefing = gather(reader, scope, decisions=CANDIDATES_FOR_OPENER if asked.words else limit)
    known = briefing.projects
    if scope.below:
        known = _most_pressing(known, asked, limit)
    changes = recent_changes(reader, scope, None, CHANGES_SHOWN) if history and target else []
    changes = changes[: limit // 2]
    picks = _picks(briefing, scope, known, asked, limit - len(changes))
    loops = [loop for project in known for loop in _loops(briefing, project, attention=attention)]
    answer: Resume = {
        "summary": _summary(briefing, target, len(picks), len(loops)),
        **briefing.shared(),  # type: ignore[typeddict-item]
        "items": [*(_item(briefing, pick) for pick in picks), *map(_history_item, changes)],
        "open_loops": loops,
        "suggested_reads": [_suggested_read(pick) for pick in picks],
        "why_this_set": _why(target, lifted=any(asked.matches(pick.entry) for pick in picks)),
    }
    if target:
        answer["target_namespace"] = target
    if aims := telos(reader, BRIEF_TELOS):
        answer["telos"] = aims
    return note_redactions(answer, reader, scope, tracked_only=target is None)


def _loops(briefing: Briefing, project: Project, *, attention: bool) -> list[Loop]:
    """The status's first steps, and each later one that is due."""
    loops, status = open_loops(briefing.reader, project, attention=attention), project.status
    said = {loop["summary"][:PREVIEW] for loop in loops}
    due: list[Loop] = [
        {
            "namespace": status.namespace,
            "type": "next_step",
            "summary": step["text"],
            "suggested_action": "It is due. Do it, or move its date.",
            "source_entry_id": status.id,
            **trust(status),
        }
        for step in briefing.due
        if step["source_entry_id"] == status.id and step["text"][:PREVIEW] not in said
    ]
    return sorted([*loops, *due], key=lambda loop: loop["type"] == "attention")


def _most_pressing(known: list[Project], asked: Opener, limit: int) -> list[Project]:
    """The one last worked on, then those that are blocked, then the others by their last work."""
    wanted = [
        project
        for project in known
        if project.is_blocked
        or project.outdated
        or not project.has_ended
        or asked.matches(project.status)
    ]
    return sorted(
        wanted, key=lambda p: (-asked.matches(p.status), p is not wanted[0], not p.is_blocked)
    )[:limit]


def _picks(
    briefing: Briefing, scope: Scope, known: list[Project], asked: Opener, limit: int
) -> list[Pick]:
    reader = briefing.reader
    picks = [Pick("status", project.status, _reason(project)) for project in known]
    logs, states = briefing.decisions, []
    wanted = CANDIDATES_FOR_OPENER if asked.words else limit
    if scope == EVERYWHERE:
        places = [Scope(project.status.namespace, below=False) for project in known]
        logs = [log for at in places for log in marked_logs(reader, NOTABLE, at, None, wanted)]
        logs.sort(key=lambda log: log.dated_at, reverse=True)
        with_status = {project.status.namespace for project in briefing.projects}
        latest = briefing.latest
        if latest and latest.namespace not in with_status:
            picks = asked.lifted([Pick("log", latest, "The latest work."), *picks])
    else:
        states = recent_states(reader, scope, wanted, NOT_A_CONVERSATION)
    rest = [
        *(Pick("decision_log", log, "A recent decision or milestone.") for log in logs),
        *asked.lifted([Pick("state", state, "Kept with the project.") for state in states])[
            :STATES_SHOWN
        ],
    ]
    return [*picks, *asked.lifted(rest)][:limit]


def _reason(project: Project) -> str:
    if project.is_blocked:
        return "The project is blocked."
    return project.outdated.reason if project.outdated else "Where the project stands."


def _item(briefing: Briefing, pick: Pick) -> Item:
    entry = pick.entry
    item: Item = {
        "namespace": entry.namespace,
        "entry_id": entry.id,
        "category": pick.category,
        "preview": entry.preview(PREVIEW),
        "updated_at": entry.dated_at,
        "reason": pick.reason,
        "suggested_action": ACTIONS[pick.category],
        **briefing.marks(entry),  # type: ignore[typeddict-item]
    }
    if entry.key:
        item["key"] = entry.key
    return item


def _history_item(change: FeedRow) -> Item:
    item: Item = {
        "namespace": change.namespace,
        "category": "history",
        "preview": describe_change(change),
        "updated_at": change.at,
        "reason": "A recent change.",
        "suggested_action": ACTIONS["history"],
    }
    if change.entry_id:
        item["entry_id"] = change.entry_id
    if change.key:
        item["key"] = change.key
    return item


def _suggested_read(pick: Pick) -> SuggestedRead:
    entry, reason = pick.entry, pick.reason
    if entry.key is None:
        return {"tool": "memory_get", "id": entry.id, "reason": reason}
    return {"tool": "memory_read", "namespace": entry.namespace, "key": entry.key, "reason": reason}


def _summary(briefing: Briefing, target: str | None, items: int, loops: int) -> str:
    if latest := briefing.latest:
        day = local_day(latest.dated_at, briefing.reader.zone)
        counts = f"{counted(items, 'item')} to read and {counted(loops, 'open loop')}"
        return f"The latest work was in {latest.namespace}, on {day}. {counts}."
    if target:
        return f"{target} has no status and no log. Try memory_list or memory_query."
    return "No work has been logged, and no project has a status."


def _why(target: str | None, *, lifted: bool) -> list[str]:
    order = (
        "The status comes first, then recent decisions, then other keys."
        if target
        else "The latest work comes first, then blocked projects, then the rest by recency."
    )
    return [order, "Entries that share words with the opener were moved up."] if lifted else [order]
