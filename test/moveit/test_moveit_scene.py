"""Collision objects, attached objects and the allowed collision matrix."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from shape_msgs.msg import Plane

import sure_reach as sr
from support.moveit.requests import (
    APPEND,
    BOX,
    CONE,
    CYLINDER,
    MOVE,
    REMOVE,
    SPHERE,
    Desk,
    joints_at,
    matrix,
    message,
    pose,
    pose_at,
    solid,
    state,
    table_of,
    thing,
)
from sure_reach.moveit.codes import Code

NAMES = [f"panda_joint{number}" for number in range(1, 8)]
HAND = ["panda_hand", "panda_leftfinger", "panda_rightfinger"]
TURN = np.eye(7)[0]
TURNED = joints_at(NAMES[:1], [1.0])
CUBE = solid(BOX, 0.04, 0.04, 0.04)


def places(desk):
    desk.scene()
    return sorted((part.name, *part.position.round(3).tolist()) for part in desk.arm.scene)


def allowing(desk, id_, links=None):
    """As pymoveit2 does it: the whole scene goes back."""
    scene = desk.scene()
    given = scene.allowed_collision_matrix
    row = [links is None or name in links for name in given.entry_names]
    for entry, value in zip(given.entry_values, row, strict=True):
        entry.enabled.append(value)
    given.entry_names.append(id_)
    given.entry_values.append(message("AllowedCollisionEntry", enabled=[*row, False]))
    return desk.apply(scene)


def test_objects_are_added_appended_moved_and_removed(desk):
    desk.arm.scene.add(sr.terms.Box([0, 2, 0], [0.1] * 3))
    other, quarter = ("box", 0, 2, 0), np.eye(4)
    quarter[:3, :3], quarter[0, 3] = Rotation.from_rotvec([0, 0, np.pi / 2]).as_matrix(), 2
    desk.send(**thing("box", quarter, CUBE, primitive_poses=[pose([0.5, 0, 0])]))
    desk.send(**thing("box", [2, 0, 1], solid(CYLINDER, 0.3, 0.1), operation=APPEND))
    assert places(desk) == [other, ("box (MoveIt)", 2, 0, 1), ("box (MoveIt)", 2, 0.5, 0)]
    assert {part.extents for part in desk.arm.scene} >= {(0.2, 0.2, 0.3)}
    desk.send(id="box", pose=pose([3, 0, 0]), operation=MOVE)
    desk.send(**thing("on it", [0, 0, 2], CUBE, header={"frame_id": "box"}))
    moved = [other, ("box (MoveIt)", 3, 0, 1), ("box (MoveIt)", 3.5, 0, 0)]
    assert places(desk) == [*moved, ("on it (MoveIt)", 3, 0, 2)]
    desk.send(id="on it", operation=REMOVE)
    assert desk.apply(desk.scene()) and places(desk) == moved
    desk.send(operation=REMOVE)
    assert places(desk) == [other]


@pytest.mark.parametrize("kind", ["cone", "plane", "mesh"])
def test_each_shape_is_where_it_was_said_to_be(desk, truth, home, kind):
    """The fingertips, 7 mm beyond the tip, are 13 mm above it or 17 mm inside."""
    x, y, z = truth.hand_position(home + TURN)
    for top, code in ((z - 0.02, Code.SUCCESS), (z + 0.01, Code.GOAL_IN_COLLISION)):
        corners = [
            {"x": x + a, "y": y + b, "z": top} for a, b in ((-0.1, -0.1), (0.1, -0.1), (0, 0.1))
        ]
        shapes = {
            "cone": thing("it", [x, y, top - 0.05], solid(CONE, 0.1, 0.2)),
            "plane": {"planes": [Plane(coef=[0.0, 0.0, 2.0, -2 * top])], "pose": pose([50, 0, 0])},
            "mesh": {
                "meshes": [{"vertices": corners, "triangles": [{"vertex_indices": [0, 1, 2]}]}]
            },
        }
        desk.send(**{"id": "it"} | shapes[kind])
        if kind != "plane":
            assert desk.plan(TURNED).error_code.val == code, desk.log
    if kind == "plane":  # which the arm's own links cross
        [plate] = desk.scene() and desk.arm.scene
        assert np.allclose(plate.position, [0, 0, top]) and min(plate.extents[:2]) > 10
        assert desk.plan(TURNED).error_code.val == Code.START_STATE_IN_COLLISION


def test_what_is_not_understood_stops_all_motion_until_it_is_gone(desk, home):
    trajectory = desk.plan(TURNED).trajectory
    cases = [
        thing("it", [2, 0, 0], solid(5, 0.1)),
        thing("it", [2, 0, 0], solid(BOX, 0.1, 0.1)),
        thing("it", [2, np.nan, 0], CUBE),
        thing("it", [2, 0, 0], CUBE, header={"frame_id": "moon"}),
        {"id": "it", "meshes": [{"triangles": [{"vertex_indices": [0, 1, 2]}]}]},
        {"id": "it", "operation": MOVE},
    ]
    for fields in cases:
        desk.send(**fields)
        codes = desk.plan(TURNED).error_code, desk.execute(trajectory), desk.move(TURNED).error_code
        assert {at.val for at in codes} == {Code.COLLISION_CHECKING_UNAVAILABLE}
        assert "'it'" in codes[0].message
        assert not desk.apply(desk.scene()) and desk.group.monitor.fault
        desk.send(id="it", operation=REMOVE)
        assert desk.plan(TURNED).error_code.val == Code.SUCCESS
    for scene in (
        {"link_padding": [{"link_name": "panda_hand", "padding": 0.05}]},
        {"world": {"octomap": {"octomap": {"id": "OcTree", "data": [1]}}}},
        {"robot_state": {"attached_collision_objects": [{"object": thing("it", [0, 0, 0], CUBE)}]}},
    ):
        assert not desk.apply(scene | {"is_diff": True})
        assert desk.execute(trajectory).val == Code.COLLISION_CHECKING_UNAVAILABLE
        desk.send(operation=REMOVE)
    assert np.allclose(desk.arm.posture, home, atol=1e-3)
    assert desk.execute(trajectory).val == Code.SUCCESS


def test_an_object_is_gripped_carried_and_left_behind(desk, truth, home):
    def grip(width):
        answer = desk.plan(joints_at(["panda_finger_joint1", "panda_finger_joint2"], [width] * 2))
        return (
            answer.error_code.val
            if answer.error_code.val != 1
            else desk.execute(answer.trajectory).val
        )

    assert grip(0.04) == Code.SUCCESS and desk.arm.joints["panda_finger_joint1"] > 0.039
    desk.send(**thing("cube", truth.hand_pose(home), CUBE))
    assert grip(0.0) == Code.GOAL_IN_COLLISION
    assert "collision matrix" in desk.log[-1]
    assert not allowing(desk, "cube", HAND[:2]) and "panda_rightfinger" in desk.log[-1]
    assert allowing(desk, "cube", HAND) and grip(0.0) == Code.SUCCESS, desk.log
    assert desk.arm.joints["panda_finger_joint1"] == pytest.approx(0.02, abs=2e-3)
    desk.attach(link_name="panda_hand", object={"id": "cube"}, touch_links=HAND)
    [held] = desk.scene().robot_state.attached_collision_objects
    assert np.allclose(matrix(held.object.pose)[:3, 3], [0, 0, 0.105], atol=1e-3)
    assert held.touch_links == HAND and desk.apply(desk.scene())
    assert desk.move(TURNED).error_code.val == Code.SUCCESS, desk.log
    desk.attach(object={"operation": REMOVE})
    assert grip(0.04) == Code.SUCCESS, desk.log
    assert desk.move(joints_at(NAMES, home)).error_code.val == Code.SUCCESS, desk.log
    assert desk.arm.scene.held == [] and not desk.scene().robot_state.attached_collision_objects
    left = desk.arm.scene["cube (MoveIt)"].position
    assert np.allclose(left, truth.hand_position(home + TURN), atol=2e-3)


def line(desk, truth, height):
    """Up from where the hand is. Returns the answer, whose path has been run."""
    wanted = truth.hand_pose(desk.arm.posture)
    wanted[2, 3] += height
    answer = desk.call("compute_cartesian_path", waypoints=[pose(wanted)], max_step=0.01)
    assert answer.error_code.val == desk.execute(answer.solution).val == Code.SUCCESS, desk.log
    return answer


def cube_on_table(desk, truth, home, depth):
    place = truth.hand_position(home)
    assert desk.move(joints_at(["panda_finger_joint1"], [0.04])).error_code.val == Code.SUCCESS
    desk.send(**thing("cube", place, CUBE))
    desk.send(**thing("table", place - [0, 0, 0.03 - depth], solid(BOX, 0.2, 0.2, 0.02)))


def test_an_object_allowed_for_the_fingers_is_gripped_lifted_and_put_back(desk, truth, home):
    cube_on_table(desk, truth, home, 0.0)
    assert allowing(desk, "cube", HAND[1:]), desk.log
    assert line(desk, truth, -0.1).fraction < 0.2  # nothing else is allowed with that
    assert desk.move(joints_at(NAMES, home)).error_code.val == Code.SUCCESS
    assert desk.move(joints_at(["panda_finger_joint1"], [0.0])).error_code.val == Code.SUCCESS
    desk.attach(link_name="panda_hand", object={"id": "cube"}, touch_links=HAND)
    assert line(desk, truth, 0.05).fraction == 1 == line(desk, truth, -0.05).fraction, desk.log
    assert line(desk, truth, -0.002).fraction < 0.5


def test_a_support_may_meet_the_attached_object_but_not_the_hand(desk, truth, home):
    cube_on_table(desk, truth, home, 0.002)
    desk.attach(link_name="panda_hand", object={"id": "cube"})
    assert desk.plan(TURNED).error_code.val == Code.START_STATE_IN_COLLISION
    assert allowing(desk, "cube", []) and allowing(desk, "table", ["cube"])
    assert line(desk, truth, 0.05).fraction == 1 == line(desk, truth, -0.05).fraction, desk.log
    sunk = truth.hand_pose(home)
    sunk[2, 3] -= 0.02
    ask = {"pose_stamped": {"pose": pose(sunk)}}
    end = desk.call("compute_ik", ik_request=ask).solution.joint_state
    free = desk.call("compute_ik", ik_request=ask | {"avoid_collisions": True})
    assert free.error_code.val == Code.NO_IK_SOLUTION
    assert "only the attached" in desk.plan(pose_at("", sunk)).error_code.message
    rows = [home.tolist(), [end.position[end.name.index(name)] for name in NAMES]]
    points = [{"positions": at, "time_from_start": {"sec": t}} for t, at in enumerate(rows)]
    refusal = desk.execute({"joint_trajectory": {"joint_names": NAMES, "points": points}})
    assert refusal.val == Code.INVALID_MOTION_PLAN and "table" in refusal.message
    assert "finger" in line(desk, truth, -0.02).error_code.message


def test_a_default_entry_goes_with_its_object(desk, truth, home):
    fog = thing("fog", truth.link_poses(home)["panda_link4"], solid(SPHERE, 0.1))
    desk.send(**fog)
    default = {"default_entry_names": ["fog"], "default_entry_values": [True]}
    assert desk.apply({"is_diff": True, "allowed_collision_matrix": default})
    assert desk.plan(TURNED).error_code.val == Code.SUCCESS
    desk.send(id="fog", operation=REMOVE)
    desk.send(**fog)
    assert desk.plan(TURNED).error_code.val == Code.START_STATE_IN_COLLISION


def test_a_held_object_collides_and_can_be_aimed(desk, truth, home):
    point = {"subframe_names": ["point"], "subframe_poses": [pose([0, 0, 0.1])]}
    wand = thing(
        "wand", [0, 0, 0.2], solid(CYLINDER, 0.2, 0.01), header={"frame_id": HAND[0]}, **point
    )
    wand = {"link_name": HAND[0], "object": wand}
    desk.send(**thing("ball", truth.hand_position(home + TURN) - [0, 0, 0.15], solid(SPHERE, 0.03)))
    imagined = desk.plan(
        TURNED, start_state={"attached_collision_objects": [wand], "is_diff": True}
    )
    assert "wand" in imagined.error_code.message and desk.plan(TURNED).error_code.val == 1
    desk.attach(**wand)
    for start in (state(NAMES, home), desk.scene().robot_state):
        assert desk.plan(TURNED, start_state=start).error_code.val == Code.GOAL_IN_COLLISION
    wanted = truth.link_poses(home - TURN)[HAND[0]]
    wanted[2, 3] = 0.2
    end = table_of(desk.plan(pose_at("wand/point", wanted)).trajectory.joint_trajectory)[1][-1]
    assert np.allclose(truth.link_poses(end)[HAND[0]] @ [0, 0, 0.3, 1], wanted[:, 3], atol=1e-3)


def test_what_all_links_may_meet_is_no_obstacle_but_the_arm_s_own_checks_stay(desk, truth, home):
    desk.send(**thing("fog", truth.link_poses(home)["panda_link4"], solid(SPHERE, 0.1)))
    assert desk.plan(TURNED).error_code.val == Code.START_STATE_IN_COLLISION
    assert allowing(desk, "fog") and desk.plan(TURNED).error_code.val == Code.SUCCESS
    scene = desk.scene()
    [fog], scene.world.collision_objects = scene.world.collision_objects, []
    assert desk.apply(scene) and desk.apply(
        {"is_diff": True, "world": {"collision_objects": [fog]}}
    )
    assert desk.plan(TURNED).error_code.val == Code.START_STATE_IN_COLLISION
    assert allowing(desk, "fog")
    scene = desk.scene()
    for entry in scene.allowed_collision_matrix.entry_values:
        entry.enabled = [True] * len(entry.enabled)
    assert not desk.apply(scene) and "SRDF" in desk.log[-1]
    assert desk.plan(TURNED).error_code.val == Code.START_STATE_IN_COLLISION


def test_a_goal_s_own_objects_hold_for_it_alone(desk, truth, home):
    ball = thing("ball", truth.hand_position(home + TURN), solid(SPHERE, 0.05))
    options = {"planning_scene_diff": {"world": {"collision_objects": [ball]}}, "plan_only": True}
    assert desk.move(TURNED, options=options).error_code.val == Code.GOAL_IN_COLLISION
    assert desk.move(TURNED, options={"plan_only": True}).planned_trajectory.joint_trajectory.points
    desk.send(**ball)
    ball["operation"] = REMOVE
    assert desk.move(TURNED, options=options).error_code.val == Code.INVALID_ROBOT_STATE
    assert np.allclose(desk.arm.posture, home, atol=1e-3)


def test_objects_outlast_a_restart_of_either_side_and_another_client_s_clearing(desk, truth, home):
    trajectory = desk.plan(TURNED).trajectory
    desk.send(**thing("cone", truth.hand_position(home + TURN), solid(CONE, 0.1, 0.1)))
    desk.scene()
    desk.arm.scene.clear()
    assert "cone" in desk.execute(trajectory).message
    again = Desk(desk.arm)
    assert again.apply(again.scene()) and "cone" in again.plan(TURNED).error_code.message
    again.send(id="cone", operation=REMOVE)
    assert places(again) == []
    desk.arm.close()
    assert desk.plan(TURNED).error_code.val == Code.COMMUNICATION_FAILURE
    with sr.simulate(desk.arm.model, start=home) as arm:
        desk.group.monitor.connect(arm)
        assert "cone" in desk.execute(trajectory).message
