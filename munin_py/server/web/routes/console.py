"""The console: what stands before each of its pages, and the files they load."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path

from aiohttp import web

from munin_py.core.memory.kept_answers import AnswerGroup
from munin_py.ground.errors import NotFound, Refusal
from munin_py.ground.settings.store import Store
from munin_py.server.web.bodies import MAX_FORM_BYTES, TooLarge
from munin_py.server.web.budget import Budget
from munin_py.server.web.console.answer_pages import lead_to, show_answer_pages
from munin_py.server.web.console.forms import (
    KEPT_FIELD,
    answer_once,
    as_typed,
    posted,
    sign_in_again,
    typed_texts,
)
from munin_py.server.web.console.page import Page, Route, all_pages
from munin_py.server.web.console.visit import Visit
from munin_py.server.web.keys import MEMORY
from munin_py.server.web.pages import STATIC_FILES, redirect
from munin_py.server.web.signing_in import CSRF_FIELD, StaleForm, check_csrf, sign_in_url, signed_in
from munin_py.tools.dispatch import Crash

log = logging.getLogger(__name__)

LONGEST_FORM_IN_ENTRIES = 3
PAGES_AT_ONCE = 2
SIGNED_IN_AGAIN = (
    "You are signed in again. Nothing has been changed yet: check this and send it again."
)


async def _act(visit: Visit, route: Route, *, is_resent: bool) -> web.StreamResponse:
    try:
        check_csrf(visit.request, visit.form)
    except StaleForm:
        if is_resent:
            raise StaleForm(SIGNED_IN_AGAIN) from None
        raise
    _require_enabled(visit)
    return await answer_once(visit, route)


def _require_enabled(visit: Visit) -> None:
    if not visit.page.enabled(visit.memory):
        raise NotFound(f"{visit.page.title} is not set up on this server.")


def _opened(visit: Visit) -> Visit:
    if visit.page.owner_only:
        visit.caller.require_owner(f"the {visit.page.title} page")
    named = (*visit.request.match_info.values(), visit.text("namespace"))
    return replace(visit, caller=visit.caller.naming(named))


def _refusal_for(error: Exception, route: Route) -> Refusal:
    if isinstance(error, Refusal):
        return error
    log.error("The page %s failed", route.path, exc_info=error)
    return Crash("The server failed. Try again; if it persists, its log has the cause.")


async def _explain(visit: Visit, refusal: Refusal) -> web.Response:
    refused = replace(visit, refusal=refusal)
    return await refused.render("refused.html", code=refusal.code, texts=typed_texts(visit.form))


async def _form_again(visit: Visit, route: Route, refusal: Refusal) -> web.StreamResponse:
    """The form as it was sent, or where its page has gone too, the text that was typed in it."""
    try:
        if route.back and visit.page.enabled(visit.memory):
            return await route.back(replace(_opened(visit), refusal=refusal))
    except Exception as error:
        second = _refusal_for(error, route)
        refusal = refusal if isinstance(refusal, StaleForm) else second
    return await _explain(visit, refusal)


async def _posted(request: web.Request) -> dict[str, str]:
    """A form that is refused is shown again, and escaping can make that twenty times its size."""
    form = await posted(request)
    longest = request.app[MEMORY].settings.of(Store).memory_max_content_size
    if sum(map(len, form.values())) > LONGEST_FORM_IN_ENTRIES * longest + MAX_FORM_BYTES:
        raise TooLarge(
            f"That is too much for one form: a note holds {longest:,} characters. "
            "Go back and send less."
        )
    return form


async def _serve_form(visit: Visit, route: Route) -> web.StreamResponse:
    try:
        sent = await _posted(visit.request)
        visit = replace(visit, form=as_typed(sent))
    except Refusal as refusal:
        # The form is not shown empty, since the browser's Back still has what was typed.
        return await _explain(visit, refusal)
    try:
        return await _act(_opened(visit), route, is_resent=KEPT_FIELD in sent)
    except Exception as error:
        page = await _form_again(visit, route, _refusal_for(error, route))
    if isinstance(page, web.Response) and page.content_type == "text/html":
        return await lead_to(visit.request, page, AnswerGroup(visit.caller.principal))
    return page


async def _serve_upload(visit: Visit, route: Route) -> web.StreamResponse:
    try:
        check_csrf(visit.request, {CSRF_FIELD: visit.request.headers.get("X-CSRF-Token", "")})
        return await route.view(visit)
    except Refusal as refusal:
        return web.json_response({"message": refusal.message}, status=refusal.http_status)


async def _serve(page: Page, route: Route, request: web.Request) -> web.StreamResponse:
    caller = await signed_in(request)
    if caller or route.method == "POST":
        budget, name = request.app[MEMORY].part(Budget), caller.credential if caller else ""
        await budget.reserve(request, name, streamed=route.method != "POST")
    if caller is None:
        if route.method == "POST" and CSRF_FIELD in as_typed(form := await _posted(request)):
            return await sign_in_again(request, form)
        return redirect(sign_in_url(request.raw_path if route.method == "GET" else page.path))
    visit = Visit(request.app[MEMORY], caller, request, page, request.query)
    if route.method == "POST":
        return await _serve_form(visit, route)
    try:
        opened = _opened(visit)
        _require_enabled(opened)
        # A page holds its entries until it has been rendered.
        async with visit.memory.queue(caller, route.method, PAGES_AT_ONCE):
            if route.method == "PUT":
                return await _serve_upload(opened, route)
            return await route.view(opened)
    except Exception as error:
        return await _explain(replace(visit, form={}), _refusal_for(error, route))


async def _send_file(file: Path, request: web.Request) -> web.FileResponse:
    """A browser may keep it, but asks each time, so that an update shows at once."""
    return web.FileResponse(file, headers={"Cache-Control": "no-cache"})


def setup(app: web.Application) -> None:
    for file in STATIC_FILES.iterdir():
        app.router.add_get(f"/static/{file.name}", partial(_send_file, file))
    app.middlewares.append(show_answer_pages)
    for page in all_pages():
        for route in page.routes:
            app.router.add_route(route.method, route.path, partial(_serve, page, route))
