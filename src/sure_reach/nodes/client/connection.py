"""A client's own node, and its watch on the controller."""

import json
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import JointState
from std_msgs.msg import String, UInt8MultiArray
from std_srvs.srv import SetBool, Trigger

from sure_reach.api.client.link import CLOSED, CannotWaitError, Entries, Hearers, Names
from sure_reach.arrays import Floats
from sure_reach.control.jobs import aside
from sure_reach.control.marker_scene import Key
from sure_reach.control.peers import SILENT_AFTER
from sure_reach.control.signals import Report
from sure_reach.errors import SureReachError
from sure_reach.nodes.base import qos, visit
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.runtime import BaseNode, start_context
from sure_reach.nodes.base.spinner import Spinner
from sure_reach.nodes.client.state import Joints, SceneEditor
from sure_reach.nodes.messages.body_model import model_of
from sure_reach.nodes.messages.requests import request_message
from sure_reach.nodes.messages.statuses import (
    HEARTBEAT_PERIOD,
    Heartbeat,
    drive_status_of,
    heartbeat_message,
    heartbeat_of,
    report_of,
)
from sure_reach.task.failure import LIVE_STATES, RejectedError, State, StoppedError
from sure_reach.task.request import KeptPlan, Request

_NODES = ("motor_controller", "posture_memory")
_LONGEST_WAIT = 120.0  # seconds for a request's first status, or for a plan
_SERVICE_TIME = 3.0
_SHUT = "ROS has been shut down in this program."
_HELD_UP = 0.5  # seconds between two ticks, after which the silence may have been our own

Item = TypeVar("Item")


