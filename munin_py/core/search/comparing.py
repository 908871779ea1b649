"""Guessing which earlier notes a new one replaces: one narrow search, then a fitted model."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from munin_py.core.memory.entry import CONTACT_TAG, EVENT_TAG, ROW_TAG, Entry
from munin_py.core.memory.reader import Reader
from munin_py.core.memory.replacements import is_comparable, may_mark, pairs_of
from munin_py.core.search.arrays import (
    Floats,
    Ints,
    Mask,
    among,
    as_json,
    best,
    distinct,
    select_ids,
    starts_of_runs,
)
from munin_py.core.search.backlog import notes_await_vectors
from munin_py.core.search.candidates import Candidates, find_candidates
from munin_py.core.search.cues import SPEAKER
from munin_py.core.search.doses import may_be_another_patients
from munin_py.core.search.edited_notes import MAY_BE_OLDER, as_it_was
from munin_py.core.search.fitted import Evidence, fitted
from munin_py.core.search.index import Trait, milliseconds
from munin_py.core.search.pair_evidence import pair_evidence
from munin_py.core.search.request import Filters
from munin_py.core.search.vectors import agreement, cosines, stored_space, stored_vector
from munin_py.core.search.word_index import stems
from munin_py.ground.text.clues import (
    Clues,
    clues_of,
    root,
    roots,
)
from munin_py.ground.text.english import EVERYDAY, STOP_WORDS
from munin_py.ground.text.prose import sentences
from munin_py.ground.text.words import words

RIVALS = 20
# Reading rivals is most of a write's cost. Fitting reads them all, but the last hardly ever win,
# and a note that does not read like a change can replace only what is very near.
MOST_RIVALS, FEWEST_RIVALS = 14, 4
LIKE_A_CHANGE = -1.8
MEASURED = 80
LATER_LOOKED_AT = 200
LOOKED_UP_WORDS = 16
# A word that occurs this often finds no rival, and reading more of it would hold up the write.
# A name has more room, since much of a family's memory is about a few people.
TOO_COMMON, TOO_COMMON_A_NAME = 500, 5000
# Meaning is compared with this many of the latest passages and with the note's own namespace.
# Beyond them only shared words find a rival, so that a write costs much the same in any store.
LATEST_PASSAGES = 20_000
# Of a long entry, the sentences that read most like a change are compared.
CHARS_READ, SENTENCES_COMPARED = 50_000, 3
SHORT_CHARS = 500
# The namespace is embedded with the text, which brings the notes of one namespace this much closer.
SAME_PLACE = 0.1
# A state says what holds, which most logs do not, so it is the likelier to be replaced.
STATE_FIRST = 0.12
LEAST_KEPT, MOST_KEPT = 0.002, 4
# Two notes that are plainly on one subject are told apart by other things than two that hardly
# share a word, so this evidence has a second weight for them.
ALIKE = 0.55
# Enough for a hint or a question to a person, and never for a mark.
OF_A_TURN = 0.25
PAGE_TAG = re.compile(r"page:\d+$")
SIGNS_OF_BOTH = (
    *(
        "other_owner",
        "other_subject_and_value",
        "said_of_another",
        "older_is_fixed",
        "says_little",
        "another_medicine",
        "another_patient",
        "one_dose",
        "another_visit",
        "denies_change",
        "another_decision",
        "unread_script",
        "says_maybe",
    ),
    *("one_of_several", "both_events", "restated_of_another_thing", "repeats_older"),
)


@dataclass(frozen=True)
class Rival:
    """An earlier note on much the same subject."""

    entry: Entry
    clues: Clues
    evidence: Evidence

    @property
    def may_hold_beside(self) -> bool:
        """A plain sign of another person, a second thing, a mere plan or a repeated event.

        Calling a true entry outdated is too costly to leave such a pair to the model.
        """
        said = self.evidence
        tells_of_change = said["says_change"] or said["says_end"]
        adds = said["says_also"] or said["says_still"]
        return bool(any(said[sign] for sign in SIGNS_OF_BOTH) or (adds and not tells_of_change))


@dataclass(frozen=True)
class Guess:
    older: Entry
    chance: float
    start: int
    acted_on: bool
    """False if it is only good for a hint: see `Rival.may_hold_beside`."""


def guess(
    reader: Reader, entry: Entry, store_vector: Callable[[], None] | None = None
) -> list[Guess]:
    """What the entry may replace, likeliest first, of all that the caller may see and change.

    If the model is still at work on the entry, `store_vector` is called as late as can be.
    """
    if entry.has_tag("role:assistant"):  # In an imported chat, only the person tells of changes.
        return []
    # The items of a list are alike by nature, and their order says nothing of their age.
    if entry.has_tag(EVENT_TAG, CONTACT_TAG, ROW_TAG) or any(map(PAGE_TAG.match, entry.tags)):
        return []
    # The turns of a conversation resemble each other as notes do not, and the model is misled.
    is_a_turn = _is_a_turn(reader, entry)
    if is_a_turn and not {"change", "end"} & clues_of(entry.content[:SHORT_CHARS]).classes:
        return []
    with find_candidates(reader, Filters(), searching=False) as everything:
        guesses = _guess(reader, entry, everything, store_vector)
    share = OF_A_TURN if is_a_turn else 1
    return [replace(each, chance=each.chance * share) for each in guesses]


def is_conversation(texts: Sequence[str]) -> bool:
    """Whether most of these are turns of a few speakers."""
    speakers = Counter(opening[0].split()[-1] for opening in map(SPEAKER.match, texts) if opening)
    return sum(count for _, count in speakers.most_common(2)) > max(2, len(texts) / 2)


def _is_a_turn(reader: Reader, entry: Entry) -> bool:
    if entry.has_tag("role:user"):
        return True
    if entry.key or not SPEAKER.match(entry.content):
        return False
    latest = "namespace = ? AND dated_at <= ? ORDER BY dated_at DESC LIMIT 6"
    logs = reader.select(latest, entry.namespace, entry.dated_at)
    speakers = {opening[0].split()[-1] for log in logs if (opening := SPEAKER.match(log.content))}
    # One label alone, such as "Decision:", is a habit of writing.
    return len(speakers) > 1 and is_conversation([log.content for log in logs])


def _guess(
    reader: Reader, entry: Entry, everything: Candidates, store_vector: Callable[[], None] | None
) -> list[Guess]:
    passages = select_ids(reader.db, "id", "passages WHERE entry = ?", entry.seq)
    if len(passages) == 1:
        clues = clues_of(entry.content)
        reads_like_change = fitted().by_words("newer", clues.terms) >= LIKE_A_CHANGE
        most = MOST_RIVALS if reads_like_change else FEWEST_RIVALS
        candidates, edited = _said_before(reader, entry, clues, everything)
        shared = _shared_words(reader, entry, clues, candidates)
        if store_vector:
            store_vector()
        # A rival without a vector would seem unrelated, so then all are compared by their words.
        vector = None if notes_await_vectors(reader.db) else stored_vector(reader.db, passages)
        found = rivals(reader, entry, clues, candidates, vector, most, shared, edited)
        return _with_later_doses(
            reader, judge(clues, found, 0, by_meaning=vector is not None), found
        )
    # A passage's vector says little of one sentence in it, so these are compared by their words.
    said = {s: clues_of(s) for s in sentences(entry.content[:CHARS_READ]) if len(s) <= SHORT_CHARS}
    changes = sorted(said, key=lambda sentence: -fitted().by_words("newer", said[sentence].terms))
    guesses = []
    for sentence in changes[:SENTENCES_COMPARED]:
        part = replace(entry, content=sentence)
        candidates, edited = _said_before(reader, part, said[sentence], everything)
        found = rivals(reader, part, said[sentence], candidates, None, edited=edited)
        start = max(entry.content.find(sentence), 0)
        guesses += judge(said[sentence], found, start, by_meaning=False)
    likeliest = {each.older.seq: each for each in sorted(guesses, key=lambda each: each.chance)}
    return sorted(likeliest.values(), key=lambda each: -each.chance)


def judge(clues: Clues, found: Sequence[Rival], start: int, *, by_meaning: bool) -> list[Guess]:
    """The rivals of one note compete with each other, and with its replacing nothing."""
    rows = with_wording(clues, found)
    odds = np.exp(fitted().logits("replaces", rows, by_meaning=by_meaning))
    guesses = [
        Guess(rival.entry, chance, start, not rival.may_hold_beside)
        for rival, chance in zip(found, (odds / (1 + odds.sum())).tolist(), strict=True)
        if chance >= LEAST_KEPT
    ]
    return sorted(guesses, key=lambda each: -each.chance)[:MOST_KEPT]


def _with_later_doses(reader: Reader, guesses: list[Guess], found: Sequence[Rival]) -> list[Guess]:
    """The doses of one chain are replaced together, so they add up their chances, latest first."""
    doses = {r.entry.seq for r in found if "dose" in r.clues.classes and not r.may_hold_beside}
    best = next((each for each in guesses if each.older.seq in doses), None)
    if best is None:
        return guesses
    chain = {best.older.seq: best.older} | {
        dose.seq: dose
        for pair in pairs_of(reader, [best.older.seq])
        if pair.confirmed is not False and {pair.older.seq, pair.newer.seq} <= doses
        for dose in (pair.older, pair.newer)
    }
    chance = sum(each.chance for each in guesses if each.older.seq in chain)
    latest_first = sorted(chain.values(), key=lambda dose: dose.dated_at, reverse=True)
    together = [replace(best, older=dose, chance=chance) for dose in latest_first]
    others = [each for each in guesses if each.older.seq not in chain]
    return sorted([*together, *others], key=lambda each: -each.chance)


@contextmanager
def earlier_than(reader: Reader, entry: Entry) -> Iterator[Candidates]:
    with find_candidates(reader, Filters(), searching=False) as everything:
        yield _dated_before(entry, everything)


def _dated_before(entry: Entry, everything: Candidates) -> Candidates:
    dated, seqs = (everything.cards[name][everything.rows] for name in ("dated", "entry"))
    at = milliseconds(entry.dated_at)
    earlier = everything.where((dated < at) | ((dated == at) & (seqs < entry.seq)))
    return replace(everything, included=earlier & ~everything.expired)


def _said_before(
    reader: Reader, entry: Entry, clues: Clues, everything: Candidates
) -> tuple[Candidates, dict[int, Entry]]:
    """The earlier notes, with those that only an edit has dated later, and these as they were."""
    earlier = _dated_before(entry, everything)
    if entry.dated_at >= reader.now:
        return earlier, {}
    later = everything.firsts & ~earlier.included & ~everything.expired
    later = everything.where(everything.cards["entry"][everything.rows] != entry.seq) & later
    if not later.any():
        return earlier, {}
    _, overlap = _shared_words(reader, entry, clues, replace(everything, included=later))
    alike = best(overlap, later & (overlap > 0), LATER_LOOKED_AT)
    edited = reader.select(
        f"""
        seq IN (
            SELECT seq FROM json_each(?1) listed CROSS JOIN entries ON seq = value
            WHERE {MAY_BE_OLDER} ORDER BY listed.key LIMIT {RIVALS}
        )
        """,
        as_json(everything.entries_of(alike[np.argsort(-overlap[alike], kind="stable")])),
        entry.dated_at,
    )
    then = (as_it_was(reader, note, entry.dated_at) for note in edited)
    were = {note.seq: note for note in then if note and len(note.content) <= SHORT_CHARS}
    if not were:
        return earlier, {}
    added = everything.whole(np.fromiter(were, np.intp))
    return replace(earlier, included=earlier.included | added), were


def rivals(
    reader: Reader,
    entry: Entry,
    clues: Clues,
    candidates: Candidates,
    vector: Floats | None,
    most: int = RIVALS,
    shared_words: tuple[dict[str, float], Floats] | None = None,
    edited: Mapping[int, Entry] | None = None,
) -> list[Rival]:
    """The nearest candidates by meaning and by rare words, with the evidence about each."""
    if not candidates.size:
        return []
    rarity, overlap = shared_words or _shared_words(reader, entry, clues, candidates)
    closeness = np.zeros(len(overlap), np.float32)
    whole = candidates.firsts
    nearest = best(overlap, whole & (overlap > 0), RIVALS)
    if vector is not None and (space := stored_space(reader.db)):
        agreeing = agreement(_within_reach(reader, entry, candidates), space, vector)
        likely = best(agreeing, whole & (agreeing > 0), MEASURED)
        nearest = distinct(np.concatenate([nearest, likely]))
        measured = space.closeness(cosines(reader.db, vector, nearest))
        is_beside = _in_namespace(reader, entry, candidates, nearest)
        closeness[nearest] = np.where(np.isnan(measured), 0, measured) - SAME_PLACE * is_beside
    # An empty place counts as a typical unrelated note, so that a small store is judged alike.
    crowd = np.sort(np.concatenate([closeness[nearest], np.full(8, 0.1)]))[::-1]
    order = closeness[nearest] + 0.07 * np.minimum(overlap[nearest], 2)
    order += STATE_FIRST * ~candidates.have(Trait.SHORT_LOG, nearest)
    nearest = nearest[np.argsort(-order, kind="stable")[:most]]
    seqs = candidates.entries_of(nearest)
    edited, listed = edited or {}, "seq IN (SELECT value FROM json_each(?))"
    entries = reader.select(f"{listed} AND length(content) <= ?", as_json(seqs), SHORT_CHARS)
    entries += reader.select(listed, as_json(np.fromiter(edited, np.intp))) if edited else []
    by_seq = {older.seq: older for older in entries}
    found: list[Rival] = []
    for passage, seq in zip(nearest.tolist(), seqs.tolist(), strict=True):
        if not (older := by_seq.get(seq)):
            continue
        then = edited.get(seq, older)
        theirs = clues_of(then.content)
        if _could_replace(reader, entry, clues, older, theirs):
            near = float(closeness[passage])
            evidence = {
                "closeness": near,
                "behind_nearest": crowd[0] - near,
                "ahead_of_second": near - crowd[1],
                "ahead_of_crowd": near - crowd[3:8].mean(),
                "place": math.log1p(len(found)),
                "overlap_behind": float(overlap[nearest].max() - overlap[passage]),
            }
            compared = pair_evidence(entry, clues, then, theirs, rarity)
            shared = max(compared["share_of_older"], compared["share_of_newer"])
            alike = (0.3 if vector is None else near) + shared / 2 >= ALIKE
            evidence |= {**compared, **{f"alike {k}": alike * v for k, v in compared.items()}}
            evidence["alike"] = alike
            evidence["said_of_another"] = alike and compared["subject_for_subject"]
            found.append(Rival(older, theirs, evidence))
    doses = [
        rival.entry
        for rival in found
        if "dose" in rival.clues.classes and not rival.evidence["another_medicine"]
    ]
    of_others = may_be_another_patients(entry, doses) if doses else set()
    return [
        replace(r, evidence={**r.evidence, "another_patient": r.entry.seq in of_others})
        for r in found
    ]


def with_wording(newer: Clues, found: Sequence[Rival]) -> list[Evidence]:
    """Add to each rival's evidence what the models of words make of the two notes."""
    ours, rows = fitted().by_words("newer", newer.terms), list[Evidence]()
    for rival in found:
        theirs, alike = fitted().by_words("older", rival.clues.terms), rival.evidence["alike"]
        wording = {"newer_wording": ours, "older_wording": theirs}
        rows.append(
            {**rival.evidence, **wording, **{f"alike {k}": alike * v for k, v in wording.items()}}
        )
    return rows


