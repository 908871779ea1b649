"""Binding a token to a workspace, and moving what was learnt there up a layer."""

from dataclasses import replace

from munin_py.core.access.credentials import Rights
from munin_py.core.access.principals import find_principal
from munin_py.core.access.rules import SHARED, Workspace
from munin_py.core.memory.derivations import is_machine_made, sources_of
from munin_py.core.memory.draft import Draft
from munin_py.core.memory.entry import Entry
from munin_py.core.memory.reader import Writer
from munin_py.core.memory.sharing import move
from munin_py.features.accounts.people.principals import create_principal
from munin_py.ground.errors import Conflict, Invalid, NotFound
from munin_py.ground.text.names import clean_namespace


def workspace_named(project: str, agent: str) -> Workspace:
    names = clean_namespace(project).removeprefix("projects/"), clean_namespace(agent)
    if any("/" in name for name in names):
        raise Invalid("A project and an agent are each one name, with no slash.")
    return Workspace(*names)


def bind(writer: Writer, workspace: Workspace, rights: Rights) -> tuple[str, Rights]:
    """The workspace's principal, made at first use, and the rights of a token for it."""
    name = f"{workspace.agent}.in.{workspace.project}"
    own = workspace.layers["own"].name
    principal = find_principal(writer.db, name)
    if principal is None:
        create_principal(writer, name, "agent", workspace.rules, ceiling=rights.ceiling)
    elif not any(rule.scope.name == own for rule in principal.rules):
        raise Conflict(f"The principal {name} exists and is not this workspace's.")
    return name, replace(rights, default_namespace=own)


def lift(writer: Writer, entry_id: str, *, to_agent: bool = False) -> Entry:
    """Store an entry one layer up, and put the lower one in the bin."""
    entry = writer.entry(entry_id)
    if entry is None or not entry.is_live:
        raise NotFound("No current entry has that id.")
    if entry.is_expired(writer.now):
        raise Invalid("That entry has expired, or been merged into another, so it was not lifted.")
    if entry.kind:
        raise Invalid(f"Only plain entries can be lifted; this one is of the kind {entry.kind}.")
    namespace = _one_layer_up(entry.namespace, to_agent)
    draft = Draft(
        namespace,
        entry.key,
        entry.content,
        tags=entry.tags_for_a_copy,
        level=max(entry.level, writer.floor(namespace)),
        valid_until=entry.valid_until,
        occurred_at=None if entry.key else entry.dated_at,
        create_if_absent=entry.key is not None,
        sources=sources_of(writer.db, entry),
        in_own_words=not is_machine_made(writer.db, entry),
    )
    return move(writer, entry, draft)


def _one_layer_up(namespace: str, to_agent: bool) -> str:
    if workspace := Workspace.holding(namespace):
        below = namespace.removeprefix(workspace.layers["own"].name)
        return workspace.layers["agent" if to_agent else "project"].name + below
    root, _, rest = namespace.partition("/")
    if root not in ("projects", "agents") or not rest or to_agent:
        raise Invalid(f"There is no such layer above {namespace}.")
    return f"{SHARED}/{rest}"
