"""A note that the person made. It carries no id, and stays in the form they gave it."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from typing import TypeVar

import yaml

from munin_py.core.access.caller import worker
from munin_py.core.memory.draft import Draft
from munin_py.core.memory.entry import SYNTHESIS_TAG, Entry, free_key
from munin_py.core.memory.reader import Reader
from munin_py.core.memory.writing import MAX_TAGS
from munin_py.features.vault.folder import File
from munin_py.features.vault.markdown import EXPIRES, TAGS, Markdown, letters, read_markdown
from munin_py.features.vault.names import is_name_tag, name_tags, names_for
from munin_py.features.vault.notes import FIELDS, ID, decoded, trimmed
from munin_py.ground.clock import stamp
from munin_py.ground.errors import Invalid
from munin_py.ground.text.frontmatter import Page, read_page
from munin_py.ground.text.names import MAX_NAME, clean_key, clean_namespace

R = TypeVar("R", bound=Reader)
ROOM_FOR_TAGS = MAX_TAGS - 1  # one is for the file's name
MORE_TAGS = "More tags"
_DATE_LINE = re.compile("^date: ", re.IGNORECASE | re.MULTILINE)


def without_ceiling(reader: R) -> R:
    """The ceiling limits what goes out. What the person typed comes in at its folder's level."""
    return reader.acting_as(worker(reader.caller.principal))


def read_own(file: File, entry: Entry | None = None) -> Markdown:
    # A day that was ahead when the note came in stays a line of its entry.
    holds_day = entry and _DATE_LINE.search(entry.content)
    saved = datetime.fromtimestamp(0 if holds_day else file.saved_at, UTC)
    note = read_markdown(decoded(file.data), file.path, file.day_format, saved)
    front = note.page.front
    if ID in front:  # it began as a copy of one of Munin's notes
        note.page = Page({n: v for n, v in front.items() if n not in FIELDS}, note.page.body)
        note.properties = {n: v for n, v in note.properties.items() if n not in FIELDS}
        note.created, note.modified = note.day, None
    elif _stated(note, "namespace", clean_namespace) and _stated(note, "key", clean_key):
        del note.properties["namespace"], note.properties["key"]
    if more := note.tags[ROOM_FOR_TAGS:]:
        note.tags, note.properties[MORE_TAGS] = note.tags[:ROOM_FOR_TAGS], ", ".join(more)
    return note


def _stated(note: Markdown, name: str, clean: Callable[[str], str]) -> str | None:
    """`key: D minor` is no name of an entry, and so is a property like any other."""
    with suppress(Invalid):
        return clean(note.page.text(name) or "")
    return None


def _stamp(moment: datetime | None, zone: tzinfo) -> str | None:
    return stamp(moment.replace(tzinfo=moment.tzinfo or zone)) if moment else None


def draft_of(reader: Reader, file: File, note: Markdown, entry: Entry | None) -> Draft:
    """The entry that a note asks for. A note can raise its level, and never lower it."""
    if entry:
        draft = Draft(entry.namespace, entry.key)
        named, least = list(filter(is_name_tag, entry.tags)), entry.level
    else:
        draft = _first_draft(reader, file, note)
        named, least = name_tags(file.path, draft.key), reader.floor(draft.namespace)
    day = _stamp(note.day, reader.zone)
    return replace(
        draft,
        content=note.content or f"# {file.name}",
        tags=[*(tag for tag in note.tags if not is_name_tag(tag)), *named],
        level=note.level if note.level is not None and note.level > least else None,
        valid_until=_stamp(note.expires, reader.zone),
        occurred_at=day if day and day <= reader.now else None,
    )


