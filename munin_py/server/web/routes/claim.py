"""/claim: the appliance's first page, until it has an owner."""

import asyncio
import hmac
import secrets
import shutil
from collections.abc import Sequence
from pathlib import Path

from aiohttp import BodyPartReader, web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from munin_py.core.access.caller import OWNER
from munin_py.core.access.credentials import token_hash
from munin_py.core.memory.kept_answers import AnswerGroup
from munin_py.core.memory.memory import Memory
from munin_py.features.appliance import claiming, rescue
from munin_py.features.appliance.device import Device
from munin_py.features.backup.faults import failures_named
from munin_py.ground.errors import Denied, Invalid, Refusal
from munin_py.ground.settings.appliance import Appliance
from munin_py.ground.settings.owner import Owner
from munin_py.ground.text.languages import ENGLISH
from munin_py.server.web.bodies import BODY_SECONDS, TooLarge, read_form
from munin_py.server.web.console.answer_pages import lead_to
from munin_py.server.web.console.choices import LANGUAGES, is_fixed
from munin_py.server.web.keys import MEMORY
from munin_py.server.web.language_choice import boxes, browser_languages, ticked_in
from munin_py.server.web.pages import redirect, render
from munin_py.server.web.proxy import client_address
from munin_py.server.web.signing_in import Guesses, start_session
from munin_py.server.web.throttle import Throttle, TooMany

EVERYONE = "everyone"
UPLOADS = {"database": rescue.DATABASE, "keys": rescue.KEYS}
# The upload, and the checked copy that a restore makes of it.
ROOM_PER_BYTE = 2.2
CHUNK_BYTES = 2**18
# What reading a malformed, stalled or broken-off form raises.
BAD_FORM = (ValueError, LookupError, AssertionError, HttpProcessingError, OSError)


async def _page(
    request: web.Request,
    code: str | None = None,
    refusal: Refusal | None = None,
    languages: Sequence[str] = (),
) -> web.Response:
    """Asks for the code, or once that is known to be right, for the rest."""
    offered = [ENGLISH, *browser_languages(request)]
    return await render(
        "claim.html",
        status=refusal.http_status if refusal else 200,
        code=code,
        takes_password=bool(await claiming.login_checks(request.app[MEMORY])),
        error=refusal.message if refusal else None,
        zone=request.app[MEMORY].settings.of(Owner).display_timezone,
        language_boxes=None if is_fixed(LANGUAGES) else boxes(languages or offered, offered),
    )


class Proofs:
    def __init__(self, memory: Memory) -> None:
        # A password is easier to guess than a code, so all addresses share one more allowance.
        # Using it up never shuts out the code.
        self.password_guesses = Throttle(memory.clock, 10, seconds=3600)
        self.ticket = secrets.token_urlsafe()
        """Stands for the proof in the next form, so that no page repeats a password."""


async def _checked(request: web.Request, typed: str) -> str:
    """The ticket, if this is the set-up code, the password from Imager or the ticket itself."""
    memory, address = request.app[MEMORY], client_address(request)
    guesses, ticket = memory.part(Guesses).by_address, memory.part(Proofs).ticket
    guesses.attempt(address)
    is_ticket = hmac.compare_digest(token_hash(typed), token_hash(ticket))
    if not await claiming.is_setup_code(memory, typed) and not is_ticket:
        await _require_login_password(memory, typed)
    guesses.forgive(address)
    return ticket


async def _require_login_password(memory: Memory, typed: str) -> None:
    checks, guesses = await claiming.login_checks(memory), memory.part(Proofs).password_guesses
    if not checks:
        raise Denied("That is not this device's set-up code.")
    if seconds := guesses.wait(EVERYONE):
        raise TooMany(
            "Too many wrong passwords have been tried. Use the set-up code, or try the password "
            f"again in {seconds // 60 + 1} minutes.",
            retry_after_seconds=seconds,
        )
    guesses.spend(EVERYONE)
    if not await asyncio.to_thread(lambda: any(check.accepts(typed) for check in checks)):
        raise Denied("That is neither the password from Imager nor this device's set-up code.")
    guesses.forgive(EVERYONE)


async def show(request: web.Request) -> web.Response:
    if await request.app[MEMORY].database.read(claiming.is_claimed):
        return redirect("/")
    return await _page(request)


async def enter_code(request: web.Request) -> web.Response:
    form = await read_form(request)
    try:
        return await _page(request, await _checked(request, form.get("code", "")))
    except Refusal as refusal:
        return await _page(request, refusal=refusal)


async def start_afresh(request: web.Request) -> web.Response:
    form, code = await read_form(request), None
    try:
        code = await _checked(request, form.get("code", ""))
        if form.get("password") != form.get("password_again"):
            raise Invalid("The two passwords differ.")
        phrase = await claiming.claim(
            request.app[MEMORY],
            form.get("password", ""),
            form.get("zone", "").strip(),
            ticked_in(form),
        )
    except Refusal as refusal:
        return await _page(request, code, refusal, ticked_in(form))
    page = await render("claimed.html", phrase=phrase)
    response = await lead_to(request, page, AnswerGroup(OWNER, holds_entries=False))
    await start_session(request, response, OWNER)
    return response


async def restore(request: web.Request) -> web.Response:
    device, code, phrase = Device.of(request.app[MEMORY].settings), None, ""
    try:
        # The code comes first, so that a stranger can put nothing on the card.
        async with asyncio.timeout(BODY_SECONDS):
            parts = await request.multipart()
            typed = await _text(await parts.next())
        code = await _checked(request, typed)
        with failures_named(), rescue.arriving(device) as folder:
            _require_room(request, folder)
            while isinstance(part := await parts.next(), BodyPartReader):
                if part.name == "phrase":
                    phrase = (await _text(part)).strip()
                elif part.name in UPLOADS and part.filename:
                    await _receive(part, folder / UPLOADS[part.name])
            contents = await asyncio.to_thread(rescue.accept, device, folder, phrase)
    except Refusal as refusal:
        return await _page(request, code, refusal)
    except BAD_FORM:
        return await _page(request, code, Invalid("The form could not be read. Send it again."))
    return await render("restoring.html", entries=contents.entries, with_keys=bool(phrase))


def _require_room(request: web.Request, folder: Path) -> None:
    most = int(shutil.disk_usage(folder).free / ROOM_PER_BYTE)
    if request.content_length is None or request.content_length > most:
        raise TooLarge(f"This card has room for a backup of at most {most // 10**6:,} MB.")


async def _text(part: object) -> str:
    return await part.text() if isinstance(part, BodyPartReader) else ""


async def _receive(part: BodyPartReader, path: Path) -> None:
    with path.open("wb") as file:
        while not part.at_eof():
            await asyncio.to_thread(file.write, await part.read_chunk(CHUNK_BYTES))


@web.middleware
async def _claim_before_sign_in(request: web.Request, handler: Handler) -> web.StreamResponse:
    asks_to_sign_in = (request.method, request.path) == ("GET", "/sign-in")
    if asks_to_sign_in and not await request.app[MEMORY].database.read(claiming.is_claimed):
        return redirect("/claim")
    return await handler(request)


def setup(app: web.Application) -> None:
    if app[MEMORY].settings.of(Appliance).root:
        app.middlewares.append(_claim_before_sign_in)
        app.router.add_get("/claim", show)
        app.router.add_post("/claim", enter_code)
        app.router.add_post("/claim/password", start_afresh)
        app.router.add_post("/claim/restore", restore)
