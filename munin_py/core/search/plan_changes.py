"""Which later note moves or cancels a plan.

Changes are matched to plans on reading, so that a note which the caller cannot see, or which is in
the bin, changes nothing.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from enum import IntEnum, auto
from operator import attrgetter

from munin_py.core.memory.reader import Reader
from munin_py.core.memory.replacements import Newer, newer_of, pairs_of
from munin_py.core.search.calendar import LONGEST_DAYS, Item, plans_of, select_plans
from munin_py.ground.text.clues import VALUE_ROOTS, clues_of, roots
from munin_py.ground.text.plans import what_changes
from munin_py.ground.text.prose import sentences
from munin_py.ground.text.times import local_day

# What one look at the calendar reads, however large the store.
MOST_CHANGES, MOST_RIVALS = 100, 20
COMPARED_BY_MEANING = 12
MOST_DAYS_OFF = 14
# Of each of two entries, to tell which sentence of one the other replaces.
CHARACTERS_COMPARED = 2000

# A note's likeness to a plan is their closeness in meaning, with these added or taken off.
SHARED_WORD, SAME_NAMESPACE, SAME_DAY, UNLIKELY = 0.12, 0.08, 0.3, 0.12
# From which likeness a note possibly changes a plan, and from which it probably does.
POSSIBLE = {"cancels": 0.12, "moves": 0.15, "may_move": 0.3, "restates": 0.35}
PROBABLE = {"cancels": 0.25, "moves": 0.3, "may_move": 0.5, "restates": 0.9}
NEAR_TIE = 0.12
PLAIN_CHANGES = ("cancels", "moves")

_OWN = re.compile(r"\bmy\b|\bI(?: have| am|['’]ve|['’]m) (?!\w+ed\b)", re.IGNORECASE)


class Certainty(IntEnum):
    POSSIBLE = auto()
    """Enough to show the note beside the plan, to someone who asks about that plan."""
    PROBABLE = auto()
    """Enough to put the plan in doubt in a list of what is coming."""
    SURE = auto()
    """The note names the plan in its own words, or someone has confirmed that it replaces it."""


@dataclass(frozen=True)
class Changed:
    by: Item
    certainty: Certainty
    other_days: tuple["Changed", ...] = ()
    """What other notes say of other days of a series."""

    def on(self, item: Item, day: date) -> "Changed | None":
        """The surest change to one of a plan's days."""
        changes = (one for one in (self, *self.other_days) if _holds_on(one.by, item, day))
        return max(changes, key=attrgetter("certainty"), default=None)


def next_day(
    item: Item, changed: Changed | None, today: date, until: date
) -> tuple[date | None, Changed | None]:
    """The first day on which it is not surely off, and the change that puts that day in doubt."""
    for day in item.days(today, until, MOST_DAYS_OFF if changed else 1):
        change = changed.on(item, day) if changed else None
        if change is None or change.certainty is not Certainty.SURE:
            return day, change
    return None, None


def _is_once(note: Item, plan: Item) -> bool:
    """ "No class next Tuesday" leaves the rest of the series alone."""
    return bool(plan.rule and not note.rule and note.first != date.min)


def _holds_on(note: Item, plan: Item, day: date) -> bool:
    is_near = abs((note.first - day).days) < 4
    return not _is_once(note, plan) or is_near or bool(note.days(day, day))


def changes_to(
    reader: Reader, items: list[Item], least: Certainty = Certainty.PROBABLE
) -> dict[int, Changed]:
    """By `id`: the latest word on each plan that a later note moves, cancels or replaces."""
    changed = _matched_changes(reader, items)
    newer = newer_of(reader, {item.entry for item in items})
    entries = [item.entry for item in items if item.id in changed]
    pairs = pairs_of(reader, entries) if entries else []
    denied = {(pair.older.seq, pair.newer.seq) for pair in pairs if pair.confirmed is False}
    for item in items:
        if matched := changed.pop(item.id, None):
            every = (matched, *matched.other_days)
            if left := [one for one in every if (item.entry, one.by.entry) not in denied]:
                changed[item.id] = replace(left[0], other_days=tuple(left[1:]))
        found, own = newer.get(item.entry), changed.get(item.id)
        if not (found and (certainty := _replaced(reader, item, found, own))):
            continue
        # A note that says "cancelled" or "moved" is a better guess than one that only reads alike.
        is_better = own and own.by.change in PLAIN_CHANGES and certainty is not Certainty.SURE
        if not is_better and (own is None or own.certainty < certainty):
            changed[item.id] = Changed(_as_item(reader, found), certainty)
    return {plan: change for plan, change in changed.items() if change.certainty >= least}


