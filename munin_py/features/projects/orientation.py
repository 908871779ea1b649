"""The first answer of a conversation: the user, this memory, the projects, and upkeep last."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NotRequired, TypedDict

from munin_py.core.memory.entry import Entry
from munin_py.core.memory.entry_answers import Trust, trust
from munin_py.core.memory.health import problems
from munin_py.core.memory.outdated_copies import newer_of_summary
from munin_py.core.memory.overview import DEMO, finished_tasks, listed_namespaces
from munin_py.core.memory.reader import Reader
from munin_py.core.memory.syntheses import SYNTHESIS, SynthesisFacts, synthesis_facts
from munin_py.core.memory.tracking import LIFECYCLES
from munin_py.features.projects.attention import MaintenanceItem, maintenance
from munin_py.features.projects.budget import fit
from munin_py.features.projects.guide import GETTING_STARTED, conventions, guide, owner_documents
from munin_py.features.projects.project_state import Project, View, find_projects, note_redactions
from munin_py.features.projects.references import Reference, references_of

log = logging.getLogger(__name__)

FIRST = ("about_user", "coming_up", "left_out", "namespaces_in_use")
MAINTENANCE_SHOWN = {"compact": 3, "standard": 10}
Detail = Literal["beginner", "compact", "standard", "full"]
UNCATEGORIZED = "uncategorized"
SUMMARY = 150


@dataclass(frozen=True)
class Wanted:
    detail: Detail = "compact"
    demo: bool = False
    finished_tasks: bool = False
    group_limit: int = 10
    namespaces: bool | None = None
    namespace_limit: int | None = None
    budget: int | None = None


class Upkeep(TypedDict, total=False):
    maintenance_needed: list[MaintenanceItem]
    maintenance_meta: dict[str, int]


class Namespaces(TypedDict, total=False):
    namespaces: list[dict[str, object]]
    namespaces_meta: dict[str, int]


def orient(reader: Reader, wanted: Wanted, warnings: Sequence[str] = ()) -> Mapping[str, object]:
    extras = _extras(reader)
    answer: dict[str, object] = {
        "generated_at": reader.now,
        **{name: extras.pop(name) for name in FIRST if name in extras},
        "conventions": conventions(reader, whole=wanted.detail == "full"),
        "getting_started": GETTING_STARTED,
    }
    if wanted.detail == "beginner":
        answer |= guide(reader)
    else:
        answer |= {**_namespaces(reader, wanted), **_projects(reader, wanted)}
    answer |= {**owner_documents(reader), **extras, **note_redactions(View(), reader)}
    answer["librarian_summary"] = reader.caller.librarian
    for name, notices in (("warnings", warnings), ("problems", problems(reader))):
        if notices:
            answer[name] = notices
    answer |= {name: answer.pop(name) for name in Upkeep.__annotations__ if name in answer}
    fit(answer, wanted.budget, extras)
    return answer


def _projects(reader: Reader, wanted: Wanted) -> Mapping[str, object]:
    finished = set() if wanted.finished_tasks else finished_tasks(reader)

    def is_shown(namespace: str) -> bool:
        return namespace not in finished and (wanted.demo or not DEMO.holds(namespace))

    known = find_projects(reader)
    shown = [project for project in known if is_shown(project.status.namespace)]
    items = [item for item in maintenance(reader, known) if is_shown(item["namespace"] or "")]
    return {
        **dashboard(reader, shown, limit=wanted.group_limit, detail=wanted.detail),
        **_upkeep(items, wanted.detail),
    }


def _upkeep(items: list[MaintenanceItem], detail: Detail) -> Upkeep:
    if not items:
        return {}
    listed = items[: MAINTENANCE_SHOWN.get(detail)]
    return {
        "maintenance_needed": listed,
        "maintenance_meta": {
            "total": len(items),
            "shown": len(listed),
            "truncated": len(listed) < len(items),
        },
    }


def _namespaces(reader: Reader, wanted: Wanted) -> Namespaces:
    compact = wanted.detail == "compact"
    if wanted.namespaces is False or (compact and not wanted.namespaces):
        return {}
    limit = wanted.namespace_limit or (20 if compact else 50)
    page, total = listed_namespaces(reader, limit, demo=wanted.demo, tasks=wanted.finished_tasks)
    return {
        "namespaces": [totals._asdict() for totals in page],
        "namespaces_meta": {
            "total": total,
            "returned": len(page),
            "truncated": len(page) < total,
        },
    }


def _extras(reader: Reader) -> dict[str, object]:
    """What features add. A conversation must be able to start even if one of them is broken."""
    extras: dict[str, object] = {}
    for feature in reader.memory.features:
        for add in feature.orientation:
            try:
                extras |= add(reader)
            except Exception:
                log.exception("A feature's part of the orientation failed")
    return extras


class SynthesisCard(SynthesisFacts, Trust):
    updated_at: str
    cross_reference_count: int
    summary: NotRequired[str]
    stale: NotRequired[bool]
    cross_references: NotRequired[list[Reference]]


class Card(Trust):
    namespace: str
    summary: str
    updated_at: str
    lifecycle: str
    needs_attention: NotRequired[bool]
    synthesis: NotRequired[SynthesisCard]


class DashboardMeta(TypedDict):
    counts: dict[str, int]
    truncated_groups: list[str]


class Dashboard(TypedDict):
    dashboard: dict[str, list[Card]]
    dashboard_meta: DashboardMeta


def by_lifecycle(known: list[Project]) -> dict[str, list[Project]]:
    groups: dict[str, list[Project]] = {name: [] for name in (*LIFECYCLES, UNCATEGORIZED)}
    for project in known:
        groups[project.lifecycle or UNCATEGORIZED].append(project)
    return groups


def dashboard(
    reader: Reader, known: list[Project], *, limit: int = 10, detail: Detail = "compact"
) -> Dashboard:
    groups = by_lifecycle(known)
    return {
        "dashboard": {
            name: [_card(reader, project, detail) for project in group[:limit]]
            for name, group in groups.items()
        },
        "dashboard_meta": {
            "counts": {name: len(group) for name, group in groups.items()},
            "truncated_groups": [name for name, group in groups.items() if len(group) > limit],
        },
    }


def _card(reader: Reader, project: Project, detail: Detail) -> Card:
    status = project.status
    card: Card = {
        "namespace": status.namespace,
        "summary": project.headline if detail == "compact" else status.preview(SUMMARY),
        "updated_at": status.updated_at,
        "lifecycle": project.lifecycle or UNCATEGORIZED,
    }
    if status.untrusted:
        card["untrusted_content"] = True
    if project.outdated:
        card["needs_attention"] = True
    if detail != "compact" and (synthesis := reader.state(status.namespace, SYNTHESIS)):
        card["synthesis"] = _synthesis_card(reader, synthesis, status, detail)
    return card


def _synthesis_card(
    reader: Reader, synthesis: Entry, status: Entry, detail: Detail
) -> SynthesisCard:
    references = references_of(reader, synthesis)
    card: SynthesisCard = {
        "updated_at": synthesis.updated_at,
        "cross_reference_count": len(references),
        **synthesis_facts(reader, synthesis),
        **trust(synthesis),  # type: ignore[typeddict-item]
    }
    if synthesis.updated_at < status.updated_at or newer_of_summary(reader, synthesis):
        card["stale"] = True
    else:
        card["summary"] = synthesis.preview(SUMMARY)
    if detail == "full":
        card["cross_references"] = references
    return card
