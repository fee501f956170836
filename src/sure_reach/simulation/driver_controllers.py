"""How ros2_control's two kinds of position controller take commands, with their defaults."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BPoly, CubicHermiteSpline, PPoly

from sure_reach.arrays import Floats
from sure_reach.errors import SureReachError

_AT_REST = float(np.finfo(np.float32).eps)


@dataclass(frozen=True)
class Waypoint:
    time: float  # seconds from the trajectory's start
    positions: Sequence[float]
    velocities: Sequence[float] = ()
    accelerations: Sequence[float] = ()
    effort: Sequence[float] = ()


class TrajectoryController:
    """As joint_trajectory_controller: a new trajectory replaces the old, and the last point holds.

    Each starts from the measured state, unless it has a point at time 0. `scaling` slows its
    playing, but not the ageing of its stamp. While inactive, it drops what it is sent.
    """

    def __init__(self, joints: Sequence[str], start: Floats) -> None:
        self._joints = tuple(joints)
        self._curve: BPoly | PPoly | None = None
        self._time = self._end = 0.0
        self._last = self._command = start
        self.scaling, self._is_active, self._is_new = 1.0, True, False

    @property
    def reference(self) -> tuple[Floats, Floats]:
        """The positions and velocities that it published in its last cycle."""
        if self._curve is None or self._time >= self._end:
            return self._last, np.zeros_like(self._last)
        return self._curve(self._time), self._curve(self._time, 1)

    def set_active(self, is_active: bool) -> None:
        if not is_active:
            self._curve, self._last = None, self._command
        self._is_active = is_active

    def take(
        self,
        names: Sequence[str],
        points: Sequence[Waypoint],
        delay: float,
        measured: tuple[Floats, Floats],
    ) -> None:
        """`delay` is the time until the stamp. Raises where the real one logs and rejects."""
        self._validate(names, points, delay)
        if not self._is_active:
            return
        columns = [list(names).index(name) for name in self._joints]
        times = [delay + point.time for point in points]
        states = [np.array(_derivatives(point))[:, columns] for point in points]
        if times[0] > 0:
            times.insert(0, 0.0)
            states.insert(0, np.array([*measured, 0 * measured[0]])[: len(states[0])])
        self._time, self._end, self._last = 0.0, times[-1], states[-1][0]
        self._curve, self._is_new = _curve(times, states) if len(times) > 1 else None, True

    def update(self, period: float, elapsed: float | None = None) -> Floats:
        """The command for the period that begins now. A late cycle has a longer `elapsed`."""
        self._time += 0.0 if self._is_new else (elapsed or period) * self.scaling
        due, self._is_new = self._time + period, False
        self._command = self._last if self._curve is None or due >= self._end else self._curve(due)
        return self._command

    def _validate(self, names: Sequence[str], points: Sequence[Waypoint], delay: float) -> None:
        if sorted(names) != sorted(self._joints):
            raise SureReachError(f"Its joints must be {', '.join(self._joints)}.")
        if not points:
            raise SureReachError("It is empty.")
        if any(abs(velocity) > _AT_REST for velocity in points[-1].velocities):
            raise SureReachError("Its last point is not at rest.")
        if delay + points[-1].time < 0:
            raise SureReachError("It ends in the past.")
        if (np.diff([point.time for point in points]) <= 0).any():
            raise SureReachError("Its times do not strictly increase.")
        for point in points:
            optional = {len(point.velocities), len(point.accelerations)} - {0}
            if {len(point.positions), *optional} != {len(names)} or len(point.effort):
                raise SureReachError(
                    "A point does not have one value for each joint, or has effort."
                )
            if not np.isfinite(_derivatives(point)).all():  # the real one passes these on
                raise SureReachError("A point is not finite.")


class ForwardController:
    """As forward_command_controller: the last command holds, and a wrong length deactivates it."""

    def __init__(self, start: Floats) -> None:
        self._command, self._is_active, self._has_failed = start, True, False

    def set_active(self, is_active: bool) -> None:
        self._is_active, self._has_failed = is_active, False

    def take(self, positions: Sequence[float]) -> None:
        if not np.isfinite(positions).all():
            raise SureReachError("It is not finite.")
        if len(positions) and len(positions) != len(self._command):
            self._has_failed = True
        if self._has_failed:
            raise SureReachError("A command of the wrong length has deactivated the controller.")
        if len(positions) and self._is_active:
            self._command = np.array(positions)

    def update(self, period: float, elapsed: float | None = None) -> Floats:
        return self._command


def _derivatives(point: Waypoint) -> list[Sequence[float]]:
    if not len(point.velocities):
        return [point.positions]
    return [point.positions, point.velocities] + [point.accelerations] * bool(point.accelerations)


def _curve(times: list[float], states: list[Floats]) -> BPoly | PPoly:
    """Linear, cubic or quintic, by what the points give."""
    if all(len(state) == 2 for state in states):  # the usual case, for which this is far quicker
        return CubicHermiteSpline(times, *np.swapaxes(states, 0, 1))
    order = min(map(len, states))
    return BPoly.from_derivatives(times, [state[:order] for state in states])
