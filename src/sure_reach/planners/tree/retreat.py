"""A step that draws the hand back, and keeps it from turning.

A goal mostly lies in a shelf, a box or between objects. Random steps of the joints swing the hand
into those, where a straight pull gets it out.
"""

from sure_reach.arrays import Floats, Ints
from sure_reach.geometry.damped_least_squares import JACOBIAN, ROWS, fill_jacobian, solve_damped
from sure_reach.geometry.forward_kinematics import (
    SEGMENTS,
    Table,
    attached,
    dot,
    forward_kinematics,
    motion_of,
    root_frame,
)
from sure_reach.geometry.simd import (
    Vectors,
    inline_kernel,
    inner_kernel,
    scratch,
    spread,
    sqrt,
    vectors,
)
from sure_reach.planners.shortening import draw
from sure_reach.shared_kernels import shared

_TURN_LEVER = 0.3  # of the arm's size
_DAMPING = 0.003
_FOREARM = 0.05  # its share in the way back, which counts where the hand is at its joint


@inline_kernel
def _unit(vector: Vectors) -> Vectors:
    return vector * (1 / sqrt(dot(vector, vector) + 1e-12))


@shared
@inner_kernel
def retreat(
    joints: Table,
    bounds: Floats,
    here: Floats,
    metres: float,
    size: float,
    counters: Ints,
    end: Floats,
) -> None:
    """Change `end` so that the hand moves by `metres` from `here`: roughly towards its wrist.

    Of the way from `here` to `end`, what leaves the hand in place is kept. It stays in the bounds.
    """
    count, zero, root = len(here), spread(0), root_frame()
    motions, weights = scratch(zero, SEGMENTS), scratch(zero, SEGMENTS)
    frames, jacobian = scratch(root, SEGMENTS), scratch(zero, JACOBIAN)
    axes, error = scratch(root.x, ROWS), scratch(zero, ROWS)
    for joint in range(count):
        motions[joint] = spread(motion_of(joints[joint], here[joint]))
        weights[joint] = spread(bounds[0, joint] < bounds[1, joint])
    forward_kinematics(joints, motions, frames)
    hand, wrist = attached(frames[count], joints[count]), frames[count].origin
    back = _unit(wrist - hand.origin + (frames[count - 1].origin - wrist) * _FOREARM)
    aside = _unit(vectors(draw(counters) - 0.5, draw(counters) - 0.5, draw(counters) - 0.5))
    way = _unit(back + aside) * (metres / size)
    for row, axis in ((0, root.x), (1, root.y), (2, root.z)):
        axes[row], axes[row + 3] = axis * (1 / size), axis * _TURN_LEVER
        error[row], error[row + 3] = dot(way, axis), zero
    fill_jacobian(joints, ROWS, frames, hand, axes, jacobian)
    for joint in range(count):
        for row in range(ROWS):
            error[row] -= jacobian[ROWS * joint + row] * (end[joint] - here[joint])
    solve_damped(count, ROWS, jacobian, weights, spread(_DAMPING), error)
    for joint in range(count):
        step = zero
        for row in range(ROWS):
            step += jacobian[ROWS * joint + row] * error[row]
        end[joint] = min(max(end[joint] + step[0], bounds[0, joint]), bounds[1, joint])
