"""A handle's context menu."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple


class Entry(NamedTuple):
    """One that is not offered keeps its number, since an open menu may be older than the state."""

    title: str
    action: "Callable[[], None] | Sequence[Entry]"
    is_offered: bool = True


class Row(NamedTuple):
    number: int  # from 1
    parent: int  # 0 at the top
    title: str


def checkbox(title: str, is_checked: bool) -> str:
    return f"[{'x' if is_checked else ' '}] {title}"


def rows_of(menu: Sequence[Entry]) -> tuple[Row, ...]:
    return tuple(row for row, _ in _offered(menu))


def choose(menu: Sequence[Entry], number: int) -> None:
    for row, entry in _offered(menu):
        if row.number == number and callable(entry.action):
            entry.action()


def _offered(menu: Sequence[Entry]) -> Iterator[tuple[Row, Entry]]:
    entries = [(0, entry) for entry in menu]
    for number, (parent, entry) in enumerate(entries, start=1):
        if not callable(entry.action):
            is_offered = entry.is_offered
            entries += [(number, item._replace(is_offered=is_offered)) for item in entry.action]
        if entry.is_offered and entry.action:
            yield Row(number, parent, entry.title), entry
