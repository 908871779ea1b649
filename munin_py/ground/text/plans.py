"""The sentences of a note that put something on a day, or that move or cancel something."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Literal

from munin_py.ground.text.dates import CUE, lowered, read_dates
from munin_py.ground.text.days import MONTHS, WEEKDAYS, Lean, When
from munin_py.ground.text.english import PAST_FORMS
from munin_py.ground.text.negation import NEGATION
from munin_py.ground.text.prose import affirmed
from munin_py.ground.text.recurrence import read_rule
from munin_py.ground.text.words import split, terms

Kind = Literal["event", "deadline", "birthday", "former"]
"""`former` is the day from which something was moved, or on which it was called off."""
Change = Literal["cancels", "moves", "may_move", "restates"]
"""The last two only hint at a move: "so it is on Friday", and "he will come on Friday"."""

DEADLINE_LEADS = ("by", "due", "before")
LONGEST_SENTENCE = 1000
# Cut to this, "inspector" and "inspection" are one word.
WORD_LENGTH = 7

_ARRANGED = (
    "booked|rebooked|reserved|invited|scheduled|arranged|agreed|promised|confirmed|registered"
    "|planned|pencill?ed|said|told|asked|decided|signed|expected|supposed|need|feed|speed|shed"
    "|moved|pushed|postponed|rescheduled|shifted|delayed|brought|changed|switched|swapped|slipped"
)
_TENSE = re.compile(
    rf"\b(?:(?P<now>(?:is|are|am|be|being|gets?)(?: \w+ly| now)?(?: \w+ed)?|will|shall|must|should"
    rf"|due|does|do|(?:has|have|needs?|going|wants?|plans?) to|{_ARRANGED}"
    r"|(?<=ve |as |'s )got|got(?= an? [\w ]+ (?:on|next|this) ))"
    rf"|(?P<past>was|were|had|got|did|didn|wasn|{'|'.join(PAST_FORMS)}|[a-z]{{2,}}ed))\b"
    r"|(?P<will>'ll|'m|'re)\b"
)
_CLAUSE_BREAK = re.compile(
    r";| and (?=[a-z]+s )|(?<!due)(?<!by): (?=[a-z]+ [a-z])|,? (?:so|but|because|since|which|then) "
    r"|, (?:and )?(?=[a-z]+ [a-z]+ [a-z])| - "
)
_AN_ORDER = re.compile(
    r"\W*(?:please )?(?:book|bring|buy|call|check|collect|finish|fix|get|order|pay|post|renew"
    r"|return|send|sign|submit) (?!(?:was|were|had|got)\b)"
)
_DUE = re.compile(
    r"\b(?:due|deadline|expires?|runs? out|closes|no later than|promised|hand in|submit)\b"
)
_YEARLY = re.compile(
    r"\b(?:(?P<birthday>birthdays?|b-?day|born|dob|date of birth|anniversary|married(?= on))\b"
    r"|(?P<b>b\. )|(?:every|each) year\b|annually\b|yearly\b)"
)
_WEEKLY = re.compile(r"\b(?:weekly|(?:every|each) week)\b")
_CELEBRATION = re.compile(r"\b(?:party|dinner|lunch|meal|drinks|cake|present|gift|card|trip)s?\b")
_UNSURE = re.compile(r"\b(?:if|whether|used to|would have|no longer)\b")
_CANCELS = re.compile(
    r"\b(?:cancell?(?:ed|ing|s)|call(?:ed|ing|s) (?:[\w']+ ){0,4}?off|scrapp(?:ed|ing)|scrubbed"
    r"|(?:is|are|'s|'re) (?:all |now )?off(?! (?:to|on|work|sick|school|for|until|from)\b| [0-9])"
    r"|pull(?:ed|ing) (?:out|the plug)|pulled(?=[,.;]|$)|(?:dropp|back)(?:ed|ing) out|withdr[ae]wn?"
    r"|f[ae]ll(?:en)? through|rained (?:off|out)|shelved|axed|binned|ditched|abandoned|nixed|quit"
    r"|stopped going|g[ai]ven? up|no longer|no more|can(?:no|')t (?:make it|come|go)"
    r"|(?:not|n't) (?:be )?(?:happen(?:ing)?|going(?! to)|coming|go ahead|(?:take|taking) place))\b"
)
_MOVES = re.compile(
    r"\b(?:mov(?:ed|es|ing)|push(?:ed|ing)|postpon\w+|resched\w+|rearranged|rebooked|delayed"
    r"|shift(?:ed|ing)|deferred|slipped|bumped|swapped|switched|changed|extended|new date|instead"
    r"|(?:slip|shift|bump|switche|change|pushe|push|move)s? (?:back )?to|(?:not|n't) .{0,40}?until"
    r"|(?:put|brought) (?:\w+ ){0,3}?(?:back|off|forward)|is now|are now|now on|now due)\b"
)
_HEDGE = re.compile(
    r"\b(?:may (?:be|have|need|get|well)|might|could be|maybe|perhaps|possibly|probably|nearly"
    r"|almost|thinking (?:of|about)|considering|last time)\b"
)
_REASON = re.compile(r"[,;:(]| - |\b(?:because|due to|owing to|since|as|so|and|but)\b")
_PUT_OFF = re.compile(r"\b(?:postponed|put off|on hold)\b")
_MAY_MOVE = re.compile(
    r"(?:^|, )so\b|\b(?:so (?:the|we|i|he|she|they|it|his|her|my|our)|and will|now|from this)\b"
)
# A day without school or water is itself something to plan for.
_STILL_ON = "forget|miss|later|school|nursery|work|water|power"
_NOT_ON = re.compile(rf"(?:{NEGATION})(?! (?:{_STILL_ON}))(?: [\w']+){{0,4}} $")
_RULE = re.compile(r"\brrule:(?P<rule>[a-z0-9=;,+-]+)(?: exdate:(?P<skipped>[0-9,]+))?")
# Bare stems, which are found far faster than the phrases that hold them.
_ANY_CHANGE = re.compile(
    r"cancel|off|scr[au]|pull|ed out|ing out|withdr|through|shelv|axed|binned|ditch|abandon|nixed"
    r"|quit|stopped|ven? up|no longer|no more|not |n't|postpon|on hold"
)
_NOT_A_SUBJECT = terms(
    """
    after again ago ahead am an back before call called cancel canceled cancelled date day delayed
    due end every evening fortnight get going got instead last longer month morning move moved new
    next night afternoon no noon not now off out pm postponed pushed put rescheduled shifted slipped
    still today tomorrow tonight until up week weekend wk year booked set scheduled forward brought
    """
)
_DAY_NAMES = {
    form for name in (*MONTHS, *WEEKDAYS) for form in (name, name[:3], name[:4], f"{name}s")
}
_OWNER = re.compile(r"\b([A-Z][a-z]+)['’]s\b")


@dataclass(frozen=True)
class Plan:
    kind: Kind
    when: When | None
    """None for a cancellation that names no day."""
    change: Change | None = None


def may_hold_plans(text: str) -> bool:
    text = lowered(text)
    return bool(CUE.search(text) or _ANY_CHANGE.search(text))


def subject_words(sentence: str) -> set[str]:
    """What a sentence is about, apart from when. "Kim's" gives both kim and kim'."""
    sentence = sentence[:LONGEST_SENTENCE].partition("RRULE:")[0]
    named = (word for word in split(sentence) if word not in _DAY_NAMES and not word[0].isdigit())
    words = {word[:WORD_LENGTH] for word in terms(" ".join(named)) - _NOT_A_SUBJECT}
    owners = {name.lower()[:WORD_LENGTH] for name in _OWNER.findall(sentence)}
    return words | {f"{name}'" for name in owners & words}


