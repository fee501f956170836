"""Two trees, one from the start and one from the goal set, grown until they meet."""

from typing import NamedTuple

import numpy as np

from sure_reach.arrays import Bools, Floats, Ints
from sure_reach.geometry.collision.continuous_check import CLEAR, TILTED, obstruction
from sure_reach.geometry.collision.world import World
from sure_reach.geometry.forward_kinematics import Table
from sure_reach.geometry.path_constraint import project_into_cone
from sure_reach.geometry.simd import (
    WIDTH,
    first_lane,
    inner_kernel,
    leaf_kernel,
    load,
    lowest,
    minimum,
    spread,
    where,
)
from sure_reach.planners.shortening import CHECKS, blend, draw

_Index = int | np.int64  # numba compiles a kernel anew for each literal, but not for an np.int64
_NO_PARENT = -1
_BLAMED = 256
_MOST_VIAS = 64
_VIA_STEP = 3.0  # radians of all joints together, times the root of the cone's chord
_SHORTEST = 0.3  # of the stride
# A node that has run into something is seldom grown towards a far sample: it would fail again.
_DOMAIN = 0.28  # of the bounds' diagonal
_BEYOND_DOMAIN = 0.02


class Trees(NamedTuple):
    """Tree 0 grows from the start. The last two postures of each tree are scratch."""

    postures: Floats  # (2, capacity, joints)
    points: Table  # the same, scaled and in float32: (2, blocks, joints, WIDTH)
    parents: Ints  # (2, capacity)
    hemmed: Bools  # (2, capacity): whether a node has failed to grow
    counts: Ints  # (2,)
    bounds: Floats  # (3, joints): lower, upper, and a scale that makes the diagonal 1
    blamed: Ints  # the latest culprits


def new_trees(bounds: Floats, capacity: int) -> Trees:
    joints, blamed = bounds.shape[1], np.empty(_BLAMED, np.int64)
    blamed.fill(CLEAR)
    return Trees(
        np.empty((2, capacity, joints)),
        np.empty((2, capacity // WIDTH, joints, WIDTH), np.float32),
        np.empty((2, capacity), np.int64),
        np.empty((2, capacity), np.bool_),
        np.zeros(2, np.int64),
        bounds,
        blamed,
    )


@inner_kernel
def _add(trees: Trees, tree: _Index, posture: Floats, parent: _Index) -> int:
    node = trees.counts[tree]
    trees.counts[tree] += 1
    trees.parents[tree, node], trees.hemmed[tree, node] = parent, False
    for joint in range(len(posture)):
        trees.postures[tree, node, joint] = posture[joint]
        scaled = (posture[joint] - trees.bounds[0, joint]) * trees.bounds[2, joint]
        trees.points[tree, node // WIDTH, joint, node % WIDTH] = scaled
    return node


@inner_kernel
def _nearest_node(trees: Trees, tree: _Index, posture: Floats) -> tuple[int, float]:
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
def _link(
    world: World, trees: Trees, tree: _Index, node: _Index, end: Floats, counters: Ints
) -> bool:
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


@leaf_kernel
def grow(
    world: World,
    trees: Trees,
    start: Floats,
    goals: Floats,
    stride: float,
    counters: Ints,
    until: int,
) -> bool:
    """Whether the trees have met, in their newest nodes. Stops at `until` checks, or when full."""
    outward, inward, counts = np.int64(0), np.int64(1), trees.counts
    if counts[outward] == 0:
        _add(trees, outward, start, np.int64(_NO_PARENT))
        for index in range(len(goals)):
            _add(trees, inward, goals[index], np.int64(_NO_PARENT))
        if _link(world, trees, inward, np.int64(0), start, counters):  # straight from the best goal
            return True
    capacity = trees.parents.shape[1] - 1 - (1 + _MOST_VIAS) * len(world.cones)
    while counters[CHECKS] < until and counts[outward] < capacity and counts[inward] < capacity:
        tree = inward if counts[inward] - len(goals) < counts[outward] else outward
        sample = trees.postures[tree, -1]
        for joint in range(len(start)):
            lower, upper = trees.bounds[0, joint], trees.bounds[1, joint]
            sample[joint] = lower + draw(counters) * (upper - lower)
        node, distance = _nearest_node(trees, tree, sample)
        if trees.hemmed[tree, node] and distance > _DOMAIN and draw(counters) > _BEYOND_DOMAIN:
            continue
        share = stride * _SHORTEST ** draw(counters) / distance
        if share < 1:
            blend(trees.postures[tree, node], sample, share, sample)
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


def joined_path(trees: Trees) -> tuple[Floats, int]:
    """The path through trees that have met, and the index of its goal."""
    branches = []
    for parents, count in zip(trees.parents, trees.counts.tolist(), strict=True):
        branches.append([count - 1])
        while (parent := parents.item(branches[-1][-1])) != _NO_PARENT:
            branches[-1].append(parent)
    outward, inward = branches
    postures = trees.postures
    return np.concatenate([postures[0, outward[::-1]], postures[1, inward[1:]]]), inward[-1]
