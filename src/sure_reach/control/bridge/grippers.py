"""The two ways to a driver's gripper: as a joint of the arm's controller, or through an action."""

import math
from enum import StrEnum
from typing import Protocol

from sure_reach.arm.description import Arm
from sure_reach.arm.side_joints import robot_of
from sure_reach.control.bridge.driver import Driver
from sure_reach.control.bridge.held_joints import HeldJoints
from sure_reach.control.fingers import Fingers
from sure_reach.control.signals import OLDEST_READING

_CUBIC_PEAK = 4 / 3  # times its mean speed, as a trajectory sets off
_LONGEST_ACCEPTANCE = 2.0  # seconds
_LONGEST_STALL = 5.0  # seconds for which the fingers may stand with no result


class JointFingers(Fingers):
    """Their commands travel with the arm's, and so do those of mimics that the controller has."""

    def __init__(self, arm: Arm, max_speed: float, held: HeldJoints, driver: Driver) -> None:
        super().__init__(arm, max_speed)
        self.speed /= _CUBIC_PEAK
        self._held, self._driver = held, driver
        self._moved = [at for at in robot_of(arm).joints.values() if at.leader in self.joints]
        self.must_send = False

    @property
    def is_commanded(self) -> bool:
        return bool(self.joints) and {*self.joints} <= {*self._held.order, *self._held.optional}

    def set_out(self, now: float) -> None:
        """Call it before the driver is sent anything after a rest."""
        presses = self._are_apart(self.setpoint, self._nearest)  # from outside, or from within
        is_ours = self.is_gripping or (presses and not self._is_loosened)
        reference = self._driver.fresh_reference(now, OLDEST_READING)
        kept = [joint.name for joint in self._moved] if is_ours else []
        self._held.set_out(reference.others if reference else None, kept)
        if not is_ours and self.joints and self._held.commands.keys() >= {*self.joints}:
            commands = [self._held.commands[name] for name in self.joints]
            self.setpoint, self._nearest = sum(commands) / len(commands), self.position

    def step(self, now: float, may_move: bool = True) -> None:
        before, was_gripping = self.setpoint, self.is_gripping
        super().step(now, may_move)
        self.must_send = may_move and (was_gripping or abs(self.setpoint - before) > 0)
        if self.must_send:
            commands = {
                joint.name: joint.multiplier * self.setpoint + joint.offset
                for joint in self._moved
                if joint.name in self._held.commands
            }
            self._held.move(now, commands)


class Answer(StrEnum):
    """What an action server has said of a goal so far."""

    NONE = "none"
    REJECTED = "rejected"
    ACCEPTED = "accepted"
    DONE = "done"  # it succeeded, or its result says stalled
    ABORTED = "aborted"
    CANCELED = "canceled"


class GripperAction(Protocol):
    name: str
    answer: Answer  # to the last goal

    def send(self, position: float) -> None: ...

    def cancel(self) -> None:
        """The last goal, also if it is accepted only later."""


class ActionFingers(Fingers):
    """The server moves them at its own speed. It takes a cancel as "hold the reading", which
    loosens a grip, so only fingers that press on nothing get one. They need not be in joint_states.
    """

    def __init__(self, arm: Arm) -> None:
        super().__init__(arm)
        self._action: GripperAction | None = None
        self._squeezed = False  # before this grip, and it does not open them
        self.connect(None, "The gripper has not been found yet.")

    def connect(self, action: GripperAction | None, why_not: str = "") -> None:
        if self.gripper is not None:
            self._action, self.no_gripper = action or self._action, why_not

    def halt(self, now: float, fault: str = "") -> None:
        was_gripping = self.is_gripping
        super().halt(now, fault)
        if was_gripping and self._action is not None:
            answer = self._action.answer
            is_free = not self._closes or (bool(fault) and not self._has_moved)
            if answer == Answer.NONE or (answer == Answer.ACCEPTED and is_free):
                self._take_back()
            elif answer == Answer.CANCELED:
                self.setpoint, self._squeezed = self.position, False
            elif answer == Answer.REJECTED or (fault and answer == Answer.ABORTED):
                self.setpoint = self._start

    @property
    def _closes(self) -> bool:
        """Unless it is known to open them."""
        assert self.gripper is not None
        here = self._start if math.isnan(self.position) else self.position
        return not self.gripper.closes(self.setpoint, here)

    def _set_out(self, now: float, goal: float) -> None:
        """A stop sends the goal of a squeeze again, so one that holds nothing must not count."""
        assert self._action is not None
        if math.isnan(self.position):
            self._start, squeezed = self.setpoint, not math.isnan(self.setpoint)
        elif self.may_run_on(now) and not self._has_stopped:
            squeezed = self._squeezed  # the last grip is on its way, so the one before it counts
        else:
            self._start = self.setpoint
            squeezed = self.squeezes(self.setpoint) and not self._is_loosened
        self.setpoint = goal
        self._squeezed = squeezed and self._closes
        self._action.send(goal)

    def _take_back(self) -> None:
        assert self._action is not None
        self._halted_at = -math.inf
        if self._squeezed:
            self.setpoint = self._start
            self._action.send(self._start)
        else:
            self.setpoint = self.position
            self._action.cancel()

    def _has_ended(self, now: float, goal: float) -> bool:
        """A server's tolerance is 1 cm by default, so its result can come while they still move."""
        assert self._action is not None
        is_unseen = bool(super()._lack_of_readings(now))
        is_answered = self._action.answer in (Answer.DONE, Answer.ABORTED)
        return is_answered and (is_unseen or super()._has_ended(now, goal))

    def _failure(self, now: float) -> str:
        assert self._action is not None
        answer, action = self._action.answer, f"The action {self._action.name}"
        has_closed = self.squeezes(self.setpoint) and (self._has_moved or self._squeezed)
        if answer in (Answer.REJECTED, Answer.CANCELED):
            return f"{action} has {answer} the goal."
        if answer == Answer.ABORTED and not has_closed:
            return f"{action} has aborted the goal, though the fingers have closed on nothing."
        if answer == Answer.NONE and now > self._began_at + _LONGEST_ACCEPTANCE:
            return f"{action} does not answer."
        if answer == Answer.ACCEPTED and now > max(self._began_at, self._moved_at) + _LONGEST_STALL:
            return (
                f"{action} gives no result, and the fingers have not moved for "
                f"{_LONGEST_STALL:g} s. See that its controller is active, and can tell a stall."
            )
        return super()._failure(now)

    def _lack_of_readings(self, now: float) -> str:
        return ""
