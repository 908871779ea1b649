"""The manual's pages, and the examples in them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {
    path.stem: path
    for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
}


def examples(page, language):
    text = PAGES[page].read_text()
    return re.findall(rf"^ *```{language}\n(.*?)^ *```", text, re.DOTALL | re.MULTILINE)


def shell_lines(page):
    """What a reader would type, one command a line."""
    typed = "".join(
        "".join(re.findall(r"^\w*\$ (.*\n)", example, re.MULTILINE)) or example
        for example in examples(page, "(?:sh|console)")
    )
    return re.sub(r"\\\n|(?<=,)\n", " ", typed).splitlines()
