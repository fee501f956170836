"""How far the true hand and links may be from the modelled ones, anywhere within the limits."""

import math
from dataclasses import dataclass

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arm.poses import moved
from sure_reach.arm.side_joints import poses_over_travel
from sure_reach.arrays import Floats
from sure_reach.body.body import Recorded
from sure_reach.body.kinematics import drooped, segment_frames
from sure_reach.calibration.guess import Guess
from sure_reach.calibration.refinement import Estimate
from sure_reach.calibration.registration import ambiguities
from sure_reach.calibration.samples import Kind

_BODIES = 300
_POSTURES = 4  # for each body, and as many within the recorded ranges
_COVERED = 0.975
_MEAN_OVER_RMS = 0.92
_MISFIT_MARGIN = 2.0
_ASKEW = 0.15  # radians
_SMALL = 1e-3  # of a drawn deviation


@dataclass(frozen=True, eq=False)
class Uncertainty:
    hand_error: float
    hand_turn_error: float
    margins: Floats
    recorded: Recorded
    open_places: Floats  # (joints,), how far each link may be from its place by a rival reading
    marker_error: float


def uncertainty_of(estimate: Estimate, last_turn: float, rng: np.random.Generator) -> Uncertainty:
    """Draws bodies that fit the recording as well, and compares them with the estimate.

    The covariance holds to first order only, so they are drawn nearer and their errors magnified.
    `last_turn` is how far the last link may be turned about its joint. Its envelope covers that,
    and not the margins.
    """
    guess, arm = estimate.guess, estimate.guess.layout.arm
    seen = estimate.fit.postures[estimate.fit.samples.groups[0]]
    anywhere, ends = arm.random_postures(_BODIES * _POSTURES, rng), (seen.min(0), seen.max(0))
    postures = np.hstack([anywhere, rng.uniform(*ends, anywhere.shape)]).reshape(-1, len(seen[0]))
    modelled = _frames(guess, postures)
    bodies = [
        _drawn(guess, _SMALL * deviation) for deviation in _deviations(estimate.covariance, rng)
    ]
    drawn = np.concatenate(list(map(_frames, bodies, np.split(postures, _BODIES))))
    hands = np.repeat([body.tip for body in bodies], 2 * _POSTURES, axis=0)
    misses = (drawn[:, -1] @ hands - modelled[:, -1] @ guess.tip) / _SMALL
    unexplained = estimate.unexplained.counted[0]
    askew = estimate.unexplained.shown[-1] * (estimate.fit.samples.kinds[-1] == Kind.ORIENTATION)
    hand_error, within = np.linalg.norm(misses[:, :3, 3], axis=1).reshape(-1, 2).mean(axis=0)
    turn_error = np.linalg.norm(misses[::2, :3, :3], axis=(1, 2)).mean() / np.sqrt(2)

    poses = poses_over_travel(arm)
    outlines = [_outline(arm, poses, segment) for segment in range(len(arm.joints) + 1)]
    slides = ambiguities(guess, estimate.prior)[0]
    # A tip that nothing has measured goes with the last link, wherever that is.
    is_loose = guess.layout.has_own_tip and not guess.layout.spot_names
    radius = np.linalg.norm(np.cross(guess.tip[:3, 3], guess.axes[-1]))
    loose = is_loose * np.hypot(np.sin(last_turn / 2) * radius, slides[-1] / 2)
    lever = np.linalg.norm(guess.tip[:3, 3] - guess.chain.hand[:3, 3])
    others = _MEAN_OVER_RMS * np.hypot(unexplained, lever * askew)
    open_places = slides + _open_turns(guess, outlines)
    margins = _margins(modelled[::2], drawn[::2], outlines)
    # What the model cannot explain builds up along the arm.
    depths = np.linspace(0, _MISFIT_MARGIN * unexplained, len(outlines))
    flaws = depths - depths[:, None]
    flaws[0, 1:] = depths[-1]  # to obstacles, any link may bear all of it
    margins = np.hypot(margins, flaws)
    own = np.append(0.0, open_places)
    margins += (own + own[:, None]) * (1 - np.eye(len(own)))
    return Uncertainty(
        math.hypot(hand_error, others, loose),
        math.hypot(turn_error, last_turn / 2, _MEAN_OVER_RMS * askew),
        margins,
        Recorded(*ends, math.hypot(min(within, hand_error), others, loose)),
        open_places,
        math.hypot(_marker_error(estimate, modelled, bodies, drawn), _MEAN_OVER_RMS * unexplained),
    )


