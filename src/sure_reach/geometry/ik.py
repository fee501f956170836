"""Inverse kinematics: the postures that put the hand in a pose region, and how far any is off."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from sure_reach.arm.description import MAX_JOINTS
from sure_reach.arrays import Bools, Floats
from sure_reach.body.body import Body
from sure_reach.body.kinematics import undrooped
from sure_reach.body.workspace import workspace_of
from sure_reach.geometry.damped_least_squares import IKProblem, solve_ik
from sure_reach.geometry.forward_kinematics import Table, joint_table
from sure_reach.task.regions import PoseRegion

# Metres and radians. A near miss serves only where nothing is exact, as at the edge of the
# workspace, or with fewer joints than the target has coordinates.
EXACT = np.array([1e-5, 5e-5])
NEAR = np.array([3e-4, 8e-3])
_TURN_LEVER, _SHORT_LEVER = 0.25, 0.02
_ALMOST = 0.05  # radians
_STEPS = 40
_PULLS = 14
# Shares of a region's tolerances: those that are tried in turn, and the most, which leaves the rest
# to the arm's own errors.
_SHARES, MOST_USED = (0.0, 0.15, 0.4, 0.7), 0.95
_CENTRING_STEPS = 12
_EVEN = np.ones(MAX_JOINTS)


class Attempts(NamedTuple):
    postures: Floats
    misses: Floats  # (count, 2), in metres and radians

    def are_within(self, tolerance: Floats) -> Bools:
        return (self.misses[:, 0] <= tolerance[0]) & (self.misses[:, 1] <= tolerance[1])

    def joined(self, others: "Attempts") -> "Attempts":
        return Attempts(*map(np.concatenate, zip(self, others, strict=True)))

    def within(self, tolerance: Floats) -> Floats:
        return self.postures.compress(self.are_within(tolerance), 0)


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
        self._tolerances = np.array([region.tolerance, region.turn_tolerance])
        self._is_loose = bool(region.tolerance or region.turn_tolerance)
        self._problem = IKProblem(
            _joints_to(body, None if region.hand_axes is None else tuple(region.hand_axes)),
            pose[None],
            pose if region.shift_axes is None else np.concatenate([pose[:3], region.shift_axes]),
            np.array([*shifts, *map(chord_of, turns)], np.float64),
            (0.0, 0.0),
            6 if min(turns) < math.pi else 3,
            workspace_of(body).size,
            _TURN_LEVER,
            self._lower,
            self._upper,
            _EVEN[: len(self._lower)] if costs is None else _mobility(costs),
        )

    @property
    def redundancy(self) -> int:
        """The joints that the region leaves spare. With none, its postures are mostly few."""
        return max(
            len(self._lower) - self.region.bounds.tolist().count(0.0) * (not self._is_loose), 0
        )

    def spread_over_bounds(self, shares: Floats) -> Floats:
        """Postures for (count, joints) numbers from 0 to 1."""
        if not self._body.arm.has_continuous:
            return self._lower + shares * (self._upper - self._lower)
        is_endless = np.isinf(self._lower)
        lower = np.where(is_endless, -np.pi, self._lower)
        return lower + shares * (np.where(is_endless, np.pi, self._upper) - lower)

    def attempt(
        self,
        seeds: Floats,
        anchors: Floats | None = None,
        steps: int = _STEPS,
        loosely: bool = False,
    ) -> Attempts:
        """Descend from each seed. With anchors, end as near to its anchor as the target allows.

        Each uses little more of the tolerances than it needs or, `loosely`, as much as it likes.
        """
        postures, misses = found = self._descend(seeds, anchors, steps, MOST_USED)
        is_exact = found.are_within(EXACT)
        if (
            self._problem.rows == 6
            and not self.region.turn_tolerance
            and not np.count_nonzero(is_exact)
        ):
            self._favour_position(postures, misses)
        for share in _SHARES if self._is_loose and not loosely else ():
            rows = np.flatnonzero(is_exact)
            nearer = self._descend(postures[rows], None, _CENTRING_STEPS, share)
            fits = nearer.are_within(EXACT)
            postures[rows[fits]], is_exact[rows[fits]] = nearer.postures[fits], False
        return found

    def follow(self, seeds: Floats, poses: Floats, steps: int) -> Attempts:
        """Each seed descends into the region as it lies at its own row of (count, 7) `poses`.

        All of the tolerances may be used. One step only measures.
        """
        poses = poses.copy()
        poses[:, :3] = undrooped(self._body.chain, poses[:, :3])
        return self._descend(seeds, None, steps, 1.0, poses)

    def off_centre(self, postures: Floats) -> Floats:
        """The share of the tolerances that each posture uses."""
        if not self._is_loose:
            return np.zeros(len(postures))
        return (self.misses(postures) / np.maximum(self._tolerances, NEAR)).max(axis=1)

    def first_exact(self, seeds: Floats) -> Floats | None:
        """The seeds stop as soon as one of them is there."""
        postures, misses = seeds.copy(), np.empty((len(seeds), 2))
        solve_ik(self._using(MOST_USED), postures, postures, 0, _STEPS, True, misses)
        metres, radians = EXACT.tolist()
        for row, (shift, turn) in enumerate(misses.tolist()):
            if shift <= metres and turn <= radians:
                return postures[row]
        return None

    def nearest(self, start: Floats) -> Floats:
        """(1 or 0, joints): the solution on `start`'s own branch, if there is one."""
        return self.solutions(self.attempt(start[None], start[None]))

    def misses(self, postures: Floats) -> Floats:
        """(count, 2): the metres and radians by which (count, joints) postures miss the bounds."""
        rows, misses = np.array(postures, np.float64, order="C"), np.empty((len(postures), 2))
        solve_ik(self._problem, rows, rows, 0, 1, False, misses)
        misses[:, 1] = 2 * np.arcsin(np.minimum(misses[:, 1] / 2, 1.0))
        return misses

    def solutions(self, attempts: Attempts) -> Floats:
        exact = attempts.within(EXACT)
        return exact if len(exact) else self.near_misses(attempts)

    def near_misses(self, attempts: Attempts) -> Floats:
        """All that is close enough to count as reaching the target."""
        near = NEAR + np.array([0.0, self._body.pointing_error])
        return attempts.within(np.maximum(near, self._tolerances) - MOST_USED * self._tolerances)

    def _using(self, share: float) -> IKProblem:
        if not self._is_loose:
            return self._problem
        metres, radians = (share * self._tolerances).tolist()
        return self._problem._replace(slack=(metres, min(chord_of(radians), 3.0)))

    def _descend(
        self,
        seeds: Floats,
        anchors: Floats | None,
        steps: int,
        share: float,
        poses: Floats | None = None,
    ) -> Attempts:
        problem, postures = self._using(share), np.array(seeds, np.float64, order="C")
        problem = problem if poses is None else problem._replace(poses=poses)
        misses, pulls = np.empty((len(postures), 2)), 0 if anchors is None else _PULLS
        drawn_to = (
            postures if anchors is None else np.array(anchors, np.float64, order="C", ndmin=2)
        )
        solve_ik(problem, postures, drawn_to, pulls, pulls + steps, False, misses)
        return Attempts(postures, misses)

    def _favour_position(self, postures: Floats, misses: Floats) -> None:
        """Where a pose is just out of reach, leave the miss to its orientation."""
        almost = (misses < [_ALMOST * _TURN_LEVER * self._problem.size, _ALMOST]).all(axis=1)
        again, new_misses = postures[almost], misses[almost]
        solve_ik(
            self._using(MOST_USED)._replace(turn_lever=_SHORT_LEVER),
            again,
            again,
            0,
            _STEPS,
            False,
            new_misses,
        )
        postures[almost], misses[almost] = again, new_misses


def chord_of(angle: float) -> float:
    """Between two unit vectors at this angle. From half a turn on, nothing is further."""
    return 2 * math.sin(angle / 2) if angle < math.pi else math.inf


@lru_cache(maxsize=64)
def _joints_to(body: Body, hand_axes: tuple[float, ...] | None) -> Table:
    """The joints' table, with the hand's frame turned."""
    if hand_axes is None:
        return joint_table(body)
    table = joint_table(body).copy()
    axes = np.column_stack([table[name][-1] for name in "xyz"])
    for name, axis in zip("xyz", (axes @ Rotation.from_quat(hand_axes).as_matrix()).T, strict=True):
        table[name][-1] = axis
    return table


def _mobility(costs: Floats) -> Floats:
    """Bounded, because float32 cannot solve for weights that are further apart."""
    if len(set(costs.tolist())) == 1:
        return _EVEN[: len(costs)]
    return (np.sort(costs)[len(costs) // 2] / costs).clip(0.03, 4.0) ** 2
