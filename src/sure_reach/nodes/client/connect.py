"""The entry point, which loads without rclpy so that it can say what is missing."""

from sure_reach.api.client.client import Client
from sure_reach.errors import require_ros
from sure_reach.task.values import number_within


def connect(namespace: str = "", timeout: float = 10.0) -> Client:
    """To the nodes in that namespace, simulated or on hardware, within `timeout` seconds.

    It has a ROS context and a thread of its own, so a program's own nodes are not disturbed.
    """
    require_ros()
    from sure_reach.nodes.client.connection import Connection

    return Client(Connection(namespace, number_within("The timeout", timeout, 0, 1e6)))
