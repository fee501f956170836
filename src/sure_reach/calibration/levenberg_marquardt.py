"""Robust Levenberg-Marquardt: the most probable values near a guess."""

import numpy as np

from sure_reach.arrays import Ints
from sure_reach.calibration.comparison import Comparison
from sure_reach.calibration.guess import Guess
from sure_reach.calibration.noise import Noise, misfit
from sure_reach.calibration.prior import Prior
from sure_reach.calibration.samples import Samples


def misfit_of(fit: Comparison) -> float:
    return misfit(fit.residuals, fit.samples.groups)


def minimise(
    guess: Guess,
    samples: Samples,
    prior: Prior,
    free: Ints,
    *,
    steps: int = 30,
    precise: bool = False,
    trust: float = 1.0,
) -> Comparison:
    """Adjust the free values. `trust` is how many independent samples each sample is worth.

    The noise is estimated anew at each step, so the prior holds the geometry in shape while the
    residuals are large and lets go as they shrink.
    """
    current, damping, enough = _started(Comparison(guess, samples)), 1e-7, 0.02 if precise else 0.5
    for _ in range(steps):
        residuals, values = current.residuals, current.guess.values
        noise = (Noise.shaped if precise else Noise.round)(residuals, samples.groups)
        weights = trust * noise.weights(residuals)
        curvature, slope = noise.normal_equations(current.jacobian(free), residuals, weights)
        stiffness, pull = prior.normal_equations(values, free)
        curvature, slope = curvature + stiffness, slope + pull
        cost = trust * noise.losses(residuals).sum() + prior.smooth_cost(values)
        while True:
            step = np.linalg.solve(curvature + damping * np.diag(curvature.diagonal()), slope)
            trial = Comparison(current.guess.with_values(free, values[free] + step), samples)
            loss = trust * noise.losses(trial.residuals).sum()
            gained = cost - loss - prior.smooth_cost(trial.guess.values)
            if gained > 0:
                break
            if not step @ slope > enough or damping > 1e3:
                return current
            damping = max(30 * damping, 1e-8)
        current, damping = trial, damping / 30
        if gained < enough:
            break
    return current


def _started(fit: Comparison) -> Comparison:
    """Spots and the marker's turn may be anywhere, which is too far for a descent."""
    for index in range(len(fit.measurements)):
        if (guess := fit.measurements[index].started()) is not fit.guess:
            fit = min(fit, Comparison(guess, fit.samples), key=misfit_of)
    return fit
