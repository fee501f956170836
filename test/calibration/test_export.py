from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support.arms import joint, link, public_arm, read_text, source, two_links
from support.truth import Truth, World
from sure_reach.body.model import Model
from sure_reach.body.model_file import save_model
from sure_reach.body.urdf_export import export_urdf, hand_link, urdf_text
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
