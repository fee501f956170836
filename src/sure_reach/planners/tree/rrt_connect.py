"""Two trees, one from the start and one from the goal set, grown until they meet."""

from typing import NamedTuple

import numpy as np

from sure_reach.arrays import Bools, Floats, Ints
from sure_reach.geometry.collision.continuous_check import CLEAR, obstruction
from sure_reach.geometry.collision.swept_clearance import World
from sure_reach.geometry.forward_kinematics import Table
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
from sure_reach.planners.shortening import SURVEYS, blend, draw

_Index = int | np.int64  # numba compiles a kernel anew for each literal, but not for an np.int64
_NO_PARENT = -1
_BLAMED = 256
_SHORTEST = 0.3  # of the stride
# A node that has run into something is seldom grown towards a far sample: it would fail again.
_DOMAIN = 0.28  # of the bounds' diagonal
_BEYOND_DOMAIN = 0.02


class Forest(NamedTuple):
    """Tree 0 grows from the start. The last posture of each tree is scratch."""

    postures: Floats  # (2, capacity, joints)
    points: Table  # the same, scaled and in float32: (2, blocks, joints, WIDTH)
    parents: Ints  # (2, capacity)
    hemmed: Bools  # (2, capacity): whether a node has failed to grow
    counts: Ints  # (2,)
    bounds: Floats  # (3, joints): lower, upper, and a scale that makes the diagonal 1
    blamed: Ints  # the latest culprits


def new_forest(bounds: Floats, capacity: int) -> Forest:
    joints, blamed = bounds.shape[1], np.empty(_BLAMED, np.int64)
    blamed.fill(CLEAR)
    return Forest(
        np.empty((2, capacity, joints)),
        np.empty((2, capacity // WIDTH, joints, WIDTH), np.float32),
        np.empty((2, capacity), np.int64),
        np.empty((2, capacity), np.bool_),
        np.zeros(2, np.int64),
        bounds,
        blamed,
    )


@inner_kernel
def _add(forest: Forest, tree: _Index, posture: Floats, parent: _Index) -> int:
    node = forest.counts[tree]
    forest.counts[tree] += 1
    forest.parents[tree, node], forest.hemmed[tree, node] = parent, False
    for joint in range(len(posture)):
        forest.postures[tree, node, joint] = posture[joint]
        scaled = (posture[joint] - forest.bounds[0, joint]) * forest.bounds[2, joint]
        forest.points[tree, node // WIDTH, joint, node % WIDTH] = scaled
    return node


@inner_kernel
def _nearest_node(forest: Forest, tree: _Index, posture: Floats) -> tuple[int, float]:
    count, joints = forest.counts[tree], len(posture)
    least, blocks = spread(1e30), spread(0)
    for block in range((count + WIDTH - 1) // WIDTH):
        square, row = spread(0), (tree * forest.points.shape[1] + block) * joints
        for joint in range(joints):
            scaled = (posture[joint] - forest.bounds[0, joint]) * forest.bounds[2, joint]
            offset = load(forest.points, row + joint) - scaled
            square += offset * offset
        if count < (block + 1) * WIDTH:
            square = where(-1 << (count % WIDTH), 1e30, square)
        least, blocks = minimum(square, least), where(square < least, block, blocks)
    lane = first_lane(~(lowest(least) < least))
    return int(blocks[lane]) * WIDTH + lane, np.sqrt(np.float64(least[lane]))


@inner_kernel
def _link(
    world: World, forest: Forest, tree: _Index, node: _Index, end: Floats, ledger: Ints
) -> bool:
    """Add `end` to a tree as a child of `node`, if the way is clear."""
    culprit = obstruction(world, forest.postures[tree, node], end, ledger)
    if culprit == CLEAR:
        _add(forest, tree, end, node)
    else:
        forest.blamed[ledger[SURVEYS] % _BLAMED] = culprit
    return culprit == CLEAR


@leaf_kernel
def grow(
    world: World,
    forest: Forest,
    start: Floats,
    goals: Floats,
    stride: float,
    ledger: Ints,
    until: int,
) -> bool:
    """Whether the trees have met, in their newest nodes. Stops at `until` surveys, or when full."""
    outward, inward, counts = np.int64(0), np.int64(1), forest.counts
    if counts[outward] == 0:
        _add(forest, outward, start, np.int64(_NO_PARENT))
        for index in range(len(goals)):
            _add(forest, inward, goals[index], np.int64(_NO_PARENT))
        if _link(world, forest, inward, np.int64(0), start, ledger):  # straight from the best goal
            return True
    capacity = forest.parents.shape[1] - 1
    while ledger[SURVEYS] < until and counts[outward] < capacity and counts[inward] < capacity:
        tree = inward if counts[inward] - len(goals) < counts[outward] else outward
        sample = forest.postures[tree, -1]
        for joint in range(len(start)):
            lower, upper = forest.bounds[0, joint], forest.bounds[1, joint]
            sample[joint] = lower + draw(ledger) * (upper - lower)
        node, distance = _nearest_node(forest, tree, sample)
        if forest.hemmed[tree, node] and distance > _DOMAIN and draw(ledger) > _BEYOND_DOMAIN:
            continue
        share = stride * _SHORTEST ** draw(ledger) / distance
        if share < 1:
            blend(forest.postures[tree, node], sample, share, sample)
        if not _link(world, forest, tree, node, sample, ledger):
            forest.hemmed[tree, node] = True
            continue
        node, distance = _nearest_node(forest, 1 - tree, sample)
        if _link(world, forest, 1 - tree, node, sample, ledger):
            return True
    return False


def joined_path(forest: Forest) -> tuple[Floats, int]:
    """The path through trees that have met, and the index of its goal."""
    branches = []
    for parents, count in zip(forest.parents, forest.counts.tolist(), strict=True):
        branches.append([count - 1])
        while (parent := parents.item(branches[-1][-1])) != _NO_PARENT:
            branches[-1].append(parent)
    outward, inward = branches
    postures = forest.postures
    return np.concatenate([postures[0, outward[::-1]], postures[1, inward[1:]]]), inward[-1]
