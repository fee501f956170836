"""Pictures of what the other functions return."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from sure_reach.api.reaching import Movement
from sure_reach.body.model import Model
from sure_reach.errors import SureReachError, require_extra
from sure_reach.planners.plan import Plan
from sure_reach.task.regions import PostureSet
from sure_reach.task.task import Term

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot(
    model: Model,
    result: PostureSet | Plan | Movement,
    terms: Iterable[Term] = (),
    *,
    axes: "Axes | None" = None,
) -> "Axes":
    """Draw the goal postures as faint arms, and the way taken, if there is one.

    What a plan carries is drawn along its way. A movement brings its own terms. An arm
    that moves in a coordinate plane is drawn flat, and any other needs 3D axes.
    """
    require_extra("matplotlib", "plots")
    from sure_reach.plots.reach import draw_reach

    match result:
        case PostureSet():
            return draw_reach(model.body, result.target, result, None, terms, axes)
        case Plan():
            goals, stages = result.goals, result.stages
            return draw_reach(model.body, goals.target, goals, result.path, terms, axes, stages)
        case Movement():
            terms = (*result.terms, *terms)
            return draw_reach(model.body, result.target, result.goals, result.postures, terms, axes)
    raise SureReachError(f"plot takes what postures, plan or reach return, not {result!r:.80}.")
