"""One trained controller, moving the paper's kinematic arm with no final correction."""

from dataclasses import dataclass

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.kinematic_arm import KinematicArm
from sure_reach.experiments.reaching.protocol import CM, Protocol
from sure_reach.planners.grid.code import Code
from sure_reach.planners.grid.constants import Constants
from sure_reach.planners.grid.networks import Networks
from sure_reach.planners.grid.spreading import follow
from sure_reach.planners.grid.training import train


@dataclass(frozen=True, eq=False)
class Movement:
    target: Floats  # (x, y)
    postures: Floats  # (steps + 1, joints)
    errors: Floats  # (steps + 1,), from the hand to the target

    @property
    def start(self) -> Floats:
        return self.postures[0]

    @property
    def end(self) -> Floats:
        return self.postures[-1]

    def steps_to(self, radius_cm: float) -> float:
        """When the hand first came this near to the target, or NaN if it never did."""
        within = self.errors <= radius_cm * CM
        return float(within.argmax()) if within.any() else np.nan


def degrees_between(first: Floats, second: Floats) -> float:
    """The paper's d2-norm in posture space."""
    return float(np.degrees(np.linalg.norm(first - second)))


def paper_codes(arm: KinematicArm, constants: Constants, protocol: Protocol) -> tuple[Code, Code]:
    """The posture code, and the hand code, which covers only y ≥ 0."""
    joints = arm.body.arm
    postures = Code.covering(joints.lower, joints.upper, np.radians(constants.posture_spacing_deg))
    lower, upper = CM * np.array([protocol.hand_lower_cm, protocol.hand_upper_cm])
    return postures, Code.covering(lower, upper, CM * protocol.hand_spacing_cm)


@dataclass(frozen=True, eq=False)
class Controller:
    arm: KinematicArm
    networks: Networks
    protocol: Protocol

    @classmethod
    def trained(
        cls, arm: KinematicArm, constants: Constants, protocol: Protocol, rng: np.random.Generator
    ) -> "Controller":
        codes = paper_codes(arm, constants, protocol)
        return cls(arm, train(arm, *codes, constants, rng), protocol)

    def hand(self, posture: Floats) -> Floats:
        """(x, y)."""
        return self.arm.hands(posture[None])[0, :2]

    def random_posture(self, rng: np.random.Generator) -> Floats:
        """Uniform over the postures whose hand the hand code covers."""
        while True:
            posture = self.arm.body.arm.random_postures(1, rng)[0]
            if self.hand(posture)[1] >= self.networks.hands.first[1]:
                return posture

    def prepare(self, target: Floats) -> Floats:
        """The activation for a movement to `target`, from any start."""
        return self.networks.spread(self.networks.recall(target))

    def move(self, start: Floats, target: Floats, activation: Floats) -> Movement:
        joints, steps = self.arm.body.arm, self.protocol.movement_steps
        code, gains = self.networks.postures, self.arm.gains
        postures = follow(code, activation, start, steps, gains, joints.lower, joints.upper)
        errors = np.linalg.norm(self.arm.hands(postures)[:, :2] - target, axis=1)
        return Movement(target, postures, errors)
