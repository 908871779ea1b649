"""The user's profile: sentences quoted from entries, and the user's own say in which."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Literal

from munin_py.core.memory.entry import SYNTHESIS_TAG, Change, Entry
from munin_py.core.memory.overview import DEMO
from munin_py.core.memory.reader import Reader, Writer
from munin_py.core.memory.replacements import Newer, newer_of
from munin_py.core.memory.tracking import DEFAULT_TRACKED, STATUS
from munin_py.ground.errors import Invalid, NotFound
from munin_py.ground.settings.owner import Owner
from munin_py.ground.text.clues import roots
from munin_py.ground.text.dates import lowered
from munin_py.ground.text.prose import sentence_spans
from munin_py.ground.text.words import split

Topic = Literal["pinned", "safety", "identity", "preference"]

MOST: dict[Topic, int] = {"pinned": 10, "safety": 30, "identity": 12, "preference": 8}
MOST_PER_ENTRY = 12
CHARACTERS_READ = 8000
# A longer entry is a document or a transcript, in which "I" may be anyone.
LONGEST_NOTE = 1000
LONGEST_LINE = 300

PROFILE_KEYS = ("profile", "about", "about-me", "bio", "me", "who-is-who", "household", "family")
OWN_NAMESPACES = ("people/user", "people/me", "people/self", "me/profile", "user/profile")
_INTRODUCES = "(content LIKE 'The user is %' OR content LIKE 'My name is %')"
PREFERENCE_KEYS = ("preferences", "preference", "prefs")
_SAFETY = re.compile(
    r"\b(?:allergic|anaphyla\w+|epi-?pens?|intolerant|intolerances?|co?eliac|epileptic|diabetic"
    r"|asthmatic|pacemaker|(?:has|have|an?|\w+'s|my|her|his|no) (?:\w+ ){0,3}allerg(?:y|ies)"
    r"|allerg(?:y|ies)(?=:| to\b| confirmed| [-–=])|(?:nut|egg|milk|dairy|penicillin) allergy"
    r"|(?:gives?|gets?|out in) (?:\w+ )?hives|reacts? (?:\w+ly )to|(?:bad|severe) reaction to"
    r"|can(?:not|'t| never) (?:have|take|tolerate) (?:any )?"
    r"(?:gluten|wheat|dairy|milk|lactose|eggs?|\w*nuts|soya?|sesame|\w*fish"
    r"|ibuprofen|aspirin|\w+cillin)"
    r"|(?:has|have) (?:[\w(),]+ ){0,6}(?:epilepsy|diabetes|asthma)"
    r"|(?:must(?: not|n't| never)|can(?:not|'t| never)) (?:eat|drink|be given)"
    r"|must(?: not|n't| never) (?:have|take))\b"
)
_SEVERAL = re.compile(r"\b(?:and|or|plus|too|also)\b|[,;&+/\n]|[.!] ", re.IGNORECASE)
_IN_GENERAL = re.compile(r"\b(?:if|whether|you|your|people|anyone|those|patients)\b")
_IDENTITY = re.compile(
    r"\b(?:my name is|my name's|(?:i|we) live (?:in|with)|i work (?:as|at|for)|my pronouns"
    r"|(?:the )?user(?:'s name is| is called| lives (?:in|with)| works (?:as|at|for))"
    r"|(?:my|our) (?:wife|husband|partner|sons?|daughters?|kids|children) (?:is|are) "
    r"(?:called|named))\b|^(?:please )?call me (?!back|at|on|when|if|tomorrow|later)"
    r"|^the user is \w+(?: \w+)?,"
)
_PREFERENCE = re.compile(
    r"\b(?:(?:i|we|user) (?:\w+ly )?(?:prefers?|always|never|dislikes?|can't stand|don't eat)"
    r"(?! (?:got|had|did|was|were|saw|knew|thought|said|\w+ed)\b)"
    r"|(?:i'm|i am|we're|we are|user is) (?:a )?(?:vegetarian|vegan|pescatarian|teetotal))\b"
)
_ANY_CUE = re.compile(
    r"hives|react|allerg|anaph|epi|intoler|eliac|diabet|asthma|pacem|must|can't|cannot|can never"
    r"|name|live|work|pronoun|call|prefer|always|never|dislike|don't eat|veg|pesca|teetot|user is"
)


@dataclass(frozen=True)
class Line:
    entry: Entry
    text: str
    topic: Topic
    newer: Newer | None = None
    """An entry that may have replaced it."""
    is_struck: bool = False
    pinned_id: str | None = None
    """The entry that was pinned, which this one may have replaced."""

    @property
    def digest(self) -> str:
        return hashlib.blake2b(" ".join(split(self.text)).encode(), digest_size=8).hexdigest()


def note_lines(writer: Writer, change: Change) -> None:
    before, entry = change.before, change.after
    if before:
        writer.db.execute("DELETE FROM profile_lines WHERE entry = ?", (before.seq,))
    if before and entry and before.seq != entry.seq:  # A correction.
        writer.db.execute(
            "UPDATE OR IGNORE profile_choices SET entry = ? WHERE entry = ?",
            (entry.seq, before.seq),
        )
    if before and not entry:
        _hand_on_pins(writer, before)
    if entry and not (entry.kind or entry.untrusted or entry.has_tag(SYNTHESIS_TAG)):
        for start, stop, topic in islice(_lines_of(entry), MOST_PER_ENTRY):
            writer.db.execute(
                "REPLACE INTO profile_lines VALUES (?, ?, ?, ?)", (entry.seq, start, stop, topic)
            )


def _hand_on_pins(writer: Writer, deleted: Entry) -> None:
    """A pin shows what has replaced its entry, which must stay when the outdated one goes."""
    is_pinned = writer.db.execute(
        "SELECT 1 FROM profile_choices WHERE entry = ? AND line = '' LIMIT 1", (deleted.seq,)
    ).get
    newer = newer_of(writer, [deleted.seq]).get(deleted.seq) if is_pinned else None
    if newer and newer.confirmed:
        writer.db.execute(
            "UPDATE OR IGNORE profile_choices SET entry = ? WHERE entry = ? AND line = ''",
            (newer.entry.seq, deleted.seq),
        )


def move_choices(writer: Writer, old: Entry, new: Entry) -> None:
    writer.db.execute(
        "UPDATE profile_choices SET entry = ? WHERE entry = ? AND principal = ?",
        (new.seq, old.seq, writer.caller.principal),
    )


def erase_lines(writer: Writer, entries: Sequence[Entry]) -> None:
    """Pins and strikes hold no text, and last as long as the entry."""
    writer.db.executemany("DELETE FROM profile_lines WHERE entry = ?", [(e.seq,) for e in entries])


def _lines_of(entry: Entry) -> Iterator[tuple[int, int, Topic]]:
    key, text = (entry.key or "").lower(), lowered(entry.content[:CHARACTERS_READ])
    is_work = key == STATUS or any(scope.holds(entry.namespace) for scope in DEFAULT_TRACKED)
    filed_as: Topic | None = None
    if "allerg" in key or entry.has_tag("allergy", "allergies"):
        filed_as = "safety"
    elif key in PREFERENCE_KEYS or entry.has_tag("preference"):
        filed_as = "preference"
    elif key in PROFILE_KEYS or entry.has_tag("profile"):
        filed_as = "identity"
    is_note = len(text) <= LONGEST_NOTE
    if is_work or not (filed_as or ((is_note or key) and _ANY_CUE.search(text))):
        return
    for start, stop in sentence_spans(entry.content[:CHARACTERS_READ]):
        sentence = text[start:stop]
        if sentence.startswith(("#", "```", "---")) or sentence.endswith(("?", ":")):
            continue
        if (found := _SAFETY.search(sentence)) and not _IN_GENERAL.search(sentence, 0, found.end()):
            # "She is allergic to nuts" is no use without the sentence that says who.
            yield (0 if stop <= LONGEST_LINE and not filed_as else start), stop, "safety"
        elif is_note and _PREFERENCE.search(sentence):
            yield start, stop, "preference"
        elif filed_as or (is_note and _IDENTITY.search(sentence)):
            yield start, stop, filed_as or "identity"


def profile(reader: Reader) -> list[Line]:
    """The caller's lines that hold now, struck ones included, the most important first."""
    choices: list[Any] = reader.db.execute(
        "SELECT entry, line FROM profile_choices WHERE principal = ?", (reader.caller.principal,)
    ).fetchall()
    pinned = [entry for seq, line in choices if not line and (entry := reader.at(seq))]
    lines = [_whole(entry) for entry in pinned if not entry.is_expired(reader.now)]
    shown_whole = {entry.seq for entry in pinned}
    for topic in ("safety", "identity", "preference"):
        found = _found(reader, topic)
        lines += [line for line in found if topic == "safety" or line.entry.seq not in shown_whole]
    newer = newer_of(reader, {line.entry.seq for line in lines})
    restating = {(line.entry.seq, line.topic) for line in lines if line.topic != "safety"}
    on_safety = {line.entry.seq for line in lines if line.topic == "safety"}
    current: dict[str, Line] = {}
    for line in lines:
        if later := newer.get(line.entry.seq):
            # Of several sentences, the later entry may replace only another.
            is_whole = line.topic == "pinned" or line.text.strip() == line.entry.content.strip()
            is_restated = (later.entry.seq, line.topic) in restating and _is_about(later, line)
            if later.confirmed and not is_whole and is_restated:
                continue
            # Only another word on health takes an allergy's place.
            is_whole &= line.topic != "safety" or (
                later.entry.seq in on_safety and _covers(later.entry, line.text)
            )
            if later.confirmed and is_whole:
                line = replace(_whole(later.entry), topic=line.topic, pinned_id=line.pinned_id)
            else:
                line = replace(line, newer=later)
        # A pin shows only an opening, or what replaced it, and must not hide an allergy.
        pins = (one for one in current.values() if one.topic == "pinned")
        if line.topic == "safety" and any(_shows(one, line) for one in pins):
            continue
        digest = line.digest
        is_struck = (line.entry.seq, digest) in choices
        # The same words may be said of two people.
        said = f"{line.entry.namespace} {line.entry.key} {line.entry.owner} {digest}"
        current.setdefault(said, replace(line, is_struck=is_struck))
    return list(current.values())


