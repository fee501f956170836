"""The interactive markers: the handles of the target and of obstacles, buttons and pictures."""

from collections.abc import Iterable, Sequence
from copy import copy

import numpy as np
from geometry_msgs.msg import Pose, Vector3
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header
from visualization_msgs.msg import InteractiveMarker, Marker, MenuEntry
from visualization_msgs.msg import InteractiveMarkerControl as Control

from sure_reach.arrays import Floats
from sure_reach.body.workspace import Workspace
from sure_reach.nodes.messages.basics import pose_message
from sure_reach.nodes.messages.marker_bytes import message_of
from sure_reach.nodes.rviz.drawing import GREEN, WHITE, YELLOW, Colour, Drawing, faint
from sure_reach.viewer.rviz_menu import Row
from sure_reach.viewer.rviz_obstacles import Movable

_SIZE = 0.24  # a share of the arm's size
_BALL = 0.11  # the same; it cannot be grabbed through the target's ball or the hand
_KNOB, _SHELL = 0.05, 0.012
_UP = np.array([0.0, 0.0, 1.0])


def target_handle(
    drawing: Drawing, space: Workspace, rings: Floats, menu: Sequence[Row]
) -> InteractiveMarker:
    """A ball with arrows and rings. A planar arm's moves only in its plane."""
    ball = drawing.ball(np.zeros(3), "", faint(GREEN, 0.4), _BALL)
    mode = Control.MOVE_PLANE if space.is_planar else Control.MOVE_3D
    free = _control("free", mode, _normal(space), [ball])
    free.orientation_mode = Control.FIXED
    return _interactive([free, *_arrows(space), *_rings(rings)], menu, _SIZE * space.size)


def obstacle_handle(
    drawing: Drawing, space: Workspace, movable: Movable, is_chosen: bool, menu: Sequence[Row]
) -> InteractiveMarker:
    """Its body, or its knob, slides level or in a planar arm's plane."""
    if (body := movable.grip) is None:
        grip, size = drawing.ball(np.zeros(3), "", YELLOW, _KNOB), 0.7 * _SIZE * space.size
    else:
        grip = message_of(drawing.shell(body, faint(WHITE, 0.08), _SHELL))
        grip.pose, size = Pose(), max(float(np.linalg.norm(body.extents)), 0.1 * space.size)
    normal = _normal(space) @ movable.pose[:3, :3]  # the grip turns with the obstacle
    controls = [_control("free", Control.MOVE_PLANE, normal, [grip])]
    if is_chosen:
        rings = normal[None] if space.is_planar else np.eye(3)
        is_round = body is not None and body.shape == "sphere"
        controls += _arrows(space) + ([] if is_round else _rings(rings))
    return _interactive(controls, menu, size)


def buttons(drawing: Drawing, menu: Sequence[Row]) -> InteractiveMarker:
    """Stop and the menu, beside the status, where no obstacle hides them."""
    stop = _button(drawing, "Stop", Control.BUTTON, (0.9, 0.1, 0.1, 1.0), -1)
    return _interactive([stop, _button(drawing, "Menu", Control.MENU, (0.3, 0.4, 0.6, 1), 1)], menu)


def caption(text: Marker) -> InteractiveMarker:
    return _interactive([_facing("status", Control.NONE, [text])])


def picture(markers: Iterable[Marker]) -> InteractiveMarker:
    """All that RViz draws catches clicks, but it hides controls while Publish Point is chosen."""
    return _interactive([Control(name="picture", markers=[*map(_attached, markers)])])


def _interactive(
    controls: list[Control], menu: Sequence[Row] = (), scale: float = 1.0
) -> InteractiveMarker:
    entries = [MenuEntry(id=row.number, parent_id=row.parent, title=row.title) for row in menu]
    return InteractiveMarker(scale=scale, controls=controls, menu_entries=entries)


def _button(drawing: Drawing, title: str, mode: int, colour: Colour, side: int) -> Control:
    radius, height = drawing.view.radius, drawing.view.line_height
    plate = drawing.marker("", Marker.CUBE, colour)
    plate.pose = pose_message(place := radius * np.array([0.0, 0.95 * side, 0.9]))
    plate.scale = Vector3(x=0.01 * height, y=4 * height, z=1.8 * height)
    return _facing(title, mode, [plate, drawing.text(title, place - (0.1 * height, 0, 0), WHITE)])


def _facing(name: str, mode: int, markers: list[Marker]) -> Control:
    return Control(
        name=name,
        interaction_mode=mode,
        orientation_mode=Control.VIEW_FACING,
        always_visible=True,
        markers=[*map(_attached, markers)],
    )


def _normal(space: Workspace) -> Floats:
    return space.normal if space.is_planar else _UP


def _arrows(space: Workspace) -> list[Control]:
    """They keep the root's axes, however the handle is turned."""
    axes = Rotation.from_quat(space.plane_axes).as_matrix().T[:2] if space.is_planar else np.eye(3)
    arrows = [_control(f"arrow {at}", Control.MOVE_AXIS, axis) for at, axis in enumerate(axes)]
    for arrow in arrows:
        arrow.orientation_mode = Control.FIXED
    return arrows


def _rings(axes: Floats) -> list[Control]:
    return [_control(f"ring {at}", Control.ROTATE_AXIS, axis) for at, axis in enumerate(axes)]


def _attached(marker: Marker) -> Marker:
    """With no frame, a marker moves with its control."""
    attached = copy(marker)
    attached.header = Header()
    return attached


def _control(name: str, mode: int, axis: Floats, markers: Iterable[Marker] = ()) -> Control:
    """A control's x is its axis, or its plane's normal. RViz draws one that has no markers."""
    turn = Rotation.align_vectors([axis / np.linalg.norm(axis)], [[1.0, 0.0, 0.0]])[0]
    return Control(
        name=name,
        interaction_mode=mode,
        orientation=pose_message(np.zeros(3), turn.as_quat()).orientation,
        markers=[*map(_attached, markers)],
    )
