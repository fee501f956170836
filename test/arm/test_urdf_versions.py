"""Quaternions and capsules, from the URDF to the spheres, the simulator and the export."""

from xml.etree import ElementTree

import numpy as np
import pybullet
import pytest
import trimesh
from scipy.spatial.distance import cdist

import sure_reach as sr
from support.arms import joint, link, read_text, two_links
from support.truth import Truth
from sure_reach.body.body import Body
from sure_reach.body.urdf_export import export_urdf
from sure_reach.nodes import robot_description
from sure_reach.simulation.client import Client
from sure_reach.simulation.multibody import Multibody

# The joint `b` is turned a quarter about z, and the capsule lies along its link's x, from 0 to 0.2.
# So at rest the capsule's axis runs from (0.4, 0, 0) to (0.4, 0.2, 0).
TEXT = (
    two_links('<capsule radius="0.03" length="0.2"/>', link("tool"))
    .replace("</robot>", joint("flange", "lower", "tool", "fixed") + "</robot>")
    .replace("<robot", '<robot version="1.1"')
    .replace('"lower"><collision><origin', '"lower"><collision><origin quat_xyzw="0 1 0 1"')
    .replace('link="lower"/><origin', 'link="lower"/><origin quat_xyzw="0 0 0.70711 0.70711"')
)
PROBES = {(0.4, 0.3, 0): 0.07, (0.4, 0.1, 0.1): 0.07, (0.4, 0.26, 0.08): 0.07, (0.5, 0, 0): 0.07}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    arm = read_text(tmp_path_factory.mktemp("capsule"), TEXT, "tool")
    return sr.learn(arm, trust_urdf=True, planner="tree")


def test_a_quaternion_turns_a_joint(model):
    np.testing.assert_allclose(model.body.hand_position([0, 0]), [0.4, 0.2, 0], atol=1e-7)


def test_a_capsule_is_drawn_and_enclosed_with_its_caps(model):
    arm, rng = model.arm, np.random.default_rng(0)
    (shape,) = arm.links[2].collisions
    volume = np.pi * 0.03**2 * (0.2 + 4 / 3 * 0.03)
    assert volume < trimesh.Trimesh(shape.vertices, shape.faces).volume < 1.1 * volume
    outwards = rng.normal(size=(2000, 3))
    points = 0.03 * outwards / np.linalg.norm(outwards, axis=1, keepdims=True)
    points[:, 0] += rng.uniform(-0.1, 0.3, len(points)).clip(0, 0.2)
    centres, radii = (
        part[arm.spheres.links == 2] for part in (arm.spheres.centres, arm.spheres.radii)
    )
    assert (cdist(points, centres) <= radii).any(axis=1).all()
    assert (centres[:, 0] + radii).max() < 0.24


def test_the_simulator_has_the_exact_capsule(model):
    client = Client()
    arm = Multibody(client, Body.as_described(model.arm))
    for place, gap in PROBES.items():
        shape = client.createCollisionShape(pybullet.GEOM_SPHERE, radius=0.01)
        ball = client.createMultiBody(0, shape, basePosition=place)
        found = min(point[8] for point in client.getClosestPoints(arm.id, ball, 1.0))
        assert found == pytest.approx(gap - 0.01, abs=1e-4)


def test_an_export_keeps_the_version_and_the_capsule(model, tmp_path):
    export_urdf(model, tmp_path / "out.urdf")
    document, again = ElementTree.parse(tmp_path / "out.urdf"), sr.load_arm(tmp_path / "out.urdf")
    assert document.getroot().get("version") == "1.1"
    assert document.find(".//capsule").attrib == {"radius": "0.03", "length": "0.2"}
    np.testing.assert_allclose(again.joints[1].origin, model.arm.joints[1].origin, atol=1e-9)
    found, expected = (arm.links[2].collisions[0].vertices for arm in (again, model.arm))
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_rviz_gets_the_same_arm_in_urdf_1_0(model, tmp_path, monkeypatch, capsys):
    sr.save_model(model, tmp_path / "arm.npz")
    monkeypatch.setenv("SURE_REACH_CACHE", str(tmp_path))
    monkeypatch.setattr("sys.argv", ["robot_description", str(tmp_path / "arm.npz")])
    assert robot_description.main() == 0
    text = capsys.readouterr().out
    truth = Truth(text, "tool")
    assert "capsule" not in text and "quat_xyzw" not in text and not truth.xml.get("version")
    for place, gap in PROBES.items():
        found = truth.obstacle_clearance([0, 0], [sr.terms.Sphere(place, 0.01)], within=1.0)
        assert found == pytest.approx(gap - 0.01, abs=1e-3)
