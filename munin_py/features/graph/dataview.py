"""Facts as Dataview fields: `[runs_on:: [[pi]]] [valid:: 2030-08-11..]`, struck out when over."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from datetime import time, timedelta, tzinfo
from itertools import islice
from typing import Any, NamedTuple

from munin_py.core.access.caller import worker
from munin_py.core.memory.entry import SYNTHESIS_TAG, Change, Entry, lineage
from munin_py.core.memory.follow_ups import put_off, take_back
from munin_py.core.memory.reader import Reader, Writer
from munin_py.core.memory.versions import restore_id
from munin_py.core.search.word_index import merging_afterwards
from munin_py.features.graph.asserting import assert_fact, withdraw_support
from munin_py.features.graph.beliefs import Beliefs
from munin_py.features.graph.fact import KIND, Claim, Fact
from munin_py.features.graph.mentions import own_name, prose_of
from munin_py.features.graph.names import WIKILINK, key_of
from munin_py.ground.errors import Refusal
from munin_py.ground.text.names import Scope
from munin_py.ground.text.times import local_time, parse_time

MOST_FIELDS = 200
# Each is a write of its own, so a note that changes more has them done in further transactions.
FIELDS_AT_ONCE = 30
FIELDS = "fields"
VALID = "valid"
_PLAIN_WORD = re.compile(r"[A-Za-z0-9]+")
_FIELD = re.compile(r"\[(\w[\w -]{0,79}):: *+(\[\[[^\[\]\n]{1,400}\]\]|[^\[\]\n]{1,500}) *+\]")


class Written(NamedTuple):
    subject: str
    predicate: str
    object: str
    valid: str
    is_struck: bool

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(map(key_of, self[:3]))


def follow_fields(writer: Writer, change: Change) -> None:
    """A field is a fact for as long as some live entry of its namespace states it."""
    before, after = change.before, change.after
    # An export brings its facts with it.
    if before is None and change.action == "import":
        return
    if after and after.has_tag(SYNTHESIS_TAG):
        return
    old, new = _fields(before) if before else [], _fields(after) if after else []
    if not (old or new):
        return
    unsupported, untaken = (before and take_back(writer, FIELDS, before.seq)) or ([], [])
    taken = {field for place, field in enumerate(old) if place not in untaken}
    if before and (dropped := taken.difference(new)):
        unsupported += _facts_from(writer, before, dropped, binned=False)
    untaken = [place for place, field in enumerate(new) if field not in taken]
    if after is None:
        with _all_at_once(writer, len(unsupported)):
            _withdraw(writer, unsupported, is_gone=True)
        return
    if new and before is None and change.action == "restore":
        with _all_at_once(writer, len(new)):
            _bring_back(writer, after, new)
    if len(unsupported) + len(untaken) > FIELDS_AT_ONCE:
        put_off(writer, FIELDS, after.seq, [unsupported, untaken])
    else:
        follow_more_fields(writer, after, [unsupported, untaken])


def _all_at_once(writer: Writer, facts: int) -> AbstractContextManager[None]:
    """Facts go to the bin and come back in their note's own transaction."""
    return merging_afterwards(writer) if facts > FIELDS_AT_ONCE else nullcontext()


def follow_more_fields(writer: Writer, entry: Entry, rest: list[Any]) -> None:
    """`rest` has the ids of the facts to withdraw, and then the places of the fields to take."""
    unsupported, untaken = rest
    _withdraw(writer, unsupported[:FIELDS_AT_ONCE], is_gone=False)
    room = max(FIELDS_AT_ONCE - len(unsupported), 0)
    is_stated = entry.is_live and not entry.has_tag(SYNTHESIS_TAG)
    for place, field in enumerate(_fields(entry) if is_stated and untaken[:room] else ()):
        if place in untaken[:room]:
            _take(writer, field, entry)
    if len(unsupported) + len(untaken) > FIELDS_AT_ONCE:
        put_off(writer, FIELDS, entry.seq, [unsupported[FIELDS_AT_ONCE:], untaken[room:]])


