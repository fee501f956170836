"""What the messages that travel as a `DiagnosticStatus` share."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from sure_reach.errors import SureReachError

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


def diagnostic(
    name: str, message: str, values: Mapping[str, object], level: bytes = OK
) -> DiagnosticStatus:
    pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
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
