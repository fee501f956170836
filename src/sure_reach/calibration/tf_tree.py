"""A bag's tf frames, and the poses of one in another where a tracker measured them."""

from array import array
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from sure_reach.arm.description import Arm
from sure_reach.arm.side_joints import robot_of
from sure_reach.arrays import Bools, Floats
from sure_reach.calibration.file_options import FileOptions
from sure_reach.calibration.joint_readings import is_paired
from sure_reach.calibration.recording import MAX_ROWS
from sure_reach.calibration.tracker_rows import is_rotation, pose_row, shows_marker, tf_names
from sure_reach.errors import Advice, SureReachError

MAX_FRAMES = 10_000


@dataclass(eq=False)
class _Edge:
    """From a frame's parent to it."""

    child: str
    parents: dict[str, None] = field(default_factory=dict)
    is_joint: bool = False  # then it is computed from the readings, by the URDF
    values: "array[float]" = field(default_factory=lambda: array("d"))

    @property
    def parent(self) -> str:
        return next(reversed(self.parents))

    @cached_property
    def table(self) -> Floats:
        """Stamps, receipts, positions and quaternions."""
        return np.frombuffer(self.values).reshape(-1, 9)

    @cached_property
    def is_measured(self) -> bool:
        """Some nodes repeat a fixed transform on /tf."""
        return bool((self.table[1:, 2:] != self.table[:1, 2:]).any())


class TfTree:
    def __init__(self, arm: Arm) -> None:
        self._edges: dict[str, _Edge] = {}
        self._joints = {
            (j.parent, child) for child, j in robot_of(arm).joint_above.items() if j.moves
        }
        self._moving_links = {link.name for link in arm.links if link.segment}
        self._count = 0

    def add(self, stamped: Any, times: tuple[float, float], is_static: bool) -> None:
        parent, child = tf_names(stamped)
        edge = self._edges.get(child) or self._edges.setdefault(child, _Edge(child))
        if is_static:  # the last one holds
            edge.parents.clear()
            del edge.values[:]
        edge.parents[parent] = None
        if (_link(parent), _link(child)) in self._joints:
            edge.is_joint = True
            return
        edge.values.extend(
            [*times, *pose_row(stamped.transform.translation, stamped.transform.rotation)]
        )
        self._count += 1
        if self._count > MAX_ROWS or len(self._edges) > MAX_FRAMES:
            raise SureReachError(
                f"its tf is past the limit of {MAX_ROWS:,} transforms or {MAX_FRAMES:,} frames"
            )

    def __contains__(self, frame: str) -> bool:
        return any(frame == edge.child or frame in edge.parents for edge in self._edges.values())

    def measured_frames(self) -> list[str]:
        """Those that move other than by the URDF's joints, the one that moves furthest first."""
        edges = [edge for edge in self._edges.values() if edge.is_measured]
        travel = {e.child: np.ptp(np.nan_to_num(e.table[:, 2:5]), axis=0).max() for e in edges}
        return sorted(travel, key=travel.__getitem__, reverse=True)

    def observer(self, marker: str) -> str | None:
        """The frame that the marker is measured in. A few detectors make it the marker's child."""
        for edge in self._above(marker):
            if edge.is_joint:
                break
            if edge.is_measured:
                return edge.parent
        below = [e.child for e in self._edges.values() if e.parent == marker and e.is_measured]
        return below[0] if len(below) == 1 else None

    def rides_on_arm(self, frame: str) -> bool:
        for edge in self._above(frame):
            if edge.is_measured:
                return False
            if _link(edge.parent) in self._moving_links:
                return True
        return _link(frame) in self._moving_links

    def poses(self, marker: str, frame: str) -> Floats:
        """The marker's, as a table like an edge's, with a row for each measurement."""
        path = self._path(marker, frame)
        if joint := next((edge for edge, _ in path if edge.is_joint), None):
            raise SureReachError(
                f"tf leads from {frame} to {marker} through the joint above {joint.child}, which "
                "gives the URDF's kinematics and no measurement"
            )
        measured = next((edge for edge, _ in path if edge.is_measured), None)
        if measured is None:
            raise SureReachError(f"in its tf, {marker} never moves in {frame}")
        times = _stamps(measured.table)
        places, turns = np.zeros((len(times), 3)), Rotation.identity(len(times))
        has_turn = np.ones(len(times), bool)
        for step, (edge, is_upward) in enumerate(path):
            rows = edge.table if edge is measured else _at(edge, times)
            is_turn, turn = _rotations(rows[:, 5:])
            # Zeros mean a lost marker, which a further transform would hide.
            is_lost = ~rows[:, 2:5].any(axis=1) & (edge is measured)
            is_lost |= ~is_turn & (step > 0 or not is_upward)
            if is_upward:
                places, turns = turn.apply(places) + rows[:, 2:5], turn * turns
            else:
                places, turns = turn.inv().apply(places - rows[:, 2:5]), turn.inv() * turns
            places[is_lost], has_turn = np.nan, has_turn & is_turn & ~is_lost
        quaternions = np.where(has_turn[:, None], turns.as_quat(), np.nan)
        return np.column_stack([measured.table[:, :2], places, quaternions])

    def _above(self, frame: str) -> list[_Edge]:
        edges: dict[str, _Edge] = {}
        while frame in self._edges:
            if frame in edges:
                raise SureReachError(f"in its tf, {frame} hangs under itself")
            edges[frame] = self._edges[frame]
            frame = edges[frame].parent
        return list(edges.values())

    def _path(self, marker: str, frame: str) -> list[tuple[_Edge, bool]]:
        """The edges from the marker on, each with whether it is taken from child to parent."""
        up, down = self._above(marker), self._above(frame)
        if (up[-1].parent if up else marker) != (down[-1].parent if down else frame):
            raise SureReachError(f"its tf does not connect {marker} with {frame}")
        path = [(e, True) for e in up if e not in down] + [
            (e, False) for e in down[::-1] if e not in up
        ]
        for edge, _ in path:
            if len(edge.parents) > 1:
                shown = " and ".join(list(edge.parents)[:5])
                raise SureReachError(f"in its tf, {edge.child} hangs under {shown}; it needs one")
        return path


