"""Two trees, one from the start and one from the goal set, grown until they meet."""

from typing import NamedTuple

import numpy as np

from sure_reach.arm.description import METRES_PER_RADIAN
from sure_reach.arrays import Bools, Floats, Ints
from sure_reach.geometry.by_reference import by_reference
from sure_reach.geometry.collision.continuous_check import (
    CHECKS,
    CLEAR,
    LEFT_OUT,
    TILTED,
    obstruction,
)
from sure_reach.geometry.collision.swept_clearance import ITSELF
from sure_reach.geometry.collision.world import World
from sure_reach.geometry.forward_kinematics import Table
from sure_reach.geometry.path_constraint import project_into_cone
from sure_reach.geometry.simd import (
    WIDTH,
    first_lane,
    inline_kernel,
    inner_kernel,
    leaf_kernel,
    load,
    lowest,
    minimum,
    spread,
    where,
)
from sure_reach.planners.shortening import GOAL, SPARE_ROWS, Ends, blend, draw, shorten
from sure_reach.planners.tree.retreat import retreat

Limits = tuple[Floats, Floats, Floats]  # the joints' lower and upper bounds, and their costs
_OUTWARD, _INWARD = 0, 1  # the trees from the start and from the goals
_NO_PARENT = -1
_ENDLESS_SPAN = 1.25 * np.pi  # to either side of the start, for a continuous joint
_LEAST_LEVER = 0.05  # of the arm's size
_ASIDE = 2.0  # radians, the furthest that a joint is sampled from the straight way
_RETREATS = 0.5  # their share of the steps
_RETREAT = 4.0  # its length in arm's sizes, for each stride
_DRIFT = 0.3  # of the usual step, towards the sample
_BLAMED = 256
_MOST_VIAS = 64
_VIA_STEP = 3.0  # radians of all joints together, times the root of the cone's chord
_SHORTEST = 0.3  # of the stride
# A node that has run into something is seldom grown towards a far sample: it would fail again.
_DOMAIN = 0.28  # of the bounds' diagonal
_BEYOND_DOMAIN = 0.02


@by_reference
class Trees(NamedTuple):
    """The last two postures of each tree are scratch."""

    postures: Floats  # (2, capacity, joints)
    points: Table  # the same, scaled and in float32: (2, blocks, joints, WIDTH)
    parents: Ints  # (2, capacity)
    hemmed: Bools  # (2, capacity): whether a node has failed to grow
    counts: Ints  # (2,)
    bounds: Floats  # (3, joints): lower, upper, and a scale that makes the diagonal 1
    blamed: Ints  # the latest culprits
    path: Floats


class Run(NamedTuple):
    """How one pair of trees grows."""

    stride: float  # of the bounds' diagonal
    nearness: float  # the share of samples that lie near the straight way
    size: float  # the arm's, in metres
    longest: float  # the cost of a path that is still of use
    roots: int  # how many of the ends the trees grow from; shortening may go to any
    shortcuts: int  # to try on the path
    is_hopeful: bool  # if so, the arm is checked against itself only on the finished path


