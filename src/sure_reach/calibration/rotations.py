"""Rotations in batches. SciPy's take longer to build than a step of the fit takes."""

import numpy as np

from sure_reach.arrays import Floats

_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).transpose(0, 2, 1).reshape(3, 9)


def cross_matrices(vectors: Floats) -> Floats:
    return (vectors @ _CROSS).reshape(-1, 3, 3)


def rotations(vectors: Floats) -> tuple[Floats, Floats]:
    """The matrices of (count, 3) rotation vectors, and their left Jacobians."""
    angles = np.sqrt((vectors**2).sum(axis=1))[:, None, None].clip(1e-12)
    cross = cross_matrices(vectors) / angles
    square, sin, versine = cross @ cross, np.sin(angles), 2 * np.sin(angles / 2) ** 2
    return (
        np.eye(3) + sin * cross + versine * square,
        np.eye(3) + versine / angles * cross + (1 - sin / angles) * square,
    )


def rotation_vectors(matrices: Floats) -> Floats:
    along = np.einsum("nk,ik->ni", matrices.reshape(-1, 9), _CROSS) / 2
    sin, cos = np.linalg.norm(along, axis=1).clip(1e-15), (np.einsum("nii->n", matrices) - 1) / 2
    return along * (np.arctan2(sin, cos) / sin)[:, None]


def nearest_rotation(matrix: Floats) -> Floats:
    left, _, right = np.linalg.svd(matrix)
    return np.asarray(left * [1, 1, np.linalg.det(left @ right)] @ right)


def alignment(points: Floats, onto: Floats) -> Floats:
    """The pose that best lays these points onto those."""
    pose, centres = np.eye(4), (points.mean(axis=0), onto.mean(axis=0))
    pose[:3, :3] = nearest_rotation((onto - centres[1]).T @ (points - centres[0]))
    pose[:3, 3] = centres[1] - pose[:3, :3] @ centres[0]
    return pose
