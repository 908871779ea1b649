"""One search, from its words and vector to its ranked entries, in one read transaction."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from apsw import Connection

from munin_py.core.memory.reader import Reader
from munin_py.core.memory.replacements import newer_of
from munin_py.core.search.across_languages import credit_other_languages
from munin_py.core.search.answers import Asked
from munin_py.core.search.arrays import (
    NO_IDS,
    Mask,
    Records,
    among,
    as_json,
    distinct,
    places_by_id,
    select_ids,
)
from munin_py.core.search.candidates import Candidates, find_candidates
from munin_py.core.search.cues import Asks
from munin_py.core.search.dating import Dating
from munin_py.core.search.hits import (
    Ranking,
    Reason,
    by_score,
    freshness,
    hits_for,
    in_order,
    mark,
    with_reason,
)
from munin_py.core.search.index import IN_CHAT
from munin_py.core.search.present import put_present_first
from munin_py.core.search.query_vector import QueryVector
from munin_py.core.search.request import CANDIDATE_CAP, Question, Request, parse, tidy
from munin_py.core.search.scoring import Scoring, score
from munin_py.core.search.spreading import spread
from munin_py.core.search.terms import Term, TermIndex
from munin_py.core.search.upcoming import find_upcoming
from munin_py.core.search.vectors import Similarity, Space, cosines, stored_space, stored_vector
from munin_py.core.usage.buffer import Usage
from munin_py.ground.settings.search import Searching
from munin_py.ground.text.times import local_day

# How many weak matches are given: by themselves, and beside strong ones.
WEAK_ALONE, WEAK_BESIDE_STRONG = 3, 5

PHRASE, LONE_WORD = 2.5, 5.0
DEEP_BREADTH = 4
# What a standard deviation of a reranker's score is worth.
# In chats it would rather have the assistant's fluent answer than what the person said.
RERANKER, RERANKER_IN_CHATS = 0.8, 0.25

# At the default recency weight this is worth a twentieth of one rare word; at 1, a whole one.
FRESHNESS = 4.0
STATE = 0.05
USED = 0.25
LEADERS = 30

CONTENDERS = 5
SAME_SUBJECT = 0.5

Reranked = Mapping[int, float] | None
"""A reranker's scores, by `seq`."""


@dataclass
class SearchState:
    request: Request
    candidates: Candidates
    ranking: Ranking
    hits: Records
    """Best first, one for each entry. A step may drop, move and add hits among the candidates."""


def _run_steps(reader: Reader, search: SearchState) -> Records:
    for feature in reader.memory.features:
        for step in feature.search_steps:
            step(reader, search)
    return search.hits


def browse(reader: Reader, request: Request) -> Ranking:
    """The newest entries that pass the filters."""
    with find_candidates(reader, request.filters, searching=False) as candidates:
        return _browse(reader, request, candidates)


def _browse(reader: Reader, request: Request, candidates: Candidates) -> Ranking:
    firsts = candidates.firsts & ~candidates.expired
    newest = candidates.best(candidates.cards["dated"], firsts, CANDIDATE_CAP)
    ranking = Ranking(
        in_order(hits_for(candidates.cards, newest)),
        mode=None,
        made_at=reader.now,
        truncated=int(np.count_nonzero(firsts)) > CANDIDATE_CAP,
        expired=int(np.count_nonzero(candidates.firsts & candidates.expired)),
        withheld=candidates.withheld,
    )
    ranking.hits = _run_steps(reader, SearchState(request, candidates, ranking, ranking.hits))
    newer = newer_of(reader, ranking.hits["entry"].tolist(), as_of=request.filters.as_of)
    ranking.newer = {seq: found.mark for seq, found in newer.items()}
    return ranking


def rank(
    reader: Reader,
    request: Request,
    query: QueryVector | None,
    reranked: Reranked = None,
) -> Ranking:
    """Without a vector that fits the stored vectors, the search is by keyword."""
    with find_candidates(reader, request.filters, searching=True) as candidates:
        return _rank(reader, request, candidates, query, reranked)


