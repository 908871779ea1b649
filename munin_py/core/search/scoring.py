"""Relevance: a weighted sum of evidence, worked out roughly for all and fully for the best."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from apsw import Connection

from munin_py.core.search.arrays import (
    NO_IDS,
    Floats,
    Ints,
    Mask,
    Records,
    among,
    distinct,
    look_up,
    places_by_id,
)
from munin_py.core.search.candidates import Candidates
from munin_py.core.search.cues import PREFERRING, Asks
from munin_py.core.search.hits import Reason, hits_for, mark
from munin_py.core.search.index import IN_CHAT, OPENING_MARK, Trait
from munin_py.core.search.request import CANDIDATE_CAP
from munin_py.core.search.terms import Term, TermIndex
from munin_py.core.search.threads import STEPS, Threads, threads_of
from munin_py.core.search.vectors import TYPICAL_DEVIATION, Similarity
from munin_py.core.search.weights import IN_CHATS, IN_THREADS, WEIGHTS
from munin_py.ground.text.words import words

Evidence = dict[str, Floats | Mask]

# A passage that has every word but no vector yet is taken to stand this far above the mean.
PRESUMED_Z_SCORE = 3.5
# Closeness plus this share of coverage must reach STRONG, or the match is weak. The bar rises
# with the number of candidates, since the more there are, the nearer one comes by chance.
COVERAGE_AS_CLOSENESS = 0.4
STRONG_SIZES, STRONG = (20, 100), (0.25, 0.3)
STRONG_COVERAGE_ALONE = 0.25
NEAR_ENOUGH = 0.1
# Below this closeness, some of the query's words count for less, down to the given share.
AGREEMENT, LEAST_AGREEMENT = 0.25, 0.3

# How many passages have their vector measured: this many, and this share of the candidates.
MEASURED = 120
MEASURED_SHARE = 0.004
# The best passages, whose neighbours are scored too.
EXPANDED = 30
# Of a long entry, only passages this near its best estimate are scored in full.
RIVAL_MARGIN = 5.0
# What words and meaning count for in the first estimate, which only chooses the pool.
ESTIMATED_WORDS, ESTIMATED_COVERAGE, ESTIMATED_MEANING = 3.35, 1.8, 1.3
ESTIMATED_ASSISTANT = -2.5
# For an assistant's message on the subject, when that is asked for. Too few ask it to fit this.
ASSISTANT_ASKED = 6.5
# Lengths in words: below the first or above the last, length says no more.
SHORT, USUAL, LONG = 4, 15, 40


@dataclass(frozen=True)
class Scoring:
    """What is known before scoring. Arrays are indexed by passage id."""

    candidates: Candidates
    term_index: TermIndex
    terms: list[Term]
    similarity: Similarity | None
    eligible: Mask
    bonus: Floats
    asks: Asks
    breadth: int
    nearest_note: float | None = None
    """When chats are scored after notes: the closeness of the best of those."""

    def among(self, part: Candidates) -> "Scoring":
        return replace(
            self,
            candidates=part,
            terms=[term.among(part) for term in self.terms],
            similarity=self.similarity.among(part) if self.similarity else None,
            eligible=self.eligible & part.included,
        )

    @cached_property
    def idfs(self) -> Floats:
        return np.array([term.idf for term in self.terms], np.float32)

    @cached_property
    def total_idf(self) -> float:
        return sum(term.idf for term in self.terms) or 1.0

    @cached_property
    def scale(self) -> float:
        """Words count for more in a long query, but not in proportion."""
        return float(max(self.total_idf, 0.5) ** 0.4)

    @property
    def wants_the_person(self) -> bool:
        """Whether their own words come before an assistant's."""
        return not self.asks & (Asks.ASSISTANT | Asks.SUMMARY)


def score(db: Connection, scoring: Scoring) -> Records:
    """A hit for each promising passage, in no order. One entry may have several."""
    if not (parts := scoring.candidates.notes_and_chats):
        return _score_part(db, scoring)
    notes, chats = map(scoring.among, parts)
    hits = _score_part(db, notes)
    hits = np.concatenate(
        [hits, _score_part(db, replace(chats, nearest_note=_nearest(notes, hits)))]
    )
    if scoring.similarity and notes.similarity and chats.similarity:
        scoring.similarity.join(notes.similarity, chats.similarity)
    return hits


def _nearest(scoring: Scoring, hits: Records) -> float | None:
    """The closeness of the nearest of these, if any has a vector."""
    if not (scoring.similarity and scoring.similarity.embedded[hits["passage"]].any()):
        return None
    return float(np.nanmax(scoring.similarity.closeness(hits["passage"])))


