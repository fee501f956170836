"""Which links a learned body keeps apart, and by how much where its build keeps them close."""

from dataclasses import replace

import numpy as np

from sure_reach.arm.pairs import (
    ALWAYS,
    GLANCE,
    Pair,
    SampledPostures,
    joints_between,
    learned_pairs,
    link_gaps,
    only_graze,
    pair_array,
)
from sure_reach.arm.poses import inverse, moved
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.kinematics import drooped

_POSTURES = 2 * GLANCE
_MORE_OFTEN = 0.1  # of the postures


def kept_apart(body: Body) -> tuple[Body, list[str]]:
    """The body with its own pairs, and margins less where they would forbid most postures.

    Two links that pass each other closely at nearly every posture were built to. Each such pair
    gets a note. The margins to obstacles, in row 0, stay as they are.
    """
    arm, margins, notes = body.arm, body.margins.copy(), list[str]()
    if arm.spheres is None:
        return body, notes
    pairs = {(one, other) for one, other in arm.spheres.checked_pairs.tolist()}
    pairs |= learned_pairs(arm, body.segment_poses, pairs)
    described, learned = SampledPostures(arm), SampledPostures(arm, body.segment_poses)
    for pair in sorted(pairs):
        inner, outer = (arm.links[link].segment for link in pair)
        names = " and ".join(arm.links[link].name for link in pair)
        margin = body.margins[outer, inner]
        gaps = link_gaps(arm, pair, _poses(body, learned, pair), 2 * margin + 1e-9)
        free = gaps[gaps > 0]
        if _rub(pair, 1 - len(free) / _POSTURES, described, learned):
            pairs.remove(pair)
            notes.append(
                f"{names} sit closer at their joint than the learned body can tell, so only that "
                "joint's limits keep them apart."
            )
        elif len(free) < (1 - ALWAYS) * _POSTURES:
            notes.append(
                f"{names} overlap at nearly every posture of the learned body, so the arm will "
                "hardly move. Correct the URDF's lengths, or allow them in an SRDF."
            )
        elif np.median(free) < 2 * margin:
            narrow = min(margins[outer, inner], np.quantile(free, 0.1) / 2)
            margins[outer, inner] = narrow
            if inner > 0:
                margins[inner, outer] = narrow
            notes.append(
                f"{names} pass within {np.median(free) * 1e3:.1f} mm by build, so the margin "
                f"between them is {narrow * 1e3:.1f} mm and not {margin * 1e3:.1f} mm."
            )
    spheres = replace(arm.spheres, checked_pairs=pair_array(pairs))
    return replace(body, arm=replace(arm, spheres=spheres), margins=margins), notes


def _poses(body: Body, learned: SampledPostures, pair: Pair) -> Floats:
    """The second link in the first's frame. Two moving links droop alike where they meet."""
    inner, outer = (learned.frames(link, _POSTURES) for link in pair)
    one, other = (body.arm.links[link] for link in pair)
    if one.segment == 0 < other.segment and other.hulls is not None:
        middles = moved(other.hulls.corners.mean(axis=0, keepdims=True), outer)[:, 0]
        outer[:, :3, 3] += drooped(body.chain, middles) - middles
    return inverse(inner) @ outer


def _rub(pair: Pair, share: float, described: SampledPostures, learned: SampledPostures) -> bool:
    """Whether an error has pushed the two sides of one joint into each other."""
    return (
        share > _MORE_OFTEN
        and len(joints_between(described.arm, pair) & set(described.arm.joint_names)) == 1
        and share > described.touching(pair, _POSTURES).mean() + _MORE_OFTEN
        and only_graze(pair, described, learned)
    )
