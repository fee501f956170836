"""Whether, and by how much, an arm is clear of obstacles and of itself."""

from collections.abc import Iterable
from copy import copy
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.errors import SureReachError
from sure_reach.geometry.collision.continuous_check import CLEAR, fill_clearances, obstruction
from sure_reach.geometry.collision.primitives import SHAPE_CODES, primitive_tables
from sure_reach.geometry.collision.sphere_trees import sphere_trees_of
from sure_reach.geometry.collision.swept_clearance import CULPRITS, World
from sure_reach.geometry.forward_kinematics import joint_table
from sure_reach.geometry.path_constraint import NO_CONES
from sure_reach.task.shapes.obstacle import primitives_of
from sure_reach.task.task import Term

ROUNDING = 1e-5  # metres, always kept, which covers the kernels' float32
_WAY_OUT = np.linspace(0.0, 1.0, 65)[1:, None] ** 2


class CollisionChecker:
    """Clearances are metres beyond the body's margins and `margin`; above 0 is clear.

    Links that are fixed to the root may touch obstacles. Any thread may use a checker.
    """

    def __init__(self, body: Body, obstacles: Iterable[Term] = (), margin: float = 0.0) -> None:
        self.body, self.obstacles = body, primitives_of(obstacles)
        rows = [
            (*at.position.tolist(), *at.orientation.tolist(), *at.extents, SHAPE_CODES[at.shape])
            for at in self.obstacles
        ]
        self.world = World(
            joint_table(body),
            *sphere_trees_of(body),
            *primitive_tables(np.array(rows, np.float64).reshape(-1, 11)),
            body.margins + (margin + ROUNDING),
            0.0,
            np.empty((0, len(body.arm.joints) + 1)),
            NO_CONES,
        )

    @cached_property
    def sweep(self) -> Floats:
        """(joints,): the most that any clearance changes per unit of each joint's reading."""
        levers = self.world.levers.max(axis=0) * (1 + float(self.world.droop["steepest"][0]))
        return (levers + levers @ self.world.sag_rates) * np.abs(self.body.chain.gains)

    def clearance(self, postures: ArrayLike, enough: float = np.inf) -> Floats:
        """(count,) for (count, joints) postures. Capping it at `enough` saves time."""
        return self._measure(self.world, postures, enough)[0]

    def obstacle_clearance(self, postures: ArrayLike, enough: float = np.inf) -> Floats:
        return self._measure(self.world._replace(pairs=self.world.pairs[:0]), postures, enough)[0]

    def own_clearance(self, postures: ArrayLike, enough: float = np.inf) -> Floats:
        return self._measure(self.world._replace(roots=self.world.roots[:0]), postures, enough)[0]

    def contact(self, posture: ArrayLike) -> str | None:
        """What is not clear at this posture, as a clause, or None."""
        for checker, verb in ((self.eased(np.inf), "touches"), (self, "is within the margin of")):
            _, culprit = self._measure(checker.world, posture, 0.0)
            if culprit != CLEAR:
                link, other = self.names_of(culprit)
                return f"{link} {verb} {other}"
        return None

    def names_of(self, culprit: int) -> tuple[str, str]:
        """The link, and the obstacle or other link, that a kernel has blamed."""
        links, (link, other) = self.body.arm.links, divmod(culprit, CULPRITS)
        if other < len(self.obstacles):
            return links[link].name, self.obstacles[other].label
        return links[link].name, links[other - len(self.obstacles)].name

    def is_clear(self, path: ArrayLike) -> bool:
        """Whether all of a path is clear, between its waypoints too.

        It may begin inside the margin, if its first leg leaves it and goes no deeper on the way.
        """
        waypoints = self._postures(path)
        depth = -self.clearance(waypoints[:1], ROUNDING)[0]
        if depth < 0 or len(waypoints) == 1:
            return bool(depth < 0) and self._legs_are_clear(waypoints)
        start = waypoints[0]
        samples = start + _WAY_OUT * (waypoints[1] - start)
        outside = samples[self.clearance(samples, ROUNDING) > 0]
        return (
            len(outside) > 0
            and self.eased(depth + 2 * ROUNDING)._legs_are_clear(np.array([start, outside[0]]))
            and self._legs_are_clear(np.vstack([outside[0], waypoints[1:]]))
        )

    def eased(self, metres: float) -> "CollisionChecker":
        """With narrower margins, though none below zero."""
        return self.changed(margins=np.maximum(self.world.margins - metres, ROUNDING))

    def changed(self, **fields: Any) -> "CollisionChecker":
        """With other values in its `World`."""
        other = copy(self)
        other.world = self.world._replace(**fields)
        return other

    def _legs_are_clear(self, waypoints: Floats) -> bool:
        work = np.zeros(1, np.int64)
        return all(obstruction(self.world, a, b, work) == CLEAR for a, b in pairwise(waypoints))

    def _measure(self, world: World, postures: ArrayLike, enough: float) -> tuple[Floats, int]:
        rows = self._postures(postures)
        clearances = np.empty(len(rows))
        return clearances, fill_clearances(world, rows, float(enough), clearances)

    def _postures(self, postures: ArrayLike) -> Floats:
        count = len(self.body.arm.joints)
        try:
            rows = np.array(postures, np.float64, order="C", ndmin=2)
        except (TypeError, ValueError):
            rows = np.empty(0)
        if rows.shape[1:] != (count,) or not np.isfinite(rows).all():
            raise SureReachError(f"A posture must be {count} finite numbers, one per joint.")
        return rows
