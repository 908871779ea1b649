"""The configured embedder and reranker, wherever they run."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Protocol

import numpy as np

from munin_py.core.embedding import ModelFault, local
from munin_py.core.embedding.catalogue import CATALOGUE
from munin_py.core.embedding.local import Floats
from munin_py.core.embedding.sources import source_of
from munin_py.ground.settings import Settings
from munin_py.ground.settings.embeddings import Embeddings, Reranking

# Texts with nothing in common, to learn what "unrelated" looks like to a model. They are questions
# and notes as they are embedded, since some models find any two plain sentences alike.
UNRELATED = [
    "when does the ferry leave",
    "quarterly revenue",
    "who tunes the cello",
    "null pointer in the parser",
    "how do I cook lentils",
    "which goalkeeper saved the penalty",
    "geology: Glaciers carved this valley.",
    "health: Take one tablet after meals.",
    "law: The court dismissed the appeal.",
    "family: Our toddler learned to whistle.",
    "workshop: Sand the oak, then oil it.",
    "astronomy: Jupiter has dozens of moons.",
]

ReadQuery = tuple[Floats, dict[str, Floats]]
"""A query's vector, and what each word as written adds to it, if the model can say."""


class Backend(Protocol):
    identity: str

    async def embed(self, texts: Sequence[str], *, urgent: bool) -> Floats: ...

    async def rest(self) -> None: ...

    async def close(self) -> None: ...


class Reranker(Protocol):
    async def judge(self, query: str, passages: Sequence[str]) -> list[float]:
        """A score for each passage: the higher, the better it answers the query."""

    async def close(self) -> None: ...


class Embedder:
    """Unit vectors for queries and passages."""

    def __init__(self, backend: Backend, chosen: Embeddings) -> None:
        self._backend = backend
        self.chosen = chosen
        self._dimensions: int | None = None

    @property
    def signature(self) -> str:
        """Vectors can be compared only when their signatures are equal."""
        return f"{self._backend.identity} {self._dimensions} {self.chosen.passage_prefix!r}"

    async def query(self, text: str) -> Floats:
        vectors = await self._backend.embed([self.chosen.query_prefix + text], urgent=True)
        return self._unit(vectors).ravel()

    def begin_query(self, text: str) -> Future[ReadQuery]:
        """Call it on the event loop. A thread can wait for the result, however busy the loop."""

        def with_words(vector: Floats, by_word: dict[str, Floats]) -> ReadQuery:
            kept = slice(self.chosen.dimensions)
            return self._unit(vector[None]).ravel(), {word: v[kept] for word, v in by_word.items()}

        async def without_words() -> ReadQuery:
            return await self.query(text), {}

        if isinstance(self._backend, local.LocalEmbedder):
            return self._backend.begin_with_words(self.chosen.query_prefix + text, with_words)
        return asyncio.run_coroutine_threadsafe(without_words(), asyncio.get_running_loop())

    async def passages(self, texts: Sequence[str]) -> Floats:
        prefixed = [self.chosen.passage_prefix + text for text in texts]
        return self._unit(await self._backend.embed(prefixed, urgent=False))

    def begin_passage(self, text: str) -> Future[Floats] | None:
        """For a thread that has other work meanwhile. None unless the model is in this process."""
        if isinstance(self._backend, local.LocalEmbedder):
            with suppress(RuntimeError):  # It has just been closed.
                return self._backend.begin(
                    self.chosen.passage_prefix + text, lambda v: self._unit(v[None]).ravel()
                )
        return None

    async def rest(self) -> None:
        """Free working memory, after a stretch of passages."""
        await self._backend.rest()

    async def unrelated(self) -> Floats:
        return await self.passages(UNRELATED)

    async def close(self) -> None:
        await self._backend.close()

    def _unit(self, vectors: Floats) -> Floats:
        vectors = vectors[:, : self.chosen.dimensions]
        self._dimensions = self._dimensions or vectors.shape[1]
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if vectors.shape[1] != self._dimensions or not (np.isfinite(lengths) & (lengths > 0)).all():
            raise ModelFault(f"{self.chosen.model} gave a vector that cannot be used.")
        return np.asarray(vectors / lengths)


async def open_embedder(settings: Settings, chosen: Embeddings) -> Embedder:
    """Load or reach the embedder, and prove that it answers."""
    backend: Backend
    if source := source_of(settings, chosen):
        known = CATALOGUE.get(chosen.model)
        pooling = chosen.pooling or (known.pooling if known else "mean")
        backend = local.LocalEmbedder(await local.load(source, chosen.threads), pooling)
    else:
        from munin_py.core.embedding.remote import RemoteEmbedder

        assert chosen.url
        backend = RemoteEmbedder(chosen.url, chosen.model, chosen.api_key)
    embedder = Embedder(backend, chosen)
    try:
        await embedder.passages(UNRELATED[:1])
    except BaseException:
        await embedder.close()
        raise
    return embedder


async def open_as_catalogued(settings: Settings, name: str) -> Embedder | None:
    """An embedder as a profile would run it, if it is on this machine and can be run."""
    threads = settings.of(Embeddings).threads
    chosen = Embeddings.model_construct(model=name, threads=threads)
    source = source_of(settings, chosen)
    assert source
    if await asyncio.to_thread(source.missing):
        return None
    try:
        return await open_embedder(settings, chosen)
    except ModelFault:
        return None


async def open_reranker(settings: Settings, chosen: Reranking) -> Reranker:
    """This downloads nothing, since a search is waiting."""
    if source := source_of(settings, chosen):
        missing = await asyncio.to_thread(source.missing)
        if missing and source.on_hub:
            raise ModelFault(f"{source.name} has not been downloaded yet.")
        return local.LocalReranker(await local.load(source, settings.of(Embeddings).threads))
    from munin_py.core.embedding.remote import RemoteReranker

    assert chosen.url
    return RemoteReranker(chosen.url, chosen.model, chosen.api_key)
