"""Other ways to hang the URDF's links on the learned axes.

The hand's positions fix each axis as a directed line, but not which way up its link hangs. A
flipped joint can pass for half turns of its neighbours, or for links that are bent backwards.
"""

import numpy as np

from sure_reach.arm.poses import motion
from sure_reach.arrays import Floats
from sure_reach.body.kinematics import segment_frames
from sure_reach.calibration.guess import Guess
from sure_reach.calibration.prior import Prior

_BEAM = 12
_ACROSS = 0.3  # the sine from which two axes count as crossing
_APART = 0.005  # metres from which parallel axes count as two


def look_alikes(guess: Guess, prior: Prior) -> list[Guess]:
    """Bodies that move the hand as this one does, by a beam search over signs. Likeliest first."""
    layout, frames = guess.layout, _frames(guess)
    directions = np.einsum("nij,nj->ni", frames[1:, :3, :3], guess.axes)
    found = [guess.with_values(np.append(layout.mounts[1:], layout.points), 0.0)]
    for joint, line in enumerate(zip(frames[1:, :3, 3], directions, strict=True)):
        options = [option for earlier in found for option in _signs(earlier, joint)]
        hung = [_hung(option, joint, *line) for option in options]
        found = [option for option in hung if option is not None]
        if layout.has_tracker_frame and joint == 1:
            found = list(map(_rooted, found))
        found = sorted(found, key=prior.cost_of)[:_BEAM]
    points = frames[-1] @ np.transpose([guess.chain.hand[:, 3], guess.tip[:, 3]])
    return sorted((_with_points_at(option, points) for option in found), key=prior.cost_of)


def _frames(guess: Guess) -> Floats:
    """The segments in the tracker's frame, with all joints at zero and no sag."""
    stiff = guess.chain._replace(compliances=np.zeros(len(guess.axes)))
    frames = segment_frames(stiff, np.zeros((1, len(guess.axes))))[0]
    return np.linalg.inv(guess.tracker_pose) @ frames


def _signs(guess: Guess, joint: int) -> tuple[Guess, Guess]:
    flipped = guess.flipped(joint)
    if guess.layout.has_tracker_frame and joint == 0:
        origin = guess.chain.origins[0]
        upside_down = origin @ motion(guess.bases[1, :, 0], np.pi) @ np.linalg.inv(origin)
        flipped = flipped.with_tracker(upside_down @ guess.tracker_pose)
    return guess, flipped


def _hung(guess: Guess, joint: int, point: Floats, direction: Floats) -> Guess | None:
    """With the link before turned towards this line, and the joint moved onto it."""
    layout, rest, axis = guess.layout, guess.rests[joint + 1], guess.axes[joint]
    slides, parent = layout.arm.prismatic, _frames(guess)[joint]
    point, direction = (point - parent[:3, 3]) @ parent[:3, :3], direction @ parent[:3, :3]
    if joint > 0:
        pivot = guess.axes[joint - 1]
        turn = _angle_about(pivot, rest[:3, :3] @ axis, direction, _ACROSS)
        if turn is None and not slides[joint - 1 : joint + 1].any():
            turn = _angle_about(pivot, rest[:3, 3], point, _APART)
        guess = guess.with_values(layout.turns[joint - 1 : joint], turn or 0.0)
        turned = motion(pivot, turn or 0.0)[:3, :3]
        point, direction = point @ turned, direction @ turned
    wanted = direction @ rest[:3, :3]
    if wanted @ axis < -0.5:
        return None
    normal = np.cross(axis, wanted)
    tilt = normal / np.sinc(np.arctan2(np.linalg.norm(normal), wanted @ axis) / np.pi)
    guess = guess.with_values(layout.tilts[joint], tilt @ guess.bases[joint + 1, :, :2])
    if slides[joint]:
        return guess
    shift = point - rest[:3, 3]
    return guess.with_values(layout.shifts[joint], shift - direction * (shift @ direction))


def _angle_about(axis: Floats, start: Floats, end: Floats, least: float) -> float | None:
    start, end = start - axis * (axis @ start), end - axis * (axis @ end)
    if min(np.linalg.norm(start), np.linalg.norm(end)) < least:
        return None
    return float(np.arctan2(axis @ np.cross(start, end), start @ end))


def _rooted(guess: Guess) -> Guess:
    """With the first link's turn and slide handed to the tracker's frame."""
    layout, axis = guess.layout, guess.axes[0]
    shift = guess.values[layout.shifts[1]]
    slide = shift if layout.arm.prismatic[0] else axis * (axis @ shift)
    first = guess.chain.origins[0] @ motion(slide, 1.0, prismatic=True)
    tracker = guess.rests[1] @ np.linalg.inv(first) @ guess.tracker_pose
    guess = guess.with_values(layout.shifts[1], shift - slide).with_values(layout.mounts[1], 0.0)
    return guess.with_tracker(tracker)


def _with_points_at(guess: Guess, points: Floats) -> Guess:
    layout = guess.layout
    in_link = np.linalg.solve(_frames(guess)[-1], points)[:3].T - layout.arm.tip_pose[:3, 3]
    return guess.with_values(layout.points, in_link[: len(layout.points)] @ guess.hand_basis)
