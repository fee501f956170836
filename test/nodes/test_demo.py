"""`sure-reach demo`, run as a user runs it."""

import re
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from geometry_msgs.msg import PointStamped
from sensor_msgs.msg import JointState

from support.data import shared_data
from support.ros import START_PATIENCE, Ros, wait_until
from support.stack import point
from support.truth import Truth
from sure_reach import bundled
from sure_reach.nodes.messages.basics import nanoseconds_of
from sure_reach.nodes.messages.statuses import diagnostic

DEMO = [sys.executable, "-m", "sure_reach", "demo"]


@pytest.fixture
def ros():
    with Ros() as ros:
        yield ros


def start(ros, *arguments):
    return ros.start_command("demo", [*DEMO, "--headless", *map(str, arguments)])


def nodes_of(demo):
    children = psutil.Process(demo.pid).children()
    return [child for child in children if "sure_reach.nodes" in child.cmdline()]


def have_ended(processes):
    return all(not item.is_running() or item.status() == psutil.STATUS_ZOMBIE for item in processes)


@pytest.mark.parametrize("arm", ["bundled", "rrbot"])
def test_it_reaches_random_targets_and_prints_each_error(ros, arm):
    options = ["--targets", 2]
    if arm == "rrbot":
        options += ["--urdf", shared_data("arms/rrbot_xacro/rrbot.expanded.urdf")]
        options += ["--tip", "tool_link"]
    demo = start(ros, *options)
    assert demo.wait(START_PATIENCE) == 0
    errors = re.findall(r"Target \d/2 .*: reached, (\S+) mm off", ros.output(demo))
    assert len(errors) == 2 and max(map(float, errors)) <= 1


def test_it_waits_for_a_click_keeps_to_loopback_and_ends_cleanly_on_ctrl_c(ros):
    states = ros.probe.listen(JointState, "joint_states")
    users = ["ROS_AUTOMATIC_DISCOVERY_RANGE=OFF", "RMW_IMPLEMENTATION=rmw_zenoh_cpp"]
    demo = ros.start_command("demo", ["env", *users, *DEMO, "--headless"])
    ros.wait_for_idle()
    nodes, target = nodes_of(demo), (0.2, 0.6, 0)
    assert [node.environ()["ROS_AUTOMATIC_DISCOVERY_RANGE"] for node in nodes] == ["LOCALHOST"] * 3
    assert [node.environ()["RMW_IMPLEMENTATION"] for node in nodes] == ["rmw_fastrtps_cpp"] * 3
    stamp = ros.probe.send_target(point(target), "clicked_point")
    assert ros.probe.outcome(stamp).state == "reached"
    assert {report.target_id for report in ros.probe.reports} == {0, stamp}
    now = time.time_ns()
    wait_until(lambda: states and nanoseconds_of(states[-1].header.stamp) > now, "joint_states")
    hand = Truth(bundled.URDF, bundled.TIP).hand_position(states[-1].position)
    assert np.linalg.norm(hand - target) <= 0.001
    demo.send_signal(signal.SIGINT)
    assert demo.wait(20) == 130
    assert have_ended(nodes)


@pytest.mark.parametrize("ending", ["terminated", "killed", "a node dies"])
def test_no_process_outlives_it(ros, ending):
    demo = start(ros)
    wait_until(lambda: len(nodes_of(demo)) == 3, "the nodes", START_PATIENCE)
    nodes, family = nodes_of(demo), psutil.Process(demo.pid).children(recursive=True)
    {"terminated": demo.terminate, "killed": demo.kill, "a node dies": nodes[0].kill}[ending]()
    assert demo.wait(20) != 0
    wait_until(lambda: have_ended(family), "the nodes to end")
    assert ("has ended" in ros.output(demo)) == (ending == "a node dies")


def test_it_sends_no_target_on_a_domain_where_an_arm_runs(ros):
    targets = ros.probe.listen(PointStamped, "target")
    bridge = diagnostic("hardware_bridge", "enabled", {"hardware": "true"})
    with ros.probe.repeating("drive_status", bridge):
        demo = start(ros, "--targets", 1)
        assert demo.wait(START_PATIENCE) == 1
    assert "ROS_DOMAIN_ID" in ros.output(demo) and not targets


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--targets 0", "1 or more"),
        ("--seed -1", "0 or more"),
        ("--model m.npz --urdf a.urdf", "not both"),
        ("--tip hand", "needs --urdf"),
        ("--headless --model absent.npz", "absent.npz"),
    ],
)
def test_bad_arguments_get_one_sentence(arguments, cause):
    result = subprocess.run([*DEMO, *arguments.split()], capture_output=True, text=True)
    assert result.returncode == 1
    [sentence] = result.stderr.splitlines()
    assert cause in sentence
