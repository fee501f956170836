"""`reach_status`. On the wire a target is known by its stamp, in nanoseconds."""

from diagnostic_msgs.msg import DiagnosticStatus

from sure_reach.control.signals import Report
from sure_reach.nodes.messages.diagnostics import OK, WARN, diagnostic, reading
from sure_reach.task.failure import State

LIVE_STATES = (State.PLANNING, State.MOVING)
GOOD_STATES = (*LIVE_STATES, State.IDLE, State.REACHED, State.SUPERSEDED)


def status_message(report: Report) -> DiagnosticStatus:
    values = {
        "reason": report.reason,
        "error_m": float(report.error),
        "tolerance_m": float(report.tolerance),
        "target_stamp": report.target_id,
    }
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
        )
