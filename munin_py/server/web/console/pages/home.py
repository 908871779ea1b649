"""Home: what is coming up, what needs a look, how projects stand, and what is changing."""

from dataclasses import dataclass
from datetime import date
from itertools import islice

from aiohttp import web
from apsw import format_sql_value

from munin_py.core.memory.features import Problem
from munin_py.core.memory.feed import FeedFilter, read_feed
from munin_py.core.memory.health import problems
from munin_py.core.memory.overview import DEMO
from munin_py.core.memory.reader import Reader
from munin_py.core.search.unread_languages import UnreadLanguages, remedy, unread_notice
from munin_py.features.mail.letters import Letter
from munin_py.features.profile.agenda import Agenda, Line
from munin_py.features.profile.coming_up import DAYS, MOST_FROM_OUTSIDE, reminders
from munin_py.features.projects.attention import AttentionItem, attention
from munin_py.features.projects.commitments import OVERDUE
from munin_py.features.projects.orientation import UNCATEGORIZED, by_lifecycle
from munin_py.features.projects.project_state import Project, find_projects
from munin_py.features.projects.recent import MOST_COUNTED, Day, activity
from munin_py.features.review.proposal_answers import count_waiting
from munin_py.ground.errors import NotFound
from munin_py.ground.settings.embeddings import Embeddings
from munin_py.ground.settings.owner import Owner
from munin_py.ground.settings.search import Searching
from munin_py.ground.text.languages import names_of
from munin_py.server.web.console.changes import OF_NOTES, Told, changes_told
from munin_py.server.web.console.choices import LANGUAGES, ZONE, is_fixed
from munin_py.server.web.console.page import Page
from munin_py.server.web.console.pages.due import just_ticked
from munin_py.server.web.console.paging import PAGE_SIZE, Counted, Slice, counted, sliced
from munin_py.server.web.console.visit import Visit
from munin_py.server.web.language_choice import FIELD

page = Page("Home", "/", icon="M4 11l8-7 8 7v8a1 1 0 0 1-1 1h-4v-6H9v6H5a1 1 0 0 1-1-1z", order=10)

LISTED, LISTED_OVERDUE = 6, 4
CHART_DAYS = 30
# The home page is asked for often, so it counts no further.
MOST_AHEAD, LONGEST_IMPORT = 99, 500
# What is overdue has a list of its own, and how statuses are kept is for assistants to mind.
NOT_FOR_PEOPLE = ("overdue", "missing_status", "missing_lifecycle", "conflicting_lifecycle")
SETTINGS = "namespace LIKE '%/meta'"
STAGES = {
    "active": "Under way",
    "blocked": "Blocked",
    "maintenance": "Being kept up",
    "completed": "Finished",
    "stopped": "Stopped",
    "archived": "Put away",
    UNCATEGORIZED: "Other",
}


@dataclass(frozen=True)
class Overview:
    problems: list[Problem]
    is_empty: bool
    is_newcomer: bool
    today: date
    overdue: Counted[Line]
    ahead: Counted[Line]
    reminders: list[Letter]
    projects: dict[str, list[Project]]
    concerns: Slice[AttentionItem]
    proposals: int
    activity: list[Day]


@dataclass(frozen=True)
class LanguageOffer:
    notice: str
    remedy: str
    names: str
    fields: list[str]
    """What its button sends. With none, the visitor cannot make the change here."""


def _is_empty(reader: Reader) -> bool:
    """The quickstart's examples and an invitation's conventions are not yet a memory."""
    return not reader.db.execute(
        f"""
        SELECT EXISTS (
            SELECT * FROM totals
            WHERE {reader.caller.sees()} AND NOT {DEMO.sql()} AND NOT {SETTINGS}
        )
        """
    ).get


def _is_newcomer(reader: Reader) -> bool:
    """A member who has not written anything yet, by hand or through an app."""
    own = f"entry_id NOT NULL AND principal = {format_sql_value(reader.caller.principal)}"
    return not reader.caller.is_owner and not read_feed(reader, FeedFilter(condition=own), 1)


