"""Side joints, and what fingers do to objects."""

import numpy as np
import pytest

from support.arms import public_arm, source
from support.gantry import OPEN, gantry
from support.grasps import cup, glide, grip, pointing_down, yaw_of
from support.truth import Truth
from sure_reach.errors import SureReachError
from sure_reach.simulation.arm import SimulatedArm
from sure_reach.simulation.imperfections import true_body
from sure_reach.task.shapes import Box, Cloud, Cylinder, Sphere

TABLE = Box([0.3, 0, -0.02], [0.5, 0.6, 0.04], name="table")
LOW, HIGH, AWAY = np.array([[0.3, 0, 0.015], [0.3, 0, 0.12], [0.3, 0.15, 0.12]])


def cube(position=(0.3, 0, 0.0125), orientation=(0, 0, 0, 1), name="cube"):
    return Box(position, [0.025] * 3, orientation, name)


def place_of(arm, name="cube"):
    return next(part.position for part in arm.objects() if part.name == name)


def pairs(contacts):
    return {contact[:2] for contact in contacts}


@pytest.fixture
def arm():
    with SimulatedArm(true_body(gantry()), LOW, side_joints={"left": OPEN}) as arm:
        yield arm


@pytest.fixture
def holding(arm):
    arm.set_obstacles([TABLE, cube()])
    grip(arm, 0.0)
    glide(arm, HIGH)
    assert place_of(arm)[2] == pytest.approx(0.1175, abs=5e-4)
    return arm


def test_mimics_follow_the_gripper_and_the_arm(arm):
    assert arm.side_positions() == pytest.approx({"left": OPEN, "right": -OPEN, "wave": 0.7})
    glide(arm, np.array([0.1, 0, 0.1]))
    began, status = arm.time, grip(arm, 0.01)
    assert (status.gripping, status.grip_fault, status.no_gripper) == (False, "", "")
    assert 0.6 < arm.time - began < 0.8
    arm.advance(0.1)
    assert arm.side_positions() == pytest.approx({"left": 0.01, "right": -0.01, "wave": 0.3}, 1e-3)
    with pytest.raises(SureReachError, match="no side joint 'right' that moves by itself"):
        arm.move_side_joints({"right": 0.0})


def test_fingers_halt_when_commands_cease_and_refuse_what_is_out_of_range(arm):
    grip(arm, 0.0, seconds=0.3)
    arm.advance(2.0)
    assert 0.015 < arm.side_positions()["left"] < 0.022 and not arm.status().grip
    assert "from 0 to 0.03, not 0.5" in grip(arm, 0.5).grip_fault


def test_an_object_is_centred_carried_and_dropped_into_a_cup(arm):
    arm.set_obstacles([TABLE, cube((0.3, 0.012, 0.0125)), cup([0.3, 0.15, 0])])
    grip(arm, 0.0)
    assert arm.held() == ["cube"] and abs(place_of(arm)[1]) < 0.001
    assert arm.side_positions()["left"] == pytest.approx(0.0125, abs=0.001)
    glide(arm, HIGH)
    arm.take_contacts()
    glide(arm, AWAY, 0.3)
    assert not arm.take_contacts()
    np.testing.assert_allclose(place_of(arm), AWAY - [0, 0, 0.0025], atol=0.001)
    grip(arm, OPEN)
    arm.advance(0.5)
    np.testing.assert_allclose(place_of(arm), [0.3, 0.15, 0.0125], atol=0.002)
    assert not arm.held()


def test_an_object_with_nothing_under_it_stays_where_it_is_released(holding):
    glide(holding, np.array([-0.2, 0, 0.12]))
    grip(holding, OPEN)
    glide(holding, np.array([-0.2, 0, 0.3]))
    np.testing.assert_allclose(place_of(holding), [-0.2, 0, 0.1175], atol=0.001)


def test_the_scene_s_word_carries_nothing(arm):
    arm.set_obstacles([TABLE, cube()])
    grip(arm, 0.02)
    arm.set_obstacles([TABLE], [cube((0, 0, 0))])
    glide(arm, HIGH)
    arm.set_obstacles([TABLE, cube(HIGH)])
    np.testing.assert_array_equal(place_of(arm), cube().position)
    arm.set_obstacles([TABLE, cube(HIGH), cube((0.1, 0.1, 0.1), name="other")])
    np.testing.assert_array_equal(place_of(arm), cube().position)
    arm.set_obstacles([TABLE, cube(AWAY)])
    np.testing.assert_array_equal(place_of(arm), AWAY)


def test_an_object_that_is_sent_far_from_the_hand_leaves_the_fingers(holding):
    holding.set_obstacles([TABLE], [cube((0, 0, 0))])
    holding.advance(0.1)
    assert holding.held() == ["cube"]
    holding.set_obstacles([TABLE, cube((0.2, 0.2, 0.0125))])
    holding.advance(0.5)
    assert not holding.held() and holding.side_positions()["left"] < 0.001
    np.testing.assert_array_equal(place_of(holding), (0.2, 0.2, 0.0125))


