"""Time the everyday tools from outside, on a store of real sentences.

    .venv/bin/python scripts/trials/speed.py FOLDER --entries 10000

With --url, --token and --pid it measures a running server instead: any that has these tools, on
an empty database and with its rate limits lifted. With --keep, the store is made in a quicker way
(see large_store.py) and is used again by later runs.

A search is also given in floors. A floor is embedding the question plus one memory_read, timed
between the searches.
"""

import asyncio
import os
import random
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import click
import large_store
from datasets import read_folders
from driving import KEY, PROJECTS, Client, Server, serving, use_database
from stores import MODELS, folders_argument

from munin_py.core.embedding.catalogue import chosen_embedder
from munin_py.core.embedding.models import open_embedder
from munin_py.ground.settings import Settings

CLIENTS = 8
IDLE_SECONDS, IDLE_CPU_MS, MOST_IDLE_LOOKS = 10, 300, 90
# A project of the same size in every store, with its entries spread among the others.
SMALL_PROJECT, SMALL_ENTRIES = "projects/small", 150
OVERVIEWS = ("orient", "attention", "list", "history")
PROJECT_VIEWS = ("resume", "handoff", "narrative", "commitments", "patterns")


class Workload:
    def __init__(self, folders: tuple[Path, ...], seed: int) -> None:
        stores = [s for s in read_folders(list(folders)) if not s.name.endswith("-sittings")]
        self.random = random.Random(seed)
        texts = (write.arguments.get("content", "") for store in stores for write in store.writes)
        self.sentences = [text.partition(": ")[2] or text for text in texts if text]
        self.questions = [question.text for store in stores for question in store.questions]
        if not self.questions:
            raise click.UsageError("There is no collection in these folders.")

    def project(self) -> dict:
        return {"namespace": self.random.choice(PROJECTS)}

    def entry(self) -> dict:
        sentences = self.random.sample(self.sentences, self.random.choice([1, 2, 2, 3, 6]))
        return self.project() | {"content": " ".join(sentences)}

    def entries(self, count: int) -> Iterator[dict]:
        """All but the statuses. One in five has a key."""
        for number in range(len(PROJECTS), count):
            entry = self.entry() | {"tags": [f"topic:t{number % 40}"]}
            if number * SMALL_ENTRIES % count < SMALL_ENTRIES:
                entry["namespace"] = SMALL_PROJECT
            yield entry if self.random.randrange(5) else entry | {"key": f"n{number}"}

    def query(self) -> dict:
        return {"query": self.random.choice(self.questions)}

    def status(self) -> dict:
        work, *steps = self.random.sample(self.sentences, 3)
        return {"phase": "Build", "current_work": work, "next_steps": steps, "lifecycle": "active"}

    def cases(self) -> dict[str, Callable[[], tuple[str, dict]]]:
        small = {"namespace": SMALL_PROJECT}
        return {
            "search, whole store": lambda: ("query", self.query()),
            "search, one project": lambda: ("query", self.query() | self.project()),
            "search, a small project": lambda: ("query", self.query() | small),
            "search by keyword": lambda: ("query", self.query() | {"search_mode": "lexical"}),
            "read": lambda: ("read", self.project() | {"key": "status"}),
            **{name: lambda name=name: (name, {}) for name in OVERVIEWS},
            **{name: lambda name=name: (name, self.project()) for name in PROJECT_VIEWS},
            "update a status": lambda: ("update_status", self.project() | self.status()),
            "write": lambda: ("write", self.entry() | {"key": "scratch"}),
            "log": lambda: ("log", self.entry()),
        }


def timed(client: Client, case: Callable[[], tuple[str, dict]]) -> float:
    tool, arguments = case()
    began = time.perf_counter()
    client.use(f"memory_{tool}", **arguments)
    return 1000 * (time.perf_counter() - began)


def spent(server: Server) -> tuple[float, float]:
    """Milliseconds of CPU, and kilobytes written to disk."""
    process = Path(f"/proc/{server.process.pid}")
    ticks = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
    written = (process / "io").read_text().partition("\nwrite_bytes:")[2].split()[0]
    return 10 * sum(map(int, ticks)), int(written) / 1024


