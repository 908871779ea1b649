"""Requests share one budget of memory, and one caller's work does not keep others waiting."""

import asyncio
import json
import re
import socket
import threading
from contextlib import asynccontextmanager

import pytest
from yarl import URL

from munin_py.core.access.caller import local_owner
from munin_py.server.web.budget import WAIT_SECONDS, Budget
from tests.costs import peak_megabytes
from tests.server.web.test_limits import PING, post

LARGE = 1_000_000
NOTE = {"namespace": "notes", "key": "long"}


def message(tool, **arguments):
    return {**PING, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.005)


@asynccontextmanager
async def begun(munin, body, sent):
    """A request of which only so much is sent, and whose answer is not read."""
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.connect(("127.0.0.1", URL(munin.url).port))
    reader, writer = await asyncio.open_connection(sock=connection)
    headers = {**munin.owner.headers, "Content-Type": "application/json", "Host": "localhost"}
    lines = ["POST /mcp HTTP/1.1", f"Content-Length: {len(body)}"]
    lines += [f"{name}: {value}" for name, value in headers.items()]
    writer.write("\r\n".join([*lines, "", ""]).encode() + body[:sent])
    await until(lambda: munin.memory.part(Budget).in_use)
    yield reader, writer
    writer.close()


async def test_a_large_request_waits_for_another_while_small_ones_pass(munin):
    body = json.dumps(message("memory_status", junk="x" * LARGE)).encode()
    other = await munin.token_for("owner")
    async with begun(munin, body, sent=100) as (reader, writer):
        second = asyncio.create_task(other.call("memory_status", junk="x" * LARGE))
        await until(lambda: munin.memory.part(Budget).waiting == 1)
        assert await other.call("memory_status")
        assert not second.done()
        writer.write(body[100:])
        assert b"200" in await reader.readline()
        assert await second


async def test_a_request_that_waits_too_long_is_told_that_it_may_be_sent_again(munin, monkeypatch):
    monkeypatch.setattr("munin_py.server.web.budget.WAIT_SECONDS", 0.05)
    log = json.dumps(message("memory_log", namespace="notes", content="Once", junk="x" * LARGE))
    async with begun(munin, log.encode(), sent=100):
        reply = await post(munin, log.encode())
    assert (reply.status, reply.headers["X-Munin-Rate-Limit"]) == (429, "admission-v1")
    assert "nothing was done" in reply.json["message"]
    monkeypatch.setattr("munin_py.server.web.budget.WAIT_SECONDS", WAIT_SECONDS)
    assert (await post(munin, log.encode())).status == 200
    assert (await munin.owner.call("memory_list", namespace="notes"))["log_summary"][
        "log_count"
    ] == 1


async def test_large_calls_at_once_take_the_memory_of_one(munin):
    body = json.dumps(message("memory_status", junk=[{}] * 150_000)).encode()
    await post(munin, message("memory_status"))
    with peak_megabytes() as peak:
        replies = await asyncio.gather(*(post(munin, body) for _ in range(4)))
        assert peak() < 20
    assert all("Ignored" in reply.text for reply in replies)


@pytest.mark.parametrize(
    "body",
    [
        message("memory_update_status", namespace="projects/a", next_steps=[{}] * 100_000),
        message("memory_status", junk=[[]] * 100_000),
        message("memory_status") | {"junk": [{}] * 100_000},
    ],
)
async def test_a_long_list_of_the_wrong_things_is_refused_cheaply(munin, body):
    sent = json.dumps(body).encode()
    await post(munin, message("memory_update_status"))
    with peak_megabytes() as peak:
        reply = await post(munin, sent)
        assert peak() < 15
    assert re.search(r"next_steps\.0|50,000 lists|20,000 objects", reply.text)


async def test_brackets_within_a_text_are_no_lists(owner):
    assert await owner.call("memory_check", namespace="projects/a", text='a["b"]: \\' * 40_000)


async def test_refused_calls_leave_nothing_behind(munin):
    body = json.dumps(message("memory_list", unknown="🙂" + "x" * LARGE)).encode()
    await post(munin, body)
    with peak_megabytes() as peak:
        for _ in range(12):
            assert "validation_error" in (await post(munin, body)).text
        assert peak() < 25


async def test_a_batch_is_sent_as_it_is_answered(munin):
    await munin.owner.call("memory_write", **NOTE, content="word " * 20_000)
    batch, size = [message("memory_read", **NOTE, max_chars=100_000)] * 100, 0
    await post(munin, batch[:1])
    with peak_megabytes() as peak:
        async with munin.http.post(
            f"{munin.url}/mcp", json=batch, headers=munin.owner.headers
        ) as reply:
            async for chunk in reply.content.iter_any():
                size += len(chunk)
        assert peak() < 6
    assert size > 10_000_000


async def test_a_client_that_stops_reading_gives_way_to_those_who_wait(start, monkeypatch):
    monkeypatch.setattr("munin_py.server.web.budget.STALLED_SECONDS", 0.05)
    async with start(MUNIN_HTTP_REQUEST_MEMORY_MB=4) as munin:
        await munin.owner.call("memory_write", **NOTE, content="word " * 20_000)
        batch = json.dumps([message("memory_read", **NOTE, max_chars=100_000)] * 100).encode()
        async with begun(munin, batch, sent=len(batch)) as (reader, _):
            assert await munin.owner.call("memory_status")
            with pytest.raises((ConnectionError, asyncio.IncompleteReadError)):
                await reader.readexactly(10_000_000)


@pytest.mark.parametrize("way", ["read", "scan"])
async def test_long_reads_keep_no_one_else_waiting(munin, way):
    anchor = {"kind": "prohibition", "statement": "No Redis", "violation_signal": ["redis"]}
    await munin.owner.call("memory_anchor", action="declare", namespace="projects/a", **anchor)
    ended, run = threading.Event(), getattr(munin.memory, way)
    long = asyncio.gather(*(run(local_owner("busy"), lambda _: ended.wait(20)) for _ in range(8)))
    try:
        assert await munin.owner.call("memory_query", query="redis")
        command = {"namespace": "projects/a", "text": "npm install redis"}
        assert (await post(munin, command, "/api/v1/hooks/pre-tool")).json["verdict"] == "warn"
    finally:
        ended.set()
    assert all(await long)


async def test_a_write_waits_for_one_of_another_caller_s_and_not_for_all(munin):
    order, write = [], munin.memory.write
    callers = [*["busy"] * 8, "other"]
    await asyncio.gather(
        *(write(local_owner(name), lambda w: order.append(w.caller.credential)) for name in callers)
    )
    assert order.index("other") == 1
