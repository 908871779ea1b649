"""Listening, with a cap on open connections."""

import asyncio
import errno
import logging
import socket
import ssl
from asyncio.sslproto import SSLProtocol
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from functools import partial
from typing import Any
from weakref import WeakSet

from aiohttp import web
from aiohttp.typedefs import Handler
from aiohttp.web_protocol import RequestHandler

from munin_py.core.access.addresses import EVERY_ADDRESS, own_addresses, url_of
from munin_py.core.access.owner_keys import make_first_key
from munin_py.core.memory.memory import Memory
from munin_py.ground.discovery import import_modules
from munin_py.ground.errors import BadSetting
from munin_py.ground.settings.http import Http
from munin_py.ground.settings.keys import Keys
from munin_py.server.mcp import DRAIN_SECONDS
from munin_py.server.web.bodies import MAX_BODY_BYTES
from munin_py.server.web.error_pages import error_pages
from munin_py.server.web.gate import add_common_headers, gate
from munin_py.server.web.keys import MEMORY
from munin_py.server.web.last_use import LastUse
from munin_py.server.web.tls import Tls

Serve = Callable[[socket.socket], Coroutine[None, None, None]]

LOOPBACK = "127.0.0.1"
ADDRESS_SECONDS = 5
HANDSHAKE_SECONDS = 10
PAUSE_SECONDS = 0.1
# asyncio and aiohttp each buffer 256 KB or more of a connection, which for 200 is all the memory.
BUFFER_BYTES = 2**14
LARGE_ANSWER_BYTES = 2**16
HEADER_BYTES = 2**15
# How long a connection may go without a complete request, idle or trickling.
HEADER_SECONDS = 10
_CLOSING = b"Connection: close\r\nContent-Length: 0\r\n\r\n"
BUSY = b"HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\n" + _CLOSING
HEADERS_TOO_LONG = b"HTTP/1.1 431 Request Header Fields Too Large\r\n" + _CLOSING


class Connection(RequestHandler):
    """aiohttp limits each header and their number, but together they may be a megabyte."""

    def __init__(self, server: web.Server) -> None:
        super().__init__(
            server,
            loop=asyncio.get_running_loop(),
            access_log=None,  # type: ignore[arg-type]
            keepalive_timeout=HEADER_SECONDS,
            read_bufsize=BUFFER_BYTES,
        )
        self.unfinished_bytes = 0

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        awaits_headers = self._waiter is not None and not self._waiter.done()
        self.unfinished_bytes = self.unfinished_bytes + len(data) if awaits_headers else 0
        if self.unfinished_bytes > HEADER_BYTES and self.transport:
            self.transport.write(HEADERS_TOO_LONG)
            self.force_close()


def _bound(host: str, port: int) -> socket.socket:
    listener = socket.create_server(
        (host, port),
        family=socket.AF_INET6 if ":" in host else socket.AF_INET,
        dualstack_ipv6=host == "::",
    )
    listener.setblocking(False)
    return listener


def open_socket(http: Http) -> socket.socket:
    """On loopback alone if every address is asked for and another program holds one of them."""
    try:
        return _bound(http.http_host, http.http_port)
    except (OSError, ValueError) as error:
        if http.http_host in EVERY_ADDRESS and getattr(error, "errno", None) == errno.EADDRINUSE:
            with suppress(OSError):
                return _bound(LOOPBACK, http.http_port)
        raise BadSetting(
            f"Cannot listen on {http.http_host} port {http.http_port}: {error}. "
            "Stop what is using it, or set MUNIN_HTTP_HOST and MUNIN_HTTP_PORT."
        ) from None


async def accept_at_free_addresses(http: Http, serve: Serve) -> None:
    """Tailscale holds the port at its own address, and must not keep Munin from the others.

    Addresses come and go, so they are looked at again and again.
    """
    log.warning("Another program has port %d at some address. Using the others.", http.http_port)
    served = set()
    with ExitStack() as listeners:
        async with asyncio.TaskGroup() as tasks:
            while True:
                for address in await asyncio.to_thread(own_addresses):
                    if address not in served and (address.version == 4 or http.http_host == "::"):
                        with suppress(OSError):
                            listener = listeners.enter_context(_bound(str(address), http.http_port))
                            tasks.create_task(serve(listener))
                            served.add(address)
                await asyncio.sleep(ADDRESS_SECONDS)


