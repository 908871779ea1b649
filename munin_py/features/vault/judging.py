"""What a saved note asks of the memory. Nothing here changes anything."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import time

from munin_py.core.access.levels import Level
from munin_py.core.memory.draft import Draft
from munin_py.core.memory.entry import Entry, lineage, stored_entry, stored_revision
from munin_py.core.memory.reader import Reader
from munin_py.core.memory.writing import rehearse
from munin_py.features.graph.dataview import with_fields
from munin_py.features.vault.folder import File
from munin_py.features.vault.names import is_name_tag
from munin_py.features.vault.notes import ID, UPDATED, trimmed
from munin_py.features.vault.own_notes import draft_of, read_own
from munin_py.ground.clock import is_stamp
from munin_py.ground.errors import AboveCeiling, Invalid, Refusal
from munin_py.ground.text.frontmatter import Page
from munin_py.ground.text.names import clean_namespace
from munin_py.ground.text.times import parse_time

NO_TEXT = "The note has no text. To delete an entry, remove its file."


@dataclass(frozen=True)
class Edit:
    draft: Draft | None
    """None if the note says nothing new."""
    is_behind: bool = False
    """Someone else has changed the entry since the version that the note started from."""


def ids_of(reader: Reader, entry_id: str) -> list[str]:
    """An entry's ids through all its corrections, the latest last."""
    entry = stored_entry(reader.db, "id = ?", entry_id)
    return [member.id for member in lineage(reader.db, entry)] if entry else [entry_id]


def judge_own(reader: Reader, file: File, entry: Entry | None, base: str) -> Edit:
    """A note that the person made. An empty one is not an entry yet."""
    note = read_own(file, entry)
    if note.content or note.tags or note.created:
        draft = draft_of(reader, file, note, entry)
        return _change(reader, entry, draft, base) if entry else Edit(_rehearsed(reader, draft))
    if entry:
        raise Invalid(NO_TEXT)
    return Edit(None)


def is_plain_copy(reader: Reader, entry_id: str, page: Page) -> bool:
    """Whether a note's text is one that the entry has had. If not, it is a note of its own."""
    entry = reader.entry(entry_id)
    if entry is None:
        return True
    earlier = _revisions_at(reader, entry, page.text(UPDATED))
    texts = [with_fields(reader, member).content for member in lineage(reader.db, entry)]
    return page.body in map(trimmed, [*texts, *(version.content for version in earlier)])


def _revisions_at(reader: Reader, entry: Entry, at: str | None) -> list[Entry]:
    query = "SELECT id FROM revisions WHERE entry = ? AND updated_at = ?"
    return [stored_revision(reader.db, id_) for (id_,) in reader.db.execute(query, (entry.seq, at))]


def judge_edit(reader: Reader, entry: Entry, page: Page, known_base: str) -> Edit:
    namespace, key = page.text("namespace") or entry.namespace, page.text("key") or entry.key
    is_same_place = namespace == entry.namespace or clean_namespace(namespace) == entry.namespace
    if not is_same_place or key != entry.key:
        raise Invalid(
            "An entry keeps its namespace and key. Change them back, or store a copy of "
            f"the note, without its {ID} line, as a new entry."
        )
    # The note's own word comes first: an editor may have saved an old text over a newer one.
    stated = page.text(UPDATED) or ""
    base = stated if is_stamp(stated) else known_base
    return _change(reader, entry, _filled(reader, page, entry), base)


def _change(reader: Reader, entry: Entry, draft: Draft, base: str) -> Edit:
    is_behind = _changed_by_others(reader, entry, base)
    if _says(draft, entry) or (is_behind and _said(reader, draft, entry, base)):
        return Edit(None, is_behind)
    content = entry.content if draft.content == trimmed(entry.content) else draft.content
    draft = replace(draft, content=content).in_place_of(entry)
    if is_behind and draft.level is not None:
        draft = replace(draft, level=max(draft.level, entry.level))
    return Edit(_rehearsed(reader, draft), is_behind)


def _filled(reader: Reader, page: Page, entry: Entry) -> Draft:
    if not page.body:
        raise Invalid(NO_TEXT)
    level, until = page.text("classification"), page.text("valid_until")
    kept_until = entry.valid_until if not page.text(ID) else None
    try:
        until = parse_time(until, reader.zone, time.max) if until else kept_until
    except Invalid as refusal:
        raise Invalid(f"valid_until cannot be read. {refusal.message}") from None
    asked = Level.named(level) if level else None
    tags = [*_typed(page.listed("tags")), *filter(is_name_tag, entry.tags)]
    return Draft(
        entry.namespace,
        entry.key,
        content=page.body,
        tags=tags if "tags" in page.front else None,
        level=None if asked == entry.level else asked,
        valid_until=until,
    )


def _typed(tags: Iterable[str]) -> list[str]:
    return [tag for tag in tags if not is_name_tag(tag)]


def _says(draft: Draft, entry: Entry) -> bool:
    return (
        draft.content == trimmed(entry.content)
        and (draft.tags is None or set(_typed(draft.tags)) == set(_typed(entry.tags)))
        and draft.level in (None, entry.level)
        and draft.valid_until == entry.valid_until
    )


def _said(reader: Reader, draft: Draft, entry: Entry, base: str) -> bool:
    """Whether the note is just the earlier version that it claims to be."""
    if draft.level is not None and draft.level < entry.level:
        draft = replace(draft, level=None)  # earlier versions rise with their entry
    for member in lineage(reader.db, entry):
        earlier = _revisions_at(reader, member, base)
        if any(_says(draft, v) for v in ([member] if member.updated_at == base else earlier)):
            return True
    return False


def _changed_by_others(reader: Reader, entry: Entry, base: str) -> bool:
    """The vault's own changes came from this note, so they do not count."""
    if base >= entry.updated_at:
        return base > entry.updated_at  # as when a backup has been restored
    vault = reader.caller.principal
    return any(
        (member.updated_at > base and member.writer != vault)
        or reader.db.execute(
            "SELECT count(*) FROM revisions WHERE entry = ? AND updated_at > ? AND writer != ?",
            (member.seq, base, vault),
        ).get
        for member in lineage(reader.db, entry)
    )


def _rehearsed(reader: Reader, draft: Draft) -> Draft:
    try:
        rehearse(reader, draft)
    except AboveCeiling:
        raise Refusal(
            f"This does not fit the vault's ceiling, {reader.caller.ceiling.label}, or would "
            "lower a log's level. Change its classification or folder, or raise --ceiling."
        ) from None
    return draft
