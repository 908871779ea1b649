"""memory_read, memory_read_batch and memory_get."""

from typing import Annotated, Any, NotRequired, Self, TypedDict

from pydantic import Field, ModelWrapValidatorHandler, ValidationError, model_validator

from munin_py.core.memory.entry import SYNTHESIS_TAG, Entry, stored_entry, stored_state
from munin_py.core.memory.entry_answers import (
    DEFAULT_READ_BYTES,
    FullEntry,
    Stub,
    chars_within,
    full_entry,
    stub,
)
from munin_py.core.memory.outdated_copies import newer_of_facts, newer_of_summary
from munin_py.core.memory.places import HOUSEHOLD
from munin_py.core.memory.reader import Reader
from munin_py.core.memory.replacements import newer_of
from munin_py.core.memory.syntheses import SYNTHESIS, synthesis_facts
from munin_py.core.memory.versions import is_lost_period, version_at, versions
from munin_py.core.usage.buffer import Usage
from munin_py.ground.errors import Invalid
from munin_py.ground.text.names import MAX_NAME, clean_key, clean_namespace
from munin_py.tools.arguments import Arguments, AsOf, Count, EntryId, Key, Namespace
from munin_py.tools.tool import Call, Effect, tool

HINTED_KEYS = 20
SHOWN_SOURCES = 12


class PartArgs(Arguments):
    offset: Count = 0
    """Continue a truncated read from its next_offset."""
    max_chars: Count | None = None


class ReadArgs(PartArgs):
    namespace: Namespace
    key: Key
    as_of: AsOf | None = None
    """Read what it said at this past time."""


class GetArgs(PartArgs):
    closed = True

    id: EntryId


class Place(Arguments):
    namespace: str = ""
    key: str = ""

    @model_validator(mode="wrap")
    @classmethod
    def _blank_if_malformed(cls, given: Any, read: ModelWrapValidatorHandler[Self]) -> Self:
        """One bad pair gets an error of its own, and does not fail the batch."""
        try:
            return read(given)
        except ValidationError:
            return read({})


class BatchArgs(Arguments):
    reads: Annotated[list[Place], Field(min_length=1, max_length=20)]


class Miss(TypedDict):
    found: bool
    namespace: NotRequired[str]
    key: NotRequired[str]
    hint: NotRequired[str]
    history_available: NotRequired[bool]
    error: NotRequired[str]


Shown = FullEntry | Stub | Miss


class Batch(TypedDict):
    results: list[Shown]


def _show(
    reader: Reader, entry: Entry, offset: int, max_chars: int | None, as_of: str | None = None
) -> FullEntry:
    shown = full_entry(entry, reader.now, offset, max_chars)
    newer = (newer_of_facts if entry.kind else newer_of)(reader, [entry.seq], as_of=as_of).get(
        entry.seq
    )
    if not (newer or entry.kind or as_of) and entry.has_tag(SYNTHESIS_TAG):
        newer = newer_of_summary(reader, entry)
    if newer:
        shown.update({"newer": newer.mark, "newer_preview": newer.preview})
    if entry.has_tag(SYNTHESIS_TAG) and not as_of:
        made_from = "seq IN (SELECT source FROM derivations WHERE entry = ?)"
        sources = reader.select(f"{made_from} ORDER BY seq DESC LIMIT ?", entry.seq, SHOWN_SOURCES)
        shown["source_ids"] = [source.id for source in reversed(sources)]
    if entry.key == SYNTHESIS:
        shown = {**shown, **synthesis_facts(reader, entry)}
    return shown


def _missing(reader: Reader, namespace: str, key: str) -> Stub | Miss:
    if reader.caller.is_told_of(namespace) and (hidden := stored_state(reader.db, namespace, key)):
        return stub(hidden, reader.caller)
    return Miss(found=False, namespace=namespace, key=key)


