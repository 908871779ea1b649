"""A search's last step: what is true now comes first, and what does not answer is marked weak."""

import math
import re
from dataclasses import dataclass
from datetime import time
from itertools import pairwise
from typing import Any

import numpy as np

from munin_py.core.memory.outdated_copies import newer_of_facts, newer_of_summary
from munin_py.core.memory.reader import Reader
from munin_py.core.memory.replacements import PROBABLE, UNDECIDED, Newer, Step, newer_of, pairs_of
from munin_py.core.search.answers import (
    QUESTION,
    Asked,
    Reading,
    answer_logits,
    best_answer_first,
    read_hits,
)
from munin_py.core.search.arrays import Floats, Records, as_json
from munin_py.core.search.comparing import is_conversation
from munin_py.core.search.cues import Asks, asked_for
from munin_py.core.search.doses import medicine_in
from munin_py.core.search.fitted import Evidence, chance, fitted
from munin_py.core.search.hits import Ranking, Reason, hits_for, joined, mark, with_reason
from munin_py.core.search.index import IN_CHAT
from munin_py.core.search.periods import PAST_TENSE
from munin_py.core.search.request import Filters
from munin_py.ground.text.clues import CLASS_OF, clues_of, root, roots
from munin_py.ground.text.english import STOP_WORDS
from munin_py.ground.text.times import parse_time
from munin_py.ground.text.words import fold, words

LEADERS = 8
# Guesses about this many hits are weighed again with the question as further evidence.
FOLLOWED, MOST_WEIGHED = 4, 10
LEAST_WEIGHED = 0.02
# Once somebody has said what a note replaces, or what replaces it, an unsure guess at another
# partner loses this much in log odds. So does a sure one, if that is said of both its ends.
PASSED_OVER = 3.0
# A hit is marked as replaced from this chance. It is high, since the model is surer than it should
# be about notes in a style that is new to it.
MARKED = 0.85
# An outdated first hit costs more than a merely related one, so from this chance the later note is
# put before it, with no mark.
WORTH_LEADING = 0.25
# For a question about the past, what a good hit replaced with this chance is given beside it.
WORTH_RECALLING = 0.1
PASTED_WORDS = 3

OF_ONESELF = re.compile(r"\b(?:my|am i|do i (?:take|have))\b", re.IGNORECASE)
OPENS_WITH_SELF = re.compile(r"\W*(?:i|my)\b", re.IGNORECASE)
ASKS_FOR_SEVERAL = re.compile(r"\b(?:are|and|all|else|(?:which|what) (?:\w+ )?[a-z]{2,}[^s\W]s)\b")


@dataclass(frozen=True)
class Guessed:
    step: Step
    chance: float
    passage: int
    is_passed_over: bool


@dataclass(frozen=True)
class Weighed:
    """The best hits, followed by the entries that may replace them, each held to the question."""

    hits: Records
    readings: list[Reading]
    guesses: list[Guessed]


