"""What a drive does with grip commands: the fingers' setpoint, and when a grip is done."""

import math
from collections.abc import Mapping
from dataclasses import replace

from sure_reach.arm.description import METRES_PER_RADIAN, Arm
from sure_reach.arm.side_joints import gripper_of, side_joints_of
from sure_reach.control.signals import LONGEST_SILENCE, OLDEST_READING, Drive, GripCommand

_STROKE = 1.0  # seconds for the whole travel, unless a limit makes it longer
_LONGEST_STRIDE = 0.02  # seconds, so that a late cycle slows the fingers and makes no step
_SILENCE = 0.1  # seconds without a command, after which they halt
_BRAKING = 0.1  # seconds that they get to come to rest on a halted setpoint
_REST = 0.25  # seconds in one place, after which they have closed on something
_DEAD_TIME = 1.0  # the same, if they have not moved at all
_LONGEST_GRIP = 20.0  # seconds that they may move on after the setpoint has arrived
# Shares of the travel:
_SAME_PLACE = 0.005  # a Robotiq gripper's readings come in steps of 0.004
_CREEP = 0.02  # by which a soft object may give after a halt
_LOOSENED = 0.05  # pressing fingers give less to a load
_BEYOND = 0.1  # the limits, where a reading is no longer believed


class Fingers:
    """Tell it readings and commands, call `step`, and give the gripper's joints the `setpoint`.

    The setpoint runs to the commanded position, also past an object, which is what squeezes it.
    Only a command takes it back from fingers that stand, so nothing else loosens a grip.
    `max_speed` is in rad/s. Times are seconds on any steady clock.
    """

    def __init__(self, arm: Arm, max_speed: float = math.inf) -> None:
        self.gripper = gripper = gripper_of(arm)
        self.no_gripper = "" if gripper else "The arm has no gripper."
        self.joints = gripper.joints if gripper else ()
        self.travel = gripper.upper - gripper.lower if gripper else 0.0
        self.speed = self.travel / _STROKE
        for joint in (side_joints_of(arm)[name] for name in self.joints):
            stated = joint.attributes.child("limit").number("velocity", 0.0)
            scale = METRES_PER_RADIAN if joint.kind == "prismatic" else 1.0
            self.speed = min(self.speed, max_speed * scale, stated if stated > 0 else math.inf)
        self.setpoint = self.position = math.nan  # until the first command, and the first reading
        self.command: GripCommand | None = None  # the last, unless it was halted
        self.is_gripping, self.fault = False, ""
        self._readings: dict[str, float] = {}
        self._start = math.nan  # of the setpoint, in this grip
        self._nearest = math.nan  # that the fingers have come to the setpoint
        self._rests_at = self._halted_in = math.nan  # places of the fingers
        self._heard_at = self._read_at = self._moved_at = self._halted_at = -math.inf
        self._began_at = self._stepped_at = self._driven_at = -math.inf

    @property
    def news(self) -> tuple[object, ...]:
        """Changes when the controller needs a status at once."""
        return self.command, self.is_gripping, self.fault, self.no_gripper

    @property
    def setpoints(self) -> dict[str, float]:
        """By joint."""
        return {} if math.isnan(self.setpoint) else dict.fromkeys(self.joints, self.setpoint)

    def added_to(self, drive: Drive) -> Drive:
        return replace(
            drive,
            no_gripper=self.no_gripper,
            grip=self.command.number if self.command else 0,
            gripping=self.is_gripping,
            grip_fault=self.fault,
        )

    def observe(self, now: float, positions: Mapping[str, float]) -> None:
        """Take readings of any joints."""
        read = {
            at: positions[at] for at in self.joints if math.isfinite(positions.get(at, math.nan))
        }
        self._readings |= read
        if read and len(self._readings) == len(self.joints):
            self.position, self._read_at = sum(self._readings.values()) / len(self.joints), now
            if not abs(self.position - self._rests_at) <= _SAME_PLACE * self.travel:
                self._rests_at, self._moved_at = self.position, now

    def take(self, now: float, command: GripCommand) -> None:
        """A repeat keeps the fingers going, or sets them off again after a halt."""
        self._heard_at = now
        if command == self.command:
            return
        if fault := self._objection(now, command.position):
            self.halt(now)
        else:
            self._set_out(now, command.position)
            self.is_gripping, self._halted_at = True, -math.inf
            self._began_at = self._stepped_at = self._driven_at = now
        self.command, self.fault = command, fault

    def halt(self, now: float, fault: str = "") -> None:
        """Stop a grip under way. With a `fault` it has failed, and a repeat does not resume it."""
        if self.is_gripping:
            self.is_gripping, self.fault = False, fault
            self.command = self.command if fault else None
            self._halted_at, self._halted_in = now, self.position

    def step(self, now: float, may_move: bool = True) -> None:
        """Without `may_move`, the setpoint waits."""
        elapsed, self._stepped_at = min(now - self._stepped_at, _LONGEST_STRIDE), now
        has_given = abs(self._nearest - self.setpoint) < abs(self.position - self.setpoint)
        if self.is_gripping or not has_given:
            self._nearest = self.position
        if now > self._heard_at + _SILENCE:
            self.halt(now)
        if self.is_gripping and self.command is not None:
            if fault := self._failure(now):
                self.halt(now, fault)
            elif self.setpoint == (goal := self.command.position):
                self.is_gripping = not self._has_ended(now, goal)
            else:
                most = self.speed * elapsed * (may_move and now < self._read_at + OLDEST_READING)
                self.setpoint = _between(goal, self.setpoint - most, self.setpoint + most)
                self._driven_at = now
        elif may_move and self._runs_on(now):
            self._halted_at = -math.inf
            self._take_back()

    def may_run_on(self, now: float) -> bool:
        """Whether it still has to watch that they halt."""
        return self.is_gripping or now < self._halted_at + _DEAD_TIME

    def squeezes(self, setpoint: float) -> bool:
        """Whether that is further closed than the fingers are."""
        closes = self.gripper is not None and self.gripper.closes(self.position, setpoint)
        return closes and self._are_apart(setpoint, self.position)

    def _are_apart(self, one: float, other: float) -> bool:
        return abs(one - other) > _SAME_PLACE * self.travel

    @property
    def _is_loosened(self) -> bool:
        """Whether something else has taken them back from where a grip left them."""
        return abs(self.position - self._nearest) > _LOOSENED * self.travel

    def _set_out(self, now: float, goal: float) -> None:
        """To open, a setpoint that is inside an object need not travel back to the fingers."""
        if math.isnan(self.setpoint):
            self.setpoint = self.position
        elif not (self.squeezes(self.setpoint) and self.squeezes(goal)):
            self.setpoint = _between(self.position, self.setpoint, goal)
        self._start = self.setpoint

    def _runs_on(self, now: float) -> bool:
        """Whether they still follow a halted setpoint, and so press on nothing."""
        way = abs(self._halted_in - self.setpoint) - abs(self.position - self.setpoint)
        is_late = self.may_run_on(now) and self._moved_at > self._halted_at + _BRAKING
        return is_late and way > _CREEP * self.travel

    def _take_back(self) -> None:
        self.setpoint = _between(self.position, self._start, self.setpoint)

    @property
    def _has_moved(self) -> bool:
        return self._moved_at > self._began_at

    @property
    def _has_stopped(self) -> bool:
        return self._has_moved and self._read_at >= self._moved_at + _REST

    def _has_ended(self, now: float, goal: float) -> bool:
        if abs(self.position - goal) <= _SAME_PLACE * self.travel:
            return True
        patience = _REST if self._has_moved else _DEAD_TIME
        return self._read_at >= max(self._moved_at, self._driven_at) + patience

    def _failure(self, now: float) -> str:
        if now > self._driven_at + _LONGEST_GRIP:
            return f"The fingers have not come to rest in {_LONGEST_GRIP:g} s."
        return self.no_gripper or self._lack_of_readings(now)

    def _lack_of_readings(self, now: float) -> str:
        if now > self._read_at + LONGEST_SILENCE:
            return f"No joint_states with {' and '.join(self.joints)} are coming."
        return ""

    def _objection(self, now: float, goal: float) -> str:
        if self.gripper is None or self.no_gripper:
            return self.no_gripper
        lower, upper, slack = self.gripper.lower, self.gripper.upper, _BEYOND * self.travel
        if not lower <= goal <= upper:
            return f"The gripper's position must be from {lower:g} to {upper:g}, not {goal:g}."
        if self.position < lower - slack or self.position > upper + slack:
            return (
                f"joint_states have {self.joints[0]} at {self.position:.3g}, though it goes from "
                f"{lower:g} to {upper:g}: the driver counts it in another way than the URDF."
            )
        return self._lack_of_readings(now)


def _between(value: float, one: float, other: float) -> float:
    return min(max(value, min(one, other)), max(one, other))
