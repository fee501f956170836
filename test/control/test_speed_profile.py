"""Trajectories, judged by finite differences of their postures alone."""

from copy import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree

from sure_reach.control.path import FULL_SPEED, Styles
from sure_reach.control.speed_profile import MotionLimits
from sure_reach.control.trajectory import Trajectory
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.task.shapes import Box

FINE = 0.002  # seconds
seeds = st.integers(0, 2**32 - 1)


def limits_of(speed=1.5, acceleration=6.0, jerk=500.0):
    return MotionLimits(*(np.full(3, at) for at in (speed, acceleration, jerk)), hand_speed=100.0)


def random_limits(rng):
    low, high = np.log([[0.5], [2], [20]]), np.log([[2], [15], [2000]])
    return MotionLimits(*np.exp(rng.uniform(low, high, (3, 3))), rng.uniform(0.3, 1.5))


def random_path(rng, start):
    """Long and short legs, with gentle bends and hairpins."""
    legs = rng.normal(size=(rng.integers(1, 6), 3))
    legs[1:] += rng.choice([-8, 0, 8], (len(legs) - 1, 1)) * legs[:-1]
    legs *= (10 ** rng.uniform(-2.5, -0.2, len(legs)) / np.linalg.norm(legs, axis=1))[:, None]
    return start + np.vstack([np.zeros(3), legs.cumsum(axis=0)])


def set_out(planar, limits, path, obstacles=(), period=FINE):
    trajectory = Trajectory(planar.body, limits, period, path[0])
    trajectory.extend(path, CollisionChecker(planar.body, obstacles))
    return trajectory


def peaks(postures, limits):
    """The shares of the limits of speed, acceleration and jerk that are used, from rest to rest."""
    padded = np.pad(postures, ((3, 3), (0, 0)), mode="edge")
    most = limits.speeds, limits.accelerations, limits.jerks
    return np.array(
        [
            (np.abs(np.diff(padded, k + 1, axis=0)) / FINE ** (k + 1) / most[k]).max()
            for k in range(3)
        ]
    )


@given(seeds)
@settings(max_examples=60)
def test_a_trajectory_keeps_all_limits_and_stays_by_its_path(planar, seed):
    rng = np.random.default_rng(seed)
    limits, path = random_limits(rng), random_path(rng, planar.start)
    trajectory = set_out(planar, limits, path)
    points = trajectory.in_full()
    assert peaks(points.postures, limits).max() <= 1
    hands = planar.body.hand_position(points.postures)
    assert np.linalg.norm(np.diff(hands, axis=0), axis=1).max() <= limits.hand_speed * FINE
    assert points.postures[[0, -1]] == pytest.approx(path[[0, -1]], abs=1e-9)
    means = (points.velocities[1:] + points.velocities[:-1]) / 2
    assert np.diff(points.postures, axis=0) / FINE == pytest.approx(means, abs=1e-3)
    way = trajectory.postures_ahead(np.arange(0, trajectory.remaining, 1e-4))
    assert KDTree(way).query(points.postures, p=np.inf)[0].max() <= 1.1e-3


@given(seeds)
@settings(max_examples=15)
def test_the_limits_hold_whatever_happens_on_the_way(planar, seed):
    rng = np.random.default_rng(seed)
    limits, free = random_limits(rng), CollisionChecker(planar.body)
    trajectory, postures = set_out(planar, limits, random_path(rng, planar.start)), [[planar.start]]
    for _ in range(25):
        if rng.random() < 0.2:
            trajectory.cut_short(free)
            trajectory.extend(random_path(rng, trajectory.end), free)
        trajectory.pace = rng.choice([1.0, 1.0, 1.0, rng.random(), 0.0])
        trajectory.leeway = rng.choice([np.inf, np.inf, rng.uniform(0, 0.2)])
        ahead, cycles = trajectory.path_ahead().postures, rng.integers(1, 70)
        postures.append(ahead[np.arange(1, cycles + 1).clip(max=len(ahead) - 1)])
        trajectory.advance(cycles * FINE)
        assert trajectory.posture == pytest.approx(postures[-1][-1], abs=1e-9)
    postures.append(trajectory.path_ahead().postures[1:])
    assert peaks(np.vstack(postures), limits).max() <= 1


