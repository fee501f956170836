"""Straight lines of the hand: sketched for many postures at once, and then traced for one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from sure_reach.arm.poses import turn_z_onto
from sure_reach.arrays import Bools, Floats, Ints
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of
from sure_reach.geometry.ik import EXACT, IK, MOST_USED, Attempts
from sure_reach.planners.keeping import AT_THE_EDGE
from sure_reach.task.failure import RejectedError
from sure_reach.task.pointing import ANY_YAW, Pointing
from sure_reach.task.regions import PoseRegion, Target
from sure_reach.task.steps import Line
from sure_reach.task.targets import HandTarget
from sure_reach.task.task import Task
from sure_reach.task.values import UPRIGHT

# A sketch's samples are this far apart, in shares of the arm's size and in radians.
_SPACING, _TURN_SPACING = 0.025, 0.12
_MOST_SAMPLES = 100
_DENSER = 8
_STEPS, _PATIENT_STEPS = 12, 40
_BRANCH_CHANGE = 1.0  # radians of a joint between two samples
# Midway between a traced line's waypoints. Rounding their corners at most doubles the deviation.
_DEVIATION = np.array([3e-5, 5e-4])
_LONGEST_LEG = 0.1  # radians
_ROUNDS, _MOST_CUTS = 10, 16
_MOST_WAYPOINTS = 2000
# Radians by which an arm with too few joints, or askew ones, may miss the orientation it holds.
_HOLDS = (0.0, 0.005, 0.02)


class _Hold(NamedTuple):
    """One way to treat the orientation. It turns evenly from `start` by `turn`."""

    region: PoseRegion
    start: Rotation
    turn: Floats | None  # (count, 3) rotation vectors in the root frame


@dataclass(frozen=True, eq=False)
class Sketch:
    """A line from each of some postures."""

    samples: Floats  # (count, samples, joints); a line that fails stays at its last good one
    reached: Floats  # (count,) the share of its length
    holds: Ints  # (count,) the first way that got furthest


class HandLines:
    """The lines of one step, towards one candidate, from (count, joints) postures."""

    def __init__(
        self, body: Body, task: Task, line: Line, candidate: Target | None, starts: Floats
    ) -> None:
        self._body, self._line, self._starts = body, line, starts
        self._bounds = np.minimum(task.lower, starts.min(0)), np.maximum(task.upper, starts.max(0))
        self._costs, hands = task.costs, body.hand_pose(starts)
        self._turns, self._origins = hands[:, :3, :3], hands[:, :3, 3]
        self._goal = None if candidate is None else line_region(body, candidate)
        if self._goal is not None:
            self._shifts = self._goal.position - self._origins
        else:
            assert line.by is not None
            shift = self._turns @ line.by if line.frame == "hand" else line.by
            self._shifts = np.broadcast_to(shift, self._origins.shape)
        self.end = self._origins[0] + self._shifts[0]  # of the first
        self.length = float(np.linalg.norm(self._shifts, axis=1).max())

    def sketch(self, dense: bool = False) -> Sketch:
        """Each posture follows the first way of holding the orientation that gets to the end."""
        starts, holds = self._starts, self._holds()
        first = next(holds)
        turn = 0.0 if first.turn is None else np.linalg.norm(first.turn, axis=1).max()
        legs = max(self.length / (_SPACING * workspace_of(self._body).size), turn / _TURN_SPACING)
        shares = np.linspace(
            0, 1, min(int(legs) + 1, _MOST_SAMPLES) * (_DENSER if dense else 1) + 1
        )
        samples = np.empty((len(starts), len(shares), starts.shape[1]))
        reached, used = np.full(len(starts), -1.0), np.zeros(len(starts), np.int64)
        for index, hold in enumerate(chain([first], holds)):
            rows = np.flatnonzero(reached < 1)
            found, got = self._follow(hold, rows, shares, _PATIENT_STEPS if dense else _STEPS)
            further = got > reached[rows]
            rows = rows[further]
            samples[rows], reached[rows], used[rows] = found[further], got[further], index
            if reached.min() == 1:
                break
        return Sketch(samples, reached.clip(0.0), used)

    def trace(self, guess: Floats, hold_index: int, reached: float = 1.0) -> tuple[Floats, Floats]:
        """Waypoints from the first start, near a sketch's samples, and their shares of the line.

        The hand keeps to the line between them too. They end where it cannot go on.
        """
        hold = next(islice(self._holds(), hold_index, None))
        ik, scales = self._ik(hold), self._body.arm.joint_scales

        def solve(seeds: Floats, shares: Floats, steps: int) -> Attempts:
            return ik.follow(seeds, self._poses(hold, np.zeros(len(shares), int), shares), steps)

        path, shares = guess + (self._starts[0] - guess[0]), np.linspace(0, 1, len(guess))
        path, shares = path[shares <= reached], shares[shares <= reached]
        for _ in range(_ROUNDS):
            solved = solve(path[1:], shares[1:], _PATIENT_STEPS)
            good = 1 + _leading(solved.are_within(EXACT))
            path, shares = np.vstack([self._starts[0], solved.postures])[:good], shares[:good]
            misses = solve((path[1:] + path[:-1]) / 2, (shares[1:] + shares[:-1]) / 2, 1).misses
            longest = (np.abs(np.diff(path, axis=0)) / scales).max(axis=1, initial=0.0)
            excess = np.maximum(np.sqrt((misses / _DEVIATION).max(axis=1)), longest / _LONGEST_LEG)
            good = 1 + _leading(excess <= 1)
            traced = path[:good], shares[:good]
            cuts = np.where(excess <= 1, 1, np.ceil(1.1 * excess).clip(2, _MOST_CUTS)).astype(int)
            if good == len(path) or cuts.sum() > _MOST_WAYPOINTS:
                break
            places = np.interp(
                np.arange(cuts.sum() + 1), np.append(0, cuts.cumsum()), range(len(path))
            )
            legs = np.minimum(places.astype(int), len(path) - 2)
            path = path[legs] + (places - legs)[:, None] * (path[legs + 1] - path[legs])
            shares = np.interp(places, range(len(shares)), shares)
        return traced

    def end_target(self, end: Floats, hold_index: int) -> Target:
        """What the arm has arrived at, once it has run a traced line to this posture."""
        region, pose = (
            next(islice(self._holds(), hold_index, None)).region,
            self._body.hand_pose(end),
        )
        position, turn = self.end, pose[:3, :3]
        if not np.isinf(region.bounds[3:]).any():
            turn = Rotation.from_matrix(turn).as_quat()
            return HandTarget(position, turn, turn_tolerance=region.turn_tolerance or None)
        if region.turn_tolerance >= math.pi:
            return HandTarget(position)
        axis = _axis_of(region)
        return HandTarget(
            position, Pointing(turn @ axis, min(region.turn_tolerance, _HOLDS[-1]), axis)
        )

    def _holds(self) -> Iterator[_Hold]:
        """From the strictest on."""
        goal, keep, origin = self._goal, self._line.keep, self._origins[0]
        start = Rotation.from_matrix(self._turns)
        if goal is not None and np.isfinite(goal.bounds[3:]).any():
            start = start if goal.hand_axes is None else start * Rotation.from_quat(goal.hand_axes)
            end = Rotation.from_quat(goal.orientation)
            if np.isinf(goal.bounds[5]):
                turn = _swings(start.apply([0, 0, 1]), end.apply([0, 0, 1]))
            else:
                turn = (end * start.inv()).as_rotvec()
            yield _Hold(PoseRegion(origin, hand_axes=goal.hand_axes), start, turn)
            bounds, most = np.append([0, 0, 0], goal.bounds[3:]), MOST_USED * goal.turn_tolerance
            for slack in sorted({0.0, most / 3, max(most, _HOLDS[1])}):
                region = PoseRegion(origin, bounds=bounds, hand_axes=goal.hand_axes)
                yield _Hold(replace(region, turn_tolerance=slack), start, turn)
            return
        for slack in _HOLDS if keep is None else _HOLDS[:1]:
            yield _Hold(PoseRegion(origin, turn_tolerance=slack), start, None)
        if keep is not None:
            axes = turn_z_onto(keep.axis)
            region = PoseRegion(origin, bounds=ANY_YAW, hand_axes=axes)
            yield _Hold(region, start * Rotation.from_quat(axes), None)
            kept = Rotation.from_quat(np.tile(turn_z_onto(keep.direction), (len(start), 1)))
            for share in (0.6, AT_THE_EDGE):
                slack = keep.tolerance * (share if keep.tolerance < math.pi else 1.0)
                yield _Hold(replace(region, turn_tolerance=slack), kept, None)

    def _ik(self, hold: _Hold) -> IK:
        return IK(self._body, hold.region.fitted_to(self._body), *self._bounds, self._costs)

    def _poses(self, hold: _Hold, rows: Ints, shares: Floats) -> Floats:
        turns = hold.start.as_quat()[rows]
        if hold.turn is not None:
            turned = Rotation.from_rotvec(shares[:, None] * hold.turn[rows])
            turns = (turned * Rotation.from_quat(turns)).as_quat()
        return np.hstack([self._origins[rows] + shares[:, None] * self._shifts[rows], turns])

    def _follow(self, hold: _Hold, rows: Ints, shares: Floats, steps: int) -> tuple[Floats, Floats]:
        ik, scales, space = self._ik(hold), self._body.arm.joint_scales, workspace_of(self._body)
        poses = self._poses(hold, np.tile(rows, len(shares)), shares.repeat(len(rows)))
        poses = poses.reshape(len(shares), len(rows), -1)
        # A planar arm's IK leaves the height free.
        is_level = np.abs((poses[..., :3] - space.centre) @ space.normal) <= space.leeway
        samples = self._starts[rows, None].repeat(len(shares), axis=1)
        reached = np.zeros(len(rows))
        going = np.flatnonzero(ik.follow(samples[:, 0], poses[0], 1).are_within(EXACT))
        for index in range(1, len(shares)):
            before = samples[going, index - 1]
            found = ik.follow(before, poses[index, going], steps)
            is_near = (np.abs(found.postures - before) < _BRANCH_CHANGE * scales).all(axis=1)
            goes_on = found.are_within(EXACT) & is_near & is_level[index, going]
            if not len(going := going[goes_on]):
                break
            samples[going, index:], reached[going] = found.postures[goes_on, None], shares[index]
        return samples, reached


def line_region(body: Body, candidate: Target) -> PoseRegion:
    if not isinstance(region := candidate.region(body), PoseRegion):
        raise RejectedError("A line leads to a place for the hand, and not to a posture.")
    return region


def _axis_of(region: PoseRegion) -> Floats:
    axes = UPRIGHT if region.hand_axes is None else region.hand_axes
    return np.asarray(Rotation.from_quat(axes).apply([0, 0, 1]))


def _swings(axes: Floats, direction: Floats) -> Floats:
    """The least rotation vectors that take (count, 3) axes to a direction."""
    across = np.cross(axes, direction + 1e-9 * np.array([0.3, 0.5, 0.8]))
    sines = np.linalg.norm(across, axis=1, keepdims=True)
    return across * np.arctan2(sines, axes @ direction[:, None]) / sines.clip(1e-15)


def _leading(holds: Bools) -> int:
    return int(np.argmin(np.append(holds, False)))
