"""Whether the arm may move, and what its driver is sent."""

from collections import deque
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.control.bridge.dispatch import LATE, Command, Dispatch
from sure_reach.control.bridge.driver import Driver, Reference
from sure_reach.control.bridge.feedback import Feedback
from sure_reach.control.bridge.grippers import ActionFingers, JointFingers
from sure_reach.control.bridge.held_joints import HeldJoints
from sure_reach.control.bridge.playback import Playback
from sure_reach.control.bridge.setpoint import SAME_PLACE, DriverSetpoint
from sure_reach.control.bridge.spline import Spline
from sure_reach.control.bridge.vetting import Limits, Vetting
from sure_reach.control.fingers import Fingers
from sure_reach.control.halts import STOP_CALLED
from sure_reach.control.peers import Partners
from sure_reach.control.signals import (
    LONGEST_SILENCE,
    OLDEST_READING,
    Drive,
    DriveState,
    GripCommand,
    PathAhead,
)

_OLDEST_AT_REST = 1.0  # seconds
_QUIET = 1.0  # seconds without a path, after which the controller knows where the setpoint is
_LARGEST_FIRST_GAP = 0.01  # radians between the setpoint and a path that sets off
_USUAL_LAG = 0.04  # seconds behind the controller, which brakes for obstacles from where it is
_LONGEST_LAG = 0.2
_RENEWAL = 0.025  # seconds after which a command is renewed though no path has come
NOT_ENABLED = "Call the service enable to let the arm move."


