"""An estimate in the report's terms: what differs from the URDF, and what stays open."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np
from scipy.spatial.transform import Rotation

from sure_reach.arrays import Floats, Ints
from sure_reach.body.kinematics import droop_terms, segment_frames
from sure_reach.body.report import Difference
from sure_reach.calibration.layout import EFFECTS
from sure_reach.calibration.refinement import Estimate
from sure_reach.calibration.uncertainty import Uncertainty

_NOT_FIXED = "the recording cannot fix it: the URDF's value stays"
_ELSEWHERE = 0.1  # of the arm's size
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
        if guess.agreement[index] < 0.99:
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
    yield row("hand", f"distance from {layout.arm.tip}", layout.hand, "m")
    if "droop" in estimate.effects:
        yield _droop(estimate)
    if "lag" in estimate.effects:
        yield row("tracker", "lag", layout.lag, "s")
    if "smoothing" in estimate.effects:
        shift = row("tracker", "smoothing", layout.smoothing, "m")
        yield replace(shift, note="at 1 m/s²; taken out of the recording, and nil at rest")


def _droop(estimate: Estimate) -> Difference:
    guess, layout = estimate.guess, estimate.guess.layout
    hands = segment_frames(guess.chain, estimate.fit.postures)[:, -1, :3] @ guess.chain.hand[:, 3]
    terms = droop_terms(guess.chain, hands) / layout.droop_units
    drops = terms @ guess.values[layout.droop]
    span = terms[drops.argmax()] - terms[drops.argmin()]
    spread = np.sqrt(span @ estimate.covariance[np.ix_(layout.droop, layout.droop)] @ span)
    note = "from least to most in the recording, besides the joints' sag"
    return Difference("hand", "droop", float(np.ptp(drops)), float(spread), "m", note)


def notes(estimate: Estimate, uncertainty: Uncertainty, tracker_frame: str) -> Iterator[str]:
    guess, arm = estimate.guess, estimate.guess.layout.arm
    names = np.array(arm.joint_names)
    if estimate.effects:
        yield f"Learned besides the geometry: {', '.join(estimate.effects)}."
    if dropped := [name for name in EFFECTS if name not in estimate.effects]:
        yield f"Left out, as held-out samples do not support them: {', '.join(dropped)}."
    if tracker_frame:
        pose = guess.tracker_pose
        turn = Rotation.from_matrix(pose[:3, :3]).as_quat(canonical=True)
        yield (
            f"{tracker_frame} lies at {pose[:3, 3].round(4).tolist()} in {arm.root}, turned by the "
            f"quaternion {turn.round(4).tolist()}. The recording cannot tell that from an error of "
            f"{names[0]}, whose place and zero stay as the URDF has them."
        )
    for name in names[estimate.fit.idle_joints()]:
        yield (
            f"The marker lies on the axis of {name}, so the recording cannot fix that joint's "
            "sign, zero or axis, and the URDF's values stay. Check them by eye."
        )
    if (estimate.prior.blunders(guess.values)[guess.layout.hand] > 0.9).any():
        distance = np.linalg.norm(guess.values[guess.layout.hand])
        yield (
            f"The hand is now the marker, {distance * 1e3:.0f} mm from the origin of {arm.tip}. "
            "Targets say where the marker goes."
        )
    if len(narrow := names[_coverage(estimate) < _NARROW]):
        yield (
            f"The recording covers under half of the range of {', '.join(narrow)}. The expected "
            "error and the margins hold for the whole range, so wider movements would lower them."
        )
    yield from _uncertainties(estimate, uncertainty)


def _uncertainties(estimate: Estimate, uncertainty: Uncertainty) -> Iterator[str]:
    guess, names = estimate.guess, np.array(estimate.guess.layout.arm.joint_names)
    if uncertainty.unexplained:
        yield (
            f"{uncertainty.unexplained * 1e3:.2f} mm of the residual is neither noise nor anything "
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
