"""/mcp: the SDK's Streamable HTTP, hosted in aiohttp, and the batches that the SDK lacks."""

import asyncio
from collections.abc import AsyncIterator, MutableMapping
from contextlib import suppress
from typing import Any

from aiohttp import web
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types import INVALID_REQUEST, PARSE_ERROR
from pydantic_core import to_json

from munin_py.ground.errors import Invalid, Refusal
from munin_py.server.mcp.server import ARGUMENTS, REQUEST_ID, mcp_server
from munin_py.server.mcp.single_call import reply_at_once
from munin_py.server.web.admission import Admission
from munin_py.server.web.bearer import authenticate
from munin_py.server.web.bodies import BadJson, TooLarge, parse_json, read_body, require_json
from munin_py.server.web.calls import CallRecord, chosen_request_id, recorded
from munin_py.server.web.gate import refusal_response
from munin_py.server.web.keys import MEMORY
from munin_py.tools.tool import Call

CALL = "munin.call"
SDK = web.AppKey("sdk", StreamableHTTPSessionManager)
MAX_BATCH = 100
MOST_BRACKETS = 20_000
LAST_REVISION_WITH_BATCHES = "2025-03-26"
TRANSPORT_ERROR = -32000


async def endpoint(request: web.Request) -> web.StreamResponse:
    call = await authenticate(request)
    admission = call.memory.part(Admission)
    try:
        with recorded(request, call) as record:
            if request.method != "POST":
                raise web.HTTPMethodNotAllowed(request.method, ["POST"])
            await admission.admit(request, call)
            require_json(request)
            message = parse_json(await read_body(request))
            if isinstance(message, list):
                return await _answer_batch(request, call, message, record)
            return await _answer(request, call, message, record)
    except Refusal as refusal:
        return refusal_response(refusal, _error(refusal))


def _error(refusal: Refusal) -> dict[str, object]:
    codes = {BadJson.code: PARSE_ERROR, Invalid.code: INVALID_REQUEST}
    error = {"code": codes.get(refusal.code, TRANSPORT_ERROR), "message": refusal.message}
    return {"jsonrpc": "2.0", "id": None, "error": error}


async def _answer(
    request: web.Request, call: Call, message: object, record: CallRecord, place: int = 0
) -> web.Response:
    if not isinstance(message, dict):
        raise Invalid("A JSON-RPC message is an object.")
    record.method, params = message.get("method"), message.get("params")
    arguments = None
    if record.method == "tools/call" and isinstance(params, dict):
        record.tool = params.get("name")
        # The SDK would parse and copy them several times over, so they are passed beside it.
        if isinstance(params.get("arguments"), dict):
            arguments = params.pop("arguments")
    body = to_json(message)
    if body.count(b"{") + body.count(b"[") > MOST_BRACKETS:
        raise TooLarge(
            f"Apart from a tool's arguments, a message holds up to {MOST_BRACKETS:,} objects."
        )
    # The messages of a batch share its id.
    chosen = chosen_request_id(request)
    beside = {CALL: call, ARGUMENTS: arguments, REQUEST_ID: chosen and f"{chosen} {place}"}
    response = await _through_sdk(request, message, body, beside)
    record.status = response.status
    record.ok = response.status < 400 and not _tells_of_failure(response)
    return response


def _tells_of_failure(response: web.Response) -> bool:
    """Without parsing the reply again. Quotes within its text are escaped, so cannot match."""
    body = response.body
    return isinstance(body, bytes) and (b'"isError":true' in body or b'"error":{' in body)


async def _answer_batch(
    request: web.Request, call: Call, messages: list[object], record: CallRecord
) -> web.StreamResponse:
    """Each reply is sent before the next is made, since together they can be 70 MB."""
    if request.headers.get("MCP-Protocol-Version", "") > LAST_REVISION_WITH_BATCHES:
        raise Invalid("This revision of MCP has no batches. Send one message at a time.")
    if not 0 < len(messages) <= MAX_BATCH:
        raise Invalid(f"A batch holds 1 to {MAX_BATCH} messages.")
    call.memory.part(Admission).admit_batch(request, call, len(messages))
    replies = web.StreamResponse(headers={"Content-Type": "application/json"})
    record.status, record.ok = 202, True
    with suppress(ConnectionError):
        for place, message in enumerate(messages):
            if reply := await _reply_in_batch(request, call, message, place):
                record.status, separator = 200, b"," if replies.prepared else b"["
                await replies.prepare(request)
                await replies.write(separator + reply)
        if not replies.prepared:
            return web.Response(status=202)
        await replies.write(b"]")
    return replies


async def _reply_in_batch(request: web.Request, call: Call, message: object, place: int) -> bytes:
    try:
        with recorded(request, call) as record:
            body = (await _answer(request, call, message, record, place)).body
    except Refusal as refusal:
        return to_json(_error(refusal))
    return body if isinstance(body, bytes) else b""


async def _through_sdk(
    request: web.Request, message: object, body: bytes, beside: dict[str, Any]
) -> web.Response:
    headers = [(name.lower(), value) for name, value in request.raw_headers]
    if "Accept" not in request.headers:
        headers.append((b"accept", b"*/*"))
    scope = {
        "type": "http",
        "method": "POST",
        "path": request.path,
        "query_string": b"",
        "headers": headers,
        **beside,
    }
    sdk = request.app[SDK]
    try:
        if reply := await reply_at_once(sdk.app, message, scope):
            return web.Response(body=reply.encode(), content_type="application/json")
        return await _through_transport(sdk, body, scope)
    finally:
        scope[ARGUMENTS] = None  # The SDK's objects form cycles, and so outlive the request.


async def _through_transport(
    sdk: StreamableHTTPSessionManager, body: bytes, scope: dict[str, Any]
) -> web.Response:
    response = web.Response()
    # The SDK may read again, to wait for a disconnection. That read must block, or it would spin.
    incoming: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
    incoming.put_nowait({"type": "http.request", "body": body})

    async def send(message: MutableMapping[str, Any]) -> None:
        if message["type"] == "http.response.start":
            response.set_status(message["status"])
            response.headers.extend((n.decode(), v.decode()) for n, v in message["headers"])
        else:
            response.body = message.get("body", b"")

    await sdk.handle_request(scope, incoming.get, send)
    return response


def setup(app: web.Application) -> None:
    server = mcp_server(app[MEMORY], lambda context: context.request.scope[CALL])  # type: ignore[union-attr]
    app[SDK] = StreamableHTTPSessionManager(server, json_response=True, stateless=True)

    async def running(_: web.Application) -> AsyncIterator[None]:
        async with app[SDK].run():
            yield

    app.cleanup_ctx.append(running)
    app.router.add_route("*", "/mcp", endpoint)
    app.router.add_route("*", "/mcp/", endpoint)
