from munin_py.store.tables import Derived, Exported

TABLES = [
    Exported("entries", namespace="namespace", principal="owner", json=("tags",)),
    Exported("revisions", json=("tags",), identity=("entry", "updated_at")),
    Exported("derivations"),
    Exported(
        "changes",
        namespace="namespace",
        principal="principal",
        entry_ids=("entry_id",),
        identity=("at", "action", "namespace", "entry_id"),
    ),
    Derived("binned_unsynced"),
    Derived("totals"),
    Derived("record_totals"),
    Derived("intake_words"),
]
