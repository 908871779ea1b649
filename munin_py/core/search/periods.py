"""What time a question asks about: a period that it names, and whether it looks ahead."""

import re
from dataclasses import dataclass
from datetime import date, timedelta

from munin_py.ground.text.dates import lowered, read_dates
from munin_py.ground.text.days import WEEKDAYS, Lean, When
from munin_py.ground.text.english import PAST_FORMS, VAGUE
from munin_py.ground.text.plans import subject_words

CHARACTERS_READ = 500
SOON_DAYS = {None: 31, "deadline": 62, "birthday": 366}

PAST_TENSE = re.compile(r"\b(?:was|were|did|had)\b")
# Words that point back in any question, and those that do so only in the past tense.
_FORMERLY = re.compile(
    r"\b(?:(?<!is )(?<!be )(?<!are )used to|previous(?:ly)?|former(?:ly)?|original(?:ly)?|initially"
    r"|at first|back then|(?:my|our|the|his|her|their|\w+'s) old)\b|\bbefore\W*$"
)
_BACK_THEN = re.compile(
    r"\b(?:use to|before|earlier|first|back when|the (?:start|beginning|outset)"
    r"|to (?:begin|start) with|(?:start(?:ed)?|began) (?:on|with)"
    r"|last (?:\w+ )?(?:season|term|semester|year)"
    r"|(?:last|(?:in|during|over) the) (?:spring|summer|autumn|fall|winter))\b"
)
_PAST = re.compile(
    r"\b(?!(?:got|left|planned|booked|scheduled|arranged|lined|supposed|expected|invited|need|cancell?ed)\b)"
    rf"(?:did|didn|was|were|had|been|done|ago|since|{'|'.join(PAST_FORMS)}|[a-z]{{2,}}ed)\b"
)
_PRESENT = re.compile(r"^(?:\w+ ){0,2}(?:is|are|am|do|does|will)\b")
_WHAT_IS_NEW = re.compile(r"\b(?:news?|latest|recent|notes|logs|entries|summar\w+)\b")
_FUTURE = re.compile(r"\b(?:will|going to|next|upcoming|coming|soon|ahead|still)\b|'ll\b")
_SOON = re.compile(r"\b(?:next|upcoming|coming|soon|ahead|any|due)\b")
_OPEN = re.compile(
    r"\b(?:any(?:thing|one|body|where)?|free|busy|calendar|diary|agenda|schedule|plans?|planned)\b"
    r"|^(?:what|who|where)(?! time)\b.*\b(?:on|up|\w+ing|have|got|need|due)\b"
)
_ABOUT_ONES_DAY = re.compile(r"^(?:(?:do|am|are|have|will|should) (?:i|we)|(?:is|are) there)\b")
_ABOUT_A_DAY = re.compile(
    r"^when\b|\b(?:(?:what|which) (?:day|date|time)|how (?:long|many \w+) (?:until|till|to)|still"
    r"|next|happening|going|cancell?ed)\b|^(?:is|are)\b.* (?:on|off)\W*$"
)
_KINDS = {
    "birthday": re.compile(
        r"\b(?:birthdays?|b-?days?|anniversar\w+|a present|presents|gifts?|special dates?)\b"
    ),
    "deadline": re.compile(r"\b(?:deadlines?|due|expir\w+|runs? out)\b"),
}
# Words that ask what is on without saying what about.
_AGENDA = subject_words(
    """
    agenda ahead anybody anyone anywhere appointment arranged booked busy calendar come coming day
    diary event everything free get got happening important lined look looking like miss month must
    mustn need next planned plan remember schedule scheduled somewhere soon still stuff thing time
    upcoming week birthday bday deadline due whose forget family
    later rest special over left book
    """
) | subject_words(" ".join(VAGUE))


@dataclass(frozen=True)
class Period:
    """Whole days, both included, and the words that named them."""

    phrase: str
    first: date
    last: date


@dataclass(frozen=True)
class Ahead:
    """A question read as one about what is still to come."""

    period: Period | None
    """With none, it asks when something is, or whether it is still on."""
    topic: frozenset[str]
    kind: str | None
    is_open: bool
    """Whatever falls in the period answers it, as with "am I free on Friday"."""
    is_certain: bool
    """It cannot be meant of the past."""


def find_period(query: str, today: date, lean: Lean = Lean.BACK) -> Period | None:
    """The first period that a query names."""
    text = lowered(query[:CHARACTERS_READ])
    for when in read_dates(text, today, lean):
        phrase = text[when.start : when.stop]
        # "The Sunday roast" and "how to march" name no time.
        is_doubtful = when.lead == "to" or (phrase in WEEKDAYS and lean is Lean.BACK)
        first, last = _open_ended(when, today, lean)
        if not (when.rule or is_doubtful) and date(1900, 1, 1) <= first <= last < date(2200, 1, 1):
            return Period(phrase.removeprefix("is ").removeprefix("of "), first, last)
    return None


def words_for_the_past(query: str) -> set[str]:
    """Those that point back, as "previous" and "last winter" do. No answer need have them."""
    text = lowered(query[:CHARACTERS_READ])
    phrases = _FORMERLY.findall(text)
    if tense := PAST_TENSE.search(text):
        phrases += _BACK_THEN.findall(text, tense.end())
    return {word for phrase in phrases for word in phrase.split() if not word.endswith("'s")}


def _open_ended(when: When, today: date, lean: Lean) -> tuple[date, date]:
    first, last, day = when.first, when.last, timedelta(days=1)
    is_ahead = lean is Lean.AHEAD and last >= today
    if when.rule:
        return first, last
    if when.lead == "since":
        return first, max(last, today)
    if when.lead == "after":
        return last + day, last + 366 * day if is_ahead else today
    if when.lead in ("before", "until", "till") or (when.lead == "by" and is_ahead):
        return today if is_ahead else date(
            1900, 1, 1
        ), first - day if when.lead == "before" else last
    return first, last


def find_ahead(query: str, today: date) -> Ahead | None:
    """None for a question about the past, or about no time at all."""
    text = lowered(query[:CHARACTERS_READ])
    period = find_period(text, today, Lean.AHEAD)
    if period and period.last < today:
        return None
    is_past = _PAST.search(text) and not (_PRESENT.match(text) and "been" not in text)
    # "What did I book for next week" asks about next week all the same.
    if is_past and not (period and period.first > today and period == find_period(text, today)):
        return None
    if period and period.first <= today and _WHAT_IS_NEW.search(text):
        return None
    topic = frozenset(subject_words(text.replace(period.phrase, " ") if period else text) - _AGENDA)
    kind = next((kind for kind, cue in _KINDS.items() if cue.search(text)), None)
    is_open = not topic or bool(_OPEN.search(text) or (period and _ABOUT_ONES_DAY.match(text)))
    if period is None and _SOON.search(text) and (not topic or (kind and is_open)):
        period = Period("", today, today + timedelta(days=SOON_DAYS[kind]))
    if period is None and not (topic and _ABOUT_A_DAY.search(text)):
        return None
    is_certain = bool(_FUTURE.search(text) or _OPEN.search(text) or _PRESENT.match(text))
    return Ahead(period, topic, kind, is_open, is_certain)
