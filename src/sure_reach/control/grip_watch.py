"""Whether a grip is done, and whether fingers that have stopped short are a stall."""

from sure_reach.arm.side_joints import Gripper
from sure_reach.control.signals import Drive, GripCommand
from sure_reach.task.failure import StalledError

_TAKE_UP = 2.0  # seconds for the drive to answer
_LONGEST = 30.0  # seconds
_SHORT, _BUDGED = 0.1, 0.02  # of the travel


class GripWatch:
    """`start` is where the fingers were reported, if they were.

    If they `may_be_stopped` by an object already, they need not move. `takes` says that an object
    is attached next, which fingers may also hold from within.
    """

    def __init__(
        self,
        gripper: Gripper,
        now: float,
        position: float,
        start: float | None,
        may_be_stopped: bool,
        takes: bool,
    ) -> None:
        self.command = GripCommand(max(round(now * 1e6), 1), position)
        self._gripper, self._began, self._takes = gripper, now, takes
        self._taken_at = now
        self._start = None if may_be_stopped else start
        self.is_pressing = False  # they have closed on something
        self.met_nothing = False  # they were to take an object, and were not stopped

    def is_done(self, now: float, drive: Drive, reading: float | None) -> bool:
        """Raises `StalledError` if the fingers do not do as they are told."""
        gripper, wanted = self._gripper, self.command.position
        if (is_taken := drive.grip == self.command.number) and drive.grip_fault:
            raise StalledError(drive.grip_fault)
        # A late command halts the fingers, and the drive then takes the grip up again.
        self._taken_at = now if is_taken else self._taken_at
        if not is_taken or drive.gripping:
            if now > min(self._began + _LONGEST, self._taken_at + _TAKE_UP):
                raise StalledError(drive.no_gripper or "The drive does not carry out the grip.")
            return False
        travel = gripper.upper - gripper.lower
        if reading is None or abs(reading - wanted) <= _BUDGED * travel:
            self.met_nothing = self._takes and reading is not None
            self.is_pressing = self._takes and reading is None
            return True
        has_moved = self._start is None or abs(reading - self._start) > _BUDGED * travel
        self.is_pressing = gripper.closes(reading, wanted) and has_moved
        if (
            self.is_pressing
            or (self._takes and has_moved)
            or abs(reading - wanted) <= _SHORT * travel
        ):
            return True
        raise StalledError(f"{gripper.joints[0]} stays at {reading:.3g}, short of {wanted:g}.")
