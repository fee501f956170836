"""One line of the doctor's report."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    kind: Literal["ok", "note", "PROBLEM"]
    text: str
    fix: str = ""
