"""Which planner moves an arm."""

from collections.abc import Callable

from sure_reach.body.body import Body
from sure_reach.body.model import Model
from sure_reach.errors import SureReachError
from sure_reach.planners.compiling_ahead import compile_ahead
from sure_reach.planners.grid.search import NetworkSearch
from sure_reach.planners.grid.weights import fits_grid, learn_weights
from sure_reach.planners.pipeline import OwnSearch, Planner


def model_for(
    body: Body,
    planner: str | None = None,
    seed: int = 0,
    progress: Callable[[float], None] | None = None,
) -> Model:
    """Teach a planner the body: `grid` where a grid fits, unless `planner` says otherwise."""
    name = planner or ("grid" if fits_grid(body.arm) else "tree")
    _check_name(name)
    return Model(body, name, learn_weights(body, seed, progress) if name == "grid" else {})


def planner_of(model: Model, room: float = 0.0, search: OwnSearch | None = None) -> Planner:
    """`room` is the clearance in metres that paths keep where they can."""
    _check_name(model.planner)
    model.arm.require_well_read()
    compile_ahead()
    networks = NetworkSearch(model.body, model.weights) if model.planner == "grid" else None
    return Planner(model.body, room, networks, search)


def _check_name(name: str) -> None:
    if name not in ("grid", "tree"):
        raise SureReachError(f"There is no planner {name!r}; the planners are grid and tree.")
