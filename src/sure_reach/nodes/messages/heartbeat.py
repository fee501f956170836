"""`heartbeat`, by which other nodes notice a death, a restart or a call of `stop`."""

from dataclasses import dataclass

from diagnostic_msgs.msg import DiagnosticStatus

from sure_reach.nodes.messages.diagnostics import diagnostic, reading

HEARTBEAT_PERIOD = 0.1


@dataclass(frozen=True)
class Heartbeat:
    node: str  # the executable's name, even if the node was given another
    instance: str  # random for each start
    stops: int = 0  # how often the controller's `stop` has been called
    is_ending: bool = False
    halts: int = 0  # its stops, and the times that its drive has ceased to be enabled


def heartbeat_message(beat: Heartbeat) -> DiagnosticStatus:
    state = "ending" if beat.is_ending else "alive"
    values = {"instance": beat.instance, "stops": beat.stops, "halts": beat.halts}
    return diagnostic(beat.node, state, values)


def heartbeat_of(message: DiagnosticStatus) -> Heartbeat:
    with reading("heartbeat", message) as values:
        stops, halts = (int(values.get(key, 0)) for key in ("stops", "halts"))
        return Heartbeat(
            message.name, values["instance"], stops, message.message == "ending", halts
        )
