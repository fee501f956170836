"""Inverse kinematics by damped least squares, from `WIDTH` seeds at once."""

from typing import NamedTuple

from sure_reach.arrays import Floats
from sure_reach.geometry.forward_kinematics import (
    SEGMENTS,
    Frame,
    Table,
    attached,
    cross,
    dot,
    forward_kinematics,
    frame_of,
    gather,
    root_frame,
)
from sure_reach.geometry.simd import (
    ALL,
    WIDTH,
    Lanes,
    Scratch,
    Vectors,
    inline_kernel,
    leaf_kernel,
    maximum,
    minimum,
    scratch,
    spread,
    sqrt,
    vectors,
    where,
)

ROWS = 6
JACOBIAN = SEGMENTS * ROWS
_SQUARE = ROWS * ROWS
_CONVERGED = 1e-6  # of the arm's size
_LEAST_DAMPING = 1e-6
_PULL = 0.5  # of the way to the anchor, per step
_LONGEST_PULL = 0.35


class IKProblem(NamedTuple):
    """A pose region, and the bounds of the joints."""

    joints: Table
    poses: Floats  # a position and a quaternion, in one row for all seeds or in one for each
    axes: Floats  # one such row, for the axes of the shifts
    bounds: Floats  # metres, and twice the sine of half of each turn
    slack: tuple[float, float]  # in those units, the radii of a ball around each kind of bounds
    rows: int  # 3 if all turns are free, or 6
    size: float  # metres
    turn_lever: float  # the share of that size that a radian counts as
    lower: Floats
    upper: Floats
    mobility: Floats  # how readily each joint moves


class _Residual(NamedTuple):
    error: Scratch
    axes: Scratch  # each row's scaled direction; zero while it is within its bound


@inline_kernel
def _twisted_towards(goal: Frame, hand: Frame) -> Frame:
    """Turned about its own z, as near to the hand as that takes it."""
    cos = dot(hand.x, goal.x) + dot(hand.y, goal.y) + 1e-12
    sin = dot(hand.x, goal.y) - dot(hand.y, goal.x)
    scale = 1 / sqrt(maximum(cos * cos + sin * sin, 1e-30))
    cos, sin = cos * scale, sin * scale
    return Frame(goal.x * cos + goal.y * sin, goal.y * cos - goal.x * sin, goal.z, goal.origin)


@inline_kernel
def _beyond_bounds(
    problem: IKProblem, first: int, frame: Frame, miss: Vectors, scale: float, residual: _Residual
) -> Lanes:
    """Fill three rows with what a miss along the frame's axes exceeds. Returns that, squared."""
    square = spread(0)
    for row, axis in ((first, frame.x), (first + 1, frame.y), (first + 2, frame.z)):
        along, bound = dot(axis, miss), spread(problem.bounds[row])
        beyond = along - minimum(maximum(along, 0 - bound), bound)
        residual.error[row], square = beyond * scale, square + beyond * beyond
        residual.axes[row] = axis * where(abs(along) < bound, 0, scale)
    slack = problem.slack[1] if first else problem.slack[0]
    if slack == 0:
        return square
    # The nearer the ball, the less a step across the way towards it changes the error.
    length, radial = sqrt(square), vectors(0, 0, 0)
    share = maximum(1 - slack / length, 0)
    along = where(share > 0, (1 - share) / (square * scale**2), 0)
    error, axes = residual
    for at in range(first, first + 3):
        radial += axes[at] * error[at]
    for at in range(first, first + 3):
        axes[at] = axes[at] * share + radial * (along * error[at])
        error[at] *= share
    return square * share * share


@inline_kernel
def _fill_residual(
    problem: IKProblem, goal: Frame, axes: Frame, hand: Frame, residual: _Residual
) -> tuple[Lanes, Lanes]:
    """Returns the squared miss in metres, and in twice the sine of half the angle."""
    shift = _beyond_bounds(problem, 0, axes, goal.origin - hand.origin, 1 / problem.size, residual)
    if problem.rows < ROWS:
        return shift, spread(0)
    if problem.bounds[5] >= 2:
        goal = _twisted_towards(goal, hand)
    x, y, z = goal.x - hand.x, goal.y - hand.y, goal.z - hand.z
    chord = (dot(x, x) + dot(y, y) + dot(z, z)) * 0.5
    turn = cross(hand.x, x) + cross(hand.y, y) + cross(hand.z, z)
    length = dot(turn, turn)
    turn *= sqrt(chord / maximum(length, 1e-20))
    square = _beyond_bounds(problem, 3, goal, turn, problem.turn_lever, residual)
    return shift, where(length < 1e-8 * chord, chord, square)  # a half turn has no clear axis