def _first_draft(reader: Reader, file: File, note: Markdown) -> Draft:
    namespace, key = names_for(file.path)
    namespace = _stated(note, "namespace", clean_namespace) or clean_namespace(namespace[:MAX_NAME])
    key = _stated(note, "key", clean_key) or key
    created, modified, saved = (
        at if (at := _stamp(moment, reader.zone)) and at <= reader.now else None
        for moment in (note.created, note.modified, datetime.fromtimestamp(file.saved_at, UTC))
    )
    written = max(created or "", modified or "") or saved
    return Draft(
        namespace,
        key and free_key(reader.db, namespace, clean_key(key)),
        create_if_absent=key is not None,
        written_at=written,
        created_at=created,
    )


def rewritten(file: File, entry: Entry, zone: tzinfo) -> bytes:
    """A note with the changes that someone else made to its entry, and no others."""
    note = read_own(file, entry)
    body, changes = _split(trimmed(entry.content), note)
    if not note.content and body == f"# {file.name}":
        body = ""
    tags = [tag for tag in entry.tags if tag != SYNTHESIS_TAG and not is_name_tag(tag)]
    if entry.untrusted and "untrusted" not in tags:
        tags.append("untrusted")
    if set(tags) != set(note.tags):
        more = note.properties[MORE_TAGS].split(", ") if MORE_TAGS in note.properties else []
        inline = read_markdown(body, file.path).tags
        typed = Page(note.page.front, "").listed(name := _spelt(note, TAGS, "tags"))
        wanted = [tag for tag in (*tags, *more) if tag in typed or tag not in inline]
        if wanted != typed:
            changes[name] = wanted
    if entry.valid_until != _stamp(note.expires, zone):
        changes[_spelt(note, EXPIRES, "valid_until")] = entry.valid_until
    if not changes and body == trimmed(note.page.body):
        return file.data
    head = _with_fields(note.head, changes) if changes else note.head
    text = f"{head.rstrip()}\n{body}\n" if head else f"{body}\n"
    return (text.replace("\n", "\r\n") if b"\r\n" in file.data else text).encode()


def _spelt(note: Markdown, names: tuple[str, ...], usual: str) -> str:
    return next((name for name in note.page.front if letters(name) in names), usual)


def _split(content: str, note: Markdown) -> tuple[str, dict[str, object]]:
    """Take the note's title and properties out of an entry's text. Gives those that changed."""
    paragraphs = content.split("\n\n")
    if note.heading and note.heading in paragraphs:
        paragraphs.remove(note.heading)
    changes: dict[str, object] = {}
    lines = "\n".join(f"{name}: {value}" for name, value in note.properties.items())
    # Text may have been put before the properties, or one of them may have been changed.
    at = next((n for n, text in enumerate(paragraphs) if lines and lines in text), 0)
    left, rest = dict(note.properties), []
    for line in paragraphs[at].split("\n") if paragraphs else ():
        name, _, value = line.partition(": ")
        if name not in left or not value:
            rest.append(line)
        elif value != left.pop(name) and name != MORE_TAGS:
            is_list = isinstance(note.page.front[name], list)
            changes[name] = value.split(", ") if is_list else value
    paragraphs[at : at + 1] = ["\n".join(rest)] if rest else []
    return trimmed("\n\n".join(paragraphs)), changes


def _with_fields(head: str, changes: dict[str, object]) -> str:
    """Front matter with these fields set, or removed if None. The rest stays as it was typed."""
    wanted = {n: v for n, v in {**read_page(head).front, **changes}.items() if v is not None}
    typed = "".join(f"{line}\n" for line in head.strip().split("\n")[1:-1])
    for name, value in changes.items():
        line = "" if value is None else f"{name}: {json.dumps(value, ensure_ascii=False)}\n"
        found = re.search(rf"^{re.escape(name)} *:.*\n(?:[ \t-].*\n)*", typed, re.MULTILINE)
        start, end = found.span() if found else (len(typed), len(typed))
        typed = typed[:start] + line + typed[end:]
    with suppress(Invalid):
        if read_page(f"---\n{typed}---\n").front == wanted:
            return f"---\n{typed}---\n"
    return f"---\n{yaml.safe_dump(wanted, allow_unicode=True, sort_keys=False)}---\n"
