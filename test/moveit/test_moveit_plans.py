"""Plans, Cartesian paths and kinematics, judged by kinematics that share no code with ours."""

from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support.moveit.requests import (
    BOX,
    CYLINDER,
    SPHERE,
    joints_at,
    matrix,
    pose,
    pose_at,
    position_at,
    solid,
    state,
    table_of,
    thing,
    turned_as,
)
from sure_reach.moveit.codes import Code
from sure_reach.moveit.fields import check_known
from sure_reach.moveit.robot import Robot
from sure_reach.moveit.srdf import srdf_text
from sure_reach.task.failure import RejectedError

NAMES = [f"panda_joint{number}" for number in range(1, 8)]
TIP, FLANGE = "panda_grasptarget", "panda_link8"
AWAY = np.array([0.9, -0.2, 0.1, -2.0, 0.2, 1.9, 0.4])


def planned(answer):
    assert answer.error_code.val == Code.SUCCESS, answer.error_code.message
    given = answer.solution if hasattr(answer, "solution") else answer.trajectory
    return table_of(given.joint_trajectory)


def shifted(place, *shift):
    other = place.copy()
    other[:3, 3] += shift
    return other


def turn_between(a, b):
    return Rotation.from_matrix(a[:3, :3].T @ b[:3, :3])


def test_a_joint_goal_in_any_order_moves_only_its_joints(desk, home):
    answer = desk.plan(joints_at(NAMES[3::-3], [-1.5, 0.4]), group_name="a name of my own")
    _, path = planned(answer)
    assert np.allclose(path[[0, -1]], [home, [0.4, *home[1:3], -1.5, *home[4:]]], atol=1e-3)
    assert np.allclose(desk.arm.posture, home, atol=1e-3)
    assert desk.execute(answer.trajectory).val == Code.SUCCESS
    assert np.allclose(desk.arm.posture, path[-1], atol=2e-3)


@pytest.mark.parametrize("link", [TIP, FLANGE, "panda_link7"])
def test_a_pose_goal_is_for_its_link_and_in_its_frame(desk, truth, home, link):
    wanted, frame = truth.link_poses(AWAY)[link], truth.link_poses(home)["panda_link3"]
    goal = pose_at(link, np.linalg.inv(frame) @ wanted, header={"frame_id": "panda_link3"})
    found = truth.link_poses(planned(desk.plan(goal))[1][-1])[link]
    assert np.allclose(found, wanted, atol=1e-3)


def test_goals_of_other_forms_are_met(desk, truth):
    def end_of(*goals):
        end = planned(desk.plan(*goals))[1][-1]
        return end, truth.link_poses(end)[FLANGE]

    offset = {"x": 0.05, "z": 0.2}
    _, found = end_of(position_at(FLANGE, [0.4, 0.3, 0.2], target_point_offset=offset))
    assert np.linalg.norm(found @ [0.05, 0, 0.2, 1] - [0.4, 0.3, 0.2, 1]) < 1.1e-3
    wanted = truth.link_poses(AWAY)[FLANGE]
    assert turn_between(end_of(turned_as(FLANGE, wanted))[1], wanted).magnitude() < 2e-3
    # The middle of this box is out of reach.
    _, found = end_of(position_at(FLANGE, [1.6, 0.3, 0.4], solid(BOX, 2, 0.02, 0.02)))
    assert found[0, 3] > 0.599 and np.allclose(found[1:3, 3], [0.3, 0.4], atol=0.0101)
    end, found = end_of(pose_at(FLANGE, wanted) | joints_at(NAMES[2:3], [0.6]))
    assert abs(end[2] - 0.6) < 1.1e-3 and np.allclose(found, wanted, atol=2e-3)
    _, found = end_of(position_at(FLANGE, wanted) | turned_as(FLANGE, wanted, (0.01, 0.01, 3.15)))
    assert found[:3, 2] @ wanted[:3, 2] > np.cos(0.015)
    _, found = end_of(pose_at(FLANGE, shifted(wanted, 3, 0, 0)), pose_at(FLANGE, wanted), {})
    assert np.allclose(found, wanted, atol=1e-3)


