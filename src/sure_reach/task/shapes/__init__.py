"""The shapes of obstacles. A line here registers one, for `sure_reach.terms` and for files."""

from sure_reach.task.shapes.cloud import Cloud as Cloud
from sure_reach.task.shapes.mesh import Mesh as Mesh
from sure_reach.task.shapes.primitives import Box as Box
from sure_reach.task.shapes.primitives import Cylinder as Cylinder
from sure_reach.task.shapes.primitives import Sphere as Sphere
