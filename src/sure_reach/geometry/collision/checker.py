"""Whether, and by how much, an arm is clear of obstacles and of itself."""

import math
from collections.abc import Iterable, Sequence
from copy import copy
from functools import lru_cache
from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from sure_reach.arm.side_joints import Spans, robot_of, side_joints_of
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.errors import SureReachError
from sure_reach.geometry.collision.continuous_check import CLEAR, fill_clearances, obstruction
from sure_reach.geometry.collision.held import holding
from sure_reach.geometry.collision.obstacle_tables import ObstacleTables
from sure_reach.geometry.collision.parts import (
    ABSENT,
    TOUCHABLE,
    PartTables,
    SpanItems,
    part_tables,
    shapes_of,
)
from sure_reach.geometry.collision.swept_clearance import CULPRITS, ITSELF, OBSTACLES
from sure_reach.geometry.collision.world import World
from sure_reach.geometry.forward_kinematics import joint_table
from sure_reach.geometry.path_constraint import NO_CONES
from sure_reach.task.failure import Collision
from sure_reach.task.shapes.obstacle import Primitive, primitives_of
from sure_reach.task.shapes.scene import Scene
from sure_reach.task.task import Term

ROUNDING = 1e-5  # metres, always kept, which covers the kernels' float32
HAIR = 2 * ROUNDING
_WAY_OUT = np.linspace(0.0, 1.0, 65)[1:, None] ** 2


class CollisionChecker:
    """Clearances are metres beyond the body's margins and `margin`; above 0 is clear.

    Links that are fixed to the root may touch obstacles. Side joints cover their whole travel,
    unless `given` says more. Any thread may use a checker.
    """

    def __init__(self, body: Body, obstacles: Iterable[Term] = (), margin: float = 0.0) -> None:
        self.body = body
        self.held: Sequence[Primitive] = ()
        self.may_touch = self.without = frozenset[str]()
        self._spans: SpanItems = ()
        self._strict: tuple[Any, Any] = None, None
        self._standing = self._tables = ObstacleTables.of(primitives_of(obstacles))
        shapes = shapes_of(body)
        self.world = World(
            joints=joint_table(body),
            mimics=shapes.mimics.table,
            sag_rates=shapes.levers.sag_rates,
            **_bare_fields(body, ()),
            **self._tables.fields,
            excuses=np.zeros(len(self._tables.obstacles), np.uint8),
            margins=body.margins + (margin + ROUNDING),
            extra_clearance=0.0,
            ends=np.empty((0, len(body.arm.joints) + 1)),
            cones=NO_CONES,
        )

    def given(
        self,
        side_joints: Spans | None = None,
        held: Iterable[Term] | None = None,
        may_touch: Iterable[str] | None = None,
        without: Iterable[str] | None = None,
        added: Iterable[Term] | None = None,
    ) -> "CollisionChecker":
        """A checker in which each argument that is not None replaces that aspect.

        A side joint that has no span covers its whole travel. `held` objects are placed in the
        hand's frame, and avoid obstacles and all links but the hand's. The hand and what it holds
        `may_touch` the obstacles of these names. Those named in `without` are not there, unless
        they are among the `added` ones.
        """
        other, fields = copy(self), dict[str, Any]()
        if side_joints is not None:
            other._spans = self._span_items(side_joints)
        if held is not None:
            other.held = primitives_of(held)
        if other.held and (side_joints is not None or held is not None):
            tables = holding(self.body, part_tables(self.body, other._spans), other.held)
            fields |= _part_fields(self.body, tables)
        elif side_joints is not None or held is not None:
            fields |= _bare_fields(self.body, other._spans)
        if added is not None:
            other._tables = self._standing.extended(primitives_of(added))
            fields |= other._tables.fields
        other.may_touch = self.may_touch if may_touch is None else frozenset(may_touch)
        other.without = self.without if without is None else frozenset(without)
        if not (may_touch is None and without is None and added is None):
            fields["excuses"] = excuses = np.zeros(len(other._tables.obstacles), np.uint8)
            excuses[other._tables.named(other.may_touch)] = TOUCHABLE
            excuses[self._standing.named(other.without)] = ABSENT
        other.world = self.world._replace(**fields)
        return other

    @property
    def strict_world(self) -> World:
        """With a hair more margin, so that rounding cannot fail a later check of part of a path."""
        if self._strict[0] is not self.world:
            self._strict = self.world, self.world._replace(margins=self.world.margins + HAIR)
        return self._strict[1]

    @property
    def obstacles(self) -> list[Primitive]:
        """Those that are there, in the root frame."""
        excuses = self.world.excuses.tolist()
        return [
            at for at, own in zip(self._tables.obstacles, excuses, strict=True) if own != ABSENT
        ]

    @property
    def sweep(self) -> Floats:
        """(joints,): the most that any clearance changes per unit of each joint's reading."""
        world = self.world
        levers = world.levers.max(axis=0) * (1 + float(world.droop["steepest"][0]))
        rates = (levers + levers @ world.sag_rates) * np.abs(self.body.chain.gains)
        for mimic in world.mimics:
            rates[mimic["leader"]] += abs(mimic["gain"]) * mimic["lever"]
        return rates

    def clearance(self, postures: ArrayLike, enough: float = np.inf) -> Floats:
        """(count,) for (count, joints) postures. Capping it at `enough` saves time."""
        return self._measure(self.world, postures, enough)[0]

    def obstacle_clearance(self, postures: ArrayLike, enough: float = np.inf) -> Floats:
        return self._measure(self.world, postures, enough, ITSELF)[0]

    def own_clearance(self, postures: ArrayLike, enough: float = np.inf) -> Floats:
        return self._measure(self.world, postures, enough, OBSTACLES)[0]

    def contact(self, posture: ArrayLike) -> Collision | None:
        """What is not clear at this posture, as a clause, or None."""
        for checker, verb in ((self.eased(np.inf), "touches"), (self, "is within the margin of")):
            _, culprit = self._measure(checker.world, posture, 0.0)
            if culprit != CLEAR:
                link, other = self.names_of(culprit)
                clause = f"{link} {verb} {other}{self._unknown_joints(link, other)}"
                if self.body.open_turn and {link, other} & self._last_links:
                    clause += f", at some turn of the hand: {self.body.open_zero}"
                return Collision.of(clause, link, other, np.ravel(posture))
        return None

    @property
    def _last_links(self) -> set[str]:
        return {at.name for at in self.body.arm.links if at.segment == len(self.body.arm.joints)}

    def _unknown_joints(self, *links: str) -> str:
        """A clause, if one of these links is taken to be anywhere on some joint's travel."""
        robot, known = robot_of(self.body.arm), dict(self._spans)
        above = (at.leader for link in links if link in robot.links for at in robot.joints_to(link))
        joints = [at for at in above if at in side_joints_of(self.body.arm) and at not in known]
        return (
            f" somewhere on the travel of {joints[0]}, whose position is unknown" if joints else ""
        )

    def names_of(self, culprit: int) -> tuple[str, str]:
        """The link or held object that a kernel has blamed, and the obstacle or other link."""
        links, obstacles = self.body.arm.links, self._tables.obstacles
        link, other = divmod(culprit, CULPRITS)
        name = links[link].name if link < len(links) else self.held[link - len(links)].name
        if other < len(obstacles):
            return name, obstacles[other].label
        return name, links[other - len(obstacles)].name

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

    def _span_items(self, spans: Spans) -> SpanItems:
        known = side_joints_of(self.body.arm)
        for name, (low, high) in spans.items():
            if name not in known:
                others = f"its side joints are {', '.join(known)}" if known else "it has none"
                raise SureReachError(f"The arm has no side joint {name!r}; {others}.")
            if not math.isfinite(high - low):
                raise SureReachError(f"The position of the side joint {name!r} must be finite.")
        return tuple(sorted((name, (min(ends), max(ends))) for name, ends in spans.items()))

    def _legs_are_clear(self, waypoints: Floats) -> bool:
        work = np.zeros(2, np.int64)
        return all(obstruction(self.world, a, b, work) == CLEAR for a, b in pairwise(waypoints))

    def _measure(
        self, world: World, postures: ArrayLike, enough: float, left_out: int = 0
    ) -> tuple[Floats, int]:
        rows = self._postures(postures)
        clearances = np.empty(len(rows))
        return clearances, fill_clearances(world, rows, float(enough), left_out, clearances)

    def _postures(self, postures: ArrayLike) -> Floats:
        count = len(self.body.arm.joints)
        try:
            rows = np.array(postures, np.float64, order="C", ndmin=2)
        except (TypeError, ValueError):
            rows = np.empty(0)
        if rows.shape[1:] != (count,) or np.count_nonzero(np.isfinite(rows)) < rows.size:
            raise SureReachError(f"A posture must be {count} finite numbers, one per joint.")
        return rows


