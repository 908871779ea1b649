"""Splitting text into words, and cutting it short.

The word index stores what `words` and `other_forms` give, so a change to them changes the index.
"""

import re
import unicodedata
from itertools import pairwise
from operator import add

from munin_py.ground.text.english import BASE_FORMS, STOP_WORDS

# Thai, Lao, Burmese, Khmer, kana, Han and Hangul: words run together or carry their particles.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17d3\u3005\u3041-\u30fa\u30fc\u3400-\u9fff"
    "\uac00-\ud7af\U00020000-\U0003134f"
)
# The vowel signs of Indic scripts are part of a word, though not letters.
LETTER = rf"(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])"
WORD = re.compile(rf"([{UNSPACED}]+)|{LETTER}+(?:(?<=[a-z])(?:\+\+|#)(?!\w))?")
IS_UNSPACED = re.compile(f"[{UNSPACED}]").match
ASCII_WORD = re.compile(r"[a-z0-9]+(?:(?<=[a-z])(?:\+\+|#)(?!\w))?")
ONLY_WORDS = "".join(chr(code) if chr(code).isalnum() else " " for code in range(128))
# Accents, Hebrew and Arabic vowel points, and characters that take no room.
MARKS = re.compile("[\u00ad\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u200b-\u200d\u2060\ufeff]")
PLAIN_LETTERS = {"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ı": "i"}
SPECIAL_LETTER = re.compile(f"[{''.join(PLAIN_LETTERS)}]")

JOINED = re.compile(r"(?<![a-z0-9])[a-z0-9]++(?:[-_.:/@][a-z0-9]++)+")
HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
HAS_HUMP = re.compile(r"[A-Z](?<=[A-Za-z][A-Z])")
CAMEL = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z0-9]*?(?:[a-z][A-Z]|[A-Z]{2}[a-z]{2}))[A-Za-z0-9]+")
SEPARATORS = re.compile(r"[-_.:/@]")
ENDING = re.compile(r"(?<=\w{3})s$|(?<=\w{2})(\w)\1?ing$")

LONGEST_WORD = 64
SHORTEST_PART = 4
COMPOUND_LENGTHS = range(8, 41)
TAIL_MARK = "~"


def fold(text: str) -> str:
    """Drop case and accents: Hauptstraße becomes hauptstrasse."""
    if text.isascii():
        return text.lower()
    bare = MARKS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return SPECIAL_LETTER.sub(lambda m: PLAIN_LETTERS[m[0]], unicodedata.normalize("NFC", bare))


def split(text: str) -> list[str]:
    """The words in order. A script without spaces gives its overlapping pairs of characters."""
    folded = fold(text)
    if folded.isascii():
        is_plain = "++" not in folded and "#" not in folded
        return folded.translate(ONLY_WORDS).split() if is_plain else ASCII_WORD.findall(folded)
    found: list[str] = []
    for match in WORD.finditer(folded):
        run = match[1]
        found += map(add, run, run[1:]) if run and len(run) > 1 else [match[0]]
    return found


def words(text: str) -> list[str]:
    """As `split`, with irregular forms made regular: went becomes go."""
    found = split(text)
    regular = list(map(BASE_FORMS.get, found, found))
    is_too_long = max(map(len, regular), default=0) > LONGEST_WORD
    return [word[:LONGEST_WORD] for word in regular] if is_too_long else regular


def significant_words(text: str) -> set[str]:
    """The distinct words that say what a text is about."""
    return {word for word in set(split(text)) - STOP_WORDS if len(word) > 2 or is_unspaced(word)}


def stem(word: str) -> str:
    """Run, runs and running alike. Unlike the index's Porter stems, lived and lives stay apart."""
    return ENDING.sub(r"\1", word) if word.endswith(("s", "ing")) else word


def terms(text: str) -> set[str]:
    """The stems by which two texts are compared, short words and numbers included."""
    return {stem(word) for word in words(text) if word not in STOP_WORDS}


def overlap(one: set[str], other: set[str]) -> float:
    """The share of all their words that both have."""
    return len(one & other) / (len(one | other) or 1)


def other_forms(text: str, found: list[str]) -> list[str]:
    """What a text is found by, besides the words `found` in it."""
    return [*identifiers(text), *humps(text), *tails(found)]


def identifiers(text: str) -> list[str]:
    """Names such as 10.0.0.7 or max_pool_size, each as one word."""
    return [SEPARATORS.sub("_", name)[:LONGEST_WORD] for name in JOINED.findall(fold(text))]


def humps(text: str) -> list[str]:
    """The parts of camelCase names."""
    if not HAS_HUMP.search(text):
        return []
    return [part.lower() for name in CAMEL.findall(text) for part in HUMP.split(name)]


def tails(found: list[str]) -> list[str]:
    """The endings of long words, so that a compound is found by any of its later parts."""
    endings = [
        TAIL_MARK + word[at:]
        for word in dict.fromkeys(found)
        if len(word) in COMPOUND_LENGTHS and word.isalpha()
        for at in range(3, len(word) - SHORTEST_PART + 1)
    ]
    if not "".join(found).isascii():
        # In a script without spaces, each character but the last of a run begins a pair already.
        last = [word for word, then in pairwise([*found, " "]) if word[-1] != then[0]]
        endings += [TAIL_MARK + word[-1] for word in dict.fromkeys(filter(IS_UNSPACED, last))]
    return endings


def is_unspaced(word: str) -> bool:
    return not word.isascii() and bool(IS_UNSPACED(word))


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}..."


def one_line(text: str, length: int) -> str:
    return shorten(" ".join(text.split()), length)
