"""Keeps the planning scene up to date, and the controller's scene in step with it."""

import threading

import numpy as np

from sure_reach.api.client.client import Client
from sure_reach.moveit.codes import Code, MoveItError, refusing
from sure_reach.moveit.fields import Log
from sure_reach.moveit.objects import SceneObject, id_in
from sure_reach.moveit.robot import Robot
from sure_reach.moveit.scene import Edit, Edits, LookUp, PlanningScene
from sure_reach.moveit.shapes import shape_for
from sure_reach.planners.situation import by_name
from sure_reach.task.failure import RejectedError


class SceneMonitor:
    """`waiting` takes what has come on the topics. Any thread may use it."""

    def __init__(self, robot: Robot, look_up: LookUp, waiting: Edits, log: Log) -> None:
        self.scene, self._waiting, self._log = PlanningScene(robot, look_up), waiting, log
        self._client: Client | None = None
        self._sent: dict[str, SceneObject | None] = {}
        self.refusal: str | None = None  # the controller's, of the objects as they are
        self._is_first, self._is_in_step = True, False
        self._lock = threading.Lock()

    @property
    def fault(self) -> str | None:
        return self.scene.fault or self.refusal

    def connect(self, client: Client | None) -> None:
        """The controller gets all objects again. The first one may have an earlier run's."""
        with self._lock:
            self._client = None
            if client is not None:
                if self._is_first:
                    self._adopt(client)
                self._sent = dict.fromkeys(_names_in(client))
                self._client, self._is_first, self._is_in_step = client, False, False

    def current(self, *edits: Edit, verify: bool = False) -> tuple[Client, PlanningScene]:
        """Once the controller heeds what has come so far, and then `edits`.

        The complaints are those about `edits`. `verify` restores what another client has deleted.
        """
        with self._lock, refusing(Code.FAILURE):
            if (client := self._client) is None:
                raise MoveItError(
                    Code.COMMUNICATION_FAILURE,
                    "The motor_controller is not ready. Run `sure-reach doctor` to see why.",
                )
            scene = self.scene.at(client.joints)
            for batch in (list(self._waiting()), edits):
                scene.complaints = []
                for edit, message in batch:
                    edit(scene, message)
                    self._is_in_step = False
                for complaint in scene.complaints:
                    self._log(complaint)
            self.scene = scene
            if verify and self._sent and (missing := self._sent.keys() - _names_in(client)):
                self._sent = {name: at for name, at in self._sent.items() if name not in missing}
                self._is_in_step = False
            if not self._is_in_step:
                self._send(client, scene.obstacles())
                self._is_in_step = True
            return client, scene

    def _send(self, client: Client, wanted: dict[str, SceneObject]) -> None:
        try:
            if gone := self._sent.keys() - wanted.keys():
                client.scene.remove(*gone & _names_in(client))
                self._sent = {name: at for name, at in self._sent.items() if name in wanted}
            if new := {name: at for name, at in wanted.items() if self._sent.get(name) is not at}:
                self._sent |= dict.fromkeys(new)
                client.scene.add(*(term for name, at in new.items() for term in at.terms(name)))
                self._sent |= new
            self.refusal = None
        except RejectedError as error:
            self.refusal = f"The controller does not take the collision objects. {error}"
            self._log(self.refusal)

    def _adopt(self, client: Client) -> None:
        scene = self.scene.at(client.joints)
        held = {"link_name": scene.robot.tip}
        for parts, table, attachment in (
            (client.scene, scene.world, None),
            (client.scene.held, scene.attached, held),
        ):
            for name, own in by_name(parts).items():
                if (id_ := id_in(name)) is not None:
                    first, *_ = shapes = [shape_for(part) for part in own]
                    back = np.linalg.inv(first.pose)
                    placed = tuple(shape._replace(pose=back @ shape.pose) for shape in shapes)
                    table[id_] = SceneObject(first.pose, placed, attachment=attachment)
        self.scene = scene


def _names_in(client: Client) -> set[str]:
    """Of the collision objects in the controller's scene."""
    return set(filter(id_in, client.scene.names))
