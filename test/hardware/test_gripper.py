"""The bridge's two ways to a gripper, in simulated time."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from support import desk_arm
from support.bridge_rig import FAR, BridgeRig
from support.rig import TICK
from sure_reach.control.bridge.gripper_choice import Server, chosen_server
from sure_reach.control.bridge.grippers import Answer
from sure_reach.control.signals import GripCommand, PathAhead
from sure_reach.simulation.driver_controllers import (
    ForwardController,
    TrajectoryController,
    Waypoint,
)

CLOSED, THING, OPEN = -0.4, -0.1, 0.4
WAYS = ("trajectory", "unstamped", "partial", "positions", "action")


class Action:
    """As ros2_control's gripper controllers: a stall aborts, and a cancel holds the reading."""

    name = "/hand/gripper_cmd"

    def __init__(self, rig):
        self._rig, self.answer, self.goals, self.outcome = rig, Answer.NONE, [], None

    def send(self, position):
        self.goals.append(position)
        self.answer, self._moved_at = self.outcome or Answer.ACCEPTED, self._rig.now
        if self.outcome is None:
            self._rig.command = position

    def cancel(self):
        self.goals.append("cancel")
        if self.answer == Answer.ACCEPTED:
            self.answer, self._rig.command = Answer.CANCELED, self._rig.finger

    def tick(self, has_moved):
        if self.answer == Answer.ACCEPTED and self.outcome is None:
            self._moved_at = self._rig.now if has_moved else self._moved_at
            if abs(self._rig.command - self._rig.finger) < 0.01:
                self.answer = Answer.DONE
            elif self._rig.now > self._moved_at + 1.0:
                self.answer = Answer.ABORTED


class GripperRig(BridgeRig):
    """`command` is what the driver gives the finger's servo, which `thing` and `ring` stop."""

    def __init__(self, model, way, finger=OPEN, command=OPEN, **options):
        self.finger, self.command, self.thing, self.finger_speed = finger, command, THING, 1.0
        self.action, self._way, self.commands, self.ring = Action(self), way, [], np.inf
        self._numbers, self._grip, self.age, self.is_read = count(1), None, 0.0, True
        self.set_command(command)
        super().__init__(model, way == "positions", **options)
        self.clock_offset += 5.0 * (way == "unstamped")
        if way == "action":
            self.bridge.action_fingers.connect(self.action)
        elif way == "partial":
            self.bridge.held.optional = ("grip",)
        else:
            self.bridge.held.order = (*desk_arm.JOINTS, "grip")
        assert self.bridge.choose_gripper() == (way == "action")
        self.run(1.2)
        self.enable()

    def set_command(self, command):
        start, self.command = np.array([command]), command
        is_forward = self._way == "positions"
        self._hand = (
            ForwardController(start) if is_forward else TrajectoryController(["grip"], start)
        )

    def grip(self, position, seconds=30.0):
        """As the executor does, until it is done or the time is up."""
        self._grip, end = GripCommand(next(self._numbers), position), self.now + seconds
        while self.now < end and (self.status.grip != self._grip.number or self.status.gripping):
            self.run(0.02)
        self._grip = None
        return self.status

    def reach(self, posture):
        self.send(posture)
        assert self.outcome().state == "reached"

    def _step_driver(self):
        super()._step_driver()
        if self._way != "action":
            self.command = self._hand.update(TICK)[0]
        before, most = self.finger, self.finger_speed * TICK
        free = before + np.clip(self.command - before, -most, most)
        self.finger = min(max(free, self.thing), self.ring)
        self.action.tick(self.finger != before)
        self.commands.append(self.command)
        if self._reference is not None:
            self._reference = replace(self._reference, others={"grip": self.command})

    def _step_bridge(self):
        if self.is_read and self._every(0.01):
            self.bridge.observe_side_joints(self.now, {"grip": self.finger})
        if self._grip is not None and self._every(0.02):
            self.bridge.offer_grip(self._grip, self.stamp - round(self.age * 1e9))
        super()._step_bridge()

    def _obey(self, command):
        path = command.path
        own = PathAhead(path.times, path.postures[:, :4], path.velocities[:, :4])
        super()._obey(replace(command, path=own))
        if self._streams:
            self._hand.take(path.postures[0, 4:])
        elif path.postures.shape[1] > 4:
            points = list(map(Waypoint, path.times, path.postures[:, 4:], path.velocities[:, 4:]))
            delay = 0.0 if command.start is None else command.start - self.now - self.clock_offset
            self._hand.take(["grip"], points, delay, (np.array([self.finger]), np.zeros(1)))


