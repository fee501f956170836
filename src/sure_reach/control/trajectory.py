"""The setpoint's place and speed on a path."""

from dataclasses import replace

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.control.path import SAME_PLACE, BlendedPath, Styles, continued, is_clear_from
from sure_reach.control.signals import PathAhead
from sure_reach.control.speed_profile import (
    MotionLimits,
    SpeedProfile,
    can_keep_to,
    glide,
    profile_of,
)
from sure_reach.geometry.collision.checker import CollisionChecker

CRUISE = 0.12  # seconds that a path ahead goes on before it brakes, so a late one causes no jolt
_MOST_POINTS = 5000
_LONGEST = 3600.0  # seconds
_LEAD_IN = 0.1  # of straight path before a handover, for the corner that will come there


class Trajectory:
    """Moves along a path that can be cut short and continued without stopping."""

    def __init__(self, body: Body, limits: MotionLimits, period: float, start: Floats) -> None:
        self._body, self._limits, self._period = body, limits, period
        self._path = BlendedPath(start[None].copy(), np.zeros(1))
        self._profile: SpeedProfile | None = None
        self._distance = self._speed = 0.0
        self.posture = start.copy()
        self.pace = 1.0  # the share of the top speed; 0 brakes
        self.leeway = np.inf  # the distance that it may still go, wherever the path ends

    @property
    def end(self) -> Floats:
        return self._path.waypoints[-1]

    @property
    def remaining(self) -> float:
        return self._path.length - self._distance

    @property
    def timed_speed(self) -> float:
        """The most that the times of a given path allow here; inf if there are none."""
        if self.remaining == 0:
            return np.inf
        return float(self._path.speeds_at(np.array([self._distance]))[0, 1])

    @property
    def still(self) -> bool:
        return self._speed == 0.0 and 0.0 in (self.pace, self.leeway, self.remaining)

    def advance(self, seconds: float) -> None:
        """Go where the last path ahead is after `seconds`."""
        if not self.still and seconds > 0:
            before = self._distance
            self._distance, self._speed = self._glide(seconds, 1)[-1].tolist()
            self.leeway = max(self.leeway - (self._distance - before), 0.0)
            self.posture = self._path.postures_at(np.array([self._distance]))[0]

    def path_ahead(self) -> PathAhead:
        """It brakes after `CRUISE` seconds."""
        return self._points(self._glide(self._period, _MOST_POINTS))

    def in_full(self) -> PathAhead:
        """All that is left, for an arm that keeps up."""
        if self._profile is None:
            return self.path_ahead()
        state = (self._distance, self._speed, 1.0, np.inf, np.inf)
        count = round(_LONGEST / self._period)
        return self._points(glide(self._profile, *state, self._period, count))

    def _points(self, glided: Floats) -> PathAhead:
        distances, speeds = glided.T
        return PathAhead(
            self._period * np.arange(len(distances), dtype=np.float64),
            self._path.postures_at(distances),
            self._path.tangents_at(distances) * speeds[:, None],
        )

    def longest_glide(self) -> float:
        """The distance that a path ahead could cover, at full pace and with all leeway."""
        if self._profile is None:
            return 0.0
        state = (self._distance, self._speed, 1.0, CRUISE, np.inf)
        return glide(self._profile, *state, self._period, _MOST_POINTS)[-1, 0] - self._distance

    def postures_ahead(self, distances: Floats) -> Floats:
        return self._path.postures_at(self._distance + distances)

    def cut_short(self, checker: CollisionChecker) -> None:
        """End the path at the first place from which a new path can take over smoothly."""
        path = self._path
        if self.remaining == 0.0:
            return
        committed = self._distance + self.longest_glide()
        leg = int(np.searchsorted((path.marks - path.radii)[1:], committed))
        distance = max(committed, path.marks[leg] + path.radii[leg] + _LEAD_IN)
        if distance < path.length - SAME_PLACE:
            self._take(path.until(leg, min(distance, path.marks[leg + 1])), checker)

    def extend(
        self, waypoints: Floats, checker: CollisionChecker, styles: Styles | None = None
    ) -> None:
        """Go on through clear waypoints that start at the path's end."""
        path, self._distance = self._path.without_past(self._distance)
        self._take(continued(path, self._distance, waypoints, checker, styles), checker)
        joined = len(path.waypoints) - 1
        for share in (0.5, 0.5, 0.0):
            if self._profile is None or can_keep_to(self._profile, self._distance, self._speed):
                return
            # The new corner begins too soon to slow down for it.
            radii = self._path.radii.copy()
            radii[joined] *= share
            self._take(replace(self._path, radii=radii), checker)
            if not self.is_clear(checker):
                radii[joined] = 0.0
                self._take(replace(self._path, radii=radii), checker)
                return

    def slide_to(self, posture: Floats) -> None:
        """From rest, go straight to `posture`: for a setpoint that the arm is not on."""
        if np.linalg.norm(posture - self.posture) > SAME_PLACE:
            self._take(BlendedPath(np.array([self.posture, posture]), np.zeros(2)), None)

    def is_clear(self, checker: CollisionChecker) -> bool:
        return is_clear_from(self._path, self._distance, checker)

    def adapt_speed(self, checker: CollisionChecker) -> None:
        self._take(self._path, checker)

    def _take(self, path: BlendedPath, checker: CollisionChecker | None) -> None:
        self._path, self._distance = path, min(self._distance, path.length)
        has_length = path.length > 0
        self._profile = profile_of(path, self._body, self._limits, checker) if has_length else None

    def _glide(self, interval: float, count: int) -> Floats:
        if self._profile is None:
            return np.zeros((2, 2))
        state = (self._distance, self._speed, self.pace, CRUISE, self._distance + self.leeway)
        return glide(self._profile, *state, interval, count)
