"""MoveIt's planning scene, and how its messages change it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from sure_reach.arm.poses import inverse
from sure_reach.arrays import Floats
from sure_reach.errors import SureReachError
from sure_reach.moveit.allowed import AllowedCollisions
from sure_reach.moveit.codes import Code, refusing
from sure_reach.moveit.fields import check_known, pose_of, transform_of
from sure_reach.moveit.objects import SceneObject, name_for
from sure_reach.moveit.robot import Joints, Robot
from sure_reach.moveit.shapes import POSES, rearranged
from sure_reach.task.failure import RejectedError
from sure_reach.task.task import check_obstacle_count

ADD, REMOVE, APPEND, MOVE = range(4)  # as in `CollisionObject`
_OBJECT_FIELDS = (
    "header pose id type primitives primitive_poses meshes mesh_poses planes plane_poses "
    "subframe_names subframe_poses operation"
)
_SCENE_FIELDS = (
    "name robot_state robot_model_name fixed_frame_transforms allowed_collision_matrix "
    "link_padding link_scale object_colors world is_diff"
)

LookUp = Callable[[Any], Floats]  # the pose of a header's frame in the root frame, or an error


class PlanningScene:
    """It is edited only as a fresh copy, which `at` gives. Edits raise nothing.

    What they refuse is in `complaints`. If that may be an obstacle, it is also in `faults` or
    `attach_faults`, by its id, until it is replaced or removed.
    """

    def __init__(self, robot: Robot, look_up: LookUp) -> None:
        self.robot, self._look_up, self.name = robot, look_up, ""
        self.joints: Joints = {}
        self.world: dict[str, SceneObject] = {}
        self.attached: dict[str, SceneObject] = {}
        self.frames: dict[str, Floats] = {}
        self.colours: dict[str, Any] = {}
        self.faults: dict[str, str] = {}
        self.attach_faults: dict[str, str] = {}
        self.allowed = AllowedCollisions(robot.arm)
        self.complaints: list[str] = []

    def at(self, joints: Joints) -> "PlanningScene":
        other = copy(self)
        vars(other).update({key: {**at} for key, at in vars(self).items() if isinstance(at, dict)})
        other.joints, other.complaints = joints, []
        return other

    @property
    def fault(self) -> str | None:
        for id_, cause in chain(self.faults.items(), self.attach_faults.items()):
            return f"{cause} The arm does not move until {id_!r:.80} is replaced or removed."
        return None

    def world_ids(self) -> list[str]:
        """With those that are not understood, so that a client that clears all finds them."""
        return [*{**self.world, **self.faults, **self.attach_faults}]

    def obstacles(self) -> dict[str, SceneObject]:
        """What the controller must know, by the names that it has there."""
        return {
            name_for(id_, id_ in self.attached): item
            for id_, item in self.world.items()
            if not self.allowed.passes_through(id_)
        } | {name_for(id_): item for id_, item in self.attached.items()}

    def touchable(self) -> list[str]:
        """In a movement of the arm. `Setting.check_hand` keeps the hand off the supports."""
        return self._named(self.allowed.may_touch) + self.supports()

    def grippable(self) -> list[str]:
        return self._named(self.allowed.may_grip)

    def supports(self) -> list[str]:
        """What all attached objects may meet, though the hand may not."""
        allowed, held = self.allowed, self.attached
        return self._named(
            lambda id_: (
                bool(held)
                and all(allowed.may_meet(id_, other) for other in held)
                and not allowed.may_touch(id_)
            )
        )

    def _named(self, is_meant: Callable[[str], bool]) -> list[str]:
        return [
            name_for(id_, id_ in self.attached)
            for id_ in self.allowed.partners
            if id_ in self.world and is_meant(id_) and not self.allowed.passes_through(id_)
        ]

    def frame_of(self, header: Any) -> Floats:
        """In the root frame. One that moves with the arm is taken where it is now."""
        name = header.frame_id.lstrip("/") or self.robot.arm.root
        if name == self.robot.arm.root:
            return np.eye(4)
        if (pose := self.known_frame(name)) is not None:
            return pose
        with refusing(Code.FRAME_TRANSFORM_FAILURE):
            return self._look_up(header)

    def known_frame(self, name: str) -> Floats | None:
        """A link, an object, a subframe or one of `fixed_frame_transforms`."""
        if self.robot.has_link(name):
            return self.robot.poses_of(name, self.joints)
        if (pose := _frame_in(self.attached, name)) is not None:
            return self._hand() @ pose
        return self.frames.get(name) if (pose := _frame_in(self.world, name)) is None else pose

    def on_hand(self, link: str) -> Floats:
        """In the hand's frame: a link, by default the tip, or a held object or its subframe."""
        pose = None if self.robot.has_link(link) else _frame_in(self.attached, link)
        return self.robot.on_hand(link or self.robot.tip) if pose is None else pose

    def edit_object(self, message: Any) -> None:
        """By a `CollisionObject`."""
        id_, operation = message.id, _operation_of(message)
        if operation == REMOVE:
            self._remove(id_)
        elif operation == MOVE and id_ in self.attached and id_ not in self.world:
            self.complaints.append(f"{id_!r:.80} is attached, so it cannot be moved.")
        else:
            with self._understanding(id_, replaces=operation == ADD):
                self.world[id_] = self._edited(message, self.world.get(id_), np.eye(4))

    def edit_attached(self, message: Any) -> None:
        """By an `AttachedCollisionObject`."""
        given, link = message.object, message.link_name
        id_, operation = given.id, _operation_of(given)
        if operation == REMOVE:
            self._detach(id_, link)
            return
        has_shapes = any(getattr(given, kind) for kind in POSES)
        with self._understanding(id_, operation == ADD, self.attach_faults):
            to_hand, old = inverse(self._hand()), self.attached.get(id_)
            self.robot.on_hand(link)
            if operation != ADD or has_shapes:
                item = self._edited(given, old, to_hand)
            elif id_ in self.world:
                item = replace(self.world[id_], pose=to_hand @ self.world[id_].pose)
            elif old is not None:
                item = old
            else:
                raise RejectedError("It has no shapes, and is not in the world.")
            if any(shape.kind == "planes" for shape in item.shapes):
                raise RejectedError("A plane cannot be attached.")
            kept = "link_name", "touch_links", "detach_posture", "weight"
            check_known(message, " ".join(("object", *kept)))
            self.attached[id_] = replace(item, attachment={at: getattr(message, at) for at in kept})
            self.world.pop(id_, None)
            if has_shapes:
                self.faults.pop(id_, None)

    def edit_state(self, state: Any) -> None:
        """By a `RobotState`, whose joints are the arm's own business."""
        if not state.is_diff and state.joint_state.name:
            self.attached.clear()
            self.attach_faults.clear()
        for message in state.attached_collision_objects:
            self.edit_attached(message)

    def edit_world(self, world: Any, is_diff: bool = False) -> None:
        """By a `PlanningSceneWorld`."""
        before = {*self.world}
        if not is_diff:
            self.faults.clear()
            self.world.clear()
        for message in world.collision_objects:
            self.edit_object(message)
        # Or a later object of the same id would be no obstacle.
        self.allowed = self.allowed.without(before - {*self.world, *self.attached})
        if not is_diff or world.octomap.octomap.id or len(world.octomap.octomap.data):
            with self._understanding("<octomap>"):
                if len(world.octomap.octomap.data):
                    raise RejectedError("Send a camera's points to obstacle_cloud instead.")

    def edit(self, message: Any, is_diff: bool = False) -> None:
        """By a `PlanningScene`."""
        if not (is_diff := is_diff or message.is_diff):
            self.colours.clear()
        self.name = message.name or self.name
        for given in message.fixed_frame_transforms:
            with self._complaining():
                self._add_frame(given)
        self.edit_state(message.robot_state)
        matrix = message.allowed_collision_matrix
        with self._complaining():
            if matrix.entry_names or matrix.default_entry_names or not is_diff:
                self.allowed = AllowedCollisions(self.robot.arm)  # a refused one may forbid more
                self.allowed = AllowedCollisions.of(self.robot.arm, matrix)
        self.colours |= {colour.id: colour for colour in message.object_colors}
        self.edit_world(message.world, is_diff)
        with self._understanding("<scene>", replaces=False):
            check_known(message, _SCENE_FIELDS)
        if message.link_padding or message.link_scale:
            with self._understanding("<link padding>"):
                paddings = [at.padding for at in message.link_padding]
                if any(paddings) or any(at.scale != 1 for at in message.link_scale):
                    raise RejectedError("Links have the model's margins, and no padding or scale.")
        known = self.world.keys() | self.attached.keys()
        self.colours = {id_: colour for id_, colour in self.colours.items() if id_ in known}

    def note_loss(self, _: object) -> None:
        with self._understanding("<lost messages>"):
            raise RejectedError("Objects came faster than they could be read.")

    @contextmanager
    def _complaining(self) -> Iterator[None]:
        try:
            yield
        except SureReachError as error:
            self.complaints.append(str(error))

    @contextmanager
    def _understanding(
        self, id_: str, replaces: bool = True, faults: dict[str, str] | None = None
    ) -> Iterator[None]:
        faults = self.faults if faults is None else faults
        try:
            yield
        except Exception as error:  # whatever the cause, the obstacle must not just be dropped
            cause = error if isinstance(error, SureReachError) else f"{error!r}."
            faults[id_] = f"{id_!r:.80} cannot be understood. {cause}"
            self.complaints.append(faults[id_])
        else:
            if replaces:
                faults.pop(id_, None)

    def _hand(self) -> Floats:
        return self.robot.body.hand_pose(self.robot.posture_of(self.joints))

    def _edited(self, message: Any, old: SceneObject | None, root: Floats) -> SceneObject:
        """`root` is the root frame's pose in the frame that the object is kept in."""
        check_known(message, _OBJECT_FIELDS)
        if not message.id:
            raise RejectedError("It needs an id.")
        operation, frame = _operation_of(message), root @ self.frame_of(message.header)
        if operation == MOVE:
            if old is None or any(getattr(message, kind) for kind in POSES):
                raise RejectedError("MOVE needs an object that is there, and takes no shapes.")
            pose = frame @ pose_of("the object", message.pose)
            return replace(old, pose=pose, shapes=rearranged(old.shapes, message))
        if operation not in (ADD, APPEND):
            raise RejectedError(f"There is no operation {operation}.")
        check_obstacle_count(len(self.world) + len(self.attached) + (old is None))
        new = SceneObject.of(message, frame)
        return old.joined(new) if old is not None and operation == APPEND else new

    def _remove(self, id_: str) -> None:
        """With no id, all."""
        gone = [id_] if id_ else self.world_ids()
        if id_ and not any(id_ in at for at in (self.world, self.faults, self.attach_faults)):
            self.complaints.append(f"{id_!r:.80} cannot be removed, since it is not in the world.")
            return
        for table in (self.world, self.faults, self.attach_faults, self.colours):
            for each in gone:
                table.pop(each, None)  # type: ignore[attr-defined]
        self.allowed = self.allowed.without(gone)

    def _detach(self, id_: str, link: str) -> None:
        """With no id, all on that link or, with no link either, all."""
        ids = [
            each
            for each, item in self.attached.items()
            if id_ in ("", each) and link in ("", (item.attachment or {})["link_name"])
        ]
        if not id_:
            self.attach_faults.clear()
        elif not (self.attach_faults.pop(id_, None) or ids):
            self.complaints.append(f"{id_!r:.80} is not attached to {link or 'the arm':.80}.")
        for each in ids:
            item = self.attached.pop(each)
            left = replace(item, pose=self._hand() @ item.pose, attachment=None)
            self.world.setdefault(each, left)

    def _add_frame(self, given: Any) -> None:
        """MoveIt has the new frame in the header, and the root as the child."""
        name, root = given.header.frame_id, self.robot.arm.root
        if given.child_frame_id != root:
            raise RejectedError(f"A fixed transform's child_frame_id must be {root}.")
        self.frames[name] = transform_of(f"{name:.80}", given.transform)


def _operation_of(message: Any) -> int:
    """rclpy gives a `byte` as bytes."""
    return ord(given) if isinstance(given := message.operation, bytes) else int(given)


def _frame_in(objects: dict[str, SceneObject], name: str) -> Floats | None:
    if name in objects:
        return objects[name].pose
    id_, _, subframe = name.rpartition("/")
    if id_ in objects and subframe in objects[id_].subframes:
        return objects[id_].pose @ objects[id_].subframes[subframe]
    return None


Edit = tuple[Callable[[PlanningScene, Any], None], Any]  # one of its methods, and the message
Edits = Callable[[], Iterable[Edit]]
