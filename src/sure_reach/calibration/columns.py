"""Which of a CSV file's columns holds what, by its header and the user's mapping."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from sure_reach.calibration.file_options import UNIT_NAMES, FileOptions
from sure_reach.errors import SureReachError

PLACE, TURN = ("x", "y", "z"), ("qx", "qy", "qz", "qw")
Terms = list[tuple[int, float]]  # the columns whose sum a value is, each with its sign

_UNIT = re.compile(r"(.*?)\s*[\[(]([^\[(]*)[\])]")
_SUFFIX = re.compile(r".*[_/ ](mm|cm|deg|rad|ms|us|ns)", re.IGNORECASE)
_SPELLINGS = {
    **{name: unit for unit, name in UNIT_NAMES.items()},
    **{name.replace("tres", "ters"): unit for unit, name in UNIT_NAMES.items()},
    **{"sec": "s", "μs": "us", "inch": "in", "°": "deg", r"\xb0": "deg", "degree": "deg"},
}


@dataclass(frozen=True)
class Columns:
    """A value is known by our name for it: `time`, `spot`, a joint's, `x` and so on."""

    header: Sequence[str]
    joints: Sequence[str]
    options: FileOptions

    def with_options(self, **more: Any) -> "Columns":
        more["columns"] = {**self.options.columns, **more.get("columns", {})}
        return replace(self, options=replace(self.options, **more))

    def own(self, *names: str) -> list[str]:
        """Where a joint is called x, the hand's is `hand_x`."""
        return [f"hand_{name}" if name in self.joints else name for name in names]

    @cached_property
    def cells(self) -> list[str]:
        return [cell.strip().lstrip("#'").strip() for cell in self.header]

    @cached_property
    def names(self) -> list[str]:
        return [self._name_and_unit(cell)[0] for cell in self.cells]

    def unit(self, column: int) -> str:
        """As the header states it; empty if it does not."""
        cell = self.cells[column]
        suffix = None if cell in self.joints else _SUFFIX.fullmatch(cell)
        unit = (self._name_and_unit(cell)[1] or (suffix[1] if suffix else "")).casefold()
        return _SPELLINGS.get(unit, unit)

    @cached_property
    def found(self) -> dict[str, Terms]:
        """A joint named x comes before the hand's."""
        found: dict[str, Terms] = {}
        for name, text in self.options.columns.items():
            if text and (terms := self._terms(text)):
                found[name] = terms
        taken = {column for terms in found.values() for column, _ in terms}
        others = ("time", *PLACE, *TURN, "spot")
        headers = dict(
            zip([*self.joints, *self.own(*others)], [*self.joints, *others], strict=True)
        )
        for name, header in headers.items():
            matches = [column for column in self._called(header) if column not in taken]
            if matches and name not in self.options.columns:
                found[name] = [(matches[0], 1.0)]
                taken.add(matches[0])
        return found

    @cached_property
    def is_touches(self) -> bool:
        (spot,) = self.own("spot")
        has_place = not self.found.keys().isdisjoint(self.own(*PLACE))
        is_told = self.options.spot_per_file or bool(self.options.columns.get(spot))
        return is_told or (spot in self.found and not has_place)

    @cached_property
    def missing(self) -> list[str]:
        needed = [*self.joints, *([] if self.is_touches else self.own(*PLACE))]
        return [name for name in needed if name not in self.found]

    def check(self) -> None:
        """Refuse a mapping that cannot be followed, and a name that could mean two columns."""
        known = [*self.own("time", "spot"), *self.joints, *self.own(*PLACE, *TURN)]
        for name, text in self.options.columns.items():
            if name not in known:
                raise SureReachError(f"the columns to map are {', '.join(known)}, and not {name}")
            if text and name not in self.found:
                raise SureReachError(f"it has no single column {text} for {name}; {self.listed()}")
        turn = self.own(*TURN)
        if any(map(self.options.columns.get, turn)) and not self.found.keys() >= set(turn):
            raise SureReachError(f"an orientation needs all of the columns {', '.join(turn)}")
        taken = [column for terms in self.found.values() for column, _ in terms]
        if twice := [column for column in taken if taken.count(column) > 1]:
            raise SureReachError(f"the mapping uses its column {self.label(twice[0])} twice")
        others = self.own("spot") if self.is_touches else self.own("time", *PLACE)
        for name in {*self.joints, *others} & self.found.keys() - self.options.columns.keys():
            header = name if name in self.joints else name.removeprefix("hand_")
            if not set(alike := self._called(header)) <= set(taken):
                raise SureReachError(
                    f"it has {len(alike)} columns named {header}. Choose one by its number, as "
                    f"with --columns {name}=@{alike[-1] + 1}"
                )

    def label(self, column: int) -> str:
        """How a mapping names it."""
        for text in (self.names[column], self.cells[column]):
            if text.isprintable() and 0 < len(text) < 80 and self._column(text) == column:
                return text
        return f"@{column + 1}"

    def listed(self) -> str:
        if not any(self.cells):
            return f"it has no header, so its columns are @1 to @{len(self.cells)}"
        shown = ", ".join(map(self.label, range(min(len(self.cells), 40))))
        return f"its columns are {shown}{' and more' * (len(self.cells) > 40)}"

    def _name_and_unit(self, cell: str) -> tuple[str, str]:
        match = _UNIT.fullmatch(cell) if len(cell) < 200 and cell not in self.joints else None
        # What is in brackets may be an index, as in q[0].
        return (match[1], match[2].strip()) if match and not match[2].isdigit() else (cell, "")

    def _called(self, name: str) -> list[int]:
        return [at for at, own in enumerate(self.names) if own == name] or [
            at for at, own in enumerate(self.names) if own.casefold() == name.casefold()
        ]

    def _column(self, text: str) -> int | None:
        if re.fullmatch("@[1-9][0-9]{0,5}", text):
            return int(text[1:]) - 1 if int(text[1:]) <= len(self.cells) else None
        matches = [at for at, cell in enumerate(self.cells) if cell == text] or self._called(text)
        return matches[0] if text and len(matches) == 1 else None

    def _terms(self, text: str) -> Terms:
        """One column, or a sum or difference of two, such as a target and its error."""
        if (column := self._column(text.strip())) is not None:
            return [(column, 1.0)]
        for sign in re.finditer("[-+]", text):
            one, other = (
                self._column(part.strip()) for part in (text[: sign.start()], text[sign.end() :])
            )
            if one is not None and other is not None:
                return [(one, 1.0), (other, float(f"{sign[0]}1"))]
        return []
