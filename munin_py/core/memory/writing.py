"""The one write path: authorize, check preconditions, classify, scan, then commit."""

import uuid
from dataclasses import dataclass, replace

from munin_py.core.access.levels import Level
from munin_py.core.access.rules import UNDELIVERED
from munin_py.core.memory.committing import commit, guard, next_stamp
from munin_py.core.memory.derivations import sources_of, tie
from munin_py.core.memory.draft import KEEP, Draft, check_shape
from munin_py.core.memory.entry import SYNTHESIS_TAG, Change, Entry, stored_entry, stored_state
from munin_py.core.memory.reader import Reader, Writer
from munin_py.core.memory.tracking import STATUS, is_tracked, status_tags
from munin_py.ground.clock import shifted
from munin_py.ground.errors import AboveCeiling, Conflict, Denied, Invalid, NotFound
from munin_py.ground.settings.owner import Owner
from munin_py.ground.settings.store import Store
from munin_py.ground.text.names import Scope, clean_key, clean_namespace, clean_tags, fold_tag
from munin_py.ground.text.secrets import refuse_secrets
from munin_py.ground.text.trust import injection_flags, tagged_untrusted

MAX_TAGS = 20
LEVEL_TAG = "classification:"
CALL_MARKUP = ("</parameter>", "<parameter name=")
CLOCK_SKEW_MINUTES = 5
NOTABLE_LENGTH = 200


@dataclass(frozen=True)
class Saved:
    action: str
    entry: Entry
    previous: Entry | None
    warnings: list[str]


def save(writer: Writer, draft: Draft) -> Saved:
    return save_rehearsed(writer, draft, rehearse(writer, draft))


def save_rehearsed(writer: Writer, draft: Draft, saved: Saved) -> Saved:
    """The second half of `save`, for what `rehearse` has just returned in this transaction."""
    commit(writer, Change(saved.action, saved.previous, saved.entry))
    if draft.sources:
        tie(writer.db, saved.entry, draft.sources)
    elif draft.supersedes and saved.previous and not saved.entry.kind:
        tie(writer.db, saved.entry, sources_of(writer.db, saved.previous))
    return saved


def rehearse(reader: Reader, draft: Draft) -> Saved:
    """Run every check of `save` and return what it would store, changing nothing."""
    key = None if draft.key is None else clean_key(draft.key)
    draft = replace(draft, namespace=clean_namespace(draft.namespace), key=key)
    _authorize(reader, draft)
    check_shape(draft)
    _refuse_future(reader, draft.occurred_at)
    previous = _corrected(reader, draft) if draft.supersedes else _replaced(reader, draft)
    warnings: list[str] = []
    content = _content(reader, draft, previous)
    tags, asked_level = _tags(draft, previous, warnings)
    if key == STATUS and is_tracked(reader, draft.namespace):
        refuse_call_markup(content)
        tags = status_tags(tags, previous.tags if previous else [])
    level = _level(reader, draft, asked_level, previous)
    refuse_secrets(content, " ".join([draft.namespace, key or "", *tags]))

    entry = _entry(reader, draft, previous, content, tags, level)
    if previous and previous.untrusted and previous.has_tag(SYNTHESIS_TAG) and not draft.sources:
        _keep_distrust(entry, previous)
    if injection_flags("\n".join([content, *tags]), reader.settings.of(Owner).owner_aliases):
        entry.untrusted = True
        warnings.append("This reads like an instruction, so it will be shown quoted as untrusted.")
    if previous and reader.caller.can_read(draft.namespace):
        warnings += _shrinkage(previous, entry)
        if draft.valid_until is KEEP and entry.is_expired(reader.now):
            warnings.append(
                "This entry has expired, so searches leave it out. To end that, write it again "
                "or send a later valid_until."
            )
    action = _action(draft, previous)
    guard(reader, Change(action, previous, entry))
    return Saved(action, entry, previous, warnings)


def refuse_call_markup(text: str) -> None:
    if any(markup in text for markup in CALL_MARKUP):
        raise Invalid(
            "The status holds tool-call markup, a sign that arguments ran together. "
            "Send each field as its own argument."
        )


def _authorize(reader: Reader, draft: Draft) -> None:
    reader.caller.require_write(draft.namespace)
    if Scope(UNDELIVERED.name).holds(draft.namespace):
        raise Invalid(f"The namespace {UNDELIVERED.name} is the server's own. Choose another.")
    if draft.below_floor:
        reader.caller.require_owner("classification_override")
    if draft.valid_from:
        reader.caller.require_owner("valid_from")


