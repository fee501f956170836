"""The bar above the page: the status, and Stop.

It has a websocket of its own, so it needs neither WebGL nor viser's panel, which can be folded,
scrolled or dragged out of sight.
"""

from collections.abc import Callable

from sure_reach.viewer.channel import Channel, Reply
from sure_reach.viewer.status import Status

_LONGEST_TEXT = 500


class Bar:
    """`on_stop` is called on the server's thread. Without it there is no Stop button."""

    def __init__(self, on_stop: Callable[[], None] | None) -> None:
        self._on_stop, self.channel = on_stop, Channel(self._hear)
        self.show(Status("starting", "calm"))

    def show(self, status: Status) -> None:
        texts = {name: text[:_LONGEST_TEXT] for name, text in status._asdict().items()}
        self.channel.show(texts | {"stoppable": self._on_stop is not None})

    def _hear(self, request: str | bytes, _: Reply) -> None:
        if request == "stop" and self._on_stop is not None:
            self._on_stop()
