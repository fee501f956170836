"""The paper's arm: it has no mass, and each motor command moves it by one step."""

from dataclasses import dataclass

import numpy as np

from sure_reach.arm.muscles import muscle_gains
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.kinematics import Chain, drooped, fill_frames
from sure_reach.kernels import kernel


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


def babbling_commands(
    muscles: int, steps: int, probability: float, longest_hold: int, rng: np.random.Generator
) -> Floats:
    """(steps, muscles) activations of 0 or 1.

    Each muscle is on with `probability`, and a command with none on is drawn again. A command is
    held for 1 to `longest_hold` steps.
    """
    patterns = (np.arange(1, 2**muscles)[:, None] >> np.arange(muscles)) & 1
    chances = np.where(patterns, probability, 1 - probability).prod(axis=1)
    holds = rng.integers(1, longest_hold, steps, endpoint=True)
    holds = holds[: np.searchsorted(holds.cumsum(), steps) + 1]
    drawn = rng.choice(patterns, len(holds), p=chances / chances.sum())
    return np.repeat(drawn.astype(np.float64), holds, axis=0)[:steps]
