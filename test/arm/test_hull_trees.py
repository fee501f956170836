"""Hull trees hold all of a link and little more, judged by SciPy's hulls and by known solids."""

import numpy as np
import pytest
import trimesh
from scipy.optimize import nnls
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from support.arms import public_arm, read_text, two_links
from sure_reach.arm.hull_trees import convex_parts, leaves_of

TURN = Rotation.from_rotvec([0.4, 0.3, -0.2]).as_matrix()


def in_hull(corners, padding, points):
    planes = ConvexHull(np.resize(corners, (len(corners) + 4, 3)), qhull_options="QJ").equations
    heights = (points @ planes[:, :3].T + planes[:, 3]).max(axis=1)
    held = heights < 1e-8
    for at in np.flatnonzero(~held & (heights < padding + 1e-8)):
        steps = (corners - points[at]).T
        weights = nnls(np.vstack([steps, np.ones(len(corners))]), [0, 0, 0, 1])[0]
        held[at] = np.linalg.norm(steps @ weights / weights.sum()) < padding + 1e-7
    return held


def in_tree(tree, points, first=0, end=None):
    """Whether each point is in some leaf and in all hulls above it, as collision checks need."""
    held, end = np.zeros(len(points), bool), end or len(tree.after)
    while first < end:
        corners = tree.corners[tree.starts[first] : tree.starts[first + 1]]
        inside = np.flatnonzero(~held)
        inside = inside[in_hull(corners, tree.paddings[first], points[inside])]
        is_leaf = tree.after[first] == first + 1
        held[inside] = is_leaf or in_tree(tree, points[inside], first + 1, tree.after[first])
        first = tree.after[first]
    return held


def tree_of(folder, mesh):
    mesh.export(folder / "part.ply")
    arm = read_text(folder, two_links('<mesh filename="part.ply"/>').replace("0.1 0 0", "0 0 0"))
    return arm.links[2].hulls


def cup():
    """4 cm wide inside and 6 cm high, with thick walls in which cuts can meet."""
    outline = [[0, 0], [0.04, 0], [0.04, 0.06], [0.02, 0.06], [0.02, 0.02], [0, 0.02]]
    return trimesh.creation.revolve(outline, sections=64)


def beyond_cup(points):
    radii, heights = np.hypot(points[:, 0], points[:, 1]), points[:, 2]
    inner = np.minimum(0.02 - radii, heights - 0.02)
    return np.max([radii - 0.04, np.abs(heights - 0.03) - 0.03, inner], axis=0)


@pytest.mark.parametrize("fault", ["none", "turned", "inside out", "cracked"])
def test_a_cup_is_held_through_and_through_and_stays_hollow(tmp_path, fault):
    mesh, turn = cup(), TURN if fault == "turned" else np.eye(3)
    faces = {"inside out": mesh.faces[:, ::-1], "cracked": np.delete(mesh.faces, [5, 90, 200], 0)}
    tree = tree_of(tmp_path, trimesh.Trimesh(mesh.vertices @ turn, faces.get(fault, mesh.faces)))
    points = np.random.default_rng(0).uniform([-0.045, -0.045, 0], [0.045, 0.045, 0.065], (8000, 3))
    held, beyond = in_tree(tree, points @ turn), beyond_cup(points)
    assert held[beyond < -1e-4].all()
    assert beyond[held].max() < 0.003


def test_a_convex_mesh_is_one_exact_leaf_below_coarser_hulls(tmp_path):
    ball = trimesh.creation.icosphere(3, 0.3)
    tree = tree_of(tmp_path, ball)
    (leaf,) = leaves_of(tree)
    assert leaf.padding < 1e-4
    assert tree.starts[1] <= 20
    assert in_tree(tree, ball.vertices * (1 - 1e-6)).all()


def test_a_capsule_is_exact(tmp_path):
    tree = read_text(tmp_path, two_links('<capsule radius="0.02" length="0.1"/>')).links[2].hulls
    np.testing.assert_allclose(tree.corners, [[0.1, 0, -0.05], [0.1, 0, 0.05]])
    assert tree.paddings.tolist() == [0.02]


def test_every_triangle_of_a_cad_arm_is_held():
    rng = np.random.default_rng(0)
    for link in public_arm("so101").links:
        for shape in link.collisions:
            mesh = trimesh.Trimesh(shape.vertices, shape.faces, process=False)
            skin = trimesh.sample.sample_surface(mesh, 300, seed=0)[0]
            points = np.vstack([skin, rng.choice(shape.vertices, 300)])
            assert in_tree(link.hulls, points).all(), link.name


def test_a_budget_of_parts_holds_each_solid_and_goes_where_it_is_wanted(tmp_path):
    tree = tree_of(tmp_path, cup())
    points = np.random.default_rng(0).uniform([-0.04, -0.04, 0], [0.04, 0.04, 0.06], (3000, 3))
    parts = convex_parts([tree, tree], 12, weights=[1e-6, 1])
    assert [len(own) for own in parts] == [1, 11]
    coarse, fine = (np.any([in_hull(*hull, points) for hull in own], axis=0) for own in parts)
    beyond = beyond_cup(points)
    assert (coarse & fine)[beyond < -1e-4].all()
    assert beyond[fine].max() < beyond[coarse].max() / 2
