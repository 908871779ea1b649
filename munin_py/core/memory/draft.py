"""What a caller asks to store, and the checks that need no database."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Self

from munin_py.core.access.levels import Level
from munin_py.core.memory.entry import Entry
from munin_py.ground.errors import Invalid


class Keep(Enum):
    """Leave a value as it is, where None would clear it."""

    KEEP = "keep"


KEEP = Keep.KEEP


@dataclass(frozen=True)
class Patch:
    content_prepend: str | None = None
    content_append: str | None = None
    tags_add: Sequence[str] = ()
    tags_remove: Sequence[str] = ()


@dataclass(frozen=True)
class Draft:
    """A state entry if it has a key, otherwise a log. Tags and level left out are kept."""

    namespace: str
    key: str | None = None
    content: str | None = None
    patch: Patch | None = None
    tags: Sequence[str] | None = None
    level: Level | None = None
    below_floor: bool = False
    valid_until: str | Keep | None = KEEP
    occurred_at: str | None = None
    expected_updated_at: str | None = None
    create_if_absent: bool = False
    supersedes: str | None = None
    valid_from: str | None = None
    kind: str | None = None
    sources: Sequence[Entry] = ()
    """What a machine made this from. It takes their level and trust, and is forgotten with them."""
    in_own_words: bool = False
    """The writer only cites the `sources`, so the text is theirs and outlives them."""
    written_at: str | None = None
    """When an imported entry was last written."""
    created_at: str | None = None
    """When it was first written, if that was earlier."""

    @property
    def is_machine_made(self) -> bool:
        return bool(self.sources) and not self.in_own_words

    def in_place_of(self, entry: Entry) -> Self:
        """Overwrite a state or correct a log, unless it has changed since it was read."""
        corrected = None if entry.key else entry.id
        return replace(self, expected_updated_at=entry.updated_at, supersedes=corrected)


def check_shape(draft: Draft) -> None:
    """Refuse arguments that contradict each other."""
    if draft.patch:
        if draft.content is not None or draft.valid_until is not KEEP or draft.supersedes:
            raise Invalid("A patch cannot be combined with content, valid_until or supersedes.")
        if not any(vars(draft.patch).values()):
            raise Invalid(
                "The patch is empty. Give content_append, content_prepend, tags_add or tags_remove."
            )
    elif not draft.content or draft.content.isspace():
        raise Invalid("content is missing or blank. Send the text to store.")
    if draft.create_if_absent and (draft.expected_updated_at or draft.patch or draft.supersedes):
        raise Invalid(
            "create_if_absent cannot be combined with expected_updated_at, patch or supersedes."
        )
    if draft.supersedes and not draft.expected_updated_at:
        raise Invalid("supersedes needs expected_updated_at: the time of the entry to correct.")
    if draft.valid_from and not draft.supersedes:
        raise Invalid("valid_from dates a correction, so it needs supersedes.")
    # Some clients send the year 1 for "no time", and no sum can be done on a time that early.
    if draft.occurred_at and draft.occurred_at.startswith("0001"):
        raise Invalid("occurred_at lies in the year 1. Leave it out if the time is not known.")
