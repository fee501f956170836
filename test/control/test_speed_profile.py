import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sure_reach.control.speed_profile import MotionLimits, SpeedProfile, glide
from sure_reach.control.trajectory import Trajectory
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.task.shapes import Box


def one_stretch(length, top_speed, acceleration):
    return SpeedProfile(*np.array([[length], [top_speed], [acceleration], [0.0], [0.0]]))


def trapezoid(times, top_speed, acceleration, cruise):
    """The twin of `glide` on an endless stretch: speed up for `cruise` seconds, then brake."""
    peak = min(top_speed, acceleration * cruise)
    return np.minimum(acceleration * times, peak - acceleration * (times - cruise).clip(0)).clip(0)


@given(st.floats(0.1, 2), st.floats(0.5, 10), st.floats(0.02, 1), st.floats(0.1, 1))
def test_glide_matches_its_twin(top_speed, acceleration, cruise, pace):
    profile = one_stretch(100.0, top_speed, acceleration)
    distances, speeds = glide(profile, 0.0, 0.0, pace, cruise, np.inf, 0.02, 5000).T
    fine = np.arange(200 * (len(speeds) - 1) + 1) * 1e-4
    expected = trapezoid(fine, pace * top_speed, acceleration, cruise)
    assert speeds == pytest.approx(expected[::200], abs=6e-4 * acceleration)
    assert distances[-1] == pytest.approx(expected.sum() * 1e-4, rel=0.03)
    assert speeds[-1] == 0


@given(st.floats(1e-6, 3), st.floats(0.1, 2), st.floats(0.5, 10))
def test_glide_comes_to_rest_at_the_end_in_near_the_least_time(length, top_speed, acceleration):
    profile = one_stretch(length, top_speed, acceleration)
    distances, speeds = glide(profile, 0.0, 0.0, 1.0, np.inf, np.inf, 0.02, 5000).T
    peak = min(top_speed, np.sqrt(length * acceleration))
    assert (distances[-1], speeds[-1]) == (length, 0.0)
    assert np.abs(np.diff(speeds)).max() <= 1.02 * acceleration * 0.02
    assert 0.02 * len(speeds) <= 1.05 * (length / peak + peak / acceleration) + 0.08


@pytest.mark.parametrize("appears_after", [25, 30, 35])
def test_an_obstacle_that_turns_up_in_a_bend_keeps_the_acceleration_limit(planar, appears_after):
    limits = MotionLimits(np.full(3, 1.5), np.full(3, 6.0), 1.5)
    trajectory = Trajectory(planar.body, limits, 0.02, planar.start)
    path = planar.start + np.array([[0, 0, 0], [0.8, 0, 0], [0.8, 0.8, 0]])
    trajectory.extend(path, CollisionChecker(planar.body))
    table, postures = Box([0, 0, -0.076], [2.0, 2.0, 0.1]), []
    for cycle in range(70):
        if cycle == appears_after:
            trajectory.adapt_speed(CollisionChecker(planar.body, [table]))
        trajectory.advance(0.02)
        postures.append(trajectory.posture)
    assert np.abs(np.diff(postures, 2, axis=0)).max() <= 6.0 * 0.02**2
