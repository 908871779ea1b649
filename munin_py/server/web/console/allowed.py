"""What a person may do with an entry. A page asks here, so that no button it offers is refused."""

from collections.abc import Callable
from dataclasses import dataclass

from munin_py.core.memory.committing import guard
from munin_py.core.memory.deleting import Target, covered
from munin_py.core.memory.draft import Draft
from munin_py.core.memory.entry import Change, Entry
from munin_py.core.memory.reader import Reader
from munin_py.core.memory.versions import rehearse_return
from munin_py.core.memory.writing import rehearse
from munin_py.ground.errors import Denied, Invalid, Refusal


@dataclass(frozen=True)
class Allowed:
    edit: bool
    delete: bool
    bring_back: bool
    forget: bool


def passes(check: Callable[..., object], *arguments: object) -> bool:
    try:
        check(*arguments)
    except Refusal:
        return False
    return True


def target_of(entry: Entry, *, forever: bool) -> Target:
    """A note in use goes with all that its key has said. Anything else goes alone."""
    if entry.key and entry.is_live:
        return Target(entry.namespace, entry.key, forever=forever)
    return Target(id=entry.id, forever=forever)


def rehearse_removal(reader: Reader, entry: Entry, forever: bool) -> None:
    removed = covered(reader, target_of(entry, forever=forever))
    if entry.id not in {member.id for member in removed}:
        raise Denied("You may delete only what you wrote yourself.")
    for member in removed:
        if forever or member.is_live:
            guard(reader, Change("forget" if forever else "delete", member, None))


def rehearse_edit(reader: Reader, entry: Entry) -> None:
    if entry.kind and not entry.key:
        # The correction would be a plain log, and a fact would leave the graph unnoticed.
        raise Invalid(f"This {entry.kind} cannot be reworded. Ask an assistant for a new one.")
    rehearse(reader, Draft(entry.namespace, entry.key, "Another text.").in_place_of(entry))


def allowed(reader: Reader, entry: Entry) -> Allowed:
    return Allowed(
        edit=entry.is_live and passes(rehearse_edit, reader, entry),
        delete=entry.is_live and passes(rehearse_removal, reader, entry, False),
        bring_back=bool(entry.deleted_at) and passes(rehearse_return, reader, entry),
        forget=passes(rehearse_removal, reader, entry, True),
    )
