from munin_py.store.tables import Derived, Exported

TABLES = [
    Exported("minds", principal="principal"),
    Exported("mind_grants", principal="grantee"),
    Exported("mind_identity"),
    Exported("mind_carried"),
    Exported("mind_experiences"),
    Exported("mind_unread"),
    Exported("mind_pins"),
    Derived("mind_untimed"),
]
