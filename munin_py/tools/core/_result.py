"""One hit as memory_query gives it."""

from typing import TYPE_CHECKING, NotRequired

from munin_py.core.access.caller import Caller
from munin_py.core.access.levels import Level
from munin_py.core.memory.entry import SYNTHESIS_TAG
from munin_py.core.memory.entry_answers import Provenance, Trust, provenance
from munin_py.core.memory.replacements import NewerMark
from munin_py.ground.clock import days_between

if TYPE_CHECKING:
    from munin_py.core.search.hits import Hit, Match, Ranking


class Result(Trust):
    """What is usual is left out, so that a page is mostly content. `explain` gives all of it."""

    id: str
    namespace: str
    key: str | None
    entry_type: str
    content_preview: str
    tags: list[str]
    updated_at: str
    offset: NotRequired[int]
    total_chars: NotRequired[int]
    weak: NotRequired[bool]
    newer: NotRequired[NewerMark]
    layer: NotRequired[str | None]
    classification: NotRequired[str]
    provenance: NotRequired[Provenance]
    created_at: NotRequired[str]
    occurred_at: NotRequired[str]
    planned_for: NotRequired[str]
    valid_from: NotRequired[str]
    valid_until: NotRequired[str]
    expired: NotRequired[bool]
    is_synthesis: NotRequired[bool]
    synthesis_age_days: NotRequired[int]
    match: NotRequired["Match"]


def result_of(caller: Caller, ranking: "Ranking", hit: "Hit", *, explained: bool) -> Result:
    entry = hit.entry
    result: Result = {
        "id": entry.id,
        "namespace": entry.namespace,
        "key": entry.key,
        "entry_type": entry.entry_type,
        "content_preview": hit.excerpt,
        "tags": entry.safe_tags,
        "updated_at": entry.updated_at,
    }
    if entry.untrusted:
        result["untrusted_content"] = True
    if hit.span != (0, hit.total_chars):
        result.update({"offset": hit.span.start, "total_chars": hit.total_chars})
    if hit.is_weak:
        result["weak"] = True
    if newer := ranking.newer.get(entry.seq):
        result["newer"] = newer
    if workspace := caller.workspace:
        result["layer"] = workspace.layer_of(entry.namespace)
    if entry.level != Level.INTERNAL:
        result["classification"] = entry.level.label
    if entry.writer != caller.principal:
        result["provenance"] = provenance(entry)
    if entry.occurred_at:
        result["occurred_at"] = entry.occurred_at
    if day := ranking.days.get(entry.seq):
        result["planned_for"] = day.isoformat()
    if entry.valid_until:
        result["valid_until"] = entry.valid_until
    if entry.is_expired(ranking.made_at):
        result["expired"] = True
    if entry.has_tag(SYNTHESIS_TAG):
        age = max(0, int(days_between(entry.updated_at, ranking.made_at)))
        result.update({"is_synthesis": True, "synthesis_age_days": age})
    if explained:
        from munin_py.core.search.hits import explain

        result.update({"tags": entry.shown_tags, "classification": entry.level.label})
        result["created_at"] = entry.created_at
        result.update({"valid_from": entry.valid_from, "provenance": provenance(entry)})
        result["match"] = explain(ranking, entry.seq)
    return result