@pytest.mark.parametrize("size", [(0.5, 0.02, 0.05), (0.25, 0.02, 0.1)])
def test_a_board_is_never_picked_up(arm, size):
    board = Box([0.3, 0, 0.02 - size[2] / 2], size, name="board")
    arm.set_obstacles([board])
    grip(arm, 0.0)
    assert arm.side_positions()["left"] == pytest.approx(0.01, abs=0.001)
    glide(arm, HIGH)
    assert not arm.held() and (place_of(arm, "board") == board.position).all()


def test_parts_that_share_a_name_move_as_one_and_their_contacts_count(arm):
    head = Sphere([0.34, 0, 0.012], 0.012, name="mallet")
    handle = Cylinder([0.3, 0, 0.012], 0.008, 0.07, [0, 0.5**0.5, 0, 0.5**0.5], name="mallet")
    arm.set_obstacles([TABLE, handle, head, Box([0.345, 0, 0.1], [0.02, 0.4, 0.01], name="bar")])
    grip(arm, 0.0)
    arm.take_contacts()
    glide(arm, HIGH)
    assert ("mallet", "bar") in pairs(arm.contacts()) and arm.posture()[2] < 0.1
    glide(arm, np.array([0.3, 0, 0.05]))
    assert not arm.contacts() and ("mallet", "bar") in pairs(arm.take_contacts())
    assert [part.position[2] for part in arm.moved_objects()] == pytest.approx(
        [0.047] * 2, abs=1e-3
    )


def test_a_cup_is_carried_with_what_is_in_it(arm):
    ball = Sphere([0.3, 0, 0.009], 0.008, name="ball")
    arm.set_obstacles([TABLE, cup([0.3, 0, 0.001], radius=0.02, height=0.03), ball])
    grip(arm, 0.0)
    glide(arm, HIGH, 1.0)
    assert arm.held() == ["cup"]
    assert 0.007 < place_of(arm, "ball")[2] - place_of(arm, "cup")[2] < 0.012
    assert place_of(arm, "cup")[2] > 0.1


def test_an_obstacle_that_is_sent_onto_the_arm_is_solid_only_once_they_have_parted(arm):
    arm.set_obstacles([Box([0.3, 0, 0.05], [0.2, 0.2, 0.1], name="crate")])
    arm.advance(0.2)
    np.testing.assert_allclose(arm.posture(), LOW, atol=1e-5)
    assert ("palm", "crate") in pairs(arm.take_contacts())
    glide(arm, np.array([0.3, 0, 0.2]))
    glide(arm, np.array([0.3, 0, 0.05]))
    assert arm.posture()[2] == pytest.approx(0.11, abs=0.003)


@pytest.mark.parametrize("kind", ["boxes", "cloud"])
def test_ten_thousand_obstacles_are_all_solid(arm, kind):
    points = np.indices((100, 100, 1)).reshape(3, -1).T * 0.01 - [0.5, 0.5, 0.01]
    boxes = (Box(point, [0.01, 0.01, 0.02], name=f"tile {at}") for at, point in enumerate(points))
    arm.set_obstacles(boxes if kind == "boxes" else [Cloud(points, 0.01)])
    for x in (-0.3, 0.2):
        glide(arm, np.array([x, x, 0.05]), 0.5)
        glide(arm, np.array([x, x, -0.02]), 0.2)
        assert arm.posture()[2] == pytest.approx(0.01, abs=0.003) and arm.contacts()
        glide(arm, np.array([x, x, 0.05]), 0.2)


def test_so101_slides_a_cube_to_its_fixed_finger_and_drops_it_into_a_cup():
    so101, truth = public_arm("so101"), Truth(*source("so101"))
    up = pointing_down(truth, so101, [0.2, 0.05, 0.07], np.array([0, 0, 0.2, 1.3, 0.1]))
    down = pointing_down(truth, so101, [0.2, 0.05, 0.0125], up)
    over, hand = pointing_down(truth, so101, [0.2, -0.07, 0.075], up), truth.hand_pose(down)
    with SimulatedArm(true_body(so101), up, side_joints={"gripper": 0.6}) as arm:
        beside = cube(hand[:3, 3] - 0.022 * hand[:3, 0], yaw_of(hand))
        arm.set_obstacles([TABLE, beside, cup([0.2, -0.07, 0])])
        arm.take_contacts()
        glide(arm, down)
        assert not arm.take_contacts()
        grip(arm, 0.0)
        assert (hand[:3, 3] - place_of(arm)) @ hand[:3, 0] == pytest.approx(0.0125, abs=0.0015)
        glide(arm, up)
        glide(arm, over)
        grip(arm, 0.6)
        arm.advance(0.5)
        assert np.linalg.norm(place_of(arm) - [0.2, -0.07, 0.0125]) < 0.02
        assert "cup" not in {contact.other for contact in arm.take_contacts()}
