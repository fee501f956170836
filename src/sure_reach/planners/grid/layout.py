"""The population codes for any small arm, derived from its body."""

from dataclasses import replace

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arrays import Bools, Floats
from sure_reach.body.body import Body
from sure_reach.planners.grid.code import Code, grid_points
from sure_reach.planners.grid.constants import Constants, paper_constants

MAX_JOINTS = 3
# These two bound the weights, which are dense while they are learned, to about 50 MB each.
_MAX_POSTURE_NEURONS = 1500
_MAX_HAND_NEURONS = 4000
_WELL_OVER_A_TURN = np.radians(400)
_FEWEST_GAPS = 3  # per joint, so that a short one still has a direction
_SLIDE_GAPS = 9
_HAND_GAPS = 50  # along the workspace's longest side, as in the paper
_PAPER_NEURONS = 720
_STEP_IN_CELLS = 2.25 / 20  # the paper's gain over its spacing
_GROWTH = 1.05


def fits_grid(arm: Arm) -> bool:
    return len(arm.joints) <= MAX_JOINTS


def goes_round(arm: Arm) -> Bools:
    """The joints with well over one turn. Their code wraps, since the turns all look alike."""
    return ~arm.prismatic & (arm.upper - arm.lower > _WELL_OVER_A_TURN)


def posture_code(arm: Arm) -> Code:
    """The paper's spacing, or the finest that the limit on neurons allows."""
    wraps = goes_round(arm)
    middle = np.where(arm.continuous, 0.0, [arm.lower, arm.upper]).mean(axis=0)
    lower, upper = np.where(wraps, [middle - np.pi, middle + np.pi], [arm.lower, arm.upper])
    spans = np.maximum(upper - lower, 1e-9)
    turn = np.radians(paper_constants().posture_spacing_deg)
    while True:
        spacing = np.where(
            arm.prismatic, spans / _SLIDE_GAPS, np.minimum(turn, spans / _FEWEST_GAPS)
        )
        code = Code.covering(lower, upper, spacing, wraps)
        if code.counts.prod(dtype=float) <= _MAX_POSTURE_NEURONS:
            return code
        turn *= _GROWTH


def hand_code(body: Body, postures: Code) -> Code:
    """A box around all that the hand can reach. A flat workspace gets one layer of neurons."""
    last = postures.first + postures.spacing * (postures.counts - ~postures.periodic)
    axes = tuple(map(np.linspace, postures.first, last, 3 * postures.counts))
    hands = body.hand_position(grid_points(axes))
    lower, upper = hands.min(axis=0), hands.max(axis=0)
    spacing = max((upper - lower).max(), 1e-3) / _HAND_GAPS
    while (code := Code.covering(lower, upper, spacing)).size > _MAX_HAND_NEURONS:
        spacing *= _GROWTH
    return code


def step_sizes(postures: Code) -> Floats:
    """Muscle gains that cross a cell of this code in as many steps as the paper's do."""
    return postures.spacing * _STEP_IN_CELLS


def constants_for(postures: Code) -> Constants:
    """Fewer neurons are each visited more often, so they learn more slowly, lest all saturate."""
    paper, share = paper_constants(), postures.size / _PAPER_NEURONS
    return replace(
        paper,
        first_learning_rate=paper.first_learning_rate * share,
        last_learning_rate=paper.last_learning_rate * share,
    )
