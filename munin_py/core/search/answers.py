"""Whether a hit answers the question, or is only about something near it."""

import json
import math
import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from munin_py.core.search.arrays import Floats, Mask, Records, as_json, look_up, select_ids
from munin_py.core.search.candidates import Candidates
from munin_py.core.search.fitted import Evidence, chance, fitted
from munin_py.core.search.hits import Reason, mark, with_reason
from munin_py.core.search.periods import words_for_the_past
from munin_py.core.search.terms import Term
from munin_py.core.search.vectors import Similarity
from munin_py.ground.text.clues import KIN_ROOTS, Clues, clues_of, root, roots
from munin_py.ground.text.languages import ENGLISH, language_of
from munin_py.ground.text.words import fold, words

# The kind of value that a question asks for, and the classes of clues.py that give one.
WANTS = {
    "price": (
        r"how much .*\b(?:cost|pay|charge|earn|spend|is|was|are|get)\b"
        r"|\b(?:costs?|price|salary|rate|fees?|rent|budget|earn|charge|wage|worth)\b",
        {"money", "digit"},
    ),
    "time": (r"^when|\b(?:what|which) (?:time|days?|date)\b|birthday", {"time", "day", "date"}),
    "number": (
        r"\bhow (?:much|many|long|old|heavy|big|tall|far|deep|often)\b"
        r"|\b(?:number|code|size|dose|version|pin|id)\b",
        {"digit", "count"},
    ),
    "name": (r"^who|\b(?:called|name|surname)\b", {"name"}),
    "place": (r"^where", {"name", "place"}),
    "reason": (r"^why|^how (?:do|should|can|to)\b", {"because"}),
}
NOTHING_WANTED = {f"{what}_{kind}": False for kind in WANTS for what in ("gives", "lacks_a")}
# These choose among answers, and no answer need have them.
SAYS_WHICH_TIME = re.compile(r"now|current(?:ly)?|latest|still")
QUESTION = re.compile(r"(?:wh(?:at|o|ich|ere|en|y)|how)\b", re.IGNORECASE)
PLAINLY_ENGLISH = re.compile(r"\b(?:[Tt]he|and|with|[Ww]hat)\b")
POSSESSOR = re.compile(r"\b(?!what|who|where|when|how|that|it|there)(\w+)['’]s\b")

# Unless some hit has this chance of being the answer, the memory does not have one.
ANSWERED = 0.3
# No one note reads like the whole answer to a question about several things, or about the past.
PARTLY_ANSWERED = 0.08
# Beside an answer this chance makes a hit strong, as lists need. One that has only a name, or is
# about somebody else, is weak below the second.
ALSO_ANSWERS, OFF_SUBJECT = 0.04, 0.05
FAR = 0.2
# By this much, in log odds, a later hit must be likelier than the first to take its place.
CLEARLY_BETTER = 0.3
# These show a hit's worth in a way that its own text does not.
VOUCHED = Reason.PHRASE | Reason.PLANNED | Reason.PERIOD | Reason.CONNECTED | Reason.NEIGHBOUR


@dataclass(frozen=True)
class Asked:
    """A question, and what the search for it has found out."""

    text: str
    terms: list[Term]
    candidates: Candidates
    similarity: Similarity | None
    _texts: dict[int, tuple[str, str]] = field(default_factory=dict)

    def texts_of(self, hits: Records) -> list[tuple[str, str]]:
        """Each hit's text, with its entry's key."""
        passages = hits["passage"].tolist()
        if unread := [passage for passage in passages if passage not in self._texts]:
            query = """
                SELECT value, substr(content, start + 1, stop - start), coalesce(entries.key, '')
                FROM json_each(?) CROSS JOIN passages ON passages.id = value
                CROSS JOIN entries ON seq = entry
            """
            for passage, text, key in self.candidates.db.execute(query, (json.dumps(unread),)):
                self._texts[passage] = text, key
        return [self._texts[passage] for passage in passages]

    @cached_property
    def clues(self) -> Clues:
        return clues_of(self.text)

    @cached_property
    def pointing_back(self) -> set[str]:
        return words_for_the_past(self.text)

    def by_meaning(self, hits: Records) -> bool:
        """Whether the best hit has been compared by its vector."""
        return self.similarity is not None and bool(self.similarity.embedded[hits["passage"][0]])


@dataclass(frozen=True)
class Reading:
    """One hit, held against the question."""

    evidence: Evidence
    missing: list[str]
    """The question's words that it lacks, names aside."""
    text: str
    is_whole: bool
    """Whether the passage is all of its entry."""

    @property
    def terms(self) -> set[str]:
        return {root(word) for word in self.missing}


