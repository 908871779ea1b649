"""Which entries the night works on, and whose business the result is. Nothing here writes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, get_args

from munin_py.core.access.caller import OWNER, Caller, worker
from munin_py.core.access.closed import private_homes
from munin_py.core.access.credentials import Rights, caller_for
from munin_py.core.access.levels import Level
from munin_py.core.access.minds import find_grants, resident
from munin_py.core.access.principals import all_principals, find_principal
from munin_py.core.memory.bulk import is_bulk
from munin_py.core.memory.entry import IS_NOTE, LIVE, SYNTHESIS_TAG, Entry
from munin_py.core.memory.overview import DEMO
from munin_py.core.memory.reader import Reader
from munin_py.core.memory.replacements import PROBABLE
from munin_py.features.graph.fact import KIND as FACT
from munin_py.features.llm.model import LanguageModel
from munin_py.features.synthesis.extractive import OPENING
from munin_py.ground.clock import shifted
from munin_py.ground.settings.night import Night, Pass
from munin_py.ground.store.notes import get_note
from munin_py.ground.text.names import Scope, any_scope

NIGHT = worker("night", everything=True)
_LEFT_ALONE = (DEMO, Scope("meta"))
READ_UP_TO = "night_read_up_to"
MOST_ENTRIES = 500
MOST_LOOKED_AT = 2000
MOST_NAMESPACES = 100
MOST_REPAIRS = 50
NEW_FOR_DAYS = 30


def material(reader: Reader) -> str:
    """The SQL condition for what someone wrote and is still in force, with no `kind` but
    a mind's experience. Its identity, vows, desires and letters have kinds of their own."""
    return f"""(
        {IS_NOTE} AND {LIVE}
        AND coalesce(valid_until > '{reader.now}', 1)
        AND tags NOT LIKE '%"{SYNTHESIS_TAG}"%' AND NOT {any_scope(_LEFT_ALONE)}
    )"""


def latest_logs(reader: Reader, namespace: str, most: int) -> list[Entry]:
    """Their openings, newest first."""
    latest = f"namespace = ? AND +key IS NULL AND {material(reader)} ORDER BY dated_at DESC LIMIT ?"
    return reader.openings(latest, namespace, most, chars=OPENING)


def addressee(reader: Reader, sources: Sequence[Entry]) -> Caller | None:
    """Whose proposal this is: the one principal who owns the sources.

    None unless that principal is active, sees them all and may write where the first one is.
    What background work wrote is the owner's, and all in a mind's home is the mind's.
    """
    owners = {resident(reader.db, entry.namespace) or entry.owner for entry in sources}
    names = {name if find_principal(reader.db, name) else OWNER for name in owners}
    if len(names) != 1:
        return None
    rights = Rights(transport="local", ceiling=Level.RESTRICTED)
    caller = caller_for(reader.db, names.pop(), NIGHT.credential, rights, reader.now)
    if caller is None:
        return None
    caller = reader.acting_as(caller).caller
    if not caller.can_write(sources[0].namespace):
        return None
    sees_all = all(caller.can_read(e.namespace) and e.level <= caller.ceiling for e in sources)
    return caller if sees_all else None


def may_repeat(reader: Reader, source: Entry, namespace: str) -> bool:
    """Whether everyone who reads a namespace can also read the one that the source is in."""
    homes = (Scope(home) for home in private_homes(reader.db).values())
    if any(home.holds(source.namespace) and not home.holds(namespace) for home in homes):
        return False
    for principal in all_principals(reader.db):
        grants = find_grants(reader.db, "grantee = ?", principal.id)
        rules = [*principal.rules, *(rule for grant in grants for rule in grant.rules)]
        scopes = [rule.scope for rule in rules if rule.reads]
        reads_there = any(scope.holds(namespace) for scope in scopes)
        if reads_there and not any(scope.holds(source.namespace) for scope in scopes):
            return False
    return True


