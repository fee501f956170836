"""The ways in which a real arm and its tracker differ from a URDF."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace

import numpy as np
from scipy.spatial.transform import Rotation

from sure_reach.arm.description import Arm
from sure_reach.arm.poses import inverse, motion
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.kinematics import gravity_loads
from sure_reach.errors import SureReachError
from sure_reach.simulation.masses import plausible_masses

TRACKER_FRAME, CAMERA_FRAME, TAG_FRAME = "tracker", "camera", "tag"
_OUTLIER_SPREAD = 0.1


@dataclass(frozen=True, eq=False)
class Imperfections:
    """All are off by default. Units are metres, radians and seconds.

    Joints' values are angles, and a prismatic joint gets 0.1 m for each radian.
    """

    # What `true_body` builds into the body:
    turn_error: float = 0.0  # of each joint's frame: the standard deviation about each axis
    shift_error: float = 0.0  # the same along each axis
    flipped: tuple[str, ...] = ()  # joints that move the other way
    zero_errors: Mapping[str, float] = field(default_factory=dict)  # by joint
    length_errors: Mapping[str, float] = field(default_factory=dict)  # of the link before a joint
    marker_offset: tuple[float, float, float] = (0.0, 0.0, 0.0)  # from the tip; it is the hand
    marker: Floats | None = None  # the pose, in the hand's frame, of a marker beside the hand
    gain_error: float = 0.0  # the share by which each joint with limits moves too far or short
    backlash: float = 0.0  # its full width
    sag: float = 0.0  # of the hand, where it is worst
    lag: float = 0.0  # of the tracker
    tracker_pose: Floats | None = None  # a fixed camera's frame, in which it reports
    camera_on_hand: bool = False  # then `marker` is the camera's pose, and `tracker_pose` the tag's
    scale_error: float = 0.0  # the share by which the tracker's lengths are too long
    # What `babble` and `SimulatedArm` add as they run:
    noise: float = 0.0  # the tracker's standard deviation along each axis
    turn_noise: float | None = None  # the same about each axis; None records no orientations
    view_angle: float = 0.0  # how far the line of sight may be off the marker's z axis; 0 for any
    outliers: float = 0.0  # the share of tracker samples that are off by centimetres
    dropouts: float = 0.0  # the share of tracker samples that are lost
    encoder_step: float = 0.0
    deadband: float = 0.0  # how far short of its setpoint a motor stops
    steady_offset: float = 0.0  # how far past it

    def __post_init__(self) -> None:
        for item in fields(self):
            value = getattr(self, item.name)
            most = 1.0 if item.name in ("outliers", "dropouts", "gain_error") else np.inf
            least = {"steady_offset": -np.inf, "scale_error": -0.5}.get(item.name, 0.0)
            if item.type in (float, float | None) and not least <= (value or 0.0) < most:
                raise SureReachError(
                    f"{item.name} must be at least {least:g} and below {most:g}, not {value:g}."
                )
        if self.camera_on_hand and self.tracker_pose is None:
            raise SureReachError("A camera on the hand needs a tracker_pose, which is its tag's.")

    @property
    def is_tracker_random(self) -> bool:
        return bool(self.noise or self.turn_noise or self.outliers or self.dropouts)


PERFECT = Imperfections()


def true_body(arm: Arm | Body, imperfections: Imperfections = PERFECT, seed: int = 0) -> Body:
    """The body that an arm with these faults really has. Given a body, it adds them to that."""
    body = arm if isinstance(arm, Body) else Body.as_described(arm)
    rng = np.random.default_rng(seed)
    body = _misbuilt(_sagging(body, imperfections.sag, rng), imperfections, rng)
    signs = rng.choice([-1.0, 1.0], len(body.backlash)) * ~body.arm.continuous
    return replace(
        _tracked(body, imperfections),
        chain=body.chain._replace(gains=body.chain.gains * (1 + imperfections.gain_error * signs)),
        backlash=body.backlash + imperfections.backlash * body.arm.joint_scales,
    )


def _tracked(body: Body, faults: Imperfections) -> Body:
    if faults.tracker_pose is not None:
        frame = TAG_FRAME if faults.camera_on_hand else TRACKER_FRAME
        body = replace(body, tracker_frame=frame, tracker_pose=faults.tracker_pose)
    if faults.camera_on_hand:
        body = replace(body, camera_frame=CAMERA_FRAME, marker=body.chain.hand)
    if faults.marker is not None:
        body = replace(body, marker=body.chain.hand @ faults.marker)
    scale = body.tracker_scale * (1 + faults.scale_error)
    return replace(body, tracker_lag=body.tracker_lag + faults.lag, tracker_scale=scale)


def _misbuilt(body: Body, faults: Imperfections, rng: np.random.Generator) -> Body:
    arm, origins, axes = body.arm, body.chain.origins.copy(), body.chain.axes.copy()
    for name, extra in faults.length_errors.items():
        index = arm.joint_index(name)
        link = origins[index, :3, 3]
        length = np.linalg.norm(link)
        link += extra * (link / length if length > 1e-6 else origins[index, :3, :3] @ axes[index])
    for name, zero in faults.zero_errors.items():
        index = arm.joint_index(name)
        origins[index] @= motion(axes[index], zero, arm.prismatic[index])
    axes[[arm.joint_index(name) for name in faults.flipped]] *= -1
    turns = Rotation.from_rotvec(rng.normal(0, faults.turn_error, axes.shape))
    origins[:, :3, :3] = origins[:, :3, :3] @ turns.as_matrix()
    origins[:, :3, 3] += rng.normal(0, faults.shift_error, axes.shape)
    hand = body.chain.hand.copy()
    hand[:3, 3] += hand[:3, :3] @ faults.marker_offset
    return replace(body, chain=body.chain._replace(origins=origins, axes=axes, hand=hand))


def _sagging(body: Body, sag: float, rng: np.random.Generator) -> Body:
    """Joints that carry less are softer, as they are built lighter."""
    softness = rng.uniform(0.5, 1.5, len(body.backlash)) * body.arm.joint_scales
    postures = body.arm.random_postures(500, rng)
    if not sag:
        return body
    masses, centres = plausible_masses(body)
    chain = body.chain._replace(masses=masses, mass_centres=centres)
    loads = np.abs([gravity_loads(chain, frames) for frames in body.segment_poses(postures)]).max(0)
    if loads.max() < 1e-6:  # a level, planar arm
        return body
    trial = 1e-4 * softness / (loads + 0.1 * loads.max())
    soft = replace(body, chain=chain._replace(compliances=chain.compliances + trial))
    stiff = replace(body, chain=chain)
    drop = np.linalg.norm(soft.hand_position(postures) - stiff.hand_position(postures), axis=1)
    compliances = chain.compliances + trial * sag / max(drop.max(), 1e-9)
    return replace(body, chain=chain._replace(compliances=compliances))


def encoder_readings(positions: Floats, body: Body, imperfections: Imperfections) -> Floats:
    steps = imperfections.encoder_step * body.arm.joint_scales
    return np.round(positions / steps) * steps if imperfections.encoder_step else positions


def tracker_samples(
    markers: Floats, body: Body, imperfections: Imperfections, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Positions and quaternions as the tracker reports them, with NaN where it lost the marker.

    `markers` are the (count, 4, 4) true poses of the marker, or of the camera on the hand.
    """
    poses = markers if body.tracker_pose is None else inverse(body.tracker_pose) @ markers
    sights = -np.einsum("nji,nj->ni", poses[:, :3, :3], poses[:, :3, 3])
    askew = np.arctan2(np.hypot(sights[:, 0], sights[:, 1]), sights[:, 2])
    poses = inverse(poses) if body.camera_frame else poses
    seen = body.tracker_scale * poses[:, :3, 3] + rng.normal(0, imperfections.noise, sights.shape)
    wild = rng.random(len(seen)) < imperfections.outliers
    seen[wild] += rng.normal(0, _OUTLIER_SPREAD, (wild.sum(), 3))
    lost = rng.random(len(seen)) < imperfections.dropouts
    lost |= askew > (imperfections.view_angle or np.inf)
    turns = Rotation.from_matrix(poses[:, :3, :3])
    if imperfections.turn_noise:
        turns *= Rotation.from_rotvec(rng.normal(0, imperfections.turn_noise, sights.shape))
    orientations = turns.as_quat()
    seen[lost] = orientations[lost] = np.nan
    return seen, orientations