def test_a_start_state_is_planned_from(desk, home):
    start = state(["wheel", *NAMES[::-1], "panda_finger_joint1"], [9, *AWAY[::-1], 0.04])
    answer = desk.plan(joints_at(NAMES, home), start_state=start)
    assert np.allclose(planned(answer)[1][[0, -1]], [AWAY, home])
    assert np.allclose(answer.trajectory_start.joint_state.position[:7], AWAY)
    refusal = desk.execute(answer.trajectory)
    assert refusal.val == Code.INVALID_MOTION_PLAN and "not where" in refusal.message


def test_scaling_factors_and_a_link_s_speed_hold(desk, truth):
    def peaks(**fields):
        times, path = planned(desk.plan(joints_at(NAMES[:1], [2.0]), **fields))
        speeds = np.diff(path[:, 0]) / np.diff(times)
        hands = np.array([truth.hand_position(posture) for posture in path])
        hand = np.linalg.norm(np.diff(hands, axis=0), axis=1) / np.diff(times)
        return np.array(
            [speeds.max(), np.abs(np.diff(speeds) / np.diff(times)[1:]).max(), hand.max()]
        )

    full = peaks()
    assert np.allclose(full[:2], [1.5, 6], rtol=0.1)
    for v, a in ((0.3, 0.3), (0.5, 0.3), (1.0, 0.1), (0.2, 1.0)):
        found = peaks(max_velocity_scaling_factor=v, max_acceleration_scaling_factor=a)[:2]
        shares = found / [1.5 * v, 6 * a]
        assert 0.85 < shares.max() <= 1
    assert peaks(max_cartesian_speed=0.05)[2] == pytest.approx(0.0495, abs=0.00051)
    refusal = desk.plan(joints_at(NAMES[:1], [2.0]), max_cartesian_speed=1e-4).error_code
    assert "stall" in refusal.message


@pytest.mark.parametrize("parameterization", [0, 1])
def test_path_constraints_hold_all_the_way(desk, truth, home, parameterization):
    desk.send(**thing("post", truth.hand_position(home + 0.8 * np.eye(7)[0]), solid(SPHERE, 0.08)))
    down = truth.hand_pose(home)
    along = turned_as(TIP, down, (0.1, 0.1, 3.15), parameterization=parameterization)
    along |= joints_at(NAMES[2:3], [0.0], 0.3)
    goal = position_at(TIP, truth.hand_position(home + 1.6 * np.eye(7)[0]))
    path = planned(desk.plan(goal, path_constraints=along))[1]
    turns = [turn_between(down, truth.hand_pose(posture)) for posture in path]
    errors = np.array([at.as_rotvec() if parameterization else at.as_euler("XYZ") for at in turns])
    assert np.abs(errors[:, :2]).max() < 0.101 and np.abs(path[:, 2]).max() < 0.3001


def test_a_box_around_the_path_and_pilz_s_line_are_kept(desk, truth, home):
    first = truth.hand_pose(home)
    last, middle = shifted(first, 0, 0.4, 0), shifted(first, 0, 0.2, 0)[:3, 3]
    tube = position_at(TIP, middle, solid(BOX, 0.004, 0.5, 0.004))
    for fields in ({"path_constraints": tube}, {"planner_id": "LIN"}):
        path = planned(desk.plan(pose_at(TIP, last), **fields))[1]
        hands = np.array([truth.hand_position(posture) for posture in path])
        assert np.abs(hands - middle)[:, ::2].max() < 0.0021
        assert np.allclose(hands[-1], last[:3, 3], atol=1.1e-3)