def read_hits(asked: Asked, hits: Records) -> list[Reading]:
    """The evidence about each of these hits, which are the best or may take their place."""
    notes = [(text, clues_of(text), roots(key)) for text, key in asked.texts_of(hits)]
    question, folded = asked.clues, fold(asked.text)
    terms = [t for t in asked.terms if t.required and not SAYS_WHICH_TIME.fullmatch(t.word)]
    terms = [term for term in terms if term.word not in asked.pointing_back]
    known_names = {
        *question.names,
        *(root(word) for word in POSSESSOR.findall(folded)),
        *(name for _, clues, _ in notes for name in clues.names),
    }
    # Names that somebody's notes are about. "My husband" may be called anything, so is not one.
    subjects = {name for _, clues, _ in notes for name in (clues.subject, *clues.owners)}
    people = (question.names & (subjects | question.owners)) - KIN_ROOTS
    own = {root(term.word) for term in terms}
    names = [term for term in terms if root(term.word) in known_names]
    others = [term for term in terms if root(term.word) not in known_names]
    persons = [term.word for term in names if root(term.word) in people]
    unstored = {t.word for t in others if not asked.candidates.notes.included[t.passages].any()}
    having = _entries_having(asked, terms, hits)
    wanted = {kind for kind, (asking, _) in WANTS.items() if re.search(asking, folded)}
    adjacent = [pair for pair in pairwise(words(asked.text)) if having.keys() >= set(pair)]
    is_whole = asked.candidates.are_whole(hits["passage"]).tolist()
    of_all = {
        "size": math.log(min(asked.candidates.notes.size, 100)),
        "asks_of_self": "self" in question.classes and not names,
        "possessive": bool(POSSESSOR.search(folded)),
        "keywords": math.log1p(len(terms)),
        **NOTHING_WANTED,
    }
    readings, seqs = [], hits["entry"].tolist()
    for at, ((text, clues, label), meaning) in enumerate(
        zip(notes, _meaning(asked, hits), strict=True)
    ):
        has = {word: seqs[at] in entries for word, entries in having.items()}
        missing = [term for term in others if not has[term.word]]
        absent = [term.idf for term in names if not has[term.word]]
        strangers = clues.names - own
        lacks_person = not all(map(has.get, persons))
        has_person = any(map(has.get, persons))
        evidence = {
            **meaning,
            **of_all,
            "coverage": _share(terms, has),
            "attribute_coverage": _share(others, has),
            "has_all": all(has.values()),
            "has_all_whole": own <= clues.roots | label,
            "has_none": not any(has.values()),
            "missing": sum(term.idf for term in missing),
            "never_stored": sum(term.idf for term in missing if term.word in unstored),
            "rarest_found": max((term.idf for term in others if has[term.word]), default=0),
            "has_last_word": bool(others) and has[others[-1].word],
            "lacks_modifier": any(not has[a] and has[b] for a, b in adjacent),
            "lacks_head": any(has[a] and not has[b] for a, b in adjacent),
            "share_of_label": len(label & own) / (len(label) or 1),
            "share_of_note": len(clues.roots & own) / (len(clues.roots) or 1),
            "name_found": max((term.idf for term in names if has[term.word]), default=0),
            "name_absent": max(absent, default=0),
            "name_alone": len(absent) < len(names) and len(missing) == len(others) > 0,
            "other_name": bool(absent and strangers),
            "other_subject": bool(absent) and clues.subject not in (None, *own),
            "wrong_person": lacks_person and not has_person and clues.subject in strangers,
            "person_alone": has_person and len(missing) == len(others) > 0,
            "not_of_self": "self" in question.classes and clues.subject in strangers,
            "length": math.log1p(len(clues.tokens)),
        }
        offered = clues.classes | ({"name"} if strangers else set())
        for kind in wanted:
            evidence[f"gives_{kind}" if WANTS[kind][1] & offered else f"lacks_a_{kind}"] = True
        readings.append(Reading(evidence, [term.word for term in missing], text, is_whole[at]))
    return readings


def _entries_having(asked: Asked, terms: list[Term], hits: Records) -> dict[str, set[int]]:
    """By word: those of the hits' entries that have it in any passage."""
    source = "json_each(?) CROSS JOIN passages ON entry = value"
    passages = select_ids(asked.candidates.db, "passages.id", source, as_json(hits["entry"]))
    entries = asked.candidates.entries_of(passages)
    return {
        term.word: set(entries[look_up(term.passages, term.counts, passages) > 0].tolist())
        for term in terms
    }


