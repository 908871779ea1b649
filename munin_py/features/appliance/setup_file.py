"""munin-setup.txt on the boot partition, which any computer can edit.

No message quotes the file, since a mistyped line may hold a password.
"""

import json
import os
import re
from dataclasses import dataclass, fields
from pathlib import Path

from munin_py.core.access import passwords
from munin_py.features.appliance import setup_code
from munin_py.features.appliance.wifi import Network
from munin_py.ground.errors import Invalid

BLANK = Path(__file__).with_name("munin-setup.txt")
# Windows hides a name's ending, so people type it a second time or leave it out.
NAMES = ("munin-setup.txt", "munin-setup.txt.txt", "munin-setup")
MAX_BYTES = 65_536
# An editor turns quotes into those of its language.
QUOTES = ('""', "''", "“”", "‘’", "””", "’’", "„“", "„”", "‚‘", "«»", "»«")
# "Flat #2" is a name, so a comment needs a space after its sign, or two before it.
COMMENT = re.compile(r"\s#(?:\s|$)|(?<=\S)(?:\s\s++|\t)#")
# Spaces and invisible marks that come along from web pages and word processors.
PASTED = str.maketrans("\u00a0\u2007\u202f", "   ", "\u200b\u2060\ufeff")


@dataclass(frozen=True)
class Setup:
    setup_code: str = ""
    wifi_name: str = ""
    wifi_password: str = ""
    wifi_country: str = ""
    new_password: str = ""
    restore_backup: str = ""

    def network(self) -> Network | None:
        given = (self.wifi_name, self.wifi_password, self.wifi_country)
        if not any(given):
            return None
        if not all(given):
            raise Invalid("Wi-Fi needs all three of wifi_name, wifi_password and wifi_country.")
        password = None if self.wifi_password.lower() == "none" else self.wifi_password
        return Network(self.wifi_name, password, self.wifi_country.upper())

    def wants_restore(self) -> bool:
        answer = self.restore_backup.lower()
        if answer not in ("", "yes", "no"):
            raise Invalid("restore_backup must be yes or no.")
        return answer == "yes"


def find(boot_partition: Path) -> list[Path]:
    return sorted(path for path in boot_partition.glob("*") if path.name.lower() in NAMES)


def read(path: Path) -> Setup:
    """Read and check the whole file, so that a mistake in it changes nothing."""
    if path.stat().st_size > MAX_BYTES:
        raise Invalid(f"It is larger than {MAX_BYTES} bytes.")
    saved = path.read_bytes()
    try:
        text = saved.decode(json.detect_encoding(saved))
    except UnicodeDecodeError:
        raise Invalid("It is not UTF-8 text. Save it again, choosing UTF-8.") from None
    setup = Setup(**_values(text))
    setup.network()
    setup.wants_restore()
    if setup.setup_code:
        setup_code.check_chosen(setup.setup_code)
    if 0 < len(setup.new_password) < passwords.MIN_LENGTH:
        raise Invalid(f"new_password needs {passwords.MIN_LENGTH} characters or more.")
    return setup


def wipe(path: Path) -> None:
    """Overwrite in place first: a new file would leave the secrets in the card's free space."""
    with path.open("r+b", buffering=0) as file:
        file.write(b" " * path.stat().st_size)
        os.fsync(file.fileno())
        file.seek(0)
        file.write(BLANK.read_bytes())
        file.truncate()
        os.fsync(file.fileno())


def _values(text: str) -> dict[str, str]:
    known = {field.name.replace("_", ""): field.name for field in fields(Setup)}
    values: dict[str, str] = {}
    for number, line in enumerate(text.splitlines(), start=1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        typed_name, *rest = re.split("[=:]", line, maxsplit=1)
        name = known.get(re.sub(r"[\s_-]", "", typed_name).lower())
        if not name or not rest:
            raise Invalid(
                f"Line {number} must be a name, = and a value. "
                f"The names are {', '.join(known.values())}."
            )
        value = _value(rest[0])
        if value and values.setdefault(name, value) != value:
            raise Invalid(f"Line {number} gives {name} a second, different value.")
    return values


def _value(typed: str) -> str:
    """What stands in quotes is taken exactly as it is."""
    for opening, closing in map(tuple, QUOTES):
        if quoted := re.fullmatch(rf"{opening}(.*?){closing}(?:\s++#.*)?", typed.strip()):
            return quoted[1]
    plain = COMMENT.split(typed.translate(PASTED), maxsplit=1)[0]
    return plain.strip()
