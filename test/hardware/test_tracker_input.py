"""Trackers' messages on their way into a recording."""

import time
from types import SimpleNamespace

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header

from support import desk_arm
from support.hardware import DOMAINS
from support.ros import Ros, wait_until
from support.stack import point
from support.truth import Truth
from sure_reach.control.babbling_range import BabblingRange
from sure_reach.control.tracker_samples import TrackerSample
from sure_reach.errors import SureReachError
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.tracker_inbox import TrackerInbox
from sure_reach.nodes.messages.basics import pose_message
from sure_reach.nodes.messages.tracker import samples_of, transform_message
from sure_reach.nodes.record.recorder import contradicts
from sure_reach.nodes.record.session import advice
from sure_reach.nodes.record.take import Take

PLACE, TURN = np.array([0.1, 0.2, 0.3]), np.array([0, 0.6, 0, 0.8])
START = np.array(desk_arm.START)


def test_of_tf_only_the_marker_s_measurements_count():
    header = Header(frame_id="/camera")
    rows = [
        ("tag36h11:1", -PLACE, TURN),
        ("/tag36h11:0", PLACE, TURN),
        ("tag36h11:0", 2 * PLACE, 0 * TURN),
        *(("tag36h11:0", lost * PLACE, TURN) for lost in (0, np.nan, 1e300)),
    ]
    # The ROS wheels lack TFMessage, which is no more than this list.
    message = SimpleNamespace(transforms=[transform_message(header, *row) for row in rows])
    whole, unturned = samples_of(message, 0, "tag36h11:0")
    assert (whole.frame, *whole.position, *whole.orientation) == ("camera", *PLACE, *TURN)
    assert (unturned.position == 2 * PLACE).all()
    assert np.isnan(unturned.orientation).all()


def test_points_that_a_relay_makes_of_poses_are_not_mixed_with_them():
    pose = PoseStamped(pose=pose_message(PLACE, TURN))
    with Ros(domains=DOMAINS) as ros:
        inbox = TrackerInbox(ros.probe.node, qos.LOSSLESS, "")
        ros.probe.publish("marker_pose", pose)
        assert (wait_until(inbox.take)[0].orientation == TURN).all()
        for _ in range(2):
            ros.probe.publish("marker_pose", pose)
            ros.probe.publish("hand_position", point(2 * PLACE))
            wait_until(lambda: any(sample.orientation is None for sample in inbox.take()))
        assert not inbox.take()


def test_a_camera_on_the_hand_needs_poses_and_is_named_in_the_advice(desk_model):
    take = Take(desk_model.arm, camera_on_hand=True)
    with pytest.raises(SureReachError, match="whole pose"):
        take.add([], [TrackerSample(PLACE, None, "eye", 1.0, time.time())])
    take.add([], [TrackerSample(PLACE, TURN, "my eye", 1.0, time.time(), "tag:0")])
    assert "--camera-on-hand 'my eye' --tracker-frame tag:0 --tip tool --urdf" in advice(
        take, "r.csv", "tool"
    )


@pytest.mark.parametrize("is_flipped", [False, True])
def test_a_jog_is_judged_at_the_marker_though_the_tip_goes_the_other_way(is_flipped):
    truth, jog = Truth(desk_arm.URDF, desk_arm.TIP), np.array([0, 0, 0, 0.05])
    behind_the_wrist = [0, 0, -0.2, 1]
    before, after = (
        np.tile((truth.hand_pose(posture) @ behind_the_wrist)[:3], (5, 1))
        for posture in (START, START - jog if is_flipped else START + jog)
    )
    modelled = np.array([truth.hand_pose(START), truth.hand_pose(START + jog)])
    assert contradicts(modelled, before, after) == is_flipped


def test_babbling_keeps_to_where_a_tag_was_seen(desk_model):
    truth, ranges = Truth(desk_arm.URDF, desk_arm.TIP), np.array([START - 0.8, START + 0.8])

    def are_seen(postures):
        turns = Rotation.from_matrix([truth.hand_pose(one)[:3, :3] for one in postures])
        return turns.apply([0, 0, 1])[:, 0] > np.cos(0.6)

    past = np.random.default_rng(0).uniform(*ranges, (200, 4))
    babbling, views = BabblingRange(desk_model.body, START, ranges, [], []), (past, are_seen(past))
    goals = [babbling.next_goal(START, START[None], views) for _ in range(30)]
    assert views[1].mean() < 0.4
    assert are_seen(goals).mean() > 0.6
