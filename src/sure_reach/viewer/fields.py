"""Fields for numbers, which belong to the user until Enter or leaving them.

viser's own report every key and are overwritten by every update, so that on its way -0.25 is a 0
that has lost its sign. These are drawn by fields.html, which sends only what has been entered.
"""

import json
import math
import re
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sure_reach.arrays import Floats
from sure_reach.errors import SureReachError
from sure_reach.viewer.channel import Channel, Reply

PATIENCE = 3.0  # seconds for an entered number to come back from the system
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_MOST_WAITING = 1000  # entries
_DECIMALS = 4
_GONE = "What that number was typed for is no longer shown."

Taker = Callable[[Floats], None]


@dataclass(frozen=True)
class Form:
    """A line of fields, one for each name. With the line `below` it makes one row."""

    label: str
    names: tuple[str, ...]
    bounds: tuple[float, float]
    is_whole: bool = False
    buttons: tuple[str, ...] = ()  # if there are any, the row waits for one to enter it as a whole
    slider: tuple[float, float, float] | None = None  # from, to and step, beside a single field
    below: "Form | None" = None

    @property
    def lines(self) -> list["Form"]:
        return [self, *(self.below.lines if self.below else [])]

    @property
    def fields(self) -> list[tuple["Form", str]]:
        return [(line, name) for line in self.lines for name in line.names]

    def number(self, name: str, text: str) -> float:
        if not (text := text.strip()):
            raise SureReachError(f"{name} is empty.")
        if not _NUMBER.fullmatch(text):
            raise SureReachError(f"{name} must be a number, not {text!r:.40}.")
        (least, most), number = self.bounds, float(text)
        if not least <= number <= most or (self.is_whole and not number.is_integer()):
            kind = "a whole number " if self.is_whole else ""
            raise SureReachError(
                f"{name} must be {kind}from {least:g} to {most:g}, not {text:.40}."
            )
        return number


POSITION = Form("x, y, z (m)", ("x", "y", "z"), (-100.0, 100.0))


class _Awaited(NamedTuple):
    number: float
    deadline: float
    reply: Reply


class Row:
    """`takers` has one for each button, or else just one.

    Each takes all of the row's numbers, and refuses them by raising a `SureReachError`.
    """

    def __init__(self, form: Form, takers: Sequence[Taker], html: Any) -> None:
        self.form, self._takers, self.html = form, takers, html
        self.disabled: tuple[str, ...] = ()  # buttons
        self.on_enter = ""  # the button that Enter presses; with none it only goes to the last
        self._reported: Floats | None = None
        self._subject = ""
        self._awaited: dict[int, _Awaited] = {}

    @property
    def numbers(self) -> Floats:
        """As reported, but for entries that are on their way: the next one must not undo them."""
        assert self._reported is not None
        numbers = self._reported.copy()
        for index, awaited in self._awaited.items():
            numbers[index] = awaited.number
        return numbers

    def show(self, numbers: ArrayLike | None, subject: str = "") -> None:
        """None disables the row. A new `subject` discards what was typed for the old one."""
        if numbers is None or subject != self._subject:
            self.forget_entries()
        self._reported = None if numbers is None else np.array(numbers, dtype=float, ndmin=1)
        self._subject = subject

    def forget_entries(self) -> None:
        self._awaited = {}

    def shows(self, numbers: Floats) -> bool:
        """Whether these are its own, in the digits that it shows."""
        return bool(np.allclose(numbers, self.numbers.round(_DECIMALS), rtol=0, atol=1e-9))

    def state(self) -> dict[str, Any]:
        shown = None if self._reported is None else self.numbers.round(_DECIMALS) + 0.0
        texts = None if shown is None else [f"{number:.10g}" for number in shown]
        return {
            "lines": [{"label": line.label, "names": line.names} for line in self.form.lines],
            "buttons": self.form.buttons,
            "slider": self.form.slider,
            "texts": texts,
            "subject": self._subject,
            "disabled": self.disabled,
            "on_enter": self.on_enter,
        }

    def check(self, texts: Sequence[str | None]) -> dict[int, float]:
        """The numbers by their place. None stands for a field that was left alone."""
        if len(texts) != len(self.form.fields):
            raise SureReachError(_GONE)
        named = enumerate(zip(self.form.fields, texts, strict=True))
        return {
            at: line.number(name, text) for at, ((line, name), text) in named if text is not None
        }

    def enter(
        self, texts: Sequence[str | None], subject: str, now: float, reply: Reply, button: int = 0
    ) -> None:
        if self._reported is None or (subject != self._subject and not self.form.buttons):
            raise SureReachError(_GONE)
        entered, numbers = self.check(texts), self.numbers
        numbers[list(entered)] = list(entered.values())
        self._takers[button](numbers)
        if not self.form.buttons:
            self._awaited |= {at: _Awaited(numbers[at], now + PATIENCE, reply) for at in entered}

    def overdue(self, now: float) -> list[tuple[Reply, str]]:
        """Stop waiting for the entries that have come back, or are late. It names the latter."""
        late = []
        for at, (number, deadline, reply) in list(self._awaited.items()):
            assert self._reported is not None
            if math.isclose(self._reported[at], number, abs_tol=1e-9):
                del self._awaited[at]
            elif now > deadline:
                del self._awaited[at]
                name = self.form.fields[at][1]
                late.append((reply, f"The controller has not confirmed {number:g} for {name}."))
        return late


class Fields:
    """All rows of a page. Like the page, they are changed on the thread that calls `update`."""

    def __init__(self) -> None:
        self._rows: list[Row] = []
        self._entries: deque[tuple[str | bytes, Reply]] = deque(maxlen=_MOST_WAITING)
        self.channel = Channel(lambda request, reply: self._entries.append((request, reply)))

    def add(self, gui: Any, form: Form, takers: Sequence[Taker]) -> Row:
        """Its place in viser's panel never changes its HTML, which would end the typing."""
        html = gui.add_html(f'<number-row data-row="{len(self._rows)}"></number-row>')
        self._rows.append(Row(form, takers, html))
        return self._rows[-1]

    def update(self) -> None:
        now, answers = time.monotonic(), []
        while self._entries:
            request, reply = self._entries.popleft()
            answers.append((reply, self._answer(json.loads(request), now, reply)))
        for number, row in enumerate(self._rows):
            answers += [(reply, {"row": number, "note": note}) for reply, note in row.overdue(now)]
        self.channel.show({"rows": [row.state() for row in self._rows]})
        for reply, answer in answers:
            reply(answer)

    def _answer(self, entry: dict[str, Any], now: float, reply: Reply) -> dict[str, Any]:
        row, note = self._rows[entry["row"]], ""
        try:
            if entry["is_final"]:
                row.enter(entry["texts"], entry["subject"], now, reply, entry["button"])
            else:
                row.check(entry["texts"])
        except SureReachError as error:
            note = str(error)
        return {"row": entry["row"], "ticket": entry["ticket"], "note": note}
