"""Meshes, and what a depth camera sees."""

import array

import numpy as np
import trimesh
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from support.truth import numbers, origin


def cup(radius=0.05, height=0.1, wall=0.004, sections=32):
    """(count, 3, 3) triangles. It stands on its origin, and is open at the top."""
    inner = radius - wall
    outline = [(0, 0), (radius, 0), (radius, height), (inner, height), (inner, wall), (0, wall)]
    return np.array(trimesh.creation.revolve(outline, sections=sections).triangles)


def surface_points(shapes, count, rng):
    """Spread evenly over `Trimesh`es."""
    whole = trimesh.util.concatenate(shapes)
    return trimesh.sample.sample_surface(whole, count, seed=int(rng.integers(2**31)))[0]


def cloud_message(points, frame="", stamp=None):
    """As a depth camera's driver lays it out: x, y, z, padding and a colour in 20 bytes."""
    points = np.asarray(points, np.float32)
    rows = points if points.ndim == 3 else points.reshape(1, -1, 3)
    table = np.zeros((*rows.shape[:2], 5), "<f4")
    table[..., :3] = rows
    fields = [
        PointField(name=name, offset=offset, datatype=PointField.FLOAT32, count=1)
        for name, offset in {"x": 0, "y": 4, "z": 8, "rgb": 16}.items()
    ]
    return PointCloud2(
        header=Header(frame_id=frame, **({"stamp": stamp} if stamp else {})),
        height=rows.shape[0],
        width=rows.shape[1],
        fields=fields,
        point_step=20,
        row_step=20 * rows.shape[1],
        data=array.array("B", table.tobytes()),
    )


def link_solids(truth, posture, others=None):
    """(link, geometry element, 4 x 4 pose) for each collision element of a `Truth`."""
    poses = truth.link_poses(posture, others)
    return [
        (link.get("name"), element.find("geometry")[0], poses[link.get("name")] @ origin(element))
        for link in truth.xml.findall("link")
        for element in link.findall("collision")
    ]


def distances_to_arm(truth, posture, points, others=None, but=()):
    """To an arm of boxes, spheres and cylinders, less the links whose names begin as in `but`."""
    least = np.full(len(points), np.inf)
    for link, shape, pose in link_solids(truth, posture, others):
        if link.startswith(but):
            continue
        local = np.abs((points - pose[:3, 3]) @ pose[:3, :3])
        if shape.tag == "box":
            beyond = local - numbers(shape, "size") / 2
        elif shape.tag == "sphere":
            beyond = np.linalg.norm(local, axis=1, keepdims=True) - numbers(shape, "radius")
        else:
            across = np.hypot(local[:, 0], local[:, 1]) - numbers(shape, "radius")
            beyond = np.column_stack([across, local[:, 2] - numbers(shape, "length") / 2])
        least = np.minimum(least, np.linalg.norm(beyond.clip(0), axis=1))
    return least


def arm_meshes(truth, posture, others=None):
    """`Trimesh`es of its collision elements, in the root frame."""
    made = {
        "box": lambda shape: trimesh.creation.box(numbers(shape, "size")),
        "sphere": lambda shape: trimesh.creation.icosphere(2, float(shape.get("radius"))),
        "cylinder": lambda shape: trimesh.creation.cylinder(
            float(shape.get("radius")), float(shape.get("length"))
        ),
        "mesh": truth.mesh,
    }
    solids = link_solids(truth, posture, others)
    return [made[shape.tag](shape).apply_transform(pose) for _, shape, pose in solids]
