"""Where the driver's setpoint is going, and how it takes up a new path or brakes with no jump."""

from functools import cached_property

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from sure_reach.arrays import Floats
from sure_reach.control.signals import PathAhead

_SEARCHED = 0.2  # seconds of either course in which the other's start is looked for
_GRAIN = 0.001  # seconds
_MOMENTS = np.arange(0.0, _SEARCHED + _GRAIN / 2, _GRAIN)
_VELOCITY_WEIGHT = 0.005  # seconds; it tells the two legs of a hairpin apart
_RETIMING_STEP = 0.01
_SLACK = 0.03  # seconds of acceleration that a change of speed may take at once


class Course:
    """A path ahead that starts now, with cubics between its points as a driver has them."""

    def __init__(self, path: PathAhead) -> None:
        self.path = path

    @classmethod
    def resting(cls, posture: Floats) -> "Course":
        return cls(PathAhead(np.zeros(1), posture[None], np.zeros((1, len(posture)))))

    @property
    def duration(self) -> float:
        return float(self.path.times[-1])

    def states(self, times: Floats) -> tuple[Floats, Floats]:
        """The postures and velocities at these times. Past its end, it rests."""
        if self.duration == 0:
            rows = np.zeros(len(times), int)
            return self.path.postures[rows], self.path.velocities[rows]
        within = times.clip(0.0, self.duration)
        return self._spline(within), self._spline(within, 1) * (times < self.duration)[:, None]

    def posture_at(self, time: float) -> Floats:
        if time >= self.duration:
            return self.path.postures[-1]
        return self._spline(time)

    def after(self, time: float) -> "Course":
        """What is left of it then."""
        if time >= self.duration - _GRAIN:
            return Course.resting(self.path.postures[-1])
        if time == 0:
            return self
        later = self.path.times > time + _GRAIN / 2
        postures, velocities = self.states(np.array([time]))
        return Course(
            PathAhead(
                np.append(0.0, self.path.times[later] - time),
                np.vstack([postures, self.path.postures[later]]),
                np.vstack([velocities, self.path.velocities[later]]),
            )
        )

    def followed_by(self, other: "Course", time: float) -> "Course":
        """This course until `time`, and from then on the other."""
        if time == 0:
            return other
        own, theirs, before = self.path, other.path, self.path.times < time - _GRAIN / 2
        return Course(
            PathAhead(
                np.append(own.times[before], theirs.times + time),
                np.vstack([own.postures[before], theirs.postures]),
                np.vstack([own.velocities[before], theirs.velocities]),
            )
        )

    def retimed(self, pace: float, final_pace: float, accelerations: Floats) -> "Course":
        """The same way, at a share of its speed that changes as fast as `accelerations` allow.

        At a final pace of 0 that is braking. All joints share the pace, so the way does not bend.
        """
        step, along, rows = _RETIMING_STEP, 0.0, [(0.0, pace)]
        velocity = pace * self.path.velocities[0]
        while pace != final_pace and along < self.duration:
            ahead = np.array([along + pace * step])
            full = self.states(ahead)[1][0]
            moving = np.abs(full) > 1e-9
            bounds = np.array([velocity - accelerations * step, velocity + accelerations * step])
            bounds = np.sort(bounds[:, moving] / full[moving], axis=0)
            wanted = min(max(final_pace, bounds[0].max(initial=0)), bounds[1].min(initial=1))
            new_pace = float(np.clip(wanted, min(pace, final_pace), max(pace, final_pace)))
            along += (pace + new_pace) / 2 * step
            pace, velocity = new_pace, new_pace * full
            rows.append((along, pace))
        alongs, paces = np.array(rows).T
        postures, velocities = self.states(alongs)
        ramp = Course(
            PathAhead(
                np.arange(len(rows), dtype=np.float64) * step, postures, velocities * paces[:, None]
            )
        )
        return (
            ramp if pace == 0 == final_pace else ramp.followed_by(self.after(along), ramp.duration)
        )

    @cached_property
    def _spline(self) -> CubicHermiteSpline:
        return CubicHermiteSpline(self.path.times, self.path.postures, self.path.velocities)


def spliced(old: Course, new: Course, accelerations: Floats) -> tuple[Course, Floats, float]:
    """The old course until it meets the new one, then that; the gap where they meet; and when.

    Paths ahead take varying times to come. A late one starts behind the setpoint and an early one
    ahead of it, so starting each as it comes would make the setpoint jump to and fro.
    """
    (old_postures, old_velocities), (postures, velocities) = (
        old.states(_MOMENTS),
        new.states(_MOMENTS),
    )
    gaps = np.vstack([postures - old_postures[0], postures[0] - old_postures])
    changes = np.vstack([velocities - old_velocities[0], velocities[0] - old_velocities])
    best = int((gaps**2 + (_VELOCITY_WEIGHT * changes) ** 2).sum(axis=1).argmin())
    skipped, awaited = (best, 0) if best < len(_MOMENTS) else (0, best - len(_MOMENTS))
    rest, velocity = new.after(_MOMENTS[skipped]), velocities[skipped]
    if (np.abs(changes[best]) > _SLACK * accelerations).any() and velocity.any():
        # The old course had begun to brake, because the new one was long in coming.
        pace = np.clip(old_velocities[awaited] @ velocity / (velocity @ velocity), 0.0, 1.0)
        rest = rest.retimed(float(pace), 1.0, accelerations)
    lag = min(_MOMENTS[awaited], old.duration)
    return old.followed_by(rest, lag), gaps[best], lag
