"""The three nodes of a simulated arm, seen from outside."""

import signal
import time
from contextlib import contextmanager

import numpy as np
from geometry_msgs.msg import Point, PointStamped, Pose, Vector3
from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

from support.ros import wait_until
from sure_reach.nodes.base import qos
from sure_reach.nodes.messages.basics import nanoseconds_of

NODES = ("arm_simulation", "posture_memory", "motor_controller")


def point(position, frame=""):
    x, y, z = map(float, position)
    return PointStamped(header=Header(frame_id=frame), point=Point(x=x, y=y, z=z))


def marker(position, size, kind=Marker.SPHERE, **fields):
    x, y, z = map(float, np.broadcast_to(size, 3))
    pose = Pose(position=point(position).point)
    return Marker(type=kind, pose=pose, scale=Vector3(x=x, y=y, z=z), **fields)


def limits_of(truth):
    limits = [truth.joints[name].find("limit") for name in truth.joint_names]
    return np.array([[float(limit.get(side)) for limit in limits] for side in ("lower", "upper")])


class Stack:
    """Starts the nodes on `ros`. Keywords name a node and hold its parameters.

    `truth` is a `Truth`, by which the hand is judged from `joint_states` alone.
    """

    def __init__(self, ros, truth, model="", **parameters):
        self.ros, self.probe, self.truth = ros, ros.probe, truth
        self._stamp = self._stamp_before = 0  # the latter's posture is surely in the list
        self.postures = ros.probe.listen(JointState, "joint_states", convert=self._posture_of)
        self.scenes = ros.probe.listen(MarkerArray, "scene", qos.LATCHED_LOSSLESS)
        # The machine that runs the tests may be busy.
        patient = {"reading_timeout": 1.0, **parameters.get("motor_controller", {})}
        parameters["motor_controller"] = patient
        self.processes = {
            node: ros.start(node, **{"model": model, **parameters.get(node, {})}) for node in NODES
        }
        ros.wait_for_idle()
        # Made now, so that it is quick in the middle of a reach.
        ros.probe.client(Trigger, "stop")
        self._home = self.posture

    @contextmanager
    def restored(self):
        """For tests that share the stack: on leaving, it is as it was at its start."""
        with self.probe.parameters_restored("motor_controller"):
            yield self
            for process in self.processes.values():
                process.send_signal(signal.SIGCONT)
        self.send_markers(Marker(action=Marker.DELETEALL))
        self.wait_for_scene([])
        self.probe.wait_out_hold_off()
        self.probe.send_target(point([np.nan] * 3), "next_target")
        self.go_to(self._home)

    @property
    def posture(self):
        """From a message that was sent after this call, however far the probe is behind."""
        now = time.time_ns()
        wait_until(lambda: self._stamp_before > now, "joint_states")
        return self.postures[-1]

    def miss(self, position):
        return np.linalg.norm(self.truth.hand_position(self.posture) - position)

    def reach(self, position, topic="target", frame=""):
        """The report that ends the reach."""
        return self.probe.outcome(self.probe.send_target(point(position, frame), topic))

    def go_to(self, posture):
        message = JointState(name=self.truth.joint_names, position=list(map(float, posture)))
        report = self.probe.outcome(self.probe.send_target(message, "target_posture"))
        assert report.state == "reached", report

    def set_off(self, position):
        """Send a target, and return its stamp once the arm is on its way."""
        start = self.posture
        stamp = self.probe.send_target(point(position))
        wait_until(lambda: np.abs(self.postures[-1] - start).max() > 0.02, "the arm to move")
        return stamp

    def wait_for_rest(self):
        """The posture, once it has stayed the same for 25 messages."""
        now = time.time_ns()
        wait_until(lambda: self._stamp_before > now + 0.3e9, "joint_states")
        wait_until(lambda: np.ptp(self.postures[-25:], axis=0).max() < 1e-4, "the arm to rest")
        return self.postures[-1]

    def send_markers(self, *markers):
        self.probe.publish("obstacles", MarkerArray(markers=list(markers)))

    def wait_for_scene(self, names):
        """Wait until the controller avoids just the obstacles with these names."""

        def is_there():
            return self.scenes and {item.text for item in self.scenes[-1].markers[1:]} == set(names)

        wait_until(is_there, f"a scene of {names}")

    def set(self, name, value, node="motor_controller"):
        result = self.probe.set_parameter(node, name, value)
        assert result.successful, result.reason

    def _posture_of(self, message):
        positions = dict(zip(message.name, message.position, strict=True))
        if self.truth.joint_names[0] not in positions:  # a gripper's own message
            return self.postures[-1]
        self._stamp_before, self._stamp = self._stamp, nanoseconds_of(message.header.stamp)
        return np.array([positions[name] for name in self.truth.joint_names])
