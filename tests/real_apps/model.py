"""A language model that calls tools from a script, in Anthropic's, OpenAI's and Google's APIs."""

import asyncio
import json
from contextlib import asynccontextmanager
from typing import NamedTuple

from aiohttp import web
from aiohttp.test_utils import TestServer


class Call(NamedTuple):
    tool: str
    arguments: dict | str
    """Text is for OpenAI's free-form tools."""


class Model:
    """Makes one call in each turn. For None, and when no calls are left, it gives its answer."""

    def __init__(self):
        self.url, self.seconds_to_begin = "", 0
        self.begin([], "")

    def begin(self, calls, answer):
        self.calls, self.answer = list(calls), answer
        self.turns = []
        """What the app sent in each."""

    def _next_call(self, sent, *, is_turn):
        """Apps also ask for titles and summaries, and offer no tools when they do."""
        if is_turn:
            self.turns.append(sent)
        return self.calls.pop(0) if is_turn and self.calls else None

    async def anthropic(self, request):
        sent = await request.json()
        if not self.turns:
            await asyncio.sleep(self.seconds_to_begin)
        call = self._next_call(sent, is_turn=bool(sent.get("tools")))
        number = len(self.turns)
        if call:
            block = {"type": "tool_use", "id": f"toolu_{number}", "name": call.tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
        else:
            block = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": self.answer}
        usage = {"input_tokens": 10, "output_tokens": 10}
        message = {"type": "message", "role": "assistant", "model": sent["model"], "content": []}
        ending = {"stop_reason": "tool_use" if call else "end_turn"}
        return _named_events(
            ("message_start", {"message": {"id": f"msg_{number}", "usage": usage, **message}}),
            ("content_block_start", {"index": 0, "content_block": block}),
            ("content_block_delta", {"index": 0, "delta": delta}),
            ("content_block_stop", {"index": 0}),
            ("message_delta", {"delta": ending, "usage": usage}),
            ("message_stop", {}),
        )

    async def openai(self, request):
        call = self._next_call(await request.json(), is_turn=True)
        number = len(self.turns)
        if not call:
            words = [{"type": "output_text", "text": self.answer}]
            item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": words}
        else:
            item = {"call_id": f"call_{number}", "name": call.tool}
            if isinstance(call.arguments, str):
                item.update(type="custom_tool_call", input=call.arguments)
            else:
                item.update(type="function_call", arguments=json.dumps(call.arguments))
        begun = {"id": f"resp_{number}"}
        usage = {"input_tokens": 10, "output_tokens": 10, "total_tokens": 20}
        done = {**begun, "status": "completed", "output": [item], "usage": usage}
        return _named_events(
            ("response.created", {"response": begun}),
            ("response.output_item.done", {"item": item}),
            ("response.completed", {"response": done}),
        )

    async def google(self, request):
        sent = await request.json()
        part = {"text": self.answer}
        if call := self._next_call(sent, is_turn=bool(sent.get("tools"))):
            part = {"functionCall": {"name": call.tool, "args": call.arguments}}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return _stream(f"data: {json.dumps({'candidates': [candidate]})}\n\n")


def _stream(text):
    return web.Response(text=text, content_type="text/event-stream")


def _named_events(*events):
    lines = (f"event: {name}\ndata: {json.dumps({'type': name, **rest})}" for name, rest in events)
    return _stream("\n\n".join(lines) + "\n\n")


@asynccontextmanager
async def serve_model():
    model, app = Model(), web.Application(client_max_size=2**24)
    app.router.add_post("/v1/messages", model.anthropic)
    app.router.add_post("/v1/responses", model.openai)
    app.router.add_post("/v1beta/models/{name}:streamGenerateContent", model.google)
    async with TestServer(app, host="127.0.0.1") as server:
        model.url = f"http://127.0.0.1:{server.port}"
        yield model
