"""How near the arm comes to the fastest movement that its limits allow, with default parameters.

**Free space.** Each move begins where the last ended, and goes to a random posture that a clear
straight way leads to. Every other target is that posture's hand pose instead. The joint that goes
furthest turns 0.1 to 0.5 rad in a short move, and 0.5 to 2.5 in a long one. The time runs from the
target to `reached`. The fastest move goes from rest to rest, to the posture at which the arm ended,
with no limit on jerk: the longest of each joint's own least time within its speed and acceleration,
and the hand's straight distance over its speed limit. No path or timing can beat that. The loop of
`sr.reach` and `sr.simulate` runs in simulated time, in which planning takes none. The nodes run in
real time, and get postures from another process. The bridge drives the tests' four-joint arm
through `stand_in_driver`, within its own lower limits. A `reached` is false if the simulated hand
then moves on by over 0.1 mm in 0.2 s, or is further off than the reported tolerance. Lagging
servos have 10 ms of delay and a time constant of 30 ms.

**Round obstacles.** Public problems are planned with the nodes' 2 cm of room, and timed as for
`plan --timed`. toppra, which does not limit jerk, gets the same path with its rounded corners, on
a grid of 5 mrad. The same limits are those on the joints' speed and acceleration, on the hand's
speed, and on the speed near obstacles: 50 ms of movement within the clearance, plus 3 cm/s. It is
also run with the joints' limits alone: on that path, and on its own cubic spline through the
planner's waypoints, which nothing checks for contact. The executor slows further where a jam
would do harm; it is run on lagging servos. The peaks are finite differences of postures 1 ms apart.
"""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import numpy as np

import sure_reach as sr
from benchmarks.table import Row, skipped
from support import arms, desk_arm, scenes
from support.rig import LIVE, Rig, Servo
from support.truth import Truth
from sure_reach.api.simulated_loop import SimulatedLoop
from sure_reach.body.body import Body
from sure_reach.body.model import Model
from sure_reach.control.bridge.vetting import Limits
from sure_reach.control.signals import Answer, Drive, DriveState, Settings
from sure_reach.control.speed_profile import MotionLimits
from sure_reach.control.trajectory import Trajectory
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.geometry.postures import resting_posture
from sure_reach.planners.choice import planner_of
from sure_reach.planners.pipeline import PREFERRED_ROOM
from sure_reach.task.task import Task

_TO_REACHED = "From target to `reached`, over the fastest move"
_OVER_TOPPRA = "A trajectory round obstacles, over toppra's"
_NAMES = {"panda": "Panda", "ur5": "UR5", "so101": "SO-101"}
_SIZES = {"short": (0.1, 0.5), "long": (0.5, 2.5)}
_GRID = 0.005
_FINE = 0.001  # seconds


def run(quick: bool) -> list[Row]:
    if not os.environ.get("SURE_REACH_DATA"):
        return [skipped(what, "SURE_REACH_DATA is unset") for what in (_TO_REACHED, _OVER_TOPPRA)]
    rows = [row for name in _NAMES for row in _simulated(name, 6 if quick else 16)]
    if find_spec("rclpy"):
        rows += _through_ros(4 if quick else 8)
    else:
        rows.append(skipped(f"{_TO_REACHED}, through the nodes", "needs the extra ros"))
    if not find_spec("toppra"):
        return [*rows, skipped(_OVER_TOPPRA, "needs the extra bench", "1.1")]
    return rows + [
        row for name in scenes.TIPS for row in _round_obstacles(name, 7 if quick else 28)
    ]


def _ratios(what: str, values, target: float | None = None, unit: str = "") -> Row:
    median, mean, high = np.median(values), np.mean(values), np.percentile(values, 95)
    measured = f"median {median:.2f}{unit}, mean {mean:.2f}, 95th percentile {high:.2f}"
    if target is None:
        return Row(what, measured)
    return Row(what, measured, f"median and mean {target}", bool(max(median, mean) <= target))


def _fastest(model: Model, truth: Truth, limits: Settings | Limits, start, end) -> float:
    speeds = np.minimum(limits.max_joint_speed, model.arm.max_speeds)
    most = np.minimum(limits.max_joint_acceleration, model.arm.max_accelerations)
    turns = np.abs(end - start)
    joints = np.where(
        turns > speeds**2 / most, turns / speeds + speeds / most, 2 * np.sqrt(turns / most)
    )
    hand = np.linalg.norm(truth.hand_position(end) - truth.hand_position(start))
    return max(joints.max(), hand / limits.max_hand_speed)


def _next_posture(rng: np.random.Generator, model: Model, start, size: str) -> np.ndarray:
    checker, arm = CollisionChecker(model.body), model.arm
    while True:
        way = rng.uniform(arm.lower, arm.upper) - start
        share = rng.uniform(*_SIZES[size]) / np.abs(way).max()
        if share <= 1 and checker.is_clear([start, start + share * way]):
            return start + share * way


