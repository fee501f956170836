"""Spheres, judged by trimesh's surfaces and PyBullet's distances."""

import numpy as np
import pytest
import trimesh
from scipy.spatial.distance import cdist

from support.arms import link, pair_names, public_arm, read_text, source, two_links
from support.data import shared_data
from support.truth import Truth, numbers, origin
from sure_reach.arm.urdf import read_arm

ARMS = ["bundled", "panda", "iiwa", "so101"]


def placed_spheres(arm, truth, posture):
    poses = truth.link_poses(posture)
    frames = np.array([poses[i.name] @ np.linalg.inv(i.pose_in_segment) for i in arm.links])
    frames = frames[arm.spheres.links]
    return np.einsum("sij,sj->si", frames[:, :3, :3], arm.spheres.centres) + frames[:, :3, 3]


def link_meshes(truth, name):
    """The link's collision shapes, in its own frame."""
    for element in truth.xml.findall(f"link[@name='{name}']/collision"):
        shape = element.find("geometry")[0]
        size = {key: numbers(shape, key).squeeze() for key in shape.attrib if shape.tag != "mesh"}
        if shape.tag == "mesh":
            mesh = truth.mesh(shape)
        elif shape.tag == "box":
            mesh = trimesh.creation.box(size["size"])
        elif shape.tag == "cylinder":
            mesh = trimesh.creation.cylinder(size["radius"], size["length"], sections=90)
        else:
            mesh = trimesh.creation.icosphere(2, size["radius"])
        yield mesh.apply_transform(origin(element))


def assert_enclosed(arm, truth, inside=True):
    posture, rng = np.zeros(len(arm.joints)), np.random.default_rng(0)
    centres = placed_spheres(arm, truth, posture)
    for index, item in enumerate(arm.links):
        own = arm.spheres.links == index
        for mesh in link_meshes(truth, item.name):
            skin = np.vstack(
                [
                    rng.permutation(mesh.vertices)[:8000],
                    trimesh.sample.sample_surface(mesh, 2000, seed=0)[0],
                ]
            )
            chords = rng.choice(skin, (1000 * inside, 2)).mean(axis=1)
            pose = truth.link_poses(posture)[item.name]
            points = trimesh.transform_points(np.vstack([skin, chords]), pose)
            outside = (cdist(points, centres[own]) - arm.spheres.radii[own]).min(axis=1)
            assert outside.max() < 1e-8, item.name


@pytest.mark.parametrize("name", ARMS)
def test_few_spheres_enclose_each_link(name):
    arm = public_arm(name)
    assert 60 <= len(arm.spheres.radii) <= 200
    assert_enclosed(arm, Truth(*source(name)))


@pytest.mark.parametrize(
    ("name", "most"), [("bundled", 0.006), ("panda", 0.025), ("iiwa", 0.03), ("so101", 0.015)]
)
def test_spheres_stick_out_little(name, most):
    arm, truth = public_arm(name), Truth(*source(name))
    posture, rng = np.zeros(len(arm.joints)), np.random.default_rng(0)
    centres, radii = placed_spheres(arm, truth, posture), arm.spheres.radii
    chosen = rng.choice(np.flatnonzero([arm.links[i].rigid for i in arm.spheres.links]), 100)
    directions = trimesh.unitize(rng.normal(size=(100, 3)))
    gaps = [
        truth.obstacle_clearance(posture, [{"shape": "sphere", "radius": 1e-4, "position": point}])
        for point in centres[chosen] + radii[chosen, None] * directions
    ]
    assert np.percentile(gaps, 95) < most


@pytest.mark.parametrize(
    ("name", "tip"), [("panda", "panda_grasptarget"), ("ur5", "robotiq_85_base_link")]
)
def test_a_urdfs_own_spheres_and_an_srdfs_pairs_are_kept(name, tip):
    path, srdf = (shared_data("scenes", name, name + end) for end in ("_spherized.urdf", ".srdf"))
    arm, truth = read_arm(path, tip, srdf=srdf), Truth(path, tip)
    radii = [float(item.get("radius")) for item in truth.xml.findall("link/collision/*/sphere")]
    assert sorted(arm.spheres.radii) == sorted(radii)
    assert_enclosed(arm, truth, inside=False)
    assert pair_names(arm) == set(map(frozenset, truth.link_pairs(srdf)))


@pytest.mark.parametrize(
    "geometry",
    ['<box size="0.1 0.1 0"/>', '<box size="0 0 0"/>', '<cylinder radius="0" length="0.1"/>'],
)
def test_flat_and_empty_shapes_are_enclosed(tmp_path, geometry):
    arm = read_text(tmp_path, two_links(geometry))
    own = arm.spheres.links == 2
    gaps = cdist(arm.links[2].collisions[0].vertices, arm.spheres.centres[own])
    assert (gaps <= arm.spheres.radii[own] + 1e-9).any(axis=1).all()
    assert arm.spheres.radii[own].max() < 0.03


def test_a_wide_floor_is_covered_whole_by_few_spheres(tmp_path):
    text = two_links().replace(link("base"), link("base", '<box size="50 50 0.02"/>', "0 0 -0.06"))
    arm = read_text(tmp_path, text)
    assert_enclosed(arm, Truth(text, "lower"))
    assert len(arm.spheres.radii) < 40
