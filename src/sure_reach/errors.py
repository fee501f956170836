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