def _read(reader: Reader, args: ReadArgs) -> tuple[Shown, Entry | None]:
    namespace, key = args.namespace, args.key
    entry = current = reader.state(namespace, key)
    if args.as_of:
        if args.as_of > max(reader.now, current.updated_at if current else ""):
            raise Invalid("as_of lies in the future. Leave it out to read the current text.")
        entry = version_at(reader, namespace, key, args.as_of)
    if entry:
        return _show(reader, entry, args.offset, args.max_chars, args.as_of), entry
    if not current and "redacted" in (hidden := _missing(reader, namespace, key)):
        return hidden, None
    miss = Miss(found=False, namespace=namespace, key=key)
    if not args.as_of:
        miss["hint"] = _hint(reader, namespace, key)
    elif is_lost_period(reader, namespace, key, args.as_of):
        miss["history_available"] = False
    return miss, None


def _hint(reader: Reader, namespace: str, key: str) -> str:
    # This goes by the floor, and so says nothing of what is stored.
    if reader.floor(namespace) > reader.caller.ceiling:
        household = f" The household's people are kept in {HOUSEHOLD}."
        is_of_use = namespace.startswith("people/") and reader.caller.can_read(HOUSEHOLD)
        return reader.caller.ceiling_advice + (household if is_of_use else "")
    if (latest := next(versions(reader, namespace, key), None)) and latest.deleted_at:
        return "That key is in the bin. memory_restore brings it back."
    rows = reader.db.execute(
        f"""
        SELECT key FROM {reader.entries} WHERE namespace = ? AND key IS NOT NULL
        ORDER BY key LIMIT {HINTED_KEYS}
        """,
        (namespace,),
    )
    keys = ", ".join(key for (key,) in rows)
    return f"Keys in this namespace: {keys}." if keys else "No keys here. Try memory_query."


def _get(reader: Reader, args: GetArgs) -> tuple[Shown, Entry | None]:
    if entry := reader.entry(args.id):
        return _show(reader, entry, args.offset, args.max_chars), entry
    hidden = stored_entry(reader.db, "id = ? AND deleted_at IS NULL", args.id)
    if hidden and reader.caller.is_told_of(hidden.namespace):
        return stub(hidden, reader.caller), None
    return Miss(found=False), None


def _find(reader: Reader, place: Place) -> Entry | Stub | Miss:
    try:
        namespace, key = clean_namespace(place.namespace), clean_key(place.key)
    except Invalid as refusal:
        namespace, key = place.namespace[:MAX_NAME], place.key[:MAX_NAME]
        return Miss(found=False, namespace=namespace, key=key, error=refusal.message)
    return reader.state(namespace, key) or _missing(reader, namespace, key)


def _read_batch(reader: Reader, places: list[Place]) -> list[tuple[Shown, Entry | None]]:
    found = [_find(reader, place) for place in places]
    share = _fair_share([len(e.content.encode()) for e in found if isinstance(e, Entry)])
    return [
        (_show(reader, item, 0, chars_within(item.content, share)), item)
        if isinstance(item, Entry)
        else (item, None)
        for item in found
    ]


def _fair_share(sizes: list[int]) -> int:
    """The most bytes any one entry may take, so that a batch is no longer than one read."""
    left = DEFAULT_READ_BYTES
    for taken, size in enumerate(sorted(sizes)):
        if size > (share := left // (len(sizes) - taken)):
            return share
        left -= size
    return DEFAULT_READ_BYTES


def _noted(call: Call, shown: Shown, entry: Entry | None) -> Shown:
    if entry:
        call.memory.part(Usage).opened(call.caller, entry)
    elif "redacted" in shown:
        call.memory.part(Usage).redacted()
    return shown


@tool("memory_read", Effect.READS)
async def read(call: Call, args: ReadArgs) -> Shown:
    """Read the entry under a namespace and key, such as a project's status. If you do not know
    the key, use memory_query."""
    return _noted(call, *await call.read(_read, args))


@tool("memory_read_batch", Effect.READS)
async def read_batch(call: Call, args: BatchArgs) -> Batch:
    """Read up to 20 entries by namespace and key in one call."""
    return {"results": [_noted(call, *item) for item in await call.read(_read_batch, args.reads)]}


@tool("memory_get", Effect.READS)
async def get(call: Call, args: GetArgs) -> Shown:
    """Open any entry or log by the id that another tool gave."""
    return _noted(call, *await call.read(_get, args))
