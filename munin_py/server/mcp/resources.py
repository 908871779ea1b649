"""Entries and the dashboard as resources, for clients that let a user attach them."""

from urllib.parse import quote, unquote

import mcp_types as types
from mcp.shared.exceptions import MCPError

from munin_py.core.memory.reader import Reader
from munin_py.ground.errors import Refusal
from munin_py.tools.dispatch import Outcome, run_tool
from munin_py.tools.registry import tools_in
from munin_py.tools.tool import Call

DASHBOARD = "munin://dashboard"
STATE = "munin://state/"
ENTRY = "munin://entry/"
MARKDOWN = "text/markdown"
JSON = "application/json"
LISTED = 100


async def list_resources(call: Call) -> types.ListResourcesResult:
    """The dashboard and the state entries that changed last."""
    recent = await call.scan(_recent_states)
    resources = [
        types.Resource(
            uri=DASHBOARD, name="Dashboard", description="Every project.", mime_type=JSON
        ),
        *(types.Resource(uri=STATE + quote(p), name=p, mime_type=MARKDOWN) for p in recent),
    ]
    return types.ListResourcesResult(resources=resources)


def _recent_states(reader: Reader) -> list[str]:
    rows = reader.db.execute(
        f"""
        SELECT namespace || '/' || key FROM {reader.entries}
        WHERE +key IS NOT NULL ORDER BY dated_at DESC LIMIT {LISTED}
        """
    )
    return [path for (path,) in rows]


async def list_templates(_: object, __: object) -> types.ListResourceTemplatesResult:
    templates = {"State entry": STATE + "{+namespace}/{key}", "Entry by id": ENTRY + "{id}"}
    return types.ListResourceTemplatesResult(
        resource_templates=[
            types.ResourceTemplate(name=name, uri_template=template, mime_type=MARKDOWN)
            for name, template in templates.items()
        ]
    )


async def read_resource(call: Call, uri: str) -> types.ReadResourceResult:
    """Read through the tools, so that the same rules hold."""
    unknown = MCPError(types.INVALID_PARAMS, "There is no such resource.", {"uri": uri})
    whole = {"max_chars": 2**31}
    if uri == DASHBOARD:
        name, arguments = "memory_orient", {}
    elif uri.startswith(STATE):
        namespace, _, key = unquote(uri.removeprefix(STATE)).rpartition("/")
        name, arguments = "memory_read", {"namespace": namespace, "key": key, **whole}
    elif uri.startswith(ENTRY):
        name, arguments = "memory_get", {"id": uri.removeprefix(ENTRY), **whole}
    else:
        raise unknown
    try:
        answer = await run_tool(call, tools_in(("core",))[name], arguments)
    except Refusal as refusal:
        raise MCPError(types.INVALID_PARAMS, refusal.message, {"uri": uri}) from None
    if uri == DASHBOARD:
        text, kind = Outcome(answer).text, JSON
    elif "content" in answer or "redacted" in answer:
        text, kind = answer.get("content") or answer["redaction_reason"], MARKDOWN
    else:
        raise unknown
    contents = [types.TextResourceContents(uri=uri, text=text, mime_type=kind)]
    if newer := answer.get("newer"):
        how = "Replaced" if newer["confirmed"] else "Probably replaced"
        text = f"{how} by: {answer['newer_preview']}"
        contents.append(
            types.TextResourceContents(uri=ENTRY + newer["id"], text=text, mime_type=MARKDOWN)
        )
    return types.ReadResourceResult(contents=[*contents])
