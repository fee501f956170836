"""A path with rounded corners."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sure_reach.arrays import Floats

SAME_PLACE = 1e-7  # waypoints nearer than this are one


@dataclass(frozen=True, eq=False)
class Route:
    """Straight legs, joined by parabolas that begin `radii[k]` before waypoint k.

    A place on it is given by its distance along the unrounded legs, so rounding or adding a
    corner further on does not change the distance that the arm has come.
    """

    waypoints: Floats  # (count, joints)
    radii: Floats  # (count,); 0 at the ends, and at a corner where the arm has to stop

    @cached_property
    def marks(self) -> Floats:
        """The distance of each waypoint."""
        legs = np.linalg.norm(np.diff(self.waypoints, axis=0), axis=1)
        return np.concatenate([[0.0], np.cumsum(legs)])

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
        return self.waypoints[leg] + along + self._depths(distances) ** 2 / 2 @ self._bends

    def tangents_at(self, distances: Floats) -> Floats:
        sides = np.where(distances[:, None] < self.marks, 1.0, -1.0)
        rounding = (sides * self._depths(distances)) @ self._bends
        return self._directions[self.legs_at(distances)] + rounding

    def bends_at(self, distances: Floats) -> Floats:
        return (self._depths(distances) > 0) @ self._bends

    def legs_at(self, distances: Floats) -> np.ndarray:
        return np.searchsorted(self.marks, distances, side="right") - 1

    def _depths(self, distances: Floats) -> Floats:
        """(distances, waypoints): how far into each corner's parabola, from its nearer end."""
        return np.maximum(self.radii - np.abs(distances[:, None] - self.marks), 0.0)

    def until(self, leg: int, distance: float) -> "Route":
        """Cut off on a leg, at a distance beyond the corner that it starts with."""
        end = self.waypoints[leg] + (distance - self.marks[leg]) * self._directions[leg]
        return Route(
            np.vstack([self.waypoints[: leg + 1], end]), np.append(self.radii[: leg + 1], 0.0)
        )

    def without_past(self, distance: float) -> tuple["Route", float]:
        """Forget the corners behind `distance`; also returns that place's new distance."""
        first = int(np.searchsorted(self.marks + self.radii, distance, side="right")) - 1
        rest = Route(self.waypoints[first:], np.append(0.0, self.radii[first + 1 :]))
        return rest, min(distance - float(self.marks[first]), rest.length)
