"""memory_write and memory_log."""

from dataclasses import replace
from itertools import islice
from typing import NotRequired, TypedDict

from munin_py.core.memory.draft import KEEP, Draft, Keep, Patch
from munin_py.core.memory.entry_answers import Provenance, provenance
from munin_py.core.memory.intake import Intake, advise, recent_duplicate
from munin_py.core.memory.reader import Writer
from munin_py.core.memory.replacements import current_entry, decide, newer_of
from munin_py.core.memory.versions import versions
from munin_py.core.memory.writing import Saved, rehearse, save_rehearsed
from munin_py.core.search.comparing_work import NoteVector, compare_now
from munin_py.core.search.hints import worth_asking
from munin_py.core.usage.buffer import Usage
from munin_py.features.projects.reconciling import tick_off
from munin_py.ground.clock import shifted
from munin_py.ground.settings import Classification
from munin_py.tools.arguments import (
    Arguments,
    EntryId,
    Expiry,
    Key,
    Namespace,
    OccurredAt,
    Since,
    Tags,
    level_of,
)
from munin_py.tools.registry import tools_of
from munin_py.tools.tool import Call, Effect, tool

RETRY_MINUTES = 3
RETRY = (
    "You added this same text a moment ago, so it was not added again. To add it twice, send "
    "updated_at as expected_updated_at."
)
HINT_CHARS = 200

STATUSES = {
    "write": "created",
    "update": "updated",
    "patch": "patched",
    "supersede": "superseded",
    "log": "logged",
}


class StoringArgs(Arguments):
    namespace: Namespace
    classification: Classification | None = None
    classification_override: bool = False
    expected_updated_at: Since | None = None
    """The updated_at you read; refused if it has changed since."""

    def draft(self) -> Draft:
        return Draft(
            namespace=self.namespace,
            level=level_of(self.classification),
            below_floor=self.classification_override,
            expected_updated_at=self.expected_updated_at,
        )


class EntryArgs(StoringArgs):
    tags: Tags | None = None
    supersedes: EntryId | None = None
    """Id of the entry this corrects; needs expected_updated_at."""
    valid_from: Since | None = None
    replaces: EntryId | None = None
    """Id of any entry that this makes outdated."""

    def draft(self) -> Draft:
        return replace(
            super().draft(), tags=self.tags, supersedes=self.supersedes, valid_from=self.valid_from
        )


class PatchArgs(Arguments):
    closed = True

    content_append: str | None = None
    content_prepend: str | None = None
    tags_add: Tags | None = None
    tags_remove: Tags | None = None


class WriteArgs(EntryArgs):
    closed = True

    key: Key
    content: str | None = None
    patch: PatchArgs | None = None
    """Change an existing entry without resending it."""
    valid_until: Expiry = None
    """When it stops being true."""
    create_if_absent: bool = False

    def draft(self) -> Draft:
        patch = Patch(**self.patch.model_dump(exclude_none=True)) if self.patch else None
        if patch == Patch() and self.content:
            patch = None
        # A plain rewrite restates the entry, so an expiry that is left out is gone.
        valid_until: str | Keep | None = self.valid_until
        if (patch and not valid_until) or (
            self.supersedes and "valid_until" not in self.model_fields_set
        ):
            valid_until = KEEP
        return replace(
            super().draft(),
            key=self.key,
            content=self.content,
            patch=patch,
            valid_until=valid_until,
            create_if_absent=self.create_if_absent,
        )


class LogArgs(EntryArgs):
    content: str
    occurred_at: OccurredAt | None = None
    """When it happened, if not just now."""
    completes: str | None = None
    """The id of a commitment, or of the log that made it, which this ticks off."""

    def draft(self) -> Draft:
        return replace(super().draft(), content=self.content, occurred_at=self.occurred_at)


class Stored(TypedDict):
    status: str
    id: str
    namespace: str
    classification: str
    key: NotRequired[str]
    updated_at: NotRequired[str]
    timestamp: NotRequired[str]
    occurred_at: NotRequired[str]
    supersedes: NotRequired[str]
    valid_from: NotRequired[str]
    replaces: NotRequired[str]
    may_replace: NotRequired[list[dict[str, str]]]
    to_confirm: NotRequired[str]
    duplicate_of: NotRequired[str]
    provenance: NotRequired[Provenance]
    intake: NotRequired[Intake]
    warnings: NotRequired[list[str]]


def _status(writer: Writer, saved: Saved) -> str:
    """A caller that may not read is not told which tags the entry had."""
    before, after = saved.previous, saved.entry
    is_same = before and after.says_the_same(before) and after.level == before.level
    if saved.action == "patch" and is_same and writer.caller.can_read(after.namespace):
        return "unchanged"
    return STATUSES[saved.action]


