"""The arm's collision model: spheres that enclose its links, and the pairs to keep apart."""

from collections import Counter
from dataclasses import replace

import numpy as np

from sure_reach.arm.bare_links import refuse_bodies_without_shape
from sure_reach.arm.description import Arm, Spheres
from sure_reach.arm.documents import LinkPairs
from sure_reach.arm.fixtures import Workspace
from sure_reach.arm.limits import keeping_apart, share_of_postures
from sure_reach.arm.link_spheres import LinkSpheres
from sure_reach.arm.pairs import ALWAYS, FEW, NEAR, Pair, SampledPostures, all_hulls, moving_pairs
from sure_reach.arm.poses import inverse, moved
from sure_reach.arm.robot import Robot
from sure_reach.arm.touching import spheres_touch
from sure_reach.arrays import Bools, Floats
from sure_reach.errors import SureReachError

MAX_SOLID_LINKS = 150
_LARGEST_LINK = 10.0  # metres
_EVEN_COUNT = 165  # spheres that are spread evenly
_MOST_COUNT = 200  # with those that go where the arm comes close to itself
_FINEST = 0.004  # the least tolerance worth more spheres, as a share of the arm's length
_FEW_LOST = 0.01  # of the free postures
_MANY_LOST = 0.5
_TIGHTENINGS = 10
_REWORKED = 24  # spheres in each tightening
_SPLIT = 12  # of those

Fits = dict[int, LinkSpheres]


def with_spheres(arm: Arm, robot: Robot, allowed: LinkPairs) -> Arm:
    """The arm with its spheres, and with narrower limits where spheres cannot keep links apart.

    `allowed` holds an SRDF's pairs. If there are none, samples alone decide.
    """
    _check_shapes(arm)
    hulls = all_hulls(arm, robot)
    workspace = Workspace.of(arm, hulls)
    fits = {
        link: LinkSpheres(own, not arm.links[link].segment, workspace)
        for link, own in hulls.items()
    }
    _fit_evenly(arm, fits)
    sampled = SampledPostures(arm, hulls)
    touching = {
        pair: sampled.touching(pair)
        for pair in moving_pairs(arm, robot, list(hulls))
        if frozenset(arm.links[link].name for link in pair) not in allowed
        and _needs_checking(pair, sampled, fits, bool(allowed))
    }
    free = ~np.any([np.zeros(FEW, bool), *touching.values()], axis=0)
    _tighten(fits, {pair: sampled.poses(pair)[free] for pair in touching})
    pairs = []
    for pair, touches in touching.items():
        clear = 1 - _overlaps(pair, sampled.poses(pair), fits, 0.0).any(axis=1).mean()
        is_distant = sampled.joints_between(pair) > 1
        if is_distant and clear < max(_MANY_LOST * (1 - touches.mean()), 1 - ALWAYS):
            narrow = keeping_apart(arm, hulls, pair)
            if narrow is not None and share_of_postures(narrow, arm) > clear:
                arm = narrow
                continue
        if clear > 1 - ALWAYS:
            pairs.append(pair)
        elif is_distant and touches.any():
            _refuse(arm, pair)
    rows = np.concatenate([fit.rows for fit in fits.values()])
    spheres = Spheres(
        centres=rows[:, :3].copy(),
        radii=rows[:, 3].copy(),
        links=np.repeat(list(fits), [len(fit.rows) for fit in fits.values()]),
        checked_pairs=np.array(pairs, dtype=np.int64).reshape(-1, 2),
    )
    return replace(arm, spheres=spheres)


def _check_shapes(arm: Arm) -> None:
    solid = [link for link in arm.links if link.collisions]
    if not any(link.segment for link in solid):
        raise SureReachError(
            "no moving link has a <collision> or <visual> shape. Add them, or go without "
            "collision checks and obstacles with --no-collisions"
        )
    refuse_bodies_without_shape(arm)
    for link in solid:
        extent = max(np.abs(shape.vertices).max() for shape in link.collisions)
        if extent > max(_LARGEST_LINK, 3 * _length(arm)) * (1 if link.segment else 100):
            raise SureReachError(
                f"the collision shapes of link {link.name!r} extend over {extent:.4g} m. "
                'If a mesh is in millimetres, give it scale="0.001 0.001 0.001"'
            )
    if len(solid) > MAX_SOLID_LINKS:
        raise SureReachError(
            f"{len(solid)} links have collision shapes, and the limit is {MAX_SOLID_LINKS}"
        )


