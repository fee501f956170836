"""What a drive does with grip commands: the fingers' setpoint, and when a grip is done."""

import math
from collections.abc import Mapping
from dataclasses import replace

from sure_reach.arm.description import METRES_PER_RADIAN, Arm
from sure_reach.arm.side_joints import gripper_of, side_joints_of
from sure_reach.control.signals import Drive, GripCommand

_STROKE = 1.0  # seconds for the whole travel, unless a limit makes it longer
_SAME_PLACE = 0.005  # of the travel; a Robotiq gripper's readings come in steps of 0.004
_SILENCE = 0.1  # seconds without a command, after which the fingers halt
_BRAKING = 0.1  # seconds that they get to come to rest on a halted setpoint
_REST = 0.25  # seconds in one place, after which they have closed on something
_DEAD_TIME = 1.0  # the same, if they have not moved at all
_LONGEST_GRIP = 20.0  # seconds that they may move on after the setpoint has arrived


class Fingers:
    """Tell it readings and commands, call `step`, and give the gripper's joints the `setpoint`.

    The setpoint runs to the commanded position, also past an object, which is what squeezes it.
    Only a command to open takes it back from fingers that stand, so nothing else loosens a grip.
    `max_speed` is in rad/s. Times are seconds on any steady clock.
    """

    def __init__(self, arm: Arm, max_speed: float = math.inf) -> None:
        self.gripper = gripper = gripper_of(arm)
        self.no_gripper = "" if gripper else "The arm has no gripper."
        travel = gripper.upper - gripper.lower if gripper else 0.0
        self.speed, self._same_place = travel / _STROKE, _SAME_PLACE * travel
        for name in gripper.joints if gripper else ():
            joint = side_joints_of(arm)[name]
            stated = joint.attributes.child("limit").number("velocity", 0.0)
            scale = METRES_PER_RADIAN if joint.kind == "prismatic" else 1.0
            self.speed = min(self.speed, max_speed * scale, stated if stated > 0 else math.inf)
        self.setpoint: float | None = None  # None until the first command
        self.position, self.read_at = math.nan, -math.inf
        self.command: GripCommand | None = None  # the last, unless it was halted
        self.is_gripping, self.fault = False, ""
        self._readings: dict[str, float] = {}
        self._start = self._rests_at = math.nan  # where the setpoint set out; where the fingers are
        self._heard_at = self._stepped_at = self._began_at = self._moved_at = -math.inf
        self._driven_at, self._halted_at = -math.inf, math.inf

    @property
    def news(self) -> tuple[object, ...]:
        """Changes when the controller needs a status at once."""
        return self.command, self.is_gripping, self.fault, self.no_gripper

    @property
    def setpoints(self) -> dict[str, float]:
        """By joint."""
        if self.gripper is None or self.setpoint is None:
            return {}
        return dict.fromkeys(self.gripper.joints, self.setpoint)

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
        names = self.gripper.joints if self.gripper else ()
        read = {at: positions[at] for at in names if math.isfinite(positions.get(at, math.nan))}
        self._readings |= read
        if read and len(self._readings) == len(names):
            self.position, self.read_at = sum(self._readings.values()) / len(names), now
            if not abs(self.position - self._rests_at) <= self._same_place:
                self._rests_at, self._moved_at = self.position, now

    def take(self, now: float, command: GripCommand) -> None:
        """A repeat keeps the fingers going, or sets them off again after a halt."""
        self._heard_at = now
        if command == self.command:
            return
        self.halt(now)
        self.command, self.fault = command, self._objection(command.position)
        if self.fault:
            return
        start = self.position if self.setpoint is None else self.setpoint
        # A setpoint that is inside an object need not travel back to the fingers.
        self._start = self.setpoint = _between(self.position, start, command.position)
        if self._keeps_squeezing(start, command.position):
            self._start = self.setpoint = start
        self.is_gripping, self._halted_at = True, math.inf
        self._began_at = self._stepped_at = self._driven_at = now

    def halt(self, now: float, fault: str = "") -> None:
        """Stop a grip under way. With a `fault` it has failed, and a repeat does not resume it."""
        if self.is_gripping:
            self.is_gripping, self.fault, self._halted_at = False, fault, now
            self.command = self.command if fault else None

    def step(self, now: float) -> None:
        elapsed, self._stepped_at = min(now - self._stepped_at, _SILENCE), now
        if now > self._heard_at + _SILENCE:
            self.halt(now)
        if self.setpoint is None:
            return
        if self.is_gripping and self.command is not None:
            goal, most = self.command.position, self.speed * elapsed
            if self.setpoint != goal:
                self.setpoint = _between(goal, self.setpoint - most, self.setpoint + most)
                self._driven_at = now
            elif self._has_ended(goal):
                self.is_gripping = False
            elif now > self._driven_at + _LONGEST_GRIP:
                self.halt(now, f"The fingers have not come to rest in {_LONGEST_GRIP:g} s.")
        elif self._moved_at > self._halted_at + _BRAKING:
            # They lag behind the setpoint and still move, so they press on nothing.
            self.setpoint = _between(self.position, self._start, self.setpoint)
            self._halted_at = math.inf
        elif self.read_at > self._halted_at + _BRAKING + _REST:
            self._halted_at = math.inf

    def _keeps_squeezing(self, start: float, goal: float) -> bool:
        assert self.gripper is not None
        return self.gripper.closes(self.position, start) and self.gripper.closes(
            self.position, goal
        )

    def _has_ended(self, goal: float) -> bool:
        if abs(self.position - goal) <= self._same_place:
            return True
        patience = _REST if self._moved_at > self._began_at else _DEAD_TIME
        return self.read_at >= max(self._moved_at, self._driven_at) + patience

    def _objection(self, position: float) -> str:
        if self.gripper is None or self.no_gripper:
            return self.no_gripper
        if not self.gripper.lower <= position <= self.gripper.upper:
            return (
                f"The gripper's position must be from {self.gripper.lower:g} to "
                f"{self.gripper.upper:g}, not {position:g}."
            )
        if math.isnan(self.position):
            return f"No joint_states have {' and '.join(self.gripper.joints)}."
        return ""


def _between(value: float, one: float, other: float) -> float:
    return min(max(value, min(one, other)), max(one, other))
