"""Search: one box, with filters, and the passage of each entry that matched."""

from dataclasses import dataclass, replace
from typing import cast

from aiohttp import web

from munin_py.core.access.rules import SHARED
from munin_py.core.memory.entry import Entry
from munin_py.core.memory.places import private_root
from munin_py.core.memory.reader import Reader
from munin_py.core.memory.replacements import NewerMark
from munin_py.ground.errors import Invalid, Refusal
from munin_py.ground.text.times import local_day
from munin_py.server.web.console.diff import Piece
from munin_py.server.web.console.naming import folder_name, text_of
from munin_py.server.web.console.page import Page
from munin_py.server.web.console.visit import Visit
from munin_py.server.web.console.wording import gist
from munin_py.tools.core.query import Results, query

page = Page("Search", "/search", icon="M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zm5 12 5 5", order=20)

FILTERS = ("namespace", "entry_type", "tags", "since", "until", "include_expired")
RESULTS = 20
PASSAGE_LENGTH = 500


@dataclass(frozen=True)
class Found:
    entry: Entry
    passage: list[Piece]
    is_weak: bool
    newer: NewerMark | None


def _found(reader: Reader, answer: Results) -> list[Found]:
    # These load numpy, as search does.
    from munin_py.core.search.request import parse
    from munin_py.server.web.console.highlighting import highlighted

    keywords = parse(answer.get("query", ""), local_day(reader.now, reader.zone)).keywords
    keywords += answer.get("corrected", {}).values()
    found = []
    for result in answer["results"]:
        if entry := reader.entry(result["id"]):
            start = result.get("offset", 0)
            text = entry.content[start:] if start else text_of(entry)
            passage = ("…" if start else "") + gist(text, PASSAGE_LENGTH)
            pieces = highlighted(reader.db, passage, keywords)
            found.append(Found(entry.opening(), pieces, "weak" in result, result.get("newer")))
    return found


@page.get("/search")
async def search(visit: Visit) -> web.Response:
    filters = {name: visit.text(name) for name in FILTERS if visit.text(name)}
    answer, found = None, []
    if visit.text("q") or filters:
        asked = {"query": visit.text("q"), "limit": RESULTS, **filters}
        try:
            given = {"cursor": visit.text("cursor")} if visit.text("cursor") else asked
            answer = cast(Results, await visit.use(query, **given))
            found = await visit.read(_found, answer)
        except Refusal as refusal:
            outdated = Invalid("Those results are out of date. Search again.")
            visit = replace(visit, refusal=outdated if visit.text("cursor") else refusal)
    offered = filter(None, (private_root(visit.caller), SHARED, visit.text("namespace")))
    folders = {"": "Everywhere", **{name: folder_name(name, visit.caller) for name in offered}}
    return await visit.render(
        "search.html", answer=answer, found=found, filtered=bool(filters), folders=folders
    )
