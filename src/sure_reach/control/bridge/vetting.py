"""The limits that a path ahead must keep before a driver gets it."""

from dataclasses import dataclass

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.control.signals import PathAhead
from sure_reach.errors import SureReachError

LONGEST_PATH = 2.0  # seconds that an arm may go on after its sender's death, whatever the limits
_SHORTEST_STEP = 0.002  # seconds between two points
_ROUNDING = 1.02


@dataclass(frozen=True)
class Limits:
    """A prismatic joint gets a quarter of the joints' figures, in metres."""

    max_joint_speed: float = 0.5  # rad/s
    max_joint_acceleration: float = 4.0  # rad/s²
    max_hand_speed: float = 0.25  # m/s

    def __post_init__(self) -> None:
        # In a corner, less than half of the acceleration is left for braking.
        least = 3 * self.max_joint_speed / LONGEST_PATH
        if self.max_joint_acceleration < least:
            raise SureReachError(
                f"To stop from {self.max_joint_speed:g} rad/s within {LONGEST_PATH:g} s, "
                f"max_joint_acceleration must be {least:g} or more."
            )


class Vetting:
    def __init__(self, body: Body, limits: Limits) -> None:
        self._body, self._hand_speed = body, limits.max_hand_speed
        scales = body.arm.joint_scales
        self._speeds = np.minimum(limits.max_joint_speed * scales, body.arm.max_speeds)
        self.accelerations = np.minimum(
            limits.max_joint_acceleration * scales, body.arm.max_accelerations
        )
        body.hand_position(np.zeros((2, len(scales))))  # loads the kernel before anything moves

    def objection(self, path: PathAhead, setpoint: Floats) -> str | None:
        """What is wrong with a path, as a clause."""
        intervals = np.diff(path.times)[:, None]
        if path.velocities[-1].any():
            return "it does not end at rest"
        if path.times[-1] > LONGEST_PATH:
            return f"it takes {path.times[-1]:.2f} s to come to rest, over {LONGEST_PATH:g} s"
        if (intervals < _SHORTEST_STEP).any():
            return f"its points are less than {_SHORTEST_STEP:g} s apart"
        return self._out_of_range(path, setpoint) or self._too_fast(path, intervals)

    def _out_of_range(self, path: PathAhead, setpoint: Floats) -> str | None:
        """An arm that stands beyond a limit may come back."""
        arm = self._body.arm
        lower, upper = np.minimum(arm.lower, setpoint), np.maximum(arm.upper, setpoint)
        beyond = np.maximum(lower - path.postures[1:], path.postures[1:] - upper)
        joints = np.nonzero(beyond > 1e-3 * arm.joint_scales)[1]
        return f"it takes {arm.joint_names[joints[0]]} beyond its limit" if len(joints) else None

    def _too_fast(self, path: PathAhead, intervals: Floats) -> str | None:
        means = np.diff(path.postures, axis=0) / intervals
        # Positions that disagree with the velocities make the cubic between two points swerve.
        steady = np.diff(path.velocities, axis=0) / intervals
        uneven = 2 * (means - (path.velocities[1:] + path.velocities[:-1]) / 2) / intervals
        for what, values, limits in (
            ("speed", np.vstack([means, path.velocities]), self._speeds),
            ("acceleration", np.vstack([steady, uneven]), self.accelerations),
        ):
            peaks = np.abs(values).max(axis=0, initial=0.0)
            worst = int((peaks / limits).argmax())
            if peaks[worst] > _ROUNDING * limits[worst]:
                name = self._body.arm.joint_names[worst]
                return f"the {what} of {name} is {peaks[worst]:.3g}, over {limits[worst]:.3g}"
        hand_steps = np.diff(self._body.hand_position(path.postures), axis=0)
        hand_speed = np.linalg.norm(hand_steps / intervals, axis=1).max(initial=0.0)
        if hand_speed > _ROUNDING * self._hand_speed:
            return f"the hand's speed is {hand_speed:.3g} m/s, over {self._hand_speed:g}"
        return None
