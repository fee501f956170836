"""Recordings as CSV: a column per joint, and `x`, `y` and `z` or else `spot`."""

import csv
import math
import re
import shlex
from array import array
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.calibration.columns import PLACE, TURN, Columns
from sure_reach.calibration.csv_table import NUMBER, Table
from sure_reach.calibration.file_options import FileOptions
from sure_reach.calibration.joint_readings import is_number, moves_smoothly
from sure_reach.calibration.likely_columns import advise_stated_units, likely_columns
from sure_reach.calibration.recording import Recording, Touches
from sure_reach.errors import Advice, NeedsOptions, SureReachError
from sure_reach.files import replacing

_NO_VALUE = {"", "na", "n/a", "#n/a", "null", "none", "-"}
_SPREADSHEET_ERROR = re.compile(r"#N/A|#[A-Z/0]+[!?]", re.IGNORECASE)
_FORMULA_STARTS = ("=", "+", "-", "@")
_PLAIN_SPOT = re.compile(r"[^\W\d_]\S*( \S+)*|[1-9][0-9]{0,8}")


def write_csv(recording: Recording | Touches, path: str | Path) -> None:
    """Write a recording. If joints and hand have their own times, each row holds one of them."""
    # An apostrophe keeps a spreadsheet from taking a name for a formula or a date.
    names = ["'" * name.startswith(_FORMULA_STARTS) + name for name in recording.joint_names]
    with (
        replacing(Path(path)) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file, lineterminator="\n")
        if isinstance(recording, Touches):
            writer.writerow(["spot", *names])
            csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC).writerows(
                [spot if _PLAIN_SPOT.fullmatch(spot) else f"'{spot}", *posture.tolist()]
                for spot, posture in zip(recording.spots, recording.postures, strict=True)
            )
        else:
            turn = () if recording.hand_orientations is None else TURN
            writer.writerow(["time", *names, *PLACE, *turn])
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


