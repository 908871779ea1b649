"""Where a query's words occur among the candidates, and how telling each is there."""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from apsw import Connection

from munin_py.core.search.arrays import (
    NO_IDS,
    Floats,
    Ints,
    add_by_id,
    among,
    as_json,
    counted,
    distinct,
    look_up,
    select_ids,
)
from munin_py.core.search.candidates import Candidates
from munin_py.core.search.occurrences import TermRange, start_of
from munin_py.core.search.request import Question
from munin_py.core.search.spelling import is_a_word, one_slip_from
from munin_py.core.search.word_index import stems
from munin_py.ground.text.english import DECIDING, EVERYDAY
from munin_py.ground.text.words import SHORTEST_PART, TAIL_MARK, humps, is_unspaced, split

LAST_CHARACTER = "\U0010ffff"

# What an occurrence counts for, where it is not of the very word.
PART_BESIDE_WHOLE = 0.3
PART_ALONE = 0.8
INFLECTED = 0.9
CORRECTED = 0.6
SYNONYM = 0.7

# Bounds a search's memory in a very large store. Past it, the commonest words are left out.
MOST_OCCURRENCES = 800_000
EVERYDAY_IDF = 0.5
CORRECTABLE_LENGTHS = range(5, 25)
# Changing a letter of a shorter stem too often gives another real word: horse, house.
LOOSELY_CORRECTED_STEM = 6
MAX_CORRECTIONS = 3
SPELLINGS_READ = 5
# Reading one passage's words costs as much as looking for a phrase among this many passages.
COST_OF_A_READ = 200


@dataclass(frozen=True)
class Term:
    word: str
    required: bool
    passages: Ints
    counts: Floats
    idf: float
    """Inverse document frequency, scaled so that a word found once, or never, has 1."""
    most_idf: float

    def among(self, candidates: Candidates) -> "Term":
        """As it would be if there were only these."""
        kept = candidates.included[self.passages]
        idf = min(_idf(self.counts[kept], candidates.size), self.most_idf)
        return replace(self, passages=self.passages[kept], counts=self.counts[kept], idf=idf)


def _idf(counts: Floats, size: int) -> float:
    def unscaled(frequency: float) -> float:
        return math.log(1 + (size - frequency + 0.5) / (frequency + 0.5))

    return unscaled(max(1.0, float(np.minimum(counts, 1).sum(dtype=float)))) / unscaled(1)


