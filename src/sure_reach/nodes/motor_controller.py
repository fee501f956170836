"""The node around the executor."""

import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import PointCloud2
from std_srvs.srv import Trigger

from sure_reach.control.executor import Executor
from sure_reach.control.halts import HOLD_OFF, STOP_CALLED
from sure_reach.control.peers import START_GRACE
from sure_reach.control.signals import Settings
from sure_reach.control.warm_up import warm_up
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.frames import Frames
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.models import model_at
from sure_reach.nodes.base.parameters import MODEL, SEED, Parameter
from sure_reach.nodes.base.runtime import BaseNode, run
from sure_reach.nodes.base.tracker_inbox import MARKER_FRAME
from sure_reach.nodes.controller.plan_requests import PlanRequests
from sure_reach.nodes.controller.requests import Requests
from sure_reach.nodes.controller.standing_terms import SCENE_PARAMETERS, StandingTerms
from sure_reach.nodes.controller.topics import SHUT_DOWN, Inputs, Outputs
from sure_reach.nodes.messages.goals import answer_of
from sure_reach.nodes.messages.statuses import HEARTBEAT_PERIOD, Heartbeat, heartbeat_message
from sure_reach.planners.choice import planner_of
from sure_reach.planners.pipeline import PREFERRED_ROOM


def _setting(name: str, description: str, unit: str, least: float, most: float) -> Parameter:
    return Parameter(name, getattr(Settings, name), description, unit, (least, most))


_SETTINGS = (
    _setting("period", "The time between two motor commands.", "s", 0.005, 0.02),
    _setting(
        "tolerance",
        "How near the hand must come. It widens where the model or the encoders demand it.",
        "m",
        1e-4,
        1,
    ),
    _setting("turn_tolerance", "The same for an orientation.", "rad", 1e-3, 3),
    _setting(
        "max_joint_speed",
        "A prismatic joint gets a quarter of this in m/s. The drive and the URDF may allow less.",
        "rad/s",
        0.01,
        10,
    ),
    _setting("max_joint_acceleration", "The same for acceleration.", "rad/s²", 0.05, 100),
    _setting("max_joint_jerk", "The same for jerk. A stop does not keep to it.", "rad/s³", 10, 1e5),
    _setting("max_hand_speed", "The drive may allow less.", "m/s", 0.005, 10),
    _setting("reading_timeout", "The age of `joint_states` that ends a reach.", "s", 0.05, 2),
    _setting("stall_timeout", "The time without progress that ends a reach.", "s", 0.5, 60),
    SEED,
)
_SWITCH_INTERVAL = (
    0.0002  # seconds that a side thread may keep the GIL, each time the cycle wants it
)
PARAMETERS = (
    MODEL,
    *_SETTINGS,
    Parameter(
        "next_target_weight",
        0.5,
        "At 0 only this movement's length counts, at 1 only the next one's.",
        range=(0, 1),
        live=True,
    ),
    MARKER_FRAME,
    *SCENE_PARAMETERS,
)


class SideThread(ThreadPoolExecutor):
    """Runs one job at a time, and after each has the node call `on_done` on its own thread."""

    def __init__(self, node: BaseNode, on_done: Callable[[], None]) -> None:
        super().__init__(max_workers=1)
        self._done = node.waker(on_done)

    def submit(self, job: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future = super().submit(job, *args, **kwargs)
        future.add_done_callback(self._done)
        return future


class MotorController(BaseNode):
    def __init__(self) -> None:
        super().__init__("motor_controller", PARAMETERS)
        model = model_at(self.values["model"])
        settings = Settings(**{item.name: self.values[item.name] for item in _SETTINGS})
        self._arm, frames = model.arm, Frames(self, model.body)
        planner = planner_of(model, PREFERRED_ROOM)
        self._planning = SideThread(self, self._set_off)
        self._executor = Executor(planner, settings, self._planning)
        warm_up(planner)
        self._terms = StandingTerms(self, model.body, frames, self._executor, self._listen)
        self._outputs = Outputs(self, model.arm)
        self._requests = Requests(self, model.arm, self._terms, self._listen)
        self._previews = PlanRequests(
            self, self._executor, self._terms, self._outputs, self._listen
        )
        self._next_targets = Inbox(self, PointCloud2, "next_goal_postures", qos.RELIABLE)
        self.create_service(Trigger, "stop", self._stop)
        self._inputs = Inputs(self, model.body, frames, self._executor, time.monotonic())
        # Made last, so that whoever hears the heartbeat has discovered all the above.
        self._heart = self.create_publisher(DiagnosticStatus, "heartbeat", qos.RELIABLE)
        self._is_ending, self._is_at_rest, self._told_halts = False, True, 0
        self.every(HEARTBEAT_PERIOD, self._beat)
        self.every(HEARTBEAT_PERIOD, self._inputs.watch_client)
        self._timer = self.every(settings.period, self._cycle)

    def apply_values(self, values: dict[str, Any]) -> None:
        self._terms.apply_values(values)

    def wind_down(self) -> bool:
        if not self._is_ending:
            self._is_ending = True
            self._is_at_rest = self._inputs.nodes.is_starting(time.monotonic())
            self._beat()  # the bridge brakes sooner on hearing this than by our paths
        return self._is_at_rest

    def destroy_node(self) -> None:
        self._planning.shutdown()
        super().destroy_node()

    def _set_off(self) -> None:
        """A plan is ready, and a resting arm need not wait for the next cycle."""
        if self._is_at_rest and self._executor.awaits_plan:
            self._timer.reset()
            self._cycle()

    def _cycle(self) -> None:
        now, inputs = self._listen(), self._inputs
        if inputs.nodes.is_starting(now):
            return
        step = self._executor.step(now)
        self._is_at_rest = step.activations is None
        self._outputs.publish(step, inputs.postures.stamp)
        if inputs.awaited and now > inputs.nodes.started_at + START_GRACE:
            self.complain(f"Waiting for {inputs.awaited}.")

    def _listen(self) -> float:
        """Tell the executor all that has come, and return the time."""
        self._terms.listen()
        now, states = self._inputs.listen()
        self._terms.camera.observe(states)
        executor, nodes = self._executor, self._inputs.nodes
        if executor.interlocks.halts != self._told_halts:
            self._beat()
        if not nodes.is_starting(now):
            ending = SHUT_DOWN if self._is_ending else None
            executor.inhibit(ending or nodes.objection(now) or self._terms.objection)
            for cloud in self._next_targets.take():
                weight = self.values["next_target_weight"]
                executor.submit_next(now, answer_of(cloud, self._arm), weight)
            executor.submit(now, *self._requests.take(executor.interlocks.halts))
            self._previews.pass_on(now)
        return now

    def _beat(self) -> None:
        locks = self._executor.interlocks
        beat = Heartbeat(
            "motor_controller",
            self.instance,
            locks.stops,
            self._is_ending,
            locks.halts,
            self._inputs.tracker.ignored,
        )
        self._told_halts = locks.halts
        self._heart.publish(heartbeat_message(beat))

    def _stop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._executor.stop(time.monotonic(), STOP_CALLED)
        self._beat()
        response.success = True
        response.message = f"Targets are rejected until none has come for {HOLD_OFF:g} s."
        return response


def main() -> int:
    sys.setswitchinterval(_SWITCH_INTERVAL)
    return run(MotorController)
