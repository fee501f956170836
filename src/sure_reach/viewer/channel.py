"""A websocket beside viser's, for the parts of the page that are our own."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from websockets.asyncio.server import ServerConnection, broadcast
from websockets.exceptions import ConnectionClosed

Reply = Callable[[dict[str, Any]], None]


class Channel:
    """Every page has the latest state. `on_request` is called on the server's thread."""

    def __init__(self, on_request: Callable[[str | bytes, Reply], None]) -> None:
        self._on_request = on_request
        self._pages: set[ServerConnection] = set()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._shown = "{}"

    @property
    def is_watched(self) -> bool:
        return bool(self._pages)

    def show(self, state: dict[str, Any]) -> None:
        if (shown := json.dumps(state)) != self._shown:
            self._shown = shown
            self._send(self._pages, shown)

    async def serve(self, page: ServerConnection) -> None:
        self._loop = asyncio.get_running_loop()
        self._pages.add(page)
        with suppress(ConnectionClosed):
            await page.send(self._shown)
            async for request in page:
                self._on_request(request, partial(self._reply, page))
        self._pages.remove(page)

    def _reply(self, page: ServerConnection, answer: dict[str, Any]) -> None:
        self._send({page}, json.dumps(answer))

    def _send(self, pages: set[ServerConnection], text: str) -> None:
        if self._loop is not None:
            self._loop.call_soon_threadsafe(broadcast, pages, text)
