"""Declaring a page: its addresses, and its item in the navigation."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from aiohttp import web

from munin_py.core.access.caller import Caller
from munin_py.core.memory.memory import Memory
from munin_py.core.memory.reader import Reader
from munin_py.ground.discovery import import_modules

if TYPE_CHECKING:
    from munin_py.server.web.console.visit import Visit

View = Callable[["Visit"], Awaitable[web.StreamResponse]]
V = TypeVar("V", bound=View)


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    view: View
    back: View | None = None


@dataclass(frozen=True)
class Page:
    title: str
    path: str
    icon: str | None = None
    """An SVG path, drawn as lines on a grid of 24. Without one, the navigation has no item."""
    order: int = 0
    """Below 100 is for using the memory; from 100 on, for looking after it."""
    owner_only: bool = False
    enabled: Callable[[Memory], bool] = lambda _: True
    has_content: Callable[[Reader], bool] = lambda _: True
    """While it has none, the navigation has no item. It must be cheap."""
    waiting: Callable[[Reader], int] = lambda _: 0
    """A number to show beside the item. It is asked for on every page, so it must be cheap."""
    under: str | None = None
    """The page that links to it, if its own path does not begin with that."""
    routes: list[Route] = field(default_factory=list)

    @property
    def section(self) -> str:
        """The navigation item to mark: that of /system for a page at /system/model."""
        return self.path if self.icon else self.under or f"/{self.path.split('/')[1]}"

    @property
    def is_upkeep(self) -> bool:
        """It is for looking after the memory, so it may show secrets and shows no entry's text."""
        return self.order >= 100

    def get(self, path: str) -> Callable[[V], V]:
        return self._route("GET", path, None)

    def post(self, path: str, *, back: View | None = None) -> Callable[[V], V]:
        """If the form is refused, `back` shows it again, with the reason and what was sent.

        A page that the view answers with is moved to an address of its own.
        """
        return self._route("POST", path, back)

    def put(self, path: str) -> Callable[[V], V]:
        """For an upload by script: the view reads the body itself, and a refusal is JSON."""
        return self._route("PUT", path, None)

    def is_listed_for(self, caller: Caller, memory: Memory) -> bool:
        allowed = caller.is_owner or not self.owner_only
        return bool(self.icon) and allowed and self.enabled(memory)

    def _route(self, method: str, path: str, back: View | None) -> Callable[[V], V]:
        def add(view: V) -> V:
            self.routes.append(Route(method, path, view, back))
            return view

        return add


@cache
def all_pages() -> list[Page]:
    pages = (module.page for module in import_modules("munin_py.server.web.console.pages"))
    return sorted(pages, key=lambda page: page.order)
