from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from rclpy.serialization import deserialize_message
from visualization_msgs.msg import MarkerArray

from sure_reach.nodes.base import lasting
from sure_reach.nodes.controller import scene_display
from sure_reach.nodes.messages.obstacles import held_of, scene_of
from sure_reach.task.shapes import Cloud, Sphere
from sure_reach.task.shapes.cloud import MOST_BALLS_SHOWN


@pytest.fixture
def sent():
    return []


@pytest.fixture
def display(sent):
    def publish(data):
        sent.append(deserialize_message(data, MarkerArray))

    node = SimpleNamespace(create_publisher=lambda *_: SimpleNamespace(publish=publish))
    return scene_display.SceneDisplay(node, "base", "tool")


def show(display, standing):
    display.show(list(standing.items()), (), list(standing.values()))


@pytest.mark.parametrize(("count", "repeats"), [(1, 9), (800, 2)])
def test_a_large_scene_is_repeated_more_seldom(display, sent, monkeypatch, count, repeats):
    monkeypatch.setattr(lasting, "time", clock := Mock())
    clock.monotonic.return_value = 0
    show(display, {("ball", at): Sphere((at, 0, 0), 1) for at in range(count)})
    for tenths in range(100):
        clock.monotonic.return_value = tenths / 10
        display.repeat_if_due()
    assert [len(scene.markers) - 1 for scene in sent] == [count] * (1 + repeats)


def test_only_the_markers_of_changed_obstacles_are_made_again(display, sent, monkeypatch):
    make = Mock(wraps=scene_display.scene_marker)
    monkeypatch.setattr(scene_display, "scene_marker", make)
    for x in (1, 2, 2):
        show(display, {("still", 0): Sphere((0, 0, 0), 1), ("ball", 0): Sphere((x, 0, 0), 1)})
    assert [call.args[1][0] for call in make.call_args_list] == ["still", "ball", "ball"]
    assert [scene_of(message)["ball", 0].position[0] for message in sent] == [1, 2]


def test_an_object_keeps_its_key_while_it_is_held_and_once_it_is_released(display, sent):
    def ball(name, x):
        return Sphere((x, 0, 0), 0.1, name)

    def places(obstacles):
        return {key: (item.name, item.position[0]) for key, item in obstacles.items()}

    table, cube = ball("table", 0), ball("cube", 1)
    standing = [(("request", 0), table), (("toys", 7), cube)]
    display.show(standing, (), [table, cube, ball("lid", 2), ball("pen", 3)])
    display.show(standing, [ball("pen", 4), ball("cube", 5)], [table, ball("lid", 2)])
    display.show(standing, (), [table, ball("cube", 6), ball("pen", 7)])
    table_there, lid, pen = {("request", 0): ("table", 0)}, ("request", 1), ("request", 2)
    assert [places(scene_of(message)) for message in sent] == [
        table_there | {("toys", 7): ("cube", 1), lid: ("lid", 2), pen: ("pen", 3)},
        table_there | {lid: ("lid", 2)},
        table_there | {("toys", 7): ("cube", 6), pen: ("pen", 7)},
    ]
    assert places(held_of(sent[1])) == {("toys", 7): ("cube", 5), pen: ("pen", 4)}
    frames = {(item.header.frame_id, item.frame_locked) for item in sent[1].markers[1:]}
    assert frames == {("base", False), ("tool", True)}


def test_a_cloud_is_thinned_evenly(display, sent):
    show(display, {("scan", 0): Cloud(np.indices((400, 100, 1)).reshape(3, -1).T)})
    points = scene_of(sent[0])["scan", 0].points
    assert len(points) == MOST_BALLS_SHOWN
    assert np.bincount(points[:, 1].astype(int)).min() > 150
