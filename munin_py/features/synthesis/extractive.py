"""The synthesis that needs no language model: sentences quoted from a busy project's logs."""

from collections import Counter
from dataclasses import dataclass

from munin_py.core.memory.draft import Draft
from munin_py.core.memory.entry import SYNTHESIS_TAG, Entry
from munin_py.core.memory.reader import Reader, Writer
from munin_py.core.memory.replacements import pairs_of, standing
from munin_py.core.memory.syntheses import SYNTHESIS
from munin_py.features.review.suggesting import find_signals
from munin_py.features.synthesis.batches import Piece, is_eligible
from munin_py.features.synthesis.storing import write_synthesis
from munin_py.features.synthesis.worker import Consolidator
from munin_py.ground.clock import shifted
from munin_py.ground.settings.night import Night
from munin_py.ground.text.prose import first_line, sentences
from munin_py.ground.text.times import local_day
from munin_py.ground.text.words import one_line, overlap, terms

OPENING = 4000
"""How many characters of an entry stand for it."""
LINE_LENGTH = 300
LASTING = ("decision", "preference")
BUSY_LOGS, BUSY_DAYS = 5, 30
MOST_LINES = 12
REPEAT_OVERLAP = 0.6
TELLING_TAGS = ("milestone", "blocker", "discovery")


@dataclass(frozen=True)
class Extract:
    namespace: str
    content: str
    """Empty if no log is left."""
    logs: list[Entry]
    previous: Entry | None


def _is_ours(reader: Reader, synthesis: Entry) -> bool:
    return synthesis.writer == reader.caller.principal and synthesis.has_tag(SYNTHESIS_TAG)


def is_kept_up(reader: Reader, entry: Entry) -> bool:
    """Whether this is a synthesis that the night brings up to date by itself."""
    is_on = reader.settings.of(Night).synthesis == "on"
    leaves_it = reader.memory.part(Consolidator).is_available
    return entry.key == SYNTHESIS and _is_ours(reader, entry) and is_on and not leaves_it


def extract_from(reader: Reader, namespace: str, latest: list[Entry]) -> Extract | None:
    """None if nothing would change, or if the synthesis is a person's or consolidation's."""
    if not is_eligible(namespace) or reader.memory.part(Consolidator).is_available:
        return None
    previous = reader.state(namespace, SYNTHESIS)
    if previous and not _is_ours(reader, previous):
        return None
    # One log above the floor, or from outside, would hide or taint the whole synthesis.
    floor = reader.floor(namespace)
    logs = [log for log in standing(reader, latest) if log.level <= floor and not log.untrusted]
    recent = sum(log.dated_at > shifted(reader.now, days=-BUSY_DAYS) for log in logs)
    pairs = pairs_of(reader, (log.seq for log in logs), openings=True)
    changes = {pair.newer.seq for pair in pairs if pair.confirmed is not False}
    if previous is None and recent < BUSY_LOGS:
        return None
    chosen = sorted(_choose(logs, changes), key=lambda pair: (pair[0].dated_at, pair[0].seq))
    content = "\n".join(quoted_line(reader, log, sentence) for log, sentence in chosen)
    if previous and content == previous.content:
        return None
    return Extract(namespace, content, [reader.whole(log) for log, _ in chosen], previous)


def _choose(logs: list[Entry], changes: set[int]) -> list[tuple[Entry, str]]:
    """A sentence from each of the logs that matter most: decided, marked, typical or recent."""
    spread = Counter(term for log in logs for term in terms(log.content[:OPENING]))

    def typicality(sentence: str) -> float:
        words = terms(sentence)
        return sum(spread[word] for word in words) / len(logs) / (len(words) + 3)

    scored = []
    for age, log in enumerate(logs):
        lasting, opening = lasting_sentence(log), log.content[:OPENING]
        prose = (s for s in sentences(opening) if not s.startswith(("#", "```")))
        sentence = (
            lasting[1] if lasting else max(prose, key=typicality, default=first_line(opening))
        )
        weight = (
            (bool(lasting) or log.seq in changes)
            + log.has_tag(*TELLING_TAGS)
            + typicality(sentence)
        )
        scored.append((weight + 1.5 / (1 + age / 4), log, sentence))
    chosen: list[tuple[Entry, str]] = []
    for _, log, sentence in sorted(scored, key=lambda row: -row[0]):
        if all(overlap(terms(sentence), terms(said)) < REPEAT_OVERLAP for _, said in chosen):
            chosen.append((log, sentence))
        if len(chosen) == MOST_LINES:
            break
    return chosen


def lasting_sentence(log: Entry) -> tuple[str, str] | None:
    """Which of LASTING a log records, and the sentence that does."""
    opening = log.content[:OPENING]
    for signal in find_signals(opening, ()):
        if signal.kind in LASTING:
            return signal.kind, signal.text
    return next(((kind, first_line(opening)) for kind in LASTING if log.has_tag(kind)), None)


def day_of(reader: Reader, at: str) -> str:
    return local_day(at, reader.zone).isoformat()


def quotes(reader: Reader, line: str, log: Entry) -> bool:
    """Whether `quoted_line` made this line of that log. Format 1 ended a line with the log's id."""
    day, _, sentence = line.partition(": ")
    is_its_text = sentence.removesuffix("...") in " ".join(log.content[:OPENING].split())
    return log.id in line or (day == f"- {day_of(reader, log.dated_at)}" and is_its_text)


def quoted_line(reader: Reader, log: Entry, sentence: str) -> str:
    return f"- {day_of(reader, log.dated_at)}: {one_line(sentence, LINE_LENGTH)}"


def store_extract(writer: Writer, extract: Extract) -> Entry:
    draft = Draft(extract.namespace, SYNTHESIS, extract.content, tags=["extractive"])
    # A quoted sentence is not the whole log, so consolidation has yet to take any of them in.
    pieces = [Piece(log, "", 0, is_last=False) for log in extract.logs]
    return write_synthesis(writer, draft, extract.previous, pieces)
