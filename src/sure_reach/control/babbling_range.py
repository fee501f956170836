"""Where a live arm may babble while its URDF is still in doubt."""

from collections.abc import Sequence

import numpy as np

from sure_reach.arrays import Bools, Floats
from sure_reach.body.body import Body
from sure_reach.control.marker_view import drawn_into_view
from sure_reach.errors import SureReachError
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.task.shapes.obstacle import Obstacle

CLEARANCE = 0.05  # metres to obstacles
JOG = 0.05  # radians
_OWN_CLEARANCE = 0.02
_INSET = 0.03  # radians between a goal and the range's ends, for overshoot and sag
_SPARE = 1.06  # ways are chosen with more clearance, as the arm sets out a hair off its reading
_TRIES = 500
_CHOICES = 4


class BabblingRange:
    """A range for each joint, and the postures in it that keep their distance from everything."""

    def __init__(
        self,
        body: Body,
        start: Floats,
        ranges: Floats,
        obstacles: Sequence[Obstacle],
        floor: Sequence[Obstacle] = (),
    ) -> None:
        """`ranges` is (2, joints), the lower ends first."""
        self._arm, self._scales, self.ranges = body.arm, body.arm.joint_scales, ranges
        self._body, self._rng = body, np.random.default_rng()
        inset = np.minimum(_INSET * self._scales, (ranges[1] - ranges[0]) / 4)
        self._goal_ranges = ranges + np.array([inset, -inset])
        to_obstacles, to_floor = CollisionChecker(body, obstacles), CollisionChecker(body, floor)
        own_clearance = np.clip(to_obstacles.own_clearance(start)[0] / 2, 0.0, _OWN_CLEARANCE)
        clearances, floor_clearances = (
            np.full(len(body.margins), CLEARANCE),
            self._floor_clearances(to_floor),
        )
        self._checkers, self._choosers = (
            (
                _with_clearance(to_obstacles, share * clearances, share * own_clearance),
                _with_clearance(to_floor, share * floor_clearances, 0.0),
            )
            for share in (1.0, _SPARE)
        )

    def contact(self, posture: Floats) -> str | None:
        """What is too near at this posture, as a clause."""
        return next(filter(None, (checker.contact(posture) for checker in self._checkers)), None)

    def allows(self, path: Floats) -> bool:
        return self._is_free(path, self._checkers)

    def unwound(self, postures: Floats) -> Floats:
        """Without the whole turns by which a continuous joint's first reading is off its range."""
        off = np.atleast_2d(postures)[0] - self.ranges.mean(axis=0)
        return postures - self._arm.whole_turns(off)

    def jogged(self, posture: Floats, joint: int) -> Floats:
        """The posture with that joint a few degrees on, to whichever side is free."""
        for step in (JOG, -JOG):
            goal = posture + step * self._scales * (np.arange(len(posture)) == joint)
            if self._is_free(np.array([posture, goal]), self._choosers):
                return goal
        raise SureReachError(
            f"{self._arm.joint_names[joint]} cannot move by {JOG * self._scales[joint]:g} either "
            f"way within its range and {CLEARANCE:g} m from obstacles. Start with more clearance."
        )

    def next_goal(
        self, posture: Floats, visited: Floats, views: tuple[Floats, Bools] | None = None
    ) -> Floats:
        """Of a few postures with a free, straight way there, the one furthest from all visited.

        `views` are postures so far, and whether the tracker saw its marker at each.
        """
        goals, posture = self._random_postures(_TRIES), self.unwound(posture)
        if views is not None:
            passed = views[0] - self._arm.whole_turns(views[0] - self.ranges.mean(axis=0))
            in_view = drawn_into_view(self._body, goals, passed, views[1], self._rng)
            goals = np.vstack([in_view.clip(*self._goal_ranges), goals])
        free = (goal for goal in goals if self._is_free(np.array([posture, goal]), self._choosers))
        choices = np.array([goal for _, goal in zip(range(_CHOICES), free, strict=False)])
        if not len(choices):
            raise SureReachError(f"No way on in the range keeps {CLEARANCE:g} m from obstacles.")
        distances = np.linalg.norm((choices[:, None] - visited) / self._scales, axis=2)
        return choices[distances.min(axis=1).argmax()]

    def _is_free(self, path: Floats, checkers: Sequence[CollisionChecker]) -> bool:
        """The arm may already stand a little outside the range, where the path begins."""
        path = self.unwound(path)
        lower, upper = np.minimum(self.ranges[0], path[0]), np.maximum(self.ranges[1], path[0])
        in_range = ((lower - 1e-9 <= path) & (path <= upper + 1e-9)).all()
        return bool(in_range) and all(checker.is_clear(path) for checker in checkers)

    def _random_postures(self, count: int) -> Floats:
        lower, upper = self._goal_ranges
        return self._rng.uniform(lower, upper, (count, len(lower)))

    def _floor_clearances(self, checker: CollisionChecker) -> Floats:
        """A shoulder that sits low on its base can never rise; it keeps half its least height."""
        postures = self._random_postures(200)
        clearances = np.full(len(self._scales) + 1, CLEARANCE)
        for segment in range(1, len(clearances)):
            only = np.where(np.arange(len(clearances)) == segment, 0.0, -1.0)
            heights = _with_clearance(checker, only, 0.0).obstacle_clearance(
                postures, 2 * CLEARANCE
            )
            if heights.max() < 1.1 * CLEARANCE and heights.min() > 0:
                clearances[segment] = heights.min() / 2
        return clearances


def _with_clearance(
    checker: CollisionChecker, clearances: Floats, own_clearance: float
) -> CollisionChecker:
    margins = checker.world.margins + own_clearance
    margins[0] = checker.world.margins[0] + clearances
    return checker.changed(margins=margins)
