"""`empty_node.py PREFIX...`: a plain rclpy node that takes what the nodes so named take."""

import sys
import time
from contextlib import suppress
from importlib import import_module

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.qos import qos_profile_sensor_data


def main(*prefixes: str) -> None:
    rclpy.init(args=[])
    node = rclpy.create_node(f"empty_{prefixes[0]}")
    while prefixes[0] not in node.get_node_names():
        time.sleep(0.1)
    time.sleep(1.0)  # for their subscriptions to be discovered
    others = [name for name in node.get_node_names() if name.startswith(prefixes)]
    taken = [at for name in others for at in node.get_subscriber_names_and_types_by_node(name, "/")]
    for topic, (kind, *_) in taken:
        module, name = kind.replace("/", ".").rsplit(".", 1)
        kind = getattr(import_module(module), name)
        node.create_subscription(kind, topic, lambda _: None, qos_profile_sensor_data)
    print("Listening.", flush=True)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main(*sys.argv[1:])
