"""Real arms' descriptions, and bodies that differ from them, through the nodes and PyBullet."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
from geometry_msgs.msg import PointStamped, PoseStamped
from scipy.spatial.transform import Rotation
from trajectory_msgs.msg import JointTrajectory

from support.data import shared_data
from support.ros import Ros, wait_until
from support.stack import Stack, limits_of, marker
from support.truth import Truth, numbers
from sure_reach import bundled
from sure_reach.cli.main import main
from sure_reach.nodes.messages.basics import pose_message, xyz

ARMS = {
    "so101": ("arms/so101/so101_new_calib.urdf", "gripper_frame_link", None),
    "panda": ("scenes/panda/panda_spherized.urdf", "panda_grasptarget", "scenes/panda/panda.srdf"),
}


def learn(name, out, *options, urdf=None):
    own, tip, srdf = ARMS[name]
    words = ["learn", "--out", out, "--urdf", urdf or shared_data(own), "--tip", tip, *options]
    words += ["--package-path", shared_data(own).parent]
    words += ["--srdf", shared_data(srdf)] if srdf else []
    assert main(list(map(str, words))) == 0
    return out


def truth_of(name):
    return Truth(shared_data(ARMS[name][0]), ARMS[name][1])


def write_wrong_urdf(name, path, rng):
    """Each joint is off by about 1° and 1 mm."""
    truth = truth_of(name)
    for joint in truth.joint_names:
        origin = truth.joints[joint].find("origin")
        for key, error in (("xyz", 0.001), ("rpy", np.radians(1))):
            origin.set(key, " ".join(map(str, numbers(origin, key) + rng.normal(0, error, 3))))
    path.write_bytes(ElementTree.tostring(truth.xml))
    return path


def write_recording(truth, path, rng):
    """1,000 resting postures, seen by a tracker with 1 mm of noise."""
    postures = rng.uniform(*limits_of(truth), (1000, len(truth.joint_names)))
    hands = np.array([truth.hand_position(posture) for posture in postures])
    table = np.column_stack([np.arange(1000), postures, hands + rng.normal(0, 0.001, hands.shape)])
    header = ",".join(["time", *truth.joint_names, "x", "y", "z"])
    np.savetxt(path, table, delimiter=",", header=header, comments="")
    return path


@pytest.mark.parametrize("name", ARMS)
def test_a_learned_body_reaches_to_the_millimetre_where_a_wrong_urdf_misses(name, tmp_path):
    truth, rng = truth_of(name), np.random.default_rng(4)
    wrong = write_wrong_urdf(name, tmp_path / "wrong.urdf", rng)
    recording = write_recording(truth, tmp_path / "recording.csv", rng)
    simulated = {"model": learn(name, tmp_path / "true.npz", "--trust-urdf"), "tracker": False}
    lower, upper = limits_of(truth)
    postures = lower + (upper - lower) * rng.uniform(0.35, 0.65, (3, len(lower)))
    misses = {}
    for source in (["--recording", recording], ["--trust-urdf"]):
        model = learn(name, tmp_path / "model.npz", *source, urdf=wrong)
        with Ros() as ros:
            stack = Stack(ros, truth, model, arm_simulation=simulated)
            misses[source[0]] = []
            for target in map(truth.hand_position, postures):
                assert stack.reach(target).state == "reached"
                misses[source[0]].append(stack.miss(target))
    assert max(misses["--recording"]) < 0.001 < min(misses["--trust-urdf"])


def test_a_tracker_makes_up_for_a_simulated_body_that_differs_from_its_urdf(tmp_path):
    truth, target, model = Truth(bundled.URDF, bundled.TIP), (-0.4, 0.5, 0), tmp_path / "arm.npz"
    assert main(["learn", "--trust-urdf", "--planner", "tree", "--out", str(model)]) == 0
    with Ros() as ros:
        seen = ros.probe.listen(PointStamped, "hand_position", convert=lambda hand: xyz(hand.point))
        faults = {"gain_error": 0.03, "lag": 0.5, "tracker": False}
        stack = Stack(ros, truth, model, arm_simulation=faults)
        assert stack.reach(target).state == "reached" and not seen
        stack.set("tracker", True, node="arm_simulation")
        assert np.linalg.norm(np.subtract(wait_until(lambda: seen)[-1], target)) > 0.005
        assert stack.reach(target).state == "reached"
        stack.wait_for_rest()
        assert np.linalg.norm(np.subtract(seen[-1], target)) < 0.001
        stack.set("tracker", False, node="arm_simulation")
        report = stack.reach((0.3, 0.5, 0))
        assert (report.state, "lost the hand" in report.reason) == ("stalled", True)


def test_a_panda_reaches_into_a_shelf_past_an_obstacle_that_appears_on_the_way(tmp_path):
    lines = shared_data("scenes/panda/problems.jsonl").read_text().splitlines()
    problem = next(item for item in map(json.loads, lines) if "bookshelf" in item["name"])
    (tmp_path / "shelf.json").write_text(json.dumps(problem["obstacles"]))
    truth = truth_of("panda")
    goal = truth.hand_pose(problem["target"]["posture"])
    target = PoseStamped(
        pose=pose_message(goal[:3, 3], Rotation.from_matrix(goal[:3, :3]).as_quat())
    )
    with Ros() as ros:
        paths = ros.probe.listen(JointTrajectory, "planned_path")
        stack = Stack(
            ros,
            truth,
            learn("panda", tmp_path / "panda.npz", "--trust-urdf"),
            arm_simulation={"start": " ".join(map(str, problem["start"]))},
            motor_controller={
                "scene_file": tmp_path / "shelf.json",
                "max_joint_speed": 0.6,
            },
        )
        stamp = ros.probe.send_target(target, "target_pose")
        waypoints = np.array([point.positions for point in wait_until(lambda: paths)[0].points])
        lengths = np.append(0, np.linalg.norm(np.diff(waypoints, axis=0), axis=1).cumsum())
        midway = [np.interp(0.55 * lengths[-1], lengths, joint) for joint in waypoints.T]
        centre = truth.link_poses(midway)["panda_hand"][:3, 3]
        ball = {"shape": "sphere", "position": centre, "orientation": [0, 0, 0, 1], "radius": 0.03}
        assert truth.obstacle_clearance(midway, [ball]) < 0
        wait_until(lambda: np.abs(stack.postures[-1] - waypoints[0]).max() > 0.02, "movement")
        stack.send_markers(marker(centre, 2 * ball["radius"]))
        report = ros.probe.outcome(stamp)
        assert report.state == "reached", report
        assert stack.miss(goal[:3, 3]) < 0.001
    obstacles, pairs = (
        [*problem["obstacles"], ball],
        truth.link_pairs(shared_data(ARMS["panda"][2])),
    )
    assert len(paths) > 1
    for posture in np.unique(np.round(stack.postures, 5), axis=0):
        assert truth.obstacle_clearance(posture, obstacles, base=False) > 0
        assert truth.self_clearance(posture, pairs) > 0
