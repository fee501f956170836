import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from support.arms import LIMIT, joint, link, read_text, robot, two_links
from support.data import shared_data
from support.truth import Truth
from sure_reach.arm.frames import fixed_frames
from sure_reach.arm.poses import pose_of, rpy_of
from sure_reach.arm.side_joints import robot_of
from sure_reach.arm.urdf import read_arm
from sure_reach.body.body import Body
from sure_reach.errors import SureReachError

MANIPULATOR = "open_manipulator_description/urdf/open_manipulator_x/open_manipulator_x.urdf.xacro"
RRBOT = "ros2_control_demo_example_1/urdf/rrbot.urdf.xacro"
SHARED = [
    ("so101/so101_new_calib.urdf", "gripper_frame_link", 5),
    ("so101/so101_old_calib.urdf", "gripper", 5),
    ("so100/so100.urdf", "gripper", 5),
    ("ur5/ur5_robot.urdf", "tool0", 6),
    ("panda/panda.urdf", "panda_hand_tcp", 7),
    ("iiwa/model.urdf", "lbr_iiwa_link_7", 7),
    ("kinova_gen3/gen3_2f85.urdf", "gen3_end_effector_link", 7),
    (f"open_manipulator_x/{MANIPULATOR}", "end_effector_link", 4),
    ("stretch_se3/stretch_description_SE3_eoa_wrist_dw3_tool_sg3.urdf", "link_grasp_center", 8),
    (f"rrbot_xacro/{RRBOT}", "tool_link", 2),
]


@pytest.mark.parametrize(("name", "tip", "joints"), SHARED)
def test_every_link_of_a_public_arm_is_where_the_xml_puts_it(name, tip, joints):
    path = shared_data("arms", name)
    arm = read_arm(path, tip, collisions=False)
    if path.suffix == ".xacro":
        path = next(shared_data("arms", name.split("/")[0]).glob("*.expanded.urdf"))
    truth = Truth(path, tip)
    assert list(arm.joint_names) == truth.joint_names
    assert len(arm.joints) == joints
    assert arm.spheres is None
    for posture in arm.random_postures(3, np.random.default_rng(0)):
        segments, expected = (
            Body.as_described(arm).segment_poses(posture),
            truth.link_poses(posture),
        )
        assert len(arm.links) == len(expected)
        for item in arm.links:
            found = segments[item.segment] @ item.pose_in_segment
            np.testing.assert_allclose(found, expected[item.name], atol=1e-9)


@pytest.mark.parametrize(
    ("name", "candidates"),
    [
        ("so100/so100.urdf", r"jaw \(6 joints\), gripper \(5"),
        ("ur5/ur5_robot.urdf", "ee_link.*tool0"),
    ],
)
def test_an_ambiguous_tip_lists_the_candidates(name, candidates):
    with pytest.raises(SureReachError, match=f"--tip.*{candidates}"):
        read_arm(shared_data("arms", name), collisions=False)


def test_the_only_end_is_the_tip(tmp_path):
    assert read_text(tmp_path, two_links(), tip=None).tip == "lower"
    with pytest.raises(SureReachError, match=r"no link 'hand'.*lower \(2 joints\)"):
        read_text(tmp_path, two_links(), tip="hand")


