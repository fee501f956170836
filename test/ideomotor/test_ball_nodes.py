"""The two nodes as processes. What the ball did is judged from `ball/effect`."""

import signal
import sys

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import Float32, Float32MultiArray, Int32, Int32MultiArray
from std_srvs.srv import Trigger
from visualization_msgs.msg import InteractiveMarkerFeedback as Feedback
from visualization_msgs.msg import Marker, MarkerArray

from support.ros import START_PATIENCE, Ros, wait_until
from sure_reach.ideomotor.weights_file import load_weights
from sure_reach.nodes.base import qos


class Watcher:
    def __init__(self, ros):
        self.probe = probe = ros.probe
        self.effects = probe.listen(Int32MultiArray, "ball/effect", convert=numbers)
        self.rates = probe.listen(Float32, "ball/success_rate", qos.LATCHED, lambda m: m.data)
        self.statuses = probe.listen(DiagnosticStatus, "ball/agent_status", qos.LATCHED)
        self.answers = probe.listen(
            DiagnosticStatus, "ball/goal_status", qos.LATCHED_LOSSLESS, lambda m: m.message
        )

    def wait_for(self, state, reason=""):
        def entered():
            last = self.statuses[-1:]
            return last and last[0].message == state and reason in last[0].values[0].value

        wait_until(entered, state, START_PATIENCE)

    def ask(self, goal):
        since = len(self.answers)
        self.probe.publish("ball/goal", Int32(data=goal))
        return wait_until(lambda: set(self.answers[since:]) - {"pursuing"}, "an answer").pop()

    def last_peak(self):
        """The highest effect of the newest action, or None while that is under way."""
        action_id, *_, is_last = self.effects[-1]
        return max(each[3] for each in self.effects if each[0] == action_id) if is_last else None


def numbers(message):
    return list(message.data)


@pytest.fixture
def ros():
    with Ros(domains=range(30, 40)) as ros:
        yield ros


@pytest.mark.parametrize(("case", "size", "effects"), [(1, 10, 10), (4, 4, 4), (5, 8, 14)])
def test_the_agent_learns_over_topics_and_then_hits_each_goal(ros, case, size, effects):
    watcher = Watcher(ros)
    boards = ros.probe.listen(MarkerArray, "ball/labels", qos.LATCHED, lambda m: m.markers[-1].text)
    ros.start("ball_task", case=case, size=size, throw_seconds=0)
    ros.start("ideomotor_agent")
    ros.probe.wait_for_discovery()
    watcher.wait_for("ready")
    wait_until(lambda: watcher.rates[-1:] == [1.0], "full success")
    for goal in [*range(effects, 0, -1), size]:
        assert watcher.ask(goal) == "reached"
        wait_until(lambda goal=goal: watcher.last_peak() == goal, f"effect {goal}")
    news = ("Success rate: 100%", "Every goal is sure", f"Goal {size}: reached")
    wait_until(lambda: boards and all(words in boards[-1] for words in news), "RViz's text")


def test_a_click_on_a_mark_asks_for_its_effect(ros):
    pytest.importorskip("interactive_markers", reason="needs interactive_markers")
    goals = ros.probe.listen(Int32, "ball/goal", convert=lambda message: message.data)
    ros.start("ball_task")
    ros.probe.publisher(Feedback, "ball/buttons/feedback")
    ros.probe.wait_for_discovery()
    for event, name in [("MOUSE_DOWN", "1"), ("BUTTON_CLICK", "x"), ("BUTTON_CLICK", "3")]:
        click = Feedback(
            marker_name="goals", control_name=name, event_type=getattr(Feedback, event)
        )
        ros.probe.publish("ball/buttons/feedback", click)
    assert wait_until(lambda: goals, "the goal") == [3]


def test_the_task_refuses_bad_actions_and_shows_a_flight_in_real_time(ros):
    watcher = Watcher(ros)
    pictures = ros.probe.listen(
        MarkerArray, "ball/markers", qos.LATCHED_LOSSLESS, lambda m: {x.ns: x for x in m.markers}
    )
    task = ros.start("ball_task", case=4)
    ros.probe.wait_for_discovery()
    ros.probe.publish("ball/goal", Int32(data=3))
    wait_until(lambda: pictures and pictures[-1]["goal"].action == Marker.ADD, "the goal")
    for data in ([1, 0], [2, 5], [3], [4, 2], [5, 4]):
        ros.probe.publish("ball/action", Int32MultiArray(data=data))
    wait_until(lambda: len(watcher.effects) == 20, "both flights")
    heights = {4: [1, 2, 2, 2, 2, 1, 1, 1, 1, 1], 5: [1, 3, 3, 4, 4, 4, 3, 2, 1, 1]}
    assert watcher.effects == [
        [action_id, 1, sample, effect, sample == 10]
        for action_id, effects in heights.items()
        for sample, effect in enumerate(effects, 1)
    ]
    assert "from 1 to 4, not 5" in ros.output(task) and "[id, action]" in ros.output(task)
    assert pictures[-1]["goal"].pose.position.z == pytest.approx(0.9)
    assert 0.6 < max(picture["ball"].pose.position.z for picture in pictures) < 1.21


