"""What encoders and a tracker report of the truth."""

import numpy as np

from sure_reach.arm.poses import inverse, moved
from sure_reach.arrays import Floats
from sure_reach.learning.body import Body
from sure_reach.simulation.imperfections import Imperfections, joint_scales

_OUTLIER_SPREAD = 0.1


def encoder_readings(positions: Floats, body: Body, imperfections: Imperfections) -> Floats:
    steps = imperfections.encoder_step * joint_scales(body.arm)
    return np.round(positions / steps) * steps if imperfections.encoder_step else positions


def sightings(
    hands: Floats, body: Body, imperfections: Imperfections, rng: np.random.Generator
) -> Floats:
    """(count, 3) hand positions as the tracker reports them, with NaN where it lost the marker."""
    if body.tracker_pose is not None:
        hands = moved(hands, inverse(body.tracker_pose))
    seen = hands + rng.normal(0, imperfections.noise, hands.shape)
    wild = rng.random(len(seen)) < imperfections.outliers
    seen[wild] += rng.normal(0, _OUTLIER_SPREAD, (wild.sum(), 3))
    seen[rng.random(len(seen)) < imperfections.dropouts] = np.nan
    return seen
