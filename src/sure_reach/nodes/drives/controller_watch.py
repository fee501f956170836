"""Listens to the best account of the driver's controller that is to be had."""

import time
from collections.abc import Sequence

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node

from sure_reach.control.bridge.bridge import Bridge
from sure_reach.control.signals import DriveState
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.messages.basics import BILLION, nanoseconds_of
from sure_reach.nodes.messages.controller_states import (
    CONTROLLER_STATE,
    MANAGER_ACTIVITY,
    reference_of,
    state_in_activity,
    state_in_diagnostics,
)

_PATIENCE = 3.0  # seconds that a manager gets to tell the state for the first time
_DISCOVERY = 0.3  # seconds in which its topics are found, once the controller is


class ControllerWatch:
    """Its own state comes in each cycle, its manager's activity at each change, and the manager's
    diagnostics once a second. Only the last need no further package.
    """

    def __init__(self, node: Node, bridge: Bridge, joints: Sequence[str], controller: str) -> None:
        self._node, self._bridge, self._joints, self.controller = node, bridge, joints, controller
        self._namespace, _, self._name = controller.rpartition("/")
        self._inboxes: dict[str, Inbox] = {}
        self._manager: str | None = None  # its name in the diagnostics, if those are to be read
        self._began, self._is_told = time.monotonic(), False
        bridge.driver.begin(controller)

    def close(self) -> None:
        for inbox in self._inboxes.values():
            self._node.destroy_subscription(inbox.subscription)
        self._bridge.driver.begin("")

    def problem(self, now: float) -> str | None:
        """Look for the topics again, and say if the state is still to come.

        A topic that is found only after the enabling counts from its first message.
        """
        driver, is_enabled = self._bridge.driver, self._bridge.state == DriveState.ENABLED
        state, activity = (
            f"{self.controller}/controller_state",
            f"{self._namespace}/controller_manager/activity",
        )
        has_reference = self._finds("state", CONTROLLER_STATE, state, qos.NEWEST)
        driver.has_reference = has_reference and not (is_enabled and driver.reference is None)
        has_activity = self._finds("activity", MANAGER_ACTIVITY, activity, qos.LATCHED_LOSSLESS)
        driver.has_activity = has_activity and self._is_told
        self._manager = None if has_activity or has_reference else self._find_manager()
        patience = _PATIENCE if has_activity or self._manager else _DISCOVERY
        if not (is_enabled or self._is_told) and now < self._began + patience:
            return f"The state of the controller {self.controller} has not been told yet."
        return None

    def listen(self, now: float, clock_offset: float | None) -> None:
        """`clock_offset` is the lead of the driver's clock over `now`, if it is known."""
        taken = {key: inbox.take_with_info() for key, inbox in self._inboxes.items()}
        states = [state_in_activity(item, self._name) for item, _ in taken.get("activity", ())]
        if self._manager is not None:
            for message, _ in taken["diagnostics"]:
                states += filter(None, [state_in_diagnostics(message, self._manager, self._name)])
        for state in states:
            self._is_told = True
            self._bridge.observe_activity(now, state)
        for message, info in taken.get("state", ())[-1:]:
            if clock_offset is None:
                made_at = time.monotonic() - max(
                    time.time() - info["received_timestamp"] / BILLION, 0
                )
            else:
                made_at = nanoseconds_of(message.header.stamp) / BILLION - clock_offset
            if reference := reference_of(message, self._joints, made_at):
                self._bridge.observe_reference(now, reference)

    def _finds(self, key: str, kind: type | None, topic: str, profile: qos.QoSProfile) -> bool:
        if kind is None or not self._node.count_publishers(topic):
            return False
        if key not in self._inboxes:
            self._inboxes[key] = Inbox(self._node, kind, topic, profile)
        return True

    def _find_manager(self) -> str | None:
        """Diagnostics name no namespace, so those of two managers cannot be told apart."""
        senders = {
            (info.node_namespace.rstrip("/"), info.node_name)
            for info in self._node.get_publishers_info_by_topic("/diagnostics")
        }
        for name in ("controller_manager", self._name):
            if [space for space, other in senders if other == name] == [self._namespace]:
                is_heard = self._finds("diagnostics", DiagnosticArray, "/diagnostics", qos.SENSOR)
                return name if is_heard else None
        return None
