"""What the arm's page and the ball's page stand on."""

import html
import math
import time
from collections import deque
from collections.abc import Callable, Coroutine, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sure_reach.arrays import Floats
from sure_reach.viewer.bar import Bar
from sure_reach.viewer.fields import Fields, Form, Row, Taker
from sure_reach.viewer.server import listen, start_viser, stop_viser
from sure_reach.viewer.status import Status

Colour = tuple[int, int, int]
Listener = Callable[[Any], Coroutine[Any, Any, None]]

_GRID = (62, 71, 88)
_FIELD_OF_VIEW = 0.7  # radians, from top to bottom
_NOTICE_TIME = 5.0  # seconds
_MOST_WAITING = 1000  # inputs


class Site:
    """All open pages show the same. Pages are changed on one thread, which calls `take_inputs`.

    Only `on_stop` is called on another, so that it waits for nothing.
    """

    def __init__(self, host: str, port: int, on_stop: Callable[[], None] | None = None) -> None:
        self._inputs: deque[tuple[Callable[[Any], None], Any]] = deque(maxlen=_MOST_WAITING)
        self._notice, self._notice_ends = "", 0.0
        self._bar, self._fields = Bar(on_stop), Fields()
        listener = listen(host, port)
        bound, self.port = listener.getsockname()[:2]
        name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(bound, bound)
        self.address = f"http://{f'[{name}]' if ':' in name else name}:{self.port}"
        parts = {"bar": self._bar.channel, "fields": self._fields.channel}
        self.server = start_viser(listener, host, parts)
        self.scene = self.server.scene
        self.gui: Any = self.server.gui  # its annotations make each field's value read-only
        self._furnish()

    @property
    def is_watched(self) -> bool:
        return self._bar.channel.is_watched

    def relay(self, callback: Callable[[Any], None]) -> Listener:
        """A callback for viser. It passes on what a person did, and not the echo of our changes."""
        return self._listener(callback, lambda event: event)

    def relay_value(self, callback: Callable[[Any], None]) -> Listener:
        """The same with a field's value as it was entered: by its turn, it may be overwritten."""
        return self._listener(callback, lambda event: event.target.value)

    def add_fields(self, form: Form, *takers: Taker) -> Row:
        return self._fields.add(self.gui, form, takers)

    def take_inputs(self) -> None:
        self._fields.update()  # first, since the click that leaves a field may select another thing
        while self._inputs:
            callback, event = self._inputs.popleft()
            callback(event)

    def show_status(self, status: Status, banner: str = "", offers_enable: bool = False) -> None:
        if time.monotonic() < self._notice_ends:
            status = Status(status.state, "bad", self._notice)
        self._bar.show(status, banner, offers_enable)

    def on_enable(self, callback: Callable[[], None]) -> None:
        self._bar.on_enable = lambda: self._inputs.append((lambda _: callback(), None))

    def notify(self, sentence: str) -> None:
        """Say for a few seconds why something that was asked for did not happen."""
        self._notice, self._notice_ends = sentence, time.monotonic() + _NOTICE_TIME

    def frame(self, centre: Floats, radius: float, towards_camera: Floats) -> None:
        """Start the camera where a ball of this radius fills the picture."""
        distance = radius / math.tan(_FIELD_OF_VIEW / 2)
        offset = distance * towards_camera / np.linalg.norm(towards_camera)
        camera = self.server.initial_camera
        camera.look_at, camera.position, camera.fov = centre, centre + offset, _FIELD_OF_VIEW
        camera.near = radius / 50

        @self.server.on_client_connect
        def step_back_in_a_narrow_window(client: Any) -> None:
            if 0 < (aspect := client.camera.aspect) < 1:
                client.camera.position = centre + offset / aspect
                client.camera.look_at = centre

    def add_grid(self, radius: float, centre: Floats, wxyz: Floats) -> None:
        """Squares of 10 cm, for an arm of the usual size."""
        cell = 10.0 ** round(math.log10(radius / 7))
        half = math.ceil(radius / cell)
        rows = [[(-half, row, 0), (half, row, 0)] for row in range(-half, half + 1)]
        lines = cell * np.vstack([rows, np.array(rows)[..., [1, 0, 2]]])
        self.scene.add_line_segments(
            "/grid",
            lines,
            _GRID,
            thickness=1,
            thickness_units="screen",
            wxyz=wxyz,
            position=centre,
        )

    def close(self) -> None:
        stop_viser(self.server)

    def _listener(self, callback: Callable[[Any], None], read: Callable[[Any], Any]) -> Listener:
        async def hear(event: Any) -> None:
            if event.client is not None:
                self._inputs.append((callback, read(event)))

        return hear

    def _furnish(self) -> None:
        self.gui.configure_theme(
            dark_mode=True, show_logo=False, show_share_button=False, brand_color=(60, 130, 220)
        )
        self.gui.main_panel.dock_right()
        self.gui.main_panel.set_width(320)
        self.scene.configure_environment_map(None)
        self.scene.configure_default_lights(enabled=False, cast_shadow=False)
        self.scene.add_light_hemisphere(
            "/sky", ground_color=(90, 95, 110), intensity=1.4, position=(0, 0, 1)
        )
        self.scene.add_light_directional("/sun", intensity=1.8, position=(1, -2, 2.5))


def linear(colours: ArrayLike) -> NDArray[np.uint8]:
    """viser takes a table of colours as linear light, though a single one as sRGB."""
    return np.round(255 * (np.asarray(colours) / 255) ** 2.2).astype(np.uint8)


def paragraph(text: str) -> str:
    """HTML for the panel, in which `text` stays text."""
    return _block(html.escape(text))


def legend(entries: Iterable[tuple[Colour, str]]) -> str:
    return _block(
        "<br>".join(
            f'<span style="color: rgb{colour}">●</span> {html.escape(text)}'
            for colour, text in entries
        )
    )


def _block(content: str) -> str:
    style = "margin: 0 0.8em 0.7em; font-size: 0.8em; line-height: 1.4; overflow-wrap: anywhere"
    return f'<div style="{style}">{content}</div>'