def test_each_refusal_has_its_code(desk, truth, home):
    there, here = joints_at(NAMES, AWAY), truth.hand_pose(home)
    desk.send(**thing("ball", truth.hand_position(AWAY * [-1, *[1] * 6]), solid(SPHERE, 0.05)))
    inside = AWAY * [-1, *[1] * 6]
    small = {"min_corner": {"x": 0.0, "y": -0.1}, "max_corner": {"x": 1.0, "y": 0.1, "z": 1.0}}
    invalid = Code.INVALID_GOAL_CONSTRAINTS
    cases = [
        ({}, {}, invalid, "no goal"),
        (joints_at(["elbow"], [0]), {}, invalid, "'elbow'"),
        (joints_at(NAMES[:1], [np.nan]), {}, invalid, "finite"),
        (joints_at(NAMES[:1], [4]), {}, invalid, "limits"),
        (joints_at([NAMES[0], "panda_finger_joint1"], [0, 0.02]), {}, invalid, "gripper"),
        (there | {"visibility_constraints": [{}]}, {}, invalid, "Visibility"),
        (there, {"trajectory_constraints": {"constraints": [{}]}}, invalid, "trajectory_con"),
        (there, {"planner_id": "CIRC"}, invalid, "CIRC"),
        (there, {"max_velocity_scaling_factor": -0.1}, invalid, "velocity"),
        (there, {"group_name": "gripper"}, Code.INVALID_GROUP_NAME, "gripper"),
        (pose_at("panda_link4", here), {}, Code.INVALID_LINK_NAME, "panda_link4"),
        (pose_at(TIP, here, header={"frame_id": "moon"}), {}, Code.FRAME_TRANSFORM_FAILURE, "moon"),
        (pose_at(TIP, shifted(here, 3, 0, 0)), {}, Code.NO_IK_SOLUTION, ""),
        (joints_at(NAMES, inside), {}, Code.GOAL_IN_COLLISION, "ball"),
        (there, {"start_state": state(NAMES, inside)}, Code.START_STATE_IN_COLLISION, "ball"),
        (there, {"start_state": state(["wheel"], [0])}, Code.INVALID_ROBOT_STATE, "none of"),
        (there, {"path_constraints": there}, Code.START_STATE_VIOLATES_PATH_CONSTRAINTS, ""),
        (there, {"workspace_parameters": small}, Code.GOAL_VIOLATES_PATH_CONSTRAINTS, ""),
    ]
    for goal, fields, code, words in cases:
        answer = desk.plan(goal, **fields)
        assert (answer.error_code.val, words in answer.error_code.message) == (code, True), (
            desk.log[-1]
        )
        assert answer.error_code.message in desk.log[-1]
        assert not answer.trajectory.joint_trajectory.points


def test_a_field_of_a_later_distribution_is_refused_once_it_is_set():
    class Later(SimpleNamespace):
        smoothness = 0.0

        def get_fields_and_field_types(self):
            return {"name": "string", "smoothness": "double"}

    check_known(Later(), "name")
    with pytest.raises(RejectedError, match="smoothness"):
        check_known(Later(smoothness=1.0), "name")


def cartesian(desk, *places, **fields):
    fields = {"waypoints": list(map(pose, places)), "max_step": 0.005, **fields}
    return desk.call("compute_cartesian_path", **fields)


def test_a_cartesian_path_is_straight_for_its_link_while_it_turns(desk, truth, home):
    first = truth.link_poses(home)[FLANGE]
    corner, last = shifted(first, 0.1, 0, 0), shifted(first, 0.1, 0.2, 0)
    last[:3, :3] = Rotation.from_rotvec([0.6, 0, 0]).as_matrix() @ last[:3, :3]
    answer = cartesian(desk, first, corner, last, link_name=FLANGE, jump_threshold=5.0)
    poses = np.array([truth.link_poses(posture)[FLANGE] for posture in planned(answer)[1]])
    x, y, z = (poses[:, :3, 3] - first[:3, 3]).T
    assert answer.fraction == 1 and np.allclose(poses[-1], last, atol=1e-3)
    assert np.abs(z).max() < 5e-4 and np.minimum(np.abs(y), np.abs(x - 0.1)).max() < 1e-3
    assert np.linalg.norm(np.diff(poses[:, :3, 3], axis=0), axis=1).max() <= 0.005
    assert desk.execute(answer.solution).val == Code.SUCCESS
    assert np.allclose(truth.link_poses(desk.arm.posture)[FLANGE], last, atol=2e-3)