def _simulated(name: str, count: int) -> Iterator[Row]:
    if name in scenes.TIPS:
        model, truth = scenes.model_of(name), scenes.truth_of(name)
    else:
        model = Model(Body.as_described(arms.public_arm(name)), "tree")
        truth = Truth(*arms.source(name))
    rng, loop, false = np.random.default_rng(0), SimulatedLoop(model, Settings(), None, None), 0

    def wait() -> np.ndarray:
        return np.array([(loop.cycle(), arm.hand_pose()[:3, 3])[1] for _ in range(10)])

    with loop.arm as arm:
        wait()
        for size in _SIZES:
            ratios = []
            for index in range(count):
                goal = _next_posture(rng, model, start := arm.posture(), size)
                target = scenes.pose_target(truth, goal) if index % 2 else sr.PostureTarget(goal)
                sent, reports = arm.time, []
                loop.executor.submit(sent, Answer(1, loop.planner.recall(target)))
                while not reports or reports[-1].state in LIVE:
                    answered, hand = arm.time, arm.hand_pose()[:3, 3]
                    reports += loop.cycle().reports
                assert reports[-1].state == "reached", reports[-1]
                ratios.append(
                    (answered - sent) / _fastest(model, truth, Settings(), start, arm.posture())
                )
                miss = np.linalg.norm(hand - truth.hand_position(goal))
                drift = np.linalg.norm(wait() - hand, axis=1).max()
                false += miss > reports[-1].tolerance or drift > 1e-4
            yield _ratios(f"{_TO_REACHED}: {_NAMES[name]}, {count} {size} moves", ratios, 1.3)
    yield Row(f"Falsely `reached`, of {_NAMES[name]}'s", str(false), "0", false == 0)
    if name == "so101":
        yield from _on_hobby_servos(model, truth, count)


def _on_hobby_servos(model: Model, truth: Truth, count: int) -> Iterator[Row]:
    servo = Servo(resting_posture(model.body), encoder_step=2 * np.pi / 4096)
    rng, rig = np.random.default_rng(0), Rig(model.body, planner_of(model, PREFERRED_ROOM), servo)
    for size in _SIZES:
        ratios = []
        for _ in range(count):
            sent, goal = rig.now, _next_posture(rng, model, start := servo.position, size)
            assert rig.reach(sr.PostureTarget(goal)).state == "reached"
            ratios.append((rig.now - sent) / _fastest(model, truth, Settings(), start, goal))
        yield _ratios(f"The same on lagging servos with 12-bit encoders, {size} moves", ratios)


