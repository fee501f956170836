"""The launch file, where the package is installed in a sourced ROS, as under `colcon test`."""

import shutil
import subprocess

import pytest

from support.ros import Ros
from support.stack import point
from sure_reach.api.learning import bundled_model
from sure_reach.body.model_file import save_model

PARAMETERS = """
/**/motor_controller:
  ros__parameters: {tolerance: 0.004, reading_timeout: 1.0}
"""


def is_installed():
    command = ["ros2", "pkg", "prefix", "sure_reach"]
    return shutil.which("ros2") and subprocess.run(command, capture_output=True).returncode == 0


@pytest.mark.parametrize("is_customised", [False, True])
def test_the_launch_file_starts_an_arm_that_reaches(tmp_path, is_customised):
    if not is_installed():
        pytest.skip("needs ros2, and a sourced install of sure_reach")
    command = ["ros2", "launch", "sure_reach", "reaching.launch.xml", "rviz:=false"]
    if is_customised:
        save_model(bundled_model(progress=False), model := tmp_path / "my model.npz")
        (parameters := tmp_path / "parameters.yaml").write_text(PARAMETERS)
        command += ["namespace:=left", f"model:={model}", f"params_file:={parameters}"]
    with Ros("left" if is_customised else "") as ros:
        ros.start_command("launch", command)
        ros.wait_for_idle()
        report = ros.probe.outcome(ros.probe.send_target(point((0.2, 0.6, 0)), "clicked_point"))
        assert report.state == "reached"
        assert (report.tolerance == 0.004) == is_customised
