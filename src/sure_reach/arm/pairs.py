"""Which links must be kept from touching each other, found by trying postures."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache, lru_cache
from itertools import combinations

import numpy as np
from scipy.spatial.distance import cdist

from sure_reach.arm.description import Arm, HullTree
from sure_reach.arm.documents import LinkPairs
from sure_reach.arm.poses import inverse, motions, moved
from sure_reach.arm.side_joints import robot_of, side_joints_of
from sure_reach.arm.touching import tree_gaps
from sure_reach.arrays import Bools, Floats, Ints

Pair = tuple[int, int]  # indices into Arm.links, the one nearer the root first
SegmentPoses = Callable[[Floats], Floats]

NEAR = 0.002  # metres
ALWAYS = 0.95  # the share of postures, as in MoveIt's setup assistant
GLANCE = 100  # postures that tell what holds at nearly all
FEW = 1500  # postures that tell how often a pair touches
_MANY = 8000  # postures that tell that it never does
_MOST_JOINTS_FOR_NEVER = 3  # across more, samples are too sparse to tell
_RARELY = 0.01
_OTHER_TURN = 0.2  # radians


class SampledPostures:
    """An arm's links at seeded postures, with a tenth of each joint's values at its limits.

    Side joints range over their travel too, unless `sides_rest`. `segment_poses` maps
    (count, joints) postures to a learned body's (count, segments, 4, 4) poses.
    """

    def __init__(
        self, arm: Arm, segment_poses: SegmentPoses | None = None, sides_rest: bool = False
    ) -> None:
        self.arm, self._robot, sides = arm, robot_of(arm), side_joints_of(arm)
        rng = np.random.default_rng(0)
        self._positions = {at.name: _positions(at.lower, at.upper, rng) for at in arm.joints}
        self._positions |= {at.name: _positions(at.lower, at.upper, rng) for at in sides.values()}
        for name, joint in sides.items() if sides_rest else ():
            self._positions[name][:] = self._robot.rest_position(joint)
        postures = np.column_stack([self._positions[name] for name in arm.joint_names])
        self._segments = segment_poses(postures) if segment_poses else self._described()
        # Many links may share a segment, so what holds for all of them is worked out once.
        firsts: dict[int, int] = {}
        self._carriers = [
            firsts.setdefault(link.segment, index) if link.rigid else index
            for index, link in enumerate(arm.links)
        ]
        self._between, self._hulls = lru_cache(64)(self._carried), cache(self._hulls_in_segment)

    def _described(self) -> Floats:
        frames = [np.tile(np.eye(4), (_MANY, 1, 1))]
        for joint in self.arm.joints:
            motion = motions(joint.axis, self._positions[joint.name], joint.kind == "prismatic")
            frames.append(frames[-1] @ joint.origin @ motion)
        return np.stack(frames, axis=1)

    def frames(self, index: int, count: int) -> Floats:
        """(count, 4, 4): a link in the root frame."""
        link = self.arm.links[index]
        frames = self._segments[:count, link.segment]
        if link.rigid:
            return frames @ link.pose_in_segment
        path = self._robot.joints_to(link.name)
        if link.segment:
            path = path[
                path.index(self._robot.joints[self.arm.joint_names[link.segment - 1]]) + 1 :
            ]
        for joint in path:
            frames = frames @ joint.origin
            if joint.moves:
                leads = self._positions.get(joint.leader, np.zeros(count))[:count]
                amounts = joint.multiplier * leads + joint.offset
                frames = frames @ motions(joint.axis, amounts, joint.kind == "prismatic")
        return frames

    def poses(self, pair: Pair, count: int = FEW) -> Floats:
        """The second link in the first's frame."""
        return inverse(self.frames(pair[0], count)) @ self.frames(pair[1], count)

    def segment_poses(self, pair: Pair, count: int) -> Floats:
        """Likewise for their segments' frames. That of a link on a side joint moves with it."""
        return self._between(self._carriers[pair[0]], self._carriers[pair[1]], count)

    def _carried(self, one: int, other: int, count: int) -> Floats:
        inner, outer = (self.arm.links[link].pose_in_segment for link in (one, other))
        return inner @ self.poses((one, other), count) @ inverse(outer)

    def _hulls_in_segment(self, index: int) -> HullTree:
        link = self.arm.links[index]
        assert link.hulls is not None
        return replace(link.hulls, corners=moved(link.hulls.corners, link.pose_in_segment))

    def gaps(self, pair: Pair, enough: float, count: int = FEW) -> Floats:
        """Between the links' hulls, from 0 to `enough`."""
        one, other = map(self._hulls, pair)
        return tree_gaps(one, other, self.segment_poses(pair, count), enough)

    def touching(self, pair: Pair, count: int = FEW) -> Bools:
        return self.gaps(pair, 1e-9, count) <= 0

    def always_touch(self, pair: Pair) -> bool:
        return bool(self.touching(pair, GLANCE).mean() >= ALWAYS)

    def never_touch(self, pair: Pair) -> bool:
        """Whether they stay `NEAR` apart, or have a least gap that is as even as a bearing's."""
        joints = len(joints_between(self.arm, pair))
        if joints > _MOST_JOINTS_FOR_NEVER or self.touching(pair).any():
            return False
        gaps = self.gaps(pair, 2 * NEAR, FEW if joints == 1 else _MANY)
        return bool(gaps.min() > min(NEAR, np.quantile(gaps, _RARELY) / 2))


