"""How search by meaning is doing, for memory_health, memory_status and the owner."""

from collections.abc import Iterator
from typing import TypedDict

from apsw import Connection

from munin_py.core.memory.features import Problem
from munin_py.core.memory.memory import Memory
from munin_py.core.memory.reader import Reader
from munin_py.core.search.index import NOT_YET_CHANGED
from munin_py.core.search.models import Models
from munin_py.ground.settings.search import Searching

DISPLACED = "Another process has changed this database over to a different embedding model."


class Counts(TypedDict):
    """Of entries. One is pending until its last passage is embedded."""

    pending: int
    processing: int
    generated: int
    failed: int
    withheld: int
    total: int


class EmbeddingHealth(TypedDict):
    model: str
    dtype: str | None
    counts: Counts
    coverage_pct: float
    reembed_in_progress: bool
    stuck: bool
    circuit_breaker: str
    embedding_available: bool
    status_reason: str


def embedding(reader: Reader) -> EmbeddingHealth:
    db, models = reader.db, reader.memory.part(Models)
    changing = models.changing and not models.change_fault
    counts = count_entries(db, changing=changing)
    trouble = _trouble(reader)
    replacing = changing or bool(
        counts["pending"] and db.execute("SELECT replacing FROM vector_space").get
    )
    if not models.chosen.enabled:
        reason = "Switched off by MUNIN_EMBEDDINGS_ENABLED, so search is by keyword."
    elif trouble or not models.embedder:
        reason = trouble or "The model is not loaded in this process yet."
    elif models.changing and models.change_fault:
        reason = f"{models.embedder.chosen.model} is still in use. {models.change_fault}"
    elif not models.changing and _stored_signature(db) != models.embedder.signature:
        reason = "The model is loaded, but the database is not set up for it yet."
    else:
        reason = (
            "The model has changed, and entries are being embedded anew." if replacing else "ok"
        )
    return {
        "model": models.chosen.model,
        "dtype": None if models.chosen.url else models.chosen.dtype,
        "counts": counts,
        "coverage_pct": round(100 * counts["generated"] / counts["total"], 1)
        if counts["total"]
        else 100.0,
        "reembed_in_progress": replacing,
        "stuck": bool(counts["pending"] and trouble),
        "circuit_breaker": "tripped" if models.tripped else "healthy",
        "embedding_available": models.available and trouble != DISPLACED,
        "status_reason": reason,
    }


def count_entries(db: Connection, *, changing: bool = False) -> Counts:
    """During a change of model, what the new one has yet to read is pending."""
    waiting = (
        f"passages WHERE {NOT_YET_CHANGED}"
        if changing
        else "unembedded CROSS JOIN passages ON id = passage"
    )
    total, pending, failed, withheld = db.execute(
        f"""
        WITH waiting AS (SELECT DISTINCT entry FROM {waiting}),
        passed_over AS (
            SELECT min(reason) AS reason FROM set_aside CROSS JOIN passages ON id = passage
            WHERE entry NOT IN waiting GROUP BY entry
        )
        SELECT (SELECT coalesce(sum(states + logs), 0) FROM totals), (SELECT count(*) FROM waiting),
            count(*) FILTER (WHERE reason = 'failed'), count(*) FILTER (WHERE reason = 'withheld')
        FROM passed_over
        """
    ).get
    generated = total - pending - failed - withheld
    return Counts(
        pending=pending,
        processing=0,  # a batch counts as pending until it is stored
        generated=generated,
        failed=failed,
        withheld=withheld,
        total=total,
    )


def abilities(memory: Memory) -> dict[str, bool]:
    available, offered = memory.part(Models).available, memory.settings.of(Searching)
    return {
        "embeddings": available,
        "semantic_search": available and offered.semantic_enabled,
        "hybrid_search": available and offered.hybrid_enabled,
    }


def problems(reader: Reader) -> Iterator[Problem]:
    if trouble := _trouble(reader):
        fix = "Give every process the same MUNIN_EMBEDDINGS_ settings, and restart."
        yield Problem(
            "search_by_meaning",
            "Search by meaning is not working, so search is by keyword.",
            f"{trouble} {fix}" if trouble == DISPLACED else trouble,
        )
    models = reader.memory.part(Models)
    if models.change_fault:
        effect = (
            "The search model cannot be changed yet, so the earlier one is still in use."
            if models.changing
            else "The reranker is not ready, so searches do without it."
        )
        yield Problem("search_model", effect, models.change_fault)


def _trouble(reader: Reader) -> str | None:
    models = reader.memory.part(Models)
    if models.adopted and _stored_signature(reader.db) != models.adopted and not models.changing:
        return DISPLACED
    return models.fault


def _stored_signature(db: Connection) -> str | None:
    signature: str | None = db.execute("SELECT signature FROM vector_space").get
    return signature
