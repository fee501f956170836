"""The paper's arm: it has no mass, and each motor command moves it by one step."""

from dataclasses import dataclass

import numpy as np

from sure_reach.arm.muscles import muscle_gains
from sure_reach.arrays import Floats
from sure_reach.kernels import kernel
from sure_reach.learning.body import Body
from sure_reach.learning.chain import Chain, fill_frames
from sure_reach.learning.droop import drooped


@dataclass(frozen=True, eq=False)
class KinematicArm:
    """A body whose joints move by `gains` under a fully active muscle, and stop at their limits."""

    body: Body
    gains: Floats

    @classmethod
    def of(cls, body: Body) -> "KinematicArm":
        return cls(body, muscle_gains(body.arm))

    def run(self, start: Floats, commands: Floats) -> Floats:
        """(steps + 1, joints) postures, from `start` on, for (steps, muscles) activations."""
        arm = self.body.arm
        postures = np.empty((len(commands) + 1, len(start)))
        postures[0] = start
        _fill_postures(postures, np.ascontiguousarray(commands), self.gains, arm.lower, arm.upper)
        return postures

    def hands(self, postures: Floats) -> Floats:
        """(count, 3) hand positions, without the memory that all links' poses would take."""
        chain = self.body.chain
        return drooped(chain, _hand_positions(chain, np.ascontiguousarray(postures)))


@kernel(inline="always")
def joint_after(position: float, pull: float, gain: float, lower: float, upper: float) -> float:
    """φ(t + 1), where `pull` is the positive muscle's activation less the negative one's."""
    return min(max(position + gain * pull, lower), upper)


@kernel()
def _fill_postures(
    postures: Floats, commands: Floats, gains: Floats, lower: Floats, upper: Floats
) -> None:
    for step in range(len(commands)):
        for joint in range(len(gains)):
            pull = commands[step, 2 * joint] - commands[step, 2 * joint + 1]
            postures[step + 1, joint] = joint_after(
                postures[step, joint], pull, gains[joint], lower[joint], upper[joint]
            )


@kernel()
def _hand_positions(chain: Chain, postures: Floats) -> Floats:
    hands = np.zeros((len(postures), 3))
    last = postures.shape[1]
    frames = np.empty((last + 1, 4, 4))
    for index in range(len(postures)):
        fill_frames(chain, postures[index], frames)
        for row in range(3):
            for column in range(4):
                hands[index, row] += frames[last, row, column] * chain.hand[column, 3]
    return hands
