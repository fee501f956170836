"""The stand-in driver's own account of what its arm really did."""

import csv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from sure_reach.arrays import Floats
from sure_reach.errors import SureReachError

if TYPE_CHECKING:
    from sure_reach.simulation.arm import SimulatedArm

_ROWS_PER_CONTACT_CHECK = 4  # with meshes, one check costs more than ten steps of the physics


class TruthLog:
    """Times are seconds on this machine's steady clock. It may be read while it grows."""

    def __init__(self, path: Path, arm: "SimulatedArm", commanded: list[str]) -> None:
        self._arm, self._rows, self._contacts = arm, 0, 0
        try:
            self._file = path.open("x", encoding="utf-8", newline="", buffering=1)
        except OSError as error:
            raise SureReachError(f"Cannot begin the log {path}: {error.strerror}.") from error
        self._writer = csv.writer(self._file, lineterminator="\n")
        self._scribe = ThreadPoolExecutor(1)  # a slow disk must not hold up the arm
        setpoints = [f"setpoint/{name}" for name in commanded]
        postures = [f"posture/{name}" for name in arm.body.arm.joint_names]
        self._writer.writerow(["time", *setpoints, *postures, "x", "y", "z", "contacts"])

    def add(self, time: float, command: Floats) -> None:
        arm = self._arm
        if self._rows % _ROWS_PER_CONTACT_CHECK == 0:
            self._contacts = len(arm.contacts())
        self._rows += 1
        numbers = [time, *command, *arm.posture(), *arm.hand_pose()[:3, 3]]
        row = [*(f"{number:.7f}" for number in numbers), self._contacts]
        self._scribe.submit(self._writer.writerow, row)
