"""`sure-reach demo --ball CASE`: start the two nodes, watch them learn, and send them goals."""

from collections.abc import Callable

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import Float32, Int32, Int32MultiArray

from sure_reach.errors import SureReachError
from sure_reach.nodes.ball_task import CASE
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.parameters import SEED
from sure_reach.nodes.demo.stage import Stage, open_stage
from sure_reach.nodes.messages.statuses import values_of

_PATIENCE = 300.0  # seconds; the first start compiles the kernels
_PAUSE = 1.5  # seconds between two goals, for a person to follow


def run(case: int, headless: bool, seed: int, targets: int | None) -> int:
    """With `targets`, it ends after that many goals, and with 1 if any was not reached."""
    CASE.checked(case)
    SEED.checked(seed)
    with open_stage("ball_demo") as stage:
        audience = _Audience(stage, seed, 0.0 if headless else _PAUSE)
        stage.start("ball_task", {"case": case, "seed": seed, "throw_seconds": float(not headless)})
        stage.start("ideomotor_agent", {"seed": seed})
        if not headless:
            stage.start("viewer", {"ball": True, "open_browser": True})
        audience.wait(audience.is_ready, "the agent to learn")
        if targets is not None:
            reached = sum(audience.ask() for _ in range(targets))
            print(f"Reached {reached} of {targets} goals.")
            return int(reached < targets)
        print(f"Send a goal from 1 to {audience.effects} on ball/goal. Ctrl-C ends.", flush=True)
        while not headless and audience.others_goals <= 0:
            audience.ask()
        stage.wait()
    return 0


class _Audience:
    """Asks for random goals, and prints the agent's progress and its answers."""

    def __init__(self, stage: Stage, seed: int, pause: float) -> None:
        self._stage, self._rng, self._pause = stage, np.random.default_rng(seed), pause
        self.effects = self.others_goals = 0
        self._state, self._rate = "", ""
        self._answers: list[tuple[int, str]] = []
        self._goals = stage.node.create_publisher(Int32, "ball/goal", qos.RELIABLE)
        for kind, topic, callback, profile in (
            (Int32MultiArray, "ball/task", self._meet, qos.LATCHED),
            (Float32, "ball/success_rate", self._print_rate, qos.LATCHED),
            (DiagnosticStatus, "ball/agent_status", self._note_state, qos.LATCHED),
            (DiagnosticStatus, "ball/goal_status", self._print_answer, qos.LATCHED_LOSSLESS),
            (Int32, "ball/goal", self._count_goal, qos.RELIABLE),
        ):
            stage.node.create_subscription(kind, topic, callback, profile)

    def is_ready(self) -> bool:
        listeners = self._goals.get_subscription_count()  # the task, the agent and we ourselves
        return bool(self._state == "ready" and self.effects and self._rate and listeners >= 3)

    def ask(self) -> bool:
        """Whether the goal was reached."""
        goal = int(self._rng.integers(self.effects)) + 1
        self._answers.clear()
        self.others_goals -= 1  # we hear our own too
        self._goals.publish(Int32(data=goal))
        self.wait(lambda: goal in dict(self._answers), f"an answer to the goal {goal}")
        self._stage.wait(seconds=self._pause)
        return (goal, "reached") in self._answers

    def wait(self, condition: Callable[[], bool], what: str) -> None:
        if not self._stage.wait(condition, _PATIENCE):
            raise SureReachError(f"Waited {_PATIENCE:g} s in vain for {what}.")

    def _meet(self, message: Int32MultiArray) -> None:
        self.effects = message.data[2]

    def _note_state(self, message: DiagnosticStatus) -> None:
        self._state = message.message

    def _count_goal(self, _: Int32) -> None:
        self.others_goals += 1

    def _print_rate(self, message: Float32) -> None:
        if (rate := f"{message.data:.0%}") != self._rate:
            self._rate = rate
            print(f"Success rate: {rate}", flush=True)

    def _print_answer(self, message: DiagnosticStatus) -> None:
        if message.message != "pursuing":
            values = values_of(message)
            print(f"Goal E{values['goal']}: {message.message}. {values['reason']}", flush=True)
            self._answers.append((int(values["goal"]), message.message))
