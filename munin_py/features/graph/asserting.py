"""Asserting, retracting and pinning facts.

A fact is a log with typed fields beside it, so it passes the checks of the one write path, and
is searched, deleted, restored and forgotten like any entry. A retraction corrects that log.
"""

from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Any

from munin_py.core.memory.deleting import move_to_bin
from munin_py.core.memory.derivations import sources_of
from munin_py.core.memory.draft import Draft
from munin_py.core.memory.entry import SYNTHESIS_TAG, Entry, lineage
from munin_py.core.memory.feed import record_change
from munin_py.core.memory.reader import Reader, Writer
from munin_py.core.memory.writing import rehearse, save
from munin_py.features.graph.beliefs import Beliefs
from munin_py.features.graph.fact import ALIAS_KEY, KIND, Claim, Fact
from munin_py.features.graph.names import MAX_OBJECT, MAX_PREDICATE, MAX_SUBJECT, clean_name, key_of
from munin_py.ground.errors import Invalid, NotFound
from munin_py.ground.text.names import Scope, clean_namespace
from munin_py.ground.text.secrets import refuse_secrets
from munin_py.ground.text.times import local_day, local_time
from munin_py.ground.text.words import split

_STATED = """
    subject_key, predicate_key, object_key, subject, predicate, object,
    valid_from, dated, valid_until, confidence, replaces_up_to
"""


@dataclass(frozen=True)
class Asserted:
    status: str
    """asserted, revised (it corrects the dates of the same fact) or unchanged."""
    fact: Fact
    closed: list[Fact]
    warnings: list[str]


def assert_fact(writer: Writer, claim: Claim) -> Asserted:
    """Saying again what is already believed changes nothing."""
    claim = _checked(writer, claim)
    start = claim.valid_from or _learnt_at(writer, claim)
    beliefs = _beliefs_in(writer, claim.namespace)
    same = beliefs.synonyms(key_of(claim.object))
    # There may be thousands of other values, and only a replacement has a bearing on them.
    values = beliefs.values(claim.subject, claim.predicate) if claim.replaces else []
    rivals = [fact for fact in values if fact.object_key not in same]
    twin = _twin(beliefs.values(claim.subject, claim.predicate, claim.object), claim, start)
    draft = _draft(writer, claim)
    if twin and _moves_dates(claim, twin):
        return _revise(writer, twin, claim)
    if twin and not (claim.replaces and any(rival.is_true_at(start) for rival in rivals)):
        rehearse(writer, draft)
        if claim.by_hand and not draft.is_machine_made and _may_adopt(writer, twin):
            return _revise(writer, twin, claim)
        return Asserted("unchanged", twin, [], [])
    if claim.replaces and not claim.valid_until:
        claim = replace(claim, valid_until=_next_start(writer, draft, rivals, start))
    ceiling = writer.caller.ceiling if claim.replaces else None
    fact, warnings = _store(writer, claim, draft, start, ceiling, pinned=bool(twin and twin.pinned))
    ends = {rival.id: rival.valid_until for rival in rivals}
    after = rivals and _beliefs_in(writer, claim.namespace).values(claim.subject, claim.predicate)
    closed = [old for old in after if old.valid_until != ends.get(old.id, old.valid_until)]
    return Asserted("asserted", fact, closed, warnings)


def end_fact(writer: Writer, fact: Fact, valid_until: str) -> Fact:
    """Record that a fact stopped being true. The fact that says so has a new id."""
    claim = Claim(fact.namespace, fact.subject, fact.predicate, fact.object)
    claim = replace(claim, valid_until=valid_until, confidence=fact.confidence)
    return _revise(writer, fact, claim).fact


def retract_fact(writer: Writer, fact: Fact) -> None:
    """Stop believing a fact. It stays in what was known before now."""
    log = _log_of(writer, fact)
    # Tied to what would be in force again without it.
    repeated = _stated_by_hand(writer, log) or log
    draft = Draft(fact.namespace, content=f"Retracted: {repeated.content}", sources=[repeated])
    save(writer, draft.in_place_of(log))


def is_retracted(reader: Reader, log: Entry) -> bool:
    """Whether this is a fact, and the last that was said of it is its retraction."""
    correction = reader.entry(log.superseded_by or "")
    if log.kind != KIND or correction is None or not correction.is_live:
        return False
    return correction.has_tag(SYNTHESIS_TAG) and not Beliefs(reader).by_id(correction.id)


def reinstate_fact(writer: Writer, log: Entry) -> Entry:
    """Believe a retracted fact again."""
    return _restate(writer, lineage(writer.db, log)[-1], log, pinned=False)


