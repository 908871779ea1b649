"""Which guesses a writer is asked about.

A hint costs the assistant a glance and a missed change costs a wrong answer, so the bar is low.
How sure the model is depends on a person's way of writing, so the bar follows their latest notes.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from munin_py.core.memory.reader import Reader
from munin_py.core.search.request import Filters

if TYPE_CHECKING:
    from munin_py.core.search.comparing import Guess

# The chance that draws a hint: where hints are rare, before that is known, and where they are not.
LOW_BAR, FIRST_BAR, HIGH_BAR = 0.05, 0.12, 0.15
# They are rare if less than this share of the latest notes would have drawn one at the low bar.
RARE, LATEST, FEWEST = 0.3, 100, 30
MOST_HINTS, ALSO_HINTED = 3, 0.002


def worth_asking(reader: Reader, guesses: Sequence["Guess"]) -> list["Guess"]:
    """Of one note's guesses, which come likeliest first."""
    likeliest = guesses[0].chance if guesses else 0
    if likeliest < LOW_BAR or (likeliest < HIGH_BAR and likeliest < _bar(reader)):
        return []
    return [guess for guess in guesses[:MOST_HINTS] if guess.chance >= ALSO_HINTED]


def _bar(reader: Reader) -> float:
    from munin_py.core.search.arrays import as_json
    from munin_py.core.search.candidates import find_candidates

    with find_candidates(reader, Filters(include_expired=True), searching=False) as seen:
        latest = seen.entries_of(seen.best(seen.cards["entry"], seen.notes.firsts, LATEST))
    if len(latest) < FEWEST:
        return FIRST_BAR
    share = reader.db.execute(
        f"""
        SELECT avg(EXISTS (
            SELECT 1 FROM replacement_guesses WHERE newer = note.value AND chance >= {LOW_BAR}
            AND EXISTS (SELECT 1 FROM {reader.entries} WHERE seq = older)
        )) FROM json_each(?) note
        """,
        (as_json(latest),),
    ).get
    return LOW_BAR if share < RARE else HIGH_BAR
