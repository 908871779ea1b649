from munin_py.store.tables import Derived, Exported

TABLES = [
    Exported("consolidations"),
    Exported("partly_consolidated"),
    Derived("consolidated_totals"),
]