def put_present_first(
    reader: Reader, filters: Filters, asked: Asked, ranking: Ranking, hits: Records
) -> Records:
    if not len(hits):
        return hits
    made, records = _machine_made(reader, hits)
    hits = _sources_first(hits, made)
    is_of_the_past = bool(asked.pointing_back)
    chances: dict[Step, float] = {}
    # Notes are judged as if no chats had been imported beside them, and keep their places.
    places = ~asked.candidates.have(IN_CHAT, hits["passage"])
    if len(notes := hits.compress(places)) and _are_notes(asked, notes[:LEADERS]):
        weighed, by_meaning = weigh(reader, asked, notes), asked.by_meaning(notes)
        answering = answer_logits(weighed.readings, by_meaning=by_meaning)
        chances = _chances(asked, weighed, answering, by_meaning=by_meaning)
        if not ranking.period:  # There the dates have decided what answers.
            count = min(len(notes), LEADERS)
            readings, logits = weighed.readings[:count], answering[:count]
            lenient = is_of_the_past or Asks.MANY in asked_for(fold(asked.text))
            judged = best_answer_first(asked, notes, readings, logits, lenient=lenient)
            hits.put(places.nonzero(), judged)
            hits = _own_dose_first(reader, asked, _own_self_first(reader, asked, hits))

    def replaced(accepted: set[Step]) -> dict[int, Newer]:
        seqs = [*hits["entry"].tolist(), *(step.newer for step in accepted)]
        rejected = chances.keys() - accepted
        how: dict[str, Any] = {"as_of": filters.as_of, "accepted": accepted, "rejected": rejected}
        of_facts = newer_of_facts(reader, records, **how) if records else {}
        return newer_of(reader, seqs, **how) | of_facts

    probable = {step for step, likely in chances.items() if likely >= MARKED}
    newer = replaced(probable)
    ranking.newer = {seq: found.mark for seq, found in newer.items()}
    # A summary says many things, so it is only marked, and nothing takes its place.
    for seq in {seq for seq, source in made if source in newer and not filters.as_of}:
        if (summary := reader.at(seq)) and (missed := newer_of_summary(reader, summary)):
            ranking.newer.setdefault(seq, missed.mark)
    then = _end_of_past_period(reader, ranking)
    if then or is_of_the_past:
        return _older_first(reader, asked, ranking, hits, then)
    likeliest = {step.older: step for step in sorted(chances, key=chances.__getitem__)}
    first = likeliest.get(int(hits["entry"][0]))
    is_question = bool(QUESTION.match(asked.text)) or asked.text.endswith("?")
    is_open = is_question and not ranking.period
    if first and is_open and first.older not in newer and chances[first] >= WORTH_LEADING:
        newer = replaced(probable | {first})
    if not is_question and len(asked.terms) >= PASTED_WORDS:  # That very text is wanted.
        pasted = set(hits["entry"][with_reason(hits, Reason.PHRASE)].tolist()) - records
        newer = {seq: found for seq, found in newer.items() if found.confirmed or seq not in pasted}
    ranking.leading = {seq: found.entry.seq for seq, found in newer.items()}
    present = set(hits["entry"].tolist())
    absent = {
        found.entry.seq: found.start
        for seq, found in newer.items()
        if seq in present and found.entry.seq not in present
    }
    added = _hits_at(reader, asked, absent)
    return in_place_of(joined(hits, added), ranking.leading, Reason.LATEST)


def in_place_of(
    hits: Records, leading: dict[int, int], reason: Reason, *, after: bool = False
) -> Records:
    """Put each leading entry just before the first hit that it leads, or `after` it, and make
    it as strong."""
    if not leading:
        return hits
    place = dict(zip(hits["entry"].tolist(), range(len(hits)), strict=True))
    order = np.arange(len(hits), dtype=float)
    weak = with_reason(hits, Reason.WEAK)
    for seq, leader in leading.items():
        if seq in place and leader in place:
            at, to = place[leader], place[seq]
            order[at] = min(order[at], to + (0.5 if after else -0.5))
            hits["score"][at] = max(hits["score"][at], hits["score"][to])
            hits["reasons"][at] |= reason.value
            if not weak[to]:
                hits["reasons"][at] &= (~Reason.WEAK).value
    return hits.take(np.argsort(order, kind="stable"))


def weigh(reader: Reader, asked: Asked, hits: Records) -> Weighed:
    leaders, candidates = hits[:LEADERS], asked.candidates
    rows: list[Any] = reader.db.execute(
        f"""
        WITH followed (seq) AS (SELECT value FROM json_each(?1))
        SELECT older, newer, g.start, chance, coalesce((
            SELECT id FROM passages p WHERE entry = newer AND p.start <= g.start
            ORDER BY p.start DESC LIMIT 1
        ), 0), (
            SELECT count(DISTINCT r.older = g.older) > (g.chance >= {PROBABLE}) FROM replacements r
            WHERE (r.older = g.older OR r.newer = g.newer) AND confirmed AND NOT lapsed AND EXISTS (
                SELECT 1 FROM {reader.entries} WHERE seq = iif(r.older = g.older, r.newer, r.older)
            )
        ) FROM replacement_guesses g
        WHERE chance >= ?2 AND {UNDECIDED} AND older IN (
            SELECT seq FROM followed
            UNION SELECT newer FROM replacement_guesses WHERE older IN followed AND chance >= 5 * ?2
            AND EXISTS (SELECT 1 FROM {reader.entries} WHERE seq = newer)
        )
        ORDER BY older NOT IN followed, chance DESC, newer, older
        """,
        (as_json(leaders["entry"][:FOLLOWED]), LEAST_WEIGHED),
    ).fetchall()
    known, passages = set(leaders["entry"].tolist()), []
    guesses: list[Guessed] = []
    for older, newer, start, likely, passage, is_passed_over in rows:
        is_inside = candidates.included[passage] and not candidates.expired[passage]
        if is_inside and older in known and len(guesses) < MOST_WEIGHED:
            step = Step(older, newer, False, start)
            guesses.append(Guessed(step, likely, passage, bool(is_passed_over)))
            passages += [] if newer in known else [passage]
            known.add(newer)
    added = hits_for(candidates.cards, np.array(passages, np.intp))
    if asked.similarity and passages:
        asked.similarity.measure(added["passage"])
    together = joined(leaders, added)
    return Weighed(together, read_hits(asked, together), guesses)


