"""Running a tool by name: the one place where arguments come in and refusals become answers."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import to_json

from munin_py.core.memory.feed import SECURITY, record_event
from munin_py.core.memory.kept_answers import Answers
from munin_py.core.memory.memory import Memory
from munin_py.core.memory.places import where_instead
from munin_py.core.memory.receipts import AlreadyDone, Receipt, entry_changed_by, is_done, mark_of
from munin_py.ground.errors import AboveCeiling, Denied, Invalid, Refusal, StorageFault
from munin_py.ground.settings.owner import Owner
from munin_py.ground.text.names import clean_namespace
from munin_py.tools.arguments import Arguments, Circumstances
from munin_py.tools.registry import listed_tools, tools_of
from munin_py.tools.tool import Call, Effect, Tool

log = logging.getLogger(__name__)

A = TypeVar("A", bound=Arguments)

AUDIT_DENIALS_EVERY_SECONDS = 60
ADVICE = {"model_type": "Send an object", "missing": "This is missing. Send it"}


class UnknownTool(Refusal):
    code = "unknown_tool"
    http_status = 404


class Crash(Refusal):
    code = "internal_error"
    http_status = 500


@dataclass(frozen=True)
class Outcome:
    answer: dict[str, Any]
    refusal: Refusal | None = None

    @property
    def text(self) -> str:
        return to_json(self.answer).decode()


async def dispatch(call: Call, name: str, given: Any, request_id: str | None = None) -> Outcome:
    """Answer `{ok, action, ...}` whatever happens."""
    tool = tools_of(call).get(name)
    action = tool.name.removeprefix("memory_") if tool else "unknown"
    try:
        if tool is None:
            names = ", ".join(listed_tools(call))
            raise UnknownTool(f"There is no such tool. The tools are: {names}.")
        if request_id and tool.effect is not Effect.READS:
            answer = await _run_once(call, tool, given, request_id)
        else:
            answer = await run_tool(call, tool, given)
        return Outcome({"ok": True, "action": action, **answer})
    except Refusal as refused:
        refusal = refused
    except Exception:
        log.exception("%s failed", action)
        refusal = Crash("The server failed. Try again; if it persists, its log has the cause.")
    if isinstance(refusal, Denied | AboveCeiling) and tool and tool.effect is not Effect.READS:
        refusal.message = f"{refusal.message} {await _where_instead(call, given)}".rstrip()
    if isinstance(refusal, Denied):
        await call.memory.part(Denials).audit(call, name)
    answer = {"ok": False, "action": action, "error": refusal.code, "message": refusal.message}
    return Outcome({**answer, **refusal.data}, refusal)


async def _run_once(call: Call, tool: Tool, given: Any, request_id: str) -> dict[str, Any]:
    """The same call under the same id is answered again, and not carried out again."""
    caller, answers = call.caller, call.memory.part(Answers)
    receipt = Receipt(mark_of(caller.principal, request_id, tool.name, given))
    async with answers.turn(receipt):
        if not await call.read(is_done, receipt):
            with suppress(AlreadyDone):
                answer = await run_tool(replace(call, receipt=receipt), tool, given)
                if receipt.is_stored:
                    answers.keep(receipt.mark, (caller, answer))
                return answer
        # An answer is not shown to another credential, nor to one whose rights have changed.
        asker, answer = answers.given(receipt.mark) or (None, {})
        if asker != caller:
            answer = {"status": "already_applied"}
            if entry := await call.read(entry_changed_by, receipt):
                answer |= {"id": entry.id, "namespace": entry.namespace, "key": entry.key}
        return {**answer, "repeated": True}


async def _where_instead(call: Call, given: Any) -> str:
    given = given if isinstance(given, dict) else {}
    named = given.get("namespace") or given.get("namespace_hint") or call.caller.default_namespace
    with suppress(Refusal):
        return await call.read(where_instead, clean_namespace(str(named))) if named else ""
    return ""


async def run_tool(call: Call, tool: Tool, given: Any) -> dict[str, Any]:
    """A tool's own answer. Refusals are raised."""
    call.memory.called_at = time.monotonic()
    if tool.owner_only:
        call.caller.require_owner(tool.name)
    given = {} if given is None else given
    if isinstance(given, dict) and (default := call.caller.default_namespace):
        field = tool.arguments.model_fields.get("namespace")
        if field and field.is_required() and not given.get("namespace"):
            given = {**given, "namespace": default}
    call = replace(call, caller=call.caller.naming(_places_in(given)))
    if isinstance(given, dict) and (unknown := tool.arguments.unknown_in(given)):
        call = replace(call, warnings=(f"Ignored: {unknown}",))
    try:
        answer: dict[str, Any] = dict(
            await tool.handler(call, parse(call.memory, tool.arguments, given))
        )
    except Denied as denied:
        raise await _pass_to_a_person(call, denied) from None
    if call.warnings:
        answer["warnings"] = list(dict.fromkeys([*answer.get("warnings", ()), *call.warnings]))
    return answer


def _places_in(given: object) -> Iterator[str]:
    """The namespaces and ids among a tool's arguments, and in a batch of them."""
    for name, value in given.items() if isinstance(given, dict) else ():
        if isinstance(value, str) and name not in ("content", "query"):
            yield value
        elif name == "reads" and isinstance(value, list):
            yield from (
                str(item.get("namespace")) for item in value[:100] if isinstance(item, dict)
            )


async def _pass_to_a_person(call: Call, denied: Denied) -> Denied:
    """A change to a hardened anchor has been rolled back by now, and becomes a proposal."""
    from munin_py.features.guard.changing import HardenedAnchor, ask_a_person

    if not isinstance(denied, HardenedAnchor):
        return denied
    proposal = await call.memory.write(call.caller, ask_a_person, denied.entry, denied.weakening)
    message = f"{denied.message} A person has been asked, in the review inbox."
    return Denied(message, proposal_id=proposal.id)


def parse(memory: Memory, arguments: type[A], given: Any) -> A:
    circumstances = Circumstances(memory.settings.of(Owner).display_timezone, memory.clock.stamp())
    try:
        return arguments.model_validate(given, context=circumstances)
    except ValidationError as error:
        # The values are left out, since one may be a secret.
        faults = (
            f"{'.'.join(map(str, fault['loc'])) or 'arguments'}: "
            + ADVICE.get(fault["type"], fault["msg"])
            for fault in error.errors(include_url=False, include_input=False)[:5]
        )
        # What is missing has often been sent under another name.
        unknown = arguments.unknown_in(given) if isinstance(given, dict) else None
        raise Invalid(f"{'; '.join(faults)}. {unknown or ''}".strip()) from None


class Denials:
    """Audits refused calls, sparingly enough that a stubborn client cannot fill the feed."""

    def __init__(self, memory: Memory) -> None:
        self._audited: dict[tuple[str, str], float] = {}

    async def audit(self, call: Call, tool: str) -> None:
        who, now = (call.caller.principal, tool), time.monotonic()
        if who in self._audited and now - self._audited[who] < AUDIT_DENIALS_EVERY_SECONDS:
            return
        self._audited[who] = now
        with suppress(StorageFault):
            await call.memory.write(
                call.caller, record_event, "access_denied", tool, namespace=SECURITY
            )
