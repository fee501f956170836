"""Making a clear path short, by changes that are each proven clear."""

import math

import numpy as np

from sure_reach.arrays import Floats, Ints
from sure_reach.geometry.collision.continuous_check import CLEAR, LEFT_OUT, obstruction
from sure_reach.geometry.collision.swept_clearance import ITSELF, OBSTACLES
from sure_reach.geometry.collision.world import World
from sure_reach.geometry.simd import inline_kernel, inner_kernel, leaf_kernel
from sure_reach.shared_kernels import shared

_STATE, GOAL = 2, 3
Ends = tuple[Floats, Floats]  # postures that a path may end at, and their surcharges
EFFORT = 40  # changes tried
SPARE_ROWS = 32
_WORTHWHILE = 0.3  # of the path's cost, shared among the changes that are tried


def counters_for(seed: int) -> Ints:
    """The collision checks' `work`, the random state, and the index of the end that a path has."""
    return np.array([0, 0, int(seed) * 0x2545F4914F6CDD1D % 2**63, 0], np.int64)


@inline_kernel
def draw(counters: Ints) -> float:
    """Uniform from 0 to below 1, by Knuth's 64-bit linear congruential generator."""
    state = np.uint64(counters[_STATE]) * np.uint64(6364136223846793005) + np.uint64(
        1442695040888963407
    )
    counters[_STATE] = np.int64(state)
    return float(state >> np.uint64(11)) / 2.0**53


def shortened(world: World, path: Floats, costs: Floats, counters: Ints, effort: int) -> Floats:
    """A path between the same ends that costs no more. No joint leaves the range that it spans."""
    rows = np.empty((len(path) + SPARE_ROWS, path.shape[1]))
    return rows[: _shorten_copy(world, np.ascontiguousarray(path), rows, costs, counters, effort)]


def cost_of(path: Floats, costs: Floats) -> float:
    rows = (path * costs).tolist()
    return sum(map(math.dist, rows, rows[1:]))


@inner_kernel
def _distance(a: Floats, b: Floats, costs: Floats) -> float:
    square = 0.0
    for joint in range(len(costs)):
        square += ((a[joint] - b[joint]) * costs[joint]) ** 2
    return np.sqrt(square)


@inner_kernel
def blend(a: Floats, b: Floats, share: float, into: Floats) -> None:
    for joint in range(len(into)):
        into[joint] = a[joint] + share * (b[joint] - a[joint])


@inner_kernel
def _move_tail(path: Floats, count: int, source: int, destination: int) -> int:
    """Move the rows from `source` on to `destination`. Returns the new count."""
    for offset in range(count - source):
        row = offset if destination < source else count - source - 1 - offset
        for joint in range(path.shape[1]):
            path[destination + row, joint] = path[source + row, joint]
    return count + destination - source


@inner_kernel
def _skip_waypoints(world: World, path: Floats, count: int, counters: Ints) -> int:
    first = 0
    while first < count - 2:
        for last in range(count - 1, first + 1, -1):
            if obstruction(world, path[first], path[last], counters) == CLEAR:
                count = _move_tail(path, count, last, first + 1)
                break
        first += 1
    return count


@inner_kernel
def _cut_across(
    world: World, path: Floats, count: int, costs: Floats, least_gain: float, counters: Ints
) -> int:
    """Join random points before and after one or two corners."""
    first = int(draw(counters) * (count - 2))
    last = first + (2 if first < count - 3 and draw(counters) < 0.5 else 1)
    a, b = path[-1], path[-2]
    blend(path[first], path[first + 1], draw(counters), a)
    blend(path[last], path[last + 1], draw(counters), b)
    gain = _distance(a, path[first + 1], costs) + _distance(path[last], b, costs)
    gain += _distance(path[first + 1], path[last], costs) - _distance(a, b, costs)
    if gain > least_gain and count < len(path) - 2 and obstruction(world, a, b, counters) == CLEAR:
        count = _move_tail(path, count, last + 1, first + 3)
        blend(a, a, 0.0, path[first + 1])
        blend(b, b, 0.0, path[first + 2])
    return count


