"""The postures in which a hand can hold the tip in a dent, and where else a dent could be."""

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arrays import Bools, Floats
from sure_reach.body.body import Body
from sure_reach.calibration.comparison import Comparison
from sure_reach.calibration.guess import Guess
from sure_reach.calibration.layout import Layout
from sure_reach.calibration.touch_screening import touch_samples
from sure_reach.calibration.touching.rests import separation
from sure_reach.errors import SureReachError
from sure_reach.geometry.ik import IK
from sure_reach.task.targets.hand import HandTarget

_TILT = 0.8  # radians by which the tool can lean in a dent
_SWING = 1.2  # radians to each side, of a joint
_TRIES = 2000
_LEVEL = 0.02  # of the arm's length
_PLAY = 0.0005  # of the arm's length; a planar arm that is built askew needs some
_HIGHEST, _NEAREST = 0.3, 0.25  # of the arm's length: above the first dent, and from the base


def free_directions(arm: Arm) -> tuple[int, list[str]]:
    """In how many ways the arm can move with its tip held, and the joints that only spin the tip.

    Those are not counted. Raises if there is no other way.
    """
    layout = Layout(arm, is_tracked=False, spot_names=("",))
    postures = arm.random_postures(20, np.random.default_rng(0))
    samples = touch_samples(layout, postures, np.zeros(len(postures), np.int64))
    is_idle = Comparison(Guess.as_described(layout), samples).idle_joints()
    steps = 1e-6 * np.eye(len(is_idle))[~is_idle]
    body, names = Body.as_described(arm), np.array(arm.joint_names)[is_idle].tolist()
    motions = body.hand_position(postures[:, None] + steps) - body.hand_position(postures)[:, None]
    count = len(steps) and len(steps) - int(np.linalg.matrix_rank(motions, 1e-10).max())
    if not count:
        spin = (
            f" If a probe sticks out beside the axis of {''.join(names[-1:])}, name it with --tip."
        )
        raise SureReachError(
            f"The {len(steps)} joints that move {arm.tip} cannot move while it is held in a dent, "
            "so touches show nothing of this arm. It needs a tag or a tracker." + spin * bool(names)
        )
    return count, names


def postures_in_dent(body: Body, held: Floats, count: int, rng: np.random.Generator) -> Floats:
    """At most `count`, around the (postures, joints) in which the tip has been `held` there."""
    arm, target = body.arm, HandTarget(body.hand_position(held).mean(axis=0))
    lower, upper = np.minimum(arm.lower, held.min(axis=0)), np.maximum(arm.upper, held.max(axis=0))
    attempts = IK(body, target.region(body), lower, upper).attempt(
        _around(arm, held, 3 * count, rng)
    )
    found = attempts.within(np.array([_PLAY * arm.length, np.inf]))
    is_near = separation(arm, found[:, None], held).min(axis=1) <= _SWING
    return found[is_near & _leans_like(body, found, held, _TILT)][:count]


def other_dents(
    body: Body, held: Floats, count: int, is_level: bool, rng: np.random.Generator
) -> Floats:
    """A posture for each of at most `count`: on this dent's table or, unless level, on a block."""
    arm = body.arm
    postures = _around(arm, held, _TRIES, rng).clip(arm.lower, arm.upper)
    tips, table = body.hand_position(postures), body.hand_position(held)[:, 2].mean()
    heights = (tips[:, 2] - table) / arm.length
    reaches = np.linalg.norm((tips - body.chain.origins[0, :3, 3])[:, :2], axis=1) / arm.length
    is_likely = (heights > -_LEVEL) & (heights < (_LEVEL if is_level else _HIGHEST))
    is_likely &= reaches > _NEAREST
    return postures[is_likely & _leans_like(body, postures, held, _TILT / 2)][:count]


def _around(arm: Arm, held: Floats, count: int, rng: np.random.Generator) -> Floats:
    swings = rng.uniform(-_SWING, _SWING, (count, len(arm.joints))) * arm.joint_scales
    return np.asarray(rng.choice(held, count) + swings)


def _leans_like(body: Body, postures: Floats, held: Floats, angle: float) -> Bools:
    """Seen from above, a dent is round, so each tool is turned to face away from the base."""
    usual = _leanings(body, held).mean(axis=0)
    return np.asarray(_leanings(body, postures) @ usual >= np.cos(angle) * np.linalg.norm(usual))


def _leanings(body: Body, postures: Floats) -> Floats:
    along = body.segment_poses(postures)[:, -1, :3, :3] @ Layout(body.arm).hand_basis[:, 2]
    x, y = (body.hand_position(postures) - body.chain.origins[0, :3, 3])[:, :2].T
    level = (along[:, 0] + 1j * along[:, 1]) * np.exp(-1j * np.arctan2(y, x))
    return np.column_stack([level.real, level.imag, along[:, 2]])
