import asyncio
import io
import json
import logging
import re
from contextlib import asynccontextmanager
from ipaddress import ip_address
from unittest.mock import AsyncMock

import pytest
from yarl import URL

from munin_py.core.access.addresses import machine_name
from munin_py.ground.errors import BadSetting
from munin_py.ground.settings import Settings
from tests.server.web.apps import send

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


async def post(munin, body=PING, path="/mcp", **headers):
    data = io.BytesIO(body if isinstance(body, bytes) else json.dumps(body).encode())
    given = {name.replace("_", "-"): value for name, value in headers.items()}
    headers = {**munin.owner.headers, "Content-Type": "application/json", **given}
    return await send(munin, "POST", path, data=data, headers=headers)


@asynccontextmanager
async def connection(munin, text=""):
    reader, writer = await asyncio.open_connection("127.0.0.1", URL(munin.url).port)
    writer.write(text.encode())
    yield reader
    writer.close()


async def test_only_the_server_s_own_names_and_pages_are_answered(start):
    async with start(MUNIN_ALLOWED_HOSTS="Box.Example, lan:8080") as munin:
        own = [f"{machine_name()}.local", f"{machine_name()}-2.local:3030", "localhost:1", "[::1]"]
        for host in (*own, "box.example:443", "lan:8080"):
            assert (await post(munin, Host=host)).status == 200, host
        for host in ("else.example", "lan:1", "localhost.else.example", "192.0.2.77", 'a"b'):
            reply = await post(munin, Host=host)
            assert reply.status == 403
            assert "MUNIN_ALLOWED_HOSTS" in reply.text
        for origin in ("https://else.example", "null", "http://127.0.0.1:1"):
            assert (await post(munin, Origin=origin)).status == 403
        assert (await post(munin, Origin=munin.url)).status == 200


async def test_clients_get_json_however_they_ask(munin):
    for accept in ("*/*", "application/json", "application/json, text/event-stream"):
        for path in ("/mcp", "/mcp/"):
            reply = await post(munin, path=path, Accept=accept)
            assert (reply.status, reply.json["result"]) == (200, {})
    assert reply.headers["X-Content-Type-Options"] == "nosniff"
    assert reply.headers["Cache-Control"] == "no-store"
    assert (await post(munin, Accept="text/html")).status == 406
    assert (await post(munin, Content_Type="text/plain")).status == 415
    assert (await send(munin, "GET", "/mcp", headers=munin.owner.headers)).headers[
        "Allow"
    ] == "POST"


async def test_a_tool_call_is_answered_as_the_sdks_own_transport_would(munin, monkeypatch):
    call = {**PING, "method": "tools/call", "params": {"name": "memory_list", "arguments": {}}}
    odd_params = (None, [], {}, {"name": 1}, {"name": "nothing"}, {"name": "x", "arguments": 1})
    messages = [
        call,
        *({**call, "id": given} for given in ("a", 0, None, 1.5, True, [])),
        *({**call, "params": params} for params in odd_params),
        {**call, "params": {**call["params"], "_meta": {"progressToken": 1}}},
        {**call, "jsonrpc": "1.0"},
        {name: value for name, value in call.items() if name != "id"},
    ]
    headers = [{"MCP_Protocol_Version": v} for v in ("2024-11-05", "2025-11-25", "2026-07-28", "x")]
    headers += [{}, {"Accept": "text/event-stream"}]

    async def replies():
        sent = [await post(munin, message, **given) for message in messages for given in headers]
        return [(reply.status, reply.headers.get("Content-Type"), reply.text) for reply in sent]

    ours = await replies()
    monkeypatch.setattr(
        "munin_py.server.web.routes.mcp.reply_at_once", AsyncMock(return_value=None)
    )

    assert ours == await replies()
    assert {status for status, _, _ in ours} == {200, 202, 400, 406}


async def test_a_bad_body_gets_an_error_and_the_next_call_works(munin):
    for body in (b"{", b"", b"null", b"[]", b"{}", b'"\xff"', b"[" * 100_000):
        reply = await post(munin, body)
        assert reply.status == 400, body[:20]
        assert reply.json["error"]["code"] in (-32700, -32600, -32602)
    assert (await post(munin)).status == 200


