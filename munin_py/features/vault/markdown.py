"""What a person's Markdown note says. The vault and the importer both read notes with this."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, time
from pathlib import PurePosixPath

from munin_py.core.access.levels import Level, level_meant
from munin_py.core.memory.writing import LEVEL_TAG
from munin_py.features.graph.names import WIKILINK
from munin_py.ground.errors import Invalid
from munin_py.ground.text.date_fields import read_date
from munin_py.ground.text.frontmatter import Page, read_page
from munin_py.ground.text.names import MAX_TAG, clean_tags, fold_tag

# Fields are known by their letters alone: `dateCreated`, `date created` and `date_created` are one.
CREATED = (
    *("created", "createdat", "createdon", "createddate", "createdtime", "datecreated"),
    *("creationdate", "creationtime", "date", "muninoccurred", "munincreated"),
)
MODIFIED = (
    *("modified", "modifiedat", "modifiedon", "modifieddate", "modifiedtime", "datemodified"),
    *("modificationdate", "lastmodified", "lastmod", "updated", "updatedat", "updatedon"),
    *("dateupdated", "lastupdated", "muninupdated"),
)
EXPIRES = ("validuntil",)
TAGS = ("tags", "tag")
MARKINGS = ("classification", "sensitivity", "confidentiality", "confidential", "private")

_FENCE = re.compile(r"[\s>]*+(?:[-*+] +)?(`{3,}+(?!.*`)|~{3,}+)")
_NO_TAGS_IN = re.compile(r"(`++)[^`]{1,500}+\1|(?<!#)\[\[[^\[\]]*+\]\]|<[^<>]*+>|\$[^$ ][^$]*+\$")
_INLINE_TAG = re.compile(
    r"""(?<!\S)#(?:\[\[([^\[\]]++)\]\]|([^\s!"#$%&'()*+,.:;<=>?@\[\\\]^`{|}~…“”‘’，。、！？：；）]++))"""
)
_COLOUR = re.compile(r"(?=.*\d)(?:[0-9a-f]{6}|[0-9a-f]{8})|(.)\1\1(?:\1\1\1)?", re.IGNORECASE)
_LOGSEQ_PROPERTY = re.compile(r"(?:- | {2})?([\w-]++):: ++(.*)\n?")
_NAMED_DAY = re.compile(
    r"(?<![^\W_])((?:19|20)\d\d)([-_./ ]?)(\d\d)\2(\d\d)(?:(?:\d\d){2,3})?(?!\d)", re.ASCII
)
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b")
_WEEKDAY = re.compile(r"\b(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?\b", re.I)


@dataclass
class Markdown:
    """A moment with no zone is in the owner's."""

    page: Page
    head: str
    """The front matter as it was typed, with its two rules."""
    title: str | None = None
    properties: dict[str, str] = field(default_factory=dict)
    """The fields that an entry has no place for, each as one line of text."""
    tags: list[str] = field(default_factory=list)
    level: Level | None = None
    day: datetime | None = None
    """Set for a daily note, which is about that day whenever it was written."""
    created: datetime | None = None
    modified: datetime | None = None
    expires: datetime | None = None
    notices: list[str] = field(default_factory=list)

    @property
    def heading(self) -> str:
        is_missing = self.title and self.title not in self.page.body[: len(self.title) + 20]
        return f"# {self.title}" if is_missing else ""

    @property
    def content(self) -> str:
        lines = "\n".join(f"{name}: {value}" for name, value in self.properties.items())
        return "\n\n".join(filter(None, [self.heading, lines, self.page.body.strip("\n").rstrip()]))


def letters(name: str) -> str:
    return re.sub(r"[-_ ]", "", name).lower()


def read_markdown(
    text: str, path: str, day_format: str | None = None, saved: datetime | None = None
) -> Markdown:
    """Refuses nothing: what cannot be understood stays in the text, with a notice."""
    try:
        page = read_page(text)
        note = Markdown(page, text[: len(text) - len(page.body)])
    except Invalid as error:
        note = Markdown(Page({}, text), "")
        note.notices.append(f"{error.message} It was kept as part of the text.")
    front = {**_logseq_properties(note.page.body), **note.page.front}
    known = Page({letters(name): value for name, value in front.items()}, "")
    note.title = known.text("title")
    used = {*_read_dates(note, known, path, day_format), *_read_tags(note, known)}
    if saved and note.created and not note.day and note.created.date() > saved.date():
        used.discard("date")  # it is the day of something planned, and not when this was written
    used |= {name for name in ("title", "permalink") if known.text(name)}
    note.properties = {
        name: line
        for name, value in note.page.front.items()
        if letters(name) not in used and (line := _one_line(value))
    }
    _read_markings(note, known)
    return note


def _logseq_properties(body: str) -> dict[str, object]:
    """The `name:: value` lines that open a page. They stay in the text."""
    found: dict[str, object] = {}
    at = 0
    while line := _LOGSEQ_PROPERTY.match(body, at):
        found[line[1]], at = line[2], line.end()
    return found


def _one_line(value: object, is_inner: bool = False) -> str:
    if isinstance(value, dict):
        pairs = ((name, _one_line(inner, True)) for name, inner in value.items())
        line = ", ".join(f"{name}: {inner}" for name, inner in pairs if inner)
    elif isinstance(value, list):
        # Without quotes, `[[Oslo]]` is a list in a list to YAML, but a link to its writer.
        if len(value) == 1 and isinstance(value[0], list) and len(value[0]) == 1:
            return f"[[{_one_line(value[0][0], True)}]]"
        line = ", ".join(filter(None, (_one_line(inner, True) for inner in value)))
    else:
        return " ".join(str(value).split())
    return f"({line})" if is_inner and line else line


