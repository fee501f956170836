"""The controller's task terms: from parameters, a scene file, markers and a camera."""

import math
import time
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any, NamedTuple

from visualization_msgs.msg import MarkerArray

from sure_reach.arm.description import Arm
from sure_reach.body.body import Body
from sure_reach.control.executor import Executor
from sure_reach.control.marker_scene import CLOUD_KEY, FLOOR_KEY, Edit, Key, MarkerScene
from sure_reach.control.scene import Scene
from sure_reach.errors import SureReachError
from sure_reach.nodes.base.budget import Budget
from sure_reach.nodes.base.frames import Frames
from sure_reach.nodes.base.inbox import CatchAllInbox
from sure_reach.nodes.base.parameters import Parameter
from sure_reach.nodes.base.reading_queue import ReadingQueue
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.controller.camera import CLOUD_PARAMETERS, Camera
from sure_reach.nodes.controller.scene_display import SceneDisplay
from sure_reach.nodes.messages.basics import BILLION
from sure_reach.nodes.messages.marker_bytes import markers_of
from sure_reach.nodes.messages.obstacles import edit_of, is_slow, prepare
from sure_reach.task.request import read_scene
from sure_reach.task.shapes.floor import floor_at
from sure_reach.task.shapes.obstacle import Primitive, primitives_of
from sure_reach.task.task import Term
from sure_reach.task.terms.joints import COST_RANGE, JointSettings

Keyed = list[tuple[Key, Primitive]]

