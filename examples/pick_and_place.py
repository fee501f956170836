"""PyBullet's Panda takes a cube by one of its sides, and drops it into a hollow cup.

With `--connect` it drives the nodes, as started by `ros2 launch` with `model:=pybullet:panda`.
"""

import sys

import trimesh

import sure_reach as sr
from sure_reach.api.learning import panda_model

table = sr.terms.Box([0.5, 0, -0.01], [0.5, 1, 0.02], name="table")
cube = sr.terms.Box([0.45, -0.2, 0.02], [0.04] * 3, name="cube")
cup = sr.terms.Mesh(
    trimesh.creation.annulus(0.05, 0.055, 0.08).triangles, [0.4, 0.3, 0.04], name="cup"
)
down, sides = sr.Pointing([0, 0, -1], tolerance=0.1), ([1, 0, 0, 0], [0.707, 0.707, 0, 0])

with sr.connect() if "--connect" in sys.argv else sr.simulate(panda_model()) as arm:
    arm.scene.add(table, cube, cup)
    plan = arm.plan(
        [
            sr.Grip("open"),
            sr.Move(sr.AnyOf(sr.HandTarget([0.45, -0.2, 0.1], side) for side in sides)),
            sr.Line([0, 0, -0.08]),
            sr.Grip("closed"),
            sr.Attach("cube"),
            sr.Line([0, 0, 0.08], may_touch=["table"]),
            sr.Move(sr.HandTarget([0.4, 0.3, 0.12], down), keep=down),
            sr.Grip("open"),
            sr.Release("cube"),
            sr.Move("rest"),
        ]
    )
    print(f"The plan takes {plan.duration:.1f} s, and side {plan.chosen[1] + 1} of the cube.")
    print(arm.run(plan).state, "with the cube released at", arm.scene["cube"].position.round(3))
