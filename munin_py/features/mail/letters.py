"""Sending, listing and taking letters, and how answers show them."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NotRequired, TypedDict

from apsw import format_sql_value

from munin_py.core.access.principals import all_principals, places_of_others
from munin_py.core.access.rules import (
    MAILBOXES,
    UNDELIVERED,
    Rule,
    destination_of,
    home_of,
    mailbox_of,
)
from munin_py.core.memory.delivery import store_for_later
from munin_py.core.memory.draft import Draft
from munin_py.core.memory.entry import Change, Entry
from munin_py.core.memory.entry_answers import DEFAULT_READ_BYTES
from munin_py.core.memory.reader import Reader, Writer
from munin_py.core.memory.unset_clock import is_untimed, sure_time
from munin_py.core.memory.writing import rehearse, save
from munin_py.ground.errors import Denied, Invalid
from munin_py.ground.text.names import Scope, any_scope, clean_namespace
from munin_py.ground.text.secrets import refuse_secrets
from munin_py.ground.text.trust import injection_flags, quote, quote_preview

KIND = "letter"
SHOWN_DAYS = 30
SHOWN_CHARS = 4000
PAGE = 50

Message = TypedDict(
    "Message",
    {
        "id": str,
        "from": str,
        "namespace": str,
        "purpose": str | None,
        "content": str,
        "sent_at": str,
        "untrusted_content": bool,
        "truncated": NotRequired[bool],
    },
)


@dataclass(frozen=True)
class Letter:
    entry: Entry
    purpose: str | None
    deliver_at: str
    read_at: str | None

    @property
    def to(self) -> str:
        return destination_of(self.entry.namespace)


def send(
    writer: Writer, to: str, content: str, purpose: str | None, deliver_at: str | None
) -> Letter:
    """`to` is a principal's name, or else a namespace."""
    caller = writer.caller
    caller.require_writable()
    named = (p for p in all_principals(writer.db) if p.id.lower() == to.strip().lower())
    recipient = next(named, None)
    namespace = mailbox_of(recipient.id) if recipient else clean_namespace(to)
    # Whoever may write or send into a principal's home may also send to the principal.
    home = recipient and home_of(recipient.rules)
    addresses = [namespace, *([f"{home}/mail"] if home else [])]
    if namespace != mailbox_of(caller.principal) and not any(map(caller.can_send, addresses)):
        raise Denied("You may not send there. That takes write access or a letter grant.")
    refuse_secrets(purpose or "")
    may_write = (Rule(Scope(namespace, below=False), "write"),)
    sender = writer.acting_as(replace(caller, type="agent", rules=may_write))
    draft, deliver_at = letter_draft(namespace, content), max(deliver_at or writer.now, writer.now)
    if deliver_at > writer.now:
        entry = rehearse(sender, draft).entry
        store_for_later(sender, entry, deliver_at)
    else:
        entry = save(sender, draft).entry
    return post(writer, Letter(entry, purpose, deliver_at, None))


def letter_draft(namespace: str, content: str) -> Draft:
    """Mail is someone else's words, so it is quoted wherever it is shown."""
    return Draft(namespace, content=content, tags=["mail", "untrusted"], kind=KIND)


def post(writer: Writer, letter: Letter) -> Letter:
    writer.db.execute(
        f"INSERT INTO letters VALUES (?2, ?3, ?4, ?5, {_shown_until('?4')})",
        (writer.now, letter.entry.seq, letter.purpose, letter.deliver_at, letter.read_at),
    )
    return letter


def restart_days_shown(writer: Writer) -> None:
    writer.db.execute(
        f"""
        UPDATE letters SET shown_until = {_shown_until("deliver_at")} FROM entries
        WHERE seq = entry AND read_at IS NULL AND {is_untimed("created_at")}
        """,
        (writer.now,),
    )


def _shown_until(deliver_at: str) -> str:
    """SQL, with the time now as its first value."""
    start = f"min(max({deliver_at}, ?1), '9999-01-01')"
    return f"strftime('%Y-%m-%dT%H:%M:%fZ', {start}, '+{SHOWN_DAYS} days')"


def unread(reader: Reader, scope: Scope | None) -> list[Letter]:
    """Delivered letters that nobody has taken, oldest first."""
    return _one_page(reader, _waiting(reader, scope)) if _is_any_unread(reader) else []


