"""Entries as documents: memory_query and memory_get under other names."""

import asyncio
from typing import Annotated, Any

from pydantic import Field
from typing_extensions import TypedDict  # pydantic cannot read typing's before Python 3.12

from munin_py.core.access.addresses import direct_urls
from munin_py.ground.errors import AboveCeiling, NotFound
from munin_py.ground.settings import Settings
from munin_py.ground.settings.oauth import OAuth
from munin_py.ground.settings.owner import Owner
from munin_py.ground.text.times import local_day
from munin_py.tools.arguments import Arguments, Count, EntryId
from munin_py.tools.core import query, reading
from munin_py.tools.dispatch import run_tool
from munin_py.tools.tool import Call, Effect, tool

OWN_FIELDS = ("found", "id", "content")


class SearchArgs(Arguments):
    query: Annotated[str, Field(min_length=1)]
    """A question or keywords."""


class FetchArgs(Arguments):
    id: EntryId
    """An id that search gave."""
    offset: Count = 0
    """Continue a truncated document from the next_offset in its metadata."""


class Document(TypedDict):
    id: str
    title: str
    text: str
    url: str


class Documents(TypedDict):
    results: list[Document]


class Fetched(Document):
    metadata: dict[str, object]


async def _origin(settings: Settings) -> str:
    return settings.of(OAuth).issuer_url or (await asyncio.to_thread(direct_urls, settings))[0]


def _document(call: Call, origin: str, entry: dict[str, Any], text: str) -> Document:
    """Its address, which a citation needs, is the entry's page in the console."""
    zone = call.memory.settings.of(Owner).display_timezone
    day = local_day(entry.get("occurred_at", entry["updated_at"]), zone)
    title = f"{entry['namespace']}/{entry['key'] or f'log of {day}'}"
    # A result has no other field in which to say so.
    if newer := entry.get("newer"):
        title += f" ({'' if newer['confirmed'] else 'likely '}outdated by {newer['id']})"
    if entry.get("weak"):
        title += " (weak match)"
    return Document(
        id=entry["id"],
        title=title,
        text=text,
        url=f"{origin}/entries/{entry['id']}",
    )


@tool("search", Effect.READS, structured=True)
async def search(call: Call, args: SearchArgs) -> Documents:
    """Search the user's memory: notes, decisions, project statuses and logs. Gives excerpts,
    and ids to pass to fetch."""
    found = await run_tool(call, query.query, {"query": args.query})
    origin = await _origin(call.memory.settings)
    hits = found["results"]
    return {"results": [_document(call, origin, hit, hit["content_preview"]) for hit in hits]}


@tool("fetch", Effect.READS, structured=True)
async def fetch(call: Call, args: FetchArgs) -> Fetched:
    """Get the full text of an entry that search found."""
    entry = await run_tool(call, reading.get, {"id": args.id, "offset": args.offset})
    if not entry["found"]:
        raise NotFound("No entry has that id. Use an id that search gave.")
    if entry.get("redacted"):
        raise AboveCeiling(entry["redaction_reason"])
    metadata = {name: value for name, value in entry.items() if name not in OWN_FIELDS}
    document = _document(call, await _origin(call.memory.settings), entry, entry["content"])
    return {**document, "metadata": metadata}
