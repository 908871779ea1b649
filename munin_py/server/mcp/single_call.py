"""A tool call from a client of the revisions up to 2025, served in one exchange.

The SDK serves later revisions so. For these it opens streams and tasks at each request, which
takes longer than most tools do. It still checks the parameters and shapes the result.
"""

from dataclasses import dataclass, field
from typing import Any, NoReturn

import anyio
from mcp.server.connection import Connection
from mcp.server.lowlevel import Server
from mcp.server.runner import modern_error_data, serve_one
from mcp.server.streamable_http import check_accept_headers
from mcp.shared.exceptions import NoBackChannelError
from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER
from mcp.shared.message import ServerMessageMetadata
from mcp.shared.transport_context import TransportContext
from mcp_types import (
    DEFAULT_NEGOTIATED_VERSION,
    JSONRPCError,
    JSONRPCRequest,
    JSONRPCResponse,
    RequestId,
)
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic import ValidationError
from starlette.requests import Request

TRANSPORT = TransportContext(kind="streamable-http", can_send_request=False)


@dataclass
class _Exchange:
    """The SDK's `DispatchContext`. A JSON reply has no room for anything but the result."""

    request_id: RequestId
    message_metadata: ServerMessageMetadata
    cancel_requested: anyio.Event = field(default_factory=anyio.Event)
    transport = TRANSPORT
    can_send_request = False

    async def send_raw_request(self, method: str, *_: Any, **__: Any) -> NoReturn:
        raise NoBackChannelError(method)

    async def notify(self, *_: Any, **__: Any) -> None:
        pass

    progress = notify


async def reply_at_once(server: Server[Any], message: object, scope: dict[str, Any]) -> str | None:
    """None unless it is such a call and well formed. The SDK's own transport answers the rest."""
    request = Request(scope)
    version = request.headers.get(MCP_PROTOCOL_VERSION_HEADER, DEFAULT_NEGOTIATED_VERSION)
    takes_json, _ = check_accept_headers(request)
    if version not in HANDSHAKE_PROTOCOL_VERSIONS or not takes_json:
        return None
    try:
        call = JSONRPCRequest.model_validate(message, by_name=False)
    except ValidationError:
        return None
    if call.method != "tools/call":
        return None
    exchange = _Exchange(call.id, ServerMessageMetadata(request_context=request))
    connection = Connection.from_envelope(version, None, None)
    reply: JSONRPCResponse | JSONRPCError
    try:
        result = await serve_one(
            server, exchange, call.method, call.params, connection=connection, lifespan_state={}
        )
        reply = JSONRPCResponse(jsonrpc="2.0", id=call.id, result=result)
    except Exception as error:
        reply = JSONRPCError(jsonrpc="2.0", id=call.id, error=modern_error_data(error))
    return reply.model_dump_json(by_alias=True, exclude_unset=True)
