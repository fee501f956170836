"""An arm is built a degree and a millimetre per joint off its URDF. Learning finds the hand."""

from pathlib import Path

import numpy as np
import pybullet_data

import sure_reach as sr
from sure_reach.simulation.babbling import babble
from sure_reach.simulation.imperfections import Imperfections, true_body

arm = sr.load_arm(Path(pybullet_data.getDataPath(), "kuka_iiwa", "model.urdf"))
faults = Imperfections(turn_error=np.radians(1), shift_error=0.001, noise=0.001, outliers=0.02)
truth = true_body(arm, faults)

models = {
    "Trusting the URDF": sr.learn(arm, trust_urdf=True),
    "After 1,000 samples": sr.learn(arm, babble(truth, faults, samples=1000)),
}
target = np.array([0.5, 0.2, 0.6])
for name, model in models.items():
    movement = sr.reach(model, target, true_body=truth)
    miss = np.linalg.norm(movement.hand_positions[-1] - target)
    print(f"{name}: {movement.state}, with the true hand {1000 * miss:.1f} mm off")
