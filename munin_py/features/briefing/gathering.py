"""What someone needs to pick up work, and the parts that every form of the briefing shows alike."""

from dataclasses import dataclass
from typing import NotRequired, TypedDict

from munin_py.core.memory.entry import Entry
from munin_py.core.memory.entry_answers import Trust, trust
from munin_py.core.memory.reader import EVERYWHERE, Reader
from munin_py.core.memory.replacements import Newer, NewerMark, newer_of
from munin_py.features.guard.anchor import Anchor, in_force
from munin_py.features.mail.letters import Letter, unread
from munin_py.features.projects.commitments import (
    AT_RISK,
    ON_TRACK,
    OVERDUE,
    Commitment,
    CommitmentQuery,
)
from munin_py.features.projects.marks import NOTABLE, marked_logs
from munin_py.features.projects.project_state import Project, find_projects
from munin_py.features.projects.recent import recent_logs
from munin_py.ground.clock import shifted
from munin_py.ground.text.names import Scope

CLOSING_TAG = "closing-summary"
NOT_A_CONVERSATION = """tags NOT LIKE '%"conversation:%'"""
NOT_WORK = (Scope("imports"), Scope("demo"), Scope("meta"))
DUE_WITHIN_DAYS = 14
MOST_DUE = 50
# Over all projects, a longer list would bury the latest work.
MOST_DUE_IN_GENERAL = 10
LOGS_SHOWN = 5
ANCHORS_SHOWN = 15
LETTERS_SHOWN = 5
PREVIEW = 200
CLOSING_PREVIEW = 600


class Replacement(NewerMark, Trust):
    preview: str


class Marks(Trust):
    newer: NotRequired[Replacement]
    expired: NotRequired[bool]


class Shown(Marks):
    entry_id: str
    namespace: str
    at: str
    preview: str


class Due(Marks):
    text: str
    due_at: str
    namespace: str
    source_entry_id: str
    reason: NotRequired[str]


class ShownAnchor(Trust):
    id: str
    kind: str
    hardened: bool
    statement: str


class Shared(TypedDict, total=False):
    """A part with nothing in it is left out."""

    latest_logs: list[Shown]
    last_conversation: Shown
    due: list[Due]
    anchors: list[ShownAnchor]
    waiting_mail: list[Shown]
    more: list[str]


@dataclass(frozen=True)
class Briefing:
    reader: Reader
    projects: list[Project]
    """The one last worked on first."""
    logs: list[Entry]
    """The latest, of any kind, newest first."""
    decisions: list[Entry]
    closing: Entry | None
    """The summary with which the last coding conversation ended."""
    due: list[Commitment]
    """Overdue first, then by date."""
    anchors: list[Anchor]
    letters: list[Letter]

    @property
    def done(self) -> list[Entry]:
        """What tells of the latest work, newest first."""
        statuses = [project.status for project in self.projects[:1]]
        done = [*self.logs, *statuses, *filter(None, [self.closing])]
        return sorted(done, key=lambda entry: (entry.dated_at, entry.seq), reverse=True)

    @property
    def latest(self) -> Entry | None:
        return next(iter(self.done), None)

    def newer(self, entry: Entry | None) -> Newer | None:
        return newer_of(self.reader, [entry.seq]).get(entry.seq) if entry else None

    def marks(self, entry: Entry | None) -> Marks:
        """Nothing that no longer holds is shown without saying so."""
        marks: Marks = {**trust(entry)} if entry else {}  # type: ignore[typeddict-item]
        if newer := self.newer(entry):
            marks["newer"] = {**newer.mark, "preview": newer.preview, **trust(newer.entry)}
        if entry and entry.is_expired(self.reader.now):
            marks["expired"] = True
        return marks

    def shown(self, entry: Entry, length: int = PREVIEW) -> Shown:
        return {
            "entry_id": entry.id,
            "namespace": entry.namespace,
            "at": entry.dated_at,
            "preview": entry.preview(length),
            **self.marks(entry),
        }

    def shared(self) -> Shared:
        more = {
            "memory_commitments may list more that is due.": len(self.due) >= MOST_DUE_IN_GENERAL,
            "memory_anchor lists more anchors.": len(self.anchors) > ANCHORS_SHOWN,
            "Take the mail with memory_message.": self.letters,
        }
        shared: Shared = {}
        if self.logs:
            shared["latest_logs"] = list(map(self.shown, self.logs))
        if self.closing:
            shared["last_conversation"] = self.shown(self.closing, CLOSING_PREVIEW)
        if self.due:
            shared["due"] = list(map(self._due, self.due))
        if self.anchors:
            shared["anchors"] = list(map(_anchor, self.anchors[:ANCHORS_SHOWN]))
        if self.letters:
            shared["waiting_mail"] = [self.shown(one.entry) for one in self.letters[:LETTERS_SHOWN]]
        if any(more.values()):
            shared["more"] = [advice for advice, applies in more.items() if applies]
        return shared

    def _due(self, step: Commitment) -> Due:
        due: Due = {
            "text": step["text"],
            "due_at": step["due_at"] or "",
            "namespace": step["namespace"],
            "source_entry_id": step["source_entry_id"],
            **self.marks(self.reader.entry(step["source_entry_id"])),  # type: ignore[typeddict-item]
        }
        if "reason" in step:
            due["reason"] = step["reason"]
        if step.get("untrusted_content"):
            due["untrusted_content"] = True
        return due