def _score_part(db: Connection, scoring: Scoring) -> Records:
    candidates, similarity = scoring.candidates, scoring.similarity
    estimates = _estimates(scoring)
    count = scoring.breadth * MEASURED + int(MEASURED_SHARE * candidates.size)
    pool = _pool(
        candidates, scoring.eligible & ~candidates.expired, estimates, count if similarity else 0
    )
    leaders = pool[: EXPANDED * scoring.breadth]
    threads = threads_of(db, candidates, leaders)
    neighbours = threads.around(leaders).ravel() if threads else NO_IDS
    neighbours = neighbours[scoring.eligible[neighbours]]
    expired = _pool(candidates, scoring.eligible & candidates.expired, estimates, 0)
    measured = distinct(np.concatenate([pool[:count], neighbours, expired[:count]]))
    pool = distinct(np.concatenate([pool, neighbours, expired]))
    return _score_pool(scoring, pool, measured, threads)


def _saturated(counts: Floats, length_ratio: Floats, k1: float, b: float) -> Floats:
    """BM25's term frequency."""
    return counts * (k1 + 1) / (counts + k1 * (1 - b + b * length_ratio))


def _in_passages(counts: Floats, length_ratio: Floats) -> Floats:
    return _saturated(counts, length_ratio, 0.9, 0.3)


def _estimates(scoring: Scoring) -> Floats:
    candidates, similarity = scoring.candidates, scoring.similarity
    rows = candidates.rows
    of_rows = ESTIMATED_MEANING * similarity.z_score[rows] if similarity else np.float32(0)
    of_rows += scoring.bonus[rows]
    estimates = candidates.by_id(of_rows)
    weight = ESTIMATED_WORDS / scoring.scale + ESTIMATED_COVERAGE / scoring.total_idf
    for term in scoring.terms:
        saturation = _in_passages(term.counts, candidates.length_ratio(term.passages))
        np.add.at(estimates, term.passages, weight * term.idf * saturation)
    if scoring.wants_the_person and candidates.chats.any():
        estimates[candidates.where(candidates.have(Trait.BY_ASSISTANT, rows))] += (
            ESTIMATED_ASSISTANT
        )
    return estimates


