"""The node that answers a target with the postures that reach it."""

import itertools
import json
import math
import time
from concurrent import futures
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PointStamped, PoseStamped
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import String

from sure_reach.control.halts import HaltCount
from sure_reach.control.jobs import aside
from sure_reach.control.side_joints import SideReadings
from sure_reach.control.signals import Answer
from sure_reach.errors import SureReachError
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.frames import Frames
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.models import model_at
from sure_reach.nodes.base.parameters import MODEL, SEED, Parameter
from sure_reach.nodes.base.runtime import BaseNode, run
from sure_reach.nodes.messages.basics import BILLION, nanoseconds_of, xyz
from sure_reach.nodes.messages.body_model import serve_model
from sure_reach.nodes.messages.goals import answer_message, refusal_message
from sure_reach.nodes.messages.joints import positions_of
from sure_reach.nodes.messages.requests import MOST_CHARACTERS, names_a_file, sent_request_of
from sure_reach.nodes.messages.statuses import (
    HEARTBEAT_PERIOD,
    Heartbeat,
    heartbeat_message,
    heartbeat_of,
)
from sure_reach.nodes.messages.targets import bare_target_of
from sure_reach.planners.choice import planner_of
from sure_reach.task.codec import MAX_CHARACTERS, fields_of, parse_json
from sure_reach.task.failure import ReachError, RejectedError
from sure_reach.task.regions import Target
from sure_reach.task.request import KeptPlan, Request, field_of, id_of
from sure_reach.task.targets.hand import HandTarget, clicked_target

PARAMETERS = (
    MODEL,
    Parameter(
        "clicked_point",
        True,
        "Whether a point on `clicked_point` sends the hand there.",
    ),
    Parameter(
        "goal_pose",
        True,
        "Whether RViz's 2D Goal Pose does. Turn it off where that topic steers a mobile base.",
    ),
    Parameter(
        "turn_tolerance",
        0.0,
        "How far from its orientation a `target_pose` may be reached, where it cannot be exactly.",
        "rad",
        (0, 3),
    ),
    SEED,
)

_TARGETS = {"target": PointStamped, "target_pose": PoseStamped, "target_posture": JointState}
_CLICKS = {"clicked_point": PointStamped, "goal_pose": PoseStamped}
_NEXT, _REQUESTS = "next_target", "motion_request"
_SHORTEST_GAP = 0.02  # seconds between two rounds of answers; the controller takes no more
_LONGEST_ROUND = 0.1  # seconds, so that the heartbeat goes on


class _Received(NamedTuple):
    time: int
    topic: str
    message: Any
    halts: int | None


