"""Evernote's notebooks (.enex), read a note at a time."""

from collections.abc import Iterator
from xml.etree import ElementTree

from munin_py.features.transfer.faults import Unreadable
from munin_py.features.transfer.formats._conversations import EXTERNAL
from munin_py.features.transfer.formats._documents import (
    Identities,
    attachment,
    labelled,
    paragraphs,
)
from munin_py.features.transfer.formats._html import as_markdown, box, parse_html, take_out_hidden
from munin_py.features.transfer.items import Format, Item, Skipped
from munin_py.features.transfer.notes import Note
from munin_py.features.transfer.source import File
from munin_py.ground.errors import Invalid
from munin_py.ground.text.date_fields import read_date


def read(file: File) -> Iterator[Item]:
    identities, number = Identities(), 0
    with file.binary() as stream:
        try:
            for _, element in ElementTree.iterparse(stream):
                if element.tag == "note":
                    number += 1
                    yield from _note(element, f"note {number}", file.name.stem, identities)
                if element.tag in ("note", "data"):  # attachments are most of the file
                    element.clear()
        except ElementTree.ParseError as error:
            raise Unreadable(f"It is damaged at line {error.position[0]}.") from None


def _note(
    note: ElementTree.Element, place: str, notebook: str, identities: Identities
) -> Iterator[Item]:
    title = note.findtext("title", "").strip()
    try:
        created, updated = (read_date(note.findtext(name, "")) for name in ("created", "updated"))
    except Invalid as error:
        yield Skipped(place, f"The note's date cannot be read. {error.message}")
        return
    page = parse_html(note.findtext("content", ""))
    take_out_hidden(page)  # Evernote hides only its own settings
    for placeholder in page.select('div[style*="--en-task-group:true"]'):
        placeholder.extract()
    for todo in page.find_all("en-todo"):
        todo.insert_before(box(todo.get("checked") == "true"))
    for line in page.select('li[style*="--en-checked"]'):
        (line.find("div") or line).insert(0, box("--en-checked:true" in str(line["style"])))
    for code in page.select('div[style*="-en-codeblock:true"]'):
        code.name = "pre"
        code.string = "\n".join(line.get_text() for line in code.children)
    for locked in page.find_all("en-crypt"):
        locked.extract()
        yield Skipped(place, "Part of the note is encrypted.")
    tasks = (
        f"- {box(task.findtext('taskStatus') == 'completed')}{task.findtext('title', '')}"
        for task in note.iterfind("task")
    )
    source = note.findtext("note-attributes/source-url")
    yield Note(
        place,
        identities.distinct(f"{created}/{title}"),
        paragraphs(
            title and f"# {title}",
            as_markdown(page),
            "\n".join(tasks),
            labelled(("Address", source)),
        ),
        title,
        [notebook],
        tags=[*([EXTERNAL] if source else []), *(tag.text or "" for tag in note.iterfind("tag"))],
        created=created,
        updated=updated,
        revisable_in="evernote" if created else None,
        kind="notes",
    )
    for resource in note.iterfind("resource"):
        yield attachment(place, resource.findtext("resource-attributes/file-name"))


FORMAT = Format("evernote", lambda file: file.suffix == ".enex", read)
