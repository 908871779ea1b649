"""System: what is wrong and how to fix it, jobs, storage, languages and the time zone."""

import shutil
from dataclasses import dataclass

from aiohttp import web

from munin_py import __version__
from munin_py.core.memory import health
from munin_py.core.memory.features import Problem
from munin_py.core.memory.reader import Reader
from munin_py.core.memory.scheduler import JobReport, Scheduler
from munin_py.core.search.health import abilities, embedding
from munin_py.core.search.models import Models
from munin_py.features.llm.model import LanguageModel
from munin_py.ground.errors import BadSetting, Invalid, Unavailable
from munin_py.ground.settings.owner import Owner
from munin_py.ground.settings.search import Searching
from munin_py.ground.text.languages import names_of
from munin_py.server.web.console.choices import LANGUAGES, ZONE, choose, is_fixed
from munin_py.server.web.console.page import Page
from munin_py.server.web.console.visit import Visit
from munin_py.server.web.language_choice import boxes, browser_languages, ticked_in

page = Page(
    "System",
    "/system",
    icon="M4 7h9m4 0h3M4 17h3m4 0h9M15 5a2 2 0 1 0 0 4 2 2 0 0 0 0-4zM9 15a2 2 0 1 0 0 4 2 2 0 0 0 "
    "0-4z",
    order=190,
    owner_only=True,
    waiting=lambda reader: len(health.problems(reader)),
)

JOB_NAMES = {
    "backup": "Backing up",
    "backup_listing": "Looking at the backups",
    "consolidation": "Summing up logs",
    "empty_bin": "Emptying the bin",
    "mind_conversations": "Reading the minds' conversations",
    "minds": "Looking after minds",
    "night": "Tidying at night",
    "restore_drill": "Trying out a backup",
    "scrub": "Wiping what was forgotten",
    "finish_writes": "Finishing long notes that were cut short",
    "sinks": "Sending changes to other programs",
    "tidy_inbox": "Clearing old proposals",
    "usage_retention": "Clearing old statistics",
    "proposal_retention": "Clearing old proposals that nobody decided",
    "vault": "Keeping the notes folder in step",
}


@dataclass(frozen=True)
class State:
    problems: list[Problem]
    jobs: list[JobReport]
    size: dict[str, int]
    disk_bytes: int
    free_bytes: int


def _state(reader: Reader) -> State:
    disk = shutil.disk_usage(reader.memory.data_dir)
    jobs = reader.memory.part(Scheduler).reports(reader.db)
    return State(health.problems(reader), jobs, health.size(reader), disk.total, disk.free)


@page.get("/system")
async def show(visit: Visit) -> web.Response:
    memory = visit.memory
    languages = memory.settings.of(Searching).languages
    return await visit.render(
        "system.html",
        state=await visit.read(_state),
        job_names=JOB_NAMES,
        version=__version__,
        profile=memory.settings.profile,
        data_dir=memory.data_dir,
        by_meaning=abilities(memory)["embeddings"],
        model=memory.part(LanguageModel),
        zone=str(memory.settings.of(Owner).display_timezone),
        zone_is_fixed=is_fixed(ZONE),
        languages=names_of(languages),
        language_boxes=None
        if is_fixed(LANGUAGES)
        else boxes(languages, browser_languages(visit.request)),
        model_change=await visit.scan(embedding) if memory.part(Models).changing else None,
    )


@page.get("/system/health")
async def figures(visit: Visit) -> web.Response:
    return await visit.render("health.html", health=await visit.scan(health.health))


@page.post("/system/jobs/{name}", back=show)
async def run_job(visit: Visit) -> web.Response:
    run = await visit.memory.part(Scheduler).run_now(visit.path("name"))
    if run.failing_since:
        raise Unavailable(f"That did not work. {run.result}")
    return visit.go("/system", f"Done: {run.result.rstrip('.')}.")


@page.post("/system/zone", back=show)
async def set_zone(visit: Visit) -> web.Response:
    try:
        await choose(visit, {ZONE: visit.text("zone")})
    except BadSetting:
        raise Invalid("That is no time zone. Write one as in Europe/Stockholm.") from None
    zone = visit.memory.settings.of(Owner).display_timezone
    return visit.go("/system", f"Times are now read and shown in {zone}.")


@page.post("/system/languages", back=show)
async def set_languages(visit: Visit) -> web.Response:
    if not (ticked := ticked_in(visit.form)):
        raise Invalid("Tick at least one language.")
    await choose(visit, {LANGUAGES: ",".join(ticked)})
    names = names_of(visit.memory.settings.of(Searching).languages)
    return visit.go("/system", f"The languages are now {names}.")
