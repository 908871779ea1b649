"""Putting a proposal in an inbox, expiring it, and removing its text once old or forgotten."""

import hashlib
import json
import uuid
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from munin_py.core.access.caller import UPKEEP
from munin_py.core.access.levels import Level
from munin_py.core.memory.entry import Entry
from munin_py.core.memory.memory import Memory
from munin_py.core.memory.reader import Reader, Writer
from munin_py.core.memory.unset_clock import is_untimed
from munin_py.features.review.operation import Operation, texts_in
from munin_py.features.review.proposal import (
    IS_OPEN,
    OPEN,
    OPEN_DAYS,
    Payload,
    Proposal,
    record,
    rest_on,
    stored_proposals,
    tie,
)
from munin_py.features.review.proposal_answers import NEVER_QUOTED
from munin_py.ground.clock import shifted
from munin_py.ground.errors import Refusal
from munin_py.ground.settings.owner import Owner
from munin_py.ground.text.secrets import refuse_secrets
from munin_py.ground.text.trust import injection_flags

MAX_OPEN = 1000
EXCERPT_LENGTH = 500
KEPT_DAYS = 7
KEPT_DAYS_IF_APPROVED = 30
RECORD_DAYS_IF_UNDECIDED = 365
PER_RUN = 1000
# A shorter text may turn up in an unrelated proposal by chance.
DISTINCTIVE_LENGTH = 16


class InboxFull(Refusal):
    code = "inbox_full"
    http_status = 409


@dataclass(frozen=True)
class Filing:
    operation: Operation
    reasons: Sequence[str]
    confidence: float = 1.0
    excerpt: str = ""
    sources: Sequence[Entry] = ()
    """What it was made from. It takes their level and trust, and goes stale if one changes."""
    related: Sequence[Entry] = ()
    """What it was weighed against. It goes stale if one changes."""
    injection_flags: Sequence[str] = ()
    """Those of the outside text that it was taken from."""
    principal: str | None = None
    """Whose inbox it goes to, if not the caller's. Background work must name one."""
    batch: str | None = None
    """Proposals of one batch do not go stale by each other's approval."""


def propose(writer: Writer, filing: Filing, *, fingerprint: str | None = None) -> Proposal:
    least = max((source.level for source in filing.sources), default=Level.PUBLIC)
    operation = filing.operation
    flags = screen(writer, operation, filing.excerpt, *filing.reasons)
    flags = sorted({*flags, *filing.injection_flags})
    if flags or any(source.untrusted for source in filing.sources):
        operation = operation.model_copy(update={"untrusted": True})
    writer.caller.require_write(operation.namespace)
    prepared = operation.prepare(writer, least)
    writer.caller.require_ceiling(prepared.level)

    proposal = new_proposal(writer, prepared.operation, prepared.key, prepared.level)
    assert proposal.payload
    proposal.principal = filing.principal or writer.caller.principal
    proposal.confidence = min(max(filing.confidence, 0.0), 1.0)
    proposal.fingerprint, proposal.batch = fingerprint, filing.batch
    proposal.payload.reasons = list(filing.reasons)
    proposal.payload.excerpt = filing.excerpt[:EXCERPT_LENGTH]
    proposal.payload.injection_flags = flags
    _require_room(writer, proposal.principal)
    record(writer, proposal, "created", operation_type=proposal.action)
    rest_on(writer.db, proposal.id, [*filing.sources, *filing.related])
    tie(writer.db, proposal.id, prepared.target)
    return proposal


def propose_once(writer: Writer, filing: Filing, *identity: str) -> Proposal | None:
    """File, unless one of this kind and identity (entry ids, say) waits or has been decided."""
    principal = filing.principal or writer.caller.principal
    fingerprint = fingerprint_of(principal, filing.operation.action, *identity)
    is_known = writer.db.execute(
        "SELECT count(*) FROM proposals WHERE fingerprint = ? AND status NOT IN (?, ?)",
        (fingerprint, "expired", "failed"),
    ).get
    return None if is_known else propose(writer, filing, fingerprint=fingerprint)


def fingerprint_of(*identity: str) -> str:
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()


def new_proposal(writer: Writer, operation: Operation, key: str | None, level: Level) -> Proposal:
    return Proposal(
        id=str(uuid.uuid4()),
        principal=writer.caller.principal,
        creator=writer.caller.principal,
        action=operation.action,
        namespace=operation.namespace,
        key=key,
        level=level,
        untrusted=operation.untrusted,
        confidence=1.0,
        created_at=writer.now,
        updated_at=writer.now,
        expires_at=shifted(writer.now, days=OPEN_DAYS),
        payload=Payload(original=operation.as_json(), current=operation.as_json()),
    )


def screen(reader: Reader, operation: Operation, *more: str) -> list[str]:
    """Refuse secrets in a proposal's text, and give the ways it reads like an instruction."""
    text = "\n".join([*texts_in(operation.as_json()), *more])
    refuse_secrets(text)
    return injection_flags(text, reader.settings.of(Owner).owner_aliases)


