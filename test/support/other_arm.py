"""An arm and a tracker whose faults follow other formulas than the package's simulator."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation

from support.sag_forms import SAG_FORMS
from sure_reach.calibration.recording import Recording

RATE = 100


@dataclass
class OtherArm:
    """Each joint is 1° and 1 mm off `arm`'s. The other faults are off by default."""

    arm: object
    seed: int = 0
    lag: float = 0.0  # the time constant of the tracker's smoothing
    backlash: float = 0.0  # taken up at once when a joint reverses
    gain: float = 0.0  # about the middle of the range
    sag: float = 0.0  # how far the hand moves, where that is worst
    wobble: float = 0.0  # an eccentric encoder, once per turn
    sag_form: str = "reach squared"

    def __post_init__(self):
        rng, count = np.random.default_rng(self.seed), len(self.arm.joints)
        self._turns = Rotation.from_euler("xyz", rng.normal(0, 1, (count, 3)), degrees=True)
        self._shifts = rng.normal(0, 0.001, (count, 3))
        self._lower = np.where(self.arm.continuous, -np.pi, self.arm.lower)
        self._upper = np.where(self.arm.continuous, np.pi, self.arm.upper)
        anywhere = rng.uniform(self._lower, self._upper, (2000, count))
        self._sags = SAG_FORMS[self.sag_form]
        self._worst = np.linalg.norm(self._sags(*self._skeleton(anywhere)), axis=1).max()

    def hands(self, readings):
        """With each joint in the middle of its play."""
        angles = readings + self.gain * (readings - (self._lower + self._upper) / 2)
        points, axes = self._skeleton(angles + self.wobble * np.sin(2 * readings + 1))
        return points[:, -1] + self.sag / self._worst * self._sags(points, axes)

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

    def _skeleton(self, angles):
        """The rigid arm's joints and hand, and the axes that it turns about."""
        turn, place = np.tile(np.eye(3), (len(angles), 1, 1)), np.zeros((len(angles), 3))
        points, axes = [], []
        for index, joint in enumerate(self.arm.joints):
            place = place + turn @ (joint.origin[:3, 3] + self._shifts[index])
            turn = turn @ self._turns[index].as_matrix() @ joint.origin[:3, :3]
            axis, slides = turn @ joint.axis, joint.kind == "prismatic"
            if slides:
                place = place + axis * angles[:, index, None]
            else:
                turn = (
                    turn @ Rotation.from_rotvec(np.outer(angles[:, index], joint.axis)).as_matrix()
                )
            points.append(place)
            axes.append(axis * (not slides))
        points.append(place + turn @ self.arm.tip_pose[:3, 3])
        return np.stack(points, axis=1), np.stack(axes, axis=1)
