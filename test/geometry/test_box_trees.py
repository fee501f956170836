"""Meshes and clouds in the collision checker, judged by python-fcl."""

import gc

import fcl
import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from support import block_arm
from support.clutter import cup, distances_to_arm, link_solids, surface_points
from support.truth import numbers
from sure_reach.geometry.collision.box_trees import LARGEST_VOXEL, box_tree
from sure_reach.geometry.collision.checker import ROUNDING, CollisionChecker
from sure_reach.geometry.collision.continuous_check import fill_clearances
from sure_reach.task.shapes import Box, Cloud, Mesh, Sphere
from sure_reach.task.shapes.cloud import Boxes
from sure_reach.task.shapes.scene import Scene

FAR = 0.08
PROUD = 0.0015  # the most by which the fork's hulls may stand out
JUDGE = 1e-4
SIDES = {"slide": 0.02, "pinch": 0.5, "other_pan": 0.0, "other_lift": 1.0, "other_elbow": 0.0}
UNIT_BOX = trimesh.creation.box().triangles
TURN = Rotation.from_rotvec([0.3, -0.9, 0.4])
PLACE = {"position": np.array([0.1, -0.05, 0.3]), "orientation": TURN.as_quat()}


def checker_of(*obstacles):
    spans = {name: (value, value) for name, value in SIDES.items()}
    return CollisionChecker(block_arm.body(), obstacles).given(spans)


def fcl_mesh(triangles):
    model, corners = fcl.BVHModel(), triangles.reshape(-1, 3)
    model.beginModel(len(corners), len(triangles))
    model.addSubModel(corners, np.arange(len(corners)).reshape(-1, 3))
    model.endModel()
    return model


def fcl_gap(truth, posture, obstacle):
    """0 in contact. A mesh's distance to another is exact in FCL, but it does not see inside."""
    least, pose = FAR, fcl.Transform(TURN.as_matrix(), PLACE["position"])
    other = fcl.CollisionObject(obstacle, pose)
    for link, shape, at in link_solids(truth, posture, SIDES):
        if link[:4] not in ("base", "othe"):
            if shape.tag == "sphere":
                solid = surface = fcl.Sphere(float(shape.get("radius")))
            else:
                size = numbers(shape, "size")
                solid, surface = fcl.Box(*size), fcl_mesh(UNIT_BOX * size)
            own = fcl.Transform(at[:3, :3], at[:3, 3])
            if fcl.collide(fcl.CollisionObject(solid, own), other):
                return 0.0
            least = min(least, fcl.distance(fcl.CollisionObject(surface, own), other))
    return least


def shards(rng, count=150):
    """Triangles of all sizes round the arm, with a sliver and one that is a point."""
    places = rng.uniform(-0.7, 0.7, (count, 1, 3))
    places = places[np.linalg.norm(places[:, 0], axis=1) > 0.4]
    sizes = rng.choice([0.002, 0.02, 0.08], (len(places), 1, 1))
    triangles = places + sizes * rng.normal(size=(len(places), 3, 3))
    triangles[0, 2], triangles[1] = triangles[0, :2].mean(axis=0), triangles[1, 0]
    return np.concatenate([triangles, cup(0.1, 0.2) + np.array([0.35, 0, 0])])


@pytest.mark.parametrize("kind", ["mesh", "boxes"])
def test_clearances_are_fcls(kind):
    rng, truth = np.random.default_rng(0), block_arm.truth()
    if kind == "mesh":
        obstacle = Mesh(shards(rng), **PLACE)
        judged = fcl_mesh(obstacle.triangles)
    else:
        obstacle = Boxes(shards(rng)[:120, 0], (0.09, 0.02, 0.05), **PLACE)
        judged = fcl_mesh(
            (obstacle.points[:, None, None] + UNIT_BOX * obstacle.size).reshape(-1, 3, 3)
        )
    checker = checker_of(obstacle)
    postures = checker.body.arm.random_postures(100, rng)
    found = checker.obstacle_clearance(postures, FAR)
    expected = np.array([fcl_gap(truth, posture, judged) for posture in postures])
    free = expected > 0
    assert 0.15 < free.mean() < 0.9
    assert (found < expected + JUDGE).all()
    assert (found[free] > expected[free] - PROUD).all()
    assert np.minimum(checker.obstacle_clearance(postures), FAR) == pytest.approx(found, abs=2e-4)


@pytest.mark.parametrize("width", [1e-4, 1e-3])
def test_a_long_needle_of_a_triangle_is_not_missed(width):
    """Its plane is all but undefined in float32."""
    rng, posture, ball = np.random.default_rng(4), np.zeros(5), Sphere((0, 0, 0.5), 0.02)
    centre = block_arm.truth().hand_position(posture) + ball.position
    needle = np.array([[-7, 0, 0.0195], [3, width / 2, 0.0195], [3, -width / 2, 0.0195]])
    for turn in Rotation.random(200, rng):
        mesh = Mesh([turn.apply(rng.permutation(needle)) + centre])
        assert checker_of(mesh).given(held=[ball]).obstacle_clearance(posture)[0] < -0.0004


