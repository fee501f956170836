import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest

from support.arms import LIMIT, joint, link, public_arm, read_text, robot, source
from support.truth import Truth
from sure_reach.body.body import Body
from sure_reach.body.kinematic_arm import KinematicArm, babbling_commands
from sure_reach.body.model import Model
from sure_reach.body.model_file import load_model, save_model
from sure_reach.errors import SureReachError
from sure_reach.simulation.arm import LEASH, SimulatedArm
from sure_reach.simulation.imperfections import Imperfections, true_body
from sure_reach.task.shapes import Box, Cylinder, Sphere

START = np.array([0.3, -1.0, 0.0])
SHOULDER = [1, 0, 0, 0, 0, 0]


def bundled_arm(**faults):
    imperfections = Imperfections(**faults)
    return SimulatedArm(true_body(public_arm("bundled"), imperfections), START, imperfections)


def glide(arm, goal, seconds=3.0):
    """Move smoothly, and return the largest distance of a joint from its setpoint."""
    start, worst = arm.setpoint, 0.0
    for share in np.linspace(0, np.pi, int(50 * seconds)):
        arm.move_to(start + (goal - start) * (1 - np.cos(share)) / 2)
        arm.advance(0.02)
        worst = max(worst, np.abs(arm.posture() - arm.setpoint).max())
    arm.advance(0.2)
    return worst


def test_physics_that_sleeps_at_rest_gives_the_same_movement(monkeypatch):
    def story():
        with bundled_arm(lag=0.3, backlash=0.01) as arm:
            steps, seen = Mock(wraps=arm._client.stepSimulation), []
            arm._client.stepSimulation = steps
            events = (
                lambda: arm.move_to(START + 0.1),
                lambda: arm.push([0, 200, 0], 0.1),
                lambda: arm.set_obstacles([Sphere(arm.hand_pose()[:3, 3], 0.05)]),
            )
            for event in events:
                arm.advance(3.0)
                event()
                for _ in range(30):
                    arm.advance(0.02)
                    seen.append([*arm.posture(), *arm.tracked()[0], len(arm.take_contacts())])
            return np.array(seen), steps.call_count

    sleepy, few = story()
    monkeypatch.setattr("sure_reach.simulation.arm._FALLING_ASLEEP", np.inf)
    awake, all_ = story()
    assert few < 0.7 * all_
    assert np.abs(sleepy - awake).max() < 1e-6
    assert np.ptp(awake[30:60, :3], axis=0).max() > 1e-3 and awake[-1, -1] > 0


def test_the_kinematic_arm_and_pybullet_agree():
    truth, commands = (
        Truth(*source("bundled")),
        babbling_commands(6, 600, 0.3, 8, np.random.default_rng(0)),
    )
    with bundled_arm() as arm:
        kinematic = KinematicArm.of(arm.body)
        postures = kinematic.run(START, commands)[1:]
        for command, posture in zip(commands, postures, strict=True):
            arm.command(command)
            arm.advance(0.02)
            assert np.abs(arm.posture() - posture).max() < np.radians(2.25)
        arm.advance(0.2)
        np.testing.assert_allclose(arm.posture(), postures[-1], atol=1e-6)
        np.testing.assert_allclose(arm.hand_pose(), truth.hand_pose(postures[-1]), atol=1e-6)
        np.testing.assert_allclose(arm.hand_pose()[:3, 3], kinematic.hands(postures)[-1], atol=1e-6)


def test_it_is_never_teleported_and_holds_still_when_commands_stop():
    with bundled_arm() as arm:
        for _ in range(100):
            arm.command(SHOULDER)
        np.testing.assert_allclose(arm.posture(), START)
        arm.advance(0.02)
        assert 0 < arm.posture()[0] - START[0] <= 4 * 0.02
        assert arm.velocities()[0] > 1
        arm.advance(5.0)
        np.testing.assert_allclose(arm.posture() - START, [LEASH, 0, 0], atol=1e-6)


@pytest.mark.parametrize("name", ["panda", "iiwa", "so101"])
def test_an_arm_from_a_model_file_tracks_and_settles_against_gravity(name, tmp_path):
    save_model(Model(Body.as_described(public_arm(name)), "tree"), tmp_path / "model.npz")
    body = load_model(tmp_path / "model.npz").body
    start, goal = body.arm.random_postures(2, np.random.default_rng(0))
    with SimulatedArm(body, start) as arm:
        assert glide(arm, goal, 6.0) < 0.01
        np.testing.assert_allclose(arm.hand_pose(), Truth(*source(name)).hand_pose(goal), atol=2e-5)


@pytest.mark.parametrize(
    ("mass", "inertia"), [(None, 0), (0, 0), (1e-9, 1e3), (500, -1), (1e9, "nan")]
)
def test_nonsense_inertias_and_efforts_still_give_an_arm_that_settles(tmp_path, mass, inertia):
    moments = " ".join(f'i{axes}="{inertia}"' for axes in ("xx", "yy", "zz", "xy", "xz", "yz"))
    inertial = (
        "" if mass is None else f'<inertial><mass value="{mass}"/><inertia {moments}/></inertial>'
    )
    text = robot(
        *map(link, ("base", "carriage", "upper")),
        f'<link name="lower">{inertial}</link>',
        joint("lift", "base", "carriage", "prismatic", extra=LIMIT.replace('"20"', '"0"')),
        joint("a", "carriage", "upper", "continuous", axis="0 1 0", extra=""),
        joint("b", "upper", "lower", axis="1 1 0", extra=LIMIT.replace('"20"', '"0.001"')),
    )
    goal = np.array([0.3, 1.5, -1.0])
    with SimulatedArm(true_body(read_text(tmp_path, text, collisions=False)), [0, 0, 0]) as arm:
        assert glide(arm, goal) < 0.01
        np.testing.assert_allclose(arm.hand_pose(), Truth(text, "lower").hand_pose(goal), atol=2e-5)