def _replaced(reader: Reader, item: Item, newer: Newer, own: Changed | None) -> Certainty | None:
    """An entry may say several things, of which the later one replaces only some."""
    certainty = Certainty.SURE if newer.confirmed else Certainty.PROBABLE
    if not newer.confirmed and item.kind != "birthday":
        return certainty
    around = """
        SELECT substr(content, max(?2 - ?4, 0) + 1, min(?2, ?4))
            || char(10) || substr(content, ?3 + 1, ?4)
        FROM entries WHERE seq = ?1
    """
    rest = reader.db.execute(around, (item.entry, item.start, item.stop, CHARACTERS_COMPARED)).get
    rest = " ".join(part for part in sentences(rest) if not part.startswith("#"))
    if not rest or (own and own.by.entry == newer.entry.seq and own.certainty is Certainty.SURE):
        return certainty
    if item.kind == "birthday":
        gives_one = any(plan.kind == item.kind for plan in plans_of(reader, [newer.entry.seq]))
        if not gives_one:
            return None
    ours, others = _subjects(_sentence(reader, item), item), _subjects(rest, item)
    later = roots(newer.entry.content[:CHARACTERS_COMPARED])
    if later & (ours - others):
        return certainty
    if later & (others - ours):
        return None if item.rule else Certainty.POSSIBLE
    return Certainty.PROBABLE


def _subjects(text: str, item: Item) -> frozenset[str]:
    """Every sentence may be about one person. Only a birthday is told from another by its name."""
    clues = clues_of(text)
    named = clues.roots if item.kind == "birthday" else clues.roots - clues.names
    return frozenset(word for word in named - VALUE_ROOTS if word.isalpha())


def _as_item(reader: Reader, newer: Newer) -> Item:
    entry = newer.entry
    passage = reader.db.execute(
        "SELECT id FROM passages WHERE entry = ? AND start <= ? ORDER BY start DESC LIMIT 1",
        (entry.seq, newer.start),
    ).get
    span, days = (newer.start, len(entry.content)), (date.min, date.max)
    return Item(
        0, entry.seq, *span, entry.dated_at, "former", *days, None, False, "cancels", frozenset(),
        False, entry.namespace, passage,
    )  # fmt: skip


