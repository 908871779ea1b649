from munin_py.memory.features import Feature
from munin_py.views.bearings import index_faults
from munin_py.views.following import follow
from munin_py.views.reconciling import erase_commitments
from munin_py.views.references import drop_when_rewritten, erase_references
from munin_py.views.upkeep import habits, maintenance_counts

FEATURE = Feature(
    followers=[follow, drop_when_rewritten],
    erasers=[erase_commitments, erase_references],
    health={"maintenance": maintenance_counts},
    chores=[habits, index_faults],
)
