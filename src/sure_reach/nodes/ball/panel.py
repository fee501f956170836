"""What RViz has beside a ball task's picture: labels, the agent's progress, and goals to click."""

from importlib.util import find_spec
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import Float32, Int32
from visualization_msgs.msg import InteractiveMarkerFeedback

from sure_reach.nodes.ball.markers import BallPicture
from sure_reach.nodes.ball.sentences import NO_AGENT, answer_of, progress_of
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.lasting import LastingMarkers
from sure_reach.nodes.base.runtime import BaseNode

_PERIOD = 0.1  # seconds


class Panel:
    """The goals can be clicked only where the package interactive_markers is installed."""

    def __init__(self, node: BaseNode, picture: BallPicture) -> None:
        self._node, self._picture = node, picture
        self._topic = LastingMarkers(node, "ball/labels")
        self._rates = Inbox(node, Float32, "ball/success_rate", qos.LATCHED)
        self._statuses = Inbox(node, DiagnosticStatus, "ball/agent_status", qos.LATCHED)
        self._answers = Inbox(node, DiagnosticStatus, "ball/goal_status", qos.LATCHED)
        self._rate = self._progress = self._answer = ""
        self._shown: list[str] = []
        self._server: Any = None
        if find_spec("interactive_markers") is not None:
            from interactive_markers import InteractiveMarkerServer

            self._answer = "Click on a mark to ask for that effect."
            self._goals = node.create_publisher(Int32, "ball/goal", qos.RELIABLE)
            # The server's own depth of 1 would lose a click between its press and its release.
            self._server = InteractiveMarkerServer(
                node, "ball/buttons", feedback_sub_qos=qos.LOSSLESS
            )
            self._server.insert(picture.buttons(), feedback_callback=self._take_click)
            self._server.applyChanges()
        node.every(_PERIOD, self._update)

    def close(self) -> None:
        if self._server is not None:
            self._server.shutdown()

    def _take_click(self, feedback: InteractiveMarkerFeedback) -> None:
        is_click = feedback.event_type == InteractiveMarkerFeedback.BUTTON_CLICK
        if is_click and feedback.control_name.isdecimal():
            self._goals.publish(Int32(data=int(feedback.control_name[:9])))

    def _update(self) -> None:
        for rate in self._rates.take():
            self._rate = f"Success rate: {rate.data:.0%}"
        for status in self._statuses.take():
            self._progress = f"{status.message.capitalize()}. {progress_of(status)}"
        for answer in self._answers.take():
            self._answer = answer_of(answer)
        is_heard = self._node.count_publishers(self._node.resolve_topic_name("ball/agent_status"))
        news = [self._rate, self._progress, self._answer] if is_heard else [NO_AGENT]
        if news != self._shown:
            self._shown = news
            self._topic.show(self._picture.labels(news))
        self._topic.repeat_if_due()
