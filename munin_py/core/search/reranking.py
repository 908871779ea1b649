"""A deep search's second opinion, from a model that reads the query and a passage together."""

import numpy as np

from munin_py.core.access.caller import Caller
from munin_py.core.access.levels import Level
from munin_py.core.embedding import ModelFault
from munin_py.core.embedding.catalogue import chosen_reranker
from munin_py.core.memory.memory import Memory
from munin_py.core.memory.reader import Reader
from munin_py.core.search.arrays import Records
from munin_py.core.search.hits import Ranking, open_hits
from munin_py.core.search.index import with_place
from munin_py.core.search.models import Models, sendable
from munin_py.core.search.request import tidy

QUERY_CHARS = 300
QUESTION_CHARS = 160


async def rerank(memory: Memory, caller: Caller, query: str, ranking: Ranking) -> dict[int, float]:
    """By `seq`, how the best hits compare. It is in z-scores, since models differ in scale."""
    if not (chosen := chosen_reranker(memory.settings)) or ranking.shortlist is None:
        return {}
    leaders = ranking.shortlist[: chosen.candidates]
    texts = await memory.read(caller, _texts, leaders, sendable(chosen))
    if len(texts) < 2:
        return {}
    try:
        reranker = await memory.part(Models).reranker(chosen)
        scores = np.array(await reranker.judge(tidy(query)[:QUERY_CHARS], list(texts.values())))
    except ModelFault as fault:
        cause = f" {fault.message}" if caller.is_owner else ""
        ranking.warnings.append(f"The results are not reranked.{cause}")
        return {}
    z_scores = (scores - scores.mean()) / (scores.std() + 1e-9)
    return dict(zip(texts, z_scores.tolist(), strict=True))


def _texts(reader: Reader, hits: Records, ceiling: Level) -> dict[int, str]:
    """What the reranker reads of each entry: its passage, after the question that it answers."""
    replies_to = dict(hits[["entry", "replies_to"]].tolist())
    texts = {}
    for hit in open_hits(reader, hits):
        if hit.entry.level <= ceiling:
            asked = reader.select("seq = ? AND level <= ?", replies_to[hit.entry.seq], ceiling)
            lines = [question.content[-QUESTION_CHARS:] for question in asked]
            texts[hit.entry.seq] = "\n".join([*lines, with_place(hit.entry, hit.text)])
    return texts
