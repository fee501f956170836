"""The topics whose type is `DiagnosticStatus`: `reach_status`, `drive_status` and `heartbeat`."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from sure_reach.arm.description import Arm
from sure_reach.control.signals import Drive, DriveState, Report
from sure_reach.errors import SureReachError
from sure_reach.task.codec import mapping, parse_json
from sure_reach.task.failure import LIVE_STATES, State
from sure_reach.task.values import finite_vector, sendable

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
GOOD_STATES = (*LIVE_STATES, State.IDLE, State.REACHED, State.SUPERSEDED)
_LIMITS = ("max_joint_speed", "max_joint_acceleration", "max_hand_speed")
_COUNTS = ("missed", "halts")
_LEVELS = {DriveState.ENABLED: OK, DriveState.DISABLED: WARN, DriveState.FAULT: ERROR}
HEARTBEAT_PERIOD = 0.1


def diagnostic(
    name: str, message: str, values: Mapping[str, object], level: bytes = OK
) -> DiagnosticStatus:
    pairs = [KeyValue(key=key, value=sendable(str(value))) for key, value in values.items()]
    return DiagnosticStatus(level=level, name=name, message=message, values=pairs)


def values_of(message: DiagnosticStatus) -> dict[str, str]:
    return {pair.key: pair.value for pair in message.values}


@contextmanager
def reading(topic: str, message: DiagnosticStatus) -> Iterator[dict[str, str]]:
    """Yield the message's values. One that is missing or malformed becomes a sentence."""
    try:
        yield values_of(message)
    except KeyError as error:
        raise SureReachError(f"A message on {topic} lacks the value {error}.") from error
    except ValueError as error:
        raise SureReachError(f"A message on {topic} is malformed: {error}.") from error


def status_message(report: Report) -> DiagnosticStatus:
    values = {
        "reason": report.reason,
        "error_m": float(report.error),
        "tolerance_m": float(report.tolerance),
        "target_stamp": report.target_id,
        "id": report.id or report.target_id or "",
        "search": report.search,
        "step": "" if report.step is None else report.step,
    } | ({"details": json.dumps(report.details)} if report.details else {})
    level = OK if report.state in GOOD_STATES else WARN
    return diagnostic("motor_controller", report.state.value, values, level)


def report_of(message: DiagnosticStatus) -> Report:
    """The report's `target_id` is the target's stamp."""
    with reading("reach_status", message) as values:
        return Report(
            State(message.message),
            int(values["target_stamp"]),
            values["reason"],
            float(values["error_m"]),
            float(values["tolerance_m"]),
            values.get("id", ""),
            values.get("search", ""),
            int(values["step"]) if values.get("step") else None,
            mapping("A status's details", parse_json(values.get("details", "{}"))),
        )


def drive_message(drive: Drive, source: str, instance: str) -> DiagnosticStatus:
    values = {
        "reason": drive.reason,
        "source": source,
        "instance": instance,
        "hardware": str(drive.hardware).lower(),
        **{count: str(getattr(drive, count)) for count in _COUNTS},
        **{key: float(getattr(drive, key)) for key in (*_LIMITS, "scaling", "lag")},
        "moving": str(drive.moving).lower(),
        "unfollowed": drive.unfollowed,
        "no_gripper": drive.no_gripper,
        "grip": drive.grip,
        "gripping": str(drive.gripping).lower(),
        "grip_fault": drive.grip_fault,
    }
    if drive.setpoint is not None:
        values["setpoint"] = " ".join(map(repr, drive.setpoint.tolist()))
    return diagnostic(source, drive.state.value, values, _LEVELS[drive.state])


def drive_status_of(message: DiagnosticStatus, arm: Arm | None = None) -> Drive:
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
        return Drive(
            *(state, reason, speed, acceleration, hand_speed, setpoint, hardware, missed, halts),
            moving=values.get("moving") == "true",
            scaling=scaling,
            lag=lag,
            unfollowed=values.get("unfollowed", ""),
            source=values.get("source", message.name),
            instance=values.get("instance", ""),
            no_gripper=values.get("no_gripper", Drive.no_gripper),
            grip=int(values.get("grip", "0")),
            gripping=values.get("gripping") == "true",
            grip_fault=values.get("grip_fault", ""),
        )


@dataclass(frozen=True)
class Heartbeat:
    node: str  # the executable's name, even if the node was given another
    instance: str  # random for each start
    stops: int = 0  # how often the controller's `stop` has been called
    is_ending: bool = False
    halts: int = 0  # its stops, and the times that its drive has ceased to be enabled
    tracker_ignored: str = ""  # why, if the controller ignores its tracker


def heartbeat_message(beat: Heartbeat) -> DiagnosticStatus:
    state = "ending" if beat.is_ending else "alive"
    values = {"instance": beat.instance, "stops": beat.stops, "halts": beat.halts}
    ignored = {"tracker_ignored": beat.tracker_ignored} if beat.tracker_ignored else {}
    return diagnostic(beat.node, state, values | ignored)


def heartbeat_of(message: DiagnosticStatus) -> Heartbeat:
    with reading("heartbeat", message) as values:
        stops, halts = (int(values.get(key, 0)) for key in ("stops", "halts"))
        is_ending, ignored = message.message == "ending", values.get("tracker_ignored", "")
        return Heartbeat(message.name, values["instance"], stops, is_ending, halts, ignored)
