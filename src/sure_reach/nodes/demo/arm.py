"""`sure-reach demo`: start the arm's nodes, send them random targets, and report each."""

import itertools
import math
import tempfile
import time
from collections.abc import Iterator

import numpy as np
from geometry_msgs.msg import PointStamped
from sensor_msgs.msg import JointState

from sure_reach.arm.poses import moved
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.model import Model
from sure_reach.body.model_file import save_model
from sure_reach.errors import SureReachError
from sure_reach.geometry.postures import checker_at_rest
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.tracker_inbox import TrackerInbox
from sure_reach.nodes.demo.stage import Solitude, Stage, open_stage
from sure_reach.nodes.demo.tour import Tour
from sure_reach.nodes.messages.joints import PostureReader
from sure_reach.nodes.messages.targets import point_target_message
from sure_reach.task.failure import State

_POOL = 2000  # random postures that the targets are drawn from
_PAUSE = 1.0  # seconds between two reaches, for a person to follow


def run(model: Model, path: str | None, headless: bool, seed: int, targets: int | None) -> int:
    """Returns 1 if a target was not reached.

    `path` is the model's file: empty for the bundled arm's, and None if it has none yet.
    """
    positions = random_targets(model.body, seed)
    true_body = "learned" if path else "urdf"  # a model of our own was learned from the latter
    with tempfile.TemporaryDirectory() as folder, open_stage("sure_reach_demo") as stage:
        if path is None:
            save_model(model, path := f"{folder}/model.npz")
        solitude = Solitude(stage)
        sender = _Sender(stage, model.body)
        stage.start("arm_simulation", {"model": path, "body": true_body})
        stage.start("posture_memory", {"model": path})
        stage.start("motor_controller", {"model": path})
        if not headless:
            stage.start("viewer", {"model": path, "open_browser": True})
        sender.tour.wait_until_ready()
        solitude.confirm()
        pause = 0.0 if headless else _PAUSE
        if targets is not None:
            with sender.tour.announced(f"touring {targets} targets", gives_way=False):
                reached = sum(
                    sender.reach(f"{number}/{targets}", next(positions), pause)
                    for number in range(1, targets + 1)
                )
            print(f"Reached {reached} of {targets} targets.", flush=True)
            return int(reached < targets)
        tour = "" if headless else "The arm reaches random targets until you send one. "
        print(f"{tour}Targets go to the topic /target. Ctrl-C ends the demo.", flush=True)
        if not headless:
            with sender.tour.announced("touring", gives_way=True):
                numbers = itertools.count(1)
                while not sender.tour.is_relieved:
                    sender.reach(str(next(numbers)), next(positions), pause)
            print("You have taken over, so the tour has ended.", flush=True)
        stage.wait()
        return 0


def random_targets(body: Body, seed: int) -> Iterator[Floats]:
    """Where the hand is in random postures that are free of contact, without end."""
    postures = body.arm.random_postures(_POOL, np.random.default_rng(seed))
    free = postures[checker_at_rest(body).clearance(postures) > 0]
    if not len(free):
        raise SureReachError("The arm touches itself in every posture tried. Give it an SRDF.")
    return itertools.cycle(body.hand_position(free))


class _Sender:
    def __init__(self, stage: Stage, body: Body) -> None:
        self._stage, self._body, node = stage, body, stage.node
        self._targets = node.create_publisher(PointStamped, "target", qos.RELIABLE)
        self._tracker = TrackerInbox(node, qos.SENSOR, "")
        self._joint_states = Inbox(node, JointState, "joint_states", qos.SENSOR)
        self._postures = PostureReader(body.arm.joint_names)
        self.tour = Tour(stage, self._targets)

    def reach(self, label: str, position: Floats, pause: float) -> bool:
        """Send a target, print how that ends, and say whether it was reached."""
        stamp, began = self._stage.node.get_clock().now().nanoseconds, time.monotonic()
        self._targets.publish(point_target_message(position, stamp))
        answer = self.tour.answer_to(str(stamp))
        place = ", ".join(f"{value:z6.3f}" for value in position)
        by = f", by {answer.search}" if answer.search else ""
        print(
            f"Target {label} ({place}): {answer.state}, {1000 * self._error(position):.2f} mm off "
            f"after {time.monotonic() - began:.1f} s{by}. {answer.reason}".rstrip(),
            flush=True,
        )
        self._stage.wait(seconds=pause)
        return answer.state == State.REACHED

    def _error(self, position: Floats) -> float:
        """By the simulator's tracker, which is exact, rather than by the controller's word."""
        body, samples = self._body, self._tracker.take()
        posture = self._postures.read(self._joint_states.take())
        if not samples or posture is None:
            return float("nan")
        if body.marker is not None:  # the tracker does not see the hand
            return math.dist(body.hand_position(posture), position)
        frame = np.eye(4) if body.tracker_pose is None else body.tracker_pose
        return math.dist(moved(samples[-1].position[None] / body.tracker_scale, frame)[0], position)
