"""Bodies learned from recordings, against the truth that the learner never saw."""

from dataclasses import replace

import numpy as np
import pytest

from support.learned import NOISY, bare_arm, hand_errors, learned, link_errors, scene_arm
from support.other_arm import OtherArm
from sure_reach.arm.poses import moved, pose_of
from sure_reach.body.body import Body
from sure_reach.calibration.fit import fit_body
from sure_reach.calibration.recording import Recording
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.simulation.babbling import babble
from sure_reach.simulation.imperfections import true_body

SLOPPY = {"lag": 0.05, "backlash": np.radians(1), "gain_error": 0.01, "sag": 0.01}


def row_of(body, part, quantity):
    (row,) = (d for d in body.report.differences if (d.part, d.quantity) == (part, quantity))
    return row


@pytest.mark.parametrize("name", ["bundled", "so101", "panda", "gen3", "stretch", "rrbot"])
def test_the_hand_is_learned_and_its_error_is_known(name):
    other = OtherArm(bare_arm(name))
    body = fit_body(other.arm, other.recording(every=12))
    error = other.errors(body).mean()
    assert error < 5e-4 < 0.1 * other.errors(Body.as_described(other.arm)).mean()
    assert 0.6 * error < body.hand_error < 3 * error
    assert body.report.held_out_error == pytest.approx(1.6e-3, rel=0.1)  # the noise alone
    assert 5 < body.report.outliers < 40


def test_effects_that_are_not_there_are_left_out():
    body, _ = learned(bare_arm("panda"))
    assert (body.chain.gains == 1).all()
    assert not (body.tracker_lag or body.backlash.any() or body.chain.compliances.any())
    assert not body.chain.droop.any()


def test_lag_backlash_gain_and_sag_are_learned_together():
    body, truth = learned(bare_arm("panda"), samples=3000, **SLOPPY)
    assert hand_errors(body, truth).mean() < 5e-4
    assert body.tracker_lag == pytest.approx(0.05, abs=1e-3)
    np.testing.assert_allclose(body.backlash[:6], truth.backlash[:6], atol=2e-3)
    np.testing.assert_allclose(body.chain.gains[:6], truth.chain.gains[:6], atol=1e-3)
    assert (body.backlash[6], body.chain.gains[6]) == (0, 1)  # the marker is on that axis
    assert not body.chain.droop.any()  # the joints explain all of it


@pytest.mark.parametrize(
    ("fault", "most"),
    [
        ({"lag": 0.05}, 3e-4),
        ({"backlash": 0.017}, 3e-4),
        ({"gain": 0.01}, 3e-4),
        ({"sag": 0.01, "sag_form": "other masses"}, 5e-4),
    ],
)
def test_effects_help_where_they_follow_another_formula(fault, most):
    other = OtherArm(bare_arm("panda"), **fault)
    body = fit_body(other.arm, other.recording())
    assert other.errors(body).mean() < most
    assert next(iter(fault)) in body.report.notes[0].partition("besides the geometry")[2]


def test_what_the_model_cannot_learn_counts_as_its_error():
    other = OtherArm(bare_arm("panda"), wobble=0.003)
    body = fit_body(other.arm, other.recording())
    assert body.hand_error == pytest.approx(other.errors(body).mean(), rel=0.3)
    assert "neither noise" in str(body.report)


@pytest.mark.parametrize(
    ("name", "faults"),
    [
        ("bundled", {"flipped": ("shoulder", "wrist"), "zero_errors": {"wrist": np.pi / 2}}),
        ("so101", {"flipped": ("shoulder_lift", "elbow_flex"), "zero_errors": {"elbow_flex": 0.3}}),
        ("so101", {"flipped": ("wrist_roll",), "length_errors": {"elbow_flex": 0.02}}),
        ("panda", {"zero_errors": {"panda_joint1": -np.pi / 2, "panda_joint2": np.pi}}),
        ("panda", {"flipped": ("panda_joint4",), "length_errors": {"panda_joint7": 0.05}}),
        ("panda", {"flipped": ("panda_joint7",), "marker_offset": (0.03, -0.02, 0.04)}),
        ("stretch", {"flipped": ("joint_arm_l2", "joint_wrist_yaw")}),
    ],
)
def test_blunders_in_the_urdf_are_learned_with_the_links_in_their_places(name, faults):
    body, truth = learned(bare_arm(name), **faults)
    assert hand_errors(body, truth).mean() < 5e-4
    assert link_errors(body, truth).mean(axis=0).max() < 0.006
    flipped = {row.part for row in body.report.differences if row.note == "flipped sign"}
    assert flipped == set(faults.get("flipped", ()))


