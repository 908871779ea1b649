"""One request by someone who is signed in, and the two ways of answering it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any
from urllib.parse import quote, unquote, urlencode

from aiohttp import web

from munin_py.core.access.principals import given_names
from munin_py.core.memory.reader import Reader
from munin_py.ground.errors import Refusal
from munin_py.ground.settings.owner import Owner
from munin_py.ground.text.prose import counted
from munin_py.server.web import pages
from munin_py.server.web.console import links, messages, naming, wording
from munin_py.server.web.console.credit import credit
from munin_py.server.web.console.diff import diff
from munin_py.server.web.console.page import Page, all_pages
from munin_py.server.web.signing_in import CSRF_FIELD, csrf_token
from munin_py.tools.dispatch import run_tool
from munin_py.tools.tool import Call, Tool

# A cookie, so that a link cannot put words in the console's mouth.
NOTICE_COOKIE = "munin_notice"
LONGEST_NOTICE = 300
MOST_DIGITS = 9


@dataclass(frozen=True)
class Visit(Call):
    request: web.Request
    page: Page
    form: Mapping[str, str]
    """The fields of a form that was posted, or else the query."""
    refusal: Refusal | None = None
    """Why the form was refused, when its page is shown again."""

    def path(self, name: str) -> str:
        return self.request.match_info[name]

    def text(self, name: str) -> str:
        return self.form.get(name, "").strip()

    def number(self, name: str) -> int:
        """A count such as an offset; 0 if it is anything else."""
        digits = self.text(name)
        return int(digits) if digits.isdecimal() and len(digits) <= MOST_DIGITS else 0

    async def use(self, tool: Tool, **arguments: object) -> dict[str, Any]:
        """A tool's answer. A blank argument counts as left out."""
        return await run_tool(self, tool, arguments)

    async def render(self, template: str, /, **values: object) -> web.Response:
        """A template, with the values that base.html and the macros need."""
        notice = unquote(self.request.cookies.get(NOTICE_COOKIE, ""))
        navigation = await self.read(_navigation)
        response = await self.fragment(template, navigation=navigation, notice=notice, **values)
        if notice:
            response.del_cookie(NOTICE_COOKIE)
        return response

    async def fragment(self, template: str, /, **values: object) -> web.Response:
        """A template that is only part of a page."""
        zone, is_member = self.memory.settings.of(Owner).display_timezone, not self.caller.is_owner
        names = await self.memory.database.read(given_names)
        shared: dict[str, Any] = {
            "page": self.page,
            "person": self.caller,
            "now": self.memory.clock.stamp(),
            "form": self.form,
            "refusal": self.refusal,
            "csrf": (CSRF_FIELD, csrf_token(self.request)),
            "here": self._here,
            "when": partial(wording.when, zone=zone),
            "day": wording.day,
            "with_days": wording.with_days,
            "count": counted,
            "gist": wording.gist,
            "sentence": partial(messages.sentence, zone=zone, is_member=is_member),
            "plain": partial(messages.in_plain_words, zone=zone, is_member=is_member),
            "folded": messages.folded,
            "name_of": partial(naming.name_of, names=names),
            "who": partial(credit, viewer=self.caller, names=names),
            "title_of": naming.title_of,
            "text_of": naming.text_of,
            "is_setting": naming.is_setting,
            "folder_name": partial(naming.folder_name, viewer=self.caller),
            "folder_steps": partial(naming.folder_steps, viewer=self.caller),
            "areas_of": partial(naming.areas_of, viewer=self.caller),
            "permission_names": naming.PERMISSIONS,
            "level_names": naming.LEVELS,
            "markdown": wording.markdown,
            "size": wording.size,
            "entry_link": links.entry_link,
            "namespace_link": links.namespace_link,
            "principal_link": links.principal_link,
            "diff": diff,
        }
        status = self.refusal.http_status if self.refusal else 200
        return await pages.render(template, status=status, **{**shared, **values})

    def go(self, path: str, notice: str | None = None) -> web.Response:
        """Lead on to a page, which says once what has just been done."""
        return go(path, notice)

    def _here(self, **changes: object) -> str:
        """A link to this page with some of its query changed."""
        query = {**self.request.query, **changes}
        return "?" + urlencode({name: value for name, value in query.items() if value})


def go(path: str, notice: str | None) -> web.Response:
    response = pages.redirect(path)
    if notice:
        said = quote(notice[:LONGEST_NOTICE], safe="")
        response.set_cookie(NOTICE_COOKIE, said, max_age=30, httponly=True, samesite="Strict")
    return response


def _navigation(reader: Reader) -> list[list[tuple[Page, int]]]:
    listed = (page for page in all_pages() if page.is_listed_for(reader.caller, reader.memory))
    filled = (page for page in listed if page.has_content(reader))
    groups = groupby(filled, key=lambda page: page.order // 100)
    return [[(page, page.waiting(reader)) for page in group] for _, group in groups]