async def test_deeply_nested_arguments_are_the_callers_fault(munin):
    arguments = b'{"namespace": "a", "content": "x", "tags": %s}' % (
        b"[" * 100_000 + b"]" * 100_000
    )
    call = b'{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": %s}'

    over_mcp = await post(munin, call % b'{"name": "memory_log", "arguments": %s}' % arguments)
    over_rest = await post(munin, arguments, "/api/v1/tools/memory_log")

    assert (over_mcp.status, over_mcp.json["error"]["code"]) == (400, -32700)
    assert (over_rest.status, over_rest.json["error"]) == (400, "invalid_json")


async def test_content_one_character_too_long_is_told_both_sizes(owner):
    await owner.call("memory_log", namespace="a", content="å" * 100_000)

    refusal = await owner.attempt("memory_log", namespace="a", content="å" * 100_001)

    assert re.findall(r"\d+", refusal["message"].replace(",", ""))[:2] == ["100001", "100000"]


async def test_a_request_to_listen_for_changes_is_declined_at_once(munin):
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    method, params = "subscriptions/listen", {"_meta": meta, "notifications": {}}
    reply = await post(
        munin,
        {**PING, "method": method, "params": params},
        Accept="application/json, text/event-stream",
        MCP_Protocol_Version="2026-07-28",
        Mcp_Method=method,
    )
    assert (reply.status, reply.json["error"]["code"]) == (404, -32601)


async def test_an_oversized_body_gets_a_413_that_can_be_read(munin):
    async def chunks():
        for _ in range(40):
            yield b" " * 100_000

    headers = {**munin.owner.headers, "Content-Type": "application/json"}
    streamed = await send(munin, "POST", "/mcp", data=chunks(), headers=headers)
    for reply in (streamed, await post(munin, b" " * 4_000_000)):
        assert reply.status == 413
        assert "1,048,576" in reply.json["error"]["message"]


async def test_slow_senders_are_cut_off(start, monkeypatch):
    monkeypatch.setattr("munin_py.server.web.bodies.BODY_SECONDS", 0.05)
    monkeypatch.setattr("munin_py.server.web.server.HEADER_SECONDS", 0.3)
    head = "POST /token HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n"
    async with start() as munin, asyncio.timeout(8):
        async with connection(munin, f"{head}\r\nx") as reader:
            assert b" 408 " in await reader.readline()
        async with connection(munin, head) as reader:
            assert await reader.read() == b""


async def test_connections_are_capped(start):
    health = "GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
    async with (
        start(MUNIN_HTTP_MAX_CONNECTIONS=2) as munin,
        connection(munin),
        connection(munin, health) as second,
    ):
        assert b" 200 " in await second.readline()
        async with connection(munin) as third:
            assert b" 503 " in await third.readline()


async def test_a_batch_is_answered_in_order(munin):
    notice = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    replies = (await post(munin, [PING, notice, 7, {**PING, "id": "b"}])).json

    assert [(reply["id"], "result" in reply) for reply in replies] == [
        (1, True),
        (None, False),
        ("b", True),
    ]
    assert (await post(munin, [notice])).status == 202
    assert (await post(munin, [PING], MCP_Protocol_Version="2025-06-18")).status == 400


async def test_each_message_of_a_batch_counts_and_a_refusal_is_free(start):
    async with start(MUNIN_RATE_LIMIT_PER_CALLER_MAX=40) as munin:
        assert (await post(munin, [PING] * 60)).status == 429
        assert len((await post(munin, [PING] * 40)).json) == 40
        assert (await post(munin)).status == 429


async def test_callers_credentials_and_everyone_each_have_an_allowance(start, clock):
    sizes = {"PER_CALLER_MAX": 2, "PER_CREDENTIAL_MAX": 3, "GLOBAL_MAX": 4}
    async with start(**{f"MUNIN_RATE_LIMIT_{name}": n for name, n in sizes.items()}) as munin:
        other = {"Authorization": (await munin.token_for("owner")).headers["Authorization"]}
        callers = [{"X_Munin_Client_Id": name} for name in "aaabb"] + [other] * 2
        replies = [await post(munin, **headers) for headers in callers]

        scopes = [reply.json.get("limiter_scope") for reply in replies]
        assert scopes == [None, None, "caller", None, "credential", None, "global"]
        assert replies[-1].headers["X-Munin-Rate-Limit"] == "admission-v1"
        clock.advance(seconds=int(replies[-1].headers["Retry-After"]))
        assert (await post(munin, **other)).status == 200


