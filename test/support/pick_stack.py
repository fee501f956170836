"""SO-101 with a wrong URDF, learned, and picking cubes through the three nodes."""

import json
from contextlib import contextmanager
from itertools import count

from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from support.arms import source
from support.learned import NOISY
from support.ros import Ros, wait_until
from support.stack import Stack
from support.tasks import EXCUSED, is_in_cup, wrong_so101
from support.truth import Truth
from sure_reach.body.model_file import save_model
from sure_reach.nodes.base import qos
from sure_reach.nodes.messages.obstacles import scene_of
from sure_reach.task.failure import LIVE_STATES
from sure_reach.task.request import Request


class PickStack(Stack):
    def __init__(self, ros, model):
        self._objects = ros.probe.listen(MarkerArray, "true_objects", qos.LATCHED)
        self._contacts = ros.probe.listen(DiagnosticArray, "true_contacts")
        self._ids = count(1)
        wrong = {
            name: float(getattr(NOISY, name)) for name in ("turn_error", "shift_error", "noise")
        }
        super().__init__(
            ros, Truth(*source("so101")), model, arm_simulation={"body": "urdf", **wrong}
        )

    def send(self, steps, obstacles=()):
        id_ = f"task {next(self._ids)}"
        request = Request(tuple(steps), tuple(obstacles)).fields() | {"id": id_}
        self.probe.publish("motion_request", String(data=json.dumps(request)))
        return id_

    def outcome(self, id_):
        return self.probe.report(
            lambda at: at.id == id_ and at.state not in LIVE_STATES, timeout=90
        )

    def pick(self, steps, obstacles):
        """The last report, whether PyBullet has the cube in the cup, and the unexcused contacts."""
        first = len(self._contacts)
        report = self.outcome(self.send(steps, obstacles))
        heard = len(self._contacts)
        wait_until(lambda: len(self._contacts) > heard + 1, "true_contacts")
        touched = {(at.name, at.message) for item in self._contacts[first:] for at in item.status}
        cubes = (
            [at for at in scene_of(self._objects[-1]).values() if at.name == "cube"]
            if self._objects
            else []
        )
        return report, any(is_in_cup(at.position, obstacles) for at in cubes), touched - EXCUSED


@contextmanager
def pick_stack(folder):
    save_model(wrong_so101()[0], path := folder / "so101.npz")
    with Ros() as ros:
        yield PickStack(ros, str(path))
