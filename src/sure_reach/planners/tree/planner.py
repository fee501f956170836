"""The tree planner."""

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.errors import SureReachError
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.planners.departure import departure
from sure_reach.planners.goals import local_goal, plan_of, refine_goals
from sure_reach.planners.interface import Plan
from sure_reach.planners.memory import recall_postures
from sure_reach.planners.tree.room import with_room
from sure_reach.planners.tree.routes import best_path, brief_path
from sure_reach.planners.tree.search import Search
from sure_reach.task.posture_set import PostureSet
from sure_reach.task.targets import Target
from sure_reach.task.task import Task


class TreePlanner:
    """`room` is the clearance from obstacles, in metres, that paths keep where they can."""

    def __init__(self, body: Body, room: float = 0.0) -> None:
        if not 0 <= room <= 1:
            raise SureReachError(f"The room to keep must be from 0 to 1 m, not {room}.")
        self._body, self._room = body, float(room)

    def recall(self, target: Target, seed: int = 0) -> PostureSet:
        return recall_postures(self._body, target, seed)

    def plan(self, start: Floats, goals: PostureSet, task: Task, seed: int = 0) -> Plan:
        checker = CollisionChecker(self._body, task.obstacles)
        lead_in = departure(checker, start, task)
        search = Search(checker, lead_in[-1], task, seed)
        choices = refine_goals(checker, search.start, goals, task, seed, self._room)
        local = local_goal(checker, search.start, goals.target, task)
        path = None if local is None else brief_path(search, local)
        if path is None:
            path = best_path(search, choices, self._room, seed)
        if self._room > 0:
            path = with_room(search, path, self._room)
        return plan_of(self._body, np.concatenate([lead_in[:-1], path]), choices)
