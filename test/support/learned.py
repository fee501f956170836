"""Arms to learn, and how far a learned body is from the true one."""

from dataclasses import replace
from functools import cache

import numpy as np

from support.arms import source
from support.data import shared_data
from sure_reach.arm.urdf import read_arm
from sure_reach.body.body import Body
from sure_reach.calibration.fit import fit_body
from sure_reach.calibration.setup import Setup
from sure_reach.simulation.babbling import babble
from sure_reach.simulation.imperfections import Imperfections, true_body

NOISY = Imperfections(turn_error=np.radians(1), shift_error=1e-3, noise=1e-3, outliers=0.02)
_SHARED = {
    "ur5": ("ur5/ur5_robot.urdf", "tool0"),
    "gen3": ("kinova_gen3/gen3_2f85.urdf", "gen3_end_effector_link"),
    "rrbot": ("rrbot_xacro/rrbot.expanded.urdf", "tool_link"),
    "stretch": (
        "stretch_se3/stretch_description_SE3_eoa_wrist_dw3_tool_sg3.urdf",
        "link_grasp_center",
    ),
}


@cache
def bare_arm(name):
    """Without collision shapes, which are slow to read."""
    if name in _SHARED:
        return read_arm(shared_data("arms", _SHARED[name][0]), _SHARED[name][1], collisions=False)
    return read_arm(*source(name), collisions=False)


@cache
def scene_arm(name):
    folder = shared_data("scenes", name)
    tip = {"panda": "panda_grasptarget", "ur5": "robotiq_85_base_link"}[name]
    return read_arm(folder / f"{name}_spherized.urdf", tip, srdf=folder / f"{name}.srdf")


def learned(arm, samples=1000, seed=0, **faults):
    """The learned body and the true one."""
    imperfections = replace(NOISY, **faults)
    truth = true_body(arm, imperfections, seed)
    recording = babble(truth, imperfections, samples=samples, seed=seed)
    return fit_body(arm, recording, Setup(truth.tracker_frame)), truth


def _frames(body, arm, poses=Body.segment_poses):
    """At postures that were not recorded, and in the tracker's frame if there is one."""
    frames = poses(body, arm.random_postures(300, np.random.default_rng(99)))
    return frames if body.tracker_pose is None else np.linalg.inv(body.tracker_pose) @ frames


def hand_errors(body, truth):
    learned, true = (_frames(one, truth.arm, Body.hand_pose)[:, :3, 3] for one in (body, truth))
    return np.linalg.norm(learned - true, axis=1)


def link_errors(body, truth):
    """(postures, joints): the worst of each moving link's spheres, or of points 5 cm about it."""
    arm, differences, worst = body.arm, _frames(body, truth.arm) - _frames(truth, truth.arm), []
    for segment in range(1, len(arm.joints) + 1):
        points = 0.05 * np.eye(3)
        if arm.spheres is not None:
            points = arm.spheres.centres[
                [arm.links[k].segment == segment for k in arm.spheres.links]
            ]
        misses = differences[:, segment] @ np.column_stack([points, np.ones(len(points))]).T
        worst.append(np.linalg.norm(misses, axis=1).max(axis=1))
    return np.transpose(worst)
