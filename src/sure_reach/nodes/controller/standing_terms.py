"""The controller's task terms: from parameters, a scene file and the `obstacles` topic."""

import math
import time
from typing import Any

from rclpy.node import Node
from visualization_msgs.msg import Marker, MarkerArray

from sure_reach.arm.description import Arm
from sure_reach.control.executor import Executor
from sure_reach.control.marker_scene import FLOOR_KEY, Key, MarkerScene, is_same
from sure_reach.errors import SureReachError
from sure_reach.nodes.base.frames import Frames
from sure_reach.nodes.base.inbox import CatchAllInbox
from sure_reach.nodes.base.lasting import LastingMarkers
from sure_reach.nodes.base.parameters import Parameter
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.messages.basics import BILLION
from sure_reach.nodes.messages.obstacles import edit_of, obstacle_marker
from sure_reach.task.request import read_scene
from sure_reach.task.shapes import Box
from sure_reach.task.shapes.obstacle import Primitive, primitives_of
from sure_reach.task.task import Term
from sure_reach.task.terms.joints import COST_RANGE, JointSettings

_PAUSE = 5  # times the work of one message, before the next
SCENE_PARAMETERS = (
    Parameter("scene_file", "", "A file of obstacles that are there from the start."),
    Parameter("floor", False, "Whether moving links stay above `floor_height`.", live=True),
    Parameter("floor_height", 0.0, "The floor's z in the root frame.", "m", (-100, 100), live=True),
)
JOINT_PARAMETERS = (
    Parameter(
        "joints.<joint>.cost",
        1.0,
        "How many times its movement counts.",
        range=COST_RANGE,
        live=True,
    ),
    Parameter("joints.<joint>.locked", False, "Whether it stays where it is.", live=True),
    Parameter(
        "joints.<joint>.lower", -math.inf, "Narrows its range from below.", "rad or m", live=True
    ),
    Parameter(
        "joints.<joint>.upper", math.inf, "Narrows its range from above.", "rad or m", live=True
    ),
)

_FLOOR_SIZE = (20.0, 20.0, 1.0)
_REFRESH_PERIOD = 0.1
_READING_TIME = 0.1  # seconds of work on markers in a row, so that a flood cannot hold up `stop`
_LONGEST_BACKLOG = 2.0  # seconds, after which the queue may have overflowed
_TOO_FAST = "Obstacles come faster than they can be read."


class SceneDisplay:
    """Making a thousand markers takes several cycles, so those that have not changed are kept."""

    def __init__(self, node: Node, frame: str) -> None:
        self._topic = LastingMarkers(node, "scene")
        self._frame, self._paused_until = frame, 0.0
        self._shown: dict[Key, tuple[Primitive, Marker]] = {}
        self.unpublished: dict[Key, Primitive] | None = None

    def publish(self) -> None:
        if self.unpublished is None or time.monotonic() < self._paused_until:
            self._topic.repeat_if_due()
            return
        began, obstacles, self.unpublished = time.thread_time(), self.unpublished, None
        self._shown = {key: (item, self._marker(key, item)) for key, item in obstacles.items()}
        self._topic.show(marker for _, marker in self._shown.values())
        self._paused_until = time.monotonic() + _PAUSE * (time.thread_time() - began)

    def _marker(self, key: Key, obstacle: Primitive) -> Marker:
        shown, marker = self._shown.get(key, (None, None))
        return marker if is_same(obstacle, shown) else obstacle_marker(obstacle, key, self._frame)


class StandingTerms:
    """Keeps the executor's terms up to date, and publishes `scene`."""

    def __init__(self, node: BaseNode, arm: Arm, frames: Frames, executor: Executor) -> None:
        self._node, self._arm, self._frames, self._executor = node, arm, frames, executor
        node.declare(item.for_joint(name) for name in arm.joint_names for item in JOINT_PARAMETERS)
        _refuse_unknown_joint_parameters(node, arm)
        path = node.values["scene_file"]
        self._scene = MarkerScene(primitives_of(read_scene(path)) if path else ())
        self._revision = self._scene.revision
        self._heeded: dict[Key, Primitive] = dict(self._scene.obstacles)
        self._refusal: str | None = None
        self._behind_since: float | None = None
        self._inbox = CatchAllInbox(node, MarkerArray, "obstacles")
        self._display = SceneDisplay(node, arm.root)
        self.apply_values(node.values)
        node.every(_REFRESH_PERIOD, self._refresh)

    @property
    def objection(self) -> str | None:
        """Why the arm must not move: there is an obstacle that it would not avoid."""
        backlog = None if self._behind_since is None else _TOO_FAST
        return backlog or self._scene.fault or self._refusal

    def apply_values(self, values: dict[str, Any]) -> None:
        """Raises, and changes nothing, if the values don't fit the arm."""
        self._heed(values, self._heeded)

    def listen(self) -> None:
        self._read_markers()
        if self._revision != self._scene.revision:
            self._revision = self._scene.revision
            try:
                self._heed(self._node.values, dict(self._scene.obstacles))
                self._refusal = None
            except SureReachError as error:
                self._refusal = str(error)

    def _read_markers(self) -> None:
        began, worked = time.monotonic(), time.thread_time()
        may_have_overflowed = began > (self._behind_since or began) + _LONGEST_BACKLOG
        while True:
            is_late = time.thread_time() > worked + _READING_TIME
            if not (messages := self._inbox.take_next()):
                self._behind_since = None
                return
            if may_have_overflowed:  # noted first, or it would undo a DELETEALL that ends the flood
                self._scene.note_loss(_TOO_FAST)
                may_have_overflowed = False
            for message in messages:
                edits = (edit_of(marker, self._frames) for marker in message.markers)
                self._scene.apply(self._now(), edits)
            if is_late:
                break
        self._behind_since = self._behind_since or began

    def _refresh(self) -> None:
        self._inbox.fit_publishers()
        self.listen()  # first, since a waiting message may renew a lifetime
        self._scene.refresh(self._now())
        self._display.publish()

    def _heed(self, values: dict[str, Any], obstacles: dict[Key, Primitive]) -> None:
        floor = _floor(values["floor_height"]) if values["floor"] else {}
        avoided = [*obstacles.values(), *floor.values()]  # both, if a marker has the floor's key
        self._executor.set_terms([*avoided, *_joint_terms(self._arm, values)])
        self._heeded, self._display.unpublished = obstacles, obstacles | floor

    def _now(self) -> float:
        return float(self._node.get_clock().now().nanoseconds / BILLION)


def _floor(height: float) -> dict[Key, Primitive]:
    return {FLOOR_KEY: Box((0, 0, height - _FLOOR_SIZE[2] / 2), _FLOOR_SIZE, name="the floor")}


def _joint_terms(arm: Arm, values: dict[str, Any]) -> list[Term]:
    terms: list[Term] = []
    for joint in arm.joint_names:
        given = (values[parameter.for_joint(joint).name] for parameter in JOINT_PARAMETERS)
        terms += JointSettings(*given).terms(joint)
    return terms


def _refuse_unknown_joint_parameters(node: BaseNode, arm: Arm) -> None:
    """A lock with a typing error must not leave a broken joint free to move."""
    for name in node.undeclared_parameters():
        if name.startswith("joints."):
            raise SureReachError(
                f"There is no parameter {name}: the joints are {', '.join(arm.joint_names)}, "
                "and each has cost, locked, lower and upper."
            )