async def test_bad_tokens_are_throttled_while_good_ones_pass(munin):
    statuses = [(await post(munin, Authorization="Bearer wrong")).status for _ in range(31)]
    assert statuses == [401] * 30 + [429]
    assert (await post(munin)).status == 200


async def test_the_log_has_a_line_per_call_and_none_of_its_text(munin, caplog):
    caplog.set_level(logging.INFO, "munin_py")
    text = "private-words"
    call = {**PING, "method": "tools/call"}
    arguments = {"namespace": "projects/shed", "content": text}
    for body in (
        f'{{"{text}'.encode(),
        {"jsonrpc": text},
        {**PING, "method": text},
        {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": [text]}},
        {**call, "params": {"name": text}},
        {**call, "params": {"name": "memory_log", "arguments": text}},
        {**call, "params": {"name": "memory_log", "arguments": arguments}},
    ):
        reply = await post(munin, body, X_Munin_Request_Id="request-7")

    logged = "\n".join(caplog.messages)
    assert text not in logged
    assert munin.owner.token not in logged
    line = json.loads(caplog.messages[-1])
    assert (line["tool"], line["status"], line["ok"]) == ("memory_log", 200, True)
    assert line["requestId"] == reply.headers["X-Munin-Request-Id"] == "request-7"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("API_KEY", "x" * 31),
        ("OAUTH_ISSUER_URL", "http://box.example"),
        ("OAUTH_ISSUER_URL", "https://box.example/mcp"),
        ("OAUTH_TRUSTED_USER_HEADER", "X-User"),
        ("ALLOWED_HOSTS", "https://box.example"),
        ("TRUSTED_PROXIES", "nginx"),
        ("TLS_CERT_FILE", "alone.pem"),
    ],
)
def test_an_unsafe_or_unusable_setting_stops_start_up(monkeypatch, name, value):
    monkeypatch.setenv(f"MUNIN_{name}", value)
    with pytest.raises(BadSetting, match=f"MUNIN_{name}"):
        Settings()


async def test_the_server_answers_at_the_address_it_has_now_and_at_its_public_name(
    start, monkeypatch
):
    leased = [ip_address("192.0.2.10")]
    monkeypatch.setattr("munin_py.server.web.gate.own_addresses", lambda: list(leased))
    async with start(MUNIN_OAUTH_ISSUER_URL="https://memory.example.org") as munin:

        async def statuses():
            hosts = ("192.0.2.11:3030", "192.0.2.10:3030", "memory.example.org")
            return [(await post(munin, Host=host)).status for host in hosts]

        assert await statuses() == [403, 200, 200]
        leased[0] += 1
        assert await statuses() == [200, 403, 200]


async def test_a_numbered_name_is_still_answered_when_its_number_is_counted_up(munin, monkeypatch):
    monkeypatch.setattr("socket.gethostname", lambda: "Munin-2.lan")
    hosts = ("munin-2", "munin-2.lan", "munin-2.local", "munin-3.local", "munin-3", "other-3.local")

    statuses = [(await post(munin, Host=host)).status for host in hosts]

    assert statuses == [200, 200, 200, 200, 403, 403]


@pytest.mark.parametrize(("headers", "ending", "status"), [(3, b"\r\n", b"200"), (5, b"", b"431")])
async def test_headers_are_limited_together(munin, headers, ending, status):
    host, port = "127.0.0.1", URL(munin.url).port
    reader, writer = await asyncio.open_connection(host, port)
    start = f"GET /health HTTP/1.1\r\nHost: {host}:{port}\r\n".encode()
    writer.write(start + b"\r\n")
    await reader.readuntil(b"}")

    writer.write(start + (b"X-Padding: " + b"x" * 8000 + b"\r\n") * headers + ending)

    assert status in await reader.readline()
    writer.close()