def _is_about(later: Newer, line: Line) -> bool:
    return bool(roots(line.text) & roots(later.entry.content[:LONGEST_NOTE]))


def _shows(pinned: Line, line: Line) -> bool:
    return pinned.entry.seq == line.entry.seq and line.text in pinned.text[:LONGEST_LINE]


def _covers(later: Entry, text: str) -> bool:
    """Of two allergies in one line, a later note may speak of only one."""
    return not _SEVERAL.search(text.strip()) or roots(text) <= roots(later.content[:LONGEST_LINE])


def _whole(entry: Entry) -> Line:
    return Line(entry, entry.content[: LONGEST_LINE + 1], "pinned", pinned_id=entry.id)


def _found(reader: Reader, topic: Topic) -> list[Line]:
    """Anyone's allergy matters. The rest must be about the caller."""
    caller = reader.caller
    own = reader.settings.of(Owner).owner_profile_namespace if caller.is_owner else caller.home
    is_own = "(namespace = ?3 OR namespace LIKE ?3 || '/%' AND namespace NOT LIKE '%people/%')"
    about_another = "(namespace LIKE '%people/%' OR namespace LIKE 'users/%')"
    is_theirs = f"{is_own} OR namespace = 'shared/people/' || ?4"
    is_theirs += f" OR owner = ?4 AND namespace IN {OWN_NAMESPACES}"
    is_theirs += f" OR (owner = ?4 AND NOT {about_another})"
    if topic == "identity":  # The key `profile` of dad/health is not the user's.
        is_theirs += " AND (key IS NULL OR namespace NOT LIKE '%/%')"
        is_theirs += f" OR owner = ?4 AND {_INTRODUCES}"
    # What was filed under a key comes before what was said in passing.
    order = "entry DESC" if topic == "preference" else "key IS NULL, entry DESC, start"
    places: list[Any] = reader.db.execute(
        f"""
        SELECT entry, start, stop FROM profile_lines CROSS JOIN {reader.entries} ON seq = entry
        WHERE topic = ?1 AND coalesce(valid_until > ?2, 1) AND NOT {DEMO.sql()}
        AND (?1 = 'safety' OR {is_theirs}) ORDER BY {order} LIMIT {MOST[topic]}
        """,
        (topic, reader.now, own, caller.principal),
    ).fetchall()
    seqs = json.dumps([place[0] for place in places])
    found = reader.openings("seq IN (SELECT value FROM json_each(?))", seqs, chars=CHARACTERS_READ)
    entries = {entry.seq: entry for entry in found}
    rows = [(entries[seq], start, stop) for seq, start, stop in places]
    rows.sort(key=lambda row: (row[0].namespace != own, row[0].key is None, -row[0].seq, row[1]))
    return [Line(entry, entry.content[a:b], topic) for entry, a, b in rows]


def pin(writer: Writer, entry_id: str) -> None:
    """Show an entry's opening in the caller's profile, whatever it says later."""
    pinned = [line for line in profile(writer) if line.topic == "pinned"]
    if len(pinned) >= MOST["pinned"]:
        raise Invalid(f"{len(pinned)} entries are pinned, which is the most. Unpin one first.")
    choose(writer, entry_id, "", kept=True)


def choose(writer: Writer, entry_id: str, line: str, *, kept: bool) -> None:
    """Record or take back the striking of a line or, with no line, the pinning of an entry."""
    writer.caller.require_writable()
    entry = writer.entry(entry_id)
    if entry is None or not entry.is_live:
        raise NotFound("That entry is no longer there.")
    if not re.fullmatch("[0-9a-f]{16}|", line):
        raise Invalid("That is no line of the profile.")
    choice = (writer.caller.principal, entry.seq, line)
    writer.db.execute(
        "INSERT OR IGNORE INTO profile_choices VALUES (?, ?, ?)"
        if kept
        else "DELETE FROM profile_choices WHERE (principal, entry, line) = (?, ?, ?)",
        choice,
    )
