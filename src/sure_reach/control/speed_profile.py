"""How fast each stretch of a path may be taken, and the quickest movement within that.

A joint's acceleration is q' s̈ + q'' ṡ², for the distance s along the path q. On a stretch, q'' is
constant and q' is linear, so a limit that holds for the extremes of q' and ṡ² holds throughout.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arm.joint_limits import max_jerks
from sure_reach.arm.muscles import muscle_gains
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.control.path import BlendedPath
from sure_reach.control.signals import Drive, Settings
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.kernels import kernel

_STRETCH = 0.04  # the longest stretch with one speed limit
_TURN_STEP = 0.1  # and the most that the tangent changes within one
_HEADROOM = 0.99  # of each limit
# The share of the accelerations that a corner may use, by how far apart its two directions are. The
# rest is for a stop. With less, a sharp corner would take longer than stopping in it.
_TURNS, _BEND_SHARES = (0.5, 1.0), (0.7, 0.92)
_LEFT = 0.03  # of them, which even a corner that is taken too fast leaves for braking
_HAIR = 1e-10  # distances that differ by less are the same
_PIECES = 10  # for each stretch, which is more than a glide needs
_STEADY = 0.04  # seconds
_CREEP = 0.03  # m/s, with no clearance at all
_STRAY_TIME = 0.05  # the arm is taken to stray by as much as it moves in this many seconds
_JOINT_STRAY_TIME = 0.01  # the same for one joint against the others, which share most of it


@dataclass(frozen=True, eq=False)
class MotionLimits:
    """The strictest of the URDF's, the user's and the drive's limits."""

    speeds: Floats
    accelerations: Floats
    jerks: Floats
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
            np.minimum(scales * settings.max_joint_jerk, max_jerks(arm)),
            min(settings.max_hand_speed, drive.max_hand_speed),
        )


class SpeedProfile(NamedTuple):
    """In the path's distance and seconds. All but `knots` have a row for each stretch."""

    knots: Floats
    tangents: Floats  # (stretches, joints), at its start
    bends: Floats  # (stretches, joints)
    allowed: Floats  # (stretches, joints), accelerations
    top_speeds: Floats
    exit_speeds: Floats  # the most from which all later limits can still be met
    brakings: Floats  # a deceleration that is possible at any speed that does not pass those two


def profile_of(
    path: BlendedPath, body: Body, limits: MotionLimits, checker: CollisionChecker | None
) -> SpeedProfile:
    """The path must have a length. With no checker, clearance sets no limit."""
    knots = _knots(path)
    halves = np.diff(knots)[:, None] / 2
    middles = knots[:-1] + halves[:, 0]
    bends, (shares, as_timed) = path.bends_at(middles), path.speeds_at(middles).T
    entries = path.tangents_at(middles) - halves * bends
    exits = entries + 2 * halves * bends
    # The two stretches at a knot share its tangent, unless the arm stops there.
    stops = np.flatnonzero(np.isin(knots[1:], path.marks[path.radii == 0]))
    at_exits = np.arange(1, len(knots))
    at_exits[stops] = len(middles) + np.arange(len(stops))
    postures = path.postures_at(np.append(knots[:-1], knots[stops + 1]))
    tangents = np.vstack([entries, exits[stops]])
    point_rates = _point_rates(body, postures, tangents)
    if limits.offset is not None:
        point_rates = point_rates.clip(_point_rates(body, postures + limits.offset, tangents))
    allowed = _HEADROOM * shares[:, None] * limits.accelerations
    with np.errstate(divide="ignore"):
        at_points = _HEADROOM * np.minimum(
            limits.hand_speed / point_rates[:, -1], (limits.speeds / np.abs(tangents)).min(axis=1)
        )
        used = np.interp(path.turns_at(middles), _TURNS, _BEND_SHARES)
        in_bends = np.sqrt(used * (allowed / np.abs(bends)).min(axis=1))
        top_speeds = shares * np.minimum(at_points[: len(middles)], at_points[at_exits])
        top_speeds = np.min([top_speeds, in_bends, as_timed], axis=0)
        if checker is not None:
            wanted = np.append(top_speeds, np.zeros(len(stops)))
            wanted[at_exits] = np.maximum(wanted[at_exits], top_speeds)
            safe = speeds_for_clearance(
                checker, postures, tangents, point_rates.max(axis=1), wanted
            )
            top_speeds = np.min([top_speeds, safe[: len(middles)], safe[at_exits]], axis=0)
    exit_speeds = np.minimum(top_speeds, np.append(top_speeds[1:], 0.0))
    exit_speeds[stops] = 0.0
    brakings = np.empty(len(middles))
    profile = SpeedProfile(knots, entries, bends, allowed, top_speeds, exit_speeds, brakings)
    _plan_braking(profile)
    return profile


