"""The target that RViz's handle stands for, and the turns that its rings offer."""

import numpy as np
from scipy.spatial.transform import Rotation

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of
from sure_reach.geometry.ik import IK
from sure_reach.geometry.postures import checker_at_rest
from sure_reach.task.targets import HandTarget
from sure_reach.viewer.rviz_drag import turn_between

_SEEDS = 31
_WEAK = 1e-3  # of a Jacobian's largest singular value
_SAME_BRANCH = 0.05  # radians of the hand's turn that it is worth to stay near the last posture


class TargetHandle:
    """Only its position counts until it `holds_orientation`.

    An arm that cannot turn its hand every way has fewer rings, and is sent the nearest orientation
    that it can take at that position.
    """

    def __init__(self, body: Body) -> None:
        self._body, self._space = body, workspace_of(body)
        self._seeds = body.arm.random_postures(_SEEDS, np.random.default_rng(0))
        jacobians = [_jacobian(Body.as_described(body.arm), seed) for seed in self._seeds]
        self._shifts = max(_rank(jacobian[:3]) for jacobian in jacobians)
        self._turns = max(map(_rank, jacobians)) - self._shifts
        self._checker = checker_at_rest(body)
        self._posture = self._seeds[0]
        self.pose: Floats | None = None
        self.holds_orientation = False

    @property
    def can_turn(self) -> bool:
        return self._turns > 0

    @property
    def target(self) -> HandTarget:
        assert self.pose is not None
        turn = Rotation.from_matrix(self.pose[:3, :3]).as_quat() if self.holds_orientation else None
        return HandTarget(self.pose[:3, 3], turn)

    @property
    def rings(self) -> Floats:
        """(rings, 3): the axes about which the hand can turn where it is, in the handle's frame."""
        if self._turns in (0, 3) or self.pose is None:
            return np.eye(3)[: self._turns]
        jacobian = _jacobian(self._body, self._posture)
        in_place = np.linalg.svd(jacobian[:3])[2][self._shifts :]
        axes = np.linalg.svd(jacobian[3:] @ in_place.T)[0].T[: self._turns]
        if self._turns == 2:  # one ring is the last joint's, as far as that can be
            angle = np.arctan2(*(axes @ jacobian[3:, -1])[::-1])
            axes = Rotation.from_euler("z", -angle).as_matrix()[:2, :2] @ axes
        return axes @ self.pose[:3, :3]

    def put_on(self, posture: Floats) -> None:
        self._posture, self.pose = posture, self._body.hand_pose(posture)

    def turn_like(self, posture: Floats) -> None:
        """So that a ring begins from the orientation that the planner has chosen."""
        if self.pose is not None and not self.holds_orientation:
            self._posture, self.pose = posture, _at(self.pose[:3, 3], self._body.hand_pose(posture))

    def move(self, position: Floats, turned: Floats | None = None) -> None:
        """With `turned`, a pose, it holds that orientation from now on."""
        assert self.pose is not None
        self.holds_orientation |= turned is not None and self.can_turn
        self.pose = _at(self._space.in_plane(position), self.pose if turned is None else turned)
        if self.holds_orientation and self._turns < 3:
            self._take_nearest(self.pose)

    def _take_nearest(self, pose: Floats) -> None:
        body, seeds = self._body, np.vstack([self._posture, self._seeds])
        compromises = IK(body, self.target.region(body).fitted_to(body)).attempt(seeds).postures
        there = IK(body, HandTarget(pose[:3, 3]).region(body).fitted_to(body))
        postures = there.solutions(there.attempt(np.vstack([compromises, self._posture])))
        postures = postures[self._checker.clearance(postures, 0.01) > 0]
        if len(postures):  # or else the planner says why not
            jumps = np.minimum(np.linalg.norm(postures - self._posture, axis=1), 1)
            costs = turn_between(body.hand_pose(postures), pose) + _SAME_BRANCH * jumps
            self._posture = postures[costs.argmin()]
            self.pose = _at(pose[:3, 3], body.hand_pose(self._posture))


def _at(position: Floats, turned: Floats) -> Floats:
    pose = turned.copy()
    pose[:3, 3] = position
    return pose


def _jacobian(body: Body, posture: Floats) -> Floats:
    """(6, joints): the hand's shifts, in units of the arm's length, and its turns."""
    poses, slides = body.segment_poses(posture)[1:], body.chain.prismatic[:, None]
    axes = np.einsum("jab,jb->ja", poses[:, :3, :3], body.chain.axes)
    levers = (body.hand_position(posture) - poses[:, :3, 3]) / max(body.arm.length, 0.01)
    return np.hstack([np.where(slides, axes, np.cross(axes, levers)), axes * ~slides]).T


def _rank(matrix: Floats) -> int:
    values = np.linalg.svd(matrix, compute_uv=False)
    return int(np.count_nonzero(values > _WEAK * values[0]))
