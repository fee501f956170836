"""The bar above the page: the status, and Stop.

It has a websocket of its own, so it needs neither WebGL nor viser's panel, which can be folded,
scrolled or dragged out of sight.
"""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from typing import Literal, NamedTuple

from websockets.asyncio.server import ServerConnection, broadcast
from websockets.exceptions import ConnectionClosed

BAR_PATH = "/bar"
_LONGEST_TEXT = 500


class Status(NamedTuple):
    state: str
    mood: Literal["calm", "busy", "good", "bad"]
    detail: str = ""


class Bar:
    """`on_stop` is called on the server's thread. Without it there is no Stop button."""

    def __init__(self, on_stop: Callable[[], None] | None) -> None:
        self._on_stop = on_stop
        self._pages: set[ServerConnection] = set()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._shown = ""
        self.show(Status("starting", "calm"))

    @property
    def is_watched(self) -> bool:
        return bool(self._pages)

    def show(self, status: Status) -> None:
        texts = {name: text[:_LONGEST_TEXT] for name, text in status._asdict().items()}
        shown = json.dumps(texts | {"stoppable": self._on_stop is not None})
        if shown != self._shown:
            self._shown = shown
            if self._loop is not None:
                self._loop.call_soon_threadsafe(broadcast, self._pages, shown)

    async def serve(self, page: ServerConnection) -> None:
        self._loop = asyncio.get_running_loop()
        self._pages.add(page)
        with suppress(ConnectionClosed):
            await page.send(self._shown)
            async for request in page:
                if request == "stop" and self._on_stop is not None:
                    self._on_stop()
        self._pages.remove(page)


def page_with_bar() -> str:
    page = (files("viser") / "client/build/index.html").read_text("utf-8")
    bar = (files("sure_reach.viewer") / "bar.html").read_text("utf-8")
    head, body_tag, body = page.rpartition("<body>")
    return head.replace("<title>Viser", "<title>sure_reach") + body_tag + bar + body
