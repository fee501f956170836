"""Refusing a fit that does not describe this arm, with the cause."""

from dataclasses import replace
from typing import NoReturn

import numpy as np

from sure_reach.arrays import Bools, Floats
from sure_reach.calibration.base_frames import likelier_frame
from sure_reach.calibration.comparison import Comparison
from sure_reach.calibration.file_options import UNIT_NAMES, UNITS
from sure_reach.calibration.global_search import Search
from sure_reach.calibration.guess import Guess
from sure_reach.calibration.layout import Layout
from sure_reach.calibration.leverage import check_leverage
from sure_reach.calibration.noise import Noise
from sure_reach.calibration.prior import Prior
from sure_reach.calibration.refinement import Estimate
from sure_reach.calibration.samples import Kind, Samples
from sure_reach.errors import NeedsOptions, SureReachError

UNNAMED_FRAME = "tracker"
_HOPELESS = 0.2  # a median residual, as a share of the hand's spread
_FLAWED = 0.04  # the same, for the part of it that is not noise
_MOST_OUTLIERS = 0.3
_SHORTEST_END = 10  # rows
_LEFT_HANDED = 4.0  # a cost, in negative log odds
_AS_GOOD = 1.3  # times a misfit
_USELESS = 0.15  # an expected error, as a share of the arm's size
_BASE_TILT = 0.1  # radians
_BASE_SHIFT = 0.04  # of the arm's size, across the first axis
_BASE_LIFT = 0.12  # along it
_GAINS = 0.4, 2.5
_SCALES = 0.75, 1.35
_DEGREE = np.pi / 180
_SLIPPED = "The tip slipped, a dent or the base was moved, or spots' or joints' names are mixed up."
_OTHER_FRAME = (
    "If they are in a fixed camera's frame, name it with --tracker-frame, and it is learned too."
)


def check_search(guess: Guess, samples: Samples, rng: np.random.Generator) -> None:
    few = samples.at_most(500)
    if _share_missed(guess, few) > _HOPELESS:
        _refuse(guess, few, rng)


def check_frame(guess: Guess) -> None:
    """A wrong frame fits as well as a wrong first joint, and would misplace every obstacle."""
    if (frame := likelier_frame(guess)) is not None:
        arm = guess.layout.arm
        raise NeedsOptions(
            f"The hand positions seem to be in the frame of the link {frame}, and not in the root "
            f"{arm.root}. If so, add --tracker-frame {frame}. If {arm.joint_names[0]} really is "
            f"that far from the URDF's, add --tracker-frame {arm.root}.",
            tracker_frame=frame,
        )


def check_handedness(guess: Guess, samples: Samples, rng: np.random.Generator) -> None:
    """A mirrored arm fits a mirrored tracker, and would go to the wrong side of all else."""
    if not guess.layout.is_tracked or (flips := guess.changed_axes.sum()) < 2:
        return
    prior, few = Prior.default(guess.layout), samples.at_most(500)
    mirrored = replace(few, seen=few.seen * [1, -1, 1])
    other = Search(guess.layout, mirrored, rng).run(thorough=False)
    is_likelier = prior.cost_of(other) + _LEFT_HANDED < prior.cost_of(guess)
    is_likelier &= other.changed_axes.sum() < flips
    if is_likelier and _share_missed(other, mirrored) < _AS_GOOD * _share_missed(guess, few):
        raise SureReachError(
            "The hand positions are a mirror image of this arm's, as from a left-handed tracker "
            "or two swapped columns. Negate one coordinate. If they are right, then "
            f"{_other_ways(guess)} must move the other way: correct the URDF's axes."
        )


def _other_ways(guess: Guess) -> str:
    return ", ".join(np.array(guess.layout.arm.joint_names)[guess.changed_axes])


def check_estimate(estimate: Estimate, points: Samples, rng: np.random.Generator) -> None:
    guess, fit = estimate.guess, estimate.fit
    if estimate.unexplained.shown[0] > _FLAWED * points.spread:
        _refuse(guess, points.at_most(500), rng)
    if guess.layout.is_tracked:
        is_outlier = Noise.shaped(fit.misses).outliers(fit.misses)
        if (outliers := is_outlier.mean()) > _MOST_OUTLIERS:
            raise SureReachError(
                f"{outliers:.0%} of the hand positions do not follow the arm: for that long the "
                "tracker saw something else, or the marker or the tracker was moved."
            )
        _check_end(fit, is_outlier)
        _check_scale(guess.scale)
    if guess.layout.spot_names:
        _check_touches(fit)
    if not guess.layout.is_tracked:
        _check_shape(guess)
    _check_marker(fit)
    _check_gains(guess)
    _check_base(guess)
    check_leverage(fit)


