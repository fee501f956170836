"""Recordings as CSV: the columns `time`, one per joint by name, and `x`, `y`, `z`."""

import csv
import math
import re
from array import array
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from operator import itemgetter
from pathlib import Path

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.calibration.recording import MAX_ROWS, Recording, Touches
from sure_reach.errors import SureReachError
from sure_reach.files import replacing

_LONGEST_LINE = 100_000
_TITLE_LINES = 100
_MOST_LINES_IN_A_ROW = 100
_SEPARATORS = ",;\t| "
_NO_VALUE = {"", "na", "n/a", "#n/a", "null", "none", "-"}
_UNIT = re.compile(r"(.*?)\s*[\[(]([^\[(]*)[\])]")
_NUMBER = re.compile(r'["\s]*[-+−]?[.,]?\d[-+\d.,eE]*["\s]*')
_SPREADSHEET_ERROR = re.compile(r"#N/A|#[A-Z/0]+[!?]", re.IGNORECASE)
_SI_UNITS = {"", "m", "s", "sec", "rad", "metres", "meters", "seconds", "radians"}
_FORMULA_STARTS = ("=", "+", "-", "@")
_TURN = ("qx", "qy", "qz", "qw")
_cells = partial(csv.reader, skipinitialspace=True)


def write_csv(recording: Recording | Touches, path: str | Path) -> None:
    """Write a recording. If joints and hand have their own times, each row holds one of them."""
    # The apostrophe keeps a spreadsheet from running a joint's name as a formula.
    names = ["'" * name.startswith(_FORMULA_STARTS) + name for name in recording.joint_names]
    with replacing(Path(path)) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        if isinstance(recording, Touches):
            writer.writerow(["spot", *names])
            for spot, posture in zip(recording.spots, recording.postures, strict=True):
                is_plain = spot[:1].isalpha() and spot == spot.strip()
                writer.writerow(["'" * (not is_plain) + spot, *posture.tolist()])
        else:
            turns = () if recording.hand_orientations is None else _TURN
            writer.writerow(["time", *names, "x", "y", "z", *turns])
            writer.writerows(_tracked_rows(recording))


def _tracked_rows(recording: Recording) -> Iterator[list[float | str]]:
    hands, postures = recording.hand_positions, recording.postures
    if recording.hand_orientations is not None:
        hands = np.column_stack([hands, recording.hand_orientations])
    if np.array_equal(recording.posture_times, recording.hand_times):
        return (row.tolist() for row in np.column_stack([recording.hand_times, postures, hands]))
    times = np.append(recording.posture_times, recording.hand_times)
    return (
        [times[index], *postures[index].tolist(), *[""] * hands.shape[1]]
        if index < len(postures)
        else [times[index], *[""] * postures.shape[1], *hands[index - len(postures)].tolist()]
        for index in np.argsort(times, kind="stable")
    )


def read_csv(path: Path, joint_names: Sequence[str]) -> Recording | Touches:
    """Columns may come in any order and among others. An empty cell is a missing value."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = iter(partial(file.readline, _LONGEST_LINE), "")
        number, separator, header = _header(lines, joint_names)
        names = [_name_and_unit(cell, joint_names)[0].casefold() for cell in header]
        if "spot" in names and not {"x", "y", "z"} - set(joint_names) & set(names):
            columns, at = _columns(header, joint_names, joint_names), names.index("spot")
            spots, postures = [], []
            for line, row in _rows(lines, number, separator, columns):
                if posture := _untidy_row(row, line, header, columns, False):
                    spots.append("".join(row[at : at + 1]).strip().removeprefix("'"))
                    postures.append(posture)
            return Touches(tuple(joint_names), np.reshape(postures, (-1, len(columns))), (*spots,))
        clock, turn = ["time"] * ("time" in names), _TURN * (set(_TURN) <= set(names))
        columns = _columns(header, joint_names, [*clock, *joint_names, "x", "y", "z", *turn])
        table = _table(lines, number, separator, header, columns, bool(clock))
    times = table[:, 0] if clock else np.arange(float(len(table)))
    postures, hands = np.hsplit(table[:, len(clock) :], [len(joint_names)])
    has_joints = ~np.isnan(postures).all(axis=1)
    # Where the hand has rows of its own, a row of joints is no sign that the marker was lost.
    has_own_rows = (~has_joints).sum() > (has_joints & ~np.isnan(hands[:, 2])).sum()
    has_hand = ~has_joints | ~np.isnan(hands[:, 2]) if has_own_rows else slice(None)
    return Recording(
        tuple(joint_names),
        times[has_joints],
        postures[has_joints],
        times[has_hand].copy(),
        hands[has_hand, :3].copy(),
        hand_orientations=hands[has_hand, 3:].copy() if turn else None,
    )


def _name_and_unit(cell: str, joint_names: Sequence[str]) -> tuple[str, str]:
    cell = cell.strip().lstrip("#'").strip()
    match = _UNIT.fullmatch(cell) if len(cell) < 200 and cell not in joint_names else None
    return (match[1], match[2].strip()) if match else (cell, "")


def _header(lines: Iterator[str], joint_names: Sequence[str]) -> tuple[int, str, list[str]]:
    """The first line that names most of the columns: its number, separator and cells."""
    wanted = {name.casefold() for name in ("time", "spot", *joint_names, "x", "y", "z")}
    best: tuple[int, int, str, list[str]] = (1, 0, "", [])
    for number, line in enumerate(islice(lines, _TITLE_LINES), 1):
        for separator in _SEPARATORS:
            cells = next(_cells([line.removeprefix("# ")], delimiter=separator), [])
            found = len(
                wanted & {_name_and_unit(cell, joint_names)[0].casefold() for cell in cells}
            )
            if found > best[0]:
                best = found, number, separator, cells
        if best[0] > len(joint_names):
            break
    if not best[1]:
        raise SureReachError(
            f"it has no header that names the columns time, {', '.join(joint_names)}, x, y, z. "
            "A recording is a CSV file in UTF-8, or a ROS 2 bag"
        )
    return best[1:]


def _columns(header: list[str], joint_names: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Where the time, each joint, and x, y and z are. A joint named x comes before the hand's."""
    names, units = zip(*(_name_and_unit(cell, joint_names) for cell in header), strict=True)
    columns: list[int] = []
    missing = []
    for position, name in enumerate(wanted):
        left = [index for index in range(len(names)) if index not in columns]
        matches = [index for index in left if names[index] == name] or [
            index for index in left if names[index].casefold() == name.casefold()
        ]
        if len(matches) > wanted[position:].count(name):
            raise SureReachError(f"it has {len(matches)} columns named {name}")
        columns += matches[:1]
        missing += [] if matches else [name]
    if missing:
        shown = ", ".join(names[:40])
        raise SureReachError(f"it has no column {', '.join(missing)}; its columns are {shown}")
    for index in columns:
        if units[index].casefold() not in _SI_UNITS:
            unit = {"mm": "millimetres", "deg": "degrees", "°": "degrees"}.get(units[index])
            raise SureReachError(
                f"its column {names[index]} is in {unit or units[index]}. "
                "Convert the values to seconds, radians and metres"
            )
    return columns