def can_keep_to(profile: SpeedProfile, distance: float, speed: float) -> bool:
    """Whether an arm that comes in at this speed can brake for what lies ahead."""
    at = stretch_at(profile, distance)
    braking = 2 * profile.brakings[at] * (profile.knots[at + 1] - distance)
    most = min(profile.top_speeds[at], np.hypot(profile.exit_speeds[at], braking**0.5))
    return bool(speed <= most + 1e-9)


def stretch_at(profile: SpeedProfile, distance: float) -> int:
    return int(profile.knots[1:-1].searchsorted(distance, side="right"))


def _knots(path: BlendedPath) -> Floats:
    begins, ends = path.marks - path.radii, path.marks + path.radii
    steps = np.ceil(path.turns_at(path.marks) / _TURN_STEP)
    cuts = np.arange(2 / _TURN_STEP) / steps.clip(1)[:, None]
    in_corners = (begins[:, None] + 2 * path.radii[:, None] * cuts)[cuts < 1]
    # A fixed raster keeps the limits of a stretch the same when the path is cut or continued.
    raster = np.arange(0.0, path.length, _STRETCH)
    knots = np.unique(np.concatenate([in_corners, ends, path.marks, raster]).clip(0.0, path.length))
    stops = np.isin(knots, path.marks[path.radii == 0])
    is_apart = np.diff(knots, append=np.inf) > 10 * _HAIR
    is_apart[1:] &= ~stops[:-1] | (np.diff(knots) > 10 * _HAIR)
    return knots[stops | is_apart]


def _point_rates(body: Body, postures: Floats, tangents: Floats) -> Floats:
    """Metres per unit of distance, of each joint's origin and, last, of the hand."""
    nudge = 1e-6
    poses = body.segment_poses([postures, postures + nudge * tangents])
    hands = poses[:, :, -1:] @ body.chain.hand
    points = np.concatenate([poses, hands], axis=2)[..., :3, 3]
    return np.linalg.norm(points[1] - points[0], axis=-1) / nudge


@kernel()
def _most_change(profile: SpeedProfile, at: int, sign: float, low: float, high: float) -> float:
    """The acceleration, or with a `sign` of -1 the deceleration, that all of a stretch allows.

    It holds for squared speeds from `low` to `high`.
    """
    length, most = profile.knots[at + 1] - profile.knots[at], np.inf
    for joint in range(profile.bends.shape[1]):
        bend, allowed = profile.bends[at, joint], profile.allowed[at, joint]
        for end in range(2):
            tangent = profile.tangents[at, joint] + end * length * bend
            pull = bend if sign * tangent > 0 else -bend
            spare = max(allowed - pull * (high if pull > 0 else low), _LEFT * allowed)
            most = min(most, spare / abs(tangent))
    return most


@kernel()
def _plan_braking(profile: SpeedProfile) -> None:
    """From the end backwards, fill in the brakings and lower the exit speeds to match."""
    entry = 0.0
    for at in range(len(profile.brakings) - 1, -1, -1):
        twice = 2 * (profile.knots[at + 1] - profile.knots[at])
        profile.exit_speeds[at] = last = min(profile.exit_speeds[at], entry)
        high = last * last + twice * _most_change(profile, at, -1.0, 0.0, 0.0)
        high = min(high, profile.top_speeds[at] * profile.top_speeds[at])
        profile.brakings[at] = braking = _most_change(profile, at, -1.0, 0.0, high)
        entry = np.sqrt(last * last + twice * braking)


