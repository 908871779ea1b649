"""Erasing a principal and all that it wrote. What others wrote in its entries or to it stays."""

import json
from dataclasses import dataclass, replace

from munin_py.core.access.caller import OWNER
from munin_py.core.access.closed import private_homes
from munin_py.core.access.principals import find_principal
from munin_py.core.access.rules import holding_place, mailbox_of
from munin_py.core.memory.committing import revise
from munin_py.core.memory.delivery import readdress
from munin_py.core.memory.entry import (
    Entry,
    stored_entries,
    stored_entry,
    stored_versions,
    update_entry,
)
from munin_py.core.memory.feed import record_event
from munin_py.core.memory.forgetting import Forgotten, forget
from munin_py.core.memory.quotations import lines_of
from munin_py.core.memory.reader import Writer
from munin_py.core.memory.revisions import rewrite
from munin_py.core.memory.steps import Steps
from munin_py.features.accounts.people.principals import known_principal
from munin_py.features.mail.letters import KIND as LETTER
from munin_py.features.transfer.imported_items import fingerprint, remember_erasure
from munin_py.features.transfer.layout import ENTRIES, exported_tables
from munin_py.ground.errors import Invalid
from munin_py.ground.text.names import Scope, any_scope

ERASED_TOGETHER = 20


@dataclass(frozen=True)
class Purged:
    forgotten: Forgotten
    shared: int
    """Entries that others wrote in too, of which only its versions were erased."""


def purge_in_steps(writer: Writer, name: str) -> Steps[Purged]:
    """`purge_principal` for one who wrote much. If it is cut short, running it again goes on."""
    _authorize(writer, name)
    alone = """
        writer = ?1 AND NOT EXISTS (SELECT 1 FROM revisions WHERE entry = seq AND writer != ?1)
    """
    listed = writer.db.execute(f"SELECT json_group_array(seq) FROM entries WHERE {alone}", (name,))
    early = Forgotten()
    # Those that stand alone go one by one, and the rest together with the principal.
    for seq in sorted(json.loads(listed.get), reverse=True)[:-ERASED_TOGETHER]:
        simple = f"{alone} AND seq = ?2 AND supersedes IS NULL AND superseded_by IS NULL"
        early.add(forget(writer, stored_entries(writer.db, simple, name, seq), guarded=False))
        writer = yield
    purged = purge_principal(writer, name)
    purged.forgotten.add(early)
    return purged


def _authorize(writer: Writer, name: str) -> None:
    writer.caller.require_owner("purge")
    if name == OWNER:
        raise Invalid("The owner cannot be purged.")
    known_principal(writer, name)


def purge_principal(writer: Writer, name: str) -> Purged:
    """Call `scrub` once the transaction has committed."""
    _authorize(writer, name)
    own = known_principal(writer, name).places
    places = any_scope([*own, *(Scope(holding_place(place.name)) for place in own)])
    db = writer.db
    # An export made earlier must not bring it back.
    remember_erasure(writer, fingerprint("purged", known_principal(writer, name).uuid))
    # Back to their senders, or whoever is next given the name would read them.
    for letter in stored_entries(db, f"kind = ? AND {places} AND owner != ?", LETTER, name):
        sender = letter.owner if find_principal(db, letter.owner) else OWNER
        readdress(writer, letter, mailbox_of(sender))
    touched = stored_entries(
        db, "writer = ?1 OR seq IN (SELECT entry FROM revisions WHERE writer = ?1)", name
    )
    erased, shared, own_lines = [], [], set[str]()
    for entry in touched:
        if not any(version.writer != name for _, version in stored_versions(db, entry)):
            erased.append(entry)
        else:
            own_lines |= _first_written_by(writer, entry, name)
            shared.append((entry, _keep_others_text(writer, entry, name)))
    forgotten = forget(writer, erased, guarded=False, rewritten=shared)
    forgotten.lines |= own_lines
    if home := private_homes(db).get(name):
        _erase_folder_names(writer, home)
    db.execute("UPDATE entries SET owner = ? WHERE owner = ?", (OWNER, name))
    for table in exported_tables().values():
        if table.principal and table.name != ENTRIES:
            db.execute(f"DELETE FROM {table.name} WHERE {table.principal} = ?", (name,))
    record_event(writer, "principal_purge", name)
    return Purged(forgotten, len(shared))


def _erase_folder_names(writer: Writer, home: str) -> None:
    """The history of a home opens with it, to the owner's apps, to sinks and to a namesake."""
    writer.db.execute(
        f"""
        UPDATE changes SET namespace = ? WHERE {Scope(home).sql()}
        AND NOT EXISTS (SELECT 1 FROM entries WHERE entries.id = entry_id)
        """,
        (home,),
    )


def _first_written_by(writer: Writer, entry: Entry, name: str) -> set[str]:
    own, seen = set[str](), set[str]()
    for _, version in stored_versions(writer.db, entry):
        new = lines_of([version]) - seen
        seen |= new
        own |= new if version.writer == name else set()
    return own


def _keep_others_text(writer: Writer, entry: Entry, name: str) -> set[str]:
    """Go back to the latest version that someone else wrote. Gives the lines that are lost."""
    db = writer.db
    entry = stored_entry(db, "seq = ?", entry.seq) or entry  # a follower may have changed it
    theirs, others, latest = set[str](), set[str](), entry
    for _, version in stored_versions(db, entry):
        (theirs if version.writer == name else others).update(lines_of([version]))
        latest = latest if version.writer == name else version
    kept = replace(
        entry,
        writer=latest.writer,
        untrusted=latest.untrusted,
        # That version may have been merged into an entry which no longer stands for it.
        valid_until=(entry if latest.is_expired(writer.now) else latest).valid_until,
        tags=latest.tags,
        content=latest.content,
    )
    if entry.is_live and kept != entry:
        revise(writer, entry, kept)
    else:
        update_entry(db, kept)
    own = set(
        db.execute("SELECT id FROM revisions WHERE (entry, writer) = (?, ?)", (entry.seq, name))
    )
    rewrite(db, entry.seq, lambda revision, text: None if (revision,) in own else text)
    return theirs - others
