"""Destinations on this machine: a plain folder, the one beside the database, a mounted drive."""

import filecmp
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from munin_py.features.backup.device_keys import SUFFIX
from munin_py.features.backup.faults import BackupFailed, BadBackupSetting, NotConnected
from munin_py.features.backup.ownership import Owners, owners_in
from munin_py.features.backup.snapshots import ROOM_FACTOR, snapshots_in, surplus
from munin_py.ground.files import sync_file, sync_folder

SPARE_BYTES = 200 * 2**20
UNPLUGGED = "Is the drive plugged in? If it is, Munin cannot open it, so try it on a computer."


def is_gone(folder: Path) -> bool:
    """A folder that this process may not look at is no evidence: a timer's unit may."""
    try:
        folder.stat()
    except OSError as error:
        return not isinstance(error, PermissionError)
    return False


class Folder:
    kind = "folder"
    is_off_device = True

    def __init__(self, path: Path, newest: int = 1, sundays: int = 0) -> None:
        self.path, self.newest, self.sundays = path, newest, sundays
        self.name, self.title = str(path), f"The folder “{path}”"

    def is_absent(self) -> bool:
        return is_gone(self.path)

    def create(self) -> None:
        """`deliver` does."""

    def owners(self) -> Owners:
        return owners_in(self.path)

    def deliver(self, files: Sequence[Path], memory: str) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        for file in files:
            draft = self.path / f".{file.name}.partial"
            try:
                self._copy(file, draft)
                # FAT keeps a file's length with its name, and writes that only with the file.
                sync_file(draft.replace(self.path / file.name))
            finally:
                draft.unlink(missing_ok=True)
        sync_folder(self.path)

    def prune(self, names: list[str], fresh: str) -> None:
        for name in surplus(names, fresh, self.newest, self.sundays):
            self._remove(name)
        for interrupted in self.path.glob(".memory-*.partial"):
            interrupted.unlink()

    def fetch(self, name: str, target: Path) -> None:
        shutil.copyfile(self.path / name, target)

    def _copy(self, file: Path, draft: Path) -> None:
        draft.unlink(missing_ok=True)
        if file.stat().st_dev == self.path.stat().st_dev and not self.is_off_device:
            draft.hardlink_to(file)  # spares the card a second write
            return
        draft.touch(mode=0o600)
        shutil.copyfile(file, draft)
        sync_file(draft)
        if not filecmp.cmp(file, draft, shallow=False):
            raise BackupFailed(f"The copy in {self.path} differs from the snapshot.")

    def _remove(self, name: str) -> None:
        (self.path / name).unlink()
        (self.path / name).with_suffix(SUFFIX).unlink(missing_ok=True)


class OnDevice(Folder):
    kind = "device"
    is_off_device = False

    def __init__(self, path: Path, newest: int) -> None:
        super().__init__(path, newest)
        self.title = "This device"

    def prune(self, names: list[str], fresh: str) -> None:
        """Also leave room for the database to grow and for the next snapshot."""
        super().prune(names, fresh)
        wanted = (self.path / fresh).stat().st_size * ROOM_FACTOR + SPARE_BYTES
        for name in reversed(snapshots_in(self.path)):
            if name in names and name != fresh and shutil.disk_usage(self.path).free < wanted:
                self._remove(name)


class Drive(Folder):
    """Without its checks, an unplugged drive's backups would land on the card unnoticed."""

    kind = "drive"

    def __init__(self, mount: Path, path: Path, newest: int, sundays: int, label: str = "") -> None:
        super().__init__(path, newest, sundays)
        self.mount = mount
        self.title = f"The USB drive “{label}”" if label else f"The drive at “{mount}”"
        is_inside = mount in path.parents and ".." not in path.parts
        if not mount.is_absolute() or mount == Path("/") or not is_inside:
            raise BadBackupSetting(
                "MUNIN_BACKUP_MOUNT must be an absolute mount point other than /, and "
                "MUNIN_BACKUP_DIR a folder inside it, with no `..`."
            )

    def is_absent(self) -> bool:
        may_look = os.access(self.mount, os.F_OK)
        return not os.path.ismount(self.mount) if may_look else is_gone(self.mount)

    def owners(self) -> Owners:
        self._require_mounted()
        return super().owners()

    def deliver(self, files: Sequence[Path], memory: str) -> None:
        self._require_mounted()
        super().deliver(files, memory)

    def _copy(self, file: Path, draft: Path) -> None:
        super()._copy(file, draft)
        self._require_mounted()
        if draft.stat().st_mode & 0o077:
            raise BackupFailed(
                "The drive cannot keep a file private.",
                details="Format it as ext4, or mount it with umask=077.",
            )

    def _require_mounted(self) -> None:
        if not os.path.ismount(self.mount):
            raise NotConnected(UNPLUGGED, details=f"Nothing is mounted at {self.mount}.")
        on_other_device = self.path.exists() and self.path.stat().st_dev != self.mount.stat().st_dev
        if self.path.resolve() != self.path or on_other_device:
            raise BackupFailed(f"{self.path} leads off {self.mount}, by a link or another mount.")
