"""A command's short stay in a running system, and what ROS's graph tells of that."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from rcl_interfaces.srv import GetParameters
from rclpy.exceptions import InvalidNamespaceException
from rclpy.node import Node, NodeNameNonExistentError
from rclpy.validate_namespace import validate_namespace

from sure_reach.errors import SureReachError
from sure_reach.nodes.base.ending import at_teardown
from sure_reach.nodes.base.runtime import start_ros

POLL = 0.01  # seconds


@contextmanager
def visiting(command: str, namespace: str) -> Iterator[Node]:
    """A node on the user's own domain and discovery range.

    ROS is shut down only at the exit, so that a hang there costs no result and no file.
    """
    check_namespace(namespace)
    start_ros()
    name = f"sure_reach_{command}_{os.getpid()}"
    node = rclpy.create_node(name, namespace=namespace, start_parameter_services=False)
    at_teardown(node.destroy_node)
    yield node


def check_namespace(namespace: str) -> None:
    try:
        validate_namespace(f"/{namespace.removeprefix('/')}")
    except (InvalidNamespaceException, AttributeError) as error:
        raise SureReachError(f"{namespace!r:.80} is not a valid ROS namespace.") from error


def wait(condition: Callable[[], Any], seconds: float, poll: Callable[[], Any] = bool) -> bool:
    """Poll until the condition holds, and say whether it did in time. `bool` never holds."""
    deadline = time.monotonic() + seconds
    while True:
        poll()
        if (holds := bool(condition())) or time.monotonic() >= deadline:
            return holds
        time.sleep(POLL)


def call(node: Node, client: Any, request: Any, seconds: float = 3.0) -> Any:
    """The response, or None if there is none in time."""
    if not client.wait_for_service(seconds):
        return None
    future = client.call_async(request)
    rclpy.spin_until_future_complete(node, future, timeout_sec=seconds)
    return future.result()


def text_parameters(node: Node, *names: str) -> list[str]:
    """The controller's parameters of these names, each empty if it has none."""
    client = node.create_client(GetParameters, "motor_controller/get_parameters")
    replies = [call(node, client, GetParameters.Request(names=[name])) for name in names]
    return [str(one.values[0].string_value) if one and one.values else "" for one in replies]


def full_name(endpoint: Any) -> str:
    """Of the node that a publisher or a subscription belongs to."""
    return f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}"


def type_name(kind: type) -> str:
    """As in `sensor_msgs/msg/JointState`."""
    return f"{kind.__module__.split('.')[0]}/msg/{kind.__name__}"


def topics_of_type(node: Node, kind: type) -> list[str]:
    return [topic for topic, types in node.get_topic_names_and_types() if type_name(kind) in types]


def topics_of(node: Node, other: str, kind: type, published: bool = False) -> list[str]:
    """The topics of that type which a node of this one's namespace takes or publishes."""
    look_up = (
        node.get_publisher_names_and_types_by_node
        if published
        else node.get_subscriber_names_and_types_by_node
    )
    try:
        found = look_up(other, node.get_namespace())
    except NodeNameNonExistentError:
        return []
    return [topic for topic, types in found if type_name(kind) in types]
