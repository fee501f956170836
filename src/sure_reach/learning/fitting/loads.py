"""Where an arm's weight may lie. A URDF's masses are often absent, and it knows no payload."""

from typing import NamedTuple

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats
from sure_reach.learning.body import Body
from sure_reach.learning.chain import GRAVITY


class Loading(NamedTuple):
    """Only the proportions matter, since each joint's compliance is learned."""

    masses: Floats
    centres: Floats
    greatest: Floats  # a bound on each joint's load


def loadings(arm: Arm) -> list[Loading]:
    """As the URDF has it, if it does; as even rods; and each of those with a load in the hand."""
    chain = Body.as_described(arm).chain
    ends = np.array([*chain.origins[1:, :3, 3], chain.hand[:3, 3]])
    lengths = np.linalg.norm(ends, axis=1)
    empty = [(lengths + 0.01, ends / 2)]
    if chain.masses.any():
        empty.insert(0, (chain.masses, chain.mass_centres))
    laden = [_with_payload(*spread, ends[-1], share) for spread in empty for share in (0.25, 4.0)]
    return [Loading(*spread, _greatest_loads(arm, *spread, lengths)) for spread in empty + laden]


def _with_payload(
    masses: Floats, centres: Floats, hand: Floats, share: float
) -> tuple[Floats, Floats]:
    payload, masses, centres = share * masses.sum(), masses.copy(), centres.copy()
    centres[-1] = (masses[-1] * centres[-1] + payload * hand) / (masses[-1] + payload)
    masses[-1] += payload
    return masses, centres


def _greatest_loads(arm: Arm, masses: Floats, centres: Floats, lengths: Floats) -> Floats:
    carried = masses[::-1].cumsum()[::-1]
    own_moments = masses * np.linalg.norm(centres, axis=1) + (carried - masses) * lengths
    moments = own_moments[::-1].cumsum()[::-1]
    loads = np.where(arm.prismatic, carried, moments)
    return GRAVITY * np.maximum(loads, 1e-3 * loads.max() + 1e-9)
