"""The rows whose restoring takes more than an insert: history and access."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from apsw import Connection

from munin_py.core.access.caller import OWNER
from munin_py.core.access.closed import private_homes
from munin_py.core.access.levels import Level
from munin_py.core.access.minds import home as home_of_mind
from munin_py.core.access.passwords import principal_called
from munin_py.core.access.principals import TYPE_CEILINGS, find_principal
from munin_py.core.access.rules import home_of, mailbox_of, parse_rules
from munin_py.core.memory.derivations import has_written_version
from munin_py.core.memory.entry import (
    Entry,
    stored_entry,
)
from munin_py.core.memory.forgetting import forget
from munin_py.core.memory.reader import Writer
from munin_py.core.memory.replacements import note_lapses
from munin_py.core.memory.revisions import stored_form
from munin_py.core.search.index import milliseconds
from munin_py.features.accounts.people.floors import raise_to_floor
from munin_py.features.transfer.entry_rows import EntryRow, bin_as_its_source_did
from munin_py.features.transfer.imported_items import (
    fingerprint,
    is_known,
    is_restored,
    note_restored,
    taken_mark,
    was_erased,
)
from munin_py.features.transfer.items import Destination, Outcome
from munin_py.features.transfer.layout import Layout
from munin_py.features.transfer.mind_rows import (
    CarriedRow,
    IdentityRow,
    PartOfEntry,
)
from munin_py.features.transfer.rows import (
    Row,
    check_times,
    fitting,
    has_row,
    insert_row,
    layout_in,
    stored_values,
)
from munin_py.ground.clock import is_stamp
from munin_py.ground.errors import Conflict, Invalid
from munin_py.ground.text.names import Scope, any_scope


class RevisionRow(PartOfEntry):
    def insert(
        self, writer: Writer, destination: Destination, layout: Layout, values: dict[str, Any]
    ) -> Outcome:
        _keep_guarded(values, stored_entry(writer.db, "seq = ?", values.get("entry")))
        if isinstance(text := values.get("content"), str):
            values |= stored_form(writer.db, values.get("entry") or 0, text)._asdict()
        outcome = super().insert(writer, destination, layout, values)
        if outcome == "added":
            note_restored(writer.db, taken_mark(self.values["entry"], values["updated_at"]))
        return outcome

    def is_present(self, db: Connection, layout: Layout, values: dict[str, Any]) -> bool:
        tags = self.values.get("tags")
        if not isinstance(tags, list) or not all(isinstance(tag, str) for tag in tags):
            raise Invalid("The field 'tags' is missing or has the wrong type.")
        current = {"seq": values.get("entry"), "updated_at": values.get("updated_at")}
        is_current = not values.get("deleted_at") and has_row(db, "entries", current, *current)
        return is_current or has_row(db, self.table, values, *layout.declared.identity)


class ChangeRow(Row):
    def insert(
        self, writer: Writer, destination: Destination, layout: Layout, values: dict[str, Any]
    ) -> Outcome:
        entry = stored_entry(writer.db, "id = ?", values.get("entry_id"))
        if entry and values.get("key"):
            values["key"] = entry.key  # it may have been given a suffix
        _keep_guarded(values, entry)
        outcome = super().insert(writer, destination, layout, values)
        if outcome == "added" and values.get("action") == "forget" and entry and entry.is_live:
            bin_as_its_source_did(writer, destination, entry, values["at"])
        return outcome


def _keep_guarded(values: dict[str, Any], entry: Entry | None) -> None:
    """An entry's past is never at a lower level than it is, and here it may have been raised."""
    if entry and values.get("level") is not None:
        values["level"] = max(values["level"], entry.level)


def _is_unused(db: Connection) -> bool:
    return not db.execute("SELECT 1 FROM entries LIMIT 1").get


class FloorRow(Row):
    """A store in use keeps the stricter floor. An empty one gives up its defaults."""

    def store(self, writer: Writer, destination: Destination) -> Outcome | None:
        layout = layout_in(writer.db, destination, self.table)
        values = stored_values(layout, self.values)
        pattern, level = values.get("pattern"), values.get("level")
        if not isinstance(pattern, str) or level is None:
            raise Invalid("A floor needs a pattern and a level.")
        check_times(values)
        scope = Scope.of_pattern(pattern)
        destination.origin.floors[pattern] = level
        # With its level, so that a floor that has been raised at the source is news.
        if is_restored(writer.db, mark := fingerprint(self.table, pattern, level)):
            return "known"
        with fitting(self.table):
            outcome = self.insert(writer, destination, layout, values)
        note_restored(writer.db, mark)
        if outcome != "known":
            raise_to_floor(writer, scope, Level(level))
        return outcome

    def insert(
        self, writer: Writer, destination: Destination, layout: Layout, values: dict[str, Any]
    ) -> Outcome:
        db, pattern = writer.db, values.get("pattern")
        here = db.execute(
            "SELECT level, created_at = updated_at FROM floors WHERE pattern = ?", (pattern,)
        ).get
        if here is None:
            # A narrower pattern must not open a hole in a floor that this store has.
            if not _is_unused(db):
                values["level"] = max(values["level"], writer.floor(str(pattern)))
            return super().insert(writer, destination, layout, values)
        level, is_default = here
        if (values.get("level") or 0) > level or (is_default and _is_unused(db)):
            with db:
                db.execute("DELETE FROM floors WHERE pattern = ?", (pattern,))
                insert_row(db, layout, values)
            return "known" if level == values["level"] else "updated"
        if level != values.get("level"):
            destination.notice(f"The floor of {pattern} is stricter here, and was kept.")
        return "known"