@inline_kernel
def fill_jacobian(
    joints: Table, rows: int, frames: Scratch, hand: Frame, axes: Scratch, jacobian: Scratch
) -> None:
    """Joint after joint, `ROWS` each: the hand's shifts, then its turns, along the rows' axes."""
    for index in range(len(joints) - 1):
        joint, frame = joints[index], frames[index + 1]
        axis = frame.z * joint.gain
        shift = axis if joint.prismatic else cross(axis, hand.origin - frame.origin)
        turn = axis * (0.0 if joint.prismatic else 1.0)
        for row in range(rows):
            jacobian[ROWS * index + row] = dot(axes[row], shift if row < 3 else turn)


@inline_kernel
def solve_damped(
    joints: int, rows: int, jacobian: Scratch, weights: Scratch, damping: Lanes, error: Scratch
) -> None:
    """Replace `error` with the solution of (J W Jᵀ + damping) y = error, by Cholesky's method."""
    factor = scratch(damping, _SQUARE)  # with reciprocals on the diagonal
    for row in range(rows):
        for column in range(row + 1):
            entry = spread(0)
            for joint in range(joints):
                at = ROWS * joint
                entry += jacobian[at + row] * weights[joint] * jacobian[at + column]
            for k in range(column):
                entry -= factor[ROWS * row + k] * factor[ROWS * column + k]
            if column < row:
                factor[ROWS * row + column] = entry * factor[ROWS * column + column]
                error[row] -= factor[ROWS * row + column] * error[column]
            else:
                factor[ROWS * row + row] = 1 / sqrt(maximum(entry, 0) + damping)
                error[row] *= factor[ROWS * row + row]
    for row in range(rows - 1, -1, -1):
        error[row] *= factor[ROWS * row + row]
        for k in range(row):
            error[k] -= factor[ROWS * row + k] * error[row]


class _Joints(NamedTuple):
    """Per joint, and counted from the seed, so that a joint that stays keeps its exact value."""

    moved: Scratch
    lower: Scratch
    upper: Scratch
    anchor: Scratch
    free: Scratch  # 0 while it presses against a bound, else 1


@inline_kernel
def _step(
    problem: IKProblem,
    at: _Joints,
    jacobian: Scratch,
    error: Scratch,
    damping: Lanes,
    pull: float,
    fair: bool,
) -> None:
    """Step towards the target, and towards the anchor as far as that leaves the hand in place."""
    weights, pulls, square = scratch(damping, SEGMENTS), scratch(damping, SEGMENTS), spread(1e-12)
    for joint in range(len(problem.lower)):
        pulls[joint] = at.anchor[joint] - at.moved[joint]
        square += pulls[joint] * pulls[joint]
    share = minimum(_LONGEST_PULL / sqrt(square), pull)
    for joint in range(len(problem.lower)):
        weights[joint] = at.free[joint] * (1.0 if fair else problem.mobility[joint])
        pulls[joint] *= share
        for row in range(problem.rows):
            error[row] -= jacobian[ROWS * joint + row] * pulls[joint] * at.free[joint]
    solve_damped(len(problem.lower), problem.rows, jacobian, weights, damping, error)
    for joint in range(len(problem.lower)):
        step = spread(0)
        for row in range(problem.rows):
            step += jacobian[ROWS * joint + row] * error[row]
        step = step * (1.0 if fair else problem.mobility[joint]) + pulls[joint]
        moved = at.moved[joint] + step * at.free[joint]
        moved = at.moved[joint] = minimum(maximum(moved, at.lower[joint]), at.upper[joint])
        can_move = ((step < 0) & (at.lower[joint] < moved)) | (
            (step > 0) & (moved < at.upper[joint])
        )
        at.free[joint] = where(can_move, 1, 0)