def with_fields(reader: Reader, entry: Entry) -> Entry:
    """A fact's log with its text as Dataview fields. Any other entry stays as it is."""
    fact = Beliefs(reader).by_id(entry.id) if entry.kind == KIND else None
    if fact is None:
        return entry
    line = f"[[{fact.subject}]] [{fact.predicate}:: [[{fact.object}]]]"
    readable = [field[:3] for field in _in_line(line, None)]
    if readable != [(fact.subject, fact.predicate, fact.object)]:
        return entry
    if fact.dated or fact.valid_until:
        start = _spelt(fact.valid_from if fact.dated else None, reader.zone, time.min)
        line += f" [{VALID}:: {start}..{_spelt(fact.valid_until, reader.zone, time.max)}]"
    is_over = fact.valid_until and fact.valid_until <= reader.now
    return replace(entry, content=f"~~{line}~~" if is_over else line)


def other_values(reader: Reader, entry_ids: list[str]) -> list[str]:
    """The ids of the facts whose end may depend on these entries, or on what they correct."""
    slots = reader.db.execute(
        """
        SELECT DISTINCT e.namespace, f.subject_key, f.predicate_key FROM json_each(?) given
        CROSS JOIN entries changed ON changed.id = given.value
        CROSS JOIN entries e ON e.id IN (changed.id, changed.supersedes)
        CROSS JOIN facts f ON f.entry = e.seq
        """,
        (json.dumps(entry_ids),),
    )
    return [
        fact.id
        for namespace, subject, predicate in slots
        for fact in Beliefs(reader, scope=Scope(namespace, below=False)).values(subject, predicate)
    ]


def _fields(entry: Entry) -> list[Written]:
    # Whoever may only send a letter, or remark on a vow, must not state facts by that.
    if "::" not in entry.content or entry.kind not in (None, KIND):
        return []
    lines = (line for prose in prose_of(entry.content) for line in prose.splitlines())
    fields = (field for line in lines for field in _in_line(line, own_name(entry)))
    return list(islice(fields, MOST_FIELDS))


def _in_line(line: str, subject: str | None) -> Iterator[Written]:
    """The fields are about the wikilink that opens the line, or else about the note."""
    if opening := WIKILINK.match(line.lstrip("-*~> \t")):
        subject = opening[1].strip()
    found = list(islice(_FIELD.finditer(line), MOST_FIELDS))
    for field, following in zip(found, [*found[1:], None], strict=False):
        name, value = field[1].strip(), field[2].strip()
        if subject and name.lower() != VALID:
            link = WIKILINK.fullmatch(value)
            valid = following[2] if following and following[1].strip().lower() == VALID else ""
            is_struck = line.count("~~", 0, field.start()) % 2 == 1
            yield Written(subject, name, link[1].strip() if link else value, valid, is_struck)


def _take(writer: Writer, field: Written, entry: Entry) -> None:
    # A field that cannot be a fact is still good text, so a refusal is passed over.
    with suppress(Refusal), writer.db:
        first, _, last = (part.strip() for part in field.valid.partition(".."))
        start = parse_time(first, writer.zone) if first else None
        end = parse_time(last, writer.zone, time.max) if last else None
        if field.is_struck:
            end = min(end or writer.now, writer.now)
        claim = Claim(entry.namespace, *field[:3], start, end, source=entry)
        assert_fact(writer, replace(claim, replaces=_began_as_replacement(writer, entry)))


def _began_as_replacement(writer: Writer, entry: Entry) -> bool:
    """Whether this is the edited note of a fact that ended others. They must stay ended."""
    if entry.kind != KIND:
        return False
    query = "SELECT replaces_up_to NOT NULL FROM facts WHERE entry = ?"
    return any(writer.db.execute(query, (log.seq,)).get for log in lineage(writer.db, entry))