SCENE_PARAMETERS = (
    Parameter("scene_file", "", "A file of obstacles that are there from the start."),
    Parameter("floor", False, "Whether moving links stay above `floor_height`.", live=True),
    Parameter("floor_height", 0.0, "The floor's z in the root frame.", "m", (-100, 100), live=True),
    *CLOUD_PARAMETERS,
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

_REFRESH_PERIOD = 0.1
_READING_TIME = 0.1  # seconds of work on markers in a row, so that a flood cannot hold up `stop`
_AT_ONCE = 0.1, 0.02  # the share of the time, and seconds in a row, for markers between cycles
_LONGEST_BACKLOG = 2.0  # seconds, after which the queue may have overflowed
_TOO_FAST = "Obstacles come faster than they can be read."
_MOST_BYTES_AT_ONCE = 20_000  # some 70 plain markers; a longer message is read on a side thread
_MOST_WAITING = 100  # messages behind one that is being read there
_FEW_WAITING = 20  # more than these are a flood, and not one large obstacle
_LONGEST_READING = 1.0  # seconds for which the arm goes on before it knows an obstacle
_STILL_READING = "An obstacle is still being read."


class Ticket(NamedTuple):
    """The count of marker messages, and the camera's round, that hold all that has come so far."""

    markers: int
    clouds: int


class StandingTerms:
    """Keeps the executor's terms up to date, and publishes `scene`.

    `on_news` must call `listen`. It is called when obstacles have come, or have been read aside.
    """

    def __init__(
        self,
        node: BaseNode,
        body: Body,
        frames: Frames,
        executor: Executor,
        on_news: Callable[[], object],
    ) -> None:
        self._on_news, self._at_once, wake = on_news, Budget(*_AT_ONCE), node.waker(on_news)
        self._node, self._arm, self._frames, self._executor = node, body.arm, frames, executor
        names = body.arm.joint_names
        node.declare(item.for_joint(name) for name in names for item in JOINT_PARAMETERS)
        _refuse_unknown_joint_parameters(node, body.arm)
        path = node.values["scene_file"]
        prepare(from_file := primitives_of(read_scene(path)) if path else ())
        import_module("trimesh")  # now, rather than for the first mesh while the arm moves
        self._scene, self.camera = MarkerScene(from_file), Camera(node, body, frames, wake)
        self._revision = self._scene.revision, self.camera.cloud
        self._heeded: Keyed = list(self._scene.obstacles.items())
        self._standing: Keyed = []  # with the floor
        self._refusal: str | None = None
        self._behind_since: float | None = None
        self._inbox = CatchAllInbox(
            node, MarkerArray, "obstacles", on_arrival=self._arrive, raw=True
        )
        self._queue = ReadingQueue[list[Edit]](wake)
        self._display = SceneDisplay(node, frames.drawn_root, frames.drawn_tip)
        self._shown: Scene | None = None
        self.apply_values(node.values)
        node.every(_REFRESH_PERIOD, self._refresh)

    @property
    def objection(self) -> str | None:
        """Why the arm must not move: there is an obstacle that it would not avoid."""
        is_piling_up = len(self._queue) > _FEW_WAITING and self._queue.delay > _READING_TIME
        backlog = _TOO_FAST if is_piling_up or self._behind_since is not None else None
        slow = _STILL_READING if self._queue.delay > _LONGEST_READING else None
        return backlog or slow or self._scene.fault or self.camera.fault or self._refusal

    def draw_ticket(self) -> Ticket:
        clouds = self.camera.catch_up(self._executor.scene)
        return Ticket(self._queue.finished + len(self._queue), clouds)

    def has_heeded(self, ticket: Ticket) -> bool:
        return self._queue.finished >= ticket.markers and self.camera.finished >= ticket.clouds

    def is_ready_for(self, ticket: Ticket, own: Iterable[Term]) -> bool:
        """Whether what had come by then is heeded, and the cloud lacks the `own` obstacles."""
        return self.has_heeded(ticket) and self.camera.is_ready_for(own, self._executor.scene)

    def apply_values(self, values: dict[str, Any]) -> None:
        """Raises, and changes nothing, if the values don't fit the arm."""
        self._heed(values, self._heeded)

    def listen(self) -> None:
        self._read_markers()
        self._take_up_changes()
        self.camera.listen(self._executor.scene)
        self._take_up_changes()
        if (receipts := tuple(self._scene.receipts)) != self._display.confirmed and self._show():
            self._display.confirm(receipts)
        self._mute_if_busy()

    def _arrive(self) -> None:
        with self._at_once.spending():
            self._on_news()
        self._mute_if_busy()

    def _mute_if_busy(self) -> None:
        """A flood waits for the cycles, in DDS's bounded queue, and is taken up in batches."""
        is_behind = len(self._queue) > 0 or self._behind_since is not None
        self._inbox.mute(is_behind or self._at_once.is_spent)

    def _take_up_changes(self) -> None:
        if self._revision != (revision := (self._scene.revision, cloud := self.camera.cloud)):
            self._revision, seen = revision, [] if cloud is None else [(CLOUD_KEY, cloud)]
            try:
                self._heed(self._node.values, [*self._scene.obstacles.items(), *seen])
                self._refusal = None
            except SureReachError as error:
                self._refusal = str(error)

    def _read_markers(self) -> None:
        began, worked = time.monotonic(), time.thread_time()
        may_have_overflowed = began > (self._behind_since or began) + _LONGEST_BACKLOG
        while True:
            is_late = time.thread_time() > worked + _READING_TIME
            if (edits := self._next_edits()) is not None:
                self._scene.apply(self._now(), edits)
            elif len(self._queue) >= _MOST_WAITING:
                break
            elif messages := self._inbox.take_next():
                if may_have_overflowed:  # noted first, or it would undo a DELETEALL that ends it
                    self._scene.note_loss(_TOO_FAST)
                    may_have_overflowed = False
                for data, _ in messages:
                    self._queue_up(data)
            else:
                self._behind_since = None
                return
            if is_late:
                break
        self._behind_since = self._behind_since or began

    def _next_edits(self) -> list[Edit] | None:
        try:
            return self._queue.take()
        except Exception as error:  # such as too little memory
            self._scene.note_loss(f"Reading obstacles gave {error!r}.")
            return []

    def _queue_up(self, data: bytes) -> None:
        small = markers_of(data) if len(data) <= _MOST_BYTES_AT_ONCE else None

        def read() -> list[Edit]:
            return [edit_of(item, self._frames) for item in (small or markers_of(data)).markers]

        self._queue.add(read, small is None or any(map(is_slow, small.markers)))

    def _refresh(self) -> None:
        self._inbox.fit_publishers()
        self.camera.fit_publishers()
        self.listen()  # first, since a waiting message may renew a lifetime
        self._scene.refresh(self._now() - self._queue.delay)
        self._show()
        self._display.repeat_if_due()

    def _show(self) -> bool:
        """Returns whether `scene` is up to date."""
        if (scene := self._executor.scene) is not self._shown and not self._display.is_paused:
            self._shown = scene
            self._display.show(self._standing, scene.held, scene.obstacles)
        return scene is self._shown

    def _heed(self, values: dict[str, Any], obstacles: Keyed) -> None:
        floor = [(FLOOR_KEY, floor_at(values["floor_height"]))] if values["floor"] else []
        standing = [*obstacles, *floor]  # both, if a marker has the floor's key
        terms = [*self._scene.terms_of(standing), *_joint_terms(self._arm, values)]
        self._executor.set_terms(terms, self._scene.take_deleted())
        self._heeded, self._standing = obstacles, standing

    def _now(self) -> float:
        return float(self._node.get_clock().now().nanoseconds / BILLION)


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
