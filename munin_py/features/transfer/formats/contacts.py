"""Contacts in vCard (.vcf), one entry for each."""

import quopri
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import Any

from munin_py.core.memory.entry import CONTACT_TAG
from munin_py.features.transfer.faults import Unreadable
from munin_py.features.transfer.formats._documents import (
    SHORTEST_ID,
    Identities,
    folded_text,
    labelled,
)
from munin_py.features.transfer.items import Format, Item, Skipped
from munin_py.features.transfer.notes import Note
from munin_py.features.transfer.source import File

LABELS = {"TEL": "Phone", "EMAIL": "E-mail", "ADR": "Address", "ORG": "Works at", "URL": "Link"}
BOOKKEEPING = {
    *("VERSION", "PRODID", "UID", "REV", "N", "FN", "CATEGORIES"),
    *("X-ABLABEL", "X-ABUID", "X-MS-OL-DESIGN"),
}
SAYS_NOTHING = {"pref", "internet", "voice"}
_CARD_START = re.compile(r"^(?=BEGIN:VCARD)", re.IGNORECASE | re.MULTILINE)
# Phones wrap pictures in ways that the parser trips over, and it refuses a PROFILE.
_MEDIA = re.compile(r"^(?:\w+\.)?(?:PHOTO|LOGO|SOUND|KEY)[;:].*(?:\n+[ \t].*)*\n", re.MULTILINE)
_PROFILE = re.compile(r"^PROFILE:.*\n", re.MULTILINE)
_DAY = re.compile(r"(\d{4}|-)-?(\d\d)-?(\d\d)")
NO_YEAR = ("-", "0000", "1604")
# Android writes a label of the owner's own in ways that are no parameter.
_OWN_LABEL = re.compile(
    r'^((?:TEL|EMAIL|ADR)(?:;[\w=-]++)*?);X-(?:CUSTOM\([^():]*,([^(),:]*+)\)|([^;:="\n]++))(?=[;:])',
    re.MULTILINE,
)
_ANDROID_ANNIVERSARY = re.compile(
    r"^X-ANDROID-CUSTOM:vnd.android.cursor.item/contact_event;([\d-]++);1;.*", re.MULTILINE
)


def read(file: File) -> Iterator[Item]:
    import vobject

    identities = Identities()
    # One at a time, so that a broken card does not take the rest with it.
    cards = _CARD_START.split(folded_text(file))[1:]
    if not cards:
        raise Unreadable("It holds no contact.")
    for number, text in enumerate(cards, 1):
        place = f"contact {number}"
        text, pictures = _MEDIA.subn("", _PROFILE.sub("", text))
        if pictures:
            yield Skipped(place, "A contact's pictures and keys are not imported.", expected=True)
        text = _ANDROID_ANNIVERSARY.sub(r"ANNIVERSARY:\1", _OWN_LABEL.sub(_as_type, text))
        try:
            card = vobject.readOne(re.sub(r"\n+(?=[ \t])", "\n", text), allowQP=True)
        except (vobject.base.VObjectError, ValueError, LookupError):
            yield Skipped(place, "The contact is damaged.")
        else:
            yield from _contact(file, card, place, identities)


def _as_type(found: re.Match[str]) -> str:
    label = found[3] or quopri.decodestring(found[2].encode()).decode(errors="replace")
    return f'{found[1]};TYPE="{label.replace(chr(34), "")}"'


def _contact(file: File, card: Any, place: str, identities: Identities) -> Iterator[Item]:
    lines = list(card.lines())
    names = (_text(card.getChildValue(field, "")) for field in ("fn", "n", "org", "email", "tel"))
    name = next(filter(None, names), "")
    # Apple names a line in another line of the same group.
    labels = (line for line in lines if line.name == "X-ABLABEL" and line.group)
    named = {line.group: line.value.strip("_$!<>") for line in labels}
    in_full = _text(card.getChildValue("n", ""))
    says_more = any(word not in name for word in in_full.replace(",", " ").split())
    fields = [("Name", in_full)] if says_more else []  # than "Mum"
    for line in lines:
        if isinstance(line.value, bytes):
            yield Skipped(f"{place}, {line.name}", "The field holds no text.")
        elif occasion := _occasion(line, named.get(line.group)):
            fields.append((f"{name}'s {occasion}", _day(line)))
        elif line.name not in BOOKKEEPING:
            fields.append((_label(line, named.get(line.group)), _text(line.value)))
    identity, source = card.getChildValue("uid") or card.getChildValue("x-abuid", ""), "contacts"
    if len(identity) < SHORTEST_ID:
        # Phones write no id. A name alone would not do, since everyone has a "Mum".
        detail = card.getChildValue("email") or card.getChildValue("tel")
        identity, source = f"{name}/{detail}" if detail else "", file.source
    groups = [group for line in lines if line.name == "CATEGORIES" for group in line.value]
    yield Note(
        place,
        identity and identities.distinct(identity),
        f"{name}\n{labelled(*dict.fromkeys(fields))}",
        name,
        tags=[CONTACT_TAG, *groups],
        revisable_in=source if identity else None,
        kind="contacts",
    )


def _occasion(line: Any, own_name: str | None) -> str | None:
    """Before vCard 4 each program had its own field for an anniversary."""
    if line.name.endswith("ANNIVERSARY") or (line.name, own_name) == ("X-ABDATE", "Anniversary"):
        return "anniversary"
    return "birthday" if line.name == "BDAY" else None


def _label(line: Any, own_name: str | None) -> str:
    types = ",".join([*line.params.get("TYPE", ()), *line.singletonparams]).lower().split(",")
    kinds = own_name or ", ".join(kind for kind in types if kind and kind not in SAYS_NOTHING)
    label = LABELS.get(line.name) or line.name.removeprefix("X-").capitalize()
    return f"{label} ({kinds})" if kinds else label


def _text(value: object) -> str:
    # Google and Apple escape a colon, which the parser does not expect.
    parts = value if isinstance(value, list) else str(value).replace("\\:", ":").splitlines()
    return ", ".join(filter(None, (" ".join(part.split()).strip(", ") for part in parts)))


def _day(line: Any) -> str:
    written: str = line.value
    if found := _DAY.match(written):
        with suppress(ValueError):
            day = date(2000, int(found[2]), int(found[3]))
            is_unknown = found[1] in (*NO_YEAR, *line.params.get("X-APPLE-OMIT-YEAR", ()))
            year = "" if is_unknown else f" {found[1]}"
            return f"{day.day} {day:%B}{year}"
    return written


FORMAT = Format("contacts", lambda file: file.suffix in (".vcf", ".vcard"), read)
