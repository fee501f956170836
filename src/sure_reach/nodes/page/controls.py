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
from visualization_msgs.msg import MarkerArray

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats
from sure_reach.control.halts import Backlog
from sure_reach.control.marker_scene import Key
from sure_reach.errors import SureReachError
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.commands import Commands
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.messages.basics import nanoseconds_of
from sure_reach.nodes.messages.marker_bytes import PlainMarker, bytes_of
from sure_reach.nodes.messages.obstacles import deletion_marker, obstacle_marker
from sure_reach.nodes.messages.targets import point_target_message
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.terms.joints import JointSettings

_POLL_PERIOD = 0.5  # seconds


class RosControls(Commands):
    """Nothing is latched or repeated, so neither a new page nor a new node changes anything."""

    def __init__(self, node: BaseNode, arm: Arm, notify: Callable[[str], None]) -> None:
        super().__init__(node, notify, Backlog())
        self._node, self._arm = node, arm
        self.stamps: deque[int] = deque(maxlen=200)  # of the next targets sent last
        self._next_targets = node.create_publisher(PointStamped, "next_target", qos.RELIABLE)
        self._obstacles = node.create_publisher(MarkerArray, "obstacles", qos.LOSSLESS)
        controller = node.values["controller"]
        try:
            self._getter = node.create_client(GetParameters, f"{controller}/get_parameters")
            self._setter = node.create_client(SetParameters, f"{controller}/set_parameters")
        except InvalidServiceNameException as error:
            raise SureReachError(f"The controller {controller!r} is no node's name.") from error
        self._news: dict[str, JointSettings] | None = None
        self._poll_at = self._changed_at = -math.inf

    def send_next_target(self, position: Floats) -> None:
        self.stamps.append(stamp := nanoseconds_of(self._node.stamp()))
        self._deliver(self._next_targets, point_target_message(position, stamp))

    def withdraw_next_target(self) -> None:
        self.send_next_target(np.full(3, np.nan))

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
        """The settings are None without news, and empty without an answer.

        They are polled, since no event tells of a controller that has started again.
        """
        if is_wanted and now > self._poll_at:
            self._poll_at = now + _POLL_PERIOD
            self._call(self._getter, GetParameters.Request(names=self._parameter_names()))
        news, self._news = self._news, None
        return news

    def _hear_response(self, client: Any, response: Any, sent_at: float) -> None:
        if client is self._getter:
            if sent_at > self._changed_at:  # an older answer would undo a click for a moment
                self._news = self._settings_of(response)
        elif client is not self._setter:
            super()._hear_response(client, response, sent_at)
        elif response is None:
            self._notify(f"The service {client.srv_name} does not answer.")
        elif not response.results[0].successful:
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

    def _send_marker(self, marker: PlainMarker) -> None:
        self._deliver(self._obstacles, bytes_of([marker]))
