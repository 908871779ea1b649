"""MCP over standard input and output, as the owner."""

import asyncio
import json
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

import anyio
import mcp_types as types
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from pydantic_core import from_json

from munin_py.core.access.caller import UNNAMED_APP, local_owner
from munin_py.core.memory.memory import Memory
from munin_py.ground.settings.keys import Keys
from munin_py.ground.text.surrogates import replace_lone_surrogates
from munin_py.server.mcp import DRAIN_SECONDS
from munin_py.server.mcp.server import mcp_server
from munin_py.tools.tool import Call


async def serve_stdio(memory: Memory, stop: asyncio.Event) -> None:
    owner = local_owner("stdio", may_forget=memory.settings.of(Keys).stdio_may_forget)
    call = Call(memory, replace(owner, app=UNNAMED_APP))
    server = mcp_server(memory, lambda _: call)
    to_server, requests = anyio.create_memory_object_stream[SessionMessage | Exception]()
    answers, from_server = anyio.create_memory_object_stream[SessionMessage]()
    unanswered: set[types.RequestId | None] = set()
    answered = asyncio.Event()

    # The SDK abandons requests in flight when its input ends, so the end is held back for them.
    async def relay_requests() -> None:
        async with to_server, incoming:
            async for item in incoming:
                if isinstance(item, SessionMessage) and isinstance(
                    item.message, types.JSONRPCRequest
                ):
                    unanswered.add(item.message.id)
                await to_server.send(item)
            with suppress(TimeoutError):
                async with asyncio.timeout(DRAIN_SECONDS):
                    while unanswered:
                        answered.clear()
                        await answered.wait()

    async def relay_answers() -> None:
        async with from_server, outgoing:
            async for item in from_server:
                await outgoing.send(item)
                if isinstance(item.message, types.JSONRPCResponse | types.JSONRPCError):
                    unanswered.discard(item.message.id)
                    answered.set()

    # The SDK's own reader would replace invalid UTF-8 without a word.
    async def readable_lines() -> AsyncIterator[str]:
        async for sent in _input_lines(stop):
            line = replace_lone_surrogates(sent)
            if refusal := _unreadable(line):
                await outgoing.send(SessionMessage(refusal))
            else:
                yield line.decode()

    async with (
        stdio_server(stdin=cast(Any, readable_lines())) as (incoming, outgoing),
        asyncio.TaskGroup() as relays,
    ):
        relays.create_task(relay_requests())
        relays.create_task(relay_answers())
        await server.run(requests, answers, server.create_initialization_options())


def _unreadable(line: bytes) -> types.JSONRPCError | None:
    try:
        from_json(line.strip() or b"null")
    except ValueError as error:
        message = f"That is not valid JSON in UTF-8: {error}."
        refusal = types.ErrorData(code=types.PARSE_ERROR, message=message)
        # With its id the client can tell which request failed, and stops waiting for it.
        with suppress(ValueError, RecursionError, LookupError, TypeError):
            request_id = json.loads(line.decode(errors="replace"))["id"]
            return types.JSONRPCError(jsonrpc="2.0", id=request_id, error=refusal)
        return types.JSONRPCError(jsonrpc="2.0", id=None, error=refusal)
    return None


async def _input_lines(stop: asyncio.Event) -> AsyncIterator[bytes]:
    """Standard input until it ends or `stop` is set, which the SDK's reader would not notice."""
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[bytes] = asyncio.Queue()

    def read() -> None:
        # After a signal the loop may be closed while input still arrives.
        with suppress(RuntimeError), open(sys.stdin.fileno(), "rb", closefd=False) as stream:
            for line in stream:
                loop.call_soon_threadsafe(lines.put_nowait, line)
            loop.call_soon_threadsafe(lines.put_nowait, b"")

    threading.Thread(target=read, daemon=True).start()
    stopping = asyncio.create_task(stop.wait())
    stopping.add_done_callback(lambda _: lines.put_nowait(b""))
    try:
        while line := await lines.get():
            yield line
    finally:
        stopping.cancel()
