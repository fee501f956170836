"""Nodes that are late, frozen, doubled, killed or interrupted."""

import signal

import numpy as np
import pytest
from sensor_msgs.msg import JointState

from support.ros import Ros, wait_until
from support.stack import Stack, point
from support.truth import Truth
from sure_reach import bundled
from sure_reach.nodes.messages.statuses import diagnostic

TRUTH = Truth(bundled.URDF, bundled.TIP)
START, FAR = [-0.8, -0.6, 0.0], TRUTH.hand_position([1.9, -0.6, 0.0])


@pytest.fixture
def ros():
    with Ros() as ros:
        yield ros


def wait_for(probe, state, cause, action):
    since = len(probe.reports)
    action()
    return probe.report(lambda report: report.state == state and cause in report.reason, since)


def test_the_status_names_each_fault_and_only_a_new_target_moves_the_arm_again(ros):
    start = ", ".join(map(str, START))
    stack = Stack(
        ros, TRUTH, arm_simulation={"start": start}, motor_controller={"reading_timeout": 0.7}
    )
    probe, simulator = ros.probe, stack.processes["arm_simulation"]
    assert np.allclose(stack.posture, START, atol=1e-3)

    stamp = stack.set_off(FAR)
    report = wait_for(
        probe, "stopped", "joint_states", lambda: simulator.send_signal(signal.SIGSTOP)
    )
    assert report.target_id == stamp
    wait_for(probe, "idle", "", lambda: simulator.send_signal(signal.SIGCONT))
    assert np.linalg.norm(TRUTH.hand_position(stack.wait_for_rest()) - FAR) > 0.1

    rival = diagnostic("hardware_bridge", "enabled", {"instance": "another"})
    with probe.repeating("drive_status", rival):
        probe.report(lambda report: report.state == "stopped" and "More than one" in report.reason)
    ros.wait_for_idle(len(probe.reports))

    wait_for(probe, "stopped", "posture_memory", stack.processes["posture_memory"].kill)
    since = len(probe.reports)
    ros.start("posture_memory")
    ros.wait_for_idle(since)
    assert stack.reach([9.0, 0.0, 0.0]).state == "unreachable"
    stack.wait_for_rest()
    assert stack.reach(TRUTH.hand_position(START)).state == "reached"

    commands = probe.listen(JointState, "motor_commands")
    probe.wait_for_discovery()
    stamp, controller = stack.set_off(FAR), stack.processes["motor_controller"]
    wait_until(lambda: commands and max(commands[-1].effort) > 0.4, "full speed")
    controller.send_signal(signal.SIGINT)
    assert controller.wait(10) == 0
    assert probe.outcome(stamp).state == "stopped"
    stack.wait_for_rest()
    assert max(commands[-1].effort) < 0.1, "the last step should be a small one"


def test_the_nodes_start_in_any_order_in_a_namespace():
    with Ros("left") as ros:
        in_namespace = ("-r", "__ns:=/left")
        ros.start("motor_controller", *in_namespace, reading_timeout=1)
        ros.probe.wait_for_discovery()
        ros.start("arm_simulation", *in_namespace)
        ros.probe.report(lambda report: "posture_memory" in report.reason)
        assert "idle" not in [report.state for report in ros.probe.reports]
        ros.start("posture_memory", *in_namespace, goal_pose=False)
        ros.wait_for_idle()
        assert ros.probe.outcome(ros.probe.send_target(point((0.1, 0.6, 0)))).state == "reached"
        assert ros.probe.node.count_subscribers("goal_pose") == 0
        assert ros.probe.node.count_subscribers("clicked_point") == 1
        topics = {name for name, _ in ros.probe.node.get_topic_names_and_types()}
        assert {name for name in topics if not name.startswith("/left/")} <= {
            "/parameter_events",
            "/rosout",
            "/tf",
            "/tf_static",
        }