def _unhindered(writer: Writer, principal: str) -> Writer:
    """A fact follows its note whoever owns the fact, and whoever may see the note."""
    app = writer.caller.credited_app if principal == writer.caller.principal else None
    return writer.acting_as(replace(worker(principal, everything=True), app=app))


def _facts_from(
    writer: Writer, entry: Entry, fields: Iterable[Written], *, binned: bool
) -> list[str]:
    """The ids of the facts that these fields gave, in this or any other version of the entry."""
    rows = writer.db.execute(
        """
        SELECT e.id, subject_key, predicate_key, object_key FROM json_each(?)
        CROSS JOIN derivations d ON d.source = value CROSS JOIN facts f ON f.entry = d.entry
        CROSS JOIN entries e ON e.seq = f.entry
        WHERE superseded_by IS NULL AND (deleted_at IS NOT NULL) = ? ORDER BY e.seq DESC
        """,
        (json.dumps([version.seq for version in lineage(writer.db, entry)]), binned),
    )
    stated = {field.words for field in fields}
    return list(dict.fromkeys(row[0] for row in rows if row[1:] in stated))


def _withdraw(writer: Writer, fact_ids: list[str], *, is_gone: bool) -> None:
    """They go, and are made anew from any other place that states them."""
    if not fact_ids:
        return
    writer = _unhindered(writer, writer.caller.principal)
    gone: list[Fact] = []
    for fact_id in dict.fromkeys(fact_ids):
        if fact := Beliefs(writer).by_id(fact_id):
            with suppress(Refusal), writer.db:
                withdraw_support(writer, fact, to_bin=is_gone)
                gone.append(fact)
    if not gone:
        return
    withdrawn = {(fact.subject_key, fact.predicate_key, fact.object_key) for fact in gone}
    for other in _that_may_state(writer, gone):
        for field in _fields(other):
            if field.words in withdrawn:
                _take(_unhindered(writer, other.writer), field, other)


def _that_may_state(reader: Reader, facts: list[Fact]) -> Iterator[Entry]:
    """Of the facts' namespace. One word of each value spares most entries a closer look."""
    words = {max(_PLAIN_WORD.findall(fact.object), key=len, default="").lower() for fact in facts}
    listed = """
        SELECT json_group_array(seq) FROM entries INDEXED BY entries_with_fields
        WHERE namespace = ? AND instr(content, '::')
    """
    for seq in json.loads(reader.db.execute(listed, (facts[0].namespace,)).get):
        for entry in reader.select("seq = ?", seq):
            text = entry.content.lower()
            if not entry.has_tag(SYNTHESIS_TAG) and any(word in text for word in words):
                yield entry


def _bring_back(writer: Writer, entry: Entry, fields: list[Written]) -> None:
    """The facts that went to the bin with an entry, unless another has taken their place."""
    writer = _unhindered(writer, writer.caller.principal)
    for fact_id in _facts_from(writer, entry, fields, binned=True):
        has_twin = writer.db.execute(
            f"""
            SELECT count(*) FROM entries binned JOIN facts f ON f.entry = binned.seq
            JOIN facts twin USING (predicate_key, subject_key, object_key)
            JOIN entries e ON e.seq = twin.entry
            WHERE binned.id = ? AND e.namespace = binned.namespace AND {Beliefs(writer).believed}
            """,
            (fact_id,),
        ).get
        if not has_twin:
            with suppress(Refusal), writer.db:
                restore_id(writer, fact_id)


def _spelt(at: str | None, zone: tzinfo, time_of_day: time) -> str:
    """As a date, if that says the same."""
    if at is None:
        return ""
    local = local_time(at, zone)
    if local.time().isoformat("milliseconds") == time_of_day.isoformat("milliseconds"):
        return local.date().isoformat()
    # A fact that is replaced at midnight last held on the day before.
    if time_of_day == time.max and local.time() == time.min:
        return (local.date() - timedelta(days=1)).isoformat()
    return at
