"""The node between the controller's paths ahead and a ros2_control driver."""

import time

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import SetBool
from trajectory_msgs.msg import JointTrajectory

from sure_reach.control.bridge.bridge import Bridge
from sure_reach.control.bridge.dispatch import Command, DriverClock
from sure_reach.control.bridge.setpoint import STREAM_PERIOD
from sure_reach.control.bridge.vetting import Limits
from sure_reach.control.signals import DriveState
from sure_reach.errors import SureReachError
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.models import model_at
from sure_reach.nodes.base.parameters import MODEL, Parameter
from sure_reach.nodes.base.runtime import BaseNode, run
from sure_reach.nodes.drives.controller_watch import ControllerWatch
from sure_reach.nodes.drives.driver_link import DriverLink
from sure_reach.nodes.drives.gripper_link import GripperLink
from sure_reach.nodes.messages.basics import BILLION, nanoseconds_of, stamp_message
from sure_reach.nodes.messages.joints import PostureReader, grip_of, positions_of
from sure_reach.nodes.messages.paths import path_ahead_of, trajectory_bytes
from sure_reach.nodes.messages.statuses import drive_message, heartbeat_of


def _limit(name: str, description: str, unit: str, least: float, most: float) -> Parameter:
    return Parameter(name, getattr(Limits, name), description, unit, (least, most))


_LIMITS = (
    _limit(
        "max_joint_speed", "A prismatic joint gets a quarter of this in m/s.", "rad/s", 0.01, 10
    ),
    _limit("max_joint_acceleration", "Likewise. It also sets the braking.", "rad/s²", 0.05, 100),
    _limit("max_hand_speed", "By the model.", "m/s", 0.005, 10),
)
PARAMETERS = (
    MODEL,
    Parameter(
        "output",
        "trajectory",
        "A `JointTrajectory` on `joint_trajectory`, or a `Float64MultiArray` on `commands`.",
        choices=("trajectory", "positions"),
    ),
    *_LIMITS,
    Parameter(
        "gripper_action",
        "",
        "The gripper's action. Empty means the arm's controller, or the action beside it.",
    ),
    Parameter(
        "gripper_effort",
        0.0,
        "For that action's goals. 0 means its controller's `max_effort`.",
        "N or Nm",
        (0, 10_000),
    ),
)

_PERIOD = 0.01
_STATUS_PERIOD = 0.1