class TermIndex:
    """The word index as one caller's search sees it. Hidden text changes nothing in here."""

    def __init__(self, db: Connection, candidates: Candidates, *, synonyms: bool) -> None:
        self._db, self._candidates = db, candidates
        self._stems = partial(stems, db)
        self._occurrences = partial(candidates.occurrences, most=MOST_OCCURRENCES)
        deciding, self._everyday = _listed_stems()
        self._synonyms = deciding if synonyms else set()
        self._corrections_tried = 0
        self.corrections: dict[str, str] = {}

    def terms(self, question: Question) -> list[Term]:
        keywords, extras = question.keywords, question.extras
        by_stem: dict[str, Term] = {}
        sizes: dict[str, int] = {}
        for word, stem in zip([*keywords, *extras], self._stems([*keywords, *extras]), strict=True):
            if stem not in sizes:
                by_stem[stem] = self._term(word, stem, question)
                sizes[stem] = round(by_stem[stem].counts.sum(dtype=float))
            while len(by_stem) > 1 and sum(map(sizes.__getitem__, by_stem)) >= MOST_OCCURRENCES:
                del by_stem[max(by_stem, key=sizes.__getitem__)]
        return [term for term in by_stem.values() if term.required or len(term.passages)]

    def phrase(self, words: list[str]) -> Ints:
        """The passages that have these words in a row."""
        source = "passage_words WHERE passage_words MATCH ?"
        return self._candidates.within(
            select_ids(self._db, "rowid", source, f'"{" ".join(words)}"')
        )

    def pasted(self, words: list[str], terms: list[Term]) -> Ints:
        """As `phrase`, for which the index goes through every "the" in the store. Where few
        passages have these of its terms, reading them mostly spares it that."""
        rarest, *others = sorted(terms, key=lambda term: len(term.passages))
        having = rarest.passages
        for term in others:
            having = having[look_up(term.passages, term.counts, having) > 0]
        if len(having) * COST_OF_A_READ < len(self._candidates.included):
            pattern = "%" + " ".join(f"{start_of(stem)}%" for stem in self._stems(words))
            query = """
                SELECT 1 FROM json_each(?) CROSS JOIN passage_texts t ON t.id = value
                WHERE words LIKE ? LIMIT 1
            """
            if not self._db.execute(query, (as_json(having), pattern)).get:
                return NO_IDS
        return self.phrase(words)

    def having(self, words: Iterable[str]) -> Ints:
        """The passages that have one of these words, some of them several times."""
        each = map(self._occurrences, self._stems(list(words)))
        return np.concatenate([NO_IDS, *each])

    def _inflected(self, word: str, stem: str, question: Question) -> list[str]:
        """The word with the other endings of its own language."""
        if word not in question.as_written:
            return []
        from munin_py.core.search.inflections import inflections

        forms = inflections(self._db, question.as_written[word], question.languages, self._stems)
        return sorted(forms - {stem})

    def _term(self, word: str, stem: str, question: Question) -> Term:
        candidates, required = self._candidates, word in question.keywords
        forms, longer = self._inflected(word, stem, question), _as_part(word, stem)
        whole, notes = self._occurrences(stem), candidates.notes
        inflected, parts = self._occurrences(*forms), self._occurrences(*longer)
        worth = PART_BESIDE_WHOLE if notes.included.take(whole).any() else PART_ALONE
        is_missed = required and not len(whole) and stem not in self._synonyms
        if is_missed and not candidates.any_readable(stem, *forms, *longer):
            parts, worth = self._corrected(word, stem, question), CORRECTED
        if len(inflected):
            parts = parts[~among(inflected, parts)]
        # Each occurrence of the very word counts, and the other kinds once in a passage.
        passages, counts = counted(whole)
        for ids, each in (parts, worth), (inflected, INFLECTED), (self._as_synonym(stem), SYNONYM):
            if len(ids):
                passages, counts = add_by_id(passages, counts, distinct(ids), each)
        most_idf = EVERYDAY_IDF if stem in self._everyday else 1.0
        in_notes = counts if notes is candidates else counts[notes.included[passages]]
        idf = min(_idf(in_notes, notes.size), most_idf)
        return Term(word, required, passages, counts, idf, most_idf)

    def _as_synonym(self, stem: str) -> Ints:
        if stem not in self._synonyms:
            return NO_IDS
        return self._occurrences(*sorted(self._synonyms - {stem}))

    def _corrected(self, word: str, stem: str, question: Question) -> Ints:
        """Where the commonest word one slip away occurs. The first letter is trusted."""
        correctable = len(word) in CORRECTABLE_LENGTHS and word.isalpha()
        if not correctable or self._corrections_tried == MAX_CORRECTIONS:
            return NO_IDS
        self._corrections_tried += 1
        slips = one_slip_from(word, loosely=len(stem) >= LOOSELY_CORRECTED_STEM)
        near = [
            (self._occurrences(other), other) for other in self._indexed(set(self._stems(slips)))
        ]
        commonest, other = max(near, key=lambda found: len(found[0]), default=(NO_IDS, ""))
        if not len(commonest) or is_a_word(question.as_written.get(word, word), question.languages):
            return NO_IDS
        if not (stored := self._as_stored(other, commonest)):
            return NO_IDS
        self.corrections[word] = min(stored, key=lambda spelt: (spelt not in slips, len(spelt)))
        return commonest

    def _as_stored(self, stem: str, passages: Ints) -> list[str]:
        """The words with this stem in some of these passages. A stem is often no word itself."""
        texts = self._db.execute(
            """
            SELECT group_concat(concat_ws(
                ' ', substr(content, start + 1, stop - start), namespace, e.key, tags
            ), ' ')
            FROM json_each(?) CROSS JOIN passages p ON p.id = value
            CROSS JOIN entries e ON seq = entry
            """,
            (as_json(distinct(passages)[-SPELLINGS_READ:]),),
        ).get
        written = sorted({word for word in [*split(texts), *humps(texts)] if word[0] == stem[0]})
        return [word for word in written if self._stems([word]) == [stem]]

    def _indexed(self, wanted: Iterable[str]) -> Iterator[str]:
        """Those that the index has, in order. One look rules out all before the word it finds."""
        following = ""
        for stem in sorted(wanted):
            if following < stem:
                query = "SELECT term FROM word_occurrences WHERE term >= ? LIMIT 1"
                following = self._db.execute(query, (stem,)).get or LAST_CHARACTER
            if following == stem:
                yield stem


def _as_part(word: str, stem: str) -> list[TermRange]:
    """The terms in which the word starts a longer one, or is a later part of a compound."""
    start = stem if word.startswith(stem) else start_of(stem)
    if len(start) < SHORTEST_PART and not (len(word) == 1 and is_unspaced(word)):
        return []
    tail = TAIL_MARK + start
    return [(start + "!", start + LAST_CHARACTER), (tail, tail + LAST_CHARACTER)]


@cache
def _listed_stems() -> tuple[set[str], set[str]]:
    with closing(Connection(":memory:")) as db:
        return set(stems(db, DECIDING)), set(stems(db, EVERYDAY))
