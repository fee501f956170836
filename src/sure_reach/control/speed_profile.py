"""How fast each stretch of a path may be taken, and movement within that."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arm.muscles import muscle_gains
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.control.path import BlendedPath
from sure_reach.control.signals import Drive, Settings
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.kernels import kernel

_STRETCH = 0.04  # the longest stretch with one speed limit
_HEADROOM = 0.95  # of each limit, for what changes within a stretch or a tick
# The share of the accelerations that a corner may use, by how far apart its two directions are. At
# half, a sharp one would take longer than a stop.
_TURNS, _BEND_SHARES = (0.5, 1.0), (0.5, 0.92)
_LEFT = 0.03  # of them, which such a corner leaves for braking
_TICK = 2.5e-4  # seconds
_STEADY = 0.06  # seconds
_CREEP = 0.03  # m/s, with no clearance at all
_STRAY_TIME = 0.05  # the arm is taken to stray by as much as it moves in this many seconds
_JOINT_STRAY_TIME = 0.01  # the same for one joint against the others, which share most of it


@dataclass(frozen=True, eq=False)
class MotionLimits:
    """The strictest of the URDF's, the user's and the drive's limits."""

    speeds: Floats
    accelerations: Floats
    hand_speed: float
    offset: Floats | None = None  # of the setpoint, at which a bridge measures the hand's speed

    @classmethod
    def of(cls, arm: Arm, settings: Settings, drive: Drive) -> "MotionLimits":
        scales = arm.joint_scales
        speeds = scales * min(settings.max_joint_speed, drive.max_joint_speed)
        accelerations = scales * min(settings.max_joint_acceleration, drive.max_joint_acceleration)
        one_full_step_a_cycle = muscle_gains(arm) / settings.period
        return cls(
            np.min([speeds, arm.max_speeds, one_full_step_a_cycle], axis=0),
            np.minimum(accelerations, arm.max_accelerations),
            min(settings.max_hand_speed, drive.max_hand_speed),
        )


class SpeedProfile(NamedTuple):
    """Per stretch, in the path's distance and seconds."""

    ends: Floats
    top_speeds: Floats
    accelerations: Floats  # what a bend leaves at the top speed
    exit_speeds: Floats  # the most from which all later limits can still be met
    reliefs: Floats  # and how much more it leaves, per squared speed below the top


def profile_of(
    path: BlendedPath, body: Body, limits: MotionLimits, checker: CollisionChecker | None
) -> SpeedProfile:
    """The path must have a length. With no checker, clearance sets no limit."""
    knots = _knots(path)
    lengths = np.diff(knots)
    inside = np.concatenate([knots[:-1] + lengths * 1e-3, knots[1:] - lengths * 1e-3])
    postures, tangents = path.postures_at(inside), path.tangents_at(inside)
    point_rates = _point_rates(body, postures, tangents)
    if limits.offset is not None:
        point_rates = point_rates.clip(_point_rates(body, postures + limits.offset, tangents))
    rates = np.abs(tangents).reshape(2, len(lengths), -1).max(axis=0)
    bends = np.abs(path.bends_at(knots[:-1] + lengths / 2))
    shares, as_timed = path.speeds_at(knots[:-1] + lengths / 2).T
    allowed = shares[:, None] * limits.accelerations
    with np.errstate(divide="ignore"):
        at_points = np.tile(shares, 2) * np.minimum(
            _HEADROOM * limits.hand_speed / point_rates[:, -1],
            (0.99 * limits.speeds / np.abs(tangents)).min(axis=1),
        )
        used = np.interp(path.turns_at(knots[:-1] + lengths / 2), _TURNS, _BEND_SHARES)
        in_bends = np.sqrt(used[:, None] * allowed / bends).min(axis=1)
        top_speeds = np.min([*at_points.reshape(2, -1), in_bends], axis=0)
        spare = _HEADROOM * allowed - bends * top_speeds[:, None] ** 2
        accelerations, full_speeds = (spare / rates).min(axis=1), top_speeds
        reliefs = ((_HEADROOM * allowed / rates).min(axis=1) - accelerations) / top_speeds**2
        # Clearance comes last: an obstacle may turn up when the arm is already at full speed.
        if checker is not None:
            for_clearance = speeds_for_clearance(
                checker, postures, tangents, point_rates.max(axis=1), at_points
            )
            top_speeds = np.min([*for_clearance.reshape(2, -1), top_speeds], axis=0)
    top_speeds = np.minimum(top_speeds, as_timed)
    accelerations = accelerations + reliefs * (full_speeds**2 - top_speeds**2)
    exits = np.minimum(top_speeds, np.append(top_speeds[1:], 0.0))
    exits[np.isin(knots[1:], path.marks[path.radii == 0])] = 0.0
    braking = np.cumsum(2 * _HEADROOM * accelerations * lengths)
    squared = np.minimum.accumulate((exits**2 + braking)[::-1])[::-1] - braking
    exits = np.sqrt(squared.clip(0.0))
    return SpeedProfile(knots[1:].copy(), top_speeds, accelerations, exits, reliefs)


