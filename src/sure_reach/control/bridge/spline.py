"""The way that the controller has sent so far, and how it takes up a new path with no jump."""

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.control.signals import PathAhead
from sure_reach.kernels import kernel

STEP = 0.01  # seconds between the points of a retimed spline
_MOST_STEPS = 1000
_SEARCHED = 0.4  # seconds of either spline in which the other's start is looked for
_KEPT = 0.2  # seconds of the past
_GRAIN = 0.001  # seconds
_VELOCITY_WEIGHT = 0.005  # seconds; it tells the two legs of a hairpin apart
_SLACK = 0.005  # seconds of acceleration that a change of speed may take at once


class Spline:
    """Timed points with cubics between them, as a driver has them. Past its end, it rests."""

    def __init__(self, path: PathAhead) -> None:
        self.path = path
        postures, velocities = map(np.ascontiguousarray, (path.postures, path.velocities))
        self._arrays = np.ascontiguousarray(path.times), postures, velocities

    @classmethod
    def resting(cls, posture: Floats) -> "Spline":
        return cls(PathAhead(np.zeros(1), posture[None], np.zeros((1, len(posture)))))

    @property
    def end(self) -> float:
        return float(self.path.times[-1])

    def states(self, times: Floats) -> tuple[Floats, Floats]:
        """The postures and velocities at these times."""
        postures, velocities = np.empty((2, len(times), self.path.postures.shape[1]))
        _fill_states(*self._arrays, np.ascontiguousarray(times), postures, velocities)
        return postures, velocities

    def state_at(self, time: float) -> tuple[Floats, Floats]:
        postures, velocities = self.states(np.array([time]))
        return postures[0], velocities[0]

    def nearest_time(self, posture: Floats, velocity: Floats | None, times: Floats) -> float:
        """When it comes nearest to a state. Of equally near `times`, the first is taken."""
        postures, velocities = self.states(times)
        distances = ((postures - posture) ** 2).sum(axis=1)
        if velocity is not None:
            distances += _VELOCITY_WEIGHT**2 * ((velocities - velocity) ** 2).sum(axis=1)
        best = int(distances.argmin())
        heading = velocities[best]
        finer = (posture - postures[best]) @ heading / (heading @ heading + 1e-9)
        return float(np.clip(times[best] + finer.clip(-_GRAIN, _GRAIN), times.min(), times.max()))

    def after(self, time: float) -> PathAhead:
        """What is left of it then, from time 0."""
        if time >= self.end - _GRAIN:
            return Spline.resting(self.path.postures[-1]).path
        later = self.path.times > min(time + STEP / 2, self.end - _GRAIN)
        posture, velocity = self.state_at(time)
        return PathAhead(
            np.append(0.0, self.path.times[later] - time),
            np.vstack([posture, self.path.postures[later]]),
            np.vstack([velocity, self.path.velocities[later]]),
        )

    def followed_by(self, other: PathAhead, time: float, since: float) -> "Spline":
        """This spline from `since` until `time`, where the other takes over and closes any gap."""
        own, (posture, velocity) = self.path, self.state_at(time)
        first = max(int(np.searchsorted(own.times, since)) - 1, 0)
        rows = slice(first, int(np.searchsorted(own.times, time - 1e-9)))
        if len(other.times) == 1:
            other = PathAhead(
                np.array([0.0, STEP]), other.postures[[0, 0]], other.velocities[[0, 0]]
            )
        return Spline(
            PathAhead(
                np.concatenate([own.times[rows], [time], other.times[1:] + time]),
                np.vstack([own.postures[rows], posture, other.postures[1:]]),
                np.vstack([own.velocities[rows], velocity, other.velocities[1:]]),
            )
        )

    def retimed(
        self, along: float, pace: float, steps: int, accelerations: Floats
    ) -> tuple[PathAhead, Floats]:
        """The same way from `along`, speeding up for that many `STEP`s and then braking.

        All joints share the pace, the share of the spline's speed, so the way does not bend. Also
        returns each point's time on this spline and its pace, as (points, 2).
        """
        marks = paced_times(*self._arrays, along, pace, steps, accelerations)
        postures, velocities = self.states(marks[:, 0])
        times = STEP * np.arange(len(marks), dtype=np.float64)
        return PathAhead(times, postures, velocities * marks[:, 1:]), marks


