from types import SimpleNamespace

from sure_reach.nodes.controller import scene_display
from sure_reach.nodes.messages.obstacles import scene_of
from sure_reach.task.obstacles import Sphere


def test_only_the_markers_of_changed_obstacles_are_made_again(monkeypatch):
    monkeypatch.setattr(scene_display, "_PAUSE", 0)
    sent = []
    node = SimpleNamespace(create_publisher=lambda *_: SimpleNamespace(publish=sent.append))
    display = scene_display.SceneDisplay(node, "base")
    for x in (1, 2):
        display.unpublished = {
            ("still", 0): Sphere((0, 0, 0), 1),
            ("ball", 0): Sphere((x, 0, 0), 1),
        }
        display.publish()
        display.publish()
    first, second = sent
    assert second.markers[1] is first.markers[1]
    assert scene_of(second)["ball", 0].position[0] == 2