def _table(
    lines: Iterator[str],
    header_line: int,
    separator: str,
    header: list[str],
    columns: list[int],
    timed: bool,
) -> Floats:
    values, pick = array("d"), itemgetter(*columns)
    for line, row in _rows(lines, header_line, separator, columns):
        try:
            numbers = list(map(float, pick(row)))
            if len(row) > len(header) or not math.isfinite(numbers[0]):
                raise ValueError
        except (ValueError, IndexError):
            numbers = _untidy_row(row, line, header, columns, timed)
        values.extend(numbers)
        if line - header_line > MAX_ROWS:
            raise SureReachError(f"it has more than the limit of {MAX_ROWS:,} rows")
    return np.frombuffer(values).reshape(-1, len(columns))


def _rows(
    lines: Iterator[str], line: int, separator: str, columns: list[int]
) -> Iterator[tuple[int, list[str]]]:
    """Each row with its last line's number. A quoted cell may span lines, but not other rows."""
    spanned: list[str] = []  # the lines of the row that is being read

    def stray_quote() -> SureReachError:
        return SureReachError(
            f'line {line + 1} opens a quote (") that it does not close, so the rows after it '
            "would be lost. Remove or close it"
        )

    def watched() -> Iterator[str]:
        for text in lines:
            spanned.append(text)
            if len(spanned) > 1 and (
                len(spanned) > _MOST_LINES_IN_A_ROW
                or (spanned[0].startswith("#") and _holds_data(text, separator, columns))
                or sum(_holds_data(item, separator, columns) for item in spanned) > 1
            ):
                raise stray_quote()
            yield text
        if spanned:
            raise stray_quote()

    for row in _cells(watched(), delimiter=separator):
        if (
            len(spanned) > 1
            and not _is_data(row, columns)
            and any(_holds_data(text, separator, columns) for text in spanned[1:])
        ):
            raise stray_quote()
        line += len(spanned)
        spanned.clear()
        yield line, row


def _holds_data(text: str, separator: str, columns: list[int]) -> bool:
    """Whether the line is a row of data, with its quotes taken for text."""
    return _is_data(next(_cells([text], delimiter=separator, quoting=csv.QUOTE_NONE), []), columns)


def _is_data(cells: list[str], columns: list[int]) -> bool:
    """Whether there is a time and another number."""
    numeric = [index < len(cells) and bool(_NUMBER.fullmatch(cells[index])) for index in columns]
    return numeric[0] and any(numeric[1:])


def _is_comment(row: list[str], columns: list[int]) -> bool:
    """A # also begins a spreadsheet's error value, or a note in the first column."""
    if not row or not row[0].startswith("#"):
        return False
    if 0 in columns:
        return not _SPREADSHEET_ERROR.fullmatch(row[0].strip())
    return columns[0] >= len(row) or not _NUMBER.fullmatch(row[columns[0]])


def _untidy_row(
    row: list[str], line: int, header: list[str], columns: list[int], timed: bool
) -> list[float]:
    """The numbers of a row with gaps or decimal commas; none if it holds no data."""
    if row == header or _is_comment(row, columns):
        return []
    if "".join(row[len(header) :]).strip():
        raise SureReachError(f"line {line} has {len(row)} cells, but the header has {len(header)}")
    numbers = []
    for column in columns:
        cell = row[column].strip() if column < len(row) else ""
        try:
            text = cell.replace(",", ".").replace("−", "-")
            numbers.append(math.nan if cell.casefold() in _NO_VALUE else float(text))
        except ValueError:
            raise SureReachError(
                f"line {line} has {cell[:40]!r} in the column {header[column].strip()}, "
                "where a plain number in seconds, radians or metres belongs"
            ) from None
    if all(map(math.isnan, numbers)):
        return []
    if timed and not math.isfinite(numbers[0]):
        raise SureReachError(f"line {line} has no time")
    return numbers
