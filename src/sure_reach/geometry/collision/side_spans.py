"""Covers of all the places of a link whose side joints stand anywhere within their spans.

The joint that moves it most is cut into steps, and each step is the hull of the link at its two
ends. A padding holds the arc between them, and what other joints add. Where that would be much, as
with a second arm that may be anywhere, a ball stands for the outer joints and the link.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sure_reach.arm.robot import Robot, TreeJoint
from sure_reach.arm.side_joints import Spans
from sure_reach.arrays import Floats

_HIGHEST_ARC = 0.001  # metres, unless that takes more than the most steps
_MOST_STEPS = 12
_SLIGHT = 1e-4  # metres that are cheaper to pad than to sweep


class Range(NamedTuple):
    """Joints with one leader go from their starts to their ends together."""

    leader: str
    start: float
    end: float


class Cover(NamedTuple):
    steps: list[Floats]  # each (1 or 2, 4, 4)
    padding: float
    is_ball: bool  # then the padding is all: it lies about the poses' origins


def side_ranges(robot: Robot, path: Sequence[TreeJoint], spans: Spans) -> list[Range]:
    ranges = []
    for joint in path:
        leader = robot.joints[joint.leader]
        span = spans.get(leader.name, (leader.lower, leader.upper))
        start, end = (joint.multiplier * at if joint.multiplier else 0.0 for at in span)
        if joint.kind != "prismatic" and abs(end - start) > 2 * math.pi:
            ranges.append(Range(f"all of {joint.name}", -math.pi, math.pi))
        elif math.isinf(end - start):
            ranges.append(Range(f"all of {joint.name}", joint.lower, joint.upper))
        else:
            ranges.append(Range(leader.name, start + joint.offset, end + joint.offset))
    return ranges


def reaches_of(path: Sequence[TreeJoint], ranges: Sequence[Range], extent: float) -> list[float]:
    """From each joint's origin, of what lies within `extent` of the last link's."""
    reaches = []
    for joint, (_, start, end) in zip(reversed(path), reversed(ranges), strict=True):
        extent += max(abs(start), abs(end)) * (joint.kind == "prismatic")
        reaches.append(extent)
        extent += math.hypot(*joint.origin[:3, 3].tolist())
    return reaches[::-1]


def cover_of(path: Sequence[TreeJoint], ranges: Sequence[Range], extent: float) -> Cover:
    """For a link at the end of `path`, in the frame of the link before it."""
    reaches = reaches_of(path, ranges, extent)
    cut, best, radius = len(path), _swept_joint(path, ranges, extent), 0.0
    excess = best[2] + extent / 2
    for index in range(1, len(path)):
        if ranges[index].start != ranges[index].end and reaches[index] < excess:
            offset = math.hypot(*path[index].origin[:3, 3].tolist())
            inner = _swept_joint(path[:index], ranges[:index], offset)
            if inner[2] + reaches[index] < excess:
                cut, best, radius, excess = index, inner, reaches[index], inner[2] + reaches[index]
    leader, count, padding = best
    poses = np.empty((count + 1, 4, 4))
    for step in range(count + 1):
        pose = np.eye(4)
        for joint, own in zip(path[:cut], ranges, strict=False):
            share = step / count if own.leader == leader else 0.5
            position = own.start + share * (own.end - own.start)
            pose = pose @ (joint.pose(position) if joint.moves else joint.origin)
        poses[step] = pose if cut == len(path) else pose @ path[cut].origin
    steps = [np.array(ends) for ends in pairwise(poses)] or [poses]
    return Cover(steps, padding + radius, cut < len(path))


def _swept_joint(
    path: Sequence[TreeJoint], ranges: Sequence[Range], extent: float
) -> tuple[str | None, int, float]:
    """The leader to sweep, if any, its number of steps, and the padding that all else needs."""
    throws: dict[str, float] = {}  # how far each leader moves a point from its middle place
    reaches = reaches_of(path, ranges, extent)
    for joint, own, reach in zip(path, ranges, reaches, strict=True):
        half = abs(own.end - own.start) / 2
        throw = half if joint.kind == "prismatic" else 2 * reach * math.sin(half / 2)
        throws[own.leader] = throws.get(own.leader, 0.0) + throw
    leader, padding = max(throws, key=throws.__getitem__), sum(throws.values())
    if throws[leader] < _SLIGHT:
        return None, 0, padding
    turn = slide = lever = 0.0
    for joint, own, reach in zip(path, ranges, reaches, strict=True):
        if own.leader == leader and joint.kind == "prismatic":
            slide += abs(own.end - own.start)
        elif own.leader == leader:
            turn, lever = turn + abs(own.end - own.start), max(lever, reach)
    arc = turn * (turn * lever + 2 * slide) / 8  # by a bound on the second derivative
    count = min(max(math.ceil(math.sqrt(arc / _HIGHEST_ARC)), 1), _MOST_STEPS)
    return leader, count, padding - throws[leader] + arc / count**2
