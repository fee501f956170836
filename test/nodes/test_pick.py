"""Pick and place through the nodes."""

import subprocess
import sys

import numpy as np

import sure_reach as sr
from support.pick_stack import pick_stack
from support.ros import START_PATIENCE, Ros
from support.tasks import cube_into_cup


def test_so101_with_a_wrong_urdf_puts_a_cube_into_a_cup(tmp_path):
    steps, obstacles = cube_into_cup(np.random.default_rng(0))
    with pick_stack(tmp_path) as stack:
        start = stack.posture
        for bad, cause in (
            ([sr.Attach("cube")], "from the hand"),
            ([sr.Release("cup")], "not held"),
        ):
            report = stack.outcome(stack.send([steps[0], *bad], obstacles))
            assert (report.state, report.step) == ("rejected", 1) and cause in report.reason
        assert np.abs(stack.posture - start).max() < 1e-3
        report, is_in_cup, contacts = stack.pick(steps, obstacles)
        assert (report.state, is_in_cup, contacts) == ("reached", True, set()), report


def test_the_demo_puts_a_cube_into_its_cup():
    command = [sys.executable, "-m", "sure_reach", "demo", "--pick"]
    with Ros() as ros:
        demo = ros.start_command("demo", [*command, "--headless", "--targets", "1"])
        assert demo.wait(START_PATIENCE) == 0
        assert "PyBullet has it in the cup" in ros.output(demo)
    refusal = subprocess.run([*command, "--ball", "1"], capture_output=True, text=True)
    assert "not both" in refusal.stderr
