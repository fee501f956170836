"""What the joint readings say: where the arm is, whether it rests, and how far to trust them."""

from collections import deque

import numpy as np

from sure_reach.arrays import Bools, Floats
from sure_reach.body.body import Body

REST_WINDOW = 0.12  # seconds
_FEWEST_IN_WINDOW = 5
# An arm that stays on the very place that its servos aim at has nothing left to swing or creep by.
_WINDOW_ON_AIM, _FEWEST_ON_AIM = 0.035, 3
_SPACING = 0.008  # seconds between the readings that are kept
_STILL = 1e-4  # radians within the window
_LOUDEST_NOISE = 1e-3
_COARSEST_STEP = 0.02
_JUMP = 0.06  # radians beyond what the fastest believable movement covers


class Readings:
    """The recent joint readings of one arm, with continuous joints unwrapped."""

    def __init__(self, body: Body) -> None:
        self._arm, self._backlash = body.arm, body.backlash
        self._scales = body.arm.joint_scales
        self.posture = np.zeros(len(self._scales))
        self.time = -np.inf
        self._last_change = np.zeros(len(self._scales))
        self._gaps: deque[float] = deque([0.0], maxlen=5)
        self._recent: deque[tuple[float, Floats]] = deque(maxlen=20)
        self._steps = np.full(len(self._scales), np.inf)
        self._aim: Floats | None = None
        self._on_aim = 0  # how many of the recent readings in a row
        # The least and most that each reading can be off the middle of its backlash.
        self._backlash_bounds = np.outer([-0.5, 0.5], np.abs(body.backlash))

    def add(self, now: float, reading: Floats, top_speed: float) -> str | None:
        """Take a reading. Returns what is wrong with it, if anything."""
        if not np.isfinite(reading).all():
            self._recent.clear()
            self._on_aim = 0
            return f"The reading of {self._name(~np.isfinite(reading))} is not a number."
        if self.time == -np.inf:
            self.posture, self.time = reading.copy(), now
            return None
        change = self.shortest(reading - self.posture)
        # Late readings come in bursts, so the longest recent gap stands for the time between two.
        self._gaps.append(now - self.time)
        believable = self._scales * (_JUMP + top_speed * max(self._gaps))
        # An arm that springs back from a push is faster still, but gathers its speed by degrees.
        jumped = np.abs(change) > believable + self._last_change
        self._last_change = np.where(jumped, 0.0, np.abs(change))
        self.posture = np.where(self._arm.continuous, self.posture + change, reading)
        self.time = now
        half_backlash = np.abs(self._backlash) / 2
        self._backlash_bounds = (self._backlash_bounds + change).clip(-half_backlash, half_backlash)
        if not self._recent or now - self._recent[-1][0] >= _SPACING:
            self._recent.append((now, self.posture))
            self._refine_steps(np.abs(change))
            self._on_aim = self._on_aim + 1 if self._is_on_aim() else 0
        if jumped.any():
            return f"The reading of {self._name(jumped)} jumped by {change[jumped][0]:.3f}."
        return None

    def expect(self, aim: Floats | None) -> None:
        """Take the reading at which a resting setpoint should hold the arm; None if it moves."""
        if aim is not self._aim:
            self._aim, self._on_aim = aim, 0

    def shortest(self, change: Floats) -> Floats:
        """A change of posture without whole turns of continuous joints."""
        return change - self._arm.whole_turns(change)

    def moving_joints(self) -> Bools:
        window = self._window()[1]
        still = np.maximum(_STILL * self._scales, 1.5 * self._encoder_steps()) + 6 * self._noise()
        return np.ptp(window, axis=0) > still

    def at_rest(self, since: float) -> bool:
        """Whether the arm has stood still for a whole window that began after `since`."""
        if len(self._recent) < _FEWEST_IN_WINDOW:
            return False
        times = self._window()[0]
        is_whole = times[0] <= times[-1] - REST_WINDOW  # rounded as in `_window`
        is_whole = is_whole or self._has_stayed_on_aim()
        return bool(is_whole and times[0] >= since and not self.moving_joints().any())

    def resting_since(self) -> float:
        """For an arm at rest, when that window began."""
        return float(self._window()[0][0])

    def resting_posture(self) -> Floats:
        """The reading of an arm at rest, with its noise averaged out."""
        return self._window()[1].mean(axis=0)

    def link_shifts(self) -> Floats:
        """What to add to a reading, to get the posture at which the body model has the links."""
        return -np.sign(self._backlash) * self._backlash_bounds.mean(axis=0)

    def uncertainty(self) -> Floats:
        """How far each joint may be from its reading: half a step, noise, and unseen backlash."""
        return self._encoder_steps() / 2 + self._noise() + np.ptp(self._backlash_bounds, axis=0) / 2

    def resolution(self) -> Floats:
        """How far the reading of a resting joint may stray either way."""
        return self._encoder_steps() / 2 + 3 * self._noise()

    def _window(self) -> tuple[Floats, Floats]:
        recent = self._recent or [(self.time, self.posture)]
        times = np.array([time for time, _ in recent])
        first = np.searchsorted(times, times[-1] - REST_WINDOW, side="right") - 1
        first = max(min(first, len(times) - _FEWEST_IN_WINDOW), 0)
        if self._has_stayed_on_aim():
            first = max(first, len(times) - self._on_aim)
        return times[first:], np.array([posture for _, posture in recent])[first:]

    def _is_on_aim(self) -> bool:
        """Within a band as wide as `_STILL`, which coarse encoders cannot tell."""
        if self._aim is None:
            return False
        off = np.abs(self.posture - self._aim) + self._encoder_steps() / 2
        return bool((off <= _STILL / 2 * self._scales).all())

    def _has_stayed_on_aim(self) -> bool:
        count, recent = min(self._on_aim, len(self._recent)), self._recent
        return count >= _FEWEST_ON_AIM and recent[-1][0] - recent[-count][0] >= _WINDOW_ON_AIM

    def _noise(self) -> Floats:
        """Its standard deviation, from second differences, which smooth movement hardly has."""
        window = self._window()[1]
        if len(window) < _FEWEST_ON_AIM:
            return np.zeros_like(self._scales)
        deviation = np.median(np.abs(np.diff(window, 2, axis=0)), axis=0) / 1.65
        return np.minimum(deviation, _LOUDEST_NOISE * self._scales)

    def _refine_steps(self, changes: Floats) -> None:
        """Euclid's algorithm, a round per reading: the encoder's step divides every change."""
        steps = np.where(np.isfinite(self._steps), self._steps, changes).clip(1e-9)
        left = np.abs(changes - np.round(changes / steps) * steps)
        refined = np.where(left > 0.1 * steps, left, steps)
        self._steps = np.where(changes > 1e-9, refined, self._steps)

    def _encoder_steps(self) -> Floats:
        """A joint that has hardly moved yet is taken to be like the others."""
        relative = self._steps / self._scales
        known = relative <= _COARSEST_STEP
        typical = np.median(relative[known]) if known.any() else 0.0
        return self._scales * np.where(known, relative, typical)

    def _name(self, joints: Bools) -> str:
        return self._arm.joint_names[int(np.argmax(joints))]
