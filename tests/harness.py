"""A real server on a loopback port, and clients that use only what any client can."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import aiohttp

from munin_py.core.access.credentials import Rights, issue_credential
from munin_py.core.access.levels import Level
from munin_py.core.access.principals import add_principal
from munin_py.core.access.rules import parse_rules
from munin_py.core.memory.scheduler import Scheduler
from munin_py.core.memory.serving import serve_memory
from munin_py.core.search.comparing_work import take_turn
from munin_py.core.search.models import Models
from munin_py.features import installed_features
from munin_py.ground.clock import Clock
from munin_py.ground.settings import Settings
from munin_py.server.web.server import listen

OWNER_KEY = "owner-key-of-the-tests-0123456789abcdef"
BIN = Path(sys.executable).parent


class TestClock(Clock):
    """Moves a millisecond each time it is read, and otherwise only when told to."""

    __test__ = False

    def __init__(self):
        self.moment = datetime(2030, 6, 15, 12, tzinfo=UTC)
        self.is_synced = True

    def now(self):
        self.moment += timedelta(milliseconds=1)
        return self.moment

    def synced(self):
        return self.is_synced

    def advance(self, **by):
        self.moment += timedelta(**by)


class Client:
    def __init__(self, http, url, token):
        self.http, self.url, self.token = http, url, token
        self.headers = {"Authorization": f"Bearer {token}", "Accept": "application/json"}

    async def rpc(self, method, **params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        async with self.http.post(f"{self.url}/mcp", json=message, headers=self.headers) as reply:
            assert reply.status == 200, await reply.text()
            return await reply.json()

    async def attempt(self, tool, /, **arguments):
        """The tool's answer, whether it succeeded or not."""
        result = (await self.rpc("tools/call", name=tool, arguments=arguments))["result"]
        answer = json.loads(result["content"][0]["text"])
        if "structuredContent" in result:
            assert result["structuredContent"] == answer
            answer = {"ok": True, **answer}
        assert result.get("isError", False) is not answer["ok"]
        return answer

    async def call(self, tool, /, **arguments):
        answer = await self.attempt(tool, **arguments)
        assert answer["ok"], answer
        return answer

    async def refused(self, tool, /, **arguments):
        """The code with which the call was refused."""
        answer = await self.attempt(tool, **arguments)
        assert not answer["ok"], answer
        assert answer["message"]
        return answer["error"]

    async def delete(self, **target):
        preview = await self.call("memory_delete", **target)
        return await self.call("memory_delete", **target, delete_token=preview["delete_token"])


class Munin:
    def __init__(self, memory, url, http):
        self.memory, self.url, self.http = memory, url, http
        self.owner = self.client(OWNER_KEY)

    def client(self, token):
        return Client(self.http, self.url, token)

    async def token_for(self, principal, **rights):
        """A client with a new token. By default its ceiling is internal."""
        now = self.memory.clock.stamp()
        _, token = await self.memory.database.write(
            lambda db: issue_credential(
                db, principal, Rights(**rights), kind="device", label="test", now=now
            )
        )
        return self.client(token)

    async def member(self, name, rules, kind="family", **rights):
        """Add a principal with rules such as {"users/kim/*": "rw"}, and connect it."""
        listed = json.dumps([{"pattern": p, "permissions": r} for p, r in rules.items()])
        now = self.memory.clock.stamp()
        await self.memory.database.write(
            lambda db: add_principal(db, name, kind, parse_rules(listed), now=now)
        )
        return await self.token_for(name, **rights)

    async def unrestricted_owner(self):
        return await self.token_for("owner", ceiling=Level.RESTRICTED, may_forget=True)

    async def until_embedded(self):
        """Wait until the model has loaded and no entry is waiting for it."""
        async with asyncio.timeout(60):
            while True:
                written = self.memory.next_write()
                embedding = (await self.owner.call("memory_health"))["sections"]["embedding"]
                if embedding["status_reason"] == "ok" and not embedding["counts"]["pending"]:
                    return
                with suppress(TimeoutError):  # another process's writes set no event
                    await asyncio.wait_for(written.wait(), 0.2)

    async def until_compared(self):
        """Wait until no entry waits to be compared with earlier ones."""
        waiting = "SELECT 1 FROM uncompared WHERE done_by_words <= ? LIMIT 1"
        by_meaning = (self.memory.part(Models).chosen.enabled,)
        async with asyncio.timeout(60):
            while await self.memory.database.write(lambda db: db.execute(waiting, by_meaning).get):
                await take_turn(self.memory)

    async def run_job(self, name):
        return await self.memory.part(Scheduler).run_now(name)

    def bytes_on_disk(self):
        """Every byte of the data directory, read by another process.

        Closing a file in this one would drop the locks that SQLite holds on it.
        """
        files = [path for path in self.memory.data_dir.rglob("*") if path.is_file()]
        return subprocess.run(["cat", *files], capture_output=True, check=True).stdout


@asynccontextmanager
async def running(clock=None):
    """A server in this process, set up from the environment."""
    async with (
        serve_memory(Settings(), installed_features, clock) as memory,
        listen(memory) as url,
        aiohttp.ClientSession() as http,
    ):
        yield Munin(memory, url, http)


def run_command(name, *arguments, stdin=None, **environment):
    """Run one of the installed commands. From an async test, use asyncio.to_thread."""
    return subprocess.run(
        [BIN / name, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        text=True,
        env={**os.environ, **environment},
        timeout=120,
    )
