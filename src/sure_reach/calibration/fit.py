"""Learning a body from joint readings, with a tracker's samples, touches or both."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arm.envelope import with_envelope
from sure_reach.body.body import Body
from sure_reach.calibration.close_links import kept_apart
from sure_reach.calibration.comparison import Comparison
from sure_reach.calibration.evidence import Evidence
from sure_reach.calibration.findings import notes
from sure_reach.calibration.global_search import Search
from sure_reach.calibration.guess import Guess
from sure_reach.calibration.last_zero import odd_twist, open_turn
from sure_reach.calibration.limits import limited
from sure_reach.calibration.prior import Prior
from sure_reach.calibration.recording import Recording, Touches
from sure_reach.calibration.refinement import Estimate, refine
from sure_reach.calibration.reporting import report_of
from sure_reach.calibration.samples import Kind
from sure_reach.calibration.setup import Setup
from sure_reach.calibration.survey import Survey
from sure_reach.calibration.uncertainty import uncertainty_of
from sure_reach.calibration.verdict import (
    check_estimate,
    check_frame,
    check_handedness,
    check_promise,
    check_search,
)
from sure_reach.errors import SureReachError

MOST_FITTED = 12_000  # samples of a kind; beyond that, noise no longer limits the model
_WILDEST_TURN = 0.2  # radians, a median residual
_NO_SETUP = Setup()


def fit_body(
    arm: Arm,
    recordings: Recording | Touches | Sequence[Recording | Touches],
    setup: Setup = _NO_SETUP,
    seed: int = 0,
) -> Body:
    """The body that explains the recordings, with its uncertainty and its report.

    Raises a `SureReachError` that names the cause if they cannot support a model.
    """
    evidence, rng = Evidence.of(arm, recordings, setup), np.random.default_rng(seed)
    survey, points = Survey.of(evidence.layout, setup), evidence.points
    rough = Search(evidence.layout, points, rng).run()
    check_search(rough, points, rng)
    if evidence.may_be_in_another_frame:
        check_frame(rough)
    check_handedness(rough, points, rng)
    estimate, last_turn, remarks = _refined(rough, evidence, survey)
    arm, limit_notes = limited(estimate.guess, estimate.fit.postures, evidence.wraps, last_turn)
    guess = replace(estimate.guess, layout=replace(estimate.guess.layout, arm=arm))
    estimate = replace(estimate, fit=Comparison(guess, estimate.fit.samples))
    uncertainty = uncertainty_of(estimate, last_turn, rng)
    check_estimate(estimate, points, rng)
    check_promise(guess.layout, uncertainty.hand_error)
    # A scale holds about the tracker's origin, so the model must then know where that is.
    frame = evidence.tracker_frame or (evidence.named_frame if guess.scale != 1 else "")
    body = Body(
        with_envelope(arm) if last_turn else arm,
        guess.chain._replace(hand=guess.tip),
        # A hand that guides the arm drags the encoders behind the links, and a motor leads them.
        guess.backlash if guess.layout.is_tracked else np.abs(guess.backlash),
        uncertainty.margins,
        uncertainty.hand_error,
        uncertainty.hand_turn_error,
        guess.lag,
        frame,
        guess.tracker_pose if frame else None,
        tracker_scale=guess.scale,
        marker=guess.marker if guess.layout.has_own_tip else None,
        camera_frame=evidence.camera_frame,
        recorded=uncertainty.recorded,
        marker_error=uncertainty.marker_error,
        open_turn=last_turn,
    )
    body, pair_notes = kept_apart(body)
    found = notes(estimate, uncertainty, last_turn, evidence)
    remarks = [*found, *remarks, *limit_notes, *pair_notes, *evidence.notes]
    return replace(body, report=report_of(estimate, uncertainty, evidence, tuple(remarks)))


def _refined(
    rough: Guess, evidence: Evidence, survey: Survey | None
) -> tuple[Estimate, float, list[str]]:
    """And how far its last link may be turned, and what to report of the way there."""
    samples, remarks = evidence.samples.at_most(MOST_FITTED), []

    def again(guess: Guess, survey: Survey | None = None, **changes: Any) -> Estimate:
        layout = replace(guess.layout, **changes)
        prior = replace(Prior.default(layout), survey=survey)
        return refine(replace(guess, layout=layout), samples, prior)

    estimate = again(rough)
    if rough.layout.has_orientations and not evidence.camera_frame:
        turns = np.linalg.norm(estimate.fit.measurements[-1].residuals, axis=1)
        if (missed := np.median(turns)) > _WILDEST_TURN:
            if "marker-turn" in rough.layout.known:
                raise SureReachError(
                    f"The marker's axes are {np.degrees(missed):.0f}° from the tip's, so leave out "
                    "--known marker-turn."
                )
            samples = samples.where(samples.kinds != Kind.ORIENTATION)
            estimate = again(rough, has_orientations=False)
            remarks.append(
                f"The orientations are left out, since they miss the joints' by "
                f"{np.degrees(missed):.0f}°. Their order must be x, y, z, w."
            )
    if survey:
        survey.check_lengths(estimate.guess.values)
        estimate = again(estimate.guess, survey)
    last_turn = open_turn(estimate.fit, estimate.prior)
    if odd_twist(estimate.guess):
        known = (*rough.layout.known, "marker-turn")
        tip_turn = rough.layout.arm.tip_pose[:3, :3]
        estimate = again(replace(estimate.guess, marker_rest=tip_turn), survey, known=known)
    return estimate, last_turn, remarks
