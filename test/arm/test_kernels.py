"""The sphere and hull kernels beside plain NumPy and SciPy."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from sure_reach.arm.cover import grow_to_enclose
from sure_reach.arm.description import HullTree
from sure_reach.arm.touching import spanning_corners, tree_gaps

generators = st.integers(0, 2**32).map(np.random.default_rng)


def random_poses(rng, count=10):
    poses = np.tile(np.eye(4), (count, 1, 1))
    poses[:, :3, :3] = Rotation.from_rotvec(rng.normal(size=(count, 3))).as_matrix()
    poses[:, :3, 3] = rng.normal(0, 0.1, (count, 3))
    return poses


def hull_distance(these, those):
    """The shortest convex combination of their differences."""
    differences = (these[:, None] - those).reshape(-1, 3).T
    weights = nnls(np.vstack([differences, np.ones(differences.shape[1])]), [0, 0, 0, 1])[0]
    return np.linalg.norm(differences @ weights / weights.sum())


def tree_of(hulls, after, padding=0.0):
    starts = np.cumsum([0, *map(len, hulls)])
    return HullTree(np.vstack(hulls), starts, np.full(len(hulls), padding), np.array(after))


@given(generators)
def test_two_trees_are_as_far_apart_as_their_nearest_leaves(rng):
    these, those = (
        [rng.normal(0, 0.02, (rng.integers(1, 9), 3)) + rng.normal(0, 0.05, 3) for _ in range(3)]
        for _ in range(2)
    )
    one = tree_of([np.vstack(these), np.vstack(these[:2]), *these], [5, 4, 3, 4, 5], 0.01)
    other = tree_of([those[0], np.vstack(those[1:]), *those[1:]], [1, 4, 3, 4], 0.002)
    poses = random_poses(rng, 4)
    gaps = [
        min(hull_distance(a, b @ pose[:3, :3].T + pose[:3, 3]) for a in these for b in those)
        for pose in poses
    ]
    expected = np.clip(np.subtract(gaps, 0.012), 0, 0.1)
    np.testing.assert_allclose(tree_gaps(one, other, poses, 0.1), expected, atol=1e-5)


def test_a_millimetre_above_a_wide_floor_is_no_contact():
    cube = np.indices((2, 2, 2)).reshape(3, -1).T - [0.5, 0.5, 0]
    poses = np.tile(np.eye(4), (3, 1, 1))
    poses[:, :3, 3] = [[3, 1, 0.001], [0, 0, 0.001], [3, 1, -0.001]]
    gaps = tree_gaps(tree_of([cube * [50, 50, -0.01]], [1]), tree_of([cube * 0.1], [1]), poses, 1)
    np.testing.assert_allclose(gaps, [0.001, 0.001, 0], atol=1e-5)


@given(generators, st.sampled_from([0.0, 1e-9, 1.0]))
def test_the_padding_of_fewer_corners_just_reaches_all_others(rng, thickness):
    points = rng.normal(0, 0.05, (40, 3)) * [1, 1, thickness] @ random_poses(rng)[0, :3, :3]
    kept, padding = spanning_corners(points, 6, 0.0)
    furthest = max(hull_distance(kept, point[None]) for point in points)
    assert len(kept) <= 6
    assert furthest - 1e-9 <= padding < furthest + 1e-5


@given(generators)
def test_grown_spheres_hold_every_point_of_a_tetrahedron_and_little_more(rng):
    corners, centres = rng.normal(size=(4, 3)), rng.normal(size=(5, 3))
    distances = cdist(rng.dirichlet([0.3] * 4, 3000) @ corners, centres)
    enough, radii = distances.min(axis=1).max(), np.full(5, 0.5)
    grow_to_enclose(corners[None], centres, radii, 0.01)
    assert (distances <= radii).any(axis=1).all()
    ample = np.full(5, enough + 0.5)
    grow_to_enclose(corners[None], centres, ample, 0.01)
    np.testing.assert_array_equal(ample, enough + 0.5)
