"""The joints and the scene, which a client reads only when it is asked for them."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator, Sequence

from rclpy.node import Node
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Int32MultiArray
from visualization_msgs.msg import MarkerArray

from sure_reach.api.client.link import Entries, Names
from sure_reach.arm.description import Arm
from sure_reach.control.marker_scene import RECEIPT_NAMESPACE, Key
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.lasting import ChangesInbox
from sure_reach.nodes.messages.basics import BILLION
from sure_reach.nodes.messages.joints import positions_of
from sure_reach.nodes.messages.marker_bytes import PlainMarker, PlainMarkers, bytes_of
from sure_reach.nodes.messages.obstacles import (
    deletion_marker,
    held_of,
    name_of,
    obstacle_marker,
    scene_of,
)
from sure_reach.task.failure import StoppedError
from sure_reach.task.shapes.mesh import Mesh
from sure_reach.task.shapes.obstacle import Primitive

_OLDEST_JOINTS = 2.0  # seconds
_LONGEST_EDIT = 60.0  # seconds; the largest mesh takes several
_REPEAT = 1.0  # seconds, after which a receipt is asked for again
_POLL = 0.0002  # seconds at first


class Joints:
    def __init__(self, node: Node, topic: str, arm: Arm) -> None:
        self._inbox = Inbox(node, JointState, topic, qos.SENSOR_BACKLOG, raw=True)
        self._names, self._lock = arm.joint_names, threading.Lock()
        self._positions: dict[str, float] = {}
        self._times: dict[str, float] = {}

    def are_fresh(self) -> bool:
        """It reads what has come. Of the messages with the same length, only the last is opened."""
        with self._lock:
            taken = self._inbox.take_with_info()
            newest = {len(data): at for at, (data, _) in enumerate(taken)}
            for data, info in (
                taken[at] for at in sorted({*newest.values(), *range(len(taken))[-8:]})
            ):
                self._positions |= (
                    positions := positions_of(deserialize_message(data, JointState))
                )
                self._times |= dict.fromkeys(positions, info["received_timestamp"] / BILLION)
            oldest = min(self._times.get(name, 0.0) for name in self._names)
            return time.time() - oldest < _OLDEST_JOINTS

    def read(self) -> dict[str, float]:
        if not self.are_fresh():
            raise StoppedError(
                f"No joint states are coming on {self._inbox.subscription.topic_name}."
            )
        return dict(self._positions)


class SceneEditor:
    """Each edit ends with a receipt, which the controller confirms once `scene` shows it."""

    def __init__(self, node: Node, check: Callable[[], None]) -> None:
        self._check, self._lock = check, threading.Lock()
        self._obstacles = node.create_publisher(MarkerArray, "obstacles", qos.LOSSLESS)
        self._receipts = Inbox(node, Int32MultiArray, "receipts", qos.LATCHED_LOSSLESS)
        self._scenes = ChangesInbox(node, "scene")
        self._revision, self._shown = -1, PlainMarkers([])
        self._entries: Entries | None = None  # of that, once they are asked for

    def edit(self, arm: Arm, deleted: Sequence[Key], added: Entries) -> None:
        markers = [deletion_marker(key) for key in deleted]
        for key, (part, is_held) in added.items():
            marker = obstacle_marker(_sendable(part), key, arm.tip * is_held)
            markers.append(marker._replace(frame_locked=True) if is_held else marker)
        with self._lock:
            self._confirmed(markers)

    def names(self) -> Names:
        with self._lock:
            self._catch_up()
            return {
                (at.ns, at.id): (name_of(at), at.frame_locked) for at in self._shown.markers[1:]
            }

    def entries(self) -> Entries:
        """A mesh whose file is on another computer is left out."""
        with self._lock:
            self._catch_up()
            if self._entries is None:
                standing, held = (read(self._shown, str) for read in (scene_of, held_of))  # type: ignore[arg-type]
                self._entries = {key: (at, key in held) for key, at in (standing | held).items()}
            return self._entries

    def _catch_up(self) -> None:
        revision = self._confirmed([])
        for _ in self._polls():
            for shown in self._scenes.take():
                self._revision, self._shown, self._entries = int(shown.markers[0].text), shown, None
            if self._revision >= revision:
                return

    def _confirmed(self, markers: list[PlainMarker]) -> int:
        """Send them, and return the revision of `scene` that follows them."""
        receipt = deletion_marker((RECEIPT_NAMESPACE, secrets.randbits(31)))
        self._obstacles.publish(bytes_of([*markers, receipt]))
        repeats, polls = 1, self._polls()
        while not (found := [at for at in self._receipts.take() if receipt.id in at.data[1:]]):
            if next(polls) > repeats * _REPEAT:  # others' may have crowded it out
                self._obstacles.publish(bytes_of([receipt]))
                repeats += 1
        return int(found[0].data[0])

    def _polls(self) -> Iterator[float]:
        """The seconds so far, at once and then after ever longer pauses, until it gives up."""
        began = time.monotonic()
        while (waited := time.monotonic() - began) < _LONGEST_EDIT:
            self._check()
            yield waited
            time.sleep(max(_POLL, waited / 20))
        raise StoppedError("The motor_controller does not confirm the scene.")


def _sendable(part: Primitive) -> Primitive:
    """The controller may run on a computer that lacks a mesh's file."""
    if isinstance(part, Mesh) and part.file:
        return Mesh(part.triangles, part.position, part.orientation, name=part.name)
    return part
