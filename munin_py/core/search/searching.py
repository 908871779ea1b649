"""The ways into search, for tools, pages, hooks and other features.

This module loads numpy, so import it where it is used.
"""

import asyncio
import unicodedata
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from munin_py.core.access.caller import Caller
from munin_py.core.embedding import ModelFault
from munin_py.core.embedding.catalogue import CATALOGUE, model_of
from munin_py.core.embedding.models import Embedder
from munin_py.core.memory.entry import Entry
from munin_py.core.memory.memory import Memory
from munin_py.core.memory.reader import Reader
from munin_py.core.search.arrays import select_ids
from munin_py.core.search.candidates import find_candidates
from munin_py.core.search.embedding_work import EmbeddingWork
from munin_py.core.search.hits import Hit, Ranking, open_hits
from munin_py.core.search.models import Models
from munin_py.core.search.query_vector import NotYetEmbedded, QueryVector
from munin_py.core.search.ranking import Reranked, browse, rank
from munin_py.core.search.request import Filters, Request, tidy
from munin_py.core.search.reranking import rerank
from munin_py.core.search.unread_languages import UnreadLanguages, remedy, unread_notice
from munin_py.core.search.vectors import Similarity, stored_space, stored_vector
from munin_py.ground.settings.search import Searching

MEASURED_FOR_SIMILAR = 100
REMOTE_AT_ONCE = 8


@dataclass(frozen=True)
class Found:
    hits: list[Hit]
    ranking: Ranking
    """All that matched, and how the search was made."""


@dataclass(frozen=True)
class Similar:
    entry: Entry
    closeness: float
    """About 0 for unrelated entries and 1 for the same text."""


async def search(
    memory: Memory, caller: Caller, request: Request, limit: int = 10, *, whole: bool = False
) -> Found:
    """The best entries that the caller may see, `whole` for whoever needs more than the excerpts.

    A missing model is never an error.
    """
    models, fallback_reason = memory.part(Models), None

    def find(reader: Reader, vector: QueryVector | None, reranked: Reranked = None) -> Found:
        if request.query:
            ranking = rank(reader, request, vector, reranked)
        else:
            ranking = browse(reader, request)
        if request.query and (unread := memory.part(UnreadLanguages).seen_by(reader)):
            ranking.warnings.append(f"{unread_notice(unread)} {remedy(memory.settings)}")
        return Found(open_hits(reader, ranking.hits[:limit], whole=whole), ranking)

    def find_if_embedded(reader: Reader, vector: QueryVector) -> Found | None:
        # Raised across threads, it would keep the search's arrays until the collector came.
        with suppress(NotYetEmbedded):
            return find(reader, vector)
        return None

    async def find_with(embedder: Embedder | None) -> tuple[Found, QueryVector | None]:
        if embedder is None:
            return await memory.scan(caller, find, None), None
        # Or all of one credential's questions would be before another's in the model's queue.
        async with memory.queue(caller, "search", REMOTE_AT_ONCE if embedder.chosen.url else 1):
            vector = QueryVector(embedder, tidy(request.query or ""))
            try:
                if not (found := await memory.scan(caller, find_if_embedded, vector)):
                    await asyncio.wrap_future(vector.embedding)
            finally:
                vector.embedding.cancel()
            return found or await memory.scan(caller, find, vector), vector

    try:
        found, vector = await find_with(await _embedder_for(memory, request))
    except ModelFault as fault:
        models.failed(fault)
        fallback_reason = "embedding_generation_failed"
        found, vector = await find_with(None)
    # The store may have changed over to another model since the query was embedded.
    missed = vector if found.ranking.mode == "lexical" else None
    if missed and (other := models.other_than(missed.signature)):
        with suppress(ModelFault):
            found, vector = await find_with(other)
    # Ranked again rather than reordered, so that every step after scoring has the last word.
    if request.deep:
        if scores := await rerank(memory, caller, request.query or "", found.ranking):
            found = await memory.scan(caller, find, vector, scores)
        else:  # An entry may have been forgotten while the reranker was awaited.
            hits = await memory.read(caller, open_hits, found.ranking.hits[:limit], whole=whole)
            found = Found(hits, found.ranking)
    ranking = found.ranking
    if request.query and ranking.mode != request.mode:
        ranking.fallback_reason = fallback_reason or f"{request.mode}_unavailable"
        ranking.warnings.append("Search by meaning is not available, so this was by keyword.")
    return found


def similar(
    reader: Reader, entry: Entry, limit: int = 10, filters: Filters | None = None
) -> list[Similar]:
    """Visible entries that read like this one, nearest first; none until it is embedded.

    It uses stored vectors, so needs no model. Call it through `Memory.scan`.
    """
    db, space = reader.db, stored_space(reader.db)
    vector = stored_vector(db, select_ids(db, "id", "passages WHERE entry = ?", entry.seq))
    if space is None or vector is None:
        return []
    closeness: dict[int, float] = {}
    with find_candidates(reader, filters or Filters(), searching=False) as candidates:
        similarity = Similarity(candidates, space, vector)
        others = similarity.embedded & ~candidates.whole(np.array([entry.seq]))
        measured = MEASURED_FOR_SIMILAR + 4 * limit
        nearest = np.sort(candidates.best(similarity.z_score, others, measured))
        similarity.measure(nearest)
        nearest = nearest[np.argsort(-similarity.z_score[nearest], kind="stable")]
        entries = candidates.entries_of(nearest)
    for seq, near in zip(entries, similarity.closeness(nearest), strict=True):
        closeness.setdefault(int(seq), float(near))
    found: list[Similar] = []
    for seq, near in closeness.items():
        other = reader.at(seq) if len(found) < limit else None
        if other and ((filters and filters.include_expired) or not other.is_expired(reader.now)):
            found.append(Similar(other, near))
    return found


async def _embedder_for(memory: Memory, request: Request) -> Embedder | None:
    if not request.query or request.mode == "lexical":
        return None
    offered, models = memory.settings.of(Searching), memory.part(Models)
    if not (offered.hybrid_enabled if request.mode == "hybrid" else offered.semantic_enabled):
        return None
    if request.waits:
        await memory.part(EmbeddingWork).catch_up()
    if models.embedder is None or models.tripped:
        return None
    known = CATALOGUE.get(model_of(models.embedder.signature) or "")
    if known and not known.multilingual and not _has_latin_letters(request.query):
        return None
    return models.embedder


def _has_latin_letters(query: str) -> bool:
    """Or no letters at all. To an English model, all text in another script reads alike."""
    letters = [character for character in query if character.isalpha()]
    return not letters or any("LATIN" in unicodedata.name(letter, "") for letter in letters)
