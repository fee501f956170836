"""The node that serves the browser view."""

import os
import threading
import webbrowser

from sure_reach.errors import require_extra
from sure_reach.nodes.base.parameters import MODEL, Parameter
from sure_reach.nodes.base.runtime import BaseNode, run
from sure_reach.nodes.messages.basics import BILLION

PARAMETERS = (
    MODEL,
    Parameter(
        "host",
        "127.0.0.1",
        "The address to listen on. Whoever can reach it can command the arm.",
    ),
    Parameter(
        "port", 8080, "If it is in use, the next free one is taken. 0 means any.", range=(0, 65535)
    ),
    Parameter("open_browser", False, "Whether to open the page, where there is a desktop."),
    Parameter("ball", False, "Whether to show a ball task instead of an arm."),
    Parameter("controller", "motor_controller", "The node that has the joints' parameters."),
)
UPDATES_A_SECOND = 40  # a timer that is late skips a turn, and 30 must remain
_UNWATCHED_A_SECOND = 10


class Viewer(BaseNode):
    def __init__(self) -> None:
        from sure_reach.nodes.page.arm import ArmFeed
        from sure_reach.nodes.page.ball import BallFeed

        super().__init__("viewer", PARAMETERS)
        # An empty host would mean every interface.
        host, port = self.values["host"] or "127.0.0.1", self.values["port"]
        self._feed = (BallFeed if self.values["ball"] else ArmFeed)(self, host, port)
        site = self._feed.site
        moved = f"Port {port} is in use. " if port not in (0, site.port) else ""
        print(f"{moved}The viewer is at {site.address}", flush=True)
        if self.values["open_browser"]:
            _open_in_browser(site.address)
        self._timer = self.every(1 / UPDATES_A_SECOND, self._update)

    def destroy_node(self) -> None:
        self._feed.site.close()
        super().destroy_node()

    def _update(self) -> None:
        site = self._feed.site
        with site.server.atomic():
            site.take_inputs()
            self._feed.update()
        site.server.flush()  # or viser waits for more, and merges two updates into one
        rate = UPDATES_A_SECOND if site.server.get_clients() else _UNWATCHED_A_SECOND
        self._timer.timer_period_ns = BILLION // rate


def _open_in_browser(address: str) -> None:
    """Without a desktop, Python would start a text browser in the demo's terminal."""
    if any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")):
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()


def main() -> int:
    require_extra("viser", "viewer")
    return run(Viewer)