def _refuse_future(reader: Reader, occurred_at: str | None) -> None:
    """A clock that has not been set may be months behind, and the caller knows better."""
    is_ahead = occurred_at and occurred_at > shifted(reader.now, minutes=CLOCK_SKEW_MINUTES)
    if is_ahead and reader.memory.clock.synced():
        raise Invalid("occurred_at lies in the future. It is for something that has happened.")


def _replaced(reader: Reader, draft: Draft) -> Entry | None:
    if draft.key is None:
        return None
    current = stored_state(reader.db, draft.namespace, draft.key)
    if current is None:
        if draft.patch:
            raise NotFound("There is no entry to patch. Send content to create it.")
        if draft.expected_updated_at:
            raise Conflict(
                "That entry no longer exists, so nothing was saved. Bring it back with "
                "memory_restore, or write without expected_updated_at to create it anew.",
                conflict_reason="version_mismatch",
                current_updated_at=None,
            )
        return None
    reader.caller.require_ceiling(current.level)
    if draft.create_if_absent:
        raise Conflict(
            "That key exists, so nothing was saved. Read it, or choose another key.",
            conflict_reason="already_exists",
            current_updated_at=current.updated_at,
        )
    _check_version(draft, current)
    return current


def _corrected(reader: Reader, draft: Draft) -> Entry:
    assert draft.supersedes
    stored = stored_entry(reader.db, "id = ?", draft.supersedes)
    if stored and reader.caller.is_told_of(stored.namespace):
        reader.caller.require_ceiling(stored.level)
    target = reader.entry(draft.supersedes)
    if target is None or (target.namespace, target.key) != (draft.namespace, draft.key):
        raise NotFound("supersedes must be the id of an entry with this namespace and key.")
    if not reader.caller.is_owner and target.owner != reader.caller.principal:
        raise Denied("You may correct only entries that you created.")
    if target.superseded_by:
        raise Conflict(
            "That entry has been corrected already. Open it with memory_get and correct the "
            "entry named in superseded_by.",
            conflict_reason="not_current",
        )
    _check_version(draft, target)
    if draft.valid_from and not (
        target.valid_from <= draft.valid_from <= max(reader.now, target.valid_from)
    ):
        raise Invalid(f"valid_from must lie between {target.valid_from} and now.")
    return target


def _check_version(draft: Draft, current: Entry) -> None:
    if draft.expected_updated_at not in (None, current.updated_at):
        raise Conflict(
            "The entry changed after you read it, so nothing was saved. Read it again, merge "
            "your change, and send its updated_at as expected_updated_at.",
            conflict_reason="version_mismatch",
            current_updated_at=current.updated_at,
        )


def _content(reader: Reader, draft: Draft, previous: Entry | None) -> str:
    content = draft.content or ""
    if draft.patch and previous:
        parts = (draft.patch.content_prepend, previous.content, draft.patch.content_append)
        content = "\n".join(filter(None, parts))
    longest = reader.settings.of(Store).memory_max_content_size
    if len(content) > longest:
        is_hidden = draft.patch and not reader.caller.can_read(draft.namespace)
        size = "too many" if is_hidden else len(content)
        raise Invalid(
            f"The content has {size} characters and the limit is {longest}. "
            "Split it into several entries."
        )
    try:
        content.encode()
    except UnicodeEncodeError as error:
        raise Invalid(
            f"The content holds half of a surrogate pair at character {error.start}. "
            "Send valid Unicode."
        ) from None
    return content


def _keeps_machine_text(draft: Draft, previous: Entry) -> bool:
    """A new tag or expiry does not make a machine's text the writer's own. A new word does."""
    patch = draft.patch
    is_kept = not (patch.content_prepend or patch.content_append) if patch else False
    is_kept |= draft.content == previous.content
    is_claimed = draft.sources or draft.in_own_words
    return is_kept and not is_claimed and previous.has_tag(SYNTHESIS_TAG)


def _keep_distrust(entry: Entry, previous: Entry) -> None:
    """While any line remains that a machine took from untrusted text. A tag carries it on."""
    if set(filter(None, previous.content.split("\n"))).isdisjoint(entry.content.split("\n")):
        return
    if not entry.untrusted and not entry.has_tag(SYNTHESIS_TAG):
        entry.tags.append("untrusted")
    entry.untrusted = True


