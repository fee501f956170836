"""Point clouds and meshes as obstacles, with the Panda and the public problems.

A picture is PyBullet's depth image of the arm, a problem's obstacles, a floor and a wall, with 1 mm
of noise and 3% NaN. Taking it in runs from the `PointCloud2` to a collision checker: skipping NaN,
thinning to voxels, leaving out the arm with its real meshes and the known floor, and the tree. The
worst case has no two points in a voxel. Times are the thread's own.

For planning, each problem's obstacles become one cloud of 300,000 points with a radius of 5 mm, or
one mesh of at least 100,000 triangles. A problem counts if its ends are free then. Paths of the
spherized Panda are judged every 0.004 rad against all points, or against the original obstacles, by
code that shares nothing with the package.
"""

import os
import time

import numpy as np
import trimesh
from scipy.spatial import KDTree

from benchmarks.planning import timed_plan
from benchmarks.table import Row, skipped
from support import scenes
from support.clutter import arm_meshes, cloud_message, surface_points
from support.data import shared_data
from support.sphere_truth import dense
from support.truth import Truth, World
from sure_reach.arm.urdf import read_arm
from sure_reach.body.body import Body
from sure_reach.body.model import Model
from sure_reach.geometry.cloud_filter import on_arm, on_obstacles, without
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.nodes.messages.clouds import points_in
from sure_reach.task.shapes import Box, Cloud, Mesh
from sure_reach.task.shapes.scene import Scene
from sure_reach.task.targets import PostureTarget
from sure_reach.task.values import pose_matrix

_FLOOR, _WALL = Box((0, 0, -0.8), (9, 9, 0.1)), Box((-0.9, 0, 0), (0.1, 9, 9))
SIZES = ((640, 485), (2024, 1534))  # 300,000 and 3 million points, besides NaN
_RADIUS = 0.005


def run(quick):
    if not os.environ.get("SURE_REACH_DATA"):
        return [skipped("Clouds", "SURE_REACH_DATA is unset")]
    model, rng = real_panda(), np.random.default_rng(0)
    problems = scenes.problems_of("panda")
    rows = _taking_in(model.body, problems[:: 200 if quick else 50], rng)
    return rows + _planning(model, problems[:: 25 if quick else 3], rng)


def real_panda():
    arm = read_arm(_urdf(), scenes.TIPS["panda"], srdf=scenes.srdf_of("panda"))
    return Model(Body.as_described(arm), "tree")


def _urdf():
    return shared_data("scenes", "panda", "panda.urdf")


def _taking_in(body, problems, rng):
    def milliseconds(points, posture):
        message, times = cloud_message(points), []
        positions = dict(zip(body.arm.joint_names, posture, strict=True))
        for _ in range(6):
            began = time.thread_time()
            cloud = Cloud(points_in(message))
            known = on_arm(cloud, body, positions) | on_obstacles(cloud, [_FLOOR])
            CollisionChecker(body, [without(cloud, known)])
            times.append(time.thread_time() - began)
        return 1000 * np.median(times[1:])

    small, large = np.array(
        [
            [milliseconds(picture(problem, size, rng), problem.start) for problem in problems]
            for size in SIZES
        ]
    )
    few, many = (
        milliseconds(rng.uniform(-1, 1, (count, 3)), problems[0].start)
        for count in (300_000, 3_000_000)
    )
    growth = np.median(large / small)
    return [
        Row(
            f"Taking in a picture of 300,000 points, {len(problems)} scenes",
            f"median {np.median(small):.1f} ms, at most {small.max():.1f}",
            "under 20 ms",
            np.median(small) < 20,
        ),
        Row(
            "The same with 3 million points",
            f"median {np.median(large):.0f} ms, {growth:.1f} times as long",
            "at most 10 times",
            growth <= 10,
        ),
        Row("The worst case: random points in 8 m³", f"{few:.0f} ms; for 3 million, {many:.0f}"),
    ]


