"""Measurements of physical arms, and how a body that was learned from some fares on the others."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

import sure_reach as sr
from sure_reach.arm.description import Arm
from sure_reach.calibration.recording import Recording, Touches


class RecordedArm(NamedTuple):
    arm: Arm
    train: Recording | Touches
    test: Recording | Touches
    options: dict  # of `sr.learn`

    @classmethod
    def read(cls, folder: Path, **options):
        """The folder has arm.urdf, train.csv and test.csv. An options.json may name the `tip`."""
        if (path := folder / "options.json").exists():
            options |= json.loads(path.read_text("utf-8"))
        arm = sr.load_arm(folder / "arm.urdf", options.pop("tip", None), collisions=False)
        rows = (sr.read_recording(folder / f"{part}.csv", arm) for part in ("train", "test"))
        return cls(arm, *rows, options)

    def learned(self):
        return sr.learn(self.arm, self.train, planner="tree", **self.options).body

    def with_rows(self, count, seed):
        """Some of a tracker's training rows, drawn at random."""
        train, times = self.train, np.arange(float(count))
        rows = np.sort(np.random.default_rng(seed).choice(len(train.postures), count, False))
        few = Recording(
            train.joint_names, times, train.postures[rows], times, train.hand_positions[rows]
        )
        return self._replace(train=few)

    def errors(self, body):
        """For each test row, in metres: the measured error, and the expected one."""
        postures = self.test.joints(self.arm.joint_names)
        if isinstance(self.test, Touches):
            tips, spots = body.hand_position(postures), np.array(self.test.spots)
            misses = tips - [tips[spots == spot].mean(axis=0) for spot in spots]
        else:
            misses = as_tracked(body, postures) - self.test.hand_positions
        return np.linalg.norm(misses, axis=1), body.expected_error(postures)


def as_tracked(body, postures):
    """Where the body expects its tracker to see the marker."""
    tracker = np.eye(4) if body.tracker_pose is None else body.tracker_pose
    return body.tracker_scale * (np.linalg.inv(tracker) @ body.marker_pose(postures))[:, :3, 3]
