"""Proposing a mapping and units for a CSV file. Nothing is learned by them until they are given."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain, product
from typing import Any

from sure_reach.calibration.columns import PLACE, TURN, Columns
from sure_reach.calibration.csv_table import NUMBER
from sure_reach.calibration.file_options import UNIT_NAMES, UNITS
from sure_reach.errors import Advice, SureReachError

_CLOCKS = {"t", "time", "timestamp", "stamp", "sec", "secs", "seconds"}
_COUNTERS = {"index", "idx", "id", "no", "nr", "n", "step", "row", "sample", "frame", "pose"}
_SPOTS = {"spot", "dent", "hole", "socket", "point", "location", "place", "label", "name"}
_ERRORS = {"dif", "diff", "delta", "dev", "deviation", "err", "error", "d"}
_MEASURED = {"meas", "measured", "actual", "tracker", "marker", "mocap", "tag", "position", "pos"}
_NOT_MEASURED = _ERRORS | {
    *("vel", "velocity", "qd", "dq", "acc", "effort", "torque", "tau", "current", "force"),
    *("cmd", "command", "target", "desired", "nominal", "phi", "rot", "orientation", "u"),
}


def likely_columns(columns: Columns, sample: list[list[str]]) -> dict[str, Any]:
    """The options that would likely give what is missing, and a clock and an orientation."""
    proposal = _Proposal(columns, sample)
    proposal.name_joints()
    if not columns.is_touches:
        proposal.name_hand()
    proposal.follow_numbers()
    proposal.name_spot()
    is_one_spot = proposal.follow_order()
    order = [*columns.own("time", "spot"), *columns.joints, *proposal.place, *proposal.turn]
    mapping = {name: proposal.mapping[name] for name in order if name in proposal.mapping}
    options = {"columns": mapping, "spot_per_file": is_one_spot}
    return {option: value for option, value in options.items() if value}


class _Proposal:
    """Each step gives columns that are left to names that have none."""

    def __init__(self, columns: Columns, sample: list[list[str]]) -> None:
        self.columns, self.mapping = columns, dict[str, str]()
        self.place, self.turn = columns.own(*PLACE), columns.own(*TURN)
        taken = {column for terms in columns.found.values() for column, _ in terms}
        self.words = {at: _words(cell) for at, cell in enumerate(columns.cells) if at not in taken}
        filled: dict[int, list[str]] = defaultdict(list)
        for row in sample:
            for at, cell in enumerate(row):
                filled[at] += [cell] * bool(cell.strip())
        self.left = {  # of numbers
            at: columns.names[at].casefold()
            for at in self.words
            if any(map(NUMBER.fullmatch, filled[at]))
        }
        self.texts = [at for at in self.words if filled[at] and at not in self.left]

    def name_joints(self) -> None:
        """As in /joint_states/elbow/position."""
        for joint in self.columns.joints:
            named = re.compile(rf"(?<![^\W_]){re.escape(joint.casefold())}(?![^\W_])")
            if len(joint) > 1:
                self._take(
                    [joint], self._best([at] for at in self.left if named.search(self.left[at]))
                )

    def name_hand(self) -> None:
        self._take(self.turn, self._best(_lettered(self.left, "xyzw")))
        triples = _lettered(self.left, "xyz")
        chosen = self._best(triples)
        errors = [one for one in triples if one != chosen and self.words[one[0]] & _ERRORS]
        # Beside their errors, the positions are likely the targets.
        if self._take(self.place, chosen) and errors and not self.words[chosen[0]] & _MEASURED:
            for name, column in zip(self.place, errors[0], strict=True):
                self.mapping[name] += f"+{self.columns.label(column)}"
        for column in chain(*triples):
            self.left.pop(column, None)
        self._take(
            self.columns.own("time"), [at for at in self.left if self.words[at] & _CLOCKS][:1]
        )

    def follow_numbers(self) -> None:
        """As in J1, J2 and so on."""
        joints, runs = self.columns.joints, sorted(_numbered(self.left), key=len)
        self._take(
            joints, self._best(run for run in runs if len(run) >= len(joints))[: len(joints)]
        )

    def name_spot(self) -> None:
        if self._open(self.place) != self.place or self.columns.is_touches:
            return
        spots = [at for at in [*self.texts, *self.left] if self.words[at] & _SPOTS]
        if len({*self._rest()} - {*spots}) < len(self._open([*self.columns.joints, *self.place])):
            self._take(self.columns.own("spot"), (spots or self.texts)[:1])

    def follow_order(self) -> bool:
        """If the count leaves one way only. Tells whether there are joints and nothing else."""
        rest, joints = self._rest(), self._open(self.columns.joints)
        time, spot = self.columns.own("time", "spot")
        hand = [] if self.columns.is_touches or spot in self.mapping else self._open(self.place)
        if joints or hand:
            for clock, turn in product([[], [time]], [[], self.turn * bool(hand)]):
                self._take([*clock, *joints, *hand, *turn], rest)
        is_bare = hand == self.place and bool(self._open([time])) and len(rest) == len(joints)
        return is_bare and self._take(joints, rest)

    def _rest(self) -> list[int]:
        return [at for at in self.left if not set() < self.words[at] <= _COUNTERS | _CLOCKS]

    def _open(self, names: Sequence[str]) -> list[str]:
        settled = {*self.columns.found, *self.columns.options.columns, *self.mapping}
        return [name for name in names if name not in settled]

    def _best(self, groups: Iterable[list[int]]) -> list[int]:
        def rank(group: list[int]) -> tuple[bool, bool]:
            words = self.words[group[0]]
            return bool(words & _NOT_MEASURED), not words & _MEASURED

        return min(groups, key=rank, default=[])

    def _take(self, names: Sequence[str], group: Sequence[int]) -> bool:
        if fits := len(group) == len(names) == len(self._open(names)):
            for name, column in zip(names, group, strict=True):
                self.mapping[name] = self.columns.label(column)
                self.left.pop(column, None)
        return fits


def _words(cell: str) -> set[str]:
    words = {word.casefold() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", cell)}
    return {re.sub("^(d|phi)x$", r"\1", word) for word in words}


def _lettered(names: dict[int, str], letters: str) -> list[list[int]]:
    """Columns whose names differ in one letter only, as pos_x, pos_y and pos_z do."""
    where = {name: at for at, name in reversed(names.items())}
    groups = [
        [where.get(name[: x.start()] + letter + name[x.end() :], -1) for letter in letters]
        for name in names.values()
        for x in re.finditer("x", name[:200])
    ]
    return [group for group in groups if -1 not in group]


def _numbered(names: dict[int, str]) -> list[list[int]]:
    """Columns whose names differ in their last number only, in its order."""
    runs = defaultdict(list)
    for at, name in names.items():
        if match := re.fullmatch(r"(.*?)(\d{1,4})(\D*)", name[:200]):
            runs[match[1], match[3]].append((int(match[2]), at))
    return [[at for _, at in sorted(run)] for run in runs.values()]


def advise_stated_units(columns: Columns, slides: Collection[str], advice: Advice) -> None:
    """Add the units that the header states, unless an option has named them."""
    quantities: dict[str, Collection[str]] = {
        "time_unit": [] if columns.is_touches else columns.own("time"),
        "angle_unit": [name for name in columns.joints if name not in slides],
        "length_unit": [] if columns.is_touches else columns.own(*PLACE),
        "prismatic_unit": slides,
    }
    for option, names in quantities.items():
        options = replace(
            columns.options, **{o: u for o, u in advice.options.items() if o in UNITS}
        )
        stated = {
            # A header may state any SI unit for values that are in one.
            next(iter(UNITS[option])) if unit in ("m", "rad", "s") else unit: columns.label(column)
            for name in reversed(list(names))
            for column, _ in columns.found.get(name, [])
            if (unit := columns.unit(column))
        }
        if getattr(options, option) or stated.keys() <= {options.unit(option)}:
            continue
        cause = " and ".join(
            f"its column {label} is in {UNIT_NAMES.get(unit, unit)}"
            for unit, label in stated.items()
        )
        if len(stated) > 1 or not stated.keys() <= UNITS[option].keys():
            raise SureReachError(f"{cause}. Convert them to one of {', '.join(UNITS[option])}")
        advice.add(f"{cause}.", **{option: next(iter(stated))})
