"""Sends what the arm's page asks for."""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import PointStamped
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.exceptions import InvalidServiceNameException
from rclpy.parameter import Parameter, parameter_value_to_python
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats
from sure_reach.control.halts import TOO_LATE, Backlog
from sure_reach.control.marker_scene import Key
from sure_reach.errors import SureReachError
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.messages.basics import nanoseconds_of
from sure_reach.nodes.messages.obstacles import deletion_marker, obstacle_marker
from sure_reach.nodes.messages.targets import point_target_message
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.terms.joints import JointSettings

_POLL_PERIOD = 0.5  # seconds
_PATIENCE = 1.0  # seconds for a service to answer


class RosControls:
    """Nothing is latched or repeated, so neither a new page nor a new node changes anything."""

    def __init__(self, node: BaseNode, arm: Arm, notify: Callable[[str], None]) -> None:
        self._node, self._arm, self._notify = node, arm, notify
        self.backlog = Backlog()
        self.stamps: deque[int] = deque(maxlen=200)  # of the targets sent last
        self._targets = node.create_publisher(PointStamped, "target", qos.RELIABLE)
        self._next_targets = node.create_publisher(PointStamped, "next_target", qos.RELIABLE)
        self._obstacles = node.create_publisher(MarkerArray, "obstacles", qos.LOSSLESS)
        self._stop = node.create_client(Trigger, "stop")
        controller = node.values["controller"]
        try:
            self._getter = node.create_client(GetParameters, f"{controller}/get_parameters")
            self._setter = node.create_client(SetParameters, f"{controller}/set_parameters")
        except InvalidServiceNameException as error:
            raise SureReachError(f"The controller {controller!r} is no node's name.") from error
        self._calls: deque[tuple[Any, Any, float]] = deque()  # client, future, time of sending
        self._poll_at = self._changed_at = -math.inf

    def stop(self) -> None:
        """Called on the web server's thread."""
        self._call(self._stop, Trigger.Request())

    def send_target(self, position: Floats) -> None:
        if self.backlog.may_be_old(time.monotonic()):
            self._notify(TOO_LATE)
        else:
            self._send_point(self._targets, position)

    def send_next_target(self, position: Floats) -> None:
        self._send_point(self._next_targets, position)

    def withdraw_next_target(self) -> None:
        self._send_point(self._next_targets, np.full(3, np.nan))

    def place_obstacle(self, key: Key, obstacle: Primitive) -> None:
        self._send_marker(obstacle_marker(obstacle, key))

    def remove_obstacle(self, key: Key) -> None:
        self._send_marker(deletion_marker(key))

    def set_joint(self, joint: str, setting: str, value: float | bool) -> None:
        change = Parameter(f"joints.{joint}.{setting}", value=value).to_parameter_msg()
        self._changed_at = time.monotonic()
        self._poll_at = self._changed_at + _POLL_PERIOD
        self._call(self._setter, SetParameters.Request(parameters=[change]))

    def news_of_joints(self, now: float, is_wanted: bool) -> dict[str, JointSettings] | None:
        """Settle the calls. The settings are None without news, and empty without an answer.

        They are polled, since no event tells of a controller that has started again.
        """
        if is_wanted and now > self._poll_at:
            self._poll_at = now + _POLL_PERIOD
            self._call(self._getter, GetParameters.Request(names=self._parameter_names()))
        news = None
        for _ in range(len(self._calls)):
            client, future, sent_at = call = self._calls.popleft()
            if not future.done() and now < sent_at + _PATIENCE:
                self._calls.append(call)
                continue
            client.remove_pending_request(future)
            if client is not self._getter:
                self._report_failure(client, future.result())
            elif sent_at > self._changed_at:  # an older answer would undo a click for a moment
                news = self._settings_of(future.result())
        return news

    def _call(self, client: Any, request: Any) -> None:
        self._calls.append((client, client.call_async(request), time.monotonic()))

    def _report_failure(self, client: Any, response: Any) -> None:
        if client is self._stop and not (response and response.success):
            self._notify("Stop was not confirmed by the controller. The arm may still move.")
        elif response is None:
            self._notify(f"The service {client.srv_name} does not answer.")
        elif client is self._setter and not response.results[0].successful:
            self._notify(response.results[0].reason)

    def _parameter_names(self) -> list[str]:
        joints = self._arm.joint_names
        return [f"joints.{joint}.{name}" for joint in joints for name in JointSettings._fields]

    def _settings_of(self, response: Any) -> dict[str, JointSettings]:
        values = [parameter_value_to_python(value) for value in response.values] if response else []
        if len(values) != len(self._parameter_names()) or None in values:
            return {}
        width = len(JointSettings._fields)
        return {
            joint: JointSettings(*values[width * at : width * (at + 1)])
            for at, joint in enumerate(self._arm.joint_names)
        }

    def _send_point(self, publisher: Any, position: Floats) -> None:
        stamp = nanoseconds_of(self._node.stamp())
        self.stamps.append(stamp)
        self._publish(publisher, point_target_message(position, stamp))

    def _send_marker(self, marker: Marker) -> None:
        self._publish(self._obstacles, MarkerArray(markers=[marker]))

    def _publish(self, publisher: Any, message: Any) -> None:
        publisher.publish(message)
        if not publisher.get_subscription_count():
            self._notify(f"No node listens on {publisher.topic_name}.")
