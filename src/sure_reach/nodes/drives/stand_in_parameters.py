"""The parameters of `stand_in_driver`."""

from sure_reach.nodes.base.parameters import MODEL, SEED, Parameter
from sure_reach.nodes.drives.simulated_faults import FAULT_PARAMETERS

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
        "A gripper is in the same messages, in its own, or in the controller too.",
        choices=("reported", "apart", "commanded"),
    ),
    Parameter("rate", 100.0, "Of `joint_states`.", "Hz", (5, 1000)),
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
    Parameter("tracker", True, "Whether `hand_position` is published.", live=True),
    *DRIVER_PARAMETERS,
    SEED,
    *FAULT_PARAMETERS,
)
