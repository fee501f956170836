"""Whether the arm may move, and what its driver is sent."""

from collections import deque
from dataclasses import replace

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.control.bridge.course import Course, spliced
from sure_reach.control.bridge.dispatch import Command, Dispatch
from sure_reach.control.bridge.feedback import Feedback
from sure_reach.control.bridge.held_joints import HeldJoints
from sure_reach.control.bridge.partners import Partners
from sure_reach.control.bridge.vetting import Limits, Vetting
from sure_reach.control.limits import joint_scales
from sure_reach.control.signals import LONGEST_SILENCE, OLDEST_READING, Drive, DriveState, PathAhead
from sure_reach.learning.body import Body

_OLDEST_AT_REST = 1.0  # seconds
_QUIET = 1.0  # seconds without a path, after which the controller knows where the setpoint is
_LARGEST_GAP = 0.002  # radians between the course and a new path
_LARGEST_FIRST_GAP = 0.01
_LONGEST_LAG = 0.1  # seconds behind the controller, which brakes for obstacles from where it is
_LONGEST_STRIDE = 0.05  # seconds of a course between two positions for a forward controller
NOT_ENABLED = "Call the service enable to let the arm move."


class Bridge:
    """Tell it what has come, then call `step`. Times are seconds on any steady clock.

    `streams` is for a driver that takes one position at a time, and cannot brake by itself.
    No watchdog has to be quick, since every course ends at rest and only fresh readings let a new
    one begin. So a busy machine slows the arm, and only a long silence is a fault.
    """

    def __init__(self, body: Body, limits: Limits, streams: bool = False) -> None:
        self._arm, self._limits, self._streams = body.arm, limits, streams
        self._vetting, self._partners = Vetting(body, limits), Partners()
        self._feedback = Feedback(body, limits.max_joint_speed)
        self._dispatch = Dispatch()
        self.held = HeldJoints(body.arm.joint_names)
        self.driver_problem: str | None = None  # why the driver would not take our commands
        self.state, self._reason = DriveState.DISABLED, "The hardware_bridge has just started."
        self._course: Course | None = None
        self._along = 0.0  # seconds into the course
        self._paused = 0.0  # seconds for which the course has waited for a simulator's clock
        self._unconfirmed = 0.0  # and for which it has gone on since that clock last did
        self._waiting: deque[tuple[PathAhead, int]] = deque(maxlen=64)
        self._stepped_at = self._path_at = -np.inf
        self.missed = self._halts = 0
        self._must_brake = self._has_sent = False

    @property
    def is_moving(self) -> bool:
        return self._course is not None and self._along < self._course.duration

    def status(self, now: float) -> Drive:
        reason = ""
        if self.state != DriveState.ENABLED:
            advice = self._hindrances(now, _OLDEST_AT_REST) or [NOT_ENABLED]
            reason = " ".join(dict.fromkeys([self._reason, *advice]))
        setpoint = None if self._course is None else self._course.posture_at(self._along)
        facts = {**vars(self._limits), "missed": self.missed, "halts": self._halts}
        return Drive(self.state, reason, setpoint=setpoint, hardware=True, **facts)

    def enable(self, now: float) -> str | None:
        """Returns why not, if so. Enabling sends the driver nothing."""
        if self.state == DriveState.ENABLED:
            return None
        if hindrances := self._hindrances(now, OLDEST_READING):
            return " ".join(hindrances)
        if self.is_moving or not self._feedback.is_at_rest():
            return "The arm is still moving."
        last_sent = self._course.path.postures[-1] if self._course and self._has_sent else None
        setpoint = self._feedback.starting_setpoint(last_sent)
        self._has_sent = setpoint is last_sent
        self._follow(Course.resting(setpoint))
        self._dispatch.rest_at(setpoint)
        self.state, self._must_brake = DriveState.ENABLED, False
        return None

    def disable(self, reason: str, state: DriveState = DriveState.DISABLED) -> None:
        """Brake along the course. The first reason stands until the next enabling."""
        if self.state == DriveState.ENABLED:
            self.state, self._reason, self._must_brake = state, reason, True
            self._halts += 1
            self._waiting.clear()

    def fault(self, reason: str) -> None:
        self.disable(reason, DriveState.FAULT)

    def observe(self, now: float, posture: Floats, stamp: int) -> None:
        if complaint := self._feedback.add(now, posture, stamp):
            self.fault(complaint)

    def hear(self, now: float, node: str, instance: str, stops: int = 0) -> None:
        if self._partners.is_restart(node, instance):
            loss = ", and has lost the obstacles that it was sent" * (node == "motor_controller")
            self.fault(f"A new {node} has started{loss}.")
        elif self._partners.is_stop(node, stops):
            self.disable("The service stop was called.")
        self._partners.hear(now, node, instance, stops)

    def hear_end(self, node: str) -> None:
        self._partners.miss(node)
        self.fault(f"The {node} has been shut down.")

    def offer(self, path: PathAhead, reading_stamp: int) -> None:
        if self.state == DriveState.ENABLED:
            self._waiting.append((path, reading_stamp))

    def step(self, now: float, clock_step: float, clock_offset: float | None) -> bool:
        """Whether the driver must be sent a `command`.

        `clock_step` is how far the driver's clock has gone since the last step, as it can pause.
        `clock_offset` is that clock's lead over `now`, if it is known.
        """
        elapsed, self._stepped_at = now - self._stepped_at, now
        self._dispatch.begin_step(now, clock_offset)
        if self._course is None:
            return False
        is_busy = self.is_moving or bool(self._waiting)
        if elapsed > OLDEST_READING and self.is_moving:
            if self._streams:  # the arm stopped when we did, and must not set off at full speed
                self._follow(Course.resting(self._course.posture_at(self._along)))
            self._waiting.clear()
            self._miss(now)
        was_moving, overdue = self.is_moving, self._feedback.is_overdue(now)
        self._advance(elapsed, clock_step, overdue)
        if ends := self._dispatch.possible_ends:
            self._follow(Course.resting(self._feedback.nearest(ends)))
        self._watch(now, elapsed, LONGEST_SILENCE if is_busy else _OLDEST_AT_REST)
        # A driver that has fallen silent may have paused too, and would jump to a later course.
        may_send = not overdue and clock_step != 0
        is_new = may_send and self._take_waiting(now)
        if self._must_brake and (self._streams or may_send):
            is_new = self._brake() or is_new
        must_repeat = self._dispatch.must_repeat and clock_step != 0
        return is_new or must_repeat or (self._streams and was_moving)

    def command(self, now: float) -> Command | None:
        """The course from now on, or its present point if it `streams`, in `held.order`.

        It is None if we were held up since the step, so that the arm has stopped by itself.
        """
        assert self._course is not None
        delay = now - self._stepped_at
        if delay > OLDEST_READING:
            self._dispatch.withhold()
            self._miss(now)
            return None
        self._has_sent = True
        if self._streams:
            setpoint = self._course.posture_at(self._along)
            self._dispatch.rest_at(setpoint)
            command = Command(Course.resting(setpoint).path)
        else:
            command = self._dispatch.command(now, self._course.after(self._along + delay).path)
        return replace(command, path=self.held.added_to(command.path))

    def note_sent(self, now: float) -> None:
        """Call it once a `command` has left, since the sending itself can be held up."""
        if not self._streams:
            self._dispatch.note_sent(now)

    def _advance(self, elapsed: float, clock_step: float, overdue: bool) -> None:
        """The course pauses with a simulator. A clock that only stuttered makes up for that."""
        if clock_step == 0 and overdue:
            unconfirmed = 0.0 if self._streams else min(self._unconfirmed, self._along)
            self._along -= unconfirmed
            self._paused, self._unconfirmed = self._paused + unconfirmed + elapsed, 0.0
            return
        self._unconfirmed += elapsed
        if clock_step != 0:
            elapsed += min(self._paused, max(clock_step - elapsed, 0.0))
            self._paused = self._unconfirmed = 0.0
        self._along += min(elapsed, _LONGEST_STRIDE) if self._streams else elapsed

    def _watch(self, now: float, elapsed: float, timeout: float) -> None:
        assert self._course is not None
        if elapsed > timeout:
            self.fault(f"The hardware_bridge was held up for {elapsed:.2f} s.")
        straying = self._feedback.straying(self._course.posture_at(self._along), self.is_moving)
        for cause in filter(None, [*self._hindrances(now, timeout), straying]):
            self.fault(cause)

    def _hindrances(self, now: float, timeout: float) -> list[str]:
        found = (
            self._feedback.hindrance(now, timeout),
            self.driver_problem,
            *(f"No joint_states have {name}, which is to be held." for name in self.held.unknown),
            self._partners.absence(now),
        )
        return [hindrance for hindrance in found if hindrance]

    def _take_waiting(self, now: float) -> bool:
        """Paths that have piled up are all taken, since each leads to the start of the next."""
        taken = []
        while self._waiting:
            path, stamp = self._waiting.popleft()
            is_fresh = self._feedback.age_of(now, stamp) <= OLDEST_READING
            taken.append(is_fresh and self._take(now, path))
            self._path_at = now
        if taken and not taken[-1]:
            self._miss(now)
        return any(taken)

    def _miss(self, now: float) -> None:
        """The controller sees the count rise, and plans again from where the arm stops."""
        self.missed, self._path_at, self._must_brake = self.missed + 1, now, True

    def _take(self, now: float, path: PathAhead) -> bool:
        assert self._course is not None
        old = self._course.after(self._along)
        if objection := self._vetting.objection(path, old.path.postures[0]):
            self.fault(f"A path ahead was refused: {objection}.")
            return False
        course, gaps, lag = spliced(old, Course(path), self._vetting.accelerations)
        gaps = np.abs(gaps) / joint_scales(self._arm)
        is_first = now > self._path_at + _QUIET
        sets_off = is_first and path.velocities.any() and not path.velocities[0].any()
        if gaps.max() > (_LARGEST_FIRST_GAP if sets_off else _LARGEST_GAP) or lag > _LONGEST_LAG:
            if sets_off:
                name = self._arm.joint_names[gaps.argmax()]
                self.fault(f"A path ahead was refused: {name} would jump.")
            return False
        if not self.is_moving:
            self.held.set_out()
        self._follow(course)
        return True

    def _brake(self) -> bool:
        self._must_brake = False
        if self._course is None or not self.is_moving:
            return False
        self._follow(self._course.after(self._along).retimed(1.0, 0.0, self._vetting.accelerations))
        return True

    def _follow(self, course: Course) -> None:
        self._course, self._along = course, 0.0