def spliced(
    old: Spline, along: float, new: Spline, accelerations: Floats
) -> tuple[Spline, Floats, float]:
    """The old spline until it meets the new one, from `along` on; the gap there; and the lag.

    Paths ahead take varying times to come. A late one starts behind the setpoint, which makes the
    lag negative, and an early one ahead of it. Starting each as it comes would jump to and fro.
    """
    ahead = along + np.arange(0.0, np.clip(old.end - along, 0.0, _SEARCHED) + _GRAIN, _GRAIN)
    within = np.arange(0.0, min(new.end, _SEARCHED) + _GRAIN, _GRAIN)
    meetings = [
        (old.nearest_time(*new.state_at(0.0), ahead), 0.0),
        (along, new.nearest_time(*old.state_at(along), within)),
    ]
    states = np.array([(old.state_at(on_old), new.state_at(on_new)) for on_old, on_new in meetings])
    gaps, changes = (states[:, 1] - states[:, 0]).swapaxes(0, 1)
    best = int((gaps**2 + (_VELOCITY_WEIGHT * changes) ** 2).sum(axis=1).argmin())
    (on_old, on_new), (old_velocity, velocity) = meetings[best], states[best, :, 1]
    if (np.abs(changes[best]) > _SLACK * accelerations).any() and velocity.any():
        # The old spline had begun to brake, because the new one was long in coming.
        pace = float(np.clip(old_velocity @ velocity / (velocity @ velocity), 0.0, 1.0))
        rest = new.retimed(on_new, pace, _MOST_STEPS, accelerations)[0]
    else:
        rest = new.after(on_new)
    return old.followed_by(rest, on_old, along - _KEPT), gaps[best], on_old - along - on_new


@kernel()
def _fill_states(
    times: Floats, postures: Floats, velocities: Floats, at: Floats, values: Floats, rates: Floats
) -> None:
    """The cubic Hermite spline and its derivative, (len(at), joints). It rests at both ends."""
    row = 0
    for index, time in enumerate(at):
        while row > 0 and times[row] > time:
            row -= 1
        while row + 1 < len(times) and times[row + 1] <= time:
            row += 1
        for joint in range(postures.shape[1]):
            values[index, joint], rates[index, joint] = postures[row, joint], 0.0
            if time >= times[0] and row + 1 < len(times):
                length, since = times[row + 1] - times[row], time - times[row]
                first, last = velocities[row, joint], velocities[row + 1, joint]
                mean = (postures[row + 1, joint] - postures[row, joint]) / length
                square = (3 * mean - 2 * first - last) / length
                cube = (first + last - 2 * mean) / length**2
                values[index, joint] += since * (first + since * (square + since * cube))
                rates[index, joint] = first + since * (2 * square + 3 * since * cube)


@kernel()
def paced_times(
    times: Floats,
    postures: Floats,
    velocities: Floats,
    along: float,
    pace: float,
    steps: int,
    accelerations: Floats,
) -> Floats:
    """A row of time and pace for each `STEP` until rest. The pace aims at 1, after `steps` at 0."""
    marks = np.empty((_MOST_STEPS + 1, 2))
    marks[0, 0], marks[0, 1] = along, pace
    at = np.empty(2)
    values, rates = np.empty((2, len(accelerations))), np.empty((2, len(accelerations)))
    for step in range(_MOST_STEPS):
        if along >= times[-1] or (step >= steps and pace == 0.0):
            return marks[: step + 1]
        at[0], at[1] = along, along + pace * STEP
        _fill_states(times, postures, velocities, at, values, rates)
        lowest, highest = 0.0, 1.0
        for joint in range(len(accelerations)):
            if abs(rates[1, joint]) > 1e-9:
                steady = pace * rates[0, joint] / rates[1, joint]
                change = accelerations[joint] * STEP / abs(rates[1, joint])
                lowest, highest = max(lowest, steady - change), min(highest, steady + change)
        new_pace = max(highest, pace) if step < steps else min(lowest, pace)
        along, pace = along + (pace + new_pace) / 2 * STEP, new_pace
        marks[step + 1, 0], marks[step + 1, 1] = along, pace
    return marks
