"""The header and the rows of a CSV file, as text."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import TextIO

from sure_reach.calibration.recording import MAX_ROWS
from sure_reach.errors import SureReachError

NUMBER = re.compile(r'["\s]*[-+−]?[.,]?\d[-+\d.,eE]*["\s]*')
_LONGEST_LINE = 100_000
_TITLE_LINES = 100
_SAMPLE_LINES = 1000
_SEPARATORS = "\t;|, "
_QUOTED = re.compile('\'|"[^"]*"|"')
_NOT_SEPARATING = re.compile(r"(?<=\d),(?=\d)| (?=[ \t;|,(\[])|(?<=[\t;|,]) ")
_IsData = Callable[[list[str]], bool]
_cells = partial(csv.reader, skipinitialspace=True)


@dataclass(frozen=True)
class Table:
    header: list[str]  # all empty if the file has none
    sample: list[list[str]]  # the first rows
    separator: str
    title_lines: int  # up to the first row
    lines: Iterator[str]

    @classmethod
    def of(cls, file: TextIO, named: Callable[[list[str]], tuple[bool, int]]) -> "Table":
        """`named` tells whether cells name all the columns that are needed, and how many."""
        lines = iter(partial(file.readline, _LONGEST_LINE), "")
        head = list(islice(lines, _TITLE_LINES))
        start, separator, header = _header(head, named)
        head = [*head[start:], *islice(lines, _SAMPLE_LINES)]
        sample = [_split(line, separator) for line in head]
        return cls(header, sample, separator, start, chain(head, lines))

    def rows(self, is_data: _IsData) -> Iterator[tuple[int, list[str]]]:
        """Each row with its last line's number. A quoted cell may span lines, but no other row."""
        spanned: list[str] = []

        def watched() -> Iterator[str]:
            for text in chain(self.lines, [""]):  # only an open quote takes in the empty end
                spanned.append(text)
                if len(spanned) > _TITLE_LINES:
                    raise _stray_quote(line + 1)
                yield text

        line = self.title_lines
        for row in _cells(watched(), delimiter=self.separator):
            if len(spanned) > 1 and (not spanned[-1] or self._swallows(spanned, row, is_data)):
                raise _stray_quote(line + 1)
            line += len(spanned)
            spanned.clear()
            if row and line - self.title_lines > MAX_ROWS:
                raise SureReachError(f"it has more than the limit of {MAX_ROWS:,} rows")
            yield line, row

    def _swallows(self, lines: list[str], row: list[str], is_data: _IsData) -> bool:
        """Whether the row's lines are more rows of data than it is, with quotes taken for text."""
        apart = _cells(lines, delimiter=self.separator, quoting=csv.QUOTE_NONE)
        inside = [line for cell in row if {*cell} & {*"\r\n"} for line in cell.splitlines()]
        pieces = self.separator.join(inside).split(self.separator)
        return any(map(NUMBER.fullmatch, pieces)) and sum(map(is_data, apart)) > is_data(row)


def _stray_quote(line: int) -> SureReachError:
    return SureReachError(
        f'line {line} opens a quote (") that it does not close, so the rows after it would be '
        "lost. Remove or close it"
    )


def _separator(line: str) -> str:
    """The sniffer would go by any quote, and takes the first of `preferred` that the line has."""
    bare, sniffer = _QUOTED.sub("_", line.strip("\r\n")), csv.Sniffer()
    counts = Counter(_NOT_SEPARATING.sub("", bare))
    counts[" "] = min(counts[" "], 3)  # names have spaces too
    sniffer.preferred = sorted(_SEPARATORS, key=counts.__getitem__, reverse=True)
    return sniffer.sniff(bare + " ", _SEPARATORS).delimiter


def _split(line: str, separator: str) -> list[str]:
    return next(_cells([line], delimiter=separator), [])


def _header(
    head: Sequence[str], named: Callable[[list[str]], tuple[bool, int]]
) -> tuple[int, str, list[str]]:
    """Its line's number, its separator and its cells."""
    separators = [_separator(line) for line in head]
    rows = [_split(line.removeprefix("# "), by) for line, by in zip(head, separators, strict=True)]
    scores = [named(row) for row in rows]
    if scores and max(scores)[0]:
        best = scores.index(max(scores))
        return best + 1, separators[best], rows[best]
    # Under other names, it is the line above the numbers that has a cell for each of them.
    first = next((at for at, row in enumerate(rows) if _is_numbers(row, scores[at][1])), None)
    ranks = {}
    for at, row in enumerate(rows[:first]):
        below = [] if first is None else _split(head[first].rstrip(" ,;\t|\r\n"), separators[at])
        if (is_wide := 1 < len(below) <= len(row)) or scores[at][1] > 1:
            ranks[at] = is_wide, scores[at], len(set(row)), at
    if ranks:
        best = max(ranks, key=ranks.__getitem__)
        return best + 1, separators[best], rows[best]
    if first is None:
        raise SureReachError(
            "it has no header and no rows of numbers. "
            "A recording is a CSV file in UTF-8, or a ROS 2 bag"
        )
    return first, separators[first], [""] * len(rows[first])


def _is_numbers(row: list[str], names: int) -> bool:
    """Some joints have numbers for names, so `names` of the cells may be no values."""
    numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in row)
    return numbers > max(1, names, sum(map(bool, row)) / 3)