def step_evidence(asked: Asked, weighed: Weighed, answering: Floats) -> list[Evidence]:
    """For each guess: whether the newer entry, too, is an answer to this question."""
    place = {seq: at for at, seq in enumerate(weighed.hits["entry"].tolist())}
    folded = fold(asked.text)
    rows: list[Evidence] = []
    for guessed in weighed.guesses:
        older, newer = place[guessed.step.older], place[guessed.step.newer]
        was, now = weighed.readings[older].evidence, weighed.readings[newer].evidence
        others = [g for g in weighed.guesses if g.step.older == guessed.step.older and g != guessed]
        rows.append(
            {
                "guessed": _logit(guessed.chance),
                "best_other": _logit(max((other.chance for other in others), default=0)),
                "older_answers": float(answering[older]),
                "newer_answers": float(answering[newer]),
                "older_place": was["place"],
                "newer_closeness": now["closeness"],
                "newer_z_score": now["z_score"],
                "closeness_lost": was["closeness"] - now["closeness"],
                "newer_coverage": now["attribute_coverage"],
                "name_lost": now["name_absent"] > was["name_absent"],
                "other_subject": now["other_subject"] > was["other_subject"],
                "gives_value": any(now[name] for name in now if name.startswith("gives_")),
                "lacks_value": any(
                    now[name] > was[name] for name in now if name.startswith("lacks_a_")
                ),
                "other_kind": _is_of_another_kind(
                    asked.text, weighed.readings[older].text, weighed.readings[newer].text
                ),
                "asks_why": was["gives_reason"] or was["lacks_a_reason"],
                "asks_for_several": bool(ASKS_FOR_SEVERAL.search(folded)),
                "past_tense": bool(PAST_TENSE.search(folded)),
            }
        )
    return rows


def _own_self_first(reader: Reader, asked: Asked, hits: Records) -> Records:
    """Asked for "my dose", what another member says of themselves is weak, and follows."""
    if not OF_ONESELF.search(asked.text):
        return hits
    leaders = hits[:LEADERS]
    rows: list[Any] = reader.db.execute(
        """
        WITH people (id) AS (SELECT id FROM principals WHERE type IN ('owner', 'family'))
        SELECT seq, substr(content, 1, 200) FROM json_each(?1) CROSS JOIN entries ON seq = value
        WHERE owner != ?2 AND owner IN people AND ?2 IN people
        """,
        (as_json(leaders["entry"]), reader.caller.principal),
    ).fetchall()
    # "My brother Teo" and "I gave Kim" speak of somebody else, whom the question may name.
    named = asked.clues.names
    theirs = [seq for seq, text in rows if OPENS_WITH_SELF.match(text) and not named & roots(text)]
    is_theirs = np.isin(leaders["entry"], theirs)
    mark(leaders, is_theirs, Reason.WEAK)
    return np.concatenate([leaders[~is_theirs], leaders[is_theirs], hits[LEADERS:]])


def _own_dose_first(reader: Reader, asked: Asked, hits: Records) -> Records:
    """Asked for a person's dose, text from outside does not lead one's own note of it."""
    question = asked.clues
    query = "SELECT untrusted FROM entries WHERE seq = ?"
    if not (question.names and reader.db.execute(query, (int(hits["entry"][0]),)).get):
        return hits
    leaders = hits[:LEADERS][~with_reason(hits[:LEADERS], Reason.WEAK)]
    for seq, (text, _) in zip(leaders["entry"].tolist(), asked.texts_of(leaders), strict=True):
        note = clues_of(text)
        is_asked_for = question.names <= note.roots and medicine_in(note) & question.roots
        if "dose" in note.classes and is_asked_for and not reader.db.execute(query, (seq,)).get:
            return hits[np.argsort(hits["entry"] != seq, kind="stable")]
    return hits


def _are_notes(asked: Asked, leaders: Records) -> bool:
    """The models know nothing of documents and conversations, so these are spared the work."""
    if not asked.candidates.are_whole(leaders["passage"][:FOLLOWED]).any():
        return False
    return not is_conversation([text for text, _ in asked.texts_of(leaders)])


def _chances(
    asked: Asked, weighed: Weighed, answering: Floats, *, by_meaning: bool
) -> dict[Step, float]:
    if not weighed.guesses:
        return {}
    rows = step_evidence(asked, weighed, answering)
    logits = fitted().logits("follows", rows, by_meaning=by_meaning)
    chances = chance(logits - [PASSED_OVER * guessed.is_passed_over for guessed in weighed.guesses])
    chances[[bool(row["other_kind"]) for row in rows]] = 0
    return dict(zip((guessed.step for guessed in weighed.guesses), chances.tolist(), strict=True))