def test_side_joints_rest_near_zero_and_follow_their_leaders(tmp_path):
    text = two_links(
        '<sphere radius="0.02"/>',
        *map(link, ("head", "ear", "mount")),
        joint("pan", "base", "head", extra=LIMIT.replace("-2", "0.5")),
        joint(
            "wag",
            "head",
            "ear",
            "continuous",
            extra='<mimic joint="pan" multiplier="-2" offset="3"/>',
        ),
        joint("bolt", "base", "mount", "fixed"),
    )
    arm = read_text(tmp_path, text)
    tree = robot_of(arm)
    assert [tree.rest_position(tree.joints[name]) for name in ("pan", "wag")] == [0.5, 2.0]
    assert {name: pose[0, 3] for name, pose in fixed_frames(arm).items()} == {
        "base": 0,
        "mount": 0.2,
    }


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("</robot>", "", "not well-formed"),
        ("robot", "sdf", "<robot> at its top"),
        ('<child link="lower"/>', '<child link="nowhere"/>', "joint 'b' names 'nowhere'"),
        ('<child link="lower"/>', "", "joint 'b' is broken"),
        ('<child link="lower"/>', '<child link="upper"/>', "'upper' is the child of two joints"),
        ('<parent link="base"/>', '<parent link="lower"/>', "form a loop"),
        ('name="b"', 'name="a"', "2 joints are named 'a'"),
        ("0 1 0", "0 0 0", "<axis> of joint 'b'"),
        ("0.2 0 0", "0,2 0 0", "joint 'a' is broken"),
        ("0.2 0 0", "0.2 0", "joint 'a' is broken"),
        ("0.2 0 0", "nan 0 0", "<origin> of joint 'a'"),
        (LIMIT, "", "joint 'a' is revolute, so it needs a <limit>"),
        ('lower="-2"', 'lower="3"', "lower limit of joint 'a'"),
        ('lower="-2"', 'lower="2"', "joint 'a' has no travel"),
        ("revolute", "floating", "joint 'a' is floating"),
        ('<axis xyz="0 1 0"/>', '<mimic joint="a"/>', "joint 'b' mimics 'a'"),
        ('<axis xyz="0 1 0"/>', '<mimic joint="c"/>', "'c', which is no joint"),
        ("sphere", "cone", "link 'upper' is broken: <cone>"),
        ("sphere", "capsule", "link 'upper' is broken.*length"),
        ("0.02", "-0.02", "link 'upper' has a negative"),
        ("0.02", "20", "link 'upper' extend over.*millimetres"),
        ("collision", "gazebo", "no moving link has a <collision>.*--no-collisions"),
        ("</geometry>", '<box size="1 1 1"/></geometry>', "'upper' is broken.*one shape"),
        ("<robot", '<robot version="1.3"', "version '1.3', and the known ones are 1.0, 1.1, 1.2"),
        ("<origin", '<origin quat_xyzw="0 0 0 0"', "'upper' is broken.*no rotation"),
        ("<origin", '<origin quat_xyzw="0 0 1"', "'upper' is broken.*4 numbers"),
        ("<origin", '<origin rpy="0 0 0" quat_xyzw="0 0 0 1"', "both rpy and quat_xyzw"),
        ("</robot>", '<link name="stray"/></robot>', "no joint connects.*'stray'"),
        ("</robot>", "<a>" * 200 + "</a>" * 200 + "</robot>", "limit of 100"),
        ("</robot>", "<link/>" * 1001 + "</robot>", "limit is 1000"),
    ],
    ids=lambda text: text[:24],
)
def test_a_broken_urdf_is_refused_with_the_cause(tmp_path, old, new, cause):
    with pytest.raises(SureReachError, match=cause):
        read_text(tmp_path, two_links().replace(old, new))


def test_too_many_joints_and_a_missing_file_are_refused(tmp_path):
    joints = [joint(f"j{index}", f"l{index}", f"l{index + 1}") for index in range(13)]
    with pytest.raises(SureReachError, match="13 joints"):
        read_text(tmp_path, robot(*(link(f"l{index}") for index in range(14)), *joints), "l13")
    with pytest.raises(SureReachError, match=r"Cannot read .*absent\.urdf"):
        read_arm(tmp_path / "absent.urdf")


@pytest.mark.parametrize(
    "content",
    [
        two_links().encode("utf-8-sig"),
        two_links().encode("utf-16"),
        b'\r\n<?xml version="1.0"?>\r\n' + two_links().replace("><", ">\r\n<").encode(),
        two_links().replace("<robot", '<robot xmlns="http://www.ros.org"').encode(),
        two_links().replace("0.2 0 0", " 2e-1  0\t0. ").encode(),
    ],
    ids=["bom", "utf-16", "windows", "namespace", "spaces"],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "arm.urdf").write_bytes(content)
    body = Body.as_described(read_arm(tmp_path / "arm.urdf"))
    np.testing.assert_allclose(body.hand_position([np.pi / 2, 0]), [0.2, 0.2, 0], atol=1e-12)