def withdraw_support(writer: Writer, fact: Fact, *, to_bin: bool) -> None:
    """Its source no longer states it. What was stated by hand holds again, as it was stated."""
    log = _log_of(writer, fact)
    if by_hand := _stated_by_hand(writer, log):
        if by_hand.id != log.id:
            _restate(writer, log, by_hand, fact.pinned)
    elif to_bin:
        move_to_bin(writer, lineage(writer.db, log))
    else:
        retract_fact(writer, fact)


def set_replacing(writer: Writer, fact: Fact, *, replaces: bool) -> Entry:
    """Let a fact end the subject's other values for as long as it stands, or stop doing so."""
    log = _log_of(writer, fact)
    restated = _restate(writer, log, log, fact.pinned)
    writer.db.execute(
        "UPDATE facts SET replaces_up_to = ? WHERE entry = ?",
        (writer.caller.ceiling if replaces else None, restated.seq),
    )
    return restated


def pin_fact(writer: Writer, fact: Fact, *, pinned: bool) -> None:
    writer.caller.require_write(fact.namespace)
    if fact.pinned != pinned:
        writer.db.execute("UPDATE facts SET pinned = ? WHERE entry = ?", (pinned, fact.seq))
        record_change(writer, "pin" if pinned else "unpin", _log_of(writer, fact))
        fact.pinned = pinned


def facts_meant(
    reader: Reader,
    namespace: str | None,
    subject: str,
    predicate: str | None = None,
    value: str | None = None,
) -> list[Fact]:
    """A fact by its id, or those with these words: the ones true now, or else all."""
    beliefs = _beliefs_in(reader, namespace) if namespace else Beliefs(reader)
    if fact := beliefs.by_id(subject):
        return [fact]
    found = beliefs.values(subject, predicate, value) if predicate else []
    if not found:
        raise NotFound(
            "There is no such fact. Give its subject, predicate and object, or its id as subject; "
            "memory_graph lists them."
        )
    return [fact for fact in found if fact.is_true_at(reader.now)] or found


def _stated_by_hand(reader: Reader, log: Entry) -> Entry | None:
    """The latest version of a fact that no machine made."""
    for version in reversed(lineage(reader.db, log)):
        is_fact = reader.db.execute("SELECT 1 FROM facts WHERE entry = ?", (version.seq,)).get
        if is_fact and not version.has_tag(SYNTHESIS_TAG):
            return version
    return None


def _may_adopt(writer: Writer, fact: Fact) -> bool:
    """Whether it rests on its source alone, and would go with that although it is now stated."""
    log, caller = _log_of(writer, fact), writer.caller
    return not _stated_by_hand(writer, log) and (caller.is_owner or log.owner == caller.principal)


def _restate(writer: Writer, log: Entry, version: Entry, pinned: bool) -> Entry:
    """Correct a fact so that it says what one of its versions says."""
    draft = Draft(
        log.namespace,
        content=version.content,
        sources=sources_of(writer.db, version),
        in_own_words=not version.has_tag(SYNTHESIS_TAG),
    )
    restated = save(writer, draft.in_place_of(log)).entry
    writer.db.execute(
        f"""
        INSERT INTO facts (entry, pinned, {_STATED})
        SELECT ?, ?, {_STATED} FROM facts WHERE entry = ?
        """,
        (restated.seq, pinned, version.seq),
    )
    return restated


def _beliefs_in(reader: Reader, namespace: str) -> Beliefs:
    return Beliefs(reader, scope=Scope(namespace, below=False))


def _checked(writer: Writer, claim: Claim) -> Claim:
    claim = replace(
        claim,
        namespace=clean_namespace(claim.namespace),
        subject=clean_name(claim.subject, "subject", MAX_SUBJECT),
        predicate=clean_name(claim.predicate, "predicate", MAX_PREDICATE),
        object=clean_name(claim.object, "object", MAX_OBJECT),
    )
    writer.caller.require_write(claim.namespace)
    # As a pair they may give away a secret that the sentence does not.
    refuse_secrets(f"{claim.predicate}: {claim.object}", claim.subject)
    if key_of(claim.predicate) == ALIAS_KEY:
        if key_of(claim.subject) == key_of(claim.object):
            raise Invalid("Those are one name already: case, dashes and underscores are ignored.")
        if claim.replaces or claim.valid_from or claim.valid_until:
            raise Invalid("An alias takes no dates and replaces nothing. Retract one to end it.")
    _check_dates(claim, writer.zone)
    return claim


def _check_dates(claim: Claim, zone: tzinfo) -> None:
    if claim.valid_from and claim.valid_until and claim.valid_until <= claim.valid_from:
        start = local_time(claim.valid_from, zone).isoformat(timespec="seconds")
        raise Invalid(f"valid_until must be later than the fact's start, {start}.")


def _learnt_at(writer: Writer, claim: Claim) -> str:
    learnt_at = claim.written_at or writer.now
    return min(claim.source.dated_at, learnt_at) if claim.source else learnt_at


