"""A plan as a client gets it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.task.failure import failure_of


@dataclass(frozen=True, eq=False, repr=False)
class Preview:
    """The controller keeps the plan itself under `id`, so changing these arrays changes nothing."""

    id: str
    path: Floats  # (waypoints, joints), straight in joint space between them
    step_ends: tuple[int, ...]  # for each step, the index in `path` of its last waypoint
    chosen: tuple[int | None, ...]  # for each step, the index of its candidate, if it has any
    search: str
    times: Floats  # (samples,), seconds; a grip takes none
    postures: Floats  # (samples, joints)
    velocities: Floats

    @classmethod
    def of(cls, id_: str, reply: dict[str, Any]) -> "Preview":
        """From a `plan_reply`. Raises the `ReachError` of a refusal."""
        if reply["status"] != "planned":
            raise failure_of(reply["status"], reply["reason"], reply)
        path, timed = np.array(reply["path"]), reply["trajectory"]
        ends, chosen = reply.get("step_ends", [len(path) - 1]), reply.get("chosen", [None])
        columns = (np.array(timed[name]) for name in ("times", "positions", "velocities"))
        return cls(id_, path, tuple(ends), tuple(chosen), reply["search"], *columns)

    @property
    def duration(self) -> float:
        return float(self.times[-1])

    def __repr__(self) -> str:
        return f"<Preview: {len(self.path)} waypoints, {self.duration:.2f} s>"
