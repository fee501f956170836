"""Margins between links that the arm's build keeps close together."""

import numpy as np

from sure_reach.arm.poses import moved
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.kinematics import drooped

_POSTURES = 200


def narrowed_margins(body: Body, rng: np.random.Generator) -> tuple[Floats, list[str]]:
    """The margins, less where they would forbid most postures; and a note for each such pair.

    Two links that pass each other closely at nearly every posture were built to. The margins to
    obstacles, in row 0, stay as they are.
    """
    arm, margins, notes = body.arm, body.margins.copy(), list[str]()
    if arm.spheres is None:
        return margins, notes
    frames = body.segment_poses(arm.random_postures(_POSTURES, rng))
    owners, radii = arm.spheres.links, arm.spheres.radii
    centres = {
        link: moved(arm.spheres.centres[owners == link], frames[:, arm.links[link].segment])
        for link in np.unique(arm.spheres.checked_pairs)
    }
    for pair in arm.spheres.checked_pairs:
        (one, other), (inner, outer) = pair, sorted(arm.links[link].segment for link in pair)
        reaches = radii[owners == one, None] + radii[owners == other]
        names, margin = [arm.links[link].name for link in pair], body.margins[outer, inner]
        these, those = (
            drooped(body.chain, centres[link])
            if inner == 0 < arm.links[link].segment  # two moving links droop alike where they meet
            else centres[link]
            for link in pair
        )
        if np.median(_gaps(these[:15], those[:15], reaches)) > 10 * margin:
            continue
        gaps = _gaps(these, those, reaches)
        free = gaps[gaps > 0]
        if len(free) < 0.05 * _POSTURES:
            notes.append(
                f"{' and '.join(names)} overlap at nearly every posture of the learned body, so "
                "the arm will hardly move. Correct the URDF's lengths, or allow them in an SRDF."
            )
        elif np.median(free) < 2 * margin:
            narrow = min(margins[outer, inner], np.quantile(free, 0.1) / 2)
            margins[outer, inner] = narrow
            if inner > 0:
                margins[inner, outer] = narrow
            notes.append(
                f"{' and '.join(names)} pass within {np.median(free) * 1e3:.1f} mm by build, so "
                f"the margin between them is {narrow * 1e3:.1f} mm and not {margin * 1e3:.1f} mm."
            )
    return margins, notes


def _gaps(these: Floats, those: Floats, reaches: Floats) -> Floats:
    """The least distance at each posture, between spheres with these centres and sums of radii."""
    distances = np.linalg.norm(these[:, :, None] - those[:, None], axis=3)
    return (distances - reaches).min(axis=(1, 2), initial=np.inf)