def is_past(clause: str, at: int | None = None) -> bool:
    """Whether the verb nearest before a place, or else the first after it, is in the past."""
    verbs = list(_TENSE.finditer(clause))
    before = [verb for verb in verbs if at is not None and verb.start() < at]
    verb = before[-1] if before else next(iter(verbs), None)
    # In "send the signed lease", that word only describes the lease.
    return bool(verb and verb["past"]) and not any(v["now"] or v["will"] for v in before[:-1][-1:])


def dates_in(sentence: str, written: date, *, month_first: bool = False) -> list[tuple[When, bool]]:
    """Each date, read by the tense of its clause, and whether that is the past."""
    text = lowered(sentence[:LONGEST_SENTENCE])
    ahead = read_dates(text, written, month_first=month_first)
    breaks = [found.end() for found in _CLAUSE_BREAK.finditer(text)] if ahead else []
    found, back = [], None
    for when in ahead:
        start = max((at for at in breaks if at <= when.start), default=0)
        stop = min((at for at in breaks if at > when.stop), default=len(text))
        if when.rule or when.lead in ("to", "for") or not _was(text, start, stop, when):
            found.append((when, False))
            continue
        back = back or read_dates(text, written, Lean.MOSTLY_BACK, month_first=month_first)
        found += [(earlier, True) for earlier in back if earlier.stop == when.stop]
    return found