def picture(problem, size, rng, with_arm=True):
    truth, eye = Truth(_urdf(), scenes.TIPS["panda"]), np.array([1.1, -1.1, 1.2])
    bullet, (width, height) = World(), size
    others = map(_surface, [*problem.obstacles, _FLOOR, _WALL])
    for mesh in [*(arm_meshes(truth, problem.start) if with_arm else ()), *others]:
        shape = bullet.createVisualShape(
            bullet.GEOM_MESH, vertices=mesh.vertices.tolist(), indices=mesh.faces.ravel().tolist()
        )
        bullet.createMultiBody(0, -1, shape)
    view = bullet.computeViewMatrix(eye, (0.2, 0, 0.35), (0, 0, 1))
    lens = bullet.computeProjectionMatrixFOV(50, width / height, 0.1, 20)
    depths = np.reshape(bullet.getCameraImage(width, height, view, lens)[3], (height, width))
    x, y = np.meshgrid(np.arange(width) / width, 1 - (np.arange(height) + 1) / height)
    seen = np.stack([2 * x - 1, 2 * y - 1, 2 * depths - 1, np.ones_like(x)], axis=-1)
    seen = seen @ np.linalg.inv(np.reshape(view, (4, 4)) @ np.reshape(lens, (4, 4)))
    rays = seen[..., :3] / seen[..., 3:] - eye
    rays *= 1 + rng.normal(0, 0.001, (height, width, 1)) / np.linalg.norm(rays, axis=2)[..., None]
    rays[rng.random((height, width)) < 0.03] = np.nan
    return eye + rays


def _planning(real, problems, rng):
    models = {"spherized": scenes.model_of("panda"), "with its meshes": real}
    results = {(kind, name): [] for kind in ("cloud", "mesh") for name in models}
    touching = dict.fromkeys(("cloud", "mesh"), 0)
    truth = scenes.truth_of("panda")
    for problem in problems:
        surfaces = [_surface(obstacle) for obstacle in problem.obstacles]
        points, fine = surface_points(surfaces, 300_000, rng), trimesh.util.concatenate(surfaces)
        while len(fine.faces) < 100_000:
            fine = fine.subdivide()
        made = {"cloud": Cloud(points, _RADIUS), "mesh": Mesh(fine.triangles)}
        for (kind, name), outcomes in results.items():
            model, scene = models[name], Scene([made[kind]])
            ends = [problem.start, problem.goal]
            if CollisionChecker(model.body, [scene]).clearance(ends, 0.001).min() <= 0:
                continue
            asked = model, problem.start, PostureTarget(problem.goal)
            _, _, plain = timed_plan(*asked, []), *timed_plan(*asked, problem.obstacles)
            path, seconds = timed_plan(*asked, [scene])
            outcomes.append((path is not None, 1000 * seconds, 1000 * plain))
            if path is not None and name == "spherized":
                touching[kind] += (
                    touches_points(truth, path, KDTree(points), _RADIUS)
                    if kind == "cloud"
                    else truth.least_clearance(path, problem.obstacles) <= 0
                )
    rows = []
    for (kind, name), outcomes in results.items():
        solved, times, plain = np.transpose(outcomes)
        measured = (
            f"{solved.sum():.0f} of {len(solved)}; median {np.median(times):.1f} ms, 95% within "
            f"{np.percentile(times, 95):.0f}; among the primitives {np.median(plain):.1f}"
        )
        rows.append(Row(f"Planning round a {kind}, Panda {name}", measured))
    return rows + [
        Row(f"Paths that touch the {kind}", str(count), "0", count == 0)
        for kind, count in touching.items()
    ]


def _surface(obstacle):
    """A cylinder's prism lies about it."""
    unit, grown = obstacle.unit_mesh(), (1.005, 1.005, 1) if obstacle.shape == "cylinder" else 1
    unit.apply_scale(np.multiply(obstacle.extents, grown))
    return unit.apply_transform(pose_matrix(obstacle.position, obstacle.orientation))


def touches_points(truth, path, tree, radius):
    """Whether a spherized arm comes within `radius` of a point of the `KDTree`."""
    moves = truth._depths > 0
    centres, radii = truth.centres(dense(path, 0.004))[:, moves], truth._radii[moves] + radius
    return any(
        tree.query(own, distance_upper_bound=reach)[0].min() <= reach
        for own, reach in zip(centres.swapaxes(0, 1), radii, strict=True)
    )