def test_a_wrong_axis_is_learned():
    arm = bare_arm("panda")
    truth = true_body(arm, NOISY)
    truth.chain.axes[3] = [1.0, 0.0, 0.0]
    body = fit_body(arm, babble(truth, NOISY))
    assert hand_errors(body, truth).mean() < 5e-4
    assert (link_errors(body, truth).mean(axis=0) < body.margins[0, 1:] + 0.002).all()


def test_a_cameras_frame_is_learned_and_the_first_joint_stays():
    camera = pose_of([1.0, -0.4, 0.8], [2.5, 0.3, -1.0])
    body, truth = learned(bare_arm("panda"), tracker_pose=camera, flipped=("panda_joint3",))
    assert hand_errors(body, truth).mean() < 5e-4
    np.testing.assert_array_equal(body.chain.origins[0], body.arm.joints[0].origin)
    np.testing.assert_allclose(body.tracker_pose, camera, atol=0.06)
    assert "cannot fix" in row_of(body, "panda_joint1", "zero").note


def test_a_marker_on_the_last_axis_leaves_its_zero_and_says_so():
    body, _ = learned(bare_arm("panda"))
    zero = row_of(body, "panda_joint7", "zero")
    assert (zero.value, zero.uncertainty) == (0, np.inf)
    assert "axis of panda_joint7" in str(body.report)
    assert "cannot fix" in body.report.table()
    assert 0.005 < body.hand_turn_error < 0.05


def test_readings_of_continuous_joints_may_wrap():
    arm, faults = bare_arm("rrbot"), replace(NOISY, lag=0.05)
    truth = true_body(arm, faults)
    recording = babble(truth, faults, joint_rate=30)
    wrapped = replace(recording, postures=recording.postures % (2 * np.pi))
    body = fit_body(arm, wrapped)
    assert hand_errors(body, truth).mean() < 5e-4
    assert body.report.outliers < 35


def test_unrelated_postures_need_no_movement_between_them():
    other, rng = OtherArm(bare_arm("panda")), np.random.default_rng(0)
    postures, times = other.arm.random_postures(300, rng), np.arange(300.0) * 10
    seen = other.hands(postures) + rng.normal(0, 1e-3, (300, 3))
    body = fit_body(other.arm, Recording(other.arm.joint_names, times, postures, times, seen))
    assert other.errors(body).mean() < 6e-4


def test_a_narrow_recording_is_less_sure_of_the_whole_range():
    other = OtherArm(bare_arm("panda"))
    wide, narrow = (fit_body(other.arm, other.recording(share_of_range=s)) for s in (1.0, 0.15))
    error = other.errors(narrow).mean()
    assert 5 * wide.hand_error < 0.6 * error < narrow.hand_error < 3 * error
    assert narrow.margins[0, -1] > 1.5 * wide.margins[0, -1]
    assert "under half of the range" in str(narrow.report)


def test_margins_cover_the_links_and_are_tight():
    pairs = [learned(scene_arm("panda"), seed=seed) for seed in range(5)]
    covered = [link_errors(body, truth) <= body.margins[0, 1:] for body, truth in pairs]
    assert np.mean(covered) > 0.95
    margins = np.mean([body.margins[0, 1:] for body, _ in pairs], axis=0)
    assert 0.0015 < margins.min() < margins[:-1].max() < 0.004
    assert margins[-1] < 0.0055  # its zero cannot be seen


def test_a_pair_gets_no_margin_from_joints_that_move_both():
    arm = bare_arm("panda")
    other = OtherArm(arm)
    body = fit_body(arm, other.recording(share_of_range=0.1))
    assert body.margins[6, 5] == body.margins[5, 6] < 0.6 * body.margins[0, 6]


def test_links_that_are_close_by_build_stay_legal():
    arm = scene_arm("ur5")
    body, _ = learned(arm)
    postures = arm.random_postures(400, np.random.default_rng(0))
    before, after = (
        np.mean([CollisionChecker(one, ()).is_clear(posture) for posture in postures])
        for one in (Body.as_described(arm), body)
    )
    assert after > 0.9 * before
    assert body.margins[2, 0] < 0.002 < body.margins[0, 2]


def test_positions_in_a_frame_of_the_urdf_are_moved_to_the_root():
    arm = bare_arm("ur5")
    truth = true_body(arm, NOISY)
    recording = babble(truth, NOISY)
    (base,) = (link.pose_in_segment for link in arm.links if link.name == "base")
    seen = moved(recording.hand_positions, np.linalg.inv(base))
    body = fit_body(arm, replace(recording, hand_positions=seen, hand_frame="base"))
    assert hand_errors(body, truth).mean() < 5e-4
