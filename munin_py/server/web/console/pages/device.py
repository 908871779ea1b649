"""Device: the appliance's addresses and condition, updating it and restarting it."""

import asyncio

from aiohttp import web

from munin_py import __version__
from munin_py.core.access.addresses import direct_urls
from munin_py.core.access.device_key import key_fingerprint
from munin_py.core.memory.memory import Memory
from munin_py.features.appliance import bundle, rescue, uploaded_update
from munin_py.features.appliance.device import Device
from munin_py.features.appliance.vitals import vitals
from munin_py.features.backup.faults import failures_named
from munin_py.features.backup.outcomes import Outcome
from munin_py.ground.settings.appliance import Appliance
from munin_py.server.web.bodies import save_body
from munin_py.server.web.console.page import Page
from munin_py.server.web.console.visit import Visit

page = Page(
    "Device",
    "/device",
    icon="M7 7h10v10H7zM10 3v4M14 3v4M10 17v4M14 17v4M3 10h4M3 14h4M17 10h4M17 14h4",
    order=180,
    owner_only=True,
    enabled=lambda memory: memory.settings.of(Appliance).root is not None,
)


def _facts(memory: Memory, asked: str) -> dict[str, object]:
    device = Device.of(memory.settings)
    update = uploaded_update.standing(device)
    work, follow = None, "update"
    if update and (update.state == "running" or asked == "update"):
        work = update
    elif asked == device.boot_id():
        work, follow = Outcome(state="running", text="Restarting…"), asked
    elif asked:
        work = Outcome(state="done", text="Munin has restarted.")
    return {
        "addresses": direct_urls(memory.settings),
        "fingerprint": key_fingerprint(memory.data_dir),
        "vitals": vitals(device),
        "clock_is_synced": memory.clock.synced(),
        "profile": memory.settings.profile,
        "version": __version__,
        "work": work,
        "follow": f"/device?asked={follow}",
        "is_busy": device.is_busy() or bool(work and work.state == "running"),
        "last_update": update,
        "takes_updates": device.update_key.exists(),
    }


@page.get("/device")
async def show(visit: Visit) -> web.Response:
    facts = await asyncio.to_thread(_facts, visit.memory, visit.text("asked"))
    return await visit.render("device.html", **facts)


@page.put("/device/update")
async def upload(visit: Visit) -> web.Response:
    """The body is the bundle. Root installs it after the answer."""
    device = Device.of(visit.memory.settings)
    await asyncio.to_thread(device.require_idle)
    with failures_named(), rescue.arriving(device) as folder:
        size = visit.request.content_length or 0
        bundle.require_room(device.releases, size * (bundle.ROOM_PER_BYTE + 1))
        await save_body(visit.request, folder / "bundle")
        await asyncio.to_thread(uploaded_update.accept, device, folder / "bundle")
    return web.json_response({}, status=202)


@page.post("/device/restart", back=show)
async def restart(visit: Visit) -> web.Response:
    device = Device.of(visit.memory.settings)
    await asyncio.to_thread(device.require_idle)
    await asyncio.to_thread(device.restart_request.touch)
    # The page knows that the restart is over when the system has another id.
    return visit.go(f"/device?asked={device.boot_id()}")
