"""The node `ideomotor_agent`: it learns a task from its topics, and then produces goal effects."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from std_msgs.msg import Int32, Int32MultiArray
from std_srvs.srv import Trigger

from sure_reach.errors import SureReachError
from sure_reach.ideomotor.agent import Agent
from sure_reach.ideomotor.checks import check_whole
from sure_reach.ideomotor.exchange import Exchange
from sure_reach.ideomotor.weights_file import load_weights, save_weights
from sure_reach.nodes.ball.agent_parameters import PARAMETERS, make_learner
from sure_reach.nodes.ball.agent_reports import Reports
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.runtime import BaseNode, run

_CYCLE_SECONDS = 0.1  # it also acts as soon as a message comes


class IdeomotorAgent(BaseNode):
    def __init__(self) -> None:
        super().__init__("ideomotor_agent", PARAMETERS)
        self._path = Path(self.values["weights"]).expanduser() if self.values["weights"] else None
        self._memory = load_weights(self._path) if self._path and self._path.exists() else None
        self._agent: Agent | None = None
        self._exchange = Exchange(1, 1, self.values["patience"])
        self._sizes: list[int] = []
        self._misfit = "No task has described itself on ball/task."
        self._new_states: list[Int32MultiArray] = []
        self._steps_saved = 0
        self._reports = Reports(self)
        self._actions = self.create_publisher(Int32MultiArray, "ball/action", qos.RELIABLE)
        self._effects = Inbox(self, Int32MultiArray, "ball/effect", qos.LOSSLESS, self._cycle)
        self.create_subscription(Int32MultiArray, "ball/state", self._note_state, qos.LATCHED)
        self.create_subscription(Int32MultiArray, "ball/task", self._meet, qos.LATCHED)
        self.create_subscription(Int32, "ball/goal", self._pursue, qos.RELIABLE)
        self.create_service(Trigger, "ball/save", self._serve_save)
        self.every(_CYCLE_SECONDS, self._cycle)

    def wind_down(self) -> bool:
        self._save_news()
        return True

    def _meet(self, message: Int32MultiArray) -> None:
        """A task of other sizes is waited out, so that what was learned is never lost."""
        try:
            if list(message.data) != self._sizes:
                learner = make_learner(message.data, self.values)
                if self._memory:
                    learner.memory = self._memory
                self._memory, self._sizes = learner.memory, list(message.data)
                self._exchange = Exchange(learner.states, learner.effects, self.values["patience"])
                self._agent = Agent(
                    learner,
                    self.values["episodes"],
                    lambda answer: self._answer(answer.state, answer.goal + 1, answer.reason),
                )
            self._misfit = ""
        except SureReachError as error:
            self._misfit = str(error)

    def _note_state(self, message: Int32MultiArray) -> None:
        self._new_states = [message]  # kept for later, since it may come before ball/task
        self._cycle()

    def _hindrance(self) -> str:
        """Why it cannot act, if so."""
        if not (self._misfit or self._actions.get_subscription_count()):
            return "Nobody listens on ball/action."
        if not (self._misfit or self._new_states) and self._exchange.state is None:
            return "The task has several states, and has named none on ball/state."
        return self._misfit

    def _pursue(self, message: Int32) -> None:
        try:
            if (hindrance := self._hindrance()) or not self._agent:
                raise SureReachError(hindrance)
            check_whole("A goal", message.data, 1, self._agent.learner.effects)
        except SureReachError as error:
            self._answer("rejected", message.data, str(error))
            return
        self._agent.pursue(message.data - 1)
        self._cycle()

    def _answer(self, state: str, goal: int, reason: str) -> None:
        if state in ("missed", "unknown", "rejected"):
            self.complain(f"Goal {goal}: {state}. {reason}")
        self._reports.answer(state, goal, reason)

    def _cycle(self) -> None:
        agent, exchange = self._agent, self._exchange
        effects = self._effects.take()
        if (hindrance := self._hindrance()) or not agent:
            self._reports.waiting(hindrance)
            if agent:
                agent.end_pursuit("missed", hindrance)
            return
        self._hear(self._new_states, exchange.hear_state)
        self._hear(effects, partial(exchange.hear_effect, now=time.monotonic()))
        self._new_states = []
        if step := exchange.take_step():
            agent.observe(step)
            if not agent.practising:
                self._save_news()
        elif exchange.gives_up(time.monotonic()):
            agent.lose()
            self.complain("An action's effects did not all come in time, so it was dropped.")
        self._reports.progress(agent)
        if exchange.waiting or exchange.state is None:
            return
        if (action := agent.next_action(exchange.state)) is not None:
            self._actions.publish(Int32MultiArray(data=exchange.begin(action, time.monotonic())))

    def _hear(self, messages: list[Any], hear: Callable[[list[int]], None]) -> None:
        for message in messages:
            try:
                hear(list(message.data))
            except SureReachError as error:
                self.complain(str(error))

    def _save(self) -> str:
        if not self._path:
            raise SureReachError("The parameter weights names no file.")
        if not self._agent:
            raise SureReachError(f"Nothing was learned yet. {self._misfit}")
        save_weights(self._agent.learner.memory, self._path)
        self._steps_saved = self._agent.steps_learned
        return f"The weights are saved in {self._path}."

    def _save_news(self) -> None:
        if self._path and self._agent and self._agent.steps_learned != self._steps_saved:
            try:
                self.get_logger().info(self._save())
            except SureReachError as error:
                self.complain(str(error))

    def _serve_save(self, _: Any, response: Any) -> Any:
        try:
            response.success, response.message = True, self._save()
        except SureReachError as error:
            response.success, response.message = False, str(error)
        return response


def main() -> int:
    return run(IdeomotorAgent)
