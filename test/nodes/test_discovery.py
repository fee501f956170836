"""The wait on which all tests between processes rest."""

import pytest
from std_msgs.msg import Int32MultiArray

from support import ros as support
from support.ros import Ros, unknown_endpoints, wait_until
from sure_reach.nodes.base import qos


def test_each_process_must_know_the_endpoints_of_the_living_on_its_own_topics():
    views = {"a": {"x": ["a1", "b1", "dead1"], "y": ["a2"]}, "b": {"x": ["b1"]}}
    assert unknown_endpoints(views) == [("b", "x")]
    views["b"]["x"].append("a1")
    assert not unknown_endpoints(views)


def test_a_single_best_effort_answer_is_heard_after_the_wait():
    with Ros() as ros:
        ros.start("ball_task", throw_seconds=0)
        effects = ros.probe.listen(Int32MultiArray, "ball/effect", qos.SENSOR)
        ros.probe.wait_for_discovery()
        ros.probe.publish("ball/action", Int32MultiArray(data=[7, 1]))
        assert wait_until(lambda: effects, "the effect")[0].data[0] == 7


def test_the_wait_names_the_topic_on_which_a_node_lacks_an_endpoint(monkeypatch):
    def with_a_stranger(node):
        known = known_endpoints(node)
        [own] = next(ends for topic, ends in known.items() if "_probe_" in topic)
        return known | {"/ball/action": [f"{own}0"]}

    known_endpoints = support.known_endpoints
    with Ros() as ros:
        ros.start("ball_task")
        ros.probe.wait_for_discovery()
        monkeypatch.setattr(support, "known_endpoints", with_a_stranger)
        with pytest.raises(AssertionError, match="/ball/action"):
            ros.probe.wait_for_discovery(timeout=3)
