"""Who listens to the bridge's commands, and which joints that controller expects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node
from rclpy.publisher import Publisher

from sure_reach.nodes.base.graph import full_name, type_name

_PATIENCE = 2.0  # seconds that a listener gets to show a parameter service


@dataclass
class _Listener:
    node: str
    found_at: float
    client: Any = None
    question: Any = None
    asked_at: float = 0.0
    values: list[Any] | None = None

    def may_answer(self, now: float) -> bool:
        is_on_its_way = self.question is not None or "_UNKNOWN_" in self.node
        return self.values is None and now < self.found_at + _PATIENCE * (5 if is_on_its_way else 1)


class DriverLink:
    """Asks each listener for its parameters. One that has no `joints` is not a controller."""

    def __init__(self, node: Node, publisher: Publisher, own: Sequence[str], forward: bool) -> None:
        self._node, self._own, self._forward = node, tuple(own), forward
        self._topic, self._type = publisher.topic_name, type_name(publisher.msg_type)
        self._names = ["joints", "interface_name" if forward else "allow_partial_joints_goal"]
        self._listeners: dict[tuple[str, bytes], _Listener] = {}
        self._has_met_controller, self._is_early = False, True
        self.order = self._own  # the joints that a command must have

    def problem(self, now: float) -> str | None:
        """Look again, and say why commands would not move the arm as they should."""
        self._find_listeners(now)
        listeners = list(self._listeners.values())
        for listener in listeners:
            self._ask(now, listener)
        # A controller that was killed lingers in the graph beside its successor of the same name.
        answered = (item for item in listeners if item.values and item.values[0].string_array_value)
        controllers = list({item.node: item for item in answered}.values())
        if not listeners:
            return f"Nothing subscribes to {self._topic} as {self._type}."
        if len(controllers) > 1:
            return f"Both {controllers[0].node} and {controllers[1].node} take {self._topic}."
        if controllers:
            self._has_met_controller = True
            return self._misfit(controllers[0])
        self._is_early = self._is_early and any(item.may_answer(now) for item in listeners)
        if self._forward or self._is_early or self._has_met_controller:
            return f"No subscriber to {self._topic} has told its parameter joints."
        return None  # a driver of its own kind; a trajectory names its joints

    def _misfit(self, controller: _Listener) -> str | None:
        assert controller.values is not None
        joints, other = tuple(controller.values[0].string_array_value), controller.values[1]
        if missing := [name for name in self._own if name not in joints]:
            return f"{controller.node} has no joint {missing[0]}; it has {', '.join(joints)}."
        if self._forward and other.string_value != "position":
            return (
                f"{controller.node} commands {other.string_value or 'an unknown interface'}, which "
                "would go on after its sender's death. Use a controller that commands position."
            )
        names_suffice = not self._forward and (other.bool_value or len(joints) == len(self._own))
        self.order = self._own if names_suffice else joints
        return None

    def _find_listeners(self, now: float) -> None:
        found = {
            (full_name(info), bytes(info.endpoint_gid))
            for info in self._node.get_subscriptions_info_by_topic(self._topic)
            if info.topic_type == self._type
        }
        for key in self._listeners.keys() - found:
            if (client := self._listeners.pop(key).client) is not None:
                self._node.destroy_client(client)
        for key in found - self._listeners.keys():
            self._listeners[key] = _Listener(key[0], now)

    def _ask(self, now: float, listener: _Listener) -> None:
        if listener.values is not None or "_UNKNOWN_" in listener.node:
            return
        if listener.client is None:
            service = f"{listener.node}/get_parameters"
            listener.client = self._node.create_client(GetParameters, service)
        if listener.question is not None and listener.question.done():
            values = list(listener.question.result().values)
            listener.values = values if len(values) == len(self._names) else []
        elif listener.client.service_is_ready() and now > listener.asked_at + _PATIENCE / 2:
            if listener.question is not None:
                listener.client.remove_pending_request(listener.question)
            request = GetParameters.Request(names=self._names)
            listener.question, listener.asked_at = listener.client.call_async(request), now
