"""The `frame_prefix` that an arm's robot_state_publisher puts before its links' names in tf."""

import time
from collections.abc import Sequence
from xml.etree import ElementTree

import rclpy
from rclpy.node import Node

from sure_reach.nodes.base import visit
from sure_reach.nodes.base.parameter_query import ParameterQuery

FOUND_PREFIX = "driver_frame_prefix"  # the parameter in which a node shows the answer
_DISCOVERY = 4.0  # seconds; Fast DDS announces a process every three


class DriverPrefix:
    """Asks the state publishers that read the arm's joint states, and whose URDF has its joints.

    Another arm's has other joints or another topic. Neither a name nor a namespace would tell.
    """

    def __init__(self, node: Node, joint_topic: str, joints: Sequence[str]) -> None:
        self._node, self._topic, self._joints = node, joint_topic, set(joints)
        self._queries: dict[str, ParameterQuery] = {}
        self._prefixes: dict[str, str | None] = {}  # by node; None for another arm's
        self.is_waiting = False  # for an answer

    def ask(self) -> str | None:
        """None while there is no such node, or there are two that differ. It never waits."""
        now, readers = time.monotonic(), self._node.get_subscriptions_info_by_topic(self._topic)
        names = {visit.full_name(info) for info in readers if "state_publisher" in info.node_name}
        for name in self._queries.keys() - names:
            self._queries.pop(name).close()
            self._prefixes.pop(name, None)
        for name in names - self._queries.keys():
            wanted = ("frame_prefix", "robot_description")
            self._queries[name] = ParameterQuery(self._node, name, wanted, now)
        for name, query in self._queries.items():
            query.ask(now)
            if query.values is not None and name not in self._prefixes:
                self._prefixes[name] = self._own_prefix(**query.values)
        self.is_waiting = any(query.may_answer(now) for query in self._queries.values())
        found = {prefix for prefix in self._prefixes.values() if prefix is not None}
        return found.pop() if len(found) == 1 and not self.is_waiting else None

    def _own_prefix(self, frame_prefix: object, robot_description: object) -> str | None:
        try:
            joints = ElementTree.fromstring(str(robot_description)).findall("joint")
        except ElementTree.ParseError:
            return None
        is_own = self._joints <= {joint.get("name") for joint in joints}
        return frame_prefix.lstrip("/") if is_own and isinstance(frame_prefix, str) else None


def driver_prefix(node: Node, joint_topic: str, joints: Sequence[str]) -> str:
    """For a node that does not spin yet. It waits for the state publisher to be discovered."""
    driver, deadline = DriverPrefix(node, joint_topic, joints), time.monotonic() + _DISCOVERY
    while (prefix := driver.ask()) is None and (driver.is_waiting or time.monotonic() < deadline):
        rclpy.spin_once(node, timeout_sec=visit.POLL)
    return prefix or ""


def controllers_prefixes(node: Node) -> tuple[str, str]:
    """For a visiting node: the prefix that the controller was given, and the one it has found."""
    given, found = visit.text_parameters(node, "frame_prefix", FOUND_PREFIX)
    return given.lstrip("/"), found