def can_keep_to(profile: SpeedProfile, distance: float, speed: float) -> bool:
    """Whether an arm that comes in at this speed can brake for what lies ahead."""
    at = min(int(np.searchsorted(profile.ends, distance, side="right")), len(profile.ends) - 1)
    braking = 2 * profile.accelerations[at] * (profile.ends[at] - distance)
    return bool(
        speed <= min(profile.top_speeds[at], np.hypot(profile.exit_speeds[at], braking**0.5))
    )


def _knots(path: BlendedPath) -> Floats:
    joins = np.concatenate([path.marks - path.radii, path.marks + path.radii])
    # A fixed raster keeps the limits of a stretch the same when the path is cut or continued.
    raster = np.arange(0.0, path.length, _STRETCH)
    knots = np.unique(np.concatenate([joins, path.marks, raster]).clip(0.0, path.length))
    stops = np.isin(knots, path.marks[path.radii == 0])
    return knots[stops | (np.diff(knots, append=np.inf) > 1e-9)]


def _point_rates(body: Body, postures: Floats, tangents: Floats) -> Floats:
    """Metres per unit of distance, of each joint's origin and, last, of the hand."""
    nudge = 1e-6
    poses = body.segment_poses([postures, postures + nudge * tangents])
    hands = poses[:, :, -1:] @ body.chain.hand
    points = np.concatenate([poses, hands], axis=2)[..., :3, 3]
    return np.linalg.norm(points[1] - points[0], axis=-1) / nudge


@kernel()
def glide(
    profile: SpeedProfile,
    distance: float,
    speed: float,
    pace: float,
    cruise: float,
    stop_at: float,
    interval: float,
    count: int,
) -> Floats:
    """Go at `pace` times the top speed for `cruise` seconds, then brake to rest.

    It rests no further on than `stop_at`, if it still can. It then slows early enough to hold a
    speed for `_STEADY` seconds, so that a `stop_at` that moves on cycle by cycle makes no judder.

    Returns a row of distance and speed for now and after each `interval`, `count` at the most.
    """
    rows = np.empty((count + 1, 2))
    rows[0, 0], rows[0, 1] = distance, speed
    ticks = int(interval / _TICK) + 1
    tick, stretch, last = interval / ticks, 0, len(profile.ends) - 1
    first, final = np.searchsorted(profile.ends, np.array([distance, stop_at]))
    braking = _HEADROOM * profile.accelerations[min(first, last) : max(first, final) + 1].min()
    lull = braking * _STEADY
    steady = np.sqrt(lull**2 + 2 * braking * max(stop_at - distance, 0.0)) - lull
    for row in range(1, count + 1):
        for done in range((row - 1) * ticks, row * ticks):
            while stretch < last and distance >= profile.ends[stretch]:
                stretch += 1
            acceleration = profile.accelerations[stretch]
            left = max(profile.ends[stretch] - distance - speed * tick, 0.0)
            wanted = min(
                pace * profile.top_speeds[stretch] if done * tick < cruise else 0.0,
                np.sqrt(profile.exit_speeds[stretch] ** 2 + 2 * _HEADROOM * acceleration * left),
                np.sqrt(2 * braking * max(stop_at - distance - speed * tick, 0.0)),
                steady,
            )
            at_rest = acceleration + profile.reliefs[stretch] * profile.top_speeds[stretch] ** 2
            change = max(at_rest - profile.reliefs[stretch] * speed**2, _LEFT * at_rest) * tick
            new_speed = min(max(wanted, speed - change), speed + change)
            distance += (speed + new_speed) / 2 * tick
            speed = new_speed
            if distance >= profile.ends[last] - 1e-10:
                distance, speed = profile.ends[last], 0.0
        rows[row, 0], rows[row, 1] = distance, speed
        if speed == 0.0 and distance == rows[row - 1, 0]:
            return rows[: row + 1]
    return rows


def speeds_for_clearance(
    checker: CollisionChecker, postures: Floats, tangents: Floats, rates: Floats, speeds: Floats
) -> Floats:
    """`speeds` along the tangents, lowered where clearance is short.

    `rates` are the metres that the arm's fastest point moves per unit along each tangent.
    """
    clearance = checker.obstacle_clearance(postures, _STRAY_TIME * (speeds * rates).max()).clip(0.0)
    speeds = np.minimum(speeds, (_CREEP + clearance / _STRAY_TIME) / rates)
    strays = _JOINT_STRAY_TIME * speeds * rates
    clearance = checker.own_clearance(postures, strays.max()).clip(0.0)
    tight = np.flatnonzero(clearance < strays)
    if len(tight):
        steps = _JOINT_STRAY_TIME * speeds[tight, None] * tangents[tight]
        used = _own_clearance_used(checker, postures[tight], steps, clearance[tight])
        slowed = _CREEP / rates[tight] + speeds[tight] * clearance[tight] / used.clip(1e-9)
        speeds[tight] = np.minimum(speeds[tight], slowed)
    return speeds


def _own_clearance_used(
    checker: CollisionChecker, postures: Floats, steps: Floats, clearance: Floats
) -> Floats:
    """By each joint's step either way. Links that only turn past each other use none."""
    count = postures.shape[1]
    strayed = postures[:, None] + steps[:, None] * np.vstack([np.eye(count), -np.eye(count)])
    left = checker.own_clearance(strayed.reshape(-1, count), clearance.max()).reshape(-1, 2, count)
    return (clearance[:, None] - left.min(axis=1)).clip(0.0).sum(axis=1)