class PrincipalRow(Row):
    """A principal that is here keeps the rights it has here."""

    def insert(
        self, writer: Writer, destination: Destination, layout: Layout, values: dict[str, Any]
    ) -> Outcome:
        db, name = writer.db, values.get("id", "")
        parse_rules(values.get("rules") or "")
        if values.get("type") not in TYPE_CEILINGS:
            raise Invalid(f"A principal's type is one of {', '.join(TYPE_CEILINGS)}.")
        here = find_principal(db, name)
        if here is None:
            if is_known(db, fingerprint("purged", values.get("uuid"))):
                raise Conflict(f"{name} has been purged here, and was not brought back.")
            if values.get("email") and has_row(db, self.table, values, "email"):
                values["email"] = None
                destination.notice(f"Someone here has the e-mail address of {name}, and keeps it.")
            return super().insert(writer, destination, layout, values)
        if name == OWNER:
            if _is_unused(db):
                db.execute(
                    """
                    UPDATE principals SET uuid = ?, created_at = ?, email = coalesce(email, ?)
                    WHERE id = ?
                    """,
                    (*map(values.get, ("uuid", "created_at", "email")), OWNER),
                )
        elif here.uuid != values.get("uuid"):
            raise Conflict(f"Another principal is called {name} here, and keeps its own rights.")
        return "known"


class DerivationRow(PartOfEntry):
    def store(self, writer: Writer, destination: Destination) -> Outcome | None:
        """What a machine made elsewhere of an entry that was forgotten here goes with it too."""
        db = writer.db
        if was_erased(db, str(self.values.get("source"))):
            made = stored_entry(db, "id = ?", str(self.values.get("entry")))
            is_brought = made and is_restored(db, fingerprint(made.id, made.updated_at))
            if made and is_brought and not has_written_version(db, made):
                forget(writer, [made], guarded=False)
        return super().store(writer, destination)


class ReplacementRow(Row):
    """Here the older entry may say something else by now, or the pair have been turned round."""

    @property
    def follows_source(self) -> bool:
        return True

    def store(self, writer: Writer, destination: Destination) -> Outcome | None:
        outcome = super().store(writer, destination)
        older = stored_entry(writer.db, "id = ?", str(self.values.get("older")))
        if older and outcome != "known":
            note_lapses(writer, older)
            writer.db.execute(
                """
                DELETE FROM replacements AS r WHERE (older = ?1 OR newer = ?1) AND EXISTS (
                    SELECT 1 FROM replacements later WHERE (older, newer) = (r.newer, r.older)
                    AND confirmed AND created_at > r.created_at
                )
                """,
                (older.seq,),
            )
        return outcome


_KINDS = {
    "replacements": ReplacementRow,
    "entries": EntryRow,
    "revisions": RevisionRow,
    "derivations": DerivationRow,
    "mind_identity": IdentityRow,
    "mind_carried": CarriedRow,
    "changes": ChangeRow,
    "floors": FloorRow,
    "principals": PrincipalRow,
}


@dataclass(frozen=True)
class ExportedAt:
    at: object
    place = kind = ""
    size = 0

    def store(self, writer: Writer, destination: Destination) -> None:
        destination.origin.exported_at = milliseconds(str(self.at)) if is_stamp(self.at) else 0


@dataclass(frozen=True)
class Translated:
    """A row, in the names that its store's people have here."""

    row: Row
    place: str
    kind: str
    size: int

    @classmethod
    def of(cls, row: Row) -> "Translated":
        return cls(row, row.place, row.kind, row.size)

    def store(self, writer: Writer, destination: Destination) -> Outcome | None:
        row, origin = self.row, destination.origin
        if row.table == "principals":
            row = replace(row, values={**row.values, "id": _name_here(writer, destination, row)})
        if origin.names:
            row = replace(row, values=origin.translated(row.values))
        return row.store(writer, destination)


def _name_here(writer: Writer, destination: Destination, row: Row) -> object:
    """A namesake must not get a person's home, mail or entries, so kim becomes kim-2."""
    db, name, uuid = writer.db, row.values.get("id"), str(row.values.get("uuid"))
    if not isinstance(name, str) or name == OWNER:
        return name
    home = home_of(parse_rules(json.dumps(row.values.get("rules")))) or ""
    homes = private_homes(db)
    known: str | None = db.execute("SELECT min(id) FROM principals WHERE uuid = ?", (uuid,)).get
    is_lived_in = any(theirs == home and who != known for who, theirs in homes.items())
    if known == name or not (known or is_lived_in or principal_called(db, name)):
        return name

    def places(new: str) -> dict[str, str]:
        moved = {mailbox_of(name): mailbox_of(new), home_of_mind(name): home_of_mind(new)}
        if home.rpartition("/")[2] == name.lower():
            return moved | {home: home.removesuffix(name.lower()) + new.lower()}
        return moved | ({home: f"{home}-{new.rpartition('-')[2]}"} if is_lived_in else {})

    def is_free(new: str) -> bool:
        inside = any_scope([Scope(place) for place in places(new).values()])
        return not principal_called(db, new) and not stored_entry(db, f"{inside} LIMIT 1")

    new = known or next(filter(is_free, (f"{name}-{number}" for number in count(2))))
    destination.origin.names[name] = new
    destination.origin.places |= places(new)
    moved_to = f", with the home {places(new)[home]}" if home in places(new) else ""
    destination.notice(f"To keep two people apart, the imported {name} is {new} here{moved_to}.")
    return new


def row_of(place: str, table: str, values: Mapping[str, Any]) -> Row:
    return _KINDS.get(table, Row)(place, table, values)
