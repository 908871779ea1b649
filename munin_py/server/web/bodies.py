"""Reading request bodies, within limits of size, time and depth."""

import asyncio
import re
import shutil
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from aiohttp import web
from multidict import MultiDict
from pydantic_core import from_json

from munin_py.ground.errors import Invalid, Refusal
from munin_py.ground.text.surrogates import replace_lone_surrogates

MAX_BODY_BYTES = 2**20
MAX_FORM_BYTES = 2**15
MAX_FORM_FIELDS = 100
# Half a million lists fit in a megabyte, and everyone would wait for Python's collector.
MAX_JSON_PARTS = 50_000
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
BODY_SECONDS = 10
SILENT_SECONDS = 60
CHUNK_BYTES = 2**20


class TooLarge(Refusal):
    code = "too_large"
    http_status = 413


class TooSlow(Refusal):
    code = "too_slow"
    http_status = 408


class WrongType(Refusal):
    code = "unsupported_media_type"
    http_status = 415


class BadJson(Invalid):
    code = "invalid_json"


async def read_body(request: web.Request, most: int = MAX_BODY_BYTES) -> bytes:
    body = bytearray()
    if (request.content_length or 0) <= most:
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while len(body) <= most and not request.content.at_eof():
                    body += await request.content.readany()
        except TimeoutError:
            raise TooSlow(f"The body did not arrive within {BODY_SECONDS} seconds.") from None
        except (web.RequestPayloadError, ConnectionError):
            raise Invalid("The body is cut short or wrongly encoded.") from None
        if len(body) <= most:
            return bytes(body)
    raise TooLarge(f"The body is over the limit of {most:,} bytes. Send less at a time.")


async def save_body(request: web.Request, path: Path) -> None:
    """An upload of any size that the disk has room for."""
    size, written = request.content_length, 0
    if size is None:
        raise Invalid("The upload does not say how large it is.")
    if size > shutil.disk_usage(path.parent).free // 2:
        raise TooLarge("The file would take more than half of the free disk space.")
    with path.open("wb") as file:
        try:
            while chunk := await asyncio.wait_for(
                request.content.read(CHUNK_BYTES), SILENT_SECONDS
            ):
                if (written := written + len(chunk)) > size:
                    raise TooLarge("Send the file as it is, with no Content-Encoding.")
                await asyncio.to_thread(file.write, chunk)
        except (TimeoutError, ConnectionError, web.RequestPayloadError):
            raise TooSlow("The upload broke off, so nothing was imported. Try again.") from None


def _nesting_marks(text: bytes) -> int:
    return text.count(b"[") + text.count(b":")


def parse_json(body: bytes) -> Any:
    """The parser refuses invalid UTF-8, and nesting beyond 200 levels."""
    is_suspect = _nesting_marks(body) > MAX_JSON_PARTS
    if is_suspect and _nesting_marks(_STRING.sub(b"", body)) > MAX_JSON_PARTS:
        raise BadJson(f"The body holds over {MAX_JSON_PARTS:,} lists and fields. Send fewer.")
    try:
        return from_json(replace_lone_surrogates(body), allow_inf_nan=False, cache_strings=False)
    except ValueError as error:
        # Its messages give a position and quote nothing.
        raise BadJson(f"The body is not valid JSON in UTF-8: {error}.") from None


def require_json(request: web.Request) -> None:
    if request.content_type != "application/json":
        raise WrongType("Send the body with Content-Type: application/json.")


async def read_form(request: web.Request) -> MultiDict[str]:
    """A small URL-encoded form, such as a stranger may send."""
    body = await read_body(request, MAX_FORM_BYTES)
    try:
        return MultiDict(parse_qsl(body.decode(), errors="strict", max_num_fields=MAX_FORM_FIELDS))
    except ValueError:
        raise Invalid("The body is not a URL-encoded form in UTF-8.") from None