def _rank(
    reader: Reader,
    request: Request,
    candidates: Candidates,
    query: QueryVector | None,
    reranked: Reranked,
) -> Ranking:
    question = parse(
        request.query or "",
        local_day(reader.now, reader.zone),
        reader.settings.of(Searching).languages,
    )
    space = stored_space(reader.db)
    if not (query and space and space.signature == query.signature):
        query = None

    @cache
    def by_meaning() -> Similarity | None:
        """Asked for as late as can be, since the model may still be reading the query."""
        return Similarity(candidates, space, *query.result()) if query and space else None

    ranking = Ranking(
        hits_for(candidates.cards, NO_IDS),
        mode=request.mode if query else "lexical",
        made_at=reader.now,
        withheld=candidates.withheld,
        period=question.period,
    )
    if not candidates.size:
        return ranking

    upcoming = find_upcoming(reader, request, candidates, by_meaning)
    if upcoming and (period := upcoming.ahead.period) and period.phrase:
        question, ranking.period = replace(question, period=period).apart_from_period(), period

    hits, terms = _matches(reader, request, question, candidates, by_meaning, ranking)
    similarity = by_meaning()
    hits = _one_for_each(in_order(hits))
    expired = candidates.expired[hits["passage"]]
    ranking.expired = int(np.count_nonzero(expired & ~with_reason(hits, Reason.WEAK)))
    if reranked:
        ranking.reranked = True
        scores = np.array([reranked.get(seq, np.nan) for seq in hits["entry"].tolist()])
        in_chat = candidates.have(IN_CHAT, hits["passage"])
        hits["score"] += np.where(in_chat, RERANKER_IN_CHATS, RERANKER) * np.nan_to_num(scores)
        mark(hits, ~np.isnan(scores), Reason.RERANKED)
    hits = by_score(tie_break(reader, candidates, hits.compress(~expired), request.recency_weight))
    if request.deep and not reranked:
        ranking.shortlist = hits[:CANDIDATE_CAP].copy()
    if Asks.MANY in question.asks:
        hits = spread(hits, similarity)
    if question.asks_for_the_latest:
        hits = latest_first(reader.db, hits, similarity.space if similarity else None)
    hits = _run_steps(reader, SearchState(request, candidates, ranking, hits))
    if upcoming:
        hits = _one_for_each(upcoming.put_first(reader, hits, ranking))
    hits = _few_weak(hits, deep=request.deep)
    asked = Asked(tidy(request.query or ""), terms, candidates, similarity)
    if not (upcoming and upcoming.is_the_whole_answer):
        hits = put_present_first(reader, request.filters, asked, ranking, hits)
        if with_reason(hits, Reason.WEAK).all():  # as they may only now have been judged
            hits = _few_weak(hits, deep=request.deep)
    if request.pulled_in:
        hits = _one_for_each(np.concatenate([_pulled_in(candidates, request.pulled_in), hits]))
    ranking.hits, ranking.truncated = hits[:CANDIDATE_CAP].copy(), len(hits) > CANDIDATE_CAP
    return ranking


def _one_for_each(hits: Records) -> Records:
    """Each entry's first hit."""
    entries = hits["entry"]
    return hits.compress(places_by_id(entries).take(entries) == np.arange(1, len(hits) + 1))


def _pulled_in(candidates: Candidates, entries: tuple[int, ...]) -> Records:
    hits = hits_for(candidates.cards, candidates.firsts_of(np.array(entries)))
    hits["reasons"] = Reason.PULLED_IN.value
    place = {seq: at for at, seq in enumerate(entries)}
    return hits[np.argsort([place[seq] for seq in hits["entry"].tolist()])]


def _few_weak(hits: Records, *, deep: bool) -> Records:
    weak = with_reason(hits, Reason.WEAK)
    allowed = (WEAK_ALONE if weak.all() else WEAK_BESIDE_STRONG) * (2 if deep else 1)
    return hits.compress(~weak | (weak.cumsum() <= allowed))


