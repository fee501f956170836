"""Recordings that invite a wrong model. Each is refused, learned rightly, or covered."""

from dataclasses import replace

import numpy as np
import pytest

import sure_reach as sr
from support.arms import pair_names, public_arm, source
from support.data import shared_data
from support.learned import bare_arm
from support.sphere_truth import dense
from support.tag_camera import TagCamera
from support.true_arm import DEGREE, TrueArm, pose
from sure_reach.calibration.fit import fit_body
from sure_reach.calibration.setup import Setup


def tracker(truth, marker=(0, 0, 0), **changes):
    """Of a point, in the root frame."""
    usual = {"fixed": np.eye(4), "noise": 5e-4, "orientations": False}
    return TagCamera(truth, pose(marker), **usual | changes)


def test_a_hand_that_never_tilts_is_refused_with_a_cameras_frame():
    truth = TrueArm(*source("panda"), turn_error=0.2 * DEGREE)
    postures = truth.anywhere(200, np.random.default_rng(0), share=0.4)
    postures[:, [2, 4]], postures[:, 5] = 0.0, postures[:, 1] - postures[:, 3]
    postures += np.random.default_rng(1).normal(0, 0.02, postures.shape)
    recording = tracker(truth, [0.03, 0, 0.088]).resting(postures)
    with pytest.raises(sr.SureReachError, match="tilted by 30°"):
        fit_body(bare_arm("panda"), recording, Setup("camera"))


@pytest.mark.parametrize("scale", [1.0, 1.03, 0.95, 1.25])
def test_a_wrong_scale_is_the_trackers(scale):
    truth = TrueArm(*source("panda"))
    body = fit_body(bare_arm("panda"), tracker(truth, scale=scale).moving(40))
    assert body.tracker_scale == pytest.approx(scale, abs=0.005)
    assert truth.tip_errors(body).mean() < min(body.margins[0, -1], 0.004)
    assert ("The tracker's lengths" in str(body.report)) == (scale != 1)


@pytest.mark.parametrize("camera_on_hand", [False, True])
def test_a_tag_of_the_wrong_size_still_places_the_fingertips(camera_on_hand):
    truth = TrueArm(*source("so101"), 3)
    recording = TagCamera(truth, scale=1.03, camera_on_hand=camera_on_hand).moving(60)
    body = fit_body(bare_arm("so101"), recording, Setup("fixed", camera_on_hand, "tip"))
    assert truth.tip_errors(body, rigid_fit=True).mean() < 0.0015


@pytest.fixture(scope="module")
def turned_hand():
    truth = TrueArm(*source("panda"), 1, zeros={"panda_joint7": 45 * DEGREE})
    return truth, tracker(truth, [0.05, 0, -0.03]).moving(40)


@pytest.mark.parametrize(("known", "is_safe"), [([], True), (["last-zero"], False)])
def test_an_open_last_zero_is_covered_until_the_user_settles_it(turned_hand, known, is_safe):
    truth, recording = turned_hand
    model = sr.learn(public_arm("panda"), recording, known=known)
    pairs, clearances = [tuple(pair) for pair in pair_names(model.arm)], []
    for start, goal in model.arm.random_postures(40, np.random.default_rng(0)).reshape(20, 2, -1):
        ball = sr.terms.Sphere(model.body.hand_position((start + goal) / 2), radius=0.1)
        try:
            path = sr.plan(model, start, sr.PostureTarget(goal), [ball]).path
        except sr.SureReachError:
            continue
        clearances += [
            min(truth.obstacle_clearance(at, [ball]), truth.self_clearance(at, pairs, None, 0))
            for at in dense(path, 0.1)
        ]
    assert len(clearances) > 200
    if is_safe:
        with pytest.raises(sr.SureReachError, match="cannot hold an object"):
            sr.plan(model, path[0], sr.PostureTarget(path[-1]), [sr.terms.Held([ball])])
    assert (min(clearances) >= 0) == is_safe
    assert (model.body.hand_turn_error > 20 * DEGREE) == is_safe
    assert model.arm.upper[-1] < truth.upper[-1] + 0.01


def test_an_open_last_zero_promises_no_turn_about_that_axis(turned_hand):
    model = sr.learn(bare_arm("panda"), turned_hand[1])
    start, place = [0, -0.3, 0, -2, 0, 1.8, 0], [0.45, 0.1, 0.3]
    for orientation in ([1, 0, 0, 0], sr.Pointing([0, 0, -1], axis=[1, 0, 0])):
        with pytest.raises(sr.SureReachError, match="--known last-zero"):
            sr.plan(model, start, sr.HandTarget(place, orientation))
    assert sr.plan(model, start, sr.HandTarget(place, sr.Pointing([0, 0, -1]))).error < 1e-4
    with pytest.raises(sr.SureReachError, match="not with that orientation"):
        sr.plan(model, start, sr.HandTarget([0.85, 0, 0.4], sr.Pointing([0, 0, -1])))


