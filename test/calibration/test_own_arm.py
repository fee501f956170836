"""Arms and recordings as their owners bring them."""

from dataclasses import replace

import numpy as np
import pytest

from support.arms import joint, link, read_text, robot
from support.truth import Truth
from sure_reach import learn, save_model
from sure_reach.arm.poses import moved, pose_of
from sure_reach.body.urdf_export import urdf_text
from sure_reach.body.workspace import workspace_of
from sure_reach.calibration.fit import fit_body
from sure_reach.calibration.recording import Recording
from sure_reach.calibration.setup import Setup
from sure_reach.cli.main import main

LIMIT = '<limit lower="-2.5" upper="0.5" effort="1" velocity="1"/>'


def described(shoulder="0 1 0", elbow="0 1 0", tip="0 0 0"):
    """Two links in an upright plane, and a wrist that rolls."""
    return robot(
        *map(link, ["base", "upper", "lower", "hand", "tool"]),
        joint("a", "base", "upper", xyz="0 0 0.1", axis=shoulder, extra=LIMIT),
        joint("b", "upper", "lower", xyz="0.3 0 0", axis=elbow),
        joint("c", "lower", "hand", xyz="0.2 0 0", axis="1 0 0"),
        joint("mount", "hand", "tool", kind="fixed", xyz=tip),
    )


@pytest.fixture
def arm(tmp_path):
    return read_text(tmp_path, described(), "tool", collisions=False)


def recording_of(text, postures, times=None, offset=0.0):
    truth, rng = Truth(text, "tool"), np.random.default_rng(0)
    times = 5.0 * np.arange(len(postures)) if times is None else times
    seen = [truth.hand_position(posture) for posture in postures]
    seen += rng.normal(0, 5e-4, (len(postures), 3))
    return Recording(("a", "b", "c"), times, postures + offset, times, seen)


def anywhere(arm, count=80):
    return arm.random_postures(count, np.random.default_rng(1))


def assert_just_within(arm, lower, upper):
    insets = np.array([arm.lower - lower, upper - arm.upper])
    assert insets.min() > -0.005 and insets.max() < 0.105


def test_limits_follow_a_flipped_sign_if_the_recording_shows_it(arm):
    body = fit_body(arm, recording_of(described(shoulder="0 -1 0"), anywhere(arm) * [-1, 1, 1]))
    assert_just_within(body.arm, [-0.5, -2, -2], [2.5, 2, 2])
    assert "a was recorded from" in str(body.report)
    limit = Truth(urdf_text(body), "tool").xml.find("joint[@name='a']/limit")
    assert float(limit.get("upper")) == body.arm.upper[0]


def test_soft_limits_follow_a_flipped_sign_though_the_recording_passes_them(arm, tmp_path):
    safety = '<safety_controller soft_lower_limit="-2" soft_upper_limit="0.2"/>'
    text = described().replace(LIMIT, LIMIT + safety, 1)
    soft = read_text(tmp_path, text, "tool", collisions=False)
    body = fit_body(soft, recording_of(described(shoulder="0 -1 0"), anywhere(arm) * [-1, 1, 1]))
    exported = read_text(tmp_path, urdf_text(body), "tool", collisions=False)
    for found in (body.arm, exported):
        assert (found.lower[0], found.upper[0]) == pytest.approx((-0.2, 2), abs=0.005)


def test_limits_follow_a_servo_that_counts_from_half_a_turn(arm):
    body = fit_body(arm, recording_of(described(), anywhere(arm), offset=[np.pi, np.pi, 0]))
    assert_just_within(body.arm, [np.pi - 2.5, np.pi - 2, -2], [np.pi + 0.5, np.pi + 2, 2])


def test_a_slow_sweep_of_one_joint_at_a_time_is_not_taken_for_milliseconds(arm):
    postures = np.kron(np.eye(3), np.linspace(-2, 0.4, 30)[:, None])
    assert fit_body(arm, recording_of(described(), postures)).hand_error < 5e-4


def test_several_sightings_at_each_rest_leave_nothing_unexplained(arm):
    postures, times = anywhere(arm, 30).repeat(8, axis=0), np.arange(240) * 0.2
    assert "neither noise" not in str(
        fit_body(arm, recording_of(described(), postures, times)).report
    )


def test_a_flipped_elbow_does_not_turn_the_camera_upside_down(arm):
    camera = pose_of([1.0, -0.4, 0.8], [2.5, 0.3, -1.0])
    recording = recording_of(described(elbow="0 -1 0"), anywhere(arm))
    seen = moved(recording.hand_positions, np.linalg.inv(camera))
    body = fit_body(arm, replace(recording, hand_positions=seen), Setup("camera"))
    np.testing.assert_allclose(body.tracker_pose, camera, atol=0.01)
    assert "The tracker would then lie at" in str(body.report)


@pytest.mark.parametrize(("marker", "is_planar"), [("0 0 0", True), ("0 0 0.04", False)])
def test_a_marker_off_the_rolling_wrist_leaves_the_plane(arm, marker, is_planar):
    body = fit_body(arm, recording_of(described(tip=marker), anywhere(arm)))
    assert workspace_of(body).normal.any() == is_planar


def test_an_export_does_not_replace_the_xacro_source(arm, tmp_path, capsys):
    source, model = tmp_path / "arm.urdf.xacro", tmp_path / "arm.npz"
    source.write_text("macros")
    save_model(learn(arm, trust_urdf=True, planner="tree"), model)
    assert main(["export-urdf", str(model), "--out", str(source)]) == 1
    assert "plain URDF" in capsys.readouterr().err
    assert source.read_text() == "macros"
