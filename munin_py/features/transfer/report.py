"""What an import has done so far, and how that is said."""

import json
from dataclasses import asdict, dataclass, field
from typing import Literal

from munin_py.ground.text.prose import counted

Outcome = Literal["added", "updated", "known", "repeated"]

PLACES_KEPT = 20
LONGEST_PLACE = 300
REASONS_KEPT = 200
NOTICES_KEPT = 1000
REPEATED = "The same thing came earlier in this import."
OTHER_REASONS = "There were more reasons than can be listed."


@dataclass
class Counts:
    added: int = 0
    updated: int = 0
    known: int = 0
    """Here already, or brought by an earlier run and deleted since."""


@dataclass
class Skips:
    count: int = 0
    expected: bool = False
    """Nobody would miss these."""
    places: list[str] = field(default_factory=list)


@dataclass
class Report:
    dry_run: bool = False
    bytes_read: int = 0
    bytes_stored: int = 0
    """Reading runs ahead of storing."""
    bytes_total: int = 0
    formats: list[str] = field(default_factory=list)
    namespaces: list[str] = field(default_factory=list)
    counts: dict[str, Counts] = field(default_factory=dict)
    skipped: dict[str, Skips] = field(default_factory=dict)
    """By reason."""
    notices: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """Files that could not be read to their end."""

    def __post_init__(self) -> None:
        self._wholes: dict[tuple[str, str], Outcome] = {}

    def as_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Report":
        fields = json.loads(text)
        fields["counts"] = {kind: Counts(**of) for kind, of in fields["counts"].items()}
        fields["skipped"] = {reason: Skips(**of) for reason, of in fields["skipped"].items()}
        return cls(**fields)

    @property
    def share_done(self) -> float:
        return self.bytes_stored / self.bytes_total if self.bytes_total else 0

    def count(self, kind: str, outcome: Outcome, whole: tuple[str, str] | None = None) -> None:
        """A whole, such as a chat, counts as updated if its parts fare differently."""
        if whole:
            before = self._wholes.get(whole)
            after = self._wholes[whole] = outcome if before in (None, outcome) else "updated"
            self._add(whole[0], after, 1)
            if before:
                self._add(whole[0], before, -1)
        self._add(kind, outcome, 1)

    def _add(self, kind: str, outcome: Outcome, number: int) -> None:
        counts = self.counts.setdefault(kind, Counts())
        setattr(counts, outcome, getattr(counts, outcome) + number)

    def skip(self, place: str, reason: str, expected: bool = False) -> None:
        if len(self.skipped) >= REASONS_KEPT and reason not in self.skipped:
            reason, expected = OTHER_REASONS, False
        skips = self.skipped.setdefault(reason, Skips(expected=expected))
        skips.count += 1
        if len(skips.places) < PLACES_KEPT:
            skips.places.append(place[:LONGEST_PLACE])

    def notice(self, text: str) -> None:
        if len(self.notices) < NOTICES_KEPT and text not in self.notices:
            self.notices.append(text)

    def drop_names(self) -> None:
        """Keep only counts and reasons."""
        self.notices = []
        self.errors = ["Not every file could be read."] if self.errors else []
        for skips in self.skipped.values():
            skips.places = []

    def left_out(self, *, expected: bool) -> dict[str, Skips]:
        return {why: skips for why, skips in self.skipped.items() if skips.expected == expected}

    @property
    def summary(self) -> str:
        """Such as: Added 2 chats and 31 messages. Imported before: 1 note."""
        openings = {
            "added": "Would add" if self.dry_run else "Added",
            "updated": "Would update" if self.dry_run else "Updated",
            "known": "Imported before:",
        }
        sentences = []
        for outcome, opening in openings.items():
            numbers = {kind: getattr(counts, outcome) for kind, counts in self.counts.items()}
            if things := [_things(number, kind) for kind, number in numbers.items() if number]:
                listed = " and ".join(filter(None, [", ".join(things[:-1]), things[-1]]))
                sentences.append(f"{opening} {listed}.")
        return " ".join(sentences) or "Nothing was added."

    def lines(self) -> list[str]:
        lines = ["Dry run: nothing was changed."] if self.dry_run else []
        if self.formats:
            into = f" into {', '.join(self.namespaces)}" if self.namespaces else ""
            lines.append(f"Read {', '.join(self.formats)}{into}.")
        for kind, counts in self.counts.items():
            updated = f", {counts.updated} updated" if counts.updated else ""
            known = f", {counts.known} known already" if counts.known else ""
            lines.append(f"  {kind.replace('_', ' ')}: {counts.added} added{updated}{known}")
        for reason, skips in self.left_out(expected=False).items():
            more = skips.count - len(skips.places)
            lines.append(f"Skipped {skips.count}: {reason}")
            lines += [f"  {place}" for place in skips.places]
            lines += [f"  and {more} more"] if more and skips.places else []
        if usual := self.left_out(expected=True):
            lines.append("Left out as usual:")
            lines += [f"  {skips.count}: {reason}" for reason, skips in usual.items()]
        return [*lines, *self.notices, *(f"Error: {error}" for error in self.errors)]


def _things(number: int, plural: str) -> str:
    one = plural.removesuffix("ies") + "y" if plural.endswith("ies") else plural.removesuffix("s")
    return counted(number, one, plural).replace("_", " ")