def _marker_error(
    estimate: Estimate, modelled: Floats, bodies: list[Guess], drawn: Floats
) -> float:
    """Of the positions that the tracker gives. A tip that it never sees may be far less certain."""

    def seen(guesses: list[Guess], frames: Floats) -> Floats:
        markers = np.array([guess.marker for guess in guesses])
        poses = frames[::2, -1].reshape(len(guesses), -1, 4, 4) @ markers[:, None]
        if estimate.fit.samples.kinds[0] == Kind.EYE_IN_HAND:
            poses = np.linalg.inv(poses)
        scales = np.array([guess.scale for guess in guesses])
        return (scales[:, None, None] * poses[..., :3, 3]).reshape(-1, 3)

    misses = seen(bodies, drawn) - seen([estimate.guess], modelled)
    return float(np.linalg.norm(misses, axis=1).mean() / _SMALL)


def _deviations(covariance: Floats, rng: np.random.Generator) -> Floats:
    spreads = np.sqrt(covariance.diagonal())
    scales = np.where(spreads > 0, spreads, 1.0)
    correlations = covariance / np.outer(scales, scales)
    root = _cholesky((correlations + correlations.T) / 2)
    return np.einsum("bj,ij->bi", rng.standard_normal((_BODIES, len(root))), root) * spreads


def _cholesky(matrix: Floats) -> Floats:
    """Unlike LAPACK's, this takes a singular matrix, and starts no threads."""
    root, rest = np.zeros_like(matrix), matrix.copy()
    for column in root.T:
        pivot = rest.diagonal().argmax()
        if rest[pivot, pivot] < 1e-12:
            break
        column[:] = rest[pivot] / np.sqrt(rest[pivot, pivot])
        rest -= np.outer(column, column)
    return root


def _drawn(guess: Guess, deviation: Floats) -> Guess:
    return guess.with_values(np.arange(len(deviation)), guess.values + deviation)


def _frames(guess: Guess, postures: Floats) -> Floats:
    """As the tracker sees them. The base is where the tracker's learned frame has it.

    Each segment droops as its far end does, which for the last one is the hand.
    """
    chain = guess.chain
    frames = segment_frames(chain, postures)
    if chain.droop.any():
        ends = np.vstack([chain.origins[1:, :, 3], chain.hand[:, 3]])
        places = np.einsum("nsij,sj->nsi", frames[:, 1:, :3], ends)
        frames[:, 1:, :3, 3] += drooped(chain, places) - places
    frames[:, 1:] = np.linalg.inv(guess.tracker_pose) @ frames[:, 1:]
    return frames


def _margins(modelled: Floats, drawn: Floats, outlines: list[Floats]) -> Floats:
    count = len(outlines)
    seen_from = np.zeros((count, count))
    for viewer in range(count):
        errors = (_relative(drawn, viewer) - _relative(modelled, viewer)) / _SMALL
        for segment, outline in enumerate(outlines):
            worst = (moved(outline, errors[:, segment]) ** 2).sum(axis=2).max(axis=1)
            seen_from[viewer, segment] = np.sqrt(np.quantile(worst, _COVERED))
    # Either view bounds the change in two links' distance, but obstacles have only the root's.
    margins = np.minimum(seen_from, seen_from.T)
    margins[0] = margins[:, 0] = seen_from[0]
    np.fill_diagonal(margins, 0.0)
    return margins


def _relative(frames: Floats, viewer: int) -> Floats:
    return np.linalg.inv(frames[:, viewer])[:, None] @ frames


def _outline(arm: Arm, poses: Floats, segment: int) -> Floats:
    """A segment's outermost corners, over all these poses of its links."""
    points = np.zeros((0, 3))
    for index, link in enumerate(arm.links):
        if link.segment == segment and link.hulls is not None:
            points = np.vstack([points, *moved(link.hulls.corners, poses[:, index])])
    if not len(points):
        ends = [joint.origin[:3, 3] for joint in arm.joints] + [arm.tip_pose[:3, 3]]
        points = np.array([np.zeros(3), ends[segment]])
    directions = np.indices((3, 3, 3)).reshape(3, -1) - 1
    return points[np.unique((points @ directions).argmax(axis=0))]


def _open_turns(guess: Guess, outlines: list[Floats]) -> Floats:
    """A link between two axes that are both far from the URDF's has nothing to line up with."""
    tilts = np.linalg.norm(guess.values[guess.layout.tilts], axis=1)
    askew = np.append(np.minimum(tilts[:-1], tilts[1:]), 0.0)
    reaches = np.array([np.linalg.norm(outline, axis=1).max() for outline in outlines[1:]])
    return np.where(askew > _ASKEW, askew.clip(0, 2) * reaches, 0.0)
