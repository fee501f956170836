"""The step that follows a joint trajectory from elsewhere."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats, Ints
from sure_reach.task.failure import RejectedError
from sure_reach.task.shapes.compound import rows_of
from sure_reach.task.steps import Motion
from sure_reach.task.values import MAX_MAGNITUDE, beyond_limit, check_length, finite_vector

MAX_WAYPOINTS = 2_500  # as many as fit into a request's JSON, with eight joints
AT_THE_START = 0.02  # radians by which the arm may be off the start of a path that is given
_TYPED = 1e-3  # radians past a limit
_LONGEST_PAUSE = 0.25  # seconds
_STILL = 1e-7  # radians
OVER_LIMIT = 1.02  # times a limit, which a rounded time or position can come to


class Follow(Motion):
    """Along a `path` of (waypoints, joints), straight in joint space between them.

    With `times`, in seconds, no leg is run faster than they say. Nothing is planned: a path that is
    not clear, passes a limit or begins elsewhere is refused.
    """

    key = "follow"
    target = None

    def __init__(
        self,
        path: ArrayLike,
        times: ArrayLike | None = None,
        may_touch: Iterable[str] = (),
        speed: float = 1.0,
    ) -> None:
        super().__init__(None, may_touch, speed)
        first = next(iter(path), None) if isinstance(path, Iterable) else None
        if first is None or not (width := len(finite_vector("A path's first waypoint", first))):
            raise RejectedError("A path to follow must be a list of postures.")
        self.path = np.array(rows_of("A path's waypoints", path, (width,), MAX_WAYPOINTS), float)
        if not np.abs(self.path).max() <= MAX_MAGNITUDE:
            raise RejectedError("A path's waypoints must be finite.")
        self.times = None if times is None else _times(times, self.path)

    def check(self, arm: Arm) -> None:
        """A joint that begins past a limit may come back."""
        check_length(arm, "Each waypoint", first := self.path[0])
        slack = _TYPED * arm.joint_scales + np.abs(first - first.clip(arm.lower, arm.upper))
        beyond = (np.abs(self.path - self.path.clip(arm.lower, arm.upper)) > slack).any(axis=1)
        if beyond.any():
            fault = beyond_limit(arm, self.path[beyond.argmax()], slack)
            raise RejectedError(f"Waypoint {beyond.argmax() + 1} has {fault}.")

    def check_speeds(self, arm: Arm, limits: Floats) -> None:
        if self.times is None or len(self.times) < 2:
            return
        speeds = np.abs(np.diff(self.path, axis=0)) / np.diff(self.times)[:, None]
        leg, joint = np.unravel_index((speeds / limits).argmax(), speeds.shape)
        if speeds[leg, joint] > OVER_LIMIT * limits[joint]:
            raise RejectedError(
                f"After waypoint {leg + 1}, {arm.joint_names[joint]} would move at "
                f"{speeds[leg, joint]:.3g} a second, and its limit is {limits[joint]:.3g}."
            )

    def offsets_of(self, arm: Arm, postures: Floats) -> Floats:
        """From the first waypoint, without whole turns of continuous joints."""
        offsets = postures - self.path[0]
        return offsets - arm.whole_turns(offsets)

    def end_from(self, arm: Arm, starts: Floats) -> Floats:
        end = self.path[-1] + starts - self.path[0] - self.offsets_of(arm, starts)
        return end.clip(arm.lower, arm.upper)

    def begun_at(self, arm: Arm, start: Floats) -> "Follow":
        """From exactly there, with only the waypoints that matter. Raises if it is elsewhere."""
        offset = self.offsets_of(arm, start)
        check_at_start(arm, offset, "path")
        path, times = self.path + start - self.path[0] - offset, self.times
        if not np.ptp(path, axis=0).any():
            return Follow([start, path[0].clip(arm.lower, arm.upper)], None, *self._style)
        kept = thinned(path, marks_of(path) if times is None else times, 1e-4 * arm.joint_scales)
        path = faded_in(path[kept], offset).clip(
            np.minimum(arm.lower, start), np.maximum(arm.upper, start)
        )
        path[0] = start
        return Follow(path, None if times is None else times[kept], *self._style)

    def resumed(self, arm: Arm, posture: Floats, passed: float) -> "Follow":
        """What is left for an arm that has come to rest here, at least that far along it."""
        path = self.path
        nearest, shares = nearest_on_legs(path, posture, 1.0 - 1e-6)
        gaps = np.abs((nearest - posture) / arm.joint_scales).max(axis=1)
        gaps[marks_of(path)[1:] < passed - AT_THE_START] = np.inf
        # The first leg that fits, since a path may come by the same place again.
        leg = int(np.argmax(gaps <= gaps.min() + AT_THE_START / 10))
        times = self.times
        if times is not None:
            times = np.append(times[leg] + shares[leg] * np.diff(times)[leg], times[leg + 1 :])
        return Follow(np.vstack([nearest[leg], path[leg + 1 :]]), times, *self._style)

    @property
    def _style(self) -> tuple[tuple[str, ...], float]:
        return self.may_touch, self.speed


def check_at_start(arm: Arm, offset: Floats, what: str) -> None:
    joint = int(np.argmax(np.abs(offset) / arm.joint_scales))
    if abs(offset[joint]) > (most := AT_THE_START * arm.joint_scales[joint]):
        raise RejectedError(
            f"The arm is not where the {what} begins: {arm.joint_names[joint]} is "
            f"{abs(offset[joint]):.3f} off, and may be {most:g}."
        )


def marks_of(path: Floats) -> Floats:
    """The distance of each waypoint along it."""
    return np.append(0.0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum())


def nearest_on_legs(path: Floats, posture: Floats, most: float = 1.0) -> tuple[Floats, Floats]:
    """Each leg's nearest posture, and the share of the leg, up to `most`, at which it lies."""
    legs = np.diff(path, axis=0)
    shares = ((posture - path[:-1]) * legs).sum(axis=1) / (legs**2).sum(axis=1).clip(1e-30)
    shares = shares.clip(0.0, most)
    return path[:-1] + shares[:, None] * legs, shares


def faded_in(path: Floats, offset: Floats) -> Floats:
    """Shifted by `offset` at its start, and evenly less up to its end."""
    marks = marks_of(path)
    return path + (1 - marks / max(marks[-1], _STILL))[:, None] * offset


def thinned(path: Floats, times: Floats, tolerances: Floats) -> Ints:
    """The indices of waypoints between which the others lie on time, by Douglas and Peucker."""
    kept = np.zeros(len(path), bool)
    kept[[0, -1]] = True
    while True:
        known = np.flatnonzero(kept)
        between = np.column_stack([np.interp(times, times[known], at) for at in path[known].T])
        misses = np.abs((path - between) / tolerances).max(axis=1) * ~kept
        if misses.max() <= 1:
            return known
        worst = np.maximum.reduceat(misses, known)[kept.cumsum() - 1]
        kept |= (misses == worst) & (misses > 1)


def _times(given: ArrayLike, path: Floats) -> Floats:
    times = finite_vector("A path's times", given, len(path))
    if (np.diff(times) <= 0).any():
        raise RejectedError("A path's times must increase.")
    moves = np.flatnonzero(np.diff(marks_of(path)) > _STILL)
    pauses = times[moves] - times[np.append(0, moves[:-1] + 1)[: len(moves)]]
    if (pauses > _LONGEST_PAUSE).any():
        raise RejectedError(
            f"The path pauses for {pauses.max():.3g} s before waypoint "
            f"{moves[pauses.argmax()] + 2}. Split it there."
        )
    return times
