"""The node that answers a target with the postures that reach it."""

import itertools
import math
import time
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PointStamped, PoseStamped
from sensor_msgs.msg import JointState, PointCloud2

from sure_reach.nodes.base import qos
from sure_reach.nodes.base.frames import Frames
from sure_reach.nodes.base.halt_watch import HaltWatch
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.models import model_at
from sure_reach.nodes.base.parameters import MODEL, SEED, Parameter
from sure_reach.nodes.base.runtime import BaseNode, run
from sure_reach.nodes.messages.basics import nanoseconds_of, xyz
from sure_reach.nodes.messages.goals import (
    SupersededError,
    WithdrawnError,
    goals_message,
    refusal_message,
)
from sure_reach.nodes.messages.side_joints import SideJoints
from sure_reach.nodes.messages.statuses import HEARTBEAT_PERIOD, Heartbeat, heartbeat_message
from sure_reach.nodes.messages.targets import TARGET_TOPICS, target_of
from sure_reach.planners.choice import planner_of
from sure_reach.task.failure import ReachError, RejectedError
from sure_reach.task.regions import PostureSet
from sure_reach.task.targets import HandTarget
from sure_reach.task.targets.hand import clicked_target

PARAMETERS = (
    MODEL,
    Parameter("clicked_point", True, "Whether RViz's Publish Point sends the hand there."),
    Parameter(
        "goal_pose",
        True,
        "Whether RViz's 2D Goal Pose does. Turn it off where that topic steers a mobile base.",
    ),
    SEED,
)

_CLICKS = {"clicked_point": PointStamped, "goal_pose": PoseStamped}
_SHORTEST_GAP = 0.02  # seconds between two rounds of answers; the controller takes no more
_FLOOD = qos.RELIABLE.depth  # targets in one round, from which on the older ones get no answer


class _Request(NamedTuple):
    received: int
    topic: str
    message: Any
    halts: int | None


class PostureMemory(BaseNode):
    def __init__(self) -> None:
        super().__init__("posture_memory", PARAMETERS)
        model = model_at(self.values["model"])
        self._body, self._arm, self._planner = model.body, model.arm, planner_of(model)
        self._planner.warm_up()
        self._frames = Frames(self, model.body)
        self._sequence, self._answered_at = itertools.count(1), 0.0
        self._goals = self.create_publisher(PointCloud2, "goal_postures", qos.RELIABLE)
        self._next_goals = self.create_publisher(PointCloud2, "next_goal_postures", qos.RELIABLE)
        self._refusals = self.create_publisher(DiagnosticStatus, "target_refusals", qos.LOSSLESS)
        self._side_joints = SideJoints(model.arm)
        self._joint_states = Inbox(self, JointState, "joint_states", qos.SENSOR_BACKLOG)
        self._halts = HaltWatch(self)
        kinds = {topic: kind for kind, topic in TARGET_TOPICS.items()}
        kinds |= {topic: kind for topic, kind in _CLICKS.items() if self.values[topic]}
        self._inboxes = {
            topic: Inbox(self, kind, topic, qos.RELIABLE, self._answer_waiting)
            for topic, kind in {**kinds, "next_target": PointStamped}.items()
        }
        # Made last, so that whoever hears it has discovered all the above.
        heart = self.create_publisher(DiagnosticStatus, "heartbeat", qos.RELIABLE)
        beat = heartbeat_message(Heartbeat("posture_memory", self.instance))
        self.every(HEARTBEAT_PERIOD, lambda: heart.publish(beat))

    def _answer_waiting(self) -> None:
        time.sleep(max(0.0, self._answered_at + _SHORTEST_GAP - time.monotonic()))
        requests = [
            _Request(info["received_timestamp"], topic, message, self._halts.before(info))
            for topic, inbox in self._inboxes.items()
            for message, info in inbox.take_with_info()
        ]
        requests.sort(key=lambda request: request.received)
        self._answered_at = time.monotonic()
        upcoming = [request for request in requests if request.topic == "next_target"]
        current = [request for request in requests if request.topic != "next_target"]
        answers = self._answers(current)
        answers += [(request, self._recall_next(request)) for request in upcoming[-1:]]
        for request, outcome in sorted(answers, key=lambda answer: answer[0].received):
            self._publish(request, outcome)

    def _answers(self, requests: list[_Request]) -> list[tuple[_Request, PostureSet | ReachError]]:
        """The newest target that makes sense replaces those before it. Oldest first."""
        answers: list[tuple[_Request, PostureSet | ReachError]] = []
        waiting = list(requests)
        while waiting and (not answers or isinstance(answers[0][1], RejectedError)):
            answers.insert(0, (waiting[-1], self._recall(waiting.pop())))
        if len(requests) >= _FLOOD:
            return answers
        return [*((request, SupersededError()) for request in waiting), *answers]

    def _recall(self, request: _Request) -> PostureSet | ReachError:
        message = request.message
        if request.topic == "goal_pose":  # its orientation is a heading on the ground
            message = PointStamped(header=message.header, point=message.pose.position)
        try:
            target = target_of(message, self._arm)
            if isinstance(target, HandTarget):
                target = self._frames.in_root(target, message.header)
                if request.topic in _CLICKS:
                    target = clicked_target(self._body, target.position)
            elif len(message.name) > len(self._arm.joints):
                self._side_joints.observe(self._joint_states.take())
                self._side_joints.check(message)
            return self._planner.recall(target, self.values["seed"])
        except ReachError as error:
            return error

    def _recall_next(self, request: _Request) -> PostureSet | ReachError:
        if all(map(math.isnan, xyz(request.message.point))):
            return WithdrawnError("The next target is withdrawn.")
        outcome = self._recall(request)
        if isinstance(outcome, ReachError):  # as a rejection, it leaves the current reach alone
            return RejectedError(f"The next target is left out. {outcome}")
        return outcome

    def _publish(self, request: _Request, outcome: PostureSet | ReachError) -> None:
        stamp = nanoseconds_of(request.message.header.stamp) or nanoseconds_of(self.stamp())
        if isinstance(outcome, ReachError):
            self._refusals.publish(refusal_message(outcome, stamp, next(self._sequence)))
        else:
            publisher = self._next_goals if request.topic == "next_target" else self._goals
            sequence = next(self._sequence)
            publisher.publish(goals_message(self._arm, outcome, stamp, sequence, request.halts))


def main() -> int:
    return run(PostureMemory)
