"""Failures that users can act on. Their messages are shown as they are, with no traceback."""

from importlib.util import find_spec
from typing import Any


class SureReachError(Exception):
    """Base of all our errors. The message is a sentence that names the cause."""


class NeedsOptions(SureReachError):
    """A refusal that would likely end with `options`, which are keywords of `sr.learn`."""

    def __init__(self, cause: str, **options: Any) -> None:
        super().__init__(cause)
        self.cause, self.options = cause, options

    def __str__(self) -> str:
        shown = ", ".join(f"{name}={value!r}" for name, value in self.options.items())
        return f"{self.cause} If that is right, give {shown}."


class Advice:
    """Gathers faults that options would mend, so that one refusal names them all."""

    def __init__(self) -> None:
        self.causes: list[str] = []
        self.options: dict[str, Any] = {}

    def add(self, cause: str, **options: Any) -> None:
        self.causes.append(cause[0].upper() + cause[1:])
        for name, value in options.items():
            is_mapping = isinstance(value, dict)
            self.options[name] = self.options.get(name, {}) | value if is_mapping else value

    def refuse(self, opening: str = "") -> None:
        if self.causes:
            text = " ".join(self.causes)
            text = opening + text[0].lower() + text[1:] if opening else text
            raise NeedsOptions(text, **self.options)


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