class HardwareBridge(BaseNode):
    def __init__(self) -> None:
        super().__init__("hardware_bridge", PARAMETERS)
        limits = Limits(**{parameter.name: self.values[parameter.name] for parameter in _LIMITS})
        body, self._streams = (
            model_at(self.values["model"]).body,
            self.values["output"] == "positions",
        )
        self._names = body.arm.joint_names
        self._bridge, self._postures = (
            Bridge(body, limits, self._streams),
            PostureReader(self._names),
        )
        kind, topic = (
            (Float64MultiArray, "commands")
            if self._streams
            else (JointTrajectory, "joint_trajectory")
        )
        self._output = self.create_publisher(kind, topic, qos.RELIABLE)
        self._link = DriverLink(self, self._output, self._names, self._streams)
        self._gripper = GripperLink(
            self,
            self._bridge.action_fingers,
            self.values["gripper_action"],
            self.values["gripper_effort"],
        )
        self._joint_states = Inbox(self, JointState, "joint_states", qos.SENSOR)
        self._heartbeats = Inbox(self, DiagnosticStatus, "heartbeat", qos.SENSOR, self._cycle)
        # Best effort, since a path that is sent again would hold up the newer ones behind it.
        self._paths = Inbox(self, JointTrajectory, "path_ahead", qos.SENSOR, self._cycle)
        self._grips = Inbox(self, JointState, "gripper_commands", qos.SENSOR)
        self.create_service(SetBool, "enable", self._enable)
        self._status = self.create_publisher(DiagnosticStatus, "drive_status", qos.RELIABLE)
        self._told, self._news = DriveState.DISABLED, self._bridge.news
        self._watch: ControllerWatch | None = None
        self._driver_clock, self._ros_time = DriverClock(), 0
        self._is_ending = False
        self._check_driver()
        # rclpy takes long over a process's first log line, which must not hold up an enabled arm.
        self.get_logger().info(f"Disabled. Commands will go to {self._output.topic_name}.")
        self._timer = self.every(_PERIOD, self._cycle)
        self.every(_STATUS_PERIOD, self._publish_status)
        self.every(_STATUS_PERIOD, self._check_driver)

    def wind_down(self) -> bool:
        if not self._is_ending:
            self._is_ending = True
            self._bridge.disable("The hardware_bridge has been shut down.")
            self._cycle()
        return self._bridge.may_end

    def _cycle(self) -> None:
        now, before = self._listen(), self._ros_time
        self._ros_time = self.get_clock().now().nanoseconds
        # To be held up between the two clocks makes their difference smaller.
        system_offset = max(time.time() - time.monotonic() for _ in range(3))
        clock_offset = self._driver_clock.offset(system_offset)
        if self._watch is not None:
            self._watch.listen(now, clock_offset)
        if self._bridge.step(now, (self._ros_time - before) / BILLION, clock_offset):
            self._send()
        if self._bridge.news != self._news:
            self._publish_status()
        if self._streams:
            period = STREAM_PERIOD if self._bridge.is_moving else _PERIOD
            self._timer.timer_period_ns = round(period * BILLION)

    def _listen(self) -> float:
        paths, grips = self._paths.take(), self._grips.take()
        taken = self._joint_states.take_with_info()
        now, joint_states = time.monotonic(), [message for message, _ in taken]
        for message in joint_states:
            self._bridge.observe_side_joints(now, positions_of(message))
        if (posture := self._postures.read(joint_states)) is not None:
            stamp = nanoseconds_of(self._postures.stamp)
            self._bridge.observe(now, posture, stamp)
            info = next(info for item, info in taken if item.header.stamp == self._postures.stamp)
            self._driver_clock.add((info["received_timestamp"] - stamp) / BILLION)
            self._bridge.driver.jitter = self._driver_clock.jitter
        for message in self._heartbeats.take():
            try:
                beat = heartbeat_of(message)
                self._bridge.hear(now, beat.node, beat.instance, beat.stops)
                if beat.is_ending:
                    self._bridge.hear_end(beat.node)
            except SureReachError as error:
                self.complain(str(error))
        for message in paths:
            try:
                path = path_ahead_of(message, self._names)
                self._bridge.offer(path, nanoseconds_of(message.header.stamp))
            except SureReachError as error:
                self._bridge.fault(f"A path ahead was refused. {error}")
        for message in grips[-1:]:
            try:
                grip = grip_of(message, self._bridge.action_fingers.gripper)
                self._bridge.offer_grip(grip, nanoseconds_of(message.header.stamp))
            except SureReachError as error:
                self._bridge.fault(f"A gripper command was refused. {error}")
        return now

    def _send(self) -> None:
        if (command := self._bridge.command(time.monotonic())) is not None:
            self._output.publish(self._message(command))
            self._bridge.note_sent(time.monotonic())

    def _message(self, command: Command) -> Float64MultiArray | bytes:
        if self._streams:
            return Float64MultiArray(data=command.path.postures[0].tolist())
        stamp = stamp_message(round((command.start or 0) * BILLION))
        return trajectory_bytes(self._bridge.held.names, command.path, stamp)

    def _check_driver(self) -> None:
        now, link, driver = time.monotonic(), self._link, self._bridge.driver
        problem = link.problem(now)
        if self._watch is not None and self._watch.controller != link.controller:
            self._watch.close()
            self._watch = None
        if link.controller is not None:
            self._watch = self._watch or ControllerWatch(
                self, self._bridge, self._names, link.controller
            )
            awaited = self._watch.problem(now)
            problem = problem or awaited
        if link.scaling_varies and not driver.has_reference:
            problem = problem or (
                f"{link.controller} scales its speed, and its controller_state cannot be read. "
                "Run hardware_bridge where control_msgs is installed."
            )
        driver.problem, driver.set_scaling = problem, link.scaling
        if self._link.order != self._bridge.held.order:
            self._bridge.fault("The joints of the driver's controller have changed.")
            if not self._bridge.is_moving:
                self._bridge.held.order = self._link.order
        self._bridge.held.optional = link.optional
        if self._bridge.choose_gripper(bool(self.values["gripper_action"])):
            self._gripper.look(now, link.controller)

    def _publish_status(self) -> None:
        drive = self._bridge.status(time.monotonic())
        self._status.publish(drive_message(drive, "hardware_bridge", self.instance))
        self._news = self._bridge.news
        if drive.state != self._told:
            self._told = drive.state
            self.get_logger().info(f"{drive.state.capitalize()}. {drive.reason}")

    def _enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self._cycle()
        refusal = None
        if not request.data:
            self._bridge.disable("The service enable was called with false.")
        elif self._is_ending:
            refusal = "The hardware_bridge is shutting down."
        else:
            refusal = self._bridge.enable(time.monotonic())
        self._cycle()
        response.success = refusal is None
        response.message = refusal or (
            "The arm may move." if request.data else "The arm is halted."
        )
        return response


def main() -> int:
    return run(HardwareBridge)