def check_promise(layout: Layout, hand_error: float) -> None:
    if not layout.is_tracked and hand_error > _USELESS * layout.size:
        raise SureReachError(
            f"After these touches the hand may still be {hand_error * 1e3:.0f} mm off. Add dents "
            "near the base and far from it, and give --known level-spots or --distance. Check "
            "too that no dent was moved, and that each has its own name."
        )


def _check_touches(fit: Comparison) -> None:
    """Spot by spot, since one that has moved would bend the arm or misplace the tip."""
    layout = fit.guess.layout
    ((rows, touches),) = (part[1:] for part in fit.samples.by_kind if part[0] == Kind.TOUCH)
    misses = fit.residuals[rows]
    distances = np.linalg.norm(fit.unweighted(fit.residuals)[rows], axis=1)
    is_off = Noise.shaped(misses).outliers(misses) | (distances > _FLAWED * layout.size)
    if is_off.mean() > _MOST_OUTLIERS:
        worst = np.bincount(touches.spots, is_off).argmax()
        raise SureReachError(
            f"{is_off.mean():.0%} of the touches do not meet in their spots, and most of them are "
            f"of {layout.spot_names[worst]!r}. {_SLIPPED}"
        )


def _check_shape(guess: Guess) -> None:
    """Any touches meet on an arm that is folded onto its tip, and on a good arm's mirror image.

    In a mirror, the first and the last joint turn the other way.
    """
    if guess.is_misshapen:
        raise SureReachError(f"The touches meet only on an arm unlike the URDF's. {_SLIPPED}")
    if guess.changed_axes[[0, -1]].any() or guess.changed_axes.sum() > 1:
        raise SureReachError(
            f"The touches meet only if {_other_ways(guess)} moves otherwise than in the URDF, or "
            "if other joints do, since touches cannot tell an arm from its mirror image. Move "
            "each joint, compare it with the viewer, and correct the URDF's axes."
        )