@pytest.mark.parametrize("way", WAYS)
def test_nothing_but_a_command_loosens_a_grip(desk_model, way):
    rig = GripperRig(desk_model, way)
    status = rig.grip(CLOSED)
    assert (status.gripping, status.grip_fault, status.no_gripper) == (False, "", "")
    assert rig.finger == THING and rig.command == pytest.approx(CLOSED)
    if way != "action":
        assert np.abs(np.diff(rig.commands)).max() / TICK <= 0.5
    assert not np.ptp(rig.setpoints, axis=0).any()
    since = len(rig.commands)
    for give, end in ((0.05, rig.bridge.disable), (0.03, rig.bridge.fault)):
        rig.thing = THING - give
        rig.send(FAR)
        rig.run(0.5)
        end("Halted.")
        rig.run(1.2)
        rig.enable()
    rig.reach(desk_arm.START)
    rig.grip(CLOSED - 0.1, seconds=0.1)
    rig.run(1.5)
    assert max(rig.commands[since:]) <= CLOSED + 1e-9
    assert not rig.grip(OPEN).grip_fault and rig.finger == pytest.approx(OPEN, abs=0.011)


@pytest.mark.parametrize("way", ["trajectory", "positions"])
def test_a_grip_from_within_is_not_loosened_either(desk_model, way):
    rig = GripperRig(desk_model, way, THING, THING)
    rig.ring = 0.1
    rig.grip(OPEN)
    since, rig.ring = len(rig.commands), 0.09
    rig.run(0.1)
    rig.reach(np.add(desk_arm.START, 0.1))
    assert min(rig.commands[since:]) == pytest.approx(OPEN)


@pytest.mark.parametrize("way", ["trajectory", "positions", "action"])
@pytest.mark.parametrize("is_disabled", [False, True])
def test_slow_fingers_halt_where_they_are_unless_they_press(desk_model, way, is_disabled):
    rig = GripperRig(desk_model, way)
    rig.finger_speed = 0.15
    rig.grip(CLOSED, seconds=1.0)
    if is_disabled:
        rig.bridge.disable("Stop.")
    here = rig.finger
    rig.run(3.0)
    assert here - 0.045 < rig.finger < here and not rig.status.gripping

    rig.enable()
    rig.thing = rig.finger - 0.02
    rig.grip(CLOSED, seconds=0.6)
    squeeze = rig.command
    rig.bridge.disable("Stop.")
    rig.run(3.0)
    assert rig.command <= squeeze < rig.thing - 0.1


@pytest.mark.parametrize("way", ["trajectory", "action"])
@pytest.mark.parametrize("before", ["opened by another", "canceled by another", "paused"])
def test_an_earlier_grip_that_holds_nothing_does_not_outlast_a_stop(desk_model, way, before):
    rig = GripperRig(desk_model, way)
    if before == "opened by another":
        rig.grip(CLOSED)
        rig.set_command(OPEN)
        rig.run(1.5)
    rig.finger_speed = 0.15
    if before != "opened by another":
        rig.grip(CLOSED, seconds=0.3)
        if before == "canceled by another":
            rig.action.cancel()
        rig.run(0.15 if before == "paused" else 1.5)
    rig.grip(CLOSED, seconds=0.6)
    rig.bridge.disable("Stop.")
    here = rig.finger
    rig.run(3.0)
    assert here - 0.045 < rig.finger <= here


