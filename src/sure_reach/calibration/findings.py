"""An estimate in the report's terms: what differs from the URDF, and what stays open."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np
from scipy.spatial.transform import Rotation

from sure_reach.arm.poses import inverse
from sure_reach.arrays import Floats, Ints
from sure_reach.body.kinematics import droop_terms, segment_frames
from sure_reach.body.report import Difference
from sure_reach.calibration.evidence import Evidence
from sure_reach.calibration.layout import EFFECTS
from sure_reach.calibration.leverage import never_tilts
from sure_reach.calibration.refinement import Estimate
from sure_reach.calibration.uncertainty import Uncertainty

_NOT_FIXED = "the recording cannot fix it: the URDF's value stays"
_ELSEWHERE = 0.1  # of the arm's size
_HALF_KNOWN = 0.5  # of the prior's variance
_LOOSE_TIP = 0.03  # of the arm's size
_NARROW = 0.5  # of a joint's range


def differences(estimate: Estimate) -> Iterator[Difference]:
    guess, layout = estimate.guess, estimate.guess.layout
    is_idle = estimate.fit.idle_joints()

    def row(
        part: str, quantity: str, indices: Ints, unit: Literal["m", "rad", "s", "share"]
    ) -> Difference:
        values = guess.values[indices].ravel()
        value = float(values[0] if len(values) == 1 else np.linalg.norm(values))
        if quantity == "zero":
            value = float(np.angle(np.exp(1j * value)))
        spread = float(np.sqrt(estimate.covariance.diagonal()[indices].sum()))
        if spread == 0 or (value == 0 and np.isin(indices, estimate.unmeasured).all()):
            return Difference(part, quantity, value, np.inf, unit, _NOT_FIXED)
        return Difference(part, quantity, value, spread, unit)

    for index, joint in enumerate(layout.arm.joints):
        own, slides = slice(index, index + 1), joint.kind == "prismatic"
        if guess.changed_axes[index]:
            angle = float(np.arccos(guess.agreement[index].clip(-1, 1)))
            note = "flipped sign" if angle > 3 else f"moves about {guess.axes[index].round(2) + 0}"
            yield Difference(joint.name, "direction", angle, 0.0, "rad", note)
        yield row(joint.name, "roll" if slides else "zero", layout.turns[own], "rad")
        yield row(joint.name, "place", layout.shifts[own], "m")
        tilt = row(joint.name, "axis tilt", layout.tilts[own], "rad")
        if is_idle[index]:
            note = "the recording cannot fix it: as near the URDF's as the marker allows"
            tilt = Difference(joint.name, "axis tilt", tilt.value, np.inf, "rad", note)
        yield tilt
        for name in ("backlash", "gain", "sag"):
            if name in estimate.effects and not (name == "gain" and joint.kind == "continuous"):
                unit = "share" if name == "gain" else "m" if slides else "rad"
                yield row(joint.name, name, layout.effect(name)[own], unit)  # type: ignore[arg-type]
    carried = f"distance from {layout.arm.tip}"
    yield row("hand", carried, layout.tip if layout.has_own_tip else layout.hand, "m")
    if layout.has_own_tip:
        yield row("marker", carried, layout.hand, "m")
    shift = row("tracker", "smoothing", layout.smoothing, "m")
    effects = {
        "scale": row("tracker", "scale", layout.scale, "share"),
        "droop": _droop(estimate),
        "lag": row("tracker", "lag", layout.lag, "s"),
        "smoothing": replace(shift, note="at 1 m/s²; taken out of the recording, and nil at rest"),
    }
    yield from (found for name, found in effects.items() if name in estimate.effects)


def _droop(estimate: Estimate) -> Difference:
    guess, layout = estimate.guess, estimate.guess.layout
    hands = segment_frames(guess.chain, estimate.fit.postures)[:, -1, :3] @ guess.chain.hand[:, 3]
    terms = droop_terms(guess.chain, hands) / layout.droop_units
    drops = terms @ guess.values[layout.droop]
    span = terms[drops.argmax()] - terms[drops.argmin()]
    spread = np.sqrt(span @ estimate.covariance[np.ix_(layout.droop, layout.droop)] @ span)
    note = "from least to most in the recording, besides the joints' sag"
    return Difference("hand", "droop", float(np.ptp(drops)), float(spread), "m", note)


def notes(
    estimate: Estimate, uncertainty: Uncertainty, last_turn: float, evidence: Evidence
) -> Iterator[str]:
    arm = estimate.guess.layout.arm
    names = np.array(arm.joint_names)
    if kept := [name for name in EFFECTS if name in estimate.effects]:
        yield f"Learned besides the geometry: {', '.join(kept)}."
    if estimate.dropped:
        yield f"Left out, as held-out samples do not support them: {', '.join(estimate.dropped)}."
    if estimate.guess.layout.is_tracked:
        yield from _of_tracker(estimate, evidence)
    if estimate.guess.layout.spot_names:
        yield from _of_touches(estimate)
    for name in names[estimate.fit.idle_joints()]:
        yield (
            f"The {'marker' if estimate.guess.layout.is_tracked else 'tip'} lies on the axis of "
            f"{name}, so the recording cannot fix that joint's sign, zero or axis, and the URDF's "
            "values stay. Check them by eye."
        )
    if last_turn:
        yield (
            f"The recording cannot tell the zero of {names[-1]} from how the marker or the tip "
            f"sits on its link, which may be turned by {np.degrees(last_turn):.0f}°. So the hand "
            "counts as all that it would sweep in a whole turn, and cannot grasp. Compare it with "
            "the arm in the viewer, and if the URDF has it right, add --known last-zero."
            + " If the marker's axes are parallel to the tip's, add --known marker-turn instead."
            * estimate.guess.layout.has_orientations
        )
    if len(narrow := names[_coverage(estimate) < _NARROW]):
        yield (
            f"The recording covers under half of the range of {', '.join(narrow)}. The margins "
            "hold for the whole range, so wider movements would lower them."
        )
    yield from _uncertainties(estimate, uncertainty)


def _of_tracker(estimate: Estimate, evidence: Evidence) -> Iterator[str]:
    guess, layout, arm = estimate.guess, estimate.guess.layout, estimate.guess.layout.arm
    if layout.has_tracker_frame:
        yield (
            f"{evidence.tracker_frame} lies at {_pose_words(guess.tracker_pose, arm.root)} The "
            f"recording cannot tell that from an error of {arm.joint_names[0]}, whose place and "
            "zero stay as the URDF has them."
        )
    if "scale" in estimate.effects:
        yield (
            f"The tracker's lengths are {guess.scale:.4f} times the arm's, as when a tag's size is "
            "entered wrongly. The model takes that out of the marker's positions, but not of "
            "targets. If the tracker is right and all links are off alike, add --known scale."
        )
    elif estimate.is_scale_doubted:
        yield (
            "The tracker's scale may be a little off, or else all links are, and the expected "
            "error covers both. If the tracker's metre is right, add --known scale."
        )
    distance = np.linalg.norm(guess.values[layout.hand])
    if layout.has_own_tip:
        on_tip, what = inverse(guess.tip) @ guess.marker, evidence.camera_frame or "The marker"
        place = _pose_words(on_tip, arm.tip, layout.has_orientations)
        yield f"Targets mean {arm.tip}. {what} lies at {place}"
    elif (estimate.prior.blunders(guess.values)[layout.hand] > 0.9).any():
        yield (
            f"The hand is now the marker, {distance * 1e3:.0f} mm from the origin of {arm.tip}. "
            "Targets say where the marker goes; with --hand tip, where that link goes."
        )
    if layout.has_tracker_frame and never_tilts(guess) and "marker-place" not in layout.known:
        yield (
            "No joint tilts the hand, so the marker's height on it cannot be told from the "
            "tracker's, and the margins cover that. To narrow them, give the URDF a link at the "
            "marker, name it with --tip, and add --known marker-place."
        )


def _pose_words(pose: Floats, frame: str, is_turned: bool = True) -> str:
    turn = Rotation.from_matrix(pose[:3, :3]).as_quat(canonical=True)
    turned = f", turned by the quaternion {(turn.round(4) + 0).tolist()}" * is_turned
    return f"{(pose[:3, 3].round(4) + 0).tolist()} in {frame}{turned}."


def _of_touches(estimate: Estimate) -> Iterator[str]:
    guess, layout, arm = estimate.guess, estimate.guess.layout, estimate.guess.layout.arm
    shift = np.linalg.norm(guess.values[layout.points[-1]])
    yield f"The touches put the tip {shift * 1e3:.1f} mm from where the URDF has {arm.tip}."
    if layout.is_tracked:
        return
    variances, narrow = estimate.covariance.diagonal(), estimate.prior.narrow
    blind = [
        name
        for name, zero in zip(arm.joint_names, layout.turns, strict=True)
        if variances[zero] > _HALF_KNOWN * narrow[zero] ** 2
    ]
    scale = np.sqrt(layout.growth @ estimate.covariance @ layout.growth)
    first = arm.joint_names[0]
    yield (
        f"Touches alone fix neither the arm's scale nor where {first} is, which come from the URDF "
        f"and from any places and distances that were given. The scale is good to ±{scale:.2%}."
        + f" These touches tell little of the zero of {', '.join(blind)}." * bool(blind)
        + " The expected error and the margins cover a URDF that is as far off there as elsewhere."
    )
    if variances[layout.hand].max() > (_LOOSE_TIP * layout.size) ** 2:
        yield (
            "These touches do not fix the tip's place on its link. If it is at "
            f"{arm.tip}, add --known marker-place, for much narrower margins."
        )
    if set(blind) & set(arm.joint_names[1:-1]) and not estimate.prior.survey:
        yield (
            "For a better model, add --known level-spots if the spots are at one height on the "
            "table that the arm stands on, or measure between them for --distance."
        )


def _uncertainties(estimate: Estimate, uncertainty: Uncertainty) -> Iterator[str]:
    guess, names = estimate.guess, np.array(estimate.guess.layout.arm.joint_names)
    shown, counted = estimate.unexplained.shown[0], estimate.unexplained.counted[0]
    if counted > shown:
        yield (
            f"Postures that a fit has not seen are missed by {counted * 1e3:.2f} mm. Rows that "
            "were measured one by one do not show how much of that is noise, so the expected "
            "error includes all of it."
        )
    elif shown:
        yield (
            f"{shown * 1e3:.2f} mm of the residual is neither noise nor anything "
            "that the model can learn: a loose marker, say, or a tracker that distorts or was "
            "moved. The expected error includes it."
        )
    for name, distance in zip(names, uncertainty.open_places, strict=True):
        if distance:
            yield (
                f"The link after {name} could lie up to {distance * 1e3:.0f} mm from where the "
                "model has it, and its margin covers that. Correct the URDF there to narrow it."
            )
    if estimate.rival is not None:
        others = names[estimate.rival.agreement * guess.agreement < 0]
        yield (
            f"The recording fits as well with the other sign for {', '.join(others)} and zeros "
            "half a turn away, which would put links elsewhere. Compare the model with the arm "
            "in the viewer before you rely on its collision checks."
        )
        place, other = guess.tracker_pose[:3, 3], estimate.rival.tracker_pose[:3, 3]
        if np.linalg.norm(other - place) > _ELSEWHERE * guess.layout.size:
            yield (
                f"The tracker would then lie at {other.round(2).tolist()}, and not at "
                f"{place.round(2).tolist()}. If it does, correct the signs in the URDF and learn "
                f"again, or targets and obstacles in {guess.layout.arm.root} will be misplaced."
            )


def _coverage(estimate: Estimate) -> Floats:
    arm = estimate.guess.layout.arm
    return np.ptp(estimate.fit.postures, axis=0) / (arm.upper - arm.lower).clip(1e-9, 2 * np.pi)
