from collections.abc import Iterator, Mapping
from itertools import islice
from typing import TYPE_CHECKING

from munin_py.access.principals import places_of_others
from munin_py.graph.beliefs import Beliefs
from munin_py.graph.dataview import follow_fields
from munin_py.graph.fact import Fact
from munin_py.graph.links import follow_corrections
from munin_py.graph.mentions import note_mentions
from munin_py.graph.showing import show_fact
from munin_py.memory.features import Feature
from munin_py.memory.reader import Reader
from munin_py.text.names import any_scope

if TYPE_CHECKING:
    from munin_py.search.steps import Underway

PINS_SHOWN = 12


def pinned(reader: Reader) -> Iterator[Fact]:
    """Those that hold now, newest first. What others pin in their own homes is for them."""
    if not reader.db.execute("SELECT 1 FROM facts WHERE pinned LIMIT 1").get:
        return iter(())
    elsewhere = any_scope(places_of_others(reader.db, reader.caller.principal), "e.namespace")
    condition = f"f.entry IN (SELECT entry FROM facts WHERE pinned) AND NOT {elsewhere}"
    return (fact for fact in Beliefs(reader).where(condition) if fact.is_true_at(reader.now))


def pinned_facts(reader: Reader) -> Mapping[str, object]:
    true = pinned(reader)
    shown = [show_fact(fact, reader.zone) for fact in islice(true, PINS_SHOWN)]
    more = {"pinned_facts_not_shown": count} if (count := sum(1 for _ in true)) else {}
    return {"pinned_facts": shown, **more} if shown else {}


def refine_search(reader: Reader, search: "Underway") -> None:
    from munin_py.graph.searching import refine

    refine(reader, search)


FEATURE = Feature(
    followers=[note_mentions, follow_corrections, follow_fields],
    search_steps=[refine_search],
    orientation=[pinned_facts],
)
