"""The reach loop, the bridge and a driver's controller in simulated time, with a link between."""

from collections import deque

import numpy as np

from support import desk_arm
from support.rig import TICK, Servo
from sure_reach.control.bridge.bridge import Bridge
from sure_reach.control.bridge.dispatch import DriverClock
from sure_reach.control.bridge.driver import Reference
from sure_reach.control.bridge.vetting import Limits
from sure_reach.control.executor import Executor
from sure_reach.control.signals import Answer
from sure_reach.errors import SureReachError
from sure_reach.planners.choice import planner_of
from sure_reach.planners.pipeline import PREFERRED_ROOM
from sure_reach.simulation.driver_controllers import (
    ForwardController,
    TrajectoryController,
    Waypoint,
)
from sure_reach.task.targets import PostureTarget

NODES = ("motor_controller", "posture_memory")
SYSTEM_OFFSET = 1e9
FAR = (1.2, 0.0, 0.6, 0.6)


class BridgeRig:
    """`frozen` holds any of controller, bridge, driver, readings, commands and link.

    With `clock_offset` at `SYSTEM_OFFSET`, the driver shares the bridge's clock. `hold_up` freezes
    the bridge for that many seconds within its next sending. `tells` holds what the driver says of
    its controller: any of reference, activity and diagnostics.
    """

    def __init__(
        self,
        model,
        streams=False,
        delay=lambda: 0.0,
        loss=0.0,
        start=desk_arm.START,
        tells=(),
        latency=lambda: 0.0,
        **servo,
    ):
        """`delay` is that of a path on its way to the bridge, and `latency` that of a command."""
        self.servo, self._streams = Servo(start, **servo), streams
        planner = planner_of(model, PREFERRED_ROOM)
        self.bridge, self._planner = Bridge(model.body, Limits(), streams), planner
        self.loop = Executor(self._planner)
        start, self._joints = self.servo.setpoint, model.arm.joint_names
        self._driver = (
            ForwardController(start) if streams else TrajectoryController(self._joints, start)
        )
        self._delay, self.loss, self._rng = delay, loss, np.random.default_rng(0)
        self.frozen, self.clock_offset, self.stops, self.instance = set(), SYSTEM_OFFSET, 0, "first"
        self._age, self._told_at, self._status, self._has_beaten = 0.0, 0.0, None, False
        self._tells, self._latency, self._commands = tells, latency, deque()
        self._is_active, self._reference, self._news, self._told = True, None, None, deque()
        self.bridge.driver.has_reference = "reference" in tells
        self.bridge.driver.has_activity = "activity" in tells
        self.now, self._ticks, self._targets, self.stamp, self._used_stamp = 0.0, 0, 0, 0, 0
        self._paths, self._readings = deque(), {"bridge": None, "controller": None}
        self._clock_step, self._driver_clock = 0.0, DriverClock()
        self.hold_up, self._held, self.rejected = 0.0, None, 0
        self.setpoints, self.sent, self.reports = [], [], []
        self.run(0.5)

    @property
    def status(self):
        return self.bridge.status(self.now)

    def enable(self):
        assert self.bridge.enable(self.now) is None
        self.run(0.2)

    def set_active(self, is_active):
        self._is_active = is_active
        self._driver.set_active(is_active)
        if "activity" in self._tells:
            self._tell_state()

    def set_scaling(self, scaling):
        """Without a reference, as if by the controller's parameter."""
        self._driver.scaling = scaling
        if "reference" not in self._tells:
            self.bridge.driver.set_scaling = scaling

    def freeze_driver(self, seconds):
        """As a real one, whose clock goes on: its first cycle after that makes up for the time."""
        self.frozen = {"cycles"}
        self.run(seconds)
        self.frozen = set()
        self.servo.setpoint = self._driver.update(TICK, seconds)

    def steps(self, since=0.0):
        """The largest of the driver's command, in each of its cycles."""
        return np.abs(self.speeds(since)).max(axis=1) * TICK

    def send(self, posture):
        self._targets += 1
        goals = self._planner.recall(PostureTarget(posture))
        self.loop.submit(self.now, Answer(self._targets, goals))

    def outcome(self):
        for _ in range(300):
            own = [report for report in self.reports if report.target_id == self._targets]
            if own and own[-1].state not in ("planning", "moving"):
                return own[-1]
            self.run(0.1)
        raise AssertionError(self.reports[-3:])

    def speeds(self, since=0.0, over=TICK):
        """Of the driver's command, (times, joints)."""
        rows = np.array(self.setpoints[round(since / TICK) :: round(over / TICK)])
        return np.diff(rows, axis=0) / over

    def rest_after(self, moment):
        """Seconds from then until the driver's command last moved."""
        moving = np.flatnonzero(np.abs(self.speeds(moment)).max(axis=1) > 1e-9)
        return TICK * (moving[-1] + 1) if len(moving) else 0.0

    def run(self, seconds):
        for _ in range(round(seconds / TICK)):
            self._ticks += 1
            self.now = self._ticks * TICK
            for name in ("driver", "controller", "bridge"):
                if name not in self.frozen:
                    getattr(self, f"_step_{name}")()
            is_deaf = self.frozen & {"commands", "cycles"}
            while self._commands and self._commands[0][0] <= self.now and not is_deaf:
                self._obey(self._commands.popleft()[1])
            self.setpoints.append(self.servo.setpoint)

    def waiting_paths(self):
        return [self._paths.popleft()[1:] for _ in range(len(self._paths))]

    def _every(self, period):
        return self._ticks % round(period / TICK) == 0

    def catch_up(self, seconds):
        """The driver makes up for that much lost time at once."""
        for _ in range(round(seconds / TICK)):
            self._step_driver()

    def _step_driver(self):
        self._clock_step += TICK
        if "cycles" in self.frozen:
            return
        self.servo.setpoint = self._driver.update(TICK)
        self.servo.tick()
        if "reference" in self._tells and self._is_active:
            posture, velocity = self._driver.reference
            began, is_still = self.now - TICK, not velocity.any()
            self._reference = Reference(began, posture, is_still, self._driver.scaling)
        if "diagnostics" in self._tells and self._every(1.0):
            self._tell_state()
        if self._every(self.servo.reading_period) and "readings" not in self.frozen:
            self.stamp = round(1e9 * (self.now + self.clock_offset))
            self._age = SYSTEM_OFFSET - self.clock_offset + 0.001
            self._readings = dict.fromkeys(self._readings, (self.servo.reading(), self.stamp))

    def _tell_state(self):
        self._told.append("active" if self._is_active else "inactive")

    def _take_reading(self, reader):
        reading, self._readings[reader] = self._readings[reader], None
        return reading

    def _step_controller(self):
        if not self._every(0.02):
            return
        is_linked = "link" not in self.frozen
        if is_linked and (reading := self._take_reading("controller")):
            self.loop.observe(self.now, reading[0])
            self._used_stamp = reading[1]
        self._has_beaten |= is_linked and self._every(0.1)
        if is_linked and self._status is not None:
            self.loop.observe_drive(self.now, self._status)
        self._status = None
        step = self.loop.step(self.now)
        self.reports += step.reports
        if step.path_ahead is not None and self._rng.random() >= self.loss:
            self._paths.append((self.now + self._delay(), step.path_ahead, self._used_stamp))

    def _step_bridge(self):
        if self._held:
            if self.now >= self._held[0]:
                self._deliver(self._held[1])
                self._held = None
            return
        if reading := self._take_reading("bridge"):
            self.bridge.observe(self.now, *reading)
            self._driver_clock.add(self._age)
        for node in NODES * self._has_beaten:
            self.bridge.hear(self.now, node, self.instance, self.stops)
        self._has_beaten = False
        if self._reference is not None:
            self.bridge.observe_reference(self.now, self._reference)
            self._reference = None
        while self._told:
            self.bridge.observe_activity(self.now, self._told.popleft())
        while self._paths and self._paths[0][0] <= self.now and "link" not in self.frozen:
            self.bridge.offer(*self._paths.popleft()[1:])
        clock_step, self._clock_step = self._clock_step, 0.0
        if self.bridge.step(self.now, clock_step, self._driver_clock.offset(SYSTEM_OFFSET)):
            command = self.bridge.command(self.now)
            if self.hold_up:
                self._held, self.hold_up = (self.now + self.hold_up, command), 0.0
            else:
                self._deliver(command)
        if self.now > self._told_at + 0.099 or self.bridge.news != self._news:
            self._status, self._news, self._told_at = self.status, self.bridge.news, self.now

    def _deliver(self, command):
        self.sent.append(command.path)
        self.bridge.note_sent(self.now)
        self._commands.append((self.now + self._latency(), command))

    def _obey(self, command):
        path = command.path
        if self._streams:
            return self._driver.take(path.postures[0])
        points = list(map(Waypoint, path.times, path.postures, path.velocities))
        delay = 0.0 if command.start is None else command.start - self.now - self.clock_offset
        try:
            self._driver.take(
                self._joints, points, delay, (self.servo.position, 0 * path.postures[0])
            )
        except SureReachError as error:
            assert "past" in str(error)
            self.rejected += 1


def under_way(model, streams=False, **options):
    rig = BridgeRig(model, streams, **options)
    rig.enable()
    rig.send(FAR)
    rig.run(0.8)
    assert np.abs(rig.speeds(rig.now - 0.05)).max() > 0.3
    return rig


def assert_smooth(rig, speed=0.55, acceleration=4.4):
    assert np.abs(rig.speeds()).max() <= speed
    assert np.abs(np.diff(rig.speeds(over=0.04), axis=0)).max() / 0.04 <= acceleration


def assert_on_the_straight_way(rig):
    way = np.subtract(FAR, desk_arm.START) / np.linalg.norm(np.subtract(FAR, desk_arm.START))
    moved = np.array(rig.setpoints) - desk_arm.START
    assert np.abs(moved - np.outer(moved @ way, way)).max() < 1e-6