def _require_room(writer: Writer, principal: str) -> None:
    waiting = writer.db.execute(
        f"SELECT count(*) FROM proposals WHERE principal = ? AND {IS_OPEN}", (principal,)
    ).get
    if waiting >= MAX_OPEN:
        raise InboxFull(f"{MAX_OPEN} proposals are waiting. Approve or decline some first.")


def _due(reader: Reader) -> list[Proposal]:
    return stored_proposals(
        reader.db,
        """
        payload IS NOT NULL AND (
            (closed_at IS NULL AND expires_at <= ?1)
            OR (closed_at <= ?2 AND (closed_at <= ?3 OR status NOT IN ('approved', 'superseded')))
        ) LIMIT ?4
        """,
        reader.now,
        shifted(reader.now, days=-KEPT_DAYS),
        shifted(reader.now, days=-KEPT_DAYS_IF_APPROVED),
        PER_RUN,
    )


def _tidy(writer: Writer) -> str:
    done = Counter[str]()
    for proposal in _due(writer):
        if proposal.status in OPEN:
            record(writer, proposal, "expired", "expired")
            done["expired"] += 1
        else:
            proposal.payload = None
            record(writer, proposal, "payload_purged")
            done["purged"] += 1
    return ", ".join(f"{what} {count}" for what, count in done.items())


async def drop_undecided(memory: Memory) -> str | None:
    """What people decided stays on record. The night files a few a day that nobody looks at."""

    def drop(writer: Writer) -> int:
        writer.db.execute(
            """
            DELETE FROM proposals WHERE rowid IN (
                SELECT rowid FROM proposals
                WHERE status IN ('expired', 'failed') AND payload IS NULL AND closed_at <= ? LIMIT ?
            )
            """,
            (shifted(writer.now, days=-RECORD_DAYS_IF_UNDECIDED), PER_RUN),
        )
        return writer.db.changes()

    count = await memory.write(UPKEEP, drop) if await memory.clock_is_set() else 0
    return f"dropped {count} proposals that nobody decided" if count else None


def restart_days(writer: Writer) -> None:
    writer.db.execute(
        f"""
        UPDATE proposals SET closed_at = :now WHERE {is_untimed("closed_at")};
        UPDATE proposals SET expires_at = :end
        WHERE closed_at IS NULL AND {is_untimed("created_at")}
        """,
        {"now": writer.now, "end": shifted(writer.now, days=OPEN_DAYS)},
    )


async def tidy_inbox(memory: Memory) -> str | None:
    caller = UPKEEP
    if not await memory.clock_is_set() or not await memory.scan(caller, _due):
        return None
    return await memory.write(caller, _tidy)


def erase_from_proposals(writer: Writer, entries: Sequence[Entry]) -> None:
    """Leave only a stub of each proposal that is tied to these entries or repeats one."""
    ids = json.dumps([entry.id for entry in entries])
    tied = "FROM proposal_entries WHERE entry_id IN (SELECT value FROM json_each(?))"
    doomed = stored_proposals(writer.db, f"id IN (SELECT proposal {tied})", ids)
    for proposal in {p.id: p for p in (*doomed, *_repeating(writer, entries))}.values():
        writer.db.execute(
            "UPDATE proposal_events SET detail = '{}' WHERE proposal = ?", (proposal.id,)
        )
        proposal.payload = proposal.key = None
        if proposal.status in OPEN:
            record(writer, proposal, "failed", "failed", code="forgotten")
        record(writer, proposal, "payload_purged", code="forgotten")
    writer.db.execute(f"DELETE {tied}", (ids,))


def _repeating(reader: Reader, entries: Sequence[Entry]) -> list[Proposal]:
    """Proposals for the same place or words, which were then stored some other way."""
    by_namespace = defaultdict(list)
    for entry in entries:
        by_namespace[entry.namespace].append(entry)
    candidates = stored_proposals(
        reader.db,
        "payload IS NOT NULL AND namespace IN (SELECT value FROM json_each(?))",
        json.dumps(list(by_namespace)),
    )
    is_asked = reader.caller.principal != UPKEEP.principal
    return [p for p in candidates if _repeats(p, by_namespace[p.namespace], is_asked)]


def _repeats(proposal: Proposal, entries: list[Entry], is_asked: bool) -> bool:
    """What only leaves the bin takes nothing along that was proposed after its deletion."""
    payload = proposal.payload
    assert payload
    there = [e for e in entries if e.deleted_at is None or e.deleted_at >= proposal.created_at]
    if proposal.key is not None and any(entry.key == proposal.key for entry in there):
        return True
    operations = (payload.original, payload.current, payload.undo or {})
    free = [v for operation in operations for k, v in operation.items() if k not in NEVER_QUOTED]
    texts = set(texts_in([payload.excerpt, *payload.reasons, *free]))
    quotable = entries if is_asked else there
    return any(_overlap(text, entry.content) for entry in quotable for text in texts)


def _overlap(one: str, other: str) -> bool:
    shorter, longer = sorted((one, other), key=len)
    return one == other or (len(shorter) >= DISTINCTIVE_LENGTH and shorter in longer)
