"""Bags as motion capture and tag detectors fill them: poses on a topic, and frames in tf."""

import shlex

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support import desk_arm
from support.arms import read_text
from support.bags import joints, pose_stamped, tf, write_bag
from support.tag_camera import TagCamera, looking
from support.true_arm import TrueArm, pose
from sure_reach.body.model_file import load_model
from sure_reach.calibration.recording_files import read_recording
from sure_reach.cli.main import main
from sure_reach.errors import SureReachError

TAG, START = "tag36h11:0", 1.7e9
TIMES = 100 + np.arange(8) * 0.05
OPTICAL = pose([0, 0.02, 0], [-1.2, 1.2, -1.2])


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    return read_text(tmp_path_factory.mktemp("arm"), desk_arm.URDF, "tool", collisions=False)


def matrices(recording):
    turns = Rotation.from_quat(recording.hand_orientations).as_rotvec()
    return np.array([*map(pose, recording.hand_positions, turns)])


def joint_states(times, postures):
    return [
        (time + 0.002, joints(time, **dict(zip(desk_arm.JOINTS, posture, strict=True))))
        for time, posture in zip(times, postures, strict=True)
    ]


def drifting(time):
    return pose([0.1, 0.2, time - 100], np.array([0.6, 0, 0.8]) * (time - 99))


def tf_bag(path, moving, static=()):
    """`moving` gives the edges at a time, which a detector sends a little later."""
    topics = {
        "/joint_states": joint_states(TIMES, np.zeros((len(TIMES), 4))),
        "/tf": [(t + 0.03, tf(t, *moving(t))) for t in TIMES],
    }
    return write_bag(path, topics | ({"/tf_static": [(100, tf(0, *static))]} if static else {}))


def test_fixed_transforms_on_either_side_of_a_measurement_are_followed(arm, tmp_path):
    centre, wall = pose([0, 0.01, 0.02], [0, 0, 1]), pose([1, 0, 0.5], [0, 0.3, 0])
    static = [("camera", "optical", OPTICAL), (TAG, "centre", centre), ("camera", "wall", wall)]
    bag = tf_bag(tmp_path / "bag", lambda t: [("optical", TAG, drifting(t))], static)
    tags = np.array([*map(drifting, TIMES)])
    for marker, asked, frame, true in [
        (TAG, "", "optical", tags),
        ("centre", "wall", "wall", np.linalg.inv(wall) @ OPTICAL @ tags @ centre),
    ]:
        read = read_recording(bag, arm, marker_frame=marker, tracker_frame=asked)
        assert read.hand_frame == frame
        np.testing.assert_allclose(matrices(read), true, atol=1e-9)
        np.testing.assert_allclose(read.hand_times, TIMES, rtol=0, atol=1e-8)


def test_a_tag_on_the_table_is_interpolated_and_cancels_a_shaking_camera(arm, tmp_path):
    tag = pose([0.3, 0, 0.1], [1, 0, 0])
    sightings = [(t, tf(t, ("camera", TAG, drifting(t) @ tag @ drifting(t)))) for t in TIMES]
    sightings += [(t, tf(t, ("camera", "table", drifting(t)))) for t in TIMES - 0.02]
    topics = {"/joint_states": joint_states(TIMES, np.zeros((8, 4))), "/tf": sightings}
    bag = write_bag(tmp_path / "bag", topics)
    read = read_recording(bag, arm, marker_frame=TAG, tracker_frame="table")
    true = [(tag @ drifting(t))[:3, 3] for t in TIMES[:-1]]
    np.testing.assert_allclose(read.hand_positions[:-1], true, atol=1e-6)
    assert np.isnan(read.hand_positions[-1]).all()  # the table's tag was not seen after it


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, f"no topic with the hand's positions.*marker_frame='{TAG}'"),
        ({"marker_frame": "tag0"}, f"no measurement of a frame tag0.*would fit are {TAG}"),
        ({"marker_frame": "turret"}, "by the URDF's kinematics"),
        ({"marker_frame": TAG, "tracker_frame": "turret"}, "through the joint above turret"),
        ({"marker_frame": TAG, "tracker_frame": "map"}, f"does not connect {TAG} with map"),
    ],
)
def test_a_frame_that_is_no_measurement_is_refused(options, cause, arm, tmp_path):
    static = [("base", "camera", OPTICAL), ("map", "dock", OPTICAL)]
    bag = tf_bag(
        tmp_path / "bag",
        lambda t: [("camera", TAG, drifting(t)), ("base", "turret", drifting(t))],
        static,
    )
    with pytest.raises(SureReachError, match=cause):
        read_recording(bag, arm, **options)


def test_a_tag_that_two_cameras_publish_is_refused(arm, tmp_path):
    edges = [("left", TAG), ("right", TAG)]
    bag = tf_bag(tmp_path / "bag", lambda t: [(*edge, drifting(t)) for edge in edges])
    with pytest.raises(SureReachError, match="hangs under left and right"):
        read_recording(bag, arm, marker_frame=TAG)


@pytest.mark.parametrize("source", ["motion capture", "fixed camera", "camera on the hand"])
def test_the_printed_commands_lead_from_a_bag_to_the_true_arm(source, tmp_path, capsys):
    true, on_hand = TrueArm(desk_arm.URDF, "tool"), source == "camera on the hand"
    fixed = looking([0.5, 0.2, 0.3], [0, 0, 0.3])
    camera = TagCamera(
        true, fixed=fixed, camera_on_hand=on_hand, noise=3e-4, turn_noise=0.003, delay=0.04
    )
    seen = camera.moving(seconds=40)
    topics = {"/joint_states": joint_states(START + seen.posture_times[::3], seen.postures[::3])}
    rows = np.hstack([seen.hand_positions, seen.hand_orientations])
    stamped = [*zip(START + seen.hand_times, rows, strict=True)]
    if source == "motion capture":
        topics["/vrpn_mocap/hand/pose"] = [(t, pose_stamped(t, "world", row)) for t, row in stamped]
    else:
        topics["/tf"] = [(t + 0.05, tf(t, ("optical", TAG, row))) for t, row in stamped]
        # The camera's mount is a guess, which must not reach the model.
        mount = ("palm" if on_hand else "base", "optical", OPTICAL)
        topics["/tf_static"] = [(START, tf(START, mount))]
    (urdf := tmp_path / "arm.urdf").write_text(desk_arm.URDF)
    words = ["learn", "--urdf", urdf, "--tip", "tool", "--no-collisions", "--planner", "tree"]
    words += ["--recording", write_bag(tmp_path / "bag", topics), "--out", tmp_path / "arm.npz"]
    words += ["--hand", "tip"]
    for _ in range(3):
        if main([*map(str, words)]) == 0:
            break
        words = shlex.split(capsys.readouterr().err.splitlines()[-1])[1:]
    body, postures = load_model(tmp_path / "arm.npz").body, true.spanning(0.7 * np.eye(4))
    frames = {"motion capture": ("world", ""), "fixed camera": ("optical", "")}
    assert (body.tracker_frame, body.camera_frame) == frames.get(source, (TAG, "optical"))
    assert body.tracker_lag == pytest.approx(0.04, abs=0.003)
    modelled = np.linalg.inv(body.tracker_pose) @ body.marker_pose(postures)
    misses = np.linalg.inv(modelled) @ np.linalg.inv(fixed) @ true.frames(postures)[:, -1]
    misses = misses @ camera.mount
    assert np.linalg.norm(misses[:, :3, 3], axis=1).max() < 0.001
    assert Rotation.from_matrix(misses[:, :3, :3]).magnitude().max() < 0.003
