"""The report's figures."""

from dataclasses import replace

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.report import Report
from sure_reach.calibration.comparison import Comparison
from sure_reach.calibration.evidence import Evidence
from sure_reach.calibration.findings import differences
from sure_reach.calibration.guess import Guess
from sure_reach.calibration.levenberg_marquardt import minimise
from sure_reach.calibration.noise import Noise
from sure_reach.calibration.prior import Prior
from sure_reach.calibration.refinement import Estimate
from sure_reach.calibration.samples import Kind
from sure_reach.calibration.uncertainty import Uncertainty

_MOST_SHOWN = 2000
_CHUNK = 50_000


def report_of(
    estimate: Estimate, uncertainty: Uncertainty, evidence: Evidence, remarks: tuple[str, ...]
) -> Report:
    """Of the tracker's positions or, without a tracker, of the touches."""
    guess, (_, rows, fitted) = estimate.guess, estimate.fit.samples.by_kind[0]
    held_out, samples = estimate.held_out[rows], evidence.samples.by_kind[0][2]
    noise = Noise.shaped(held_out)
    chunks = (samples.where(slice(at, at + _CHUNK)) for at in range(0, len(samples), _CHUNK))
    fits = (Comparison(guess, chunk.accelerated_as(guess)) for chunk in chunks)
    outliers = sum(noise.outliers(fit.misses).sum() for fit in fits)
    shown, is_inlier = slice(None, None, len(fitted) // _MOST_SHOWN + 1), ~noise.outliers(held_out)
    as_it_stands, placed = _described(estimate)
    spots = [] if guess.layout.is_tracked else fitted.spots[shown].tolist()
    return Report(
        sightings=evidence.tally.tracker_samples,
        lost=evidence.tally.lost,
        unpaired=evidence.tally.unpaired,
        outliers=int(outliers),
        hand_error=uncertainty.hand_error,
        held_out_error=float(np.linalg.norm(held_out[is_inlier], axis=1).mean()),
        held_out_times=fitted.times[shown].copy(),
        held_out_residuals=held_out[shown].copy(),
        urdf_distances=Comparison(as_it_stands, fitted.where(shown)).distances,
        differences=tuple(differences(estimate)),
        notes=remarks,
        touches=evidence.touches,
        recorded_hand_error=uncertainty.recorded.hand_error,
        fitted_urdf_error=float(np.median(Comparison(placed, fitted.where(shown)).distances)),
        held_out_spots=tuple(guess.layout.spot_names[spot] for spot in spots),
        held_out_turns=_turns(estimate),
    )


def _turns(estimate: Estimate) -> Floats | None:
    kind, rows, fitted = estimate.fit.samples.by_kind[-1]
    if kind != Kind.ORIENTATION:
        return None
    table = np.column_stack([fitted.times, estimate.held_out[rows]])
    return table[:: len(table) // _MOST_SHOWN + 1].copy()


def _described(estimate: Estimate) -> tuple[Guess, Guess]:
    """The URDF's body as it stands, and with its base and its tool where they fit best."""
    guess, layout = estimate.guess, replace(estimate.guess.layout, known=())
    prior, few = Prior.default(layout).searching(), estimate.fit.samples.at_most(500)
    described = Guess.as_described(layout).with_tracker(guess.tracker_pose)
    described = replace(described, marker_rest=guess.marker[:3, :3])
    free = np.concatenate([layout.mounts[0], *layout.points, layout.marker_turn, *layout.spots])
    as_it_stands = minimise(described, few, prior, free, steps=0).guess
    start = as_it_stands.with_values(layout.scale, guess.values[layout.scale])
    return as_it_stands, minimise(start, few, prior, free).guess