class Bridge:
    """Tell it what has come, then call `step`. Times are seconds on any steady clock.

    `streams` is for a driver that takes one position at a time, and cannot brake by itself.
    No watchdog has to be quick, since every command ends at rest and only fresh readings let a new
    one begin. So a busy machine slows the arm, and only a long silence is a fault.
    """

    def __init__(self, body: Body, limits: Limits, streams: bool = False) -> None:
        self._arm, self._limits, self._streams = body.arm, limits, streams
        self._vetting, self._partners = Vetting(body, limits), Partners()
        self._feedback, self._dispatch = Feedback(body, limits.max_joint_speed), Dispatch()
        self.held, self.driver = HeldJoints(body.arm.joint_names), Driver()
        self._joint_fingers = JointFingers(body.arm, limits.max_joint_speed, self.held, self.driver)
        self.action_fingers = ActionFingers(body.arm)
        self._fingers: Fingers = self.action_fingers
        self._grip: tuple[GripCommand, int] | None = None
        self._setpoint = DriverSetpoint(
            *(self._feedback, self.driver, self._vetting.accelerations, streams),
            on_miss=self._miss,
            on_fault=self.fault,
        )
        self.state, self._reason = DriveState.DISABLED, "The hardware_bridge has just started."
        self._waiting: deque[tuple[PathAhead, int]] = deque(maxlen=64)
        self._stepped_at = self._path_at = self._renewed_at = -np.inf
        self._new_reference: Reference | None = None
        self._lag, self._unfollowed = 0.0, ""
        self._missed = self._halts = 0
        self._must_brake = self._has_sent = self._has_setpoint = False

    @property
    def is_moving(self) -> bool:
        return self._playback.is_moving

    @property
    def may_end(self) -> bool:
        """Whether nothing is left to brake, once it is disabled."""
        return not (self.is_moving or self._fingers.may_run_on(self._stepped_at))

    @property
    def news(self) -> tuple[object, ...]:
        """Changes when the controller needs a `status` at once."""
        pace = round(self._excess_lag / 0.02), round(self._setpoint.pace / 0.05)
        return self.state, self._missed, self._is_unsettled, pace, self._fingers.news

    def status(self, now: float) -> Drive:
        reason = ""
        if self.state != DriveState.ENABLED:
            advice = self._hindrances(now, _OLDEST_AT_REST) or [NOT_ENABLED]
            reason = " ".join(dict.fromkeys([self._reason, *advice]))
        drive = Drive(
            self.state,
            reason,
            **vars(self._limits),
            setpoint=self._playback.setpoint if self._has_setpoint else None,
            hardware=True,
            missed=self._missed,
            halts=self._halts,
            moving=self._is_unsettled,
            scaling=self._setpoint.pace,
            lag=self._excess_lag,
            unfollowed=self._unfollowed,
        )
        return self._fingers.added_to(drive)

    def enable(self, now: float) -> str | None:
        """Returns why not, if so. Enabling sends the driver nothing."""
        if self.state == DriveState.ENABLED:
            return None
        if hindrances := self._hindrances(now, OLDEST_READING):
            return " ".join(hindrances)
        if self._is_unsettled or not self._feedback.is_at_rest():
            return "The arm is still moving."
        last_sent = self._playback.setpoint if self._has_sent else None
        reference = self.driver.fresh_reference(now, OLDEST_READING)
        told = None if reference is None else reference.posture
        setpoint = self._feedback.starting_setpoint(last_sent, told)
        self._has_sent, self._has_setpoint, self._stepped_at = setpoint is last_sent, True, now
        self._setpoint.rest_at(setpoint)
        self.state, self._must_brake = DriveState.ENABLED, False
        return None

    def disable(self, reason: str, state: DriveState = DriveState.DISABLED) -> None:
        """Brake along the spline. The first reason stands until the next enabling."""
        if self.state == DriveState.ENABLED:
            self.state, self._reason, self._must_brake = state, reason, True
            self._halts += 1
            self._waiting.clear()
            self._grip = None

    def fault(self, reason: str) -> None:
        self.disable(reason, DriveState.FAULT)

    def observe(self, now: float, posture: Floats, stamp: int) -> None:
        if complaint := self._feedback.add(now, posture, stamp):
            self.fault(complaint)
        elif self._has_setpoint:
            self._setpoint.observe_arm(now)

    def observe_side_joints(self, now: float, positions: Mapping[str, float]) -> None:
        self.held.observe(positions)
        self._joint_fingers.observe(now, positions)
        self.action_fingers.observe(now, positions)

    def choose_gripper(self, is_action_named: bool = False) -> bool:
        """Call it when the controller's joints may have changed. True if an action is needed."""
        needs_action = is_action_named or not self._joint_fingers.is_commanded
        if not self._fingers.is_gripping:
            self._fingers = self.action_fingers if needs_action else self._joint_fingers
        return needs_action

    def observe_reference(self, now: float, reference: Reference) -> None:
        self.driver.hear_reference(now, reference)
        self._new_reference = reference

    def observe_activity(self, now: float, state: str) -> None:
        """Take the label of the lifecycle state of the driver's controller."""
        self.driver.hear_state(now, state)
        if state != "active":
            self.fault(f"The controller {self.driver.name} has ceased to be active.")
            if self.is_moving:
                self._setpoint.lose(now)

    def hear(self, now: float, node: str, instance: str, stops: int = 0) -> None:
        if self._partners.is_restart(node, instance):
            loss = ", and has lost the obstacles that it was sent" * (node == "motor_controller")
            self.fault(f"A new {node} has started{loss}.")
        elif self._partners.is_stop(node, stops):
            self.disable(STOP_CALLED)
        self._partners.hear(now, node, instance, stops)

    def hear_end(self, node: str) -> None:
        self._partners.miss(node)
        self.fault(f"The {node} has been shut down.")

    def offer(self, path: PathAhead, reading_stamp: int) -> None:
        if self.state == DriveState.ENABLED and not self._setpoint.is_lost:
            self._waiting.append((path, reading_stamp))

    def offer_grip(self, command: GripCommand, reading_stamp: int) -> None:
        if self.state == DriveState.ENABLED:
            self._grip = command, reading_stamp

    def step(self, now: float, clock_step: float, clock_offset: float | None) -> bool:
        """Whether the driver must be sent a `command`.

        `clock_step` is how far the driver's clock has gone since the last step, as it can pause.
        `clock_offset` is that clock's lead over `now`, if it is known.
        """
        elapsed, self._stepped_at = now - self._stepped_at, now
        self._dispatch.begin_step(now, clock_offset)
        reference, self._new_reference = self._new_reference, None
        if not self._has_setpoint:
            return False
        setpoint, before = self._setpoint, self._playback.setpoint
        is_busy = self.is_moving or bool(self._waiting)
        if elapsed > OLDEST_READING and self.is_moving:
            self._miss()
            self._playback.abandon()
        is_silent = self._feedback.is_overdue(now) or self.driver.is_overdue(now)
        setpoint.advance(elapsed, clock_step, is_silent, self.state == DriveState.ENABLED)
        if reference is not None and (self.state == DriveState.ENABLED or self.is_moving):
            setpoint.follow(now, reference)
        self._watch(now, elapsed, LONGEST_SILENCE if is_busy else _OLDEST_AT_REST)
        may_send = setpoint.is_sure(now, elapsed, is_silent or clock_step == 0, is_busy)
        moves_fingers = self._step_fingers(now, may_send)
        if setpoint.is_lost:
            self._path_at, self._must_brake = now, False
            setpoint.find(now)
            return False
        is_new = may_send and self._renew(now)
        if self._must_brake and (self._streams or may_send):
            is_new = self._brake() or is_new
        if self._streams:
            return moves_fingers or not np.array_equal(before, self._playback.setpoint)
        return is_new or moves_fingers or (self._dispatch.must_repeat and may_send)

    def command(self, now: float) -> Command | None:
        """The trajectory, or its present point if it `streams`, for `held.names`.

        It is None if we were held up since the step, so that the arm is stopping by itself.
        """
        delay, playback, scaling = now - self._stepped_at, self._playback, self.driver.scaling
        if self._streams:
            command = Command(Spline.resting(playback.setpoint).path)
        elif delay > LATE:
            self._setpoint.lose(now)
            return None
        else:
            time = playback.time + scaling * delay
            command = self._dispatch.command(now, playback.command, time, scaling)
        self._has_sent = True
        self._setpoint.ends.append(command.path.postures[-1])
        timing = () if self._streams else (now, command.age, scaling)
        return replace(command, path=self.held.added_to(command.path, *timing))

    def note_sent(self, now: float) -> None:
        """Call it once a `command` has left, since the sending itself can be held up."""
        if not self._streams and self._dispatch.has_expired(now):
            self._setpoint.lose(now)

    @property
    def _playback(self) -> Playback:
        return self._setpoint.playback

    @property
    def _is_unsettled(self) -> bool:
        return self.is_moving or self._setpoint.is_lost

    @property
    def _excess_lag(self) -> float:
        return self.is_moving * (self._lag - min(max(self._lag, 0.0), _USUAL_LAG))

    def _watch(self, now: float, elapsed: float, timeout: float) -> None:
        if elapsed > timeout:
            self.fault(f"The hardware_bridge was held up for {elapsed:.2f} s.")
        straying = self._feedback.straying(self._playback.setpoint, self._is_unsettled)
        for cause in filter(None, [*self._hindrances(now, timeout), straying]):
            self.fault(cause)

    def _hindrances(self, now: float, timeout: float) -> list[str]:
        found = (
            self._feedback.hindrance(now, timeout),
            self.driver.problem or self.driver.inactivity(now, timeout),
            *(f"No joint_states have {name}, which is to be held." for name in self.held.unknown),
            self._partners.absence(now),
        )
        return [hindrance for hindrance in found if hindrance]

    def _step_fingers(self, now: float, may_send: bool) -> bool:
        """Whether they need a `command`."""
        fingers, grip, self._grip = self._fingers, self._grip, None
        if self.state != DriveState.ENABLED:
            fingers.halt(now)
        elif grip is not None and self._feedback.age_of(now, grip[1]) <= OLDEST_READING:
            if fingers is self._joint_fingers and grip[0] != fingers.command:
                self._joint_fingers.set_out(now)
            fingers.take(now, grip[0])
        if fingers is self.action_fingers:
            fingers.step(now)
            return False
        is_heard = self.driver.inactivity(now, OLDEST_READING) is None and not self.driver.problem
        fingers.step(now, may_send and is_heard)
        return self._joint_fingers.must_send

    def _renew(self, now: float) -> bool:
        """Paths that have piled up are all taken, since each leads to the start of the next."""
        # Under speed scaling, each command risks a small step, and lasts longer.
        scaling = self.driver.scaling
        if scaling < 1 and now < self._renewed_at + _RENEWAL / max(scaling, 0.25):
            return False
        taken = []
        while self._waiting:
            path, stamp = self._waiting.popleft()
            is_fresh = self._feedback.age_of(now, stamp) <= OLDEST_READING
            taken.append(is_fresh and self._take(now, path))
            self._path_at = now
        if taken and not taken[-1]:
            self._miss()
        if not any(taken):
            if not self._playback.has_more or now < self._renewed_at + _RENEWAL:
                return False
            self._playback.renew()
        self._renewed_at = now
        return True

    def _miss(self, unfollowed: str | None = None) -> None:
        """The controller sees the count rise, and plans again from where the arm stops."""
        if not self._setpoint.is_lost:
            self._missed, self._unfollowed = self._missed + 1, unfollowed or ""
            self._path_at, self._must_brake = self._stepped_at, True
            self._waiting.clear()

    def _take(self, now: float, path: PathAhead) -> bool:
        if objection := self._vetting.objection(path, self._playback.setpoint):
            self.fault(f"A path ahead was refused: {objection}.")
            return False
        spline, gaps, lag = self._playback.joined_by(path)
        gaps = np.abs(gaps) / self._feedback.scales
        if gaps.max() > SAME_PLACE or lag > _LONGEST_LAG:
            sets_off = path.velocities.any() and not path.velocities[0].any()
            if sets_off and now > self._path_at + _QUIET and gaps.max() > _LARGEST_FIRST_GAP:
                name = self._arm.joint_names[gaps.argmax()]
                self.fault(f"A path ahead was refused: {name} would jump.")
            return False
        if not self.is_moving:
            self._joint_fingers.set_out(now)
            self._setpoint.set_off()
        self._playback.follow(spline)
        self._lag = lag
        return True

    def _brake(self) -> bool:
        self._must_brake, was_moving = False, self.is_moving
        if was_moving:
            self._playback.brake(self._setpoint.pace)
        return was_moving