def _twin(same: list[Fact], claim: Claim, start: str) -> Fact | None:
    """The fact with the same words that is about the same stretch of time."""
    moment = claim.valid_from or claim.valid_until or start
    for fact in same:
        dates_it = claim.valid_from and not fact.dated and not fact.valid_until
        ends_alike = claim.valid_until and claim.valid_until == fact.valid_until
        if fact.is_true_at(moment) or dates_it or ends_alike or fact.valid_from == moment:
            return fact
        if not claim.valid_from and not fact.dated and not fact.valid_until:
            return fact
    return None


def _moves_dates(claim: Claim, twin: Fact) -> bool:
    if claim.valid_from and (not twin.dated or claim.valid_from < (twin.valid_from or "")):
        return True
    # A stretch within one that is already believed does not cut it short.
    same_start = claim.valid_from in (None, twin.valid_from)
    if not claim.valid_until or claim.valid_until == twin.valid_until:
        return False
    return same_start or claim.valid_until > (twin.valid_until or claim.valid_until)


def _next_start(writer: Writer, draft: Draft, rivals: list[Fact], start: str) -> str | None:
    """A value filled in from the past lasts until the next one that is known."""
    later = [r for r in rivals if r.dated and r.valid_from and r.valid_from > start]
    if not later:
        return None
    level = rehearse(writer, draft).entry.level
    return min((r.valid_from for r in later if r.valid_from and r.level <= level), default=None)


def _revise(writer: Writer, fact: Fact, claim: Claim) -> Asserted:
    log = _log_of(writer, fact)
    start, until = writer.db.execute(
        "SELECT valid_from, valid_until FROM facts WHERE entry = ?", (fact.seq,)
    ).get
    if fact.dated:
        claim = replace(claim, valid_from=min(start, claim.valid_from or start))
    claim = replace(claim, valid_until=claim.valid_until or until, written_at=None)
    _check_dates(claim, writer.zone)
    draft = _draft(writer, claim).in_place_of(log)
    if not claim.source:
        by_hand = _stated_by_hand(writer, log)
        # Also those that the caller cannot see, so that forgetting one still reaches the fact.
        cited = sources_of(writer.db, by_hand or log)
        draft = replace(draft, sources=cited, in_own_words=claim.by_hand or bool(by_hand))
    ceiling = writer.caller.ceiling if claim.replaces else fact.replaces_up_to
    revised, warnings = _store(writer, claim, draft, start, ceiling, pinned=fact.pinned)
    return Asserted("revised", revised, [], warnings)


def _store(
    writer: Writer, claim: Claim, draft: Draft, start: str, up_to: int | None, *, pinned: bool
) -> tuple[Fact, list[str]]:
    saved = save(writer, draft)
    log = saved.entry
    fields: dict[str, Any] = {
        "subject_key": key_of(claim.subject),
        "predicate_key": key_of(claim.predicate),
        "object_key": key_of(claim.object),
        "subject": claim.subject,
        "predicate": claim.predicate,
        "object": claim.object,
        "valid_from": claim.valid_from or start,
        "dated": claim.valid_from is not None,
        "valid_until": claim.valid_until,
        "confidence": claim.confidence,
        "replaces_up_to": up_to,
        "pinned": pinned,
    }
    writer.db.execute(
        f"INSERT INTO facts (entry, {', '.join(fields)}) VALUES (?{', ?' * len(fields)})",
        (log.seq, *fields.values()),
    )
    # A caller may write where it may not read, and is then shown what it sent.
    sent = Fact(
        seq=log.seq,
        id=log.id,
        namespace=log.namespace,
        level=log.level,
        untrusted=log.untrusted,
        recorded_at=log.created_at,
        retracted_at=None,
        source_id=claim.source.id if claim.source else None,
        **fields,
    )
    return Beliefs(writer).by_id(log.id) or sent, saved.warnings


def _draft(reader: Reader, claim: Claim) -> Draft:
    dates = [
        f"{word} {local_day(at, reader.zone)}"
        for word, at in (("from", claim.valid_from), ("until", claim.valid_until))
        if at
    ]
    sentence = f"{claim.subject} {claim.predicate.replace('_', ' ')} {claim.object}"
    return Draft(
        claim.namespace,
        content=f"{sentence} ({' '.join(dates)})" if dates else sentence,
        level=claim.level,
        kind=KIND,
        sources=[claim.source] if claim.source else [],
        in_own_words=claim.by_hand and not _repeats_source(claim),
        written_at=claim.written_at,
    )


def _repeats_source(claim: Claim) -> bool:
    said = " ".join(split(claim.source.content)) if claim.source else ""
    return f" {' '.join(split(claim.object))} " in f" {said} "


def _log_of(reader: Reader, fact: Fact) -> Entry:
    log = reader.entry(fact.id)
    assert log
    return log