def test_late_lost_and_bad_effects_change_no_weight(ros):
    """The probe plays a task in which action 1 gives effect 2, action 2 gives 1, and none 3."""
    watcher, probe = Watcher(ros), ros.probe
    actions = probe.listen(Int32MultiArray, "ball/action", convert=numbers)
    weights = probe.listen(Float32MultiArray, "ball/weights", qos.LATCHED, numbers)
    agent = ros.start("ideomotor_agent", episodes=2, patience=0.3, trace_decay=0)
    probe.wait_for_discovery()
    watcher.wait_for("waiting", "ball/task")
    assert watcher.ask(1) == "rejected"
    probe.publisher(Int32MultiArray, "ball/task", 1, qos.LATCHED).publish(
        Int32MultiArray(data=[1, 2, 3, 0])
    )

    def send(*data):
        probe.publish("ball/effect", Int32MultiArray(data=data))

    wait_until(lambda: len(actions) >= 2, "a second action", START_PATIENCE)
    send(actions[0][0], 1, 1, 3, 1)  # late
    send(actions[-1][0], 1, 2, 3, 1)  # its first sample is lost
    send(1, 2)
    seen = len(actions)

    def answer_until_ready():
        for action_id, action in actions[max(seen, len(actions) - 1) :]:
            send(action_id, 1, 1, 4, 1)
            send(action_id, 1, 1, 3 - action, 1)
        return watcher.statuses[-1].message == "ready"

    wait_until(answer_until_ready, "the end of practice", START_PATIENCE)
    wait_until(lambda: sum(weights[-1]) >= 2, "the weights")
    assert [watcher.ask(goal) for goal in (3, 0, 4)] == ["unknown", "rejected", "rejected"]
    assert watcher.ask(1) == "missed"  # nobody answers any more
    assert weights[-1] == [0, 1, 1, 0, 0, 0]
    assert watcher.rates[-1] == pytest.approx(2 / 3)
    for reason in (
        "never experienced",
        "goal must be a whole number from 1 to 3, not 4",
        "dropped",
    ):
        assert reason in ros.output(agent)


def test_weights_outlive_the_agent_and_a_task_that_they_do_not_fit(ros, tmp_path):
    watcher, path = Watcher(ros), tmp_path / "weights.npz"
    task = ros.start("ball_task", case=5, throw_seconds=0)
    agent = ros.start("ideomotor_agent", weights=path)
    watcher.wait_for("ready")
    path.unlink()
    assert ros.probe.call(Trigger, "ball/save").success
    saved = load_weights(path)
    assert saved.tries.all()
    for process in (agent, task):
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
    task = ros.start("ball_task", case=1, throw_seconds=0)
    ros.start("ideomotor_agent", weights=path, episodes=0)
    watcher.wait_for("waiting", "The weights are for 4 states")
    task.send_signal(signal.SIGINT)
    task.wait(30)
    ros.start("ball_task", case=5, throw_seconds=0)
    watcher.wait_for("ready", "after 0 episodes")
    ros.probe.wait_for_discovery()
    assert watcher.ask(6) == "reached"
    assert np.array_equal(load_weights(path).weights, saved.weights)


@pytest.mark.parametrize(
    ("node", "parameters", "sentence"),
    [
        ("ball_task", {"case": 6}, "one of 1, 2, 3, 4, 5, not 6"),
        ("ball_task", {"case": 5, "size": 2}, "from 3 to 96"),
        ("ideomotor_agent", {"weights": __file__}, "not a weights file"),
    ],
)
def test_a_bad_start_ends_with_a_sentence(ros, node, parameters, sentence):
    process = ros.start(node, **parameters)
    assert process.wait(60) == 1
    assert sentence in ros.output(process)


def test_the_demo_learns_and_reports_each_goal(ros):
    words = ["demo", "--ball", "2", "--headless", "--targets", "3"]
    demo = ros.start_command("demo", [sys.executable, "-m", "sure_reach", *words])
    assert demo.wait(START_PATIENCE) == 0
    assert ros.output(demo).count(": reached.") == 3
    assert "Success rate: 100%" in ros.output(demo)