def _concerns(reader: Reader, limit: int, offset: int = 0) -> Slice[AttentionItem]:
    found = attention(reader, without=NOT_FOR_PEOPLE, limit=offset + limit)
    return Slice(found["items"][offset:], offset, limit, found["has_more"])


def _soonest(agenda: Agenda) -> Counted[Line]:
    """A timetable from outside must not crowd out the household's own plans."""
    lines = list(islice(agenda.ahead(DAYS), MOST_AHEAD + 1))
    outside = [line for line in lines if line.untrusted][MOST_FROM_OUTSIDE:]
    shown = [line for line in lines if line not in outside][:LISTED]
    return counted(Slice(shown, 0, LISTED, len(lines) > len(shown)), len(lines), MOST_AHEAD)


def _overview(reader: Reader) -> Overview:
    agenda = Agenda(reader)
    late, total = agenda.promises(OVERDUE, LISTED_OVERDUE), agenda.count(OVERDUE)
    return Overview(
        problems(reader),
        _is_empty(reader),
        _is_newcomer(reader),
        agenda.today,
        counted(Slice(late, 0, LISTED_OVERDUE, total > len(late)), total),
        _soonest(agenda),
        reminders(reader),
        {name: group for name, group in by_lifecycle(find_projects(reader)).items() if group},
        _concerns(reader, LISTED),
        count_waiting(reader),
        activity(reader, CHART_DAYS),
    )


def _language_offer(reader: Reader) -> LanguageOffer | None:
    if not (unread := reader.memory.part(UnreadLanguages).seen_by(reader)):
        return None
    settings = reader.settings
    may_add = reader.caller.is_owner and not (is_fixed(LANGUAGES) or settings.of(Embeddings).model)
    fields = [FIELD + code for code in (*settings.of(Searching).languages, *unread)]
    return LanguageOffer(
        unread_notice(unread), remedy(settings), names_of(unread), fields * may_add
    )


def _changes(reader: Reader) -> list[Told]:
    """An invitation writes settings among a member's private notes, which is no news to them."""
    wanted = FeedFilter(
        condition=f"({OF_NOTES.condition}) AND NOT ({SETTINGS} AND action = 'write')"
    )
    return changes_told(reader, wanted, LISTED, longest_run=LONGEST_IMPORT, undo=False)[0]


@page.get("/")
async def home(visit: Visit) -> web.Response:
    overview = await visit.scan(_overview)
    # Once a zone has been chosen, a phone that is abroad is no reason to ask again.
    is_unsettled = overview.is_empty or ZONE not in visit.memory.settings.stored
    may_choose_zone = visit.caller.is_owner and not is_fixed(ZONE) and is_unsettled
    return await visit.render(
        "home.html",
        zone=str(visit.memory.settings.of(Owner).display_timezone) if may_choose_zone else None,
        language_offer=await visit.scan(_language_offer),
        overview=overview,
        today=overview.today,
        just_ticked=await just_ticked(visit),
        told=await visit.scan(_changes),
        listed=LISTED,
        stages=STAGES,
        most_counted=MOST_COUNTED,
    )


@page.get("/changes/latest")
async def latest_changes(visit: Visit) -> web.Response:
    """The list that the home page keeps fresh."""
    return await visit.fragment("latest_changes.html", told=await visit.scan(_changes))


@page.get("/attention")
async def concerns(visit: Visit) -> web.Response:
    found = await visit.scan(_concerns, PAGE_SIZE, visit.number("from"))
    return await visit.render("attention.html", found=found)


@page.get("/projects/{lifecycle}")
async def projects(visit: Visit) -> web.Response:
    lifecycle = visit.path("lifecycle")
    group = by_lifecycle(await visit.scan(find_projects)).get(lifecycle)
    if not group:
        raise NotFound("There are no such projects.")
    found = sliced(group, visit.number("from"))
    return await visit.render("projects.html", lifecycle=lifecycle, stages=STAGES, found=found)
