"""The stand-in's controllers do what ros2_controllers' sources do."""

import numpy as np
import pytest

from sure_reach.errors import SureReachError
from sure_reach.simulation.driver_controllers import (
    ForwardController,
    TrajectoryController,
    Waypoint,
)

MEASURED = (np.array([0.0, 5.0]), np.zeros(2))
ZEROS = [0.0, 0.0]


def controller(points, names=("b", "a"), delay=0.0):
    result = TrajectoryController(["a", "b"], np.array([0.1, 5.0]))
    result.take(names, points, delay, MEASURED)
    return result


@pytest.mark.parametrize(
    ("derivatives", "share"),
    [(0, 0.25), (1, 3 * 0.25**2 - 2 * 0.25**3), (2, 10 * 0.25**3 - 15 * 0.25**4 + 6 * 0.25**5)],
)
def test_it_interpolates_from_the_measured_state_by_name_and_then_holds(derivatives, share):
    moving = controller([Waypoint(1.0, [5.0, 1.0], *[ZEROS] * derivatives)])
    np.testing.assert_allclose(moving.update(0.25), [share, 5.0])
    np.testing.assert_allclose(moving.update(9.0), [1.0, 5.0])


def test_a_point_at_time_zero_replaces_the_measured_state():
    moving = controller([Waypoint(0.0, [5.0, 0.5]), Waypoint(1.0, [5.0, 1.5])])
    np.testing.assert_allclose(moving.update(0.1), [0.6, 5.0])


@pytest.mark.parametrize(
    ("points", "options", "words"),
    [
        ([], {}, "empty"),
        ([Waypoint(1, [0])], {"names": ["a"]}, "joints"),
        ([Waypoint(1, ZEROS)], {"names": ["a", "c"]}, "joints"),
        ([Waypoint(1, ZEROS), Waypoint(1, ZEROS)], {}, "strictly"),
        ([Waypoint(1, ZEROS)], {"delay": -2.0}, "past"),
        ([Waypoint(1, ZEROS, [0, 1e-6])], {}, "not at rest"),
        ([Waypoint(1, [0])], {}, "one value"),
        ([Waypoint(1, ZEROS, effort=ZEROS)], {}, "effort"),
    ],
)
def test_it_rejects(points, options, words):
    with pytest.raises(SureReachError, match=words):
        controller(points, **options)


def test_a_forward_controller_drops_nan_and_is_deactivated_by_a_wrong_length():
    forward = ForwardController(np.zeros(2))
    with pytest.raises(SureReachError):
        forward.take([np.nan, 1.0])
    forward.take([1.0, 2.0])
    for command in ([1.0], [3.0, 4.0]):
        with pytest.raises(SureReachError, match="deactivated"):
            forward.take(command)
    assert forward.update(10.0).tolist() == [1.0, 2.0]
