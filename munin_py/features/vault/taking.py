"""From the folder to the memory: storing edits, and asking about conflicts and removals."""

from contextlib import suppress
from dataclasses import dataclass, replace

from munin_py.core.access.caller import OWNER
from munin_py.core.memory.draft import Draft
from munin_py.core.memory.entry import Entry, stored_entry
from munin_py.core.memory.reader import Reader, Writer
from munin_py.core.memory.writing import save
from munin_py.features.graph.dataview import with_fields
from munin_py.features.review.filing import Filing, propose
from munin_py.features.review.proposal import IS_OPEN, record, stored_proposals
from munin_py.features.vault import file_records
from munin_py.features.vault.file_records import FORMER, Row
from munin_py.features.vault.folder import File, Folder
from munin_py.features.vault.judging import Edit, ids_of, is_plain_copy, judge_edit, judge_own
from munin_py.features.vault.names import is_name_tag, name_tags, paths_for
from munin_py.features.vault.notes import ID, Note, has_id_line, parse
from munin_py.features.vault.own_notes import R, without_ceiling
from munin_py.features.vault.proposed import BinEntry, TakeNote
from munin_py.ground.errors import Invalid, Refusal

MAX_REMOVAL_QUESTIONS = 100
BOTH_CHANGED = "The note and its entry have both changed. The review inbox asks which stands."
REMOVED = "The note was removed. The review inbox asks whether its entry goes too."


@dataclass(frozen=True)
class Arrival:
    """A file that is new or has changed, with all that must be read from the disk to judge it."""

    file: File
    note: Note | None = None
    fault: str | None = None
    """Why it is not in order as one of Munin's notes. The person's own need not be."""
    has_original: bool = False
    """Another file has its id, and is still in its place."""

    @property
    def stated_id(self) -> str | None:
        return self.note.page.text(ID) if self.note else None


def arrival_of(file: File) -> Arrival:
    try:
        return Arrival(file, fault=file.fault) if file.fault else Arrival(file, parse(file.data))
    except Invalid as refusal:
        return Arrival(file, fault=refusal.message)


def home_of(reader: Reader, arrival: Arrival) -> Row | None:
    """The row of the file that has had this note's id until now, if that is another file."""
    if arrival.stated_id is None or _own_row(reader, arrival):
        return None
    rows = file_records.rows_of(reader, ids_of(reader, arrival.stated_id))
    return next((row for row in rows if not row.is_copy and row.path != arrival.file.path), None)


def _own_row(reader: Reader, arrival: Arrival) -> Row | None:
    row = file_records.row_at(reader, arrival.file.path)
    return row if row and row.is_own and arrival.stated_id in (None, row.carried_id) else None


def seeing(reader: R, row: Row) -> R:
    return without_ceiling(reader) if row.is_own else reader


def with_original(folder: Folder, arrival: Arrival, home: Row | None) -> Arrival:
    """Tell a copy from a move."""
    other = folder.read(home.path) if home and home.path else None
    if home is None or other is None or other.fault:
        return arrival
    if (folder.root / other.path).samefile(folder.root / arrival.file.path):
        is_hard_link = (folder.root / other.path).stat().st_nlink > 1
        return replace(arrival, has_original=is_hard_link)  # or two spellings of one name
    stated = arrival_of(other).stated_id
    is_damaged = stated is None and has_id_line(other.data)
    # A note with no id under the old name is a new one that has taken the name.
    is_there = is_damaged or other.digest == home.digest
    return replace(arrival, has_original=is_there or stated in (arrival.stated_id, home.entry_id))


def judge(reader: Reader, arrival: Arrival, row: Row) -> tuple[Entry | None, Edit]:
    """The entry that a file stands for and what it asks. Refuses as storing it would."""
    if row.is_own and not arrival.file.fault:
        reader = without_ceiling(reader)
        entry = reader.entry(row.entry_id) if row.entry_id else None
        if row.entry_id and entry is None:
            raise Invalid("Its entry has been deleted.")
        return entry, judge_own(reader, arrival.file, entry, row.base)
    if arrival.note is None:
        raise Invalid(arrival.fault or "")
    if row.is_copy:
        raise Invalid("This is a copy of another note. Change its text to store it as a new entry.")
    if entry := reader.entry(row.entry_id or ""):
        return entry, judge_edit(reader, with_fields(reader, entry), arrival.note.page, row.base)
    raise Invalid(f"The vault has no entry with this {ID}. Remove that line to store it anew.")


def row_for(reader: Reader, arrival: Arrival) -> Row:
    """What is known of a file, from its id if it has one and otherwise from its place."""
    path, stated = arrival.file.path, arrival.stated_id
    here = file_records.row_at(reader, path) or Row(path)
    if (own := _own_row(reader, arrival)) and own.entry_id:
        return replace(own, path=path, entry_id=ids_of(reader, own.entry_id)[-1])
    if stated is None:
        if here.entry_id and not (arrival.note and _is_stray(reader, here)):
            return replace(here, path=path, entry_id=ids_of(reader, here.entry_id)[-1])
        return Row(path, is_own=not (arrival.fault and has_id_line(arrival.file.data)))
    entry_id = ids_of(reader, stated)[-1]
    if own or arrival.has_original:
        if arrival.note and not is_plain_copy(reader, entry_id, arrival.note.page):
            return Row(path, is_own=True, carried_id=stated)
        return Row(path, entry_id, is_copy=True)
    here = Row(path) if here.is_own else here
    return replace(home_of(reader, arrival) or here, path=path, entry_id=entry_id, is_copy=False)


