"""Sentences, negation and first lines in free text, each found in linear time."""

import re
from collections.abc import Iterator

from munin_py.ground.text.negation import NEGATION
from munin_py.ground.text.status import NONE, UNSPECIFIED

_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\b[DM]r\.)(?<!\bMrs\.)(?<!\b(?:St|Ms)\.)"
    # Nor after the full stop in "b. 1991", "Jan. 8" and "9 a.m. on".
    r"(?!(?<=\bb\.) [0-9]|(?<=\b[JFMASOND][aepuco][nbrglptvc]\.) [0-9]|(?<=\.m\.) [a-z])\s+|\n+"
)
_LINE = re.compile(r"[^\s\ufeff][^\r\n]*")
_BULLET = re.compile(r"(?:[-*+•]|[0-9]{1,2}[.)])\s+(?:\[ \]\s+)?")
_PHASE_LABEL = re.compile(r"\*\*phase(?:\*\*:|:\*\*)\s*", re.IGNORECASE)
_NO_TEXT = re.compile(r"#{1,6}(?:\s|$)|[-*_=`\s]*$")


DENIAL = re.compile(NEGATION, re.IGNORECASE)
_DENIED = re.compile(rf"(?:{NEGATION}) (?:(?:yet|been|was|is|has|really|be|a|any) ){{0,2}}$", re.I)


def affirmed(cue: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """Where a cue stands with no negation before it, as there is in "we haven't yet decided"."""
    for found in cue.finditer(text):
        if not _DENIED.search(text, max(0, found.start() - 30), found.start()):
            yield found


def _without(prefix: re.Pattern[str], text: str) -> str:
    found = prefix.match(text)
    return text[found.end() :] if found else text


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each sentence or list item starts, after its bullet, and where it stops."""
    start = 0
    for stop, following in (*(end.span() for end in _SENTENCE_END.finditer(text)), (len(text), 0)):
        part = text[start:stop].rstrip()
        if sentence := _without(_BULLET, part.lstrip()):
            yield start + len(part) - len(sentence), start + len(part)
        start = following


def sentences(text: str) -> Iterator[str]:
    return (text[start:stop] for start, stop in sentence_spans(text))


def first_line(text: str) -> str:
    """The first line that says something: not a heading, a rule or an empty field."""
    for line in _LINE.finditer(text):
        if not _NO_TEXT.match(line[0]):
            said = _without(_PHASE_LABEL, _without(_BULLET, line[0].rstrip()))
            if said not in ("", UNSPECIFIED, NONE):
                return said
    return text.strip().partition("\n")[0].lstrip("# ")


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"
