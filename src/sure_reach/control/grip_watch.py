"""Whether a grip is done, and whether fingers that have stopped short are a stall."""

from sure_reach.arm.side_joints import Gripper
from sure_reach.control.signals import Drive, GripCommand
from sure_reach.task.failure import StalledError

_TAKE_UP = 2.0  # seconds for the drive to answer
_LONGEST = 30.0  # seconds
_SHORT, _BUDGED = 0.1, 0.02  # of the travel


class GripWatch:
    """`start` is where the fingers were reported, if they were.

    If the grip `before` ended on an object, they may have no way to go.
    `takes` says that an object is attached next, which fingers may also hold from within.
    """

    def __init__(
        self,
        gripper: Gripper,
        now: float,
        position: float,
        start: float | None,
        before: "GripWatch | None",
        takes: bool,
    ) -> None:
        self.command = GripCommand(max(round(now * 1e6), 1), position)
        self._gripper, self._began, self._start, self._takes = gripper, now, start, takes
        self._was_pressing = before is not None and before._is_pressing
        self._is_pressing: bool = False
        self.met_nothing = False  # it was to take an object, and the fingers were not stopped

    def is_done(self, now: float, drive: Drive, reading: float | None) -> bool:
        """Raises `StalledError` if the fingers do not do as they are told."""
        gripper, wanted, is_taken = (
            self._gripper,
            self.command.position,
            drive.grip == self.command.number,
        )
        if is_taken and drive.grip_fault:
            raise StalledError(drive.grip_fault)
        if not is_taken or drive.gripping:
            if now - self._began > (_LONGEST if is_taken else _TAKE_UP):
                raise StalledError(drive.no_gripper or "The drive does not carry out the grip.")
            return False
        travel = gripper.upper - gripper.lower
        if reading is None or abs(reading - wanted) <= _BUDGED * travel:
            self.met_nothing = self._takes and reading is not None
            return True
        self._is_pressing = gripper.closes(reading, wanted) or self._takes
        has_moved = self._start is None or abs(reading - self._start) > _BUDGED * travel
        if abs(reading - wanted) <= _SHORT * travel or (
            self._is_pressing and (has_moved or self._was_pressing)
        ):
            return True
        raise StalledError(f"{gripper.joints[0]} stays at {reading:.3g}, short of {wanted:g}.")