class PostureMemory(BaseNode):
    """It answers in the order of receipt, and leaves all else to the controller."""

    def __init__(self) -> None:
        super().__init__("posture_memory", PARAMETERS)
        model = model_at(self.values["model"])
        self._body, self._arm, self._planner = model.body, model.arm, planner_of(model)
        self._planner.warm_up()
        self._frames = Frames(self, model.body)
        serve_model(self, model)
        self._sequence, self._answered_at = itertools.count(1), 0.0
        self._waiting: list[_Received] = []
        self._go_on = self.waker(self._answer_waiting)
        self._goals = self.create_publisher(PointCloud2, "goal_postures", qos.LOSSLESS)
        self._next_goals = self.create_publisher(PointCloud2, "next_goal_postures", qos.RELIABLE)
        self._refusals = self.create_publisher(DiagnosticStatus, "target_refusals", qos.LOSSLESS)
        self._side_joints, self._halts = SideReadings(model.arm), HaltCount()
        self._joint_states = Inbox(self, JointState, "joint_states", qos.SENSOR_BACKLOG)
        self._heartbeats = Inbox(self, DiagnosticStatus, "heartbeat", qos.SENSOR)
        kinds = _TARGETS | {topic: kind for topic, kind in _CLICKS.items() if self.values[topic]}
        self._inboxes = {
            topic: Inbox(self, kind, topic, qos.RELIABLE, self._answer_waiting)
            for topic, kind in {**kinds, _NEXT: PointStamped}.items()
        } | {_REQUESTS: Inbox(self, String, _REQUESTS, qos.LOSSLESS, self._answer_waiting)}
        # Made last, so that whoever hears it has discovered all the above.
        heart = self.create_publisher(DiagnosticStatus, "heartbeat", qos.RELIABLE)
        beat = heartbeat_message(Heartbeat("posture_memory", self.instance))
        self._beat = partial(heart.publish, beat)
        self.every(HEARTBEAT_PERIOD, lambda: self._beat())
        self.every(HEARTBEAT_PERIOD, self._hear_halts)

    def _hear_halts(self) -> None:
        self._halts.tick(time.monotonic())
        for message, info in self._heartbeats.take_with_info():
            with suppress(SureReachError):  # the controller complains of those
                if (beat := heartbeat_of(message)).node == "motor_controller":
                    sent_at = info["source_timestamp"] / BILLION
                    self._halts.hear(time.monotonic(), beat.halts, sent_at)

    def _answer_waiting(self) -> None:
        if (pause := self._answered_at + _SHORTEST_GAP - time.monotonic()) > 0:
            time.sleep(pause)
        waiting, self._answered_at = self._waiting, time.monotonic()
        for topic, inbox in self._inboxes.items() if len(waiting) < qos.LOSSLESS.depth else ():
            if taken := inbox.take_with_info():
                self._hear_halts()
            # A queue that is full has dropped some, and could never be caught up with.
            is_flood = len(taken) >= qos.RELIABLE.depth and topic != _REQUESTS
            for message, info in taken[-1:] if is_flood else taken:
                halts = self._halts.before(time.monotonic(), info["source_timestamp"] / BILLION)
                waiting.append(_Received(info["received_timestamp"], topic, message, halts))
        waiting.sort(key=lambda received: received.time)
        while waiting:
            answer, sequence = self._answer(received := waiting.pop(0)), next(self._sequence)
            publisher = self._next_goals if received.topic == _NEXT else self._goals
            publisher.publish(answer_message(self._arm, answer, sequence))
            if isinstance(answer.outcome, ReachError):
                self._refusals.publish(refusal_message(answer.outcome, answer.stamp, sequence))
            if time.monotonic() > self._answered_at + _LONGEST_ROUND:
                self._go_on()
                return

    def _answer(self, received: _Received) -> Answer:
        _, topic, message, halts = received
        stamp = 0 if topic == _REQUESTS else nanoseconds_of(message.header.stamp)
        answer = Answer(stamp or nanoseconds_of(self.stamp()), None, halts)
        if topic == _NEXT and all(map(math.isnan, xyz(message.point))):
            return answer
        try:
            if topic == _REQUESTS:
                try:
                    given = parse_json(message.data, MOST_CHARACTERS)
                except RejectedError:  # its sender learns of that only by its id
                    with suppress(ValueError, RecursionError):
                        answer = replace(
                            answer, id=id_of(json.loads(message.data[:MAX_CHARACTERS]))
                        )
                    raise
                answer = replace(answer, id=id_of(given))
                if field_of(given, "client") is not None:
                    answer = replace(answer, client=id_of(given, "client"))
                if field_of(given, "plan") is not None:
                    fields_of("A request for a plan", given, ["plan"], ["id", "name", "client"])
                    return replace(answer, outcome=KeptPlan(id_of(given, "plan")))
                request = self._request_of(given, names_a_file(message.data))
            else:
                request = Request(self._target_of(topic, message))
            seed = self.values["seed"] if request.seed is None else request.seed
            goals = self._planner.recall_goal(request.target, seed)
        except ReachError as error:
            return replace(answer, outcome=error)
        except Exception as error:  # each is answered, and so are those behind it
            self.complain(reason := f"A callback failed with {error!r}.")
            return replace(answer, outcome=RejectedError(reason))
        return replace(answer, outcome=goals, terms=request.terms, seed=request.seed)

    def _request_of(self, given: Any, is_slow: bool) -> Request:
        """A mesh file may take seconds to read, during which the heartbeat goes on."""
        read = partial(sent_request_of, given, "id", "name", "client")
        if not is_slow:
            return read()
        reading = aside(read)
        while futures.wait([reading], HEARTBEAT_PERIOD).not_done:
            self._beat()
            self._hear_halts()
        return reading.result()

    def _target_of(self, topic: str, message: Any) -> Target:
        if topic == "goal_pose":  # its orientation is a heading on the ground
            message = PointStamped(header=message.header, point=message.pose.position)
        target = bare_target_of(message, self._arm, self._frames)
        if topic == "target_posture" and len(message.name) > len(self._arm.joints):
            for state in self._joint_states.take():
                self._side_joints.observe(time.monotonic(), positions_of(state))
            self._side_joints.check(positions_of(message))
        if topic == "target_pose" and isinstance(target, HandTarget):
            target.turn_tolerance = self.values["turn_tolerance"] or None
        if topic in _CLICKS:
            return clicked_target(self._body, target.hand_position(self._body))
        return target


def main() -> int:
    return run(PostureMemory)
