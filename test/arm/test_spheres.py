"""Spheres and pairs, judged by trimesh's surfaces and PyBullet's distances."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial.distance import cdist

from support.arms import LIMIT, ROD, joint, link, public_arm, read_text, robot, source, two_links
from support.data import shared_data
from support.truth import Truth, numbers, origin
from sure_reach.arm.learned_pairs import with_pairs_for
from sure_reach.arm.limits import narrowing_notes
from sure_reach.arm.urdf import read_arm
from sure_reach.errors import SureReachError
from sure_reach.simulation.imperfections import Imperfections, true_body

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


def assert_enclosed(arm, truth, sides=({},), inside=True):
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
            for others in sides[: 1 if item.rigid else None]:
                pose = truth.link_poses(posture, others)[item.name]
                points = trimesh.transform_points(np.vstack([skin, chords]), pose)
                outside = (cdist(points, centres[own]) - arm.spheres.radii[own]).min(axis=1)
                assert outside.max() < 1e-8, (item.name, others)


def pair_names(arm):
    return {frozenset(arm.links[index].name for index in p) for p in arm.spheres.checked_pairs}


@pytest.mark.parametrize("name", ARMS)
def test_few_spheres_enclose_each_link_and_each_finger_over_its_travel(name):
    arm = public_arm(name)
    sides = {
        "panda": [{"panda_finger_joint1": gap} for gap in (0, 0.013, 0.04)],
        "so101": [{"gripper": angle} for angle in np.linspace(-0.174, 1.745, 8)],
    }
    assert 60 <= len(arm.spheres.radii) <= 200
    assert_enclosed(arm, Truth(*source(name)), sides.get(name, [{}]))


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


@pytest.mark.parametrize("name", ARMS)
def test_no_real_contact_is_missed_and_few_free_postures_are_lost(name):
    arm, truth = public_arm(name), Truth(*source(name))
    postures, pairs = arm.random_postures(400, np.random.default_rng(1)), truth.link_pairs()
    contacts = [set(truth.self_distances(posture, pairs, within=0)) for posture in postures]
    counts = Counter(pair for found in contacts for pair in found)
    assert all(count < len(postures) / 2 for count in counts.values())
    assert counts or name == "bundled"
    checked = np.zeros((len(arm.links),) * 2, bool)
    checked[tuple(arm.spheres.checked_pairs.T)] = True
    owners, radii, lost = arm.spheres.links, arm.spheres.radii, 0
    for posture, real in zip(postures, contacts, strict=True):
        centres = placed_spheres(arm, truth, posture)
        overlaps = (cdist(centres, centres) < radii + radii[:, None]) & checked[owners][:, owners]
        found = {tuple(sorted(arm.links[i].name for i in p)) for p in owners[np.argwhere(overlaps)]}
        assert real <= found
        lost += bool(found and not real)
    assert lost <= (0 if name == "bundled" else 0.08 * contacts.count(set()))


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


def test_a_finger_of_turning_and_mimic_joints_is_enclosed_between_the_sampled_poses(tmp_path):
    text = two_links(
        None,
        link("knuckle"),
        link("nail", '<sphere radius="0.005"/>', "0.05 0 0"),
        joint("grip", "lower", "knuckle"),
        joint("curl", "knuckle", "nail", "continuous", "0.05 0 0", extra='<mimic joint="grip"/>'),
    )
    sides = [{"grip": angle} for angle in np.linspace(-2, 2, 29)]
    assert_enclosed(read_text(tmp_path, text), Truth(text, "lower"), sides)


def test_a_frame_around_the_arm_is_not_filled_in(tmp_path):
    posts = [
        trimesh.creation.box(bounds=[[x, -0.05, -0.4], [x + 0.1, 0.05, 0.4]]) for x in (-0.5, 0.45)
    ]
    beam = trimesh.creation.box(bounds=[[-0.5, -0.05, 0.3], [0.55, 0.05, 0.4]])
    trimesh.util.concatenate([*posts, beam]).export(tmp_path / "frame.stl")
    frame = link("base", '<mesh filename="frame.stl"/>', "0 0 0")
    text = two_links('<box size="0.7 0.03 0.03"/>').replace(link("base"), frame)
    arm = read_text(tmp_path, text)
    assert_enclosed(arm, Truth(text, "lower", tmp_path), inside=False)
    own = arm.spheres.links == 0
    assert (np.linalg.norm(arm.spheres.centres[own], axis=1) - arm.spheres.radii[own]).min() > 0.2
    assert {"base", "lower"} in pair_names(arm)


def folding_arm():
    """Three rods. The last reaches the first only if its joint's zero is not the URDF's."""
    balls = '<sphere radius="0.04"/>'
    return robot(
        link("base"),
        link("upper", ROD),
        link("middle", balls),
        link("lower", balls, "0.2 0 0"),
        joint("a", "base", "upper"),
        joint("b", "upper", "middle"),
        joint(
            "c", "middle", "lower", extra=LIMIT.replace('"-2"', '"-0.5"').replace('"2"', '"0.5"')
        ),
    )


def test_a_pair_that_touches_only_in_the_learned_body_is_added(tmp_path):
    arm = read_text(tmp_path, folding_arm())
    slight = true_body(arm, Imperfections(turn_error=0.02))
    wrong = true_body(arm, Imperfections(zero_errors={"c": np.pi / 2}))
    assert pair_names(arm) == pair_names(with_pairs_for(arm, slight.segment_poses)) == set()
    assert pair_names(with_pairs_for(arm, wrong.segment_poses)) == {frozenset(("upper", "lower"))}
    assert with_pairs_for(replace(arm, spheres=None), wrong.segment_poses).spheres is None


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (two_links(), "is a URDF"),
        (robot('<disable_collisions link1="x" link2="y"/>'), "another robot"),
    ],
    ids=["urdf", "other"],
)
def test_a_wrong_srdf_is_refused(tmp_path, content, cause):
    (tmp_path / "arm.srdf").write_text(content)
    with pytest.raises(SureReachError, match=cause):
        read_text(tmp_path, two_links(), srdf=tmp_path / "arm.srdf")


def test_a_wide_floor_is_covered_closely_as_far_as_the_arm_reaches(tmp_path):
    floor = link("base", '<box size="50 50 0.02"/>', "0 0 -0.06")
    arm = read_text(tmp_path, two_links().replace(link("base"), floor))
    centres, radii = (
        part[arm.spheres.links == 0] for part in (arm.spheres.centres, arm.spheres.radii)
    )
    top = np.random.default_rng(0).uniform([-0.12, -0.32, -0.05], [0.52, 0.32, -0.05], (2000, 3))
    assert (cdist(top, centres) <= radii).any(axis=1).all()
    assert (centres[:, 2] + radii).max() < -0.05 + 0.025
    assert {"base", "lower"} in pair_names(arm)


def plates(last_joint):
    """A plate that turns 1 mm above another, and can tilt into it."""
    plate = '<box size="0.3 0.3 0.05"/>'
    return robot(
        link("base", plate, "0 0 -0.025"),
        link("upper"),
        link("middle", '<sphere radius="0.01"/>', "0 0 0.2"),
        link("lower", plate, "0 0 0.026"),
        joint("a", "base", "upper", xyz="0 0 0"),
        joint("b", "upper", "middle", xyz="0 0 0"),
        last_joint,
    )


def test_limits_keep_links_apart_that_are_too_close_for_spheres(tmp_path):
    limit = LIMIT.replace('"-2"', '"0"').replace('upper="2"', 'upper="0.01"')
    text = plates(joint("c", "middle", "lower", xyz="0 0 0", axis="0 1 0", extra=limit))
    arm = read_text(tmp_path, text)
    # The plate's edge, 0.15 m from the axis, comes down by 1 mm.
    assert 0.005 < arm.upper[2] < 0.001 / 0.15
    assert (arm.lower.tolist(), arm.upper[:2].tolist()) == ([-2, -2, 0], [2, 2])
    (note,) = narrowing_notes(arm)
    assert note.startswith("c is kept between 0.000 and 0.006")
    tilted = true_body(arm, Imperfections(zero_errors={"c": 0.003}))
    assert 0.002 < with_pairs_for(arm, tilted.segment_poses).upper[2] < 0.001 / 0.15 - 0.003
    (tmp_path / "arm.srdf").write_text(robot('<disable_collisions link1="base" link2="lower"/>'))
    allowed = read_text(tmp_path, text, srdf=tmp_path / "arm.srdf")
    assert {"base", "lower"} not in pair_names(allowed)
    assert allowed.upper[2] == 0.01


def test_links_that_neither_spheres_nor_limits_keep_apart_need_the_users_word(tmp_path):
    text = plates(joint("c", "middle", "lower", xyz="0 0 0", axis="0.003 0 1"))
    with pytest.raises(SureReachError, match=r"'base' and 'lower' can touch.*--srdf"):
        read_text(tmp_path, text.replace("revolute", "continuous"))
