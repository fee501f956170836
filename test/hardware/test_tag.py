"""The manual's steps with a tag beside the fingertips, whose size is entered wrongly."""

import re
import shlex

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from scipy.spatial.transform import Rotation

from support import desk_arm
from support.hardware import DOMAINS, QUICK, Hardware
from support.ros import Ros
from support.stack import point
from support.truth import Truth
from sure_reach.body.model_file import load_model
from sure_reach.nodes.base import qos
from sure_reach.nodes.messages.statuses import heartbeat_of

CAMERA_PLACE, CAMERA_ANGLES = [0.9, 0.2, 0.6], [-1.9, 0.1, 1.8]
TAGGED = {
    "tracker": True,
    "tracker_output": "pose",
    "tracker_pose": ", ".join(map(str, CAMERA_PLACE + CAMERA_ANGLES)),
    "tracker_rate": 15.0,
    "marker": "-0.03, 0.01, -0.045, 0, -0.3, 0.4",
    "view_angle": 1.3,
    "scale_error": 0.03,
    "noise": 0.0005,
    "turn_noise": 0.005,
    "turn_error": 0.017,
    "shift_error": 0.001,
    "seed": 3,
}


def why_ignored(beats):
    return [beat for beat in beats if beat.node == "motor_controller"][-1].tracker_ignored


def test_from_a_tag_of_the_wrong_size_to_the_fingertips(desk_files, tmp_path):
    (urdf, first), recording, model = desk_files, tmp_path / "tag.csv", tmp_path / "arm.npz"
    with Ros(domains=DOMAINS) as ros:
        hardware = Hardware(ros, tmp_path, first, stand_in_driver=TAGGED, hardware_bridge=QUICK)
        beats = hardware.probe.listen(DiagnosticStatus, "heartbeat", qos.SENSOR, heartbeat_of)
        hardware.enable()
        said = hardware.sure_reach(
            "record", "--model", first, "--out", recording, "--seconds", 12, "--yes"
        )
        advised = shlex.split(re.search("sure-reach (learn .*) --urdf", said)[1])
        hardware.sure_reach(*advised, "--known", "last-zero", "--urdf", urdf, "--out", model)
        assert load_model(model).body.tracker_scale == pytest.approx(1.03, abs=0.01)
        assert "learned without it" in why_ignored(beats)
        hardware.relaunch(model)
        hardware.enable()
        to_camera = Rotation.from_euler("xyz", CAMERA_ANGLES).inv()
        described = Truth(desk_arm.URDF, desk_arm.TIP)
        for is_tracked, place in ((True, [0.3, 0.08, 0.33]), (False, [0.3, -0.1, 0.38])):
            hardware.set("tracker", is_tracked)
            target = point(to_camera.apply(np.subtract(place, CAMERA_PLACE)), "tracker")
            report = hardware.probe.outcome(hardware.probe.send_target(target))
            assert report.state == "reached", report
            now = hardware.arm.now()
            assert np.linalg.norm(now.hands[-1] - place) < min(0.008, report.tolerance)
            assert np.linalg.norm(described.hand_position(now.postures[-1]) - place) > 0.015
        assert not why_ignored(beats)
