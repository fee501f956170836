"""Times and durations as whole nanoseconds."""

from typing import Any

from builtin_interfaces.msg import Duration, Time

BILLION = 1_000_000_000


def nanoseconds_of(stamp: Any) -> int:
    """Of a `Time` or a `Duration`."""
    return int(stamp.sec * BILLION + stamp.nanosec)


def stamp_message(nanoseconds: int) -> Time:
    seconds, rest = divmod(nanoseconds, BILLION)
    return Time(sec=seconds, nanosec=rest)


def duration_message(seconds: float) -> Duration:
    whole, rest = divmod(round(seconds * BILLION), BILLION)
    return Duration(sec=whole, nanosec=rest)
