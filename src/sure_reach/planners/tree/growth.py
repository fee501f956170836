"""Two trees, one from the start and one from the goal set, grown until they meet."""

from typing import NamedTuple

import numpy as np

from sure_reach.arrays import Floats, Ints
from sure_reach.geometry.lanes import (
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
from sure_reach.geometry.placement import Table
from sure_reach.geometry.proof import CLEAR, obstruction
from sure_reach.geometry.survey import World
from sure_reach.planners.draws import SURVEYS, draw

_NO_PARENT = -1
_BLAMED = 256
STRIDE = 1.0  # radians
SHRINK, GROW, LEAST, LINK = 0.7, 1.5, 0.05, 2.0


class Forest(NamedTuple):
    """Tree 0 grows from the start. The last posture of each tree is scratch."""

    postures: Floats  # (2, capacity, joints)
    points: Table  # the same, scaled and in float32: (2, blocks, joints, WIDTH)
    parents: Ints  # (2, capacity)
    strides: Floats  # (2, capacity): how far each node tries to reach
    counts: Ints  # (2,)
    bounds: Floats  # (3, joints): lower, upper, and the scale of each joint
    blamed: Ints  # the latest culprits
    tune: Floats


def new_forest(bounds: Floats, capacity: int) -> Forest:
    joints = bounds.shape[1]
    return Forest(
        np.empty((2, capacity, joints)),
        np.empty((2, capacity // WIDTH, joints, WIDTH), np.float32),
        np.empty((2, capacity), np.int64),
        np.empty((2, capacity)),
        np.zeros(2, np.int64),
        bounds,
        np.full(_BLAMED, CLEAR),
        TUNE,
    )


TUNE = np.array([1.0, 0.7, 1.5, 0.05, 2.0, 0.0, 0.0, 0.0])


@inner_kernel
def _add(forest: Forest, tree: int, posture: Floats, parent: int, stride: float) -> int:
    node = forest.counts[tree]
    forest.counts[tree] += 1
    forest.parents[tree, node], forest.strides[tree, node] = parent, stride
    for joint in range(len(posture)):
        forest.postures[tree, node, joint] = posture[joint]
        scaled = (posture[joint] - forest.bounds[0, joint]) * forest.bounds[2, joint]
        forest.points[tree, node // WIDTH, joint, node % WIDTH] = scaled
    return node


@inner_kernel
def nearest_node(forest: Forest, tree: int, posture: Floats) -> tuple[int, float]:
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
def _extend(
    world: World, forest: Forest, tree: int, node: int, aim: Floats, share: float, ledger: Ints
) -> int:
    """The new node, a share of the way from `node` to `aim`, or -1 if that way is not clear."""
    origin, end = forest.postures[tree, node], forest.postures[tree, -1]
    for joint in range(len(aim)):
        end[joint] = (
            aim[joint] if share >= 1 else origin[joint] + share * (aim[joint] - origin[joint])
        )
    culprit = obstruction(world, origin, end, ledger)
    if culprit != CLEAR:
        forest.blamed[ledger[SURVEYS] % _BLAMED] = culprit
        return -1
    stride = forest.strides[tree, node] * forest.tune[2]
    return _add(forest, tree, end, node, stride if stride < forest.tune[0] else forest.tune[0])


@leaf_kernel
def grow(
    world: World, forest: Forest, start: Floats, goals: Floats, ledger: Ints, until: int
) -> bool:
    """Whether the trees have met, in their newest nodes. Stops at `until` surveys, or when full."""
    if forest.counts[0] == 0:
        _add(forest, np.int64(0), start, np.int64(_NO_PARENT), forest.tune[0])
        for index in range(len(goals)):
            _add(forest, np.int64(1), goals[index], np.int64(_NO_PARENT), forest.tune[0])
    capacity = forest.parents.shape[1] - 2
    while ledger[SURVEYS] < until and forest.counts[0] < capacity and forest.counts[1] < capacity:
        tree = np.int64(forest.counts[1] - len(goals) < forest.counts[0])
        if draw(ledger) < forest.tune[5]:
            tree = 1 - tree
        sample = forest.postures[1 - tree, -1]
        for joint in range(len(start)):
            lower, upper = forest.bounds[0, joint], forest.bounds[1, joint]
            sample[joint] = lower + draw(ledger) * (upper - lower)
        node, distance = nearest_node(forest, tree, sample)
        stride = forest.strides[tree, node]
        if (
            stride < forest.tune[0]
            and distance > forest.tune[6] > 0
            and draw(ledger) > forest.tune[7]
        ):
            continue
        new = _extend(world, forest, tree, node, sample, stride / distance, ledger)
        if new < 0:
            stride *= forest.tune[1]
            forest.strides[tree, node] = stride if stride > forest.tune[3] else forest.tune[3]
            continue
        aim = forest.postures[tree, new]
        node, distance = nearest_node(forest, 1 - tree, aim)
        for left in range(int(distance / forest.tune[4]) + 1, 0, -1):
            if forest.counts[1 - tree] >= capacity:
                return False
            node = _extend(world, forest, 1 - tree, node, aim, 1 / left, ledger)
            if node < 0:
                break
        if node >= 0:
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