def fill(server: Server, token: str, work: Workload, entries: int) -> Iterator[float]:
    """Gives the server's memory as it goes."""
    before = spent(server)
    with server.client(token) as client:
        for project in PROJECTS:
            client.use("memory_update_status", namespace=project, **work.status())
        for entry in work.entries(entries):
            client.use("memory_write" if "key" in entry else "memory_log", **entry)
            yield server.megabytes()
        client.settle()
    if entries:
        cpu, disk = ((b - a) / entries for a, b in zip(before, spent(server), strict=True))
        click.echo(f"Each entry stored and embedded: {cpu:.1f} ms of CPU, {disk:.0f} KB written")


def wait_until_idle(server: Server) -> None:
    """A kept store is due a backup and a night when its server starts."""
    for _ in range(MOST_IDLE_LOOKS):
        before, _ = spent(server)
        time.sleep(IDLE_SECONDS)
        if spent(server)[0] - before < IDLE_CPU_MS:
            return
    raise click.ClickException("The server is still at work on something else.")


@contextmanager
def embedding() -> Iterator[Callable[[str], float]]:
    """Times the server's model on a question, in this process."""
    with asyncio.Runner() as runner:
        embedder = runner.run(open_embedder(Settings(), chosen_embedder(Settings())))

        async def milliseconds(question: str) -> float:
            began = time.perf_counter()
            await embedder.query(question)
            return 1000 * (time.perf_counter() - began)

        yield lambda question: runner.run(milliseconds(question))
        runner.run(embedder.close())


def measure(server: Server, token: str, work: Workload, entries: int, calls: int) -> None:
    cases, megabytes = work.cases(), list(fill(server, token, work, entries))
    wait_until_idle(server)
    with embedding() as embed, server.client(token) as client:
        for name, case in cases.items():
            client.settle()
            times, floors = [], []
            for _ in range(calls):
                times.append(timed(client, case))
                if name.startswith("search"):
                    floors.append(embed(work.query()["query"]) + timed(client, cases["read"]))
                megabytes.append(server.megabytes())
            median, said = statistics.median(times), ""
            if floors:
                floor = statistics.median(floors)
                said = f"{median / floor:6.1f} floors of {floor:.1f} ms"
            click.echo(f"{name:34}{median:8.1f} ms{said}")
        client.settle()

    def search_then_read(_: int) -> float:
        with server.client(token) as client:
            timed(client, cases["search, whole store"])
            megabytes.append(server.megabytes())
            return timed(client, cases["read"])

    with ThreadPoolExecutor(CLIENTS) as clients:
        median = statistics.median(clients.map(search_then_read, range(2 * calls)))
    click.echo(f"{f'read while {CLIENTS} clients search':34}{median:8.1f} ms")
    click.echo(f"Peak memory: {max(megabytes):.0f} MB")


@click.command(help=__doc__)
@folders_argument
@click.option("--entries", type=click.IntRange(len(PROJECTS)), default=10_000, show_default=True)
@click.option("--calls", type=click.IntRange(1), default=60, show_default=True)
@click.option("--seed", default=1, show_default=True)
@click.option("--keep", type=click.Path(file_okay=False, path_type=Path), help="A folder.")
@click.option("--url", help="Such as http://127.0.0.1:3030.")
@click.option("--token", default=KEY)
@click.option("--pid", type=int)
def main(folders, entries, calls, seed, keep, url, token, pid) -> None:
    if bool(url) != bool(pid):
        raise click.UsageError("Give --url and --pid together.")
    if url and keep:
        raise click.UsageError("Give --url or --keep, not both.")
    work = Workload(folders, seed)
    with ExitStack() as stack:
        folder = keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        use_database(database := folder / str(entries) / "munin.db")
        os.environ.setdefault("MUNIN_EMBEDDINGS_CACHE_DIR", str(MODELS))
        if keep:
            if not (finished := database.with_name("finished")).exists():
                shutil.rmtree(database.parent, ignore_errors=True)
                asyncio.run(large_store.fill(Workload(folders, 0).entries(entries), entries))
                finished.touch()
            entries = 0
        server = Server(SimpleNamespace(pid=pid), url) if url else stack.enter_context(serving())
        measure(server, token, work, entries, calls)


if __name__ == "__main__":
    main()