@inline_kernel
def _begin(problem: IKProblem, postures: Floats, anchors: Floats, first: int, at: _Joints) -> None:
    for joint in range(len(problem.lower)):
        lower = upper = anchor = spread(0)
        for lane in range(WIDTH):
            if first + lane < len(postures):
                seed, row = postures[first + lane, joint], min(first + lane, len(anchors) - 1)
                lower = where(-1 << lane, problem.lower[joint] - seed, lower)
                upper = where(-1 << lane, problem.upper[joint] - seed, upper)
                anchor = where(-1 << lane, anchors[row, joint] - seed, anchor)
        at.moved[joint], at.lower[joint], at.upper[joint] = spread(0), lower, upper
        at.anchor[joint], at.free[joint] = anchor, where(lower < upper, 1, 0)


@inline_kernel
def _goals(poses: Floats, first: int) -> Frame:
    numbers = scratch(spread(0), 7)
    for column in range(7):
        numbers[column] = spread(poses[min(first, len(poses) - 1), column])
        for lane in range(1, min(WIDTH, len(poses) - first)):
            numbers[column] = where(-1 << lane, poses[first + lane, column], numbers[column])
    return frame_of(numbers)


@inline_kernel
def _clip(problem: IKProblem, postures: Floats) -> None:
    for row in range(len(postures)):
        for joint in range(len(problem.lower)):
            lower, upper = problem.lower[joint], problem.upper[joint]
            postures[row, joint] = min(max(postures[row, joint], lower), upper)


@leaf_kernel
def solve_ik(
    problem: IKProblem,
    postures: Floats,
    anchors: Floats,
    pulls: int,
    steps: int,
    hasty: bool,
    misses: Floats,
) -> None:
    """Move each posture into the region, and write how far it stays out, as the residual does.

    The first `pulls` of the `steps` also draw it towards its anchor, or the only one. If `hasty`,
    the lanes stop as soon as one of them is there. One step only measures, even past the bounds.
    """
    zero, count, axes = spread(0), len(problem.lower), frame_of(problem.axes)
    seeds, motions, best = scratch(zero, SEGMENTS), scratch(zero, SEGMENTS), scratch(zero, SEGMENTS)
    frames, jacobian = scratch(root_frame(), SEGMENTS), scratch(zero, JACOBIAN)
    residual = _Residual(scratch(zero, ROWS), scratch(axes.x, ROWS))
    error = residual.error
    at = _Joints(
        scratch(zero, SEGMENTS),
        scratch(zero, SEGMENTS),
        scratch(zero, SEGMENTS),
        scratch(zero, SEGMENTS),
        scratch(zero, SEGMENTS),
    )
    if steps > 1:
        _clip(problem, postures)
    for first in range(0, len(postures), WIDTH):
        gather(problem.joints, postures, first, seeds)
        _begin(problem, postures, anchors, first, at)
        least = last = least_shift = least_turn = spread(1e30)
        caution, goal = spread(1), _goals(problem.poses, first)
        for step in range(steps):
            for joint in range(count):
                motions[joint] = seeds[joint] + at.moved[joint] * problem.joints[joint].gain
            forward_kinematics(problem.joints, motions, frames)
            hand = attached(frames[count], problem.joints[count])
            shift, turn = _fill_residual(problem, goal, axes, hand, residual)
            miss = shift * (1 / problem.size**2) + turn * problem.turn_lever**2
            better = ALL if step <= pulls else miss < least
            least, least_shift = where(better, miss, least), where(better, shift, least_shift)
            least_turn = where(better, turn, least_turn)
            for joint in range(count):
                best[joint] = where(better, at.moved[joint], best[joint])
            there = least < _CONVERGED**2
            if step >= pulls and (there == ALL or (hasty and there)):
                break
            if step > pulls:  # damp a lane that overshoots, as at the edge of the workspace
                caution = where(miss < last, maximum(caution * 0.7, 1), minimum(caution * 5, 1e5))
            last, damping = miss, caution * (0.3 * miss + _LEAST_DAMPING)
            fill_jacobian(problem.joints, problem.rows, frames, hand, residual.axes, jacobian)
            pull = _PULL if step < pulls else 0.0
            _step(problem, at, jacobian, error, damping, pull, step > pulls + 3 or pulls == 0)
        for lane in range(WIDTH):
            if first + lane < len(postures):
                misses[first + lane, 0] = sqrt(least_shift)[lane]
                misses[first + lane, 1] = sqrt(least_turn)[lane]
                for joint in range(count):
                    postures[first + lane, joint] += best[joint][lane]
    if steps > 1:
        _clip(problem, postures)
