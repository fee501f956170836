"""What MoveIt's `move_group` serves. Each method is named after its service, action or topic."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sure_reach.api.client.client import Client
from sure_reach.moveit.cartesian import cartesian_path
from sure_reach.moveit.codes import Code, MoveItError, refusing
from sure_reach.moveit.execution import Execution, Goal
from sure_reach.moveit.fields import Fields, Log, check_known
from sure_reach.moveit.kinematics import forward, inverse_kinematics
from sure_reach.moveit.monitor import SceneMonitor
from sure_reach.moveit.planning import plan_motion
from sure_reach.moveit.robot import Robot
from sure_reach.moveit.scene import Edits, LookUp, PlanningScene
from sure_reach.moveit.scene_fields import scene_fields, state_fields
from sure_reach.moveit.setting import Setting
from sure_reach.moveit.trajectories import Trajectory
from sure_reach.task.failure import RejectedError
from sure_reach.task.follow import Follow
from sure_reach.task.values import number_within, sendable

_OPTIONS = (
    "planning_scene_diff plan_only look_around look_around_attempts max_safe_execution_cost "
    "replan replan_attempts replan_delay"
)


class MoveGroup:
    """Any thread may call it. A refusal is answered with its code, and logged."""

    def __init__(self, robot: Robot, look_up: LookUp, waiting: Edits, log: Log) -> None:
        self.robot, self._log = robot, log
        self.monitor = SceneMonitor(robot, look_up, waiting, log)
        self.execution = Execution(lambda: self.monitor.fault)

    def plan_kinematic_path(self, request: Any) -> Fields:
        given = request.motion_plan_request
        with self._answering("plan_kinematic_path", group_name=given.group_name) as answer:
            setting = Setting.of(*self._sound_scene(), given.start_state)
            self._plan(setting, given, answer, "trajectory")
        return {"motion_plan_response": answer}

    def compute_cartesian_path(self, request: Any) -> Fields:
        with self._answering("compute_cartesian_path") as answer:
            setting = Setting.of(*self._sound_scene(), request.start_state)
            with refusing(Code.INVALID_GOAL_CONSTRAINTS):
                trajectory, answer["fraction"], why = cartesian_path(setting, request)
            answer["start_state"] = _state_at(setting, trajectory)
            answer["solution"] = {"joint_trajectory": trajectory}
            if why:
                self._log(why := f"The Cartesian path gets {answer['fraction']:.1%} far. {why}")
                answer["error_code"]["message"] = sendable(why)
        return answer

    def compute_ik(self, request: Any) -> Fields:
        given = request.ik_request
        with self._answering("compute_ik") as answer:
            now = self._sound_scene() if given.avoid_collisions else self.monitor.current()
            with refusing(Code.INVALID_GOAL_CONSTRAINTS):
                answer |= inverse_kinematics(Setting.of(*now, given.robot_state), given)
        return answer

    def compute_fk(self, request: Any) -> Fields:
        with self._answering("compute_fk") as answer:
            answer |= forward(Setting.of(*self.monitor.current(), request.robot_state), request)
        return answer

    def get_planning_scene(self, request: Any) -> Fields:
        """Without a controller it is as last known, since this answer has no error code."""
        with suppress(MoveItError):
            self.monitor.current()
        return {"scene": scene_fields(self.monitor.scene, request.components.components)}

    def apply_planning_scene(self, request: Any) -> Fields:
        is_taken = False
        with self._answering("apply_planning_scene"):
            _, scene = self.monitor.current((PlanningScene.edit, request.scene))
            is_taken = not (scene.complaints or self.monitor.refusal)
        return {"success": is_taken}

    def execute_trajectory(self, request: Any, goal: Goal) -> Fields:
        with self.execution.pursuing(goal), self._answering("execute_trajectory") as answer:
            if getattr(request, "controller_names", None):
                raise MoveItError(
                    Code.CONTROL_FAILED, "Leave controller_names empty: the bridge has its own."
                )
            with refusing(Code.INVALID_MOTION_PLAN):
                check_known(request, "trajectory controller_names")
                trajectory = Trajectory.of(request.trajectory, self.robot.arm)
                self._execute(goal, Setting(*self._sound_scene(verify=True)), trajectory)
        goal.tell("IDLE")
        return answer

    def move_action(self, request: Any, goal: Goal) -> Fields:
        with self.execution.pursuing(goal), self._answering("move_action") as answer:
            options = request.planning_options
            check_known(options, _OPTIONS)
            if options.look_around:
                raise RejectedError("There are no sensors to look around with.")
            delay = number_within("replan_delay", options.replan_delay, 0, 60)
            for _ in range(max(options.replan_attempts, 1) if options.replan else 0):
                try:
                    self._move(request, goal, answer)
                    break
                except MoveItError as error:
                    if error.code != Code.MOTION_PLAN_INVALIDATED_BY_ENVIRONMENT_CHANGE:
                        raise
                    goal.ended.wait(delay)
            else:
                self._move(request, goal, answer)
        if (executed := goal.executed(self.robot.arm.joint_names)) is not None:
            answer["executed_trajectory"] = {"joint_trajectory": executed}
        goal.tell("IDLE")
        return answer

    def trajectory_execution_event(self, event: str) -> None:
        if event == "stop":
            self.execution.stop("A stop came on trajectory_execution_event.")
        else:
            self._log(f"The only trajectory_execution_event is 'stop', not {event!r:.80}.")

    def _move(self, request: Any, goal: Goal, answer: Fields) -> None:
        given, options = request.request, request.planning_options

        def plan() -> tuple[Setting, Trajectory]:
            goal.check()
            now = self._sound_scene(verify=not options.plan_only)
            # As in MoveIt, a movement begins where the arm is.
            state, diff = given.start_state, options.planning_scene_diff
            setting = Setting.of(*now, state, diff, from_here=not options.plan_only)
            return setting, self._plan(setting, given, answer, "planned_trajectory")

        goal.tell("PLANNING")
        setting, trajectory = plan()
        goal.check()
        if not options.plan_only:
            if self.execution.make_way(goal):  # only now, so that a bad goal ends no movement
                setting, trajectory = plan()
            self._execute(goal, setting, trajectory)

    def _plan(self, setting: Setting, request: Any, answer: Fields, field: str) -> Trajectory:
        began = time.perf_counter()
        trajectory = plan_motion(setting, request)
        answer["planning_time"] = time.perf_counter() - began
        answer["trajectory_start"] = _state_at(setting, trajectory)
        answer[field] = {"joint_trajectory": trajectory}
        return trajectory

    def _execute(self, goal: Goal, setting: Setting, trajectory: Trajectory) -> None:
        if isinstance(step := trajectory.step(setting.scene), Follow):
            setting.check_hand(step.path)
        self.execution.run(goal, setting.client, step, setting.terms)

    def _sound_scene(self, verify: bool = False) -> tuple[Client, PlanningScene]:
        current = self.monitor.current(verify=verify)
        if (fault := self.monitor.fault) is not None:
            raise MoveItError(Code.COLLISION_CHECKING_UNAVAILABLE, fault)
        return current

    @contextmanager
    def _answering(self, name: str, **fields: Any) -> Iterator[Fields]:
        code: Fields = {"val": int(Code.SUCCESS), "source": "sure_reach"}
        try:
            with refusing(Code.FAILURE):
                yield fields | {"error_code": code}
        except Exception as error:  # the client must get an answer
            is_ours = isinstance(error, MoveItError)
            kind = error.code if isinstance(error, MoveItError) else Code.FAILURE
            reason = str(error) if is_ours else f"A callback failed with {error!r}."
            code |= {"val": int(kind), "message": sendable(reason)}
            self._log(f"{name}: {kind.name}. {reason}")


def _state_at(setting: Setting, trajectory: Trajectory) -> Fields:
    first = dict(zip(trajectory.names, trajectory.positions[0].tolist(), strict=True))
    return state_fields(setting.scene.at({**setting.scene.joints, **first}))
