"""Pages that answer a form, each kept for a while at an address of its own.

The browser is led there, so Reload and Back fetch the page again and never send the form again.
"""

import asyncio
import re
import secrets
import zlib
from dataclasses import dataclass

from aiohttp import web
from aiohttp.typedefs import Handler
from multidict import CIMultiDict

from munin_py.core.memory.kept_answers import AnswerGroup, Answers
from munin_py.server.web.console.visit import go
from munin_py.server.web.keys import MEMORY
from munin_py.server.web.pages import redirect
from munin_py.server.web.signing_in import CSRF_FIELD, csrf_token, sign_in_url, signed_in

PARAMETER = "answer_page"
FORM_TOKEN = re.compile(rf'(?<=name="{CSRF_FIELD}" value=")\w+'.encode())
GONE = (
    "That page is no longer kept. What you did still holds, and nothing was done again. "
    "If it showed a key, link or phrase that you did not save, make a new one."
)
REFUSED = "refused."
"""Begins the name of a page that turned a form down."""
REFUSED_AND_GONE = "That page is no longer kept. What you sent had been refused, and was not saved."


@dataclass(frozen=True)
class AnswerPage:
    status: int
    headers: CIMultiDict[str]
    packed: bytes


async def lead_to(request: web.Request, page: web.Response, group: AnswerGroup) -> web.Response:
    """Keep a page for the group's holder, and lead the browser to it."""
    assert isinstance(page.body, bytes)
    packed = await asyncio.to_thread(zlib.compress, page.body)
    name = (REFUSED if page.status >= 400 else "") + secrets.token_urlsafe(12)
    kept = AnswerPage(page.status, page.headers.copy(), packed)
    request.app[MEMORY].part(Answers).keep(name.encode(), kept, group, len(packed))
    response = redirect(str(request.rel_url.update_query({PARAMETER: name})))
    response.cookies.update(page.cookies)
    return response


@web.middleware
async def show_answer_pages(request: web.Request, handler: Handler) -> web.StreamResponse:
    is_ours = not request.path.startswith(("//", "/\\"))  # or a redirect would leave the site
    if not (request.method == "GET" and PARAMETER in request.query and is_ours):
        return await handler(request)
    caller = await signed_in(request)
    if caller is None:
        return redirect(sign_in_url(request.raw_path))
    name = request.query[PARAMETER]
    kept = request.app[MEMORY].part(Answers).given(name.encode(errors="replace"), caller.principal)
    if not isinstance(kept, AnswerPage):
        said = REFUSED_AND_GONE if name.startswith(REFUSED) else GONE
        return go(str(request.rel_url.without_query_params(PARAMETER)), said)
    # Its forms are new at each showing, as on any page, and fit the session that is now open.
    token = csrf_token(request).encode()
    body = await asyncio.to_thread(lambda: FORM_TOKEN.sub(token, zlib.decompress(kept.packed)))
    return web.Response(status=kept.status, headers=kept.headers, body=body)
