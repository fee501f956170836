"""Which postures of an arm are refused, judged by python-fcl on its true triangles."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh

import sure_reach as sr
from support.arms import (
    ROD,
    joint,
    limit,
    link,
    pair_names,
    public_arm,
    read_text,
    robot,
    source,
    two_links,
)
from support.mesh_truth import MeshTruth
from sure_reach.body.body import Body
from sure_reach.calibration.close_links import kept_apart
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.simulation.imperfections import Imperfections, true_body

Y = "0 1 0"


def box(x, y, z):
    return f'<box size="{x} {y} {z}"/>'


def is_free(body, postures, others=None, obstacles=()):
    checker = CollisionChecker(body, obstacles)
    if others is not None:
        checker = checker.given(side_joints={name: (at, at) for name, at in others.items()})
    return checker.clearance(postures, 1e-3) > 0


def assert_agrees(arm, truth, count=300, others=None, lost=0.01):
    """No contact is missed, and few free postures are lost. Returns how many postures touch."""
    postures, pairs = arm.random_postures(count, np.random.default_rng(1)), truth.link_pairs()
    touch = np.array([bool(truth.contacts(posture, pairs, others)) for posture in postures])
    free = is_free(Body.as_described(arm), postures, others or {})
    assert not free[touch].any()
    assert free[~touch].mean() >= 1 - lost
    return touch.sum()


@pytest.mark.parametrize("name", ["bundled", "panda", "iiwa", "so101"])
def test_no_real_contact_is_missed_and_few_free_postures_are_lost(name):
    truth = MeshTruth(*source(name))
    others = {side: ends[1] for side, ends in truth.side_travels.items()}
    assert assert_agrees(public_arm(name), truth, 400, others) or name == "bundled"


def test_a_cube_fits_between_so101s_fingers_until_they_close():
    arm, truth, posture = public_arm("so101"), MeshTruth(*source("so101")), np.zeros(5)
    centre = (truth.hand_pose(posture) @ [-0.014, 0, -0.012, 1])[:3]
    for opening, fits in [(0.5, True), (0.0, False)]:
        others, cube = {"gripper": opening}, (centre, [0.02] * 3)
        assert truth.touches_boxes(posture, [cube], others) != fits
        assert is_free(Body.as_described(arm), posture, others, [sr.terms.Box(*cube)]) == fits


def test_a_compact_arm_folds_into_its_own_channel(tmp_path):
    walls = [[[0, -0.03, -0.02], [0.3, 0.03, -0.015]]]
    walls += [[[0, side - 0.002, -0.02], [0.3, side + 0.002, 0.03]] for side in (-0.028, 0.028)]
    channel = trimesh.util.concatenate([trimesh.creation.box(bounds=wall) for wall in walls])
    channel.export(tmp_path / "channel.stl")
    text = robot(
        link("base"),
        link("upper", '<mesh filename="channel.stl"/>', "0 0 0"),
        link("middle", '<sphere radius="0.01"/>', "0 0 0"),
        link("lower", box(0.2, 0.04, 0.02), "0.13 0 0"),
        joint("a", "base", "upper"),
        joint("b", "upper", "middle", xyz="0.3 0 0", axis=Y, extra=limit(-3.3, 0)),
        joint("c", "middle", "lower", xyz="0 0 0", axis="1 0 0"),
    )
    arm = read_text(tmp_path, text)
    assert is_free(Body.as_described(arm), [[0, -np.pi, 0], [0, -3.25, 0]]).tolist() == [1, 0]
    assert (arm.lower[1], arm.upper[1]) == (-3.3, 0)
    assert assert_agrees(arm, MeshTruth(text, "lower", tmp_path))


def test_a_piston_that_mimics_a_joint_is_checked_where_that_puts_it(tmp_path):
    mimic = limit(-4, 4) + '<mimic joint="b" multiplier="-1.5"/>'
    piston = link("piston", ROD), joint("rod", "upper", "piston", xyz="0.15 0 0.08", axis=Y)
    text = two_links(ROD, piston[0], piston[1].replace(limit(-2, 2), mimic))
    arm = read_text(tmp_path, text)
    assert {"piston", "lower"} in pair_names(arm)
    assert assert_agrees(arm, MeshTruth(text, "lower"))


def test_a_second_arm_is_kept_clear_of_wherever_it_stands(tmp_path):
    text = two_links(
        ROD,
        link("other", box(0.5, 0.03, 0.03), "0.25 0 0"),
        joint("far", "base", "other", xyz="0.4 0.55 0"),
    )
    arm, truth = read_text(tmp_path, text), MeshTruth(text, "lower")
    assert not assert_agrees(arm, truth, others={"far": 0.0})
    assert assert_agrees(arm, truth, others={"far": -1.6})
    assert not is_free(Body.as_described(arm), [0.8, 0])


def test_fingertips_pass_a_millimetre_above_a_board(tmp_path):
    text = robot(
        link("base", box(2, 2, 0.02), "0 0 -0.01"),
        link("upper", ROD),
        link("lower", box(0.04, 0.1, 0.03), "0 0 0"),
        link("finger", box(0.02, 0.01, 0.1), "0 0 -0.05"),
        joint("a", "base", "upper", xyz="0 0 0.2"),
        joint("b", "upper", "lower", "prismatic", axis="0 0 -1", extra=limit(0, 0.15)),
        joint("grip", "lower", "finger", "prismatic", "0 0 0", Y, limit(0, 0.04)),
    )
    body = Body.as_described(read_text(tmp_path, text))
    assert is_free(body, [[0.3, 0.093], [1, 0.099], [0.3, 0.101]]).tolist() == [1, 1, 0]


def test_a_frame_around_the_arm_is_not_filled_in(tmp_path):
    posts = [
        trimesh.creation.box(bounds=[[x, -0.05, -0.4], [x + 0.1, 0.05, 0.4]]) for x in (-0.5, 0.45)
    ]
    beam = trimesh.creation.box(bounds=[[-0.5, -0.05, 0.3], [0.55, 0.05, 0.4]])
    trimesh.util.concatenate([*posts, beam]).export(tmp_path / "frame.stl")
    frame = link("base", '<mesh filename="frame.stl"/>', "0 0 0")
    text = two_links(box(0.7, 0.03, 0.03)).replace(link("base"), frame)
    assert assert_agrees(read_text(tmp_path, text), MeshTruth(text, "lower", tmp_path))


def plates(last_joint):
    """A plate that turns 1 mm above another."""
    return robot(
        link("base", box(0.3, 0.3, 0.05), "0 0 -0.025"),
        link("upper"),
        link("middle", '<sphere radius="0.01"/>', "0 0 0.2"),
        link("lower", box(0.3, 0.3, 0.05), "0 0 0.026"),
        joint("a", "base", "upper", xyz="0 0 0"),
        joint("b", "upper", "middle", xyz="0 0 0"),
        last_joint,
    )


TILTING = plates(joint("c", "middle", "lower", xyz="0 0 0", axis=Y, extra=limit(0, 0.01)))


def test_links_a_millimetre_apart_keep_their_limits_and_are_checked(tmp_path):
    arm = read_text(tmp_path, TILTING)
    assert arm.upper.tolist() == [2, 2, 0.01]
    # The plate's edge, 0.15 m from the axis, comes down by 1 mm at 0.0067.
    assert is_free(Body.as_described(arm), [[0, 0, 0.0064], [0, 0, 0.0068]]).tolist() == [1, 0]
    (tmp_path / "arm.srdf").write_text(robot('<disable_collisions link1="base" link2="lower"/>'))
    allowed = read_text(tmp_path, TILTING, srdf=tmp_path / "arm.srdf")
    assert {"base", "lower"} not in pair_names(allowed)


def test_links_with_an_even_gap_need_no_check(tmp_path):
    arm = read_text(tmp_path, plates(joint("c", "middle", "lower", xyz="0 0 0")))
    assert {"base", "lower"} not in pair_names(arm)


def test_a_learned_margin_that_is_wider_than_a_built_gap_is_narrowed(tmp_path):
    arm = read_text(tmp_path, TILTING)
    body = replace(Body.as_described(arm), margins=0.003 * (1 - np.eye(4)))
    postures = [[0, 0, 0.004], [0, 0, 0.0068]]
    kept, (note,) = kept_apart(body)
    assert is_free(body, postures).tolist() == [0, 0]
    assert is_free(kept, postures).tolist() == [1, 0]
    assert note.startswith("base and lower pass within 0.")
    assert kept.margins[0].tolist() == body.margins[0].tolist()


def test_an_error_that_pushes_a_joints_two_sides_together_leaves_the_arm_usable(tmp_path):
    text = robot(
        link("base", '<sphere radius="0.01"/>', "0 0 -0.2"),
        link("motor", box(0.1, 0.1, 0.05), "0 0 -0.025"),
        link("lower", box(0.1, 0.1, 0.05), "0 0 0.026"),
        joint("mount", "base", "motor", "fixed", "0 0 0"),
        joint("a", "base", "lower", xyz="0 0 0", axis="0.012 0 1"),
    )
    body = Body.as_described(read_text(tmp_path, text))
    assert pair_names(kept_apart(body)[0].arm) == {frozenset(("motor", "lower"))}
    body.chain.origins[0, 2, 3] -= 0.002
    kept, (note,) = kept_apart(body)
    assert not pair_names(kept.arm)
    assert "only that joint's limits" in note


def test_a_pair_that_touches_only_in_the_learned_body_is_added(tmp_path):
    ball = '<sphere radius="0.04"/>'
    text = robot(
        link("base"),
        link("upper", ROD),
        link("middle", ball),
        link("lower", ball, "0.2 0 0"),
        joint("a", "base", "upper"),
        joint("b", "upper", "middle"),
        joint("c", "middle", "lower", extra=limit(-0.5, 0.5)),
    )
    arm = read_text(tmp_path, text)
    slight = true_body(arm, Imperfections(turn_error=0.02))
    wrong = true_body(arm, Imperfections(zero_errors={"c": np.pi / 2}))
    assert pair_names(arm) == pair_names(kept_apart(slight)[0].arm) == set()
    assert pair_names(kept_apart(wrong)[0].arm) == {frozenset(("upper", "lower"))}