def _pool(candidates: Candidates, eligible: Mask, estimates: Floats, at_least: int) -> Ints:
    """The better passages of the best entries, in order: more than the cap, to know of a cut."""
    if not eligible.any():
        return NO_IDS
    count = max(CANDIDATE_CAP * 3 // 2, at_least)
    leading = _best_first(candidates.best(estimates, eligible, count), estimates)
    entries, estimated = candidates.entries_of(leading), estimates[leading]
    first = places_by_id(entries).take(entries) - 1
    pool: Ints = leading[estimated >= estimated.take(first) - RIVAL_MARGIN]
    if len(leading) < count or np.count_nonzero(first == np.arange(count)) > CANDIDATE_CAP:
        return pool
    # A few long entries have filled it. With all their passages, the others could be 100,000.
    others = _one_of_each(candidates, eligible & ~candidates.whole(entries), estimates)
    return np.concatenate([pool, _best_first(others, estimates)[:CANDIDATE_CAP]])


def _best_first(passages: Ints, estimates: Floats) -> Ints:
    return passages[np.argsort(-estimates[passages], kind="stable")]


def _one_of_each(candidates: Candidates, eligible: Mask, estimates: Floats) -> Ints:
    """The best passage of each entry."""
    passages = eligible.nonzero()[0]
    entries, estimated = candidates.entries_of(passages), estimates[passages]
    highest = np.full(entries.max(initial=0) + 1, -np.inf, estimates.dtype)
    np.maximum.at(highest, entries, estimated)
    is_highest = estimated == highest[entries]
    chosen = np.zeros(len(highest), np.intp)
    chosen[entries[is_highest]] = passages[is_highest]
    return chosen[chosen > 0]


def _score_pool(scoring: Scoring, pool: Ints, measured: Ints, threads: Threads | None) -> Records:
    candidates, similarity = scoring.candidates, scoring.similarity
    by_term = np.zeros((len(scoring.terms), len(pool)), np.float32)
    for row, term in zip(by_term, scoring.terms, strict=True):
        row[:] = look_up(term.passages, term.counts, pool)
    by_term = _in_passages(by_term, candidates.length_ratio(pool))
    by_term *= (scoring.idfs / scoring.scale)[:, None]
    in_passage = by_term.sum(axis=0)
    in_entry, coverage = _whole_entries(scoring, pool)

    hits = hits_for(candidates.cards, pool)
    hits["lexical"], hits["score"] = in_passage + in_entry, scoring.bonus[pool]
    mark(hits, coverage > 0, Reason.WORDS)
    vectors = similarity.measure(measured) if similarity else None
    z_score, trust, strong = _meaning(similarity, hits, coverage, candidates.size)
    if Asks.ASSISTANT in scoring.asks:
        hits["score"] += ASSISTANT_ASKED * (strong & candidates.have(Trait.BY_ASSISTANT, pool))
    own = np.maximum(in_passage + z_score / 3, 0)
    evidence: Evidence = {
        "passage_words": trust * in_passage,
        "entry_words": trust * in_entry,
        "coverage": trust * coverage,
        "meaning": z_score,
        **_directions(scoring, pool, measured, vectors, z_score),
        **_form(scoring, pool, coverage),
    }
    add_evidence(hits, WEIGHTS, evidence, 1.0)
    if (in_chat := candidates.have(IN_CHAT, pool)).any():
        add_evidence(hits, IN_CHATS, evidence | _in_chats(scoring, hits, own), in_chat)
    if threads:
        around, cohesion = threads.around(pool), threads.cohesion(pool)
        context = _context(scoring, pool, around, by_term, own)
        add_evidence(hits, IN_THREADS, evidence | context, cohesion)
        before = around[:, STEPS == -1].ravel()
        hits["replies_to"] = candidates.entries_of(before) * candidates.have(Trait.ASKS, before)
        gained = cohesion * sum(IN_THREADS[name] * values for name, values in context.items())
        beside_strong = look_up(pool, strong, around).any(axis=1) & (gained > 1)
        mark(hits, beside_strong, Reason.NEIGHBOUR)
        strong |= beside_strong
    mark(hits, ~strong, Reason.WEAK)
    return hits


def add_evidence(
    hits: Records, weights: dict[str, float], evidence: Evidence, share: Floats | Mask | float
) -> None:
    """The fitting script listens here, so all fitted evidence comes this way."""
    rows = np.array([evidence[name] for name in weights], np.float32)
    hits["score"] += np.fromiter(weights.values(), np.float32) @ rows * share


def _meaning(
    similarity: Similarity | None, hits: Records, coverage: Floats, size: int
) -> tuple[Floats, Floats, Mask]:
    """For each hit: its z-score, how far to trust its words, and whether it is strong."""
    strong_in_words = coverage >= STRONG_COVERAGE_ALONE
    if similarity is None:
        return PRESUMED_Z_SCORE * coverage, np.ones(len(hits)), strong_in_words
    pool = hits["passage"]
    closeness, embedded = similarity.closeness(pool), similarity.embedded[pool]
    hits["cosine"] = similarity.space.cosine(closeness)
    mark(hits, closeness >= NEAR_ENOUGH, Reason.MEANING)
    # A stray shared word in a passage about something else is a coincidence.
    agreed = np.maximum(np.clip(closeness / AGREEMENT, LEAST_AGREEMENT, 1), coverage**2)
    bar = np.interp(size, STRONG_SIZES, STRONG)
    strong = np.maximum(closeness, 0) + COVERAGE_AS_CLOSENESS * coverage >= bar
    return (
        np.where(embedded, similarity.z_score[pool], PRESUMED_Z_SCORE * coverage),
        np.where(embedded, agreed, 1),
        np.where(embedded, strong, strong_in_words),
    )


def _directions(
    scoring: Scoring,
    pool: Ints,
    measured: Ints,
    vectors: Floats | None,
    z_score: Floats,
) -> Evidence:
    """Likeness to two other vectors than the query's. Where that is not known, its z-score."""
    focused, like_everything = z_score.copy(), np.zeros(len(pool))
    if (similarity := scoring.similarity) and vectors is not None and len(vectors):
        places = pool.searchsorted(measured[similarity.embedded[measured]])
        idf = {term.word: term.idf for term in scoring.terms}
        parts = [
            idf[word] * part
            for written, part in similarity.by_word.items()
            for word in words(written)[:1]
            if word in idf
        ]
        if parts:
            focused[places] = similarity.z_scores_along(np.sum(parts, axis=0), vectors)
        common = similarity.z_scores_along(similarity.sample.sum(axis=0), vectors)
        like_everything[places] = common - common.mean()
    return {"rare_words_meaning": focused, "like_everything": like_everything}


def _form(scoring: Scoring, pool: Ints, coverage: Floats) -> Evidence:
    """Whether a passage looks like an answer of the kind asked for, whatever its subject."""
    cards, asks = scoring.candidates.cards, scoring.asks
    traits = cards["traits"][pool]

    def have(trait: Trait) -> Mask:
        has: Mask = (traits & trait.value) != 0
        return has

    # A few words seldom hold an answer, unless they are the very words asked for.
    least = np.where(coverage < 0.99, SHORT, USUAL)
    length = np.log(np.minimum(np.maximum(cards["words"][pool], least), LONG) / USUAL)
    length *= ~have(IN_CHAT)  # where it says little but who is speaking
    preferring = scoring.term_index.having(PREFERRING) if Asks.ADVICE in asks else NO_IDS
    return {
        "base": np.ones(len(pool)),
        "length": length,
        "length_for_many": length * (Asks.MANY in asks),
        "says_when": have(Trait.SAYS_WHEN) & (Asks.WHEN in asks),
        "has_number": have(Trait.NUMBER) & (Asks.NUMBER in asks),
        "has_name": have(Trait.NAME) & (Asks.NAME in asks),
        "preference": among(preferring, pool) & ~have(Trait.BY_ASSISTANT),
        "first_person": have(Trait.FIRST_PERSON),
        "tells_of_a_time": have(Trait.SAYS_WHEN),
        "asks": have(Trait.ASKS),
    }


def _in_chats(scoring: Scoring, hits: Records, own: Floats) -> Evidence:
    """Who said it, how the other half of that exchange matches, and whether the notes do."""
    pool, chat, note = hits["passage"], _nearest(scoring, hits), scoring.nearest_note
    lead = 0 if chat is None or note is None else (chat - note) / TYPICAL_DEVIATION
    candidates, asked = scoring.candidates, Asks.ASSISTANT in scoring.asks
    by_user = candidates.have(Trait.BY_USER, pool)
    by_assistant = candidates.have(Trait.BY_ASSISTANT, pool)
    wanted, other = (by_assistant, by_user) if asked else (by_user, by_assistant)
    entries = candidates.entries_of(pool)
    # In order of entry and best first, since a look-up finds the first of equal ids.
    others = other.nonzero()[0]
    others = others[np.lexsort((-own[others], entries[others]))]
    # An import stores a reply straight after what it replies to.
    other_half = look_up(entries[others], own[others], entries + (-1 if asked else 1))
    return {
        "opens_message": candidates.have(Trait.FIRST, pool),
        "assistant_unasked": by_assistant & scoring.wants_the_person,
        "base": np.full(len(pool), not asked),
        "nearer_than_notes": np.full(len(pool), max(lead, 0) if asked else lead),
        "other_half": other_half * wanted,
    }


def _whole_entries(scoring: Scoring, pool: Ints) -> tuple[Floats, Floats]:
    """For each passage: BM25 of its whole entry, and the share of the query that the entry has."""
    candidates = scoring.candidates
    entries = candidates.entries_of(pool)
    length_ratio = candidates.cards["entry_words"][pool] / np.float32(candidates.mean_entry_words)
    places = places_by_id(entries)
    counts = np.empty((len(scoring.terms), len(pool) + 1), np.float32)
    for row, term in zip(counts, scoring.terms, strict=True):
        having = places.take(candidates.cards["entry"].take(term.passages), mode="clip")
        at = having.astype(np.bool_).nonzero()[0]
        row[:] = np.bincount(having.take(at), term.counts.take(at), len(row))
    counts, idfs = counts.take(places.take(entries), axis=1), scoring.idfs[:, None]
    bm25 = (idfs * _saturated(counts, length_ratio, 1.2, 0.6)).sum(axis=0)
    return bm25 / scoring.scale, (idfs * np.minimum(counts, 1)).sum(axis=0) / scoring.total_idf


def _context(scoring: Scoring, pool: Ints, around: Ints, by_term: Floats, own: Floats) -> Evidence:
    """What each passage gains from its place in a thread."""
    # A neighbour outside the pool has little to add, so the passage stands in for it.
    itself = np.arange(len(pool))
    place = look_up(pool, itself + 1, around) - 1
    previous = place[:, STEPS == -1].ravel()
    place = np.where(place < 0, itself[:, None], place).T

    question = own * scoring.candidates.have(Trait.ASKS, pool)
    nearby = np.maximum(by_term, by_term.take(place[abs(STEPS) <= 2], axis=1).max(axis=1))
    further = np.maximum(nearby, by_term.take(place[abs(STEPS) > 2], axis=1).max(axis=1))
    opening = scoring.term_index.having(OPENING_MARK + term.word for term in scoring.terms)
    return {
        "answers_neighbour": question[previous] * (previous >= 0),
        "neighbours_words": (nearby - by_term).sum(axis=0),
        "further_words": (further - nearby).sum(axis=0),
        "best_neighbour": np.maximum(own.take(place).max(axis=0) - own, 0),
        "opens_with_keyword": among(opening, pool),
    }
