"""How a feature joins the core: what it can add, as FEATURE in its feature.py."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import time, timedelta
from typing import TYPE_CHECKING, Any, Literal

from munin_py.core.memory.entry import Change, Entry
from munin_py.core.memory.reader import Reader, Writer
from munin_py.ground.settings import Settings
from munin_py.ground.store.tables import Declaration
from munin_py.ground.text.names import Scope

if TYPE_CHECKING:
    from munin_py.core.memory.memory import Memory


@dataclass(frozen=True)
class Problem:
    name: str
    message: str
    fix: str
    severity: Literal["warning", "error"] = "warning"
    details: str = ""
    """As in a `Refusal`."""


@dataclass(frozen=True)
class Chore:
    """Upkeep that is waiting in a namespace or, with none, in the memory as a whole."""

    namespace: str | None
    issue: str
    suggestion: str
    since: str


@dataclass(frozen=True)
class Concern:
    """An entry that needs a look from anyone who can see it."""

    entry: Entry
    category: str
    severity: Literal["high", "medium", "low"]
    reason: str
    action: str
    since: str


class Essentials(dict[str, object]):
    """A field of memory_orient that is cut last, and then one member at a time from its end."""


@dataclass(frozen=True)
class Job:
    name: str
    run: Callable[["Memory"], Awaitable[str | None]]
    """Says in a few words what it did, or None if there was nothing to do."""
    schedule: Callable[[Settings], timedelta | time | None]
    """An interval, a time of day in the owner's zone, or None while the job is off."""
    has_own_check: bool = False
    """Its feature reports a refusal for as long as the cause lasts, so its report does not."""


@dataclass(frozen=True)
class Index:
    """Tables that a follower fills from the live entries, and that are rebuilt when it changes."""

    name: str
    version: int
    """Raise it whenever the follower would store something else for the same entry."""
    tables: Sequence[str]
    """Emptied when a rebuild begins."""
    follower: Callable[[Writer, Change], object]
    """A rebuild gives it each live entry in turn, as both `before` and `after`."""


@dataclass(frozen=True)
class Feature:
    """Every process imports each feature.py, so it must leave heavy imports until they are used."""

    tables: Sequence[Declaration] = ()
    """Its tables, and what becomes of each in an export."""
    proposal_kinds: Callable[[], Iterable[type[Any]]] = tuple
    """Gives its kinds of proposal, which are subclasses of the review inbox's `Operation`."""
    guards: Sequence[Callable[[Reader, Change], None]] = ()
    """Run before each change to an entry, and may refuse it."""
    followers: Sequence[Callable[[Writer, Change], None]] = ()
    """Run after each change to an entry, in its transaction."""
    finishers: Mapping[str, Callable[[Writer, Entry, Any], None]] = field(default_factory=dict)
    """Go on with what a follower has put off under this name: see follow_ups.py."""
    indexes: Sequence[Index] = ()
    """Built for every store that lacks them, or has another version."""
    movers: Sequence[Callable[[Writer, Entry, Entry], None]] = ()
    """Hand what was settled about a note to the new one that sharing or making private stores."""
    erasers: Sequence[Callable[[Writer, Sequence[Entry]], None]] = ()
    """Remove all trace of entries about to be forgotten. Their rows still exist."""
    scrubbers: Sequence[Callable[[Writer], bool]] = ()
    """Do what an eraser had no time for, in one short transaction after another until False."""
    on_clock_set: Sequence[Callable[[Writer], None]] = ()
    """Start again the periods that began by an unset clock: see `unset_clock.is_untimed`."""
    copies: Sequence[Callable[[Reader], Iterable[str]]] = ()
    """Name the places outside the store where forgotten text may remain."""
    finders: Sequence[Callable[[Reader, set[str]], Iterable[int]]] = ()
    """Give the `seq` of every live entry that may hold one of these lines, or nearly so."""
    search_steps: Sequence[Callable[[Reader, Any], None]] = ()
    """Adjust the hits of each search. They are given a `SearchState` of search/ranking.py."""
    jobs: Sequence[Job] = ()
    """Scheduled work. Of the processes that share a database, one runs it."""
    services: Sequence[Callable[["Memory"], Awaitable[None]]] = ()
    """Run in every serving process, until they are cancelled at shutdown."""
    health: Mapping[str, Callable[[Reader], Mapping[str, object]]] = field(default_factory=dict)
    """Sections of memory_health."""
    checks: Sequence[Callable[[Reader], Iterable[Problem]]] = ()
    """What is wrong now, for the owner. Cheap enough to run in every memory_orient."""
    abilities: Sequence[Callable[["Memory"], Mapping[str, bool]]] = ()
    """Items of `features` in memory_status."""
    orientation: Sequence[Callable[[Reader], Mapping[str, object]]] = ()
    """Extra fields of memory_orient."""
    concerns: Sequence[Callable[[Reader, Scope], Iterable[Concern]]] = ()
    """Items of memory_attention. Cheap enough to run in every memory_orient."""
    chores: Sequence[Callable[[Reader], Iterable[Chore]]] = ()
    """The owner's items of `maintenance_needed`. Cheap enough to run in every memory_orient."""


FeatureLoader = Callable[[], tuple[Feature, ...]]