def _matched_changes(reader: Reader, items: list[Item]) -> dict[int, Changed]:
    """A note is matched to the likeliest plan that was still ahead when it was written."""
    if not items:
        return {}
    notes = select_plans(
        reader,
        f"change IS NOT NULL AND said_at >= ? ORDER BY said_at DESC, 1 DESC LIMIT {MOST_CHANGES}",
        min(item.said_at for item in items),
    )
    if not notes:
        return {}
    rivals = select_plans(reader, f"+p.kind != 'former' ORDER BY p.id DESC LIMIT {MOST_RIVALS}")
    plans = {p.id: p for p in (*notes, *rivals, *items) if p.kind not in ("former", "birthday")}
    by_sentence: dict[tuple[int, int], list[Item]] = {}
    for note in notes:
        by_sentence.setdefault((note.entry, note.start), []).append(note)
    by_word: dict[str, list[Item]] = {}
    for plan in plans.values():
        for word in plan.words:
            by_word.setdefault(word, []).append(plan)
    changed: dict[int, Changed] = {}
    wanted_words = {word for item in items for word in item.words}
    # Sentences that only hint at a change are many, and must not crowd out those that state one.
    ranked = sorted(by_sentence.values(), key=lambda said: said[0].change == "restates")
    by_meaning = {said[0].id for said in ranked[:COMPARED_BY_MEANING]}
    for said in reversed(by_sentence.values()):
        note = min(said, key=lambda item: item.kind == "former")
        is_recent = said[0].id in by_meaning
        if not is_recent and (note.change not in PLAIN_CHANGES or not note.words & wanted_words):
            continue
        if is_recent and note.change != "restates":
            compared = list(plans.values())
        else:
            sharing = {plan for word in note.words for plan in by_word.get(word, ())}
            # In order of id, since of equally likely plans the first is taken.
            compared = sorted(sharing, key=attrgetter("id"))
        gone = {plan for plan, change in changed.items() if change.certainty is Certainty.SURE}
        earlier = [
            plan
            for plan in _still_ahead(reader, note, compared)
            if (plan.rule or plan.id not in gone) and not _are_two_peoples(reader, note, plan)
        ]
        if not earlier:
            continue
        closeness = _closeness(reader, note, earlier) if is_recent else {}
        for plan, certainty in _changed_by(note, said, earlier, closeness):
            # Calling off the taxi to the dentist does not call off the dentist.
            if certainty is Certainty.SURE and what_changes(_sentence(reader, note)) - plan.words:
                certainty = Certainty.PROBABLE
            before = changed.get(plan.id)
            if before and _is_once(note, plan) and not _is_of_that_day(before.by, plan, note.first):
                changed[plan.id] = _together(plan, before, Changed(note, certainty))
                continue
            if before is None or _weight(before.by, before.certainty) <= _weight(note, certainty):
                changed[plan.id] = Changed(note, certainty, before.other_days if before else ())
            # What is moved a second time is often named as it was at first.
            is_second = before and before.by.order < note.order
            if before and is_second and min(before.certainty, certainty) >= Certainty.PROBABLE:
                changed[before.by.id] = Changed(note, min(before.certainty, certainty))
    return {item.id: _latest(changed, item) for item in items if item.id in changed}


def _is_of_that_day(note: Item, plan: Item, day: date) -> bool:
    return _is_once(note, plan) and _holds_on(note, plan, day)


def _together(plan: Item, before: Changed, added: Changed) -> Changed:
    """The surest leads, and of those one that changes the whole series, or else the latest."""
    every = [added, replace(before, other_days=()), *before.other_days]
    every.sort(key=lambda one: (-one.certainty, _is_once(one.by, plan)))
    return replace(every[0], other_days=tuple(every[1:]))


def _weight(note: Item, certainty: Certainty) -> tuple[Certainty, bool]:
    return certainty, note.change in PLAIN_CHANGES


def _latest(changed: dict[int, Changed], item: Item) -> Changed:
    latest = changed[item.id]
    while (later := changed.get(latest.by.id)) and later.certainty >= Certainty.PROBABLE:
        if _is_once(later.by, latest.by):  # A day off in the new series leaves the old one ended.
            break
        latest = replace(latest, by=later.by)
    return latest


def _still_ahead(reader: Reader, note: Item, plans: Iterable[Item]) -> list[Item]:
    written = local_day(note.said_at, reader.zone)
    return [
        plan
        for plan in plans
        if plan.last >= written and plan.order < note.order
        if (plan.entry, plan.said_at) != (note.entry, note.said_at)
    ]


def _are_two_peoples(reader: Reader, note: Item, plan: Item) -> bool:
    """One member's "my dentist" is not another's."""
    if note.owner == plan.owner or note.people & plan.words or plan.people & note.words:
        return False
    return any(_OWN.search(_sentence(reader, item)) for item in (note, plan))


def _sentence(reader: Reader, item: Item) -> str:
    query = "SELECT substr(content, ?2 + 1, ?3 - ?2) FROM entries WHERE seq = ?1"
    return str(reader.db.execute(query, (item.entry, item.start, item.stop)).get)


