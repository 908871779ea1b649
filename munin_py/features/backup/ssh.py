"""SSH for destinations chosen in the console: Munin's own key, and the other machine's."""

import base64
import hashlib
import re
from pathlib import Path

from munin_py.features.backup.chosen import SSH_KEY, Login
from munin_py.features.backup.faults import NO_ANSWER, BackupFailed
from munin_py.features.backup.programs import run
from munin_py.ground.errors import Invalid
from munin_py.ground.files import create_private

USER = r"\w[\w.-]*"
HOST = r"\w[\w.-]*|\[[0-9a-fA-F:]+\]"
# Best first.
KEY_TYPES = ("ssh-ed25519", "ecdsa-sha2-nistp256", "ssh-rsa")
SCAN_SECONDS = 15


def public_key(data_dir: Path) -> str:
    """The line for the other machine's authorized_keys. The key is made at its first use."""
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    path = data_dir / SSH_KEY
    if not path.exists():
        private = forms.Encoding.PEM, forms.PrivateFormat.OpenSSH, forms.NoEncryption()
        create_private(path, Ed25519PrivateKey.generate().private_bytes(*private))
    public = forms.load_ssh_private_key(path.read_bytes(), None).public_key()
    line = public.public_bytes(forms.Encoding.OpenSSH, forms.PublicFormat.OpenSSH)
    return f"{line.decode()} munin-backup"


def scan_host(user: str, host: str, port: str) -> Login:
    """Ask a machine for its key, which the owner has yet to confirm."""
    if not re.fullmatch(HOST, host, re.ASCII):
        raise Invalid("Write the machine's name or address, as in nas.local or 192.168.1.20.")
    if not re.fullmatch(USER, user, re.ASCII):
        raise Invalid("Write the name of a user on that machine, as in backup.")
    if not re.fullmatch(r"[0-9]{0,5}", port) or not 0 < int(port or 22) < 2**16:
        raise Invalid("The port is a number, and is 22 unless it has been changed.")
    scan = ["ssh-keyscan", "-T", str(SCAN_SECONDS), "-p", port or "22", host.strip("[]")]
    try:
        offered = dict(re.findall(r"^[^#\s]+ (\S+) ([\w+/=]+)$", run(scan), re.MULTILINE))
    except BackupFailed as failure:
        raise BackupFailed(f"{NO_ANSWER} SSH must be on there.", details=failure.in_full) from None
    kind = next((kind for kind in KEY_TYPES if kind in offered), None)
    if kind is None:
        raise BackupFailed(f"{NO_ANSWER} SSH must be on there.")
    return Login(user=user, host=host, port=int(port or 22), host_key=f"{kind} {offered[kind]}")


def fingerprint(login: Login) -> str:
    """As ssh-keygen -l shows it."""
    digest = hashlib.sha256(base64.b64decode(login.host_key.split()[1])).digest()
    return f"SHA256:{base64.b64encode(digest).decode().rstrip('=')}"


def ssh_command(login: Login, data_dir: Path) -> list[str]:
    """It uses Munin's key and trusts the confirmed one, whatever the user's own ~/.ssh holds."""
    options = {
        "BatchMode": "yes",
        "ConnectTimeout": 30,
        "ServerAliveInterval": 60,
        "IdentitiesOnly": "yes",
        "StrictHostKeyChecking": "yes",
        "UpdateHostKeys": "no",
        "UserKnownHostsFile": "/dev/null",
        "GlobalKnownHostsFile": "/dev/null",
        "HostKeyAlias": "destination",
        "KnownHostsCommand": f"/bin/echo destination {login.host_key}",
    }
    command = ["ssh", "-F", "none", "-i", str(data_dir / SSH_KEY), "-p", str(login.port)]
    return [*command, *(f"-o{name}={value}" for name, value in options.items())]
