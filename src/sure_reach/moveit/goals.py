"""Goal constraints as our targets: exactly where they have that form, and else through IK."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from sure_reach.arm.poses import inverse
from sure_reach.arrays import Floats
from sure_reach.geometry.ik import IK
from sure_reach.moveit.constraints import FREE, Constraints, Turn
from sure_reach.planners.free_postures import wound_near
from sure_reach.planners.posture_memory import distinct, search_everywhere
from sure_reach.task.failure import RejectedError, UnreachableError
from sure_reach.task.regions import PoseRegion, Target
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.targets import HandTarget, PostureTarget
from sure_reach.task.task import Task
from sure_reach.task.values import beyond_limit, quaternion_of

_SHARES = (0.5, 0.95)  # of a region, which IK descends into


def exact_target(goal: Constraints, start: Floats) -> Target | None:
    """One that lies within the constraints, and leaves out little of them; or None."""
    if not goal.is_on_pose:
        return PostureTarget(_posture_for(goal, start))
    if goal.arm_spans(start) or len(goal.places) != 1 or len(goal.turns) > 1:
        return None
    [(point, [ball, *others])] = goal.places
    lever, radius = float(np.linalg.norm(point[:3, 3])), ball.extents[0] / 2
    if others or ball.shape != "sphere":
        return None
    if lever > 1e-9 and (not goal.turns or goal.body.chain.droop.any()):
        return None
    if not goal.turns:
        return HandTarget(ball.position, tolerance=radius)
    [turn] = goal.turns
    if np.ptp(turn.tolerances) or turn.tolerances[0] * lever > radius + 1e-3:
        return None
    hand = turn.wanted @ inverse(turn.axes)
    # A turn of the hand also shifts a point that is off it.
    angle = min(turn.tolerances[0], math.pi, radius / 2 / max(lever, 1e-12))
    position = ball.position - hand[:3, :3] @ point[:3, 3]
    return HandTarget(position, quaternion_of(hand), radius - angle * lever, angle)


def postures_for(goal: Constraints, start: Floats) -> Floats:
    """(count, joints) that meet the constraints, the nearest first. There may be none."""
    robot, rng, found = goal.robot, np.random.default_rng(0), [start[None]]
    task = Task.of(robot.arm, start, goal.ranges(start))
    turn = goal.turns[0] if goal.turns else None
    frame = np.eye(4) if turn is None else _with_loosest_as_z(turn.axes, turn)
    frame[:3, 3] = goal.places[0].point[:3, 3] if goal.places else 0.0
    body = robot.ending_at(frame)
    for region in _regions(goal.places[0].volumes if goal.places else [None], turn):
        with suppress(UnreachableError):  # it is off a planar arm's plane
            ik = IK(body, region.fitted_to(body), task.lower, task.upper)
            far = ik.solutions(search_everywhere(ik, len(start), rng))
            far = wound_near(far, start, region.periods(body), task)
            near = far[np.linalg.norm(far - start, axis=1).argsort()[:63]]
            found += [ik.solutions(ik.attempt(np.vstack([start, near]), start)), far]
    postures = np.vstack(found)
    is_within = (postures.clip(task.lower, task.upper) == postures).all(axis=1)
    postures = postures[is_within & goal.hold(postures)]
    return distinct(postures[np.linalg.norm(postures - start, axis=1).argsort(kind="stable")])


def _posture_for(goal: Constraints, start: Floats) -> Floats:
    """A joint with no constraint stays. One that is sent past a limit may use its tolerance."""
    arm = goal.robot.arm
    posture = start.clip(arm.lower, arm.upper)
    for index, span in goal.arm_spans(start).items():
        within = min(max(span.position, arm.lower[index]), arm.upper[index])
        posture[index] = within if span.lower <= within <= span.upper else span.position
    if fault := beyond_limit(arm, posture, 0.0):
        raise RejectedError(f"The goal has {fault}.")
    return posture


def _with_loosest_as_z(frame: Floats, turn: Turn) -> Floats:
    """Only about z does a region leave a turn free, whatever the other two."""
    return frame[:, [*np.roll(range(3), 2 - turn.loosest), 3]]


def _regions(volumes: list[Primitive] | list[None], turn: Turn | None) -> Iterator[PoseRegion]:
    wanted, turns = np.eye(4), np.full(3, np.inf)
    if turn is not None:
        wanted = _with_loosest_as_z(turn.wanted, turn)
        turns = np.roll(np.where(turn.tolerances < FREE, turn.tolerances, np.inf), 2 - turn.loosest)
    for volume in volumes:
        position, shifts, axes, radius = np.zeros(3), np.full(3, np.inf), None, 0.0
        if volume is not None:
            position, shifts, axes = (
                volume.position,
                np.array(volume.extents) / 2,
                volume.orientation,
            )
            if volume.shape == "sphere":
                shifts, radius = np.zeros(3), shifts[0]
            elif volume.shape == "cylinder":
                shifts[:2] /= math.sqrt(2)
        bounds = np.append(shifts, turns)
        for share in _SHARES if bounds.any() else _SHARES[:1]:
            yield PoseRegion(
                position, quaternion_of(wanted), share * bounds, axes, tolerance=radius
            )