def _is_of_another_kind(question: str, older: str, newer: str) -> bool:
    """Asked for the guest network, the older speaks of that and the newer of the office network."""

    def in_order(text: str) -> list[str]:
        return [root(word) for word in words(text) if word != "s"]

    named = {pair for pair in pairwise(in_order(question)) if STOP_WORDS.isdisjoint(pair)}
    if not (named and (named := named.intersection(pairwise(in_order(older))))):
        return False
    now = in_order(newer)
    kinds = {thing for kind, thing in named if kind not in now}
    return any(
        thing in kinds and kind.isalpha() and kind not in STOP_WORDS and kind not in CLASS_OF
        for kind, thing in pairwise(now)
    )


def _logit(likely: float) -> float:
    likely = min(max(likely, 0.01), 0.99)
    return math.log(likely / (1 - likely))


def _end_of_past_period(reader: Reader, ranking: Ranking) -> str | None:
    if not ranking.period:
        return None
    end = parse_time(ranking.period.last.isoformat(), reader.zone, time.max)
    return end if end < reader.now else None


def _older_first(
    reader: Reader, asked: Asked, ranking: Ranking, hits: Records, then: str | None
) -> Records:
    """For a question about the past, a good hit is led by what it replaced since `then`, or
    followed by it if that is only a faint guess."""
    best, following = hits["entry"][:2].tolist(), dict[int, int]()
    for pair in sorted(pairs_of(reader, best, WORTH_RECALLING), key=lambda pair: pair.chance):
        is_later = then is None or pair.older.dated_at <= then < pair.newer.dated_at
        # One that has itself been replaced is the past already.
        is_present = then is not None or pair.newer.seq not in ranking.newer
        if pair.confirmed is not False and pair.newer.seq in best and is_later and is_present:
            beside = ranking.leading if pair.chance >= PROBABLE else following
            beside[pair.newer.seq] = pair.older.seq
    following = {seq: older for seq, older in following.items() if seq not in ranking.leading}
    absent = {*ranking.leading.values(), *following.values()} - set(hits["entry"].tolist())
    ranking.newer |= {seq: found.mark for seq, found in newer_of(reader, absent).items()}
    hits = joined(hits, _hits_at(reader, asked, dict.fromkeys(absent, 0)))
    hits = in_place_of(hits, following, Reason.EARLIER, after=True)
    return in_place_of(hits, ranking.leading, Reason.EARLIER)


def _hits_at(reader: Reader, asked: Asked, starts: dict[int, int]) -> Records:
    """Weak hits for those of the entries that pass the filters, each at an offset in its text."""
    query = "SELECT id FROM passages WHERE entry = ? AND start <= ? ORDER BY start DESC LIMIT 1"
    found = [reader.db.execute(query, place).get for place in sorted(starts.items())]
    passages = asked.candidates.within(np.array(list(filter(None, found)), np.intp))
    hits = hits_for(asked.candidates.cards, passages[~asked.candidates.expired[passages]])
    hits["reasons"] = Reason.WEAK.value
    return hits


def _machine_made(reader: Reader, hits: Records) -> tuple[list[tuple[int, int]], set[int]]:
    """Among the first hits: notes, each with a good hit that it was made from, and records."""
    first = hits[: 2 * LEADERS]
    strong = first["entry"][~with_reason(first, Reason.WEAK)]
    rows: list[Any] = reader.db.execute(
        """
        SELECT entry, source, kind FROM json_each(?1) made CROSS JOIN entries ON seq = made.value
        CROSS JOIN derivations ON entry = seq
        WHERE tags LIKE '%"source:synthesis"%'
        AND (kind NOT NULL OR source IN (SELECT value FROM json_each(?2)))
        """,
        (as_json(first["entry"]), as_json(strong)),
    ).fetchall()
    notes = [(entry, source) for entry, source, kind in rows if not kind]
    return notes, {entry for entry, _, kind in rows if kind}


def _sources_first(hits: Records, made: list[tuple[int, int]]) -> Records:
    """A machine-made note follows the good hits that it was made from."""
    if not made:
        return hits
    place = {seq: at for at, seq in enumerate(hits["entry"][: 2 * LEADERS].tolist())}
    order = np.arange(len(hits), dtype=float)
    for entry, source in made:
        order[place[entry]] = max(order[place[entry]], place[source] + 0.5)
    return hits.take(np.argsort(order, kind="stable"))
