"""`drive_status`, from the simulator or the hardware bridge."""

from dataclasses import dataclass

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus

from sure_reach.arm.description import Arm
from sure_reach.control.signals import Drive, DriveState
from sure_reach.nodes.messages.diagnostics import ERROR, OK, WARN, diagnostic, reading
from sure_reach.task.values import finite_vector

_LIMITS = ("max_joint_speed", "max_joint_acceleration", "max_hand_speed")
_COUNTS = ("missed", "halts")
_LEVELS = {DriveState.ENABLED: OK, DriveState.DISABLED: WARN, DriveState.FAULT: ERROR}


@dataclass(frozen=True, eq=False)
class DriveStatus:
    drive: Drive
    source: str  # the node's name
    instance: str  # random for each start of that node
    hardware: bool


def drive_message(status: DriveStatus) -> DiagnosticStatus:
    drive = status.drive
    values = {
        "reason": drive.reason,
        "source": status.source,
        "instance": status.instance,
        "hardware": str(status.hardware).lower(),
        **{count: str(getattr(drive, count)) for count in _COUNTS},
        **{limit: float(getattr(drive, limit)) for limit in _LIMITS},
    }
    if drive.setpoint is not None:
        values["setpoint"] = " ".join(map(repr, drive.setpoint.tolist()))
    return diagnostic(status.source, drive.state.value, values, _LEVELS[drive.state])


def drive_status_of(message: DiagnosticStatus, arm: Arm | None = None) -> DriveStatus:
    """With `arm`, the setpoint must have its number of joints."""
    with reading("drive_status", message) as values:
        speed, acceleration, hand_speed = (float(values.get(key, "inf")) for key in _LIMITS)
        if not (speed > 0 and acceleration > 0 and hand_speed > 0):
            raise ValueError("its limits must be above 0")
        setpoint = None
        if "setpoint" in values:
            numbers = np.array(values["setpoint"].split(), dtype=float)
            count = len(arm.joints) if arm else None
            setpoint = finite_vector("The setpoint on drive_status", numbers, count)
        state, reason = DriveState(message.message), values.get("reason", "")
        hardware = values.get("hardware") == "true"
        counts = {count: int(values.get(count, "0")) for count in _COUNTS}
        return DriveStatus(
            Drive(state, reason, speed, acceleration, hand_speed, setpoint, hardware, **counts),
            values.get("source", message.name),
            values.get("instance", ""),
            hardware,
        )
