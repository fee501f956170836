"""The start and the scene that one request is planned in."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from sure_reach.api.client.client import Client
from sure_reach.api.client.preview import Preview
from sure_reach.arm.side_joints import side_joints_of
from sure_reach.arrays import Floats
from sure_reach.geometry.collision.checker import ROUNDING, CollisionChecker
from sure_reach.moveit.codes import Code, MoveItError, refusing
from sure_reach.moveit.objects import id_in
from sure_reach.moveit.scene import PlanningScene
from sure_reach.planners.situation import Situation
from sure_reach.task.failure import BlockedError, RejectedError, UnreachableError
from sure_reach.task.regions import Target
from sure_reach.task.steps import Grip, Step
from sure_reach.task.task import Task, Term

_ELSEWHERE = 0.1  # of a side joint's travel
_AT_THE_START = 5e-3  # radians


@dataclass(frozen=True, eq=False)
class Setting:
    client: Client
    scene: PlanningScene  # with the joints at the start
    is_elsewhere: bool = False  # the request names a start, so it may not be where the arm is
    terms: tuple[Term, ...] = ()  # the objects that only this request has
    grip: float | None = None  # the gripper's position at the start, if it is not there now

    @classmethod
    def of(
        cls,
        client: Client,
        now: PlanningScene,
        state: Any,
        diff: Any = None,
        from_here: bool = False,
    ) -> "Setting":
        """For a `RobotState`, and perhaps the diff of a `PlanningScene`. Both may only add objects.

        What the hand holds stays, even if the state lacks it: pymoveit2's always does.
        """
        with refusing(Code.INVALID_ROBOT_STATE):
            robot, given = now.robot, now.robot.joints_in(state)
            given = {} if from_here else given
            grip = _other_grip(now, given)
        scene = now.at({**now.joints, **given})
        if diff is not None:
            _apply_diff(scene, diff)
        for message in state.attached_collision_objects:
            scene.edit_attached(message)
        if scene.complaints:
            raise MoveItError(Code.INVALID_ROBOT_STATE, scene.complaints[0])
        terms = _added(scene, now) if diff is not None or state.attached_collision_objects else ()
        return cls(client, scene, bool(given.keys() & robot.arm.joint_names), terms, grip)

    @property
    def start(self) -> Floats:
        return self.scene.robot.posture_of(self.scene.joints)

    def plan(self, goal: Target | Step, terms: Sequence[Term] = ()) -> Preview:
        """A failure has the code for its cause."""
        steps: Any = goal
        if self.grip is not None and isinstance(goal, Step) and not isinstance(goal, Grip):
            steps = [Grip(self.grip, self.scene.grippable()), goal]
        start = self.start if self.is_elsewhere else None
        with refusing(Code.PLANNING_FAILED):
            try:
                plan = self.client.plan(steps, (*self.terms, *terms), start=start)
            except UnreachableError as error:
                raise MoveItError(Code.NO_IK_SOLUTION, str(error)) from error
            except BlockedError as error:
                if not (posture := getattr(error.collision, "posture", None)):
                    raise
                is_start = np.abs(posture - self.start).max() < _AT_THE_START
                is_start = is_start and not isinstance(goal, Grip)
                is_start = is_start and self.checker().clearance(self.start, ROUNDING)[0] <= 0
                code = Code.START_STATE_IN_COLLISION if is_start else Code.GOAL_IN_COLLISION
                reason = _for_moveit(error) if isinstance(goal, Grip) else str(error)
                raise MoveItError(code, reason) from error
            if not isinstance(goal, Grip):
                self.check_hand(plan.postures)
        return plan

    def check_hand(self, path: Floats) -> None:
        """The controller excuses the hand with what it holds, but a support is for the latter."""
        if (checker := self.hand_checker()) is None:
            return
        # Like any movement, it may begin within the margin.
        checker = checker.eased(max(2 * ROUNDING - checker.clearance(path[0], ROUNDING * 2)[0], 0))
        if not checker.is_clear(path):
            contact = checker.contact(path[checker.clearance(path, 0.01).argmin()])
            raise BlockedError(
                f"On the way, {contact or 'the hand meets an object'}, "
                "which only the attached objects may touch."
            )

    def hand_checker(self) -> CollisionChecker | None:
        """Of the arm, without its attached objects, against their supports if they have any."""
        if not (names := (scene := self.scene).supports()):
            return None
        objects, held = scene.obstacles(), self.client.scene.held
        parts = [part for name in names for part in objects[name].terms(name)]
        checker = CollisionChecker(scene.robot.body, parts).given(
            self._side_joints(), [part for part in held if id_in(part.name) is None]
        )
        return checker.changed(pairs=checker.world.pairs[:0])

    def checker(self) -> CollisionChecker:
        """Of all that the controller knows."""
        robot, live = self.scene.robot, self.client.scene
        task = Task.of(robot.arm, self.start, (*live, *self.terms))
        task.held = (*task.held, *live.held)
        task.side_joints = self._side_joints()
        base = _checker_of(robot.body, tuple(task.obstacles))
        return Situation.of(task).checker(base, self.scene.touchable())

    def _side_joints(self) -> dict[str, tuple[float, float]]:
        joints, arm = self.scene.joints, self.scene.robot.arm
        return {at: (joints[at], joints[at]) for at in side_joints_of(arm) if at in joints}


# The client gives the very same obstacles until the scene changes.
_checker_of = lru_cache(maxsize=1)(CollisionChecker)


def _for_moveit(error: BlockedError) -> str:
    """The controller's own advice on a grip is about steps, which MoveIt's clients lack."""
    return (
        f"On the fingers' way, {error.collision}. To close on an object, attach it first, "
        "or allow it for the fingers in the collision matrix."
    )


def _other_grip(now: PlanningScene, given: dict[str, float]) -> float | None:
    """The controller plans with the side joints as it reads them."""
    grip = None
    for name, joint in side_joints_of(now.robot.arm).items():
        travel = min(joint.upper - joint.lower, 2 * np.pi)
        if abs(given.get(name, np.nan) - now.joints.get(name, np.nan)) > _ELSEWHERE * travel:
            if name not in now.robot.fingers:
                raise RejectedError(f"{name} is at {now.joints[name]:g}, and no plan can move it.")
            grip = given[name]
    return grip


def _apply_diff(scene: PlanningScene, diff: Any) -> None:
    """One that is left at its default is not marked as a diff, but MoveIt takes it for one."""
    if diff.robot_state.joint_state.name:
        raise MoveItError(Code.INVALID_ROBOT_STATE, "Give joints in start_state, not in the scene.")
    scene.edit(diff, is_diff=True)


def _added(scene: PlanningScene, now: PlanningScene) -> tuple[Term, ...]:
    wanted, there, terms = scene.obstacles(), now.obstacles(), list[Term]()
    for name in {**there, **wanted}:
        new, old = wanted.get(name), there.get(name)
        if new is not None and old is None:
            terms += new.terms(name)
        elif new is None or old is None or not new.is_like(old):
            raise MoveItError(
                Code.INVALID_ROBOT_STATE,
                f"A request may add objects, but not change, attach or remove {name}. "
                "Use apply_planning_scene.",
            )
    return tuple(terms)
