"""The rows that benchmarks return, and the table that shows them."""

from collections.abc import Iterable
from typing import NamedTuple

_VERDICTS = {True: "yes", False: "**no**", None: ""}


class Row(NamedTuple):
    """`met` is None where there is no target, or the row was skipped."""

    what: str
    measured: str
    target: str = ""
    met: bool | None = None


def skipped(what: str, reason: str, target: str = "") -> Row:
    return Row(what, f"skipped: {reason}", target)


def markdown(rows: Iterable[Row]) -> str:
    lines = ["| What | Measured | Target | Met |", "|---|---|---|---|"]
    for what, measured, target, met in rows:
        lines.append(f"| {what} | {measured} | {target} | {_VERDICTS[met]} |")
    return "\n".join(lines)