def _closeness(reader: Reader, note: Item, plans: list[Item]) -> dict[int | None, float]:
    """By passage: 0 for unrelated text and 1 for the same. Empty until they are embedded."""
    rows = reader.db.execute(
        """
        SELECT v.passage,
            1 - vec_distance_cosine(vec_int8(v.vector), vec_int8(own.vector)) / (1 - unrelated)
        FROM vector_space, vectors own CROSS JOIN json_each(?) CROSS JOIN vectors v
        WHERE own.passage = ? AND v.passage = value AND v.passage != own.passage
        """,
        (json.dumps([plan.passage for plan in plans]), note.passage),
    )
    return {passage: closeness for passage, closeness in rows}  # noqa: C416


def _changed_by(
    note: Item, said: list[Item], plans: list[Item], closeness: dict[int | None, float]
) -> Iterator[tuple[Item, Certainty]]:
    former = [old for old in said if old.kind == "former" and old.first != date.min]
    former = [old for old in former if not old.rule]
    scored = []
    for plan in plans:
        names_its_day = any(plan.days(old.first, old.last) for old in former)
        if (names_its_day or not former) and _could_change(note, plan, names_its_day):
            likeness = _likeness(note, plan, closeness) + SAME_DAY * names_its_day
            if likeness >= POSSIBLE[note.change or ""]:
                scored.append((likeness, plan))
    if not scored:
        return
    best, first = max(scored, key=lambda row: row[0])
    # An appointment may have been noted twice.
    same = [p for _, p in scored if p.first == first.first and len(p.words & first.words) > 1]
    rivals = [p for near, p in scored if near > best - NEAR_TIE and p not in (first, *same)]
    certainty = Certainty.PROBABLE if best >= PROBABLE[note.change or ""] else Certainty.POSSIBLE
    if not rivals and _names(note, first, names_its_day=bool(former)):
        certainty = Certainty.SURE
    for plan in {first, *same}:
        # Anyone can send a letter. And "Kim's vaccination" need not be "Kim's dentist".
        is_from_outside = note.untrusted and not plan.untrusted
        people, shared = note.people & plan.people, note.words & plan.words
        is_name_alone = people and not former and {word.rstrip("'") for word in shared} == people
        yield plan, Certainty.POSSIBLE if is_from_outside or is_name_alone else certainty
    yield from ((plan, Certainty.POSSIBLE) for plan in rivals)


def _likeness(note: Item, plan: Item, closeness: dict[int | None, float]) -> float:
    shared = len(plan.words & note.words)
    likeness = closeness.get(plan.passage, SHARED_WORD * bool(shared))
    likeness += SHARED_WORD * min(shared, 3) + SAME_NAMESPACE * (plan.namespace == note.namespace)
    if plan.rule and note.first == date.min and not shared:
        likeness -= 1.5 * UNLIKELY  # Most of what is called off without a day is no routine.
    is_far = note.kind != "former" and abs((note.first - plan.first).days) > LONGEST_DAYS
    return likeness - UNLIKELY * bool(
        plan.rule or is_far or (plan.change == "moves" and not shared)
    )


def _names(note: Item, plan: Item, *, names_its_day: bool) -> bool:
    """Whether the note plainly says that it changes this plan and no other."""
    mine, theirs = ({word.rstrip("'") for word in item.words} for item in (note, plan))
    # "Swimming is cancelled" may mean once or for good.
    if note.change not in PLAIN_CHANGES or (plan.rule and not (note.rule or names_its_day)):
        return False
    if names_its_day and not plan.rule:
        return bool(mine & theirs)
    return bool(mine and theirs) and (mine <= theirs or theirs <= mine)


def _could_change(note: Item, plan: Item, names_its_day: bool) -> bool:
    if note.rule and not plan.rule:
        return False
    if note.kind != "former" and (note.rule or note.first) == (plan.rule or plan.first):
        return False
    is_linked = names_its_day or (note.change in PLAIN_CHANGES and plan.words & note.words)
    if plan.rule and not (note.rule or is_linked or note.first == date.min):
        return False
    # Kim's dentist is not Elsa's.
    mine, theirs = note.people, plan.people
    return not (mine and theirs) or not mine.isdisjoint(theirs) or not plan.words & note.words
