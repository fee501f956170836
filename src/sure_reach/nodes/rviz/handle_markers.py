"""The interactive markers: the target's handle, and the faint arms."""

from copy import deepcopy

import numpy as np
from geometry_msgs.msg import Vector3
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header
from visualization_msgs.msg import InteractiveMarker, InteractiveMarkerControl, Marker

from sure_reach.arrays import Floats
from sure_reach.body.workspace import Workspace
from sure_reach.nodes.messages.basics import pose_message

HANDLE, GHOSTS = "target", "goal_postures"
_SIZE = 0.2  # a share of the arm's size
_BALL = 0.5  # a share of that; it cannot be grabbed through the target's ball or the hand


def handle_marker(space: Workspace, ball: Marker, root: str) -> InteractiveMarker:
    """A ball with arrows, where `ball` is. A planar arm's moves only in its plane."""
    grip, width = _attached(ball), _BALL * _SIZE * space.size
    grip.pose, grip.scale = pose_message(np.zeros(3)), Vector3(x=width, y=width, z=width)
    if space.is_planar:
        free = _control("free", InteractiveMarkerControl.MOVE_PLANE, space.normal)
        first = np.cross(space.normal, np.eye(3)[np.abs(space.normal).argmin()])
        axes = [first, np.cross(space.normal, first)]
    else:
        free = _control("free", InteractiveMarkerControl.MOVE_3D, np.eye(3)[0])
        axes = list(np.eye(3))
    free.markers = [grip]
    arrows = [
        _control(f"axis {number}", InteractiveMarkerControl.MOVE_AXIS, axis)
        for number, axis in enumerate(axes)
    ]
    return InteractiveMarker(
        header=Header(frame_id=root),
        name=HANDLE,
        pose=ball.pose,
        scale=_SIZE * space.size,
        controls=[free, *arrows],
    )


def ghosts_marker(ghosts: list[Marker], root: str) -> InteractiveMarker:
    """All that RViz draws catches clicks, but it hides controls while Publish Point is chosen."""
    control = InteractiveMarkerControl(name=GHOSTS, markers=[_attached(item) for item in ghosts])
    return InteractiveMarker(header=Header(frame_id=root), name=GHOSTS, controls=[control])


def _attached(marker: Marker) -> Marker:
    """With no frame, a marker moves with its control."""
    attached = deepcopy(marker)
    attached.header = Header()
    return attached


def _control(name: str, mode: int, axis: Floats) -> InteractiveMarkerControl:
    """A control's x is its axis, or its plane's normal."""
    turn = Rotation.align_vectors([axis / np.linalg.norm(axis)], [[1.0, 0.0, 0.0]])[0]
    orientation = pose_message(np.zeros(3), turn.as_quat()).orientation
    return InteractiveMarkerControl(name=name, interaction_mode=mode, orientation=orientation)
