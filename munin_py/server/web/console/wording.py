"""Times, sizes and texts as people read them. Every template can call these."""

import re
from datetime import date, tzinfo

from markupsafe import Markup

from munin_py.ground.text.times import local_time

CITED_IDS = r" \(from [0-9a-f-]{36}(?:, [0-9a-f-]{36})*\)"
# Enough to make a line of text readable. A whole entry goes through the Markdown parser.
PLAINER = [
    (re.compile(pattern, re.MULTILINE), plain)
    for pattern, plain in (
        (r"^#{1,6} (.*)", r"\1:"),
        (r"\[([^\[\]\n]{1,200})\]\([^()\s]{1,500}\)", r"\1"),
        (r"^[-|: ]+$|^(?:[-*] (?:\[[ x]\] )?|> |\| )|\*\*|`| \|$", ""),
        (r" \| ", ", "),
        (CITED_IDS, ""),
        (r"(?<=[^\s.:;,!?])\n(?=\s*\S)", " · "),
    )
]


def day(iso_date: str) -> str:
    """A calendar day, which no time zone moves."""
    found = date.fromisoformat(iso_date)
    return f"{found.day} {found:%b %Y}"


def with_days(text: str) -> str:
    """A sentence of the server's, with each date in it as people write one."""

    def written(found: re.Match[str]) -> str:
        try:
            return day(found[0])
        except ValueError:  # in words that it quotes
            return found[0]

    return re.sub(r"\b\d{4}-\d\d-\d\d\b", written, text)


def when(at: str, zone: tzinfo, *, time: bool = True) -> Markup:
    """A stamp in the owner's zone, always with its year."""
    local = local_time(at, zone)
    shown = day(local.date().isoformat()) + (f", {local:%H:%M}" if time else "")
    return Markup('<time datetime="{}">{}</time>').format(at, shown)


def size(byte_count: int) -> str:
    if byte_count >= 10**9:
        return f"{byte_count / 10**9:,.1f}\N{NO-BREAK SPACE}GB"
    if byte_count < 10**5:
        return f"{byte_count / 10**3:.1f}\N{NO-BREAK SPACE}kB"
    return f"{byte_count / 10**6:,.1f}\N{NO-BREAK SPACE}MB"


def gist(content: str, length: int = 180) -> str:
    """The start of an entry on one line, without the marks that format it."""
    text = start = content[: length * 4]
    for pattern, plain in PLAINER:
        text = pattern.sub(plain, text)
    text = " ".join(text.split())
    return text if len(text) <= length and start == content else f"{text[:length].rstrip()}…"


def markdown(content: str) -> Markup:
    from munin_py.server.web.console.prose import as_html

    return as_html(re.sub(CITED_IDS, "", content))
