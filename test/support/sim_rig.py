"""The executor on PyBullet's Panda, in simulated time, with a hand on each of its inputs."""

from dataclasses import replace

import numpy as np

from support.rig import LIVE
from support.tasks import PANDA_START, panda
from sure_reach.control.executor import Executor
from sure_reach.control.signals import Answer
from sure_reach.planners.choice import planner_of
from sure_reach.planners.pipeline import PREFERRED_ROOM
from sure_reach.simulation.arm import SimulatedArm
from sure_reach.task.steps import as_goal

FINGER = "panda_finger_joint1"


class SimRig:
    def __init__(self, *obstacles):
        self.planner = planner_of(panda(), PREFERRED_ROOM)
        self.loop, self.arm = Executor(self.planner), SimulatedArm(panda().body, PANDA_START)
        self.reports, self.setpoints, self.plans, self.contacts = [], [], [], set()
        self.reports_fingers, self.drive_changes, self._stamp = True, {}, 0
        self.set_obstacles(*obstacles)
        self.run(0.2)

    @property
    def fingers(self):
        return self.arm.side_positions()[FINGER]

    @property
    def hand(self):
        return self.arm.hand_pose()[:3, 3]

    def object(self, name):
        return next(item.position for item in self.arm.objects() if item.name == name)

    def set_obstacles(self, *terms):
        self.loop.set_terms(terms)
        self.arm.set_obstacles(self.loop.scene.obstacles, self.loop.scene.held)

    def send(self, goal):
        self._stamp += 1
        self.loop.submit(
            self.arm.time, Answer(self._stamp, self.planner.recall_goal(as_goal(goal)))
        )
        return self._stamp

    def answer(self, stamp):
        def last():
            return next(
                (at for at in self.reports if at.target_id == stamp and at.state not in LIVE), None
            )

        return self.run_until(last)

    def do(self, goal):
        return self.answer(self.send(goal))

    def run_until(self, condition, seconds=40.0):
        end = self.arm.time + seconds
        while not (value := condition()):
            assert self.arm.time < end, self.reports[-3:]
            self.run(0.02)
        return value

    def run_to_step(self, index, seconds=0.0):
        self.run_until(
            lambda: self.reports[-1].step == index and self.reports[-1].state == "moving"
        )
        self.run(seconds)

    def run(self, seconds):
        arm, loop = self.arm, self.loop
        for _ in range(round(seconds / 0.02)):
            loop.observe(arm.time, arm.posture())
            loop.observe_side_joints(arm.time, arm.side_positions() if self.reports_fingers else {})
            loop.observe_drive(arm.time, replace(arm.status(), **self.drive_changes))
            step = loop.step(arm.time)
            self.reports += step.reports
            self.plans += [step.plan] if step.plan else []
            if step.grip is not None:
                arm.grip(step.grip)
            if step.activations is not None:
                arm.command(step.activations)
            arm.advance(0.02)
            self.setpoints.append(arm.setpoint)
            self.contacts |= {(at.link, at.other) for at in arm.take_contacts()}

    def speeds(self):
        return np.diff(self.setpoints, axis=0) / 0.02
