"""An object in PyBullet while it can move, and which objects ever can."""

from collections.abc import Sequence

import numpy as np

from sure_reach.arm.poses import inverse
from sure_reach.body.kinematics import GRAVITY
from sure_reach.simulation.client import Client
from sure_reach.simulation.layout import Box, bounds_of, upright_bounds
from sure_reach.simulation.obstacles import Obstacles
from sure_reach.task.shapes.cloud import Boxes, Cloud
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.values import placed, pose_matrix

TOP_SPEED = 1.5  # m/s; any faster, a small thing would fall through a thin one
_WIDEST, _LONGEST = 0.12, 0.3  # metres
_BOARD = 0.25  # the greatest ratio of a board's thickness to its width
_MOST_PARTS = 100
_MASS = 0.05  # kilograms
_FRICTION = 1.0  # PyBullet multiplies it by the other's: 1 on the hand, and else 0.5
_RESTING = 0.002  # m/s, of any of its points
_FIRM = 1e4  # newtons


def is_loose(parts: Sequence[Primitive]) -> bool:
    """Whether it is small enough to be no furniture: a cube, a cup or a bottle, but no shelf."""
    if len(parts) > _MOST_PARTS or any(isinstance(part, Cloud | Boxes) for part in parts):
        return False
    thickness, width, length = np.sort(np.ptp(box_around(parts)[1], axis=0))
    is_board = thickness < _BOARD * width
    return bool(length <= _WIDEST or (length <= _LONGEST and width <= _WIDEST and not is_board))


def box_around(parts: Sequence[Primitive]) -> Box:
    """About its own centre, and turned like the first part."""
    poses = [pose_matrix(part.position, part.orientation) for part in parts]
    frame, back = poses[0].copy(), inverse(poses[0])
    boxes = [(back @ pose, bounds_of(part)) for pose, part in zip(poses, parts, strict=True)]
    ends = np.vstack([upright_bounds(box) for box in boxes])
    bounds = np.array([ends.min(axis=0), ends.max(axis=0)])
    frame[:3, 3] += frame[:3, :3] @ bounds.mean(axis=0)
    return frame, bounds - bounds.mean(axis=0)


class LooseBody:
    """A base with all the mass, and a link for each part."""

    def __init__(self, client: Client, obstacles: Obstacles, parts: Sequence[Primitive]) -> None:
        self._client, self._obstacles = client, obstacles
        frame, self._bounds = box_around(parts)
        self._parts = own = [placed(part, inverse(frame)) for part in parts]
        self.links, count = range(len(own)), len(own)
        self.id: int = client.createMultiBody(
            *(_MASS, -1, -1, frame[:3, 3], parts[0].orientation),
            linkMasses=[0.0] * count,
            linkCollisionShapeIndices=[obstacles.moving_shape(part) for part in own],
            linkVisualShapeIndices=[client.plain_look] * count,
            linkPositions=[part.position.tolist() for part in own],
            linkOrientations=[part.orientation.tolist() for part in own],
            linkInertialFramePositions=[[0, 0, 0]] * count,
            linkInertialFrameOrientations=[[0, 0, 0, 1]] * count,
            linkParentIndices=[0] * count,
            linkJointTypes=[client.JOINT_FIXED] * count,
            linkJointAxis=[[0, 0, 1]] * count,
        )
        squares = np.ptp(self._bounds, axis=0) ** 2 + 1e-6
        moments = _MASS * (squares.sum() - squares) / 12
        client.changeDynamics(self.id, -1, mass=_MASS, localInertiaDiagonal=moments.tolist())
        for link in self.links:
            client.changeDynamics(self.id, link, lateralFriction=_FRICTION)
        self._grip: tuple[int, int, Sequence[int]] | None = None

    @property
    def is_held(self) -> bool:
        return self._grip is not None

    def box(self) -> Box:
        return pose_matrix(*self._client.getBasePositionAndOrientation(self.id)), self._bounds

    def parts(self) -> list[Primitive]:
        pose = self.box()[0]
        return [placed(part, pose) for part in self._parts]

    def hover(self) -> None:
        """For one step it has no weight and no momentum, and goes only where it is pushed."""
        client = self._client
        client.resetBaseVelocity(self.id, [0, 0, 0], [0, 0, 0])
        centre = client.getBasePositionAndOrientation(self.id)[0]
        client.applyExternalForce(self.id, -1, [0, 0, _MASS * GRAVITY], centre, client.WORLD_FRAME)

    def fall(self) -> bool:
        """Whether it rests."""
        linear, angular = np.array(self._client.getBaseVelocity(self.id))
        if (speed := np.linalg.norm(linear)) > TOP_SPEED:
            self._client.resetBaseVelocity(self.id, linear * TOP_SPEED / speed, angular)
        return bool(speed + np.linalg.norm(angular) * self._bounds.max() < _RESTING)

    def hold(self, arm: int, wrist: int, hand: Sequence[int]) -> None:
        """Fix it to that link of the arm. The hand's own parts then pass through it."""
        client = self._client
        back = client.invertTransform(*client.getLinkState(arm, wrist, 0, 1)[:2])
        place, turn = client.multiplyTransforms(
            *back, *client.getBasePositionAndOrientation(self.id)
        )
        joint = client.createConstraint(
            arm, wrist, self.id, -1, client.JOINT_FIXED, [0, 0, 0], place, [0, 0, 0], turn
        )
        client.changeConstraint(joint, maxForce=_FIRM)
        self._grip = joint, arm, hand
        self._collide(arm, hand, False)

    def let_go(self) -> None:
        if self._grip is not None:
            (joint, arm, hand), self._grip = self._grip, None
            self._client.removeConstraint(joint)
            self._collide(arm, hand, True)

    def remove(self) -> None:
        self.let_go()
        self._obstacles.forget(self.id)
        self._client.removeBody(self.id)

    def _collide(self, arm: int, hand: Sequence[int], does: bool) -> None:
        for part in hand:
            for link in self.links:
                self._client.setCollisionFilterPair(arm, self.id, part, link, does)
