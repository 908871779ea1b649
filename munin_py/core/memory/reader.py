"""One caller's sight of the store during one transaction. Every read takes one."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from apsw import Connection

from munin_py.core.access.caller import Caller
from munin_py.core.access.closed import closed_to
from munin_py.core.access.levels import Level, floor_of
from munin_py.core.memory.entry import (
    COLUMNS,
    LIVE,
    OPENING_CHARS,
    Entry,
    Opening,
    entry_from,
    opening_columns,
)
from munin_py.ground.settings import Settings
from munin_py.ground.settings.owner import Owner
from munin_py.ground.settings.store import Store
from munin_py.ground.text.names import Scope

if TYPE_CHECKING:
    from munin_py.core.memory.memory import Memory

EVERYWHERE = Scope()


class NamespaceTotals(NamedTuple):
    namespace: str
    state_count: int
    log_count: int
    last_activity_at: str


@dataclass(frozen=True)
class Reader:
    db: Connection
    caller: Caller
    now: str
    memory: "Memory"

    def __post_init__(self) -> None:
        """Done here so that no read can be made without it."""
        closed = closed_to(self.db, self.caller)
        object.__setattr__(self, "caller", replace(self.caller, closed=closed))

    def acting_as(self, caller: Caller) -> Self:
        return replace(self, caller=caller)

    @property
    def settings(self) -> Settings:
        return self.memory.settings

    @property
    def zone(self) -> tzinfo:
        """The owner's, in which a date means a day."""
        return self.settings.of(Owner).display_timezone

    @property
    def visible(self) -> str:
        """The SQL condition for an entry that the caller may open."""
        return self.caller.sees()

    @property
    def entries(self) -> str:
        """The live entries that the caller may see, to be used in SQL in place of the table."""
        return f"(SELECT * FROM entries WHERE {LIVE} AND {self.visible})"

    def select(self, condition: str, *values: Any) -> list[Entry]:
        """Visible live entries. The condition may end in ORDER BY and LIMIT."""
        rows = self.db.execute(f"SELECT {COLUMNS} FROM {self.entries} WHERE {condition}", values)
        return [entry_from(row) for row in rows]

    def openings(self, condition: str, *values: Any, chars: int = OPENING_CHARS) -> list[Entry]:
        """Like `select`, with only the start of each text. Use it for whatever lists entries."""
        query = f"SELECT {opening_columns(chars)} FROM {self.entries} WHERE {condition}"
        return [entry_from(row, Opening) for row in self.db.execute(query, values)]

    def whole(self, entry: Entry) -> Entry:
        """With all of its text, if it is an opening from this transaction."""
        return (self.at(entry.seq) or entry) if isinstance(entry, Opening) else entry

    def with_fields(
        self, table: str, fields: str, condition: str, *values: Any, chars: int | None = None
    ) -> list[Any]:
        """Like `select` for records: each entry is followed by these fields of its row."""
        count = fields.count(",") + 1
        columns, kind = (opening_columns(chars), Opening) if chars else (COLUMNS, Entry)
        rows = self.db.execute(
            f"""
            SELECT {fields}, {columns} FROM {table} CROSS JOIN {self.entries} ON seq = entry
            WHERE {condition}
            """,
            values,
        )
        return [(entry_from(row[count:], kind), *row[:count]) for row in rows]

    def at(self, seq: int) -> Entry | None:
        return next(iter(self.select("seq = ?", seq)), None)

    def state(self, namespace: str, key: str) -> Entry | None:
        return next(iter(self.select("namespace = ? AND key = ?", namespace, key)), None)

    def entry(self, entry_id: str, *, binned: bool = False) -> Entry | None:
        """A visible entry by id, even if it has been corrected since."""
        row = self.db.execute(
            f"""
            SELECT {COLUMNS} FROM entries
            WHERE id = ? AND (? OR deleted_at IS NULL) AND {self.visible}
            """,
            (entry_id, binned),
        ).fetchone()
        return entry_from(row) if row else None

    def floor(self, namespace: str) -> Level:
        default = Level.named(self.settings.of(Store).classification_default)
        return floor_of(self.db, namespace, default)

    def totals(self, scope: Scope = EVERYWHERE, *, records: bool = True) -> list[NamespaceTotals]:
        """What the caller can see in each namespace, by name. Without `records`, only notes."""
        table = "totals" if records else "note_totals"
        rows = self.db.execute(
            f"""
            SELECT namespace, sum(states), sum(logs), max(active_at) FROM {table}
            WHERE {scope.sql(bound=True)} AND {self.caller.sees()}
            GROUP BY namespace ORDER BY namespace
            """,
            {"scope": scope.name},
        )
        return list(map(NamespaceTotals._make, rows))

    def withheld(self, scope: Scope = EVERYWHERE) -> dict[str, int]:
        """How many entries per namespace lie above the ceiling. Only the owner is told."""
        if not self.caller.is_owner:
            return {}
        rows = self.db.execute(
            f"""
            SELECT namespace, sum(states + logs) FROM totals
            WHERE {scope.sql(bound=True)} AND {self.caller.may_read()}
            AND level > {self.caller.ceiling:d} GROUP BY namespace
            """,
            {"scope": scope.name},
        )
        return dict(rows.fetchall())  # type: ignore[arg-type]


@dataclass(frozen=True)
class Writer(Reader):
    """A reader inside the write transaction."""

    follow_ups: list[Callable[["Writer"], None]] = field(default_factory=list)
    """To run once this has committed, each as a transaction: see follow_ups.py."""
