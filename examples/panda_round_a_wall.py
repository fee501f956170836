"""A seven-joint arm plans to a pose behind a wall, with and without a broken joint."""

from pathlib import Path

import numpy as np
import pybullet_data

import sure_reach as sr

urdf = Path(pybullet_data.getDataPath(), "franka_panda", "panda.urdf")
model = sr.learn(sr.load_arm(urdf, tip="panda_grasptarget"), trust_urdf=True)

start = [-0.7, 0.2, 0.0, -2.0, 0.0, 2.2, 0.8]
hand_down = sr.HandTarget([0.45, 0.35, 0.15], orientation=[1, 0, 0, 0])
wall = sr.terms.Box([0.55, 0.0, 0.2], size=[0.4, 0.02, 0.4], name="wall")
print(len(sr.postures(model, hand_down).postures), "postures reach the target")

for terms in ([wall], [wall, sr.terms.LockedJoint("panda_joint3")]):
    path = sr.plan(model, start, hand_down, terms).path
    print("Each joint travels", np.abs(np.diff(path, axis=0)).sum(axis=0).round(2), "rad")

movement = sr.reach(model, hand_down, [wall], start=start)
print(movement)
sr.plot(model, movement).figure.savefig("panda_round_a_wall.png")
