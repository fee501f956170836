"""A reach in thought, so that no kernel is compiled or loaded while the real arm moves."""

import numpy as np

from sure_reach.arm.muscles import muscle_gains, step_of
from sure_reach.body.body import Body
from sure_reach.control.executor import Executor
from sure_reach.control.signals import Answer, Drive, DriveState, Settings
from sure_reach.geometry.cloud_filter import on_arm
from sure_reach.geometry.postures import resting_posture
from sure_reach.planners.pipeline import Planner
from sure_reach.task.shapes import Cloud, Sphere
from sure_reach.task.targets import PostureTarget

_STEPS = 60
_OBSTACLE_AT_STEP = 20


def warm_up(planner: Planner) -> None:
    planner.warm_up()
    body = planner.body
    executor, posture = Executor(planner), resting_posture(body)
    goals = planner.recall(PostureTarget(np.clip(posture + 0.01, body.arm.lower, body.arm.upper)))
    for index in range(_STEPS):
        now = index * Settings.period
        executor.observe(now, posture)
        executor.observe_drive(now, Drive(DriveState.ENABLED, setpoint=posture))
        if index == 0:
            executor.submit(now, Answer(1, goals))
        if index == _OBSTACLE_AT_STEP and body.arm.spheres is not None:
            executor.set_terms([Sphere((1e3, 0, 0), 1.0)])
        if (activations := executor.step(now).activations) is not None:
            posture = posture + step_of(activations, muscle_gains(body.arm))


def warm_up_clouds(body: Body) -> None:
    for kind in (np.float32, np.float64):
        cloud = Cloud(np.eye(3, dtype=kind))
        on_arm(cloud, body, dict.fromkeys(body.arm.joint_names, 0.0), [cloud])
