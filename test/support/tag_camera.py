"""A camera and a tag, of which one is fixed and the other rides on a `TrueArm`."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from support.true_arm import DEGREE, pose
from sure_reach.calibration.recording import Recording

_JOINT_RATE = 100


def looking(eye, at):
    """A pose at `eye` whose z axis points to `at`."""
    way = np.subtract(at, eye)
    return pose(eye, Rotation.align_vectors([way], [[0, 0, 1]])[0].as_rotvec())


@dataclass
class TagCamera:
    """Rows are the tag's poses in the camera's frame. Each of the two faces along its z axis.

    With no turn noise, no limits of view and `orientations=False`, it is any tracker of a point.
    """

    arm: object
    mount: np.ndarray = field(default_factory=lambda: pose([0.03, 0.01, -0.045], [0, 1.2, 0.3]))
    fixed: np.ndarray = field(default_factory=lambda: looking([0.8, 0.3, 0.5], [0.1, 0, 0.15]))
    camera_on_hand: bool = False  # `mount`, in the tip's frame, is the tag's unless this is set
    noise: float = 0.002  # along each axis
    turn_noise: float = DEGREE  # about each axis
    scale: float = 1.0  # as when the tag's size is entered wrongly
    rate: float = 15.0
    delay: float = 0.0
    slant: float = np.pi  # a tag that is turned further from the camera is lost
    view: float = np.pi  # and so is one further from the camera's axis
    mirrored: float = 0.0  # the share of rows with the other of a flat tag's two likely poses
    bump: np.ndarray = field(default_factory=lambda: np.eye(4))  # of the fixed one, halfway
    orientations: bool = True

    def __post_init__(self):
        self._rng = np.random.default_rng([self.arm.seed, 3])

    def mounts(self, postures):
        """(postures, 4, 4), the true poses of what rides on the hand."""
        return self.arm.frames(postures)[:, -1] @ self.mount

    def moving(self, seconds=120, share=1.0):
        """Sine waves through that share of each joint's range."""
        count = len(self.arm.lower)
        speeds, phases = self._rng.uniform(0.15, 1, (2, count)), self._rng.uniform(0, 7, (2, count))

        def at(times):
            angles = times[:, None, None] * speeds + phases
            ways = np.sign((speeds * np.cos(angles)).sum(axis=1))
            return self.arm.spanning(share * np.sin(angles).mean(axis=1)), ways

        times, stamps = np.arange(0, seconds, 1 / _JOINT_RATE), np.arange(0, seconds, 1 / self.rate)
        return self._recording(times, at(times)[0], stamps, *at(stamps - self.delay))

    def resting(self, postures):
        """A row for each posture, without a clock. The arm goes straight from one to the next."""
        times = np.arange(len(postures), dtype=float)
        ways = np.sign(np.diff(postures, axis=0, prepend=postures[:1]))
        return self._recording(times, postures, times, postures, ways)

    def in_view(self, count, share=1.0):
        """Random postures in which the tag is seen."""
        postures = self.arm.anywhere(200 * count, self._rng, share)
        seen = postures[self._is_seen(self._tags(postures, self.fixed))]
        if len(seen) < count:
            raise ValueError("The camera hardly ever sees the tag.")
        return seen[:count]

    def _tags(self, postures, fixed):
        riding = self.mounts(postures)
        camera, tag = (riding, fixed) if self.camera_on_hand else (fixed, riding)
        return np.linalg.inv(camera) @ tag

    def _is_seen(self, tags):
        rays = _unit(tags[:, :3, 3])
        facing = -(rays * tags[:, :3, 2]).sum(axis=1)
        return (rays[:, 2] >= np.cos(self.view)) & (facing >= np.cos(self.slant))

    def _recording(self, times, readings, stamps, postures, ways):
        rng, count = self._rng, len(stamps)
        is_late = np.arange(count)[:, None, None] >= count / 2
        fixed = np.where(is_late, self.fixed @ self.bump, self.fixed)
        tags = self._tags(postures - ways * self.arm.backlash / 2, fixed)
        positions = self.scale * tags[:, :3, 3] + rng.normal(0, self.noise, (count, 3))
        # The other pose has the tag's normal mirrored in the line of sight.
        rays, normals = -_unit(tags[:, :3, 3]), tags[:, :3, 2]
        slants = np.arccos((rays * normals).sum(axis=1, keepdims=True).clip(-1, 1))
        is_mirrored = rng.random((count, 1)) < self.mirrored
        turns = (
            Rotation.from_rotvec(rng.normal(0, self.turn_noise, (count, 3)))
            * Rotation.from_rotvec(2 * slants * is_mirrored * _unit(np.cross(normals, rays)))
            * Rotation.from_matrix(tags[:, :3, :3])
        ).as_quat()
        is_lost = ~self._is_seen(tags)
        positions[is_lost], turns[is_lost] = np.nan, np.nan
        names, turns = tuple(self.arm.joint_names), turns if self.orientations else None
        return Recording(names, times, self.arm.encoded(readings), stamps, positions, "", turns)


def _unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
