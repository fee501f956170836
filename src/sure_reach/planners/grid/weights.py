"""The networks of any small arm: their codes, their learning, and a model file's arrays."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from sure_reach.arm.description import Arm
from sure_reach.body.body import Body
from sure_reach.body.kinematic_arm import KinematicArm
from sure_reach.errors import SureReachError
from sure_reach.planners.grid.code import Code, grid_points
from sure_reach.planners.grid.constants import paper_constants
from sure_reach.planners.grid.networks import Networks
from sure_reach.planners.grid.training import babble

Weights = Mapping[str, NDArray[Any]]

MAX_JOINTS = 3
_SPACING = np.radians(10)
# These two bound the memory, which is dense while it is learned, to under 100 MB.
_MAX_POSTURE_NEURONS = 6000
_MAX_HAND_NEURONS = 4000
_WELL_OVER_A_TURN = np.radians(400)
_FEWEST_GAPS = 4  # per joint, so that a short one still has a direction
_SLIDE_GAPS = 18  # as many as half a turn has
_HAND_GAPS = 50  # along the workspace's longest side, as in the paper
_GROWTH = 1.03
_STEP = 0.3  # cells that a muscle moves its joint in one step of babbling
_SLOTS = 4  # per joint: a step back, none, a step on, and one for the faint links beyond
_LEARNING = 2.0  # δ times a neuron's share of the steps; more would saturate the links
_FAINTEST_LINK = 0.095  # of the strongest; the fainter are most of a sweep's work
_FAINTEST_MEMORY = 0.2  # of a posture neuron's strongest
_MATRIX_PARTS = ("data", "indices", "indptr")


def fits_grid(arm: Arm) -> bool:
    return len(arm.joints) <= MAX_JOINTS


def learn_weights(
    body: Body, seed: int = 0, progress: Callable[[float], None] | None = None
) -> Weights:
    """Babble on the body model. `progress` gets the share done, from 0 to 1."""
    if not fits_grid(body.arm):
        raise SureReachError(
            f"The grid planner takes up to {MAX_JOINTS} joints, and {body.arm.name} has "
            f"{len(body.arm.joints)}. Use the tree planner."
        )
    postures, paper = _posture_code(body.arm), paper_constants()
    hands, rate = _hand_code(body, postures), _LEARNING * postures.size / paper.babbling_steps
    # With no trace, links join only neighbours, and so do not leap over an obstacle.
    constants = replace(paper, trace_decay=0.0, first_learning_rate=rate, last_learning_rate=rate)
    arm, rng = KinematicArm(body, _STEP * postures.spacing), np.random.default_rng(seed)
    places = np.unravel_index(np.arange(postures.size), tuple(postures.counts))
    slots = np.ravel_multi_index(places, (_SLOTS,) * len(places), mode="wrap")
    memory = np.zeros((hands.size, postures.size), np.float32)
    links = babble(arm, postures, hands, constants, rng, memory, slots, progress)
    weights: dict[str, NDArray[Any]] = {}
    # The codes are stored too, so that a file outlives any change to how they are laid out.
    for name, code in (("postures", postures), ("hands", hands)):
        weights |= {f"{name}_{field}": values for field, values in code._asdict().items()}
    matrices = {"memory": _strong_memory(memory), "transitions": _strong(postures, links, slots)}
    for name, matrix in matrices.items():
        weights |= {f"{name}_{part}": getattr(matrix, part) for part in _MATRIX_PARTS}
    return weights


def _posture_code(arm: Arm) -> Code:
    """The finest that the limit on neurons allows. It wraps where a joint has many turns."""
    wraps = ~arm.prismatic & (arm.upper - arm.lower > _WELL_OVER_A_TURN)
    middle = np.where(arm.continuous, 0.0, [arm.lower, arm.upper]).mean(axis=0)
    lower, upper = np.where(wraps, [middle - np.pi, middle + np.pi], [arm.lower, arm.upper])
    spans = np.maximum(upper - lower, 1e-9)
    gaps = np.where(arm.prismatic, _SLIDE_GAPS, spans / _SPACING)
    while True:
        whole = np.where(wraps, _SLOTS * np.round(gaps / _SLOTS), gaps)  # so the slots wrap too
        code = Code.covering(lower, upper, spans / np.maximum(whole, _FEWEST_GAPS), wraps)
        if code.counts.prod(dtype=float) <= _MAX_POSTURE_NEURONS:
            return code
        gaps = gaps / _GROWTH


def _hand_code(body: Body, postures: Code) -> Code:
    """A box around all that the hand can reach. A flat workspace gets one layer of neurons."""
    last = postures.first + postures.spacing * (postures.counts - ~postures.periodic)
    axes = tuple(map(np.linspace, postures.first, last, 2 * postures.counts))
    hands = body.hand_position(grid_points(axes))
    lower, upper = hands.min(axis=0), hands.max(axis=0)
    spacing = max((upper - lower).max(), 1e-3) / _HAND_GAPS
    while (code := Code.covering(lower, upper, spacing)).size > _MAX_HAND_NEURONS:
        spacing *= _GROWTH
    return code


def _strong_memory(memory: NDArray[np.float32]) -> csr_array:
    matrix = csr_array(memory)
    matrix.data[matrix.data < _FAINTEST_MEMORY * memory.max(axis=0)[matrix.indices]] = 0.0
    matrix.eliminate_zeros()
    return matrix


def _strong(code: Code, links: NDArray[np.float32], slots: NDArray[np.intp]) -> csr_array:
    """The W_i, with a muscle's links to a neighbour kept at all neurons or at none.

    Pruning each link by itself would leave holes that bend the way.
    """
    counts, parts = tuple(code.counts), []
    places = np.transpose(np.unravel_index(np.arange(code.size), counts))
    for step in np.ndindex((3,) * len(counts)):
        moved = places + step - 1
        earlier = np.flatnonzero((code.periodic | (moved >= 0) & (moved < counts)).all(axis=1))
        later = np.ravel_multi_index(tuple(moved[earlier].T), counts, mode="wrap")
        for muscle, data in enumerate(links[:, earlier, slots[later]] if len(later) else ()):
            parts.append((data, muscle * code.size + earlier, later))
    least = _FAINTEST_LINK * max(np.median(part[0]) for part in parts)
    kept = (part for part in parts if np.median(part[0]) >= least)
    data, rows, columns = map(np.concatenate, zip(*kept, strict=True))
    indices = (rows.astype(np.int32), columns.astype(np.int32))
    return coo_array((data, indices), shape=(len(links) * code.size, code.size)).tocsr()


def networks_of(weights: Weights, joints: int) -> Networks:
    """Kernels do not check indices, so all that they will index by is checked here."""
    try:
        postures, hands = _code(weights, "postures", joints), _code(weights, "hands", 3)
        memory = _matrix(weights, "memory", hands.size, postures.size)
        links = _matrix(weights, "transitions", 2 * joints * postures.size, postures.size)
    except (KeyError, TypeError, ValueError) as error:
        raise SureReachError(
            f"The model's grid weights are damaged ({error}). Learn the model again."
        ) from error
    return Networks(postures, hands, memory, links, paper_constants())


def _code(weights: Weights, name: str, dimensions: int) -> Code:
    kinds = zip(Code._fields, (np.float64, np.float64, np.int64, np.bool_), strict=True)
    code = Code(*(np.array(weights[f"{name}_{field}"], kind) for field, kind in kinds))
    if any(values.shape != (dimensions,) or not np.isfinite(values).all() for values in code):
        raise ValueError(f"the code for {name} needs {dimensions} finite dimensions")
    if min(code.spacing.min(), code.counts.min()) <= 0 or code.counts.prod(dtype=float) > 2**31:
        raise ValueError(f"the code for {name} has an impossible size")
    return code


def _matrix(weights: Weights, name: str, rows: int, columns: int) -> csr_array:
    parts = tuple(np.array(weights[f"{name}_{part}"]) for part in _MATRIX_PARTS)
    matrix = csr_array(parts, shape=(rows, columns), dtype=np.float32)
    matrix.check_format()
    if not ((matrix.data >= 0) & (matrix.data < np.inf)).all():
        raise ValueError(f"the {name} weights must be finite and not negative")
    return matrix
