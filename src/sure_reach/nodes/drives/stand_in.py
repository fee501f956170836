"""The parameters of `stand_in_driver`, and its own account of what its arm really did."""

import csv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from sure_reach.arrays import Floats
from sure_reach.errors import SureReachError
from sure_reach.nodes.base.parameters import MODEL, SEED, Parameter
from sure_reach.nodes.drives.simulated_faults import FAULT_PARAMETERS
from sure_reach.nodes.drives.simulated_tracker import TRACKER_PARAMETERS

DRIVER_PARAMETERS = (
    Parameter(
        "controller",
        "trajectory",
        "It takes `joint_trajectory`, or `commands` as a forward controller does.",
        choices=("trajectory", "forward"),
    ),
    Parameter("active", True, "An inactive controller holds, and drops commands.", live=True),
    Parameter("speed_scaling", 1.0, "How fast the trajectory controller plays.", range=(0.01, 1.0)),
    Parameter(
        "side_joints",
        "reported",
        "A gripper is in the same messages, in its own, in the controller too, or behind the "
        "action `gripper_cmd`.",
        choices=("reported", "apart", "commanded", "action"),
    ),
    Parameter("rate", 100.0, "Of `joint_states`.", "Hz", (5, 1000)),
    Parameter("tracker_rate", 33.0, "Of the tracker, up to `rate`.", "Hz", (1, 1000)),
    Parameter("velocities", "numbers", "In `joint_states`.", choices=("numbers", "nan", "none")),
    Parameter("steady_offset", 0.0, "How far past its setpoint a joint rests.", "rad", (-0.1, 0.1)),
    Parameter("flipped", "", "A joint that turns the other way than the model's."),
    Parameter("speed", 10.0, "No joint is faster.", "rad/s", (0.001, 10), live=True),
    Parameter("jammed", "", "A joint that does not move.", live=True),
    Parameter(
        "readings",
        "good",
        "`joint_states` stop, or the first joint's turns NaN or is off by 0.5.",
        choices=("good", "silent", "nan", "jumped"),
        live=True,
    ),
    Parameter("clock_offset", 0.0, "Added to the stamps.", "s", (-1e9, 1e8), live=True),
    Parameter("scene_file", "", "A file of obstacles that the arm can really hit."),
    Parameter(
        "log", "", "A new CSV file for the true arm: setpoints, postures, hand and contacts."
    ),
)
PARAMETERS = (
    MODEL,
    Parameter("start", "", "The first posture, as in `0.3, -1.2, 0`. Empty means a free one."),
    *TRACKER_PARAMETERS,
    *DRIVER_PARAMETERS,
    SEED,
    *FAULT_PARAMETERS,
)


if TYPE_CHECKING:
    from sure_reach.simulation.arm import SimulatedArm


class TruthLog:
    """Times are seconds on this machine's steady clock. It may be read while it grows."""

    def __init__(self, path: Path, arm: "SimulatedArm", commanded: list[str]) -> None:
        self._arm = arm
        try:
            self._file = path.open("x", encoding="utf-8", newline="", buffering=1)
        except OSError as error:
            raise SureReachError(f"Cannot begin the log {path}: {error.strerror}.") from error
        self._writer = csv.writer(self._file, lineterminator="\n")
        self._scribe = ThreadPoolExecutor(1)  # a slow disk must not hold up the arm
        setpoints = [f"setpoint/{name}" for name in commanded]
        postures = [
            f"posture/{name}" for name in (*arm.body.arm.joint_names, *arm.side_positions())
        ]
        self._writer.writerow(["time", *setpoints, *postures, "x", "y", "z", "contacts"])

    def add(self, time: float, command: Floats) -> None:
        arm = self._arm
        numbers = [
            time,
            *command,
            *arm.posture(),
            *arm.side_positions().values(),
            *arm.hand_pose()[:3, 3],
        ]
        row = [*(f"{number:.7f}" for number in numbers), len(arm.take_contacts())]
        self._scribe.submit(self._writer.writerow, row)
