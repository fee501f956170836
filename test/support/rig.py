"""The executor on a servo arm with the faults of real ones, in simulated time."""

from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np

from sure_reach.arm.muscles import muscle_gains, step_of
from sure_reach.control.executor import Executor
from sure_reach.control.signals import Answer, Drive, DriveState, Settings
from sure_reach.task.failure import ReachError
from sure_reach.task.steps import as_goal

TICK = 0.005
LIVE = ("idle", "planning", "moving")
HARDWARE = Drive(DriveState.ENABLED, "", 0.5, 2.0, 0.25, hardware=True)


@dataclass
class Servo:
    """Each joint follows its setpoint with a delay and a first-order lag."""

    position: np.ndarray
    time_constant: float = 0.03
    delay: float = 0.01
    top_speed: float = 10.0
    offset: float = 0.0
    deadband: float = 0.0
    encoder_step: float = 0.0
    noise: float = 0.0
    backlash: float = 0.0
    reading_period: float = 0.01
    jammed: list = field(default_factory=list)

    def __post_init__(self):
        self.position = np.array(self.position, dtype=float)
        self.links = self.position.copy()
        self.setpoint = self.position - self.offset
        self._sent = deque([self.setpoint], maxlen=round(self.delay / TICK) + 1)
        self._rng = np.random.default_rng(0)

    def tick(self):
        self._sent.append(self.setpoint)
        error = self._sent[0] + self.offset - self.position
        error -= error.clip(-self.deadband, self.deadband)
        speed = (error / self.time_constant).clip(-self.top_speed, self.top_speed)
        speed[self.jammed] = 0.0
        self.position = self.position + TICK * speed
        play = self.backlash / 2
        self.links = self.links.clip(self.position - play, self.position + play)

    def reading(self):
        seen = self.position + self.noise * self._rng.standard_normal(len(self.position))
        return np.round(seen / self.encoder_step) * self.encoder_step if self.encoder_step else seen


class Rig:
    """`drive.hardware` decides whether the servo takes motor commands or paths ahead."""

    def __init__(self, body, planner, servo, drive=None, worker=None, tracker=None, **settings):
        self.planner, self.servo, self.tracker = planner, servo, tracker
        self.drive = drive or Drive(DriveState.ENABLED)
        self.settings = Settings(**settings)
        self.loop = Executor(planner, self.settings, worker)
        self.reports, self.setpoints, self.links = [], [], []
        self.sends_readings = self.steps_loop = True
        self.camera = None  # a `support.camera.Camera`, for a tracker with a timing of its own
        self._gains = muscle_gains(body.arm)
        self._ticks = self._targets = 0
        self._ahead = None
        self.run(0.3)

    @property
    def now(self):
        return self._ticks * TICK

    def send(self, target, *terms):
        self._targets += 1
        try:
            outcome = self.planner.recall_goal(as_goal(target))
        except ReachError as error:
            outcome = error
        self.loop.submit(self.now, Answer(self._targets, outcome, terms=terms))
        return self._targets

    def answer(self, target_id, within=90.0):
        """Run until that target has its last word."""
        end = self.now + within
        while self.now < end:
            for report in self.reports:
                if report.target_id == target_id and report.state not in LIVE:
                    return report
            self.run(self.settings.period)
        raise AssertionError(f"No answer within {within} s: {self.reports[-3:]}")

    def reach(self, target, *terms):
        return self.answer(self.send(target, *terms))

    def run(self, seconds):
        for _ in range(round(seconds / TICK)):
            self._tick()

    def speeds(self):
        return np.diff(self.setpoints, axis=0) / self.settings.period

    def assert_within_limits(self):
        settings, drive = self.settings, self.drive
        accelerations = np.diff(self.speeds(), axis=0) / settings.period
        assert np.abs(self.speeds()).max() <= min(settings.max_joint_speed, drive.max_joint_speed)
        most = min(settings.max_joint_acceleration, drive.max_joint_acceleration)
        assert np.abs(accelerations).max() <= most

    def _every(self, period):
        return self._ticks % round(period / TICK) == 0

    def _tick(self):
        self._ticks += 1
        servo = self.servo
        if self._ahead is not None:
            began, ahead = self._ahead
            servo.setpoint = np.array(
                [np.interp(self.now - began, ahead.times, joint) for joint in ahead.postures.T]
            )
        servo.tick()
        if self.sends_readings and self._every(servo.reading_period):
            self.loop.observe(self.now, servo.reading())
        if self.tracker is not None and self._every(0.03):
            self.loop.observe_hand(self.now, self.tracker(servo.links))
        if self.camera is not None:
            self.camera.tick(self.now, servo.links, self.loop)
        if self._every(0.1):
            self.loop.observe_drive(self.now, replace(self.drive, setpoint=servo.setpoint))
        if self._every(self.settings.period):
            if self.steps_loop:
                self._obey(self.loop.step(self.now))
            self.setpoints.append(servo.setpoint)
            self.links.append(servo.links)

    def _obey(self, step):
        self.reports += step.reports
        if step.activations is None:
            return
        if self.drive.hardware:
            self._ahead = self.now, step.path_ahead
        else:
            self.servo.setpoint = self.servo.setpoint + step_of(step.activations, self._gains)
