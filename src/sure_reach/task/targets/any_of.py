"""A choice of targets, such as the grasps of an object."""

from collections.abc import Iterable, Sequence
from typing import Any

from sure_reach.body.body import Body
from sure_reach.task.codec import any_fields
from sure_reach.task.failure import RejectedError
from sure_reach.task.regions import Region, Target, target_of
from sure_reach.task.targets.hand import as_target

MAX_CANDIDATES = 1_000


class AnyOf(Target):
    """The planner chooses the candidate, with an eye on all the steps that follow."""

    key = "any_of"

    def __init__(self, any_of: Iterable[Any]) -> None:
        if isinstance(any_of, str | dict) or not isinstance(any_of, Iterable):
            raise RejectedError(f"The candidates must be a list of targets, not {any_of!r:.80}.")
        given = list(any_of)
        if not 0 < len(given) <= MAX_CANDIDATES:
            raise RejectedError(f"Give 1 to {MAX_CANDIDATES} candidates, not {len(given)}.")
        self.any_of = [_candidate(f"Candidate {at}", item) for at, item in enumerate(given, 1)]

    @property
    def candidates(self) -> Sequence[Target]:
        return self.any_of

    def region(self, body: Body) -> Region:
        """The first candidate's, which displays draw until one is chosen."""
        return self.any_of[0].region(body)


def _candidate(what: str, given: Any) -> Target:
    is_text = isinstance(given, dict)
    if isinstance(given, AnyOf) or (is_text and AnyOf.key in any_fields(what, given)):
        raise RejectedError(f"{what} is itself a choice: put all candidates in one list.")
    try:
        return target_of("It", given) if is_text else as_target(given)
    except RejectedError as error:
        raise RejectedError(f"{what}: {error}") from error
