"""What the benchmark and the trials share: made-up text, a real server process, and clients."""

import http.client
import json
import os
import random
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from urllib.parse import urlsplit

import click

from munin_py.tools.registry import TOOLSETS

BIN = Path(sys.executable).parent
KEY = secrets.token_hex(32)
HEADERS = {
    "Authorization": f"Bearer {KEY}",
    "Content-Type": "application/json",
    "Accept": "application/json, text/event-stream",
}
PROJECTS = [f"projects/p{number}" for number in range(60)]
MEMBER, MIND, PASSWORD = "member", "mind", "only for a trial"
LETTERS, THINGS = "aeioubdgklmnprst", 2000
MEASURED_SETTINGS = ("MUNIN_PROFILE", "MUNIN_LANGUAGES", "MUNIN_EMBEDDINGS_", "MUNIN_RERANKER_")
Send = Callable[[bytes], bytes]


class Prose:
    """Sentences of words from the manual, as often as they occur there."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        pages = (Path(__file__).parents[2] / "docs").glob("*.md")
        words = [word for page in pages for word in page.read_text().split() if word.isalpha()]
        # Names that are each rare, as most names in real notes are.
        # They are the same for every seed, so that questions meet them in a store filled earlier.
        spelling = random.Random(0)
        names = ["".join(spelling.choices(LETTERS, k=7)) for _ in range(20_000)]
        self.things = names[:THINGS]
        self.words = words + names
        weights = [1.0] * len(words) + [len(words) / len(names) / 10] * len(names)
        self.weights = list(accumulate(weights))

    def sentence(self, length: int = 14) -> str:
        words = self.random.choices(self.words, cum_weights=self.weights, k=length)
        return " ".join(words).capitalize() + "."

    def text(self) -> str:
        return " ".join(self.sentence() for _ in range(self.random.choice([1, 2, 3, 4, 10])))

    def project(self) -> str:
        return self.random.choice(PROJECTS)

    def name(self) -> str:
        """A word that nothing has used."""
        return "".join(self.random.choices(LETTERS, k=10))

    def thing(self) -> str:
        """A few things are named very often, as in real notes."""
        return self.things[int(THINGS * self.random.random() ** 3)]

    def code(self, library: str) -> str:
        lines = (f"const {self.name()} = f({n}); // {self.sentence(4)}\n" for n in range(300))
        return f'{"".join(lines)}import "{library}"\n'


class Client:
    def __init__(self, send: Send) -> None:
        self.send = send

    def rpc(self, method: str, **params: object) -> dict:
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return json.loads(self.send(json.dumps(message).encode()))["result"]

    def call(self, tool: str, /, **arguments: object) -> dict:
        result = self.rpc("tools/call", name=tool, arguments=arguments)
        return json.loads(result["content"][0]["text"])

    def use(self, tool: str, /, **arguments: object) -> dict:
        """A call that must succeed."""
        answer = self.call(tool, **arguments)
        if answer.get("ok") is False:
            raise click.ClickException(f"{tool} {arguments.get('action', '')}: {answer['message']}")
        return answer

    def settle(self) -> None:
        """Wait until the model is loaded and has nothing left to do."""
        while True:
            embedding = self.call("memory_health")["sections"]["embedding"]
            if embedding["embedding_available"] and not embedding["counts"]["pending"]:
                return
            time.sleep(0.2)


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen
    address: str

    @contextmanager
    def client(self, key: str = KEY) -> Iterator[Client]:
        with closing(http.client.HTTPConnection(urlsplit(self.address).netloc)) as connection:

            def send(body: bytes) -> bytes:
                connection.request(
                    "POST", "/mcp", body, HEADERS | {"Authorization": f"Bearer {key}"}
                )
                # Another server may answer with an event stream.
                return connection.getresponse().read().rpartition(b"\ndata:")[2]

            yield Client(send)

    def use(self, tool: str, /, **arguments: object) -> dict:
        """One call on a connection of its own, since the server closes those that stay idle."""
        with self.client() as client:
            return client.use(tool, **arguments)

    def megabytes(self) -> float:
        """Memory that the kernel cannot reclaim."""
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return sum(int(s.split()[1]) for s in lines if s.startswith(("RssAnon", "RssShmem"))) / 1024


def use_database(path: Path) -> None:
    """Set this process's environment, which every command that it starts inherits."""
    # A developer's own settings could send a trial's backups to a real destination, and prune it.
    for name in list(os.environ):
        if name.startswith("MUNIN_") and not name.startswith(MEASURED_SETTINGS):
            del os.environ[name]
    os.environ.setdefault("MUNIN_PROFILE", "zero-appliance")
    os.environ.update(
        MUNIN_MEMORY_DB_PATH=str(path),
        MUNIN_API_KEY=KEY,
        MUNIN_HTTP_PORT="0",
        MUNIN_TOOLSETS=",".join(TOOLSETS),
    )
    for bucket in ("PER_CALLER", "PER_CREDENTIAL", "GLOBAL"):
        os.environ[f"MUNIN_RATE_LIMIT_{bucket}_MAX"] = "100000000"


def admin(*arguments: str, given: str = "") -> dict:
    command = [BIN / "munin-admin", "--json", *arguments]
    return json.loads(subprocess.check_output(command, input=given, text=True))


@contextmanager
def serving(*command: str | Path) -> Iterator[Server]:
    with tempfile.NamedTemporaryFile("w+") as log:
        process = subprocess.Popen(command or [BIN / "munin-memory", "serve"], stderr=log)
        try:
            while "Listening on " not in (said := Path(log.name).read_text()):
                if process.poll() is not None:
                    raise click.ClickException(said)
                time.sleep(0.02)
            yield Server(process, said.partition("Listening on ")[2].split()[0])
        finally:
            process.terminate()
            process.wait()


@contextmanager
def over_stdio(program: str, *arguments: str) -> Iterator[Client]:
    pipe = subprocess.PIPE
    with subprocess.Popen([BIN / program, *arguments], stdin=pipe, stdout=pipe) as server:

        def send(body: bytes) -> bytes:
            server.stdin.write(body + b"\n")
            server.stdin.flush()
            return server.stdout.readline()

        client, me = Client(send), {"name": "benchmark", "version": "1"}
        client.rpc("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=me)
        yield client
