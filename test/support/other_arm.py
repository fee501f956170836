"""An arm and a tracker whose faults follow other formulas than the package's simulator."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation

from sure_reach.learning.recording import Recording

RATE = 100


@dataclass
class OtherArm:
    """Each joint is 1° and 1 mm off `arm`'s. The other faults are off by default."""

    arm: object
    seed: int = 0
    lag: float = 0.0  # the time constant of the tracker's smoothing
    backlash: float = 0.0  # taken up at once when a joint reverses
    gain: float = 0.0  # about the middle of the range
    sag: float = 0.0  # the hand drops with the square of its distance from the base
    wobble: float = 0.0  # an eccentric encoder, once per turn

    def __post_init__(self):
        rng, count = np.random.default_rng(self.seed), len(self.arm.joints)
        self._turns = Rotation.from_euler("xyz", rng.normal(0, 1, (count, 3)), degrees=True)
        self._shifts = rng.normal(0, 0.001, (count, 3))
        self._lower = np.where(self.arm.continuous, -np.pi, self.arm.lower)
        self._upper = np.where(self.arm.continuous, np.pi, self.arm.upper)
        anywhere = rng.uniform(self._lower, self._upper, (2000, count))
        self._stretch = np.hypot(*self._rigid_hands(anywhere)[:, :2].T).max()

    def hands(self, readings):
        """With each joint in the middle of its play."""
        angles = readings + self.gain * (readings - (self._lower + self._upper) / 2)
        hands = self._rigid_hands(angles + self.wobble * np.sin(2 * readings + 1))
        hands[:, 2] -= self.sag * (np.hypot(*hands[:, :2].T) / self._stretch) ** 2
        return hands

    def recording(self, every=4, noise=0.001, share_of_range=1.0):
        """Two minutes of sine waves, with every few readings a sighting, 2% of them outliers."""
        rng, count = np.random.default_rng([self.seed, 7]), len(self.arm.joints)
        times = np.arange(120 * RATE) / RATE
        speeds, phases = rng.uniform(0.15, 1.0, (2, count)), rng.uniform(0, 7, (2, count))
        waves = np.sin(times[:, None, None] * speeds + phases).mean(axis=1) * share_of_range
        readings = self._lower + (self._upper - self._lower) * (1 + waves) / 2
        hands = self.hands(readings - self.backlash / 2 * np.sign(np.gradient(readings, axis=0)))
        keep = self.lag / (self.lag + 1 / RATE)
        seen = lfilter([1 - keep], [1, -keep], hands - hands[0], axis=0)[::every] + hands[0]
        seen += rng.normal(0, noise, seen.shape)
        seen += rng.normal(0, 0.1, seen.shape) * (rng.random((len(seen), 1)) < 0.02)
        return Recording(self.arm.joint_names, times, readings, times[::every], seen)

    def errors(self, body):
        postures = self.arm.random_postures(1000, np.random.default_rng(99))
        return np.linalg.norm(body.hand_position(postures) - self.hands(postures), axis=1)

    def _rigid_hands(self, angles):
        points = np.tile(self.arm.tip_pose[:3, 3], (len(angles), 1))
        for index, joint in reversed(list(enumerate(self.arm.joints))):
            moves = np.outer(angles[:, index], joint.axis)
            slides = joint.kind == "prismatic"
            points = points + moves if slides else Rotation.from_rotvec(moves).apply(points)
            points = self._turns[index].apply(points @ joint.origin[:3, :3].T)
            points += joint.origin[:3, 3] + self._shifts[index]
        return points