def _is_stray(reader: Reader, row: Row) -> bool:
    """A note that was refused for its id, and so becomes a new one when that line goes."""
    return row.is_copy or not (row.base or stored_entry(reader.db, "id = ?", row.entry_id))


def take(writer: Writer, arrival: Arrival) -> list[str]:
    """Store what a file says, or why it cannot be. Gives the ids of the entries concerned."""
    file, before = arrival.file, file_records.row_at(writer, arrival.file.path)
    known = row_for(writer, arrival)
    moved_from = None if known.is_copy or known.is_own else home_of(writer, arrival)
    writer = seeing(writer, known)
    row = replace(known, stamp=file.stamp, digest=file.digest)
    is_unedited = known.digest == file.digest and known.problem in (None, REMOVED)
    if is_unedited:
        row = replace(row, problem=None, question=None)
    elif not (known.question and known.digest == file.digest and _is_current(writer, known)):
        row = _taken(writer, arrival, replace(row, problem=None, question=None))
    for earlier in (before, moved_from):
        if earlier and earlier.question != row.question:
            _withdraw(writer, earlier)
    if moved_from:
        file_records.drop(writer, [moved_from.path])
        row = rename(writer, row)
    if row != before:
        file_records.store(writer, [row])
    return [r.entry_id for r in (row, before) if r and r.entry_id]


def rename(writer: Writer, row: Row) -> Row:
    """Let a search find a note by its new name. Its entry keeps its key and its date."""
    writer = seeing(writer, row)
    entry = writer.entry(row.entry_id or "")
    if entry is None or entry.kind:
        return row
    is_ours = any(path.endswith(f"/{row.path.rpartition('/')[2]}") for path in paths_for(entry))
    had = list(filter(is_name_tag, entry.tags))
    wanted = [] if is_ours else name_tags(row.path, entry.key)
    if had == wanted:
        return row
    draft = Draft(
        entry.namespace,
        entry.key,
        entry.content,
        tags=[*(tag for tag in entry.tags if tag not in had), *wanted],
        occurred_at=None if entry.key else entry.dated_at,
        written_at=entry.updated_at if entry.key else None,
    )
    with suppress(Refusal), writer.db:
        named = save(writer, draft.in_place_of(entry)).entry
        row = replace(row, entry_id=named.id)
        if row.base == row.version == entry.updated_at:
            row = replace(row, base=named.updated_at, version=named.updated_at)
    return row


def _is_current(reader: Reader, row: Row) -> bool:
    entry = reader.entry(row.entry_id or "")
    return entry is not None and entry.updated_at == row.version


def _taken(writer: Writer, arrival: Arrival, row: Row) -> Row:
    current = writer.entry(row.entry_id or "")
    row = replace(row, version=current.updated_at if current else "")
    try:
        with writer.db:  # a refusal half way undoes this note's changes only
            entry, edit = judge(writer, arrival, row)
            if entry and edit.draft and edit.is_behind:
                return replace(row, problem=BOTH_CHANGED, question=_ask(writer, edit.draft, entry))
            if edit.draft:
                entry = save(writer, edit.draft).entry
    except Refusal as refusal:
        return replace(row, problem=refusal.message)
    if entry is None:
        return row
    # An accepted edit is left as it was saved, since its editor is likely still open.
    is_outdated = edit.is_behind or (arrival.stated_id is None and not row.is_own)
    version = "" if is_outdated else entry.updated_at
    return replace(row, entry_id=entry.id, base=entry.updated_at, version=version)


def _ask(writer: Writer, draft: Draft, entry: Entry) -> str:
    operation = TakeNote(
        namespace=entry.namespace,
        key=entry.key,
        content=draft.content or "",
        tags=None if draft.tags is None else list(draft.tags),
        valid_until=draft.valid_until if isinstance(draft.valid_until, str) else None,
        classification=None if draft.level is None else draft.level.label,
        expected_updated_at=draft.expected_updated_at,
        supersedes=draft.supersedes,
    )
    reason = (
        "This entry and its note in the vault have both changed. Approve to store the note's "
        "text, or decline to keep the entry's. The other text is kept either way."
    )
    return propose(writer, Filing(operation, [reason], related=[entry], principal=OWNER)).id


def _withdraw(writer: Writer, row: Row) -> None:
    for proposal in stored_proposals(writer.db, f"id = ? AND {IS_OPEN}", row.question):
        record(writer, proposal, "superseded", "superseded")


def let_go(writer: Writer, rows: list[Row]) -> None:
    """Drop rows, with any question about them."""
    for row in rows:
        _withdraw(writer, row)
    file_records.drop(writer, [row.path for row in rows])


def ask_about_removed(writer: Writer, rows: list[Row]) -> None:
    """An entry that is not asked about loses its row, and so has its note written again."""
    room = MAX_REMOVAL_QUESTIONS - len(file_records.select(writer, "problem = ?", REMOVED))
    reason = "Approve to move the entry to the bin, or decline to have its note written again."
    let_go(writer, rows)
    for row in rows:
        asker = seeing(writer, row)
        entry = asker.entry(ids_of(writer, row.entry_id)[-1]) if row.entry_id else None
        # Removing a note that differs from its entry is how one asks for a fresh one.
        if entry is None or row.problem or row.stamp == FORMER or room <= 0:
            continue
        operation = BinEntry(namespace=entry.namespace, key=entry.key, entry_id=entry.id)
        with suppress(Refusal), writer.db:
            asked = propose(asker, Filing(operation, [reason], related=[entry], principal=OWNER))
            gone = replace(row, entry_id=entry.id, version=entry.updated_at, stamp="")
            file_records.store(writer, [replace(gone, problem=REMOVED, question=asked.id)])
            room -= 1