def _through_ros(count: int) -> list[Row]:
    from support.hardware import Hardware, quiet_ros
    from support.stack import Stack

    with tempfile.TemporaryDirectory() as name, redirect_stdout(None):
        folder, panda, truth = Path(name), scenes.model_of("panda"), scenes.truth_of("panda")
        sr.save_model(panda, folder / "panda.npz")
        with quiet_ros() as ros:
            stack = Stack(ros, truth, folder / "panda.npz")
            moves = _Moves(ros.probe, panda, truth, Settings(), stack.posture)
            rows = moves.rows("Panda through the nodes", stack.go_to, count)
        urdf, model = desk_arm.write_model(folder)
        with quiet_ros() as ros:
            empty = {"scene_file": ""}
            bare = {"stand_in_driver": empty, "motor_controller": empty | {"floor": False}}
            (hardware := Hardware(ros, folder, model, **bare)).enable()
            desk, truth = sr.load_model(model), Truth(urdf, desk_arm.TIP)
            moves = _Moves(ros.probe, desk, truth, Limits(), np.array(desk_arm.START))
            return rows + moves.rows("through the bridge", hardware.go_to, count // 2 + 1)


class _Moves:
    """Through ROS, timed until the last report is received."""

    def __init__(self, probe, model: Model, truth: Truth, limits: Settings | Limits, start) -> None:
        from diagnostic_msgs.msg import DiagnosticStatus

        self._model, self._truth, self._limits, self._posture = model, truth, limits, start
        self._heard = probe.listen(DiagnosticStatus, "reach_status", convert=lambda _: time.time())
        self._rng = np.random.default_rng(0)
        probe.wait_for_discovery()

    def rows(self, what: str, go_to: Callable[[np.ndarray], None], count: int) -> list[Row]:
        self._ratio(go_to, "short")  # the first makes the publisher
        return [
            _ratios(
                f"{_TO_REACHED}: {what}, {count} {size} moves",
                [self._ratio(go_to, size) for _ in range(count)],
                1.3,
            )
            for size in _SIZES
        ]

    def _ratio(self, go_to: Callable[[np.ndarray], None], size: str) -> float:
        start = self._posture
        self._posture = _next_posture(self._rng, self._model, start, size)
        sent = time.time()
        go_to(self._posture)
        time.sleep(self._rng.uniform(0.2, 0.3))  # so the next begins at any phase of the cycles
        fastest = _fastest(self._model, self._truth, self._limits, start, self._posture)
        return (self._heard[-1] - sent) / fastest


def _round_obstacles(name: str, count: int) -> list[Row]:
    model, problems, found = scenes.model_of(name), scenes.problems_of(name), []
    body, planner = model.body, planner_of(model, PREFERRED_ROOM)
    limits = MotionLimits.of(model.arm, Settings(), Drive(DriveState.ENABLED))
    for index in np.linspace(0, len(problems) - 1, count).astype(int):
        problem = problems[index]
        target, checker = sr.PostureTarget(problem.goal), CollisionChecker(body, problem.obstacles)
        task = Task.of(model.arm, problem.start, problem.obstacles)
        path = planner.plan(problem.start, planner.recall(target), task).path
        for period in (_FINE, Settings.period):
            began, trajectory = time.process_time(), Trajectory(body, limits, period, path[0])
            trajectory.extend(path, checker)
            points, spent = trajectory.in_full(), time.process_time() - began
            if period == _FINE:
                peaks = _peaks(points.postures, limits)
        rig = Rig(body, planner, Servo(problem.start))
        assert rig.reach(target, *problem.obstacles).state == "reached"
        moving = np.count_nonzero(rig.speeds().any(axis=1)) * Settings.period
        same, bare, spline = _toppra_times(trajectory.path, limits, checker)
        ratios = points.times[-1] / np.array([same, bare, spline])
        found.append((*ratios, moving / bare, 1000 * spent, *peaks))
    same, bare, spline, executed, spent, *peaks = np.array(found).T
    peaks = np.max(peaks, axis=1)
    return [
        _ratios(f"{_OVER_TOPPRA} on the same path and limits: {_NAMES[name]}, {count}", same, 1.1),
        _ratios("Over toppra's with the joints' limits alone", bare),
        _ratios("The same, with toppra on its spline through the waypoints", spline),
        _ratios("As the executor runs it, over toppra's with the joints' limits alone", executed),
        Row(
            "Its peak speed, acceleration and jerk, over their limits",
            f"{', '.join(f'{peak:.3f}' for peak in peaks)}; "
            f"the jerk limit is {Settings.max_joint_jerk:g} rad/s³",
            "1",
            bool(peaks.max() <= 1),
        ),
        _ratios("Processor time to round and time the path", spent, unit=" ms"),
    ]


def _peaks(postures: np.ndarray, limits: MotionLimits) -> list[float]:
    return [
        (np.abs(np.diff(postures, order, axis=0)) / _FINE**order / most).max()
        for order, most in enumerate((limits.speeds, limits.accelerations, limits.jerks), start=1)
    ]


def _toppra_times(path, limits: MotionLimits, checker: CollisionChecker) -> list[float]:
    """With all limits, with the joints' alone, and with those on a spline."""
    import toppra
    from toppra import constraint

    class Rounded(toppra.interpolator.AbstractGeometricPath):
        dof = path.waypoints.shape[1]

        def __init__(self, begin: float, end: float) -> None:
            self._interval = np.array([begin, end - 1e-12])

        @property
        def path_interval(self) -> np.ndarray:
            return self._interval

        def __call__(self, at, order: int = 0) -> np.ndarray:
            rows = (path.postures_at, path.tangents_at, path.bends_at)[order](np.atleast_1d(at))
            return rows if np.ndim(at) else rows[0]

    def duration(way, has_all_limits: bool = False) -> float:
        begin, end = way.path_interval
        grid = np.linspace(begin, end, int((end - begin) / _GRID) + 3)
        bounds = [
            constraint.JointVelocityConstraint(limits.speeds),
            constraint.JointAccelerationConstraint(limits.accelerations),
        ]
        if has_all_limits:
            tangents = way(grid, 1)
            most = _path_speeds(checker, limits.hand_speed, way(grid), tangents)
            by_place = dict(zip(grid, most[:, None] * np.abs(tangents) + 1e-9, strict=True))
            bounds.append(
                constraint.JointVelocityConstraintVarying(
                    lambda at: np.outer(by_place.get(at, limits.speeds), [-1, 1])
                )
            )
        solver = toppra.algorithm.TOPPRA(bounds, way, gridpoints=grid, solver_wrapper="seidel")
        speeds = solver.compute_parameterization(0, 0)[1]
        return (2 * np.diff(grid) / (speeds[1:] + speeds[:-1])).sum()

    between_stops = [Rounded(*ends) for ends in pairwise(path.marks[path.radii == 0])]
    return [
        sum(duration(way, True) for way in between_stops),
        sum(duration(way) for way in between_stops),
        duration(toppra.SplineInterpolator(path.marks, path.waypoints)),
    ]


def _path_speeds(checker: CollisionChecker, hand_speed: float, postures, tangents) -> np.ndarray:
    """The most that the hand's speed and the obstacles allow, as the manual gives the rule."""
    nudged, body = np.array([postures, postures + 1e-6 * tangents]), checker.body
    points = [body.segment_poses(nudged)[..., :3, 3], body.hand_position(nudged)[:, :, None]]
    rates = np.linalg.norm(np.diff(np.concatenate(points, axis=2), axis=0)[0], axis=2) / 1e-6
    near = 0.03 + checker.obstacle_clearance(postures).clip(0.0) / 0.05
    return np.minimum(hand_speed / rates[:, -1], near / rates.max(axis=1))
