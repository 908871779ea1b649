"""Which guesses a writer is asked about.

A hint costs the assistant a glance and a missed change costs a wrong answer, so the bar is low.
How sure the model is depends on a person's way of writing, so the bar follows their latest notes.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from munin_py.core.memory.reader import Reader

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
    notes, share = reader.db.execute(
        f"""
        SELECT count(*), avg(EXISTS (
            SELECT 1 FROM replacement_guesses WHERE newer = note.seq AND chance >= {LOW_BAR}
            AND EXISTS (SELECT 1 FROM {reader.entries} WHERE seq = older)
        )) FROM {reader.entries} note
        WHERE seq > (SELECT max(seq) FROM entries) - {LATEST}
        """
    ).get
    if notes < FEWEST:
        return FIRST_BAR
    return LOW_BAR if share < RARE else HIGH_BAR
