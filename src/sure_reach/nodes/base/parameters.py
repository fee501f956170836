"""A parameter is declared once. Its checks, its ROS description and the manual come from that."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from sure_reach.errors import SureReachError

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@dataclass(frozen=True)
class Parameter:
    """The default's type is the parameter's. Only a `live` one can be set after the start."""

    name: str
    default: bool | int | float | str
    description: str
    unit: str = ""
    range: tuple[float, float] | None = None  # both ends included
    choices: tuple[Any, ...] = ()
    live: bool = False

    @property
    def valid_values(self) -> str:
        if self.choices:
            return f"one of {', '.join(map(str, self.choices))}"
        span = f" from {self.range[0]:g} to {self.range[1]:g}" if self.range else ""
        unit = f" ({self.unit})" if self.unit else ""
        return f"{_KINDS[type(self.default)]}{span}{unit}"

    def checked(self, value: Any) -> Any:
        """`value` in the parameter's type, or a refusal that lists the valid values."""
        kind = type(self.default)
        typed = float(value) if kind is float and type(value) is int else value
        if type(typed) is not kind or not self._allows(typed):
            raise SureReachError(
                f"The parameter {self.name} must be {self.valid_values}, not {value!r:.80}."
            )
        return typed

    def for_joint(self, joint: str) -> "Parameter":
        """One joint's copy of a parameter that has `<joint>` in its name."""
        return replace(self, name=self.name.replace("<joint>", joint))

    def _allows(self, value: Any) -> bool:
        if self.choices:
            return value in self.choices
        if self.range:
            return bool(self.range[0] <= value <= self.range[1])
        return not (isinstance(value, float) and math.isnan(value))


MODEL = Parameter("model", "", "A model file's path. Empty means the bundled arm's model.")
SEED = Parameter("seed", 0, "Seeds the random numbers.", range=(0, 1e9))


def markdown_table(parameters: Iterable[Parameter]) -> str:
    rows = ["| Parameter | Default | Values | Live | Meaning |", "|---|---|---|---|---|"]
    for parameter in parameters:
        cells = (
            f"`{parameter.name}`",
            _as_typed(parameter.default),
            parameter.valid_values,
            "yes" if parameter.live else "",
            parameter.description,
        )
        rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows)


def _as_typed(value: bool | int | float | str) -> str:
    if isinstance(value, str):
        return f"`{value}`" if value else "empty"
    return f"`{value}`".lower()
