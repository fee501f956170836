"""Who listens to the bridge's commands, and which joints that controller expects."""

from collections.abc import Sequence

from rclpy.node import Node
from rclpy.publisher import Publisher

from sure_reach.nodes.base.parameter_query import ParameterQuery
from sure_reach.nodes.base.visit import full_name, type_name

# A controller takes its speed scaling from the hardware through one of these; the second is UR's.
_SCALING_INTERFACES = ("speed_scaling.state_interface", "speed_scaling_interface_name")
SET_SCALING = "speed_scaling.initial_scaling_factor"
_PARAMETERS = (
    *("joints", "interface_name", "allow_partial_joints_goal", "interpolation_method"),
    *(SET_SCALING, *_SCALING_INTERFACES),
)


class DriverLink:
    """Asks each listener for its parameters. One that has no `joints` is not a controller."""

    def __init__(self, node: Node, publisher: Publisher, own: Sequence[str], forward: bool) -> None:
        self._node, self._own, self._forward = node, tuple(own), forward
        self._topic, self._type = publisher.topic_name, type_name(publisher.msg_type)
        self._listeners: dict[tuple[str, bytes], ParameterQuery] = {}
        self._has_met_controller, self._is_early = False, True
        self.order = self._own  # the joints that a command must have
        self.optional: tuple[str, ...] = ()  # and those that it may have
        self.controller: str | None = None  # its node's full name
        self.scaling = 1.0  # of its speed, as it was started
        self.scaling_varies = False  # with the hardware, such as a pendant's slider

    def problem(self, now: float) -> str | None:
        """Look again, and say why commands would not move the arm as they should."""
        self._find_listeners(now)
        listeners = list(self._listeners.values())
        for listener in listeners:
            listener.ask(now)
        # A controller that was killed lingers in the graph beside its successor of the same name.
        answered = (item for item in listeners if item.values and item.values["joints"])
        controllers = list({item.node: item for item in answered}.values())
        self.controller = controllers[0].node if len(controllers) == 1 else None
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

    def _misfit(self, controller: ParameterQuery) -> str | None:
        assert controller.values is not None
        values, joints = controller.values, tuple(controller.values["joints"])
        if missing := [name for name in self._own if name not in joints]:
            return f"{controller.node} has no joint {missing[0]}; it has {', '.join(joints)}."
        if self._forward and values["interface_name"] != "position":
            return (
                f"{controller.node} commands {values['interface_name'] or 'an unknown interface'}, "
                "which would go on after its sender's death. Use one that commands position."
            )
        if values["interpolation_method"] == "none":
            return (
                f"{controller.node} has interpolation_method: none, and would step from point to "
                "point. Start it with interpolation_method: splines."
            )
        self.scaling = 1.0 if values[SET_SCALING] is None else float(values[SET_SCALING])
        self.scaling_varies = any(values[name] for name in _SCALING_INTERFACES)
        is_partial = values["allow_partial_joints_goal"]
        names_suffice = not self._forward and (is_partial or len(joints) == len(self._own))
        self.order = self._own if names_suffice else joints
        self.optional = tuple(name for name in joints if name not in self.order)
        return None

    def _find_listeners(self, now: float) -> None:
        found = {
            (full_name(info), bytes(info.endpoint_gid))
            for info in self._node.get_subscriptions_info_by_topic(self._topic)
            if info.topic_type == self._type
        }
        for key in self._listeners.keys() - found:
            self._listeners.pop(key).close()
        for key in found - self._listeners.keys():
            self._listeners[key] = ParameterQuery(self._node, key[0], _PARAMETERS, now)