def _was(text: str, start: int, stop: int, when: When) -> bool:
    if not _TENSE.search(text, start, stop) and start == when.start:  # "On Friday, I went ..."
        stop = len(text)
    # In "order felt by Friday" and "get the boiler serviced by June", nothing has happened yet.
    if when.lead in DEADLINE_LEADS and _AN_ORDER.match(text, start):
        return False
    return when.lead == "since" or is_past(text[start:stop], when.start - start)


def plans_in(
    sentence: str, written: date, label: str = "", *, month_first: bool = False
) -> Iterator[Plan]:
    """`label` is what the sentence is filed under, such as the key "birthday"."""
    text = lowered(sentence[:LONGEST_SENTENCE])
    if text.endswith("?"):
        return
    if rule := _RULE.search(text):
        # A series of many years has more days off than fit in a sentence.
        whole = _RULE.match(lowered(sentence), rule.start()) or rule
        yield from _by_rule(whole, read_dates(text[: rule.start()], written))
        return
    for plan in _plans_in(text, written, label, month_first):
        is_hedged = plan.change in ("cancels", "moves") and _HEDGE.search(text)
        yield replace(plan, change="may_move") if is_hedged else plan


def what_changes(sentence: str) -> set[str]:
    """The subject words of the clause that moves or cancels, without the reason given beside it."""
    clauses = _REASON.split(lowered(sentence[:LONGEST_SENTENCE]))
    cues = re.compile(f"{_CANCELS.pattern}|{_MOVES.pattern}|{_PUT_OFF.pattern}")
    changing = " ".join(cues.sub(" ", clause) for clause in clauses if cues.search(clause))
    return subject_words(changing)


def _plans_in(text: str, written: date, label: str, month_first: bool) -> Iterator[Plan]:
    dated = dates_in(text, written, month_first=month_first)
    is_cancelled = bool(_ANY_CHANGE.search(text)) and any(affirmed(_CANCELS, text))
    if not dated:
        if (is_cancelled or _PUT_OFF.search(text)) and not re.search(r"\b(?:if|unless)\b", text):
            yield Plan("former", None, "cancels")
        return
    days = [when for when, _ in dated if when.first == when.last]
    yearly = _YEARLY.search(f"{text} {label}") if days and not _CELEBRATION.search(text) else None
    # In "born in 2019 and starts school on 19 August", that day is no birthday.
    if yearly and " and " not in text[yearly.end() : days[0].start]:
        kind: Kind = "birthday" if yearly["birthday"] or yearly["b"] else "event"
        day = min(days, key=lambda when: abs(when.start - yearly.start()))
        yield Plan(kind, replace(day, last=date.max, rule="FREQ=YEARLY"))
    elif is_cancelled or not _UNSURE.search(text, 0, dated[0][0].start):
        yield from _dated_plans(text, dated, written, is_cancelled)


