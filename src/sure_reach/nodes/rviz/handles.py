"""Carries the pointer's doings to `Steering` and `MovableObstacles`, and shows their handles."""

from collections.abc import Callable
from functools import partial

from visualization_msgs.msg import InteractiveMarkerFeedback as Feedback

from sure_reach.arrays import Floats
from sure_reach.body.workspace import Workspace
from sure_reach.errors import SureReachError
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.messages.basics import matrix_message, pose_message, xyz, xyzw
from sure_reach.nodes.rviz.drawing import Drawing
from sure_reach.nodes.rviz.handle_markers import buttons, obstacle_handle, target_handle
from sure_reach.nodes.rviz.server import Server
from sure_reach.task.values import finite_vector, pose_matrix, unit_quaternion
from sure_reach.viewer.rviz_menu import choose, rows_of
from sure_reach.viewer.rviz_obstacles import MovableObstacles
from sure_reach.viewer.rviz_steering import Steering


class Handles:
    """One that the user holds is left alone."""

    def __init__(
        self,
        node: BaseNode,
        drawing: Drawing,
        space: Workspace,
        steering: Steering,
        obstacles: MovableObstacles,
        notify: Callable[[str], None],
    ) -> None:
        self._drawing, self._space, self._notify = drawing, space, notify
        self._steering, self._obstacles = steering, obstacles
        self._target_server, self._button_server, self._obstacle_server = self._servers = [
            Server(node, namespace, drawing.frame, partial(self._heed, take))
            for namespace, take in (
                ("target_handle", self._steer),
                ("buttons", self._push),
                ("obstacle_handles", self._move_obstacle),
            )
        ]
        self._shown: object = None

    def update(self) -> None:
        drawing, handle, menu = self._drawing, self._steering.handle, rows_of(self._steering.menu)
        centre = pose_message(drawing.view.centre)
        self._button_server.show("buttons", menu, partial(buttons, drawing, menu), centre)
        if handle.pose is not None and self._steering.drag.start is None:
            rings = handle.rings
            make = partial(target_handle, drawing, self._space, rings, menu)
            look = menu, rings.round(2).tolist()
            self._target_server.show("target", look, make, matrix_message(handle.pose))
        if self._obstacles.drag.start is None:
            self._show_obstacles()
        for server in self._servers:
            server.flush()

    def close(self) -> None:
        for server in self._servers:
            server.close()

    def _show_obstacles(self) -> None:
        movables, chosen = self._obstacles.movables, self._obstacles.chosen
        if self._shown == (movables, chosen):
            return
        self._shown = movables, chosen
        for name, movable in movables.items():
            look, menu = (movable, name == chosen), rows_of(self._obstacles.menu(name))
            make = partial(obstacle_handle, self._drawing, self._space, *look, menu)
            self._obstacle_server.show(name, look, make, matrix_message(movable.pose))
        self._obstacle_server.flush(movables)

    def _heed(self, take: Callable[[Feedback], None], feedback: Feedback) -> None:
        try:
            take(feedback)
        except SureReachError as error:
            self._notify(str(error))

    def _steer(self, feedback: Feedback) -> None:
        match feedback.event_type:
            case Feedback.MOUSE_DOWN:
                self._steering.drag.press(_pose_of(feedback))
                self._obstacles.chosen = ""
            case Feedback.POSE_UPDATE:
                self._steering.move(_pose_of(feedback))
            case Feedback.MOUSE_UP:
                self._steering.drag.release()
            case Feedback.MENU_SELECT:
                choose(self._steering.menu, feedback.menu_entry_id)

    def _push(self, feedback: Feedback) -> None:
        if feedback.event_type == Feedback.MOUSE_DOWN and feedback.control_name == "Stop":
            self._steering.stop()
        elif feedback.event_type == Feedback.MENU_SELECT:
            choose(self._steering.menu, feedback.menu_entry_id)

    def _move_obstacle(self, feedback: Feedback) -> None:
        obstacles, name = self._obstacles, feedback.marker_name
        match feedback.event_type:
            case Feedback.MOUSE_DOWN:
                obstacles.press(name, _pose_of(feedback))
            case Feedback.POSE_UPDATE:
                obstacles.move(_pose_of(feedback))
            case Feedback.MOUSE_UP:
                obstacles.release(name)
            case Feedback.MENU_SELECT if name in obstacles.movables:
                choose(obstacles.menu(name), feedback.menu_entry_id)


def _pose_of(feedback: Feedback) -> Floats:
    """RViz gives it in the handle's own frame, whatever its fixed frame is."""
    position = finite_vector("The handle's position", xyz(feedback.pose.position), 3)
    turn = unit_quaternion("The handle's orientation", xyzw(feedback.pose.orientation))
    return pose_matrix(position, turn)
