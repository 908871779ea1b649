"""A table as the schema and its declaration together describe it."""

from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import NamedTuple

from apsw import Connection

from munin_py.features import declared_tables
from munin_py.ground.store.tables import Exported

ENTRIES = "entries"
IMPORTED = "imported"


class Link(NamedTuple):
    """A foreign key. One to an entry travels as the entry's id, whichever column it names."""

    column: str
    table: str
    target: str


@dataclass(frozen=True)
class Layout:
    declared: Exported
    columns: dict[str, str]
    """The stored columns with their types."""
    key: tuple[str, ...]
    links: tuple[Link, ...]
    number: str | None
    """The primary key, where it is a row number, which means nothing in another store."""
    is_linked: bool
    """Whether any foreign key refers to it."""

    @property
    def name(self) -> str:
        return self.declared.name

    @property
    def entry_links(self) -> list[Link]:
        return [link for link in self.links if link.table == ENTRIES]


def exported_tables() -> dict[str, Exported]:
    return {table.name: table for table in declared_tables() if isinstance(table, Exported)}


def _primary_key(db: Connection, table: str) -> tuple[str, ...]:
    rows = db.execute("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", (table,))
    return tuple(name for (name,) in rows)


def layout_of(db: Connection, name: str) -> Layout:
    rows = db.execute("SELECT name, type FROM pragma_table_info(?)", (name,))
    declared = exported_tables().get(name) or Exported(name)
    columns: dict[str, str] = {n: kind for n, kind in rows if n not in declared.internal}
    key = _primary_key(db, name)
    foreign = db.execute(
        'SELECT "from", "table", "to" FROM pragma_foreign_key_list(?)', (name,)
    ).fetchall()
    links = tuple(
        Link(str(column), str(table), str(target or _primary_key(db, str(table))[0]))
        for column, table, target in foreign
    )
    is_number = len(key) == 1 and columns[key[0]] == "INTEGER"
    number = key[0] if is_number and all(link.column != key[0] for link in links) else None
    referrers = db.execute(
        """
        SELECT count(*) FROM sqlite_schema s, pragma_foreign_key_list(s.name) k
        WHERE s.type = 'table' AND k."table" = ?
        """,
        (name,),
    ).get
    return Layout(declared, columns, key or tuple(columns), links, number, bool(referrers))


def layouts_in_order(db: Connection) -> list[Layout]:
    """Every exported table, each after those that it refers to."""
    layouts = {name: layout_of(db, name) for name in exported_tables()}
    order = TopologicalSorter[str]()
    order.add(ENTRIES, "principals", "private_homes", "floors")
    order.add("derivations", "revisions")  # which say whether someone has written in an entry
    for name, layout in layouts.items():
        order.add(name, *(link.table for link in layout.links if link.table != name))
        if layout.declared.entry_ids:
            order.add(name, ENTRIES)
        # Last, or what it says was forgotten would keep out the history of that forgetting.
        if name != IMPORTED:
            order.add(IMPORTED, name)
    return [layouts[name] for name in order.static_order() if name in layouts]
