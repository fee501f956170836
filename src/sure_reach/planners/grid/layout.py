"""The population codes for any small arm, derived from its body."""

from dataclasses import replace

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats
from sure_reach.learning.body import Body
from sure_reach.planners.grid.code import Code, grid_points
from sure_reach.planners.grid.constants import Constants, paper_constants

MAX_JOINTS = 3
# These two bound the weights, which are dense while they are learned, to about 50 MB each.
_MAX_POSTURE_NEURONS = 1500
_MAX_HAND_NEURONS = 4000
_COARSEST_TURN = np.radians(45)
_FEWEST_GAPS = 3  # per joint, so that a short one still has a direction
_SLIDE_GAPS = 9
_HAND_GAPS = 50  # along the workspace's longest side, as in the paper
_PAPER_NEURONS = 720
_STEP_IN_CELLS = 2.25 / 20  # the paper's gain over its spacing
_GROWTH = 1.05


def fits_grid(arm: Arm) -> bool:
    """Whether the arm has few enough joints, and turns, for a grid of useful resolution."""
    return len(arm.joints) <= MAX_JOINTS and bool(
        (posture_code(arm).spacing[~arm.prismatic] <= _COARSEST_TURN).all()
    )


def posture_code(arm: Arm) -> Code:
    """The paper's spacing, or the finest that the limit on neurons allows."""
    lower = np.where(arm.continuous, -np.pi, arm.lower)
    upper = np.where(arm.continuous, np.pi, arm.upper)
    spans = np.maximum(upper - lower, 1e-9)
    turn = np.radians(paper_constants().posture_spacing_deg)
    while True:
        spacing = np.where(
            arm.prismatic, spans / _SLIDE_GAPS, np.minimum(turn, spans / _FEWEST_GAPS)
        )
        code = Code.covering(lower, upper, spacing, arm.continuous)
        if code.counts.prod(dtype=float) <= _MAX_POSTURE_NEURONS:
            return code
        turn *= _GROWTH


def hand_code(body: Body, postures: Code) -> Code:
    """A box around all that the hand can reach. A flat workspace gets one layer of neurons."""
    axes = tuple(np.linspace(axis[0], axis[-1], 3 * len(axis)) for axis in postures.axes)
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