@inner_kernel
def _straighten(
    world: World, path: Floats, count: int, costs: Floats, least_gain: float, counters: Ints
) -> None:
    """Draw some joints of a random waypoint towards the line between its neighbours."""
    index = 1 + int(draw(counters) * (count - 2))
    before, corner, after, moved = path[index - 1], path[index], path[index + 1], path[-1]
    leading, trailing = _distance(before, corner, costs), _distance(corner, after, costs)
    blend(before, after, leading / (leading + trailing + 1e-12), moved)
    share = 1.0 if draw(counters) < 0.3 else draw(counters)
    for joint in range(len(costs)):
        own = share if draw(counters) < 0.5 else 0.0
        moved[joint] = corner[joint] + own * (moved[joint] - corner[joint])
    gain = leading + trailing - _distance(before, moved, costs) - _distance(moved, after, costs)
    if (
        gain > least_gain
        and obstruction(world, before, moved, counters) == CLEAR
        and obstruction(world, moved, after, counters) == CLEAR
    ):
        blend(moved, moved, 0.0, corner)


@inner_kernel
def _change_end(
    world: World,
    path: Floats,
    count: int,
    costs: Floats,
    ends: Ends,
    least_gain: float,
    counters: Ints,
) -> int:
    """Go from one of the last corners straight to another end, likelier one that gains much."""
    (postures, surcharges), corner = ends, count - 2 - int(draw(counters) ** 2 * (count - 1))
    cost, best, most = surcharges[counters[GOAL]] - least_gain, 0, 0.0
    for index in range(corner, count - 1):
        cost += _distance(path[index], path[index + 1], costs)
    for index in range(len(postures)):
        gain = cost - surcharges[index] - _distance(path[corner], postures[index], costs)
        if gain > most:
            gain *= draw(counters) ** 2
            best, most = (index, gain) if gain > most else (best, most)
    if most > 0 and obstruction(world, path[corner], postures[best], counters) == CLEAR:
        blend(postures[best], postures[best], 0.0, path[corner + 1])
        count, counters[GOAL] = corner + 2, best
    return count


@shared
@inner_kernel
def shorten(
    world: World, path: Floats, count: int, costs: Floats, ends: Ends, counters: Ints, effort: int
) -> int:
    """Works in place on the first `count` rows; the last two are scratch. Returns the new count.

    An arm seldom touches itself. So the checks may have left that out, and then it is proven only
    of the result. If that fails, the count is 0. Either way, no more is left out afterwards.
    """
    if effort:
        count = _pull_taut(world, path, count, costs, ends, counters, effort)
    if counters[LEFT_OUT]:
        counters[LEFT_OUT] = OBSTACLES
        for index in range(count - 1):
            if obstruction(world, path[index], path[index + 1], counters) != CLEAR:
                count = 0
                break
    counters[LEFT_OUT] = 0
    return count


@leaf_kernel
def _shorten_copy(
    world: World, path: Floats, rows: Floats, costs: Floats, counters: Ints, effort: int
) -> int:
    counters[LEFT_OUT], count = ITSELF, 0
    while not count:
        for index in range(len(path)):
            blend(path[index], path[index], 0.0, rows[index])
        count = shorten(world, rows, len(path), costs, (path[:0], costs), counters, effort)
    return count


@inline_kernel
def _pull_taut(
    world: World, path: Floats, count: int, costs: Floats, ends: Ends, counters: Ints, effort: int
) -> int:
    count = _skip_waypoints(world, path, count, counters)
    least_gain = 0.0
    for index in range(count - 1):
        least_gain += _WORTHWHILE / effort * _distance(path[index], path[index + 1], costs)
    for attempt in range(effort):
        if len(ends[0]) > 1 and (attempt % 3 == 0 or count < 3):
            count = _change_end(world, path, count, costs, ends, least_gain, counters)
        if count < 3:
            continue
        if attempt % 4 == 3:
            count = _cut_across(world, path, count, costs, least_gain, counters)
        else:
            _straighten(world, path, count, costs, least_gain, counters)
    return _skip_waypoints(world, path, count, counters)