def _anchor(anchor: Anchor) -> ShownAnchor:
    return {
        "id": anchor.entry.id,
        "kind": anchor.terms.kind,
        "hardened": anchor.terms.hardened,
        "statement": anchor.entry.preview(PREVIEW),
        **trust(anchor.entry),
    }


def gather(
    reader: Reader, scope: Scope, since: str | None = None, decisions: int = LOGS_SHOWN
) -> Briefing:
    """Asked about everything, it gives the anchors and last conversation of the latest work."""
    is_general = scope == EVERYWHERE
    active_at = {t.namespace: t.last_activity_at for t in reader.totals(scope, records=False)}
    projects = find_projects(reader, scope, tracked_only=is_general)
    projects.sort(key=lambda project: active_at.get(project.status.namespace, ""), reverse=True)
    home = scope
    if is_general:
        work = [name for name in active_at if not any(s.holds(name) for s in NOT_WORK)]
        home = Scope(max(work, key=active_at.__getitem__, default=""), below=False)
    anchors = in_force(reader, home.name) if home.name else []
    # Constraints come first, since no signal may ever bring them up.
    anchors.sort(key=lambda a: (a.terms.kind != "constraint", not a.terms.hardened, -a.entry.seq))
    return Briefing(
        reader,
        projects,
        recent_logs(reader, scope, since, LOGS_SHOWN, NOT_A_CONVERSATION, NOT_WORK * is_general),
        marked_logs(reader, NOTABLE, scope, since, decisions),
        _closing(reader, home) if home.name else None,
        _due_steps(reader, scope, projects),
        anchors,
        unread(reader, None if is_general else Scope(scope.name)),
    )


def _closing(reader: Reader, scope: Scope) -> Entry | None:
    found = reader.select(
        f"""
        {scope.sql(bound=True)} AND key GLOB 'conversation-*' AND tags LIKE '%"{CLOSING_TAG}"%'
        ORDER BY +updated_at DESC LIMIT 1
        """,
        scope.name,
    )
    return found[0] if found else None


def _due_steps(reader: Reader, scope: Scope, projects: list[Project]) -> list[Commitment]:
    """Each kind has its own limit, so that old promises cannot crowd out this week's."""
    query = CommitmentQuery(reader, scope, projects, tracked_only=scope == EVERYWHERE)
    horizon = shifted(reader.now, days=DUE_WITHIN_DAYS + 1)[:10]
    most = MOST_DUE_IN_GENERAL if scope == EVERYWHERE else MOST_DUE
    steps = (
        step
        for kind in (OVERDUE, AT_RISK, ON_TRACK)
        for step in query.listed(f"{kind} AND c.listed_by < '{horizon}'", most)
    )
    return sorted(steps, key=lambda step: step["due_at"] or "")


def latest_work(reader: Reader, scope: Scope) -> list[Entry]:
    """For a search that asks what was being done: the latest first, then what is due."""
    briefing = gather(reader, scope)
    sources = dict.fromkeys(step["source_entry_id"] for step in briefing.due[:LOGS_SHOWN])
    return [*briefing.done, *filter(None, map(reader.entry, sources))]
