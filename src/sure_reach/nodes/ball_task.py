"""The node `ball_task`: one of the ideomotor paper's five cases, as a simulation."""

import time
from dataclasses import dataclass

import numpy as np
from std_msgs.msg import Int32, Int32MultiArray
from visualization_msgs.msg import MarkerArray

from sure_reach.arrays import Floats
from sure_reach.errors import SureReachError
from sure_reach.ideomotor.checks import check_whole
from sure_reach.nodes.ball.cases import SIZES, Move, ball_case
from sure_reach.nodes.ball.markers import BallPicture
from sure_reach.nodes.ball.panel import Panel
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.parameters import SEED, Parameter
from sure_reach.nodes.base.runtime import BaseNode, run

CASE = Parameter(
    "case",
    1,
    "1: a height for each throw. 2: with irrelevant actions. 3: the paper plane. "
    "4: the ball's whole flight, in PyBullet. 5: sequences.",
    choices=tuple(SIZES),
)
PARAMETERS = (
    CASE,
    Parameter(
        "size",
        0,
        "The number of actions: 2 to 250 in cases 1 and 2, and 3 to 96 in case 5. 0 means the "
        "paper's: 7 in case 3, and otherwise 4.",
    ),
    Parameter("sample_rate", 10, "Effects a second in case 4.", "Hz", choices=(2, 4, 10, 100)),
    Parameter(
        "throw_seconds",
        1.0,
        "How long a throw is shown. 1 is real time, and 0 answers at once.",
        "s",
        (0, 2),
        live=True,
    ),
    SEED,
)
_FRAME_SECONDS = 1 / 30
_REPEAT_SECONDS = 1.0  # RViz's Reset erases the picture


@dataclass
class _Playing:
    id: int
    action: int
    move: Move
    began: float
    seconds: float
    samples_sent: int = 0


class BallTask(BaseNode):
    def __init__(self) -> None:
        super().__init__("ball_task", PARAMETERS)
        self._case = ball_case(*(self.values[name] for name in ("case", "size", "sample_rate")))
        self._picture = BallPicture(self._case)
        self._panel = Panel(self, self._picture)
        self._rng = np.random.default_rng(self.values["seed"])
        self._playing: _Playing | None = None
        self._goal: int | None = None
        self._caption, self._redraw_at = "", 0.0
        self._effects = self.create_publisher(Int32MultiArray, "ball/effect", qos.LOSSLESS)
        self._states = self.create_publisher(Int32MultiArray, "ball/state", qos.LATCHED)
        self._markers = self.create_publisher(MarkerArray, "ball/markers", qos.LATCHED)
        self.create_subscription(Int32MultiArray, "ball/action", self._act, qos.LOSSLESS)
        self.create_subscription(Int32, "ball/goal", self._show_goal, qos.RELIABLE)
        self.every(_FRAME_SECONDS, self._draw)
        task = self._case.task
        self._enter(0, int(self._rng.integers(task.states)))
        sizes = [task.states, task.actions, task.effects, self._case.irrelevant_actions]
        description = self.create_publisher(Int32MultiArray, "ball/task", qos.LATCHED)
        description.publish(Int32MultiArray(data=sizes))

    def wind_down(self) -> bool:
        self._panel.close()
        return True

    def _act(self, message: Int32MultiArray) -> None:
        if len(message.data) != 2:
            raise SureReachError(
                f"A message on ball/action must be [id, action], not {len(message.data)} numbers."
            )
        action_id, action = message.data
        check_whole("An action", action, 1, self._case.task.actions)
        self._play_to(1.0)  # a new action hurries the last one on, so none has to wait
        move = self._case.move(self._state, action - 1)
        seconds = move.duration * self.values["throw_seconds"]
        self._playing = _Playing(action_id, action - 1, move, time.monotonic(), seconds)
        self._caption = f"A{action}"
        if not seconds:
            self._play_to(1.0)

    def _play_to(self, phase: float) -> None:
        """Publish the effects up to this share of the move."""
        if not (playing := self._playing):
            return
        effects = (playing.move.effects + 1).tolist()
        for sample in range(playing.samples_sent + 1, int(phase * len(effects)) + 1):
            is_last = int(sample == len(effects))
            data = [playing.id, self._state + 1, sample, effects[sample - 1], is_last]
            self._effects.publish(Int32MultiArray(data=data))
            playing.samples_sent = sample
        if phase == 1:
            task, self._playing = self._case.task, None
            self._caption = f"A{playing.action + 1} -> E{max(effects)}"
            ended = task.ends[self._state, playing.action]
            self._enter(
                playing.id, int(self._rng.integers(task.states)) if ended else effects[-1] - 1
            )

    def _enter(self, action_id: int, state: int) -> None:
        self._state, self._redraw_at = state, 0.0
        self._states.publish(Int32MultiArray(data=[action_id, state + 1]))

    def _show_goal(self, message: Int32) -> None:
        if 1 <= message.data <= self._case.task.effects:  # the agent answers the others
            self._goal, self._redraw_at = message.data - 1, 0.0

    def _draw(self) -> None:
        hand = ball = self._case.rests[self._state]
        if playing := self._playing:
            phase = min(1.0, (time.monotonic() - playing.began) / playing.seconds)
            hand, ball = _at(playing.move.hand, phase), _at(playing.move.ball, phase)
            self._play_to(phase)
        elif time.monotonic() < self._redraw_at:
            return
        self._redraw_at = 0.0 if playing else time.monotonic() + _REPEAT_SECONDS
        self._markers.publish(self._picture.markers(hand, ball, self._goal, self._caption))


def _at(path: Floats, phase: float) -> Floats:
    return path[round(phase * (len(path) - 1))]


def main() -> int:
    return run(BallTask)
