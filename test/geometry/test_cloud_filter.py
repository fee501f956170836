"""What is left out of a camera's cloud, against distances in closed form."""

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from support import block_arm
from support.clutter import arm_meshes, cup, distances_to_arm, surface_points
from support.sphere_truth import distances_to
from sure_reach.geometry.cloud_filter import on_arm, on_obstacles, without
from sure_reach.geometry.collision.box_trees import LARGEST_VOXEL, box_tree
from sure_reach.task.shapes import Box, Cloud, Cylinder, Mesh, Sphere
from sure_reach.task.shapes.cloud import Boxes
from sure_reach.task.values import placed

TURN, CAMERA = Rotation.from_rotvec([0.3, -0.9, 0.4]), Rotation.from_rotvec([2.0, 0.1, -0.7])
EYE, PADDING = np.array([1.0, -0.5, 0.8]), 0.02
SIDES = {"slide": 0.035, "pinch": 1.1, "other_pan": 2.0, "other_lift": 1.0, "other_elbow": -1.0}


def assert_only_the_near_are_left_out(points, distances, marks_of, proud=1e-5):
    seen = Cloud(CAMERA.inv().apply(points - EYE), 0.01, EYE, CAMERA.as_quat())
    voxels = box_tree(without(seen, marks_of(seen))).pieces
    is_kept = np.array(
        [((voxels[:, 0] <= at) & (at <= voxels[:, 1])).all(1).any() for at in seen.points]
    )
    is_far, is_near = distances > PADDING + proud, distances < PADDING - 3**0.5 * LARGEST_VOXEL
    assert is_far.sum() > 200 and is_near.sum() > 200
    assert is_kept[is_far].all()
    assert not is_kept[is_near].any()


def in_pairs(points, rng):
    """So that voxels have a size."""
    return np.vstack([points, points + rng.normal(0, 0.002, points.shape)])


def test_the_arm_with_its_side_joints_and_what_it_holds():
    rng, body = np.random.default_rng(0), block_arm.body()
    held = [Box([0.02, 0, 0.05], [0.03, 0.25, 0.06], TURN.as_quat())]
    truth, posture = block_arm.truth(held), np.array([0.7, -0.6, 1.2, 0.5, -1.0])
    points = surface_points(arm_meshes(truth, posture, SIDES), 2000, rng)
    points = in_pairs(points + rng.normal(0, 0.02, points.shape), rng)
    positions = dict(zip(truth.joint_names, posture, strict=True)) | SIDES
    assert_only_the_near_are_left_out(
        points,
        distances_to_arm(truth, posture, points, SIDES),
        lambda cloud: on_arm(cloud, body, positions, held, PADDING),
        proud=0.0015,  # the fork's hulls
    )


def to_cup(points):
    """The cup is a ring and a disc, of which only the surfaces count."""
    across, up = np.hypot(points[:, 0], points[:, 1]), points[:, 2]
    wall = np.hypot((np.abs(across - 0.048) - 0.002).clip(0), (np.abs(up - 0.05) - 0.05).clip(0))
    floor = np.hypot((across - 0.05).clip(0), (np.abs(up - 0.002) - 0.002).clip(0))
    return np.minimum(wall, floor)


BOX, BALL = Box((0, 0, 0), (0.05, 0.1, 0.15)), Sphere((0, 0, 0), 0.05)
CAN, PAIR = Cylinder((0, 0, 0), 0.04, 0.15), np.array([[0, 0, 0], [0.08, 0, 0]])


@pytest.mark.parametrize(
    ("obstacle", "measure"),
    [
        *[(item, lambda at, item=item: distances_to(item, at)) for item in (BOX, BALL, CAN)],
        (Mesh(cup(sections=400)), to_cup),
        (Boxes(PAIR, BOX.size), lambda at: distances_to(BOX, at[:, None] - PAIR).min(axis=1)),
        (Cloud(PAIR, 0.05), lambda at: distances_to(BALL, at[:, None] - PAIR).min(axis=1)),
    ],
    ids=lambda item: getattr(item, "shape", ""),
)
def test_known_obstacles(obstacle, measure):
    rng, pose = np.random.default_rng(1), trimesh.transformations.translation_matrix((1, 2, 3))
    pose[:3, :3] = TURN.as_matrix()
    points, known = in_pairs(rng.uniform(-0.1, 0.12, (1500, 3)), rng), [placed(obstacle, pose)]
    assert_only_the_near_are_left_out(
        TURN.apply(points) + pose[:3, 3],
        measure(points),
        lambda cloud: on_obstacles(cloud, [Sphere((9, 9, 9), 1), *known], PADDING),
    )
