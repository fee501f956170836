"""The bar above the page: the status, Enable and Stop, and a banner below them.

It has a websocket of its own, so it needs neither WebGL nor viser's panel, which can be folded,
scrolled or dragged out of sight.
"""

from collections.abc import Callable

from sure_reach.viewer.channel import Channel, Reply
from sure_reach.viewer.status import Status

_LONGEST_TEXT = 500


class Bar:
    """It calls back on the server's thread. Without `on_stop` there is no Stop button."""

    def __init__(self, on_stop: Callable[[], None] | None) -> None:
        self._on_stop, self.channel = on_stop, Channel(self._hear)
        self.on_enable: Callable[[], None] | None = None
        self.show(Status("starting", "calm"))

    def show(self, status: Status, banner: str = "", offers_enable: bool = False) -> None:
        texts = status._asdict() | {"banner": banner}
        buttons = {"stoppable": self._on_stop is not None, "offers_enable": offers_enable}
        self.channel.show({name: text[:_LONGEST_TEXT] for name, text in texts.items()} | buttons)

    def _hear(self, request: str | bytes, _: Reply) -> None:
        if request == "stop" and self._on_stop is not None:
            self._on_stop()
        elif request == "enable" and self.on_enable is not None:
            self.on_enable()
