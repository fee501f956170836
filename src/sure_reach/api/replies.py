"""Answering planning requests, one line of JSON at a time."""

import time
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from sure_reach.api.planning import plan
from sure_reach.body.body import Body
from sure_reach.body.model import Model
from sure_reach.control.timing import timed_plan
from sure_reach.errors import SureReachError
from sure_reach.planners.choice import planner_of
from sure_reach.planners.plan import Plan
from sure_reach.task.codec import MAX_CHARACTERS, parse_json
from sure_reach.task.failure import ReachError, RejectedError, State
from sure_reach.task.request import field_of, request_of
from sure_reach.task.task import Task, Term

_NOTABLE_ERROR = 1e-4  # metres


def replies(
    model: Model, requests: TextIO, room: float, seed: int, timed: bool = False
) -> Iterator[dict[str, Any]]:
    """A reply to each line that is not blank, as soon as it is read."""
    planner_of(model, room).warm_up()
    for place, line in enumerate(_lines(requests), start=1):
        if line.isspace() and len(line) <= MAX_CHARACTERS:
            continue
        began = time.perf_counter()
        reply: dict[str, Any] = {
            "name": f"line {place}",
            "status": "planned",
            "reason": "",
            "path": [],
            "search": "",
        }
        try:
            given = _parsed(line)
            if isinstance(name := field_of(given, "name"), str | int):
                reply["name"] = name
            request = request_of(given, "name", "start")
            if (start := field_of(given, "start")) is None:
                raise RejectedError("A request lacks the field 'start'.")
            own_seed = seed if request.seed is None else request.seed
            found = plan(model, start, request.target, request.terms, room=room, seed=own_seed)
            timing = {"trajectory": _timed(model.body, found, request.terms)} if timed else {}
            reply.update(path=found.path.tolist(), search=found.search, **timing)
            if found.stages:
                reply.update(step_ends=list(found.step_ends), chosen=list(found.chosen))
            if found.error > _NOTABLE_ERROR:
                reply["reason"] = f"The path ends {found.error:.4f} m from the target."
        except SureReachError as error:
            state = error.state if isinstance(error, ReachError) else State.REJECTED
            reply.update(status=state.value, reason=str(error))
            if isinstance(error, ReachError) and error.step is not None:
                reply["step"] = error.step
        yield reply | {"seconds": round(time.perf_counter() - began, 6)}


def _timed(body: Body, found: Plan, terms: Iterable[Term]) -> dict[str, Any]:
    points = timed_plan(body, found, Task.of(body.arm, found.path[0], terms))
    columns = {"times": points.times, "positions": points.postures, "velocities": points.velocities}
    return {name: column.tolist() for name, column in columns.items()}


def _lines(file: TextIO) -> Iterator[str]:
    """Of a line that is too long, only the beginning."""
    while line := file.readline(MAX_CHARACTERS + 1):
        rest = line
        while len(rest) > MAX_CHARACTERS and not rest.endswith("\n"):
            rest = file.readline(MAX_CHARACTERS + 1)
        yield line


def _parsed(line: str) -> Any:
    if "\N{REPLACEMENT CHARACTER}" in line or "\0" in line:
        raise RejectedError("The line is not UTF-8: save the file as UTF-8.")
    try:
        return parse_json(line)
    except RejectedError as error:
        raise RejectedError(f"{error} Each line must hold one whole request.") from error
