"""An update sent to the console. The server receives it, and root installs it.

The server checks the bundle only so as to refuse a wrong file at once. Root checks it all again,
against a key that the server cannot change.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from munin_py.features.appliance import bundle, update
from munin_py.features.appliance.bundle import Release
from munin_py.features.appliance.device import Device, discard
from munin_py.features.backup.outcomes import Outcome, read_outcome
from munin_py.ground.errors import Invalid, Refusal
from munin_py.ground.files import sync_file, sync_folder

WAITING = "The update has arrived, and is about to be installed."


def accept(device: Device, file: Path) -> None:
    manifest = bundle.verified_manifest(file, device.update_key)
    update.check_fit(manifest.release, Release.in_folder(device.current))
    sync_file(file)
    file.rename(device.uploaded_update)
    sync_folder(device.data)


def standing(device: Device) -> Outcome | None:
    # In this order, since root notes that it has begun before it takes the file away.
    if device.uploaded_update.exists():
        return Outcome(state="running", text=WAITING)
    return read_outcome(device.last_update)


def install(device: Device) -> None:
    def tell(step: str) -> None:
        device.report(device.last_update, "running", f"{step}…")

    tell("Starting")
    try:
        with _taken(device) as path:
            release = update.update(device, path, device.update_key, tell)
    except Refusal as refusal:
        failure = f"The update was not installed. {refusal.message}"
        device.report(device.last_update, "failed", failure, refusal.details)
    else:
        device.report(device.last_update, "done", f"Munin {release.version} was installed.")


def finish(device: Device) -> str | None:
    """`update.finish` at boot, which also tells the console how its update has ended."""
    finished = update.finish(device)
    last = read_outcome(device.last_update)
    if last is None or last.state != "running":
        return finished
    version = Release.in_folder(device.current).version
    if finished and finished.endswith(update.COMPLETED):
        device.report(device.last_update, "done", f"Munin {version} was installed.")
    else:
        failure = f"The update was cut short. Munin {version} is in place, with all its data."
        device.report(device.last_update, "failed", failure)
    return finished


@contextmanager
def _taken(device: Device) -> Iterator[Path]:
    """Opened with the server's rights, and without a name: a power cut cannot start it again."""
    try:
        with device.as_server():
            try:
                descriptor = os.open(device.uploaded_update, os.O_NOFOLLOW | os.O_NONBLOCK)
            finally:
                discard(device.uploaded_update)
    except OSError as error:
        raise Invalid("The file could not be read.", details=str(error)) from None
    try:
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise Invalid("The file could not be read.")
        yield Path(f"/proc/self/fd/{descriptor}")
    finally:
        os.close(descriptor)
