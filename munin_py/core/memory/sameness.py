"""Whether an edited entry still says what was replaced, so that it is as outdated as before."""

import re
import zlib
from itertools import islice

from munin_py.ground.text.clues import clues_of
from munin_py.ground.text.prose import sentences
from munin_py.ground.text.words import overlap

CHARACTERS_COMPARED = 2000
# Their product bounds the work. Any edit makes a longer text a new one.
MOST_LINES_BEFORE, MOST_SENTENCES = 10, 2000
SAME_WORDS = 0.5
REFERS_BACK = frozenset({"change", "end", "now", "also"})
VALUES = frozenset({"day", "date", "time", "money", "dose"})

_LINE_START = re.compile(rb"^", re.MULTILINE)
_SENTENCE_END = re.compile(rb"(?<=[.!?]) |\r?\n|\Z")


def checksum(text: str) -> int:
    return zlib.crc32(text.encode())


def still_says(text: str, earlier: int) -> bool:
    """Whether it is the text with that checksum, with at most something on another subject."""
    if checksum(text) == earlier:
        return True
    data = text.encode()
    for line in islice(_LINE_START.finditer(data), MOST_LINES_BEFORE + 1):
        start = stop = line.start()
        so_far = 0
        for end in islice(_SENTENCE_END.finditer(data, start), MOST_SENTENCES):
            so_far, stop = zlib.crc32(data[stop : end.start()], so_far), end.start()
            if so_far == earlier:
                added = data[:start] + b"\n" + data[stop:]
                return not bears_on(added.decode(), data[start:stop].decode())
    return False


def bears_on(added: str, kept: str) -> bool:
    """Whether what was added to a text may change what it says."""
    lines = [line for line in sentences(added) if not line.startswith("#")]
    new = clues_of(" ".join(lines)[-CHARACTERS_COMPARED:])
    old = clues_of(kept[:CHARACTERS_COMPARED])
    is_a_bare_number = bool(lines) and not any(map(str.isalpha, new.roots))
    shared = (new.roots & old.roots) - new.names - old.names
    return bool(is_a_bare_number or shared or new.classes & (REFERS_BACK | (VALUES & old.classes)))


def is_rewording(before: str, after: str) -> bool:
    """It has the same names and numbers, and most of the words."""
    old, new = (clues_of(text[:CHARACTERS_COMPARED]) for text in (before, after))
    is_alike = overlap(set(old.roots), set(new.roots)) >= SAME_WORDS
    return is_alike and (old.names, old.numbers) == (new.names, new.numbers)
