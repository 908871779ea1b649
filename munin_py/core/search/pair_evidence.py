"""What the wording of two notes shows about whether the later replaces the earlier."""

import math
import re
from functools import lru_cache

from munin_py.core.memory.entry import Entry
from munin_py.core.search.doses import is_one_occasion, medicine_in
from munin_py.core.search.fitted import Evidence
from munin_py.ground.text.clues import (
    SELF,
    VALUE_KINDS,
    VALUE_ROOTS,
    Clues,
    roots,
)
from munin_py.ground.text.english import DECIDING, EVERYDAY

CUES = ("change", "end", "now", "also", "maybe", "if", "still", "not", "decided")
PLAIN_ROOTS = roots(" ".join([*EVERYDAY, *DECIDING, "decided agreed picked"]))
# People have many of each of these, so a second date is a second visit unless the note says not.
VISITS = roots(
    """appointment appt dentist doctor gp nurse vet optician physio physiotherapy therapy clinic
    checkup scan test vaccination jab injection haircut lesson session visit match"""
)
NOTHING_CHANGED = re.compile(
    r"(?:\b(?:not|never)|n['’]t) (?:been |being |be )?"
    r"(?:cancel|called off|moved|postponed|changed?|stop|increased?|reduced?|raised?|lowered)",
    re.IGNORECASE,
)

_name_roots = lru_cache(maxsize=256)(roots)


def pair_evidence(
    newer: Entry, ours: Clues, older: Entry, theirs: Clues, rarity: dict[str, float]
) -> Evidence:
    our_key, their_key = _name_roots(newer.key or ""), _name_roots(older.key or "")
    our_place, their_place = (_name_roots(e.namespace.rpartition("/")[2]) for e in (newer, older))
    our_roots, their_roots = ours.roots | our_key, theirs.roots | their_key
    shared, names = our_roots & their_roots, ours.names | theirs.names
    plain = [rarity.get(word, 0.3) for word in shared - names]
    our_names = ours.names - their_roots - their_place
    their_names = theirs.names - our_roots - our_place
    unseen = sum(rarity.get(name) == 1 for name in our_names)
    ours_is_new = _lacks(theirs, their_roots | their_place, ours.subject)
    theirs_is_gone = _lacks(ours, our_roots | our_place, theirs.subject)
    # What each says that the other does not, apart from its values.
    our_rest, their_rest = (
        sum(word.isalpha() for word in side.roots - shared - names - VALUE_ROOTS)
        for side in (ours, theirs)
    )
    changed = [(a, b) for a in ours.numbers - theirs.numbers for b in theirs.numbers - ours.numbers]
    parent, other_parent = (e.namespace.rpartition("/")[0] for e in (newer, older))
    is_sibling = bool(parent) and parent == other_parent and newer.namespace != older.namespace
    evidence = {
        "shared_words": sum(plain),
        "rarest_shared": max(plain, default=0),
        "rarest_shared_name": max((rarity.get(name, 0.3) for name in shared & names), default=0),
        "share_of_older": len(shared) / (len(their_roots) or 1),
        "share_of_newer": len(shared) / (len(our_roots) or 1),
        "share_of_key": len(their_key & our_roots) / (len(their_key) or 1),
        "older_rest": math.log1p(their_rest),
        "newer_rest": math.log1p(our_rest),
        "only_values_differ": not (our_rest or their_rest),
        "older_is_state": older.key is not None,
        "newer_is_state": newer.key is not None,
        "same_namespace": newer.namespace == older.namespace,
        "names_its_namespace": bool(their_place & our_roots),
        "sibling_namespace": is_sibling,
        "unseen_name": min(unseen, 2),
        "name_for_name": bool(unseen and their_names),
        "known_name_for_name": len(our_names) > unseen and bool(their_names),
        "name_dropped": bool(their_names) and not our_names,
        "same_subject": ours.subject == theirs.subject and ours.subject not in (None, SELF),
        "new_subject": ours_is_new and ours.subject != SELF,
        "other_subject": ours_is_new and theirs_is_gone,
        "same_unit": bool(ours.units & theirs.units),
        "number_changed": bool(changed),
        "number_moved_a_little": any(0.4 * b <= a <= 2.5 * b for a, b in changed),
        "number_repeated": bool(ours.numbers & theirs.numbers),
        "older_length": math.log1p(len(theirs.tokens)),
    }
    for kind in VALUE_KINDS:
        evidence[f"both_{kind}"] = kind in ours.classes and kind in theirs.classes
        evidence[f"lost_{kind}"] = kind not in ours.classes and kind in theirs.classes
    said = {f"says_{cue}": cue in ours.classes - theirs.classes for cue in CUES}
    has_cue = said["says_change"] or said["says_end"]
    new_value = bool(changed) or any(evidence[f"both_{kind}"] for kind in ("day", "date", "time"))
    both_decide = "decided" in ours.classes & theirs.classes
    are_dated_visits = bool(their_roots & VISITS) and "date" in ours.classes & theirs.classes
    names_another = bool(our_roots & VISITS) and not shared & VISITS
    moves_the_visit = not (
        names_another or ours.classes.isdisjoint(("change", "end", "now", "not"))
    )
    gives_a_value = not ours.classes.isdisjoint(("digit", "day", "date"))
    same_people = not our_names and not their_names
    return {
        **evidence,
        **said,
        "other_owner": bool(ours.owners & our_names) and _lacks(ours, our_roots, theirs.subject),
        "subject_for_subject": ours_is_new and _lacks(ours, our_roots, theirs.subject),
        "other_subject_and_value": ours_is_new and theirs_is_gone and new_value,
        "restated_with_new_value": new_value and same_people and our_rest + their_rest <= 1,
        "restated_of_another_thing": our_rest == their_rest == 1 and not has_cue,
        "changed_value": new_value and has_cue and not ours_is_new,
        "change_names_older": has_cue and bool(shared & theirs.names - {theirs.subject}),
        "nothing_new": not (our_names or new_value or has_cue),
        "repeats_older": shared == their_roots and not (our_names or changed or any(said.values())),
        "older_is_fixed": "fixed" in theirs.classes - ours.classes,
        "another_decision": both_decide and not (has_cue or shared - PLAIN_ROOTS),
        "another_medicine": "dose" in theirs.classes and not shared & medicine_in(theirs),
        "one_dose": "dose" in theirs.classes and is_one_occasion(newer.content, ours),
        "another_visit": are_dated_visits and not moves_the_visit,
        "denies_change": not gives_a_value and bool(NOTHING_CHANGED.search(newer.content)),
        "says_little": len(ours.tokens) < 4 and not ours.numbers,
        # An English model puts all text in a script that it cannot read close together.
        "unread_script": not shared and not any(map(str.isascii, their_roots)),
        "one_of_several": "several" in ours.classes & theirs.classes and not has_cue,
        "older_is_event": older.key is None and "event" in theirs.classes,
        "both_events": "event" in ours.classes & theirs.classes and not has_cue,
        "older_is_decision": "decided" in theirs.classes,
    }


def _lacks(note: Clues, its_roots: frozenset[str], subject: str | None) -> bool:
    if subject == SELF:
        return note.subject not in (None, SELF)
    return subject is not None and subject not in its_roots
