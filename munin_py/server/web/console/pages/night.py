"""The night: what it did, how each pass is faring, and their switches."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from aiohttp import web

from munin_py.core.memory.reader import Reader
from munin_py.ground.settings.night import Night, Pass
from munin_py.ground.text.prose import counted
from munin_py.server.web.console.cases import Heading, heading_of
from munin_py.server.web.console.choices import choose, is_fixed
from munin_py.server.web.console.page import Page
from munin_py.server.web.console.visit import Visit

page = Page("Night", "/night", order=45, under="/review")

VARIABLES = {name: Night.variable(name) for name in get_args(Pass)}


def _with_headings(
    reader: Reader, nights: Mapping[str, Sequence[Mapping[str, Any]]]
) -> dict[str, list[tuple[Mapping[str, Any], Heading]]]:
    def heading(item: Mapping[str, Any]) -> Heading:
        if item["name"] == "synthesis":
            return Heading("Sum up a project", item["namespace"].rpartition("/")[2])
        if item["entry_id"]:
            return Heading("Record a fact", item["summary"])
        return heading_of(reader, item["operation"])

    return {began: [(item, heading(item)) for item in items] for began, items in nights.items()}


@page.get("/night")
async def show(visit: Visit) -> web.Response:
    from munin_py.features.night.report import report

    found = await visit.scan(report)
    return await visit.render(
        "night.html",
        report=found,
        nights=await visit.scan(_with_headings, found.nights),
        night=visit.memory.settings.of(Night),
        variables=VARIABLES,
        is_fixed=is_fixed,
    )


@page.post("/night", back=show)
async def run(visit: Visit) -> web.Response:
    from munin_py.features.night.running import run_night

    visit.caller.require_owner("the night")
    outcome = await run_night(visit.memory)
    read, made = counted(outcome.entries_read, "note"), counted(outcome.proposed, "proposal")
    said = f"It read {read} and made {made}."
    return visit.go(
        page.path, f"{said} Some of its work failed: see Home." if outcome.fault else said
    )


@page.post("/night/passes", back=show)
async def switch(visit: Visit) -> web.Response:
    await choose(visit, {name: visit.text(name) for name in VARIABLES.values()})
    return visit.go(page.path, "Saved.")


@page.post("/night/undo", back=show)
async def undo(visit: Visit) -> web.Response:
    from munin_py.features.night.report import undo_promotions

    retracted = await visit.write(undo_promotions, visit.text("night"))
    return visit.go(page.path, f"Withdrew {counted(retracted, 'fact')}.")
