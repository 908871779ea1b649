"""What a search asks for, and its query taken apart. No query is a syntax error."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Literal

from munin_py.core.search.cues import Asks, asked_for
from munin_py.core.search.periods import Period, find_period
from munin_py.ground.text import english
from munin_py.ground.text.days import MONTHS, WEEKDAYS
from munin_py.ground.text.languages import ENGLISH, as_written, function_words, language_of
from munin_py.ground.text.names import Scope
from munin_py.ground.text.words import fold, humps, identifiers, words

Mode = Literal["lexical", "semantic", "hybrid"]
EntryType = Literal["state", "log"]

CANDIDATE_CAP = 500
DEFAULT_RECENCY_WEIGHT = 0.2

# Reading more of a pasted document than this makes a search slower and no better.
MAX_CHARS = 4000
MAX_WORDS = 48
MAX_WORDING = 12
MAX_PHRASES = 8
MAX_LANGUAGES = 8

QUOTED = re.compile(r'["“„]([^"“”„]+)["”“]')


@dataclass(frozen=True)
class Filters:
    scope: Scope = field(default_factory=Scope)
    entry_type: EntryType | None = None
    tags: tuple[str, ...] = ()
    since: str | None = None
    until: str | None = None
    include_expired: bool = False
    as_of: str | None = None

    @property
    def is_broad(self) -> bool:
        return not (self.scope.name or self.entry_type or self.tags)


@dataclass(frozen=True)
class Request:
    query: str | None
    """With none, the newest entries that pass the filters."""
    filters: Filters = field(default_factory=Filters)
    mode: Mode = "hybrid"
    deep: bool = False
    recency_weight: float = DEFAULT_RECENCY_WEIGHT
    require_lexical_match: bool = False
    pulled_in: tuple[int, ...] = ()
    """Entries, by `seq`, to put first whether they match or not. Filters still apply."""
    waits: bool = True
    """Whether to wait a moment for the model to load, or to read what has just been written."""


@dataclass(frozen=True)
class Question:
    keywords: list[str]
    extras: list[str]
    """Other forms of the keywords, which count where they are found and are never required."""
    wording: list[str]
    """Its first words in order, from the first keyword on, as in a pasted error message."""
    phrases: list[list[str]]
    period: Period | None
    asks: Asks
    asks_for_the_latest: bool
    language: str | None
    """None where its words do not tell."""
    languages: Sequence[str]
    """Those of the memory's languages, other than English, that it may be in."""
    as_written: dict[str, str]
    """By keyword, where there are such languages. Their stemmers need the accents."""

    @property
    def is_vague(self) -> bool:
        return set(self.keywords) - english.VAGUE - english.OCCASIONS <= english.STOP_WORDS

    def apart_from_period(self) -> "Question":
        """The question when the words that name its period are taken as a filter."""
        naming = words(self.period.phrase) if self.period else []
        return replace(
            self,
            keywords=[word for word in self.keywords if word not in naming],
            extras=[*self.extras, *(word for word in naming if word in (*MONTHS, *WEEKDAYS))],
        )


def tidy(query: str) -> str:
    return " ".join(query[:MAX_CHARS].replace("\0", " ").split())


def parse(query: str, today: date, languages: Sequence[str] = (ENGLISH,)) -> Question:
    text = tidy(query)
    folded, sequence = fold(text), words(text)
    language = language_of(text, [ENGLISH, *languages]) if set(languages) != {ENGLISH} else ENGLISH
    possible = [code for code in ([language] if language else languages) if code != ENGLISH]
    dropped = function_words(language or ENGLISH)
    content_words = [word for word in sequence if word not in dropped]
    keywords = list(dict.fromkeys(content_words or sequence))[:MAX_WORDS]
    extras = [form for form in (*identifiers(text), *humps(text)) if form not in sequence]
    phrases = [found[:MAX_WORDS] for found in map(words, QUOTED.findall(text)) if found]
    return Question(
        keywords=keywords,
        extras=list(dict.fromkeys(extras))[: MAX_WORDS // 2],
        wording=sequence[sequence.index(keywords[0]) :][:MAX_WORDING] if keywords else [],
        phrases=phrases[:MAX_PHRASES],
        period=find_period(folded, today),
        asks=asked_for(folded),
        asks_for_the_latest=bool(english.ASKS_FOR_THE_LATEST.search(folded)),
        language=language,
        languages=possible[:MAX_LANGUAGES],
        as_written=as_written(text) if possible else {},
    )
