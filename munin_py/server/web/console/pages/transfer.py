"""Uploading something to import, and downloading an export."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from aiohttp import web

from munin_py.features.transfer.runs import list_runs
from munin_py.features.transfer.uploads import Uploads
from munin_py.ground.spooling import spooled
from munin_py.server.web.bodies import save_body
from munin_py.server.web.console.page import Page
from munin_py.server.web.console.visit import Visit

LISTED = 10
WAIT_SECONDS = 3
# A download that stands still for longer is broken off, which frees its room on the disk.
PAUSE_SECONDS = 600

page = Page(
    "Import and export",
    "/transfer",
    icon="M8 4v13m-4-4 4 4 4-4M16 20V7m-4 4 4-4 4 4",
    order=140,
    owner_only=True,
)


@page.get("/transfer")
async def show(visit: Visit) -> web.Response:
    offset = visit.number("from")
    runs = await visit.memory.scan(visit.caller, list_runs, LISTED + 1, offset)
    return await visit.render(
        "transfer.html",
        runs=runs[:LISTED],
        paging={"offset": offset, "size": LISTED, "has_more": len(runs) > LISTED},
        can_stop=visit.memory.part(Uploads).is_busy_with,
    )


@page.post("/transfer/export", back=show)
async def download(visit: Visit) -> web.StreamResponse:
    from munin_py.features.transfer.export import Selection, export_chunks

    selection = Selection(namespace=visit.text("namespace") or None)
    # Read to its end at once, since an open read keeps the WAL from being emptied.
    chunks = spooled(
        export_chunks(visit.memory, visit.caller, selection, {}), visit.memory.data_dir
    )
    name = f"munin-{visit.memory.clock.stamp()[:10]}.jsonl"
    response = web.StreamResponse(headers={"Content-Disposition": f'attachment; filename="{name}"'})
    response.content_type = "application/jsonl"
    loop, thread = asyncio.get_running_loop(), ThreadPoolExecutor(1, "export")
    try:
        # A refusal comes with the first chunk, while it can still be shown as a page.
        chunk = await loop.run_in_executor(thread, next, chunks, b"")
        await response.prepare(visit.request)
        with suppress(ConnectionError):
            while chunk:
                async with asyncio.timeout(PAUSE_SECONDS):
                    await response.write(chunk)
                chunk = await loop.run_in_executor(thread, next, chunks, b"")
    except TimeoutError:
        assert visit.request.transport
        visit.request.transport.abort()
    finally:
        thread.submit(chunks.close)
        thread.shutdown(wait=False)
    return response


@page.put("/transfer/import")
async def upload(visit: Visit) -> web.Response:
    """The body is the file. The import goes on after the answer."""
    run = await visit.memory.part(Uploads).start(
        visit.caller,
        partial(save_body, visit.request),
        visit.text("name"),
        visit.text("namespace"),
        bool(visit.text("dry_run")),
    )
    return web.json_response({"id": run}, status=202)


@page.post("/transfer/remove", back=show)
async def remove(visit: Visit) -> web.Response:
    return await _change(visit, removing=True)


@page.post("/transfer/undo", back=show)
async def undo(visit: Visit) -> web.Response:
    return await _change(visit, removing=False)


async def _change(visit: Visit, *, removing: bool) -> web.Response:
    uploads = visit.memory.part(Uploads)
    said = await uploads.change(visit.caller, visit.number("run"), removing, WAIT_SECONDS)
    return visit.go("/transfer", said)


@page.post("/transfer/stop", back=show)
async def stop(visit: Visit) -> web.Response:
    await visit.memory.part(Uploads).stop(visit.number("run"))
    return visit.go("/transfer")
