"""Rounding a checked path's corners as far as the room allows."""

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.control.route import SAME_PLACE, Route
from sure_reach.geometry.collisions import CollisionChecker

_LARGEST_RADIUS = 0.4
_SMALLEST_RADIUS = 1e-4
_HALVINGS = 6
_MOST_SAMPLES = 600
_AMPLE_ROOM = 0.01  # metres


def continued(route: Route, distance: float, path: Floats, checker: CollisionChecker) -> Route:
    """`route` followed by a path that starts at its end, for an arm that is at `distance`."""
    moves = np.linalg.norm(np.diff(path, axis=0), axis=1) > SAME_PLACE
    waypoints = np.vstack([route.waypoints, path[1:][moves]])
    joined = len(route.waypoints) - 1
    radii = np.append(route.radii, np.zeros(moves.sum()))
    marks = Route(waypoints, radii).marks
    for corner in range(max(joined, 1), len(waypoints) - 1):
        before = marks[corner] - max(marks[corner - 1] + radii[corner - 1], distance)
        after = (marks[corner + 1] - marks[corner]) / 2
        radius = min(before, after, _LARGEST_RADIUS)
        radii[corner] = _clear_radius(waypoints[corner - 1 : corner + 2], radius, checker)
    return Route(waypoints, radii)


def is_clear_from(route: Route, distance: float, checker: CollisionChecker) -> bool:
    """Whether the rest of a route is clear, rounded corners included."""
    rest, distance = route.without_past(distance)
    here = Route(rest.waypoints, np.zeros_like(rest.radii)).postures_at(np.array([distance]))
    return checker.is_clear(np.vstack([here, rest.waypoints[rest.marks > distance]])) and all(
        _corner_is_clear(rest.waypoints[corner - 1 : corner + 2], rest.radii[corner], checker, 0.0)
        for corner in np.flatnonzero(rest.radii)
    )


def _clear_radius(legs: Floats, radius: float, checker: CollisionChecker) -> float:
    # A corner cut so tight that the arm must creep is slower than a smaller one.
    room = np.clip(checker.clearance(legs[1:2])[0] / 2, 0.0, _AMPLE_ROOM)
    for _ in range(_HALVINGS):
        if radius > _SMALLEST_RADIUS and _corner_is_clear(legs, radius, checker, room):
            return radius
        radius /= 2
    return 0.0


def _corner_is_clear(legs: Floats, radius: float, checker: CollisionChecker, room: float) -> bool:
    corner = Route(legs, np.array([0.0, radius, 0.0]))
    ends = corner.marks[1] + np.array([-radius, radius]).clip(-corner.marks[1])

    def least_clearance(steps: int) -> float:
        distances = np.linspace(ends[0], ends[1], steps + 1)
        return float(checker.clearance(corner.postures_at(distances)).min())

    estimate = least_clearance(8)
    if estimate <= room:
        return False
    # No point of the arm moves further than this, so it cannot touch between samples.
    travel = 2 * radius * (np.abs(corner.tangents_at(ends)) @ checker.sweep).max()
    steps = int(travel / estimate) + 1
    return steps <= _MOST_SAMPLES and least_clearance(steps) > travel / steps / 2
