"""Joints that jam during a reach of a public problem, in simulated time."""

from typing import NamedTuple

import numpy as np

from support import scenes
from support.bridge_rig import BridgeRig
from support.rig import LIVE, TICK, Rig, Servo
from support.sphere_truth import dense
from sure_reach.planners.choice import planner_of
from sure_reach.planners.pipeline import PREFERRED_ROOM
from sure_reach.task.targets import PostureTarget
from sure_reach.task.task import Task


class Jam(NamedTuple):
    report: object
    clearance: float  # metres, the least from the jam on: of the true arm, and were it freed
    lead: float  # radians by which the setpoint still pushes a jammed joint at the end
    miss: float  # radians by which a joint then is off the goal


def jammed(arm, problem, bridged, joints, share):
    """Through the bridge, or at the controller's limits. They jam at that share of the way."""
    model = scenes.model_of(arm)
    planner, target = planner_of(model, PREFERRED_ROOM), PostureTarget(problem.goal)
    task = Task.of(model.arm, problem.start, problem.obstacles)
    path = planner.plan(problem.start, planner.recall(target), task).path
    if bridged:
        rig = BridgeRig(model, start=problem.start, tells=("reference",))
        rig.enable()
    else:
        rig = Rig(model.body, planner, Servo(problem.start))
    rig.loop.set_terms(problem.obstacles)
    rig.send(problem.goal if bridged else target)
    servo, postures, end = rig.servo, [], np.inf
    left, wanted = _distance_left(path), (1 - share) * scenes.length(path)
    while left(servo.position) > wanted and not _last_word(rig):
        rig.run(TICK)
    servo.jammed = list(joints)
    while rig.now < end:
        both = [servo.position, servo.setpoint]
        if not postures or np.abs(np.subtract(both, postures[-2:])).max() > 1e-7:
            postures += both
        rig.run(TICK)
        if _last_word(rig):
            end = min(end, rig.now + 6.0)
    return Jam(
        _last_word(rig),
        float(scenes.truth_of(arm).clearances(postures, problem.obstacles).min()),
        float(np.abs(servo.setpoint - servo.position)[joints].max()),
        float(np.abs(servo.position - problem.goal).max()),
    )


def _last_word(rig):
    return next((item for item in rig.reports if item.target_id and item.state not in LIVE), None)


def _distance_left(path):
    """A function of a posture: along the path, from its nearest place there."""
    points = dense(path, 0.005)
    lefts = np.append(np.cumsum(np.linalg.norm(np.diff(points[::-1], axis=0), axis=1))[::-1], 0.0)
    return lambda posture: lefts[((points - posture) ** 2).sum(axis=1).argmin()]
