"""Measurements of physical arms: the error on rows that were not learned from, and its promise."""

from dataclasses import replace

import numpy as np
import pytest

import sure_reach as sr
from support.data import shared_data
from support.recorded_arms import RecordedArm
from support.truth import Truth


def recorded(name, tip="tool"):
    return RecordedArm.read(shared_data("recordings", name), tip=tip)


@pytest.mark.parametrize(("name", "most"), [("ur5", 0.0965e-3), ("wam", 2.865e-3)])
def test_a_tracked_arm_is_as_good_as_it_expects(name, most):
    arm = recorded(name)
    errors, expected = arm.errors(body := arm.learned())
    assert errors.mean() < most
    assert 0.4 < errors.mean() / expected.mean() < 1.3
    assert (errors > body.margins[0, -1]).sum() <= 2


def test_forty_rows_will_do():
    arm = recorded("ur5")
    trials = [arm.errors(arm.with_rows(40, seed).learned()) for seed in range(3)]
    error, expected = np.mean(trials, axis=(0, 2))
    assert error < 0.2e-3
    assert 0.4 < error / expected < 1.3


def test_touches_alone_will_do():
    arm = recorded("panda_touches", "ball_link")
    errors, _ = arm.errors(body := arm.learned())
    assert errors.mean() < 0.22e-3
    assert "neither the arm's scale" in str(body.report)


def test_the_urdf_is_also_judged_with_its_base_and_tool_fitted():
    report = recorded("ur5").learned().report
    assert 0.3e-3 < report.fitted_urdf_error < 0.8e-3
    assert np.mean(report.urdf_distances) > 0.02


def test_a_controllers_frame_is_named_and_then_accepted():
    urdf, rows = shared_data("arms/ur5/ur5_robot.urdf"), recorded("ur5").with_rows(200, 0).train
    arm = sr.load_arm(urdf, "tool0", collisions=False)
    rows = replace(rows, joint_names=arm.joint_names)
    with pytest.raises(sr.SureReachError, match=r"--tracker-frame base\b"):
        sr.learn(arm, rows, planner="tree")
    body = sr.learn(arm, rows, tracker_frame="base", planner="tree").body
    base = Truth(urdf, "tool0").link_poses(rows.postures[0])["base"]
    in_root = rows.hand_positions @ base[:3, :3].T + base[:3, 3]
    assert np.linalg.norm(body.hand_position(rows.postures) - in_root, axis=1).mean() < 1e-3
