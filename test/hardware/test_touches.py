"""The steps of docs/touches.md against the stand-in driver, which the test jogs as a user would."""

import os
import re
import shlex
import signal
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from builtin_interfaces.msg import Duration
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from support import desk_arm
from support.dents import touch_dents
from support.hardware import DOMAINS, SURE_REACH, Hardware
from support.ros import PATIENCE, START_PATIENCE, Ros, wait_until
from support.stack import point
from support.touching import spread_out
from support.true_arm import TrueArm
from sure_reach.calibration.recording_files import read_recording
from sure_reach.cli.main import main

ANSWER = r"touch \d+,|Not taken"


class User:
    """At `record --touch`, with a jog for the driver."""

    def __init__(self, ros, folder, *words):
        self._probe, self._log, self._read = ros.probe, folder / "said.txt", 0
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*SURE_REACH, "record", "--touch", *map(str, words)],
                env={**os.environ, **ros.environment},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                bufsize=0,
            )

    def expect(self, pattern, patience=PATIENCE):
        def found():
            has_ended, text = self.process.poll() is not None, self._log.read_text()
            match = re.compile(pattern).search(text, self._read)
            assert match or not has_ended, text
            return match

        match = wait_until(found, repr(pattern), patience)
        self._read = match.end()
        return match

    def jog(self, posture):
        goal = JointTrajectoryPoint(positions=posture, time_from_start=Duration(nanosec=10**8))
        message = JointTrajectory(joint_names=desk_arm.JOINTS, points=[goal])
        self._probe.publish("joint_trajectory", message)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()
        print(self._log.read_text())


def test_from_a_wrong_urdf_through_touches_to_a_click(tmp_path):
    urdf, true_urdf, true_model, out = (
        tmp_path / name for name in ("my arm.urdf", "true.urdf", "true.npz", "touches.csv")
    )
    true = TrueArm(desk_arm.URDF, desk_arm.TIP, zeros={"elbow": 0.08})
    urdf.write_text(desk_arm.URDF)
    true_urdf.write_bytes(ElementTree.tostring(true.xml))
    trusting = ["--urdf", true_urdf, "--tip", desk_arm.TIP, "--trust-urdf", "--out", true_model]
    assert main(["learn", *map(str, trusting)]) == 0
    touches, places = touch_dents(true, 200, 4)
    touches = spread_out(touches, 6)
    postures, spots = touches.postures, touches.spots
    with Ros(domains=DOMAINS) as ros:
        start = ", ".join(map(str, postures[0]))
        driver = ros.start("stand_in_driver", model=true_model, start=start, rate=250.0)
        ros.probe.publisher(JointTrajectory, "joint_trajectory", subscribers=0)
        ros.probe.wait_for_discovery()
        options = ["--urdf", urdf, "--tip", desk_arm.TIP, "--rest", 0.1, "--out", out]
        with User(ros, tmp_path, *options) as user:
            user.expect("press Enter", START_PATIENCE)
            user.process.stdin.write(b"\n")
            user.expect("dent1: touch 1,")
            for index in range(1, len(postures)):
                user.jog(postures[index])
                user.expect(ANSWER)
                if spots[index - 1 : index + 1] == ("dent_1", "dent_2"):  # the others need no key
                    user.process.stdin.write(b"\n")
                    user.expect("dent2: touch 1,")
            name = f"sure_reach_record_{user.process.pid}"
            published = ros.probe.node.get_publisher_names_and_types_by_node(name, "/")
            assert {topic for topic, _ in published} <= {"/rosout", "/parameter_events"}
            user.process.send_signal(signal.SIGINT)
            command = shlex.split(user.expect("Learn from them with: sure-reach (.*)\n")[1])
            assert user.process.wait(20) == 130
        driver.send_signal(signal.SIGINT)
        driver.wait()

        taken, known = read_recording(out, desk_arm.JOINTS), []
        assert sorted(set(taken.spots)) == ["dent1", "dent2", "dent3", "dent4"]
        for number, place in enumerate(places.values(), 1):
            own = taken.postures[np.array(taken.spots) == f"dent{number}"]
            assert np.linalg.norm(true.tips(own) - place, axis=1).max() < 0.002
            known += ["--place", f"dent{number}", *(f"{metres:.4f}" for metres in place)]
        assert main([*command, *known]) == 0

        model = tmp_path / "touches.npz"
        hardware = Hardware(ros, tmp_path, model, stand_in_driver={"model": true_model})
        hardware.enable()
        target = [0.22, -0.08, 0.07]
        report = ros.probe.outcome(ros.probe.send_target(point(target), "clicked_point"))
        assert report.state == "reached", report
        reached = hardware.arm.now().postures[-1]
        assert np.linalg.norm(true.tips([reached])[0] - target) < 0.003
        assert np.linalg.norm(true.described.hand_position(reached) - target) > 0.01


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--touch", "--rest", "nan"], "--rest must be"),
        (["--touch", "--model", "arm.npz"], "takes no --model"),
        (["--model", "arm.npz", "--yes", "--rest", "2"], "Without --touch this moves the arm"),
        ([], "Give --model"),
    ],
)
def test_options_of_touches_and_of_babbling_do_not_mix(tmp_path, capsys, options, words):
    assert main(["record", "--out", str(tmp_path / "r.csv"), *options]) == 1
    assert words in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
