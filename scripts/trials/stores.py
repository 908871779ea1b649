"""A labelled collection in a real database, in this process. Databases and the models' answers
are kept in a folder, so that only the first run waits for them."""

import hashlib
import json
import os
import pickle
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import apsw
import click
import numpy as np
from datasets import Question, Store
from driving import use_database

from munin_py.core.access.caller import local_owner
from munin_py.core.memory.indexes import rebuild
from munin_py.core.memory.memory import Memory, open_memory
from munin_py.core.search.embedding_work import EmbeddingWork
from munin_py.core.search.models import Models
from munin_py.features import installed_features
from munin_py.ground.clock import Clock
from munin_py.ground.settings import Settings
from munin_py.tools.dispatch import dispatch
from munin_py.tools.tool import Call

MODELS = Path.home() / ".munin-memory/models"

folders_argument = click.argument(
    "folders", nargs=-1, required=True, type=click.Path(True, file_okay=False, path_type=Path)
)
keep_option = click.option(
    "--keep",
    type=click.Path(file_okay=False, path_type=Path),
    default=Path.home() / ".cache/munin-trials",
    show_default=True,
    help="Where databases and vectors are kept between runs.",
)


class Calendar(Clock):
    """Noon of a chosen day, moving on a millisecond with each look."""

    def go_to(self, day: str) -> None:
        noon = datetime.fromisoformat(f"{day}T12:00Z")
        self._now = max(noon, getattr(self, "_now", noon))

    def now(self) -> datetime:
        self._now += timedelta(milliseconds=1)
        return self._now


class Remembering:
    """A model that works out each answer once."""

    def __init__(self, model, name: str, cache: apsw.Connection) -> None:
        self._model, self._name, self._cache = model, name, cache

    def __getattr__(self, name: str):
        return getattr(self._model, name)

    async def passages(self, texts: Sequence[str]) -> np.ndarray:
        return np.concatenate([await self._once(self._model.passages, [text]) for text in texts])

    async def judge(self, query: str, texts: Sequence[str]) -> list[float]:
        return [(await self._once(self._model.judge, query, [text]))[0] for text in texts]

    async def _once(self, work: Callable[..., Awaitable], *given: object):
        key = hashlib.sha256(repr((self._name, work.__name__, given)).encode()).digest()
        known = self._cache.execute("SELECT answer FROM answers WHERE key = ?", (key,)).get
        if known is None:
            known = pickle.dumps(await work(*given))
            self._cache.execute("REPLACE INTO answers VALUES (?, ?)", (key, known))
        return pickle.loads(known)


@dataclass(frozen=True)
class OpenStore:
    call: Call
    labels: dict[str, list[str]]
    """By entry id."""

    async def ask(self, question: Question, **arguments: object) -> list[dict]:
        asked = {"query": question.text, **question.arguments, **arguments}
        return (await use(self.call, "memory_query", asked))["results"]


@asynccontextmanager
async def opened(store: Store, keep: Path) -> AsyncIterator[OpenStore]:
    folder = _folder(store, keep)
    labels, known = folder / "labels.json", {}
    if not labels.exists():
        shutil.rmtree(folder, ignore_errors=True)
        if store.first:
            async with opened(store.first, keep) as first:
                known = first.labels
            shutil.copytree(_folder(store.first, keep), folder)
            labels.unlink()
        folder.mkdir(parents=True, exist_ok=True)
    calendar = Calendar()
    calendar.go_to(store.writes[0].day)
    async with open_with_model(folder, keep, calendar) as call:
        if not labels.exists():
            labels.write_text(json.dumps(known | await _fill(call, store, calendar)))
        calendar.go_to(store.today)
        await embed_all(call.memory)
        yield OpenStore(call, json.loads(labels.read_text()))


def _folder(store: Store, keep: Path) -> Path:
    return keep / f"{store.name}-{hashlib.sha256(repr(store.writes).encode()).hexdigest()[:8]}"


@asynccontextmanager
async def open_with_model(folder: Path, keep: Path, calendar: Calendar) -> AsyncIterator[Call]:
    keep.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("MUNIN_EMBEDDINGS_CACHE_DIR", str(MODELS))
    use_database(folder / "munin.db")
    async with open_memory(Settings(), installed_features, calendar) as memory:
        call, models = Call(memory, local_owner("trial")), memory.part(Models)
        with closing(apsw.Connection(str(keep / "models.db"))) as cache:
            cache.set_busy_timeout(60_000)
            cache.pragma("journal_mode", "wal")
            cache.pragma("synchronous", "normal")
            cache.execute("CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, answer BLOB)")
            async with models.loaded():
                embedder = await models.load()
                models.embedder = Remembering(embedder, embedder.signature, cache)
                load_reranker = models.reranker

                async def reranker(chosen) -> Remembering:
                    return Remembering(await load_reranker(chosen), chosen.model, cache)

                models.reranker = reranker
                yield call


async def _fill(call: Call, store: Store, calendar: Calendar) -> dict[str, list[str]]:
    click.echo(f"Filling {store.name} with {len(store.writes)} entries.", err=True)
    labels = {}
    for write in store.writes:
        calendar.go_to(write.day)
        labels[(await use(call, write.tool, write.arguments))["id"]] = write.labels
    return labels


async def embed_all(memory: Memory) -> None:
    await rebuild(memory)
    work = memory.part(EmbeddingWork)
    embedder = await work.adopt()
    while await work.take_turn(embedder):
        pass


async def use(call: Call, tool: str, arguments: dict) -> dict:
    answer = (await dispatch(call, tool, arguments)).answer
    if not answer["ok"]:
        raise click.ClickException(f"{tool}: {answer['message']}")
    return answer