def _check_end(fit: Comparison, is_outlier: Bools) -> None:
    """The last rows show the arm as it is now, so they cannot be left out as outliers."""
    count = len(is_outlier)
    is_shifted = is_outlier & (fit.distances < _HOPELESS * fit.samples.spread)
    end = slice(-max(count // 20, _SHORTEST_END), None)
    misses = fit.misses[end][is_shifted[end]]
    # Noise, however strong, differs from one row to the next.
    if is_shifted[end].mean() > 0.5 and (misses[1:] * misses[:-1]).sum() > (misses**2).sum() / 2:
        since = count - np.argmax(np.cumsum(is_shifted[::-1] - 0.5)) - 1
        raise SureReachError(
            f"The last {1 - since / count:.0%} of the hand positions are about "
            f"{np.median(fit.distances[since:]) * 1e3:.1f} mm from where the others put them. A "
            "joint has slipped, or the marker or the tracker was moved. Record again."
        )


def _check_scale(scale: float) -> None:
    if not _SCALES[0] < scale < _SCALES[1]:
        raise SureReachError(
            f"The tracker's lengths are {scale:.3g} times the arm's. They must be in metres: check "
            "their unit, and the size that the tag's detector was given."
        )


def _share_missed(guess: Guess, samples: Samples) -> float:
    return float(np.median(Comparison(guess, samples).distances)) / max(samples.spread, 1e-9)


def _refuse(guess: Guess, samples: Samples, rng: np.random.Generator) -> NoReturn:
    """Tries the usual mistakes, to name the one that makes the recording fit."""
    arm, missed = guess.layout.arm, _share_missed(guess, samples)

    def fits(other: Samples, has_tracker_frame: bool) -> bool:
        layout = replace(guess.layout, has_tracker_frame=has_tracker_frame)
        found = Search(layout, other, rng).run(thorough=False)
        return _share_missed(found, other) < min(_HOPELESS, missed / 2)

    if not guess.layout.is_tracked:
        raise SureReachError(
            f"The touches do not meet in their spots: the best body misses them by "
            f"{missed * samples.spread * 1e3:.0f} mm. {_SLIPPED}"
        )
    if not guess.layout.has_tracker_frame and fits(samples, True):
        cause = f"The hand positions fit this arm, but not in its root frame {arm.root}."
        raise NeedsOptions(f"{cause} {_OTHER_FRAME}", tracker_frame=UNNAMED_FRAME)
    if fits(
        replace(samples, readings=samples.readings * np.where(arm.prismatic, 1, _DEGREE)), True
    ):
        raise NeedsOptions("The joint readings are in degrees.", angle_unit="deg")
    for unit in ("mm", "cm", "in"):
        scale = UNITS["length_unit"][unit]
        if samples.spread * scale > 1e-3 and fits(
            replace(samples, seen=samples.seen * scale, spread=samples.spread * scale), True
        ):
            raise NeedsOptions(f"The hand positions are in {UNIT_NAMES[unit]}.", length_unit=unit)
    raise SureReachError(
        f"The hand positions do not follow the joints: the best body misses them by "
        f"{missed * samples.spread * 1e3:.0f} mm, where they spread over "
        f"{2e3 * samples.spread:.0f} mm. The tracker saw something else than the hand, its clock "
        "is off by a second or more, it was moved, or joints' names are mixed up. For a camera "
        "that rides on the hand, and only then, give --camera-on-hand."
    )


def _check_marker(fit: Comparison) -> None:
    """A marker on an earlier link fits a body whose later axes all pass through it."""
    guess, layout = fit.guess, fit.guess.layout
    is_unmoved, near = fit.lever_shares() < 0.1, 0.02 * layout.size
    along, across = _parts(guess, len(is_unmoved) - 1)
    hand_shift = np.linalg.norm(guess.values[layout.hand])
    is_askew = across > near / 2 or np.linalg.norm(guess.values[layout.tilts[-1]]) > _BASE_TILT
    is_unmoved[-1] |= fit.idle_joints()[-1] and is_askew and hand_shift + along > near
    if is_unmoved.any() and not layout.is_tracked:
        raise SureReachError(
            f"The touches meet only if {layout.arm.joint_names[np.argmax(is_unmoved)]} does not "
            f"move the tip. Touch with {layout.arm.tip}, or name the tip's link with --tip, and "
            "check that the columns are the joints' readings."
        )
    if is_unmoved.any():
        raise SureReachError(
            f"{layout.arm.joint_names[np.argmax(is_unmoved)]} does not move what the tracker saw, "
            f"so that is something else than the hand. Fix the marker to {layout.arm.tip}, or "
            "name its link with --tip."
        )


def _check_gains(guess: Guess) -> None:
    for name, gain in zip(guess.layout.arm.joint_names, guess.chain.gains, strict=True):
        if not _GAINS[0] < gain < _GAINS[1]:
            raise SureReachError(
                f"{name} moves {gain:.3g} times as far as its readings say. Check their unit, "
                "and --angle-unit or --prismatic-unit."
            )


def _check_base(guess: Guess) -> None:
    layout = guess.layout
    (lift, shift), tilt = _parts(guess, 0), np.linalg.norm(guess.values[layout.tilts[0]])
    tilt = max(tilt, np.arccos(min(abs(guess.agreement[0]), 1.0)))
    if tilt > _BASE_TILT or shift > _BASE_SHIFT * layout.size or lift > _BASE_LIFT * layout.size:
        what = "hand positions" if layout.is_tracked else "places"
        cause = (
            f"The {what} are in another frame than {layout.arm.root}: they put the first "
            f"joint {np.hypot(lift, shift) * 1e3:.0f} mm and {np.degrees(tilt):.0f}° from where "
            f"the URDF has it."
        )
        if layout.is_tracked and not layout.has_tracker_frame:
            raise NeedsOptions(f"{cause} {_OTHER_FRAME}", tracker_frame=UNNAMED_FRAME)
        raise SureReachError(cause)


def _parts(guess: Guess, joint: int) -> tuple[float, float]:
    """How far a joint has shifted along its axis, and across it."""
    shift: Floats = guess.values[guess.layout.shifts[joint]]
    axis = guess.rests[joint + 1, :3, :3] @ guess.axes[joint]
    return abs(float(shift @ axis)), float(np.linalg.norm(np.cross(shift, axis)))
