"""The setpoint's place and speed on a path."""

import math
from dataclasses import replace

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.control.path import SAME_PLACE, BlendedPath, Styles, continued, is_clear_from
from sure_reach.control.signals import PathAhead
from sure_reach.control.smoothing import Pieces, Smoothing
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
_NO_LEEWAY = _ROUNDING = 1e-9
_NO_WINDOW = 1e-7  # seconds


class Trajectory:
    """Moves along a path that can be cut short and continued without stopping.

    Distances are those of a point that glides along the path within the limits of speed and
    acceleration. The setpoint is that point's moving average, which limits its jerk too.
    """

    def __init__(self, body: Body, limits: MotionLimits, period: float, start: Floats) -> None:
        self._body, self._full_limits, self._period = body, limits, period
        self._smoothing = smoothing = Smoothing.within(
            limits.speeds, limits.accelerations, limits.jerks, body.arm.joint_scales, period
        )
        self._limits = replace(limits, accelerations=smoothing.accelerations)
        self._window = smoothing.window
        self._past = Pieces.steady(start, np.zeros_like(start), -self._window)
        self.path = BlendedPath(start[None].copy(), np.zeros(1))
        self._profile: SpeedProfile | None = None
        self._distance = self._speed = 0.0
        self.posture = start.copy()
        self.pace = 1.0  # the share of the top speed; 0 brakes
        self.leeway = np.inf  # the distance that it may still go, wherever the path ends

    @property
    def end(self) -> Floats:
        return self.path.waypoints[-1]

    @property
    def remaining(self) -> float:
        return self.path.length - self._distance

    @property
    def timed_speed(self) -> float:
        """The most that the times of a given path allow here; inf if there are none."""
        if self.remaining == 0:
            return np.inf
        return float(self.path.speeds_at(np.array([self._distance]))[0, 1])

    @property
    def still(self) -> bool:
        is_held = 0.0 in (self.pace, self.remaining) or self.leeway < _NO_LEEWAY
        return is_held and self._speed == 0.0 and self._past.rests_since <= -self._window

    def advance(self, seconds: float) -> None:
        """Go where the last path ahead is after `seconds`."""
        if self.still or seconds <= 0:
            return
        glided = self._glide(self.pace, CRUISE, self.leeway)
        began, distance, speed, change, _ = glided[glided[:, 0].searchsorted(seconds, "right") - 1]
        distance += (speed + change * (seconds - began) / 2) * (seconds - began)
        self.leeway = max(self.leeway - (distance - self._distance), 0.0)
        self._distance = min(float(distance), self.path.length)
        self._speed = max(float(speed + change * (seconds - began)), 0.0)
        self._past = self._pieces(glided).before(seconds, self._window)
        if self._past.rests_since <= -self._window:
            self.posture = self._past.coefficients[-1, 0]
        else:
            self.posture = self._past.averaged(np.zeros(1), self._window)[0][0]

    def brake(self) -> None:
        """For good, and with no regard for jerk, which would make a stop longer.

        In a corner the setpoint is a little off the path, so there the averaging has to go on.
        """
        self.pace = 0.0
        if self._profile is None or self._window == _NO_WINDOW:
            return
        if self._limits is not self._full_limits:
            ratios = self._full_limits.accelerations / self._limits.accelerations
            self._profile = self._profile._replace(allowed=self._profile.allowed * ratios)
            self._limits = self._full_limits
        (posture,), (velocity,) = self._past.averaged(np.zeros(1), self._window)
        behind = np.linalg.norm(self.postures_ahead(np.zeros(1)) - posture)
        at, speed = np.array([max(self._distance - behind, 0.0)]), float(np.linalg.norm(velocity))
        on_path = self.path.postures_at(at)[0], speed * self.path.tangents_at(at)[0]
        if np.abs(np.subtract(on_path, (posture, velocity))).max() < _ROUNDING:
            self._distance, self._speed, self._window = float(at[0]), speed, _NO_WINDOW
            self._past = Pieces.steady(posture, velocity, -_NO_WINDOW)

    def path_ahead(self) -> PathAhead:
        """It brakes after `CRUISE` seconds."""
        return self._points(self._glide(self.pace, CRUISE, self.leeway), _MOST_POINTS)

    def in_full(self) -> PathAhead:
        """All that is left, for an arm that keeps up."""
        return self._points(self._glide(1.0, np.inf, np.inf), round(_LONGEST / self._period))

    def longest_glide(self) -> float:
        """The distance that a path ahead could cover, at full pace and with all leeway."""
        return float(self._glide(1.0, CRUISE, np.inf)[-1, 1]) - self._distance

    def postures_ahead(self, distances: Floats) -> Floats:
        return self.path.postures_at(self._distance + distances)

    def cut_short(self, checker: CollisionChecker) -> None:
        """End the path at the first place from which a new path can take over smoothly."""
        path = self.path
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
        path, self._distance = self.path.without_past(self._distance)
        path_on = continued(path, self._distance, waypoints, checker, self._smoothing, styles)
        self._take(path_on, checker)
        joined = len(path.waypoints) - 1
        for share in (0.5, 0.5, 0.0):
            if self._profile is None or can_keep_to(self._profile, self._distance, self._speed):
                return
            # The new corner begins too soon to slow down for it.
            radii = self.path.radii.copy()
            radii[joined] *= share
            self._take(replace(self.path, radii=radii), checker)
            if not self.is_clear(checker):
                radii[joined] = 0.0
                self._take(replace(self.path, radii=radii), checker)
                return

    def slide_to(self, posture: Floats) -> None:
        """From rest, go straight to `posture`: for a setpoint that the arm is not on."""
        if np.linalg.norm(posture - self.posture) > SAME_PLACE:
            self._take(BlendedPath(np.array([self.posture, posture]), np.zeros(2)), None)

    def is_clear(self, checker: CollisionChecker) -> bool:
        distance = max(self._distance - self._speed * self._window / 2, 0.0)
        return is_clear_from(self.path, distance, checker, self._smoothing)

    def adapt_speed(self, checker: CollisionChecker) -> None:
        self._take(self.path, checker)

    def _take(self, path: BlendedPath, checker: CollisionChecker | None) -> None:
        self.path, self._distance = path, min(self._distance, path.length)
        has_length = path.length > 0
        self._profile = profile_of(path, self._body, self._limits, checker) if has_length else None

    def _glide(self, pace: float, cruise: float, leeway: float) -> Floats:
        if self._profile is None:
            return np.zeros((1, 5))
        # The average must not span a sharp corner, which may have no clearance to be cut.
        waits = (min(self._past.rests_since, 0.0) + self._window, self._window)
        stop_at = self._distance + leeway
        return glide(self._profile, self._distance, self._speed, pace, cruise, stop_at, waits)

    def _pieces(self, glided: Floats) -> Pieces:
        """The past, and this glide, in joint space."""
        times, distances, speeds, changes, stretches = glided.T
        coefficients = np.zeros((len(times), 5, len(self.posture)))
        coefficients[:, 0] = self.path.postures_at(distances)
        if (profile := self._profile) is not None:
            at, v, a = stretches.astype(int), speeds[:, None], changes[:, None]
            bends = profile.bends[at]
            tangents = profile.tangents[at] + (distances - profile.knots[at])[:, None] * bends
            coefficients[:, 1] = tangents * v
            coefficients[:, 2] = (tangents * a + bends * v**2) / 2
            coefficients[:, 3] = bends * (v * a / 2)
            coefficients[:, 4] = bends * (a**2 / 8)
        return self._past.followed_by(Pieces(times, coefficients))

    def _points(self, glided: Floats, most: int) -> PathAhead:
        pieces = self._pieces(glided)
        count = math.ceil(max(pieces.rests_since + self._window, self._period) / self._period)
        times = self._period * np.arange(min(count, most) + 1.0)
        postures, velocities = pieces.averaged(times, self._window)
        postures[0] = self.posture
        if count <= most:
            postures[-1], velocities[-1] = pieces.coefficients[-1, 0], 0.0
        return PathAhead(times, postures, velocities)
