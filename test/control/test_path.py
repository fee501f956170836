import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sure_reach.control.path import BlendedPath

seeds = st.integers(0, 2**32 - 1)


def random_route(seed):
    rng = np.random.default_rng(seed)
    waypoints = rng.uniform(-1, 1, (rng.integers(2, 7), rng.integers(1, 8)))
    legs = np.linalg.norm(np.diff(waypoints, axis=0), axis=1)
    radii = rng.uniform(0.05, 0.5, len(legs) - 1) * np.minimum(legs[:-1], legs[1:])
    return BlendedPath(waypoints, np.concatenate([[0.0], radii, [0.0]]))


@given(seeds)
def test_a_corner_is_the_bezier_curve_of_its_waypoint(seed):
    path = random_route(seed)
    shares = np.linspace(0, 1, 9)[:, None]
    assert np.allclose(path.postures_at(path.marks[[0, -1]]), path.waypoints[[0, -1]])
    for corner in range(1, len(path.waypoints) - 1):
        before, middle, after = path.waypoints[corner - 1 : corner + 2]
        radius = path.radii[corner]
        first, last = (
            middle + radius * (end - middle) / np.linalg.norm(end - middle)
            for end in (before, after)
        )
        curve = (1 - shares) ** 2 * first + 2 * shares * (1 - shares) * middle + shares**2 * last
        distances = path.marks[corner] + radius * (2 * shares[:, 0] - 1)
        assert np.allclose(path.postures_at(distances), curve)


@given(seeds)
def test_tangents_are_the_slope_of_the_postures(seed):
    path, nudge = random_route(seed), 1e-7
    distances = np.linspace(0.01, 0.99, 50) * path.length
    slopes = (path.postures_at(distances + nudge) - path.postures_at(distances)) / nudge
    assert np.allclose(path.tangents_at(distances), slopes, atol=1e-3)


@given(seeds, st.floats(0, 1))
def test_forgetting_the_past_leaves_the_rest_in_place(seed, share):
    path = random_route(seed)
    distance = share * path.length
    rest, new_distance = path.without_past(distance)
    ahead = np.linspace(0, path.length - distance, 20)
    assert np.allclose(rest.postures_at(new_distance + ahead), path.postures_at(distance + ahead))
