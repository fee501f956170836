"""A plan that is being made beside the loop."""

from concurrent.futures import Executor, Future
from dataclasses import dataclass

from sure_reach.control.trajectory import Trajectory
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.planners.pipeline import Plan, Planner
from sure_reach.task.regions import PostureSet
from sure_reach.task.task import Task


@dataclass(frozen=True, eq=False)
class PlanningJob:
    """It remembers what it was asked, since all of that may change before it is done."""

    future: Future[Plan]
    trajectory: Trajectory
    goals: PostureSet
    task: Task
    checker: CollisionChecker


class Planning:
    """Runs one job at a time, on the executor or, without one, at once."""

    def __init__(self, planner: Planner, executor: Executor | None, seed: int) -> None:
        self._planner, self._executor, self._seed = planner, executor, seed
        self._job: PlanningJob | None = None

    @property
    def busy(self) -> bool:
        return self._job is not None

    def start(
        self, trajectory: Trajectory, goals: PostureSet, task: Task, checker: CollisionChecker
    ) -> None:
        arguments = (trajectory.end.copy(), goals, task, self._seed)
        if self._executor is not None:
            future = self._executor.submit(self._planner.plan, *arguments)
        else:
            future = Future()
            try:
                future.set_result(self._planner.plan(*arguments))
            except Exception as error:  # raised again by `result`, as an executor's would be
                future.set_exception(error)
        self._job = PlanningJob(future, trajectory, goals, task, checker)

    def take_finished(self) -> PlanningJob | None:
        job = self._job
        if job is None or not job.future.done():
            return None
        self._job = None
        return job