@pytest.mark.parametrize("zero", [0, 20])
def test_a_marker_beside_the_tip_does_not_turn_the_last_link(zero):
    urdf = shared_data("arms/open_manipulator_x/open_manipulator_x.expanded.urdf")
    truth = TrueArm(urdf, "end_effector_link", turn_error=0.003, zeros={"joint4": zero * DEGREE})
    arm = sr.load_arm(urdf, "end_effector_link", collisions=False)
    body = fit_body(arm, tracker(truth, [-0.01, 0, 0.04]).moving(40, 0.5), Setup(hand="tip"))
    assert truth.tip_errors(body).mean() < (body.hand_error if zero else 0.003)
    assert body.open_turn > 45 * DEGREE


@pytest.mark.parametrize(
    ("setup", "cause"),
    [
        (Setup("panda_link3"), "panda_link3 moves"),
        (Setup("panda_link0", True), "a frame of its own"),
        (Setup("tag", "panda_link0"), "must ride on the hand"),
        (Setup(known=["marker-turn"]), "no orientations"),
    ],
)
def test_options_that_cannot_hold_are_refused(turned_hand, setup, cause):
    with pytest.raises(sr.SureReachError, match=cause):
        fit_body(bare_arm("panda"), turned_hand[1], setup)


def test_a_pose_settles_the_last_zero_if_the_marker_is_square(turned_hand):
    truth, setup = turned_hand[0], Setup(hand="tip", known=["marker-turn"])
    recording = tracker(truth, [0.05, 0, -0.03], orientations=True).moving(40)
    body, postures = fit_body(bare_arm("panda"), recording, setup), recording.postures[::200]
    assert np.abs(body.hand_pose(postures) - truth.frames(postures)[:, -1]).max() < 0.05
    assert body.hand_turn_error < 3 * DEGREE


def assert_within_stops(arm, truth):
    assert (arm.lower > truth.lower - 0.01).all() and (arm.upper < truth.upper + 0.01).all()
    assert (arm.upper - arm.lower > (truth.upper - truth.lower) / 2).all()


def test_limits_stay_within_the_stops_of_another_calibration():
    truth = TrueArm(*source("so101"), turn_error=0)
    old = sr.load_arm(shared_data("arms/so101/so101_old_calib.urdf"), "gripper", collisions=False)
    body = fit_body(old, tracker(truth, [0.02, 0, 0]).moving(60), Setup("camera"))
    assert_within_stops(body.arm, truth)


def test_limits_stay_on_one_side_of_an_encoders_wrap():
    truth = TrueArm(*source("so101"), turn_error=0, zeros={"elbow_flex": -2.6})
    recording = tracker(truth).moving(60)
    recording = replace(recording, postures=(recording.postures + np.pi) % (2 * np.pi) - np.pi)
    truth.upper = truth.upper.clip(max=np.pi)
    assert_within_stops(fit_body(bare_arm("so101"), recording).arm, truth)


@pytest.mark.parametrize("frame", ["", "camera"])
def test_a_left_handed_tracker_is_refused(frame):
    recording = tracker(TrueArm(*source("so101")), [0.02, 0.01, -0.02]).moving(40)
    mirrored = replace(recording, hand_positions=recording.hand_positions * [1, -1, 1])
    with pytest.raises(sr.SureReachError, match="mirror image"):
        fit_body(bare_arm("so101"), mirrored, Setup(frame))


def test_a_joint_that_slips_near_the_end_is_not_left_out_as_outliers():
    recording = tracker(TrueArm(*source("panda"))).moving(40)
    recording.postures[int(0.85 * len(recording.postures)) :, 1] += 3 * DEGREE
    with pytest.raises(sr.SureReachError, match=r"The last 1[456]% .* slipped"):
        fit_body(bare_arm("panda"), recording)


def test_an_end_that_is_only_noisier_is_left_out():
    recording = tracker(truth := TrueArm(*source("panda"))).moving(40)
    recording.hand_positions[-60:] += np.random.default_rng(0).normal(0, 0.008, (60, 3))
    assert truth.tip_errors(fit_body(bare_arm("panda"), recording)).mean() < 5e-4


def test_the_expected_error_rises_beyond_the_recorded_ranges():
    truth, rng = TrueArm(*source("panda")), np.random.default_rng(0)
    body = fit_body(bare_arm("panda"), tracker(truth).resting(truth.anywhere(100, rng, 0.2)))
    expected = []
    for share in (0.18, 0.35, 0.95):
        postures = truth.anywhere(300, rng, share)
        errors = np.linalg.norm(body.hand_position(postures) - truth.tips(postures), axis=1)
        expected.append(body.expected_error(postures).mean())
        assert 0.2 < errors.mean() / expected[-1] < 1.5
    assert 1.5 * expected[0] < expected[1] < expected[2] / 1.5
