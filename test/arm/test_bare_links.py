"""Moving links that have no `<collision>`."""

import numpy as np
import pytest
import trimesh
from scipy.spatial.distance import cdist

import sure_reach as sr
from support.arms import joint, link, read_text, two_links
from support.data import shared_data
from sure_reach.cli.main import main
from sure_reach.errors import SureReachError
from sure_reach.task.failure import BlockedError

BALL = '<sphere radius="0.02"/>'


def with_tool(tool, kind="fixed"):
    return two_links(BALL, tool, joint("flange", "lower", "tool", kind))


def weighing(name, kilograms):
    return f'<link name="{name}"><inertial><mass value="{kilograms}"/></inertial></link>'


def test_a_tool_with_only_a_visual_shape_is_kept_from_obstacles(tmp_path, capsys):
    urdf, path = tmp_path / "arm.urdf", tmp_path / "arm.npz"
    urdf.write_text(with_tool(link("tool", '<box size="0.1 0.02 0.02"/>', "0.05 0 0", "visual")))
    options = ["--trust-urdf", "--planner", "tree", "--out", str(path)]
    assert main(["learn", "--urdf", str(urdf), *options]) == 0
    assert "tool has no <collision>" in capsys.readouterr().out
    model, target = sr.load_model(path), sr.PostureTarget([0, 0])
    with pytest.raises(BlockedError, match="tool"):
        sr.plan(model, [1, 0], target, [sr.terms.Sphere([0.69, 0, 0], 0.005)])
    assert len(sr.plan(model, [1, 0], target, [sr.terms.Sphere([0.73, 0, 0], 0.005)]).path) > 1


def test_so100s_gripper_and_jaw_are_covered(tmp_path):
    """Its meshes are not among the public files, so a small box stands in for each."""
    text = shared_data("arms/so100/so100.urdf").read_text()
    with pytest.raises(SureReachError, match="is missing"):
        read_text(tmp_path, text, "gripper")
    (tmp_path / "assets").mkdir()
    for part in text.split('filename="')[1:]:
        trimesh.creation.box([0.02] * 3).export(tmp_path / part.split('"')[0])
    arm = read_text(tmp_path, text, "gripper")
    for index, item in enumerate(arm.links):
        own, pose = arm.spheres.links == index, item.pose_in_segment
        corners = item.visuals[0].vertices @ pose[:3, :3].T + pose[:3, 3]
        assert (cdist(corners, arm.spheres.centres[own]) <= arm.spheres.radii[own]).any(1).all()
    assert {"gripper", "jaw"} <= {item.name for item in arm.links}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (with_tool(weighing("tool", 0.3)), "'tool' has a mass of 0.3 kg but no <collision>"),
        (with_tool(weighing("tool", 0.02), "prismatic"), "'tool' has a mass"),
        (two_links().replace(link("upper", BALL), link("upper")), "'upper' has a length of 0.2 m"),
        (with_tool(link("tool", '<mesh filename="a.stl"/>', tag="visual")), "'tool'.*missing"),
    ],
    ids=["mass", "finger", "length", "missing mesh"],
)
def test_a_body_with_no_shape_is_refused_by_name(tmp_path, text, cause):
    with pytest.raises(SureReachError, match=f"{cause}.*--no-collisions"):
        read_text(tmp_path, text)
    assert read_text(tmp_path, text, collisions=False).spheres is None


def test_a_bare_link_that_holds_the_tip_at_a_distance_is_refused(tmp_path):
    text = with_tool(link("tool")).replace(link("lower", BALL), link("lower"))
    with pytest.raises(SureReachError, match=r"'lower' has a length of 0\.2 m"):
        read_text(tmp_path, text, "tool")
    assert len(read_text(tmp_path, text, "lower").spheres.radii) == 1


def test_frames_and_the_base_need_no_shape(tmp_path):
    text = with_tool(weighing("tool", 0.001)).replace(link("base"), weighing("base", 5))
    np.testing.assert_array_equal(read_text(tmp_path, text).spheres.radii, [0.02, 0.02])
