"""Answering planning requests, one line of JSON at a time."""

import marshal
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TextIO

from sure_reach.api.planning import plan
from sure_reach.body.model import Model
from sure_reach.control.timing import reply_of, timed_plan
from sure_reach.errors import SureReachError
from sure_reach.planners.choice import planner_of
from sure_reach.planners.plan import Plan
from sure_reach.task.codec import MAX_CHARACTERS, parse_json
from sure_reach.task.failure import ReachError, RejectedError
from sure_reach.task.request import Request, field_of, request_of
from sure_reach.task.shapes.obstacle import Obstacle
from sure_reach.task.shapes.scene import Scene
from sure_reach.task.task import Task


def replies(
    model: Model, requests: TextIO, room: float, seed: int, timed: bool = False
) -> Iterator[dict[str, Any]]:
    """A reply to each line that is not blank, as soon as it is read."""
    planner_of(model, room).warm_up()
    reader = _RequestReader()
    for place, line in enumerate(_lines(requests), start=1):
        if line.isspace() and len(line) <= MAX_CHARACTERS:
            continue
        began = time.perf_counter()
        name: str | int = f"line {place}"
        outcome: Plan | ReachError
        try:
            given = _parsed(line)
            name = found if isinstance(found := field_of(given, "name"), str | int) else name
            request = reader.read(given)
            if (start := field_of(given, "start")) is None:
                raise RejectedError("A request lacks the field 'start'.")
            own_seed = seed if request.seed is None else request.seed
            outcome = plan(model, start, request.target, request.terms, room=room, seed=own_seed)
            if timed:
                task = Task.of(model.arm, outcome.path[0], request.terms)
                outcome = timed_plan(model.body, outcome, task)
        except SureReachError as error:
            outcome = error if isinstance(error, ReachError) else RejectedError(str(error))
        reply = {"name": name} | reply_of(outcome)
        yield reply | {"seconds": round(time.perf_counter() - began, 6)}


class _RequestReader:
    """Obstacles that repeat from line to line are prepared once, unless a file may change them."""

    def __init__(self) -> None:
        self._key: bytes | None = None
        self._obstacles: list[Obstacle] | Scene = []

    def read(self, given: Any) -> Request:
        items = given.get(Obstacle.key) if isinstance(given, dict) else None
        key = marshal.dumps(items, 2)  # since `==` would take true for 1
        if items and key == self._key:
            request = request_of(given | {Obstacle.key: []}, "name", "start")
            if not isinstance(self._obstacles, Scene):
                self._obstacles = Scene(self._obstacles)
            return replace(request, terms=(self._obstacles, *request.terms))
        request = request_of(given, "name", "start")
        self._obstacles = [term for term in request.terms if isinstance(term, Obstacle)]
        self._key = None if any(getattr(at, "file", None) for at in self._obstacles) else key
        return request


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
