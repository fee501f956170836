from collections import Counter
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from support import desk_arm
from support.arms import joint, link, public_arm, read_text, source, two_links
from support.tag_camera import TagCamera
from support.true_arm import TrueArm
from support.truth import Truth, World
from sure_reach.body.model import Model
from sure_reach.body.model_file import save_model
from sure_reach.body.urdf_export import export_urdf, hand_link, urdf_text
from sure_reach.calibration.fit import fit_body
from sure_reach.calibration.setup import Setup
from sure_reach.cli.main import main
from sure_reach.simulation.imperfections import Imperfections, true_body


def wrong_body(arm, **faults):
    first, second = arm.joint_names[:2]
    return true_body(
        arm,
        Imperfections(
            turn_error=0.02,
            shift_error=0.001,
            flipped=(first,),
            zero_errors={second: np.pi / 2},
            marker_offset=(0.01, 0.0, 0.03),
            **faults,
        ),
    )


@pytest.mark.parametrize("name", ["bundled", "panda", "iiwa"])
def test_pybullet_finds_the_learned_hand_and_each_link_in_its_place(name, tmp_path):
    body, path = wrong_body(public_arm(name)), tmp_path / "my arms" / "learned.urdf"
    assert export_urdf(Model(body, "tree"), path) == []
    world, posture = World(), body.arm.random_postures(1, np.random.default_rng(0))[0]
    loaded = world.loadURDF(str(path), useFixedBase=True)
    assert world.getBodyInfo(loaded)[0].decode() == body.arm.root
    joints = [world.getJointInfo(loaded, index) for index in range(world.getNumJoints(loaded))]
    given = dict(zip(body.arm.joint_names, posture, strict=True))
    for info in joints:
        world.resetJointState(loaded, info[0], given.get(info[1].decode(), 0.0))
    segments = body.segment_poses(posture)
    expected = {item.name: segments[item.segment] @ item.pose_in_segment for item in body.arm.links}
    expected[hand_link(body)] = body.hand_pose(posture)
    assert len(joints) + 1 == len(expected)
    for info in joints:
        state = world.getLinkState(loaded, info[0], computeForwardKinematics=True)
        pose = expected[info[12].decode()]
        np.testing.assert_allclose(state[4], pose[:3, 3], atol=1e-6)
        np.testing.assert_allclose(
            Rotation.from_quat(state[5]).as_matrix(), pose[:3, :3], atol=1e-6
        )


def test_exported_meshes_lie_where_the_originals_do(tmp_path):
    arm, path = public_arm("panda"), tmp_path / "learned.urdf"
    export_urdf(Model(true_body(arm), "tree"), path)
    original, exported = Truth(*source("panda")), Truth(path, arm.tip)
    for posture in arm.random_postures(5, np.random.default_rng(0)):
        found, expected = (
            t.self_distances(posture, t.link_pairs(), within=2) for t in (exported, original)
        )
        assert found == pytest.approx(expected, abs=2e-4)
    assert len(exported.xml.findall("link/visual/geometry/mesh")) >= 11


def rviz_paints(link_element):
    """Each visual's colour by RViz's rule: a mesh's own, else the first visual's, else red."""
    first = link_element.find("visual[1]/material/color")
    common = (1, 0, 0) if first is None else tuple(map(float, first.get("rgba").split()[:3]))
    for visual in link_element.findall("visual"):
        mesh = visual.find("geometry/mesh")
        if mesh is None:
            yield common, None
        else:
            part = trimesh.load(mesh.get("filename").removeprefix("file://"), force="mesh")
            own = getattr(part.visual, "material", None)
            yield (common if own is None else tuple(own.diffuse[:3] / 255)), part.area


def test_rviz_paints_pandas_wrist_as_its_makers_did(tmp_path):
    """The first part of its mesh is a small red lamp."""
    export_urdf(Model(true_body(public_arm("panda")), "tree"), tmp_path / "a.urdf")
    wrist = ElementTree.parse(tmp_path / "a.urdf").find("link[@name='panda_link6']")
    original = Path(source("panda")[0]).parent / "meshes/visual/link6.obj"
    painted, made = Counter(), Counter()
    for colour, area in rviz_paints(wrist):
        painted[tuple(np.round(colour, 1))] += area
    for part in trimesh.load(original, force="scene").geometry.values():
        paint = part.visual.material  # a model holds no textures, and the URDF says white
        made[(1, 1, 1) if paint.image else tuple(np.round(paint.diffuse[:3] / 255, 1))] += part.area
    assert painted == pytest.approx(made, rel=0.01)
    assert 0 < painted[1, 0, 0] < 0.01 * painted.total()


