"""What the arm's page can ask for, and what it is told of the joints."""

from typing import Protocol

from sure_reach.arrays import Floats
from sure_reach.control.marker_scene import Key
from sure_reach.task.shapes.obstacle import Primitive


class Controls(Protocol):
    """These only ask. The page shows the outcome once the system reports it."""

    def send_target(self, position: Floats) -> None: ...

    def send_next_target(self, position: Floats) -> None: ...

    def withdraw_next_target(self) -> None: ...

    def place_obstacle(self, key: Key, obstacle: Primitive) -> None: ...

    def remove_obstacle(self, key: Key) -> None: ...

    def set_joint(self, joint: str, setting: str, value: float | bool) -> None: ...
