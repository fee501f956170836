"""One collision object, in the world or in the hand."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sure_reach.arm.poses import inverse
from sure_reach.arrays import Floats
from sure_reach.moveit.fields import Fields, pose_fields, pose_of
from sure_reach.moveit.shapes import Shape, shape_fields, shapes_of
from sure_reach.task.failure import RejectedError
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.terms import Held
from sure_reach.task.values import sendable

_NAME = re.compile(r"(.+) \(MoveIt(, not the held one)?\)", re.DOTALL)
_ALIKE = 1e-3  # metres
_RESTING = 1e-4  # metres off each side of an attached shape, so that standing is no collision


def name_for(id_: str, has_twin: bool = False) -> str:
    """In the controller's scene, where it must replace nobody else's obstacle."""
    return sendable(f"{id_} (MoveIt{', not the held one' * has_twin})")


def id_in(name: str) -> str | None:
    return found[1] if (found := _NAME.fullmatch(name)) else None


@dataclass(frozen=True, eq=False)
class SceneObject:
    pose: Floats  # in the root frame or, if it is attached, in the hand's
    shapes: tuple[Shape, ...]
    subframes: Mapping[str, Floats] = field(default_factory=dict)
    type: Any = None
    attachment: Fields | None = None  # the fields of its `AttachedCollisionObject`

    @classmethod
    def of(cls, message: Any, frame: Floats) -> "SceneObject":
        """`frame` is the pose of its header's."""
        pose, shapes = pose_of("the object", message.pose), shapes_of(message)
        if not shapes:
            raise RejectedError("It has no shapes.")
        if len(shapes) == 1 and np.array_equal(pose, np.eye(4)):  # MoveIt swaps the two
            pose, shapes = shapes[0].pose, [shapes[0]._replace(pose=pose)]
        if len(names := message.subframe_names) != len(message.subframe_poses):
            raise RejectedError("It needs one pose for each of its subframe_names.")
        subframes = dict(zip(names, map(pose_of, names, message.subframe_poses), strict=True))
        return cls(frame @ pose, tuple(shapes), subframes, message.type)

    def joined(self, more: "SceneObject") -> "SceneObject":
        """It keeps its own pose, and the other's shapes keep their places."""
        shift = inverse(self.pose) @ more.pose
        shapes = (*self.shapes, *(at._replace(pose=shift @ at.pose) for at in more.shapes))
        subframes = {**self.subframes, **{key: shift @ at for key, at in more.subframes.items()}}
        return SceneObject(self.pose, shapes, subframes, more.type, self.attachment)

    def terms(self, name: str) -> list[Primitive] | list[Held]:
        if self.attachment is None:
            return [shape.part(self.pose, name) for shape in self.shapes]
        return [Held([shape.inset(_RESTING).part(self.pose, name) for shape in self.shapes])]

    def is_like(self, other: "SceneObject") -> bool:
        """As after a trip through a client."""
        if len(self.shapes) != len(other.shapes) or bool(self.attachment) != bool(other.attachment):
            return False
        return self is other or all(
            a.solid.shape == b.solid.shape
            and np.allclose(a.solid.extents, b.solid.extents, atol=_ALIKE)
            and np.allclose(self.pose @ a.pose, other.pose @ b.pose, atol=_ALIKE)
            for a, b in zip(self.shapes, other.shapes, strict=True)
        )

    def fields(self, id_: str, frame_id: str, frame: Floats) -> Fields:
        """Of its `CollisionObject`. `frame` is the pose of `frame_id`, as its own is given."""
        return {
            "id": id_,
            "header": {"frame_id": frame_id},
            "pose": pose_fields(inverse(frame) @ self.pose),
            "type": self.type or {},
            "subframe_names": list(self.subframes),
            "subframe_poses": [pose_fields(pose) for pose in self.subframes.values()],
            **shape_fields(self.shapes),
        }
