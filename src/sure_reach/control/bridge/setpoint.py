"""Where the driver's setpoint is. A command that began anywhere else would make the arm jump.

It is reckoned from the commands, and held against the controller's reference or else the arm.
Whenever it is in doubt it counts as lost, and nothing is sent until the arm rests and shows it.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.control.bridge.dispatch import LATE
from sure_reach.control.bridge.driver import Driver, Reference
from sure_reach.control.bridge.feedback import Feedback
from sure_reach.control.bridge.playback import Lateness, Playback
from sure_reach.control.bridge.standstill import Standstill
from sure_reach.control.signals import OLDEST_READING

STREAM_PERIOD = 0.005  # seconds between two positions for a forward controller
SAME_PLACE = 0.002  # radians between two accounts of the setpoint
_LONGEST_STRIDE = 1.25 * STREAM_PERIOD  # so that a late position slows the arm, and makes no step
# A driver that is held up takes several positions in one cycle. So by its jitter in seconds, a
# stream keeps this share of its speed, which changes by at most `_PACE_RATE` a second.
_JITTERS, _STREAM_PACES, _PACE_RATE = (0.002, 0.005), (1.0, 0.7), 2.0
_LONGEST_DEAFNESS = 0.12  # seconds of a driver's silence; after more, a command may have expired
_STATE_PERIOD = 1.2  # seconds within which a manager's diagnostics come again
_MOVING = 0.05  # rad/s


class DriverSetpoint:
    """`on_miss` is called when it leaves the spline, and `on_fault` with a cause to look into."""

    def __init__(
        self,
        feedback: Feedback,
        driver: Driver,
        accelerations: Floats,
        streams: bool,
        on_miss: Callable[[str | None], None],
        on_fault: Callable[[str], None],
    ) -> None:
        self._feedback, self._driver = feedback, driver
        self._accelerations, self._streams = accelerations, streams
        self._on_miss, self._on_fault = on_miss, on_fault
        self._standstill, self._lateness = (
            Standstill(feedback.readings, feedback.scales),
            Lateness(),
        )
        # Where it may come to rest, if the driver has not got all of our commands.
        self.ends: deque[Floats] = deque(maxlen=32)
        self._paused = 0.0  # seconds for which the command has waited for a simulator's clock
        self._unconfirmed = 0.0  # and for which it has gone on since that clock last did
        self._lost_at: float | None = None
        self._sure_at, self._has_stood, self._stream_pace = -np.inf, False, 1.0
        self.rest_at(feedback.posture)
        self.playback.renew()  # loads the kernels before anything moves
        self.rest_at(feedback.posture)

    @property
    def is_lost(self) -> bool:
        return self._lost_at is not None

    @property
    def pace(self) -> float:
        """How fast it plays a command; 1 is as timed."""
        return self._stream_pace if self._streams else self._driver.scaling

    def rest_at(self, setpoint: Floats) -> None:
        self.playback = Playback(setpoint, self._accelerations, self._lateness, self._streams)
        self.ends.clear()
        self.ends.append(setpoint)
        self._standstill.restart(setpoint)

    def set_off(self) -> None:
        if self._feedback.is_at_rest():
            self._standstill.set_off(self.playback.setpoint)

    def observe_arm(self, now: float) -> None:
        if not self._driver.is_watched:
            self._standstill.observe(now, self.playback.setpoint)

    def advance(self, elapsed: float, clock_step: float, is_silent: bool, may_go_on: bool) -> None:
        """The command pauses with a simulator. A clock that only stuttered makes up for that."""
        playback = self.playback
        self._lateness.observe(elapsed)
        change = float(np.interp(self._driver.jitter, _JITTERS, _STREAM_PACES)) - self._stream_pace
        self._stream_pace += min(max(change, -_PACE_RATE * elapsed), _PACE_RATE * elapsed)
        if clock_step == 0 and is_silent:
            unconfirmed = 0.0 if self._streams else self._unconfirmed
            playback.time -= unconfirmed * self._driver.scaling
            self._paused, self._unconfirmed = self._paused + unconfirmed + elapsed, 0.0
            return
        self._unconfirmed += elapsed
        if clock_step != 0:
            elapsed += min(self._paused, max(clock_step - elapsed, 0.0))
            self._paused = self._unconfirmed = 0.0
        if not self._streams:
            playback.time += elapsed * self.pace
        elif elapsed <= LATE and self._standstill.joint is None:
            playback.time += min(elapsed, _LONGEST_STRIDE) * self.pace
        else:
            playback.hold()  # the arm has stopped, and must not set off at full speed
            if not may_go_on:
                playback.abandon()

    def follow(self, now: float, reference: Reference) -> None:
        if self.is_lost:
            return
        age = (now - reference.time) * reference.scaling
        slip, posture, velocity = self.playback.slip(reference.posture, age)
        is_moving = (np.abs(velocity) > _MOVING * self._feedback.scales).any()
        is_near = self._gap(posture, reference.posture) <= SAME_PLACE
        if is_near and not (is_moving and reference.is_still):
            # A stamp holds the driver to our timing, and following the reference would add noise.
            self.playback.time += slip if reference.scaling < 1 or abs(slip) > 0.002 else 0.0
        elif self.playback.is_moving:
            self.lose(now)
        elif reference.is_still:
            # Past a tolerance or a timeout of its own, it holds the measured posture.
            self.rest_at(reference.posture)
            self._on_miss(None)
        else:
            self._on_fault(f"Something else commands the controller {self._driver.name}.")

    def is_sure(self, now: float, elapsed: float, is_silent: bool, is_busy: bool) -> bool:
        """Whether to send. A driver that is silent or stands may have paused, and would jump."""
        stands = self._standstill.joint is not None
        # A silent forward controller will take the last position whenever it wakes.
        if not is_busy or not (stands or (is_silent and not self._streams)):
            self._sure_at = now
        elif elapsed > _LONGEST_DEAFNESS:  # our own hold-up tells nothing of the driver
            self._sure_at += elapsed
        elif now - self._sure_at > (OLDEST_READING if stands else _LONGEST_DEAFNESS):
            self.lose(now)
        return not (is_silent or stands or self.is_lost)

    def lose(self, now: float) -> None:
        if not self.is_lost:
            if self._streams:
                self.playback.hold()
            self.playback.abandon()
            joint = self._standstill.joint
            self._on_miss(None if joint is None else self._feedback.names[joint])
            self._lost_at, self._has_stood = now, joint is not None

    def find(self, now: float) -> None:
        """Once all rests: by the reference, or else by the readings."""
        driver, feedback, standstill = self._driver, self._feedback, self._standstill
        if self._lost_at is None or self.playback.is_moving:
            return
        is_active = driver.active_at > self._lost_at
        awaits_state = self._has_stood and not is_active and now < driver.active_at + _STATE_PERIOD
        reference = driver.fresh_reference(now, _LONGEST_DEAFNESS)
        awaits_reference = driver.has_reference and reference is None
        if awaits_state or awaits_reference or not feedback.is_at_rest(self._lost_at):
            return
        seen = (
            feedback.posture + standstill.error.offset if reference is None else reference.posture
        )
        end = min(self.ends, key=lambda end: self._gap(end, seen))
        if reference is None:
            blur = SAME_PLACE + (standstill.resolution / feedback.scales).max()
            seen = end if self._gap(end, seen) <= blur else seen
        elif self._gap(end, seen) > 1e-6:
            self._on_fault(f"The controller {driver.name} was paused, or got another command.")
        self.rest_at(seen)
        self._lost_at = None
        if self._has_stood and is_active:
            standstill.excuse(now)

    def _gap(self, one: Floats, other: Floats) -> float:
        return float(self._feedback.gaps(one, other).max())
