"""The networks of any small arm, as the named arrays that a model file stores."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from sure_reach.body.body import Body
from sure_reach.body.kinematic_arm import KinematicArm
from sure_reach.errors import SureReachError
from sure_reach.planners.grid.code import Code
from sure_reach.planners.grid.constants import paper_constants
from sure_reach.planners.grid.layout import (
    MAX_JOINTS,
    constants_for,
    fits_grid,
    hand_code,
    posture_code,
    step_sizes,
)
from sure_reach.planners.grid.networks import Networks
from sure_reach.planners.grid.training import train

Weights = Mapping[str, NDArray[Any]]

_MATRIX_PARTS = ("data", "indices", "indptr")
_FAINTEST_LINK = 0.02  # of the ceiling; fainter links are most of a sweep's work


def learn_weights(
    body: Body, seed: int = 0, progress: Callable[[float], None] | None = None
) -> Weights:
    """Babble on the body model. `progress` gets the share done, from 0 to 1."""
    if not fits_grid(body.arm):
        raise SureReachError(
            f"The grid planner takes up to {MAX_JOINTS} joints, and {body.arm.name} has "
            f"{len(body.arm.joints)}. Use the tree planner."
        )
    postures = posture_code(body.arm)
    hands, constants = hand_code(body, postures), constants_for(postures)
    arm = KinematicArm(body, step_sizes(postures))
    networks = train(arm, postures, hands, constants, np.random.default_rng(seed), progress)
    links = networks.transitions
    links.data[links.data < _FAINTEST_LINK * constants.weight_ceiling] = 0.0
    links.eliminate_zeros()
    weights: dict[str, NDArray[Any]] = {}
    # The codes are stored too, so that a file outlives any change to how they are laid out.
    for name, code in (("postures", postures), ("hands", hands)):
        weights |= {f"{name}_{field}": values for field, values in code._asdict().items()}
    for name, matrix in (("memory", networks.memory), ("transitions", links)):
        weights |= {f"{name}_{part}": getattr(matrix, part) for part in _MATRIX_PARTS}
    return weights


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
