"""Where `joint_states` has the side joints, such as a gripper's or a second arm's."""

import math
from collections.abc import Mapping

from sure_reach.arm.description import Arm
from sure_reach.arm.side_joints import Spans, robot_of, side_joints_of
from sure_reach.task.failure import RejectedError

_SAME_ANGLE = 0.01  # radians, for readings that jitter
_SAME = 0.001  # metres, or the unit of a joint that the URDF lacks
_OLDEST = 1.5  # seconds; some grippers report only a few times a second


class SideReadings:
    def __init__(self, arm: Arm) -> None:
        self._own, self._known = arm.joint_names, side_joints_of(arm)
        joints = robot_of(arm).joints
        self._turning = {name for name, joint in joints.items() if joint.kind != "prismatic"}
        self._positions: dict[str, float] = {}
        self._times: dict[str, float] = {}
        self._spans: dict[str, tuple[float, float]] = {}

    def observe(self, now: float, positions: Mapping[str, float]) -> None:
        self._positions.update(positions)
        for name in self._known.keys() & positions.keys():
            self._times[name] = now if math.isfinite(positions[name]) else -math.inf

    def position(self, now: float, name: str) -> float | None:
        """None unless it has been reported of late."""
        return self._positions[name] if now - self._times.get(name, -math.inf) < _OLDEST else None

    def spans(self, now: float) -> Spans:
        """Around each reported joint. They are on a raster, and stay the same while it jitters."""
        spans = {}
        for name in self._times:
            if (position := self.position(now, name)) is not None:
                step = self._jitter(name) / 2
                low, high = self._spans.get(name, (math.inf, math.inf))
                if not low + step / 4 < position < high - step / 4:
                    low, high = (step * (round(position / step) + side) for side in (-1, 1))
                spans[name] = low, high
        self._spans = spans
        return spans

    def check(self, target: Mapping[str, float]) -> None:
        """A posture does not move them, so it may name one only where `joint_states` has it."""
        for name, wanted in target.items():
            if name in self._own or math.isnan(wanted):  # drivers send NaN for what they lack
                continue
            position = self._positions.get(name, math.nan)
            if not abs(wanted - position) <= self._jitter(name):
                where = "is not in joint_states" if math.isnan(position) else f"is at {position:g}"
                raise RejectedError(
                    f"The joint {name!r:.80} {where}, and would not be moved to {wanted:g}: only "
                    f"{', '.join(self._own)} are. Leave it out of the posture."
                )

    def _jitter(self, name: str) -> float:
        return _SAME_ANGLE if name in self._turning else _SAME
