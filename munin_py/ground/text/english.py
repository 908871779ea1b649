"""Lists of English words: those that say little, irregular forms, and words about time."""

import re

_STOP_WORDS = """
a about after again all also am an and any anything are as at be been before being both but by
can could d did didn do does doesn doing don during each for from had has have having he her here
hers herself him himself his how i if in into is isn it its itself just kind ll m me might more
most much my myself of on or other our ours please re s shall she should so some something such t
tell than that the their theirs them then there these they this those to too type us ve very was
wasn we were what when where which while who whom whose why will with would you your yours
"""

# Words of a hundred senses. In a small store one may be rare, but it is still not telling.
_EVERYDAY = """
ask bad best big bring call change check come cut day find first get give go good great happen
help hold keep know last leave let like little long look lot make mean move need new next often old
one people pick place put run say see set show small start stop take thing think time try turn up
use want way well work wrong
"""

# Each line's first word stands for the rest. Forms that are also other words (left, saw, bit,
# rose, ground) are missing on purpose.
_IRREGULAR = """
become became|begin began begun|break broke broken|bring brought|build built|buy bought
catch caught|child children|choose chose chosen|come came|deal dealt|dig dug|draw drew drawn
drink drank drunk|drive drove driven|eat ate eaten|fall fell fallen|feed fed|feel felt
fight fought|find found|fly flew flown|foot feet|forget forgot forgotten|freeze froze frozen
get got gotten|give gave given|go went gone goes|grow grew grown|hang hung|hear heard
hide hid hidden|hold held|keep kept|know knew known|learn learnt|lend lent|lose lost|make made
man men|mean meant|meet met|mouse mice|pay paid|ride rode ridden|run ran|say said|see seen
seek sought|sell sold|send sent|shoot shot|sing sang sung|sit sat|sleep slept|speak spoke spoken
spend spent|stand stood|steal stole stolen|swim swam swum|take took taken|teach taught|tell told
think thought|throw threw thrown|tooth teeth|understand understood|wake woke woken|wear wore worn
win won|woman women|write wrote written
"""

STOP_WORDS = frozenset(_STOP_WORDS.split())
EVERYDAY = _EVERYDAY.split()

BASE_FORMS = {
    form: base
    for base, *forms in map(str.split, _IRREGULAR.strip().replace("\n", "|").split("|"))
    for form in forms
}

PAST_FORMS = sorted(
    {"left", "saw", *BASE_FORMS}
    - {"children", "feet", "goes", "got", "men", "mice", "said", "teeth", "told", "women"}
)

# A decision is the thing most often looked for, and seldom in the verb it was recorded with.
DECIDING = ["choose", "pick", "select", "decide", "decision", "opt"]

# Words that ask about a time without saying what about.
_VAGUE = """
agree agreed change changed changes decided decisions discuss discussed done entries everything go
going happen happened learn learned list log logged logs make new note noted notes say show summary
talk talked up work worked working write
"""
VAGUE = frozenset([*DECIDING, *_VAGUE.split()])
# These ask what stood out, which a note tells without calling it that: "what went wrong in May".
_OCCASIONS = """
bad big biggest crisis disaster drama event events highlight highlights important incident incidents
issue issues main major mishap news problem problems scare setback thing things trouble went wrong
"""
OCCASIONS = frozenset(_OCCASIONS.split())

_WEEKDAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_STRETCH = "(?:night|morning|week|weekend|month|year|spring|summer|autumn|fall|winter)"

SAYS_WHEN = re.compile(
    rf"\b(?:yesterday|today|tonight|tomorrow|ago|recently|{_WEEKDAY}"
    rf"|(?:last|next|this) {_STRETCH})\b"
)
ASKS_WHEN = re.compile(r"\b(?:how long|(?:what|which) (?:year|month|week|day|date))\b|^when\b")
ASKS_FOR_THE_LATEST = re.compile(
    r"\b(?:now|nowadays|current|currently|latest|newest|most recent|these days|at the moment)\b"
)
