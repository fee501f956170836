"""The simulator's obstacles, which come from `scene`, and the truth that it tells about them."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from sure_reach.control.marker_scene import are_same
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.messages.marker_bytes import markers_of
from sure_reach.nodes.messages.obstacles import (
    Complain,
    held_of,
    obstacle_marker,
    replacing_markers,
    scene_of,
)
from sure_reach.nodes.messages.statuses import diagnostic
from sure_reach.simulation.layout import Layout
from sure_reach.task.shapes.obstacle import Primitive

if TYPE_CHECKING:
    from sure_reach.simulation.arm import SimulatedArm

_TELLING_PERIOD = 0.1


class SceneReader:
    """Reads on a side thread, since 10,000 markers take seconds, and the arm must go on."""

    def __init__(self, node: BaseNode, arm: "SimulatedArm") -> None:
        self._node, self._arm, self._worker = node, arm, ThreadPoolExecutor(1)
        self._newest = self._read = b""
        self._reading: Future[tuple[Layout, list[Primitive]]] | None = None
        node.create_subscription(MarkerArray, "scene", self._hear, qos.LATCHED, raw=True)
        self._wake = node.waker(self._go_on)

    def _hear(self, message: bytes) -> None:
        self._newest = message
        self._go_on()

    def _go_on(self) -> None:
        if (reading := self._reading) is not None and reading.done():
            self._reading = None
            self._wake()  # for a newer one, even if this raises
            self._arm.set_obstacles(*reading.result())
        if self._reading is None and self._newest is not self._read:
            if self._newest != self._read:
                self._reading = self._worker.submit(_scene_in, self._newest, self._node.complain)
                self._reading.add_done_callback(self._wake)
            self._read = self._newest


def _scene_in(serialized: bytes, complain: Complain) -> tuple[Layout, list[Primitive]]:
    message = markers_of(serialized)
    standing, held = scene_of(message, complain), held_of(message, complain)
    return Layout(standing.values()), list(held.values())


class ObjectsTopic:
    def __init__(self, node: BaseNode, arm: "SimulatedArm") -> None:
        self._arm = arm
        self._objects = node.create_publisher(MarkerArray, "true_objects", qos.LATCHED)
        self._told: tuple[list[str], list[Primitive]] = [], []
        self._objects.publish(replacing_markers([]))
        node.every(_TELLING_PERIOD, self._tell_objects)

    def _tell_objects(self) -> None:
        held, parts = self._arm.held(), self._arm.moved_objects()
        if held != self._told[0] or not are_same(parts, self._told[1]):
            self._told, root = (held, parts), self._arm.body.arm.root
            markers = (
                obstacle_marker(part, ("held" if part.name in held else "free", number), root)
                for number, part in enumerate(parts)
            )
            self._objects.publish(replacing_markers(markers))


class ContactsTopic:
    def __init__(self, node: BaseNode, arm: "SimulatedArm") -> None:
        self._node, self._arm = node, arm
        self._contacts = node.create_publisher(DiagnosticArray, "true_contacts", qos.LOSSLESS)
        node.every(_TELLING_PERIOD, self._tell_contacts)

    def _tell_contacts(self) -> None:
        """The watch for them takes time, so it begins with the first subscriber."""
        if self._contacts.get_subscription_count():
            contacts = [
                diagnostic(contact.link, contact.other, {"depth_m": contact.depth})
                for contact in self._arm.take_contacts()
            ]
            header = Header(stamp=self._node.stamp())
            self._contacts.publish(DiagnosticArray(header=header, status=contacts))