def glide(
    profile: SpeedProfile,
    distance: float,
    speed: float,
    pace: float,
    cruise: float,
    stop_at: float,
    waits: tuple[float, float],
) -> Floats:
    """Go at `pace` times the top speed for `cruise` seconds, then brake to rest.

    It rests no further on than `stop_at`, if it still can. It then slows early enough to hold a
    speed for `_STEADY` seconds, so that a `stop_at` that moves on cycle by cycle makes no judder.
    At a sharp corner it `waits`: the first of these seconds if it stands there now, or the second.

    Returns a row for each piece of constant acceleration, and a last one for the rest after them:
    its time, distance, speed, acceleration and stretch.
    """
    first = stretch_at(profile, distance)
    braking, steady = 1.0, np.inf
    if stop_at < np.inf:
        leeway = stop_at - distance
        braking = _braking_within(profile, slice(first, stretch_at(profile, stop_at) + 1), leeway)
        lull = braking * _STEADY
        steady = np.sqrt(lull**2 + 2 * braking * leeway) - lull
    pieces = np.empty((_PIECES * (len(profile.brakings) - first), 5))
    state = (distance, speed, float(pace), steady, cruise, stop_at, braking, *waits)
    return pieces[: _fill_glide(profile, first, *state, pieces)]


def _braking_within(profile: SpeedProfile, stretches: slice, leeway: float) -> float:
    """A deceleration for all of them. Bends leave more at the low speed of a short leeway."""
    tangents, bends = profile.tangents[stretches], profile.bends[stretches]
    lengths = (profile.knots[1:][stretches] - profile.knots[stretches])[:, None]
    rates = np.abs([tangents, tangents + lengths * bends]).max(axis=0) + 2 * leeway * np.abs(bends)
    slowly = 1 / (rates / profile.allowed[stretches]).max()
    return float(max(profile.brakings[stretches].min(), slowly))


@kernel()
def _fill_glide(  # noqa: C901
    profile: SpeedProfile,
    at: int,
    distance: float,
    speed: float,
    pace: float,
    steady: float,
    cruise: float,
    stop_at: float,
    stop_braking: float,
    wait: float,
    full_wait: float,
    rows: Floats,
) -> int:
    """Against distance, each piece and each bound is a straight line in the squared speed."""
    time, last = 0.0, len(profile.brakings) - 1
    for row in range(len(rows)):
        while at < last and distance >= profile.knots[at + 1] - _HAIR:
            at += 1
        left, square = profile.knots[at + 1] - distance, speed * speed
        wanted = min(pace * profile.top_speeds[at], steady) if time < cruise else 0.0
        rows[row, 0], rows[row, 1], rows[row, 2] = time, distance, speed
        rows[row, 3], rows[row, 4] = 0.0, at
        if speed == 0 and (wanted == 0 or min(left, stop_at - distance) <= _HAIR):
            return row + 1
        is_sharp = at == 0 or profile.exit_speeds[at - 1] == 0
        if speed == 0 and wait > 0 and is_sharp and distance <= profile.knots[at] + _HAIR:
            time, wait = time + wait, 0.0
            continue
        # The distances that it may go before it must brake: for the stretch's exit, and to stop.
        braking, exit_speed = profile.brakings[at], profile.exit_speeds[at]
        to_exit = left - (square - exit_speed * exit_speed) / (2 * braking)
        to_stop = stop_at - distance - square / (2 * stop_braking)
        if speed > wanted or min(to_exit, to_stop) < -_HAIR:
            change = -_most_change(profile, at, -1.0, 0.0, square)
        elif min(to_exit, to_stop) <= _HAIR:
            change = -max(braking * (to_exit <= _HAIR), stop_braking * (to_stop <= _HAIR))
        elif speed < wanted:
            high = square + 2 * left * _most_change(profile, at, 1.0, square, square)
            change = _most_change(profile, at, 1.0, square, min(high, wanted * wanted))
        else:
            change = 0.0
        way = left
        for spare, rate in ((to_exit, braking), (to_stop, stop_braking)):
            if abs(spare) > _HAIR and spare * (rate + change) > 0:
                way = min(way, spare * rate / (rate + change))
        aim = wanted if speed > wanted or change > 0 else 0.0
        if change != 0 and (aim * aim - square) / (2 * change) <= way + _HAIR:
            way, new_speed = (aim * aim - square) / (2 * change), aim
        else:
            new_speed = np.sqrt(square + 2 * change * way)
        seconds = 2 * way / (speed + new_speed)
        if time < cruise < time + seconds:
            new_speed = speed + change * (cruise - time)
            time, way = cruise, (speed + new_speed) / 2 * (cruise - time)
        else:
            time += seconds
        rows[row, 3], distance, speed, wait = change, distance + way, new_speed, full_wait
        if way >= left - 2 * _HAIR:
            distance, speed = profile.knots[at + 1], speed if at < last else 0.0
    raise RuntimeError("A glide has too many pieces.")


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
