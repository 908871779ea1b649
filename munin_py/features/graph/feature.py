from typing import TYPE_CHECKING

from munin_py.core.memory.features import Feature, Index
from munin_py.core.memory.reader import Reader
from munin_py.features.graph.dataview import FIELDS, follow_fields, follow_more_fields
from munin_py.features.graph.fact_answers import pinned_facts
from munin_py.features.graph.links import follow_corrections, move_links
from munin_py.features.graph.mentions import note_mentions
from munin_py.ground.store.tables import Derived, Exported

if TYPE_CHECKING:
    from munin_py.core.search.ranking import SearchState


def refine_search(reader: Reader, search: "SearchState") -> None:
    from munin_py.features.graph.searching import refine

    refine(reader, search)


FEATURE = Feature(
    tables=[Exported("facts"), Exported("links"), Derived("mentions")],
    movers=[move_links],
    followers=[note_mentions, follow_corrections, follow_fields],
    finishers={FIELDS: follow_more_fields},
    indexes=[Index("mentions", 1, ["mentions"], note_mentions)],
    search_steps=[refine_search],
    orientation=[pinned_facts],
)