def test_rviz_paints_nothing_red_for_lack_of_a_colour_or_for_a_small_lamp(tmp_path):
    trimesh.creation.box((0.1, 0.1, 0.1)).export(tmp_path / "plain.stl")
    lamp = '<sphere radius="0.002"/></geometry><material name="r"><color rgba="1 0 0 1"/>'
    rod = '<box size="0.2 0.03 0.03"/></geometry><material name="b"><color rgba="0 0 1 1"/>'
    lit = "".join(f"<visual><geometry>{part}</material></visual>" for part in (lamp, rod))
    parts = [
        f'<link name="lit">{lit}</link>',
        link("box", '<box size="0.1 0.1 0.1"/>', tag="visual"),
        link("mesh", '<mesh filename="plain.stl"/>', tag="visual"),
        *(joint(f"to_{name}", "base", name, "fixed") for name in ("lit", "box", "mesh")),
    ]
    arm = read_text(tmp_path, two_links('<sphere radius="0.02"/>', *parts))
    export_urdf(Model(true_body(arm), "tree"), tmp_path / "a.urdf")
    links = ElementTree.parse(tmp_path / "a.urdf").findall("link[visual]")
    painted = {item.get("name"): [colour for colour, _ in rviz_paints(item)] for item in links}
    grey = pytest.approx((0.75, 0.75, 0.75), abs=0.01)
    assert painted == {"lit": [(0, 0, 1)] * 2, "box": [grey], "mesh": [grey]}


def test_a_tip_frame_moves_to_the_hand_and_what_it_carries_stays(tmp_path):
    text = two_links(
        None,
        link("tool"),
        link("cup", '<sphere radius="0.01"/>'),
        joint("flange", "lower", "tool", "fixed"),
        joint("glue", "tool", "cup", "fixed"),
    )
    body = true_body(read_text(tmp_path, text, "tool"), Imperfections(marker_offset=(0, 0.05, 0)))
    before, after = (Truth(urdf, "tool").link_poses([0.3, 0.4]) for urdf in (text, urdf_text(body)))
    np.testing.assert_allclose(after["tool"], body.hand_pose([0.3, 0.4]), atol=1e-9)
    np.testing.assert_allclose(after["cup"], before["cup"], atol=1e-9)


def test_the_cameras_frame_is_added_and_its_name_stays_text():
    camera = Truth(*source("iiwa")).hand_pose(np.ones(7))
    body = replace(true_body(public_arm("bundled")), tracker_frame='a"<b>&', tracker_pose=camera)
    poses = Truth(urdf_text(body), "hand").link_poses([0, 0, 0])
    np.testing.assert_allclose(poses['a"<b>&'], camera, atol=1e-9)


def test_the_command_says_what_a_urdf_cannot_hold(tmp_path, capsys):
    arm = read_text(tmp_path, two_links('<mesh filename="package://p/a.stl"/>'), collisions=False)
    body, model, out = wrong_body(arm, gain_error=0.01), tmp_path / "model.npz", tmp_path / "a.urdf"
    save_model(Model(body, "tree"), model)
    assert main(["export-urdf", str(model), "--out", str(out)]) == 0
    said, truth = capsys.readouterr().out, Truth(out, "lower_tracked")
    postures = arm.random_postures(300, np.random.default_rng(1))
    gaps = [np.linalg.norm(truth.hand_position(q) - body.hand_position(q)) for q in postures]
    stated = float(said.split("on average ")[1].split()[0]) / 1000
    assert stated == pytest.approx(np.mean(gaps), rel=0.1)
    assert "package://p/a.stl" in said
    assert truth.xml.find("link/collision/geometry/mesh").get("filename") == "package://p/a.stl"
    kept = model.read_bytes()
    assert main(["export-urdf", str(model), "--out", str(model)]) == 1
    assert model.read_bytes() == kept


def test_mesh_paths_can_be_kept(tmp_path):
    export_urdf(
        Model(true_body(public_arm("panda")), "tree"), tmp_path / "a.urdf", keep_mesh_paths=True
    )
    assert [path.name for path in tmp_path.iterdir()] == ["a.urdf"]
    assert "package://meshes/collision/link0.obj" in (tmp_path / "a.urdf").read_text()


@pytest.mark.parametrize("on_hand", [False, True])
def test_the_tool_stays_and_the_marker_gets_a_link_of_its_own(on_hand, tmp_path):
    arm = TrueArm(desk_arm.URDF, desk_arm.TIP, turn_error=0.0, shift_error=0.0)
    camera = TagCamera(arm, camera_on_hand=on_hand, noise=2e-4, turn_noise=1e-3, scale=1.03)
    setup = Setup("fixed", "eye" if on_hand else False, "tip")
    body = fit_body(read_text(tmp_path, desk_arm.URDF, desk_arm.TIP), camera.moving(20), setup)
    assert body.marker_error < 0.001 < body.hand_error
    posture = np.array(desk_arm.START)
    for name, true in [
        (desk_arm.TIP, arm.frames([posture])[0, -1]),
        ("eye" if on_hand else "tool_marker", camera.mounts([posture])[0]),
    ]:
        np.testing.assert_allclose(Truth(urdf_text(body), name).hand_pose(posture), true, atol=3e-3)
