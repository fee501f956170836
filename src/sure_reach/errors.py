"""Failures that users can act on. Their messages are shown as they are, with no traceback."""

from importlib.util import find_spec


class SureReachError(Exception):
    """Base of all our errors. The message is a sentence that names the cause."""


def require_extra(module: str, extra: str) -> None:
    """Refuse to go on without an optional dependency, and say how to install it."""
    if find_spec(module) is None:
        raise SureReachError(
            f"This needs {module}, from the extra '{extra}': "
            f"run pip install '.[{extra}]' in a clone of sure_reach."
        )


def require_ros() -> None:
    """Refuse to go on without rclpy, whose wheels exist only for some machines."""
    if find_spec("rclpy") is None:
        raise SureReachError(
            "This needs rclpy. Source ROS 2 Jazzy or later or, on Linux x86-64 with Python 3.11 to "
            "3.14, run pip install '.[ros]' in a clone of sure_reach."
        )
