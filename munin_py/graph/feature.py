from typing import TYPE_CHECKING

from munin_py.graph.dataview import follow_fields
from munin_py.graph.links import follow_corrections
from munin_py.graph.mentions import note_mentions
from munin_py.graph.pins import pinned_facts
from munin_py.memory.features import Feature
from munin_py.memory.reader import Reader

if TYPE_CHECKING:
    from munin_py.search.steps import Underway


def refine_search(reader: Reader, search: "Underway") -> None:
    from munin_py.graph.searching import refine

    refine(reader, search)


FEATURE = Feature(
    followers=[note_mentions, follow_corrections, follow_fields],
    search_steps=[refine_search],
    orientation=[pinned_facts],
)