def _is_any_unread(reader: Reader) -> bool:
    """Mostly none is, which spares compiling a statement for the scope."""
    return bool(reader.db.execute("SELECT 1 FROM letters WHERE read_at IS NULL LIMIT 1").get)


def unread_counts(reader: Reader, scope: Scope | None = None) -> dict[str, int]:
    if not _is_any_unread(reader):
        return {}
    rows = reader.db.execute(
        f"""
        SELECT namespace, count(*) FROM letters CROSS JOIN {reader.entries} ON seq = entry
        WHERE {_waiting(reader, scope)} GROUP BY namespace
        """
    )
    return {namespace: count for namespace, count in rows}  # noqa: C416


def take(writer: Writer, scope: Scope | None, only: Collection[str] | None = None) -> list[Letter]:
    """Listing and marking share one transaction, so each letter is taken exactly once.

    With `only`, letters with other ids stay unread.
    """
    caller = writer.caller
    mailbox = mailbox_of(caller.principal)
    writable = [rule.scope for rule in caller.rules if rule.writes]
    may_mark = f"NOT {MAILBOXES.sql()}" if caller.is_owner else any_scope(writable)
    condition = f"{_waiting(writer, scope)} AND ({Scope(mailbox).sql()} OR {may_mark})"
    page = _one_page(writer, condition)
    letters = [letter for letter in page if only is None or letter.entry.id in only]
    writer.db.executemany(
        "UPDATE letters SET read_at = ? WHERE entry = ?",
        [(writer.now, letter.entry.seq) for letter in letters],
    )
    return letters


def newest(reader: Reader, limit: int, offset: int) -> list[Letter]:
    """Every visible letter, read or not.

    The owner in person also sees those on their way, and their own to a private mailbox.
    """
    caller = reader.acting_as(reader.caller.naming([UNDELIVERED.name])).caller
    if not (caller.is_owner and caller.in_person):
        return _select(reader, "1 ORDER BY entry DESC", limit, offset)
    shown = f"({caller.sees()} OR owner = {format_sql_value(caller.principal)})"
    everywhere = reader.acting_as(replace(caller, sees_everything=True))
    return _select(everywhere, f"{shown} ORDER BY entry DESC", limit, offset)


def _select(reader: Reader, condition: str, limit: int, offset: int = 0) -> list[Letter]:
    """Visible letters, with as much text as is shown. The condition may end in ORDER BY."""
    fields, page = "purpose, deliver_at, read_at", f"{condition} LIMIT ? OFFSET ?"
    rows = reader.with_fields("letters", fields, page, limit, offset, chars=SHOWN_CHARS + 1)
    return [Letter(*row) for row in rows]


def _one_page(reader: Reader, condition: str) -> list[Letter]:
    """As many letters as one answer holds."""
    letters = _select(reader, f"{condition} ORDER BY +deliver_at, seq", PAGE)
    sizes = accumulate(len(letter.entry.content[:SHOWN_CHARS].encode()) for letter in letters)
    return letters[: sum(size <= DEFAULT_READ_BYTES for size in sizes)]


def _waiting(reader: Reader, scope: Scope | None) -> str:
    if scope:
        where = scope.sql()
    else:
        where = f"NOT {any_scope(places_of_others(reader.db, reader.caller.principal))}"
    is_shown = f"shown_until >= '{sure_time(reader)}'"
    return f"read_at IS NULL AND {is_shown} AND {where}"


def refuse_corrections(reader: Reader, change: Change) -> None:
    if change.action == "supersede" and change.before and change.before.kind == KIND:
        raise Invalid("A letter cannot be corrected. Send another.")


def message(letter: Letter) -> Message:
    """A long letter is cut; memory_get gives the rest."""
    entry, purpose = letter.entry, letter.purpose
    shown: Message = {
        "id": entry.id,
        "from": entry.owner,
        "namespace": entry.namespace,
        "purpose": quote_preview(purpose) if purpose and injection_flags(purpose) else purpose,
        "content": quote(entry.content[:SHOWN_CHARS]),
        "sent_at": entry.created_at,
        "untrusted_content": True,
    }
    if len(entry.content) > SHOWN_CHARS:
        shown["truncated"] = True
    return shown