def xacro(text):
    return text.replace("<robot", '<robot xmlns:xacro="http://www.ros.org/wiki/xacro"')


def test_xacro_takes_arguments_and_names_one_that_is_missing(tmp_path):
    text = xacro(two_links().replace("0.2 0 0", "${2 * $(arg half)} 0 0"))
    arm = read_text(tmp_path, text, name="arm.xacro", xacro_arguments={"half": "0.15"})
    assert arm.joints[1].origin[0, 3] == pytest.approx(0.3)
    with pytest.raises(SureReachError, match="--xacro-arg half:=VALUE"):
        read_text(tmp_path, text, name="arm.xacro")


def test_an_argument_left_in_a_plugin_does_not_make_a_plain_urdf_xacro(tmp_path):
    plugin = '<gazebo><plugin name="$(arg prefix)control" filename="$(find gone)/a.so"/></gazebo>'
    arm = read_text(tmp_path, two_links().replace("</robot>", f"{plugin}</robot>"))
    assert arm.joints[1].origin[0, 3] == pytest.approx(0.2)


def test_an_argument_in_a_joint_is_expanded_without_any_xacro_element(tmp_path):
    text = two_links().replace("0.2 0 0", "$(arg length) 0 0")
    arm = read_text(tmp_path, text, xacro_arguments={"length": "0.3"})
    assert arm.joints[1].origin[0, 3] == pytest.approx(0.3)


def test_xacro_arguments_reach_the_srdf(tmp_path):
    pair = '<disable_collisions link1="$(arg prefix)base" link2="lower"/>'
    srdf = tmp_path / "arm.srdf.xacro"
    srdf.write_text(xacro(robot('<xacro:arg name="prefix" default=""/>', pair)))
    text = two_links().replace(link("base"), link("base", '<sphere radius="0.2"/>', "0 0 0"))
    text = xacro(text.replace('"base"', '"$(arg prefix)base"'))
    pairs = []
    for semantics in (None, srdf):
        arm = read_text(tmp_path, text, srdf=semantics, xacro_arguments={"prefix": "left_"})
        pairs.append([[arm.links[at].name for at in two] for two in arm.spheres.checked_pairs])
    assert pairs == [[["left_base", "lower"]], []]


def test_ros_s_own_parser_on_the_path_is_no_obstacle(tmp_path):
    (tmp_path / "urdf_parser_py").mkdir()
    (tmp_path / "urdf_parser_py" / "__init__.py").write_text("raise TypeError('needs lxml')")
    (tmp_path / "arm.urdf").write_text(two_links())
    program = "import sure_reach as sr; print(*sr.load_arm('arm.urdf').joint_names)"
    path = {"PYTHONPATH": os.pathsep.join([str(tmp_path), *map(os.path.abspath, sys.path)])}
    said = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, env=os.environ | path
    )
    assert said.split() == [b"a", b"b"]


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        ('<xacro:include filename="$(find elsewhere)/a.xacro"/>', "'elsewhere'.*--package-path"),
        ('<xacro:macro name="m"><xacro:m/></xacro:macro><xacro:m/>', "nest without end"),
        ('<link name="${unknown}"/>', "unknown"),
    ],
)
def test_broken_xacro_is_refused_with_the_cause(tmp_path, part, cause):
    with pytest.raises(SureReachError, match=cause):
        read_text(tmp_path, xacro(two_links(None, part)))


@given(
    st.lists(st.sampled_from([np.pi / 2, -np.pi / 2]) | st.floats(-4, 4), min_size=3, max_size=3)
)
def test_roll_pitch_and_yaw_survive_a_round_trip(rpy):
    pose = pose_of([0, 0, 0], rpy)
    np.testing.assert_allclose(
        pose[:3, :3], Rotation.from_euler("xyz", rpy).as_matrix(), atol=1e-12
    )
    np.testing.assert_allclose(pose_of([0, 0, 0], rpy_of(pose)), pose, atol=1e-12)
