"""The task terms, which `plan` and `reach` take in a list, and the bases for your own."""

from sure_reach.task.shapes import *  # noqa: F403
from sure_reach.task.shapes.obstacle import Obstacle as Obstacle
from sure_reach.task.task import Term as Term
from sure_reach.task.terms import *  # noqa: F403
