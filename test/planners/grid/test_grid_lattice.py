"""The wave against dense value iteration."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from support import planar
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.planners.goals import ranked
from sure_reach.planners.grid.lattice import lattice_through, way_on
from sure_reach.planners.grid.problem import Problem
from sure_reach.task.joint_terms import JointCost
from sure_reach.task.obstacles import Cylinder
from sure_reach.task.targets import HandTarget
from sure_reach.task.task import Task


@pytest.fixture(params=[(0.6, 1.0), (0.55, 3.0), (0.2, 1.0)])
def problem(request, body):
    height, cost = request.param
    start, terms = np.array([1.2, -0.5, 0.0]), [Cylinder([0, height, 0], 0.05, 0.3)]
    task = Task.of(body.arm, start, [*terms, JointCost("elbow", cost)])
    postures = planar.goal_curve([0.6, 0.1], [-1.0, 0.0, 0.5])
    surcharges = np.linspace(0.5, 0.0, len(postures))
    goals = ranked(HandTarget([0.6, 0.1, 0]), postures, surcharges, start, task)
    return Problem(CollisionChecker(body, terms), task, start, planar.LOWER, planar.UPPER, goals)


def least_cost(lattice, problem):
    axes = [axis[:count] for axis, count in zip(lattice.axes, lattice.counts, strict=True)]
    nodes = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
    postures = np.vstack([nodes, problem.goals.postures])
    places = np.transpose([np.abs(postures[:, [j]] - axes[j]).argmin(1) for j in range(len(axes))])
    scaled = postures * problem.task.costs
    steps = np.full((len(nodes), len(postures)), np.inf)
    for a, b in np.argwhere(cdist(places[: len(nodes)], places, "chebyshev") <= 1):
        if problem.checker.clearance(postures[a])[0] > 0 and problem.checker.is_clear(
            postures[[a, b]]
        ):
            steps[a, b] = np.linalg.norm(scaled[a] - scaled[b])
    values = np.append(np.full(len(nodes), np.inf), problem.goals.surcharges)
    for _ in nodes:
        values[: len(nodes)] = (steps + values).min(axis=1)
    return values[cdist([problem.start], nodes).argmin()]


def test_the_wave_finds_the_lattices_cheapest_way_or_none(problem):
    lattice = lattice_through(problem, np.array([0.5, 0.6, 0.9]))
    expected, (way, _) = least_cost(lattice, problem), way_on(lattice, problem, 10**6, greed=1.0)
    assert (way is None) == np.isinf(expected) == (problem.task.obstacles[0].position[1] < 0.3)
    if way is not None:
        surcharge = problem.goals.surcharges[cdist(way[-1:], problem.goals.postures).argmin()]
        assert planar.length_of(way * problem.task.costs) + surcharge == pytest.approx(expected)
        assert (way[0] == problem.start).all()


def test_the_wave_keeps_to_its_budget(problem):
    way, wave = way_on(lattice_through(problem, np.full(3, 0.05)), problem, most_work=100)
    assert way is None
    assert 100 <= wave.work[0] < 200
