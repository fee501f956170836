"""The node around the reach loop."""

import time
from typing import Any

from std_srvs.srv import Trigger

from sure_reach.control.loop import HOLD_OFF, ReachLoop
from sure_reach.control.signals import Report
from sure_reach.nodes.base.frames import Frames
from sure_reach.nodes.base.models import model_at
from sure_reach.nodes.base.runtime import BaseNode, run
from sure_reach.nodes.controller.answers import Answers
from sure_reach.nodes.controller.output import SHUT_DOWN, ControllerOutput
from sure_reach.nodes.controller.parameters import PARAMETERS, settings_of
from sure_reach.nodes.controller.rehearsal import rehearse
from sure_reach.nodes.controller.roll_call import RollCall
from sure_reach.nodes.controller.senses import Senses
from sure_reach.nodes.controller.side_thread import SideThread
from sure_reach.nodes.controller.standing_terms import StandingTerms
from sure_reach.nodes.messages.goals import SupersededError, WithdrawnError
from sure_reach.planners.choice import planner_of
from sure_reach.planners.pipeline import PREFERRED_ROOM
from sure_reach.task.failure import ReachError, RejectedError, State
from sure_reach.task.terms import NextTarget

_START_GRACE = 5.0  # seconds that the other nodes get to start, before their absence is reported
_DISCOVERY_TIME = 0.5  # seconds to find latched obstacles and rival nodes, before any movement
_OVERTAKEN = "The arm has been stopped since this target was sent, by its sender's clock."


class MotorController(BaseNode):
    def __init__(self) -> None:
        super().__init__("motor_controller", PARAMETERS)
        model, settings = model_at(self.values["model"]), settings_of(self.values)
        arm, frames = model.arm, Frames(self, model.body)
        planner = planner_of(model, PREFERRED_ROOM)
        self._planning = SideThread(self, self._set_off)
        self._loop = ReachLoop(model.body, planner, settings, self._planning)
        rehearse(model.body, planner)
        self._terms = StandingTerms(self, arm, frames, self._loop)
        self._output = ControllerOutput(self, arm)
        self._answers = Answers(self, arm, self._listen)
        self.create_service(Trigger, "stop", self._stop)
        # Made last, so that whoever hears the heartbeat has discovered all the above.
        self._roll_call = RollCall(self)
        self._senses = Senses(self, arm, frames, self._loop, self._roll_call)
        self._started_at = time.monotonic()
        self._is_ending, self._is_at_rest = False, True
        self._timer = self.every(settings.period, self._cycle)

    def apply_values(self, values: dict[str, Any]) -> None:
        self._terms.apply_values(values)

    def wind_down(self) -> bool:
        if not self._is_ending:
            self._is_ending, self._is_at_rest = True, self._is_starting(time.monotonic())
            self._roll_call.announce_end()
        return self._is_at_rest

    def destroy_node(self) -> None:
        self._planning.shutdown()
        super().destroy_node()

    def _set_off(self) -> None:
        """A plan is ready, and a resting arm need not wait for the next cycle."""
        if self._is_at_rest:
            self._timer.reset()
            self._cycle()

    def _cycle(self) -> None:
        now = self._listen()
        if self._is_starting(now):
            return
        step = self._loop.step(now)
        self._is_at_rest = step.activations is None
        self._output.publish(step, self._loop.goals, self._senses.postures.stamp)
        if self._senses.awaited and now > self._started_at + _START_GRACE:
            self.complain(f"Waiting for {self._senses.awaited}.")

    def _listen(self) -> float:
        """Tell the loop all that has come, and return the time."""
        self._terms.listen()
        now = time.monotonic()
        self._roll_call.listen(now)
        self._senses.listen(now)
        if not self._is_starting(now):
            ending = SHUT_DOWN if self._is_ending else None
            self._loop.inhibit(ending or self._roll_call.objection(now) or self._terms.objection)
            self._pass_answers_on(now)
        return now

    def _is_starting(self, now: float) -> bool:
        wait = _DISCOVERY_TIME if self._roll_call.has_heard_posture_memory else _START_GRACE
        return now < self._started_at + wait

    def _pass_answers_on(self, now: float) -> None:
        for answer, is_next in self._answers.take(now):
            outcome, stamp = answer.outcome, answer.target_stamp
            if isinstance(outcome, SupersededError):
                self._output.report_aside(Report(State.SUPERSEDED, stamp, str(outcome)))
            elif isinstance(outcome, WithdrawnError):
                self._loop.set_next_target(None)
            elif answer.halts is not None and answer.halts < self._roll_call.halts:
                self._loop.refuse(now, stamp, RejectedError(_OVERTAKEN))
            elif isinstance(outcome, ReachError):
                self._loop.refuse(now, stamp, outcome)
            elif is_next:
                self._loop.set_next_target(NextTarget(outcome, self.values["next_target_weight"]))
            else:
                self._loop.reach(now, outcome, stamp)

    def _stop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._loop.stop(time.monotonic(), "The service stop was called.")
        self._roll_call.count_stop()
        response.success = True
        response.message = f"Targets are rejected until none has come for {HOLD_OFF:g} s."
        return response


def main() -> int:
    return run(MotorController)
