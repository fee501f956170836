"""Dynamic programming on a lattice of postures, along steps that are proven clear."""

import heapq
from typing import NamedTuple

import numpy as np

from sure_reach.arrays import Floats, Ints
from sure_reach.geometry.collision.continuous_check import CLEAR, obstruction
from sure_reach.geometry.collision.swept_clearance import World
from sure_reach.kernels import kernel


class Lattice(NamedTuple):
    """Nodes are numbered with the last joint running fastest."""

    axes: Floats  # (joints, most positions), padded
    counts: Ints
    moves: Ints  # (neighbours, joints), each -1, 0 or 1


class Wave(NamedTuple):
    """What is known so far. Work is counted in the collision kernel's surveys."""

    values: Floats  # each node's cost to a goal, inf where none has arrived
    onward: Ints  # its next node on that way, or -1 - the goal's index
    work: Ints  # (1,)
    culprit: Ints  # (1,), what blocked the step that was nearest to the start


@kernel(inline="always")
def _distance(first: Floats, second: Floats, costs: Floats) -> float:
    square = 0.0
    for joint in range(len(costs)):
        square += (costs[joint] * (first[joint] - second[joint])) ** 2
    return np.sqrt(square)


@kernel(inline="always")
def _fill_node(lattice: Lattice, node: int, place: Ints, posture: Floats) -> None:
    for joint in range(len(place) - 1, -1, -1):
        node, place[joint] = divmod(node, lattice.counts[joint])
        posture[joint] = lattice.axes[joint, place[joint]]


@kernel(inline="always")
def _neighbour(lattice: Lattice, place: Ints, move: int, posture: Floats) -> int:
    """The node that a move leads to, or -1 beyond the edge. Fills in its posture."""
    node = 0
    for joint in range(len(place)):
        index = place[joint] + lattice.moves[move, joint]
        if not 0 <= index < lattice.counts[joint]:
            return -1
        node, posture[joint] = node * lattice.counts[joint] + index, lattice.axes[joint, index]
    return node


@kernel()
def spread_wave(
    world: World,
    lattice: Lattice,
    costs: Floats,
    goals: Floats,
    surcharges: Floats,
    cells: Ints,
    start: int,
    greed: float,
    most_work: int,
    wave: Wave,
) -> bool:
    """Spread from the goals, each at a node of `cells`, and say whether that got to node `start`.

    Nodes take their turn by their value plus `greed` times their distance from the start. With a
    greed of up to 1 the way found is the lattice's cheapest.
    """
    joints, values = len(costs), wave.values
    place, done = np.empty(joints, np.int64), np.zeros(len(values), np.bool_)
    origin, here, there = np.empty(joints), np.empty(joints), np.empty(joints)
    _fill_node(lattice, start, place, origin)
    front = [
        (surcharges[goal] + greed * _distance(goals[goal], origin, costs), -1 - goal)
        for goal in range(len(goals))
    ]
    heapq.heapify(front)
    nearest = np.inf
    while front and wave.work[0] < most_work:
        node = heapq.heappop(front)[1]
        if node == start:
            return True
        if node < 0:
            _fill_node(lattice, cells[-1 - node], place, here)
            value = surcharges[-1 - node]
            for joint in range(joints):
                here[joint] = goals[-1 - node, joint]
        elif done[node]:
            continue
        else:
            _fill_node(lattice, node, place, here)
            value, done[node] = values[node], True
        for move in range(len(lattice.moves)):
            other = _neighbour(lattice, place, move, there)
            if other < 0 or done[other]:
                continue
            offer = value + _distance(here, there, costs)
            if offer < values[other] - 1e-9:
                left = _distance(there, origin, costs)
                culprit = obstruction(world, there, here, wave.work)
                if culprit == CLEAR:
                    values[other], wave.onward[other] = offer, node
                    heapq.heappush(front, (offer + greed * left, other))
                elif left < nearest:
                    nearest, wave.culprit[0] = left, culprit
    return False