class Connection:
    """It is lost for good with either node: a new controller would not know the scene."""

    def __init__(self, namespace: str, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        visit.check_namespace(namespace)
        self._hearers, self._is_closed = Hearers(), False
        self._replies: dict[str, str | None] = {}
        self._unanswered: dict[str, float] = {}  # when each was sent
        self._cancelled: set[str] = set()
        self._beats: dict[str, tuple[str, float]] = {}  # by node, its instance and its last time
        self._ticked_at = time.monotonic()
        self._is_hardware: bool | None = None
        self._context = start_context()
        self._name = f"sure_reach_client_{os.getpid()}_{uuid.uuid4().hex[:8]}"
        self._node = node = BaseNode(
            self._name,
            namespace=namespace,
            context=self._context,
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._requests, self._plans, self._cancels = (
            node.create_publisher(String, f"{kind}_request", qos.LOSSLESS)
            for kind in ("motion", "plan", "cancel")
        )
        self._heart = node.create_publisher(DiagnosticStatus, "heartbeat", qos.RELIABLE)
        self._heartbeats = Inbox(node, DiagnosticStatus, "heartbeat", qos.SENSOR)
        self._drives = Inbox(node, DiagnosticStatus, "drive_status", qos.NEWEST)
        self._statuses, self._answers = (
            Inbox(node, kind, topic, qos.LATCHED_LOSSLESS, self._listen)
            for kind, topic in ((DiagnosticStatus, "request_status"), (String, "plan_reply"))
        )
        self._stop = node.create_client(Trigger, "stop")
        self._enable = node.create_client(SetBool, "enable")
        self._scene = SceneEditor(node, self._hearers.check)
        self._executor = Spinner(node)
        self._thread = threading.Thread(target=self._spin, daemon=True)
        try:
            self._find_nodes(deadline, timeout)
        except BaseException:
            self._leave()
            raise
        node.every(HEARTBEAT_PERIOD, self._tick)
        self._thread.start()

    def joints(self) -> dict[str, float]:
        return self._uninterrupted(self._joints.read)

    def send(self, id_: str, request: Request | KeptPlan, hear: Callable[[Report], None]) -> None:
        message = request_message(id_, request, client=self._name)
        with self._usable(), self._hearers.lock:
            self._hearers.add(id_, hear)
            self._unanswered[id_] = time.monotonic()
            self._requests.publish(message)

    def cancel(self, id_: str) -> None:
        """This may overtake its request, so it is repeated until that has ended."""
        with suppress(StoppedError), self._usable(), self._hearers.lock:
            if id_ in self._hearers:
                self._cancelled.add(id_)
                self._cancels.publish(String(data=id_))

    def wait(self, is_over: Callable[[], bool], timeout: float | None) -> bool:
        if threading.current_thread() is self._thread and not is_over():
            raise CannotWaitError
        with self._hearers.lock:
            return self._hearers.changed.wait_for(is_over, timeout)

    def plan(self, id_: str, request: Request, start: Floats | None) -> dict[str, Any]:
        message = request_message(id_, request, start=None if start is None else start.tolist())
        self._replies[id_] = None
        try:
            with self._usable():
                self._plans.publish(message)
            self.wait(lambda: bool(self._replies[id_] or self._hearers.loss), _LONGEST_WAIT)
        finally:
            reply = self._replies.pop(id_)
        if reply is None:
            raise StoppedError(self._hearers.loss or f"No plan has come in {_LONGEST_WAIT:g} s.")
        return dict(json.loads(reply))

    def edit_scene(self, deleted: Sequence[Key], added: Entries) -> None:
        self._uninterrupted(lambda: self._scene.edit(self.model.arm, deleted, added))

    def scene(self) -> Entries:
        return self._uninterrupted(self._scene.entries)

    def scene_names(self) -> Names:
        return self._uninterrupted(self._scene.names)

    def stop(self) -> None:
        """It is sent even over a lost link, since it can do no harm."""
        self._call(self._stop, Trigger.Request())

    def enable(self) -> None:
        with self._usable():
            if not visit.wait(self._knows_drive, _SERVICE_TIME):
                raise StoppedError("No drive_status is coming from the simulator or the bridge.")
        if self._is_hardware:
            if not (response := self._call(self._enable, SetBool.Request(data=True))).success:
                raise RejectedError(response.message)
            time.sleep(2 * HEARTBEAT_PERIOD)  # for the nodes to hear of it

    def close(self) -> None:
        with self._hearers.lock:
            self._hearers.lose(CLOSED)
            if not self._is_closed:
                self._is_closed = True
                self._executor.wake()
        if self._thread.is_alive() and threading.current_thread() is not self._thread:
            self._thread.join(_SERVICE_TIME)

    def _find_nodes(self, deadline: float, timeout: float) -> None:
        node = self._node
        models = Inbox(node, UInt8MultiArray, "body_model", qos.LATCHED)
        states = Inbox(node, DiagnosticStatus, "reach_status", qos.LATCHED)

        def need(what: str, find: Callable[[], Any]) -> Any:
            while not (found := find()):
                if time.monotonic() > deadline:
                    raise SureReachError(
                        f"{what} in the namespace {node.get_namespace()} within {timeout:g} s. "
                        "Run `sure-reach doctor` to see why. The nodes' first start takes minutes."
                    )
                time.sleep(visit.POLL)
                self._hear_beats()
            return found

        for name in _NODES:
            need(f"No {name} answered", lambda name=name: name in self._beats)  # type: ignore[misc]
        self.model = model_of(need("No body_model came", models.take)[-1])
        need("The motor_controller did not get ready", states.take)
        topic = need("No joint states are taken", self._joints_topic)
        self._joints = Joints(node, topic, self.model.arm)
        need(f"No joint states came on {topic}", self._joints.are_fresh)
        for inbox in (models, states):
            node.destroy_subscription(inbox.subscription)
        self._statuses.take(), self._answers.take()  # others' answers, from before

    def _joints_topic(self) -> str | None:
        """The controller's, which may have been remapped."""
        ends = self._node.get_publishers_info_by_topic(self._statuses.subscription.topic_name)
        topics = (
            at for end in ends for at in visit.topics_of(self._node, end.node_name, JointState)
        )
        return next(topics, None)

    def _knows_drive(self) -> bool:
        for message in self._drives.take():
            self._is_hardware = drive_status_of(message).hardware
        return self._is_hardware is not None

    def _spin(self) -> None:
        try:
            while not self._is_closed:
                self._executor.spin_once()
        except Exception as error:  # rclpy's Ctrl-C shuts down every context
            self._hearers.lose(f"The client failed: {error!r}." if self._context.ok() else _SHUT)
        self._leave()

    def _leave(self) -> None:
        with self._hearers.lock:
            self._is_closed = True
            self._executor.shutdown(0)
            self._node.destroy_node()
            self._context.try_shutdown()
            self._context.destroy()

    @contextmanager
    def _usable(self) -> Iterator[None]:
        """The node may be destroyed at any time, and rclpy's own error would not say why."""
        self._hearers.check()
        try:
            yield
        except Exception:
            if self._is_closed or not self._context.ok():
                self._hearers.lose(_SHUT)
            self._hearers.check()
            raise

    def _uninterrupted(self, read: Callable[[], Item]) -> Item:
        """Ctrl-C would lose a message that has been taken, or become a TypeError within rclpy."""
        with self._usable():
            is_exposed = threading.current_thread() is threading.main_thread()
            return aside(read).result() if is_exposed else read()

    def _listen(self) -> None:
        with self._hearers.lock:
            for message in self._answers.take():
                for id_ in list(self._replies):
                    if message.data.startswith(f'{{"id": "{id_}"'):
                        self._replies[id_] = message.data
                        self._hearers.changed.notify_all()
            for message in self._statuses.take():
                with suppress(SureReachError):
                    self._hear(report_of(message))

    def _hear(self, report: Report) -> None:
        self._unanswered.pop(report.id, None)
        if report.state not in LIVE_STATES:
            self._cancelled.discard(report.id)
        elif report.id in self._cancelled:
            self.cancel(report.id)
        self._hearers.tell(report)

    def _tick(self) -> None:
        now, before = time.monotonic(), self._ticked_at
        self._ticked_at = now
        self._hear_beats()
        self._listen()
        for node, (instance, heard_at) in self._beats.items():
            if now - before > _HELD_UP:
                self._beats[node] = instance, now
            elif now > heard_at + SILENT_AFTER:
                self._hearers.lose(f"The {node} has ended or hangs. Connect again once it runs.")
        with self._hearers.lock:
            if self._hearers:
                self._heart.publish(heartbeat_message(Heartbeat("client", self._name)))
            for id_ in [id_ for id_, at in self._unanswered.items() if now > at + _LONGEST_WAIT]:
                self._hear(Report(State.STOPPED, reason="The request got no answer.", id=id_))
            for id_ in list(self._cancelled):
                self.cancel(id_)

    def _hear_beats(self) -> None:
        for message in self._heartbeats.take():
            with suppress(SureReachError):
                if (beat := heartbeat_of(message)).node in _NODES:
                    if self._beats.get(beat.node, [beat.instance])[0] != beat.instance:
                        self._hearers.lose(f"Another {beat.node} has started. Connect again.")
                    self._beats[beat.node] = beat.instance, time.monotonic()

    def _call(self, client: Any, request: Any) -> Any:
        if self._is_closed:
            self._hearers.check()
        if client.wait_for_service(_SERVICE_TIME):
            future = client.call_async(request)
            if threading.current_thread() is self._thread:
                raise CannotWaitError
            answered = threading.Event()
            future.add_done_callback(lambda _: answered.set())
            if answered.wait(_SERVICE_TIME):
                return future.result()
        raise SureReachError(f"The service {client.srv_name} does not answer. The arm may move.")