def marker_poses(tree: TfTree, options: FileOptions, advice: Advice) -> tuple[Floats, str]:
    """And the frame that they are in. With a camera on the hand, the marker is the fixed tag."""
    marker, asked = options.marker_frame.lstrip("/"), options.tracker_frame.lstrip("/")
    if not (frame := tree.observer(marker)):
        if not marker:
            cause = "it has no topic with the hand's positions"
        elif tree.rides_on_arm(marker):
            cause = f"its tf places {marker} by the URDF's kinematics, which is no measurement"
        else:
            cause = f"its tf has no measurement of a frame {marker}"
        if not (frames := tree.measured_frames()):
            raise SureReachError(f"{cause}, and no frame in /tf moves other than by the joints")
        marker = asked if asked in frames and options.camera_on_hand else frames[0]
        cause += f". The moving tf frames that would fit are {', '.join(frames[:20])}."
        advice.add(cause, marker_frame=marker)
        frame = tree.observer(marker) or ""
    if options.camera_on_hand:  # the tracker's frame then names the tag
        camera = options.camera_on_hand
        frame = camera if isinstance(camera, str) and camera in tree else frame
        return tree.poses(marker, frame), frame
    if tree.rides_on_arm(frame):
        cause = f"The frame {marker} is seen from {frame}, which rides on the arm."
        advice.add(cause, camera_on_hand=True, **({"tracker_frame": marker} if asked else {}))
    elif asked and asked in tree:
        frame = asked
    return tree.poses(marker, frame), frame


def _link(frame: str) -> str:
    """Without the prefix that robot_state_publisher may add."""
    return frame.rpartition("/")[2]


def _stamps(table: Floats) -> Floats:
    return table[:, 0] if np.ptp(table[:, 0]) else table[:, 1]


def _rotations(quaternions: Floats) -> tuple[Bools, Rotation]:
    """Which are any, and those with the identity for the rest."""
    is_turn = is_rotation(quaternions)
    return is_turn, Rotation.from_quat(np.where(is_turn[:, None], quaternions, [0, 0, 0, 1.0]))


def _at(edge: _Edge, times: Floats) -> Floats:
    """Its table at these times, with NaN where it was not measured around them."""
    if not edge.is_measured:
        return np.repeat(edge.table[:1], len(times), axis=0)
    is_whole = is_rotation(edge.table[:, 5:]) & shows_marker(edge.table[:, 2:5])
    own, first = np.unique(_stamps(edge.table)[is_whole], return_index=True)
    known, rows = edge.table[is_whole][first], np.full((len(times), 9), np.nan)
    if len(own) > 1 and (near := is_paired(own, times)).any():
        rows[near, 2:5] = np.transpose([np.interp(times[near], own, x) for x in known.T[2:5]])
        rows[near, 5:] = Slerp(own, Rotation.from_quat(known[:, 5:]))(times[near]).as_quat()
    return rows
