"""Checking what the owner has typed about a destination."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from munin_py.features.backup import ssh, usb
from munin_py.features.backup.chosen import Machine, PlainFolder, Repository, UsbDrive
from munin_py.features.backup.remotes import REMOTE_FOLDER
from munin_py.ground.errors import Invalid, NotFound

LONGEST = 1000
SFTP = (
    re.compile(rf"sftp://(?P<user>[^@]*)@(?P<host>{ssh.HOST})(?::(?P<port>\d+))?/.+"),
    re.compile(rf"sftp:(?P<user>[^@/]*)@(?P<host>{ssh.HOST}):(?P<port>).+"),
)
ADDRESSES = (
    "Write the repository as a folder that begins with /, or as sftp:user@machine:folder, "
    "rest:https://…, s3:https://… or b2:bucket:folder."
)


def drive(root: Path, uuid: str) -> UsbDrive:
    for volume in usb.plugged_in(root).usable:
        if volume.uuid == uuid:
            return UsbDrive(uuid=uuid, title=volume.title)
    raise NotFound("That drive is no longer plugged in.")


def folder(typed: str, data_dir: Path) -> PlainFolder:
    _require_line(typed)
    if not typed.startswith(("/", "~/")):
        raise Invalid("Write the folder's whole path, which begins with /.")
    path = Path(typed).expanduser().resolve()
    if path.is_relative_to(data_dir.resolve()):
        raise Invalid("That is inside Munin's own folder, and would be lost with it.")
    return PlainFolder(path=path)


def machine(user: str, host: str, port: str, folder: str) -> Machine:
    _require_line(user, host, folder)
    if not REMOTE_FOLDER.fullmatch(folder):
        raise Invalid("The folder's name may hold letters, digits, spaces and / . _ - + @ ~.")
    return Machine(login=ssh.scan_host(user, host, port), folder=folder)


def repository(typed: Repository, before: Repository | None, data_dir: Path) -> Repository:
    """A secret is never shown, so a blank keeps it; but it does not follow to another address."""
    _require_line(typed.address, typed.password, typed.access_name, typed.access_password)
    chosen, address = typed.model_copy(), typed.address
    if before and before.address == address:
        chosen.password = typed.password or before.password
        if typed.access_name == before.access_name:
            chosen.access_password = typed.access_password or before.access_password
    if not chosen.password:
        raise Invalid("Give the repository's password, or choose one if it is new.")
    if bool(chosen.access_name) != bool(chosen.access_password):
        raise Invalid("Give both the service's name for you and its secret, or neither.")
    # Others, such as rclone:, can name a program to run, and are left to the environment.
    if address.startswith(("/", "~/")):
        chosen.address = str(folder(address, data_dir).path)
    elif found := next(filter(None, (form.fullmatch(address) for form in SFTP)), None):
        chosen.login = ssh.scan_host(found["user"], found["host"], found["port"] or "")
    elif not re.fullmatch(r"rest:https?://[^\s\[\]]+|(s3|b2):[^\s\[\]]+", address):
        raise Invalid(ADDRESSES)
    elif "@" in urlsplit(address.partition(":")[2]).netloc:
        raise Invalid("Leave the name and the secret out of the address: they have fields below.")
    return chosen


def _require_line(*texts: str) -> None:
    if any(len(text) > LONGEST or re.search(r"[\x00-\x1f]", text) for text in texts):
        raise Invalid(f"Each field takes one line, of at most {LONGEST:,} characters.")
