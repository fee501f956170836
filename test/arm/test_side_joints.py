"""Which side joints are a gripper, and where they put their links."""

import numpy as np
import pytest

from support.arms import ROD, joint, limit, link, public_arm, read_text, two_links
from support.truth import Truth
from sure_reach.arm.side_joints import gripper_of, hand_links, poses_in_segments, side_joints_of

PAD = '<box size="0.05 0.01 0.02"/>'


def slide(name, child, y, axis, travel=(0, 0.04), mimic=""):
    extra = limit(*travel) + mimic
    return link(child, PAD) + joint(name, "lower", child, "prismatic", f"0.2 {y} 0", axis, extra)


def pincer(way):
    """Its pads part as `left` grows if `way` is 1, and meet if it is -1."""
    mimic = '<mimic joint="left" multiplier="-1"/>'
    return two_links(
        ROD,
        slide("left", "one", 0.05, f"0 {way} 0"),
        slide("right", "other", -0.05, f"0 {way} 0", (-0.04, 0), mimic),
        link("head", PAD),
        joint("neck", "base", "head", xyz="0 0 0.5", extra=limit(0.2, 1)),
    )


@pytest.mark.parametrize(("way", "closed"), [(1, 0.0), (-1, 0.04)])
def test_a_joint_on_the_hand_that_another_mimics_is_the_gripper(tmp_path, way, closed):
    arm = read_text(tmp_path, pincer(way))
    gripper = gripper_of(arm)
    assert list(side_joints_of(arm)) == ["left", "neck"]
    assert (gripper.joints, gripper.lower, gripper.upper) == (("left",), 0, 0.04)
    assert gripper.closed == closed
    assert gripper.closes(0.02, closed) and not gripper.closes(closed, 0.02)
    assert {arm.links[index].name for index in hand_links(arm)} == {"lower", "one", "other"}


@pytest.mark.parametrize(
    "parts",
    [
        "",
        slide("focus", "lens", 0, "1 0 0"),
        slide("finger_a", "one", 0.05, "0 1 0")
        + slide("finger_b", "other", -0.05, "0 1 0", (-0.04, 0)),
    ],
    ids=["bare", "camera", "opposed"],
)
def test_other_hands_have_no_gripper(tmp_path, parts):
    assert gripper_of(read_text(tmp_path, two_links(ROD, parts), collisions=False)) is None


@pytest.mark.parametrize(
    ("name", "leader"), [("panda", "panda_finger_joint1"), ("so101", "gripper")]
)
def test_real_grippers_close_at_their_lower_limit(name, leader):
    gripper = gripper_of(public_arm(name))
    assert (gripper.joints, gripper.closed) == ((leader,), gripper.lower)


@pytest.mark.parametrize("positions", [{}, {"left": 0.03}, {"left": 0.01, "neck": 0.7}])
def test_links_stand_where_their_side_joints_put_them(tmp_path, positions):
    arm = read_text(tmp_path, pincer(1), collisions=False)
    true = Truth(pincer(1), "lower").link_poses([0.3, -0.8], positions)
    for item, pose in zip(arm.links, poses_in_segments(arm, positions), strict=True):
        segment = true[["base", "upper", "lower"][item.segment]]
        np.testing.assert_allclose(segment @ pose, true[item.name], atol=1e-12)
