"""Credentials: the tokens that stand for a principal, each with rights of its own."""

import hashlib
import secrets
import uuid
from dataclasses import dataclass, replace
from typing import Any

from apsw import Connection

from munin_py.core.access import minds
from munin_py.core.access.caller import UNNAMED_APP, Caller
from munin_py.core.access.levels import Level
from munin_py.core.access.principals import Principal, active_principal
from munin_py.core.access.rules import Rule, mailbox_of
from munin_py.ground.text.names import Scope

OWNER_KEY = "owner-key"
COLUMNS = """id, principal, kind, label, created_at, expires_at, revoked_at, last_used_at,
    transport, ceiling, read_only, may_forget, toolsets, default_namespace"""


@dataclass(frozen=True)
class Rights:
    transport: str = "consumer"
    ceiling: Level = Level.INTERNAL
    read_only: bool = False
    may_forget: bool = False
    toolsets: tuple[str, ...] | None = None
    default_namespace: str | None = None


@dataclass(frozen=True)
class Credential:
    id: str
    principal: str
    kind: str
    label: str
    created_at: str
    expires_at: str | None
    revoked_at: str | None
    last_used_at: str | None
    rights: Rights

    def status(self, now: str) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= now else "active"

    def is_active(self, now: str) -> bool:
        return self.status(now) == "active"


def new_token() -> str:
    return secrets.token_hex(32)


def token_hash(token: str) -> str:
    """Unsalted, since tokens are random; the same as the original's, so that its tokens work."""
    return hashlib.sha256(token.encode(errors="backslashreplace")).hexdigest()


def _credential(row: Any) -> Credential:
    transport, ceiling, read_only, may_forget, toolsets, namespace = row[8:]
    rights = Rights(
        transport,
        Level(ceiling),
        bool(read_only),
        bool(may_forget),
        tuple(toolsets.split(",")) if toolsets else None,
        namespace,
    )
    return Credential(*row[:8], rights=rights)  # type: ignore[misc]


def find_credentials(db: Connection, condition: str = "1", *values: str) -> list[Credential]:
    rows = db.execute(f"SELECT {COLUMNS} FROM credentials WHERE {condition} ORDER BY rowid", values)
    return [_credential(row) for row in rows]


def issue_credential(
    db: Connection,
    principal: str,
    rights: Rights,
    *,
    kind: str,
    label: str,
    now: str,
    expires_at: str | None = None,
) -> tuple[Credential, str]:
    """Return the new credential and its token, of which only a hash is kept."""
    token = new_token()
    row = db.execute(
        f"""
        INSERT INTO credentials (id, principal, kind, label, token_hash, created_at, expires_at,
            transport, ceiling, read_only, may_forget, toolsets, default_namespace)
        VALUES (:id, :principal, :kind, :label, :hash, :now, :expires_at,
            :transport, :ceiling, :read_only, :may_forget, :toolsets, :default_namespace)
        RETURNING {COLUMNS}
        """,
        {
            **vars(rights),
            "toolsets": ",".join(rights.toolsets) if rights.toolsets else None,
            "id": str(uuid.uuid4()),
            "principal": principal,
            "kind": kind,
            "label": label,
            "hash": token_hash(token),
            "now": now,
            "expires_at": expires_at,
        },
    ).get
    return _credential(row), token


def caller_for(
    db: Connection,
    name: str,
    credential: str,
    rights: Rights,
    now: str,
    *,
    is_owner_key: bool = False,
    label: str = "",
) -> Caller | None:
    """A principal holding these rights, or None if the principal is not active."""
    principal = active_principal(db, name, now)
    if principal is None:
        return None
    return as_caller(db, principal, credential, rights, now, is_owner_key, label)


def as_caller(
    db: Connection,
    principal: Principal,
    credential: str,
    rights: Rights,
    now: str,
    is_owner_key: bool = False,
    label: str = "",
) -> Caller:
    """What it could reach if it were active. A request gets its caller from `caller_for`."""
    name = principal.id
    mailbox = Rule(Scope(mailbox_of(name), below=False), "read")
    granted = [rule for grant in minds.grants_in_force(db, name, now) for rule in grant.rules]
    is_mind = minds.is_mind(db, name)
    if is_mind and not rights.default_namespace:
        rights = replace(rights, default_namespace=minds.home(name))
    return Caller(
        principal.id,
        principal.type,
        credential,
        rules=(*principal.rules, mailbox, *granted),
        is_mind=is_mind,
        # The owner's key is labelled by its scope, and any app may hold it.
        app=label if label and not is_owner_key else UNNAMED_APP,
        # The key that is meant for consumer apps counts as an app.
        has_owner_key=is_owner_key and rights.transport != "consumer",
        **{**vars(rights), "ceiling": min(principal.ceiling, rights.ceiling)},
    )


def caller_with_token(db: Connection, token: str, now: str) -> Caller | None:
    for credential in find_credentials(db, "token_hash = ?", token_hash(token)):
        if credential.is_active(now):
            return caller_for(
                db,
                credential.principal,
                credential.id,
                credential.rights,
                now,
                is_owner_key=credential.kind == OWNER_KEY,
                label=credential.label,
            )
    return None
