"""Posted forms: each is acted on once, and none is lost because a session has ended."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress

from aiohttp import web

from munin_py.core.memory.kept_answers import AnswerGroup, Answers
from munin_py.core.memory.receipts import Receipt, is_done, mark_of, store_receipt
from munin_py.ground.errors import Denied, Invalid, StorageFault
from munin_py.server.web import signing_in
from munin_py.server.web.bodies import BODY_SECONDS, TooLarge, TooSlow
from munin_py.server.web.console.answer_pages import lead_to
from munin_py.server.web.console.page import Route
from munin_py.server.web.console.visit import Visit
from munin_py.server.web.pages import render
from munin_py.server.web.throttle import TooMany

KEPT_FIELD = "kept_form"
"""Holds, as JSON, a form that was sent after its session had ended."""
LONG_TEXT, SECRET = "long:", "secret:"
"""The fields of parts.html send these before their own name, to say what kind they are."""
SESSION_HOURS = int(signing_in.SESSION_LENGTH.total_seconds()) // 3600


async def posted(request: web.Request) -> dict[str, str]:
    try:
        async with asyncio.timeout(3 * BODY_SECONDS):
            # A request keeps its form, and a connection its last request for as long as it is idle.
            fields = await request.clone().post()
    except web.HTTPRequestEntityTooLarge:
        raise TooLarge("That is too much for one form. Go back and send less.") from None
    except TimeoutError:
        raise TooSlow("The form did not arrive in time. Go back and send it again.") from None
    except (ValueError, LookupError):
        raise Invalid("The form could not be read. Go back and send it again.") from None
    # Browsers send every line break as CR LF.
    return {n: text.replace("\r\n", "\n") for n, text in fields.items() if isinstance(text, str)}


def as_typed(form: Mapping[str, str]) -> dict[str, str]:
    """The form that a person filled in, also if it has been through signing in since."""
    if KEPT_FIELD not in form:
        return dict(form)
    with suppress(ValueError, RecursionError, AttributeError):
        kept = json.loads(form[KEPT_FIELD])
        json.dumps(kept, ensure_ascii=False).encode()
        return {name: text for name, text in kept.items() if isinstance(text, str)}
    raise Invalid("The form could not be read. Go back and send it again.")


async def sign_in_again(request: web.Request, form: Mapping[str, str]) -> web.Response:
    """Ask for the password with the form inside the page, then have the browser send it anew."""
    refusal = None
    if KEPT_FIELD in form:
        try:
            name, password = form.get("name", ""), form.get("password", "")
            caller = await signing_in.person_with_password(request, name, password)
        except (Denied, TooMany) as refused:
            refusal = refused
        else:
            response = web.Response(status=307, headers={"Location": request.raw_path})
            await signing_in.start_session(request, response, caller.principal)
            return response
    sent = as_typed(form)
    typed = {n: text for n, text in sent.items() if SECRET + n not in sent and "password" not in n}
    return await render(
        "signed_out.html",
        status=refusal.http_status if refusal else 200,
        error=refusal.message if refusal else None,
        action=request.raw_path,
        name=form.get("name", "") if KEPT_FIELD in form else "",
        kept=(KEPT_FIELD, json.dumps(typed, ensure_ascii=False)),
        texts=typed_texts(typed),
    )


def typed_texts(form: Mapping[str, str]) -> list[str]:
    """What was typed in a form's large boxes, for a page that cannot show the form again."""
    return [text for name, text in form.items() if LONG_TEXT + name in form and text.strip()]


async def answer_once(visit: Visit, route: Route) -> web.StreamResponse:
    """A form that comes twice is led to its first answer, with any secret that it showed."""
    answers, person = visit.memory.part(Answers), visit.caller.principal
    receipt = Receipt(mark_of(visit.request.raw_path, visit.form), SESSION_HOURS)
    async with answers.turn(receipt):
        if first := answers.given(receipt.mark, person):
            return _copy_of(first)
        if await visit.read(is_done, receipt):
            return visit.go(visit.page.path, "That had been done already, and was not done again.")
        response = await route.view(visit)
        if not isinstance(response, web.Response):
            return response
        is_page, is_refused = response.content_type == "text/html", response.status >= 400
        group = AnswerGroup(person, holds_entries=not (is_page and visit.page.is_upkeep))
        if is_page and not is_refused:
            # After a restart, a second secret must not take the place of the one that was shown.
            with suppress(StorageFault):
                await visit.memory.write(visit.caller, store_receipt, receipt)
        if is_page:
            response = await lead_to(visit.request, response, group)
        if not is_refused and (is_page or response.status == 303):
            answers.keep(receipt.mark, _copy_of(response), group)
        return response


def _copy_of(response: web.Response) -> web.Response:
    copy = web.Response(status=response.status, headers=response.headers, body=response.body)
    copy.cookies.update(response.cookies)
    return copy