def answer_logits(readings: list[Reading], *, by_meaning: bool) -> Floats:
    return fitted().logits("answers", answer_rows(readings), by_meaning=by_meaning)


def answer_rows(readings: list[Reading]) -> list[Evidence]:
    model = fitted()
    return [
        {**reading.evidence, "missing_wording": model.by_words("missing", reading.terms)}
        for reading in readings
    ]


def best_answer_first(
    asked: Asked, hits: Records, readings: list[Reading], logits: Floats, *, lenient: bool
) -> Records:
    """Mark the hits weak or strong. There is a reading and a logit for each of the first."""
    count, chances = len(readings), chance(logits)
    judged = _can_judge(asked, readings)
    chances[[bool(reading.evidence["wrong_person"]) for reading in readings]] = 0
    # Any note about a person is near any question about them, so that must count for less.
    chances[[bool(reading.evidence["person_alone"]) for reading in readings]] **= 3
    sure = with_reason(hits, VOUCHED)
    if POSSESSOR.search(fold(asked.text)):  # Any birthday is coming up, but this asks for one.
        sure = with_reason(hits, VOUCHED & ~Reason.PLANNED)
    sure[:count] |= ~judged
    # Keywords ask only for the entries that have them, even as part of a longer word.
    having = "has_all_whole" if QUESTION.match(asked.text) else "has_all"
    sure[:count] |= np.array([reading.evidence[having] for reading in readings])
    weak, bar = with_reason(hits, Reason.WEAK), PARTLY_ANSWERED if lenient else ANSWERED
    # The model was fitted on questions near to what is stored, and is too hopeful about others.
    chances[weak[:count] & np.array([r.evidence["closeness"] < FAR for r in readings])] = 0
    is_answered = (judged & (chances >= bar)).any() or (sure & ~weak)[:count].any()
    if not is_answered:
        mark(hits, ~sure, Reason.WEAK)
        return hits
    leaders = hits[:count]
    off_subject = np.array([r.evidence["name_alone"] or r.evidence["other_name"] for r in readings])
    mark(leaders, off_subject & ~sure[:count] & (chances < OFF_SUBJECT), Reason.WEAK)
    is_near = with_reason(leaders, Reason.MEANING) & ~off_subject
    least = np.where(is_near, ALSO_ANSWERS, bar)
    leaders["reasons"][judged & (chances >= least)] &= (~Reason.WEAK).value
    likeliest = int(chances.argmax())
    is_placed = sure[0] or readings[0].evidence["has_all"] or with_reason(hits, Reason.LATEST)[0]
    if judged[likeliest] and not is_placed and logits[likeliest] > logits[0] + CLEARLY_BETTER:
        leaders["score"][likeliest] = leaders["score"][0]
        leaders[: likeliest + 1] = np.roll(leaders[: likeliest + 1], 1)
    return hits


def _can_judge(asked: Asked, readings: list[Reading]) -> Mask:
    """The model was fitted on short English notes. It would hold another language against a hit,
    and cannot see what the rest of a document says."""
    if not _may_be_english(asked.text):
        return np.zeros(len(readings), np.bool_)
    return np.array([reading.is_whole and _may_be_english(reading.text) for reading in readings])


def _may_be_english(text: str) -> bool:
    return bool(PLAINLY_ENGLISH.search(text)) or language_of(text) in (None, ENGLISH)


def _share(terms: list[Term], has: dict[str, bool]) -> float:
    return sum(t.idf for t in terms if has[t.word]) / (sum(t.idf for t in terms) or 1)


def _meaning(asked: Asked, hits: Records) -> list[Evidence]:
    """Closeness is 0 for unrelated texts and 1 for the same text, whatever the model."""
    closeness: Floats = np.zeros(len(hits))
    z_scores = nearest = closeness
    if similarity := asked.similarity:
        closeness = similarity.closeness(hits["passage"], unknown=0)
        z_scores = similarity.z_score[hits["passage"]]
        notes = similarity.embedded & asked.candidates.notes.included
        nearest = similarity.closeness(asked.candidates.best(similarity.z_score, notes, 5))
    crowd = np.sort(np.concatenate([nearest, np.full(5, 0.1)]))[::-1].tolist()
    return [
        {
            "closeness": near,
            "z_score": z_score,
            "behind_nearest": crowd[0] - near,
            "ahead_of_second": near - crowd[1],
            "ahead_of_crowd": near - sum(crowd[2:5]) / 3,
            "place": math.log1p(at),
        }
        for at, (near, z_score) in enumerate(
            zip(closeness.tolist(), z_scores.tolist(), strict=True)
        )
    ]