def _positions(lower: float, upper: float, rng: np.random.Generator) -> Floats:
    if not np.isfinite(lower):
        return rng.uniform(-np.pi, np.pi, _MANY)
    return lower + (upper - lower) * rng.uniform(-0.055, 1.055, _MANY).clip(0, 1)


def link_gaps(arm: Arm, pair: Pair, poses: Floats, enough: float) -> Floats:
    one, other = (arm.links[link].hulls for link in pair)
    assert one is not None and other is not None
    return tree_gaps(one, other, poses, enough)


def joints_between(arm: Arm, pair: Pair) -> set[str]:
    """Those that move two links against each other. A mimic counts as its leader."""
    one, other = (set(robot_of(arm).joints_to(arm.links[link].name)) for link in pair)
    return {joint.leader for joint in one ^ other if joint.moves}


def moving_pairs(arm: Arm) -> list[Pair]:
    """The pairs that the arm's joints move against each other, less those that one connects."""
    robot, names = robot_of(arm), set(arm.joint_names)
    solid = {link.name: index for index, link in enumerate(arm.links) if link.collisions}
    drives, mounts = {}, {}
    for name, link in solid.items():
        path = robot.joints_to(name)
        drives[link] = {joint for joint in path if joint.moves and joint.leader in names}
        mounts[link] = next((solid[at.parent] for at in reversed(path) if at.parent in solid), None)
    return [
        (one, other)
        for one, other in combinations(solid.values(), 2)
        if len(drives[one] ^ drives[other]) > (mounts[other] == one)
    ]


def checked_pairs(arm: Arm, allowed: LinkPairs) -> Ints:
    """For an arm with hulls and spheres. `allowed` holds an SRDF's pairs, if there is one."""
    sampled, at_rest = SampledPostures(arm), SampledPostures(arm, sides_rest=True)

    def needs_checking(pair: Pair) -> bool:
        links = [arm.links[link] for link in pair]
        if frozenset(link.name for link in links) in allowed or sampled.always_touch(pair):
            return False
        if any(link.segment and not link.rigid for link in links) and at_rest.always_touch(pair):
            return False
        # Where a check takes little time, it is left out only on the best of evidence.
        is_sure = not allowed and len(joints_between(arm, pair)) < _MOST_JOINTS_FOR_NEVER
        return (not is_sure and _spheres_rarely_meet(sampled, pair)) or not sampled.never_touch(
            pair
        )

    return pair_array([pair for pair in moving_pairs(arm) if needs_checking(pair)])


def learned_pairs(arm: Arm, segment_poses: SegmentPoses, checked: Collection[Pair]) -> set[Pair]:
    """Further pairs, which touch only in a learned body, as when a joint turns the other way."""
    described, learned = SampledPostures(arm), SampledPostures(arm, segment_poses)
    return {
        pair
        for pair in moving_pairs(arm)
        if pair not in checked
        and not described.always_touch(pair)
        and learned.touching(pair).any()
        and not described.touching(pair).any()
        and not only_graze(pair, described, learned)
    }


def only_graze(pair: Pair, described: SampledPostures, learned: SampledPostures) -> bool:
    """Whether links sit so close at every posture that a small error alone makes them touch."""
    turns = (learned.poses(pair, GLANCE) - described.poses(pair, GLANCE))[:, :3, :3]
    is_close = (described.gaps(pair, 5 * NEAR, GLANCE) < 5 * NEAR).mean() >= ALWAYS
    return bool(is_close and np.abs(turns).max() < _OTHER_TURN)


def pair_array(pairs: Collection[Pair]) -> Ints:
    return np.array(sorted(pairs), dtype=np.int64).reshape(-1, 2)


def _spheres_rarely_meet(sampled: SampledPostures, pair: Pair) -> bool:
    spheres = sampled.arm.spheres
    assert spheres is not None
    these, those = (spheres.links == link for link in pair)
    places = moved(spheres.centres[those], sampled.segment_poses(pair, GLANCE))
    gaps = cdist(places.reshape(-1, 3), spheres.centres[these]) - spheres.radii[these]
    return bool((gaps.reshape(GLANCE, those.sum(), -1) >= spheres.radii[those, None] + NEAR).all())
