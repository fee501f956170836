"""The header and the rows of a CSV file, as text."""

import csv
import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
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
_SNIFFED_LINES, _SNIFFED_LENGTH = 20, 20_000
_PADDING = re.compile(r" *([\t;|,]) *| +")
_Named = Callable[[list[str]], tuple[bool, int]]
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
    def of(cls, file: TextIO, names: Collection[str], named: _Named) -> "Table":
        """`names` are the usual header. `named` tells if cells name all columns, and how many."""
        lines = iter(partial(file.readline, _LONGEST_LINE), "")
        head = list(islice(lines, _TITLE_LINES + _SNIFFED_LINES))
        separator = _separator(head, names)

        def split(line: str) -> list[str]:
            return next(_cells([line.removeprefix("# ")], delimiter=separator), [])

        start, header = _header([*map(split, head[:_TITLE_LINES])], named)
        head = [*head[start:], *islice(lines, _SAMPLE_LINES)]
        return cls(header, [*map(split, head)], separator, start, chain(head, lines))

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


def _separator(head: Sequence[str], names: Collection[str]) -> str:
    # Imported here, since the nodes write recordings and read none.
    from clevercsv import Error, Sniffer

    # Titles and comments would mislead it. It sees the lines from the names on, or the last ones.
    patterns = [re.compile(rf"(?<!\w){re.escape(name)}(?!\w)", re.IGNORECASE) for name in names]
    counts = [sum(bool(name.search(line)) for name in patterns) for line in head]
    count, start = max(zip(counts, range(len(head)), strict=True), default=(0, 0))
    kept = [at for at, line in enumerate(head) if at == start or not line.startswith("#")]
    kept = kept[kept.index(start) :][:_SNIFFED_LINES] if count > len(names) / 2 else kept
    lines = [head[at] for at in kept[-_SNIFFED_LINES:]]
    sample = _PADDING.sub(lambda match: match[1] or " ", "".join(lines)[:_SNIFFED_LENGTH])
    try:
        dialect = Sniffer().sniff(sample, list(_SEPARATORS))
    except Error as error:
        raise _no_table() from error
    if not (dialect and dialect.delimiter):
        raise _no_table()
    return dialect.delimiter


def _no_table() -> SureReachError:
    return SureReachError(
        "it has no header and no rows of numbers with one separator. "
        "A recording is a CSV file in UTF-8, or a ROS 2 bag"
    )


def _header(rows: Sequence[list[str]], named: _Named) -> tuple[int, list[str]]:
    """The number of lines before the first row of data, and the header's cells."""
    scores = [named(row) for row in rows]
    if max(scores)[0]:
        best = scores.index(max(scores))
        return best + 1, rows[best]
    # Under other names, it is the line above the numbers that has a cell for each of them.
    first = next((at for at, row in enumerate(rows) if _is_numbers(row, scores[at][1])), None)
    width = math.inf if first is None else sum(map(bool, rows[first]))
    ranks = {
        at: (len(row) >= width, scores[at], len(set(row)), at)
        for at, row in enumerate(rows[:first])
        if (len(row) >= width and any(row[1:])) or scores[at][1] > 1
    }
    if ranks:
        best = max(ranks, key=ranks.__getitem__)
        return best + 1, rows[best]
    if first is None:
        raise _no_table()
    return first, [""] * len(rows[first])


def _is_numbers(row: list[str], names: int) -> bool:
    """Some joints have numbers for names, so `names` of the cells may be no values."""
    numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in row)
    return numbers > max(1, names, sum(map(bool, row)) / 3)
