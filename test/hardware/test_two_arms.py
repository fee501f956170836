"""Two arms in two namespaces, each with the feedback of a different kind of real driver."""

import json
import sys
import time

import numpy as np
import pytest
from sensor_msgs.msg import JointState
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

from support import desk_arm, faults
from support.hardware import DOMAINS, Hardware
from support.ros import Ros, wait_until
from support.stack import marker, point
from sure_reach.nodes.base import qos
from sure_reach.task.failure import LIVE_STATES

HOBBY_SERVOS = {
    "rate": 20,
    "side_joints": "apart",
    "velocities": "nan",
    "encoder_step": 0.0015,
    "deadband": 0.002,
    "steady_offset": -0.01,
    "backlash": 0.005,
    "sag": 0.005,
}
POSITIONS_ONLY = {
    "rate": 1000,
    "controller": "forward",
    "side_joints": "commanded",
    "velocities": "none",
}
HIGH = np.array([0.5, 0.2, 0.8, 0.3])


@pytest.fixture(scope="module")
def running(desk_files, tmp_path_factory):
    kinds = {
        "hobby": {"stand_in_driver": HOBBY_SERVOS},
        "forward": {"stand_in_driver": POSITIONS_ONLY, "hardware_bridge": {"output": "positions"}},
    }
    with Ros(domains=DOMAINS) as ros:
        yield [
            Hardware(
                ros,
                tmp_path_factory.mktemp(name),
                desk_files[1],
                name,
                probe=ros.add_probe(name),
                **kind,
            )
            for name, kind in kinds.items()
        ]


@pytest.fixture
def arms(running):
    with running[0].restored(), running[1].restored():
        yield running


def test_both_reach_at_once_and_then_stand_still(arms):
    began = time.monotonic()
    for goal in (HIGH, HIGH + 0.1, HIGH):
        stamps = [arm.send(goal) for arm in arms]
        for arm, stamp in zip(arms, stamps, strict=True):
            arm.finish(stamp)
    arrived_at = time.monotonic() + 0.1
    for arm in arms:
        stretch = arm.arm.until(arrived_at + 0.8, since=arrived_at)
        assert np.abs(stretch.postures - HIGH).max() < 0.01
        assert np.ptp(stretch.setpoints, axis=0).max() == 0
    log = arms[1].arm
    assert np.ptp(log.table(began)[:, log.columns.index("setpoint/grip")]) == 0


def test_stop_brakes_a_forward_controller_and_spares_the_other_arm(arms):
    hobby, forward = arms
    stamp = forward.set_off(0.4)
    forward.probe.call(Trigger, "stop")
    struck_at = time.monotonic()
    forward.drive("disabled", "stop")
    assert faults.aftermath(forward, struck_at, stamp).rest <= 0.5
    hobby.drive("enabled")


def test_the_setpoint_waits_for_a_slow_arm(arms):
    hobby = arms[0]
    hobby.set("speed", 0.15)
    began = time.monotonic()
    hobby.go_to(hobby.arm.now().postures[-1] + [-0.45, 0, 0, 0])
    stretch = hobby.arm.since(began)
    assert 0.05 < np.abs(stretch.setpoints - stretch.postures).max() < 0.2


def test_a_gripper_moves_only_where_the_controller_has_it(arms):
    def grip(arm, position):
        name = f"grip to {position}"
        text = json.dumps({"id": name, "steps": [{"grip": position}]})
        arm.probe.publish("motion_request", String(data=text))
        return arm.probe.report(lambda at: at.id == name and at.state not in LIVE_STATES)

    hobby, forward = arms
    refusal = grip(hobby, 0.1)
    assert refusal.state == "rejected" and "does not have grip" in refusal.reason
    for position in (0.1, 0.0):
        assert grip(forward, position).state == "reached"
        forward.arm.now()
        finger = forward.arm.table()[-1, forward.arm.columns.index("posture/grip")]
        assert finger == pytest.approx(position, abs=1e-3)


def state_publisher(probe, name, topic, prefix, urdf=desk_arm.URDF):
    """What can be seen of a robot_state_publisher without tf2."""
    node = probe.add_node(f"{name}_state_publisher")
    node.declare_parameters("", [("frame_prefix", prefix), ("robot_description", urdf)])
    node.create_subscription(JointState, topic, lambda _: None, qos.SENSOR)


def test_each_arm_learns_its_own_driver_s_frame_prefix(arms):
    hobby, probe, place = arms[0], arms[0].probe, (0.25, 0.1, 0.25)

    def reach(frame):
        return probe.outcome(probe.send_target(point(place, frame=frame)))

    def hold(**fields):
        tool = Header(frame_id="left/tool")
        ball = marker((0, 0, 0.02), 0.02, ns="ball", header=tool, frame_locked=True, **fields)
        probe.publish("obstacles", MarkerArray(markers=[ball]))

    def is_held():
        return any(item.ns == "ball" and item.frame_locked for item in scenes[-1].markers)

    scenes = probe.listen(MarkerArray, "scene", qos.LATCHED)
    state_publisher(probe, "twin", "/forward/joint_states", "right/")
    state_publisher(
        probe, "head", "/hobby/joint_states", "head/", desk_arm.URDF.replace("pan", "a")
    )
    assert "launch with frame_prefix:=left/" in reach("left/base").reason
    hold()
    state_publisher(probe, "late", "/hobby/joint_states", "left/")
    wait_until(lambda: scenes and is_held(), "the ball to be held")
    wait_until(lambda: reach("left/base").state == "reached", "a reach in that frame")
    assert np.linalg.norm(hobby.arm.now().hands[-1] - place) < 0.02  # it sags
    for frame in ("right/base", "head/base"):
        assert f"{frame!r} is unknown" in reach(frame).reason
    hold(action=Marker.DELETE)
    wait_until(lambda: not is_held(), "the ball to go")

    command = [sys.executable, "-m", "sure_reach", "doctor", "--namespace", "hobby"]
    (doctor := hobby.ros.start_command("doctor", command)).wait()
    assert "For RViz, launch with frame_prefix:=left/" in hobby.ros.output(doctor)