def _just_patched(writer: Writer, draft: Draft) -> Saved | None:
    """The same writer's latest change to the entry, if that added the same text a moment ago."""
    patch = draft.patch
    if not patch or not (patch.content_prepend or patch.content_append):
        return None
    if draft.expected_updated_at or not writer.caller.can_read(draft.namespace):
        return None
    latest = list(islice(versions(writer, draft.namespace, draft.key or ""), 2))
    if len(latest) < 2 or not latest[0].is_live or latest[0].writer != writer.caller.principal:
        return None
    entry, before = latest
    parts = (patch.content_prepend, before.content, patch.content_append)
    is_recent = entry.updated_at > shifted(writer.now, minutes=-RETRY_MINUTES)
    if not is_recent or entry.content != "\n".join(filter(None, parts)):
        return None
    again = rehearse(writer, draft).entry
    is_same = (again.tags, again.level) == (entry.tags, entry.level)
    return Saved("patch", entry, entry, [RETRY]) if is_same else None


def _store(
    writer: Writer,
    draft: Draft,
    replaces: str | None,
    completes: str | None,
    vector: NoteVector,
    *,
    may_be_a_retry: bool,
) -> Stored:
    if completes:
        tick_off(writer, completes)
    if not (saved := _just_patched(writer, draft) if may_be_a_retry else None):
        saved = rehearse(writer, draft)
        vector.begin(saved.entry)
        save_rehearsed(writer, draft, saved)
    entry, warnings = saved.entry, saved.warnings
    stored: Stored = {
        "status": _status(writer, saved),
        "id": entry.id,
        "namespace": entry.namespace,
        "classification": entry.level.label,
    }
    if entry.key:
        stored.update({"key": entry.key, "updated_at": entry.updated_at})
    else:
        stored["timestamp"] = entry.updated_at
    if entry.occurred_at:
        stored["occurred_at"] = entry.occurred_at
    if draft.supersedes:
        stored.update({"supersedes": draft.supersedes, "valid_from": entry.valid_from})
    # A key that is rewritten or corrected has replaced its own earlier text already.
    if replaces and replaces not in (entry.id, entry.supersedes):
        decide(writer, entry, current_entry(writer, replaces, "replaces"), confirmed=True)
        stored["replaces"] = replaces
    if saved.action == "log" and (twin := recent_duplicate(writer, entry)):
        stored["duplicate_of"] = twin.id
        warnings.append("The same text was just logged. If this was a retry, delete one by id.")
    if not draft.patch and (intake := advise(writer, saved)):
        stored["intake"] = intake
    if warnings:
        stored["warnings"] = warnings
    is_routine = not (warnings or draft.supersedes or "intake" in stored)
    if not is_routine and writer.caller.can_read(entry.namespace):
        stored["provenance"] = provenance(entry)
    guesses = compare_now(writer, entry, vector)  # last, which gives the model the most time
    # Adding to an outdated entry, or mending it, does not make it the later word.
    is_touched_up = guesses and (draft.patch or draft.supersedes)
    if is_touched_up and entry.seq in newer_of(writer, [entry.seq]):
        guesses = []
    if not replaces and (hinted := worth_asking(writer, guesses)):
        stored["may_replace"] = [
            {"id": guess.older.id, "content_preview": guess.older.preview(HINT_CHARS)}
            for guess in hinted
        ]
    return stored


def _how_to_confirm(call: Call) -> str:
    offered = tools_of(call)
    if "memory_fact" in offered:
        how = 'memory_fact {action:"link", subject:this id, predicate:"replaces", object:its id}'
    elif "memory_replace" in offered:
        how = "memory_replace {newer:this id, older:its id}"
    else:
        how = "log that, with its id as replaces"
    return f"Only if one of these is no longer true: {how}."


async def store(
    call: Call, draft: Draft, replaces: str | None = None, completes: str | None = None
) -> Stored:
    vector = NoteVector(call.memory)
    # Where requests have ids, those tell a retry from a second write.
    stored = await vector.during(
        lambda: call.write(
            _store, draft, replaces, completes, vector, may_be_a_retry=call.receipt is None
        )
    )
    if "may_replace" in stored:
        stored["to_confirm"] = _how_to_confirm(call)
    call.memory.part(Usage).acted(call.caller, draft.namespace)
    return stored


@tool("memory_write", Effect.REPLACES)
async def write(call: Call, args: WriteArgs) -> Stored:
    """Store what is true now (a fact, preference or document) under a namespace such as
    projects/shed and a key. Replaces that key's text, so read it first or use patch; earlier
    versions are kept. For an event or decision, use memory_log."""
    return await store(call, args.draft(), args.replaces)


@tool("memory_log", Effect.ADDS)
async def log(call: Call, args: LogArgs) -> Stored:
    """Record something that happened: a decision and its reason, a milestone, a discovery.
    Tag it decision, milestone, blocker or discovery where that fits. Logs are never overwritten."""
    return await store(call, args.draft(), args.replaces, args.completes)
