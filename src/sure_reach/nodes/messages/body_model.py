"""The topic `body_model`, by which a client needs no model file of its own."""

import array
import io

from rclpy.node import Node
from std_msgs.msg import UInt8MultiArray

from sure_reach.body.model import Model
from sure_reach.body.model_file import model_bytes, read_model
from sure_reach.control.jobs import aside
from sure_reach.nodes.base import qos


def serve_model(node: Node, model: Model) -> None:
    """Packing a model with meshes takes a second, so it does not hold up the start."""
    publisher = node.create_publisher(UInt8MultiArray, "body_model", qos.LATCHED)
    aside(lambda: publisher.publish(UInt8MultiArray(data=array.array("B", model_bytes(model)))))


def model_of(message: UInt8MultiArray) -> Model:
    return read_model(io.BytesIO(message.data), "on the topic body_model")
