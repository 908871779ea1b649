"""Browse: the namespaces as a tree of folders, and what each holds."""

from dataclasses import dataclass
from functools import partial

from aiohttp import web

from munin_py.core.memory.entry import Entry
from munin_py.core.memory.places import private_root
from munin_py.core.memory.reader import Reader
from munin_py.core.memory.replacements import NewerMark, newer_of
from munin_py.core.memory.sharing import place_at, private_place, shared_place
from munin_py.ground.text.names import clean_namespace
from munin_py.server.web.console.naming import folder_steps
from munin_py.server.web.console.page import Page
from munin_py.server.web.console.paging import Slice, fetched, sliced
from munin_py.server.web.console.tree import Branch, branches
from munin_py.server.web.console.visit import Visit

page = Page(
    "Browse",
    "/browse",
    icon="M3 7a2 2 0 0 1 2-2h4l2 2.5h8a2 2 0 0 1 2 2V17a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z",
    order=30,
)

NOTES = "key IS NOT NULL ORDER BY key"
LOG = "key IS NULL ORDER BY dated_at DESC, seq DESC"
LATEST = 8


@dataclass(frozen=True)
class Folder:
    namespace: str
    tree: dict[str, list[Branch]]
    """What lies in the top level and in each namespace on the way here."""
    inside: Slice[Branch]
    notes: Slice[Entry]
    log: Slice[Entry]
    latest: list[Entry]
    """At the top level: what was last written in the usual private and shared folders."""
    newer: dict[int, NewerMark]
    """For each of these entries that is outdated, by `seq`."""
    may_write: bool


def _folder(reader: Reader, namespace: str, visit: Visit) -> Folder:
    def select(which: str, limit: int, offset: int) -> list[Entry]:
        return reader.openings(
            f"namespace = ? AND {which} LIMIT ? OFFSET ?", namespace, limit, offset
        )

    totals = reader.totals()
    parents = ["", *(path for path, _ in folder_steps(namespace, reader.caller))]
    tree = {parent: branches(totals, parent, private_root(reader.caller)) for parent in parents}
    usual = [place.namespace for place in (private_place(reader), shared_place(reader)) if place]
    latest = [
        entry
        for name in ([] if namespace else usual)
        for entry in reader.select("namespace = ? ORDER BY dated_at DESC LIMIT ?", name, LATEST)
    ]
    notes = fetched(partial(select, NOTES), visit.number("notes"))
    log = fetched(partial(select, LOG), visit.number("log"))
    newer = newer_of(reader, (entry.seq for entry in (*latest, *notes.rows, *log.rows)))
    return Folder(
        namespace,
        tree,
        inside=sliced(tree[namespace], visit.number("inside")),
        notes=notes,
        log=log,
        latest=sorted(latest, key=lambda entry: entry.dated_at, reverse=True)[:LATEST],
        newer={seq: found.mark for seq, found in newer.items()},
        may_write=bool(usual or (namespace and place_at(reader, namespace))),
    )


@page.get("/browse")
@page.get("/browse/{namespace:.+}")
async def browse(visit: Visit) -> web.Response:
    named = visit.request.match_info.get("namespace")
    namespace = clean_namespace(named) if named else ""
    return await visit.render("browse.html", folder=await visit.scan(_folder, namespace, visit))
