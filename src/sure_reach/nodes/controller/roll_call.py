"""The controller's check that the stack has one node of each kind."""

from diagnostic_msgs.msg import DiagnosticStatus

from sure_reach.errors import SureReachError
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.peers import Peers
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.messages.statuses import (
    HEARTBEAT_PERIOD,
    Heartbeat,
    heartbeat_message,
    heartbeat_of,
)

_DRIVE = "arm_simulation or hardware_bridge"


class RollCall:
    """Sends the controller's heartbeat, and hears the others'."""

    def __init__(self, node: BaseNode) -> None:
        self._node, self._stops, self._is_ending = node, 0, False
        self.halts = self._drive_halts = 0
        self._peers = {kind: Peers() for kind in ("posture_memory", "motor_controller", _DRIVE)}
        self._inbox = Inbox(node, DiagnosticStatus, "heartbeat", qos.SENSOR)
        self._heart = node.create_publisher(DiagnosticStatus, "heartbeat", qos.RELIABLE)
        node.every(HEARTBEAT_PERIOD, self._beat)

    @property
    def has_heard_posture_memory(self) -> bool:
        return self._peers["posture_memory"].ever_heard

    def count_stop(self) -> None:
        self._stops, self.halts = self._stops + 1, self.halts + 1
        self._beat()

    def announce_end(self) -> None:
        """The bridge brakes sooner on hearing this than by our paths."""
        self._is_ending = True
        self._beat()

    def hear_drive(self, now: float, instance: str, halts: int) -> None:
        is_new = self._peers[_DRIVE].ever_heard and halts != self._drive_halts
        self._peers[_DRIVE].hear(now, instance)
        self._drive_halts = halts
        if is_new:
            self.halts += 1
            self._beat()

    def listen(self, now: float) -> None:
        for message in self._inbox.take():
            try:
                beat = heartbeat_of(message)
            except SureReachError as error:
                self._node.complain(str(error))
                continue
            if beat.node in self._peers:
                self._peers[beat.node].hear(now, beat.instance)

    def objection(self, now: float) -> str | None:
        """Why the arm must not move, if so. The reach loop itself notices a missing drive."""
        for kind, peers in self._peers.items():
            if peers.running(now) > 1:
                return f"More than one {kind} is running here. End one, or give it a namespace."
        if not self._peers["posture_memory"].running(now):
            return "No heartbeat is coming from posture_memory, so targets get no answer."
        return None

    def _beat(self) -> None:
        beat = Heartbeat(
            "motor_controller", self._node.instance, self._stops, self._is_ending, self.halts
        )
        self._heart.publish(heartbeat_message(beat))