async def accept(
    listener: socket.socket, server: web.Server, tls: ssl.SSLContext | None, most: int
) -> None:
    loop = asyncio.get_running_loop()
    arriving: set[asyncio.Task[None]] = set()
    SSLProtocol.max_size = 2 * BUFFER_BYTES

    async def let_in(connection: socket.socket) -> None:
        patience = HANDSHAKE_SECONDS if tls else None
        with suppress(OSError):
            transport: Any
            transport, _ = await loop.connect_accepted_socket(
                partial(Connection, server), connection, ssl=tls, ssl_handshake_timeout=patience
            )
            if not tls:
                transport.max_size = 2 * BUFFER_BYTES
            elif not transport.is_closing():
                transport.set_read_buffer_limits(BUFFER_BYTES)

    async with asyncio.TaskGroup() as tasks:
        while True:
            try:
                connection, _ = await loop.sock_accept(listener)
            except OSError:  # out of file descriptors, or the client has gone already
                await asyncio.sleep(PAUSE_SECONDS)
                continue
            if len(arriving) + len(server.connections) < most:
                task = tasks.create_task(let_in(connection))
                arriving.add(task)
                task.add_done_callback(arriving.discard)
            else:
                with connection, suppress(OSError):
                    connection.send(b"" if tls else BUSY)
            # With a queue waiting, accepting never pauses by itself.
            await asyncio.sleep(0)


log = logging.getLogger(__name__)


async def _close_after_large_answer(request: web.Request, response: web.StreamResponse) -> None:
    """OpenSSL keeps a buffer as large as the connection's largest answer."""
    size = response.content_length
    if request.secure and (size is None or size > LARGE_ANSWER_BYTES) and response.status == 200:
        response.force_close()
        response.headers["Connection"] = "close"


def _end_requests_with(app: web.Application) -> None:
    """aiohttp ends only those whose client is still there. The others would outlive the memory."""
    running: WeakSet[asyncio.Task[object]] = WeakSet()

    @web.middleware
    async def note(request: web.Request, handler: Handler) -> web.StreamResponse:
        if task := asyncio.current_task():
            running.add(task)
        return await handler(request)

    async def end(_: web.Application) -> None:
        cancelled = [task for task in running if task.cancel()]
        await asyncio.gather(*cancelled, return_exceptions=True)

    app.middlewares.insert(0, note)
    app.on_cleanup.append(end)


def application(memory: Memory) -> web.Application:
    app = web.Application(client_max_size=MAX_BODY_BYTES, middlewares=[error_pages, gate])
    app.on_response_prepare.append(add_common_headers)
    app.on_response_prepare.append(_close_after_large_answer)
    app[MEMORY] = memory
    _end_requests_with(app)
    for module in import_modules("munin_py.server.web.routes"):
        module.setup(app)
    return app


@asynccontextmanager
async def listen(memory: Memory) -> AsyncIterator[str]:
    """Serve HTTP and yield the address. On leaving, requests in flight are finished first."""
    http, keys = memory.settings.of(Http), memory.settings.of(Keys)
    key_file = await memory.database.write(
        lambda db: make_first_key(db, keys, memory.data_dir, memory.clock.stamp())
    )
    if key_file:
        log.info("Made the owner's key. It is in %s", key_file)
    tls = memory.part(Tls) if http.speaks_tls else None
    if tls:
        await tls.refresh()
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(_running(memory.part(LastUse).serve()))
        runner = web.AppRunner(application(memory), shutdown_timeout=DRAIN_SECONDS)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        assert runner.server
        listener = stack.enter_context(open_socket(http))
        context = tls.context if tls else None
        serve = partial(accept, server=runner.server, tls=context, most=http.http_max_connections)
        await stack.enter_async_context(_running(serve(listener)))
        if http.http_host in EVERY_ADDRESS and listener.getsockname()[0] == LOOPBACK:
            await stack.enter_async_context(_running(accept_at_free_addresses(http, serve)))
        if tls:
            await stack.enter_async_context(_running(tls.keep_fresh()))
        yield url_of(http, http.http_host, listener.getsockname()[1])


@asynccontextmanager
async def _running(work: Coroutine[None, None, None]) -> AsyncIterator[None]:
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