def _matches(
    reader: Reader,
    request: Request,
    question: Question,
    candidates: Candidates,
    by_meaning: Callable[[], Similarity | None],
    ranking: Ranking,
) -> tuple[Records, list[Term]]:
    """Hits in no order, perhaps several for an entry, and the words that were looked for.
    How it went is noted in `ranking`."""
    bonus = np.zeros(len(candidates.included), np.float32)
    dating = None
    if question.period:
        dating = Dating.of(candidates, question.period, reader.zone)
        dating.add_to(bonus)
    bare = question.apart_from_period()
    if dating and (dating.dated | dating.naming).any():
        question = bare

    term_index = TermIndex(reader.db, candidates, synonyms=ranking.mode != "lexical")
    terms = term_index.terms(question)
    ranking.corrections = term_index.corrections
    quoted = [term_index.phrase(phrase) for phrase in question.phrases]
    having_all = candidates.having_all([t.passages for t in terms if t.required] + quoted)
    phrased = NO_IDS
    if ranking.mode != "semantic":
        in_wording = [term for term in terms if term.word in question.wording]
        pasted = len(question.wording) > 1 and len(having_all) and in_wording
        verbatim = term_index.pasted(question.wording, in_wording) if pasted else NO_IDS
        phrased = distinct(np.concatenate([verbatim, *quoted]))
        bonus[phrased] += PHRASE

    if (similarity := by_meaning()) is None:
        strict = bool(quoted or len(having_all))
        eligible = candidates.mask(term.passages for term in terms)
        if strict:
            eligible &= candidates.whole(having_all)
        ranking.relaxed = not strict and bool(eligible.any())
        if dating and bare.is_vague and not quoted:
            eligible |= dating.dated | dating.naming
    elif request.require_lexical_match:
        eligible = candidates.mask(term.passages for term in terms)
    else:
        eligible = candidates.included if ranking.mode == "hybrid" else similarity.embedded

    if ranking.mode == "semantic":
        terms = []
    # A lone word is its own phrase. If it is misspelt or foreign, its vector is only noise.
    elif similarity and terms and len(question.wording) == len(question.keywords) == 1:
        bonus[terms[0].passages] += LONE_WORD

    breadth = DEEP_BREADTH if request.deep else 1
    scoring = Scoring(
        candidates, term_index, terms, similarity, eligible, bonus, question.asks, breadth
    )
    hits = score(reader.db, scoring)
    if similarity and (offered := reader.settings.of(Searching)).multilingual:
        credit_other_languages(reader.db, hits, question, similarity, offered.languages)
    mark(hits, among(phrased, hits["passage"]), Reason.PHRASE, strong=True)
    if dating:
        matched = np.zeros(len(hits))
        for term in terms:
            matched += among(term.passages, hits["passage"])
        confined = dating.confine(hits, matched, vague=bare.is_vague)
        ranking.period_applied = confined is not None
        hits = hits if confined is None else confined
    keep: Mask = hits["reasons"] != Reason.WEAK.value
    if distance := reader.settings.of(Searching).semantic_max_distance:
        keep &= with_reason(hits, Reason.WORDS) | ~(hits["cosine"] < 1 - distance**2 / 2)
    return hits.compress(keep), terms


def tie_break(
    reader: Reader, candidates: Candidates, hits: Records, recency_weight: float
) -> Records:
    """Add the tie-breakers to hits that are in order."""
    hits["tie_break"] = FRESHNESS * recency_weight**2 * freshness(hits["dated"], reader.now)
    leaders = hits[:LEADERS]
    recent = reader.memory.part(Usage).unstored_openings
    stored = """
        (SELECT coalesce(sum(opened), 0) FROM impressions WHERE entry = value)
        + 2 * (SELECT count(*) FROM feedback WHERE entry = value)
    """
    earlier = select_ids(reader.db, stored, "json_each(?)", as_json(leaders["entry"]))
    uses = earlier + [recent.get(seq, 0) for seq in leaders["entry"].tolist()]
    is_state = candidates.are_states(leaders["passage"])
    leaders["tie_break"] += STATE * is_state + USED * uses / (uses + 2)
    mark(leaders, uses > 0, Reason.USED_BEFORE)
    hits["score"] += hits["tie_break"]
    return hits


def latest_first(db: Connection, hits: Records, space: Space | None) -> Records:
    """For a question about the present: of the best hits on one subject, the newest leads."""
    leaders = hits[:CONTENDERS]
    if len(leaders) < 2:
        return hits
    vector = stored_vector(db, leaders["passage"][:1]) if space else None
    if space and vector is not None:
        same = space.closeness(cosines(db, vector, leaders["passage"])) >= SAME_SUBJECT
    else:
        same = ~with_reason(leaders, Reason.WEAK) & (leaders["score"] >= leaders["score"][0] / 2)
    same[0] = True
    newest = max(same.nonzero()[0], key=lambda at: (leaders["dated"][at], leaders["entry"][at]))
    if newest:
        weak = leaders["reasons"][0] & Reason.WEAK.value
        reasons = leaders["reasons"][newest] & (~Reason.WEAK).value
        leaders["reasons"][newest] = reasons | weak | Reason.LATEST.value
        leaders["score"][newest] = leaders["score"][0]
        leaders[: newest + 1] = np.roll(leaders[: newest + 1], 1)
    return hits