@given(st.floats(1e-6, 2), st.floats(0.1, 2), st.floats(0.5, 10))
def test_a_straight_move_takes_near_the_least_time(planar, length, speed, acceleration):
    path = planar.start + np.array([[0, 0, 0], [length, -length / 3, 0]])
    points = set_out(planar, limits_of(speed, acceleration), path).in_full()
    peak = min(speed, np.sqrt(length * acceleration))
    least = length / peak + peak / acceleration
    assert least <= points.times[-1] <= 1.011 * least + 2 * acceleration / 500 + 2 * FINE


@pytest.mark.parametrize("jerk", [20, 500])
def test_a_stop_is_as_short_as_the_acceleration_allows_whatever_the_jerk(planar, jerk):
    path = planar.start + np.array([[0, 0, 0], [-2.5, 0, 0]])
    trajectory = set_out(planar, limits_of(jerk=jerk), path)
    for _ in range(12):
        trajectory.advance(0.1)
        (stopping := copy(trajectory)).brake()
        before, points = trajectory.path_ahead(), stopping.path_ahead()
        speed = -before.velocities[0, 0]
        assert points.velocities[0] == pytest.approx(before.velocities[0], abs=1e-6)
        assert points.times[-1] <= speed / (0.99 * 6) + 2 * FINE
        assert np.abs(np.diff(points.postures, 2, axis=0)).max(initial=0) <= 6 * FINE**2


@pytest.mark.parametrize(("jerk", "is_rounded"), [(120, False), (1000, True)])
def test_a_corner_is_rounded_only_if_it_has_the_clearance_for_smoothing(planar, jerk, is_rounded):
    """The lower jerk lets each joint leave the path by 1 mrad, and a table is 1 mm away."""
    path = planar.start + np.array([[0.04, 0.0, 0.04], [0, 0, 0], [0.04, 0.0, -0.04]])
    gap = CollisionChecker(planar.body, [Box([0, 0, -0.1], [2, 2, 0.1])]).clearance(path).min()
    table = Box([0, 0, -0.1 + gap - 1e-3], [2, 2, 0.1])
    assert set_out(planar, limits_of(jerk=jerk), path, [table]).path.radii.any() == is_rounded
    in_the_open = set_out(planar, limits_of(jerk=jerk), path)
    assert in_the_open.is_clear(CollisionChecker(planar.body, [table])) == is_rounded


def test_a_corner_that_may_not_be_rounded_is_not_cut(planar):
    path = planar.start + np.array([[0, 0, 0], [0.3, 0, 0], [0.3, 0.3, 0]])
    trajectory = Trajectory(planar.body, limits_of(), FINE, path[0])
    sharp = Styles(np.zeros(2), np.tile(FULL_SPEED, (2, 1)))
    trajectory.extend(path, CollisionChecker(planar.body), sharp)
    offsets = np.abs(trajectory.in_full().postures - path[1])
    assert offsets[:, :2].min(axis=1).max() < 1e-12


@pytest.mark.parametrize("appears_after", [25, 30, 35])
def test_an_obstacle_that_turns_up_in_a_bend_keeps_the_acceleration_limit(planar, appears_after):
    path = planar.start + np.array([[0, 0, 0], [0.8, 0, 0], [0.8, 0.8, 0]])
    trajectory, postures = set_out(planar, limits_of(), path, period=0.02), []
    table = Box([0, 0, -0.076], [2.0, 2.0, 0.1])
    for cycle in range(70):
        if cycle == appears_after:
            trajectory.adapt_speed(CollisionChecker(planar.body, [table]))
        trajectory.advance(0.02)
        postures.append(trajectory.posture)
    assert np.abs(np.diff(postures, 2, axis=0)).max() <= 6.0 * 0.02**2
