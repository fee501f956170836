from types import SimpleNamespace
from unittest.mock import Mock

from rclpy.serialization import deserialize_message
from visualization_msgs.msg import MarkerArray

from sure_reach.nodes.base import lasting
from sure_reach.nodes.controller import standing_terms
from sure_reach.nodes.messages.obstacles import scene_of
from sure_reach.task.shapes import Sphere


def display_into(sent):
    def publish(data):
        sent.append(scene_of(deserialize_message(data, MarkerArray)))

    node = SimpleNamespace(create_publisher=lambda *_: SimpleNamespace(publish=publish))
    return standing_terms.SceneDisplay(node, "base")


def test_the_scene_is_repeated_and_a_large_one_more_seldom(monkeypatch):
    monkeypatch.setattr(standing_terms, "_PAUSE", 0)
    monkeypatch.setattr(lasting, "time", clock := Mock())
    for count, repeats in ((1, 9), (800, 2)):
        display = display_into(sent := [])
        display.unpublished = {("ball", at): Sphere((at, 0, 0), 1) for at in range(count)}
        for tenths in range(100):
            clock.monotonic.return_value = tenths / 10
            display.publish()
        assert [len(scene) for scene in sent] == [count] * (1 + repeats)


def test_only_the_markers_of_changed_obstacles_are_made_again(monkeypatch):
    monkeypatch.setattr(standing_terms, "_PAUSE", 0)
    make = Mock(wraps=standing_terms.obstacle_marker)
    monkeypatch.setattr(standing_terms, "obstacle_marker", make)
    display = display_into(sent := [])
    for x in (1, 2):
        display.unpublished = {
            ("still", 0): Sphere((0, 0, 0), 1),
            ("ball", 0): Sphere((x, 0, 0), 1),
        }
        display.publish()
    assert [call.args[1][0] for call in make.call_args_list] == ["still", "ball", "ball"]
    assert sent[-1]["ball", 0].position[0] == 2
