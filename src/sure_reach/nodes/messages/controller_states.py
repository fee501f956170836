"""What ros2_control publishes of a controller, and its actions. Most may not be installed."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray

from sure_reach.control.bridge.driver import Reference
from sure_reach.nodes.messages.statuses import diagnostic, values_of

_ACTIVITY = "Controllers Activity"


def _if_installed(module: str, name: str) -> Any:
    try:
        return getattr(import_module(module), name, None)
    except ImportError:
        return None


CONTROLLER_STATE = _if_installed("control_msgs.msg", "JointTrajectoryControllerState")
MANAGER_ACTIVITY = _if_installed("controller_manager_msgs.msg", "ControllerManagerActivity")
GRIPPER_ACTIONS = {
    kind: _if_installed("control_msgs.action", kind)
    for kind in ("GripperCommand", "ParallelGripperCommand")
}


def reference_of(message: Any, names: Sequence[str], time: float) -> Reference | None:
    """Of a `controller_state`, or None if that lacks a number for one of the joints."""
    positions = dict(zip(message.joint_names, message.reference.positions, strict=False))
    posture = np.array([positions.get(name, np.nan) for name in names])
    scaling = getattr(message, "speed_scaling_factor", 1.0)  # early releases of Jazzy lack it
    if not (np.isfinite(posture).all() and 0 <= scaling < np.inf):
        return None
    others = {name: at for name, at in positions.items() if name not in names and np.isfinite(at)}
    return Reference(time, posture, not any(message.reference.velocities), scaling, others)


def state_in_activity(message: Any, controller: str) -> str:
    """The label of its lifecycle state."""
    labels = (item.state.label for item in message.controllers if item.name == controller)
    return next(labels, "unloaded")


def state_in_diagnostics(message: DiagnosticArray, manager: str, controller: str) -> str | None:
    """The same, if the message has it. Newer managers add `.state` to the key."""
    for status in message.status:
        if status.name.rpartition("/")[2] == f"{manager}: {_ACTIVITY}":
            values = values_of(status)
            return values.get(f"{controller}.state", values.get(controller))
    return None


def diagnostics_message(manager: str, controller: str, state: str) -> DiagnosticArray:
    status = diagnostic(f"{manager}: {_ACTIVITY}", "", {f"{controller}.state": state})
    return DiagnosticArray(status=[status])
