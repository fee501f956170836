"""Asks another node for some of its parameters, and never waits."""

from collections.abc import Sequence
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python

_PATIENCE = 2.0  # seconds that a node gets to show a parameter service


class ParameterQuery:
    """`node` is the other's full name. Call `ask` until there are `values`."""

    def __init__(self, own: Node, node: str, names: Sequence[str], now: float) -> None:
        self._own, self.node, self._names, self._found_at = own, node, names, now
        self._client: Any = None
        self._questions: dict[str, Any] = {}
        self._asked_at = 0.0
        self.values: dict[str, Any] | None = None  # None in it for a parameter that it lacks

    def may_answer(self, now: float) -> bool:
        is_on_its_way = bool(self._questions) or "_UNKNOWN_" in self.node
        return self.values is None and now < self._found_at + _PATIENCE * (
            5 if is_on_its_way else 1
        )

    def ask(self, now: float) -> None:
        if self.values is not None or "_UNKNOWN_" in self.node:
            return
        if self._client is None:
            self._client = self._own.create_client(GetParameters, f"{self.node}/get_parameters")
        client, questions = self._client, self._questions
        if questions and all(question.done() for question in questions.values()):
            self.values = {
                name: next(map(parameter_value_to_python, question.result().values), None)
                for name, question in questions.items()
            }
        elif client.service_is_ready() and now > self._asked_at + _PATIENCE / 2:
            self._asked_at = now
            # One at a time, since a request with a name that the node lacks is answered with none.
            for name in self._names:
                if name not in questions or not questions[name].done():
                    client.remove_pending_request(questions.get(name))
                    questions[name] = client.call_async(GetParameters.Request(names=[name]))

    def close(self) -> None:
        if self._client is not None:
            self._own.destroy_client(self._client)
