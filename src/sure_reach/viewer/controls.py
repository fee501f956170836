"""What the arm's page can ask for."""

from typing import Any, Protocol

from sure_reach.api.client.preview import Preview
from sure_reach.arrays import Floats
from sure_reach.control.marker_scene import Key
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.task import Term


class Controls(Protocol):
    """These only ask. The page shows the outcome once the system reports it."""

    previewed: Preview | None  # what `go` would run

    @property
    def only_previews(self) -> bool: ...

    def aim(self, goal: Any) -> None: ...

    def preview(self, goal: Any, *terms: Term) -> None: ...

    def preview_again(self) -> None: ...

    def go(self) -> None: ...

    def enable(self) -> None: ...

    def is_own(self, id_: str) -> bool: ...

    def send_next_target(self, position: Floats) -> None: ...

    def withdraw_next_target(self) -> None: ...

    def place_obstacle(self, key: Key, obstacle: Primitive) -> None: ...

    def remove_obstacle(self, key: Key) -> None: ...

    def set_joint(self, joint: str, setting: str, value: float | bool) -> None: ...
