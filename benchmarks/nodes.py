"""The nodes with default parameters, each in its own process, seen from another.

The latency runs from just before a target is published until a plain rclpy node gets its first
motor command, with the simulated arm at rest. The reach is then cancelled. Targets are the hand's
places in uniformly random postures. For the Panda they are poses, of the postures that are clear of
a table, a wall and a lamp. The baseline is the round trip of a parameter service after a pause.

Processor use is that of each whole process while the Panda rests, as a share of one core. No page
of the viewer is open. Afterwards, an empty rclpy node takes the same topics as each.
"""

import sys
import time
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import psutil
from scipy.spatial.transform import Rotation

import sure_reach as sr
from benchmarks.table import Row, skipped
from sure_reach import bundled
from sure_reach.api.learning import PANDA, panda_model

OBSTACLES = (
    sr.terms.Box([0.5, 0, -0.03], [0.6, 1, 0.04], name="table"),
    sr.terms.Box([0.55, 0.3, 0.2], [0.2, 0.04, 0.4], name="wall"),
    sr.terms.Sphere([-0.3, -0.4, 0.6], 0.1, name="lamp"),
)
REST = 0.3  # seconds after the last motor command, by when the controller takes the arm to rest
_NODES_OF = {"moveit_interface": ["move_group", "sure_reach_client"]}


def run(quick: bool) -> list[Row]:
    if not (find_spec("rclpy") and find_spec("pybullet")):
        return [skipped("Through the nodes", "needs the extras ros and sim")]
    count, seconds = (15, 2) if quick else (60, 4)
    with redirect_stdout(None):
        return [_bundled_arm(count), *_panda(count, seconds), *_hardware(seconds)]


def _bundled_arm(count: int) -> Row:
    from support.ros import Ros
    from support.stack import Stack, limits_of, point
    from support.truth import Truth

    truth = Truth(bundled.URDF, bundled.TIP)
    postures = np.random.default_rng(0).uniform(*limits_of(truth), (count, len(truth.joint_names)))
    with Ros() as ros:
        targets = [point(truth.hand_position(posture)) for posture in postures]
        return _latency("the bundled arm", Stack(ros, truth), "target", targets)


def _panda(count: int, seconds: float) -> list[Row]:
    from geometry_msgs.msg import PoseStamped
    from visualization_msgs.msg import MarkerArray

    from support.arms import source
    from support.ros import Ros, wait_until
    from support.stack import Stack
    from support.truth import Truth
    from sure_reach.nodes.messages.basics import pose_message
    from sure_reach.nodes.messages.marker_bytes import bytes_of
    from sure_reach.nodes.messages.obstacles import obstacle_marker

    model = panda_model(progress=False)
    postures = model.arm.random_postures(5 * count, np.random.default_rng(0))
    postures = postures[sr.clearance(model, postures, OBSTACLES) > 0.01][:count]
    targets = [
        PoseStamped(pose=pose_message(pose[:3, 3], Rotation.from_matrix(pose[:3, :3]).as_quat()))
        for pose in model.body.hand_pose(postures)
    ]
    with Ros() as ros:
        stack = Stack(ros, Truth(*source("panda")), PANDA)
        markers = bytes_of(obstacle_marker(at, (at.name, 0)) for at in OBSTACLES)
        ros.probe.publisher(MarkerArray, "obstacles").publish(markers)
        stack.wait_for_scene([at.name for at in OBSTACLES])
        latency = _latency("a Panda's pose beside obstacles", stack, "target_pose", targets)
        others = {"markers": {}}
        others |= {"viewer": {"port": 0}} if find_spec("viser") else {}
        others |= {"moveit_interface": {}} if find_spec("moveit_msgs") else {}
        started = {name: ros.start(name, model=PANDA, **own) for name, own in others.items()}
        ros.probe.wait_for_discovery()
        if moveit := started.get("moveit_interface"):
            wait_until(lambda: "can start planning" in ros.output(moveit), "move_group")
        return [latency, *_at_rest(ros, stack.processes | started, seconds)]


def _hardware(seconds: float) -> list[Row]:
    from std_srvs.srv import SetBool

    from support.hardware import NODES
    from support.ros import Ros, wait_until

    with Ros() as ros:
        processes = {name: ros.start(name, model=PANDA) for name in NODES}
        ros.wait_for_idle()
        wait_until(lambda: ros.probe.call(SetBool, "enable", data=True).success, "the bridge")
        del processes["posture_memory"]
        return _at_rest(ros, processes, seconds, ", with the bridge enabled")


def _latency(what: str, stack, topic: str, targets: list) -> Row:
    from rcl_interfaces.srv import ListParameters
    from sensor_msgs.msg import JointState
    from std_msgs.msg import String

    probe, rng, latencies, round_trips = stack.probe, np.random.default_rng(0), [], []
    commands = probe.listen(JointState, "motor_commands", convert=lambda _: time.monotonic())
    sender, cancels = (
        probe.publisher(type(targets[0]), topic),
        probe.publisher(String, "cancel_request"),
    )
    service = probe.client(ListParameters, "posture_memory/list_parameters")
    for stamp, target in enumerate(targets, start=1):
        while commands and time.monotonic() < commands[-1] + REST:
            time.sleep(0.05)
        time.sleep(rng.uniform(0, 0.05))  # at any phase of the controller's cycle
        commands.clear()
        target.header.stamp.nanosec, sent = stamp, time.monotonic()
        sender.publish(target)
        time.sleep(0.05)
        probe.report(lambda at, own=stamp: at.target_id == own and at.state != "planning")
        cancels.publish(String(data=str(stamp)))
        if probe.outcome(stamp).state == "stopped":
            latencies.append(1000 * (commands[0] - sent))
        time.sleep(0.1)
        began = time.monotonic()
        service.call(ListParameters.Request(), timeout_sec=5)
        round_trips.append(1000 * (time.monotonic() - began))
    median, most = np.percentile(latencies, [50, 95])
    return Row(
        f"Target sent → first motor command: {what}",
        f"median {median:.1f} ms, mean {np.mean(latencies):.1f}, 95th percentile {most:.1f} "
        f"({len(latencies)} targets); a bare round trip {np.median(round_trips):.1f}",
        "median 8 ms or less",
        bool(median <= 8),
    )


def _at_rest(ros, processes: dict, seconds: float, when: str = "") -> list[Row]:
    from support.ros import wait_until

    own, script = _shares(processes.values(), seconds), Path(__file__).with_name("empty_node.py")
    empty = [
        ros.start_command("empty", [sys.executable, script, *_NODES_OF.get(name, [name])])
        for name in processes
    ]
    wait_until(lambda: all("Listening" in ros.output(at) for at in empty), "the empty nodes")
    return [
        Row(f"`{name}` at rest{when}", f"{share:.1%} of a core; an empty node {bare:.1%}")
        for name, share, bare in zip(processes, own, _shares(empty, seconds), strict=True)
    ]


def _shares(processes, seconds: float) -> np.ndarray:
    def used() -> np.ndarray:
        return np.array([sum(psutil.Process(at.pid).cpu_times()[:2]) for at in processes])

    time.sleep(1)
    before = used()
    time.sleep(seconds)
    return (used() - before) / seconds