@dataclass(frozen=True)
class Agenda:
    """Entries are given by `seq`, the latest first."""

    up_to: int
    """The last row of the change feed that it covers."""
    namespaces: list[str]
    entries: list[int]
    facts: list[int]
    repairs: list[int]
    unread_logs: list[int]
    """Those that the language model has yet to read."""
    holds_proposals: bool

    @property
    def is_empty(self) -> bool:
        return not (self.namespaces or self.repairs or self.unread_logs or self.holds_proposals)


def agenda(reader: Reader) -> Agenda:
    db, night = reader.db, reader.settings.of(Night)
    since = get_note(db, READ_UP_TO) or 0
    changed = f"c.id > {since:d} AND entry_id NOT NULL AND principal != '{NIGHT.principal}'"

    def changed_entries(condition: str, most: int = MOST_ENTRIES) -> list[int]:
        query = f"""
            SELECT DISTINCT seq FROM changes c
            CROSS JOIN (SELECT seq, id FROM entries WHERE {condition}) e ON e.id = entry_id
            WHERE {changed} ORDER BY c.id DESC LIMIT {most}
        """
        return [seq for (seq,) in db.execute(query)]

    entries = filter(None, map(reader.at, changed_entries(material(reader), MOST_LOOKED_AT)))
    written_singly = (entry.seq for entry in entries if not is_bulk(reader, entry))
    namespaces = db.execute(
        f"""
        SELECT namespace FROM changes c NOT INDEXED WHERE {changed}
        GROUP BY namespace ORDER BY max(id) DESC LIMIT {MOST_NAMESPACES}
        """
    )
    # What has been replaced since is unchanged itself, but what was made from it is out of date.
    replaced = f"""
        SELECT older FROM replacements
        WHERE created_at >= (SELECT min(at) FROM changes WHERE id > {since:d} AND action = 'link')
        UNION SELECT older FROM changes c CROSS JOIN entries e ON e.id = entry_id
        CROSS JOIN replacement_guesses ON newer = seq WHERE {changed} AND chance >= {PROBABLE}
    """
    outdated: list[Any] = db.execute(
        f"""
        SELECT DISTINCT entry, namespace FROM derivations CROSS JOIN entries ON seq = entry
        WHERE source IN ({replaced}) AND kind IS NULL AND {LIVE} LIMIT {MOST_REPAIRS}
        """
    ).fetchall()
    repairs = db.execute(f"SELECT DISTINCT entry FROM night_repairs LIMIT {MOST_REPAIRS}")
    held = db.execute("SELECT DISTINCT pass FROM night_findings WHERE state = 'held'").fetchall()
    return Agenda(
        up_to=db.execute("SELECT coalesce(max(id), 0) FROM changes").get,
        namespaces=list(dict.fromkeys(row[-1] for row in (*namespaces, *outdated))),
        entries=list(islice(written_singly, MOST_ENTRIES)),
        facts=changed_entries(f"+kind = '{FACT}' AND {LIVE}"),
        repairs=[
            seq
            for seq in dict.fromkeys(row[0] for row in (*repairs, *outdated))
            if night.repair != "off"
        ],
        unread_logs=_unread_logs(reader) if night.facts != "off" else [],
        holds_proposals=any((name,) in held for name in get_args(Pass) if night.mode(name) == "on"),
    )


def _unread_logs(reader: Reader) -> list[int]:
    model = reader.memory.part(LanguageModel)
    if not model.is_configured:
        return []
    rows = reader.db.execute(
        f"""
        SELECT seq FROM (
            SELECT seq, updated_at FROM entries NOT INDEXED
            WHERE key IS NULL AND level <= ? AND {material(reader)} ORDER BY seq DESC LIMIT ?
        ) LEFT JOIN night_readings ON entry = seq
        WHERE updated_at > ? AND tries_left IS NOT 0 ORDER BY seq DESC
        """,
        (model.ceiling, MOST_ENTRIES, shifted(reader.now, days=-NEW_FOR_DAYS)),
    )
    return [seq for (seq,) in rows]
