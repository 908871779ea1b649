"""Notes in Markdown or plain text, one entry a file: Obsidian's, Logseq's, Bear's and others."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from munin_py.core.memory.writing import LEVEL_TAG
from munin_py.features.graph.names import WIKILINK
from munin_py.features.transfer.items import Format, Item, Notice
from munin_py.features.transfer.json_text import MAX_RECORD
from munin_py.features.transfer.notes import Note
from munin_py.features.transfer.relations import Relation
from munin_py.features.transfer.source import File
from munin_py.features.vault.editors import Editor, Editors
from munin_py.features.vault.markdown import Markdown, prose_lines, read_markdown
from munin_py.ground.errors import Invalid
from munin_py.ground.text.date_fields import read_date

SUFFIXES = {".md", ".markdown", ".txt", ".text"}
BUNDLE = ".textbundle"
# Basic Memory's `- depends_on [[Target]] (remark)`. A line that goes on is a sentence.
RELATION = re.compile(
    rf'[ \t]*+[-*] +("?\w[\w -]{{0,78}}"?) {WIKILINK.pattern}(?: *+\(.*\))?[ \t]*+'
)
HEADING = re.compile(r"#{1,6} +(.*)")
LONGEST_PREDICATE = 3

_editors: tuple[object, Editors] | None = None
"""Those of the folder or archive that is being read."""


def _bytes(file: File | None) -> bytes | None:
    if file is None:
        return None
    with file.opener() as stream:
        return stream.read(MAX_RECORD)


def _editor(file: File) -> Editor:
    global _editors
    listing = file.listing
    if _editors is None or _editors[0] is not listing:
        _editors = listing, Editors(lambda path: _bytes(listing.get(PurePosixPath(path))))
    return _editors[1].of(str(file.name))


def _bear(file: File) -> dict[str, object]:
    """What Bear says of a note, beside it in its bundle."""
    if file.name.parent.suffix == BUNDLE:
        with suppress(ValueError, LookupError, TypeError):
            info = _bytes(file.listing.get(file.name.with_name("info.json")))
            return dict(json.loads(info or b"{}")["net.shinyfrog.bear"])
    return {}


def passes_over(file: File) -> str | None:
    if file.name.parent.suffix == BUNDLE and file.name.name == "info.json":
        return "It holds a note's settings."
    if _bear(file).get("trashed"):
        return "It was in the trash."
    if file.suffix in SUFFIXES and _editor(file).leaves_out(str(file.name)):
        return "It is a template, or its editor's settings exclude it."
    return None


def read(file: File) -> Iterator[Item]:
    is_bundled = file.name.parent.suffix == BUNDLE and file.name.stem == "text"
    name = file.name.parent if is_bundled else file.name
    note = read_markdown(file.whole_text(), str(name), _editor(file).day_format, file.modified)
    bear = _bear(file)
    with suppress(Invalid):
        note.created = note.created or read_date(str(bear.get("creationDate") or ""))
        note.modified = note.modified or read_date(str(bear.get("modificationDate") or ""))
    yield from (Notice(f"{file.name}: {notice}") for notice in note.notices)
    yield Note(
        "",
        str(file.name),
        note.content or (f"# {name.stem}" if note.tags or note.created else ""),
        name.stem,
        name.parent.parts,
        tags=[*([] if note.level is None else [LEVEL_TAG + note.level.label]), *note.tags],
        created=note.created,
        updated=note.day or note.modified or note.created or file.modified,
        expires=note.expires,
        revisable_in=file.source,
        kind="notes",
    )
    for predicate, target in _relations(note):
        stated_in = (file.source, str(file.name))
        yield Relation("", note.title or name.stem, predicate, target, stated_in)


def _relations(note: Markdown) -> Iterator[tuple[str, str]]:
    """Under their heading a few words name a relation. Elsewhere only `one_word` or quotes do."""
    is_listed = False
    for line in prose_lines(note.page.body):
        if heading := HEADING.match(line):
            is_listed = heading[1].strip().lower() == "relations"
        elif found := RELATION.fullmatch(line):
            words = found[1].split()
            is_marked = found[1].startswith('"') or (len(words) == 1 and words[0].islower())
            if (is_marked and (is_listed or "permalink" in note.page.front)) or (
                is_listed and len(words) <= LONGEST_PREDICATE
            ):
                yield found[1].strip('" '), found[2].strip()


FORMAT = Format(
    "notes", lambda file: file.suffix in SUFFIXES, read, fallback=True, passes_over=passes_over
)
