"""From a cloud's raw points to a path, beside VAMP's filter, tree (CAPT) and plan.

The clouds are those of VAMP's own script for the public problems: 10,000 points on each obstacle,
with a radius of 2.5 mm. VAMP has its defaults, so it drops the points that are out of reach, and
thins the others to 2 cm. Its time is the sum of its own clocks in C++, with its simplification.
Ours is the wall time of `sr.terms.Cloud(points, radius)` and `sr.plan`, which keep every point.

Every seventh problem is tried, and counts if its ends are free for both. Paths are judged every
0.004 rad against all raw points, by code that shares nothing with the package.
"""

import os
import time
from importlib.util import find_spec

import numpy as np
from scipy.spatial import KDTree

import sure_reach as sr
from benchmarks.clouds import touches_points
from benchmarks.planning import NAMES, timed_plan
from benchmarks.table import Row, skipped
from support import scenes

_WHAT, _TARGET = "From raw points to a path", "half of VAMP's"
_SAMPLES, _FILTER_RADIUS = 10_000, 0.02  # as in VAMP's evaluate_mbm.py


def run(quick):
    if not os.environ.get("SURE_REACH_DATA"):
        return [skipped(_WHAT, "SURE_REACH_DATA is unset", _TARGET)]
    if not find_spec("vamp"):
        return [skipped(_WHAT, "VAMP is not installed", _TARGET)]
    return [row for name in NAMES for row in _rows(name, 35 if quick else 7)]


def _rows(name, stride):
    from vamp.constants import POINT_RADIUS

    model, truth, outcomes, counts = scenes.model_of(name), scenes.truth_of(name), [], []
    for problem in scenes.problems_of(name)[::stride]:
        if (found := _by_vamp(name, problem)) is None:
            continue
        points, *theirs = found
        ends = [problem.start, problem.goal]
        if sr.clearance(model, ends, [sr.terms.Cloud(points, POINT_RADIUS)]).min() <= 0:
            continue
        if not outcomes:
            _by_us(model, problem, points, POINT_RADIUS)  # which loads the kernels
        tree, both = KDTree(points, balanced_tree=False), []
        for path, seconds in _by_us(model, problem, points, POINT_RADIUS), theirs:
            touches = path is not None and touches_points(truth, path, tree, POINT_RADIUS)
            length = np.nan if path is None else scenes.length(path)
            both.append((1000 * seconds, path is not None, touches, length))
        outcomes.append(both)
        counts.append(len(points))
    times, solved, touching, lengths = np.array(outcomes, float).T
    ours, theirs = ([np.median(own), own.mean(), np.percentile(own, 95)] for own in times)
    ratios, lengths = np.divide(ours, theirs), lengths[:, solved.all(axis=0)].mean(axis=1)
    return [
        Row(
            f"{_WHAT}, {NAMES[name]}, a median of {np.median(counts):,.0f} points",
            "median {:.2f} ms, mean {:.2f}, 95% within {:.2f}; ".format(*ours)
            + "VAMP {:.2f}, {:.2f} and {:.2f}: ".format(*theirs)
            + "{:.2f}, {:.2f} and {:.2f} times".format(*ratios),
            f"{_TARGET}, in median and mean",
            ratios[:2].max() <= 0.5,
        ),
        Row(
            f"The paths of those {len(outcomes)} problems",
            f"{solved[0].sum():.0f} found, {touching[0].sum():.0f} touch, {lengths[0]:.2f} rad; "
            f"VAMP {solved[1].sum():.0f}, {touching[1].sum():.0f} and {lengths[1]:.2f}",
            "all found, none touch",
            solved[0].all() and not touching[0].any(),
        ),
    ]


def _by_us(model, problem, points, radius):
    began = time.perf_counter()
    cloud = sr.terms.Cloud(points, radius)
    path, _ = timed_plan(model, problem.start, sr.PostureTarget(problem.goal), [cloud])
    return path, time.perf_counter() - began


def _by_vamp(name, problem):
    """The raw points, a path or None, and the seconds. None if an end is not free."""
    import vamp
    from vamp.pointcloud import problem_dict_to_pointcloud

    robot, planner, settings, simplifying = vamp.configure_robot_and_planner_with_kwargs(
        name, "rrtc"
    )
    shapes = {"box": [], "cylinder": []}
    for item in problem.obstacles:
        sizes = {"half_extents": item.size / 2} if item.shape == "box" else {}
        turn = {"orientation_quat_xyzw": item.orientation}
        shapes[item.shape].append(item.fields() | sizes | turn)
    environment, points, _, *spent = problem_dict_to_pointcloud(
        name, *robot.min_max_radii(), shapes, _SAMPLES, _FILTER_RADIUS, filter_cull=True
    )
    ends, sampler, path = [problem.start.tolist(), problem.goal.tolist()], robot.halton(), None
    if not all(robot.validate(end, environment) for end in ends):
        return None
    found = planner(*ends, environment, settings, sampler)
    spent.append(found.nanoseconds)
    if found.solved:
        simple = robot.simplify(found.path, environment, simplifying, sampler)
        spent.append(simple.nanoseconds)
        path = np.array(simple.path.numpy(), float)
    return np.array(points), path, sum(spent) / 1e9
