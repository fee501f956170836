"""One step of Gilbert, Johnson and Keerthi's search for the distance between convex shapes."""

from typing import NamedTuple

from sure_reach.geometry.collision.convex import nearest_on_edge, nearest_on_face
from sure_reach.geometry.forward_kinematics import dot
from sure_reach.geometry.simd import Vectors, inline_kernel, where


class Simplex(NamedTuple):
    """Up to three steps from one shape to the other. With fewer, some are the same."""

    a: Vectors
    b: Vectors
    c: Vectors
    is_face: int  # the lanes that have three
    nearest: Vectors  # its point nearest to the origin


@inline_kernel
def _with_edge(best: Simplex, new: Vectors, old: Vectors) -> Simplex:
    point = nearest_on_edge(new, old - new)
    wins = dot(point, point) < dot(best.nearest, best.nearest)
    end = where(wins, old, best.b)
    return Simplex(new, end, end, 0, where(wins, point, best.nearest))


@inline_kernel
def _with_face(
    best: Simplex, one: Vectors, other: Vectors, behind: Vectors, is_solid: int
) -> tuple[Simplex, int]:
    """Also the lanes in which the origin lies on the same side of the face as `behind`.

    Sides decide, since float32 cannot tell which of two nearly equal distances is less.
    """
    new = best.a
    point, normal, wins = nearest_on_face(new, one - new, other - new)
    inward = is_solid & (dot(normal, behind - new) * dot(normal, new) < 0)
    wins &= ~inward
    one, other = where(wins, one, best.b), where(wins, other, best.c)
    return Simplex(new, one, other, best.is_face | wins, where(wins, point, best.nearest)), inward


@inline_kernel
def advanced(simplex: Simplex, new: Vectors) -> Simplex:
    """With the step `new`, and without those that its nearest point does not need."""
    a, b, c, is_solid, _ = simplex
    best = _with_edge(
        _with_edge(_with_edge(Simplex(new, new, new, 0, new), new, a), new, b), new, c
    )
    best, inside = _with_face(best, a, b, c, is_solid)
    if is_solid:
        best, second = _with_face(best, b, c, a, is_solid)
        best, third = _with_face(best, c, a, b, is_solid)
        inside &= second & third
    return Simplex(new, best.b, best.c, best.is_face, where(inside, 0, best.nearest))
