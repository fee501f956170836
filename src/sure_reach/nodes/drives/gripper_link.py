"""Finds the gripper's action server in the graph, and carries goals to it."""

from collections.abc import Sequence
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.exceptions import InvalidTopicNameException
from rclpy.expand_topic_name import expand_topic_name
from rclpy.node import Node

from sure_reach.control.bridge.gripper_choice import Server, chosen_server
from sure_reach.control.bridge.grippers import ActionFingers, Answer
from sure_reach.errors import SureReachError
from sure_reach.nodes.base.parameter_query import ParameterQuery
from sure_reach.nodes.base.visit import full_name
from sure_reach.nodes.messages.controller_states import GRIPPER_ACTIONS

_FEEDBACK = "/_action/feedback"
_KINDS = {f"control_msgs/action/{kind}_FeedbackMessage": kind for kind in GRIPPER_ACTIONS}
_SEARCH_PERIOD = 0.5  # seconds; a large graph takes a while to list
_ANSWERS = {GoalStatus.STATUS_SUCCEEDED: Answer.DONE, GoalStatus.STATUS_CANCELED: Answer.CANCELED}


class GripperClient:
    """With an `effort` of 0, a ParallelGripperCommand leaves that to its controller."""

    def __init__(self, node: Node, server: Server, joints: Sequence[str], effort: float) -> None:
        self.server, self.name, self.answer = server, server.action, Answer.NONE
        self._joints, self._effort, self._type = joints, effort, GRIPPER_ACTIONS[server.kind]
        self.client = ActionClient(node, self._type, server.action)
        self._request: Any = None

    def send(self, position: float) -> None:
        goal, count = self._type.Goal(), len(self._joints)
        if self.server.kind == "GripperCommand":
            goal.command.position, goal.command.max_effort = position, self._effort
        else:
            goal.command.name, goal.command.position = list(self._joints), [position] * count
            goal.command.effort = [self._effort] * count if self._effort else []
        self.answer, self._request = Answer.NONE, self.client.send_goal_async(goal)
        self._request.add_done_callback(self._hear_acceptance)

    def cancel(self) -> None:
        def cancel(request: Any) -> None:
            if request is self._request and request.result().accepted:
                request.result().cancel_goal_async()

        if self._request is not None and self._request.done():
            cancel(self._request)
        elif self._request is not None:
            self._request.add_done_callback(cancel)

    def _hear_acceptance(self, request: Any) -> None:
        def hear_result(future: Any) -> None:
            if request is self._request:
                response = future.result()
                usual = Answer.DONE if response.result.stalled else Answer.ABORTED
                self.answer = _ANSWERS.get(response.status, usual)

        if request is self._request:
            self.answer = Answer.ACCEPTED if request.result().accepted else Answer.REJECTED
            if self.answer == Answer.ACCEPTED:
                request.result().get_result_async().add_done_callback(hear_result)


class GripperLink:
    """Keeps `fingers` connected to their server, or told why there is none."""

    def __init__(self, node: Node, fingers: ActionFingers, named: str, effort: float) -> None:
        self._node, self._fingers, self._effort = node, fingers, effort
        try:
            self._named = named and expand_topic_name(named, node.get_name(), node.get_namespace())
        except InvalidTopicNameException as error:
            raise SureReachError(
                f"The parameter gripper_action must be an action's name, not {named!r:.80}."
            ) from error
        self._queries: dict[tuple[str, str, str], ParameterQuery] = {}
        self._client: GripperClient | None = None
        self._searched_at = -_SEARCH_PERIOD

    def look(self, now: float, controller: str | None) -> None:
        """`controller` is the full name of the arm's, if that is known."""
        if self._fingers.gripper is None:
            return
        if now > self._searched_at + _SEARCH_PERIOD:
            self._searched_at = now
            self._search(now)
        servers = []
        for key, query in self._queries.items():
            query.ask(now)
            joint = None if query.may_answer(now) else str((query.values or {}).get("joint") or "")
            servers.append(Server(*key, joint))
        if controller is None and not self._named:
            choice: Server | str = "The arm's controller is not known. Set gripper_action."
        else:
            namespace = (controller or "").rpartition("/")[0]
            choice = chosen_server(servers, self._fingers.joints, self._named, namespace)
        self._fingers.connect(*self._connection(choice))

    def _connection(self, server: Server | str) -> tuple[GripperClient | None, str]:
        if isinstance(server, str):
            return None, server
        if GRIPPER_ACTIONS[server.kind] is None:
            return None, (
                f"{server.action} takes {server.kind}. Run hardware_bridge where a control_msgs "
                "with that action is installed."
            )
        if self._client is None or self._client.server != server:
            if self._fingers.is_gripping:
                return None, f"The gripper's action has changed to {server.action}."
            if self._client is not None:
                self._client.client.destroy()
            # GripperCommand has no way to leave the effort open, and 0 would move no effort joint.
            own = (self._queries[server[:3]].values or {}).get("max_effort")
            usual = own if server.kind == "GripperCommand" and isinstance(own, float) else 0.0
            effort = self._effort or usual
            self._client = GripperClient(self._node, server, self._fingers.joints, effort)
        is_ready = self._client.client.server_is_ready()
        return self._client, "" if is_ready else f"The server of {server.action} is not there."

    def _search(self, now: float) -> None:
        """By their feedback topics, which show also where control_msgs is not installed."""
        found = {
            (topic.removesuffix(_FEEDBACK), _KINDS[info.topic_type], full_name(info))
            for topic, types in self._node.get_topic_names_and_types()
            if not _KINDS.keys().isdisjoint(types)
            for info in self._node.get_publishers_info_by_topic(topic)
            if info.topic_type in _KINDS
        }
        for key in self._queries.keys() - found:
            self._queries.pop(key).close()
        for key in found - self._queries.keys():
            self._queries[key] = ParameterQuery(self._node, key[2], ("joint", "max_effort"), now)
