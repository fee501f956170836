"""What ROS's graph tells of a running system."""

from typing import Any

from rclpy.node import Node, NodeNameNonExistentError


def full_name(endpoint: Any) -> str:
    """Of the node that a publisher or a subscription belongs to."""
    return f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}"


def type_name(kind: type) -> str:
    """As in `sensor_msgs/msg/JointState`."""
    return f"{kind.__module__.split('.')[0]}/msg/{kind.__name__}"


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
