"""Every page and upload. A form is found by following links, and then filled with long texts."""

import asyncio
import io
import json
import re
import zipfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote, urlencode

import aiohttp
from bs4 import BeautifulSoup, Tag
from driving import MEMBER, MIND, PASSWORD, Server
from yarl import URL

from munin_py.core.access.caller import OWNER
from munin_py.server.web.console.page import all_pages
from worst.bursts import AT_ONCE, Bursts, status_of
from worst.store import LARGE
from worst.texts import CONTENT_CHARS, text, texts

# Any form of these would make the server reach another machine, or change this one.
LEFT_OUT = re.compile(r"POST /(?:system/(?:model|languages)|backups/|device)|PUT /device")
# What it takes to get a form's valid answer, where its page does not fill it in.
TYPED = {"namespace": LARGE, "key": "typed", "title": "Typed", "name": "typed"}
SHORT_CHARS = 700
LINKS_FOLLOWED = 3
# Those who have not signed in can send no more than this.
OPEN_ROUTES = {
    *("/sign-in", "/sign-out", "/join/{token}", "/register", "/token", "/revoke", "/pair"),
    "/pair/bridge",
    *("/authorize", "/authorize/approve", "/authorize/sign-in", "/health", "/metrics"),
    *("/api/v1/openapi.json", "/api/v1/imports/{run}", "/api/v1/imports/{run}/{action}"),
}
OPEN_BYTES = 32_000
PIECE_BYTES = 2**18
TRIED_ELSEWHERE = re.compile(r"/mcp/?$|/api/v1/(?:tools/|hooks/|imports$)|/static|/\.well-known/")


@dataclass(frozen=True)
class Form:
    address: str
    fields: dict[str, str]
    free: list[str]
    """The fields that take any text."""


def _form(tag: Tag, page: str) -> Form:
    fields, free = {}, []
    for field in tag.select("input[name], textarea[name], select[name], button[name]"):
        name, kind = field["name"], field.get("type", "text")
        option = field.select_one("option[selected], option")
        value = option.get("value", option.text) if option else field.get("value", field.text)
        fields.setdefault(name, value or TYPED.get(name, ""))
        if field.name == "textarea" or (field.name == "input" and kind in ("text", "search")):
            free.append(name)
    return Form(URL(page).join(URL(tag.get("action", ""))).raw_path, fields, free)


class Crawl:
    def __init__(self, http: aiohttp.ClientSession) -> None:
        self.http = http
        self.routes = [(r.method, r.path) for page in all_pages() for r in page.routes]
        self.links: dict[tuple[str, str], list[str]] = {}
        self.forms: dict[tuple[str, str], Form] = {}

    def _route(self, method: str, address: str) -> tuple[str, str] | None:
        def matches(path: str) -> bool:
            pattern = re.sub(r"{\w+(?::(.*?))?}", lambda m: m[1] or "[^/]+", path)
            return bool(re.fullmatch(pattern, URL(address).raw_path))

        found = (route for route in self.routes if route[0] == method and matches(route[1]))
        return min(found, key=lambda route: route[1].count("{"), default=None)

    async def follow(self, address: str) -> None:
        route = self._route("GET", address)
        known = self.links.setdefault(route, []) if route else []
        if not route or address in known or len(known) >= LINKS_FOLLOWED:
            return
        known.append(address)
        async with self.http.get(URL(address, encoded=True)) as reply:
            if reply.content_type != "text/html":
                return
            page = BeautifulSoup(await reply.text(), "lxml")
        for tag in page.select("form"):
            form = _form(tag, address)
            if found := self._route(tag.get("method", "get").upper(), form.address):
                self.forms.setdefault(found, form)
        for link in page.select("a[href^='/']"):
            await self.follow(link["href"].partition("#")[0])


def _known_addresses(server: Server) -> tuple[list[str], dict[str, str]]:
    """The pages that show the most, and what stands in an address that no link leads to."""
    note = {"namespace": LARGE, "key": "edited"}
    for shape in ("prose", "tiny steps", "code") * 11:
        edited = server.use("memory_write", **note, content=text(shape, CONTENT_CHARS))
    status = server.use("memory_read", namespace=LARGE, key="status")
    binned = server.use("memory_log", namespace=LARGE, content="To be deleted.")["id"]
    first = [f"/entries/{edited['id']}", f"/entries/{status['id']}", f"/browse/{LARGE}"]
    first += [f"/search?q=decided&namespace={LARGE}", "/graph?name=house", f"/minds/{MIND}"]
    return [*first, f"/people/{MEMBER}"], {"id": binned, "name": MEMBER}


def _multipart(fields: dict[str, str]) -> aiohttp.FormData:
    return aiohttp.FormData(fields, default_to_multipart=True)


