"""What `ideomotor_agent` publishes about itself."""

import time
from array import array

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node
from std_msgs.msg import Float32, Float32MultiArray, MultiArrayDimension, MultiArrayLayout

from sure_reach.arrays import Floats
from sure_reach.ideomotor.agent import Agent
from sure_reach.ideomotor.expectation import expected_success
from sure_reach.nodes.base import qos
from sure_reach.nodes.messages.statuses import OK, WARN, diagnostic

_NAME = "ideomotor_agent"
_SHORTEST_PERIOD = 0.2  # seconds between two reports of progress
_WEIGHTS_PER_SECOND = 500_000  # a large memory is reported less often


class Reports:
    def __init__(self, node: Node) -> None:
        self._status = node.create_publisher(DiagnosticStatus, "ball/agent_status", qos.LATCHED)
        self._answers = node.create_publisher(
            DiagnosticStatus, "ball/goal_status", qos.LATCHED_LOSSLESS
        )
        self._rate = node.create_publisher(Float32, "ball/success_rate", qos.LATCHED)
        self._weights = node.create_publisher(Float32MultiArray, "ball/weights", qos.LATCHED)
        self._logger = node.get_logger()
        self._state, self._steps, self._due = ("", ""), -1, 0.0

    def waiting(self, reason: str) -> None:
        if self._enter("waiting", reason):
            self._status.publish(diagnostic(_NAME, "waiting", {"reason": reason}, WARN))

    def progress(self, agent: Agent) -> None:
        """Publish a change of state at once, and new weights now and then."""
        if agent.practising:
            state, reason = "practising", ""
        else:
            cause = "Every goal is sure" if agent.mastered else "Practice is over"
            state, reason = "ready", f"{cause}, after {agent.episodes} episodes."
        has_news = agent.steps_learned != self._steps and time.monotonic() > self._due
        if self._enter(state, reason) or has_news:
            weights = agent.learner.weights
            self._rate.publish(Float32(data=expected_success(agent.learner)))
            self._weights.publish(weights_message(weights))
            values = {"reason": reason, "episodes": agent.episodes}
            self._status.publish(diagnostic(_NAME, state, values))
            self._steps = agent.steps_learned
            self._due = time.monotonic() + max(_SHORTEST_PERIOD, weights.size / _WEIGHTS_PER_SECOND)

    def answer(self, state: str, goal: int, reason: str) -> None:
        """`goal` counts from 1."""
        level = WARN if state in ("missed", "unknown", "rejected") else OK
        self._answers.publish(diagnostic(_NAME, state, {"goal": goal, "reason": reason}, level))

    def _enter(self, state: str, reason: str) -> bool:
        changed, self._state = (state, reason) != self._state, (state, reason)
        if changed:
            self._logger.info(f"{state.capitalize()}. {reason}".strip())
        return changed


def weights_message(weights: Floats) -> Float32MultiArray:
    dimensions = [
        MultiArrayDimension(label=label, size=size, stride=int(np.prod(weights.shape[axis:])))
        for axis, (label, size) in enumerate(
            zip(("state", "effect", "action"), weights.shape, strict=True)
        )
    ]
    data = array("f", weights.astype(np.float32).tobytes())
    return Float32MultiArray(layout=MultiArrayLayout(dim=dimensions), data=data)
