"""Half an emoji: JavaScript programs leave one wherever they cut a text between its two halves."""

import re

_HIGH, _LOW = rb"\\u[dD][89abAB][0-9a-fA-F]{2}", rb"\\u[dD][c-fC-F][0-9a-fA-F]{2}"
_ANY = re.compile(rb"\\u[dD]")
_LONE = re.compile(rb"%s(?!%s)|(?<!%s)%s" % (_HIGH, _LOW, _HIGH, _LOW))


def replace_lone_surrogates(json_text: bytes) -> bytes:
    """The same JSON, with U+FFFD for each half of a surrogate pair that stands alone."""
    if not _ANY.search(json_text):
        return json_text
    # With escaped backslashes spelled another way, each that is left starts an escape.
    return _LONE.sub(rb"\\ufffd", json_text.replace(b"\\\\", b"\\u005c"))