class PreparedObstacles(list[Primitive]):
    """A checker's obstacles, from which `checker_of` has that again. Leave the list as it is."""

    def __init__(self, checker: CollisionChecker) -> None:
        super().__init__(checker.obstacles)
        self.checker = checker


def checker_of(body: Body, obstacles: Sequence[Primitive]) -> CollisionChecker:
    """That of a prepared scene, or of no obstacles, is made once."""
    if isinstance(obstacles, PreparedObstacles) and obstacles.checker.body is body:
        return obstacles.checker
    scene = Scene.at_head_of(obstacles) if obstacles else _NOTHING
    if scene is None or len(scene) < len(obstacles):
        return CollisionChecker(body, obstacles)
    if (checker := _PREPARED.get(scene)) is None or checker.body is not body:
        checker = _PREPARED[scene] = CollisionChecker(body, obstacles)
    return checker


_NOTHING = Scene([])
_PREPARED = WeakKeyDictionary[Scene, CollisionChecker]()


@lru_cache(maxsize=64)
def _bare_fields(body: Body, spans: SpanItems) -> dict[str, Any]:
    return _part_fields(body, part_tables(body, spans))


def _part_fields(body: Body, tables: PartTables) -> dict[str, Any]:
    levers = shapes_of(body).levers
    return {
        "parts": tables.parts,
        "nodes": tables.nodes,
        "hulls": tables.hulls.hulls,
        "corners": tables.hulls.corners,
        "roots": tables.roots,
        "pairs": tables.pairs,
        "levers": levers.table(tables.extents),
        "droop": levers.droop(tables.extents),
    }
