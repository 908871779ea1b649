from munin_py.store.tables import Exported, Secret

TABLES = [Exported("private_homes", principal="principal"), Secret("invitations")]
