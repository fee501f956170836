"""The bundled arm learns its body, then reaches round a ball."""

import sure_reach as sr

model = sr.learn()
ball = sr.terms.Sphere([0.08, 0.57, 0.0], radius=0.06)
movement = sr.reach(model, [-0.22, 0.54, 0.0], [ball], start=[-0.25, -0.7, -0.3])
print(movement)
sr.plot(model, movement).figure.savefig("first_reach.png")
