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
        **{key: float(getattr(drive, key)) for key in (*_LIMITS, "scaling", "lag")},
        "moving": str(drive.moving).lower(),
        "unfollowed": drive.unfollowed,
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
        missed, halts = (int(values.get(count, "0")) for count in _COUNTS)
        pace = np.array([values.get("scaling", "1"), values.get("lag", "0")], float)
        scaling, lag = finite_vector("The scaling and lag on drive_status", pace, 2).tolist()
        drive = Drive(
            *(state, reason, speed, acceleration, hand_speed, setpoint, hardware, missed, halts),
            moving=values.get("moving") == "true",
            scaling=scaling,
            lag=lag,
            unfollowed=values.get("unfollowed", ""),
        )
        return DriveStatus(
            drive,
            values.get("source", message.name),
            values.get("instance", ""),
            hardware,
        )
