"""Answering a question about what is ahead from the calendar, before the other hits."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from munin_py.core.memory.reader import Reader
from munin_py.core.memory.replacements import newer_of
from munin_py.core.search.arrays import Floats, Records, distinct
from munin_py.core.search.calendar import Item, planned, plans_of
from munin_py.core.search.candidates import Candidates
from munin_py.core.search.hits import Ranking, Reason, hits_for, with_reason
from munin_py.core.search.periods import Ahead, Period, find_ahead
from munin_py.core.search.plan_changes import Certainty, Changed, changes_to, next_day
from munin_py.core.search.request import Request
from munin_py.core.search.vectors import Similarity
from munin_py.ground.text.times import local_day

LOOKED_AHEAD = timedelta(days=400)
MOST_LISTED = 60
LEADERS = 5
# A plan's fit is its closeness in meaning, and this much for having all the question's words.
ALL_WORDS = 0.4
FITS, FITS_WELL, ALMOST_THE_BEST = 0.3, 0.6, 0.1


@dataclass(frozen=True)
class Fit:
    day: date
    item: Item
    fit: float


@dataclass(frozen=True)
class Upcoming:
    """The plans among a search's candidates that a question may be asking for."""

    ahead: Ahead
    candidates: Candidates
    similarity: Similarity | None
    fits: list[Fit]

    @property
    def is_the_whole_answer(self) -> bool:
        """The question names a period and no subject, so no text can be held against it."""
        ahead = self.ahead
        has_no_subject = not ahead.topic or (ahead.kind is not None and ahead.is_open)
        return bool(ahead.period and ahead.is_certain and has_no_subject)

    def put_first(self, reader: Reader, hits: Records, ranking: Ranking) -> Records:
        """The result may hold an entry twice."""
        if self.ahead.period:
            return self._in_period(reader, hits, ranking)
        return self._on_subject(reader, hits, ranking)

    def _is_candidate(self, item: Item) -> bool:
        return item.passage is not None and bool(self.candidates.included[item.passage])

    def fitted(self, found: list[tuple[date, Item]]) -> list[Fit]:
        found = [(day, item) for day, item in found if self._is_candidate(item)]
        passages = np.array([item.passage for _, item in found], np.intp)
        topic = self.ahead.topic
        closeness: Floats = np.zeros(len(found))
        if self.similarity and topic and found:
            self.similarity.measure(distinct(passages))
            closeness = self.similarity.closeness(passages, unknown=0)
        return [
            Fit(day, item, near + ALL_WORDS * len(topic & item.words) / (len(topic) or 1))
            for (day, item), near in zip(found, closeness.tolist(), strict=True)
        ]

    def _in_period(self, reader: Reader, hits: Records, ranking: Ranking) -> Records:
        ahead = self.ahead
        fits = self.fits
        if ahead.kind == "birthday":
            fits = [fit for fit in fits if fit.item.kind == ahead.kind or fit.fit >= FITS]
        elif ahead.kind == "deadline":
            fits = [fit for fit in fits if not fit.item.rule or fit.fit >= FITS]
        fitting = [f for f in fits if f.fit >= FITS or f.item.kind == ahead.kind]
        fitting.sort(key=lambda fit: -fit.fit if fit.fit >= (FITS_WELL if ahead.kind else 0) else 0)
        others = [fit for fit in fits if ahead.is_open and fit not in fitting]
        # What happens every week is the least likely to have been forgotten.
        others.sort(
            key=lambda f: (f.item.untrusted, f.item.is_rough, "WEEKLY" in (f.item.rule or ""))
        )
        listed = [*fitting, *others][:MOST_LISTED]
        changes = changes_to(reader, [fit.item for fit in listed], Certainty.POSSIBLE)
        standing, doubted, gone = list[Item](), list[Item](), set[int]()
        for fit in listed:
            changed = changes.get(fit.item.id)
            day = fit.day
            if changed and ahead.period and not ahead.topic:  # A series goes on after a day off.
                day = next_day(fit.item, changed, day, ahead.period.last)[0] or day
            changed = changed and changed.on(fit.item, day)
            least = Certainty.POSSIBLE if fit.fit >= FITS_WELL else Certainty.PROBABLE
            if not (changed and changed.certainty >= least):
                standing.append(fit.item)
                ranking.days.setdefault(fit.item.entry, day)
            elif fit.fit >= FITS and ahead.topic:
                standing += self._with_change(fit.item, changed)
            elif changed.certainty is Certainty.SURE:
                gone.add(fit.item.entry)
            else:
                doubted += self._with_change(fit.item, changed)
        first = self._hits([*standing, *doubted], hits, strong=True)
        first["reasons"] |= Reason.PERIOD.value
        # An entry is listed for the plans that still stand, though another of them may not.
        newer = newer_of(reader, first["entry"].tolist())
        ranking.newer |= {seq: found.mark for seq, found in newer.items() if found.confirmed}
        if not ahead.topic:
            # Other hits only share words such as "week" with it, or were written that week.
            stays = with_reason(hits, Reason.PERIOD) & (not ahead.is_certain)
            stays &= ~np.isin(hits["entry"], list(gone))
            hits["reasons"][~stays] |= Reason.WEAK.value
            hits = hits[stays] if len(first) else hits
        ranking.period_applied |= bool(len(first))
        best_stays = int(bool(ahead.topic and not fitting and len(hits)))
        best_stays &= not with_reason(hits[:1], Reason.WEAK).any()
        return np.concatenate([hits[:best_stays], first, hits[best_stays:]])

    def _on_subject(self, reader: Reader, hits: Records, ranking: Ranking) -> Records:
        """The plan that fits best goes first, after any note that moves or cancels it."""
        today, leaders = local_day(reader.now, reader.zone), hits["entry"][:LEADERS].tolist()
        known = {fit.item.id for fit in self.fits}
        of_leaders = [
            (next(iter(item.days(today, today + LOOKED_AHEAD)), item.first), item)
            for item in plans_of(reader, leaders)
            if item.id not in known
        ]
        fits = [fit for fit in (*self.fits, *self.fitted(of_leaders)) if fit.fit >= FITS]
        fits = sorted(fits, key=lambda fit: -fit.fit)[:LEADERS]
        changes = changes_to(reader, [fit.item for fit in fits], Certainty.POSSIBLE)
        fits = [fit for fit in fits if fit.day >= today or fit.item.id in changes]
        if not fits:
            return hits
        # The best hit must not stay first if it is a plan that has been changed.
        outdated = (
            fit
            for fit in fits
            if fit.item.entry in leaders[:1] and (changed := changes.get(fit.item.id))
            if changed.certainty >= Certainty.PROBABLE
        )
        best = next(outdated, fits[0])
        items = self._with_change(best.item, changes.get(best.item.id))
        for fit in (*fits, *self.fits):
            if fit.item.id not in changes and (fit in fits or fit.item.id == items[0].id):
                ranking.days.setdefault(fit.item.entry, fit.day)
        strong = hits["entry"][~with_reason(hits, Reason.WEAK)].tolist()
        is_strong = best.item.entry in strong or best.fit >= FITS_WELL
        place = int(bool(strong) and not self._rivals_the_best(best, hits))
        if not is_strong:
            place = len(strong)
        first = self._hits(items, hits, is_strong)
        first["reasons"][:-1] |= Reason.LATEST.value
        hits = np.concatenate([hits[:place], first, hits[place:]])
        # A routine fits many questions a little, and must not bury what happens once.
        once = [f for f in fits if best.item.rule and not f.item.rule and f.item.entry in strong]
        place += len(items)
        second = self._hits([fit.item for fit in once[:1]], hits, strong=True)
        return np.concatenate([hits[:place], second, hits[place:]])

    def _rivals_the_best(self, fit: Fit, hits: Records) -> bool:
        if fit.item.entry == hits["entry"][0]:
            return True
        if fit.item.rule or self.similarity is None:
            return False
        pair = np.array([hits["passage"][0], fit.item.passage])
        theirs, own = self.similarity.closeness(pair).tolist()
        return bool(own >= theirs - ALMOST_THE_BEST)

    def _with_change(self, item: Item, changed: Changed | None) -> list[Item]:
        return [changed.by, item] if changed and self._is_candidate(changed.by) else [item]

    def _hits(self, items: list[Item], hits: Records, strong: bool) -> Records:
        made = hits_for(self.candidates.cards, np.array([i.passage for i in items], np.intp))
        places = {seq: at for at, seq in enumerate(hits["entry"].tolist())}
        for at, item in enumerate(items):
            if item.entry in places:
                made[at] = hits[places[item.entry]]
                made["passage"][at] = item.passage
        made["reasons"] &= (~Reason.WEAK).value
        made["reasons"] |= (Reason.PLANNED if strong else Reason.PLANNED | Reason.WEAK).value
        return made


def find_upcoming(
    reader: Reader,
    request: Request,
    candidates: Candidates,
    by_meaning: Callable[[], Similarity | None],
) -> Upcoming | None:
    """None if the question is not about what is ahead, or may not be and nothing there fits."""
    today = local_day(reader.now, reader.zone)
    ahead = None if request.filters.as_of else find_ahead(request.query or "", today)
    if ahead is None:
        return None
    period = ahead.period or Period("", today, today + LOOKED_AHEAD)
    found = planned(reader, max(period.first, today), period.last, request.filters.scope.sql())
    upcoming = Upcoming(ahead, candidates, by_meaning(), [])
    upcoming.fits.extend(upcoming.fitted(found))
    has_an_answer = any(ahead.is_open or fit.fit >= FITS for fit in upcoming.fits)
    return upcoming if has_an_answer or ahead.is_certain or not ahead.period else None
