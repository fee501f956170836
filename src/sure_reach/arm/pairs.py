"""Which links must be kept from touching each other, found by trying postures."""

from collections.abc import Callable
from functools import partial
from itertools import combinations

import numpy as np
from scipy.spatial.transform import Rotation

from sure_reach.arm.description import Arm
from sure_reach.arm.hulls import Hull, link_hulls
from sure_reach.arm.robot import Robot
from sure_reach.arm.touching import hulls_touch
from sure_reach.arrays import Bools, Floats

Pair = tuple[int, int]  # indices into Arm.links, the one nearer the root first
SegmentPoses = Callable[[Floats], Floats]

NEAR = 0.002  # metres
ALWAYS = 0.95  # the share of postures, as in MoveIt's setup assistant
FEW = 1500  # postures that tell how often a pair touches
MANY = 8000  # postures that tell that it never does
MOST_JOINTS_FOR_NEVER = 3  # across more, samples are too sparse to tell


class SampledPostures:
    """An arm's hulls at seeded postures, with a tenth of each joint's values at its limits."""

    def __init__(
        self, arm: Arm, hulls: dict[int, list[Hull]], segment_poses: SegmentPoses | None = None
    ) -> None:
        self._arm, self._hulls = arm, hulls
        rng = np.random.default_rng(0)
        postures = arm.random_postures(MANY, rng)
        ends = np.where(rng.random(postures.shape) < 0.5, arm.lower, arm.upper)
        at_end = (rng.random(postures.shape) < 0.1) & ~arm.continuous
        place = segment_poses or partial(_described_poses, arm)
        self.postures = np.where(at_end, ends, postures)
        self._frames = place(self.postures)
        self._poses: dict[tuple[int, int, int], Floats] = {}

    def joints_between(self, pair: Pair) -> int:
        return self._arm.links[pair[1]].segment - self._arm.links[pair[0]].segment

    def poses(self, pair: Pair, count: int = FEW) -> Floats:
        """The second link's segment in the first's."""
        one, other = (self._arm.links[link].segment for link in pair)
        if (one, other, count) not in self._poses:
            frames = self._frames[:count]
            self._poses[one, other, count] = np.linalg.inv(frames[:, one]) @ frames[:, other]
        return self._poses[one, other, count]

    def touching(self, pair: Pair, gap: float = 0.0, count: int = FEW) -> Bools:
        return hulls_touch(self._hulls[pair[0]], self._hulls[pair[1]], self.poses(pair, count), gap)

    def never_near(self, pair: Pair) -> bool:
        joints = self.joints_between(pair)
        counts = (100, FEW) if joints == 1 else (100, FEW, MANY)
        return joints <= MOST_JOINTS_FOR_NEVER and not any(
            self.touching(pair, NEAR, count).any() for count in counts
        )


def all_hulls(arm: Arm, robot: Robot) -> dict[int, list[Hull]]:
    """By index, for the links that have any."""
    hulls = {index: link_hulls(arm, link, robot) for index, link in enumerate(arm.links)}
    return {index: own for index, own in hulls.items() if own}


def moving_pairs(arm: Arm, robot: Robot, links: list[int]) -> list[Pair]:
    """The pairs that the chain moves against each other, less those that one joint connects."""
    indices = {arm.links[link].name: link for link in links}

    def mount(link: int) -> int | None:
        above = [joint.parent for joint in robot.joints_to(arm.links[link].name)]
        return next((indices[name] for name in reversed(above) if name in indices), None)

    mounts = {link: mount(link) for link in links}
    return [
        (one, other)
        for one, other in combinations(links, 2)
        if arm.links[other].segment - arm.links[one].segment > (mounts[other] == one)
    ]


def _described_poses(arm: Arm, postures: Floats) -> Floats:
    frames = np.tile(np.eye(4), (len(postures), len(arm.joints) + 1, 1, 1))
    for index, joint in enumerate(arm.joints):
        motions, amounts = frames[:, index + 1], postures[:, index, None] * joint.axis
        if joint.kind == "prismatic":
            motions[:, :3, 3] = amounts
        else:
            motions[:, :3, :3] = Rotation.from_rotvec(amounts).as_matrix()
        frames[:, index + 1] = frames[:, index] @ joint.origin @ motions
    return frames
