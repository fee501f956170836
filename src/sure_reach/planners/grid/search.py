"""The grid planner's search, in which the learned networks find the goals and the way."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.geometry.collision.checker import ROUNDING, CollisionChecker
from sure_reach.geometry.forward_kinematics import TURN
from sure_reach.geometry.ik import EXACT, IK
from sure_reach.planners.free_postures import wound_near
from sure_reach.planners.grid.activation import PEAK, Activation, Links, gates_of
from sure_reach.planners.grid.code import encode, grid_points
from sure_reach.planners.grid.spreading import follow
from sure_reach.planners.grid.weights import Weights, networks_of
from sure_reach.planners.problem import Problem, Way
from sure_reach.task.regions import JointRegion, PostureSet, Target, fitted_region

_SAME = 0.05  # cells
_PREFERENCE = 1.4  # per cell of cost, about as fast as activation fades along a way
_STRAIGHT_SHARE = 4.0  # how much more the straight way counts than the spreading, under joint costs
_CHEAPEST_SHARE = 0.32  # of a cost, at least, lest activation underflow along that joint
_STEP = 0.25  # cells
_CORRECTION, _LONGEST_CORRECTION = 1.0, 1.5  # cells
_AS_GOOD = 0.1  # cells of cost
_TOLERANCES = (0.1, 0.02)  # cells between the read-out and its polyline, tried in turn


class NetworkSearch:
    """Activation spreads from the goals through the learned links, and the muscles climb it."""

    def __init__(self, body: Body, weights: Weights) -> None:
        self._networks = networks_of(weights, len(body.arm.joints))
        self._checker = CollisionChecker(body)
        self._code, self._links = self._networks.postures, Links.of(self._networks)
        self._centres, self._cell = self._code.centres(), np.median(self._code.spacing)
        # Metres of clearance from which on no neuron is inhibited.
        self._far = 1.3 * float(np.linalg.norm(self._checker.sweep * self._code.spacing))
        own = self._checker.own_clearance(self._centres, self._far)
        self._own_gates = gates_of(self._code, own, 0.0)

    @property
    def posture_axes(self) -> tuple[Floats, ...]:
        """The neurons' preferred positions, for each joint."""
        return self._code.axes

    def recall(self, target: Target) -> PostureSet | None:
        """Each active neuron's posture, moved onto the target, with its share of P_goal as weight.

        None if no neuron leads to a free posture, as at the very edge of the workspace.
        """
        region = fitted_region(self._checker.body, target)
        if isinstance(region, JointRegion):
            return None
        goal, code = self._networks.recall(region.position), self._code
        active = np.flatnonzero(goal)
        if not len(active):
            return None
        postures, misses = IK(self._checker.body, region).attempt(self._centres[active])
        is_free = self._checker.clearance(postures, ROUNDING) > 0
        kept = is_free & (misses <= EXACT).all(axis=1)
        if not kept.any():
            return None
        places = np.rint(postures[kept] / (_SAME * code.spacing))
        _, firsts, groups = np.unique(places, axis=0, return_index=True, return_inverse=True)
        weights = np.bincount(groups.ravel(), goal[active[kept]])
        return PostureSet(target, postures[kept][firsts], weights / weights.sum())

    def __call__(self, problem: Problem) -> Way | None:
        """The read-out's way, if it leads to a goal and is clear."""
        if problem.activation is not None and (way := self._way(problem, problem.activation)):
            return way
        return self._way(problem, self._before_spreading(problem))

    def spreading(self, problem: Problem) -> Floats:
        """(sweeps, *posture_axes) the strongest muscle's activation, until all has settled."""
        _, *sweeps = self._before_spreading(problem).onwards()
        strongest = np.array([now.layers.max(axis=0) * now.gates for now in sweeps], np.float64)
        return strongest.reshape(-1, *self._code.counts) / PEAK

    def _before_spreading(self, problem: Problem) -> Activation:
        task, goals, links = problem.task, problem.goals, self._links
        # A random walk whose steps vary as 1 / cost² takes the cheapest way most often.
        costs = np.where(task.locked, np.inf, task.costs)
        ease = np.maximum(task.costs[costs.argmin()] / costs, _CHEAPEST_SHARE) ** 2 * ~task.locked
        if (ease < 1).any():
            links = links.scaled(ease)
        neurons, responses = encode(self._code, np.ascontiguousarray(goals.postures))
        handicaps, goal = self._handicaps(problem), np.zeros(self._code.size)
        responses *= np.exp(_PREFERENCE * (handicaps.min() - handicaps))[:, None]
        np.maximum.at(goal, neurons.ravel(), responses.ravel())  # however densely they are sampled
        return Activation.at_rest(self._networks, links, goal, self._gates(problem))

    def _handicaps(self, problem: Problem) -> Floats:
        """What speaks against each goal, in cells, besides the distance, which spreading finds out.

        The links show joint costs only roughly, so under those the straight way's cost decides.
        """
        goals, has_costs = problem.goals, np.ptp(problem.task.costs) > 0
        return (_STRAIGHT_SHARE * goals.costs if has_costs else goals.surcharges) / self._cell

    def _gates(self, problem: Problem) -> Floats:
        """Neurons are inhibited near contact, and silent beyond a lock or a range."""
        code, (lower, upper), gates, axes = self._code, problem.bounds, self._own_gates, []
        for joint, (axis, cell) in enumerate(zip(code.axes, code.spacing, strict=True)):
            is_seam = np.zeros(len(axis), bool)
            if code.periodic[joint]:
                # The code shows one turn, round the straight way as far as the bounds allow. Only
                # an obstacle is a reason to cross its seam, and only if no bound lies there.
                wanted = (problem.start[joint] + problem.goals.postures[0, joint]) / 2 - np.pi
                first = max(min(wanted, upper[joint] + cell - TURN), lower[joint] - cell)
                axis = first + (axis - first) % TURN
                if first != wanted or not problem.checker.obstacles:
                    is_seam[axis.argmin() if first < wanted else axis.argmax()] = True
            axes.append(axis.clip(lower[joint], upper[joint]))
            is_open = (np.abs(axis - axes[-1]) < cell) & ~is_seam
            gates = gates.reshape(code.counts[:joint].prod(), len(axis), -1) * is_open[:, None]
        if not problem.checker.obstacles:
            return gates.ravel()
        clearances = problem.checker.obstacle_clearance(grid_points(tuple(axes)), self._far)
        return gates.ravel() * gates_of(code, clearances, problem.room)

    def _way(self, problem: Problem, activation: Activation) -> Way | None:
        (activation,) = deque(activation.onwards(problem.start), maxlen=1)
        layers, cell = activation.layers.astype(np.float64), self._code.spacing
        # Each neuron has an equal say. Else the one nearest the goal would drown one that warns.
        layers /= layers.sum(axis=0).clip(1e-300)
        steps = round((activation.sweeps + 2) * len(cell) / _STEP)  # enough to come to rest
        postures = follow(self._code, layers, problem.start, steps, _STEP * cell, *problem.bounds)
        if (way := self._onto_a_goal(problem, postures)) is not None:
            for path in _polylines(way, cell, problem.task.costs):
                if problem.checker.is_clear(path):
                    return Way(path, "networks", activation)
        return None

    def _onto_a_goal(self, problem: Problem, postures: Floats) -> Floats | None:
        """The code cannot tell postures within a cell apart, so the last cell is a straight leg."""
        code, goals, task = self._code, problem.goals, problem.task
        if not np.ptp(postures, axis=0).any():
            return None
        periods = np.where(code.periodic, goals.region.periods(self._checker.body), np.nan)
        ends = wound_near(goals.postures, postures[-1], periods, task)
        cells = cdist(postures / code.spacing, ends / code.spacing)
        handicaps = self._handicaps(problem)
        # The read-out may pass poor goals on its way to the ones at which it comes to rest.
        at_rest = cells[-1] <= cells[-1].min() + 0.5
        cells[:, handicaps > handicaps[at_rest].min() + _AS_GOOD] = np.inf
        gaps = cells.min(axis=1)
        last = np.argmax(gaps <= max(_CORRECTION, gaps.min()))
        if gaps[last] > _LONGEST_CORRECTION:
            return None
        costs = np.linalg.norm((ends - postures[last]) * task.costs, axis=1) + goals.surcharges
        end = np.where(cells[last] <= _LONGEST_CORRECTION, costs, np.inf).argmin()
        return np.vstack([postures[: last + 1], ends[end]])


def _polylines(way: Floats, cell: Floats, costs: Floats) -> Iterator[Floats]:
    """The way in few waypoints, and then, in case that cuts a corner too closely, in more."""
    # A costly joint is spared an overshoot that is too small for the code to have meant it.
    between = way.clip(*np.sort(way[[0, -1]], axis=0))
    is_spared = (costs > costs.min()) & (np.abs(between - way) < cell / 2).all(axis=0)
    spared = np.where(is_spared, between, way)
    for points, tolerance in zip((spared, way), _TOLERANCES, strict=True):
        yield points[_corners(points / cell, tolerance)]


def _corners(points: Floats, tolerance: float) -> list[int]:
    """Ramer, Douglas and Peucker's polyline, which passes within `tolerance` of all points."""
    offsets, chord = points - points[0], points[-1] - points[0]
    shares = (offsets @ chord / (chord @ chord or 1.0)).clip(0.0, 1.0)
    squares = ((offsets - shares[:, None] * chord) ** 2).sum(axis=1)
    if squares[worst := int(squares.argmax())] <= tolerance**2:
        return [0, len(points) - 1]
    rest = _corners(points[worst:], tolerance)
    return _corners(points[: worst + 1], tolerance) + [worst + corner for corner in rest[1:]]
