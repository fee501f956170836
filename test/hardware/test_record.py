"""The parts of `sure-reach record` that need no running arm."""

import numpy as np
import pytest
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from support import desk_arm
from support.truth import Truth
from sure_reach.calibration.recording_files import read_recording
from sure_reach.cli.main import main
from sure_reach.control.babbling_range import BabblingRange
from sure_reach.control.tracker_samples import TrackerSample
from sure_reach.errors import SureReachError
from sure_reach.nodes.messages.basics import stamp_message
from sure_reach.nodes.record.session import Output
from sure_reach.nodes.record.take import Take, on_one_clock
from sure_reach.task.shapes import Box, Sphere

START = np.array(desk_arm.START)
RANGES = np.array([START - 0.9, START + 0.9])
FLOOR = Box((0, 0, -0.5), (20, 20, 1), name="the floor")


@pytest.mark.parametrize(
    ("options", "words"),
    [([], "--yes"), (["--yes", "--seconds", "nan"], "--seconds"), (["--spread", "45"], "radians")],
)
def test_it_refuses_before_anything_moves(tmp_path, capsys, options, words):
    assert main(["record", "--model", "arm.npz", "--out", str(tmp_path / "r.csv"), *options]) == 1
    assert words in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_it_never_overwrites(tmp_path, capsys):
    (out := tmp_path / "r.csv").write_text("precious")
    assert main(["record", "--model", "arm.npz", "--out", str(out), "--yes"]) == 1
    assert "exists" in capsys.readouterr().err
    with pytest.raises(SureReachError, match="exists"):
        Output(out)
    assert out.read_text() == "precious"


def take_of(arm, frame, prefix=""):
    take = Take(arm, prefix)
    take.begin()
    for tick in range(1, 50):
        header = Header(stamp=stamp_message(tick * 10**7), frame_id=frame)
        info = {"received_timestamp": tick * 10**7}
        reading = JointState(header=header, name=desk_arm.JOINTS, position=[0.01 * tick] * 4)
        take.add(
            [(reading, info)],
            [TrackerSample(np.array([0.1, 0, 0]), None, frame.lstrip("/"), tick / 100, tick / 100)],
        )
    return take


def test_a_long_recording_tells_from_which_postures_the_marker_was_seen(desk_model):
    take, hidden = Take(desk_model.arm), range(700, 1200)
    take.begin()
    for tick in range(1, 2000):
        reading = JointState(name=desk_arm.JOINTS, position=[float(tick)] * 4)
        sample = TrackerSample(np.array([tick, 0.0, 0]), None, "", tick / 50, tick / 50)
        take.add(
            [(reading, {"received_timestamp": tick * 2 * 10**7})], [sample] * (tick not in hidden)
        )
        if tick % 100 == 0:  # the rows must be able to grow after each
            postures, were_seen = take.views()
    ticks = postures[:, 0]
    assert len(ticks) <= 300 and ticks.max() > 1890
    # A gap of up to 0.15 s is only a blink.
    assert were_seen.tolist() == ((ticks < 707) | (ticks > 1192)).tolist()


def test_the_root_with_the_driver_s_prefix_is_no_tracker_s_own_frame(desk_model):
    frames = [take_of(desk_model.arm, at, "left/").tracker_frame for at in ("left/base", "r/base")]
    assert frames == ["", "r/base"]


def test_a_recording_whose_folder_fails_is_kept_elsewhere(desk_model, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    output = Output(tmp_path / "drive" / "r.csv")
    output.path.unlink()
    output.path.parent.rmdir()
    output.path.parent.touch()
    assert output.close(take_of(desk_model.arm, ""))
    assert len(read_recording(output.path, desk_arm.JOINTS).hand_times) == 49


@pytest.mark.parametrize(("frame", "kept"), [("/base", ""), ("", ""), ("camera", "camera")])
def test_only_a_cameras_own_frame_is_named(desk_model, frame, kept):
    assert take_of(desk_model.arm, frame).recording().hand_frame == kept


@pytest.mark.parametrize("fault", ["none", "another clock", "jump", "no stamps"])
def test_joints_and_hand_end_up_on_one_clock(fault):
    rng, times = np.random.default_rng(0), np.arange(0, 20, 0.02)
    stamps = {
        "another clock": times + 3600,
        "jump": times - 50 * (times > 8),
        "no stamps": 0 * times,
    }.get(fault, times)
    joints, hands = (
        np.column_stack([700 + times + rng.uniform(0.001, 0.004, len(times)), own])
        for own in (times, stamps)
    )
    joint_times, hand_times = on_one_clock(joints, hands)
    assert np.abs(joint_times - hand_times).max() <= (0 if fault == "none" else 0.004)


def test_babbling_keeps_its_range_and_five_centimetres(desk_model):
    ball, truth = Sphere((0.3, 0.18, 0.3), 0.04), Truth(desk_arm.URDF, desk_arm.TIP)
    babbling_range, visited = (
        BabblingRange(desk_model.body, START, RANGES, [ball], [FLOOR]),
        [START],
    )
    for _ in range(40):
        visited.append(babbling_range.next_goal(visited[-1], np.array(visited)))
        for posture in np.linspace(*visited[-2:], 15):
            assert truth.obstacle_clearance(posture, [ball], within=0.1) >= 0.05
            assert truth.hand_position(posture)[2] > 0.04
    assert ((RANGES[0] < visited) & (visited < RANGES[1])).all()
    assert (np.ptp(visited, axis=0) > 1.2).all()
    assert not babbling_range.allows(np.array([START, START - np.array([1.0, 0, 0, 0])]))


def test_a_jog_goes_to_the_free_side(desk_model):
    hand = Truth(desk_arm.URDF, desk_arm.TIP).hand_position(START)
    wall = Box((hand[0], 0.125, hand[2]), (0.2, 0.1, 0.2), name="wall")
    babbling_range = BabblingRange(desk_model.body, START, RANGES, [wall], [FLOOR])
    assert babbling_range.contact(START) is None
    assert babbling_range.jogged(START, 0)[0] < 0
    assert "wall" in babbling_range.contact(START + np.array([0.1, 0, 0, 0]))