def new_trees(joints: int, capacity: int) -> Trees:
    return Trees(
        np.empty((2, capacity, joints)),
        np.empty((2, capacity // WIDTH, joints, WIDTH), np.float32),
        np.empty((2, capacity), np.int64),
        np.empty((2, capacity), np.bool_),
        np.zeros(2, np.int64),
        np.empty((3, joints)),
        np.empty(_BLAMED, np.int64),
        np.empty((2 * capacity + SPARE_ROWS, joints)),
    )


@inner_kernel
def _add(trees: Trees, tree: int, posture: Floats, parent: int) -> int:
    node = trees.counts[tree]
    trees.counts[tree] += 1
    trees.parents[tree, node], trees.hemmed[tree, node] = parent, False
    for joint in range(len(posture)):
        trees.postures[tree, node, joint] = posture[joint]
        scaled = (posture[joint] - trees.bounds[0, joint]) * trees.bounds[2, joint]
        trees.points[tree, node // WIDTH, joint, node % WIDTH] = scaled
    return node


@inner_kernel
def _nearest_node(trees: Trees, tree: int, posture: Floats) -> tuple[int, float]:
    count, joints = trees.counts[tree], len(posture)
    least, blocks = spread(1e30), spread(0)
    for block in range((count + WIDTH - 1) // WIDTH):
        square, row = spread(0), (tree * trees.points.shape[1] + block) * joints
        for joint in range(joints):
            scaled = (posture[joint] - trees.bounds[0, joint]) * trees.bounds[2, joint]
            offset = load(trees.points, row + joint) - scaled
            square += offset * offset
        if count < (block + 1) * WIDTH:
            square = where(-1 << (count % WIDTH), 1e30, square)
        least, blocks = minimum(square, least), where(square < least, block, blocks)
    lane = first_lane(~(lowest(least) < least))
    return int(blocks[lane]) * WIDTH + lane, np.sqrt(np.float64(least[lane]))


@inner_kernel
def _via_point(world: World, trees: Trees, start: Floats, end: Floats, via: Floats) -> bool:
    """A step towards `end` that is short enough to stay in the cone, if it gets nearer."""
    cone, turn, before, after = world.cones[0], 0.0, 0.0, 0.0
    for joint in range(len(start)):
        turn += abs(end[joint] - start[joint])
    share = min(_VIA_STEP * np.sqrt(cone.chord) / (turn + 1e-12), 0.5)
    blend(start, end, share, via)
    if not project_into_cone(world.joints, cone, trees.bounds, via):
        return False
    for joint in range(len(start)):
        before += (end[joint] - start[joint]) ** 2
        after += (end[joint] - via[joint]) ** 2
    return after < before * (1 - share / 4) ** 2


@inner_kernel
def _link(world: World, trees: Trees, tree: int, node: int, end: Floats, counters: Ints) -> bool:
    """Add `end` to a tree as a child of `node`, if the way is clear.

    Where it leaves the path constraint, it goes by way of postures that are projected into that.
    """
    via, goal, hops = trees.postures[tree, -2], end, 0
    while True:
        here = trees.postures[tree, node]
        culprit = obstruction(world, here, goal, counters)
        if hops % 2 and culprit == CLEAR:
            node, goal = _add(trees, tree, via, node), end
        elif hops % 2 == 0 and culprit == TILTED and hops < 2 * _MOST_VIAS:
            if not _via_point(world, trees, here, end, via):
                break
            goal = via
        else:
            break
        hops += 1
    if culprit == CLEAR:
        _add(trees, tree, end, node)
    else:
        trees.blamed[counters[CHECKS] % _BLAMED] = culprit
    return culprit == CLEAR


@inline_kernel
def _fill_bounds(
    world: World, trees: Trees, start: Floats, goals: Floats, limits: Limits, run: Run
) -> None:
    """A joint that starts outside its range goes no further out, and a long lever less far."""
    (lowers, uppers, costs), square = limits, 0.0
    for joint in range(len(start)):
        here = start[joint]
        lowest = highest = goals[0, joint]
        for index in range(len(goals)):
            lowest, highest = min(lowest, goals[index, joint]), max(highest, goals[index, joint])
        lower, upper = min(lowers[joint], here), max(uppers[joint], here)
        if lower == -np.inf:
            lower = min(here - _ENDLESS_SPAN, lowest - 1)
            upper = max(here + _ENDLESS_SPAN, highest + 1)
        lower = max(lower, (here + lowest - run.longest / costs[joint]) / 2)
        upper = min(upper, (here + highest + run.longest / costs[joint]) / 2)
        unit = _unit(world, joint)
        lever = min(max(world.levers[-1, joint] * unit / run.size, _LEAST_LEVER), 1.0)
        trees.bounds[0, joint], trees.bounds[1, joint] = lower, upper
        trees.bounds[2, joint] = np.sqrt(lever) / unit
        square += ((upper - lower) * trees.bounds[2, joint]) ** 2
    for joint in range(len(start)):
        trees.bounds[2, joint] /= max(np.sqrt(square), 1e-9)


@inline_kernel
def _unit(world: World, joint: int) -> float:
    return METRES_PER_RADIAN if world.joints[joint].prismatic else 1.0


@inline_kernel
def _sample(
    world: World, trees: Trees, start: Floats, goals: Floats, run: Run, counters: Ints, into: Floats
) -> None:
    """Near the straight way to one of the better goals, where short paths lie, or anywhere."""
    is_near, along = draw(counters) < run.nearness, draw(counters)
    blend(start, goals[int(draw(counters) ** 2 * len(goals))], along, into)
    for joint in range(len(into)):
        lower, upper, share = trees.bounds[0, joint], trees.bounds[1, joint], draw(counters)
        if is_near:
            aside = _ASIDE * _unit(world, joint) * (share - draw(counters))
            into[joint] = min(max(into[joint] + aside, lower), upper)
        else:
            into[joint] = lower + share * (upper - lower)


@inline_kernel
def _grow(
    world: World, trees: Trees, start: Floats, goals: Floats, run: Run, counters: Ints, until: int
) -> bool:
    """Whether the trees have met, in their newest nodes. Stops at `until` checks, or when full."""
    counts = trees.counts
    capacity = trees.parents.shape[1] - 3 - (1 + _MOST_VIAS) * len(world.cones)
    while counters[CHECKS] < until and counts[_OUTWARD] < capacity and counts[_INWARD] < capacity:
        tree = _INWARD if counts[_INWARD] - len(goals) < counts[_OUTWARD] else _OUTWARD
        sample = trees.postures[tree, -1]
        _sample(world, trees, start, goals, run, counters, sample)
        node, distance = _nearest_node(trees, tree, sample)
        if trees.hemmed[tree, node] and distance > _DOMAIN and draw(counters) > _BEYOND_DOMAIN:
            continue
        here, share = trees.postures[tree, node], _SHORTEST ** draw(counters)
        step = min(run.stride * share / (distance + 1e-12), 1.0)
        if draw(counters) < _RETREATS:
            blend(here, sample, _DRIFT * step, sample)
            metres = _RETREAT * run.size * run.stride * share
            retreat(world.joints, trees.bounds, here, metres, run.size, counters, sample)
        else:
            blend(here, sample, step, sample)
        if len(world.cones) and not project_into_cone(
            world.joints, world.cones[0], trees.bounds, sample
        ):
            counters[CHECKS] += 1
            continue
        if not _link(world, trees, tree, node, sample, counters):
            trees.hemmed[tree, node] = True
            continue
        node, distance = _nearest_node(trees, 1 - tree, sample)
        if _link(world, trees, 1 - tree, node, sample, counters):
            return True
    return False


@inline_kernel
def _join(trees: Trees, counters: Ints) -> int:
    """Write the path through trees that have met, and its goal. Returns its length."""
    count, node = 0, trees.counts[0] - 1
    while node != _NO_PARENT:
        count, node = count + 1, trees.parents[0, node]
    node = trees.counts[0] - 1
    for row in range(count - 1, -1, -1):
        blend(trees.postures[0, node], trees.postures[0, node], 0.0, trees.path[row])
        node = trees.parents[0, node]
    node = trees.counts[1] - 1
    while trees.parents[1, node] != _NO_PARENT:
        node = trees.parents[1, node]
        blend(trees.postures[1, node], trees.postures[1, node], 0.0, trees.path[count])
        count += 1
    counters[GOAL] = node
    return count


@leaf_kernel
def rrt_connect(
    world: World,
    trees: Trees,
    start: Floats,
    ends: Ends,
    limits: Limits,
    run: Run,
    counters: Ints,
    until: int,
    is_new: bool,
) -> int:
    """The number of waypoints in `trees.path`, or 0 if the trees have not met by `until` checks.

    A run that is not hopeful can then go on. An end that is not clear just finds no path.
    """
    goals = ends[0][: run.roots]
    counters[LEFT_OUT] = ITSELF * run.is_hopeful
    while True:
        have_met = False
        if is_new:
            trees.counts[_OUTWARD] = trees.counts[_INWARD] = 0
            _fill_bounds(world, trees, start, goals, limits, run)
            for index in range(_BLAMED):
                trees.blamed[index] = CLEAR
            _add(trees, _OUTWARD, start, _NO_PARENT)
            for index in range(len(goals)):
                _add(trees, _INWARD, goals[index], _NO_PARENT)
            have_met = _link(world, trees, _INWARD, 0, start, counters)
        if not (have_met or _grow(world, trees, start, goals, run, counters, until)):
            counters[LEFT_OUT] = 0
            return 0
        count = shorten(
            world, trees.path, _join(trees, counters), limits[2], ends, counters, run.shortcuts
        )
        if count:
            return count
        is_new = True
