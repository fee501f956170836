"""The allowed collision matrix."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

from sure_reach.arm.description import Arm
from sure_reach.arm.side_joints import hand_links
from sure_reach.moveit.fields import Fields
from sure_reach.moveit.srdf import checked_pairs, solid_links
from sure_reach.task.failure import RejectedError

_MOST_ENTRIES = 500


@dataclass(frozen=True, eq=False)
class AllowedCollisions:
    """An object may meet the fingers, the hand or the arm. The links' own pairs are the model's."""

    arm: Arm
    partners: Mapping[str, frozenset[str]] = field(default_factory=dict)  # by object
    defaults: Mapping[str, bool] = field(default_factory=dict)

    @classmethod
    def of(cls, arm: Arm, message: Any) -> "AllowedCollisions":
        names, links = list(message.entry_names), {link.name for link in arm.links}
        if max(len(names), len(message.default_entry_names)) > _MOST_ENTRIES:
            raise RejectedError(f"The allowed collision matrix may have {_MOST_ENTRIES} entries.")
        rows = [list(entry.enabled) for entry in message.entry_values]
        if {len(rows), *map(len, rows)} != {len(names)} or (
            len(message.default_entry_names) != len(message.default_entry_values)
        ):
            raise RejectedError(
                "The allowed collision matrix needs a value for each pair of names."
            )
        defaults = dict(zip(message.default_entry_names, message.default_entry_values, strict=True))
        allowed = {
            frozenset((names[a], names[b]))
            for a, b in combinations(range(len(names)), 2)
            if rows[a][b] and rows[b][a]
        }
        own = [*(allowed & checked_pairs(arm)), *({at} for at in links if defaults.get(at))]
        if own:
            raise RejectedError(
                f"The checks of {' against '.join(sorted(own[0]))} cannot be turned off here. "
                "The model has them from the SRDF that it was learned with."
            )
        partners = {
            name: frozenset(other for other in names if frozenset((name, other)) in allowed)
            | (links - {*names} if defaults.get(name) else set())
            for name in names
            if name not in links
        }
        matrix = cls(arm, partners, defaults)
        for name in partners:
            matrix._check(name)
        return matrix

    def passes_through(self, name: str) -> bool:
        """Whether the object is no obstacle to any link."""
        return bool(met := self._met(name)) and met == self._moving()

    def may_touch(self, name: str) -> bool:
        return bool(met := self._met(name)) and met >= self._hand()

    def may_grip(self, name: str) -> bool:
        return bool(met := self._met(name)) and met >= self._fingers()

    def may_meet(self, name: str, other: str) -> bool:
        """Of two objects."""
        return other in self.partners.get(name, ())

    def without(self, names: Iterable[str]) -> "AllowedCollisions":
        gone = set(names)
        partners = {name: at - gone for name, at in self.partners.items() if name not in gone}
        defaults = {name: at for name, at in self.defaults.items() if name not in gone}
        return replace(self, partners=partners, defaults=defaults)

    def fields(self) -> Fields:
        names = [*solid_links(self.arm), *self.partners]
        return {
            "entry_names": names,
            "entry_values": [{"enabled": [self._allows(a, b) for b in names]} for a in names],
            "default_entry_names": list(self.defaults),
            "default_entry_values": list(self.defaults.values()),
        }

    def _allows(self, a: str, b: str) -> bool:
        if a in self.partners or b in self.partners:
            return b in self.partners.get(a, ()) or a in self.partners.get(b, ())
        return a != b and frozenset((a, b)) not in checked_pairs(self.arm)

    def _moving(self) -> set[str]:
        """The links that obstacles are checked against."""
        links = self.arm.links
        return {at.name for at in links if at.collisions and (at.segment or not at.rigid)}

    def _hand(self) -> set[str]:
        return self._moving() & {self.arm.links[index].name for index in hand_links(self.arm)}

    def _fingers(self) -> set[str]:
        """Or the hand, if it has none."""
        hand = self._hand()
        return hand - {link.name for link in self.arm.links if link.rigid} or hand

    def _met(self, name: str) -> set[str]:
        if name in self.partners:
            return self._moving() & self.partners[name]
        return self._moving() if self.defaults.get(name) else set()

    def _check(self, name: str) -> None:
        met, hand, fingers = self._met(name), self._hand(), self._fingers()
        if met and met != self._moving() and not fingers <= met <= hand:
            raise RejectedError(
                f"{name!r:.80} may be allowed to collide with all links, or with just those of the "
                f"hand, {', '.join(sorted(hand))}, or its fingers; "
                f"not with {', '.join(sorted(met))}."
            )