def read_csv(
    path: Path, joints: Sequence[str], slides: Collection[str], options: FileOptions, advice: Advice
) -> Recording | Touches:
    """In the file's own units. Options that it lacks are added to `advice`, and taken as given."""

    def named(cells: list[str]) -> tuple[bool, int]:
        by_name = {name: text for name, text in options.columns.items() if text[:1] != "@"}
        columns = Columns(cells, joints, replace(options, columns=by_name))
        return not columns.missing and by_name == options.columns, len(columns.found)

    with path.open(encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        table = Table.of(file, ["time", *joints, *PLACE], named)
        columns = Columns(table.header, joints, options)
        columns.check()
        likely = likely_columns(columns, table.sample)
        if columns.missing:
            columns = _completed(columns, likely, advice)
        advise_stated_units(columns, slides, advice)
        if columns.is_touches:
            return _touches(table, columns, str(path.with_suffix("")))
        (time,) = columns.own("time")
        clock = {} if time in columns.found else likely.get("columns", {})
        return _recording(table, columns, clock.get(time, ""), advice)


def _completed(columns: Columns, likely: dict[str, Any], advice: Advice) -> Columns:
    cause = f"it has no column {', '.join(columns.missing)}; {columns.listed()}."
    whole = columns.with_options(**likely)
    if whole.missing:
        raise SureReachError(
            f"{cause} One file holds the joints, and x, y and z or else spot. Name their columns "
            f"as in --columns {shlex.quote(whole.missing[0] + '=HEADER')}"
        )
    if "spot_per_file" in likely:
        cause += " It may hold the touches of one spot."
    advice.add(cause, **likely)
    return whole


def _touches(table: Table, columns: Columns, file_name: str) -> Touches:
    values, spots = array("d"), []
    for line, row, numbers in _numbers(table, columns, columns.joints):
        values.extend(numbers)
        if columns.options.spot_per_file:
            spots.append(file_name)
            continue
        ((column, _), *_) = columns.found[columns.own("spot")[0]]
        cell = "".join(row[column : column + 1])
        if not cell.strip():
            raise SureReachError(f"line {line} has no spot")
        spots.append(cell[1:] if cell.startswith("'") else " ".join(cell.split()))
    return Touches(tuple(columns.joints), _summed(values, columns, columns.joints), tuple(spots))


def _recording(table: Table, columns: Columns, likely_clock: str, advice: Advice) -> Recording:
    time = [name for name in columns.own("time") if name in columns.found]
    turn = columns.own(*TURN) * (columns.found.keys() >= set(columns.own(*TURN)))
    names, values = [*time, *columns.joints, *columns.own(*PLACE)], array("d")
    clock = {columns.own("time")[0]: likely_clock} if likely_clock else {}
    columns = columns.with_options(columns=clock)
    for _, _, numbers in _numbers(table, columns, names, [*turn, *clock], bool(time)):
        values.extend(numbers)
    rows = _summed(values, columns, [*names, *turn, *clock])
    times = rows[:, 0] if time else np.arange(float(len(rows)))
    postures, hands = np.hsplit(rows[:, len(time) :], [len(columns.joints)])
    has_joints, is_seen = ~np.isnan(postures).all(axis=1), ~np.isnan(hands[:, 2])
    # Where the hand has rows of its own, a row of joints is no sign that the marker was lost.
    has_own_rows = (~has_joints).sum() > (has_joints & is_seen).sum()
    if clock and (has_own_rows or _is_movement(postures) or advice.options):
        advice.add(f"It has no column time, and {likely_clock} may be its clock.", columns=clock)
        times = rows[:, -1]  # so that its unit is judged too
    elif has_own_rows and not time:
        raise SureReachError(
            "joints and hand are on rows of their own, and with no column time nothing tells which "
            "belong together. Add their times, or put each posture and its position on one row"
        )
    has_hand = ~has_joints | is_seen if has_own_rows else slice(None)
    return Recording(
        tuple(columns.joints),
        times[has_joints],
        postures[has_joints],
        times[has_hand].copy(),
        hands[has_hand, :3].copy(),
        hand_orientations=hands[has_hand, 3:7].copy() if turn else None,
    )


def _is_movement(postures: Floats) -> bool:
    whole = postures[is_number(postures)]
    return len(whole) > 1 and moves_smoothly(whole)


def _summed(values: "array[float]", columns: Columns, names: Sequence[str]) -> Floats:
    signs = [sign for name in names for _, sign in columns.found[name]]
    table = np.frombuffer(values).reshape(-1, len(signs))
    if len(signs) == len(names):
        return table
    starts = np.cumsum([0, *(len(columns.found[name]) for name in names[:-1])])
    return np.add.reduceat(table * signs, starts, axis=1)


def _numbers(
    table: Table,
    columns: Columns,
    names: Sequence[str],
    extras: Sequence[str] = (),
    is_timed: bool = False,
) -> Iterator[tuple[int, list[str], list[float]]]:
    """The line, the cells and the numbers of each row with data. An empty cell is NaN."""
    needed, more = ([at for n in part for at, _ in columns.found[n]] for part in (names, extras))
    wanted, width = needed + more, len(table.header)

    def is_data(cells: list[str]) -> bool:
        numeric = [at < len(cells) and bool(NUMBER.fullmatch(cells[at])) for at in needed]
        is_remark = bool(cells) and cells[0].startswith("#") and 0 in needed
        return sum(numeric) > (len(needed) > 1) and (numeric[0] or not is_timed) and not is_remark

    for line, row in table.rows(is_data):
        try:
            numbers = [float(row[at]) for at in wanted]
            if len(row) > width or not math.isfinite(numbers[0]):
                raise ValueError
        except (ValueError, IndexError):
            if not (numbers := _untidy_row(row, line, columns, needed, is_timed)):
                continue
            numbers += [math.nan if (n := _number(row, at)) is None else n for at in more]
        yield line, row, numbers


def _is_comment(row: list[str], needed: list[int]) -> bool:
    """A # also begins a spreadsheet's error value, or a note in the first column."""
    if not row or not row[0].startswith("#"):
        return False
    if 0 in needed:
        return not _SPREADSHEET_ERROR.fullmatch(row[0].strip())
    return needed[0] >= len(row) or not NUMBER.fullmatch(row[needed[0]])


def _number(row: list[str], column: int) -> float | None:
    cell = row[column].strip() if column < len(row) else ""
    try:
        text = cell.replace(",", ".").replace("−", "-")
        return math.nan if cell.casefold() in _NO_VALUE else float(text)
    except ValueError:
        return None


def _untidy_row(
    row: list[str], line: int, columns: Columns, needed: list[int], is_timed: bool
) -> list[float]:
    """The numbers of a row with gaps or decimal commas; none if it holds no data."""
    if row == columns.header or _is_comment(row, needed):
        return []
    if "".join(row[(width := len(columns.header)) :]).strip():
        raise SureReachError(f"line {line} has {len(row)} cells, but the first row has {width}")
    numbers = []
    for column in needed:
        if (number := _number(row, column)) is None:
            cause = (
                f"line {line} has {row[column].strip()[:40]!r} in the column "
                f"{columns.label(column)}, where a plain number belongs"
            )
            if is_timed and column == needed[0] and ":" in row[column]:
                cause += ". Postures at rest need no times."
                raise NeedsOptions(cause, columns={columns.own("time")[0]: ""})
            raise SureReachError(cause)
        numbers.append(number)
    if all(map(math.isnan, numbers)):
        return []
    if is_timed and not math.isfinite(numbers[0]):
        raise SureReachError(f"line {line} has no time")
    return numbers
