"""`sure-reach record --touch`: it carries joint states and typed lines to a `Session`.

It only listens, so it can run beside any driver, and needs none of our nodes.
"""

import os
import select
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from sensor_msgs.msg import JointState

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats
from sure_reach.calibration.touching.guide import BELL
from sure_reach.calibration.touching.session import Session
from sure_reach.errors import SureReachError
from sure_reach.nodes.base import qos, visit
from sure_reach.nodes.base.ending import note_signals
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.messages.basics import BILLION
from sure_reach.nodes.messages.joints import PostureReader
from sure_reach.nodes.record.session import Output

_START_PATIENCE = 10.0  # seconds
_STDIN = 0
_CLEAR_LINE = "\r\x1b[K"


class _Joints:
    def __init__(self, node: Node, arm: Arm, topic: str) -> None:
        self._node, self._names = node, arm.joint_names
        try:
            self._inbox = Inbox(node, JointState, topic, qos.SENSOR_BACKLOG)
        except InvalidTopicNameException as error:
            raise SureReachError(f"{topic!r:.80} is not a valid ROS topic.") from error
        self._reader = PostureReader(self._names)
        self._last: JointState | None = None  # since the last good posture
        self._not_finite: list[str] = []

    def take(self) -> list[tuple[float, Floats]]:
        """Finite postures, each with its receipt on the steady clock; stamps may be of any."""
        steady_less_wall, taken = time.monotonic() - time.time(), []
        for message, info in self._inbox.take_with_info():
            self._last = message
            if (posture := self._reader.read([message])) is None:
                continue
            self._not_finite = np.array(self._names)[~np.isfinite(posture)].tolist()
            if not self._not_finite:
                self._last = None
                taken.append((info["received_timestamp"] / BILLION + steady_less_wall, posture))
        return taken

    def lack(self) -> str:
        """Why there are no postures."""
        topic = self._inbox.subscription.topic_name
        if self._last is None:
            others = visit.topics_of_type(self._node, JointState)
            others = [other for other in others if other != topic]
            hint = f" For {' or '.join(others)}, give --joint-topic." if others else ""
            return f"Nothing is coming on {topic}. Is the driver running?{hint}"
        if self._not_finite:
            return f"{topic} has no number for {', '.join(self._not_finite)}."
        if self._reader.missing == list(self._names) and {*self._names} & {*self._last.name}:
            return f"{topic} repeats a stamp, or has no positions."
        return (
            f"{topic} lacks the URDF's {', '.join(self._reader.missing)}; "
            f"it has {', '.join(self._last.name) or 'no joints':.300}."
        )


class _Terminal:
    """Lines in and out, and below them one that is redrawn."""

    def __init__(self) -> None:
        self._typed, self._status = b"", ""

    def lines(self) -> list[str]:
        """The end of the input counts as q."""
        if select.select([_STDIN], [], [], 0)[0]:  # sys.stdin's buffer would hide lines from this
            self._typed += os.read(_STDIN, 4096) or b"\nq\n"[not self._typed :]
        *lines, self._typed = self._typed.split(b"\n")
        return [line.decode(errors="replace") for line in lines]

    def say(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.show("")
            print(line, flush=True)

    def show(self, status: str) -> None:
        if status != self._status and sys.stdout.isatty():
            self._status = status
            print(_CLEAR_LINE + status, end=" " * bool(status), flush=True)


def record_touches(
    session: Session, path: Path, namespace: str, topic: str, command: Callable[[Path], str]
) -> None:
    """`command` gives the one that learns from a file."""
    output, terminal, guide = Output(path), _Terminal(), session.guide
    try:
        with visit.visiting("record", namespace) as node:
            joints = _Joints(node, guide.arm, topic)
            if not visit.wait(joints.take, _START_PATIENCE):
                raise SureReachError(joints.lack())
            _converse(session, joints, terminal, output)
    finally:
        if count := len(guide.touches.spots):
            output.save(guide.touches)
            terminal.say([*guide.closing(), f"Wrote {count} touches to {output.path}."])
            terminal.say([f"Learn from them with: {command(output.path)}"])
        else:
            output.path.unlink(missing_ok=True)
    if not count:
        raise SureReachError("No touch was taken, so nothing was written.")


def _converse(session: Session, joints: _Joints, terminal: _Terminal, output: Output) -> None:
    guide, signals = session.guide, note_signals()

    def answer(lines: Iterable[str]) -> None:
        if said := list(lines):
            output.save(guide.touches)  # first, so that a touch that has rung is on the disk
            terminal.say(said)

    answer(guide.opening())
    while not guide.has_ended:
        now = time.monotonic()
        for reading in joints.take():
            answer(session.heard(*reading))
            if signals:
                break
        if signals:
            raise KeyboardInterrupt
        if session.falls_silent(now):
            terminal.say([f"{BELL}{joints.lack()} What was taken is kept."])
        for line in terminal.lines():
            answer(session.typed(line))
        terminal.show("" if session.posture is None else guide.status(session.posture))
        time.sleep(visit.POLL)