def _read_dates(note: Markdown, known: Page, path: str, day_format: str | None) -> list[str]:
    """Gives the names of the fields that were used."""
    used = []

    def first(names: tuple[str, ...]) -> datetime | None:
        for name in filter(known.text, names):
            try:
                if moment := read_date(_unlinked(known.text(name) or "")):
                    used.append(name)
                    return moment if 1 < moment.year < 9999 else None
            except Invalid as error:
                spelt = next((n for n in note.page.front if letters(n) == name), name)
                note.notices.append(f"Its {spelt!r} was kept as text only. {error.message}")
        return None

    note.created, note.modified, note.expires = map(first, (CREATED, MODIFIED, EXPIRES))
    if note.expires and ":" not in (known.text(*EXPIRES) or "") and not note.expires.tzinfo:
        note.expires = datetime.combine(note.expires, time.max)  # it holds all that day
    named, is_daily = _day_in_name(path, day_format)
    if named and not (note.created and (not is_daily or note.created.date() == named.date())):
        # A field that names another day is worth keeping.
        used = [name for name in used if name not in CREATED]
        note.created = named
    note.day = note.created if is_daily else None
    return used


def _day_in_name(path: str, day_format: str | None) -> tuple[datetime | None, bool]:
    """The day that a file's name gives, and whether that is all it says."""
    steps = PurePosixPath(path).with_suffix("").parts
    if day_format:
        # A format may make folders, and a note may have been moved out of them.
        for spelt in dict.fromkeys((day_format, day_format.rpartition("/")[2])):
            name = _ORDINAL.sub("", "/".join(steps[-spelt.count("/") - 1 :]))
            with suppress(ValueError, re.error):
                if "%d" in spelt and "%y" in spelt.lower():
                    return datetime.strptime(name, spelt), True  # noqa: DTZ007
    for name in (steps[-1], "/".join(steps[-3:])):
        found = _NAMED_DAY.search(name)
        if found and (name == steps[-1] or found[2] == "/"):
            with suppress(ValueError):
                day = datetime.fromisoformat("-".join(found.group(1, 3, 4)))
                rest = _WEEKDAY.sub("", name[: found.start()] + name[found.end() :])
                return day, not re.search(r"[^\W\d_]", rest)
    # Such as `March 5th, 2024` or `25.03.2024`. What could be two days gives none.
    if re.search(r"(?<!\d)(?:19|20)\d\d(?!\d)", steps[-1]):
        with suppress(Invalid):
            if written := read_date(steps[-1]):
                return written, True
    return None, False


def _unlinked(text: str) -> str:
    link = WIKILINK.fullmatch(text)
    return link[1] if link else text


def _read_tags(note: Markdown, known: Page) -> list[str]:
    """Gives the names of the fields that were used."""
    used, tags = [], ["untrusted"] if known.text("muninuntrusted") else []
    metadata = known.front.get("metadata")
    inner = Page(metadata if isinstance(metadata, dict) else {}, "")
    if kind := known.text("type") or inner.text("type"):
        tags.append(f"type:{_unlinked(kind)}")
        if "[[" not in kind:
            used += ["type"] if known.text("type") else ["metadata"] * (len(inner.front) == 1)
    for name in TAGS:
        value, listed = known.front.get(name), known.listed(name)
        if isinstance(value, str) or (isinstance(value, list) and len(value) == len(listed)):
            used.append(name)
        if isinstance(value, str) and "," not in value and "[[" not in value:
            listed = value.split()
        tags += [_unlinked(tag.removeprefix("#")) for tag in listed]
    tags += _inline_tags(note.page.body)
    note.tags = clean_tags("".join(filter(str.isprintable, tag))[:MAX_TAG] for tag in tags)
    return used


def prose_lines(body: str) -> Iterator[str]:
    """The lines that are not in a block of code."""
    fence = ""
    for line in body.splitlines():
        found = _FENCE.match(line)
        if found and found[1].startswith(fence):
            fence = "" if fence else found[1]
        elif not fence:
            yield line


def _inline_tags(body: str) -> Iterator[str]:
    for line in prose_lines(body):
        if "#" in line:
            for found in _INLINE_TAG.finditer(_NO_TAGS_IN.sub("_", line)):
                tag = (found[1] or found[2]).strip("/")
                if tag.strip("0123456789-_/") and not _COLOUR.fullmatch(tag):
                    yield tag


def _read_markings(note: Markdown, known: Page) -> None:
    """A note stays as guarded as it says."""
    marks = [tag for tag in note.tags if fold_tag(tag).startswith(LEVEL_TAG)]
    note.tags = [tag for tag in note.tags if tag not in marks]
    levels = [level_meant(tag[len(LEVEL_TAG) :]) for tag in marks]
    for name in MARKINGS:
        for value in known.listed(name):
            levels.append(level_meant(name if value.lower() in ("true", "yes") else value))
            if levels[-1] is None and value.lower() not in ("false", "no"):
                note.notices.append(
                    f"Its {name!r} names no level, so the note got that of its "
                    "namespace. Raise it if it should be more guarded."
                )
    note.level = max((level for level in levels if level is not None), default=None)
