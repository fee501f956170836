"""Learning a body from joint readings and hand positions alone."""

from dataclasses import replace

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arm.frames import fixed_frames
from sure_reach.arm.poses import moved
from sure_reach.body.body import Body
from sure_reach.body.report import Report
from sure_reach.calibration.close_links import kept_apart
from sure_reach.calibration.findings import differences, notes
from sure_reach.calibration.global_search import Search
from sure_reach.calibration.guess import Guess
from sure_reach.calibration.layout import Layout
from sure_reach.calibration.levenberg_marquardt import Noise
from sure_reach.calibration.limits import limited
from sure_reach.calibration.recording import Recording
from sure_reach.calibration.refinement import Estimate, refine
from sure_reach.calibration.samples import Comparison, Samples
from sure_reach.calibration.screening import Tally, screened
from sure_reach.calibration.uncertainty import Uncertainty, uncertainty_of
from sure_reach.calibration.verdict import check_estimate, check_search
from sure_reach.errors import SureReachError

MOST_FITTED = 12_000  # tracker samples; beyond that, noise no longer limits the model
_MOST_SHOWN = 2000
_CHUNK = 50_000


def fit_body(arm: Arm, recording: Recording, tracker_frame: str = "", seed: int = 0) -> Body:
    """The body that explains the recording, with its uncertainty and its report.

    With `tracker_frame`, the positions are in that fixed frame, whose pose is learned too.
    Raises a `SureReachError` that names the cause if the recording cannot support a model.
    """
    if tracker_frame == arm.root:
        raise SureReachError(f"{arm.root} is the arm's root frame; leave --tracker-frame out.")
    if not tracker_frame:
        recording = _in_root_frame(recording, arm)
    layout, rng = Layout(arm, bool(tracker_frame)), np.random.default_rng(seed)
    samples, tally = screened(layout, recording)
    rough = Search(layout, samples, rng).run()
    check_search(rough, samples, rng)
    estimate = refine(rough, samples.at_most(MOST_FITTED))
    arm, limit_notes = limited(estimate.guess, estimate.fit.postures)
    guess = replace(estimate.guess, layout=replace(layout, arm=arm))
    estimate = replace(estimate, fit=Comparison(guess, estimate.fit.samples))
    uncertainty = uncertainty_of(estimate, rng)
    check_estimate(estimate, uncertainty.unexplained, rng)
    body = Body(
        arm,
        guess.chain,
        guess.backlash,
        uncertainty.margins,
        uncertainty.hand_error,
        uncertainty.hand_turn_error,
        guess.lag,
        tracker_frame,
        guess.tracker_pose if tracker_frame else None,
    )
    body, pair_notes = kept_apart(body)
    remarks = [*notes(estimate, uncertainty, tracker_frame), *limit_notes, *pair_notes]
    if recording.hand_frame not in ("", frame := tracker_frame or arm.root):
        remarks.append(f"The positions name the frame {recording.hand_frame}, taken for {frame}.")
    report = _report(estimate, uncertainty, samples, tally, tuple(remarks))
    return replace(body, report=report)


def _in_root_frame(recording: Recording, arm: Arm) -> Recording:
    """If the positions name a frame that the URDF fixes to the root."""
    pose = fixed_frames(arm).get(recording.hand_frame)
    if pose is None:
        return recording
    seen = np.asarray(recording.hand_positions)
    in_root = np.where(seen.any(axis=1, keepdims=True), moved(seen, pose), np.nan)
    return replace(recording, hand_positions=in_root, hand_frame="")


def _report(
    estimate: Estimate,
    uncertainty: Uncertainty,
    samples: Samples,
    tally: Tally,
    remarks: tuple[str, ...],
) -> Report:
    guess, fitted, held_out = estimate.guess, estimate.fit.samples, estimate.held_out
    noise = Noise.shaped(held_out)
    chunks = (samples.where(slice(at, at + _CHUNK)) for at in range(0, len(samples), _CHUNK))
    fits = (Comparison(guess, chunk.accelerated_as(guess)) for chunk in chunks)
    outliers = sum(noise.outliers(fit.residuals).sum() for fit in fits)
    shown = slice(None, None, len(fitted) // _MOST_SHOWN + 1)
    described = Guess.as_described(guess.layout).with_tracker(guess.tracker_pose)
    return Report(
        sightings=tally.tracker_samples,
        lost=tally.lost,
        unpaired=tally.unpaired,
        outliers=int(outliers),
        hand_error=uncertainty.hand_error,
        held_out_error=float(np.linalg.norm(held_out[~noise.outliers(held_out)], axis=1).mean()),
        held_out_times=fitted.times[shown].copy(),
        held_out_residuals=held_out[shown].copy(),
        urdf_distances=Comparison(described, fitted.where(shown)).distances,
        differences=tuple(differences(estimate)),
        notes=remarks,
    )
