"""memory_list."""

from typing import Annotated, Any, NotRequired, TypedDict

from pydantic import Field

from munin_py.core.memory.entry import IS_NOTE, Entry
from munin_py.core.memory.entry_answers import Provenance, Trust, provenance, trust
from munin_py.core.memory.overview import listed_namespaces
from munin_py.core.memory.reader import Reader
from munin_py.core.memory.replacements import Newer, NewerMark, newer_of
from munin_py.ground.errors import Invalid
from munin_py.ground.text.names import Scope
from munin_py.tools.arguments import Arguments, Count, Key, Namespace
from munin_py.tools.tool import Call, Effect, tool

DEFAULT_LIMIT = 20
MAX_LIMIT = 200
MAX_KEYS = 100


class ListArgs(Arguments):
    closed = True

    namespace: Namespace | None = None
    include_demo: bool = False
    include_completed_tasks: bool = False
    limit: Annotated[int, Field(ge=1)] = DEFAULT_LIMIT
    offset: Count = 0
    after_key: Key | None = None
    """Continue a long namespace from next_after_key."""


class Overview(TypedDict):
    namespaces: list[dict[str, Any]]
    total: int
    returned: int
    has_more: bool
    requested_limit: NotRequired[int]
    limit_applied: NotRequired[int]
    warning: NotRequired[str]


class Listed(Trust):
    id: str
    tags: list[str]
    classification: str
    provenance: Provenance
    newer: NotRequired[NewerMark]
    expired: NotRequired[bool]


class ListedState(Listed):
    key: str | None
    preview: str
    updated_at: str


class ListedLog(Listed):
    content_preview: str
    created_at: str


class LogSummary(TypedDict):
    log_count: int
    earliest: str | None
    latest: str | None
    recent: list[ListedLog]


class Contents(TypedDict):
    namespace: str
    state_entries: list[ListedState]
    log_summary: LogSummary
    record_count: NotRequired[int]
    """Facts and letters, which memory_graph and memory_message list."""
    next_after_key: NotRequired[str | None]
    namespaces_below: NotRequired[list[str]]
    """The first of them, where the namespace itself holds nothing."""
    redacted_count: NotRequired[int]


def _overview(reader: Reader, args: ListArgs) -> Overview:
    limit = min(args.limit, MAX_LIMIT)
    page, total = listed_namespaces(
        reader, limit, args.offset, demo=args.include_demo, tasks=args.include_completed_tasks
    )
    overview: Overview = {
        "namespaces": [totals._asdict() for totals in page],
        "total": total,
        "returned": len(page),
        "has_more": args.offset + len(page) < total,
    }
    if args.limit > MAX_LIMIT:
        warning = f"At most {MAX_LIMIT} namespaces are listed at once. Page with offset."
        overview.update(
            {"requested_limit": args.limit, "limit_applied": MAX_LIMIT, "warning": warning}
        )
    return overview


def _listed(entry: Entry, newer: Newer | None, now: str) -> Listed:
    listed: Listed = {
        "id": entry.id,
        "tags": entry.shown_tags,
        "classification": entry.level.label,
        "provenance": provenance(entry),
        **trust(entry),  # type: ignore[typeddict-item]
    }
    if newer:
        listed["newer"] = newer.mark
    if entry.is_expired(now):
        listed["expired"] = True
    return listed


def _contents(reader: Reader, namespace: str, after_key: str) -> Contents:
    scope = Scope.of_filter(namespace)
    states = reader.openings(
        "namespace = ? AND key > ? ORDER BY key LIMIT ?", namespace, after_key, MAX_KEYS + 1
    )
    log_count = sum(totals.log_count for totals in reader.totals(scope, records=False))
    logs = f"namespace = ? AND key IS NULL AND {IS_NOTE} ORDER BY dated_at"
    recent = reader.openings(f"{logs} DESC, seq DESC LIMIT ?", namespace, min(log_count, 5))
    first = reader.openings(f"{logs} LIMIT ?", namespace, min(log_count, 1))
    newer = newer_of(reader, (entry.seq for entry in (*states, *recent)))
    contents: Contents = {
        "namespace": namespace,
        "state_entries": [
            {
                "key": e.key,
                "preview": e.quoted(e.content[:100]),
                "updated_at": e.updated_at,
                **_listed(e, newer.get(e.seq), reader.now),
            }
            for e in states[:MAX_KEYS]
        ],
        "log_summary": {
            "log_count": log_count,
            "earliest": first[0].dated_at if first else None,
            "latest": recent[0].dated_at if recent else None,
            "recent": [
                {
                    "content_preview": e.quoted(e.content[:200]),
                    "created_at": e.created_at,
                    **_listed(e, newer.get(e.seq), reader.now),
                }
                for e in recent
            ],
        },
    }
    if records := sum(totals.log_count for totals in reader.totals(scope)) - log_count:
        contents["record_count"] = records
    if len(states) > MAX_KEYS:
        contents["next_after_key"] = states[MAX_KEYS - 1].key
    if not states and not recent and (below := reader.totals(Scope(namespace, itself=False))):
        contents["namespaces_below"] = [totals.namespace for totals in below[:MAX_LIMIT]]
    if withheld := reader.withheld(scope):
        contents["redacted_count"] = withheld[namespace]
    return contents


@tool("memory_list", Effect.READS)
async def list_(call: Call, args: ListArgs) -> Overview | Contents:
    """Browse: the namespaces, or with a namespace its keys and latest logs."""
    if args.namespace is None:
        return await call.read(_overview, args)
    if args.limit != DEFAULT_LIMIT or args.offset:
        raise Invalid("limit and offset page through namespaces. Leave them out with a namespace.")
    return await call.read(_contents, args.namespace, args.after_key or "")