def test_a_faulty_body_settles_where_its_model_says():
    faults = Imperfections(
        turn_error=0.02, gain_error=0.01, sag=0.01, backlash=0.02, flipped=("panda_joint3",)
    )
    body = true_body(public_arm("panda"), faults)
    start, goal = body.arm.random_postures(2, np.random.default_rng(2))
    with SimulatedArm(body, start) as arm:
        glide(arm, goal, 6.0)
        np.testing.assert_allclose(arm.posture(), goal, atol=1e-5)
        links = goal - np.sign(goal - start) * 0.01
        np.testing.assert_allclose(arm.hand_pose(), body.hand_pose(links), atol=2e-5)


def test_an_obstacle_stops_the_arm_and_is_named():
    with bundled_arm() as arm:
        hand = Truth(*source("bundled")).hand_position([0.6, -1.0, 0.0])
        arm.set_obstacles([Cylinder(hand, 0.04, 0.3, name="post"), Box([2, 0, 0], [1, 1, 1])])
        assert not arm.contacts()
        glide(arm, np.array([0.7, -1.0, 0.0]))
        assert {contact[:2] for contact in arm.contacts()} == {("palm", "post")}
        assert np.abs(arm.posture() - arm.setpoint).max() > 0.05
        arm.set_obstacles([])
        arm.advance(1.0)
        np.testing.assert_allclose(arm.posture(), [0.7, -1.0, 0.0], atol=1e-5)


def test_contacts_agree_with_the_urdfs_meshes():
    body, truth = true_body(public_arm("panda")), Truth(*source("panda"))
    ball, pairs, seen = Sphere([0.2, 0, 0.6], 0.2), truth.link_pairs(), set()
    for posture in body.arm.random_postures(12, np.random.default_rng(3)):
        with SimulatedArm(body, posture) as arm:
            arm.set_obstacles([ball])
            others = {contact.other for contact in arm.contacts()}
        touching = (
            truth.obstacle_clearance(posture, [ball]) < 0,
            truth.self_clearance(posture, pairs) < 0,
        )
        assert ("sphere" in others, bool(others - {"sphere"})) == touching
        seen |= set(enumerate(touching))
    assert len(seen) == 4


def test_only_a_push_beyond_the_motors_force_moves_the_arm():
    with bundled_arm() as arm:
        arm.push([10, 0, 0], 0.1)
        arm.advance(0.1)
        np.testing.assert_allclose(arm.posture(), START, atol=1e-5)
        arm.push([100, 0, 0], 0.02)
        arm.advance(0.02)
        assert np.abs(arm.posture() - START).max() > 0.05
        arm.advance(2.0)
        np.testing.assert_allclose(arm.posture(), START, atol=1e-5)


@pytest.mark.parametrize(
    ("faults", "reported"),
    [({"deadband": 0.01}, 0.49), ({"steady_offset": 0.02}, 0.52), ({"encoder_step": 0.03}, 0.51)],
)
def test_a_servos_faults_show_in_its_readings(faults, reported):
    with bundled_arm(**faults) as arm:
        glide(arm, np.array([0.5, -1.0, 0.0]), 1.0)
        assert arm.posture()[0] == pytest.approx(reported, abs=1e-5)


def test_the_tracker_lags_and_loses_the_marker():
    with bundled_arm(lag=0.06, dropouts=0.3) as arm:
        hands, seen = [], []
        for _ in range(30):
            arm.command(SHOULDER)
            arm.advance(0.02)
            hands.append(arm.hand_pose()[:3, 3])
            seen.append(arm.tracked())
    kept = [step for step in range(3, 30) if seen[step] is not None]
    assert 10 < len(kept) < 26
    np.testing.assert_allclose([seen[step][0] for step in kept], [hands[step - 3] for step in kept])


@pytest.mark.parametrize("command", [[1, 0], [np.nan] * 6])
def test_a_bad_command_is_refused_and_moves_nothing(command):
    with bundled_arm() as arm:
        with pytest.raises(SureReachError, match="A motor command"):
            arm.command(command)
        np.testing.assert_array_equal(arm.setpoint, START)


def test_the_client_prints_nothing():
    code = "from sure_reach.simulation.client import Client; Client().stepSimulation()"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert ran.stdout + ran.stderr == b""


def test_a_passing_contact_between_links_is_not_missed():
    body, truth = true_body(public_arm("panda")), Truth(*source("panda"))
    free, folded = np.array([[0, 0, 0, -2.0, 0, 1.5, 0], [0, 0.3, 0, -3.0, 0, 1.5, 0]])
    assert truth.self_clearance(folded, truth.link_pairs()) < -0.01
    with SimulatedArm(body, free) as arm:
        assert not arm.take_contacts()
        glide(arm, folded, 1.0)
        glide(arm, free, 1.0)
        assert not arm.contacts() and arm.take_contacts() and not arm.take_contacts()