async def try_pages(bursts: Bursts, http: aiohttp.ClientSession) -> set[str]:
    """Gives the routes that it has no input for."""
    await http.post("/sign-in", data={"name": OWNER, "password": PASSWORD})
    crawl, (first, stand_ins) = Crawl(http), _known_addresses(bursts.server)
    plain = [path for method, path in crawl.routes if method == "GET" and "{" not in path]
    for address in [*first, *plain]:
        await crawl.follow(address)
    every_field = {n: v for form in crawl.forms.values() for n, v in form.fields.items()}
    missing = set()

    def get(address: str):
        return status_of(http.get(URL(address, encoded=True)))

    def post(address: str, fields: dict[str, str]):
        return status_of(http.post(URL(address, encoded=True), data=_multipart(fields)))

    # Forms come after pages, since they delete and revoke. The night goes on, so it is last.
    for method, path in sorted(crawl.routes, key=lambda r: (r[0] != "GET", r[1] == "/night")):
        name, form = f"{method} {path}", crawl.forms.get((method, path))
        guessed = re.sub(r"{(\w+).*?}", lambda m: stand_ins.get(m[1], "1"), path)
        if LEFT_OUT.match(name) or name == "PUT /transfer/import":
            continue
        if method == "GET":
            for address in crawl.links.get((method, path)) or [guessed]:
                await bursts.send(f"{name} as {address:.50}", [partial(get, address)] * AT_ONCE)
            for field in form.free if form else ():
                queries = (urlencode(form.fields | {field: t}) for t in texts(SHORT_CHARS))
                await bursts.send(
                    f"{name} {field}", [partial(get, f"{form.address}?{q}") for q in queries]
                )
        elif method == "POST":
            # A form that no page shows just now gets the fields of all the others.
            form = form or Form(guessed, every_field, [])
            for field in form.free or ["ignored"]:
                for chars in (CONTENT_CHARS, 10 * CONTENT_CHARS)[: 1 + bool(form.free)]:
                    filled = (form.fields | {field: t} for t in texts(chars))
                    await bursts.send(
                        f"{name} {field}: {chars:,} characters",
                        [partial(post, form.address, fields) for fields in filled],
                    )
        else:
            missing.add(name)
    return missing


async def try_other_routes(
    bursts: Bursts, http: aiohttp.ClientSession, routes: list[list[str]]
) -> set[str]:
    pages = {re.sub(r":.*?}", "}", r.path) for page in all_pages() for r in page.routes}
    missing = set()
    for method, path in routes:
        if method == "HEAD" or path in pages or TRIED_ELSEWHERE.match(path):
            continue
        if path not in OPEN_ROUTES:
            missing.add(f"{method} {path}")
            continue
        address = path.format(token="1", run="1", action="remove")
        body = f"name={OWNER}&password={'x' * OPEN_BYTES}" if method == "POST" else None

        def send(method: str = method, address: str = address, body: str | None = body):
            return status_of(http.request(method, address, data=body, allow_redirects=False))

        await bursts.send(f"{method} {path}", [send] * AT_ONCE)
    return missing


def _zipped(files: dict[str, str]) -> bytes:
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as zipping:
        for name, content in files.items():
            zipping.writestr(name, content)
    return archive.getvalue()


def _conversation() -> bytes:
    said = [
        {"uuid": str(n), "sender": "human", "text": text("prose", 3000) + " " * 1_000_000}
        for n in range(30)
    ]
    chat = {"uuid": "1", "name": "Long", "created_at": "2030-01-01", "chat_messages": said}
    return json.dumps([chat]).encode()


UPLOADS = {
    "objects.zip": lambda: _zipped({"conversations.json": f"[{'{},' * 5_300_000}{{}}]"}),
    "empty-files.zip": lambda: _zipped({f"{n}.md": "" for n in range(199_000)}),
    "conversations.json": _conversation,
    "notes.zip": lambda: _zipped({f"{n}.md": t for n, t in enumerate(texts(CONTENT_CHARS))}),
}


async def try_uploads(bursts: Bursts, owner: aiohttp.ClientSession) -> None:
    """The console's upload goes the same way. One import runs at a time, and the rest get 409."""

    async def in_pieces(body: bytes) -> AsyncIterator[bytes]:
        """Copying whole bodies would hold up this process, and count as the server's delay."""
        for start in range(0, len(body), PIECE_BYTES):
            yield body[start : start + PIECE_BYTES]

    async def upload(name: str, body: bytes) -> int:
        path = f"/api/v1/imports?name={quote(name)}"
        size = {"Content-Length": str(len(body))}
        async with owner.post(path, data=in_pieces(body), headers=size) as reply:
            answer = await reply.json()
        while reply.status == 202:
            async with owner.get(f"/api/v1/imports/{answer['id']}") as reply:
                answer = await reply.json()
        if answer.get("state") == "done":
            await status_of(owner.post(f"/api/v1/imports/{answer['id']}/remove"))
        return reply.status

    for name, make in UPLOADS.items():
        if re.search(bursts.only, f"upload {name}"):
            body = await asyncio.to_thread(make)
            await bursts.send(f"upload {name}", [partial(upload, name, body)] * AT_ONCE)
