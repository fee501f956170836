"""The manual's steps, in a short form and without `ros2 launch`, which the ROS wheels lack."""

import os
import pty
import select
import signal
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from support import desk_arm
from support.hanging import with_hanging_teardown
from support.hardware import DOMAINS, POST, QUICK, SURE_REACH, TABLE, Hardware
from support.ros import Ros, wait_until
from support.stack import point
from support.truth import Truth
from sure_reach.calibration.recording_files import read_recording

WRONG_BODY = {
    "tracker": True,
    "turn_error": 0.017,
    "shift_error": 0.001,
    "noise": 0.0003,
    "seed": 3,
}


@pytest.fixture(scope="module")
def running(desk_files, tmp_path_factory):
    with Ros(domains=DOMAINS) as ros:
        folder = tmp_path_factory.mktemp("manual")
        yield Hardware(
            ros, folder, desk_files[1], stand_in_driver=WRONG_BODY, hardware_bridge=QUICK
        )


@pytest.fixture
def hardware(running, desk_files):
    with running.restored():
        yield running
    if running.parameters["motor_controller"]["model"] != desk_files[1]:
        running.relaunch(desk_files[1])


class Terminal:
    """A command whose ROS hangs in its teardown, and a user who answers it."""

    def __init__(self, hardware, *words):
        self._own, theirs = pty.openpty()
        self.process = subprocess.Popen(
            with_hanging_teardown([*SURE_REACH, *words]),
            env={**os.environ, **hardware.ros.environment},
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        )
        self._theirs, self.text, self._read = theirs, "", 0

    def expect(self, words, answer=None):
        def has_come():
            while select.select([self._own], [], [], 0)[0]:
                self.text += os.read(self._own, 4096).decode(errors="replace")
            assert words in self.text[self._read :] or self.process.poll() is None, self.text
            return words in self.text[self._read :]

        wait_until(has_come, repr(words))
        self._read = self.text.index(words, self._read) + len(words)
        if answer is not None:
            os.write(self._own, f"{answer}\n".encode())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._own)
        os.close(self._theirs)


def test_a_user_confirms_jogs_and_range_and_ctrl_c_keeps_the_recording(
    hardware, desk_files, tmp_path
):
    hardware.go_to(desk_arm.START)
    out, began = tmp_path / "short.csv", time.monotonic()
    with Terminal(hardware, "record", "--model", desk_files[1], "--out", out) as terminal:
        terminal.expect("pan should turn 3° anticlockwise as seen from +z")
        assert np.ptp(hardware.arm.since(began).setpoints, axis=0).max() == 0
        for joint in desk_arm.JOINTS:
            terminal.expect("press Enter to move it:", "")
            terminal.expect(f"Did {joint} move as it should?", "n" if joint == "wrist" else "Y")
        terminal.expect("NO COLLISION CHECK CAN BE TRUSTED")
        terminal.expect("JOINT FROM TO:", "pan -45 45")
        terminal.expect("must rise within -2.50 to 2.50 radians")
        terminal.expect("JOINT FROM TO:", "pan -0,6 0.1")
        terminal.expect("JOINT FROM TO:", "yes")
        for _ in range(3):
            terminal.expect("hand positions")
        moving_from = time.monotonic()
        wait_until(lambda: np.ptp(hardware.arm.since(moving_from).setpoints, axis=0).any())
        terminal.process.send_signal(signal.SIGINT)
        terminal.expect("Wrote")
        assert terminal.process.wait(20) == 130
    moved = hardware.arm.since(began).postures - desk_arm.START
    assert (moved.min(axis=0) > [-0.6, -0.15, -0.15, -0.15]).all()
    assert (moved.max(axis=0) < [0.1, 0.15, 0.15, 0.15]).all()
    assert len(read_recording(out, desk_arm.JOINTS).hand_times) > 20


def test_from_a_wrong_urdf_to_a_click_within_two_millimetres(hardware, desk_files, tmp_path):
    (urdf, first), recording, model = desk_files, tmp_path / "babbling.csv", tmp_path / "arm.npz"
    hardware.go_to(desk_arm.START)
    assert "gives points in the frame of base" in hardware.sure_reach("doctor")
    began = time.monotonic()
    hardware.sure_reach("record", "--model", first, "--out", recording, "--seconds", 15, "--yes")
    babbled, truth = hardware.arm.since(began), Truth(desk_arm.URDF, desk_arm.TIP)
    assert not babbled.contacts.any()
    for posture in babbled.postures[::25]:
        assert truth.obstacle_clearance(posture, [POST], within=0.1) > 0.049
    assert babbled.hands[:, 2].min() > 0.03 + TABLE["position"][2] + TABLE["size"][2] / 2

    learned = ["--urdf", urdf, "--tip", desk_arm.TIP, "--recording", recording, "--out", model]
    hardware.sure_reach("learn", *learned)
    hardware.relaunch(model)
    hardware.enable()
    hardware.go_to(desk_arm.START)
    for is_tracked, target in ((True, [0.22, 0.12, 0.3]), (False, [0.25, -0.1, 0.35])):
        hardware.set("tracker", is_tracked)
        report = hardware.probe.outcome(hardware.probe.send_target(point(target), "clicked_point"))
        assert report.state == "reached", report
        now = hardware.arm.now()
        assert np.linalg.norm(now.hands[-1] - target) < min(0.002, report.tolerance)
        assert np.linalg.norm(truth.hand_position(now.postures[-1]) - target) > 0.003


def test_the_launch_file_needs_a_model_and_has_the_safe_defaults():
    launch = ElementTree.parse(Path(__file__).parents[2] / "launch" / "hardware.launch.xml")
    defaults = {item.get("name"): item.get("default") for item in launch.iter("arg")}
    given = {item.get("name"): item.get("value") for item in launch.iter("set_parameter")}
    assert (defaults["model"], defaults["floor"], given["floor"]) == (None, "true", "$(var floor)")
    assert given["goal_pose"] == "false"
    assert "robot_state_publisher" not in [node.get("exec") for node in launch.iter("node")]
