"""`sure-reach demo --ball CASE`: start the two nodes, watch them learn, and send them goals."""

import itertools
import math
import os
import time
from collections.abc import Callable

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.executors import SingleThreadedExecutor
from std_msgs.msg import Float32, Int32, Int32MultiArray

from sure_reach.errors import SureReachError, require_extra
from sure_reach.nodes import qos
from sure_reach.nodes.ball_task import CASE, SEED
from sure_reach.nodes.messages.diagnostics import values_of
from sure_reach.nodes.processes import LOOPBACK, ProcessGroup, node_command
from sure_reach.nodes.runtime import start_ros

_PATIENCE = 300.0  # seconds; the first start compiles the kernels
_PAUSE = 1.5  # seconds between two goals, for a person to follow


def run(case: int, headless: bool, seed: int, targets: int | None) -> int:
    """With `targets`, it ends after that many goals, and with 1 if any was not reached."""
    CASE.checked(case)
    SEED.checked(seed)
    if not headless:
        require_extra("viser", "viewer")
    os.environ.update(LOOPBACK)
    start_ros()
    try:
        with ProcessGroup() as group:
            audience = _Audience(group)
            for name, parameters in {
                "ball_task": {"case": case, "seed": seed, "throw_seconds": float(not headless)},
                "ideomotor_agent": {"seed": seed},
                **({} if headless else {"viewer": {"ball": True}}),
            }.items():
                group.start(name, node_command(name, parameters))
            return _perform(audience, headless, np.random.default_rng(seed), targets)
    finally:
        rclpy.try_shutdown()


def _perform(
    audience: "_Audience", headless: bool, rng: np.random.Generator, targets: int | None
) -> int:
    audience.wait(audience.is_ready, "the agent to learn")
    if targets is not None:
        reached = sum(
            audience.ask(rng.integers(audience.effects) + 1, 0 if headless else _PAUSE)
            for _ in range(targets)
        )
        print(f"Reached {reached} of {targets} goals.")
        return int(reached < targets)
    print(f"Send a goal from 1 to {audience.effects} on ball/goal. Ctrl-C ends it.", flush=True)
    for sent in itertools.count():
        if headless or audience.goals_heard > sent:  # somebody else has taken over
            break
        audience.ask(rng.integers(audience.effects) + 1, _PAUSE)
    audience.idle(math.inf)
    return 0


class _Audience:
    """Prints the agent's progress and its answers."""

    def __init__(self, group: ProcessGroup) -> None:
        self._group = group
        node = rclpy.create_node("ball_demo", start_parameter_services=False)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self.effects = self.goals_heard = 0
        self._state, self._rate = "", ""
        self._answers: list[tuple[int, str]] = []
        self._goals = node.create_publisher(Int32, "ball/goal", qos.RELIABLE)
        for kind, topic, callback, profile in (
            (Int32MultiArray, "ball/task", self._meet, qos.LATCHED),
            (Float32, "ball/success_rate", self._print_rate, qos.LATCHED),
            (DiagnosticStatus, "ball/agent_status", self._note_state, qos.LATCHED),
            (DiagnosticStatus, "ball/goal_status", self._print_answer, qos.LATCHED_LOSSLESS),
            (Int32, "ball/goal", self._count_goal, qos.RELIABLE),
        ):
            node.create_subscription(kind, topic, callback, profile)

    def is_ready(self) -> bool:
        listeners = self._goals.get_subscription_count()  # the task, the agent and we ourselves
        return bool(self._state == "ready" and self.effects and self._rate and listeners >= 3)

    def ask(self, goal: np.int64, pause: float) -> bool:
        """Whether the goal was reached."""
        self._answers.clear()
        self._goals.publish(Int32(data=int(goal)))
        self.wait(lambda: goal in dict(self._answers), f"an answer to the goal {goal}")
        reached = (goal, "reached") in self._answers
        self.idle(pause)
        return reached

    def wait(self, condition: Callable[[], bool], what: str) -> None:
        if not self._spin(condition, _PATIENCE):
            raise SureReachError(f"Waited {_PATIENCE:g} s in vain for {what}.")

    def idle(self, seconds: float) -> None:
        self._spin(lambda: False, seconds)

    def _spin(self, condition: Callable[[], bool], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition() and time.monotonic() < deadline:
            if ended := self._group.ended():
                raise SureReachError(f"The node {ended[0]} has ended.")
            self._executor.spin_once(0.1)
        return condition()

    def _meet(self, message: Int32MultiArray) -> None:
        self.effects = message.data[2]

    def _note_state(self, message: DiagnosticStatus) -> None:
        self._state = message.message

    def _count_goal(self, _: Int32) -> None:
        self.goals_heard += 1

    def _print_rate(self, message: Float32) -> None:
        if (rate := f"{message.data:.0%}") != self._rate:
            self._rate = rate
            print(f"Success rate: {rate}", flush=True)

    def _print_answer(self, message: DiagnosticStatus) -> None:
        if message.message != "pursuing":
            values = values_of(message)
            print(f"Goal E{values['goal']}: {message.message}. {values['reason']}", flush=True)
            self._answers.append((int(values["goal"]), message.message))
