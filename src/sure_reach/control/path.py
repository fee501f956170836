"""A path with rounded corners, and how far its clearance lets them be rounded."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sure_reach.arrays import Floats, Ints
from sure_reach.control.smoothing import Smoothing
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.task.follow import marks_of

FULL_SPEED = (1.0, np.inf)
SAME_PLACE = 1e-7  # waypoints nearer than this are one
LARGEST_RADIUS = 0.4
_SMALLEST_RADIUS = 1e-4
_HALVINGS = 6
_FIRST_STEPS, _MOST_SAMPLES = 31, 600
_AMPLE_CLEARANCE = 0.01  # metres


class Styles(NamedTuple):
    """For each leg of a path."""

    radii: Floats  # the largest for the corner that it ends in
    speeds: Floats  # (legs, 2): its share of the limits, and its top speed along the path


@dataclass(frozen=True, eq=False)
class BlendedPath:
    """Straight legs, joined by parabolas that begin `radii[k]` before waypoint k.

    A place on it is given by its distance along the unrounded legs, so rounding or adding a
    corner further on does not change the distance that the arm has come.
    """

    waypoints: Floats  # (count, joints)
    radii: Floats  # (count,); 0 at the ends, and at a corner where the arm has to stop
    speeds: Floats | None = None  # (count, 2), as in `Styles`, on the way to each waypoint

    @cached_property
    def marks(self) -> Floats:
        """The distance of each waypoint."""
        return marks_of(self.waypoints)

    @property
    def length(self) -> float:
        return float(self.marks[-1])

    @cached_property
    def _directions(self) -> Floats:
        """The unit vector of the leg that leaves each waypoint; the last keeps the one before."""
        legs = np.diff(self.waypoints, axis=0) / np.diff(self.marks)[:, None]
        return np.vstack([legs, legs[-1:]]) if len(legs) else np.zeros_like(self.waypoints)

    @cached_property
    def _bends(self) -> Floats:
        """The second derivative within each corner's parabola."""
        turns = np.diff(self._directions, axis=0, prepend=self._directions[:1])
        return turns / np.where(self.radii > 0, 2 * self.radii, np.inf)[:, None]

    def postures_at(self, distances: Floats) -> Floats:
        leg = self.legs_at(distances)
        along = (distances - self.marks[leg])[:, None] * self._directions[leg]
        corners, depths = self._corners_at(distances)
        return self.waypoints[leg] + along + depths[:, None] ** 2 / 2 * self._bends[corners]

    def tangents_at(self, distances: Floats) -> Floats:
        corners, depths = self._corners_at(distances)
        sides = np.where(distances < self.marks[corners], 1.0, -1.0)
        rounding = (sides * depths)[:, None] * self._bends[corners]
        return self._directions[self.legs_at(distances)] + rounding

    def bends_at(self, distances: Floats) -> Floats:
        corners, depths = self._corners_at(distances)
        return (depths > 0)[:, None] * self._bends[corners]

    def turns_at(self, distances: Floats) -> Floats:
        """How far apart the two directions of a place's corner are, from 0 to 2."""
        turns = 2 * self.radii * np.linalg.norm(self._bends, axis=1)
        corners, depths = self._corners_at(distances)
        return (depths > 0) * turns[corners]

    def speeds_at(self, distances: Floats) -> Floats:
        if self.speeds is None:
            return np.tile(FULL_SPEED, (len(distances), 1))
        return self.speeds[np.minimum(self.legs_at(distances) + 1, len(self.speeds) - 1)]

    def legs_at(self, distances: Floats) -> np.ndarray:
        return np.searchsorted(self.marks, distances, side="right") - 1

    def _corners_at(self, distances: Floats) -> tuple[Ints, Floats]:
        """The last corner that has begun, and how far within its parabola, from the nearer end."""
        corners = np.searchsorted((self.marks - self.radii)[1:], distances, side="right")
        depths = self.radii[corners] - np.abs(distances - self.marks[corners])
        return corners, np.maximum(depths, 0.0)

    def slack_in_corners(self, checker: CollisionChecker, smoothing: Smoothing) -> Floats:
        """Per waypoint, a clearance that its corner surely has. Most need no closer look."""
        sweep = checker.sweep
        rates = np.abs(self._directions) @ sweep
        legs = np.diff(self.marks, append=self.length)  # beyond them, the next corner answers
        reach = np.minimum(self.radii + smoothing.span, np.maximum(legs, np.roll(legs, 1)))
        travel = reach * np.maximum(rates, np.roll(rates, 1)) + sweep @ smoothing.cuts
        return checker.clearance(self.waypoints, travel.max() + 2 * _AMPLE_CLEARANCE) - travel

    def until(self, leg: int, distance: float) -> "BlendedPath":
        """Cut off on a leg, at a distance beyond the corner that it starts with."""
        end = self.waypoints[leg] + (distance - self.marks[leg]) * self._directions[leg]
        waypoints, radii = self.waypoints[: leg + 1], self.radii[: leg + 1]
        speeds = None if self.speeds is None else self.speeds[: leg + 2]
        return BlendedPath(np.vstack([waypoints, end]), np.append(radii, 0.0), speeds)

    def without_past(self, distance: float) -> tuple["BlendedPath", float]:
        """Forget the corners behind `distance`; also returns that place's new distance."""
        first = int(np.searchsorted(self.marks + self.radii, distance, side="right")) - 1
        speeds = None if self.speeds is None else self.speeds[first:]
        rest = BlendedPath(self.waypoints[first:], np.append(0.0, self.radii[first + 1 :]), speeds)
        return rest, min(distance - float(self.marks[first]), rest.length)