def test_a_cloud_is_avoided_with_every_point_and_little_more():
    rng, truth, radius = np.random.default_rng(1), block_arm.truth(), 0.01
    walls = trimesh.Trimesh(**trimesh.triangles.to_kwargs(shards(rng)))
    points = np.vstack([surface_points([walls], 20_000, rng), [[500, 0, 0], [np.nan, 0, 0]]])
    checker = checker_of(Cloud(points, radius, **PLACE))
    postures = checker.body.arm.random_postures(40, rng)
    placed, still = TURN.apply(points[:-1]) + PLACE["position"], ("base", "other")
    expected = np.array(
        [distances_to_arm(truth, at, placed, SIDES, still).min() - radius for at in postures]
    )
    found, free = checker.obstacle_clearance(postures), expected > 0
    assert 0.15 < free.mean() < 0.9
    assert (found < expected + JUDGE).all()
    assert (found[free] > expected[free] - 2**0.5 * LARGEST_VOXEL - PROUD).all()


@pytest.mark.parametrize("radius", [1e-7, 0.004, 1.0])
def test_voxels_hold_every_point_and_stay_small(radius):
    rng = np.random.default_rng(2)
    points = np.vstack(
        [rng.normal(0, 0.01, (3000, 3)), rng.normal(0, 1e4, (50, 3)), np.ones((50, 3))]
    )
    cloud = Cloud(points, radius)
    voxels = box_tree(cloud).pieces
    assert np.ptp(voxels, axis=1).max() <= min(radius / 2, LARGEST_VOXEL)
    inside = (voxels[:, 0] <= cloud.points[:, None]) & (cloud.points[:, None] <= voxels[:, 1])
    assert inside.all(axis=2).any(axis=1).all()
    assert radius < 1 or len(voxels) < 1000


@pytest.mark.parametrize("kind", ["mesh", "cloud"])
def test_no_movement_slips_through_between_samples(kind):
    """A speck that one posture of a long movement touches, among others that none does."""
    rng, truth, bare = np.random.default_rng(3), block_arm.truth(), checker_of()
    crowd, outcomes = shards(rng) + np.array([0, 0, 3]), []
    while len(outcomes) < 25:
        path = bare.body.arm.random_postures(2, rng)
        if not bare.is_clear(path):
            continue
        finger = truth.link_poses(path[0] + rng.uniform(0.1, 0.9) * (path[1] - path[0]), SIDES)
        speck = finger["slider"][:3] @ (0, 0, 0.07, 1) + 1e-4 * np.eye(3)
        pieces = np.concatenate([crowd, speck[None]])
        obstacle = Mesh(pieces) if kind == "mesh" else Cloud(pieces.reshape(-1, 3), 1e-4)
        assert checker_of(Mesh(crowd)).is_clear(path)
        outcomes.append(checker_of(obstacle).is_clear(path))
    assert not any(outcomes)


def test_movements_are_clear_where_all_their_postures_are():
    rng = np.random.default_rng(4)
    checker, verdicts = checker_of(Mesh(shards(rng), **PLACE)), []
    for start in checker.body.arm.random_postures(400, rng):
        path = start + np.outer([0, 1], rng.normal(0, 0.3, len(start)))
        least = checker.clearance(np.linspace(*path, 200), 0.01).min()
        if checker.clearance(start)[0] > 0 and not 0 < least < 0.002:
            verdicts.append(least > 0)
            assert checker.is_clear(path) == (least > 0)
    assert 10 < sum(verdicts) < len(verdicts) - 10


def test_a_cup_is_hollow_and_is_blamed_by_its_name():
    upright = np.zeros(5)
    hand = block_arm.truth().hand_position(upright)
    over = {"orientation": (1, 0, 0, 0), "name": "the cup"}  # upside down
    wide = checker_of(Mesh(cup(0.08, 0.2), hand + np.array([0, 0, 0.05]), **over))
    narrow = checker_of(Mesh(cup(0.045, 0.2), hand + np.array([0, 0, 0.05]), **over))
    assert wide.obstacle_clearance(upright)[0] > 0.005
    assert narrow.contact(upright).endswith("touches the cup")
    assert narrow.given(without=["the cup"]).obstacle_clearance(upright)[0] == np.inf
    plank = Box((0, 0, 0), (0.02, 0.2, 0.02), name="plank")
    assert wide.given(held=[plank]).contact(upright) == "plank touches the cup"
    assert wide.given(held=[plank], may_touch=["the cup"]).obstacle_clearance(upright)[0] > 0


def test_an_empty_cloud_is_not_there():
    assert checker_of(Cloud([[np.nan] * 3], 1.0)).obstacle_clearance(np.zeros(5))[0] == np.inf


def test_a_world_outlives_its_checker_and_obstacles():
    checker = checker_of(Cloud(np.random.default_rng(5).uniform(0.3, 1, (100_000, 3))))
    world, expected, found = checker.world, checker.clearance(np.zeros(5), 1.0), np.empty(1)
    del checker
    gc.collect()
    litter = [np.full(100_000 * size, np.nan, np.float32) for size in (6, 6, 18, 18)]
    fill_clearances(world, np.zeros((1, 5)), 1.0, 0, found)
    assert found == expected and len(litter)


def test_a_scene_is_prepared_once_and_gives_the_same():
    rng = np.random.default_rng(6)
    obstacles, more = [Mesh(shards(rng)), Sphere((0.3, 0, 0.5), 0.1)], Sphere((0, 0.3, 0.5), 0.1)
    scene, postures = Scene(obstacles), block_arm.body().arm.random_postures(50, rng)
    assert checker_of(scene).world.primitives is checker_of(scene).world.primitives
    for given, plain in [
        ((scene, more), (*obstacles, more)),
        ((more, scene), (more, *obstacles)),
        ((scene.obstacles[0], more), (obstacles[0], more)),
    ]:
        clearances = checker_of(*given).clearance(postures, ROUNDING)
        assert (clearances == checker_of(*plain).clearance(postures, ROUNDING)).all()
