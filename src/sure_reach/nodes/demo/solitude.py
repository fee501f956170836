"""The demo's check that no other arm shares its ROS domain."""

import os

from diagnostic_msgs.msg import DiagnosticStatus

from sure_reach.errors import SureReachError
from sure_reach.nodes.base import qos
from sure_reach.nodes.demo.stage import Stage
from sure_reach.nodes.messages.diagnostics import values_of

_FIRST_LOOK = 0.4  # seconds


class Solitude:
    """Random targets must never get to a real arm, nor simulated joint states to its nodes.

    Make it before any node is started. Discovery can be slow, so it goes on watching, and any
    later `Stage.wait` may raise.
    """

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._has_heard_simulator = self._is_confirmed = False
        if stage.wait(self._count, _FIRST_LOOK):
            raise _refusal()
        stage.node.create_subscription(DiagnosticStatus, "drive_status", self._hear, qos.SENSOR)

    def confirm(self) -> None:
        """Wait until the one drive that is there has said that it is simulated."""
        self._stage.wait(lambda: self._has_heard_simulator)
        self._is_confirmed = True  # from here on, the controller itself halts for a rival

    def _count(self) -> int:
        return int(max(map(self._stage.node.count_publishers, ("drive_status", "reach_status"))))

    def _hear(self, message: DiagnosticStatus) -> None:
        is_hardware = values_of(message).get("hardware") == "true"
        if is_hardware or (not self._is_confirmed and self._count() > 1):
            raise _refusal()
        self._has_heard_simulator = True


def _refusal() -> SureReachError:
    return SureReachError(
        f"Another arm's nodes run on ROS domain {os.environ.get('ROS_DOMAIN_ID') or 0}. "
        "End them, or set another ROS_DOMAIN_ID for the demo."
    )
