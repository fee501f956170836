"""The sphere kernels beside plain NumPy and SciPy."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from sure_reach.arm.cover import grow_to_enclose
from sure_reach.arm.hulls import Hull
from sure_reach.arm.touching import hulls_touch, spheres_touch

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


@given(generators)
def test_hulls_touch_where_their_distance_says_so(rng):
    one, other = (Hull(rng.normal(0, 0.05, (rng.integers(1, 9), 3)), 0.01) for _ in range(2))
    poses = random_poses(rng)
    placed = [other.corners @ pose[:3, :3].T + pose[:3, 3] for pose in poses]
    gaps = np.array([hull_distance(one.corners, corners) for corners in placed]) - 0.025
    touch = hulls_touch([one], [other], poses, 0.005)
    assert touch[gaps < 0].all()
    assert not touch[gaps > 2e-5].any()


def test_a_millimetre_above_a_wide_floor_is_no_contact():
    cube = np.indices((2, 2, 2)).reshape(3, -1).T - [0.5, 0.5, 0]
    poses = np.tile(np.eye(4), (3, 1, 1))
    poses[:, :3, 3] = [[3, 1, 0.001], [0, 0, 0.001], [3, 1, -0.001]]
    touch = hulls_touch([Hull(cube * [50, 50, -0.01])], [Hull(cube * 0.1)], poses)
    assert touch.tolist() == [False, False, True]


@given(generators)
def test_spheres_touch_as_in_numpy(rng):
    these, those, poses = (
        rng.uniform(0, 0.08, (4, 4)),
        rng.uniform(0, 0.08, (3, 4)),
        random_poses(rng),
    )
    for pose, found in zip(poses, spheres_touch(these, those, poses, 0.01), strict=True):
        distances = cdist(these[:, :3], those[:, :3] @ pose[:3, :3].T + pose[:3, 3])
        near = distances <= these[:, 3:] + those[:, 3] + 0.01
        assert found.tolist() == [*near.any(axis=1), *near.any(axis=0)]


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