def continued(
    path: BlendedPath,
    distance: float,
    onward: Floats,
    checker: CollisionChecker,
    smoothing: Smoothing,
    styles: Styles | None = None,
) -> BlendedPath:
    """`path` followed by waypoints that start at its end, for an arm that is at `distance`."""
    moves = np.linalg.norm(np.diff(onward, axis=0), axis=1) > SAME_PLACE
    waypoints = np.vstack([path.waypoints, onward[1:][moves]])
    joined = len(path.waypoints) - 1
    radii = np.append(path.radii, np.zeros(moves.sum()))
    marks = BlendedPath(waypoints, radii).marks
    largest, speeds = np.full(len(radii), LARGEST_RADIUS), np.tile(FULL_SPEED, (len(radii), 1))
    if path.speeds is not None:
        speeds[: joined + 1] = path.speeds
    if styles is not None:
        largest[joined + 1 :], speeds[joined + 1 :] = styles.radii[moves], styles.speeds[moves]
    corners, widest = range(max(joined, 1), len(waypoints) - 1), radii.copy()
    legs = np.diff(marks)
    widest[corners] = np.minimum(np.minimum(legs[:-1], legs[1:] / 2), largest[1:-1])[
        corners.start - 1 :
    ]
    widened = BlendedPath(waypoints, widest)
    slack = widened.slack_in_corners(checker, smoothing) if corners else widest
    for corner in corners:
        before = marks[corner] - max(marks[corner - 1] + radii[corner - 1], distance)
        radii[corner] = radius = min(before, widest[corner])
        if slack[corner] <= _AMPLE_CLEARANCE or radius <= _SMALLEST_RADIUS:
            radii[corner] = clear_radius(
                waypoints[corner - 1 : corner + 2], radius, checker, smoothing
            )
    return BlendedPath(waypoints, radii, speeds)


def is_clear_from(
    path: BlendedPath, distance: float, checker: CollisionChecker, smoothing: Smoothing
) -> bool:
    """Whether the rest of a path is clear, rounded corners included."""
    rest, distance = path.without_past(distance)
    here = BlendedPath(rest.waypoints, np.zeros_like(rest.radii)).postures_at(np.array([distance]))
    return checker.is_clear(np.vstack([here, rest.waypoints[rest.marks > distance]])) and all(
        _corner_is_clear(
            rest.waypoints[corner - 1 : corner + 2], rest.radii[corner], checker, smoothing, 0.0
        )
        for corner in np.flatnonzero(rest.radii * (rest.slack_in_corners(checker, smoothing) <= 0))
    )


def clear_radius(
    legs: Floats, radius: float, checker: CollisionChecker, smoothing: Smoothing | None = None
) -> float:
    # A corner cut so tight that the arm must creep is slower than a smaller one.
    clearance = np.clip(checker.clearance(legs[1:2])[0] / 2, 0.0, _AMPLE_CLEARANCE)
    for _ in range(_HALVINGS):
        if radius > _SMALLEST_RADIUS and _corner_is_clear(
            legs, radius, checker, smoothing, clearance
        ):
            return radius
        radius /= 2
    return 0.0


def _corner_is_clear(
    legs: Floats,
    radius: float,
    checker: CollisionChecker,
    smoothing: Smoothing | None,
    clearance: float,
) -> bool:
    corner, sweep = BlendedPath(legs, np.array([0.0, radius, 0.0])), checker.sweep
    span, cut = (0.0, 0.0) if smoothing is None else (smoothing.span, sweep @ smoothing.cuts)
    ends = (corner.marks[1] + np.array([-1, 1]) * (radius + span)).clip(0.0, corner.length)

    def least_clearance(steps: int) -> float:
        distances = np.linspace(ends[0], ends[1], steps + 1)
        return float(checker.clearance(corner.postures_at(distances)).min() - cut)

    estimate = least_clearance(_FIRST_STEPS)
    if estimate <= max(clearance - cut, 0.0):
        return False
    # No point of the arm moves further than this, so it cannot touch between samples.
    travel = (ends[1] - ends[0]) * (np.abs(corner.tangents_at(ends)) @ sweep).max()
    if estimate > travel / _FIRST_STEPS / 2:
        return True
    steps = int(travel / estimate) + 1
    return steps <= _MOST_SAMPLES and least_clearance(steps) > travel / steps / 2
