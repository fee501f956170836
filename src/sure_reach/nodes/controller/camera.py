"""The topic `obstacle_cloud`: a camera's newest cloud, less what the controller knows already."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sensor_msgs.msg import JointState, PointCloud2

from sure_reach.arm.side_joints import side_joints_of
from sure_reach.arrays import Bools, Floats
from sure_reach.body.body import Body
from sure_reach.control.jobs import aside
from sure_reach.control.joint_history import JointHistory
from sure_reach.control.marker_scene import CLOUD_KEY
from sure_reach.control.scene import Scene
from sure_reach.control.warm_up import warm_up_clouds
from sure_reach.geometry.cloud_filter import PADDING, on_arm, on_obstacles, without
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.frames import Frames
from sure_reach.nodes.base.inbox import CatchAllInbox
from sure_reach.nodes.base.parameters import Parameter
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.messages.basics import BILLION, nanoseconds_of
from sure_reach.nodes.messages.clouds import points_in
from sure_reach.nodes.messages.joints import positions_of
from sure_reach.nodes.messages.obstacles import prepare
from sure_reach.task.failure import RejectedError
from sure_reach.task.shapes.cloud import RADIUS, Cloud
from sure_reach.task.shapes.obstacle import Primitive, primitives_of
from sure_reach.task.task import Term
from sure_reach.task.values import placed

CLOUD_PARAMETERS = (
    Parameter(
        "cloud_radius",
        RADIUS,
        "The radius of the ball about each point of `obstacle_cloud`.",
        "m",
        (0.001, 0.5),
        live=True,
    ),
    Parameter(
        "cloud_padding",
        PADDING,
        "Its points this near the arm, a held object or a known obstacle are left out.",
        "m",
        (0, 0.2),
        live=True,
    ),
)
_NAME = CLOUD_KEY[0]
_PERIOD = 0.1  # seconds between two clouds that are heeded: each costs a check of the path
_REORDERING = BILLION  # nanoseconds by which one subscription's copy may trail another's


@dataclass(frozen=True, eq=False)
class _Picture:
    """A message, and how things stood when it was taken."""

    message: PointCloud2
    pose: Floats
    positions: dict[str, float]
    held: tuple[Primitive, ...]
    sizes: tuple[float, float]  # the radius and the padding
    whole: tuple[Cloud, Bools] | None = None  # all its points, and which voxels are on the arm


class Camera:
    """Clouds are read on a side thread. `cloud` is another object after each change."""

    def __init__(
        self, node: BaseNode, body: Body, frames: Frames, on_done: Callable[..., None]
    ) -> None:
        self._node, self._body, self._frames, self._on_done = node, body, frames, on_done
        self._history = JointHistory([*body.arm.joint_names, *side_joints_of(body.arm)])
        self._inbox = CatchAllInbox(node, PointCloud2, _NAME, qos.NEWEST)
        self._message: PointCloud2 | None = None  # it awaits its frame, or the joints
        self._sent_at, self._due = 0, 0.0
        self._picture: _Picture | None = None
        self._known: list[Primitive] = []  # the obstacles that were left out of it
        self._scene: Scene | None = None  # whose obstacles those are
        self._awaited: Iterable[Term] | None = None  # the terms of a request that waits
        self._coming: list[Primitive] = []  # their obstacles
        self._ready_at = 0  # the round that leaves those out
        self._rounds = 0  # each looks for a new cloud or a changed scene, and may begin a job
        self._job: Future[tuple[_Picture, Cloud]] | None = None
        self.cloud: Cloud | None = None
        self.fault: str | None = None
        warm_up_clouds(body)

    @property
    def finished(self) -> int:
        """The number of the last round whose outcome is in `cloud` or `fault`."""
        return self._rounds - (self._job is not None)

    def fit_publishers(self) -> None:
        self._inbox.fit_publishers()

    def observe(self, messages: list[JointState]) -> None:
        for message in messages:
            self._history.add(nanoseconds_of(message.header.stamp) / BILLION, positions_of(message))

    def listen(self, scene: Scene) -> None:
        try:
            if self._job is not None and self._job.done():
                job, self._job = self._job, None
                self._picture, cloud = job.result()
                self.cloud, self.fault = cloud if len(cloud.points) else None, None
            if self._job is None and time.monotonic() >= self._due:
                self._rounds += 1
                self._begin(scene)
        except Exception as error:  # whatever it is, there are points that would not be avoided
            cause = error if isinstance(error, RejectedError) else f"Reading it gave {error!r}."
            self.fault = (
                f"The cloud on {_NAME} cannot be understood. {cause} "
                "Send a good one, or an empty one."
            )

    def catch_up(self, scene: Scene) -> int:
        """Have the next round begin as soon as it can, and return its number."""
        number, self._due = self._rounds + 1, 0.0
        if self._job is None:
            self.listen(scene)
        return number

    def is_ready_for(self, own: Iterable[Term], scene: Scene) -> bool:
        """Whether a request's own obstacles have been left out. If not, that is seen to."""
        if own is not self._awaited:
            self._awaited, self._coming, self._scene = own, primitives_of(own), None
            self._ready_at = 0
            if self._coming and (self._job is not None or self.cloud is not None):
                self._ready_at = self.catch_up(scene)
        if self.finished < self._ready_at:
            return False
        self._awaited, self._coming, self._scene = None, [], None
        self._due = 0.0  # what the last request's own obstacles hid must come back at once
        return True

    def _begin(self, scene: Scene) -> None:
        for message, sent_at in self._inbox.take_next():
            if not sent_at or not 0 <= self._sent_at - sent_at < _REORDERING:
                self._message, self._sent_at = message, sent_at
        radius, padding = (self._node.values[item.name] for item in CLOUD_PARAMETERS)
        if self._message is not None:
            self._picture = None
            if self._history.has(self._body.arm.joint_names):
                self._due = time.monotonic() + _PERIOD
                picture = self._picture_of(self._message, scene, (radius, padding))
                self._message, self._known = None, []
                self._filter(picture, scene)
        elif self._picture is not None and self._picture.sizes != (radius, padding):
            self._filter(replace(self._picture, sizes=(radius, padding), whole=None), scene)
        elif self._picture is not None and scene is not self._scene:
            self._scene = scene
            if self._coming or set(self._known_in(scene)) != set(self._known):
                self._filter(self._picture, scene)

    def _picture_of(
        self, message: PointCloud2, scene: Scene, sizes: tuple[float, float]
    ) -> _Picture:
        pose = self._frames.pose_of(message.header) if len(message.data) else np.eye(4)
        positions = self._history.at(nanoseconds_of(message.header.stamp) / BILLION)
        return _Picture(message, pose, positions, scene.held, sizes)

    def _known_in(self, scene: Scene) -> list[Primitive]:
        """What has been picked up since the picture was taken still explains its points."""
        given = set(primitives_of(scene.terms))
        known = [*scene.obstacles, *self._coming, *(item for item in self._known if item in given)]
        return [item for item in dict.fromkeys(known) if not _is_ours(item)]

    def _filter(self, picture: _Picture, scene: Scene) -> None:
        self._scene, self._known = scene, self._known_in(scene)
        self._picture = None
        self._job = aside(partial(_filtered, self._body, picture, self._known))
        self._job.add_done_callback(self._on_done)


def _is_ours(obstacle: Primitive) -> bool:
    return isinstance(obstacle, Cloud) and obstacle.name == _NAME


def _filtered(body: Body, picture: _Picture, known: list[Primitive]) -> tuple[_Picture, Cloud]:
    radius, padding = picture.sizes
    if picture.whole is None:
        cloud = placed(Cloud(points_in(picture.message), radius, name=_NAME), picture.pose)
        own = on_arm(cloud, body, picture.positions, picture.held, padding)
    else:
        cloud, own = picture.whole
    prepare([rest := without(cloud, own | on_obstacles(cloud, known, padding))])
    return replace(picture, whole=(cloud, own)), rest