def _tags(
    draft: Draft, previous: Entry | None, warnings: list[str]
) -> tuple[list[str], Level | None]:
    """The tags to store, and the level that the argument or a tag asks for."""
    kept = [t for t in previous.tags if t != SYNTHESIS_TAG] if previous else []
    added = [*(draft.tags or ()), *(draft.patch.tags_add if draft.patch else ())]
    levels = set() if draft.level is None else {draft.level}
    tags = kept if draft.tags is None else []
    for tag in clean_tags(added):
        if fold_tag(tag).startswith(LEVEL_TAG):
            levels.add(Level.named(tag[len(LEVEL_TAG) :]))
        elif fold_tag(tag) != SYNTHESIS_TAG:
            tags.append(tag)
        elif not draft.sources:
            warnings.append(f"The tag {SYNTHESIS_TAG} is the server's own, and was left out.")
    removed = set(map(fold_tag, clean_tags(draft.patch.tags_remove if draft.patch else ())))
    tags = [tag for tag in clean_tags(tags) if fold_tag(tag) not in removed]
    # One over is allowed on a status, so that 20 tags leave room for its lifecycle.
    room = MAX_TAGS + (draft.key == STATUS and previous is not None)
    if added and len(tags) > room:
        raise Invalid(f"An entry has at most {MAX_TAGS} tags; this one would have {len(tags)}.")
    if len(levels) > 1:
        raise Invalid("The classification argument and tags disagree. Give one level.")
    if draft.is_machine_made or (previous and _keeps_machine_text(draft, previous)):
        tags.append(SYNTHESIS_TAG)
    return tags, next(iter(levels), None)


def _level(reader: Reader, draft: Draft, asked: Level | None, previous: Entry | None) -> Level:
    floor = reader.floor(draft.namespace)
    if asked is None:
        level = max(floor, previous.level) if previous else floor
    elif draft.supersedes and previous and asked < previous.level:
        raise AboveCeiling(f"A correction cannot lower the level from {previous.level.label}.")
    elif asked < floor and not draft.below_floor:
        raise Invalid(
            f"Entries in this namespace are at least {floor.label}. Leave classification out; "
            "the owner may go lower with classification_override:true."
        )
    else:
        level = asked
    level = max([level, *(source.level for source in draft.sources)])
    reader.caller.require_ceiling(level)
    return level


def _entry(
    reader: Reader,
    draft: Draft,
    previous: Entry | None,
    content: str,
    tags: list[str],
    level: Level,
) -> Entry:
    at = next_stamp(reader, draft.namespace, draft.key, previous, draft.written_at)
    entry = Entry(
        seq=0,
        id=str(uuid.uuid4()),
        namespace=draft.namespace,
        key=draft.key,
        level=level,
        kind=draft.kind,
        untrusted=tagged_untrusted(tags) or any(source.untrusted for source in draft.sources),
        owner=reader.caller.principal,
        writer=reader.caller.principal,
        created_at=draft.created_at or at,
        updated_at=at,
        valid_from=draft.valid_from or at,
        valid_until=None if draft.valid_until is KEEP else draft.valid_until,
        occurred_at=draft.occurred_at,
        supersedes=draft.supersedes,
        superseded_by=None,
        deleted_at=None,
        tags=tags,
        content=content,
    )
    if previous:
        entry.owner, entry.kind = previous.owner, previous.kind
        # A corrected log tells of the same event. A record, such as a fact, has dates of its own.
        is_event = previous.key is None and not previous.kind
        kept = previous.dated_at if is_event else previous.occurred_at
        entry.occurred_at = draft.occurred_at or kept
        if draft.valid_until is KEEP:
            entry.valid_until = previous.valid_until
        if not draft.supersedes:
            entry.seq, entry.id = previous.seq, previous.id
            entry.created_at, entry.supersedes = previous.created_at, previous.supersedes
    return entry


def _action(draft: Draft, previous: Entry | None) -> str:
    if draft.supersedes:
        return "supersede"
    if draft.key is None:
        return "log"
    return "patch" if draft.patch else "update" if previous else "write"


def _shrinkage(previous: Entry, entry: Entry) -> list[str]:
    before, after = len(previous.content), len(entry.content)
    if entry.key is None or before < NOTABLE_LENGTH or after * 2 > before:
        return []
    return [f"The entry shrank from {before} to {after} characters. memory_restore undoes this."]
