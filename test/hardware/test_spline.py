"""The bridge's kernels, against SciPy and the laws of motion."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import CubicHermiteSpline

from sure_reach.control.bridge.spline import STEP, Spline
from sure_reach.control.signals import PathAhead


@given(st.integers(0, 1000))
def test_a_course_is_the_cubic_hermite_spline_and_rests_beyond_it(seed):
    rng = np.random.default_rng(seed)
    times, (postures, velocities) = np.cumsum(rng.uniform(0.01, 1, 6)), rng.normal(size=(2, 6, 3))
    spline, twin = (
        Spline(PathAhead(times, postures, velocities)),
        CubicHermiteSpline(times, postures, velocities),
    )
    inside = rng.uniform(times[0], times[-1], 20)
    np.testing.assert_allclose(spline.states(inside), [twin(inside), twin(inside, 1)], atol=1e-9)
    outside = spline.states(np.array([times[-1] + 1, -1.0]))
    np.testing.assert_array_equal(outside, [postures[[-1, 0]], np.zeros((2, 3))])


@given(st.floats(0.0, 1.0), st.integers(0, 30), st.floats(0.5, 10))
def test_retiming_a_straight_course_gives_a_trapezoid(pace, steps, acceleration):
    velocity = np.array([0.5, -0.1])
    line = PathAhead(np.array([0.0, 9.0]), np.outer([0, 9], velocity), np.array([velocity] * 2))
    path = Spline(line).retimed(1.0, pace, steps, np.full(2, acceleration))[0]
    rising = np.minimum(0.5 * pace + acceleration * path.times.clip(max=steps * STEP), 0.5)
    speeds = (rising - acceleration * (path.times - steps * STEP).clip(0)).clip(0)
    assert path.velocities == pytest.approx(np.outer(speeds / 0.5, velocity), abs=1e-9)
    ways = np.append(0, np.cumsum(speeds[1:] + speeds[:-1]) * STEP / 2)
    assert path.postures == pytest.approx(np.outer(1 + ways / 0.5, velocity), abs=1e-9)
    assert not path.velocities[-1].any()
