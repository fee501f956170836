"""A user of RViz's handles and menus, without RViz or interactive_markers."""

import time

import numpy as np
from scipy.spatial.transform import Rotation

from support.ros import wait_until
from sure_reach.control.halts import Backlog
from sure_reach.nodes.base.commands import Commands
from sure_reach.nodes.base.display_topics import DisplayTopics
from sure_reach.viewer.rviz_menu import choose, rows_of
from sure_reach.viewer.rviz_steering import Steering


def pick(menu, *titles):
    """Choose the entry at the end of these titles."""
    number = 0
    for title in titles:
        [number] = [at.number for at in rows_of(menu) if at.parent == number and title in at.title]
    choose(menu, number)


def changed(pose, shift=(0, 0, 0), turn=(0, 0, 0)):
    """`turn` is a rotation vector in the pose's own frame."""
    other = pose.copy()
    other[:3, 3] += shift
    other[:3, :3] = pose[:3, :3] @ Rotation.from_rotvec(turn).as_matrix()
    return other


class User:
    """It has the parts of `markers` that steer, on a node in the test's process."""

    def __init__(self, probe, body):
        node, self.notices = probe.add_node(f"user_{time.time_ns()}"), []
        node.instance, node.complain = "test", self.notices.append
        self.commands = Commands(node, self.notices.append, Backlog())
        self.steering = steering = Steering(body, self.commands, self.notices.append, print)
        self._topics = DisplayTopics(
            node,
            body.arm,
            posture=steering.hear_posture,
            goals=steering.narrator.hear_goals,
            report=steering.hear_report,
            **dict.fromkeys(("scene", "next_goals", "path"), lambda _: None),
        )
        probe.wait_for_discovery()
        self.wait(lambda: self.commands.drive and not self._topics.silence)

    @property
    def state(self):
        return self.steering.narrator.status(self.steering.posture).state

    def wait(self, condition):
        """And until the node's own pause before it no longer makes its commands count as old."""

        def is_met():
            steering, outcome = self.steering, self.commands.poll()
            steering.narrator.hear_drive(self.commands.drive)
            self._topics.pass_on([] if outcome is None else [(steering.hear_preview, outcome)])
            steering.cycle()
            return condition() and not self.commands.backlog.may_be_old(time.monotonic())

        wait_until(is_met, f"the user's condition, with the notices {self.notices}")

    def pick(self, *titles):
        pick(self.steering.menu, *titles)

    def drag(self, shift=(0, 0, 0), turn=(0, 0, 0)):
        """Returns the pose at which the handle is let go."""
        self.steering.drag.press(start := self.steering.handle.pose)
        for share in (0, 0.5, 1, 1):
            self.steering.move(
                end := changed(start, share * np.array(shift), share * np.array(turn))
            )
        self.steering.drag.release()
        self.steering.cycle()
        return end