def _length(arm: Arm) -> float:
    steps = [joint.origin[:3, 3] for joint in arm.joints[1:]] + [arm.tip_pose[:3, 3]]
    return max(float(np.linalg.norm(steps, axis=1).sum()), 0.25)


def _fit_evenly(arm: Arm, fits: Fits) -> None:
    tolerance = _FINEST * _length(arm)
    parts = [fit for fit in fits.values() if not fit.is_fixture]
    most = max(_EVEN_COUNT, 4 * len(parts))
    while (count := sum(fit.count_for(tolerance) for fit in parts)) > most:
        tolerance *= max(1.04, (count / most) ** 0.4)
    for fit in fits.values():
        fit.fit(tolerance)


def _overlaps(pair: Pair, poses: Floats, fits: Fits, gap: float) -> Bools:
    return spheres_touch(fits[pair[0]].rows, fits[pair[1]].rows, poses, gap)


def _needs_checking(pair: Pair, sampled: SampledPostures, fits: Fits, has_srdf: bool) -> bool:
    if sampled.touching(pair, count=100).mean() >= ALWAYS:
        return False
    # Where a check costs no postures, it is left out only on the best of evidence.
    harmless = _overlaps(pair, sampled.poses(pair), fits, NEAR).any(axis=1).mean() < _FEW_LOST
    if harmless and (has_srdf or sampled.joints_between(pair) > 2):
        return True
    return not sampled.never_near(pair)


def _tighten(fits: Fits, free_poses: dict[Pair, Floats]) -> None:
    """Rework the spheres that overlap most often at postures at which the links do not."""
    changed = set()
    for _ in range(_TIGHTENINGS if free_poses else 0):
        overlaps = {pair: _overlaps(pair, poses, fits, NEAR) for pair, poses in free_poses.items()}
        lost = np.any([found.any(axis=1) for found in overlaps.values()], axis=0)
        if lost.sum() <= _FEW_LOST * len(lost):
            break
        blame: Counter[tuple[int, int]] = Counter()
        passers: dict[int, list[Floats]] = {link: [] for link in fits}
        for (one, other), found in overlaps.items():
            shares = np.split(found.sum(axis=0), [len(fits[one].rows)])
            poses = free_poses[one, other][found.any(axis=1)]
            for link, share in zip((one, other), shares, strict=True):
                blame.update({(link, row): n for row, n in enumerate(share) if n})
            passers[one].append(_placed(fits[other].rows[shares[1] > 0], poses))
            passers[other].append(_placed(fits[one].rows[shares[0] > 0], inverse(poses)))
        worst = [(link, row) for (link, row), _ in blame.most_common() if fits[link].is_fitted(row)]
        for rank, (link, row) in enumerate(worst[:_REWORKED]):
            used = sum(fit.fitted_count for fit in fits.values() if not fit.is_fixture)
            split = rank < _SPLIT and used < _MOST_COUNT
            fits[link].retreat(row, np.concatenate(passers[link]), split)
            changed.add(link)
    for link in changed:
        fits[link].enclose()


def _placed(spheres: Floats, poses: Floats) -> Floats:
    centres = moved(spheres[:, :3], poses).reshape(-1, 3)
    return np.column_stack([centres, np.tile(spheres[:, 3], len(poses))])


def _refuse(arm: Arm, pair: Pair) -> None:
    one, other = (arm.links[link].name for link in pair)
    raise SureReachError(
        f"the links {one!r} and {other!r} can touch, but are always too close for spheres to tell "
        "when, and no joint limits keep them apart. Make their collision shapes smaller or, if "
        "they may touch, say so in an SRDF and pass it with --srdf"
    )
