"""Inverse kinematics: the postures that put the hand in a pose region, and how far any is off."""

import math
from typing import NamedTuple

import numpy as np

from sure_reach.arm.description import MAX_JOINTS
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.kinematics import undrooped
from sure_reach.body.workspace import workspace_of
from sure_reach.geometry.damped_least_squares import IKProblem, solve_ik
from sure_reach.geometry.forward_kinematics import joint_table
from sure_reach.task.regions import PoseRegion

# Metres and radians. A near miss serves only where nothing is exact, as at the edge of the
# workspace, or with fewer joints than the target has coordinates.
EXACT = np.array([1e-5, 5e-5])
NEAR = np.array([3e-4, 8e-3])
_TURN_LEVER, _SHORT_LEVER = 0.25, 0.02
_ALMOST = 0.05  # radians
_STEPS = 40
_PULLS = 14
_EVEN = np.ones(MAX_JOINTS)


class Attempts(NamedTuple):
    postures: Floats
    misses: Floats  # (count, 2), in metres and radians

    def within(self, tolerance: Floats) -> Floats:
        return self.postures[(self.misses <= tolerance).all(axis=1)]


class IK:
    """Keeps within `lower` and `upper`, by default the arm's limits. `costs` weigh the joints."""

    def __init__(
        self,
        body: Body,
        region: PoseRegion,
        lower: Floats | None = None,
        upper: Floats | None = None,
        costs: Floats | None = None,
    ) -> None:
        self._body, self.region = body, region
        self._lower = body.arm.lower if lower is None else np.array(lower, np.float64)
        self._upper = body.arm.upper if upper is None else np.array(upper, np.float64)
        pose = np.concatenate([undrooped(body.chain, region.position), region.orientation])
        shifts, turns = region.bounds[:3].tolist(), region.bounds[3:].tolist()
        chords = [2 * math.sin(turn / 2) if turn < math.pi else math.inf for turn in turns]
        self._problem = IKProblem(
            joint_table(body),
            pose,
            pose if region.shift_axes is None else np.concatenate([pose[:3], region.shift_axes]),
            np.array(shifts + chords, np.float64),
            6 if min(turns) < math.pi else 3,
            workspace_of(body).size,
            _TURN_LEVER,
            self._lower,
            self._upper,
            _EVEN[: len(self._lower)] if costs is None else _mobility(costs),
        )

    def spread_over_bounds(self, shares: Floats) -> Floats:
        """Postures for (count, joints) numbers from 0 to 1."""
        is_endless = np.isinf(self._lower)
        lower = np.where(is_endless, -np.pi, self._lower)
        return lower + shares * (np.where(is_endless, np.pi, self._upper) - lower)

    def attempt(
        self, seeds: Floats, anchors: Floats | None = None, steps: int = _STEPS
    ) -> Attempts:
        """Descend from each seed. With anchors, end as near to its anchor as the target allows."""
        postures = self._bounded(seeds)
        misses, pulls = np.empty((len(postures), 2)), 0 if anchors is None else _PULLS
        drawn_to = postures if anchors is None else np.broadcast_to(anchors, postures.shape).copy()
        solve_ik(self._problem, postures, drawn_to, pulls, pulls + steps, False, misses)
        if self._problem.rows == 6 and not (misses <= EXACT).all(axis=1).any():
            self._favour_position(postures, misses)
        return Attempts(self._bounded(postures), misses)

    def first_exact(self, seeds: Floats) -> Floats | None:
        """The seeds stop as soon as one of them is there."""
        postures, misses = self._bounded(seeds), np.empty((len(seeds), 2))
        solve_ik(self._problem, postures, postures, 0, _STEPS, True, misses)
        metres, radians = EXACT.tolist()
        for row, (shift, turn) in enumerate(misses.tolist()):
            if shift <= metres and turn <= radians:
                return self._bounded(postures[row])
        return None

    def nearest(self, start: Floats) -> Floats:
        """(1 or 0, joints): the solution on `start`'s own branch, if there is one."""
        return self.solutions(self.attempt(start[None], start[None]))

    def misses(self, postures: Floats) -> Floats:
        """(count, 2): the metres and radians by which (count, joints) postures lie outside."""
        rows, misses = np.array(postures, np.float64, order="C"), np.empty((len(postures), 2))
        solve_ik(self._problem, rows, rows, 0, 1, False, misses)
        misses[:, 1] = 2 * np.arcsin(np.minimum(misses[:, 1] / 2, 1.0))
        return misses

    def solutions(self, attempts: Attempts) -> Floats:
        exact = attempts.within(EXACT)
        return exact if len(exact) else self.near_misses(attempts)

    def near_misses(self, attempts: Attempts) -> Floats:
        """All that is close enough to count as reaching the target."""
        return attempts.within(NEAR + np.array([0.0, self._body.hand_turn_error]))

    def _favour_position(self, postures: Floats, misses: Floats) -> None:
        """Where a pose is just out of reach, leave the miss to its orientation."""
        almost = (misses < [_ALMOST * _TURN_LEVER * self._problem.size, _ALMOST]).all(axis=1)
        again, new_misses = self._bounded(postures[almost]), misses[almost]
        solve_ik(
            self._problem._replace(turn_lever=_SHORT_LEVER),
            again,
            again,
            0,
            _STEPS,
            False,
            new_misses,
        )
        postures[almost], misses[almost] = again, new_misses

    def _bounded(self, postures: Floats) -> Floats:
        return np.minimum(np.maximum(postures, self._lower), self._upper, order="C")


def _mobility(costs: Floats) -> Floats:
    """Bounded, because float32 cannot solve for weights that are further apart."""
    return (np.sort(costs)[len(costs) // 2] / costs).clip(0.03, 4.0) ** 2
