"""What a person asks of the arm through a display: Preview, Go, Stop and Enable."""

import itertools
import json
import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from sure_reach.api.client.preview import Preview
from sure_reach.control.halts import TOO_LATE, Backlog
from sure_reach.control.signals import Drive
from sure_reach.errors import SureReachError
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.messages.requests import request_message
from sure_reach.nodes.messages.statuses import drive_status_of
from sure_reach.task.failure import ReachError
from sure_reach.task.request import KeptPlan, Request
from sure_reach.task.steps import as_goal
from sure_reach.task.task import Term

_PATIENCE = 2.0  # seconds for a service to answer, and for a drive's status to hold
_LONGEST_PLAN = 10.0  # seconds, after which the next preview no longer waits for the last


class Commands:
    """Call `poll` in every cycle. A goal is what a client's `run` takes.

    `notify` gets a sentence for the person when something was not done.
    """

    def __init__(self, node: BaseNode, notify: Callable[[str], None], backlog: Backlog) -> None:
        self._notify, self.backlog = notify, backlog
        self._prefix, self._numbers = f"{node.get_name()} {node.instance} ", itertools.count(1)
        self._requests = node.create_publisher(String, "motion_request", qos.RELIABLE)
        self._plans = node.create_publisher(String, "plan_request", qos.RELIABLE)
        self._replies = Inbox(node, String, "plan_reply", qos.RELIABLE)
        self._drives = Inbox(node, DiagnosticStatus, "drive_status", qos.NEWEST)
        self._stop = node.create_client(Trigger, "stop")
        self._enable = node.create_client(SetBool, "enable")
        self._calls: deque[tuple[Any, Any, float]] = deque()  # client, future, time of sending
        self.drive: Drive | None = None  # None while it is silent
        self._drive_time = self._asked_at = -math.inf
        self._asked: str | None = None  # the preview that is being planned
        self._wanted: Request | None = None  # the one after that
        self._last: Request | None = None  # that `preview` was called for
        self.previewed: Preview | None = None  # our own, which `go` runs
        self.was_own_reply = False  # whether we had asked for what `poll` returned last

    @property
    def only_previews(self) -> bool:
        """Nothing but Go moves hardware, or a drive that may be hardware."""
        return self.drive is None or self.drive.hardware

    def is_own(self, id_: str) -> bool:
        return id_.startswith(self._prefix)

    def aim(self, goal: Any) -> None:
        """For a drag or a click."""
        (self.preview if self.only_previews else self.send)(goal)

    def send(self, goal: Any) -> None:
        self._move(Request(as_goal(goal)))

    def preview(self, goal: Any, *terms: Term) -> None:
        """Of those that come while one is being planned, only the last is planned."""
        self._last = Request(as_goal(goal), terms)
        self.preview_again()

    def preview_again(self) -> None:
        """For when a movement has ended, since a plan begins where the arm was at the time."""
        self._wanted, self.previewed = self._last, None
        self._ask()

    def go(self) -> None:
        """Run the very plan that is shown."""
        if self.previewed is None:
            self._notify("There is no plan to run: preview a target first.")
        else:
            self._move(KeptPlan(self.previewed.id))

    def stop(self) -> None:
        """On any thread."""
        self._call(self._stop, Trigger.Request())

    def enable(self) -> None:
        if self.backlog.may_be_old(time.monotonic()):
            self._notify(TOO_LATE)
        else:
            self._call(self._enable, SetBool.Request(data=True))

    def poll(self) -> Preview | ReachError | None:
        """The newest preview or its refusal, whoever has asked for it, if one has come."""
        self.backlog.tick(now := time.monotonic())
        for message in self._drives.take():
            with suppress(SureReachError):  # the controller complains of those
                self.drive, self._drive_time = drive_status_of(message), now
        # Our own hold-up is no silence of the drive, and nothing moves until it is over.
        if now >= self._drive_time + _PATIENCE and not self.backlog.may_be_old(now):
            self.drive = None
        self._settle_calls(now)
        outcome = None
        for message in self._replies.take():
            with suppress(ValueError, TypeError, LookupError):
                outcome = self._read(json.loads(message.data))
        self._ask()
        return outcome

    def _read(self, reply: dict[str, Any]) -> Preview | ReachError:
        is_awaited, self.previewed = reply["id"] == self._asked, None
        self._asked = None if is_awaited else self._asked
        self.was_own_reply = self.is_own(str(reply["id"]))
        try:
            preview = Preview.of(reply["id"], reply)
        except ReachError as error:
            return error
        self.previewed = preview if is_awaited and self._wanted is None else None
        return preview

    def _ask(self) -> None:
        now = time.monotonic()
        if self._wanted and (self._asked is None or now > self._asked_at + _LONGEST_PLAN):
            wanted, self._wanted = self._wanted, None
            self._asked, self._asked_at = self._publish(self._plans, wanted), now

    def _move(self, request: Request | KeptPlan) -> None:
        self._wanted = self._asked = self.previewed = None
        if self.backlog.may_be_old(time.monotonic()):
            self._notify(TOO_LATE)
        else:
            self._publish(self._requests, request)

    def _publish(self, publisher: Any, request: Request | KeptPlan) -> str | None:
        id_ = f"{self._prefix}{next(self._numbers)}"
        return id_ if self._deliver(publisher, request_message(id_, request)) else None

    def _deliver(self, publisher: Any, message: Any) -> bool:
        publisher.publish(message)
        if not (is_heard := bool(publisher.get_subscription_count())):
            self._notify(f"No node listens on {publisher.topic_name}.")
        return is_heard

    def _call(self, client: Any, request: Any) -> None:
        self._calls.append((client, client.call_async(request), time.monotonic()))

    def _settle_calls(self, now: float) -> None:
        for _ in range(len(self._calls)):
            client, future, sent_at = call = self._calls.popleft()
            if not future.done() and now < sent_at + _PATIENCE:
                self._calls.append(call)
                continue
            client.remove_pending_request(future)
            self._hear_response(client, future.result(), sent_at)

    def _hear_response(self, client: Any, response: Any, sent_at: float) -> None:
        """The response is None if none came in time."""
        if response is not None and response.success:
            return
        if client is self._stop:
            self._notify("Stop was not confirmed by the controller. The arm may still move.")
        else:
            self._notify(response.message if response else "No hardware_bridge answers Enable.")