def test_a_cartesian_path_that_ends_early_says_how_far_it_gets(desk, truth, home):
    first = truth.hand_pose(home)
    far = cartesian(desk, shifted(first, 0.1, 0, 0), shifted(first, 1.1, 0, 0))
    got = truth.hand_position(planned(far)[1][-1])[0] - first[0, 3]
    assert 0.2 < got < 0.6 and far.fraction == pytest.approx((1 + got - 0.1) / 2, abs=1e-3)
    jumpy = cartesian(desk, shifted(first, 1.1, 0, 0), revolute_jump_threshold=0.03)
    assert 0.05 < jumpy.fraction * 1.1 < got - 0.01 and "jump" in jumpy.error_code.message
    desk.send(**thing("table", first[:3, 3] - [0, 0, 0.25], solid(CYLINDER, 0.1, 0.15)))
    blocked = cartesian(desk, shifted(first, 0, 0, -0.3), avoid_collisions=False)
    end = planned(blocked)[1][-1]
    assert blocked.fraction * 0.3 == pytest.approx(
        first[2, 3] - truth.hand_position(end)[2], abs=1e-3
    )
    assert 0 < truth.obstacle_clearance(end, list(desk.arm.scene)) < 0.006
    assert "table" in blocked.error_code.message
    assert desk.execute(blocked.solution).val == Code.SUCCESS and desk.arm.contacts == ()
    assert cartesian(desk, first, max_step=0.0).error_code.val == Code.INVALID_GOAL_CONSTRAINTS


def test_fk_gives_any_link_in_any_frame(desk, truth):
    links, fingers = ["panda_link2", "panda_leftfinger", TIP], {"panda_finger_joint1": 0.03}
    given = state([*NAMES, *fingers], [*AWAY, 0.03])
    header, true = {"frame_id": "panda_link4"}, truth.link_poses(AWAY, fingers)
    answer = desk.call("compute_fk", header=header, fk_link_names=links, robot_state=given)
    for link, found in zip(links, answer.pose_stamped, strict=True):
        assert np.allclose(true["panda_link4"] @ matrix(found.pose), true[link], atol=1e-6)
    assert desk.call("compute_fk", fk_link_names=["ear"]).error_code.val == Code.INVALID_LINK_NAME


def test_ik_is_near_its_seed_and_clear_if_asked(desk, truth):
    wanted = truth.link_poses(AWAY)

    def solve(**fields):
        request = {"ik_link_name": FLANGE, "pose_stamped": {"pose": pose(wanted[FLANGE])}}
        answer = desk.call(
            "compute_ik", ik_request=request | {"robot_state": state(NAMES, AWAY)} | fields
        )
        return answer.error_code.val, np.array(answer.solution.joint_state.position[:7])

    desk.send(**thing("ball", wanted["panda_link4"][:3, 3], solid(SPHERE, 0.02)))
    assert np.allclose(solve()[1], AWAY, atol=1e-3)
    _, clear = solve(avoid_collisions=True)
    assert np.allclose(truth.link_poses(clear)[FLANGE], wanted[FLANGE], atol=2e-4)
    assert truth.obstacle_clearance(clear, list(desk.arm.scene)) > 0
    assert solve(constraints=joints_at(NAMES[2:3], [-0.5], 0.1))[1][2] == pytest.approx(
        -0.5, abs=0.101
    )
    assert solve(pose_stamped={"pose": pose([3, 0, 0])})[0] == Code.NO_IK_SOLUTION


def test_the_srdf_has_the_groups_and_states_under_the_names_given(model):
    srdf = ElementTree.fromstring(srdf_text(Robot(model.body, "<arm>", "hand", FLANGE)))
    assert srdf.find("group[@name='<arm>']/chain").get("tip_link") == FLANGE
    assert "panda_leftfinger" in [at.get("name") for at in srdf.find("group[@name='hand']")]
    states = {
        at.get("name"): [float(j.get("value")) for j in at] for at in srdf.iter("group_state")
    }
    assert (len(states["rest"]), states["open"], states["closed"]) == (7, [0.04], [0.0])
    pairs = [{at.get("link1"), at.get("link2")} for at in srdf.iter("disable_collisions")]
    assert {"panda_link1", "panda_link2"} in pairs and {"panda_link1", "panda_hand"} not in pairs