def _by_rule(written: re.Match[str], dates: list[When]) -> Iterator[Plan]:
    for when in [when for when in dates if not when.rule][-1:]:
        if understood := read_rule(written["rule"], when.first):
            skipped = f" EXDATE:{written['skipped']}" if written["skipped"] else ""
            when = replace(when, rule=understood[0] + skipped, last=understood[1])
        yield Plan("event", when)


def _dated_plans(
    text: str, dated: list[tuple[When, bool]], written: date, is_cancelled: bool
) -> Iterator[Plan]:
    moving = next(affirmed(_MOVES, text), None)
    # "This week" and "today" mostly say when the note was written.
    whens = [
        when
        for when, was in dated
        if not (was and when.last <= written) and not _is_now(text, when, written)
        if when.last >= written or re.search("[0-9]", text[when.start : when.stop])
    ]
    if _WEEKLY.search(text):
        whens = [_every_week(text, when) for when in whens]
    series = [when for when in whens if when.rule]
    if series and not is_cancelled:
        whens = [_bounded(when, whens) for when in series]
    new = _new_date(text, whens, moving, is_cancelled)
    if is_cancelled and not new:
        named = [Plan("former", when, "cancels") for when in whens]
        yield from named or [Plan("former", None, "cancels")]
        return
    # A new routine often takes the place of an old one without a word about that.
    follows = series or (whens and _MAY_MOVE.search(text, 0, whens[-1].start))
    change: Change | None = "moves" if new else "may_move" if follows else None
    if change is None and re.search(r"\bwill\b|'ll\b", text):
        change = "restates"
    for when in whens:
        if _NOT_ON.search(text, max(0, when.start - 40), when.start) and when.lead != "until":
            yield Plan("former", when, "moves" if len(whens) > 1 else "cancels")
        elif new and when is not new:
            yield Plan("former", when, "moves")
        elif when.rule is None and (when.lead in DEADLINE_LEADS or _DUE.search(text)):
            yield Plan("deadline", as_deadline(when), change)
        else:
            yield Plan("event", when, change)


def _every_week(text: str, when: When) -> When:
    """In "the weekly call is on Sunday", that is every Sunday."""
    weekday = WEEKDAYS[when.first.weekday()]
    if when.rule or not re.fullmatch(rf"(?:is )?(?:on )?{weekday}", text[when.start : when.stop]):
        return when
    return replace(when, last=date.max, rule=f"FREQ=WEEKLY;BYDAY={weekday[:2].upper()}")


def _is_now(text: str, when: When, written: date) -> bool:
    if when.rule or when.lead in (*DEADLINE_LEADS, "to") or not when.first <= written <= when.last:
        return False
    if when.is_rough:
        return "weekend" not in text[when.start : when.stop]
    return "today" in text[when.start : when.stop] and not re.search(
        r"\bat [0-9]|[0-9]:[0-9]", text
    )


def _new_date(
    text: str, whens: list[When], moving: re.Match[str] | None, is_cancelled: bool
) -> When | None:
    """Of the dates in a sentence that moves something, the one to which it goes."""
    if not moving:
        return None
    kept = [
        when
        for when in whens
        if when.lead != "from"
        and not text.endswith(("instead of ", "not ", "was "), 0, when.start)
        and not (is_cancelled and when.start < moving.start() and moving[0] != "instead")
    ]
    return next((when for when in reversed(kept) if when.lead == "to"), kept[-1] if kept else None)


def _bounded(series: When, whens: list[When]) -> When:
    """A series with the first and last day that its sentence gives it."""
    for when in whens:
        if when.rule:
            continue
        if when.lead in ("until", "till", "through", "to"):
            series = replace(series, last=when.last)
        elif when.lead in ("from", "starting", "on", "is", ""):
            series = replace(series, first=when.first)
            if when.last > when.first and not when.is_rough:
                series = replace(series, last=when.last)
        elif when.lead in ("in", "during", "between"):
            series = replace(series, first=when.first, last=when.last)
    return series


def as_deadline(when: When) -> When:
    """ "By next week" is its last day, and "before March" the last of February."""
    day = when.first - timedelta(days=1) if when.lead == "before" and when.is_rough else when.last
    return replace(when, first=day, last=day, is_rough=False)