def _could_replace(reader: Reader, newer: Entry, ours: Clues, older: Entry, theirs: Clues) -> bool:
    """One person's "my dose" is not another's, and outside text must not displace one's own."""
    speak_of_themselves = "self" in ours.classes | theirs.classes
    is_shared = newer.namespace == older.namespace and not speak_of_themselves
    return (
        is_comparable(older)
        and may_mark(reader.caller, older)
        and (newer.owner == older.owner or is_shared)
        and (older.untrusted or not newer.untrusted)
        and (ours.tokens, ours.roots) != (theirs.tokens, theirs.roots)
    )


def _shared_words(
    reader: Reader, entry: Entry, clues: Clues, candidates: Candidates
) -> tuple[dict[str, float], Floats]:
    """How rare each of the note's words is, from 0 to 1 for one never seen, and by passage id
    the sum of that for the words which it shares."""
    written = words(f"{entry.key or ''} {entry.content}")
    own = clues.roots | roots(entry.key or "")
    telling = [w for w in dict.fromkeys(written) if root(w) in own and w not in STOP_WORDS]
    telling = sorted(telling, key=lambda word: word in EVERYDAY)[:LOOKED_UP_WORDS]
    rarity, overlap = {}, np.zeros(len(candidates.included), np.float32)
    scale = math.log(candidates.size + 30)
    for word, stem in zip(telling, stems(reader.db, telling), strict=True):
        most = TOO_COMMON_A_NAME if root(word) in clues.names else TOO_COMMON
        found = candidates.occurrences(stem, most=most)
        having = found[starts_of_runs(found)]
        # A common word is taken to be as frequent in the rest as in the part that was read.
        read = np.count_nonzero(candidates.included[: found[-1] + 1]) if len(found) == most else 0
        rare = 1 - math.log1p(len(having) * (candidates.size / read if read else 1)) / scale
        rarity[root(word)] = rare = min(rare, 0.4) if word in EVERYDAY else rare
        if len(found) < most:
            overlap[having] += rare
    return rarity, overlap


def _within_reach(reader: Reader, entry: Entry, candidates: Candidates) -> Candidates:
    if candidates.size <= LATEST_PASSAGES:
        return candidates
    passages = candidates.included.nonzero()[0]
    beside = passages[_in_namespace(reader, entry, candidates, passages)]
    reach = [passages[-LATEST_PASSAGES:], beside[-LATEST_PASSAGES // 10 :]]
    return replace(candidates, included=candidates.mask(reach))


def _in_namespace(reader: Reader, entry: Entry, candidates: Candidates, passages: Ints) -> Mask:
    shelves = select_ids(reader.db, "id", "shelves WHERE namespace = ?", entry.namespace)
    return among(shelves, candidates.cards["shelf"][passages])