@pytest.mark.parametrize("way", ["trajectory", "action"])
def test_a_command_that_is_stale_out_of_range_or_not_enabled_moves_nothing(desk_model, way):
    rig = GripperRig(desk_model, way)
    assert "from -0.5 to 0.5, not -0.6" in rig.grip(-0.6).grip_fault
    rig.age = 0.4
    rig.grip(CLOSED, seconds=0.5)
    rig.age = 0.0
    rig.bridge.disable("Disabled.")
    rig.grip(CLOSED, seconds=0.5)
    rig.enable()
    assert not rig.sent and not rig.action.goals
    rig.finger = rig.thing = 3.0
    rig.run(0.1)
    assert "counts it in another way" in rig.grip(CLOSED).grip_fault


def test_a_joint_that_falls_silent_fails_the_grip_but_an_action_needs_no_readings(desk_model):
    for way, fault in (("trajectory", "No joint_states with grip are coming."), ("action", "")):
        rig = GripperRig(desk_model, way)
        rig.is_read = False
        assert rig.grip(0.0).grip_fault == fault
        assert (rig.finger < 0.02) == (way == "action")


def test_a_grip_from_before_the_start_is_kept_and_one_that_was_opened_is_left_open(desk_model):
    rig = GripperRig(desk_model, "trajectory", THING, CLOSED, tells=["reference"])
    rig.reach(np.add(desk_arm.START, 0.1))
    assert max(rig.commands) == pytest.approx(CLOSED)
    rig = GripperRig(desk_model, "trajectory")
    rig.grip(CLOSED)
    rig.set_command(0.2)
    rig.run(1.0)
    rig.reach(np.add(desk_arm.START, 0.1))
    assert rig.finger == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("outcome", "words"),
    [
        (Answer.REJECTED, "has rejected"),
        (Answer.CANCELED, "has canceled"),
        (Answer.ABORTED, "closed on nothing"),
        (Answer.NONE, "does not answer"),
        (Answer.ACCEPTED, "gives no result"),
    ],
)
def test_an_action_that_fails_is_a_fault_of_that_grip_alone(desk_model, outcome, words):
    rig = GripperRig(desk_model, "action")
    rig.action.outcome = outcome
    status = rig.grip(CLOSED)
    assert words in status.grip_fault and status.state == "enabled"
    assert ("cancel" in rig.action.goals) == (outcome in (Answer.NONE, Answer.ACCEPTED))
    rig.action.outcome = None
    assert not rig.grip(0.0).grip_fault


def test_a_retry_that_fails_too_leaves_the_squeeze(desk_model):
    rig = GripperRig(desk_model, "action")
    rig.action.tick = lambda _: None  # it cannot tell a stall
    for _ in range(2):
        assert "gives no result" in rig.grip(CLOSED).grip_fault
    assert rig.command == CLOSED


def test_a_server_that_vanishes_fails_the_grip(desk_model):
    rig = GripperRig(desk_model, "action")
    rig.grip(CLOSED, seconds=0.1)
    rig.bridge.action_fingers.connect(None, "It is gone.")
    rig.run(0.02)
    assert rig.status.grip_fault == rig.status.no_gripper == "It is gone."


def server(node, joint):
    return Server(f"{node}/gripper_cmd", "GripperCommand", node, joint)


OURS, TWIN, OTHER = server("/a/hand", "grip"), server("/b/hand", "grip"), server("/a/left", "claw")


@pytest.mark.parametrize(
    ("servers", "named", "expected"),
    [
        ([TWIN, OURS, OTHER], "", OURS),
        ([TWIN, OTHER], "", "If /a/left/gripper_cmd or /b/hand/gripper_cmd is this arm's"),
        ([server("/a/mute", "")], "", "set gripper_action"),
        ([OURS, server("/a/new", None)], "", "/a/new has not told"),
        ([OURS, server("/a/spare", "grip")], "", "Both"),
        ([OURS, TWIN], TWIN.action, TWIN),
        ([server("/mute", "")], "/mute/gripper_cmd", server("/mute", "")),
        ([OURS, OTHER], OTHER.action, "moves claw"),
        ([OURS], "/typo", "No server offers /typo"),
    ],
)
def test_only_this_arm_s_action_is_chosen(servers, named, expected):
    choice = chosen_server(servers, ["grip"], named, "/a")
    assert choice == expected if isinstance(expected, Server) else expected in choice
