"""What a display says in its one line."""

from typing import Literal, NamedTuple


class Status(NamedTuple):
    state: str
    mood: Literal["calm", "busy", "good", "bad"]
    detail: str = ""
